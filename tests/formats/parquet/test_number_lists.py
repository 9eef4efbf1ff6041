"""Lists of numbers, which the engine decodes itself wherever it can."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rowtree as rt
from checks import assert_rows, read_until_error, run_script
from rowtree._formats import parquet

DTYPES = [
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float32",
    "float64",
]


@pytest.fixture
def by_pyarrow(monkeypatch):
    """The fields that pyarrow has been asked to decode."""
    asked, decode = set(), parquet.RowGroup._decode

    def noting(self, fields, *rest):
        asked.update(fields)
        return decode(self, fields, *rest)

    monkeypatch.setattr(parquet.RowGroup, "_decode", noting)
    return asked


def random_lists(rng, dtype, rows):
    """It has runs and noise, empty lists, and lists that are longer than a page."""
    lengths = rng.choice([0, 1, 7, 100, 20_000], rows, p=[0.2, 0.2, 0.3, 0.295, 0.005])
    kind = rng.choice([pa.list_, pa.large_list, None])
    lengths = lengths if kind else np.full(rows, 9)
    bits = rng.integers(0, 256, (rng.choice([1, 3, 5000]), np.dtype(dtype).itemsize), "uint8")
    picks = rng.integers(0, len(bits), lengths.sum())
    values = bits.view(dtype)[picks.repeat(rng.choice([1, 50]))[: len(picks)], 0]
    item = pa.field("item", pa.from_numpy_dtype(dtype), nullable=bool(rng.integers(2)))
    lists = np.split(values, lengths.cumsum()[:-1])
    return lists, pa.field("x", kind(item) if kind else pa.list_(item, 9), bool(rng.integers(2)))


@pytest.mark.parametrize("seed", range(60))
def test_they_come_back_however_they_were_written(tmp_path, by_pyarrow, seed):
    rng = np.random.default_rng(seed)
    lists, field = random_lists(rng, DTYPES[seed % len(DTYPES)], 600)
    columns = {"x": lists, "id": np.arange(600)}
    pq.write_table(
        pa.table(columns, pa.schema([field, ("id", "int64")])),
        tmp_path / "a.parquet",
        row_group_size=rng.choice([250, 600]),
        compression=rng.choice(["none", "snappy", "gzip", "zstd"]),
        use_dictionary=bool(rng.integers(3)),
        dictionary_pagesize_limit=rng.choice([4000, 1 << 20]),
        data_page_size=rng.choice([500, 1 << 20]),
        data_page_version=rng.choice(["1.0", "2.0"]),
        write_page_checksum=bool(rng.integers(2)),
    )
    ds = rt.read_parquet(tmp_path)
    assert_rows(ds, [{"x": one, "id": i} for i, one in enumerate(lists)])
    assert_rows(ds.project("x"), [{"x": one} for one in lists])
    assert by_pyarrow == {"id"}


@pytest.mark.parametrize("null", [None, [1, None]])
def test_pyarrow_takes_over_at_a_null(tmp_path, by_pyarrow, null):
    lists = [[i] * 100 for i in range(20_000)]
    lists[15_000] = null
    pq.write_table(pa.table({"x": lists}), tmp_path / "a.parquet")
    assert pa.table(rt.read_parquet(tmp_path))["x"].to_pylist() == lists
    assert by_pyarrow == {"x"}


def test_a_page_that_fails_its_checksum_gives_no_row(tmp_path):
    values = np.random.default_rng(0).integers(0, 1 << 60, (20_000, 100))
    table, path = pa.table({"x": list(values)}), tmp_path / "a.parquet"
    pq.write_table(table, path, compression="none", use_dictionary=False, write_page_checksum=True)
    data = bytearray(path.read_bytes())
    data[data.index(values[15_000].tobytes()[:16])] ^= 1
    path.write_bytes(data)
    rows, error = read_until_error(rt.read_parquet(path), rt.DataError)
    assert 0 < len(rows) <= 15_000 and f"rows {len(rows)} to 19999" in str(error)
    np.testing.assert_array_equal([row["x"] for row in rows], values[: len(rows)])


def test_no_flipped_bit_of_the_footer_ends_the_process(tmp_path):
    table = pa.table({"x": [[1, 2], [], [3]]})
    pq.write_table(table, tmp_path / "a.parquet", store_schema=False, write_statistics=False)
    script = """
        import contextlib, pathlib
        path, read = pathlib.Path(sys.argv[1]), 0
        data = path.read_bytes()
        for at in range(len(data) - 8 - int.from_bytes(data[-8:-4], "little"), len(data) - 8):
            for bit in (2, 8, 64):
                flipped = path.with_name(f"{at}-{bit}.parquet")
                flipped.write_bytes(data[:at] + bytes([data[at] ^ bit]) + data[at + 1 :])
                with contextlib.suppress(Exception):
                    read += len(list(rt.read_parquet(flipped))) == 3
        print(read)
    """
    assert int(run_script(script, tmp_path / "a.parquet")) > 100


def test_reading_imports_no_pandas(tmp_path):
    pq.write_table(pa.table({"x": [[1, 2], [3]]}), tmp_path / "a.parquet")
    script = "print(len(list(rt.read_parquet(sys.argv[1]))), 'pandas' in sys.modules)"
    assert run_script(script, tmp_path).split() == ["2", "False"]
