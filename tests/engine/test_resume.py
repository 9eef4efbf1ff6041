"""Saved states. The property test resumes every kind of pipeline; these are the other promises."""

import functools
import itertools
import json
import shutil

import numpy as np
import pytest

import rowtree as rt
from checks import (
    Counted,
    assert_mentions,
    assert_resumes,
    assert_rows,
    numbers,
    run_script,
    streamed_numbers,
    values,
)
from paths import SAMPLES
from tfrecord_writer import write

FEATURES = {"x": rt.Feature("int64")}
SAVED = SAMPLES / "states"


def add_noise(x, rng):
    return x + rng.random()


def state_after(ds, steps, epochs=1):
    iterator = ds.iter_dicts(epochs)
    for _ in range(steps):
        next(iterator)
    return iterator.state_dict()


def resumed(ds, state, epochs=1):
    iterator = ds.iter_dicts(epochs)
    iterator.load_state_dict(state)
    return iterator


def refusal(ds, state):
    with pytest.raises(ValueError) as caught:
        resumed(ds, state)
    return caught.value


def write_numbers(path, numbers):
    return write(path, [{"x": np.int64(i)} for i in numbers])


class Watched:
    def __init__(self, size):
        self.size, self.asked = size, []

    def __len__(self):
        return self.size

    def __getitem__(self, i):
        self.asked.append(i)
        return {"x": i}


def test_drawn_seeds_travel_with_the_state():
    def build():
        parts = [numbers(9).shuffle(), numbers(20).shuffle(4).map(add_noise, "x", rng=True)]
        parts[0] = parts[0].map(rt.transforms.Cast("float64"))
        return rt.mix(parts, [1, 1], until="first").batch(3)

    assert_resumes(build)


def test_in_a_new_process(tmp_path):
    ds = numbers(50).shuffle().batch(4)
    iterator = ds.iter_dicts(epochs=2)
    for _ in range(15):
        next(iterator)
    code = """
        import json
        rt.set_num_threads(1)
        iterator = numbers(50).shuffle().batch(4).iter_dicts(epochs=2)
        iterator.load_state_dict(json.loads(sys.argv[1]))
        print([row["x"].tolist() for row in iterator])
    """
    assert run_script(code, json.dumps(iterator.state_dict())) == str(values(iterator))


INDEXED = {
    "plain": lambda ds: ds,
    "full shuffle": lambda ds: ds.shuffle(seed=0),
    "buffer": lambda ds: ds.shuffle(100, seed=0),
    "buffer over repeat": lambda ds: ds.repeat().shuffle(100, seed=0),
    "repeat over buffer": lambda ds: ds.shuffle(100, seed=0).repeat(2),
    "zip": lambda ds: rt.zip([ds, numbers(5000, "y")]).shuffle(100, seed=0),
    "concat": lambda ds: rt.concat([numbers(10), ds]).skip(5),
    "shard": lambda ds: ds.shard(1, 0).map(abs, "x"),
    "split": lambda ds: ds.split([0.9, 0.1], seed=0)[0],
    "batched map": lambda ds: ds.map(abs, "x", batched=True, batch_size=10),
}


@pytest.mark.parametrize("name", INDEXED)
def test_an_indexed_pipeline_reads_no_skipped_row(name):
    def build(source):
        return INDEXED[name](rt.from_sequence(source)).take(4400).batch(10)

    rows = list(build(Watched(5000)))
    source = Watched(5000)
    iterator = resumed(build(source), state_after(build(Watched(5000)), 400))
    assert_rows(iterator, rows[400:])
    assert len(source.asked) <= 1100
    assert not set(source.asked) & {x for row in rows[1:400] for x in row["x"] if x > 9}


def test_far_into_an_endless_run():
    ds = numbers(1000).shuffle(seed=0).repeat().shuffle(50, seed=1).batch(8)
    state = state_after(ds, 0) | {"rows": 10**12}
    assert values([next(resumed(ds, state))]) == values([ds[10**12]])


def test_a_streamed_replay_shows_progress(capsys):
    code = """
        def slowly():
            for i in range(100):
                time.sleep(0.01)
                yield {"x": i}
        iterator = rt.from_generator(slowly).iter_dicts()
        sys.stderr = sys.stdout
        iterator.load_state_dict(iterator.state_dict() | {"rows": 90}, progress=True)
        print("\\nnext:", next(iterator)["x"])
    """
    assert_mentions(run_script(code), "resume:", " rows", "next: 90")


def test_a_stream_that_has_become_shorter_is_refused():
    state = state_after(streamed_numbers(10), 8)
    assert_mentions(refusal(streamed_numbers(7), state), "row 8 of epoch 0", "fewer")
    assert list(resumed(streamed_numbers(8), state)) == []


def test_the_state_is_small_whatever_the_pipeline(tmp_path):
    paths = [write_numbers(tmp_path / f"{'名' * 60}{i:03}", [i]) for i in range(500)]
    ds = rt.read_tfrecord(paths, FEATURES).shuffle().rename({"x": "名" * 200})
    for _ in range(300):
        ds = ds.map(rt.transforms.Cast("int64"), "名" * 200)
    state = state_after(ds, 3)
    assert len(json.dumps(state)) < 4096
    assert_mentions(refusal(ds.take(5), state), "303 steps", "304")


@pytest.mark.parametrize(
    ("other", "facts"),
    [
        (lambda: numbers(20).shuffle(seed=1).batch(5), ["batch(4)", "batch(5)"]),
        (lambda: numbers(20).shuffle(seed=2).batch(4), ["seed=1", "seed=2"]),
        (lambda: numbers(20).shuffle().batch(4), ["seed=1", "shuffle()"]),
        (lambda: numbers(21).shuffle(seed=1).batch(4), ["20 rows", "21 rows"]),
        (lambda: numbers(20).shuffle(seed=1), ["3 steps", "batch(4)"]),
        (lambda: numbers(20).shuffle(seed=1).batch(4).take(3), ["take(3)"]),
        (lambda: rt.from_numpy({"x": -np.arange(20)}).shuffle(seed=1).batch(4), ["checksum"]),
    ],
)
def test_another_pipeline_is_refused(other, facts):
    state = state_after(numbers(20).shuffle(seed=1).batch(4), 2)
    assert_mentions(refusal(other(), state), "another pipeline", *facts)


def test_changed_files_are_refused_and_moved_ones_are_not(tmp_path):
    first, moved = tmp_path / "first", tmp_path / "moved"
    first.mkdir()
    for name in "abc":
        write_numbers(first / name, range(10, 20))
    state = state_after(rt.read_tfrecord(first, FEATURES), 25)
    shutil.copytree(first, moved, copy_function=shutil.copyfile)
    assert values(resumed(rt.read_tfrecord(moved, FEATURES), state)) == [15, 16, 17, 18, 19]

    write_numbers(moved / "b", range(20, 30))
    assert (moved / "b").stat().st_size == (first / "b").stat().st_size
    assert_mentions(refusal(rt.read_tfrecord(moved, FEATURES), state), moved / "b")
    (moved / "b").unlink()
    assert_mentions(refusal(rt.read_tfrecord(moved, FEATURES), state), "3 files", "reads 2")
    other_type = rt.read_tfrecord(first, {"x": rt.Feature("int32")})
    assert_mentions(refusal(other_type, state), "int64", "int32")


def test_options_that_leave_the_rows_alone_may_change():
    def fail_at_5(x):
        return x + 0 // int(x - 5)

    iterator = numbers(8).map(fail_at_5, "x").iter_dicts()
    with pytest.raises(ZeroDivisionError):
        list(iterator)
    patient = numbers(8).map(fail_at_5, "x", workers=3, on_error="skip")
    with pytest.warns(RuntimeWarning):
        assert values(resumed(patient, iterator.state_dict())) == [6, 7]


@pytest.mark.parametrize(
    ("change", "fact"),
    [
        ({"version": 3}, "upgrade"),
        ({"version": None}, "'version'"),
        ({"rows": -1}, "'rows'"),
        ({"rows": 2**70}, "'rows'"),
        ({"rows": 2**63 - 1}, "no run gets to"),
        ({"epoch": 2**63 - 1}, "no run gets to"),
        ({"finished": True, "epoch": 1, "rows": 1}, "no run ends at"),
        ({"epoch": "1"}, "'epoch'"),
        ({"seeds": [None]}, "seeds"),
        ({"pipeline": {}}, "'steps'"),
        ({"pipeline": []}, "'pipeline'"),
        ({"epoch": 3, "rows": 1}, "more epochs"),
    ],
)
def test_a_bad_state_is_refused_and_changes_nothing(change, fact):
    iterator = numbers(3).iter_dicts()
    next(iterator)
    with pytest.raises(ValueError, match=fact):
        iterator.load_state_dict(iterator.state_dict() | change)
    assert values(iterator) == [1, 2]


def test_an_iterator_goes_back_even_after_its_end_or_an_error():
    failing = Counted(lambda x: x + 0 // (failing.calls - 1))
    iterator = numbers(4).map(failing, "x").iter_tuples()
    start = iterator.state_dict()
    with pytest.raises(ZeroDivisionError):
        next(iterator)
    for _ in range(2):
        iterator.load_state_dict(start)
        assert list(iterator) == [(0,), (1,), (2,), (3,)]
    iterator.close()
    assert iterator.state_dict()["finished"]
    with pytest.raises(rt.Error, match="closed"):
        iterator.load_state_dict(start)


def test_the_epochs_are_counted_from_where_the_run_began():
    ds = numbers(4).shuffle(seed=0)
    iterator = ds.iter_dicts(epochs=2, start_epoch=5)
    for _ in range(3):
        next(iterator)
    state, rest = iterator.state_dict(), values(iterator)
    assert values(resumed(ds, state, epochs=2)) == rest
    assert values(itertools.islice(resumed(ds, state, epochs=None), 6))[:5] == rest
    assert [len(list(rows)) for rows in resumed(ds, state, epochs=2).by_epoch()] == [1, 4]


def test_the_end_of_an_epoch_is_not_the_end_of_an_endless_run(source):
    ds = source(3)
    iterator = resumed(ds, state_after(ds, 3, epochs=None), epochs=None)
    assert values(itertools.islice(iterator, 4)) == [0, 1, 2, 0]


@pytest.mark.parametrize("steps", [0, 2, 5, 6])
def test_a_state_sets_the_epoch_and_the_seeds_of_later_loops(steps):
    ds = numbers(5).shuffle()
    ds.epoch = 3
    loop = iter(ds)
    list(itertools.islice(loop, steps))
    fresh = numbers(5).shuffle()
    fresh_loop = iter(fresh)
    fresh_loop.load_state_dict(loop.state_dict())
    assert fresh.epoch == 4
    assert values(fresh_loop) == values(loop)
    assert [values(fresh) for _ in range(3)] == [values(ds) for _ in range(3)]


def every_kind_of_step(folder):
    records = rt.read_tfrecord(write_numbers(folder / "a", range(40)), FEATURES)
    (folder / "c").write_text("one\ntwo\n" * 30)
    text = rt.read_text(folder / "c").map(len, "text", "x")
    parts = [records.shuffle(), numbers(30).shuffle(7, seed=1).repeat(), text.cache().repeat(2)]
    parts.append(rt.from_sequence(Watched(50)).split([0.8, 0.2], seed=2)[0] + streamed_numbers(9))
    rows = rt.mix(parts, [2, 1, 1, 1], seed=3, until="first", reshuffle=True)
    rows = rows.skip(1).take(60).filter(lambda x: x % 9, "x")
    rows = rt.zip([rows, numbers(99).shard(1, 0).rename({"x": "y"})], strict=False).project("x")
    rows = rows.flat_map(lambda row: [row]).map(
        lambda x, rng: rng.integers(9, size=x % 3), "x", rng=True
    )
    rows = rows.map(rt.transforms.Cast("int32")).bucket_by_length("x", [2], [2, 2]).unbatch()
    return rows.pack("x", 3).padded_batch(2).unbatch().batch(2)


def test_a_state_of_version_1_resumes_with_the_rows_that_it_did(tmp_path):
    saved = json.loads((SAVED / "version-1.json").read_text())
    assert values(resumed(every_kind_of_step(tmp_path), saved["state"], epochs=2)) == saved["rest"]


def test_defaults_and_partial_functions_are_part_of_the_pipeline(path):
    numbers(3).save(path)

    def build(default=0, function=max):
        ds = rt.read_tfrecord(path, {"y": rt.Feature("int64", default=default)})
        return ds.map(functools.partial(function, 1), "y").iter_dicts()

    for other in (build(default=1), build(function=min)):
        with pytest.raises(ValueError, match="another pipeline"):
            other.load_state_dict(build().state_dict())
