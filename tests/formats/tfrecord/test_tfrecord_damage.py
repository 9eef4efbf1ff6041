"""Damage is an error: never a wrong row, an early end or a crash."""

import gzip
import os
import random

import pytest

import rowtree as rt
from checks import assert_mentions, read_until_error, run_script, values
from tfrecord_writer import COMPRESSORS, example, header, record, write

RECORDS = [record(example({"x": x, "pad": b"p" * x})) for x in range(4)]
WHOLE = b"".join(RECORDS)
OFFSETS = [sum(map(len, RECORDS[:number])) for number in range(len(RECORDS))]


def read(files):
    return rt.read_tfrecord(files, {"x": rt.Feature("int64")})


def holding(path, content):
    path.write_bytes(content)
    return read(path)


def flipped(content, position):
    out = bytearray(content)
    out[position] ^= 1 << position % 8
    return bytes(out)


def assert_fails_in_the_record_at(position, ds, path):
    number = sum(offset <= position for offset in OFFSETS) - 1
    rows, error = read_until_error(ds, rt.DataError)
    assert values(rows) == list(range(number))
    assert_mentions(error, path.name, f"record {number} at offset {OFFSETS[number]}")


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_records_cut_at_every_byte(path, compression):
    for cut in range(len(WHOLE)):
        ds = holding(path, COMPRESSORS[compression](WHOLE[:cut]))
        if cut in OFFSETS:
            assert values(ds) == list(range(OFFSETS.index(cut)))
        else:
            assert_fails_in_the_record_at(cut, ds, path)


@pytest.mark.parametrize(
    "use",
    [rt.Dataset.size, lambda ds: list(ds.shuffle(seed=0)), lambda ds: list(ds.shuffle(3, seed=0))],
    ids=["size", "full shuffle", "buffer shuffle"],
)
def test_a_cut_is_found_by_every_consumer(path, use):
    for cut in set(range(len(WHOLE))) - set(OFFSETS):
        with pytest.raises(rt.DataError, match=path.name):
            use(holding(path, WHOLE[:cut]))


@pytest.mark.parametrize("compression", ["gzip", "zlib"])
def test_a_stream_cut_at_every_byte(path, compression):
    stream = COMPRESSORS[compression](WHOLE)
    for cut in range(1, len(stream)):
        ds = holding(path, stream[:cut])
        rows, error = read_until_error(ds, rt.DataError)
        assert values(rows) == list(range(len(rows)))
        assert_mentions(error, path.name)
        with pytest.raises(rt.DataError):
            ds.size()


@pytest.mark.parametrize("compression", ["plain", "gzip"])
def test_a_bit_flipped_in_every_byte_of_the_records(path, compression):
    for position in range(len(WHOLE)):
        ds = holding(path, COMPRESSORS[compression](flipped(WHOLE, position)))
        assert_fails_in_the_record_at(position, ds, path)


def test_a_row_fetched_by_number_is_checked(path):
    ds = holding(path, flipped(WHOLE, OFFSETS[2] + 20))
    assert values([ds[1], ds[3]]) == [1, 3]
    with pytest.raises(rt.DataError, match="record 2"):
        ds[2]
    with pytest.raises(rt.DataError, match="record 2"):
        list(ds.shuffle(seed=0).batch(4))


@pytest.mark.parametrize("compression", ["gzip", "zlib"])
def test_a_bit_flipped_in_every_byte_of_a_stream(path, compression):
    stream = COMPRESSORS[compression](WHOLE)
    harmless = 0  # Such as gzip's time stamp.
    for position in range(len(stream)):
        try:
            assert values(holding(path, flipped(stream, position))) == [0, 1, 2, 3]
            harmless += 1
        except rt.DataError as error:
            assert_mentions(error, path.name)
    assert harmless < 16


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_bytes_after_the_end(path, compression):
    ds = holding(path, COMPRESSORS[compression](WHOLE) + b"left over from another file")
    assert_mentions(read_until_error(ds, rt.DataError)[1], path.name)


def test_the_damaged_file_of_many_is_named(tmp_path, threads):
    for name, content in {"a": WHOLE, "broken": WHOLE[:-1], "c": WHOLE}.items():
        (tmp_path / name).write_bytes(content)
    rows, error = read_until_error(read(tmp_path), rt.DataError)
    assert values(rows) == [0, 1, 2, 3, 0, 1, 2]
    assert_mentions(error, "broken", f"record 3 at offset {OFFSETS[3]}")


@pytest.mark.parametrize("compression", ["plain", "gzip"])
@pytest.mark.parametrize("length", [2**31 - 1, 2**40, 2**63, 2**64 - 16, 2**64 - 1])
def test_a_huge_length(path, compression, length):
    ds = holding(path, COMPRESSORS[compression](RECORDS[0] + header(length) + bytes(100)))
    assert_fails_in_the_record_at(OFFSETS[1], ds, path)


@pytest.mark.parametrize("compression", ["plain", "gzip"])
def test_a_huge_length_allocates_nothing(tmp_path, compression):
    good, bad = tmp_path / "good", tmp_path / "bad"
    good.write_bytes(COMPRESSORS[compression](WHOLE))
    bad.write_bytes(COMPRESSORS[compression](WHOLE + header(2_000_000_000) + bytes(100)))
    script = """
        def peak_kb():  # Address space, which also counts what is never touched.
            return int(open("/proc/self/status").read().split("VmPeak:")[1].split()[0])

        rt.set_num_threads(1)
        good, bad = (rt.read_tfrecord(file, {"x": rt.Feature("int64")}) for file in sys.argv[1:])
        list(good)
        before = peak_kb()
        try:
            list(bad)
        except rt.DataError:
            print(peak_kb() - before)
    """
    assert int(run_script(script, good, bad)) < 1_000_000


@pytest.mark.parametrize(
    ("compress", "plan"),
    [(False, "ds"), (False, "ds.shuffle(seed=0)"), (False, "ds.shuffle(8)"), (True, "ds")],
)
@pytest.mark.parametrize("records_left", [0, 400])
def test_a_file_that_shrinks_while_it_is_read(path, compress, plan, records_left):
    one = record(example({"x": random.Random(0).randbytes(50_000)}))
    one = gzip.compress(one) if compress else one
    path.write_bytes(one * 800)
    script = f"""
        rt.set_num_threads(2)
        rt.set_memory_limit(1 << 20)
        ds = rt.read_tfrecord(sys.argv[1], {{"x": rt.Feature("uint8", [50_000], raw=True)}})
        rows = iter({plan})
        first = next(rows)["x"]
        kept = first.copy()
        os.truncate(sys.argv[1], {records_left * len(one)})
        try:
            for row in rows:
                assert (row["x"] == kept).all()
        except rt.DataError as error:
            print(error)
        assert (first == kept).all()
    """
    assert path.name in run_script(script, path)
    path.unlink()


@pytest.mark.parametrize(
    "change",
    [lambda path: os.truncate(path, OFFSETS[2]), lambda path: write(path, [{"x": 9}] * 40)],
    ids=["shortened", "rewritten"],
)
def test_a_file_that_changes_after_it_is_indexed(path, change):
    ds = holding(path, WHOLE).shuffle(seed=0)
    assert len(ds) == 4
    change(path)
    with pytest.raises(rt.DataError, match=path.name):
        list(ds)
