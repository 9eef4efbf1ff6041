"""What `on_error="skip"` loses in each kind of file, and what a state knows of each."""

import gzip
import random
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rowtree as rt
import sequence_files as seq
from checks import assert_mentions, assert_resumes, numbers, read_until_error, values

pytestmark = pytest.mark.filterwarnings("ignore:.*bad rows? w")


def assert_keeps(read, path, kept, *facts, name="x", losses=1):
    ds = read(path, on_error="skip")
    iterator = ds.iter_dicts()
    assert values(iterator, name) == kept
    assert len(iterator.skipped) == losses
    assert_mentions(iterator.skipped[0], path.name, *facts)
    assert_resumes(lambda: ds, most_stops=5)
    assert_mentions(read_until_error(read(path, on_error="skip", max_skipped=0), rt.DataError)[1])
    with pytest.raises(rt.DataError):
        list(read(path))
    return ds


def without(count, *lost):
    return [i for i in range(count) if i not in lost]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_line_of_bad_bytes(tmp_path, pack):
    (path := tmp_path / "a.txt").write_bytes(pack(b"a\n\xff\nb\n\xfe"))
    ds = assert_keeps(rt.read_text, path, ["a", "b"], "line 2", name="text", losses=2)
    assert ds.size() == 4
    with pytest.warns(RuntimeWarning, match="2 bad rows"):
        assert ds.build_vocab().tokens() == ["a", "b"]


def test_a_flipped_bit_in_a_mindrecord_row(tmp_path):
    rows = [{"x": i, "t": f"text {i}!"} for i in range(9)]
    path = tmp_path / "a.mindrecord"
    rt.from_sequence(rows).save(path)
    data = path.read_bytes()
    end = data.index(b"text 4!") + 7
    for at in (end - 1, data.index(b"\xa1#", end) + 4):  # In a value, and in the checksum.
        path.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        ds = assert_keeps(rt.read_mindrecord, path, without(9, 4), "record 4")
        assert sorted(values(ds.shuffle())) == without(9, 4)


KEYED = [{"key": i, "value": f"text {i}!"} for i in range(21)]


@pytest.mark.parametrize(
    ("codec", "blocks"), [(None, False), ("GzipCodec", False), ("Lz4Codec", True)]
)
def test_a_bad_text_in_a_sequence_file(tmp_path, codec, blocks):
    rows = [{**row, "value": b"\xff"} if row["key"] == 9 else row for row in KEYED]
    path = seq.write(tmp_path / "a.seq", rows, codec, blocks)
    assert_keeps(rt.read_sequence_file, path, without(21, 9), "record 9", name="key")


def test_damaged_sizes_cost_the_records_up_to_the_next_marker(tmp_path):
    path = seq.write(tmp_path / "a.seq", KEYED)
    data = bytearray(path.read_bytes())
    data[data.index(seq.record(*seq.serialized(KEYED)[9]))] = 0x7F
    path.write_bytes(data)
    ds = assert_keeps(rt.read_sequence_file, path, without(21, *range(9, 14)), "marker", name="key")
    assert sorted(values(ds.shuffle(), "key")) == without(21, *range(9, 14))


def test_a_damaged_block_leaves_a_hole_for_each_record(tmp_path):
    path = seq.write(tmp_path / "a.seq", KEYED, "DefaultCodec", True)
    data = bytearray(path.read_bytes())
    data[data.rindex(seq.MARKER) - 6] ^= 1
    path.write_bytes(data)
    ds = assert_keeps(rt.read_sequence_file, path, without(21, *range(7, 14)), "7 rec", name="key")
    assert ds.size() == 21


@pytest.mark.parametrize(
    ("codec", "blocks"), [(None, False), ("GzipCodec", False), ("GzipCodec", True)]
)
def test_no_damage_to_a_sequence_file_reaches_past_two_markers(tmp_path, codec, blocks):
    path = seq.write(tmp_path / "a.seq", KEYED, codec, blocks)
    data, rng = path.read_bytes(), random.Random(0)
    start = len(seq.header(codec=codec, blocks=blocks))
    second = data.index(seq.MARKER, start + 1)
    for at in range(start, second):
        path.write_bytes(data[:at] + rng.randbytes(1) + data[at + 1 :])
        ds = rt.read_sequence_file(path, on_error="skip")
        assert values(ds, "key")[-14:] == list(range(7, 21))
        assert len(values(ds.skip(ds.size() - 1), "key")) == 1


@pytest.mark.parametrize(
    ("bad", "fact"),
    [
        (b"2,b,extra", "3 cells"),
        (b"two,b", "two"),
        (b'2,"b" c', "quote"),
        (b'2,"b', "quote"),
        (b"2,\xff", "UTF-8"),
    ],
)
@pytest.mark.parametrize("later", [b"c", b'"c\nd"'])
@pytest.mark.parametrize("reader", ["csv", "table"])
def test_a_bad_row_of_cells(tmp_path, bad, fact, later, reader):
    def read(path, **options):
        if reader == "table":
            return rt.read_table(path, "x:int:1,t:str:1", **options)
        return rt.read_csv(path, types={"x": "int64"}, header=True, **options)

    lines = [b"x,t", b"0,a", b"1,a", bad, b"3," + later, b"4,e", b"5,f", b""]
    (path := tmp_path / "a.csv").write_bytes(b"\n".join(lines))
    assert assert_keeps(read, path, without(6, 2), fact).size() == 6


def test_a_bad_time_in_a_csv_file(tmp_path):
    def read(path, **options):
        return rt.read_csv(path, types={"day": "datetime64[D]"}, **options)

    (path := tmp_path / "a.csv").write_text("x,day\n0,soon\n1,2024-01-01\n2,never\n3,2024-01-02\n")
    assert_keeps(read, path, [1, 3], "soon", losses=2)


@pytest.mark.parametrize("lost", [0, 3, 6])
@pytest.mark.parametrize("bad", ['{"x": ', "[1]", '{"x": None}'])
def test_a_bad_json_line(tmp_path, lost, bad):
    lines = [bad if i == lost else f'{{"x": {i}}}' for i in range(7)]
    (path := tmp_path / "a.jsonl").write_text("\n".join(lines))
    ds = rt.read_jsonl(path, on_error="skip")
    iterator = iter(ds)
    assert (values(iterator), len(iterator.skipped), ds.size()) == (without(7, lost), 1, 7)


@pytest.mark.parametrize(
    ("read", "head", "line"), [(rt.read_csv, "x\n", "{}\n"), (rt.read_jsonl, "", '{{"x": {}}}\n')]
)
def test_a_cut_stream_costs_the_rest_of_its_file(tmp_path, read, head, line):
    data = gzip.compress((head + "".join(map(line.format, range(5000)))).encode())
    paths = [tmp_path / "a.gz", tmp_path / "b.gz"]
    paths[0].write_bytes(data[: len(data) // 2])
    paths[1].write_bytes(data)
    iterator = iter(read(paths, on_error="skip"))
    seen = values(iterator)
    assert len(seen) > 6000 and seen == [*range(len(seen) - 5000), *range(5000)]
    assert_mentions(*iterator.skipped, "a.gz", "rest of the file")
    assert values(read_until_error(read(paths), rt.DataError)[0]) == seen[:-5000]


def read_as_table(path, **options):
    return rt.read_table(path, "x:int:1", **options)


@pytest.mark.parametrize("read", [rt.read_parquet, read_as_table])
def test_a_damaged_parquet_page_costs_its_row_group(tmp_path, read):
    path = tmp_path / "a.parquet"
    options = {"compression": None, "use_dictionary": False, "write_page_checksum": True}
    pq.write_table(pa.table({"x": range(30)}), path, row_group_size=10, **options)
    path.write_bytes(path.read_bytes().replace(np.int64([14, 15]).tobytes(), bytes(16)))
    ds = assert_keeps(read, path, without(30, *range(10, 20)), "rows 10 to 19")
    assert values(ds.skip(15).take(7)) == [20, 21]


def test_a_bad_cell_in_a_parquet_table(tmp_path):
    pq.write_table(pa.table({"x": ["0", "one", "2"]}), path := tmp_path / "a.parquet")
    assert_keeps(read_as_table, path, [0, 2], "one")


def test_exports_leave_out_the_holes_and_warn(tmp_path):
    ds = rt.from_numpy({"x": [1, 300, 2]}).map(rt.transforms.Cast("uint8"), on_error="skip")
    with pytest.warns(RuntimeWarning, match="1 bad row"):
        assert pa.table(ds).to_pydict() == {"x": [1, 2]}
    with pytest.warns(RuntimeWarning, match="1 bad row"):
        ds.write_table(tmp_path / "a.tsv")
    assert (tmp_path / "a.tsv").read_text() == "1\n2\n"


def write_lines(head, line):
    return lambda ds, path: path.write_text(head + "".join(map(line.format, values(ds))))


SOURCES = {
    "a.mindrecord": (rt.Dataset.save, rt.read_mindrecord),
    "a.parquet": (rt.Dataset.save, rt.read_parquet),
    "table.parquet": (rt.Dataset.save, read_as_table),
    "a.tsv": (rt.Dataset.write_table, read_as_table),
    "a.csv": (write_lines("x\n", "{}\n"), rt.read_csv),
    "a.jsonl": (write_lines("", '{{"x": {}}}\n'), rt.read_jsonl),
    "a.txt": (write_lines("", "{}\n"), rt.read_text),
    "a.seq": (
        lambda ds, path: seq.write(path, [{"key": x, "value": ""} for x in values(ds)]),
        rt.read_sequence_file,
    ),
}


@pytest.mark.parametrize("name", SOURCES)
def test_a_state_follows_a_copy_of_its_files_and_refuses_others(tmp_path, name):
    write, read = SOURCES[name]
    for folder, ds in {"first": numbers(5), "other": numbers(6).skip(1)}.items():
        (tmp_path / folder).mkdir()
        write(ds, tmp_path / folder / name)
    shutil.copytree(tmp_path / "first", tmp_path / "copy")
    first, copy, other = (iter(read(tmp_path / at / name)) for at in ("first", "copy", "other"))
    next(first)
    copy.load_state_dict(first.state_dict())
    assert len(list(copy)) == 4
    with pytest.raises(ValueError, match="other.* is not the file"):
        other.load_state_dict(first.state_dict())
