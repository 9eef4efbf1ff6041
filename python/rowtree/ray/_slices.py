"""Counting the rows of sources on the cluster. distributed/slices.h says what a slice is."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from rowtree import _core
from rowtree._pipeline.plan import Plan
from rowtree._pipeline.processes import Failure
from rowtree.ray import _shipping, _tasks

_T = TypeVar("_T")

_COUNTS_PER_CPU = 4


class SliceCounts(NamedTuple):
    counts: list[int]  # A damaged slice counts as ENDLESS.
    damage: Failure | None  # This is the error of the first damaged slice.

    def starts(self) -> list[int]:
        return list(itertools.accumulate(self.counts, initial=0))

    def rows(self, _epoch_key: int) -> int:
        return min(sum(self.counts), _core.ENDLESS)


def runs_of(items: Sequence[_T], most: int) -> list[Sequence[_T]]:
    """Splits `items` into at most `most` contiguous runs of about equal length."""
    count = max(min(most, len(items)), 1)
    return [items[len(items) * i // count : len(items) * (i + 1) // count] for i in range(count)]


_counted: weakref.WeakKeyDictionary[_core.Node, SliceCounts] = weakref.WeakKeyDictionary()


def count_sources(sources: list[Plan]) -> dict[Plan, SliceCounts]:
    """Counts the rows of each source on the cluster. The counts are cached while it lives."""
    for source in sources:
        _core.files_of(source.node)  # This fails if a file has changed.
    new = {one: range(_core.count_slices(one.node)) for one in sources if one.node not in _counted}
    most = _COUNTS_PER_CPU * _tasks.cpus()
    shipped = {source: _shipping.ship(source) for source in new}
    calls = [(shipped[source], run) for source in new for run in runs_of(new[source], most)]
    results = itertools.chain(*_tasks.run_all(_count_slices, calls))
    for source, slices in new.items():
        counts, damages = zip(*itertools.islice(results, len(slices)), strict=True)
        _counted[source.node] = SliceCounts(list(counts), next(filter(None, damages), None))
    return {source: _counted[source.node] for source in sources}


def count_rows(plan: Plan, epoch_key: int = _core.FIRST_PASS) -> int:
    """Counts in this process, and reads the rows if it must."""
    rows = _core.count_rows(plan.node, epoch_key, True)
    assert rows is not None
    return rows


def _count_slices(shipped: _shipping.Shipped, slices: range) -> list[tuple[int, Failure | None]]:
    source = shipped.open()
    return [_count(source, number) for number in slices]


def _count(source: Plan, number: int) -> tuple[int, Failure | None]:
    try:
        return _core.count_rows_of_slice(source.node, number), None
    except _core.DataError as damage:  # It is raised later, if a reader reaches the damage.
        return _core.ENDLESS, Failure.of(damage)
