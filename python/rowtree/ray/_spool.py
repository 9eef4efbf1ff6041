"""Rows that wait in Ray's object store until it is known which file each belongs in."""

from __future__ import annotations

import bisect
import concurrent.futures
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import ray

from rowtree import _core
from rowtree._pipeline.plan import Plan
from rowtree._pipeline.processes import Failure
from rowtree.ray import _tasks
from rowtree.ray._job import Part, window

_T = TypeVar("_T")

_PIECE_BYTES = 8 << 20
_FETCH_SECONDS = 2  # A piece that takes longer may have been lost with its node.


class Spooled(NamedTuple):
    """Some consecutive rows of a spool."""

    model: Part
    pieces: list[tuple[Any, int]]  # Each is an ObjectRef and its count of rows.
    first: int  # The rows start at this index of the first piece.
    rows: int

    def use(self, consume: Callable[[Plan], _T]) -> _T:
        """Calls `consume` with a plan of the rows on another thread, while this one fetches them.

        Ray frees a task's CPU only while its main thread waits for a task. Without that CPU, a
        piece that was lost with its node might never be made again.
        """
        slots = [concurrent.futures.Future[Any]() for _ in self.pieces]
        asked = threading.Semaphore(1)

        def runs(_epoch_key: int, _leaf: int, _first: int) -> Iterator[Any]:
            for number in range(len(slots)):
                asked.release()
                yield slots[number].result()
                slots[number] = concurrent.futures.Future()  # Lets go of the piece.

        source = Plan("stand_in", [self.model.plan()], False, "", None, runs, _core.Unpacker())
        with concurrent.futures.ThreadPoolExecutor(1) as thread:
            outcome = thread.submit(consume, window(source, self.first, self.first + self.rows))
            outcome.add_done_callback(lambda _: asked.release(len(slots) + 1))
            try:
                for number, piece in enumerate(self.pieces):
                    asked.acquire()
                    if outcome.done():
                        break
                    slots[number].set_result(_fetch(*piece))
            finally:
                for slot in slots:
                    slot.cancel()
            return outcome.result()


class Spool:
    """The constructor runs the parts. Ray keeps their rows, on disk if need be."""

    def __init__(self, parts: list[Part], update: Callable[[int], object] | None) -> None:
        self._model = parts[0]
        self._pieces: list[tuple[Any, int]] = []
        skipped_rows: list[Any] = []
        tasks = ((stream.completed(), stream) for stream in map(_spool.remote, parts))
        for _, (*pieces, report) in _tasks.InOrder(tasks):
            counts = _tasks.result_with_skipped(report, skipped_rows)
            self._pieces += zip(pieces, counts, strict=True)
            if update:
                update(sum(counts))
        self.skipped = _core.log_losses(skipped_rows)
        self._starts = list(itertools.accumulate((rows for _, rows in self._pieces), initial=0))
        self.rows = self._starts[-1]

    def between(self, first: int, end: int) -> Spooled:
        start = bisect.bisect_right(self._starts, first) - 1
        pieces = self._pieces[start : bisect.bisect_left(self._starts, end)]
        return Spooled(self._model, pieces, first - self._starts[start], end - first)


def _fetch(piece: Any, expected: int) -> Any:
    while True:
        try:
            packed, rows = ray.get(piece, timeout=_FETCH_SECONDS)
        except ray.exceptions.GetTimeoutError:
            ray.get(_await_piece.remote(piece))  # A wait for stored data would keep the CPU.
            continue
        if rows != expected:
            raise _core.Error("a task that ran again made other rows: its functions must be pure")
        return packed


def _spool_here(part: Part) -> Iterator[Any]:
    """Yields the pieces, then a report. Their sizes depend only on the rows, as retries need."""
    _tasks.use_one_cpu()
    counts, wanted, consumer = [], 1, _core.ChunkConsumer()
    try:
        plan = part.plan()
        consumer.init(plan.node)
        consumer.start(_core.FIRST_PASS, False)
        while True:
            packed, rows, size, error = consumer.take(wanted)
            if error is not None:
                raise error
            if rows == 0:
                break
            yield packed, rows
            counts.append(rows)
            wanted = max(min(rows * _PIECE_BYTES // size, 64 * rows), 1)
    except Exception as error:
        yield None, Failure.of(error), _core.losses_of(consumer)
    else:
        yield counts, None, _core.losses_of(consumer)


_spool = ray.remote(name="rowtree.spool")(_spool_here)
_await_piece = ray.remote(name="rowtree.await_piece")(lambda _piece: None)
