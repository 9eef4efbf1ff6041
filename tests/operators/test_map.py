import threading

import numpy as np
import pytest

import rowtree as rt
from checks import (
    BAD_ARGUMENT,
    CONFIGURATIONS,
    Counted,
    assert_rows,
    configure,
    epoch_values,
    from_values,
    numbers,
    read_until_error,
    run_script,
    values,
)
from rowtree.transforms import Cast, Reshape


@pytest.fixture
def zbm():
    return rt.from_numpy({"z": np.array([1]), "b": np.array([2]), "m": np.array([3])})


def draw(x, rng):
    return x, rng.integers(2**62)


def test_a_row_goes_in_and_a_row_comes_out(zbm):
    ds = zbm.map(lambda row: {"names": list(row), "sum": row["z"] + row["m"]})
    assert_rows(ds, [{"names": ["z", "b", "m"], "sum": 4}])


@pytest.mark.parametrize(
    ("function", "inputs", "outputs", "expected"),
    [
        (lambda b: -b, "b", None, {"z": 1, "b": -2, "m": 3}),
        (lambda b: -b, ["b"], "q", {"z": 1, "q": -2, "m": 3}),
        (lambda m, z: (m, z), ["m", "z"], ["p", "q"], {"q": 1, "b": 2, "p": 3}),
        (lambda m, z: (z, m), ["m", "z"], None, {"z": 3, "b": 2, "m": 1}),
        (lambda b: (b, -b), "b", ["p", "q"], {"p": 2, "q": -2, "z": 1, "m": 3}),
        (lambda m, b: m - b, ["m", "b"], "s", {"s": 1, "z": 1}),
        (lambda b: [b, b], "b", None, {"z": 1, "b": [2, 2], "m": 3}),
        (lambda b: (0.1,), "b", None, {"z": 1, "b": 0.1, "m": 3}),
        ([lambda b: b + 1, lambda b: b * 10], "b", None, {"z": 1, "b": 30, "m": 3}),
        (Cast("int8"), ["z", "m"], None, {"z": np.int8(1), "b": 2, "m": np.int8(3)}),
        ([Cast("int8"), np.negative, Reshape([1])], "b", "q", {"z": 1, "q": np.int8([-2]), "m": 3}),
    ],
)
def test_column_placement(zbm, function, inputs, outputs, expected):
    ds = zbm.map(function, inputs, outputs)
    assert ds.column_names() == list(expected)
    assert_rows(ds, [expected])


@pytest.mark.parametrize(
    ("args", "options", "quoted"),
    [
        ((abs, "nope"), {}, "'nope'"),
        ((abs, "b", "m"), {}, "'m'"),
        ((abs, "b", ["q", "q"]), {}, "'q'"),
        ((17,), {}, "17"),
        ((Cast("int8"),), {}, "inputs"),
        ((abs, "b"), {"workers": -3}, "-3"),
        ((abs, "b"), {"batched": True, "batch_size": -3}, "-3"),
    ],
)
def test_refused_at_build(zbm, args, options, quoted):
    with pytest.raises(BAD_ARGUMENT, match=quoted):
        zbm.map(*args, **options)


@pytest.mark.parametrize(
    "args",
    [
        (lambda row: None,),
        (lambda row: 5,),
        (lambda b: {b}, "b"),
        (lambda b: (b, b), "b"),
        (lambda b: b, "b", ["p", "q"]),
    ],
)
def test_a_result_of_the_wrong_form(zbm, args):
    ds = zbm.map(*args)
    with pytest.raises(BAD_ARGUMENT):
        list(ds)


def test_a_new_column_may_not_replace_another_after_a_python_stage(zbm):
    ds = zbm.map(lambda row: row).map(abs, "b", "m")
    with pytest.raises(ValueError, match="'m'"):
        list(ds)


@pytest.mark.parametrize("workers", [1, 3, 64])
def test_order_holds_with_any_workers(source, workers, threads):
    ds = source(3000).map(lambda x: x * 2, "x", workers=workers)
    assert values(ds) == list(range(0, 6000, 2))


def test_workers_run_at_the_same_time():
    seen, both = set(), threading.Event()

    def meet(x):
        seen.add(threading.get_ident())
        if len(seen) > 1:
            both.set()
        both.wait(0.001)
        return x

    assert values(numbers(5000).map(meet, "x", workers=2)) == list(range(5000))
    assert both.is_set()


@pytest.mark.parametrize(("options", "size"), [({}, 1024), ({"batch_size": 700}, 700)])
def test_batched_takes_consecutive_groups(source, options, size, threads):
    ds = source(2500).map(lambda x: np.full(len(x), x[0]), "x", batched=True, **options)
    assert values(ds) == [i - i % size for i in range(2500)]


def test_batched_without_inputs_takes_a_dict():
    ds = numbers(3).map(lambda rows: {"y": rows["x"] - rows["x"].max()}, batched=True)
    assert_rows(ds, [{"y": -2}, {"y": -1}, {"y": 0}])


def test_batched_passes_ragged_rows_as_an_object_array():
    def reverse_each(group):
        assert (group.dtype, group.shape) == (object, (2,))
        return [item[::-1] for item in group]

    assert values(from_values([1], [2, 3]).map(reverse_each, "x", batched=True)) == [[1], [3, 2]]


def test_batched_must_return_as_many_rows():
    ds = numbers(8).map(lambda x: x[:3], "x", batched=True)
    assert read_until_error(ds, ValueError)[0] == []


def test_no_pass_moves_across_batched(source):
    ds = source(10).map(lambda x: x[::-1], "x", batched=True, batch_size=4)
    assert values(ds.skip(1).take(6).shard(2, 0)) == [2, 0, 6]


def test_rng_differs_by_row_epoch_pass_and_seed(source):
    def noisy(seed):
        return source(50).map(draw, "x", ["x", "r"], rng=True, seed=seed)

    draws = values(noisy(1).repeat(2).iter_dicts(epochs=2), "r") + values(noisy(2), "r")
    assert len(set(draws)) == 250
    assert epoch_values(noisy(1), 1, "r") == epoch_values(noisy(1), 1, "r")


def test_rng_follows_its_row_in_every_configuration(source):
    ds = source(300).map(draw, "x", ["x", "r"], rng=True, seed=1)
    drawn = values(ds.iter_dicts(), "r")
    for configuration in CONFIGURATIONS:
        configure(**configuration)
        rows = list(ds.skip(5).shuffle(20, seed=0).shard(3, 1))
        assert values(rows, "r") == [drawn[x] for x in values(rows)]


def test_two_maps_with_one_seed_draw_apart():
    def add(name):
        return lambda row, rng: {**row, name: rng.integers(2**62)}

    ds = numbers(20).map(add("a"), rng=True, seed=1).map(add("b"), rng=True, seed=1)
    assert all(row["a"] != row["b"] for row in ds)


def test_a_skipped_row_is_not_mapped():
    function = Counted()
    assert values(numbers(3000).map(function, "x").skip(2990).take(4)) == [2990, 2991, 2992, 2993]
    assert function.calls == 4


def test_a_map_may_iterate_another_dataset_on_one_thread():
    script = """
        rt.set_num_threads(1)
        inner = numbers(4).map(lambda x: x * 2, "x").batch(4)
        outer = numbers(50).map(lambda x: next(iter(inner))["x"].sum(), "x", workers=2)
        print(sum(row["x"] for row in outer))
    """
    assert run_script(script) == "600"


def test_an_argument_that_the_function_keeps_or_changes_is_never_used_again():
    kept = []

    def meddle(x):
        assert (x.shape, x.dtype, x.flags.writeable) == ((4,), np.int64, True)
        first = int(x[0])
        match first // 4 % 5:
            case 0:
                kept.append((first, x))
            case 1:
                kept.append((first, x[:2]))
            case 2:
                x.flags.writeable = False
            case 3:
                x.resize((2, 2))
        return first

    ds = rt.from_numpy({"x": np.arange(4000).reshape(1000, 4)}).map(meddle, "x")
    assert [row["x"] for row in ds] == list(range(0, 4000, 4))
    assert all(array[0] == first for first, array in kept)


def test_the_next_function_sees_the_keys_in_the_order_of_that_row(source, threads):
    def in_either_order(row):
        return {"a": 0, "b": 1} if row["x"] % 3 else {"b": 1, "a": 0}

    firsts = source(5000).map(in_either_order).map(lambda row: {"x": next(iter(row.values()))})
    assert values(firsts) == [int(x % 3 == 0) for x in range(5000)]
