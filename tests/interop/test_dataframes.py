"""polars, DuckDB and pandas: as sources, as consumers, and as writers of files."""

import datetime

import numpy as np
import pytest

import rowtree as rt
from checks import assert_rows, numbers, values

pl = pytest.importorskip("polars")
pd = pytest.importorskip("pandas")
duckdb = pytest.importorskip("duckdb")

PLAIN = [
    {
        "n": n,
        "f": n / 7,
        "ok": n % 2 == 0,
        "s": 'é, "a"\n' * n + "b",
        "v": list(range(n + 1)),
        "d": datetime.date(2024, 1, n + 1),
        "t": datetime.datetime(2024, 1, 2, 3, 4, 5, n),
    }
    for n in range(5)
]
ROWS = [{**row, "d": np.datetime64(row["d"]), "t": np.datetime64(row["t"])} for row in PLAIN]
TIMES = {"d": "datetime64[D]", "t": "datetime64[us]"}
FRAMES = {
    "polars": lambda: pl.DataFrame(PLAIN),
    "pandas": lambda: pd.DataFrame(PLAIN),
    "duckdb": lambda: duckdb.connect().from_arrow(pl.DataFrame(PLAIN).to_arrow()),
}


@pytest.mark.parametrize("tool", FRAMES)
def test_a_frame_is_a_source_for_many_epochs(tool):
    ds = rt.from_arrow(FRAMES[tool]())
    assert ds.size() == len(ROWS)
    assert_rows(ds.repeat(2), ROWS * 2)


def test_categories_and_fixed_arrays():
    types = {"c": pl.Categorical, "e": pl.Enum(["b", "a"]), "v": pl.Array(pl.Float32, 2)}
    ds = rt.from_arrow(pl.DataFrame({"c": ["a"], "e": ["a"], "v": [[1, 2]]}, types))
    assert ds.output_shapes()["v"] == (2,)
    assert_rows(ds, [{"c": "a", "e": "a", "v": np.float32([1, 2])}])


def test_they_read_a_dataset():
    ds = rt.from_sequence(ROWS)
    assert pl.DataFrame(ds).to_dicts() == PLAIN
    assert duckdb.sql("from ds").fetchall() == [tuple(row.values()) for row in PLAIN]
    assert pd.DataFrame.from_arrow(ds)["f"].tolist() == [row["f"] for row in PLAIN]


def test_duckdb_scans_from_its_own_threads(threads):
    ds = numbers(300_000).map(lambda x: 2 * x, "x", batched=True)
    assert duckdb.sql("select sum(x), count(*) from ds").fetchall() == [
        (299_999 * 300_000, 300_000)
    ]
    assert values(rt.from_arrow(duckdb.sql("from ds where x < 5"))) == values(ds.take(3))


def test_an_error_is_never_the_end_of_the_data():
    ds = numbers(9).map(lambda x: 1 // (5 - int(x)), "x")
    with pytest.raises(duckdb.Error, match="ZeroDivisionError"):
        duckdb.sql("from ds").fetchall()
    with pytest.raises(pl.exceptions.PolarsError, match="ZeroDivisionError"):
        pl.DataFrame(ds)


def test_they_read_saved_parquet(tmp_path):
    paths = rt.from_sequence(ROWS).save(tmp_path / "a.parquet", 2)
    assert pl.read_parquet(paths).to_dicts() == PLAIN
    assert duckdb.read_parquet(paths).fetchall() == [tuple(row.values()) for row in PLAIN]


@pytest.mark.parametrize("tool", FRAMES)
def test_their_files(tmp_path, tool):
    frame, (parquet, csv, jsonl) = FRAMES[tool](), (str(tmp_path / name) for name in "abc")
    if tool == "polars":
        frame.write_parquet(parquet)
        frame.drop("v").write_csv(csv, separator=";", decimal_comma=True, include_bom=True)
        frame.write_ndjson(jsonl)
    elif tool == "pandas":
        frame.to_parquet(parquet)
        frame.drop(columns="v").to_csv(csv, sep="\t", index=False)
        frame.to_json(jsonl, orient="records", lines=True, date_format="iso")
    else:
        frame.to_parquet(parquet)
        frame.select("n, f, ok, s, d, t").to_csv(csv)
        frame.query("frame", f"copy frame to '{jsonl}' (format json)")
    expected = rt.from_sequence(ROWS)
    assert_rows(rt.read_parquet(parquet), ROWS)
    assert_rows(rt.read_csv(csv, types=TIMES), expected.project(["n", "f", "ok", "s", "d", "t"]))
    assert_rows(
        rt.read_jsonl(jsonl, ["n", "ok", "s", "v"]), expected.project(["n", "ok", "s", "v"])
    )


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_a_state_knows_its_frame(frame):
    next(first := rt.from_arrow(frame(PLAIN)).iter_dicts())
    (again := rt.from_arrow(frame(PLAIN)).iter_dicts()).load_state_dict(first.state_dict())
    assert_rows(again, ROWS[1:])
    with pytest.raises(ValueError, match="the data of from_arrow"):
        rt.from_arrow(frame(PLAIN[::-1])).iter_dicts().load_state_dict(first.state_dict())


def test_they_read_nulls_and_objects(tmp_path):
    rows = [
        {"n": None, "turns": [{"text": "a", "calls": None}], "lists": [[1], [2, 3]]},
        {"n": 1, "turns": [{"text": None, "calls": [{"id": 2}]}, None], "lists": [[4], [5]]},
        {"n": 2, "turns": None, "lists": [None, [None]]},
    ]
    ds = rt.from_sequence(rows)
    paths = ds.save(tmp_path / "a.parquet", 2)
    assert pl.DataFrame(ds).to_dicts() == pl.read_parquet(paths).to_dicts() == rows
    tuples = [tuple(row.values()) for row in rows]
    assert duckdb.sql("from ds").fetchall() == duckdb.read_parquet(paths).fetchall() == tuples
    for frame in (pl.DataFrame(rows), duckdb.connect().read_parquet(paths)):
        assert [row["turns"] for row in rt.from_arrow(frame)] == [row["turns"] for row in rows]
