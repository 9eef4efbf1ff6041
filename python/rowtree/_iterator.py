"""Iterating over a dataset."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rowtree import _core
from rowtree._plan import Plan
from rowtree._run import Run
from rowtree._state import Position

if TYPE_CHECKING:
    from rowtree._dataset import Dataset


class Iterator(Run, _core.IteratorConsumer):
    """The rows of some epochs. It starts at the first `next`, and then reads ahead.

    After an error, every `next` raises it again. After Ctrl-C, it goes on where it was.
    """

    def __init__(self, plan: Plan, form: str, epochs: int | None, start_epoch: int) -> None:
        super().__init__(plan.node, *self._set_up(plan, epochs, start_epoch), form)


class Loop(Iterator):
    """The iterator of `for row in ds`, which keeps `ds.epoch`."""

    def __init__(self, dataset: Dataset) -> None:
        super().__init__(dataset._plan, "dicts", 1, dataset.epoch)
        self._dataset = dataset
        # A rank that only peeks must not get ahead of the others.
        if not self._plan.distributed:
            dataset.epoch += 1

    def _epochs_from(self, position: Position) -> tuple[int, int]:
        left = 0 if position.finished else 1
        return max(position.epoch + left - 1, 0), left

    def _on_load(self, position: Position) -> None:
        self._dataset._take_plan(self._plan)  # Later loops go on with the seeds of the state.
        waits = position.finished or self._plan.distributed
        self._dataset.epoch = position.epoch + (0 if waits else 1)

    def _on_end(self) -> None:
        if self._plan.distributed:
            self._dataset.epoch = self._epoch
