"""The manual's examples that use other libraries."""

import numpy as np
import pytest

import manual
import manual_settings


@pytest.mark.parametrize("page", manual.pages_with(manual.NEEDS_PEERS), ids=lambda page: page.name)
def test_the_examples_run(page, here):
    names = manual_settings.set_up(page)
    for example in manual.examples_of(page):
        if example.mark in (None, manual.NEEDS_PEERS):
            example.run(names)


def test_moving_changes_no_batch(here):
    page = manual.ROOT / "docs/moving.md"
    names = manual_settings.set_up(page)
    expected = list(manual_settings.records().batch(32).iter_tuples())
    for example in manual.examples_of(page):
        names["steps"].clear()
        example.run(names)
        np.testing.assert_equal([tuple(map(np.asarray, step)) for step in names["steps"]], expected)
