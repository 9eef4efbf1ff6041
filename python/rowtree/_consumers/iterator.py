"""Iterating over a dataset."""

from __future__ import annotations

from collections.abc import Sized
from typing import Any, Protocol

from rowtree import _core
from rowtree._consumers.run import Run
from rowtree._pipeline.plan import Plan
from rowtree._pipeline.state import Position


class LoopedDataset(Sized, Protocol):
    """The part of a `Dataset` that its `for` loops read and update."""

    _plan: Plan
    _epoch: int
    _steps: int  # After `distribute`, the last loop took this many steps of `_epoch`.

    @property
    def epoch(self) -> int: ...
    @epoch.setter
    def epoch(self, epoch: int) -> None: ...
    def _take_plan(self, plan: Plan) -> None: ...


class Iterator(Run, _core.IteratorConsumer):
    """The rows of some epochs. It starts at the first `next`, and then reads ahead.

    After an error, every `next` raises it again. After Ctrl-C, it goes on where it was.
    """

    def __init__(
        self, plan: Plan, form: str, epochs: int | None, start_epoch: int, start: int = 0
    ) -> None:
        super().__init__(plan.node, *self._set_up(plan, epochs, start_epoch), form)
        self._start_at(start)


class Loop(Iterator):
    """The iterator of `for row in ds`, which keeps `ds.epoch`."""

    def __init__(self, dataset: LoopedDataset) -> None:
        super().__init__(dataset._plan, "dicts", 1, dataset.epoch)
        self._dataset = dataset
        self._on_start()

    def _on_start(self) -> None:
        self._dataset.epoch += 1

    def _epochs_from(self, position: Position) -> tuple[int, int]:
        left = 0 if position.finished else 1
        return max(position.epoch + left - 1, 0), left

    def _on_load(self, position: Position) -> None:
        self._dataset._take_plan(self._plan)  # Later loops go on with the seeds of the state.
        self._dataset.epoch = position.epoch + (0 if position.finished else 1)


class RankLoop(Loop):
    """The `Loop` after `distribute`, where a rank that only peeks must not get ahead of the rest.

    It tells the dataset how many steps it took. One is a peek, and all of them finish the epoch.
    After any other number the next loop is refused, unless every epoch has the same rows.
    """

    def _on_start(self) -> None:
        self._refused = self._dataset._steps > 1 and self._plan.node.varies_by_epoch

    def __next__(self) -> Any:
        return self._step(super().__next__)

    def _next_in_epoch(self) -> Any:
        return self._step(super()._next_in_epoch)

    def _step(self, fetch: Any) -> Any:
        if self._refused:  # The error waits until now, since a state may be loaded first.
            raise left_early("ds.epoch = epoch")
        row = fetch()
        epoch, steps = self._position()
        if epoch == self._dataset._epoch:
            self._dataset._steps = steps
        return row

    def _on_load(self, position: Position) -> None:
        super()._on_load(position)
        self._dataset.epoch = position.epoch
        self._dataset._steps, self._refused = position.rows, False

    def _on_end(self) -> None:
        self._dataset.epoch = self._epoch


def length_of(dataset: Sized) -> int | None:
    """Returns None if the dataset is endless, or would have to be read to be counted."""
    try:
        return len(dataset)
    except (TypeError, ValueError):
        return None


def took_all(dataset: Sized, steps: int) -> bool:
    """Whether a loop that took `steps` finished its epoch, though it never asked for one more."""
    return steps > 0 and steps == length_of(dataset)


def left_early(line: str) -> ValueError:
    return ValueError(
        "the last loop stopped in the middle of its epoch, and this rank cannot know whether the "
        f"others did too: before each loop, run `{line}` on every rank"
    )
