"""Packing several columns, whole rows and stored lengths, and mixing by tokens."""

import itertools
import json
import pickle

import numpy as np
import pyarrow as pa
import pytest

import rowtree as rt
from checks import CONFIGURATIONS, assert_resumes, assert_rows, configure, values


def documents(lengths, first=0):
    """Each id tells its document."""
    return [np.full(length, first + number, np.int32) for number, length in enumerate(lengths)]


def streamed(rows):
    return rt.from_sequence([{"input_ids": ids} for ids in rows])


def stored(rows):
    table = pa.table({"input_ids": pa.array(rows, pa.list_(pa.int32()))})
    return rt.from_arrow(pa.Table.from_batches(table.to_batches(97)))


def lengths(count, least, most, seed=0):
    return np.random.default_rng(seed).integers(least, most + 1, count)


CHATS = rt.from_sequence(
    [{"ids": [5, 6], "labels": [-100, 6]}, {"ids": [7, 8, 9], "labels": [7, 8, 9]}]
)


def test_each_column_has_its_own_pad():
    [row] = CHATS.pack(["ids", "labels"], 6, pad={"ids": 1, "labels": -5})
    assert row["ids"].tolist() == [5, 6, 7, 8, 9, 1] and row["labels"][-1] == -5
    with pytest.raises(ValueError, match="'label'"):
        CHATS.pack("ids", 6, pad={"label": 0})


def test_no_label_is_predicted_across_a_boundary():
    packed = CHATS.pack("ids", 3, pad=1, labels="labels")
    assert values(packed, "labels") == [[-100, 6, -100], [-100, 9, -100]]
    assert values(packed, "ids") == [[5, 6, 7], [8, 9, 1]]
    unsigned = CHATS.map(rt.transforms.Cast("uint8"), "ids")
    with pytest.raises(ValueError, match="labels must hold -100"):
        list(unsigned.pack("ids", 3, labels="ids"))


def test_whole_rows_leave_little_padding():
    sizes = lengths(20_000, 20, 700)
    packed = streamed(documents(sizes, first=1)).pack("input_ids", 2048, split=False)
    [batch] = packed.batch(10_000)
    assert (batch["segment_ids"] == 0).mean() < 0.012
    begins = (batch["positions"] == 0) & (batch["segment_ids"] > 0)
    assert sorted(batch["input_ids"][begins]) == list(range(1, 20_001))
    assert np.bincount(batch["input_ids"].ravel())[1:].tolist() == sizes.tolist()


def test_a_row_that_is_too_long():
    ds = streamed(documents([2, 9, 0, 2], first=1))
    with pytest.raises(rt.DataError, match="row 1: it has 9 elements.*too_long='truncate'"):
        list(ds.pack("input_ids", 4, split=False))
    for too_long, rows in [("drop", [[1, 1, 4, 4]]), ("truncate", [[1, 1, 4, 4], [2] * 4])]:
        assert values(ds.pack("input_ids", 4, split=False, too_long=too_long), "input_ids") == rows
    with pytest.raises(ValueError, match="split=False"):
        ds.pack("input_ids", 4, too_long="drop")


def test_whole_rows_resume_in_any_configuration():
    configurations = itertools.cycle(CONFIGURATIONS)

    def build():
        configure(**next(configurations))
        return (
            streamed(documents(lengths(900, 0, 9)))
            .shuffle(seed=0)
            .pack("input_ids", 9, split=False)
        )

    assert_resumes(build, most_stops=40, rows_after=80)


SHORT, LONG = documents(lengths(700, 0, 12)), documents(lengths(150, 30, 300), first=1000)
ORDERS = {
    "plain": lambda a, b: a,
    "shuffle": lambda a, b: a.shuffle(seed=0),
    "buffer": lambda a, b: b.shuffle(20, seed=0),
    "concat": lambda a, b: a + b.take(50).rename({"input_ids": "x"}).rename({"x": "input_ids"}),
    "repeat": lambda a, b: (a + b).shuffle(seed=1).repeat(2),
    "split": lambda a, b: b.split([0.5, 0.5], seed=0)[0].shuffle(seed=1),
    "endless": lambda a, b: a.shuffle(seed=0).repeat(),
    "mix": lambda a, b: rt.mix([a.repeat(), b.shuffle(seed=1).repeat()], [3, 1], seed=0),
    "mix by": lambda a, b: rt.mix(
        [a.shuffle(seed=2).repeat(), b.repeat(), a.repeat()], [3, 1, 2], seed=0, by="input_ids"
    ),
}


@pytest.mark.parametrize("order", ORDERS)
def test_arithmetic_gives_the_rows_of_a_stream(order):
    def build(source):
        packed = ORDERS[order](source(SHORT), source(LONG)).pack("input_ids", 32, pad=-1)
        # The noise shows that the rows have the same ids too.
        return packed.map(lambda row, rng: {**row, "noise": rng.random()}, rng=True, seed=0).take(
            1500
        )

    epochs = [list(build(streamed).iter_dicts(start_epoch=epoch)) for epoch in range(2)]
    for configuration in CONFIGURATIONS:
        configure(**configuration)
        assert_rows(build(stored).iter_dicts(2), epochs[0] + epochs[1])
    configure()
    ds = build(stored)
    assert len(ds) == len(epochs[0])
    picks = np.random.default_rng(0).integers(len(ds), size=20).tolist()
    assert_rows([ds[i] for i in picks], [epochs[0][i] for i in picks])
    assert "Every rank" not in ds.batch(8).distribute(4, 1).explain()
    assert_resumes(lambda: build(stored), most_stops=8, rows_after=5)


def test_arithmetic_over_a_large_index_and_several_columns():
    count = 300_000
    offsets = np.concatenate([[0], np.cumsum(lengths(count, 0, 5))]).astype(np.int32)
    ids = pa.ListArray.from_arrays(offsets, np.arange(offsets[-1], dtype=np.int32))
    ds = rt.from_arrow(pa.table({"ids": ids, "labels": ids})).pack("ids", 100, labels="labels")
    for i in (7000, 3, len(ds) - 2):
        assert ds[i]["ids"].tolist() == list(range(100 * i, 100 * i + 100))
        assert ((ds[i]["labels"] == -100) == (ds[i]["positions"] == 0)).all()
    assert sorted(row["ids"][0] for row in ds.shuffle(seed=0)) == list(range(0, offsets[-1], 100))


def test_a_count_that_differs_by_epoch_is_not_indexed():
    with pytest.raises(TypeError):
        len(stored(LONG).shuffle(seed=0).take(50).pack("input_ids", 32))


def test_stored_columns_that_do_not_fit_are_errors():
    table = pa.table({"a": [[1, 2], [3], [4]], "b": [[1, 2], [3, 3], None]})
    with pytest.raises(ValueError, match="row 1: column 'b' has length 2"):
        list(rt.from_arrow(table).pack(["a", "b"], 2))
    with pytest.raises(rt.DataError, match="null"):
        list(rt.from_arrow(table).pack("b", 3))


def mixed(source, weights, **options):
    inputs = [source(SHORT).shuffle(seed=1).repeat(), source(LONG).shuffle(seed=2).repeat()]
    return rt.mix(inputs, weights, seed=0, **options)


def share_of_long(batches):
    return (np.concatenate([batch["input_ids"].ravel() for batch in batches]) >= 1000).mean()


@pytest.mark.parametrize("source", [streamed, stored])
@pytest.mark.parametrize("share", [0.5, 0.1, 0.97])
def test_weights_are_shares_of_tokens(source, share):
    ds = mixed(source, [1 - share, share], by="input_ids").pack("input_ids", 512).take(400)
    assert share_of_long(ds) == pytest.approx(share, abs=0.005)


def test_mixing_by_tokens_uses_every_row_and_needs_lengths():
    ds = rt.mix([streamed(SHORT), streamed(LONG)], [1, 1], 0, until="all", by="input_ids")
    assert sorted(values(ds, "input_ids")) == sorted(ids.tolist() for ids in SHORT + LONG)
    assert_resumes(lambda: ds, most_stops=10)
    with pytest.raises(ValueError, match="tokenize before you mix"):
        list(rt.mix([rt.from_sequence([{"text": "a"}]).repeat()], [1], by="text"))


@pytest.mark.parametrize("lanes", [None, 4])
@pytest.mark.parametrize("by", [None, "input_ids"])
@pytest.mark.parametrize("source", [streamed, stored])
def test_weights_change_on_resuming(source, by, lanes):
    def run(weights, state=None, world=1, rank=0, **options):
        batches = mixed(source, weights, by=by).pack("input_ids", 64).batch(4)
        part = batches.distribute(world, rank, lanes=lanes).iter_dicts()
        if state:
            part.load_state_dict(json.loads(json.dumps(state)), **options)
        return part

    first = run([1, 0.02])
    before = list(itertools.islice(first, 7))
    state = first.state_dict()
    with pytest.raises(ValueError, match="weights_changed=True"):
        run([0, 1], state)
    second = run([0, 1], state, weights_changed=True)
    after = list(itertools.islice(second, 20))
    assert share_of_long(after[3:]) == 1
    changed = second.state_dict()
    assert changed["mixes"][0][1][0][:3] == [0, 7, [1, 0.02]]

    # Every rank finds the same place, at any thread count and without a cursor.
    configure(threads=1)
    half = run([0, 1], {**state, "cursor": ""}, 2, 1, weights_changed=True)
    assert values(itertools.islice(half, 20), "input_ids") == [
        ids[2:] for ids in values(after, "input_ids")
    ]
    assert half.state_dict()["mixes"] == changed["mixes"]

    # A replay follows the change, and a second change keeps the first.
    assert_rows(
        itertools.islice(run([0, 1], {**changed, "rows": 0, "cursor": ""}), 27), before + after
    )
    third = run([1, 0], changed, weights_changed=True)
    later = list(itertools.islice(third, 40))
    assert share_of_long(later[30:]) == 0
    replay = run([1, 0], {**third.state_dict(), "rows": 0, "cursor": ""})
    assert_rows(itertools.islice(replay, 67), before + after + later)

    # Each source went on from where it was, so no short document has been read twice.
    ids = np.concatenate([batch["input_ids"].ravel() for batch in before + after + later])
    counts = np.bincount(ids[ids < 1000][:3500], minlength=700)
    assert (counts <= [len(one) for one in SHORT]).all() or lanes


def test_changed_weights_last_through_pickling_and_into_later_epochs():
    def build(weights):
        inputs = [rt.from_numpy({"x": np.arange(50) + first}) for first in (0, 100)]
        return rt.mix(inputs, weights, seed=0, until="all").shuffle(8, seed=0)

    old, new = build([1, 1]).iter_dicts(2), build([9, 1]).iter_dicts(2)
    before = values(itertools.islice(old, 30))
    new.load_state_dict(old.state_dict(), weights_changed=True)
    after = values(new)
    assert sorted(before + after[:70]) == sorted(values(build([1, 1])))
    assert after[70:] == values(build([9, 1]).iter_dicts(start_epoch=1))
    assert values(rt.Dataset(pickle.loads(pickle.dumps(new._plan)))) == before + after[:70]


def test_a_change_that_ranks_would_make_apart_is_refused():
    old = mixed(streamed, [1, 1]).shard(2, 0).iter_dicts()
    next(old)
    with pytest.raises(ValueError, match=r"shard\(2, 0\) comes after the mix"):
        mixed(streamed, [1, 2]).shard(2, 0).iter_dicts().load_state_dict(
            old.state_dict(), weights_changed=True
        )


@pytest.mark.parametrize(("size", "options"), [(0, {}), (9, {"split": False, "too_long": "drop"})])
def test_an_endless_input_that_adds_nothing_is_an_error(size, options):
    rows = rt.from_numpy({"ids": np.ones((1000, size), "int32")})
    with pytest.raises(rt.DataError, match="100000 rows in a row"):
        next(iter(rows.repeat().pack("ids", 4, **options)))
