"""Resuming seeks, and `start=` begins at any step."""

import itertools
import json

import numpy as np
import pytest

import documents
import rowtree as rt
from checks import Counted, assert_rows, configure, numbers, streamed_numbers
from documents import place_of, spell
from paths import SAMPLES

FILES, ROWS = 40, 1500
# A replay would read nine tenths of all the rows. A seek may go back one job, and reads ahead.
FEW = FILES * ROWS // 2


@pytest.fixture(scope="module")
def readers(tmp_path_factory):
    made = {}

    def of_kind(kind):
        if kind not in made:
            made[kind] = documents.write(tmp_path_factory.mktemp("d"), kind, [ROWS] * FILES)[1]
        return made[kind]

    return of_kind


def keep(text):
    return place_of(text)[1] % 5 > 0


def late_state(ds):
    """The state at nine tenths of the epoch, and the rows that follow it."""
    rows, count = ds.iter_dicts(), ds.size()
    for _ in range(count * 9 // 10):
        next(rows)
    return json.loads(json.dumps(rows.state_dict())), list(itertools.islice(rows, 3))


def assert_seeks(build, monkeypatch, most=FEW):
    """It resumes twice, since a run that has resumed must save cursors too."""
    state, expected = late_state(build(Counted(keep)))
    replayed = documents.count_replayed(monkeypatch)
    for step, threads in enumerate([1, 3]):
        configure(threads)
        counted = Counted(keep)
        replayed.clear()
        with build(counted).iter_dicts() as rows:
            rows.load_state_dict(state)
            assert_rows([next(rows)], [expected[step]])
            state = rows.state_dict()
        assert counted.calls < most and sum(replayed) < most


@pytest.mark.parametrize("kind", documents.KINDS)
def test_every_kind_of_file_seeks(kind, readers, monkeypatch):
    assert_seeks(lambda keep: readers(kind)().filter(keep, "text").batch(50), monkeypatch)


def tokens(rows):
    return rows.map(spell, "text", "ids")


STEPS = {
    "buffer": lambda ds: ds.shuffle(100, seed=1),
    "bucket": lambda ds: (
        tokens(ds).bucket_by_length("ids", [3, 5], [4, 5, 6]).unbatch().pack("ids", 9)
    ),
    "pack": lambda ds: tokens(ds).pack("ids", 16),
    "pack whole": lambda ds: tokens(ds).pack("ids", 16, split=False),
    "concat": lambda ds: ds.take(300) + ds,
    "repeat": lambda ds: ds.take(9000).repeat(5),
    "zip": lambda ds: rt.zip([ds.take(40_000), numbers(40_000)]),
    "flat_map": lambda ds: ds.flat_map(lambda row: [row] * (place_of(row["text"])[1] % 3)),
    "unbatch": lambda ds: ds.batch(7).unbatch(),
    "batched map": lambda ds: ds.map(lambda texts: texts[::-1], "text", batched=True),
    "batched filter": lambda ds: ds.filter(lambda t: np.arange(len(t)) > 9, "text", batched=True),
    "skip and shard": lambda ds: ds.skip(100).shard(2, 1),
    "mix": lambda ds: rt.mix([ds, ds.take(500)], [9, 1], seed=0, until="all"),
    "mix by": lambda ds: rt.mix([tokens(ds)] * 2, [9, 1], 0, until="first", by="ids").pack(
        "ids", 9
    ),
    "distribute": lambda ds: ds.batch(4).distribute(2, 1),
}


@pytest.mark.parametrize("step", STEPS)
def test_every_operator_seeks(step, readers, monkeypatch):
    read = readers("parquet")
    assert_seeks(lambda keep: STEPS[step](read().filter(keep, "text")).batch(20), monkeypatch)


@pytest.mark.parametrize("kind", ["parquet", "jsonl", "jsonl.gz"])
def test_a_shuffle_by_blocks_reads_one_round_again(kind, tmp_path, monkeypatch):
    rows = 1000
    _, read = documents.write(tmp_path, kind, [rows] * FILES, width=8000)

    def build(keep):
        shuffled = read().shuffle(seed=0, method="blocks").map(lambda text: text[:12], "text")
        return shuffled.filter(keep, "text").batch(50)

    assert_seeks(build, monkeypatch, most=rows * FILES // 2)


def test_a_state_without_its_cursor_gives_the_same_rows(readers):
    ds = tokens(readers("parquet")().filter(keep, "text")).pack("ids", 16).batch(20)
    state, expected = late_state(ds)
    assert 0 < len(state["cursor"]) < 200
    for slow in [{**state, "cursor": ""}, {**state, "cursor": None, "version": 1}]:
        rows = ds.iter_dicts()
        rows.load_state_dict(slow)
        assert_rows(itertools.islice(rows, 3), expected)
    with pytest.raises(ValueError, match="its cursor was changed"):
        rows.load_state_dict({**state, "cursor": state["cursor"] + "1"})


@pytest.mark.parametrize("rows", [numbers(10), streamed_numbers(10)], ids=["indexed", "streamed"])
@pytest.mark.parametrize("start", [0, 1, 3, 4, 9, 12, 13])
def test_start_counts_steps_through_the_epochs(rows, start):
    ds = rows.shuffle(4, seed=0).batch(3)
    expected = list(ds.iter_dicts(3))[start:]
    assert_rows(ds.iter_dicts(3, start=start), expected)
    assert [row[0].tolist() for row in ds.iter_tuples(3, start=start)] == [
        row["x"].tolist() for row in expected
    ]
    queued = [np.from_dlpack(row["x"]).tolist() for row in ds.to_device(epochs=3, start=start)]
    assert queued == [row["x"].tolist() for row in expected]


def test_start_seeks_where_the_plan_allows():
    counted = Counted()
    ds = numbers(1_000_000).map(counted, "x").batch(10)
    assert next(ds.iter_dicts(None, start=12_345_678))["x"][0] == 456_780
    assert counted.calls < 10_000


def stored_pipelines(read, keep):
    """Those of samples/states/version-2.json. Their files have the same bytes on any machine."""
    ids = tokens(read("txt")().shuffle(seed=0, method="blocks").filter(keep, "text")).repeat()
    other = tokens(read("jsonl")().filter(keep, "text").shuffle(50, seed=1)).repeat()
    mixed = rt.mix([ids, other], [1, 2], seed=2, by="ids")
    plain = tokens(read("csv")().filter(keep, "text"))
    return {
        "cut": mixed.pack("ids", 16).batch(8),
        "lanes": mixed.pack("ids", 16, split=False).batch(8).distribute(2, 1, lanes=4),
        "buckets": (plain.take(9) + plain).bucket_by_length("ids", [3], [8, 9]),
    }


@pytest.mark.parametrize("name", ["cut", "lanes", "buckets"])
def test_states_of_version_2_resume(name, readers):
    saved = json.loads((SAMPLES / "states/version-2.json").read_text())[name]
    counted = Counted(keep)
    rows = stored_pipelines(readers, counted)[name].iter_dicts()
    rows.load_state_dict(saved["state"])
    assert next(rows)["ids"].tolist() == saved["next"]
    assert counted.calls < {"cut": 50_000, "lanes": 25_000, "buckets": FEW}[name]  # Half a replay.
