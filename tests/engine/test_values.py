"""Nulls and nested values from Python, through the operators, and `fill_null`."""

import pickle
import random

import numpy as np
import pyarrow as pa
import pytest

import rowtree as rt
from checks import (
    CONFIGURATIONS,
    assert_mentions,
    assert_resumes,
    configure,
    from_values,
    read_until_error,
    values,
)
from rowtree import text, transforms

CHAT = [
    {"role": "user", "content": "2+2?"},
    {"role": "assistant", "content": None, "tool_calls": [{"name": "add", "arguments": [2, 2.0]}]},
]


def typed(value):
    """Equal only if the types agree too, at every depth."""
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}, list(value)
    return [typed(item) for item in value] if type(value) is list else repr(value)


def only(ds):
    (row,) = ds
    return row["x"]


def arrow(items, kind=None):
    return rt.from_arrow(pa.table({"x": pa.array(items, kind)}))


@pytest.mark.parametrize(
    "value",
    [
        None,
        CHAT,
        {},
        {"a": {"b": [], 7: b"\0"}},
        [[1, 2], [3]],
        [["a", "b"], []],
        [[1], None],
        [1, "a"],
        ["a", b"b"],
        [2**53 + 1, 0.5],
        [-1, 2**63],
        2**64,
        [-(2**200), 1],
        {"box": np.float32([[1, 2]]), "n": np.uint8(3), "day": np.datetime64("2020-01-02")},
        [np.int16([1]), np.int16([2, 3])],
    ],
    ids=repr,
)
def test_what_no_array_holds_comes_back_as_it_was(value):
    ds = from_values(value)
    assert typed(only(ds)) == typed(value)
    assert ds.output_types() == {"x": np.dtype(object)}
    assert typed(only(rt.from_numpy({"x": [value, {}]}).take(1))) == typed(value)


@pytest.mark.parametrize(
    ("value", "dtype", "items"),
    [
        ([2**63, 1], "uint64", [2**63, 1]),
        ([2**53, 0.5], "float64", [2.0**53, 0.5]),
        ([1e300, 1], "float64", [1e300, 1.0]),
        ([["a", None]], object, [["a", None]]),
        (["a", float("nan")], object, ["a", None]),
        ([1, None], object, [1, None]),
        ([np.ma.masked_equal([1, 9], 9)], object, [[1, None]]),
        (np.array([1, 2], object), "int64", [1, 2]),
    ],
    ids=repr,
)
def test_even_lists_of_one_kind_are_arrays(value, dtype, items):
    array = only(from_values(value))
    assert (array.dtype, array.tolist()) == (dtype, items)


def test_a_null_among_floats_is_nan():
    np.testing.assert_equal(only(from_values([0.5, None])), np.array([0.5, np.nan]))
    np.testing.assert_equal(only(from_values(0.5, None).batch(2)), np.array([0.5, np.nan]))


def test_masked_values_are_nulls():
    masked = np.ma.masked_equal(np.int16([1, -9, 3]), -9)
    assert values(rt.from_numpy({"x": masked})) == values(from_values(*masked)) == [1, None, 3]
    filled = only(rt.from_numpy({"x": masked}).fill_null(7).batch(3))
    assert (filled.dtype, filled.tolist()) == ("int16", [1, 7, 3])
    np.testing.assert_equal(values(rt.from_numpy({"x": masked / 1})), [1, np.nan, 3])
    assert values(rt.from_numpy({"x": masked.astype(str)})) == ["1", None, "3"]
    assert masked.data.tolist() == [1, -9, 3]


def test_a_state_knows_a_masked_array_by_its_data():
    masked = np.ma.masked_equal([1.0, -9.0, 3.0], -9)
    plain, resumed = iter(rt.from_numpy({"x": masked.data})), iter(rt.from_numpy({"x": masked}))
    next(plain)
    resumed.load_state_dict(plain.state_dict())
    np.testing.assert_equal(values(resumed), [np.nan, 3])


def test_what_is_no_value_is_refused_by_name():
    loop = []
    loop.append({"again": loop})
    for value, fact in [({"a": {1, 2}}, "'set'"), ({(1, 2): 3}, "key"), (loop, "64 levels")]:
        with pytest.raises(TypeError) as caught:
            list(from_values(1, value))
        assert_mentions(caught.value, "row 1", "'x'", fact)


def random_value(rng, depth=0):
    kinds = [None, True, rng.getrandbits(rng.choice([3, 64, 90])) - 4, rng.random(), "é", b"\0"]
    count = rng.randrange(4) if depth < 4 else 0
    if rng.random() < 0.3:
        return [random_value(rng, depth + 1) for _ in range(count)]
    if rng.random() < 0.4:
        return {f"k{i}": random_value(rng, depth + 1) for i in range(count)}
    return rng.choice(kinds)


def test_random_objects_pass_through_functions_caches_and_processes():
    rng = random.Random(0)
    rows = [{"v": random_value(rng)} for _ in range(300)]
    ds = pickle.loads(pickle.dumps(from_values(*rows))).map(lambda x: x, "x", processes=True)
    assert typed(values(ds)) == typed(rows)
    again = from_values(*rows).map(lambda x: x, "x", batched=True).cache().batch(7).unbatch()
    assert typed(values(again)) == typed(rows)


@pytest.mark.parametrize("options", [{}, {"batched": True}, {"processes": True, "workers": 1}])
def test_an_object_that_a_function_leaves_alone_stays_one(options):
    items = [[], [1, 2], None, [[1.5]], 3, "a"]
    whole = rt.concat([from_values(item).map(transforms.Cast("object")) for item in items])
    assert typed(values(whole.cache().map(lambda row: dict(row), **options))) == typed(items)
    tokens = from_values(CHAT).map(lambda chat: [len(turn) for turn in chat], "x")
    assert only(tokens).dtype == "int64"


def test_a_map_of_one_column_may_return_a_dict():
    ds = from_values(1)
    assert only(ds.map(lambda x: {"x": 2, "y": 3}, "x")) == {"x": 2, "y": 3}
    assert only(ds.map(lambda x: {"x": 2}, "x")) == 2
    assert only(ds.map(lambda x: ({"x": 2},), "x")) == {"x": 2}


def test_a_batch_of_mixed_rows_holds_objects():
    batch = only(from_values([], CHAT, None, [[1, 2], [3, 4]], "a").batch(5))
    assert typed(batch.tolist()) == typed([[], CHAT, None, [[1, 2], [3, 4]], "a"])
    assert only(from_values(None, "a").batch(2)).tolist() == [None, "a"]
    assert only(from_values([None], ["a"]).batch(2)).tolist() == [[None], ["a"]]


def test_a_batched_function_gets_no_zero_for_a_null():
    _, error = read_until_error(arrow([1, None]).map(abs, "x", batched=True), rt.DataError)
    assert_mentions(error, "row 1", "'x'", "fill_null")
    for items in (["a", None], [[1], None], [None, None]):
        assert values(arrow(items).map(lambda x: x, "x", batched=True)) == items


@pytest.mark.parametrize("source", [arrow, lambda items: from_values(*items)])
@pytest.mark.parametrize(
    ("items", "transform", "results"),
    [
        ([None, "a b", None], text.WhitespaceTokenizer(), [None, ["a", "b"], None]),
        ([None, 1], transforms.OneHot(2), [None, [0, 1]]),
        ([1, None], transforms.Cast("int8"), [1, None]),
        ([[1, None], None], transforms.Cast("int8"), [[1, None], None]),
        ([[1, None], None], transforms.PadTo([3], 7), [[1, None, 7], None]),
        ([[1, None]], transforms.Slice(1), [None]),
        ([[1, None]], transforms.Reshape([2, 1]), [[[1], [None]]]),
    ],
    ids=str,
)
def test_native_transforms_keep_nulls(source, items, transform, results):
    assert values(source(items).map(transform)) == results
    assert values(source(items).map([lambda x: x, transform, lambda x: x], "x")) == results


def test_a_null_takes_the_type_of_a_transforms_results_wherever_it_is():
    parsed = arrow([None, "1.5", None]).map(transforms.ParseNumbers("float32", []))
    for ds in (parsed, parsed.take(1)):
        first = next(iter(ds))["x"]
        assert first.dtype == "float32" and np.isnan(first)


def test_a_transform_refuses_what_it_cannot_compute_with():
    rows, error = read_until_error(
        arrow([None, [1], [0, None]]).map(transforms.OneHot(2)), rt.DataError
    )
    assert values(rows) == [None, [[0, 1]]]
    assert_mentions(error, "row 2", "'x'", "fill_null")
    rows, error = read_until_error(from_values(None, CHAT).map(transforms.OneHot(2)), ValueError)
    assert values(rows) == [None]
    assert_mentions(error, "row 1", "'x'", "objects")


def test_other_steps_never_take_a_null_for_a_value():
    assert arrow([["a", None], None]).build_vocab().tokens() == ["a"]
    assert from_values(None, "a").build_vocab().tokens() == ["a"]
    assert next(iter(arrow([[1, None], [2]]).pack("x", 3)))["x"].tolist() == [1, None, 2]
    for ds in (arrow([[1], None]).pack("x", 2), from_values(5, 6).select(arrow([1, None]))):
        with pytest.raises(rt.DataError, match="fill_null"):
            list(ds)


def test_joins_take_none_and_objects_beside_any_type():
    joined = rt.concat([from_values(None), from_values("a"), rt.from_numpy({"x": [CHAT]})])
    assert values(joined) == [None, "a", CHAT]


@pytest.mark.parametrize(
    "make",
    [
        lambda: transforms.OneHot(2, "object"),
        lambda: transforms.DecodeRaw("object"),
        lambda: transforms.ParseNumbers("object"),
        lambda: transforms.DecodeBase64("object"),
        lambda: transforms.PadTo([2], {}),
    ],
)
def test_object_is_refused_where_it_means_nothing(make):
    with pytest.raises((TypeError, ValueError), match="object"):
        make()


NULLS = pa.table(
    {
        name: pa.array([None], kind)
        for name, kind in {
            "int": pa.int8(),
            "unsigned": pa.uint8(),
            "float": pa.float32(),
            "bool": pa.bool_(),
            "time": pa.timestamp("s"),
            "text": pa.string(),
            "list": pa.list_(pa.int8()),
            "pair": pa.list_(pa.int8(), 2),
        }.items()
    }
)


@pytest.mark.parametrize("in_reader", [True, False])
@pytest.mark.parametrize(
    ("value", "filled"),
    [
        (0, {"int": 0, "unsigned": 0, "float": 0, "bool": False, "list": [], "pair": [0, 0]}),
        (-1, {"int": -1, "float": -1, "list": [], "pair": [-1, -1]}),
        (0.5, {"float": 0.5}),
        (True, {"bool": True}),
        ("", {"text": ""}),
        ([], {"list": []}),
        ({"pair": [1, 2], "text": "?"}, {"pair": [1, 2], "text": "?"}),
    ],
    ids=repr,
)
def test_fill_null_fills_the_columns_that_the_value_fits(value, filled, in_reader):
    ds = (
        rt.from_arrow(NULLS, fill_null=value)
        if in_reader
        else rt.from_arrow(NULLS).fill_null(value)
    )
    expected = dict.fromkeys(NULLS.column_names) | {"float": np.nan} | filled
    np.testing.assert_equal({name: values(ds, name)[0] for name in expected}, expected)
    assert ds.output_types() == rt.from_arrow(NULLS).output_types()


def test_fill_null_leaves_nan_and_fills_within_lists():
    np.testing.assert_equal(values(arrow([np.nan, None]).fill_null(1)), [np.nan, 1])
    assert values(arrow([["a", None, None], [], None]).fill_null("?")) == [["a", "?", "?"], [], []]


def test_fill_null_gives_none_from_python_its_type_in_every_configuration():
    for configuration in CONFIGURATIONS:
        configure(**configuration)
        ds = from_values(*[None, {"a": None}, 2] * 50).fill_null(0)
        assert typed(values(ds)) == typed([0, {"a": None}, 2] * 50)
        assert only(from_values(None, [1]).fill_null({"x": []}).padded_batch(2)).tolist() == [
            [0],
            [1],
        ]


@pytest.mark.parametrize(
    ("value", "fact"),
    [({"y": 0}, "'y'"), ({"x": 0.5}, "0.5"), ({"x": "a"}, "text"), ({"x": None}, "None")],
)
def test_a_fill_that_does_not_fit_its_column_is_refused(value, fact):
    for ds in (arrow([1, None]), from_values([1, None])):
        with pytest.raises((TypeError, ValueError)) as caught:
            list(ds.fill_null(value))
        assert_mentions(caught.value, "fill_null", fact)


def test_a_state_knows_the_fill():
    def build(fill=0):
        return arrow([1, None, 3]).fill_null(fill)

    assert values(assert_resumes(build, epochs=1)) == [1, 0, 3]
    with pytest.raises(ValueError, match="another pipeline"):
        iter(build(1)).load_state_dict(iter(build()).state_dict())
