"""Sets of MindRecord files that share a folder: what a path opens, and what a save replaces."""

import os
import pickle
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import rowtree as rt
from checks import numbers, values
from mindrecord_files import write
from saving import listing, read_tfrecord


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(files):
    return values(rt.read_mindrecord(files))


def contents():
    return {name: Path(name).read_bytes() for name in listing(".")}


def with_indexes(*names):
    return sorted(name + suffix for name in names for suffix in ("", ".db"))


def write_foreign(names, *, parallel, desc=""):
    """As FileWriter would. Each file's one row is its number."""
    for number, name in enumerate(names):
        place = {} if parallel else {"shard_addresses": names, "shard_id": number}
        schema = [{"desc": desc, "schema": {"x": {"type": "int64"}}}]
        write(Path(name), {}, [bytes(4)], [b"\x81\xa1x" + bytes([number])], schema=schema, **place)


def assert_refused(name, count, fact, **options):
    before = contents()
    for overwrite in (False, True):
        with pytest.raises(FileExistsError, match=fact):
            numbers(3).save(name, count, overwrite=overwrite, **options)
    assert contents() == before


@pytest.mark.parametrize(
    ("old", "old_count", "new", "new_count", "fact"),
    [
        ("train", 4, "train2", 1, "train2' belongs to the set 'train'"),
        ("train", 4, "train2", 2, "train2' belongs to the set 'train'"),
        ("train", 22, "train1", 2, "train1' belongs to the set 'train'"),
        ("train", 1, "train.db", 1, "train.db' belongs to the set 'train'"),
        ("train2", 1, "train", 4, "train2' belongs to the set 'train2'"),
        ("train2", 2, "train", 4, "train2' is the path of the set with 'train20'"),
        ("train1", 3, "train", 12, "train10' belongs to the set 'train1'"),
        ("train.db", 1, "train", 1, "train.db' belongs to the set 'train.db'"),
    ],
)
def test_another_set_is_never_harmed(old, old_count, new, new_count, fact):
    numbers(30).save(old, old_count)
    assert_refused(new, new_count, fact)


def test_nor_is_one_of_another_format_or_a_database():
    numbers(3).save("a1", format="tfrecord")
    assert_refused("a", 2, "a1' is a file that no save to 'a' made")
    numbers(3).save("b", 2)
    assert_refused("b1", 1, "the set 'b'", format="tfrecord")
    with closing(sqlite3.connect("c.db")) as db:
        db.execute("CREATE TABLE mine(x)")
    assert_refused("c", 1, "c.db' is a file that no save")
    write_foreign(["d0", "d1"], parallel=True)
    assert_refused("d1", 1, "the set 'd'")


def test_sets_with_like_names_can_share_a_folder():
    saves = {"x": (12, 4), "x7": (5, 2), "x8": (6, 1), "x2024": (7, 3)}
    for _ in range(2):
        for name, (rows, count) in saves.items():
            numbers(rows).save(name, count, overwrite=True)
    assert [len(read(name)) for name in saves] == [12, 5, 6, 7]


@pytest.mark.parametrize("ours", [True, False])
def test_separate_saves_do_not_make_a_set(ours):
    if ours:
        for name in ("part0", "part1"):
            numbers(1).save(name)
    else:
        write_foreign(["part0", "part1"], parallel=True, desc="mindrecord")
    with pytest.raises(FileNotFoundError):
        read("part")
    numbers(1).save("part", overwrite=True)
    assert len(read("part*")) == 3


def test_files_numbered_by_hand_do_not_make_a_set():
    write_foreign([f"x{number}" for number in range(25)], parallel=True)
    assert (read("x1"), read("x2")) == ([1], [2])
    numbers(1).save("x2", overwrite=True)
    numbers(1).save("x", overwrite=True)
    assert len(read(".")) == 26


def test_a_path_opens_no_set_of_a_longer_name():
    numbers(4).save("x0", 2)
    with pytest.raises(FileNotFoundError):
        read("x")


def test_a_path_with_two_meanings_is_refused():
    numbers(4).save("train", 4)
    os.mkdir("train")
    numbers(2).save("train/train2", 2)
    with pytest.raises(rt.DataError, match="train' is both a folder and.*train0'"):
        read("train")
    assert (read("train/"), read("train0")) == ([0, 1], [0, 1, 2, 3])
    shutil.copytree("train", ".", dirs_exist_ok=True)
    with pytest.raises(rt.DataError, match="train2' is both a file and.*train20'"):
        read("train2")
    assert (read(["train2"]), read("train20")) == ([2], [0, 1])


EVERY_WAY = ["x", "x0", ".", "x*", ["x*"], ["./x0", "x1", "x2"]]


@pytest.mark.parametrize("files", EVERY_WAY, ids=str)
@pytest.mark.parametrize("stranger", ["other rows", "other count", "repeated", "swapped"])
def test_a_shard_out_of_place_is_refused(files, stranger):
    numbers(6).save("x", 3)
    os.mkdir("_other")
    if stranger == "other rows":
        shutil.copy(numbers(7).skip(1).save("_other/x", 3)[1], "x1")
    elif stranger == "other count":
        shutil.copy(numbers(6).save("_other/x", 2)[1], "x1")
    elif stranger == "repeated":
        shutil.copy("x2", "x1")
    else:
        for old, new in [("x1", "t"), ("x2", "x1"), ("t", "x2")]:
            os.rename(old, new)
    with pytest.raises(rt.DataError, match="is not shard . of the save"):
        read(files)


@pytest.mark.parametrize("files", [".", "x*", ["x*"]], ids=str)
@pytest.mark.parametrize("lost", ["x0", "x1", "x2"])
@pytest.mark.parametrize("ours", [True, False])
def test_a_lost_shard_is_missed(files, lost, ours):
    numbers(3).save("x", 3) if ours else write_foreign(["x0", "x1", "x2"], parallel=False)
    os.remove(lost)
    with pytest.raises(FileNotFoundError, match=f"{lost}'.*as a list"):
        read(files)
    assert len(read([name for name in ("x0", "x1", "x2") if name != lost])) == 2


def test_a_lost_or_damaged_shard_of_a_parallel_set_is_missed():
    write_foreign(["x0", "x1", "x2", "x3"], parallel=True)
    Path("x3").write_text("damaged")
    with pytest.raises(rt.DataError, match="x3'"):
        read("x")
    os.remove("x1")
    with pytest.raises(FileNotFoundError, match="x1'"):
        read("x")


@pytest.mark.parametrize("files", [".", "x*", ["x*"]], ids=str)
def test_matches_come_in_the_order_saved(files):
    numbers(12).save("x", 12)
    assert read(files) == list(range(12))


def test_parts_of_sets_and_several_sets_still_read():
    for folder, rows in {"a": numbers(3), "b": numbers(6).skip(3)}.items():
        os.mkdir(folder)
        rows.save(f"{folder}/x", 3)
    assert read("*/x*") == list(range(6))
    assert (read("a/x[02]"), read(["a/x0", "b/x1", "a/x0"])) == ([0, 2], [0, 4, 0])
    assert values(pickle.loads(pickle.dumps(rt.read_mindrecord("a/x[02]")))) == [0, 2]
    for shard in range(3):
        os.rename(f"b/x{shard}", f"a/y{shard}")
    assert read("a") == list(range(6))


@pytest.mark.parametrize("parallel", [True, False])
@pytest.mark.parametrize("names", [["x0", "x1", "x2"], [f"x{i:02}" for i in range(11)]])
def test_overwriting_removes_a_set_of_file_writer(names, parallel):
    write_foreign(names, parallel=parallel)
    write_foreign(["x7"], parallel=True)
    write_foreign(["x50", "x51"], parallel=False)
    with pytest.raises(FileExistsError, match="pass overwrite=True"):
        numbers(2).save("x")
    numbers(2).save("x", 2, overwrite=True)
    assert listing(".") == [*with_indexes("x0", "x1"), "x50", "x51", "x7"]


@pytest.mark.parametrize("name", ["x", "a\tb", "\u540d[1]"])
@pytest.mark.parametrize("shards", [[3], [0, 3], range(4)], ids=str)
@pytest.mark.parametrize("left", [None, b"", b"damaged", bytes(100)], ids=range(4))
def test_overwriting_removes_a_damaged_set(name, shards, left):
    paths = numbers(8).save(name, 4)
    for shard in shards:
        os.remove(paths[shard]) if left is None else Path(paths[shard]).write_bytes(left)
    assert read(numbers(2).save(name, 2, overwrite=True)) == [0, 1]
    assert listing(".") == with_indexes(*paths[:2])


def test_overwriting_removes_a_lone_index_and_a_cut_shard():
    numbers(2).save("x")
    os.remove("x")
    numbers(8).save("x", 12, overwrite=True)
    assert "x.db" not in listing(".")
    for shard in range(12):
        os.truncate(f"x{shard}", 5000) if shard == 3 else os.remove(f"x{shard}")
    numbers(2).save("x", overwrite=True)
    assert listing(".") == with_indexes("x")


@pytest.mark.parametrize("name", [f"a{c}b" for c in "\\:*?\"<>|`&;'"] + [" a", "a "])
def test_a_name_that_mindspore_cannot_open_is_refused(name):
    with pytest.raises(ValueError, match="MindSpore cannot open"):
        numbers(2).save(name)
    assert listing(".") == []
    assert values(read_tfrecord(numbers(2).save(name, format="tfrecord"))) == [0, 1]
