"""A large plain file is scanned by ranges, which must change no row, number or error."""

import numpy as np
import pytest

import rowtree as rt
import tfrecord_writer as tf
from checks import assert_resumes, read_until_error

ROWS, FIRST = 14_000, 1 << 20
FEATURES = {"id": rt.Feature("int64")}


def save(path, filler):
    """Returns the file's bytes. Its records are all of one size."""
    rows = rt.from_numpy({"id": np.arange(ROWS) + FIRST, "filler": [filler] * ROWS})
    rows.save(path)
    return path.read_bytes()


def ids(ds):
    return np.concatenate([batch["id"] - FIRST for batch in ds.batch(1000)]).tolist()


def test_rows_keep_their_order_and_origins(path, threads):
    save(path, b"x" * 1000)
    ds = rt.read_tfrecord([path, path], FEATURES)
    assert ids(ds) == list(range(ROWS)) * 2
    shuffled = [
        source.shuffle(100, seed=0)
        for source in (ds, rt.from_numpy({"id": np.add(ids(ds), FIRST)}))
    ]
    assert ids(shuffled[0]) == ids(shuffled[1])
    rows = iter(ds.batch(1000))
    for batch in rows:
        assert [origin.record + FIRST for (origin,) in rows.trace()] == batch["id"].tolist()
    assert_resumes(lambda: rt.read_tfrecord([path, path], FEATURES).batch(1000), 1, most_stops=5)


def test_records_within_records_mislead_no_scan(path):
    save(path, tf.record(tf.example({"id": -1})) * 25)
    assert ids(rt.read_tfrecord(path, FEATURES)) == list(range(ROWS))


@pytest.mark.parametrize("bad", [7001, ROWS - 1])
def test_damage_is_found_in_its_place(path, bad):
    data = save(path, b"x" * 1000)
    at = len(data) // ROWS * bad
    path.write_bytes(data[:at] + b"?" + data[at + 1 :])
    rows, error = read_until_error(rt.read_tfrecord(path, FEATURES), rt.DataError)
    assert (len(rows), error.record, error.offset) == (bad, bad, at)
    skipping = rt.read_tfrecord(path, FEATURES, on_error="skip")
    with pytest.warns(RuntimeWarning):
        assert ids(skipping) == [i for i in range(ROWS) if i != bad]
