"""What iterators and device queues have in common."""

from __future__ import annotations

from collections import abc
from typing import TYPE_CHECKING, Any

from rowtree import _core
from rowtree._base import check, skipping
from rowtree._base.progress import progress_bar
from rowtree._consumers import profile
from rowtree._consumers.trace import Origin, origin_of
from rowtree._pipeline.plan import Plan
from rowtree._pipeline.state import Position, States, load_state, save_state

if TYPE_CHECKING:
    from typing_extensions import Self

    from rowtree._core import _Cursor
else:
    _Cursor = object  # A subclass gets these methods from the engine's consumer.


class Run(_Cursor):
    """Reads some epochs of a plan. A subclass lists it before its base class from the engine."""

    def _set_up(self, plan: Plan, epochs: int | None, start_epoch: int) -> tuple[int, int]:
        """Checks the arguments, and returns `epochs` and `start_epoch` as the engine takes them."""
        self._plan = plan
        self._epochs = -1 if epochs is None else check.integer("epochs", epochs, least=0)
        self._first_epoch = check.integer("start_epoch", start_epoch, least=0)
        return self._epochs, self._first_epoch

    def _start_at(self, step: int) -> None:
        if step := check.integer("start", step, least=0):
            with progress_bar("start", None, delay=0.5) as update:
                self._pass(step, update)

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

    def state_dict(self) -> dict[str, Any]:
        """Where it is, after the rows that were delivered, as plain JSON values."""
        return save_state(self._plan, self._where())

    def _where(self) -> Position:
        epoch, rows = self._position()
        return Position(self._first_epoch, epoch, rows, self._finished, self._cursor())

    def load_state_dict(
        self, state: States, *, weights_changed: bool = False, progress: bool | None = None
    ) -> None:
        """Goes on from a state of the same pipeline, exactly as the run that saved it would have.

        It takes one state, or a list of all the ranks' states. It seeks to the position. A bar
        shows any rows that it must read again, if `progress` says so: by default, on a terminal.

        With `weights_changed`, a mix may have other weights than it had. They hold from here on,
        and each of its datasets goes on from where it was.
        """
        plan, position = load_state(self._plan, state, weights_changed)
        first_epoch, epochs_left = self._epochs_from(position)
        with progress_bar("resume", progress, delay=0.5) as update:
            # These are set first, since the engine moves even if Ctrl-C interrupts its wait.
            self._plan, self._first_epoch = plan, first_epoch
            self._on_load(position)
            self._restart(
                plan.node, epochs_left, position.epoch, position.rows, position.cursor, update
            )

    def _epochs_from(self, position: Position) -> tuple[int, int]:
        """Returns this run's first epoch, and how many are left once it is at `position`."""
        if self._epochs < 0:
            return position.first_epoch, -1
        for first in (self._first_epoch, position.first_epoch):
            left = first + self._epochs - position.epoch
            if position.epoch >= first and left >= (0 if position.finished else 1):
                return first, left
        if left == 0 and position.rows == 0:
            return first, 0
        raise ValueError(
            f"the state is in epoch {position.epoch}, and this reads {self._epochs} from epoch "
            f"{first}: ask for more epochs"
        )

    @property
    def skipped(self) -> list[str]:
        """Where and why `on_error="skip"` lost each row so far. One that recurs is listed once."""
        return self._skipped()

    def trace(self) -> list[list[Origin]]:
        """For each row of the batch that was delivered last, the records that it was made from.

        A row that is no batch counts as a batch of one.
        """
        rows = self._trace()
        if rows is None:
            raise _core.Error(
                "there is no batch to trace: take one with next() first, after any load_state_dict"
            )
        return [[origin_of(record, self._plan) for record in row] for row in rows]

    def profile(self) -> str:
        """A table of each step's time, rows and bytes so far, with the bottleneck named."""
        steps, waited, elapsed = self._timing()
        table = profile.table([profile.Step(*step) for step in steps], waited, elapsed)
        return f"{table}\n{_core.explain_repeated_steps(self._plan.node)}".rstrip()

    def close(self) -> None:
        """Stops its threads, as dropping it does."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def _on_first_loss(self) -> None:
        skipping.warn_first_skipped(self._skipped(), stacklevel=2)

    def _on_load(self, position: Position) -> None:
        pass

    def _on_end(self) -> None:
        pass
