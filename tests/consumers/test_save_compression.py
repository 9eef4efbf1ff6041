"""A save is compressed as its name says, in a way that other programs read."""

import bz2
import lzma
import zlib
from pathlib import Path

import pyarrow as pa
import pytest

import rowtree as rt
from checks import numbers, values
from rowtree._formats.registry import FORMATS


def by_pyarrow(codec):
    return lambda packed: pa.CompressedInputStream(pa.BufferReader(packed), codec).read()


UNPACK = {
    ".gz": lambda packed: zlib.decompress(packed, wbits=31),  # It reads one member.
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
    ".zst": by_pyarrow("zstd"),
    ".lz4": by_pyarrow("lz4"),
}
PAIRS = [
    pytest.param(format, compression, id=format.name + compression)
    for format in FORMATS.values()
    for compression in format.compressions
    if format.can_be_saved
]


@pytest.mark.parametrize("rows", [0, 150_000])  # The larger takes several streams.
@pytest.mark.parametrize(("format", "compression"), PAIRS)
def test_it_unpacks_to_the_plain_file(tmp_path, format, compression, rows):
    name = "a" + format.suffixes[0]
    [plain] = numbers(rows).save(tmp_path / name)
    [packed] = numbers(rows).save(tmp_path / (name + compression))
    assert UNPACK[compression](Path(packed).read_bytes()) == Path(plain).read_bytes()


@pytest.mark.parametrize(("format", "compression"), PAIRS)
def test_shards_keep_both_suffixes_and_are_read_back(tmp_path, format, compression):
    suffixes = format.suffixes[0] + compression
    paths = numbers(5).save(tmp_path / f"a.v2{suffixes}", 2)
    assert paths == [str(tmp_path / f"a.v2-0000{i}-of-00002{suffixes}") for i in range(2)]
    read = getattr(rt, format.reader)(tmp_path)
    name = read.column_names()[-1]  # A tar shard adds a suffix.
    assert values(read.map(rt.transforms.Reshape([]), name), name) == list(range(5))
