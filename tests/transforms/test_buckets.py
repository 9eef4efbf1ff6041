"""Hash and Bucketize."""

import bisect
import pickle

import numpy as np
import pytest

import rowtree as rt
from checks import BAD_ARGUMENT, assert_mentions, from_values, read_until_error, values
from rowtree.transforms import Bucketize, Hash

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
MOST = 2**63 - 1
TEXT = bytes(range(33, 127)) + b"0123456"


# The xxhash package gave these. Trained models depend on them, so they must never change.
@pytest.mark.parametrize(
    ("length", "plain", "seeded"),
    [
        (0, 8018337217222601114, 724960),
        (1, 2207892603277487289, 227010),
        (3, 4662218816076828817, 181872),
        (4, 2331498279575803984, 263884),
        (7, 882625611653947182, 402501),
        (8, 6717626811966390157, 631745),
        (13, 9012982985857512830, 64446),
        (31, 5116714393665875181, 92860),
        (32, 3998537811970399182, 72565),
        (45, 7641965690894493244, 758401),
        (64, 2417819955303648227, 790750),
        (101, 9203358367316012017, 20976),
    ],
)
def test_hashes_of_text_are_pinned(length, plain, seeded):
    assert Hash(MOST)(TEXT[:length]) == Hash(MOST)(TEXT[:length].decode()) == plain
    assert Hash(1000003, seed=2**62 + 7)(TEXT[:length]) == seeded


def test_hashes_of_integers_are_pinned():
    assert Hash(MOST)([0, 1, -1, MOST, -(2**63)]).tolist() == [
        3803688792395291579,
        2245549191594285462,
        419176360057226954,
        9183064353810577165,
        4558309869707674848,
    ]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_an_integer_is_hashed_as_eight_bytes(dtype):
    limits, hashed = np.iinfo(dtype), Hash(MOST, seed=3)
    numbers = [int(limits.min), 0, 7, int(limits.max)]
    as_bytes = [(number % 2**64).to_bytes(8, "little") for number in numbers]
    assert hashed(np.array(numbers, dtype)).tolist() == hashed(as_bytes).tolist()


@pytest.mark.parametrize("step", [Hash(1000, seed=1), Bucketize([3, 10.5, 20])], ids=repr)
def test_shapes_are_kept(step, threads):
    rows = [np.arange(n * 2, dtype="int32").reshape(n, 2) * 3 for n in (2, 0, 5, 1)]
    ds = pickle.loads(pickle.dumps(from_values(*rows).cache().skip(1).map(step)))
    assert values(ds) == [[[step(x) for x in pair] for pair in row] for row in rows[1:]]
    dense = rt.from_numpy({"x": np.zeros((4, 2, 3), "uint8")}).map(step)
    assert (dense.output_types(), dense.output_shapes()) == ({"x": "int64"}, {"x": (2, 3)})
    assert dense[3]["x"].tolist() == [[step(0)] * 3] * 2


def test_lists_of_text_may_be_empty():
    hashed = Hash(50)
    ds = from_values(["é", "b"], [], ["b"]).map(hashed)
    assert values(ds) == [[hashed("é".encode()), hashed("b")], [], [hashed("b")]]


@pytest.mark.parametrize("dtype", [*INTEGERS, "float16", "float32", "float64"])
def test_bucketize_agrees_with_digitize(dtype):
    rng = np.random.default_rng(0)
    numbers = (rng.integers(0, 200, 300) / 2).astype(dtype)
    for count in range(1, 20):
        boundaries = np.sort(rng.integers(-20, 220, count) / 2)
        assert Bucketize(boundaries)(numbers).tolist() == np.digitize(numbers, boundaries).tolist()


def test_bucketize_rounds_nothing():
    large = [2**53, 2**53 + 1, 2**63 - 1, 2.0**63, 2**63 + 1, 2**64 - 1, 1e30, np.inf]
    boundaries = [-np.inf, -1e30, -(2**63), -(2**53) - 1, -0.5, *large]
    for dtype, numbers in {
        "int64": [-(2**63), -(2**53) - 2, -(2**53) - 1, -1, 0, 2**53, 2**53 + 1, 2**63 - 2, MOST],
        "uint64": [0, 2**53, 2**63 - 1, 2**63, 2**63 + 1, 2**64 - 2, 2**64 - 1],
        "float64": [-np.inf, -(2.0**53) - 2, 2.0**53, 2.0**53 + 2, 2.0**63, 2.0**64, np.inf],
    }.items():
        expected = [bisect.bisect_right(boundaries, number) for number in numbers]
        assert Bucketize(boundaries)(np.array(numbers, dtype)).tolist() == expected


def test_nan_has_no_bucket():
    ds = rt.from_numpy({"x": np.array([0.0, np.nan, 5.0])}).map(Bucketize([1]))
    assert values(ds) == [0, None, 1]


@pytest.mark.parametrize(
    ("step", "good", "bad"), [(Hash(9), "a", 1.5), (Hash(9), 1, True), (Bucketize([1]), 2, "a")]
)
def test_other_dtypes_are_refused(step, good, bad):
    with pytest.raises(TypeError, match="convert the values"):
        rt.from_numpy({"x": np.array([bad])}).map(step)
    rows, error = read_until_error(from_values(good, bad).map(step), TypeError)
    assert len(rows) == 1
    assert_mentions(error, "row 1", "'x'")


@pytest.mark.parametrize(
    ("kind", "args"),
    [
        *((Hash, args) for args in ([0], [2.0], [4, -1], [4, "a"])),
        *((Bucketize, [bounds]) for bounds in ([], [2, 1], [np.nan], ["a"], [2**64], [[1]], 3)),
    ],
)
def test_bad_arguments_are_refused(kind, args):
    with pytest.raises(BAD_ARGUMENT, match="buckets|seed|boundaries"):
        kind(*args)


def test_identities_hold_every_argument():
    assert [repr(Hash(8)), repr(Hash(8, 2))] == ["Hash(8)", "Hash(8, seed=2)"]
    many = Bucketize([0.1, *range(1, 10)])
    assert repr(many) == "Bucketize([0.1, 1, ..., 9])"
    assert many._native.identify() == "Bucketize([0.1, 1, 2, 3, 4, 5, 6, 7, 8, 9])"
