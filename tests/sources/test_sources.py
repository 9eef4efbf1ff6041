"""from_numpy, from_sequence and from_generator."""

import numpy as np
import pytest

import rowtree as rt
from checks import BAD_ARGUMENT, Counted, assert_mentions, assert_rows, read_until_error, values

DTYPES = ["bool", "float16", "float32", "float64"]
DTYPES += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
GRID = np.arange(24).reshape(4, 3, 2)


@pytest.fixture(params=["from_sequence", "from_generator"])
def from_items(request):
    if request.param == "from_sequence":
        return rt.from_sequence
    return lambda items, columns=None: rt.from_generator(lambda: iter(items), columns)


@pytest.mark.parametrize("dtype", DTYPES)
def test_numpy_dtypes(dtype):
    array = GRID.astype(dtype)
    ds = rt.from_numpy({"z": array, "a": array[:, 0, 0]})
    assert_rows(ds, [{"z": item, "a": item[0, 0]} for item in array])
    assert ds.output_types() == {"z": dtype, "a": dtype}


@pytest.mark.parametrize(
    "array",
    [GRID[::-1], GRID[:, ::2], GRID.T, GRID.astype(">i8"), np.broadcast_to(7, (3, 2)), GRID[:, :0]],
    ids=["reversed", "strided", "transposed", "big-endian", "broadcast", "no elements"],
)
def test_numpy_layouts(array):
    assert_rows(rt.from_numpy({"x": array}), [{"x": item} for item in array.astype("int64")])


@pytest.mark.parametrize(
    ("array", "dtype"),
    [
        (np.array(["a", "größe", ""]), "str"),
        (np.array([["a", "b"], ["c", "🌲"]]), "str"),
        (np.array([b"a", b"bc"]), "bytes"),
        (np.array(["a\0", "b"], object), "str"),
        (np.array([b"a\0\0", b"\xff"], object), "bytes"),
    ],
)
def test_numpy_text(array, dtype):
    ds = rt.from_numpy({"x": array})
    assert_rows(ds, [{"x": item} for item in array.tolist()])
    assert ds.output_types() == {"x": dtype}


def test_numpy_with_no_rows_keeps_its_schema():
    ds = rt.from_numpy({"x": np.zeros((0, 3), "float32")})
    assert (list(ds), len(ds)) == ([], 0)
    assert (ds.output_types(), ds.output_shapes()) == ({"x": "float32"}, {"x": (3,)})


@pytest.mark.parametrize(
    "columns",
    [
        {},
        {"a": np.arange(3), "b": np.arange(4)},
        {"a": np.array(1)},
        {"a": np.zeros(2, "complex64")},
        {"a": np.array([None, object()])},
        {1: np.arange(3)},
        np.arange(3),
    ],
)
def test_numpy_refuses(columns):
    with pytest.raises(BAD_ARGUMENT):
        rt.from_numpy(columns)


def test_python_values(from_items):
    row = {
        "int": 2**53 + 1,
        "float": 0.1,
        "bool": True,
        "str": "größe",
        "bytes": b"a\0\0",
        "list": [[1, 2], [3, 4]],
        "words": ["a", "bc"],
        "scalar": np.float32(1.5),
        "rank 0": np.array(3, "uint8"),
        "strided": GRID[0].T,
        "_meta-x": 1,
    }
    assert_rows(from_items([row, row]), [row, row])


def test_tuples_are_named_by_columns(from_items):
    assert_rows(from_items([(1, "a")], ["n", "s"]), [{"n": 1, "s": "a"}])


def test_keys_may_come_in_any_order(from_items):
    assert_rows(from_items([{"b": 1, "a": 2}, {"a": 2, "b": 1}]), [{"b": 1, "a": 2}] * 2)


def test_shapes_may_vary(from_items):
    rows = [{"x": np.ones((i % 3, i % 5), "int16")} for i in range(40)]
    assert_rows(from_items(rows), rows)


def test_no_items(from_items):
    ds = from_items([], ["x"])
    assert (list(ds), ds.size(), ds.column_names()) == ([], 0, ["x"])


@pytest.mark.parametrize("bad", [{"x": {1}}, {"x": object()}, {"y": 1}, {"x": 1, "y": 1}, {}, 5])
def test_a_bad_item_is_an_error_in_its_place(from_items, bad):
    rows, error = read_until_error(from_items([{"x": 0}, {"x": 1}, bad]), BAD_ARGUMENT)
    assert values(rows) == [0, 1]
    assert_mentions(error, "row 2")


@pytest.mark.parametrize("columns", [None, ["a"], ["a", "b", "c"], ["a", "a"]])
def test_tuples_need_one_name_each(from_items, columns):
    with pytest.raises(BAD_ARGUMENT):
        list(from_items([(1, 2)], columns))


def test_a_sequence_is_asked_only_for_the_rows_in_use():
    asked = []

    class Huge:
        def __len__(self):
            return 10**12

        def __getitem__(self, i):
            asked.append(i)
            return {"x": i}

    ds = rt.from_sequence(Huge()).skip(10**11).take(3)
    assert (len(ds), asked) == (3, [])
    assert values(ds) == sorted(asked) == [10**11, 10**11 + 1, 10**11 + 2]


def test_a_sequence_shorter_than_its_len_is_an_error():
    class Overstated(list):
        def __len__(self):
            return 3

    rows, _ = read_until_error(rt.from_sequence(Overstated([{"x": 0}])), IndexError)
    assert values(rows) == [0]


@pytest.mark.parametrize("make", [rt.from_sequence, rt.from_generator])
def test_an_object_of_the_wrong_kind_is_refused(make):
    with pytest.raises(TypeError):
        make(5)


def test_a_generator_function_is_called_for_each_pass():
    function = Counted(lambda: iter([{"x": 1}]))
    ds = rt.from_generator(function).repeat(3)
    assert function.calls == 0
    assert values(ds.iter_dicts(epochs=2)) == [1] * 6
    assert function.calls == 6


def test_a_bare_iterator_keeps_the_rows_that_a_probe_took():
    ds = rt.from_generator({"x": i} for i in range(3000))
    assert ds.output_types() == {"x": "int64"}
    assert ds.batch(2).map(lambda row: row).column_names() == ["x"]
    assert values(ds) == list(range(3000))


def test_a_bare_iterator_refuses_size_and_a_second_pass():
    ds = rt.from_generator(iter([{"x": 1}]))
    with pytest.raises(TypeError):
        ds.size()
    assert values(ds) == [1]
    with pytest.raises(rt.Error):
        list(ds)
