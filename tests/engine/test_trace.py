"""Naming the records behind a batch, and behind an error."""

import gzip
import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest

import documents
import rowtree as rt
from checks import CONFIGURATIONS, configure, numbers
from documents import place_of, spell

COUNTS = [700, 1, 1200, *[300] * 7]


def places(origins, paths):
    return [(paths.index(origin.file), origin.record) for origin in origins]


def assert_traced(batches, paths, most=30):
    for batch in itertools.islice(batches, most):
        traced = [places(origins, paths) for origins in batches.trace()]
        assert traced == [[place_of(text)] for text in batch["text"]]


@pytest.mark.parametrize("kind", documents.KINDS)
def test_every_kind_of_file(kind, tmp_path):
    paths, read = documents.write(tmp_path, kind, COUNTS)
    for ds in [read(), read().shuffle(seed=0), read().shuffle(seed=0, method="blocks")]:
        assert_traced(ds.batch(150).iter_dicts(), paths)
    assert_traced(read().batch(150).iter_dicts(start=6), paths)


@pytest.mark.parametrize("kind", ["txt", "jsonl.gz"])
def test_the_offset_is_where_the_record_starts(kind, tmp_path):
    _, read = documents.write(tmp_path, kind, [60_000], width=100)
    rows = read().shuffle(seed=0, method="blocks").iter_dicts()
    for row in itertools.islice(rows, 5):
        [[origin]] = rows.trace()
        data = Path(origin.file).read_bytes()
        line = (gzip.decompress(data) if "gz" in kind else data)[origin.offset :].partition(b"\n")
        assert row["text"].encode() in line[0] and origin.record == place_of(row["text"])[1]
        assert pickle.loads(pickle.dumps(origin)) == origin


def odd(text):
    return place_of(text)[1] % 2


STEPS = {
    "filter": lambda ds: ds.filter(odd, "text").batch(9),
    "maps": lambda ds: ds.map(dict).map(lambda t: t, "text", batched=True, batch_size=7).batch(9),
    "buffer": lambda ds: ds.filter(odd, "text").shuffle(50, seed=0).batch(9),
    "mix": lambda ds: rt.mix([ds, ds.skip(2000)], [1, 1], 0, until="all").batch(9),
    "concat": lambda ds: (ds.take(13) + ds.skip(900)).repeat(2).batch(9),
    "cache": lambda ds: ds.filter(odd, "text").cache().shuffle(seed=0).batch(9),
    "flat_map": lambda ds: ds.flat_map(lambda row: [row] * (1 + odd(row["text"]))).batch(9),
    "unbatch": lambda ds: ds.batch(4).unbatch().batch(9),
    "after batch": lambda ds: ds.batch(9).map(dict).shuffle(5, seed=0),
    "distribute": lambda ds: ds.take(100).batch(9).distribute(4, 2),
    "padded distribute": lambda ds: ds.take(100).padded_batch(9).distribute(4, 3),
    "lanes": lambda ds: ds.filter(odd, "text").repeat().batch(12).distribute(5, 1, lanes=4),
}


@pytest.mark.parametrize("kind", ["parquet", "txt"])
@pytest.mark.parametrize("step", STEPS)
def test_every_operator_and_after_resuming(step, kind, tmp_path):
    paths, read = documents.write(tmp_path, kind, COUNTS)
    for configuration in CONFIGURATIONS:
        configure(**configuration)
        batches, resumed = STEPS[step](read()).iter_dicts(), STEPS[step](read()).iter_dicts()
        assert_traced(batches, paths, 5)
        resumed.load_state_dict(batches.state_dict())
        assert_traced(resumed, paths, 12)


@pytest.mark.parametrize("form", ["cut", "whole", "stored"])
def test_a_packed_row_has_an_origin_for_each_segment(form, tmp_path):
    paths, read = documents.write(tmp_path, "parquet", COUNTS)
    ids = read().map(spell, "text", "ids")
    if form == "stored":
        ids = rt.read_arrow(ids.save(tmp_path / "ids.arrow"))
    batches = ids.shuffle(seed=0).pack("ids", 16, split=form != "whole").batch(4).iter_dicts()
    for batch in itertools.islice(batches, 40):
        firsts = (batch["positions"] == 0) & (batch["segment_ids"] > 0)
        for row, begins, origins in zip(batch["ids"], firsts, batches.trace(), strict=True):
            expected = [divmod(int(one), 100_000) for one in row[begins]]
            if form == "stored":
                assert [one.record for one in origins] == [sum(COUNTS[:f]) + r for f, r in expected]
            else:
                assert places(origins, paths) == expected


def test_a_zipped_row_has_an_origin_on_each_side(tmp_path):
    paths, read = documents.write(tmp_path, "jsonl", [10])
    batches = rt.zip([read(), numbers(20).skip(10)]).batch(2).iter_dicts(start=3)
    next(batches)
    found = [[(origin.file, origin.record) for origin in row] for row in batches.trace()]
    assert found == [[(paths[0], 6), (None, 16)], [(paths[0], 7), (None, 17)]]


def test_a_queue_traces_the_batch_that_was_taken():
    queue = numbers(100).shuffle(seed=0).batch(5).to_device(depth=4)
    with pytest.raises(rt.Error, match="no batch to trace"):
        queue.trace()
    for batch in queue:
        assert [row[0].record for row in queue.trace()] == np.from_dlpack(batch["x"]).tolist()


@pytest.mark.parametrize("kind", ["parquet", "jsonl.gz", "tfrecord"])
def test_errors_and_skipped_rows_name_the_record_at_any_depth(kind, tmp_path):
    paths, read = documents.write(tmp_path, kind, COUNTS)

    def check(text):
        if place_of(text) == (2, 1101):
            raise KeyError("odd")
        return text

    deep = rt.mix([read().shuffle(seed=0).filter(odd, "text")], [1], 0, until="all").shuffle(9, 0)
    with pytest.raises(KeyError) as caught:
        list(deep.map(check, "text"))
    assert f"{paths[2]!r}, row 1101" in "".join([str(caught.value), *caught.value.__notes__])
    rows = deep.map(check, "text", on_error="skip").iter_dicts()
    with pytest.warns(RuntimeWarning):
        list(rows)
    assert [f"{paths[2]!r}, row 1101" in note for note in rows.skipped] == [True]
