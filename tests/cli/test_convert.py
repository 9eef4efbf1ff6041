"""`rowtree convert` keeps everything, or says what it does not."""

import datetime
import decimal
import os
import shlex
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import images
import rowtree as rt
import tfrecord_writer as tfrecord
from commands import columns, failure, output, put, rows, run
from paths import SAMPLES

pytestmark = pytest.mark.usefixtures("here")


def notes(*words):
    outcome = run("convert", *words)
    assert outcome.status == 0, outcome
    return outcome.err


@pytest.mark.parametrize("target", ["out", "out.parquet", "out.tfrecord.gz", "out.arrow"])
@pytest.mark.parametrize("sample", ["scalars.tfrecord", "ragged_zlib.tfrecord.zz"])
def test_rows_come_through(sample, target):
    assert (
        len(output("convert", SAMPLES / "tfrecord" / sample, target, "--num-files", 2).splitlines())
        == 2
    )
    assert rows(target) == rows(SAMPLES / "tfrecord" / sample) != []
    assert "--overwrite" in failure(3, "convert", SAMPLES / "tfrecord" / sample, target)
    assert output("convert", SAMPLES / "tfrecord" / sample, target, "--overwrite") == target + "\n"


def test_late_features_and_late_lengths_are_kept():
    usual = {"fixed": [1, 300, -1], "grows": [1.0], "label": 1}
    last = {**usual, "grows": [1.0, 2.0], "late": b"x"}
    put("a.tfrecord", tfrecord.record(tfrecord.example(usual)) * 1500)
    tfrecord.write(Path("b.tfrecord"), [tfrecord.example(last, {"steps": [[1, 2], [3]]})], "gzip")
    assert "'late' is missing from 1,500 records" in notes("*.tfrecord", "out")
    steps = {"steps": [[1, 2], [3, 0]], "steps_lengths": [2, 1]}
    assert rows("out")[-1] == {**last, "late": ["x"], **steps}
    saved = rt.read_mindrecord("out").project(["fixed", "label"]).batch(2, drop_remainder=True)
    assert saved.output_shapes() == {"fixed": (2, 3), "label": (2,)}


def test_a_key_given_twice_does_not_pass_for_two_records():
    twice = tfrecord.example({"x": 1}) * 2
    tfrecord.write(Path("a"), [twice, {"y": 2}])
    assert rows("a") == [{"x": [1], "y": []}, {"x": [], "y": [2]}]


def test_features_that_are_always_empty_keep_their_names():
    tfrecord.write(Path("a"), [tfrecord.example({"none": None, "empty": []}, {"steps": []})])
    assert list(columns("a")) == ["empty", "none", "steps", "steps_lengths"]


def test_features_that_make_no_column_are_refused():
    unnamed = tfrecord.field(1, tfrecord.field(1, b"\xff") + tfrecord.field(2, tfrecord.feature(1)))
    for record, fault in [
        (tfrecord.example({"x": 1}, {"x": [[1]]}), "both a feature and a feature list"),
        (tfrecord.field(1, unnamed), "not UTF-8"),
        (tfrecord.example({"x": 0.5}), "it holds floats"),
    ]:
        tfrecord.write(Path("a"), [{"x": 1, "y": 1}, record])
        assert fault in failure(1, "convert", "a", "out")
        assert os.listdir() == ["a"]
        assert rows("a", "--columns", "y") == [{"y": [1]}, {"y": []}]


def test_damage_stops_it_unless_it_may_skip():
    words = [SAMPLES / "tfrecord" / "bad_crc.tfrecord", "out"]
    assert "record 6" in failure(1, "convert", *words)
    assert "--max-skipped 0" in failure(1, "convert", *words, "--on-error=skip", "--max-skipped=0")
    assert os.listdir() == []
    assert "1 bad row was skipped" in notes(*words, "--on-error", "skip")
    assert [row["id"] for row in rows("out")][5:7] == [5, 7]


def test_what_tfrecord_cannot_hold_is_refused_or_told():
    rt.from_numpy({"x": [0.1], "m": np.ones((1, 2, 3), "int8")}).save("a")
    assert "--type NAME=float32" in failure(2, "convert", "a", "out.tfrecord")
    assert "m:int8:2x3" in notes("a", "out.tfrecord", "--type", "x=float32")
    assert "feature lists become plain" in notes(
        SAMPLES / "tfrecord" / "sequence.tfrecord", "flat.tfrecord"
    )


@pytest.mark.parametrize("target", ["out.csv", "out.CSV.gz", "out.tsv"])
def test_a_table_is_read_back_by_the_schema_that_it_tells(target):
    rt.from_numpy({"m": np.arange(12).reshape(2, 2, 3), "s": ['"a,b"', ""]}).save("a")
    flags = shlex.split(notes("a", target).partition("read it with")[2])
    assert rows(target, *flags) == rows("a")


def test_ragged_features_come_back_from_csv():
    flags = shlex.split(
        notes(SAMPLES / "tfrecord" / "sequence.tfrecord", "a.csv").partition("read it with")[2]
    )
    assert rows("a.csv", *flags) == rows(SAMPLES / "tfrecord" / "sequence.tfrecord")


def test_csv_has_a_header():
    text = 'name,"x, y"\nfirst,1.5\n"b, c",2.0\n'
    notes(put("a.csv", text), "a.parquet")
    notes("a.parquet", "out.csv")
    assert Path("out.csv").read_text() == text
    rt.from_numpy({"cube": np.ones((1, 2, 2, 2))}).save("cubes")
    refusal = failure(2, "convert", "cubes", "cubes.csv")
    assert "--columns" in refusal and "map(" not in refusal


def test_the_columns_of_partitions_are_kept_or_told_to_be_lost():
    table = pa.table({"x": [1, 2], "day": ["a", "b"]})
    pq.write_to_dataset(table, "t", partition_cols=["day"])
    assert notes("t", "out1") == ""
    assert rows("out1") == table.to_pylist()
    put("u/day=a/a.jsonl", '{"x": 1}\n')
    assert "'day' is lost" in notes("u/*/*", "out2")


@pytest.mark.parametrize("target", ["out.jsonl", "out.jsonl.zst", "out.arrow", "out.parquet"])
def test_nulls_and_objects_come_through(target):
    put("a.jsonl", '{"n": 1, "chat": [{"role": "user"}]}\n{"n": null, "chat": []}\n')
    assert notes("a.jsonl", target, "--num-files", 2) == ""
    assert rows(target) == [{"n": 1, "chat": [{"role": "user"}]}, {"n": None, "chat": []}]


def test_what_reading_changes_is_told():
    noon = datetime.datetime(2024, 5, 1, 12, tzinfo=datetime.timezone.utc)
    table = {"d": [decimal.Decimal("0.10")], "t": [noon], "x": [1.0]}
    pq.write_table(pa.table(table), "a.parquet")
    told = notes("a.parquet", "out1")
    assert all(fact in told for fact in ["decimals of 'd'", "times of 't'"])
    assert notes("a.parquet", "out2", "--columns", "x") == ""
    assert "times of" not in notes("a.parquet", "out3.arrow")
    assert pa.ipc.open_file("out3.arrow").read_all()["t"].to_pylist() == [noon]
    images.write_tree(Path("pets"), {"cat/1.jpg": images.jpeg(), "dog/1.jpg": images.jpeg(1)})
    assert "'cat', 'dog'" in notes("pets", "out4")
    assert rt.read_mindrecord("out4")[1] == {"image": images.jpeg(1), "label": 1}


def test_numbers_that_stay_text_are_told():
    put("a.csv", "id,price,name\n1,2.5,a\n2,3.5,b\nTotal,6,7\n")
    [told] = notes("a.csv", "out1").splitlines()
    assert "'id' holds mostly numbers" in told and "'Total'" in told
    assert notes("a.csv", "out2", "--type", "id=str") == ""


@pytest.mark.parametrize("name", ["a.tfrecord", "a.mindrecord"])
def test_a_missing_shard_is_told(name):
    first, lost, last = rt.from_numpy({"x": np.arange(3)}).save(name, num_files=3)
    os.remove(lost)
    assert lost in notes(first, last, "out")


def test_a_name_never_belies_its_format():
    put("a.txt", "a\n")
    assert "'.jsonl'" in failure(2, "convert", "a.txt", "out.json")
    assert "--to" in failure(2, "convert", "a.txt", "out.npz")
    output("convert", "a.txt", "out.npz", "--to", "parquet")
    assert pq.read_table("out.npz").to_pydict() == {"text": ["a"]}
