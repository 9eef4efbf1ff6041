"""`cache(path)`."""

import json
import os
import shutil
import signal
import threading
import time
import warnings

import numpy as np
import pytest

import rowtree as rt
from checks import assert_resumes, assert_rows, finish_script, numbers, start_script, values
from paths import ROOT

SCALE = 2


def scaled(x):
    return x * SCALE


def caches(folder):
    return sorted(path.parent for path in folder.glob("*/cache.json"))


def assert_rebuilt(build, folder, expected, reason):
    count = len(caches(folder))
    with pytest.warns(RuntimeWarning, match=reason):
        assert values(build().cache(folder)) == expected
    assert len(caches(folder)) == count + 1


def test_the_rows_come_back_indexed(tmp_path):
    def rich(row):
        x = int(row["x"])
        turns = [{"role": "user", "n": x}]
        return {"x": x, "ids": np.arange(x % 4, dtype="int32"), "note": "é" * x or None, "m": turns}

    ds = numbers(50).filter(lambda x: x != 7, "x").map(rich)
    cached = ds.cache(tmp_path)
    assert_rows(cached, ds)
    assert len(cached) == 49 and cached[7]["x"] == 8
    assert len(cached.shuffle(seed=0).pack("ids", 8)) == ds.pack("ids", 8).size()
    assert_resumes(lambda: ds.cache(tmp_path).shuffle(seed=0), most_stops=3)
    assert len(caches(tmp_path)) == 1


def test_other_files_and_steps_make_another_cache(tmp_path):
    path, folder = tmp_path / "a.jsonl", tmp_path / "cache"
    path.write_text('{"x": 1}\n{"x": 2}\n')
    assert values(rt.read_jsonl(path).cache(folder)) == [1, 2]
    moved = shutil.copy(path, tmp_path / "b.jsonl")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        rt.read_jsonl(moved).cache(folder)
    path.write_text('{"x": 1}\n{"x": 3}\n')
    assert_rebuilt(lambda: rt.read_jsonl(path), folder, [1, 3], "a file that it reads has changed")
    assert_rebuilt(lambda: rt.read_jsonl(path).take(1), folder, [1], r"take\(1\)")


def test_a_change_to_a_function_is_noticed(tmp_path, monkeypatch):
    def adding(amount):
        return lambda: numbers(2).map(lambda x: scaled(x) + amount, "x")

    assert values(adding(1)().cache(tmp_path)) == [1, 3]
    assert_rebuilt(adding(2), tmp_path, [2, 4], "'amount' in .* has changed")
    monkeypatch.setitem(globals(), "SCALE", 3)
    assert_rebuilt(adding(2), tmp_path, [2, 5], "'SCALE' in scaled has changed")
    monkeypatch.setattr(scaled, "__code__", (lambda x: x - SCALE).__code__)
    assert_rebuilt(adding(2), tmp_path, [-1, 0], "the code of scaled has changed")


def test_a_change_to_a_file_that_a_function_names_is_noticed(tmp_path):
    table = tmp_path / "amount.txt"

    def build():
        return numbers(2).map(lambda x: x + int(table.read_text()), "x")

    table.write_text("1")
    assert values(build().cache(tmp_path / "cache")) == [1, 2]
    table.write_text("5")
    assert_rebuilt(build, tmp_path / "cache", [5, 6], "amount.txt' has changed")


def test_what_cannot_be_seen_needs_a_version(tmp_path):
    answers = (x for x in range(100))
    ds = numbers(2).map(lambda _: next(answers), "x", workers=1)
    with pytest.raises(TypeError, match="generator.*version='1'"):
        ds.cache(tmp_path)
    first = values(ds.cache(tmp_path, version="1"))
    assert values(ds.cache(tmp_path, version="1")) == first
    with pytest.warns(RuntimeWarning, match="version"):
        assert values(ds.cache(tmp_path, version="2")) != first


def test_a_lock_or_an_unrelated_attribute_changes_nothing(tmp_path):
    class Options:
        pass

    for rank in range(2):
        options, lock = Options(), threading.Lock()
        options.rank, options.scale = rank, 3
        numbers(2).map(lambda x: lock and x * options.scale, "x").cache(tmp_path)  # noqa: B023
    assert len(caches(tmp_path)) == 1


BUILD = """
    def slow(x):
        os.write(1, b"." if x == 0 else b"")
        time.sleep(float(os.environ.get("PAUSE", 0)))
        return x + 1

    os.environ["PAUSE"] = sys.argv[2]
    print(sum(int(row["x"]) for row in numbers(20).map(slow, "x").cache(sys.argv[1])))
"""


def test_ranks_that_start_together_build_it_once(tmp_path):
    ranks = [start_script(BUILD, tmp_path, 0.05) for _ in range(3)]
    assert sorted(finish_script(rank)[0] for rank in ranks) == [".210\n", "210\n", "210\n"]


def test_a_killed_build_is_never_read(tmp_path):
    killed = start_script(BUILD, tmp_path, 5)
    assert killed.stdout.read(1) == "."
    time.sleep(0.1)
    killed.kill()
    finish_script(killed, -signal.SIGKILL)
    assert caches(tmp_path) == []
    assert finish_script(start_script(BUILD, tmp_path, 0))[0] == ".210\n"
    assert not list(tmp_path.rglob("attempt-*"))


def test_damage_is_named_with_a_remedy_that_works(tmp_path):
    numbers(100).cache(tmp_path)
    [folder] = caches(tmp_path)
    os.truncate(folder / "rows.arrow", 100)
    with pytest.raises(rt.DataError, match="remove that folder"):
        numbers(100).cache(tmp_path)
    shutil.rmtree(folder)
    assert len(numbers(100).cache(tmp_path)) == 100
    manifest = folder / "cache.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "version": 2}))
    with pytest.raises(rt.DataError, match="upgrade rowtree"):
        numbers(100).cache(tmp_path)


@pytest.mark.parametrize(
    ("ds", "fact"),
    [
        (numbers(4).repeat(), "endless"),
        (numbers(4).shuffle(seed=0), "freeze=True"),
        (numbers(4).batch(2).distribute(2, 0), "before batch and distribute"),
    ],
)
def test_refusals(ds, fact, tmp_path):
    with pytest.raises(ValueError, match=fact):
        ds.cache(tmp_path)


def test_a_cache_of_version_1_is_found_and_read(tmp_path):
    shutil.copytree(ROOT / "tests/samples/cache-1", tmp_path / "cache")
    before = caches(tmp_path / "cache")
    assert values(numbers(10).skip(7).cache(tmp_path / "cache")) == [7, 8, 9]
    assert caches(tmp_path / "cache") == before


@pytest.mark.filterwarnings("ignore")
def test_a_cache_that_skipped_rows_does_not_serve_a_pipeline_that_raises(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"x": 1}\nbad\n{"x": 2}\n')
    assert len(rt.read_jsonl(path, on_error="skip").cache(tmp_path / "cache")) == 2
    with pytest.raises(rt.DataError, match="line 2"):
        rt.read_jsonl(path).cache(tmp_path / "cache")


@pytest.mark.filterwarnings("ignore")
def test_a_file_without_a_suffix_is_watched(tmp_path, monkeypatch):
    def times(x):
        with open("factor") as file:
            return x * int(file.read())

    monkeypatch.chdir(tmp_path)
    for factor in (2, 3):
        (tmp_path / "factor").write_text(str(factor))
        assert rt.from_numpy({"x": [1]}).map(times, "x").cache("cache")[0]["x"] == factor
