"""Helpers that turn a dataset into an engine plan. Each iterator builds its own, with new seeds."""

from __future__ import annotations

import enum
import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

import rowtree as rt
from rowtree._pipeline.plan import Plan
from rowtree._pipeline.user_code import UserCode, name_of
from rowtree.mindspore import config

SHUFFLE_BUFFER = 10_000  # Used for streamed rows.


class Goal(enum.Enum):
    """What a plan is built for."""

    CHECK = enum.auto()  # Only the columns matter, and nothing may be read.
    PROBE = enum.auto()  # Any one row will do, so no buffer need fill.
    RUN = enum.auto()
    FIXED = enum.auto()  # The same order in every epoch and every plan, as a split needs.


@dataclass
class Build:
    goal: Goal
    order_seed: int | None = field(default_factory=config._stated_seed)
    epoch: Callable[[], int] = int  # Returns the epoch that is being read.
    dropped_shuffle: bool = False  # Set when a shuffle is left out because of the goal.

    def seed(self) -> int:
        """Returns a seed for a step that orders rows."""
        return secrets.randbits(63) if self.order_seed is None else self.order_seed

    def shared_by_ranks(self) -> Build:
        """Returns a Build for the input of a shard, which every rank must order the same way."""
        return self if self.order_seed is not None else replace(self, order_seed=config.get_seed())

    def shuffle(self, rows: rt.Dataset, buffer_size: int | None = None) -> rt.Dataset:
        """Shuffles only if the goal is RUN. Without `buffer_size`, indexed rows shuffle fully."""
        if self.goal is not Goal.RUN:
            self.dropped_shuffle = True
            return rows
        if buffer_size is None and not is_indexed(rows):
            buffer_size = SHUFFLE_BUFFER
        if buffer_size is None:
            return rows.shuffle(seed=self.seed(), reshuffle=True, method="rows")
        return rows.shuffle(buffer_size, self.seed(), reshuffle=True)


def value_seed() -> int:
    """Returns a seed for a step that draws random values."""
    return secrets.randbits(63) if (seed := config._stated_seed()) is None else seed


def is_indexed(rows: rt.Dataset) -> bool:
    try:
        rows.shuffle(seed=0, method="rows")
    except ValueError:
        return False
    return True


def row_numbers(count: int) -> rt.Dataset:
    return rt.from_numpy({"index": np.arange(count)})


def column_of(rows: rt.Dataset, name: str, epoch: int = 0) -> Any:
    parts = [batch for (batch,) in rows.project(name).batch(4096).iter_tuples(1, epoch)]
    return np.concatenate(parts) if parts else np.arange(0)


def each_epoch(make: Callable[[int], Iterable[Sequence[Any]]], names: list[str]) -> rt.Dataset:
    """Yields the rows of `make(key)`. The key differs by epoch and repeat, but not by rank."""

    def rows(row: dict[str, Any]) -> Iterable[dict[str, Any]]:
        return (dict(zip(names, values, strict=True)) for values in make(int(row["index"])))

    keys = row_numbers(1).map(lambda _, rng: rng.integers(2**40), "index", rng=True, seed=0)
    return keys.flat_map(rows).project(names)


def from_function(fn: Callable[[], Iterable[Any]], names: list[str]) -> rt.Dataset:
    """Like `rt.from_generator`, but accepts whatever each epoch yields, as MindSpore does."""
    code = UserCode(lambda _purpose: fn(), name_of(fn))
    return rt.Dataset(Plan("from_generator", [], code, names))


def with_size_of(rows: rt.Dataset, like: rt.Dataset) -> rt.Dataset:
    return rt.Dataset(Plan("declare_size", [rows._plan, like._plan]))
