"""Tar shards. tests/interop compares with the webdataset library."""

import gzip
import io
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest

import commands
import rowtree as rt
from checks import (
    CONFIGURATIONS,
    assert_mentions,
    assert_resumes,
    assert_rows,
    configure,
    read_until_error,
    values,
)
from commands import put
from tar_files import archive, samples

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.filterwarnings("ignore:a bad row")]
PACKINGS = {"tar": bytes, "tar.gz": gzip.compress}


def npy(array, **options):
    np.lib.format.write_array(out := io.BytesIO(), array, **options)
    return out.getvalue()


def read(members, **options):
    return rt.read_webdataset(put("a.tar", archive(members)), **options)


def shards(suffix, count=4, each=30):
    for i in range(count):
        data = archive(samples(range(i * each, (i + 1) * each)))
        put(f"train-{i:04}.{suffix}", PACKINGS[suffix](data))
    return f"train-{{0000..{count - 1:04}}}.{suffix}"


def test_each_suffix_has_its_type_and_a_missing_member_is_null():
    members = {
        "a.b/1.JPG": b"\xff",
        "a.b/1.cls": b"7\n",
        "a.b/1.json": b'{"boxes": [[1, 2]], "id": 9007199254740993}',
        "a.b/1.depth.npy": npy(np.float32([[1, 2]])),
        "a.b/1.txt": "é\n".encode(),
        "2.txt": b"",
    }
    first = {
        "__key__": "a.b/1",
        "cls": 7,
        "depth.npy": np.float32([[1, 2]]),
        "jpg": b"\xff",
        "json": {"boxes": [[1, 2]], "id": 9007199254740993},
        "txt": "é\n",
    }
    np.testing.assert_equal(
        list(read(members)), [first, dict.fromkeys(first) | {"__key__": "2", "txt": ""}]
    )


@pytest.mark.parametrize(
    "array",
    [
        np.asfortranarray(np.arange(24).reshape(2, 3, 4)),
        np.arange(5, dtype=">u2"),
        np.array(1.5, "float16"),
        np.zeros((0, 3), bool),
        np.array(["2020-01-01"], "datetime64[ns]"),
    ],
    ids=lambda array: str(array.dtype),
)
@pytest.mark.parametrize("version", [(1, 0), (3, 0)])
def test_arrays(array, version):
    (row,) = read({"1.npy": npy(array, version=version)})
    np.testing.assert_array_equal(
        row["npy"], array.astype(array.dtype.newbyteorder("=")), strict=True
    )


@pytest.mark.parametrize("format", ["pax", "gnu", "ustar"])
def test_long_names_as_the_tar_program_writes_them(format):
    keys = [f"./{'folder' * 12}/{'ü' * 20}/{name}" for name in ("a" * 60, "b")]
    if format != "ustar":
        keys.append("./" + "z" * 240)
    for key in keys:
        put(f"files/{key}.txt", key)
    put("files/._b.txt", "macOS adds such files")
    put("files/LICENSE", "It has no suffix.")
    subprocess.run(f"tar --format={format} --sort=name -cf a.tar -C files .".split(), check=True)
    assert sorted(rt.read_webdataset("a.tar").iter_tuples()) == [(key, key) for key in sorted(keys)]


def test_archives_that_were_joined_lose_nothing():
    put("a.tar", archive(samples(range(3))) + archive({}) + archive(samples(range(3, 5))))
    assert values(rt.read_webdataset("a.tar"), "cls") == list(range(5))


def test_plain_shards_are_an_array():
    ds = rt.read_webdataset(shards("tar"))
    assert len(ds) == 120 and ds[77] == {"__key__": "0077", "cls": 77, "txt": "77"}
    assert values(ds.shuffle(seed=3), "cls") == values(
        rt.from_numpy({"x": np.arange(120)}).shuffle(seed=3)
    )
    assert len(list(Path().iterdir())) == 4


@pytest.mark.parametrize("suffix", PACKINGS)
def test_a_shuffle_is_exact_and_resumes(suffix):
    pattern = shards(suffix)

    def build():
        return rt.read_webdataset(pattern).shuffle(seed=0)

    rows = assert_resumes(build, most_stops=12)
    order = values(rows, "cls")
    assert sorted(order[:120]) == list(range(120)) != order[:120] != order[120:]
    for configuration in CONFIGURATIONS:
        configure(**configuration)
        assert_rows(build().iter_dicts(2), rows)


def test_shards_in_a_bucket(store):
    rows = rt.read_webdataset(shards("tar"))
    rows.save(store.url("a.tar"), num_files=3)
    remote = rt.read_webdataset(store.url("a*.tar"))
    assert sorted(values(remote.shuffle(seed=0), "cls")) == list(range(120))


def test_a_missing_shard_of_a_range_is_an_error():
    pattern = shards("tar")
    Path("train-0002.tar").unlink()
    with pytest.raises(FileNotFoundError, match="train-0002.tar"):
        rt.read_webdataset(pattern)


def test_a_late_suffix_is_not_dropped():
    members = samples(range(1200)) | {"1199.seg.png": b"mask"}
    _, error = read_until_error(read(members, on_error="skip"), rt.DataError)
    assert_mentions(error, "a.tar", "sample 1199", "types={'seg.png': 'bytes'}")
    assert values(read(members, types={"seg.png": "bytes"}), "seg.png") == [None] * 1199 + [b"mask"]
    assert len(list(read(members, columns=["cls"]))) == 1200


@pytest.mark.parametrize(
    ("suffix", "data"),
    [
        ("cls", b"cat"),
        ("txt", b"\xff"),
        ("json", b"{"),
        ("npy", npy(np.arange(3))[:-1]),
        ("npy", npy(np.array([{}]), allow_pickle=True)),
    ],
    ids=["cls", "txt", "json", "cut", "pickled"],
)
def test_a_bad_member_is_named_with_a_remedy_and_costs_nothing_unless_it_is_read(suffix, data):
    members = {"0.jpg": b"", "1.jpg": b"", f"1.{suffix}": data, "2.jpg": b""}
    rows, error = read_until_error(read(members), rt.DataError)
    assert len(rows) == 1
    assert_mentions(error, "a.tar", "sample 1 at offset 512", f"1.{suffix}")
    assert values(read(members, types=error.argument[1]), suffix) == [None, data, None]
    assert values(read(members, on_error="skip"), "__key__") == ["0", "2"]
    assert len(list(read(members).project("jpg"))) == 3


@pytest.mark.parametrize("suffix", PACKINGS)
@pytest.mark.parametrize("damage", [b"x", bytes(512)], ids=["flipped", "zeroed"])
def test_a_damaged_header_is_located_and_can_be_skipped(suffix, damage):
    data, at = archive(samples(range(10))), 5 * 2048 + 1024
    name = put(f"a.{suffix}", PACKINGS[suffix](data[:at] + damage + data[at + len(damage) :]))
    with pytest.raises(rt.DataError) as caught:
        list(rt.read_webdataset(name))
    assert_mentions(caught.value, name, "sample 5", f"offset {at}")
    rows = rt.read_webdataset(name, on_error="skip").iter_dicts()
    assert values(rows, "cls") == [0, 1, 2, 3, 4, 7, 8, 9] and len(rows.skipped) == 1


@pytest.mark.parametrize("suffix", PACKINGS)
def test_every_cut_is_an_error(suffix):
    data = archive(samples(range(3)))
    whole = put(f"whole.{suffix}", PACKINGS[suffix](data))
    for end in range(0, 3 * 2048 + 512, 128):
        name = put(f"{end}.{suffix}", PACKINGS[suffix](data[:end]))
        with pytest.raises(rt.DataError, match=name):
            list(rt.read_webdataset(name))
        rows = rt.read_webdataset([whole, name], on_error="skip").iter_dicts()
        assert all(None not in row.values() for row in rows) and rows.skipped


def test_links_and_twice_used_names_are_refused():
    link = tarfile.TarInfo("1.jpg")
    link.type, link.linkname = tarfile.LNKTYPE, "0.jpg"
    for member, words in [(link, "hard-dereference"), ("0.jpg", "two members")]:
        with pytest.raises(rt.DataError, match=words):
            list(read([("0.jpg", b"a"), (member, b"")]))


def test_members_that_lie_apart_are_refused():
    with pytest.raises(ValueError, match="'1' lie apart.*--sort=name"):
        read({"1.jpg": b"", "2.cls": b"2", "1.cls": b"1", "2.jpg": b""}, on_error="skip")


def test_a_missing_member_can_be_filled():
    ds = read({"1.jpg": b"", "1.cls": b"7", "2.jpg": b""}, fill_null={"cls": -1})
    assert ds.batch(2)[0]["cls"].tolist() == [7, -1]


@pytest.mark.parametrize("listed", [[[1, 2], [1, None]], [{"a": 1}, [1], "x", 3]])
def test_a_column_is_never_saved_as_several(listed):
    ds = rt.from_sequence([{"v": value} for value in listed])
    with pytest.raises(ValueError, match="'v.json'"):
        ds.save("out.tar")
    ds.rename({"v": "v.json"}).save("out.tar")
    assert [row["v.json"] for row in rt.read_webdataset("out.tar")] == listed


def test_a_vast_claim_is_refused_at_once():
    info = tarfile.TarInfo("0.mp4")
    info.size = 5 << 30
    with pytest.raises(rt.DataError, match="limit of 4 GiB"):
        list(rt.read_webdataset(put("a.tar", info.tobuf() + bytes(2048))))


@pytest.mark.parametrize("name", ["out.tar", "out.tar.gz"])
def test_what_is_saved_comes_back(name):
    rows = [
        {
            "__key__": f"{'ü' * 60}/{i}",
            "cls": i,
            "jpg": bytes(i * 300),
            "json": {"tags": ["a", None]},
            "npy": np.ones((i, 2), "int16"),
            "txt": f"row {i}" if i else None,
        }
        for i in range(4)
    ]
    rt.from_sequence(rows).save(name)
    np.testing.assert_equal(list(rt.read_webdataset(name)), rows)
    assert subprocess.check_output(["tar", "-tf", name]).count(b"\n") == 19


def test_a_column_whose_name_says_nothing_gets_a_suffix_that_keeps_its_values():
    row = {"label": 3, "caption": "a", "weight": 0.5, "meta": {"a": [1]}, "photo": b"\1", "txt": 4}
    rt.from_sequence([row] * 4).save("out.tar", num_files=2)
    rows = list(rt.read_webdataset("out*.tar"))
    assert len({row.pop("__key__") for row in rows}) == 4
    names = ["label.cls", "caption.txt", "weight.npy", "meta.json", "photo", "txt.cls"]
    assert rows == [dict(zip(names, row.values(), strict=True))] * 4


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"__key__": "a.b", "txt": ""}, "no dot"),
        ({"__key__": "../a", "txt": ""}, "relative path"),
        ({"__key__": "a", "txt": ""}, "two rows"),
        ({"Text": ""}, "lower case"),
        ({"txt": None}, "not null"),
    ],
)
def test_what_would_not_come_back_is_refused(row, words):
    with pytest.raises(ValueError, match=words):
        rt.from_sequence([row] * 2).save("out.tar")
    assert not list(Path().iterdir())


def test_the_command_line():
    pattern = shards("tar")
    assert commands.info(pattern)["format"] == "webdataset" and commands.info(".")["rows"] == 120
    commands.output("verify", pattern)
    commands.output("convert", pattern, "a.parquet")
    assert_rows(rt.read_parquet("a.parquet"), rt.read_webdataset(pattern))
    with pytest.raises(rt.DataError, match="read_parquet"):
        list(rt.read_webdataset("a.parquet"))
