"""filter(batched=True)."""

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
    numbers,
    read_until_error,
    values,
)


def above_the_mean(x):
    """Its result shows where the groups are."""
    return x > x.mean()


def test_it_keeps_the_rows_of_a_plain_filter():
    rng = np.random.default_rng(0)
    keep, nulls = rng.random(300) < 0.6, rng.random(300) < 0.2
    table = pa.table(
        {
            "keep": keep,
            **{dtype: np.arange(300).astype(dtype) for dtype in ("int8", "int16", "float32")},
            "nullable": pa.array(np.arange(300), mask=nulls),
            "text": pa.array(["é" * (n % 5) for n in range(300)], mask=nulls),
            "lists": pa.array([list(range(n % 4)) for n in range(300)], mask=nulls),
            "pairs": pa.array([[n, -n] for n in range(300)], pa.list_(pa.int64(), 2)),
        }
    )
    ds = rt.from_arrow(pa.Table.from_batches(table.to_batches(max_chunksize=70))).skip(3)
    expected = table.slice(3).filter(keep[3:])
    for kept in (
        ds.filter(lambda keep: keep, "keep", batched=True, batch_size=32),
        ds.filter(bool, "keep"),
    ):
        rows = list(kept)
        assert {name: values(rows, name) for name in table.column_names} == expected.to_pydict()


def test_without_inputs_it_takes_a_dict_of_columns():
    ds = from_values("a", None, "b").filter(lambda rows: rows["x"] != None, batched=True)  # noqa: E711
    assert values(ds) == ["a", "b"]


def test_other_columns_need_not_stack():
    ds = rt.from_sequence([{"n": n, "x": x} for n, x in enumerate([1, "a", None, [1], {"a": 1}])])
    kept = ds.filter(lambda n: (n != 3).tolist(), "n", batched=True)
    assert values(kept) == [1, "a", None, {"a": 1}]


@pytest.mark.filterwarnings("ignore:a bad row was skipped")
@pytest.mark.parametrize("bad", [(), (3, 10, 11, *range(21, 35), 1500)], ids=["clean", "skips"])
def test_the_groups_are_always_the_same(source, bad):
    def check(x):
        assert x not in bad
        return x

    groups = [[x for x in range(at, min(at + 7, 2000)) if x not in bad] for at in range(0, 2000, 7)]
    expected = [x for group in groups for x in group if x > np.mean(group)]
    ds = source(2000).map(check, "x", on_error="skip") if bad else source(2000)
    ds = ds.filter(above_the_mean, "x", batched=True, batch_size=7)
    for options in CONFIGURATIONS:
        configure(**options)
        iterator = ds.iter_dicts()
        assert values(iterator) == expected
        assert len(iterator.skipped) == len(bad)


def test_writing_to_the_arguments_changes_no_row(source):
    def centered(x):
        x -= 5
        return x > 0

    assert values(source(8).filter(centered, "x", batched=True, batch_size=4)) == [6, 7]


def test_it_resumes(source):
    assert_resumes(lambda: source(30).filter(above_the_mean, "x", batched=True, batch_size=7))


def test_a_state_knows_the_batch_size():
    def step(**options):
        return numbers(9).filter(above_the_mean, "x", **options)._plan.node.description

    assert step() == "filter(above_the_mean, ['x'])"
    assert step(batched=True) == "filter(above_the_mean, ['x'], batch_size=1024)"


@pytest.mark.parametrize(
    ("mask", "fact"),
    [
        (True, "bool[]"),
        (None, "None"),
        ([True] * 3, "bool[3]"),
        ([[True]] * 4, "bool[4, 1]"),
        ([0, 1, 1, 0], "int64[4]"),
        ([True, None, True, True], "with a null"),
        (np.ma.array([True] * 4, mask=[0, 1, 0, 0]), "with a null"),
    ],
)
def test_a_bad_mask_is_an_error_after_the_rows_before(mask, fact):
    ds = numbers(12).filter(lambda x: mask if x[0] else x < 2, "x", batched=True, batch_size=4)
    rows, error = read_until_error(ds, ValueError)
    assert values(rows) == [0, 1]
    assert_mentions(error, fact, "row 4", "for 4 rows", "one bool for each row")


def test_a_null_integer_cannot_be_stacked():
    with pytest.raises(rt.DataError, match="row 1.*fill_null"):
        list(from_values(1, None).filter(lambda x: x > 0, "x", batched=True))


def test_the_batch_size_is_checked():
    with pytest.raises(ValueError, match="batch_size"):
        numbers(3).filter(bool, batched=True, batch_size=0)
