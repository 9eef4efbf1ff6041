import numpy as np
import pytest

import rowtree as rt
from checks import BAD_ARGUMENT, assert_mentions, assert_rows, read_until_error, values
from rowtree import Feature
from tfrecord_writer import example, record, write

ABSENT = object()
INTS = np.arange(-3, 3, dtype="<i2")


def read_one(path, payload, feature):
    return rt.read_tfrecord(write(path, [payload]), {"key": feature})


def with_value(stored):
    return example({"other": 1} if stored is ABSENT else {"other": 1, "key": stored})


def with_steps(steps):
    return example({"other": 1}, {} if steps is ABSENT else {"key": steps})


@pytest.mark.parametrize(
    ("stored", "feature", "expected"),
    [
        (7, Feature("int64"), 7),
        (7, Feature("int64", [1]), [7]),
        (1.5, Feature("float32"), np.float32(1.5)),
        (b"a\0\0", Feature("bytes"), b"a\0\0"),
        ("größe".encode(), Feature("str"), "größe"),
        ([b"a", b""], Feature("bytes", [2]), [b"a", b""]),
        ([b"a", b"bc"], Feature("str", [None]), ["a", "bc"]),
        ([1, 2, 3, 4], Feature("int64", [2, 2]), [[1, 2], [3, 4]]),
        ([1, 2, 3, 4], Feature("int64", [None, 2]), [[1, 2], [3, 4]]),
        ([1, 2, 3], Feature("int64", [1, None]), [[1, 2, 3]]),
        # A length that varies is zero where there is nothing.
        ([], Feature("int64", [None]), np.zeros(0, "int64")),
        (None, Feature("float32", [None]), np.zeros(0, "float32")),
        (ABSENT, Feature("int64", [None, 2]), np.zeros((0, 2), "int64")),
        # Other dtypes than the stored one.
        ([-128, 127], Feature("int8", [2]), np.int8([-128, 127])),
        ([0, 2**32 - 1], Feature("uint32", [None]), np.uint32([0, 2**32 - 1])),
        ([0, 1], Feature("bool", [2]), [False, True]),
        (0.1, Feature("float64"), np.float64(np.float32(0.1))),
        (0.1, Feature("float16"), np.float16(0.1)),
        # Raw arrays.
        (INTS.tobytes(), Feature("int16", [2, 3], raw=True), INTS.reshape(2, 3)),
        (INTS.tobytes(), Feature("int16", [None, 2], raw=True), INTS.reshape(3, 2)),
        (INTS.tobytes(), Feature("uint8", [None], raw=True), INTS.view("uint8")),
        (np.float64(0.1).tobytes(), Feature("float64", raw=True), 0.1),
        (b"", Feature("int32", [None], raw=True), np.zeros(0, "int32")),
        # Defaults.
        (ABSENT, Feature("int64", default=2**53 + 1), 2**53 + 1),
        (None, Feature("int32", default=-1), np.int32(-1)),
        (ABSENT, Feature("float64", default=0.1), 0.1),
        (ABSENT, Feature("int64", [2], default=[4, 5]), [4, 5]),
        (ABSENT, Feature("int64", [2], default=4), [4, 4]),
        (ABSENT, Feature("str", default="none"), "none"),
        (3, Feature("int64", default=9), 3),
    ],
)
def test_value(path, stored, feature, expected):
    assert_rows(read_one(path, with_value(stored), feature), [{"key": expected}])


@pytest.mark.parametrize(
    ("stored", "feature", "facts"),
    [
        (ABSENT, Feature("int64"), ["missing"]),
        (None, Feature("int64"), ["missing"]),
        ([], Feature("int64", default=1), []),
        ([1, 2], Feature("int64"), []),
        (list(range(127)), Feature("int64", [128]), [127, 128]),
        (list(range(129)), Feature("int64", [128]), [129, 128]),
        ([1, 2, 3], Feature("int64", [None, 2]), []),
        (1, Feature("int64", [2**40]), [2**40]),
        (1.0, Feature("int64", default=1), ["float"]),
        ([], Feature("float32", [None]), ["float32"]),
        (b"1", Feature("int64"), ["bytes"]),
        (1, Feature("int32", [None], raw=True), []),
        (128, Feature("int8"), [128, "int8"]),
        (-1, Feature("uint64"), [-1, "uint64"]),
        ([0, 2**31], Feature("int32", [2]), [2**31]),
        (b"\xff", Feature("str"), ["UTF-8"]),
        (bytes(7), Feature("int32", [None], raw=True), ["int32"]),
        (bytes(8), Feature("int32", [3], raw=True), []),
        ([bytes(4), bytes(4)], Feature("int32", [2], raw=True), []),
    ],
)
def test_mismatch(path, stored, feature, facts):
    _, error = read_until_error(read_one(path, with_value(stored), feature), rt.DataError)
    assert_mentions(error, path.name, "record 0 at offset 0", "'key'", *facts)


@pytest.mark.parametrize(
    ("steps", "dtype", "shape", "expected"),
    [
        ([1, 2, 3], "int64", [None], {"key": [1, 2, 3]}),
        ([1, 2, 3], "int32", [3], {"key": np.int32([1, 2, 3])}),
        ([b"a", b"b"], "str", [None], {"key": ["a", "b"]}),
        ([[1, 2], [3, 4]], "int64", [None, 2], {"key": [[1, 2], [3, 4]]}),
        ([], "int64", [None, 2], {"key": np.zeros((0, 2), "int64")}),
        (ABSENT, "int64", [None, 2], {"key": np.zeros((0, 2), "int64")}),
        (
            [[1], None, [2, 3]],
            "int64",
            [None, None],
            {"key": [[1, 0], [0, 0], [2, 3]], "key_lengths": [1, 0, 2]},
        ),
        (
            [[b"a", b"b"], [b"c"]],
            "str",
            [None, None],
            {"key": [["a", "b"], ["c", ""]], "key_lengths": [2, 1]},
        ),
    ],
)
def test_sequence(path, steps, dtype, shape, expected):
    ds = read_one(path, with_steps(steps), Feature(dtype, shape, sequence=True))
    assert ds.column_names() == list(expected)
    assert_rows(ds, [expected])


@pytest.mark.parametrize(
    ("steps", "shape"),
    [([[1, 2], [3]], [None, 2]), ([1, None], [None]), ([1, 2], [3]), ([1, 2.0], [None, None])],
)
def test_sequence_mismatch(path, steps, shape):
    ds = read_one(path, with_steps(steps), Feature("int64", shape, sequence=True))
    assert_mentions(read_until_error(ds, rt.DataError)[1], "record 0", "'key'")


@pytest.mark.parametrize("column", ["key", "key_lengths"])
def test_a_padded_sequence_and_its_lengths_project_apart(path, column):
    ds = read_one(path, with_steps([[1], [2, 3]]), Feature("int64", [None, None], sequence=True))
    assert_rows(ds.project(column), [{column: next(iter(ds))[column]}])


@pytest.mark.parametrize(
    "make",
    [
        lambda: {"a": Feature("int65")},
        lambda: {"a": Feature("int64", [None, None])},
        lambda: {"a": Feature("int64", [-2])},
        lambda: {"a": Feature("int64", sequence=True)},
        lambda: {"a": Feature("str", raw=True)},
        lambda: {"a": Feature("int8", default=300)},
        lambda: {"a": Feature("int64", default="text")},
        lambda: {"a": Feature("int64", [2], default=[1, 2, 3])},
        lambda: {"a": "int64"},
        lambda: {"a": Feature("int64", [None, None], sequence=True), "a_lengths": Feature("int64")},
    ],
)
def test_bad_features_are_refused_at_build(path, make):
    write(path, [{"a": 1}])
    with pytest.raises(BAD_ARGUMENT):
        rt.read_tfrecord(path, make())


def test_columns_follow_the_stated_order(path):
    write(path, [{"a": 1, "b": 2, "c": 3}])
    ds = rt.read_tfrecord(path, {"c": Feature("int64"), "a": Feature("int64")})
    assert_rows(ds, [{"c": 3, "a": 1}])


def test_inferred_features_are_sorted_lists(path):
    ds = rt.read_tfrecord(write(path, [{"z": 1, "b": b"x"}, {"z": [2, 3], "f": 0.5}]))
    assert ds.output_types() == {"b": "bytes", "f": "float32", "z": "int64"}
    assert ds.output_shapes() == dict.fromkeys("bfz", (None,))
    assert_rows(
        ds,
        [
            {"b": [b"x"], "f": np.float32([]), "z": [1]},
            {"b": np.array([], object), "f": np.float32([0.5]), "z": [2, 3]},
        ],
    )


@pytest.mark.parametrize("compression", ["plain", "gzip"])
def test_a_mismatch_names_its_record_and_spares_those_before(path, compression, threads):
    rows = [{"x": i} for i in range(3000)]
    rows[2500] = {"x": [1, 2]}
    ds = rt.read_tfrecord(write(path, rows, compression), {"x": Feature("int64")})
    before, error = read_until_error(ds, rt.DataError)
    assert values(before) == list(range(2500))
    offset = sum(len(record(example(row))) for row in rows[:2500])
    assert_mentions(error, f"record 2500 at offset {offset}")


@pytest.mark.parametrize("bits", [7, 14, 21, 35, 64])
def test_varints_of_every_width_and_count(path, bits):
    rng = np.random.default_rng(bits)
    shifts = rng.integers(64 - bits, 64, (200, 200), "uint64")
    table = (rng.integers(0, 2**64, (200, 200), "uint64") >> shifts).view("int64")
    rows = [{"fixed": line[:70], "varying": line[:count]} for count, line in enumerate(table)]
    features = {"fixed": Feature("int64", [70]), "varying": Feature("int64", [None])}
    ds = rt.read_tfrecord(write(path, rows), features)
    assert_rows(ds, rows)
    assert_rows(sorted(ds.shuffle(seed=0), key=lambda row: len(row["varying"])), rows)


@pytest.mark.parametrize("on_error", ["raise", "skip"])
@pytest.mark.parametrize(
    ("late", "name", "expected"),
    [
        (example({"x": 5, "new": 0.5}), "new", [0.5]),
        (example({"x": 5, "new": [b"a", b"b"]}), "new", [b"a", b"b"]),
        (example({"x": 5}, {"steps": [[1, 2]]}), "steps", [[1, 2]]),
    ],
)
def test_a_feature_that_the_first_records_lack(path, on_error, late, name, expected):
    write(path, [example({"x": 1, "blank": None})] * 1002 + [late])
    rows, error = read_until_error(rt.read_tfrecord(path, on_error=on_error), rt.DataError)
    assert len(rows) == 1002
    assert_mentions(error, path, "record 1002", repr(name))
    features = eval(str(error).partition("features=")[2])
    assert rt.read_tfrecord(path, features)[1002][name].tolist() == expected
    assert len(list(rt.read_tfrecord(path, {"x": features["x"]}))) == 1003
