"""Round trips through MindRecord, and its checksums."""

import gzip
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import rowtree as rt
from checks import assert_mentions, assert_rows, numbers, read_until_error, run_script, values
from mindrecord_files import read_header, varied_rows

FROZEN = Path(__file__).parent / "samples" / "rowtree" / "version_1.mindrecord.gz"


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
@pytest.mark.parametrize("sized", [True, False])
def test_every_kind_of_value_comes_back(sized, num_files, path, threads):
    ds = rt.from_sequence(list(varied_rows())) if sized else rt.from_generator(varied_rows)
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


@pytest.mark.parametrize("rows", [3000, 400_000])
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
    assert len(first) < 50 << 10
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


def test_a_shard_of_another_save_is_refused(tmp_path):
    for folder, ds in {"a": numbers(4), "b": numbers(5).skip(1)}.items():
        (tmp_path / folder).mkdir()
        ds.save(tmp_path / folder / "x", 2)
    shutil.copy(tmp_path / "b/x1", tmp_path / "a/x1")
    with pytest.raises(rt.DataError, match="x1' is not shard 1 of the save"):
        rt.read_mindrecord(tmp_path / "a/x")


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
