"""Files that TensorFlow writes, read by rowtree and by tf.data; and the other way round."""

import numpy as np
import pytest

import rowtree as rt
from checks import assert_rows
from tfrecord_writer import example, write

tf = pytest.importorskip("tensorflow")


def write_with_tensorflow(path, messages, compression=""):
    with tf.io.TFRecordWriter(str(path), compression) as out:
        for message in messages:
            out.write(message.SerializeToString())
    return tf.data.TFRecordDataset(str(path), compression)


def random_integers(rng, count):
    return (rng.integers(-(2**63), 2**63, count) >> rng.integers(0, 64, count)).tolist()


def random_example(rng):
    message = tf.train.Example()
    stored = message.features.feature
    stored["ids"].int64_list.value.extend(random_integers(rng, 128))
    stored["tokens"].int64_list.value.extend(random_integers(rng, rng.integers(0, 90)))
    stored["scores"].float_list.value.extend(rng.normal(size=6))
    stored["blob"].bytes_list.value.append(rng.bytes(rng.integers(0, 300)))
    stored["raw"].bytes_list.value.append(rng.integers(0, 99, 12, "int32").tobytes())
    if rng.random() < 0.5:
        stored["label"].int64_list.value.append(int(rng.integers(9)))
    return message


FEATURES = {
    "ids": rt.Feature("int64", [128]),
    "scores": rt.Feature("float32", [2, 3]),
    "blob": rt.Feature("bytes"),
    "raw": rt.Feature("int32", [3, 4], raw=True),
    "label": rt.Feature("int64", default=-1),
    "tokens": rt.Feature("int64", [None]),
}


def parse(record):
    row = tf.io.parse_single_example(
        record,
        {
            "ids": tf.io.FixedLenFeature([128], tf.int64),
            "scores": tf.io.FixedLenFeature([2, 3], tf.float32),
            "blob": tf.io.FixedLenFeature([], tf.string),
            "raw": tf.io.FixedLenFeature([], tf.string),
            "label": tf.io.FixedLenFeature([], tf.int64, default_value=-1),
            "tokens": tf.io.RaggedFeature(tf.int64),
        },
    )
    return {**row, "raw": tf.reshape(tf.io.decode_raw(row["raw"], tf.int32), [3, 4])}


def rows_of(dataset, names):
    return [{name: row[name] for name in names} for row in dataset.as_numpy_iterator()]


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_examples(path, compression):
    rng = np.random.default_rng(0)
    records = write_with_tensorflow(path, [random_example(rng) for _ in range(500)], compression)
    ours, theirs = rt.read_tfrecord(path, FEATURES), records.map(parse)
    assert_rows(ours, rows_of(theirs, FEATURES))

    def pipeline(ds):
        return ds.skip(7).repeat(3).shard(4, 1).take(300).batch(32)

    fixed = [name for name in FEATURES if name != "tokens"]
    theirs = theirs.map(lambda row: {name: row[name] for name in fixed})
    assert_rows(pipeline(ours.project(fixed)), rows_of(pipeline(theirs), fixed))


def test_sequence_examples(path):
    rng = np.random.default_rng(1)
    messages = [tf.train.SequenceExample() for _ in range(100)]
    for number, message in enumerate(messages):
        message.context.feature["id"].int64_list.value.append(number)
        lists = message.feature_lists.feature_list
        for _ in range(rng.integers(0, 5)):
            lists["frames"].feature.add().float_list.value.extend(rng.normal(size=3))
            tokens = random_integers(rng, rng.integers(0, 5))
            lists["tokens"].feature.add().int64_list.value.extend(tokens)

    def parse_sequence(record):
        context, lists = tf.io.parse_single_sequence_example(
            record,
            {"id": tf.io.FixedLenFeature([], tf.int64)},
            {
                "frames": tf.io.FixedLenSequenceFeature([3], tf.float32, allow_missing=True),
                "tokens": tf.io.RaggedFeature(tf.int64, row_splits_dtype=tf.int64),
            },
        )
        tokens = lists["tokens"]
        padded = {"tokens": tokens.to_tensor(), "tokens_lengths": tokens.row_lengths()}
        return {**context, **lists, **padded}

    theirs = write_with_tensorflow(path, messages).map(parse_sequence)
    features = {
        "id": rt.Feature("int64"),
        "frames": rt.Feature("float32", [None, 3], sequence=True),
        "tokens": rt.Feature("int64", [None, None], sequence=True),
    }
    assert_rows(rt.read_tfrecord(path, features), rows_of(theirs, [*features, "tokens_lengths"]))


def test_tensorflow_reads_what_the_test_writer_writes(path):
    write(path, [example({"i": [-1, 300], "f": 0.5, "b": b"\0"})])
    (record,) = tf.data.TFRecordDataset(str(path)).as_numpy_iterator()
    stored = tf.train.Example.FromString(record).features.feature
    assert stored["i"].int64_list.value == [-1, 300]
    assert stored["f"].float_list.value == [0.5]
    assert stored["b"].bytes_list.value == [b"\0"]


@pytest.mark.parametrize(("name", "compression"), [("a.tfrecord", ""), ("a.tfrecord.gz", "GZIP")])
@pytest.mark.parametrize(("count", "files"), [(3000, 3), (2, 4)])
def test_tensorflow_parses_what_is_saved(tmp_path, name, compression, count, files):
    rng = np.random.default_rng(2)
    rows = [
        {
            "ids": np.array(random_integers(rng, 128)),
            "scores": rng.normal(size=(2, 3)).astype("float32"),
            "blob": rng.bytes(rng.integers(0, 300)),
            "raw": rng.bytes(48),
            "label": number,
            "tokens": np.array(random_integers(rng, number % 90), "int64"),
        }
        for number in range(count)
    ]
    records = tf.data.TFRecordDataset(
        rt.from_sequence(rows).save(tmp_path / name, files), compression
    )
    expected = [{**row, "raw": np.frombuffer(row["raw"], "int32").reshape(3, 4)} for row in rows]
    assert_rows(rows_of(records.map(parse), rows[0]), expected)
    for record, row in zip(records.as_numpy_iterator(), rows, strict=True):
        stored = tf.train.Example.FromString(record).features.feature
        assert stored["tokens"].int64_list.value == row["tokens"].tolist()
