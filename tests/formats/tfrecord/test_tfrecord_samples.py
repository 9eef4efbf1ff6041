"""Files written by real TensorFlow."""

import base64
import gzip
import json

import numpy as np
import pytest

import rowtree as rt
from checks import assert_mentions, assert_rows, read_until_error
from paths import SAMPLES

FOLDER = SAMPLES / "tfrecord"
SAMPLES = {entry["name"]: entry for entry in json.loads((FOLDER / "manifest.json").read_text())}
EXAMPLES = [name for name, entry in SAMPLES.items() if entry["kind"] != "qa" and "rows" in entry]
DAMAGED = {"bad_crc": (6, 342), "cut_record": (8, 456)}  # The record and where it starts.


def read(name, features=None):
    return rt.read_tfrecord([FOLDER / file for file in SAMPLES[name]["files"]], features)


def stored_rows(name):
    def decode(item):
        return base64.b64decode(item["b64"]) if "b64" in item else item

    with gzip.open(FOLDER / SAMPLES[name]["expected"]) as lines:
        return [json.loads(line, object_hook=decode) for line in lines]


def array(items, dtype):
    return np.array(items, object if dtype == "bytes" else dtype)


def padded(steps, dtype):
    shape = (len(steps), max(map(len, steps), default=0))
    out = np.full(shape, b"", object) if dtype == "bytes" else np.zeros(shape, dtype)
    for line, step in zip(out, steps, strict=True):
        line[: len(step)] = step
    return out


def expected_lists(name):
    """The sample's rows with each feature as a list, sorted by name."""
    for stored in stored_rows(name):
        row = {}
        for column, dtype in sorted(SAMPLES[name]["columns"].items()):
            items = stored.get(column, [])
            if column in SAMPLES[name].get("feature_lists", []):
                row[column] = padded(items, dtype)
                row[f"{column}_lengths"] = np.array([len(step) for step in items], "int64")
            else:
                row[column] = array(items, dtype)
        yield row


def test_every_sample_is_tested():
    assert {*EXAMPLES, *DAMAGED, "qa"} == set(SAMPLES)


@pytest.mark.parametrize("name", EXAMPLES)
def test_stated_features(name, threads):
    sample = SAMPLES[name]
    features = {
        column: rt.Feature(dtype, [None, None], sequence=True)
        if column in sample.get("feature_lists", [])
        else rt.Feature(dtype, [None])
        for column, dtype in sorted(sample["columns"].items())
    }
    ds = read(name, features or {"x": rt.Feature("int64")})
    assert_rows(ds, expected_lists(name))
    assert ds.size() == sample["rows"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_inferred_features(name):
    assert_rows(read(name), expected_lists(name))


def test_scalars():
    columns = SAMPLES["scalars"]["columns"]
    ds = read("scalars", {name: rt.Feature(dtype) for name, dtype in columns.items()})
    assert_rows(ds, [{name: row[name][0] for name in row} for row in expected_lists("scalars")])


def test_qa(threads):
    limits, dtypes = SAMPLES["qa"]["config"], SAMPLES["qa"]["columns"]
    turns, para = limits["turn_limit"], limits["para_limit"]
    ques, chars = limits["ques_limit"], limits["max_char_length"]
    shapes = {
        "context_idxs": [para],
        "questions_idxs": [turns, ques],
        "context_char_idxs": [para + 2, chars],
        "questions_char_idxs": [turns, ques + 2, chars],
        **{name: [turns, para] for name in ("starts", "ends", "em")},
        **{name: [turns] for name in ("yes_answers", "no_answers", "unk_answers", "span_flag")},
    }
    ds = read("qa", {name: rt.Feature(dtypes[name], shapes[name], raw=True) for name in shapes})
    rows = [{name: array(row[name], dtypes[name]) for name in shapes} for row in stored_rows("qa")]
    assert_rows(ds, rows)

    batches = list(ds.shuffle(5, seed=0).repeat().batch(4).take(6))
    assert {name: list(value.shape[1:]) for name, value in batches[0].items()} == shapes
    seen = [line for batch in batches for line in batch["context_idxs"].tolist()]
    assert sorted(seen) == sorted(row["context_idxs"].tolist() for row in rows * 2)


@pytest.mark.parametrize("name", DAMAGED)
def test_damaged(name, threads):
    number, offset = DAMAGED[name]
    ds = read(name, {"id": rt.Feature("int64"), "text": rt.Feature("bytes")})
    rows, error = read_until_error(ds, rt.DataError)
    assert len(rows) == number
    assert_mentions(error, SAMPLES[name]["error"], f"record {number} at offset {offset}")


@pytest.mark.parametrize("name", DAMAGED)
def test_damaged_with_inferred_features(name):
    with pytest.raises(rt.DataError, match=SAMPLES[name]["error"]):
        list(read(name))
