"""read_parquet, and what is particular to saving as Parquet. See also test_save.py."""

import datetime
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rowtree as rt
from checks import (
    BAD_ARGUMENT,
    assert_mentions,
    assert_rows,
    finish_script,
    from_values,
    numbers,
    read_until_error,
    run_script,
    start_script,
    values,
)


@pytest.fixture
def write(tmp_path):
    def write(columns, name="data.parquet", **options):
        pq.write_table(pa.table(columns), tmp_path / name, **options)
        return tmp_path / name

    return write


def test_files_and_row_groups_come_in_order(write, tmp_path, threads):
    write({"x": range(1000), "y": ["a"] * 1000}, "a", row_group_size=300)
    write(pa.schema({"x": pa.int64(), "y": pa.string()}).empty_table(), "b")
    write({"y": pa.array(["b"], pa.large_string()), "x": [1000]}, "c")
    (tmp_path / "_SUCCESS").touch()
    ds = pickle.loads(pickle.dumps(rt.read_parquet(tmp_path)))
    assert len(ds) == 1001
    assert values(ds.batch(64).unbatch()) == list(range(1001))
    assert ds.output_types() == {"x": "int64", "y": "str"}


def test_lists_dates_and_times(write):
    moment = datetime.datetime(2024, 1, 2, 3, 4, 5, 6)
    path = write({"v": [[1, 2], []], "d": [moment.date()] * 2, "t": [moment] * 2})
    times = {"d": np.datetime64("2024-01-02"), "t": np.datetime64(moment)}
    assert_rows(rt.read_parquet(path), [{"v": [1, 2], **times}, {"v": np.int64([]), **times}])


def test_columns_select_and_order(write):
    path = write({"a.b": [1], "a": [{"c": 2, "d": 3}], "e": [4]})
    assert_rows(rt.read_parquet(path, ["e", "a.d", "a.b"]), [{"e": 4, "a.d": 3, "a.b": 1}])
    with pytest.raises(ValueError, match=r"no column 'f'.*'a\.c'"):
        rt.read_parquet(path, ["f"])


def test_pruned_columns_are_not_read(write):
    path = write({"x": range(100), "y": range(100)})
    start = pq.read_metadata(path).row_group(0).column(1).dictionary_page_offset
    with open(path, "r+b") as file:
        file.seek(start)
        file.write(b"\xff" * 20)
    ds = rt.read_parquet(path)
    assert values(ds.project(["x"])) == list(range(100))
    assert_mentions(read_until_error(ds, rt.DataError)[1], "data.parquet")


@pytest.mark.parametrize(
    ("second", "fact"),
    [({"x": ["a"]}, "int64"), ({"y": [1]}, "no column 'x'"), ({"x": [1], "y": [1]}, "'y'")],
)
def test_files_that_differ(write, second, fact):
    ds = rt.read_parquet([write({"x": [1]}, "a"), write(second, "b")])
    rows, error = read_until_error(ds, rt.DataError)
    assert values(rows) == [1]
    assert_mentions(error, "/b'", fact)


def test_changing_a_batch_harms_nothing(write):
    ds = rt.read_parquet(write({"x": range(8)})).cache()
    for batch in ds.batch(4):
        batch["x"] *= 0
    assert values(ds) == list(range(8))


def test_a_cut_or_a_changed_page_is_an_error(tmp_path):
    path, bad = tmp_path / "data.parquet", tmp_path / "bad.parquet"
    numbers(200).save(path)
    good = path.read_bytes()
    end = pq.read_metadata(path).row_group(0).column(0).total_compressed_size
    cuts = [good[:size] for size in range(0, len(good), 97)]
    changes = [good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :] for at in range(4, end, 11)]
    for content in cuts + changes:
        bad.write_bytes(content)
        try:
            found = values(rt.read_parquet(bad))
        except rt.DataError as error:
            assert_mentions(error, "bad.parquet")
        else:  # A page's statistics are not read.
            assert len(content) == len(good)
            assert found == list(range(200))


def test_saved_rows_come_back(tmp_path):
    rows = [
        {"s": "é" * n, "b": b"\0" * n, "w": np.array(["a"] * n, object), "m": np.ones([n + 1, n])}
        for n in range(1, 9)
    ]
    paths = rt.from_sequence(rows).save(tmp_path / "data", 3, "parquet")
    assert_rows(rt.read_parquet(paths), rows)
    assert pq.read_table(paths[0])["m"][0].as_py() == [[1], [1]]


def test_a_shape_that_lists_would_lose_is_refused(tmp_path):
    with pytest.raises(BAD_ARGUMENT, match="column 'x'"):
        from_values(np.ones([1, 2]), np.ones([0, 3])).save(tmp_path / "data.parquet")
    assert list(tmp_path.iterdir()) == []


def test_a_large_row_group_is_not_held_at_once(write):
    texts = pa.DictionaryArray.from_arrays(np.zeros(3000, np.int8), ["a" * 100_000])
    script = """
    import pyarrow as pa
    assert sum(1 for _ in rt.read_parquet(sys.argv[1])) == 3000
    print(pa.default_memory_pool().max_memory())
    """
    assert int(run_script(script, write({"x": texts}, store_schema=False))) < 100e6


def test_ending_with_live_iterators(write, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n" + "1,a\n" * 10_000, "utf-16")
    (tmp_path / "a.jsonl").write_text('{"x": 1}\n' * 10_000)
    script = """
    import pyarrow as pa
    os.chdir(sys.argv[1])
    sources = [
        rt.read_parquet("data.parquet"),
        rt.read_csv("a.csv", encoding="utf-16"),
        rt.read_jsonl("a.jsonl"),
    ]
    live = [iter(ds.repeat()) for ds in sources]
    live += [pa.RecordBatchReader.from_stream(ds.repeat()) for ds in sources]
    for iterator in live:
        next(iterator)
    """
    write({"x": range(10_000)})
    assert finish_script(start_script(script, tmp_path)) == ("", "")
