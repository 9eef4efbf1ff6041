"""Files written by real MindSpore, and files built by hand."""

import base64
import gzip
import json
import pickle
import shutil

import numpy as np
import pytest

import rowtree as rt
from checks import CONFIGURATIONS, assert_mentions, assert_rows, configure, values
from mindrecord_files import pack, write
from paths import SAMPLES

FOLDER = SAMPLES / "mindrecord"
SAMPLES = {entry["name"]: entry for entry in json.loads((FOLDER / "manifest.json").read_text())}
GOOD = [name for name, entry in SAMPLES.items() if "rows" in entry]


def copy(name, folder):
    """The sample's data files, without their .db."""
    paths = []
    for file in SAMPLES[name]["files"]:
        data = (FOLDER / file).read_bytes()
        paths.append(folder / file.removesuffix(".gz"))
        paths[-1].write_bytes(gzip.decompress(data) if file.endswith(".gz") else data)
    return paths


def expected(name):
    def value(item, dtype):
        if dtype == "bytes":
            return base64.b64decode(item["b64"])
        return item if dtype == "str" else np.array(item, dtype)[()]

    columns = SAMPLES[name]["columns"]
    with gzip.open(FOLDER / SAMPLES[name]["expected"]) as lines:
        rows = [{k: value(row[k], columns[k]) for k in columns} for row in map(json.loads, lines)]
    if name == "dynamic":  # JSON loses the lengths after a 0.
        for row in rows:
            row["pts"] = row["pts"].reshape(-1, 3)
    return rows


@pytest.mark.parametrize("name", GOOD)
def test_samples(name, tmp_path):
    ds, rows = rt.read_mindrecord(copy(name, tmp_path)[-1]), expected(name)
    assert len(ds) == SAMPLES[name]["rows"]
    assert ds.output_types() == SAMPLES[name]["columns"]
    assert_rows(ds, rows)
    assert_rows([ds[i] for i in reversed(range(len(ds)))], rows[::-1])
    for column in ds.column_names():
        assert_rows(ds.project([column]), [{column: row[column]} for row in rows])


@pytest.mark.parametrize(("name", "fact"), [("truncated", "cut short"), ("killed", "not finish")])
def test_damaged_samples(name, fact, tmp_path):
    assert set(SAMPLES) - set(GOOD) == {"truncated", "killed"}
    with pytest.raises(rt.DataError) as caught:
        rt.read_mindrecord(copy(name, tmp_path))
    assert_mentions(caught.value, SAMPLES[name]["error"], fact)


def test_a_shuffle_is_the_same_in_every_configuration():
    ds = rt.read_mindrecord(FOLDER / "pages.mindrecord").shuffle(seed=1).project(["id"])
    order = values(ds.iter_dicts(), "id")
    assert order != sorted(order) == values(expected("pages"), "id")
    for configuration in CONFIGURATIONS:
        configure(**configuration)
        assert values(pickle.loads(pickle.dumps(ds)).iter_dicts(), "id") == order


def test_columns_are_chosen_and_pruned():
    path = FOLDER / "blobs.mindrecord"
    ds = rt.read_mindrecord(path, ["vec", "label"])
    assert_rows(ds, [{"vec": row["vec"], "label": row["label"]} for row in expected("blobs")])
    assert "blobs.mindrecord', ['label'])" in ds.project(["label"]).explain()
    with pytest.raises(ValueError, match="'nope'.*'image'"):
        rt.read_mindrecord(path, ["nope"])


def test_a_path_opens_the_set_and_a_list_only_its_files():
    ids, name = values(expected("shards"), "id"), FOLDER / "shards.mindrecord"
    for files in (name, f"{name}1", f"{name}*"):
        assert values(rt.read_mindrecord(files), "id") == ids
    first, _, last = (values(rt.read_mindrecord([f"{name}{i}"]), "id") for i in range(3))
    assert first == ids[: len(first)] != ids
    assert values(rt.read_mindrecord([f"{name}2", f"{name}0"]), "id") == last + first


def test_a_missing_or_misplaced_shard_is_an_error(tmp_path):
    first, second, last = copy("shards", tmp_path)
    second.rename(tmp_path / "renamed")
    with pytest.raises(FileNotFoundError, match=second.name):
        rt.read_mindrecord(first)
    with pytest.raises(rt.DataError, match="renamed.*as a list"):
        rt.read_mindrecord(tmp_path / "renamed")
    shutil.copy(last, second)
    with pytest.raises(rt.DataError, match=f"{second.name}' is not shard 1"):
        rt.read_mindrecord(first)


def test_a_renamed_file_reads_itself(tmp_path):
    shutil.copy(FOLDER / "text.mindrecord", tmp_path / "scalars.mindrecord")
    shutil.copy(FOLDER / "scalars.mindrecord", tmp_path / "text.mindrecord")
    assert_rows(rt.read_mindrecord(tmp_path / "scalars.mindrecord"), expected("text"))


def test_files_with_other_columns_are_refused():
    with pytest.raises(rt.DataError, match="text.mindrecord' has 'lang'.*scalars.mindrecord"):
        rt.read_mindrecord([FOLDER / "scalars.mindrecord", FOLDER / "text.mindrecord"])


def test_padded_shards_that_list_only_themselves(tmp_path):
    for i in range(11):
        write(tmp_path / f"x{i:02}", {"x": {"type": "bytes"}}, [bytes([i])])
    assert values(rt.read_mindrecord(tmp_path / "x")) == [bytes([i]) for i in range(11)]


def test_version_2_does_not_pack_integers(tmp_path):
    fields, array = {"x": {"type": "int64", "shape": [-1]}}, np.array([1, -2, 2**40])
    old = write(tmp_path / "old", fields, [array.tobytes()], version="2.0")
    new = write(tmp_path / "new", fields, [pack([7])])
    assert values(rt.read_mindrecord([old, new])) == [array.tolist(), [7]]


@pytest.mark.parametrize("least_code", range(4))
@pytest.mark.parametrize("bits", [32, 64])
def test_packed_integers_of_every_width_and_count(bits, least_code, tmp_path):
    rng = np.random.default_rng(bits)
    lists = [
        (rng.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), n) >> rng.integers(0, bits, n)).tolist()
        for n in range(70)
    ]
    fields = {"x": {"type": f"int{bits}", "shape": [-1]}}
    path = write(tmp_path / "x", fields, [pack(items, least_code) for items in lists])
    assert values(rt.read_mindrecord(path)) == lists


def test_unknown_keys_of_a_raw_record_are_ignored(tmp_path):
    raw = b"\x83\xa1a\x92\x81\xa1k\xc3\xc4\x01z\xa1x\xcd\x01\x00\xa1z\xc0"
    path = write(tmp_path / "x", {"x": {"type": "float32"}}, [bytes(4)], [raw])
    assert_rows(rt.read_mindrecord(path), [{"x": np.float32(256)}])
