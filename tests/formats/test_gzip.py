"""Gzip files read as zlib reads them, whichever inflater the build has, and several at once."""

import gzip
import struct
import zlib

import pytest

import rowtree as rt
from checks import read_until_error, values
from shards import noise_lines, texts, write_text

LINES = noise_lines(600)
DATA = "".join(f"{line}\n" for line in LINES).encode()


def before_damage(packed):
    """The whole lines that zlib gives of a damaged stream, and its complaint."""
    inflater, made = zlib.decompressobj(31), []
    try:
        for at in range(len(packed)):
            made.append(inflater.decompress(packed[at : at + 1]))
    except zlib.error as error:
        return b"".join(made).split(b"\n")[:-1], str(error).split(": ")[-1]
    return b"".join(made).split(b"\n")[:-1], "cut short"


@pytest.mark.parametrize("zeros", [1, 511, 300_000])
def test_zeros_after_the_last_member_are_padding(tmp_path, zeros):
    (tmp_path / "a.gz").write_bytes(gzip.compress(DATA) + bytes(zeros))
    assert texts(rt.read_text(tmp_path)) == LINES


def test_zeros_between_members_are_damage(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(DATA) + bytes(100) + gzip.compress(DATA))
    rows, error = read_until_error(rt.read_text(tmp_path), rt.DataError)
    assert values(rows, "text") == LINES and "zeros" in str(error)


def test_members_may_have_long_headers(tmp_path):
    extra = struct.pack("<H", 60_000) + bytes(60_000)
    members = []
    for line in LINES[:20]:
        plain = gzip.compress(f"{line}\n".encode())
        members.append(plain[:3] + b"\x0c" + plain[4:10] + extra + b"name\0" + plain[10:])
    (tmp_path / "a.gz").write_bytes(b"".join(members) + gzip.compress(b""))
    assert texts(rt.read_text(tmp_path)) == LINES[:20]


@pytest.mark.parametrize("damage", ["cut", "checksum", "size", "block"])
def test_damage_comes_after_the_same_rows_with_the_same_words(tmp_path, damage):
    packer = zlib.compressobj(wbits=31)
    front = packer.compress(DATA[:400_000]) + packer.flush(zlib.Z_FULL_FLUSH)
    packed = bytearray(front + packer.compress(DATA[400_000:]) + packer.flush())
    if damage == "cut":
        del packed[-5000:]
    elif damage == "block":
        packed[len(front)] |= 6  # No block has this type.
    else:
        packed[-8 if damage == "checksum" else -1] ^= 1
    (tmp_path / "a.gz").write_bytes(packed)
    lines, complaint = before_damage(packed)
    rows, error = read_until_error(rt.read_text(tmp_path), rt.DataError)
    assert [text.encode() for text in values(rows, "text")] == lines
    assert complaint in str(error)


@pytest.mark.parametrize("limit", [1 << 16, 1 << 30])
def test_files_that_are_inflated_at_once_keep_their_order_and_draws(tmp_path, threads, limit):
    counts = [300, 0, 1, 900, 40, 0, 500]
    lines = write_text(tmp_path / "packed", counts, 500, packed=True)
    write_text(tmp_path / "plain", counts, 500)
    rt.set_memory_limit(limit)

    def draws(folder):
        ds = rt.read_text(tmp_path / folder)
        return values(ds.map(lambda text, rng: rng.random(), "text", rng=True, seed=0), "text")

    assert texts(rt.read_text(tmp_path / "packed")) == lines
    assert draws("packed") == draws("plain")
