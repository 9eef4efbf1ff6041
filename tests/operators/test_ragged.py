"""Ragged batches."""

import copy
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rowtree as rt
from checks import (
    BAD_ARGUMENT,
    CONFIGURATIONS,
    assert_mentions,
    configure,
    from_values,
    read_until_error,
    values,
)
from rowtree.transforms import Bucketize, Cast, Hash, OneHot, Slice

LENGTHS = np.random.default_rng(0).integers(0, 5, 23)
KINDS = {
    "int8": (pa.int8(), lambda i: i % 100),
    "int64": (pa.int64(), lambda i: i << 40),
    "float32": (pa.float32(), lambda i: i / 4),
    "bool": (pa.bool_(), lambda i: i % 3 == 0),
    "str": (pa.string(), lambda i: None if i % 7 == 0 else "é" * (i % 4)),
    "bytes": (pa.binary(), lambda i: bytes(i % 3)),
    "pairs": (pa.list_(pa.int16(), 2), lambda i: [i, -i]),
    "pairs of text": (pa.list_(pa.string(), 2), lambda i: [str(i), ""]),
}


def lists_of(kind="int64"):
    """Returns a dataset with the columns n and x, and the lists in x."""
    item_type, make = KINDS[kind]
    lists = [[make(10 * n + i) for i in range(length)] for n, length in enumerate(LENGTHS)]
    table = pa.table({"n": range(len(lists)), "x": pa.array(lists, pa.list_(item_type))})
    return rt.from_arrow(pa.Table.from_batches(table.to_batches(max_chunksize=9))), lists


def in_groups(items, size):
    return [items[first : first + size] for first in range(0, len(items), size)]


@pytest.mark.parametrize("size", [1, 4, 50])
@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_holds_its_rows_end_to_end(kind, size):
    ds, lists = lists_of(kind)
    batches = ds.batch(size, ragged=["x"])
    for batch, rows in zip(batches, in_groups(lists, size), strict=True):
        ragged = batch["x"]
        assert type(ragged) is rt.Ragged
        assert ragged.values.tolist() == [item for row in rows for item in row]
        assert ragged.values.dtype == next(iter(ds))["x"].dtype
        assert ragged.offsets.dtype == "int64"
        assert ragged.offsets.tolist() == [0, *np.cumsum([len(row) for row in rows])]
        assert len(ragged) == len(batch["n"])
    assert values(batches.unbatch()) == lists


def test_rows_of_one_length_are_ragged_too():
    ds = rt.from_numpy({"x": np.arange(12).reshape(6, 2)}).batch(2, ragged="x")
    assert ds[2]["x"].values.tolist() == [8, 9, 10, 11]
    assert [batch["x"].offsets.tolist() for batch in ds] == [[0, 2, 4]] * 3


def test_empty_lists_from_python_take_the_dtype_of_the_others():
    [batch] = from_values([], [1, 2], []).batch(3, ragged="x")
    assert (batch["x"].values.dtype, batch["x"].tolist()) == ("int64", [[], [1, 2], []])


def test_indexing_and_showing():
    ragged = rt.Ragged(np.array([1, 2, 3]), np.array([0, 2, 2, 3]))
    assert [row.tolist() for row in ragged] == ragged.tolist() == [[1, 2], [], [3]]
    assert ragged[np.int8(-1)].tolist() == [3]
    assert ragged[1:].offsets.tolist() == [0, 0, 1]
    assert ragged[::-1].tolist() == [[3], [], [1, 2]]
    assert ragged[np.array([True, False, True])].tolist() == [[1, 2], [3]]
    assert ragged[[2, 2]].tolist() == [[3], [3]]
    assert len(ragged[[]]) == len(ragged[:0]) == 0
    assert repr(ragged) == "Ragged(values=array([1, 2, 3]), offsets=array([0, 2, 2, 3]))"
    for duplicate in (copy.deepcopy(ragged), pickle.loads(pickle.dumps(ragged))):
        assert duplicate.tolist() == ragged.tolist()
    for index, error in [(3, IndexError), (-4, IndexError), ((0, 1), TypeError), (0.5, TypeError)]:
        with pytest.raises(error):
            ragged[index]


def test_types_and_shapes_are_those_of_the_rows():
    ds = lists_of("pairs")[0].batch(4, drop_remainder=True, ragged="x")
    assert "x: int16[4, None, 2]" in repr(ds)
    assert ".batch(4, drop_remainder=True, ragged=['x'])" in repr(ds)
    untyped = from_values(*[np.zeros((3, 2), "int16")] * 4).batch(4, True, ragged="x")
    for batches in (ds, ds.map(dict), untyped):
        assert batches.output_types()["x"] == "int16"
        assert batches.output_shapes()["x"] == (4, None, 2)
    assert ds.unbatch().output_shapes()["x"] == (None, 2)
    assert ds.distribute(2, 0).output_shapes()["x"] == (2, None, 2)


@pytest.mark.parametrize("kind", ["int8", "str", "pairs"])
@pytest.mark.parametrize(
    "step",
    [
        lambda ds: ds.cache().shuffle(seed=0).cache(freeze=True),
        lambda ds: ds.shuffle(3, seed=0),
        lambda ds: ds.map(dict),
        lambda ds: ds.map(lambda x: x, "x", batched=True, batch_size=4),
        lambda ds: ds.map(lambda x: {"x": {"a": [x]}}, "x").map(lambda x: x["a"][0], "x"),
        lambda ds: ds.filter(len, "x"),
        lambda ds: ds.project("x").batch(2).unbatch(),
        lambda ds: pickle.loads(pickle.dumps(ds)),
    ],
    ids=["cache", "shuffle", "map", "batched map", "nested", "filter", "batch", "pickle"],
)
def test_later_steps_carry_it(step, kind):
    ds, lists = lists_of(kind)
    found = [batch["x"] for batch in step(ds.batch(4, ragged="x"))]
    assert {type(ragged) for ragged in found} == {rt.Ragged}
    assert all(ragged.values.flags.aligned for ragged in found)
    assert sorted(repr(x.tolist()) for x in found) == sorted(map(repr, in_groups(lists, 4)))


@pytest.mark.parametrize(
    "step",
    [Hash(100), Bucketize([0, 50]), Cast("float32"), [Hash(3), OneHot(3)]],
    ids=repr,
)
def test_transforms_of_elements_work_after_batching(step):
    ds = lists_of("pairs")[0]
    after, before = ds.batch(4, ragged="x").map(step, "x"), ds.map(step, "x").batch(4, ragged="x")
    assert values(after) == values(before)
    assert after.output_shapes() == before.output_shapes()
    assert {next(iter(after))["x"].values.dtype.name} == {after.output_types()["x"]}


def test_other_transforms_must_come_before():
    with pytest.raises(ValueError, match="'x'.*before batch"):
        list(lists_of()[0].batch(4, ragged="x").map(Slice(0), "x"))


@pytest.mark.parametrize("fill", ["?", {"x": "?"}])
def test_fill_null_reaches_its_values(fill):
    ds = lists_of("str")[0]
    filled = ds.batch(4, ragged="x").fill_null(fill)
    assert values(filled) == values(ds.fill_null(fill).batch(4, ragged="x"))
    lookup = rt.text.Lookup(rt.Vocab.from_list(["?", "é"]), "?")
    assert values(filled.map(lookup, "x").unbatch()) == values(ds.fill_null(fill).map(lookup, "x"))


def test_a_process_takes_one_and_makes_another():
    ds, lists = lists_of()
    doubled = ds.batch(4, ragged="x").map(
        lambda x: rt.Ragged(x.values * 2, x.offsets), "x", processes=True, workers=1
    )
    assert values(doubled.unbatch()) == [[2 * item for item in row] for row in lists]


def test_writing_to_a_batch_spoils_no_other():
    def spoil(ragged):
        ragged.offsets[:] = 10**9
        return True

    ds, lists = lists_of()
    cached = ds.batch(4, ragged="x").filter(spoil, "x").cache()
    for _ in range(3):
        for batch, rows in zip(cached, in_groups(lists, 4), strict=True):
            assert batch["x"].tolist() == rows
            batch["x"].values[:] = -1


def holding_itself():
    ragged = rt.Ragged(None, [0, 1])
    ragged.values = [ragged]
    return ragged


@pytest.mark.parametrize(
    "ragged",
    [
        *(rt.Ragged([1, 2], bad) for bad in ([], [1, 2], [0, 3], [0, 3, 2], [0.0, 2.0], [None, 2])),
        rt.Ragged(1, [0, 1]),
        holding_itself(),
    ],
    ids=range(8),
)
def test_a_function_must_return_a_sound_one(ragged):
    _, error = read_until_error(from_values(ragged), BAD_ARGUMENT)
    assert_mentions(error, "'x'", "Ragged")


@pytest.mark.parametrize("kind", ["int64", "str", "pairs"])
@pytest.mark.parametrize("after", [lambda ds: ds, lambda ds: ds.map(dict)], ids=["plain", "map"])
def test_each_rank_gets_a_ragged_batch_of_its_own(kind, after):
    ds, lists = lists_of(kind)
    for options in CONFIGURATIONS:
        configure(**options)
        ranks = [after(ds.batch(7, ragged="x")).distribute(3, rank) for rank in range(3)]
        seen = []
        for step in zip(*ranks, strict=True):
            for part in step:
                assert part["x"].offsets[0] == 0
                assert part["x"].tolist() == [lists[n] for n in part["n"]]
                assert len(part["x"]) == 3
                seen += part["x"][part["valid"]].tolist()
        assert seen == lists


def test_a_rank_maps_only_its_own_rows():
    mapped = []
    ds = rt.from_numpy({"x": np.arange(8)}).map(lambda n: mapped.append(n) or np.arange(n), "x")
    assert values(ds.batch(4, ragged="x").distribute(2, 1))[0] == [[0, 1], [0, 1, 2]]
    assert sorted(mapped) == [2, 3, 6, 7]


def test_it_resumes(tmp_path):
    lists = lists_of()[1]
    pq.write_table(pa.table({"x": lists}), tmp_path / "a.parquet", row_group_size=5)
    ds = rt.read_parquet(tmp_path / "a.parquet")
    with ds.batch(4, ragged="x").iter_dicts() as first:
        next(first), next(first)
        state = first.state_dict()
    resumed = ds.batch(4, ragged="x").iter_dicts()
    resumed.load_state_dict(state)
    assert values(resumed) == in_groups(lists, 4)[2:]
    with pytest.raises(ValueError, match="ragged"):
        ds.batch(4).iter_dicts().load_state_dict(state)


def test_an_unused_ragged_column_is_pruned():
    assert values(lists_of()[0].batch(20, ragged="x").project("n"), "n")[1] == [20, 21, 22]


def test_a_device_gets_both_arrays():
    ds, lists = lists_of("pairs")
    with ds.batch(4, ragged="x").to_device() as queue:
        queue.send()
        assert queue.data_info() == {"n": ("int64", (4,)), "x": ("int16", (4, None, 2))}
        for batch, rows in zip(queue, in_groups(lists, 4), strict=True):
            ragged = batch["x"]
            assert (type(ragged.values), len(ragged)) == (rt.DeviceArray, len(rows))
            arrays = map(np.from_dlpack, (ragged.values, ragged.offsets))
            assert rt.Ragged(*arrays).tolist() == rows
    for text in (lists_of("str")[0], from_values(["a"])):
        with pytest.raises(TypeError, match="'x' holds str"):
            list(text.batch(4, ragged="x").to_device())


def test_the_error_of_a_plain_batch_offers_it():
    with pytest.raises(ValueError, match=r"ragged=\['x'\]"):
        list(lists_of()[0].batch(4))
    with pytest.raises(ValueError, match="use padded_batch, or pad"):
        list(from_values([[1]], [[1, 2]]).batch(2))


def test_columns_that_cannot_be_ragged_are_refused():
    ds = lists_of()[0]
    for rows in (ds, ds.map(dict)):
        with pytest.raises(ValueError, match="'n' is a scalar"):
            list(rows.batch(2, ragged="n"))
        with pytest.raises(ValueError, match="'y'"):
            list(rows.batch(2, ragged="y"))
    with pytest.raises(ValueError, match="'x' holds objects"):
        list(from_values([{"a": 1}]).batch(2, ragged="x"))
    wide = from_values(*[[[1]]] * 5, [[1, 2]]).cache().batch(2, ragged="x")
    batches, error = read_until_error(wide, ValueError)
    assert len(batches) == 2
    assert_mentions(error, "[1, 2] in row 5", "padded_batch")
