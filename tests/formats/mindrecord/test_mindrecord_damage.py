"""Damaged and hostile MindRecord files."""

import os
import random
import time

import pytest

import rowtree as rt
from checks import assert_mentions, read_until_error, values
from mindrecord_files import HEADER_SIZE, pack, sized, write

LIST = {"x": {"type": "int32", "shape": [-1]}}
SCALAR = {"x": {"type": "int32"}}


def set_page(number, **changes):
    return {"edit": lambda header: header["page"][number].update(changes)}


def set_field(**field):
    return {"schema": [{"desc": "", "schema": {"x": field}}]}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.mindrecord"


def refusal(path):
    start = time.monotonic()
    with pytest.raises(rt.DataError, match=path.name) as caught:
        rt.read_mindrecord(path)
    assert time.monotonic() - start < 5
    return str(caught.value)


HOSTILE = {
    "empty": (lambda: b"", "only 0 bytes"),
    "text": (lambda: b"just some text, and no header", "past the limit of 67108864"),
    "cut": (lambda: sized(b"{}" * 50)[:50], "cut short"),
    "not JSON": (lambda: sized(b'{"a": \xff}'), "not a JSON object"),
    "no keys": (lambda: sized(b"{}"), "'version' not found"),
    "deep": (lambda: sized(b"[" * 10**6), "limit of 16"),
    "wide": (lambda: sized(b"[" + b"0," * 10**7 + b"0]"), "limit of 4000000"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_header_is_refused_quickly(name, path):
    make, fact = HOSTILE[name]
    path.write_bytes(make())
    assert fact in refusal(path)


@pytest.mark.parametrize(
    ("changes", "fact"),
    [
        ({"version": "4.0"}, "'4.0'"),
        ({"version": 3}, "must be string"),
        ({"header_size": 8}, "'header_size'"),
        ({"page_size": 2**63}, "'page_size'"),
        ({"page_size": 1e300}, "'page_size'"),
        ({"shard_id": 1}, "'shard_id'"),
        ({"shard_addresses": ["data.mindrecord", ".."]}, "not a file"),
        ({"schema": []}, "one schema"),
        ({"schema": [{"desc": '{"rowtree": 2}', "schema": LIST}]}, "upgrade rowtree"),
        (set_field(type="int8"), "'int8'"),
        (set_field(type="int32", shape=[-1, -1]), "None"),
        (set_field(type="int32", shape=[2**40, 2**40]), "elements"),
        (set_field(type="string", shape=[2]), "only numbers"),
        (set_page(0, end_row_id=2**40), "'end_row_id'"),
        (set_page(0, end_row_id=0), "'end_row_id'"),
        (set_page(0, page_id=7), "'page_id'"),
        (set_page(0, page_type_id=7), "row group 7"),
        (set_page(1, page_size=30000), "cut short"),
        (set_page(1, row_group_ids=[{"id": 0, "offset": -1}]), "'offset'"),
    ],
)
def test_a_header_that_lies_is_refused(changes, fact, path):
    assert fact in refusal(write(path, LIST, [pack([1])], **changes))


@pytest.mark.parametrize(
    ("fields", "good", "bad", "fact"),
    [
        (LIST, pack([1, 2]), b"\xff\xff\xff\xff\0\0", "packed"),
        (LIST, pack([1, 2]), pack([300] * 40)[:-1], "packed"),
        (LIST, pack([1, 2]), pack([1]) + b"\0", "packed"),
        (LIST, pack([1, 2]), pack([2**31]), "packed"),
        ({"x": {"type": "int32", "shape": [2]}}, pack([1, 2]), pack([1]), "shape [2]"),
        ({"x": {"type": "int32", "shape": [-1, 2]}}, pack([1, 2]), pack([1]), "shape [None, 2]"),
        ({"x": {"type": "float32", "shape": [-1]}}, bytes(4), bytes(5), "array"),
    ],
)
def test_a_bad_blob_takes_its_row_s_place(fields, good, bad, fact, path, threads):
    write(path, fields, [good, good, bad, good])
    rows, error = read_until_error(rt.read_mindrecord(path), rt.DataError)
    assert len(rows) == 2
    assert_mentions(error, path.name, "record 2", "'x'", fact)


@pytest.mark.parametrize(
    ("raw", "fact"),
    [
        (b"\x80", "'x' is missing"),
        (b"\x81\xa1x\xce\x80\0\0\0", "does not fit in int32"),
        (b"\x81\xa1x\xa1a", "not of type int32"),
        (b"\x82\xa1x\x01\xa1x\x02", "malformed"),
        (b"\x82\xa1x\x01\xa1y" + b"\x91" * 20000, "malformed"),
        (b"\xdf\xff\xff\xff\xff", "malformed"),
    ],
    ids=range(6),
)
def test_a_bad_raw_record_takes_its_row_s_place(raw, fact, path):
    write(path, SCALAR, [bytes(4)] * 2, [b"\x81\xa1x\x05", raw])
    rows, error = read_until_error(rt.read_mindrecord(path), rt.DataError)
    assert values(rows) == [5]
    assert_mentions(error, path.name, "record 1", fact)


def test_lengths_that_do_not_fill_their_page(path):
    data = bytearray(write(path, {"x": {"type": "bytes"}}, [b"abc"]).read_bytes())
    data[HEADER_SIZE] = 2
    path.write_bytes(data)
    with pytest.raises(rt.DataError, match="data.mindrecord.*do not add up"):
        list(rt.read_mindrecord(path))


def test_a_file_that_shrinks_is_an_error(path):
    ds = rt.read_mindrecord(write(path, {"x": {"type": "bytes"}}, [b"abc"] * 100))
    assert len(list(ds)) == 100
    os.truncate(path, HEADER_SIZE + 5)
    with pytest.raises(rt.DataError, match="changed"):
        list(ds)


def test_random_damage_gives_all_rows_or_a_data_error(path):
    rng, refused = random.Random(0), 0
    blobs = [pack([rng.randrange(1 << rng.randrange(31)) for _ in range(n)]) for n in range(30)]
    raws = [b"\x81\xa1y\xa3abc"] * 30
    whole = write(path, {**LIST, "y": {"type": "string"}}, blobs, raws).read_bytes()
    places = [at for at, byte in enumerate(whole) if byte]
    for _ in range(1000):
        data = bytearray(whole)
        data[rng.choice(places)] = rng.randrange(256)
        path.write_bytes(data)
        try:
            assert len(list(rt.read_mindrecord([path]))) == 30
        except rt.DataError:
            refused += 1
    assert refused > 300
