"""read_arrow, saving as Arrow, and tables that are indexed."""

import gzip
import json
import os
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pytest

import rowtree as rt
from checks import (
    assert_mentions,
    assert_resumes,
    assert_rows,
    numbers,
    read_until_error,
    run_script,
    values,
)
from rowtree._formats import ipc

ROWS = [{"x": x, "text": "é" * x, "v": [x] * (x % 3), "kind": "ab"[x % 2]} for x in range(60)]
TABLE = pa.Table.from_pylist(ROWS)
TABLE = TABLE.set_column(3, "kind", TABLE["kind"].dictionary_encode())
EXPECTED = [{**row, "v": np.int64(row["v"])} for row in ROWS]
FORMS = ["file", "stream", "file lz4", "stream zstd", "file gzip", "stream gzip"]


def write(path, table=TABLE, form="file", rows=7):
    kind, _, codec = form.partition(" ")
    options = pa.ipc.IpcWriteOptions(compression=codec if codec in ("lz4", "zstd") else None)
    with getattr(pa.ipc, f"new_{kind}")(path, table.schema, options=options) as writer:
        writer.write_table(table, rows)
    if codec == "gzip":
        path.write_bytes(gzip.compress(path.read_bytes()))
    return path


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(ipc, "_BLOCK_BYTES", 1500)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_read_and_shuffled_anywhere(tmp_path, store, form):
    for name, part in {"a": TABLE[:40], "b": TABLE[:0], "c": TABLE[40:]}.items():
        write(tmp_path / f"{name}.arrow", part, form)
    store.upload_tree(tmp_path)
    local, remote = rt.read_arrow(tmp_path), rt.read_arrow(store.url())
    for ds in (local, remote):
        assert_rows(pickle.loads(pickle.dumps(ds)), EXPECTED)
        assert ds.size() == 60
        assert sorted(values(ds.shuffle(seed=0))) == list(range(60)) != values(ds.shuffle(seed=0))
    by_blocks = [values(ds.shuffle(seed=0, method="blocks")) for ds in (local, remote)]
    assert by_blocks[0] == by_blocks[1]
    assert_resumes(lambda: local.shuffle(seed=0), most_stops=3)


@pytest.mark.parametrize("form", ["file", "stream", "table"])
def test_plain_files_and_tables_are_indexed(tmp_path, form, threads):
    if form == "table":
        ds = rt.from_arrow(pa.concat_tables([TABLE[:11], TABLE[11:]]))
    else:
        ds = rt.read_arrow(write(tmp_path / "a", form=form))
    assert len(ds) == 60
    assert_rows([ds[41], ds[-1]], [EXPECTED[41], EXPECTED[59]])
    order = values(numbers(60).shuffle(seed=3))
    assert_rows(ds.shuffle(seed=3), [EXPECTED[x] for x in order])
    assert values(ds.shuffle(seed=3).project(["kind"]), "kind") == ["ab"[x % 2] for x in order]


def test_a_mapped_file_is_neither_copied_nor_changed(tmp_path):
    path = write(tmp_path / "a", pa.table({"x": np.arange(1_000_000)}), "stream", 100_000)
    before, allocated = path.read_bytes(), pa.total_allocated_bytes()
    ds = rt.read_arrow(path)
    for batch in ds.batch(50_000):
        batch["x"] *= 0
    assert pa.total_allocated_bytes() - allocated < 100_000
    assert ds[999_999]["x"] == 999_999
    assert path.read_bytes() == before


def test_a_mapped_file_that_shrinks_is_an_error(tmp_path):
    script = """
    ds = rt.read_arrow(sys.argv[1])
    assert ds[0]["x"] == 0
    os.truncate(sys.argv[1], 0)
    try:
        ds[59]
    except rt.DataError as error:
        print(error)
    """
    assert "changed" in run_script(script, write(tmp_path / "a"))


def test_feather_with_columns_and_types(tmp_path):
    pyarrow.feather.write_feather(pa.table({"x": [1], "y": [None]}), tmp_path / "a.feather")
    pyarrow.feather.write_feather(pa.table({"x": [1.5], "y": [2]}), tmp_path / "b.feather")
    assert list(rt.read_arrow(tmp_path)) == [{"x": 1, "y": None}, {"x": 1.5, "y": 2}]
    ds = rt.read_arrow(tmp_path, ["y"], types={"y": "int8"}, fill_null=0)
    assert_rows(ds, [{"y": np.int8(0)}, {"y": np.int8(2)}])


@pytest.mark.parametrize("form", FORMS)
def test_a_file_that_is_cut_short_is_an_error(tmp_path, form):
    path = write(tmp_path / "a.arrow", form=form)
    for size in (path.stat().st_size - 13, 3, 0):
        os.truncate(path, size)
        with pytest.raises(rt.DataError, match="a.arrow"):
            list(rt.read_arrow(path))


@pytest.mark.filterwarnings("ignore:.*bad rows? w")
@pytest.mark.parametrize("form", ["file", "stream"])
def test_offsets_that_lead_outside_cost_their_batch(tmp_path, form):
    table = pa.table({"x": ["a", "b", "c", "ddd", "eeee", "f", "g"]})
    path = write(tmp_path / "a.arrow", table, form, 3)
    good, bad = np.int32([3, 7, 8]).tobytes(), np.int32([3, 2**30, 8]).tobytes()
    path.write_bytes(path.read_bytes().replace(good, bad))
    assert_mentions(read_until_error(rt.read_arrow(path), rt.DataError)[1], "a.arrow", "batch 1")
    ds = rt.read_arrow(path, on_error="skip")
    assert values(ds) == sorted(values(ds.shuffle(seed=0, method="blocks"))) == list("abcg")


def test_batches_too_large_to_mix_are_refused_with_a_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr(ipc, "_MOST_SHUFFLED_BYTES", 5000)
    ds = rt.read_arrow(write(tmp_path / "a", form="file lz4"))
    with pytest.raises(ValueError, match=r"save\(\) the rows as .arrow"):
        next(iter(ds.shuffle(seed=0)))
    assert len(values(rt.read_arrow(ds.save(tmp_path / "b.arrow")).shuffle(seed=0))) == 60


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".zst", ".lz4"])
def test_saved_rows_come_back(tmp_path, suffix):
    paths = rt.from_arrow(TABLE).save(tmp_path / f"a.arrow{suffix}", 2)
    assert_rows(rt.read_arrow(tmp_path), EXPECTED)
    files = [pa.ipc.open_file(pa.input_stream(path).read()) for path in paths]
    assert [row for file in files for row in file.read_all().to_pylist()] == ROWS


def test_a_saved_dataset_has_the_files_of_its_state(tmp_path, store):
    for name, part in {"b": TABLE[:9], "a": TABLE[9:], "cache-1": TABLE}.items():
        write(tmp_path / f"{name}.arrow", part, "stream")
    listed = [{"filename": "b.arrow"}, {"filename": "a.arrow"}]
    (tmp_path / "state.json").write_text(json.dumps({"_data_files": listed}))
    (tmp_path / "dataset_info.json").write_text("{}")
    store.upload_tree(tmp_path)
    for folder in (tmp_path, [tmp_path], store.url()):
        assert_rows(rt.read_arrow(folder), EXPECTED)
    (tmp_path / "a.arrow").unlink()
    with pytest.raises(FileNotFoundError, match="state.json lists.*a.arrow"):
        rt.read_arrow(tmp_path)
