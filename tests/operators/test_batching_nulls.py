"""Nulls and objects in batches, and in the steps that take batches apart or send them on."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rowtree as rt
from checks import CONFIGURATIONS, assert_mentions, configure, from_values, read_until_error, values

BATCHERS = {
    "batch": lambda ds: ds.batch(2),
    "ragged": lambda ds: ds.batch(2, ragged="ids"),
    "padded_batch": lambda ds: ds.padded_batch(2),
    "bucket_by_length": lambda ds: ds.bucket_by_length("ids", [9], [2, 2]),
    "distribute": lambda ds: ds.batch(2).distribute(1, 0),
}
each_batcher = pytest.mark.parametrize("batched", BATCHERS.values(), ids=BATCHERS)
CHATS = [[{"role": "user"}], None, [], [{"role": "tool", "calls": [1, None]}], {"a": 1}]


def parquet_of(folder, x, **options):
    pq.write_table(pa.table({"ids": [[n] for n in range(len(x))], "x": x}), folder / "a.parquet")
    return rt.read_parquet(folder / "a.parquet", **options)


@each_batcher
def test_text_floats_and_times_keep_their_nulls(batched, tmp_path):
    [text] = batched(parquet_of(tmp_path, ["", None]))
    assert text["x"].tolist() == ["", None]
    [floats] = batched(parquet_of(tmp_path, [None, 1.5]))
    assert (floats["x"].dtype, np.isnan(floats["x"]).tolist()) == ("float64", [True, False])
    [times] = batched(parquet_of(tmp_path, pa.array([5, None], pa.timestamp("ms"))))
    assert np.isnat(times["x"]).tolist() == [False, True]


@each_batcher
@pytest.mark.parametrize(
    ("good", "bad", "fill"),
    [(7, None, 0), (True, None, False), ([1, 2], [1, None], 0), (["a"], None, ["b"])],
)
def test_other_nulls_are_refused_after_the_batches_before(batched, good, bad, fill, tmp_path):
    x = [*[good] * 7, bad, good, good]
    ds = parquet_of(tmp_path, x)
    for rows in (ds, ds.map(lambda ids: ids, "ids", on_error="skip")):
        batches, error = read_until_error(batched(rows), rt.DataError)
        assert len(batches) == 3
        assert_mentions(error, "row 7", "a.parquet", "fill_null={'x'")
        assert error.column == "x"
        assert len(list(batched(rows).project("ids"))) == 5
    assert len(list(batched(parquet_of(tmp_path, x, fill_null={"x": fill})))) == 5


@each_batcher
@pytest.mark.parametrize("ids", [[[1], None], [None, [1]]])
def test_a_null_list_from_python_is_refused(batched, ids):
    ds = rt.from_sequence([{"ids": value} for value in ids])
    with pytest.raises(rt.DataError, match=rf"row {ids.index(None)}.*'ids' is null.*\[\]"):
        list(batched(ds))
    assert len(list(ds.fill_null({"ids": []}).batch(2, ragged="ids"))) == 1


def test_a_ragged_batch_of_nothing_but_none_is_refused():
    with pytest.raises(rt.DataError, match=r"'x' is null.*\[\]"):
        list(from_values(None, None).batch(2, ragged="x"))


def test_the_earliest_null_is_named():
    ds = rt.from_arrow(pa.table({"a": [1, 2, None], "b": [1, None, 3]}))
    with pytest.raises(rt.DataError, match="row 1.*'b'"):
        list(ds.batch(3))


def test_a_row_that_was_skipped_shifts_no_number():
    ds = rt.from_arrow(pa.table({"a": [1, 0, 1, 1], "x": [1, 2, 3, None]}))
    with pytest.raises(rt.DataError, match="row 3.*'x'"):
        list(ds.map(lambda a: 1 // int(a), "a", on_error="skip").batch(4))


@each_batcher
def test_objects_stack_into_an_array(batched):
    ds = rt.from_sequence([{"ids": [1], "x": chat} for chat in CHATS[:4]])
    batches = list(batched(ds))
    assert {(batch["x"].dtype.kind, batch["x"].shape) for batch in batches} == {("O", (2,))}
    assert values(batches) == [CHATS[:2], CHATS[2:4]]


def test_padding_keeps_nulls_among_text():
    ds = from_values(["a", None], [None], []).padded_batch(3, pad={"x": "<pad>"})
    assert values(ds) == [[["a", None], [None, "<pad>"], ["<pad>", "<pad>"]]]


def test_unbatch_gives_the_rows_back():
    for items in (CHATS, ["a", None, ""], [["a", None], [None, "b"]]):
        assert values(from_values(*items).batch(2).unbatch()) == items
    assert values(from_values([1, None], [None, 4]).unbatch()) == [1, None, None, 4]


def test_unbatch_takes_a_list_of_records_apart():
    ds = from_values([{"a": 1}, None], [{"a": 2}]).map(rt.transforms.Cast("object"))
    assert values(ds.unbatch()) == [{"a": 1}, None, {"a": 2}]
    with pytest.raises(ValueError, match="row 0: column 'x' is a scalar"):
        list(from_values({"a": 1}).unbatch())


def test_unbatch_refuses_a_null_list(tmp_path):
    lists = [[1, 2], None]
    for ds in (parquet_of(tmp_path, lists).project("x"), from_values(*lists)):
        rows, error = read_until_error(ds.unbatch(), rt.DataError)
        assert values(rows) == [1, 2]
        assert_mentions(error, "row 1", "'x' is null", "fill_null={'x': []}")
        assert values(ds.fill_null({"x": []}).unbatch()) == [1, 2]


@pytest.mark.parametrize("items", [CHATS, [None, "a", "b", None, None]], ids=["objects", "text"])
def test_distribute_keeps_them_in_filler_too(items):
    for options in CONFIGURATIONS:
        configure(**options)
        ds = from_values(*items).batch(4)
        assert values(ds.distribute(2, 0)) == [items[:2], [items[4]] * 2]
        assert values(ds.distribute(2, 1)) == [items[2:4], [items[4]] * 2]


def test_distribute_keeps_the_nulls_that_a_function_put_in_a_batch():
    assert values(from_values([1, 2, None, 4]).distribute(2, 1)) == [[None, 4]]


@pytest.mark.parametrize(
    ("value", "error", "fact"),
    [
        (None, rt.DataError, "'x' is null"),
        ([1, None], rt.DataError, "'x' holds a null"),
        (np.ma.array([True, False], mask=[0, 1]), rt.DataError, "'x' holds a null"),
        (rt.Ragged([1, None], [0, 2]), rt.DataError, "'x' holds a null"),
        ({"a": 1}, TypeError, "'x' holds objects"),
        (["a", None], TypeError, "'x' holds str"),
    ],
)
def test_a_device_refuses_what_it_cannot_hold(value, error, fact):
    with from_values(1, value).to_device() as queue:
        assert np.from_dlpack(next(queue)["x"]) == 1
        with pytest.raises(error, match=fact):
            next(queue)


def test_a_device_gets_nan_and_never_the_zero_of_a_null(tmp_path):
    [floats] = parquet_of(tmp_path, [None, 1.5]).batch(2).to_device()
    assert np.isnan(np.from_dlpack(floats["x"])).tolist() == [True, False]
    for x in ([1, None], [[1.5], None]):
        with pytest.raises(rt.DataError, match="'x' is null"):
            list(parquet_of(tmp_path, x).to_device())


SENTENCES = [[["a", "b"], ["c"]], [["d"]], [[], [None, "e", "f"]]]


def test_uneven_lists_are_padded_and_unbatched_as_arrays(tmp_path):
    ds = parquet_of(tmp_path, SENTENCES).project("x")
    padded = [
        [["a", "b", "-"], ["c", "-", "-"]],
        [["d", "-", "-"], ["-", "-", "-"]],
        [["-", "-", "-"], [None, "e", "f"]],
    ]
    assert values(ds.padded_batch(3, {"x": "-"})) == [padded]
    assert values(ds.bucket_by_length("x", [5], [3, 3], {"x": "-"}, axis=0)) == [padded]
    sentences = [sentence for row in SENTENCES for sentence in row]
    assert values(ds.unbatch().batch(5, ragged="x")) == [sentences]

    polygons = pa.array([[[1.5], [2.5, None]], [[1.0], None]], pa.list_(pa.list_(pa.float32())))
    batches, error = read_until_error(parquet_of(tmp_path, polygons).padded_batch(1), rt.DataError)
    np.testing.assert_array_equal(
        batches[0]["x"], np.float32([[[1.5, 0], [2.5, np.nan]]]), strict=True
    )
    assert_mentions(error, "row 1", "a.parquet", "'x'", "a null in place of a list")


def test_a_null_float_that_a_function_passes_on_can_be_filled():
    rows = rt.from_arrow(pa.table({"x": [1.0, None, np.nan]})).map(lambda row: row)
    np.testing.assert_array_equal([row["x"] for row in rows.fill_null(0)], [1, 0, np.nan])
