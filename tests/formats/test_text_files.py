"""read_text, with Python's own reading of text files as the model."""

import bz2
import gzip
import io
import lzma
import os
import pickle
import random
import zlib

import pyarrow as pa
import pytest

import rowtree as rt
import sequence_files as sf
from checks import CONFIGURATIONS, assert_mentions, configure, read_until_error, values

PACKERS = {
    "gzip": gzip.compress,
    "zlib": zlib.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    "lz4": lambda data: pa.compress(data, "lz4", asbytes=True),
}
SCRIPTS = ["plain", "", "größe", "中文 日本語", "🙂", "a\tb\0c", "\x0b\x0c\x1c\x85\u2028", " "]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "corpus"


def lines(ds):
    return values(ds, "text")


def model(data, encoding="utf-8-sig"):
    return [line.removesuffix("\n") for line in io.TextIOWrapper(io.BytesIO(data), encoding)]


def corpus(seed, count):
    rng = random.Random(seed)
    parts = [
        rng.choice(SCRIPTS) * rng.choice([1, 1, 3, 40]) + rng.choice(["\n", "\r\n", "\r"])
        for _ in range(count)
    ]
    return "".join(parts).encode()


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", []),
        (b"\n", [""]),
        (b"a", ["a"]),
        (b"a\n\nb", ["a", "", "b"]),
        (b"a\r\n\r\nb\r\n", ["a", "", "b"]),
        (b"a\r\rb\r", ["a", "", "b"]),
        (b"a\n\r\r\n", ["a", "", ""]),
        (b"\xef\xbb\xbf", []),
        (b"\xef\xbb\xbfa\n\xef\xbb\xbfb", ["a", "\ufeffb"]),
        (b"x^2\nBZh9", ["x^2", "BZh9"]),
        (b"BZh91 is no stream", ["BZh91 is no stream"]),
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_lines(path, data, expected, pack):
    path.write_bytes(pack(data))
    ds = rt.read_text([path, path])
    assert lines(ds) == expected * 2
    assert ds.size() == len(expected) * 2
    assert (ds.output_types(), ds.output_shapes()) == ({"text": "str"}, {"text": ()})


@pytest.mark.parametrize("configuration", CONFIGURATIONS, ids=str)
def test_the_index_agrees_with_reading_in_order(tmp_path, configuration):
    configure(**configuration)
    expected = []
    for i, count in enumerate([3000, 0, 500]):
        (tmp_path / f"part-{i}").write_bytes(corpus(i, count))
        expected += model(corpus(i, count))
    ds = rt.read_text(tmp_path)
    assert lines(ds) == expected
    assert len(ds) == len(expected)
    assert [ds[i]["text"] for i in (0, 2700, -1)] == [expected[i] for i in (0, 2700, -1)]
    assert lines(ds.skip(5).shard(3, 1)) == expected[5:][1::3]
    for size in (None, 100):
        model_ds = rt.from_numpy({"text": range(len(expected))}).shuffle(size, seed=1)
        assert lines(ds.shuffle(size, seed=1)) == [expected[i] for i in lines(model_ds)]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("shift", [0, 1, 2])
def test_an_ending_may_straddle_any_boundary(path, pack, shift):
    path.write_bytes(pack(b"a" * shift + b"x\r\n" * 100_000 + b"y" * 600_000))
    batches = lines(rt.read_text(path).batch(200_000))
    assert batches == [["a" * shift + "x"] + ["x"] * 99_999 + ["y" * 600_000]]


@pytest.mark.parametrize("codec", PACKERS)
def test_compression_is_found_from_the_content(path, codec, threads):
    data = corpus(0, 5000)
    pack = PACKERS[codec]
    path.write_bytes(pack(b"") + pack(data[:100_001]) + pack(b"") + pack(data[100_001:]))
    ds = rt.read_text(path)
    assert lines(ds) == model(data)
    assert ds.size() == len(model(data))
    with pytest.raises(TypeError, match="size()"):
        len(ds)


@pytest.mark.parametrize(("codec", "suffix"), [("SnappyCodec", ".snappy"), ("Lz4Codec", ".lz4")])
def test_hadoop_framing_does_not_pass_for_text(path, codec, suffix):
    path = path.with_suffix(suffix)
    path.write_bytes(sf.CODECS[codec](b"a\nb\n"))
    with pytest.raises(rt.DataError) as caught:
        rt.read_text(path)
    assert_mentions(caught.value, path, "hadoop fs -text")
    path.write_bytes(PACKERS["lz4"](b"a\n"))
    assert lines(rt.read_text(path)) == ["a"]


def test_filler_between_streams(path):
    skippable = b"\x50\x2a\x4d\x18\x04\0\0\0size"
    for data in (skippable + PACKERS["zstd"](b"a\n"), lzma.compress(b"a\n") + bytes(8)):
        path.write_bytes(data)
        assert lines(rt.read_text(path)) == ["a"]


@pytest.mark.parametrize("codec", PACKERS)
def test_a_cut_stream_is_an_error(path, codec):
    data = corpus(1, 12)
    packed = PACKERS[codec](data)
    for size in range(10, len(packed)):
        path.write_bytes(packed[:size])
        rows, error = read_until_error(rt.read_text(path), rt.DataError)
        assert lines(rows) == model(data)[: len(rows)]
        assert_mentions(error, path, f"line {len(rows) + 1}:", "cut short")


@pytest.mark.parametrize("codec", PACKERS)
def test_other_bytes_after_a_stream_are_an_error(path, codec):
    path.write_bytes(PACKERS[codec](b"a\nb\n") + b"these bytes are no part of any stream")
    rows, error = read_until_error(rt.read_text(path), rt.DataError)
    assert lines(rows) == ["a", "b"]
    assert_mentions(error, path, "damaged")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("bad", [b"\xe9 ", b"\xc0\x80", b"\xed\xa0\x80", b"\xe4\xb8\n\xad"])
def test_bad_bytes_give_the_file_and_line(path, pack, bad, threads):
    good = corpus(2, 2000) + b"end\n"
    path.write_bytes(pack(good + b"caf" + bad + b"\n" + good))
    rows, error = read_until_error(rt.read_text(path), rt.DataError)
    assert lines(rows) == model(good)
    assert_mentions(error, path, f"line {len(rows) + 1}:", f"byte 4 is {bad[0]:#x}", "encoding=")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("encoding", "line"),
    [
        ("utf-8-sig", "größe"),
        ("UTF8", "größe"),
        ("latin-1", "größe\x85"),
        ("cp1252", "€ “größe”"),
        ("utf-16", "🙂 \u0a0d"),
        ("utf-16-be", "🙂 \u0a0d"),
        ("utf-32", "🙂"),
        ("shift_jis", "表示 \\ ~"),
        ("gb18030", "中文 🙂"),
        ("iso2022_jp", "日本語"),
    ],
)
def test_encodings(path, pack, encoding, line):
    path.write_bytes(pack(f"{line}\r\n\n{line}".encode(encoding)))
    ds = pickle.loads(pickle.dumps(rt.read_text([path, path], encoding=encoding)))
    assert lines(ds) == [line, "", line] * 2
    assert ds.size() == 6


def test_a_character_may_straddle_the_pieces_that_are_converted(path):
    text = "a" + "中" * 600_000
    path.write_bytes(text.encode("gbk"))
    assert lines(rt.read_text(path, encoding="gbk")) == [text]


def test_a_mark_is_dropped_in_any_encoding(path):
    path.write_bytes("\ufeffa\n".encode("utf-16-le"))
    assert lines(rt.read_text(path, encoding="utf-16-le")) == ["a"]


@pytest.mark.parametrize(
    ("encoding", "data", "line"),
    [
        ("ascii", b"a\na\n\xc3\xa9\n", 3),
        ("cp1252", b"a\n\x81\n", 2),
        ("utf-16", "a\nb".encode("utf-16")[:-1], 2),
        ("utf-16", b"a\nb\n", 1),
        ("utf-8", "a\n".encode("utf-16"), 1),
    ],
)
def test_the_wrong_encoding(path, encoding, data, line):
    path.write_bytes(data)
    rows, error = read_until_error(rt.read_text(path, encoding=encoding), rt.DataError)
    assert lines(rows) == ["a"] * (line - 1)
    assert_mentions(error, path, f"line {line}:", "encoding=")


def test_bad_arguments(path):
    with pytest.raises(FileNotFoundError):
        rt.read_text(path)
    path.touch()
    for name in ("klingon", "hex"):
        with pytest.raises(ValueError, match=name):
            rt.read_text(path, encoding=name)
    with pytest.raises(TypeError, match="encoding"):
        rt.read_text(path, encoding=None)


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_file_that_shrinks_gives_no_false_row(path, shuffled):
    path.write_bytes(b"0123456789\n" * 200_000)
    ds = rt.read_text(path)
    rows = iter(ds.shuffle(seed=0) if shuffled else ds)
    next(rows)
    os.truncate(path, 1000)
    with pytest.raises(rt.DataError, match="changed"):
        for row in rows:
            assert row["text"] == "0123456789"


def test_build_info_lists_the_libraries():
    names = ["zlib", "isal", "sqlite", "bzip2", "lz4", "snappy", "xz", "zstd", "jpeg", "png"]
    names += ["webp", "sndfile", "soxr"]
    assert rt.build_info()["libraries"] == dict.fromkeys(names, True)
