"""Megatron's pairs of files, and flat files of tokens."""

import os
import struct

import numpy as np
import pytest

import commands
import rowtree as rt
from checks import assert_resumes, assert_rows, values

DOCUMENTS = [[5, 6, 0], [70_000, 0], [], [9, 9, 9, 9, 0]]


def ids(ds):
    return values(ds, "input_ids")


def rows(documents, dtype="int32"):
    return rt.from_sequence([{"input_ids": np.array(one, dtype)} for one in documents])


def test_a_pair_has_the_published_layout(tmp_path):
    rows([[5, 6], [7]], "uint16").save(tmp_path / "a.bin")
    assert (tmp_path / "a.bin").read_bytes() == struct.pack("<3H", 5, 6, 7)
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 8, 2, 3)
    assert (tmp_path / "a.idx").read_bytes() == header + struct.pack("<2i2q3q", 2, 1, 0, 4, 0, 1, 2)


@pytest.mark.parametrize("name", ["a.bin", "a.idx", "a", "*", ""])
def test_a_pair_is_found_by_any_of_its_names(name, tmp_path):
    rows(DOCUMENTS).save(tmp_path / "a.bin")
    (tmp_path / "tokenizer.json").write_text("{}")
    ds = rt.read_tokens(tmp_path / name)
    assert ids(ds) == DOCUMENTS and len(ds) == 4 and ds[1]["input_ids"].dtype == np.int32


def test_shards_are_packed_by_arithmetic_and_traced(tmp_path):
    documents = [[n] * (n % 9) for n in range(500)]
    paths = rows(documents).save(tmp_path / "a.bin", num_files=3)
    packed = rt.read_tokens(tmp_path).shuffle(seed=0).pack("input_ids", 16)
    assert_rows(packed.iter_dicts(), rows(documents).shuffle(seed=0).pack("input_ids", 16))
    assert len(packed) == -(-sum(map(len, documents)) // 16)
    assert_resumes(lambda: packed, most_stops=5)
    last = rt.read_tokens(paths).iter_dicts(start=499)
    next(last)
    assert [(one.file, one.record) for one in last.trace()[0]] == [(str(paths[2]), 165)]


@pytest.mark.parametrize("dtype", ["uint16", "uint32", "int64"])
def test_flat_files(dtype, tmp_path):
    flat = np.array([5, 6, 0, 7, 0, 8, 9], dtype)
    flat.tofile(path := tmp_path / "train.bin")
    np.save(tmp_path / "train.npy", flat)
    assert ids(rt.read_tokens(path, dtype, length=3)) == [[5, 6, 0], [7, 0, 8], [9]]
    assert len(rt.read_tokens(path, dtype, length=3, drop_remainder=True)) == 2
    assert ids(rt.read_tokens(tmp_path / "train.npy", eos=0)) == [[5, 6, 0], [7, 0], [8, 9]]
    with pytest.raises((ValueError, FileNotFoundError), match="dtype"):
        rt.read_tokens(path, length=3)
    with pytest.raises((ValueError, FileNotFoundError), match="length"):
        rt.read_tokens(path, dtype)


@pytest.mark.parametrize("suffix", ["bin", "idx"])
def test_a_file_that_is_cut_short_is_named(suffix, tmp_path):
    rows(DOCUMENTS).save(tmp_path / "a.bin")
    os.truncate(tmp_path / f"a.{suffix}", os.path.getsize(tmp_path / f"a.{suffix}") - 4)
    with pytest.raises(rt.DataError, match=rf"a\.{suffix}"):
        list(rt.read_tokens(tmp_path / "a.bin"))


def test_a_damaged_entry_costs_its_row(tmp_path):
    rows(DOCUMENTS).save(tmp_path / "a.bin")
    with open(tmp_path / "a.idx", "r+b") as index:
        index.seek(34 + 4)
        index.write(struct.pack("<i", 3))
    for ds in [rt.read_tokens(tmp_path), rt.read_tokens(tmp_path).pack("input_ids", 4)]:
        with pytest.raises(rt.DataError, match=r"a\.idx"):
            list(ds)
    with pytest.warns(RuntimeWarning):
        assert ids(rt.read_tokens(tmp_path, on_error="skip")) == [DOCUMENTS[0], *DOCUMENTS[2:]]


@pytest.mark.parametrize(
    "row", [{"input_ids": [0.5]}, {"input_ids": [[1]]}, {"input_ids": [1], "labels": [1]}]
)
def test_what_the_format_cannot_hold_is_refused(row, tmp_path):
    with pytest.raises((ValueError, TypeError), match="input_ids|labels"):
        rt.from_sequence([row]).save(tmp_path / "a.bin")
    assert os.listdir(tmp_path) == []


def test_the_command_line_reads_a_pair(tmp_path):
    rows(DOCUMENTS).save(tmp_path / "a.bin")
    assert commands.output("head", tmp_path, "--json", "-n", 1) == '{"input_ids": [5, 6, 0]}\n'
