"""Files freshly written by Hadoop, from pyspark's jars, and by Spark. They need a JDK, 17 or later.

Those jars lack native zstd, so that codec is tested only on samples.
"""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rowtree as rt
import sequence_files as sf
from checks import assert_mentions, assert_rows, read_until_error, values

pyspark = pytest.importorskip("pyspark")

CODECS = [codec for codec in sf.CODECS if codec != "ZStandardCodec"]
MODES = [("NONE", ""), *itertools.product(["RECORD", "BLOCK"], CODECS)]
DTYPES = {
    "Text": "str",
    "BytesWritable": "bytes",
    "BooleanWritable": "bool",
    "ByteWritable": "int8",
    "ShortWritable": "int16",
    "IntWritable": "int32",
    "LongWritable": "int64",
    "VIntWritable": "int32",
    "VLongWritable": "int64",
    "FloatWritable": "float32",
    "DoubleWritable": "float64",
    "NullWritable": None,
}


def hadoop(commands):
    def field(value):
        return value.hex() if isinstance(value, bytes) else str(value)

    jars = Path(pyspark.__file__).parent / "jars"
    needed = ["hadoop-client-*", "slf4j-api*", "snappy-java*", "*lz4-java*", "commons-logging*"]
    classpath = os.pathsep.join(str(jar) for pattern in needed for jar in jars.glob(pattern))
    done = subprocess.run(
        ["java", "-cp", classpath, Path(__file__).with_name("Hadoop.java")],
        input="".join("\t".join(map(field, command)) + "\n" for command in commands),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def writing(path, classes, mode, pairs):
    yield "open", path, *classes, *mode
    for pair in pairs:
        yield "row", *(item.encode() if isinstance(item, str) else item for item in pair)
    yield ("close",)


def draw(rng, dtype, count):
    sizes = rng.choice([0, 1, 5, 127, 128, 300], count)
    if dtype == "str":
        return ["".join(rng.choice(list("a \t\né中🙂"), size)) for size in sizes]
    if dtype == "bytes":
        return [rng.bytes(size) for size in sizes]
    if dtype is None:
        return [None] * count
    if dtype == "bool":
        return list(sizes > 5)
    if dtype.startswith("float"):
        return list(rng.normal(size=count).astype(dtype))
    limits = np.iinfo(dtype)
    numbers = rng.integers(limits.min, limits.max, count, dtype)
    numbers >>= rng.integers(0, limits.bits, count, dtype)
    numbers[:2] = limits.min, limits.max
    return list(numbers)


def test_every_writable_in_every_mode(tmp_path):
    rng, names = np.random.default_rng(0), list(DTYPES)
    commands, expected = [], {}
    for mode, (i, key) in itertools.product(MODES, enumerate(names)):
        classes = key, names[i - 1]
        count = 12 if mode == ("RECORD", "BZip2Codec") else 200
        pairs = list(zip(*(draw(rng, DTYPES[name], count) for name in classes), strict=True))
        path = tmp_path / "-".join([*mode, *classes])
        commands += writing(path, classes, mode, pairs)
        rows = ({"key": key, "value": value} for key, value in pairs)
        expected[path] = [
            {name: row[name] for name in row if row[name] is not None} for row in rows
        ]
    hadoop(commands)
    for path, rows in expected.items():
        ds = rt.read_sequence_file(path)
        assert_rows(ds, rows)
        assert ds.size() == len(rows)


def test_large_values_appends_and_raw_bytes(tmp_path):
    rng = np.random.default_rng(1)
    items = [b"\xff", rng.bytes(300_000) + bytes(400_000), b"", b"last"]
    pairs = [(b"ok", b"\0\1"), *((item, item) for item in items)]
    commands = []
    for mode in MODES:
        path = tmp_path / "-".join(mode)
        *first, close = writing(path, ("Text", "Point"), mode, pairs[:3])
        # A marker ends the first part and another starts the second.
        commands += [*first, ("sync",), close, *writing(path, ("Text", "Point"), mode, pairs[3:])]
    hadoop(commands)
    rows = [{"key": key, "value": value} for key, value in pairs]
    assert_rows(rt.read_sequence_file(tmp_path, raw=True), rows * len(MODES))
    with pytest.raises(rt.DataError, match=r"Hadoop\$Point"):
        rt.read_sequence_file(tmp_path)


def test_a_large_file_and_its_cut(tmp_path):
    pairs = [(i, f"line {i} " * 10) for i in range(40_000)]
    modes = [("NONE", ""), ("BLOCK", "SnappyCodec")]
    paths = [tmp_path / mode for mode, _ in modes]
    classes = "LongWritable", "Text"
    hadoop(c for p, m in zip(paths, modes, strict=True) for c in writing(p, classes, m, pairs))
    shuffled = rt.read_sequence_file(paths[0]).shuffle(seed=0)
    assert sorted(shuffled.iter_tuples()) == pairs
    for path in paths:
        assert list(rt.read_sequence_file(path).iter_tuples()) == pairs
        os.truncate(path, path.stat().st_size - 3)
        before, error = read_until_error(rt.read_sequence_file(path), rt.DataError)
        assert 39_800 < len(before) < 40_000
        assert_mentions(error, path, "cut short")


def test_compressed_text(tmp_path):
    codecs = ["DefaultCodec", "GzipCodec", "BZip2Codec"]
    hadoop(("text", tmp_path / codec, codec, "größe\n\nb\n".encode()) for codec in codecs)
    assert values(rt.read_text(tmp_path), "text") == ["größe", "", "b"] * len(codecs)


def test_hadoop_reads_what_the_other_tests_write(tmp_path):
    rows = [{"key": i, "value": "ab" * i} for i in range(100)]
    paths = [
        sf.write(tmp_path / f"{mode}{codec}", rows, codec or None, mode == "BLOCK")
        for mode, codec in MODES
    ]
    printed = hadoop(("print", path) for path in paths)
    assert printed == [f"{row['key']} {row['value']}" for row in rows] * len(paths)


def test_spark_output(tmp_path, monkeypatch):
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    pairs = [(i, f"größe {i}") for i in range(1000)]
    conf = pyspark.SparkConf().setMaster("local[1]").set("spark.ui.enabled", "false")
    with pyspark.SparkContext(conf=conf) as spark:
        # The first part has no rows.
        rdd = spark.parallelize(pairs, 4).filter(lambda pair: pair[0] >= 250)
        rdd.saveAsSequenceFile(str(tmp_path / "plain"))
        rdd.saveAsSequenceFile(str(tmp_path / "packed"), f"{sf.IO}compress.Lz4Codec")
        rdd.values().saveAsTextFile(str(tmp_path / "text"), f"{sf.IO}compress.GzipCodec")
    for name in ("plain", "packed"):
        assert list(rt.read_sequence_file(tmp_path / name).iter_tuples()) == pairs[250:]
    assert values(rt.read_text(tmp_path / "text"), "text") == [text for _, text in pairs[250:]]
