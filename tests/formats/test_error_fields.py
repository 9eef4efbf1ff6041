"""An error says where it happened, and what settles it, in fields as well as in words."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import rowtree as rt

SAMPLES = Path(__file__).parents[1] / "samples"
FIELDS = ("file", "column", "record", "offset", "argument")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fields_of(read, kind=rt.DataError):
    """Returns the fields that are set, which a pickle must keep."""
    with pytest.raises(kind) as raised:
        list(read())
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), str(copy)) == (type(raised.value), str(raised.value))
    fields = {name: getattr(copy, name) for name in FIELDS}
    fields["file"] = fields["file"] and os.path.basename(fields["file"])
    return {name: value for name, value in fields.items() if value is not None}


def flip(path, offset):
    data = bytearray(Path(path).read_bytes())
    data[offset] ^= 0xFF
    Path(path).write_bytes(data)


def read_table(path, **options):
    return rt.read_table(path, "x:int:1,y:int:1", **options)


@pytest.mark.parametrize(
    ("read", "data", "fields"),
    [
        (rt.read_text, b"a\ncaf\xe9\n", {"record": 2, "argument": ("encoding", "cp1252")}),
        (rt.read_csv, b"1,2\n3,4\n", {"record": 1, "argument": ("header", False)}),
        (rt.read_csv, b'x,y\n1,a\n2,"b\n', {"record": 3, "argument": ("quoted", False)}),
        (
            rt.read_csv,
            b"x,y\n1,2\n,3\n",
            {"record": 1, "offset": 8, "column": "x", "argument": ("fill_null", {"x": 0})},
        ),
        (rt.read_csv, b"x\ty\n1,5\t2\n", {"column": "x", "argument": ("decimal", ",")}),
        (
            rt.read_jsonl,
            b'{"x": 1}\n' * 130_000 + b'{"x": 1.5}\n',
            {"record": 130_001, "column": "x", "argument": ("types", {"x": "float64"})},
        ),
        (
            read_table,
            b"1\t2\n3\t\n",
            {"record": 2, "offset": 4, "column": "y", "argument": ("fill_null", 0)},
        ),
    ],
    ids=["text", "header", "quotes", "null", "decimal", "jsonl", "table"],
)
def test_the_argument_of_an_error_settles_it(read, data, fields):
    Path("a").write_bytes(data)
    assert fields_of(lambda: read("a").batch(4096)) == {"file": "a", **fields}
    assert list(read("a", **dict([fields["argument"]])).batch(4096))


def test_tfrecord():
    rt.from_numpy({"x": np.arange(3)}).save("a.tfrecord")
    size = os.path.getsize("a.tfrecord") // 3
    wrong = fields_of(lambda: rt.read_tfrecord("a.tfrecord", {"x": rt.Feature("float32")}))
    assert wrong == {"file": "a.tfrecord", "record": 0, "offset": 0, "column": "x"}
    flip("a.tfrecord", -1)
    damaged = fields_of(lambda: rt.read_tfrecord("a.tfrecord"))
    assert damaged == {"file": "a.tfrecord", "record": 2, "offset": 2 * size}


def test_mindrecord():
    rt.from_numpy({"x": np.array([[1.5], [2.5], [3.5]])}).save("a")
    offset = Path("a").read_bytes().index(np.float64(2.5).tobytes())
    flip("a", offset)
    fields = fields_of(lambda: rt.read_mindrecord("a"))
    assert fields == {"file": "a", "record": 1, "offset": offset - 8}  # Its length comes first.


def test_sequence_file():
    path = SAMPLES / "sequencefile/custom_writable.seq"
    fields = fields_of(lambda: rt.read_sequence_file(path))
    assert fields == {"file": path.name, "argument": ("raw", True)}


def test_parquet():
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(pa.table({"x": [1, 2, None], "y": [1, 2, 3]}), "a")
    where = {"file": "a", "record": 2, "column": "x"}
    fields = fields_of(lambda: rt.read_parquet("a", types={"y": "bool"}))
    assert fields == {
        "file": "a",
        "record": 1,
        "column": "y",
        "argument": ("types", {"y": "int64"}),
    }
    fields = fields_of(lambda: read_table("a", slice_id=1, slice_count=2))
    assert fields == {**where, "argument": ("fill_null", 0)}


def test_image_whose_name_is_not_utf8():
    name = os.fsdecode(b"\xff.jpg")
    os.makedirs("images/cat")
    Path("images/cat", name).write_bytes(b"\xff\xd8\xff")
    fields = fields_of(lambda: rt.read_image_folder("images").map(rt.vision.Decode(), "image"))
    assert fields == {
        "file": name,
        "record": 0,
        "offset": 0,
        "column": "image",
        "argument": ("on_error", "skip"),
    }


def test_pythons_own_exception_types_have_fields_too():
    rows = rt.from_numpy({"x": [1]})
    assert fields_of(lambda: rows.project(["y"]), ValueError) == {"column": "y"}
    rows.save("a.tfrecord")
    fields = fields_of(lambda: rows.save("a.tfrecord"), FileExistsError)
    assert fields == {"file": "a.tfrecord", "argument": ("overwrite", True)}


def test_fields_are_none_where_unknown():
    assert rt.DataError("made by hand").file is None


def test_fields_come_back_from_a_worker_process():
    Path("a").write_bytes(b"a\ncaf\xe9\n")
    path = os.path.abspath("a")
    rows = rt.from_numpy({"x": [1]}).map(lambda _: len(list(rt.read_text(path))), processes=True)
    assert fields_of(lambda: rows) == {"file": "a", "record": 2, "argument": ("encoding", "cp1252")}
