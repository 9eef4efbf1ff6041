"""Parquet files whose types differ, the `types` argument, and INT96 times."""

import datetime
import itertools
import json
from decimal import Decimal
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rowtree as rt
from checks import assert_mentions, assert_rows, read_until_error, values, with_offered_types
from paths import SAMPLES
from rowtree._formats import parquet_source
from versions import unless_oldest_pyarrow

STATES = SAMPLES / "states/parquet"


@pytest.fixture
def shards(tmp_path):
    """Writes a file of the column `x` for each array, and returns a reader of them all."""

    def write(*arrays, **options):
        for number, array in enumerate(arrays):
            pq.write_table(pa.table({"x": array}), tmp_path / f"{number}.parquet", **options)
        return partial(rt.read_parquet, tmp_path)

    return write


UNIFIED = [
    ([None], [7], "int64", [None, 7]),
    ([None], [[7]], "int64", [None, [7]]),
    ([[]], [[7]], "int64", [[], [7]]),
    ([[]], [[{"a": 1}]], "object", [[], [{"a": 1}]]),
    ([1], [1.5], "float64", [1.0, 1.5]),
    ([[1, 2]], [[1.5]], "float64", [[1.0, 2.0], [1.5]]),
    (pa.array([1], pa.int32()), [2**40], "int64", [1, 2**40]),
    (pa.array([-1], pa.int8()), pa.array([255], pa.uint8()), "int16", [-1, 255]),
    (pa.array([0.5], pa.float32()), [0.1], "float64", [0.5, 0.1]),
    (["a"], pa.array(["b"], pa.large_string()), "str", ["a", "b"]),
    (["a"], pa.array(["b"]).dictionary_encode(), "str", ["a", "b"]),
    (pa.array([[1, 2]], pa.list_(pa.int64(), 2)), [[3]], "int64", [[1, 2], [3]]),
    ([[{"a": 1}]], [[{"a": 2, "b": "c"}]], "object", [[{"a": 1}], [{"a": 2, "b": "c"}]]),
    (
        pa.array([1], pa.timestamp("ms")),
        pa.array([1], pa.timestamp("us")),
        "datetime64[us]",
        [datetime.datetime(1970, 1, 1, microsecond=count) for count in (1000, 1)],
    ),
]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(("first", "second", "dtype", "expected"), UNIFIED)
def test_types_unify(shards, first, second, dtype, expected, step):
    ds = shards(*[first, second][::step])()
    assert ds.output_types() == {"x": dtype}
    assert values(ds) == expected[::step]


def test_a_struct_may_gain_and_lose_fields(shards):
    read = shards([None], [{"a": 1}], [{"b": "c", "a": 2}], [{"b": "d"}])
    rows = [(None, None), (1, None), (2, "c"), (None, "d")]
    assert list(read()) == [{"x.a": a, "x.b": b} for a, b in rows]
    assert values(read(["x.b"], fill_null=""), "x.b") == ["", "", "c", "d"]


@pytest.mark.parametrize(
    ("first", "second", "fact"),
    [
        ([2**53 + 1], [0.5], "exactly"),
        ([-1], pa.array([2**63], pa.uint64()), "exactly"),
        ([1], ["a"], "str"),
        ([1], [[1]], "int64[None]"),
        ([True], [2], "bool"),
    ],
)
def test_values_that_share_no_dtype_are_refused_with_a_remedy(shards, first, second, fact):
    rows = with_offered_types(shards(first, second), ".parquet'", "column 'x'", fact)
    assert values(rows) == pa.array(first).to_pylist() + pa.array(second).to_pylist()


@pytest.mark.parametrize(
    ("usual", "odd"),
    [(1, 1.5), (None, 7), (None, {"a": 1}), ({"a": 1}, {"a": 2, "b": 3}), ([], [{"a": 1}])],
)
def test_a_file_outside_the_sample_loses_nothing(shards, monkeypatch, usual, odd):
    monkeypatch.setattr(parquet_source, "_MOST_SAMPLED_FILES", 2)
    rows = with_offered_types(shards([usual], [odd], [usual]), "1.parquet")
    assert values(rows) == [usual, odd, usual]


def test_a_file_outside_the_sample_is_converted_where_that_is_exact(shards, monkeypatch):
    monkeypatch.setattr(parquet_source, "_MOST_SAMPLED_FILES", 2)
    assert_rows(shards([1], [2.0], [3])(), [{"x": 1}, {"x": 2}, {"x": 3}])


def test_a_conflict_in_a_column_that_is_not_read_costs_nothing(tmp_path):
    for name, other in (("a", 1), ("b", "one")):
        pq.write_table(pa.table({"x": [1], "y": [other]}), tmp_path / name)
    assert values(rt.read_parquet(tmp_path).project(["x"])) == [1, 1]


@pytest.mark.parametrize(
    ("stored", "dtype", "expected"),
    [
        ([1], "uint8", np.uint8(1)),
        ([0.1], "float32", np.float32(0.1)),
        ([[1, 2]], np.float32, np.float32([1, 2])),
        ([12], "str", "12"),
        (["é"], "bytes", "é".encode()),
        ([Decimal("0.12345678901234567")], "str", "0.12345678901234567"),
        ([Decimal(2**70)], "float64", 2.0**70),
        (pa.array([86_400_000], pa.timestamp("ms")), "datetime64[D]", np.datetime64("1970-01-02")),
    ],
)
def test_stated_types(shards, stored, dtype, expected):
    assert_rows(shards(stored)(types={"x": dtype}), [{"x": expected}])
    assert_rows(rt.from_arrow(pa.table({"x": stored}), types={"x": dtype}), [{"x": expected}])


@pytest.mark.filterwarnings("ignore:.*bad rows? w")
@pytest.mark.parametrize(("bad", "dtype"), [(300, "uint8"), (1.5, "int64"), (2**24 + 1, "float32")])
def test_a_stated_type_changes_no_number(shards, bad, dtype):
    read = partial(shards([1, 2, bad, 3], row_group_size=2), types={"x": dtype})
    rows, error = read_until_error(read(), rt.DataError)
    assert values(rows) == [1, 2]
    assert_mentions(error, "0.parquet", "row 2", "column 'x'")
    assert values(with_offered_types(read)) == [1, 2, bad, 3]
    assert values(read(on_error="skip")) == [1, 2, 3]


def test_types_that_cannot_apply_are_refused_at_once(shards):
    read = shards([{"a": "text"}])
    assert values(read(types={"x": "object"})) == [{"a": "text"}]
    for types in ({"y": "int64"}, {"x": "int64"}):
        with pytest.raises(ValueError, match=r"types names .*'x\.a'"):
            read(types=types)
    with pytest.raises(TypeError, match="holds str"):
        read(types={"x.a": "int64"})


FAR = [datetime.datetime(9999, 12, 31), None, datetime.datetime(1, 1, 1, 0, 0, 0, 5)]


@pytest.mark.parametrize("nest", [lambda time: time, lambda time: [{"t": time}]])
@unless_oldest_pyarrow("writes wrong INT96 times before 1970")
def test_int96_holds_any_year(shards, nest):
    read = shards([nest(time) for time in FAR], flavor="spark")
    found = values(read())
    if isinstance(found[0], list):
        found = [np.datetime64(row[0]["t"], "us").item() for row in found]
    assert found == FAR


@unless_oldest_pyarrow("writes wrong INT96 times before 1970")
def test_int96_neither_wraps_nor_drops_digits_unasked(shards, tmp_path):
    read = shards(FAR, flavor="spark")
    in_nanos = partial(read, types={"x": "datetime64[ns]"})
    assert values(with_offered_types(in_nanos, "1677")) == FAR
    with pytest.raises(rt.DataError, match="1677"):
        list(rt.read_table(tmp_path, "x:str:1"))
    read = shards(pa.array([1001], pa.timestamp("ns")), flavor="spark")
    assert_rows(with_offered_types(read, "nanoseconds"), [{"x": np.datetime64(1001, "ns")}])
    assert_rows(read(types={"x": "datetime64[us]"}), [{"x": np.datetime64(1, "us")}])


# Each program was run by the last release, on files with hive folders, INT96 times, a list of
# records, and a column that is int32 in the first file and int64 in the second.
PROGRAMS = {
    "all": lambda: rt.read_parquet(STATES / "**/*.parquet"),
    "buffer": lambda: rt.read_parquet(STATES / "**/*.parquet", ["id"]).shuffle(5, seed=1),
    "draws": lambda: rt.read_parquet(STATES / "**/*.parquet", ["id"]).split([0.5, 0.5], seed=2)[0],
    "table": lambda: rt.from_arrow(pa.table({"id": range(20)})).shuffle(5, seed=1).repeat(2),
    "table_parts": lambda: rt.from_arrow(pa.table({"id": range(20)})).split([0.5, 0.5], seed=2)[0],
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_state_of_the_last_release_resumes(name):
    saved = json.loads((STATES / "states.json").read_text())[name]
    iterator = PROGRAMS[name]().iter_dicts()
    iterator.load_state_dict(saved["state"])
    assert values(itertools.islice(iterator, len(saved["next"])), "id") == saved["next"]
