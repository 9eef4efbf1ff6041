"""Saving rows as JSON Lines."""

import bz2
import gzip
import json
import lzma
import math

import numpy as np
import pytest

import rowtree as rt
from checks import assert_mentions, assert_rows, values

TURNS = [{"role": "user"}, {"role": "bot", "calls": [{"f": "add"}]}]
ROWS = [
    {"n": 2**63 - 1, "ok": True, "a.b": 'é"\\\n\0😀', "f": 1.0, "v": [[1, 2]], "m": TURNS},
    {"n": None, "ok": False, "a.b": None, "f": -math.inf, "v": [[1], [2, 3]], "m": []},
]


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zst", ".lz4"])
def test_rows_come_back(tmp_path, suffix):
    ds = rt.from_sequence(ROWS)
    ds.save(path := tmp_path / f"a.jsonl{suffix}")
    assert_rows(rt.read_jsonl(path).project(["n", "ok", "a.b", "f"]), ds.project(list(ROWS[0])[:4]))
    assert [values(rt.read_jsonl(path), name) for name in "vm"] == [values(ROWS, n) for n in "vm"]
    assert path.read_bytes().startswith(b"{") == (suffix == "")
    if opener := {"": open, ".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}.get(suffix):
        with opener(path, "rb") as lines:
            assert list(map(json.loads, lines)) == ROWS


@pytest.mark.parametrize("size", [2, 4, 8])
def test_floats_come_back_exactly(tmp_path, size):
    floats = np.frombuffer(np.random.default_rng(0).bytes(8000), f"f{size}")
    floats = np.concatenate([floats[~np.isnan(floats)], np.array([-0.0, 3, np.inf], floats.dtype)])
    rt.from_numpy({"x": floats}).save(tmp_path / "a.jsonl", num_files=3)
    for types, expected in [(None, floats.astype("float64")), ({"x": floats.dtype}, floats)]:
        [batch] = rt.read_jsonl(tmp_path, types=types).batch(len(floats))
        assert batch["x"].tobytes() == expected.tobytes()


@pytest.mark.parametrize("tool", ["pyarrow.json", "duckdb"])
def test_other_tools_read_it(tmp_path, tool):
    module = pytest.importorskip(tool)
    rows = [{**row, "f": 0.5} for row in ROWS]  # pyarrow reads no Infinity.
    rt.from_sequence(rows).save(path := str(tmp_path / "a.jsonl.gz"))
    table = module.read_json(path)
    read = (table.to_arrow_table() if tool == "duckdb" else table).to_pylist()
    assert [{**row, "m": len(row["m"])} for row in read] == [
        {**row, "m": len(row["m"])} for row in rows
    ]


@pytest.mark.parametrize(
    ("value", "fact"),
    [
        (b"a", "bytes"),
        ([{"a": b"a"}], "bytes"),
        (np.datetime64("2024-01-02"), "datetime64"),
        ({1: "a"}, "key that is not text"),
    ],
)
def test_what_json_cannot_hold_is_refused_by_name(tmp_path, value, fact):
    with pytest.raises(TypeError) as caught:
        rt.from_sequence([{"n": 1, "odd": value}]).save(tmp_path / "a.jsonl")
    assert_mentions(caught.value, fact)
    assert (caught.value.column, list(tmp_path.iterdir())) == ("odd", [])
