"""Random pipelines against their models, on every source and in every configuration.

Set ROWTREE_TEST_PIPELINES to try more of them.
"""

import itertools
import os
import random
import re

import pytest

from checks import CONFIGURATIONS, assert_resumes, assert_rows, configure
from pipelines import INDEXED_SOURCES, STREAMED_SOURCES, random_plan, sample, select, split
from rowtree import _core


def check_rows(ds, epochs, sized, rng):
    assert_rows(ds.iter_dicts(epochs=2), epochs[0] + epochs[1])


def check_a_later_start(ds, epochs, sized, rng):
    if len(epochs[1]) < 200:
        assert_rows(ds.iter_dicts(start_epoch=1), epochs[1])


def check_size(ds, epochs, sized, rng):
    assert ds.size() == len(epochs[0])


def check_indexing(ds, epochs, sized, rng):
    if sized:
        assert len(ds) == len(epochs[0])
        places = rng.sample(range(len(ds)), min(len(ds), 3))
        assert_rows([ds[i] for i in places], [epochs[0][i] for i in places])


def check_column_names(ds, epochs, sized, rng):
    if epochs[0]:
        assert ds.column_names() == list(epochs[0][0])


CHECKS = [check_rows, check_a_later_start, check_size, check_indexing, check_column_names]


SEEDS = range(int(os.environ.get("ROWTREE_TEST_PIPELINES", "120")))


@pytest.mark.parametrize("seed", SEEDS)
def test_pipeline(seed, tmp_path):
    plan, rng = random_plan(seed, tmp_path), random.Random(seed)
    epochs = [plan.rows(0), plan.rows(1)]
    for turn, configuration in enumerate(CONFIGURATIONS, seed):
        configure(**configuration)
        for sources in (INDEXED_SOURCES, STREAMED_SOURCES):
            source = sources[turn % len(sources)]
            if plan.runs.on(source):
                print(source, configuration, plan.text)  # The last line shows what failed.
                ds = plan.build(source)
                for check in rng.sample(CHECKS, len(CHECKS)):  # One may fill what another reads.
                    check(ds, epochs, plan.sized.on(source), rng)


def some_source(plan, turn):
    sources = [source for source in INDEXED_SOURCES + STREAMED_SOURCES if plan.runs.on(source)]
    return sources[turn % len(sources)]


@pytest.mark.parametrize("seed", SEEDS)
def test_resuming_at_every_step(seed, tmp_path):
    plan = random_plan(seed, tmp_path)
    expected = plan.rows(0) + plan.rows(1)
    source, configurations = some_source(plan, seed), itertools.cycle(CONFIGURATIONS)
    print(source, plan.text)

    def build():
        configure(**next(configurations))
        return plan.build(source)

    assert_rows(assert_resumes(build, most_stops=150, rows_after=12), expected)
    assert_resumes(build, most_stops=4)


def rows_unless_all_bad(iterator):
    try:
        return list(iterator)
    except _core.DataError as error:
        if "every row is bad" not in str(error):
            raise
        return None


@pytest.mark.filterwarnings("ignore:a bad row")
@pytest.mark.parametrize("seed", SEEDS)
def test_holes_are_the_same_in_every_configuration(seed, tmp_path):
    # Their arguments are made for the whole number of rows.
    plan = random_plan(seed, tmp_path, without=(split, select, sample))
    configure(threads=1, disabled=_core.PASSES)
    plainest = plan.build("lossy numpy").iter_dicts(epochs=2)
    expected = rows_unless_all_bad(plainest)
    for turn, configuration in enumerate(CONFIGURATIONS, seed):
        configure(**configuration)
        source = "lossy " + some_source(plan, turn)
        print(source, configuration, plan.text)
        iterator = plan.build(source).iter_dicts(epochs=2)
        if expected is None:
            assert rows_unless_all_bad(iterator) is None
            continue
        assert_rows(iterator, expected)
        if ".distribute(" not in plan.text:  # A rank need not meet the losses of others.
            without_files = [re.sub(r", from '.*?', row \d+", "", one) for one in iterator.skipped]
            assert without_files == plainest.skipped
    configure()
    if expected is not None:
        assert_resumes(lambda: plan.build(source), most_stops=10)
