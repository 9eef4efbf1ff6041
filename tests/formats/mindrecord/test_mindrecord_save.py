"""Round trips through MindRecord, and its checksums."""

import gzip
import os
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import rowtree as rt
from checks import assert_mentions, assert_rows, numbers, read_until_error, run_script, values
from mindrecord_files import read_header, sized, varied_rows
from paths import SAMPLES

FROZEN = SAMPLES / "rowtree" / "version_1.mindrecord.gz"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.mindrecord"


def round_trip(ds, path, num_files=1):
    ds.save(path, num_files)
    return rt.read_mindrecord(path)


def assert_pages_agree(paths):
    headers = [read_header(path) for path in paths]
    assert len({(header["header_size"], header["page_size"]) for header in headers}) == 1


@pytest.mark.parametrize("num_files", [1, 3, 12])
@pytest.mark.parametrize("known", [True, False])
def test_every_kind_of_value_comes_back(known, num_files, path, threads):
    ds = rt.from_sequence(list(varied_rows())) if known else rt.from_generator(varied_rows)
    back = round_trip(ds, path, num_files)
    assert_rows(back, varied_rows())
    shapes = back.output_shapes()
    assert (shapes["fixed"], shapes["middle"]) == ((2, 3), (2, None, 3))
    assert (shapes["image"], shapes["grid"]) == ((None, None, 3), (None, 2))
    assert_rows(back.project(["image"]), [{"image": row["image"]} for row in varied_rows()])


def test_the_first_version_of_the_format_still_reads(path):
    path.write_bytes(gzip.decompress(FROZEN.read_bytes()))
    assert_rows(rt.read_mindrecord(path), varied_rows())


def test_every_float16_keeps_its_bits(path):
    halves = np.arange(2**16, dtype="uint16").view("float16")
    ds = rt.from_numpy({"scalar": halves, "list": halves[:, None]})
    assert_rows(round_trip(ds, path).batch(2**16), ds.batch(2**16))


@pytest.mark.parametrize("value", [b"", "", np.zeros(0, "int8"), np.zeros((0, 2)), b"ENCRYPT"])
def test_a_sole_odd_value(value, path):
    rows = [{"x": value}] * 3
    assert_rows(round_trip(rt.from_sequence(rows), path), rows)


@pytest.mark.parametrize("num_files", [1, 3])
def test_an_empty_dataset_keeps_its_schema(num_files, path):
    ds = rt.from_numpy({"z": np.zeros((0, 2, 3), "uint8"), "a": np.zeros(0, "float16")})
    back = round_trip(ds, path, num_files)
    assert (len(back), list(back), back.column_names()) == (0, [], ["z", "a"])
    assert (back.output_types(), back.output_shapes()) == (ds.output_types(), ds.output_shapes())


def test_an_empty_generator(path):
    assert list(round_trip(rt.from_generator(lambda: iter(())), path)) == []
    named = round_trip(rt.from_generator(lambda: iter(()), ["b", "a"]), path.with_name("named"))
    assert (list(named), named.column_names()) == ([], ["b", "a"])


def test_rows_larger_than_a_page(path):
    rows = [{"x": b"a", "y": "b"}] * 5
    rows[1], rows[2] = {"x": os.urandom(33 << 20), "y": ""}, {"x": b"", "y": "z" * (17 << 20)}
    paths = rt.from_sequence(rows).save(path, 2)
    assert_rows(rt.read_mindrecord(path), rows)
    assert_pages_agree(paths)
    assert len(os.listdir(path.parent)) == 4


@pytest.mark.parametrize("rows", [9000, 400_000])
def test_many_pages_and_their_index(rows, path):
    x = np.arange(rows)
    ds = rt.from_numpy({"x": x, "wide": np.repeat(x[:, None], 20, 1).astype("float32")})
    back = round_trip(ds, path)
    assert_rows(back.shuffle(seed=1).batch(50_000), ds.shuffle(seed=1).batch(50_000))
    header, data = read_header(path), path.read_bytes()
    assert len(header["page"]) > 2
    with closing(sqlite3.connect(f"{path}.db")) as db:
        assert db.execute("SELECT NAME FROM SHARD_NAME").fetchall() == [(path.name,)]
        assert db.execute("SELECT COUNT(*) FROM INDEXES").fetchone() == (rows,)
        query = "SELECT ROW_ID, x_0, PAGE_ID_BLOB, PAGE_OFFSET_BLOB_END FROM INDEXES"
        for row, copy, page, end in db.execute(query + " WHERE ROW_ID % 97 = 0"):
            end += header["header_size"] + page * header["page_size"]
            assert (copy, data[end - 4 : end]) == (row, np.float32(row).tobytes())


def test_small_files_are_small_and_equal_saves_are_equal(path):
    numbers(10).save(path)
    first = path.read_bytes()
    assert len(first) < 520 << 10
    numbers(10).save(path, overwrite=True)
    assert path.read_bytes() == first


def test_a_thousand_shards_under_a_low_limit_on_open_files(path):
    script = """
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        numbers(2500).save(sys.argv[1], 1000)
        ds = rt.read_mindrecord(sys.argv[1])
        print([row["x"] for row in ds] == list(range(2500)))
        print(sorted(row["x"] for row in ds.shuffle(seed=0)) == list(range(2500)))
    """
    assert run_script(script, path).split() == ["True", "True"]


@pytest.mark.parametrize(
    ("rows", "size", "geometry"),
    [
        (1, 1, (256 << 10, 256 << 10)),
        (1200, 1024, (256 << 10, 256 << 10)),
        (150, 200 << 10, (256 << 10, 256 << 10)),
        (2, 300 << 10, (1 << 20, 4 << 20)),
        (1, 5 << 20, (16 << 20, 32 << 20)),
        (200, 200 << 10, (16 << 20, 32 << 20)),
    ],
)
def test_there_are_few_geometries(rows, size, geometry, path):
    rt.from_sequence([{"x": bytes(size)}] * rows).save(path)
    header = read_header(path)
    assert (header["header_size"], header["page_size"]) == geometry


def page_starts(path):
    header = read_header(path)
    return [header["header_size"] + i * header["page_size"] for i in range(len(header["page"]))]


def assert_misplaced(path, row):
    for read in (list, lambda ds: ds[row]):
        with pytest.raises(rt.DataError, match=f"{path.name}.*joint checksum"):
            read(rt.read_mindrecord([path]))


def test_swapped_records_are_an_error(path):
    numbers(4).save(path)
    data, at = path.read_bytes(), page_starts(path)[1]
    size = 8 + data[at]
    first, second = data[at : at + size], data[at + size : at + 2 * size]
    for pair in (second + first, first + first):
        path.write_bytes(data.replace(first + second, pair))
        assert_misplaced(path, 1)


@pytest.mark.parametrize("other", ["data.mindrecord1", "other0"])
def test_the_pages_of_another_file_are_an_error(other, path):
    numbers(8).save(path, 2)
    numbers(16).skip(8).save(path.with_name("other"), 2)
    shard = path.with_name("data.mindrecord0")
    at = page_starts(shard)[0]
    shard.write_bytes(shard.read_bytes()[:at] + path.with_name(other).read_bytes()[at:])
    assert_misplaced(shard, 0)


def test_swapped_row_groups_are_an_error_after_the_rows_before(path, threads):
    texts = [bytes([i]) * 200_000 for i in range(3)]
    rt.from_sequence([{"x": text} for text in texts]).save(path)
    data, at = bytearray(path.read_bytes()), page_starts(path)[1]
    size = 8 + data[at]
    second, third = slice(at + size, at + 2 * size), slice(at + 2 * size, at + 3 * size)
    data[second], data[third] = data[third], data[second]
    for start, text in zip(page_starts(path)[2:], (texts[2], texts[1]), strict=True):
        data[start : start + 200_008] = sized(text)
    path.write_bytes(data)
    rows, error = read_until_error(rt.read_mindrecord(path), rt.DataError)
    assert values(rows) == texts[:1]
    assert_mentions(error, path.name, "records 1 to 1", "out of order")


def test_every_flipped_bit_is_a_data_error(path):
    rows = [{"m": np.full((1, i), 300, "uint16"), "s": "ab", "b": b"c"} for i in range(3)]
    rt.from_sequence(rows).save(path)
    header, data = read_header(path), path.read_bytes()
    places = list(range(8 + int.from_bytes(data[:8], "little")))
    for page in header["page"]:
        start = header["header_size"] + page["page_id"] * header["page_size"]
        places += range(start, start + page["page_size"])
    with open(path, "r+b", buffering=0) as file:
        for at in places:
            for bit in range(8):
                os.pwrite(file.fileno(), bytes([data[at] ^ (1 << bit)]), at)
                with pytest.raises(rt.DataError, match=path.name):
                    ds = rt.read_mindrecord(path, ["s"])
                    [ds[i] for i in range(3)]
            os.pwrite(file.fileno(), data[at : at + 1], at)
    assert_rows(rt.read_mindrecord(path), rows)


def test_a_corrupted_row_takes_its_place_and_spares_the_rest(path, threads):
    texts = [b"row %03d" % i for i in range(300)]
    rt.from_sequence([{"x": text} for text in texts]).save(path)
    path.write_bytes(path.read_bytes().replace(b"row 200", b"row 201"))
    ds = rt.read_mindrecord(path)
    rows, error = read_until_error(ds, rt.DataError)
    assert values(rows) == texts[:200]
    assert_mentions(error, path.name, "record 200", "checksum")
    assert values(ds.skip(201)) == texts[201:]
