"""`distribute(lanes=)`: each rank runs only its share."""

import itertools
import json
import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import documents
import pipelines
import rowtree as rt
from checks import CONFIGURATIONS, Counted, assert_rows, configure, numbers, streamed_numbers
from documents import place_of, spell
from rowtree._formats import parquet_footer


def ranks_of(batches, world, lanes, **options):
    parts = (batches.distribute(world, rank, "own", lanes=lanes) for rank in range(world))
    return [part.iter_dicts(**options) for part in parts]


def global_batches(ranks, steps=None):
    """Puts the ranks' parts together, without their filler. They must take equal steps."""
    made = []
    for parts in itertools.islice(zip(*ranks, strict=True), steps):
        rows = [
            {name: column[at] for name, column in part.items() if name != "own"}
            for part in parts
            for at in np.flatnonzero(part["own"])
        ]
        made.append(pipelines.keys(rows))
    return made


def texts_of(ranks, steps=None):
    parts = itertools.chain.from_iterable(itertools.islice(zip(*ranks, strict=True), steps))
    return [text for part in parts for text in part["text"][part["own"]]]


def keep(text):
    return place_of(text)[1] % 5 > 0


def corpus(read, keep=keep):
    ids = read().shuffle(seed=0).filter(keep, "text").map(spell, "text", "ids").repeat()
    other = read().map(spell, "text", "ids").repeat()
    return rt.mix([ids, other], [3, 1], seed=1, by="ids").pack("ids", 16).batch(24)


@pytest.mark.parametrize("kind", ["parquet", "jsonl.gz", "tfrecord"])
def test_the_batches_do_not_depend_on_the_ranks(kind, tmp_path):
    batches = corpus(documents.write(tmp_path, kind, [900, 3, 250, 40, 1100])[1])
    expected = global_batches(ranks_of(batches, 1, 8), 60)
    for world, threads in [(2, 1), (3, 8), (5, 2), (30, 2)]:
        configure(threads)
        assert global_batches(ranks_of(batches, world, 8), 60) == expected
    assert global_batches(ranks_of(batches, 1, 4), 60) != expected


@pytest.mark.parametrize("counts", [[2000], [1500, 2, 40], [90] * 30, [3]], ids=str)
@pytest.mark.parametrize("kind", ["parquet", "jsonl", "jsonl.gz", "mindrecord"])
@pytest.mark.parametrize("shuffled", [False, True])
def test_an_epoch_has_each_row_once_and_is_dealt_anew(kind, counts, shuffled, tmp_path):
    _, read = documents.write(tmp_path, kind, counts)
    rows = read().shuffle(seed=0) if shuffled else read()
    if kind == "jsonl.gz":
        rows = rows.cache(freeze=True)
    everything = sorted(row["text"] for row in read())
    epochs = [texts_of(ranks_of(rows.batch(16), 3, 8, start_epoch=epoch)) for epoch in range(2)]
    assert sorted(epochs[0]) == sorted(epochs[1]) == everything
    assert epochs[0] != epochs[1] or sum(counts) < 8
    assert len(rows.batch(16).distribute(3, 0, lanes=8)) == -(-sum(counts) // 16)


@pytest.mark.parametrize("counts", [[8000], [6000, 2, 900, 1098], [200] * 40], ids=len)
@pytest.mark.parametrize("kind", ["parquet", "jsonl.gz"])
def test_endless_lanes_have_nearly_equal_shares(kind, counts, tmp_path):
    _, read = documents.write(tmp_path, kind, counts)
    ranks = ranks_of(read().shuffle(seed=0).repeat().batch(80), 3, 8)
    texts = texts_of(ranks, 80)
    assert len(set(texts)) == len(texts)  # That is four fifths of a pass.
    counted = Counter(texts + texts_of(ranks, 220))
    assert len(counted) == 8000 and max(counted.values()) <= 4


def test_a_generator_is_shared_by_every_lane():
    batches = streamed_numbers(400).repeat().batch(8)
    seen = [key for batch in global_batches(ranks_of(batches, 3, 4), 45) for key in batch]
    assert len(set(seen)) == len(seen) == 360
    assert "from_generator" in batches.distribute(2, 0, lanes=4).explain().split("repeats")[1]


def test_a_rank_does_only_its_share(tmp_path):
    _, read = documents.write(tmp_path, "parquet", [1000] * 64)
    counted = Counted(keep)
    batches = read().shuffle(seed=0).filter(counted, "text").repeat().batch(128)
    with batches.distribute(8, 3, lanes=64).iter_dicts() as part:
        assert len(list(itertools.islice(part, 300))) == 300
        assert "Every rank" not in part.profile()
    assert counted.calls < 300 * 128 / 0.8 / 5  # It is an eighth, and what is read ahead.
    with batches.distribute(8, 3).iter_dicts() as part:
        next(part)
        assert "filter(" in part.profile().split("Every rank repeats")[1]


def test_a_rank_opens_only_its_own_of_very_many_files(tmp_path, monkeypatch):
    first = tmp_path / "0000.parquet"
    pq.write_table(pa.table({"x": range(6)}), first, row_group_size=2)
    for number in range(1, 4200):
        (tmp_path / f"{number:04}.parquet").symlink_to(first)
    rows, opened = rt.read_parquet(tmp_path), Counted(parquet_footer.open_parquet)
    monkeypatch.setattr(parquet_footer, "open_parquet", opened)

    def records(batches):
        return [(one.file, one.record) for _ in batches for [one] in part.trace()]

    for ds in (rows, rows.shuffle(seed=0)):
        mine = ds.repeat().batch(320).distribute(64, 5, lanes=64)
        part = mine.iter_dicts()
        seen = records(itertools.islice(part, 31))
        state, rest = part.state_dict(), records(itertools.islice(part, 20))
        assert len(set(seen + rest)) == 255
        part = mine.iter_dicts()
        part.load_state_dict(state)
        assert records(itertools.islice(part, 20)) == rest
    assert opened.calls < 1000


def test_lanes_draw_apart():
    twins = rt.mix([numbers(1).repeat(), numbers(2).skip(1).repeat()], [1, 1], seed=0)
    by_lane = next(twins.batch(128).distribute(1, 0, lanes=2).iter_dicts())["x"].reshape(2, -1)
    assert by_lane[0].tolist() != by_lane[1].tolist()


def test_given_all_states_other_ranks_replay_nothing(tmp_path):
    _, read = documents.write(tmp_path, "parquet", [1000] * 16)
    ranks = ranks_of(corpus(read, Counted(keep)), 4, 8)
    global_batches(ranks, 500)
    states = json.loads(json.dumps([rank.state_dict() for rank in ranks]))
    expected = global_batches(ranks, 5)

    def calls_to_resume(state):
        counted = Counted(keep)
        resumed = ranks_of(corpus(read, counted), 3, 8)
        for rank in resumed:
            rank.load_state_dict(state)
        assert global_batches(resumed, 5) == expected
        return counted.calls

    assert calls_to_resume(states) < calls_to_resume(states[0]) / 2
    with pytest.raises(ValueError, match="take all ranks' states at one step"):
        ranks[0].load_state_dict([states[0], ranks[1].state_dict()])
    with pytest.raises(ValueError, match="another pipeline"):
        ranks_of(corpus(read, Counted(keep)), 1, 4)[0].load_state_dict(states)


@pytest.mark.parametrize(
    "pick",
    [
        lambda ds: ds.cache().take(777),
        lambda ds: ds.skip(777),
        lambda ds: ds.split([0.7, 0.3], seed=1)[1].shuffle(seed=2),
        lambda ds: ds.shard(3, 1),
    ],
)
@pytest.mark.parametrize("kind", ["parquet", "txt"])
def test_steps_that_pick_rows_keep_their_meaning(kind, pick, tmp_path):
    rows = pick(documents.write(tmp_path, kind, [900, 700, 400])[1]())
    expected = sorted(row["text"] for row in rows)
    assert sorted(texts_of(ranks_of(rows.batch(8), 3, 4))) == expected
    assert sorted(set(texts_of(ranks_of(rows.repeat().batch(64), 1, 4), 70))) == expected


@pytest.mark.parametrize(
    ("build", "facts"),
    [
        (lambda ds: ds.filter(keep, "text").batch(8), ["filter", "repeat()"]),
        (lambda ds: ds.filter(keep, "text").take(9).repeat().batch(8), ["take(9)", "cache(path)"]),
        (lambda ds: rt.zip([ds, numbers(99)]).batch(8), ["zip", "cache(path)"]),
        (lambda ds: ds.batch(6), ["lanes=4", "6 rows"]),
        (lambda ds: ds.batch(8).map(dict), ["map", "after distribute"]),
        (lambda ds: ds, ["call batch"]),
    ],
)
def test_what_cannot_be_cut_is_refused_at_once(build, facts, tmp_path):
    ds = build(documents.write(tmp_path, "parquet", [99])[1]())
    with pytest.raises(ValueError) as caught:
        ds.distribute(2, 0, lanes=4)
    assert all(fact in str(caught.value) for fact in facts), caught.value


def test_a_map_after_distribute_sees_only_the_ranks_rows():
    sizes = []
    part = numbers(64).batch(16).distribute(4, 1).map(lambda x: sizes.append(len(x)) or x, "x")
    assert len(list(part)) == 4 and set(sizes) == {4}


# Random pipelines. Those of the first kind give the same rows in any order of their input.

ORDER_FREE = [
    *(pipelines.buffer_shuffle, pipelines.full_shuffle, pipelines.repeat, pipelines.project),
    *(pipelines.map_column, pipelines.map_native, pipelines.filter_rows, pipelines.flat_map),
]
ANY_ROWS = [*ORDER_FREE, pipelines.take, pipelines.skip, pipelines.split, pipelines.map_batched]
ANY_ROWS += [pipelines.concat, pipelines.mix, pipelines.zip_rows, pipelines.map_random]
ANY_ROWS += [pipelines.filter_batched, pipelines.cache, pipelines.select, pipelines.pack]


@pytest.mark.parametrize("seed", range(120))
def test_random_pipeline(seed, tmp_path):
    rng, modelled = random.Random(seed), seed % 2 == 0
    plan = pipelines.source_plan(tmp_path, rng.randint(60, 200), rng)
    plan = pipelines.fill_null(plan, rng)
    plan = pipelines.grow(plan, rng, rng.randint(1, 4), ORDER_FREE if modelled else ANY_ROWS)
    sources = pipelines.INDEXED_SOURCES + pipelines.STREAMED_SOURCES
    source = rng.choice([source for source in sources if plan.runs.on(source)])
    lanes, worlds = rng.choice([1, 2, 4]), rng.sample(range(1, 7), 3)
    print(source, lanes, worlds, plan.text)

    def ranks(world):
        configure(**rng.choice(CONFIGURATIONS))
        return ranks_of(plan.build(source).repeat().batch(2 * lanes), world, lanes)

    steps = 2 * len(plan.rows(0)) // lanes + 20 if modelled else 60
    try:
        first = ranks(worlds[0])
    except ValueError as error:
        assert not modelled and "lanes cannot run" in str(error)
        return
    stop = rng.randrange(steps)
    batches = global_batches(first, stop)
    states = json.loads(json.dumps([rank.state_dict() for rank in first]))
    batches += global_batches(first, steps - stop)
    if modelled:
        assert {key for batch in batches for key in batch} == set(pipelines.keys(plan.rows(0)))
    for world, state in zip(worlds[1:], [states, states[-1]], strict=True):
        resumed = ranks(world)
        for rank in resumed:
            rank.load_state_dict(state)
        assert global_batches(resumed, min(steps - stop, 30)) == batches[stop : stop + 30]


def test_one_lane_of_indexed_rows_is_the_plain_pipeline():
    batches = numbers(48).shuffle(seed=0).batch(8)
    assert_rows(batches.distribute(3, 1, lanes=1), batches.distribute(3, 1))


def test_lanes_in_which_every_row_is_bad_raise():
    bad = rt.from_numpy({"id": np.arange(20)}).map(lambda _: 1 // 0, "id", on_error="skip")
    with pytest.raises(rt.DataError, match="every row is bad.*ZeroDivisionError"):
        list(bad.batch(4).distribute(2, 1, lanes=4))
