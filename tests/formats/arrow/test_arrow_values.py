"""Nulls, objects and tensors, from Arrow and into Arrow, Parquet and the formats that lack them."""

import datetime
import itertools
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rowtree as rt
from checks import assert_mentions, assert_rows, read_until_error
from versions import unless_oldest_pyarrow

OBJECTS = [
    [{"box": [1, 2], "label": "cat", "by": {"id": 7}}, {"box": [3, 4], "label": None, "by": None}],
    [{"box": None, "label": "dog", "by": {"id": 8}}, None],
    [],
    None,
]


def column(array, **options):
    return rt.from_arrow(pa.table({"x": array}), **options)


def python(*values):
    return rt.from_sequence([{"x": value} for value in values])


def xs(ds, name="x"):
    return [row[name] for row in ds]


def saved(ds, folder, files=1):
    paths = ds.save(folder / "saved.parquet", files)
    return pa.concat_tables(pq.ParquetFile(path).read() for path in paths)


def test_a_list_of_records_is_one_column():
    assert column(OBJECTS).output_types() == {"x": "object"}
    assert xs(column(OBJECTS)) == OBJECTS


def test_a_field_of_a_list_of_records(tmp_path):
    pq.write_table(pa.table({"x": OBJECTS}), tmp_path / "a.parquet")
    ds = rt.read_parquet(tmp_path / "a.parquet", columns=["x.box", "x.label", "x.by"])
    assert ds.output_types() == {"x.box": "int64", "x.label": "str", "x.by": "object"}
    even, uneven, empty, null = xs(ds, "x.box")
    assert (even.tolist(), uneven, empty.shape, null) == (
        [[1, 2], [3, 4]],
        [None] * 2,
        (0, 0),
        None,
    )
    assert [list(row) for row in xs(ds.take(2), "x.label")] == [["cat", None], ["dog", None]]
    assert xs(ds, "x.by") == [[{"id": 7}, None], [{"id": 8}, None], [], None]


def test_each_row_is_an_array_if_it_is_even():
    rows = [[[1], [2]], [[1], [2, 3]], [[4, 5]], [None], [[6], [7]]]
    for size in range(1, 6):
        batches = pa.table({"x": rows}).to_batches(size)
        found = xs(rt.from_arrow(pa.Table.from_batches(batches)))
        assert [type(row) for row in found] == [np.ndarray, list, np.ndarray, list, np.ndarray]


def test_scalars_within_objects():
    big = [2**63, -(2**63) - 1, 10**37, -5]
    kind = pa.struct({"n": pa.decimal128(38), "d": pa.decimal128(5, 2), "h": pa.float16()})
    rows = [[{"n": Decimal(n), "d": Decimal("1.25"), "h": np.float16(0.5)}] for n in big]
    assert xs(column(pa.array(rows, pa.list_(kind)))) == [
        [{"n": n, "d": 1.25, "h": 0.5}] for n in big
    ]
    rows = [[{"t": datetime.time(0, 0, 1), "none": None, "empty": {}}]]
    assert xs(column(rows)) == [[{"t": np.timedelta64(1, "s"), "none": None, "empty": {}}]]


def test_a_fault_among_uneven_rows_names_its_row():
    texts = pa.array([[[b"a"]], [[b"a"], []], [[b"b"]], [[b"\xff"], []], [[b"c"]]])
    ds = column(texts.view(pa.list_(pa.list_(pa.string()))))
    rows, error = read_until_error(ds, rt.DataError)
    assert len(rows) == 3
    assert_mentions(error, "row 3", "UTF-8")


def test_a_character_may_not_span_two_texts():
    rows, error = read_until_error(
        column(pa.array([b"\xc3", b"\xa9"]).view("string")), rt.DataError
    )
    assert not rows
    assert_mentions(error, "row 0", "UTF-8")


def test_what_lies_under_a_null_is_never_seen():
    validity = pa.py_buffer(bytes([0b101]))
    floats = pa.Array.from_buffers(pa.float64(), 3, [validity, pa.array([1.0, 2, 3]).buffers()[1]])
    np.testing.assert_equal(next(iter(column(floats).batch(3)))["x"], [1, np.nan, 3])
    buffers = pa.array([b"a", b"\xff", b"c"]).buffers()[1:]
    assert xs(column(pa.Array.from_buffers(pa.string(), 3, [validity, *buffers]))) == [
        "a",
        None,
        "c",
    ]


@pytest.mark.parametrize("permutation", list(itertools.permutations(range(3))), ids=str)
@unless_oldest_pyarrow("keeps no null list of a fixed size in Parquet")
def test_a_tensor_keeps_its_shape_and_order(tmp_path, permutation):
    stored = np.arange(72, dtype="int32").reshape(3, 2, 3, 4)
    kind = pa.fixed_shape_tensor(pa.int32(), [2, 3, 4], permutation=permutation)
    flat = pa.array([*stored.reshape(3, -1).tolist(), None], kind.storage_type)
    tensors = pa.ExtensionArray.from_storage(kind, flat)[1:]
    expected = [row.transpose(permutation) for row in stored[1:]]
    lists = [*(row.tolist() for row in expected), None]
    ds = column(tensors)
    assert ds.output_shapes() == {"x": expected[0].shape}
    assert_rows(ds.take(2), [{"x": row} for row in expected])
    assert pa.table(ds)["x"].to_pylist() == saved(ds, tmp_path)["x"].to_pylist() == lists
    records = pa.ListArray.from_arrays([0, 3], pa.StructArray.from_arrays([tensors], ["t"]))
    assert xs(column(records)) == [[{"t": row} for row in lists]]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([None, None, 3], pa.int64()),
        ([None, "a", ""], pa.string()),
        ([None, None], pa.null()),
        ([[], [1], None], pa.list_(pa.int64())),
        ([[], [[], []], [[1], [2, 3]]], pa.list_(pa.list_(pa.int64()))),
        ([[[1], [2, 3]], [[0.5]]], pa.list_(pa.list_(pa.float64()))),
        ([{"a": 1}, {"a": 2**63}], pa.struct({"a": pa.uint64()})),
        ([{"a": np.float32(0.5)}, {"a": 0.1}], pa.struct({"a": pa.float64()})),
        ([{"a": np.int8(1)}, {"a": 2}], pa.struct({"a": pa.int8()})),
        ([[], [{"a": True}]], pa.list_(pa.struct({"a": pa.bool_()}))),
    ],
    ids=str,
)
def test_the_type_of_python_values(tmp_path, values, kind):
    for table in (pa.table(python(*values)), saved(python(*values), tmp_path)):
        assert (table["x"].type, table["x"].to_pylist()) == (kind, values)


def test_a_dict_with_int_keys_is_a_map(tmp_path):
    values = [{}, {1: "a", 2: None}, {}]
    assert xs(rt.read_parquet(python(*values).save(tmp_path / "a.parquet"))) == values


def test_a_null_float_is_not_nan(tmp_path):
    table = pa.table({"x": [None, float("nan")]}, pa.schema({"x": pa.float32()}))
    for back in (pa.table(rt.from_arrow(table)), saved(rt.from_arrow(table), tmp_path)):
        assert back["x"].is_null().to_pylist() == [True, False]


def test_a_null_time_is_not_nat(tmp_path):
    moment = np.datetime64(5, "s")
    back = xs(rt.read_parquet(python(moment, None).save(tmp_path / "a.parquet")))
    assert (back, back[0].dtype) == ([moment, None], moment.dtype)


def test_a_key_of_the_last_row_is_kept_in_every_file(tmp_path):
    ds = python(*[{"a": 1}] * 1500, {"b": ["late"]})
    with pytest.raises(OSError, match=r"row 1500: column 'x'.*b: list of str.*Parquet"):
        pa.table(ds)
    assert saved(ds, tmp_path, 3)["x"].to_pylist()[-2:] == [
        {"a": 1, "b": None},
        {"a": None, "b": ["late"]},
    ]
    assert pa.table(rt.read_parquet(tmp_path))["x.b"][-1].as_py() == ["late"]


def test_the_rows_that_a_stream_samples_are_not_lost():
    rows = [{"x": {"a": n}} for n in range(2500)]
    assert pa.table(rt.from_generator(iter(rows))).to_pylist() == rows
    table = pa.table({"x": [[row["x"]] for row in rows]})
    assert pa.table(rt.from_arrow(table.to_reader(300))).equals(table)


def test_a_declared_type_is_widened_by_the_data(tmp_path):
    small = column(
        pa.array(
            [[{"a": 1, "b": []}]], pa.list_(pa.struct({"a": "int8", "b": pa.list_(pa.float32())}))
        )
    )
    both = rt.concat([small, column([[{"a": 300}]])])
    kind = pa.list_(pa.struct({"a": pa.int64(), "b": pa.list_(pa.float32())}))
    assert pa.table(both)["x"].type == saved(both, tmp_path)["x"].type == kind


def test_batches_go_out_as_lists(tmp_path):
    rows = [[1], [], [2, 3], [4]]
    ragged = column(rows).batch(2, ragged=["x"])
    assert pa.table(ragged)["x"].to_pylist() == [rows[:2], rows[2:]]
    assert saved(ragged, tmp_path)["x"].to_pylist() == [rows[:2], rows[2:]]
    assert pa.table(column(OBJECTS).batch(3))["x"].to_pylist() == [OBJECTS[:3], OBJECTS[3:]]


@pytest.mark.parametrize(
    ("values", "fact"),
    [
        ([{"a": 1}, {"a": "b"}], "field 'a'"),
        ([{"a": 1}, {"a": True}], "bool"),
        ([{"a": 1}, [1]], "a list"),
        ([{"a": 1}, {"a": 2**64}], "past 64 bits"),
        ([{"a": 2**53 + 1}, {"a": 0.5}], "exactly"),
        ([{"a": -1}, {"a": 2**63}], "exactly"),
        ([None, {"a": {}}], "without keys"),
        ([None, {str(key): 1 for key in range(5000)}], "different keys"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_parquet_cannot_store_is_refused(tmp_path, values, fact):
    with pytest.raises(ValueError, match="row 1: column 'x") as caught:
        python(*values).save(tmp_path / "a.parquet")
    assert_mentions(caught.value, fact, "JSON Lines")
    assert not list(tmp_path.iterdir())


def write(ds, path):
    return ds.write_table(path) if path.suffix == ".tsv" else ds.save(path)


@pytest.mark.parametrize("name", ["a.tfrecord", "a.mindrecord", "a.tsv"])
def test_formats_without_nulls_refuse_them(tmp_path, name):
    for number, (value, fill) in enumerate([(1, 0), ("a", ""), ([1.5], [])]):
        for kind, ds in enumerate([column([value, None]), python(value, None)]):
            with pytest.raises(rt.DataError, match="row 1: column 'x' is null.*fill_null"):
                write(ds, tmp_path / name)
            write(ds.fill_null({"x": fill}), tmp_path / f"{number}{kind}{name}")
    for ds in (column(OBJECTS), python([[1], [2, 3]])):
        with pytest.raises(ValueError, match="column 'x'"):
            write(ds, tmp_path / name)


def test_formats_without_nulls_take_those_of_floats_as_nan(tmp_path):
    for number, ds in enumerate([column([0.5, None]), python(0.5, None)]):
        path = ds.save(tmp_path / f"{number}.mindrecord")
        np.testing.assert_equal(xs(rt.read_mindrecord(path)), [0.5, np.nan])


def test_any_column_can_be_kept_whole(tmp_path):
    table = pa.table({"s": [{"a": 1, "b": {"c": [0.5]}}, None], "v": [[1, 2], [None]]})
    pq.write_table(table, tmp_path / "a.parquet")
    ds = rt.read_parquet(tmp_path / "a.parquet", types={"s": "object", "v": "object"})
    assert list(ds) == table.to_pylist()
    assert pa.table(ds).equals(table)
