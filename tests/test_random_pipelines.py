"""Random pipelines against their models, on every source and in every configuration.

Set ROWTREE_TEST_PIPELINES to try more of them.
"""

import os
import random

import pytest

from checks import CONFIGURATIONS, assert_rows, configure
from pipelines import INDEXED_SOURCES, STREAMED_SOURCES, random_plan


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


@pytest.mark.parametrize("seed", range(int(os.environ.get("ROWTREE_TEST_PIPELINES", "160"))))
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
