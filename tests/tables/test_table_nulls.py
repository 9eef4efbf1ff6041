"""Missing numbers in the tables of read_table."""

import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import commands
import rowtree as rt
from checks import values


def lists(ds, name="y"):
    return [np.asarray(row[name]).tolist() for row in ds]


def parquet(folder, **columns):
    pq.write_table(pa.table(columns), folder / "t.parquet", row_group_size=2)
    return folder / "t.parquet"


@pytest.fixture(params=["tsv", "parquet", "parquet of text"])
def labels(request, tmp_path):
    """Column y holds 1, 2, 3, nothing and 5."""
    words = list("abcde")
    if request.param == "parquet":
        return parquet(tmp_path, y=pa.array([1, 2, 3, None, 5], pa.uint8()), word=words)
    if request.param == "parquet of text":
        return parquet(tmp_path, y=["1", "2", "3", None, "5"], word=words)
    (tmp_path / "t.tsv").write_text("1\ta\n2\tb\n3\tc\n\td\n5\te\n")
    return tmp_path / "t.tsv"


@pytest.mark.parametrize("kind", ["int", "float"])
def test_a_missing_number_is_an_error_in_its_place(labels, kind, threads):
    rows = iter(rt.read_table(labels, f"y:{kind}:1,word:str:1"))
    assert [next(rows)["y"] for _ in range(3)] == [1, 2, 3]
    place = rf"{labels.name}', (line 4:|row 3,) column 'y': .*pass fill_null=0"
    with pytest.raises(rt.DataError, match=place):
        next(rows)


@pytest.mark.parametrize(
    ("kind", "fill_null", "wanted"),
    [("int", 0, 0), ("int", -100, -100), ("int", {"y": 9}, 9), ("float", np.nan, np.nan)],
)
def test_a_fill_stands_for_it(labels, kind, fill_null, wanted):
    ds = rt.read_table(labels, f"y:{kind}:1,word:str:1", fill_null=fill_null)
    np.testing.assert_array_equal(lists(pickle.loads(pickle.dumps(ds))), [1, 2, 3, wanted, 5])


def test_its_row_can_be_skipped(labels):
    with pytest.warns(RuntimeWarning, match="a number is missing"):
        rows = list(rt.read_table(labels, "y:int:1,word:str:1", on_error="skip"))
    assert (values(rows, "y"), values(rows, "word")) == ([1, 2, 3, 5], list("abce"))


def test_a_column_that_is_not_used_needs_no_fill(labels):
    ds = rt.read_table(labels, "y:int:1,word:str:1").project("word")
    assert values(ds, "word") == list("abcde")


@pytest.mark.parametrize(
    ("column", "length", "filled"),
    [
        (pa.array([[], None, [1], [None, 2]]), "?", [7, 2]),
        (pa.array([[0.5], [1.5], [2.5], [None]]), "1", 7),
        (pa.array([[[1]], [[2], [3]], [], [[4], [None]]]), "?x1", [[4], [7]]),
        (pa.array([[1, 2]] * 3 + [[3, None]], pa.list_(pa.int8(), 2)), "2", [3, 7]),
        (pa.array([1, 1, 2, None]).dictionary_encode(), "1", 7),
        (pa.array([True, False, True, None]), "1", 7),
    ],
)
def test_a_null_in_any_type(tmp_path, column, length, filled):
    path, schema = parquet(tmp_path, y=column), f"y:float:{length}"
    with pytest.raises(rt.DataError, match="row 3, column 'y'.*fill_null"):
        list(rt.read_table(path, schema, 1, 2))
    assert lists(rt.read_table(path, schema, fill_null=7))[3] == filled


def test_text_is_filled_only_by_name(tmp_path):
    (tmp_path / "t.tsv").write_text("1\t\n")
    assert lists(rt.read_table(tmp_path / "t.tsv", "x:int:1,y:str:1", fill_null=5)) == [""]
    assert lists(rt.read_table(tmp_path / "t.tsv", "x:int:1,y:str:1", fill_null={"y": "?"})) == [
        "?"
    ]
    path = parquet(tmp_path, y=["", None])
    assert lists(rt.read_table(path, "y:str:1", fill_null={"y": "?"})) == ["", "?"]


@pytest.mark.parametrize(
    ("fill_null", "match"),
    [
        (0.5, "column 'y': 0.5 is not a value of int64"),
        ("0", "column 'y': cannot cast"),
        ([0], "give one value"),
        ({"z": 0}, "names 'z'"),
    ],
)
def test_a_fill_that_does_not_fit_is_refused(labels, fill_null, match):
    with pytest.raises((ValueError, TypeError), match=match):
        rt.read_table(labels, "y:int:1,word:str:1", fill_null=fill_null)


def test_a_state_tells_fills_apart_but_for_zero(labels):
    def run(**options):
        return rt.read_table(labels, "y:int:1,word:str:1", **options).iter_dicts()

    first, zeros = run(), run(fill_null=0)
    next(first)
    zeros.load_state_dict(first.state_dict())
    assert values(zeros, "y") == [2, 3, 0, 5]
    with pytest.raises(ValueError, match="step"):
        run(fill_null=1).load_state_dict(first.state_dict())


def test_a_state_of_release_0_1_resumes_with_zeros(tmp_path):
    (tmp_path / "t.tsv").write_text("1\ta\t2\n\tb\t\n3\tc\t4\n")
    ds = rt.read_table(tmp_path / "t.tsv", "y:int:1,t:str:1,f:float:1", fill_null=0).shuffle(seed=1)
    pipeline = {
        "steps": 2,
        "step_digests": "451486d5 3bc4a635",
        "first_steps": [],
        "files": 1,
        "file_digests": "249df455",
    }
    place = {"first_epoch": 0, "epoch": 0, "rows": 1, "finished": False, "seeds": []}
    run = ds.iter_dicts()
    run.load_state_dict({"version": 1, **place, "pipeline": pipeline})
    assert values(run, "t") == values(ds, "t")[1:]


def test_on_the_command_line(labels):
    head = ["head", labels, "--json", "--schema", "y:int:1,word:str:1", "--columns", "y"]
    assert "pass --fill-null 0," in commands.failure(1, *head)
    assert commands.output(*head, "--fill-null", "0").splitlines()[3] == '{"y": 0}'
    assert commands.output(*head, "--fill-null", "y=-1").splitlines()[3] == '{"y": -1}'
    assert "no int64" in commands.failure(2, *head, "--fill-null", "none")
