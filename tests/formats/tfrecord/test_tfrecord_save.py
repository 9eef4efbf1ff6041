"""What a row becomes in a TFRecord file."""

import gzip

import numpy as np
import pytest

import rowtree as rt
from checks import assert_mentions, assert_rows, from_values, numbers, values
from saving import listing

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32"]


def extremes(dtype):
    if dtype == "bool":
        return [False, True]
    if dtype in INTEGERS:
        return [np.iinfo(dtype).min, np.iinfo(dtype).max]
    if dtype == "uint64":
        return [0, 2**63 - 1]
    limits = np.finfo("float16" if dtype == "float16" else "float32")
    return [limits.max, limits.smallest_subnormal, -0.0, -np.inf, np.nan]


@pytest.mark.parametrize("dtype", [*INTEGERS, "bool", "uint64", "float16", "float32", "float64"])
def test_numbers_come_back(path, dtype):
    scalars = np.array(extremes(dtype), dtype)
    ds = rt.from_numpy({"scalar": scalars, "grid": np.resize(scalars, (len(scalars), 2, 3))})
    features = {"scalar": rt.Feature(dtype), "grid": rt.Feature(dtype, [2, 3])}
    assert_rows(rt.read_tfrecord(ds.save(path), features), ds)


def test_integers_of_every_width(path):
    edges = [sign * 2**bits + step for bits in range(63) for sign in (1, -1) for step in (-1, 0)]
    rows = [edges] + [[edge] * 9 + [0, abs(edge) // 128, 1] * 3 for edge in edges]
    assert values(rt.read_tfrecord(from_values(*rows).save(path))) == rows


def test_text_and_lengths_that_vary(path):
    rows = [
        {
            "naïve/name": "é\0" * size,
            "blob": b"\xff" * size,
            "words": np.array(["", "two", "w" * size], object),
            "ids": np.arange(size),
            "pairs": np.ones((size, 2), "float32"),
        }
        for size in (0, 1, 127, 128, 20_000, 0)
    ]
    features = {
        "naïve/name": rt.Feature("str"),
        "blob": rt.Feature("bytes"),
        "words": rt.Feature("str", [3]),
        "ids": rt.Feature("int64", [None]),
        "pairs": rt.Feature("float32", [None, 2]),
    }
    assert_rows(rt.read_tfrecord(rt.from_sequence(rows).save(path), features), rows)


@pytest.mark.parametrize("name", ["a.tfrecord", "a.tfrecord.gz"])
def test_a_large_row(tmp_path, name):
    blobs = [b"a", bytes(range(256)) * (33 << 12), b"b"]
    paths = rt.from_generator(lambda: ({"x": x} for x in blobs)).save(tmp_path / name, 2)
    assert values(rt.read_tfrecord(paths, {"x": rt.Feature("bytes")})) == blobs


@pytest.mark.parametrize(
    ("odd", "facts"),
    [
        (np.float64(0.1), ["0.1", "Cast"]),
        (np.float64(1e300), ["float32"]),
        (np.uint64(2**63), [2**63, "int64"]),
    ],
)
def test_no_value_is_changed(path, threads, odd, facts):
    column = np.ones(30_000, odd.dtype)
    column[[20_000, 25_000]] = odd
    with pytest.raises(ValueError) as caught:
        rt.from_numpy({"x": column}).skip(10).save(path)
    assert_mentions(caught.value, "row 19990", "column 'x'", *facts)
    assert listing(path.parent) == []


def test_the_bytes_of_a_record(path):
    rt.from_numpy({"a": np.array([1])}).save(path)
    assert path.read_bytes().hex() == "0e00000000000000c5e5693f0a0c0a0a0a016112051a030a010139e87850"


@pytest.mark.parametrize("rows", [0, 3, 200_000])
def test_gzip_holds_the_plain_file(tmp_path, path, rows):
    numbers(rows).save(path)
    numbers(rows).save(tmp_path / "a.gz", format="tfrecord")
    compressed = (tmp_path / "a.gz").read_bytes()
    assert compressed.startswith(b"\x1f\x8b") and gzip.decompress(compressed) == path.read_bytes()


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("a", "a-00000-of-00002"),
        ("a.v1.tfrecords", "a.v1-00000-of-00002.tfrecords"),
        ("a.gz", "a-00000-of-00002.gz"),
        ("\udcff.tfrecord", "\udcff-00000-of-00002.tfrecord"),
    ],
)
def test_names(tmp_path, name, first):
    assert numbers(2).save(tmp_path / name, 2, "tfrecord")[0] == str(tmp_path / first)
    assert listing(tmp_path)[0] == first
