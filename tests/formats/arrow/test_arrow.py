"""Arrow streams in and out, and the dtypes of dates and times."""

import datetime
import pickle
import random
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import rowtree as rt
from checks import (
    BAD_ARGUMENT,
    CONFIGURATIONS,
    Counted,
    assert_mentions,
    assert_resumes,
    assert_rows,
    configure,
    endless_numbers,
    from_values,
    numbers,
    read_until_error,
    run_script,
    values,
)

NUMBERS = [
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "float32",
    "float64",
]
TIMES = ["datetime64[D]"] + [
    f"{kind}64[{unit}]" for kind in ("datetime", "timedelta") for unit in ("s", "ms", "us", "ns")
]
LONG_TEXT = "more than twelve bytes, é"


def column(array, **options):
    return rt.from_arrow(pa.table({"x": array}), **options)


@pytest.mark.parametrize(
    ("arrow_type", "value", "expected"),
    [
        (pa.string(), "é", "é"),
        (pa.large_string(), "é", "é"),
        (pa.string_view(), "é", "é"),
        (pa.string_view(), LONG_TEXT, LONG_TEXT),
        (pa.binary(), b"\xff\0", b"\xff\0"),
        (pa.binary(2), b"\xff\0", b"\xff\0"),
        (pa.dictionary(pa.int8(), pa.string()), "a", "a"),
        (pa.null(), None, None),
        (pa.decimal128(10, 2), Decimal("-1.10"), -1.1),
        (pa.decimal256(50, 0), Decimal(-7), -7),
        (pa.date32(), datetime.date(1969, 1, 2), np.datetime64("1969-01-02")),
        (pa.date64(), datetime.date(1969, 1, 2), np.datetime64("1969-01-02")),
        (pa.timestamp("ms", "+09:00"), 1500, np.datetime64(1500, "ms")),
        (pa.time32("s"), datetime.time(0, 1, 2), np.timedelta64(62, "s")),
        (pa.time64("us"), datetime.time(0, 0, 1), np.timedelta64(10**6, "us")),
        (pa.list_(pa.int16()), [1, 2], np.int16([1, 2])),
        (pa.list_(pa.string()), ["a", ""], ["a", ""]),
        (pa.large_list(pa.list_(pa.float32(), 2)), [[1, None]], np.float32([[1, np.nan]])),
    ],
)
def test_types(arrow_type, value, expected):
    assert_rows(column(pa.array([value] * 3, arrow_type).slice(1)), [{"x": expected}] * 2)


def test_only_plain_structs_become_columns():
    table = pa.table(
        {
            "s": [{"a": 1, "b": {"c": "x"}}],
            "l": [[{"a": 1}, {"a": 2}]],
            "m": pa.array([[("k", 0.5)]], pa.map_(pa.string(), pa.float64())),
        }
    )
    row = {"s.a": 1, "s.b.c": "x", "l": [{"a": 1}, {"a": 2}], "m": {"k": 0.5}}
    assert list(rt.from_arrow(table)) == [row]


@pytest.mark.parametrize("configuration", CONFIGURATIONS, ids=str)
def test_slices_and_chunks_with_nulls(configuration):
    configure(**configuration)
    draw = random.Random(0)

    def maybe(value):
        return None if draw.random() < 0.2 else value

    def lists():
        return maybe([maybe(draw.random()) for _ in range(draw.randrange(4))])

    rows = [{"b": maybe(n % 3 == 0), "s": maybe({"n": maybe(n), "v": lists()})} for n in range(300)]
    table = pa.Table.from_pylist(rows)
    table = pa.concat_tables([table.slice(3, 97), table.slice(0, 0), table.slice(100)])
    ds = rt.from_arrow(table, fill_null={"b": True, "s.n": -1, "s.v": []})
    expected = []
    for row in rows[3:]:
        n, v = (row["s"] or {"n": None, "v": None}).values()
        filled = {"s.n": -1 if n is None else n, "s.v": np.array(v or [], float)}
        expected.append({"b": row["b"] is not False, **filled})
    assert_rows(ds, expected)
    assert values(ds.project(["s.n"]), "s.n") == [row["s.n"] for row in expected]
    assert len(ds) == 297


@pytest.mark.parametrize(
    ("cells", "fact"),
    [
        ([Decimal("0.5"), Decimal("0.12345678901234567")], "more digits"),
        ([Decimal(1), Decimal(2**63)], "int64"),
        (pa.array([b"a", b"\xff"]).view(pa.string()), "UTF-8"),
    ],
)
def test_a_value_that_no_array_holds(cells, fact):
    rows, error = read_until_error(column(cells), rt.DataError)
    assert len(rows) == 1
    assert_mentions(error, "row 1", "column 'x'", fact)


@pytest.mark.parametrize(
    ("obj", "fact"),
    [
        ({"x": [1]}, "__arrow_c_stream__"),
        (pa.chunked_array([[1]]), "not a table"),
        (pa.table({"x": pa.array([(1, 2, 3)], pa.month_day_nano_interval())}), "column 'x'"),
        (pa.table([[1], [2]], ["x", "x"]), "'x'"),
    ],
)
def test_what_is_no_table_of_arrays(obj, fact):
    with pytest.raises(BAD_ARGUMENT, match=fact):
        rt.from_arrow(obj)


def test_rows_do_not_alias_the_table():
    ds = column([1, 2, 3])
    next(iter(ds.batch(3)))["x"] *= 2
    assert values(ds) == values(pickle.loads(pickle.dumps(ds))) == [1, 2, 3]


def test_a_reader_has_one_pass():
    ds = rt.from_arrow(pa.table({"x": range(5)}).to_reader(2))
    assert ds.map(dict).output_types() == {"x": "int64"}
    assert values(ds) == [0, 1, 2, 3, 4]
    with pytest.raises(rt.Error, match="cache"):
        values(ds)


def test_a_stream_that_fails_does_not_just_end():
    def batches():
        yield pa.record_batch({"x": [1]})
        raise KeyError("lost")

    reader = pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches())
    assert values(read_until_error(rt.from_arrow(reader), KeyError)[0]) == [1]


@pytest.mark.parametrize("dtype", NUMBERS + TIMES)
def test_every_dtype_goes_out_and_back(tmp_path, dtype):
    grid = np.arange(60).reshape(10, 3, 2).astype(dtype)
    if dtype in TIMES:
        grid[::3, 0, 0] = "NaT"
    ds = rt.from_numpy({"scalar": grid[:, 0, 0], "grid": grid}).skip(1)
    table = pa.table(ds)
    table.validate(full=True)
    assert table["scalar"].combine_chunks().equals(pa.array(grid[1:, 0, 0]))
    for back in (rt.from_arrow(table), rt.read_parquet(ds.save(tmp_path / "a.parquet"))):
        assert back.output_shapes() == {"scalar": (), "grid": (3, 2)}
        assert_rows(back, ds)


def test_lengths_that_vary_go_out_as_lists():
    items = [[["a", "é"]], [["b"], [""]], [[]]]
    assert pa.table(from_values(*items))["x"].to_pylist() == items
    assert pa.table(numbers(5).batch(2))["x"].to_pylist() == [[0, 1], [2, 3], [4]]
    assert pa.table(numbers(0)).schema == pa.schema({"x": pa.int64()})


def test_a_stream_is_lazy():
    with pa.RecordBatchReader.from_stream(endless_numbers()) as reader:
        assert reader.read_next_batch()["x"][0].as_py() == 0
    fn = Counted()
    ds = rt.from_generator(iter([{"x": 1}, {"x": 2}])).map(fn)
    assert fn.calls == 0
    assert values(rt.from_arrow(pa.table(ds))) == [1, 2]


@pytest.mark.parametrize(
    ("ds", "fact"),
    [
        (numbers(9).map(lambda x: 1 // (5 - int(x)), "x"), "ZeroDivisionError"),
        (from_values(1, "a"), "column 'x'"),
    ],
)
def test_an_error_reaches_the_consumer(ds, fact):
    with pytest.raises(OSError, match=fact):
        pa.table(ds)


def test_times_are_values_like_any_other(tmp_path):
    days = np.array(["2024-01-02", "NaT", "1900-01-01"], "datetime64[D]")
    ds = rt.from_numpy({"x": days})
    assert_rows(ds.map(dict).batch(3), [{"x": days}])
    assert values(ds.take(1).map(rt.transforms.Cast("int64"), "x")) == [19724]
    assert_rows(column(pa.array(days), fill_null={"x": "NaT"}), ds)
    with pytest.raises(BAD_ARGUMENT, match="integers"):
        ds.map(rt.transforms.Cast("float64"), "x")
    with pytest.raises(BAD_ARGUMENT, match="astype"):
        rt.from_numpy({"x": days.astype("datetime64[h]")})
    assert_rows(rt.read_mindrecord(ds.save(tmp_path / "a.mindrecord")), ds)
    assert values(rt.read_tfrecord(ds.take(1).save(tmp_path / "a.tfrecord"))) == [[19724]]


def test_pyarrow_is_an_extra(tmp_path):
    (tmp_path / "a.csv").write_text("x\n1\n")
    script = """
    assert "pyarrow" not in sys.modules
    sys.modules["pyarrow"] = None
    assert len(list(rt.from_arrow(numbers(3)))) == 3
    try:
        rt.read_parquet(sys.argv[1])
    except ImportError as error:
        print(error)
    """
    assert "rowtree[arrow]" in run_script(script, tmp_path / "a.csv")


def test_a_table_resumes():
    def build(rows=5):
        return rt.from_arrow(pa.table({"x": range(rows)})).shuffle(3, seed=0)

    assert_resumes(build)
    with pytest.raises(ValueError, match="5 rows"):
        build(6).iter_dicts().load_state_dict(build().iter_dicts().state_dict())
