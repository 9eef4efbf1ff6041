"""`rowtree verify` lists every fault, and never calls damaged data fine."""

import gzip
import os
import zlib
from pathlib import Path

import numpy as np
import pytest

import images
import rowtree as rt
import sequence_files
import tfrecord_writer as tfrecord
from commands import output, put, run
from paths import SAMPLES

pytestmark = pytest.mark.usefixtures("here")


def faults(*words, status=1):
    """The lines above the verdict."""
    outcome = run("verify", *words)
    assert outcome.status == status and "no damage" not in outcome.out, outcome
    lines = [line for line in outcome.out.splitlines() if not line.startswith("note: ")]
    return lines[:-1]


def flip(path, place):
    data = bytearray(Path(path).read_bytes())
    data[data.index(place) if isinstance(place, bytes) else place] ^= 0x40
    Path(path).write_bytes(data)


def unpacks_alike(changed, whole):
    """Some bits of a compressed stream mean nothing, such as its time and its padding."""
    try:
        return zlib.decompress(changed, 47) == zlib.decompress(whole, 47)
    except zlib.error:
        return False


def save(name, num_files=1):
    texts = [f"<row {number}>" for number in range(6)]
    return rt.from_numpy({"x": np.arange(6), "text": texts}).save(name, num_files)


@pytest.mark.parametrize("name", ["a.tfrecord", "a.mindrecord"])
def test_each_damaged_record_of_each_file(name):
    first, _, last = save(name, 3)
    assert output("verify", name).startswith("no damage found: read 6 good rows from 3 files")
    for path, row in [(first, b"<row 0>"), (first, b"<row 1>"), (last, b"<row 5>")]:
        flip(path, row)
    for given in (name, ".", "a*"):
        found = faults(given)
        assert len(found) == 3
        for line, path, place in zip(found, [first, first, last], [0, 1, 1], strict=True):
            assert path in line and f"record {place}" in line


def test_more_faults_than_a_reader_would_skip():
    assert len(faults(put("a.txt", b"\xff\n" * 1500))) == 1500


@pytest.mark.parametrize("compression", tfrecord.COMPRESSORS)
@pytest.mark.parametrize("name", ["a.tfrecord", "a"])
def test_any_changed_byte_of_a_tfrecord_file(name, compression):
    whole = tfrecord.write(Path(name), [{"x": 1}, {"x": 2}], compression).read_bytes()
    for place in range(0, len(whole), 3):
        flip(put(name, whole), place)
        assert unpacks_alike(Path(name).read_bytes(), whole) or faults(name)


@pytest.mark.parametrize("name", ["a.tfrecord", "a.tfrecord.gz", "a.mindrecord", "a.parquet"])
def test_a_cut_file(name):
    whole = Path(save(name)[0]).read_bytes()
    for size in (3, 30, len(whole.rstrip(b"\0")) - 5):
        assert faults(put(name, whole[:size]))


def test_a_damaged_header_hides_no_other_shard():
    paths = save("set", 3)
    flip(paths[0], 20)
    flip(paths[2], b"<row 5>")
    for given in (["set"], [paths[1]], ["set*"], paths):
        told = "\n".join(faults(*given))
        assert "set0', header" in told and "set2', record 1" in told


@pytest.mark.parametrize("name", ["a.tfrecord", "a.mindrecord", "a.parquet"])
def test_a_missing_shard(name):
    first, lost, last = save(name, 3)
    os.remove(lost)
    for given in (["."], [first, last]):
        [fault] = faults(*given)
        assert lost in fault
    assert lost in run("verify", name).out


def test_it_goes_on_after_any_fault_and_mixes_formats():
    put("d/a.csv", "x,y\n1,2\n1,2,3\n4,5\n")
    put("d/b.jsonl", '{"x": 1}\n{"x": \n')
    put("d/c", gzip.compress(b"line\n" * 9)[:12])
    put("d/d", b"\0" * 99)
    put("d/e.txt", "fine\n")
    flip(save("d/f.parquet")[0], b"<row 0>")
    told = "\n".join(faults("missing", "d"))
    assert all(
        name + "'" in told for name in ["missing", "a.csv", "b.jsonl", "c", "d", "f.parquet"]
    )
    assert "e.txt" not in told
    assert faults("missing", "d/e.txt", status=3)


def test_json_that_describes_a_folder_is_no_damage():
    save("a.tfrecord")
    put("features.json", '{\n  "rows": 6\n}\n')
    assert "'./features.json' is taken to describe" in output("verify", ".")


def test_an_emptied_part_of_a_folder():
    sequence_files.write(Path("part-0"), [{"key": 1, "value": "a"}])
    assert "part-1" in faults(".", put("part-1", b""))[0]


def test_a_feature_that_comes_late_is_decoded_too():
    cut_number = tfrecord.field(tfrecord.INT64, tfrecord.field(1, b"\x80"))
    late = tfrecord.field(1, tfrecord.entry("late", cut_number))
    put("a", tfrecord.record(tfrecord.example({"x": 1})) * 1001 + tfrecord.record(late))
    [fault] = faults("a")
    assert "record 1001" in fault


def test_images_are_decoded():
    bmp = images.encode(images.picture(), "BMP")
    files = {"a/good.jpg": images.jpeg(), "a/cut.jpg": images.jpeg()[:-200], "b/cut.bmp": bmp[:99]}
    images.write_tree(Path("pets"), files)
    first, second = faults("pets")
    assert "a/cut.jpg" in first and "b/cut.bmp" in second


def test_it_says_what_it_cannot_see():
    assert "no checksums" in output("verify", SAMPLES / "mindrecord/text.mindrecord")
    assert "no checksums" not in output("verify", save("ours")[0])
    assert "no checksums" in output("verify", SAMPLES / "sequencefile/spark_dir")
    assert "no checksums" in output("verify", put("a.csv", "x,y\n1,2\n"))
    assert "not named" in output("verify", "a.csv", "--schema", "x:int:1")
    assert "a cut between two" in output("verify", save("a.tfrecord")[0])
    assert "'b.tfrecord' has no rows" in output("verify", put("b.tfrecord", b""))
