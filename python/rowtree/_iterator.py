"""Iterating over a dataset."""

from __future__ import annotations

from collections import abc
from typing import TYPE_CHECKING, Any

from rowtree import _args, _core
from rowtree._plan import Plan

if TYPE_CHECKING:
    from typing_extensions import Self


class Iterator(_core.IteratorConsumer):
    """The rows of some epochs. It starts at the first `next`, and then reads ahead.

    After an error, every `next` raises it again. After Ctrl-C, it goes on where it was.
    """

    def __init__(self, plan: Plan, form: str, epochs: int | None, start_epoch: int) -> None:
        count = -1 if epochs is None else _args.integer("epochs", epochs, least=0)
        super().__init__(plan.node, count, _args.integer("start_epoch", start_epoch, least=0), form)
        self._plan = plan

    @property
    def epoch(self) -> int:
        """The epoch that is being read."""
        return self._epoch

    def by_epoch(self) -> abc.Iterator[abc.Iterator[Any]]:
        """An iterator over each epoch that is left. Rows that a loop leaves unread are skipped."""
        while not self._finished:
            epoch = self._epoch
            yield self._rows_of(epoch)
            if self._epoch == epoch:
                self._skip_epoch()

    def _rows_of(self, epoch: int) -> abc.Iterator[Any]:
        while self._epoch == epoch and (row := self._next_in_epoch()) is not None:
            yield row

    def close(self) -> None:
        """Stops its threads, as dropping it does."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()
