"""Hive folders as columns, and `filters`."""

import pickle

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import rowtree as rt
from checks import (
    BAD_ARGUMENT,
    assert_mentions,
    assert_resumes,
    assert_rows,
    read_until_error,
    run_script,
    values,
)
from versions import unless_oldest_pyarrow

TABLE = pa.table(
    {
        "x": range(120),
        "tag": [None if x % 7 == 0 else "ab"[x % 2] for x in range(120)],
        "meta": [{"rank": x % 5} for x in range(120)],
        "year": [2020 + x // 40 for x in range(120)],
        "city": ["a b/é=%", "z"][:1] * 20 + ["z"] * 80 + [None] * 20,
    }
)


@pytest.fixture
def top(tmp_path):
    top = tmp_path / "run=3" / "table"
    pq.write_to_dataset(TABLE, top, ["year", "city"], row_group_size=10, use_threads=False)
    return top


def by_x(ds):
    return sorted(ds, key=lambda row: row["x"])


def test_folders_become_columns_however_the_files_are_found(top, store):
    store.upload_tree(top)
    expected = TABLE.flatten().to_pylist()
    for files in (top, [top], f"{top}/*/*/*", sorted(top.glob("**/*.parquet")), store.url()):
        ds = pickle.loads(pickle.dumps(rt.read_parquet(files)))
        assert by_x(ds) == expected
        assert list(ds.output_types().items())[-2:] == [("year", "int64"), ("city", "str")]
    assert sorted(values(rt.read_parquet(top, ["year"]), "year")) == TABLE["year"].to_pylist()


def test_folders_that_are_spelled_out_are_no_columns(top):
    assert rt.read_parquet(top / "year=2020").column_names()[-2:] == ["meta.rank", "city"]
    assert rt.read_parquet(next(top.glob("**/*.parquet"))).column_names()[-1] == "meta.rank"


def write_in(top, folder, **columns):
    (top / folder).mkdir(parents=True)
    pq.write_table(pa.table(columns), top / folder / "a.parquet")


def test_the_types_of_folders(tmp_path):
    write_in(tmp_path, "m=01/day=2024-05-01/x=9", x=[1])
    assert_rows(rt.read_parquet(tmp_path), [{"x": 1, "m": "01", "day": "2024-05-01"}])
    types = {"m": "int8", "day": "datetime64[D]"}
    row = {"x": 1, "m": np.int8(1), "day": np.datetime64("2024-05-01")}
    assert_rows(rt.read_parquet(tmp_path, types=types, filters=[("m", "=", 1)]), [row])
    assert values(rt.read_parquet(tmp_path, filters=[("x", "=", 1)])) == [1]
    with pytest.raises(ValueError, match=r"day=.*types=\{'day': 'str'\}"):
        rt.read_parquet(tmp_path, types={"day": "int64"})


FILTERS = [
    [("year", "=", 2021)],
    [("year", ">", 2030)],
    [("x", ">=", 35), ("x", "<", 52)],
    [("x", "<", 0)],
    [[("year", "=", 2020), ("tag", "in", {"a"})], [("city", "!=", "z")], [("x", "=", 77)]],
    [("tag", "not in", ["a"]), ("city", "not in", ["z"])],
    pc.field("city").is_null() | (pc.field("meta", "rank") == 3),
    pc.field("x") + pc.field("year") > 2100,
]


@pytest.mark.parametrize("filters", FILTERS, ids=range(len(FILTERS)))
def test_filters_keep_what_pyarrow_keeps(top, filters):
    expected = TABLE.filter(pq.filters_to_expression(filters))["x"].to_pylist()
    ds = pickle.loads(pickle.dumps(rt.read_parquet(top, ["x"], filters=filters)))
    assert sorted(values(ds)) == sorted(values(ds.shuffle(seed=0))) == expected
    assert ds.size() == len(expected)


def test_a_filtered_dataset_resumes_and_knows_its_filter(top):
    def read(*tags):
        return rt.read_parquet(top, filters=[("tag", "in", [*map(str, range(50)), *tags])])

    assert_resumes(lambda: read("a"), most_stops=4)
    assert_resumes(lambda: read("a").shuffle(seed=1), most_stops=4)
    state = read("a", "c").iter_dicts().state_dict()
    read("c", "a").iter_dicts().load_state_dict(state)
    for other in (read("b", "c"), rt.read_parquet(top)):
        with pytest.raises(ValueError, match="another pipeline"):
            other.iter_dicts().load_state_dict(state)


@pytest.mark.parametrize("more", [[], [("x", ">=", 0)], [("tag", "not in", ["c"])]])
def test_partitions_that_are_ruled_out_are_not_opened(top, more):
    for path in top.glob("year=2020/*/*"):
        path.write_bytes(b"no Parquet")
    ds = rt.read_parquet(top, filters=[("year", ">", 2020), *more])
    assert sorted(values(ds)) == list(range(40, 120))


def test_a_folder_that_agrees_with_the_files_own_column_is_trusted(tmp_path):
    for x in range(3):
        write_in(tmp_path, f"x={x}", x=[x, x])
    (tmp_path / "x=0/a.parquet").write_bytes(b"no Parquet")
    assert values(rt.read_parquet(tmp_path, filters=[("x", ">", 0)])) == [1, 1, 2, 2]


def test_row_groups_that_are_ruled_out_are_not_read(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"x": range(30)}), path, row_group_size=10)
    with open(path, "r+b") as file:
        file.seek(4)
        file.write(b"\xff" * 20)
    assert values(rt.read_parquet(path, filters=[("x", ">", 27)])) == [28, 29]
    with pytest.raises(rt.DataError):
        list(rt.read_parquet(path, filters=[("x", ">", 7)]))


def test_statistics_hide_no_nan(tmp_path):
    pq.write_table(pa.table({"x": [0, 1], "f": [1.0, np.nan]}), tmp_path / "a")
    assert values(rt.read_parquet(tmp_path, filters=[("f", "!=", 1.0)])) == [1]


@unless_oldest_pyarrow("writes no views to Parquet")
def test_a_filter_takes_files_whose_types_differ(tmp_path):
    views = pa.array(["a", "b"], pa.string_view())
    for x, tag in enumerate([[None, None], ["a", "b"]]):
        pq.write_table(pa.table({"x": [x, -1], "tag": tag, "v": views}), tmp_path / str(x))
    ds = rt.read_parquet(tmp_path, filters=[("tag", "in", ["a"])])
    assert list(ds) == [{"x": 1, "tag": "a", "v": "a"}]


def test_an_error_names_the_row_of_the_file(tmp_path):
    pq.write_table(pa.table({"x": range(250, 260)}), tmp_path / "a", row_group_size=4)
    ds = rt.read_parquet(tmp_path, types={"x": "uint8"}, filters=[("x", "not in", [251, 254])])
    rows, error = read_until_error(ds, rt.DataError)
    assert values(rows) == [250, 252, 253, 255]
    assert error.record == 6


@pytest.mark.parametrize(
    ("filters", "fact"),
    [
        ([("nope", "=", 1)], "no column 'nope'"),
        ([("city", "=", 1)], "'city' is string"),
        ([("x", "~", 1)], "operator"),
        ([], "(column, operator, value)"),
        ("x > 1", "(column, operator, value)"),
        (len, "(column, operator, value)"),
        (pc.field("x") + 1, "filters"),
    ],
)
def test_bad_filters_are_refused_at_once(top, filters, fact):
    with pytest.raises(BAD_ARGUMENT) as caught:
        rt.read_parquet(top, filters=filters)
    assert_mentions(caught.value, fact)


def test_without_filters_no_query_engine_is_loaded(top):
    script = "list(rt.read_parquet(sys.argv[1])); print('pyarrow.dataset' in sys.modules)"
    assert run_script(script, top) == "False"
