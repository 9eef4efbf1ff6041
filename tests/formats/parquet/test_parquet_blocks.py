"""Parquet's row groups as blocks: shuffling, seeking, memory, and what is asked of a store."""

import itertools

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rowtree as rt
from checks import (
    assert_mentions,
    assert_resumes,
    epoch_values,
    finish_script,
    read_until_error,
    start_script,
    values,
)
from rowtree._formats import parquet, parquet_footer
from rowtree._formats.arrow_files import TableFile

MIB = 1 << 20


def write_numbers(folder, files, rows, **options):
    for part in range(files):
        table = pa.table({"x": range(part * rows, (part + 1) * rows)})
        pq.write_table(table, folder / f"{part:03}.parquet", **options)


def test_a_shuffle_mixes_the_files_alike_on_a_disk_and_in_a_store(tmp_path, store, threads):
    write_numbers(tmp_path, 32, 100, row_group_size=50)
    store.upload_tree(tmp_path)
    local, remote = (rt.read_parquet(at).shuffle(seed=0) for at in (tmp_path, store.url()))
    first = values(local)
    assert sorted(first) == list(range(3200))
    assert len({x // 100 for x in first[:256]}) >= 8
    assert first == values(remote) != epoch_values(local, 1)


def test_many_files_are_listed_as_they_are_reached(tmp_path):
    write_numbers(tmp_path, 300, 2)
    ds = rt.read_parquet(tmp_path)
    assert values(ds) == list(range(600))
    assert values(ds.skip(555).take(3)) == [555, 556, 557]
    drawn = rt.from_numpy({"x": np.arange(600)}).map(
        lambda x, rng: rng.random(), "x", rng=True, seed=1
    )
    assert values(ds.map(lambda x, rng: rng.random(), "x", rng=True, seed=1)) == values(drawn)
    assert_resumes(lambda: ds, epochs=1, most_stops=8, rows_after=3)
    with pytest.raises(ValueError) as caught:
        list(ds.skip(599).map(rt.transforms.Cast("uint8"), "x"))
    assert_mentions(caught.value, "299.parquet', row 1")

    (tmp_path / "280.parquet").write_bytes(b"PAR1")
    rows, error = read_until_error(rt.read_parquet(tmp_path), rt.DataError)
    assert len(rows) == 560
    assert_mentions(error, "280.parquet")


def test_a_footer_is_downloaded_once(tmp_path, store):
    write_numbers(tmp_path, 3, 100, row_group_size=25)
    store.upload_tree(tmp_path)
    ds = rt.read_parquet(store.url())
    assert len(values(ds.repeat(2))) == 2 * len(ds) == 2 * len(values(ds.shuffle(seed=0)))
    assert len(store.relay.ranges()) == 3 + 3 * 12


def test_footers_are_kept_within_a_limit(tmp_path, monkeypatch):
    write_numbers(tmp_path, 20, 10, row_group_size=5)
    monkeypatch.setattr(parquet_footer, "_CACHE_BYTES", 10_000)
    ds = rt.read_parquet(tmp_path)
    assert sorted(values(ds.shuffle(seed=0))) == list(range(200))
    assert len(ds._plan.args[0].target._footers._kept) < 4


def test_a_huge_row_group_is_streamed_from_a_store(tmp_path, store, monkeypatch):
    monkeypatch.setattr(parquet, "_MOST_BATCH_ROWS", 4096)
    monkeypatch.setattr("rowtree._formats.parquet_source.IN_ORDER", parquet.Budget(MIB, 2 * MIB))
    noise = np.random.default_rng(0).integers(0, 2**62, (2, 700_000))
    table = pa.table({"x": noise[0], "small": noise[0] % 2, "y": noise[1]})
    pq.write_table(table, tmp_path / "a.parquet", use_dictionary=["small"])
    store.upload_tree(tmp_path)
    ds = rt.read_parquet(store.url())
    assert pa.table(ds).to_pydict() == table.to_pydict()
    assert max(store.relay.ranges()) <= MIB
    assert sum(store.relay.ranges()) < 1.05 * (tmp_path / "a.parquet").stat().st_size


TEXTS = {
    "one long text": ["a" * 20_000] * 500,
    "few texts": [f"{number % 7}" * 5000 for number in range(2000)],
    "sorted": sorted(f"{number % 300:0100}" for number in range(100_000)),
    "labels": ["no", "yes"] * 50_000,
    "distinct": [f"{number:0900}" for number in range(3000)],
    "in lists": [["b" * 5000] * 4] * 500,
}


@pytest.mark.parametrize("name", TEXTS)
def test_the_decoded_size_of_text_is_about_right(tmp_path, name):
    table = pa.table({"x": TEXTS[name]})
    pq.write_table(table, tmp_path / "a")
    file = TableFile(bytes(tmp_path / "a"))
    footer = parquet_footer.Footers().of(file)
    assert 0.7 < parquet_footer.SizeEstimator().of_group(file, footer, 0, [0]) / table.nbytes < 3


def test_a_file_that_changes_is_refused_in_the_next_epoch(tmp_path):
    write_numbers(tmp_path, 2, 10)
    ds = rt.read_parquet(tmp_path)
    assert len(values(ds)) == 20
    pq.write_table(pa.table({"x": range(30)}), tmp_path / "001.parquet")
    for again in (ds, ds.shuffle(seed=0)):
        assert_mentions(read_until_error(again, rt.DataError)[1], "001.parquet", "changed")


@pytest.mark.filterwarnings("ignore:.*bad rows? w")
def test_a_shuffle_skips_a_damaged_row_group(tmp_path):
    options = {"compression": None, "use_dictionary": False, "write_page_checksum": True}
    write_numbers(tmp_path, 1, 30, row_group_size=10, **options)
    path = tmp_path / "000.parquet"
    path.write_bytes(path.read_bytes().replace(np.int64([14, 15]).tobytes(), bytes(16)))
    rows = assert_resumes(lambda: rt.read_parquet(path, on_error="skip").shuffle(seed=0), 1, 4)
    assert sorted(values(rows)) == list(itertools.chain(range(10), range(20, 30)))


@pytest.mark.parametrize("read", [rt.read_parquet, rt.read_arrow])
@pytest.mark.parametrize(
    ("content", "fact"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "Git LFS"),
        (b"PK\x03\x04" + bytes(100), "zip"),
    ],
)
def test_a_file_that_is_something_else_is_named(tmp_path, read, content, fact):
    (tmp_path / "data").write_bytes(content)
    with pytest.raises(rt.DataError, match=f"data'.*{fact}"):
        read(tmp_path)


def test_python_exits_while_row_groups_stream_from_a_store(tmp_path, store):
    noise = np.random.default_rng(0).integers(0, 2**62, 1_200_000)
    pq.write_table(pa.table({"x": noise}), tmp_path / "a.parquet", row_group_size=150_000)
    store.upload_tree(tmp_path)
    store.relay.delay = 0.02
    script = """
    from rowtree._formats import parquet, parquet_source
    parquet_source.IN_ORDER = parquet.Budget(1 << 16, 1 << 20)
    held = iter(rt.read_parquet(sys.argv[1]).repeat().batch(50_000))
    for _ in range(5):
        next(held)
    """
    assert finish_script(start_script(script, store.url())) == ("", "")
