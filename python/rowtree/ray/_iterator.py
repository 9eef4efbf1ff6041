"""Iterating over rows that workers make."""

from __future__ import annotations

import functools
import time
import warnings
from collections import abc
from typing import Any, NamedTuple

from rowtree import _core
from rowtree._base import check
from rowtree._consumers.iterator import Iterator
from rowtree._dataset import Dataset
from rowtree._pipeline.plan import Plan, rebuild
from rowtree._pipeline.processes import Failure
from rowtree.ray import _tasks
from rowtree.ray._job import Job, Part
from rowtree.ray._splitting import SplitAnalysis, first_below

_AHEAD_PER_WORKER = 2
_WINDOW_SECONDS = 0.25
_WINDOW_BYTES = 16 << 20
_MOST_WINDOW_ROWS = 1 << 16
_GROWTH = 4  # Windows grow by this factor at most, so that an early stop wastes little.


def iter_dicts(
    dataset: Dataset,
    epochs: int | None = 1,
    start_epoch: int = 0,
    *,
    start: int = 0,
    workers: int = 4,
) -> Iterator:
    """As `dataset.iter_dicts`, with the same rows and states. Up to `workers` tasks make them.

    A step that cannot be split, such as a `batch` after a `filter`, runs in this process, and so
    do those after it. If a function is among them, a warning says so.
    """
    count = check.integer("workers", workers, least=1)
    analysis = SplitAnalysis(dataset, holes=True)
    remote = _remote_steps(analysis)
    if not remote:
        raise analysis.refusal("iter_dicts")
    if here := [step for step in analysis.root.walk(set(remote)) if step.computes]:
        warnings.warn(
            f"{here[0].node.description} runs in this process and not on the workers, "
            f"as {analysis.obstacle()}: if it is heavy, move it before that step",
            RuntimeWarning,
            stacklevel=2,
        )
    _tasks.cpus()  # Ray must start on this thread, and not on the engine's.
    return _ClusterIterator(analysis.root, epochs, start_epoch, start, count)


class _ClusterIterator(Iterator):
    """The engine's own iterator, over a plan whose splittable steps have stand-ins."""

    def __init__(
        self, plan: Plan, epochs: int | None, start_epoch: int, start: int, workers: int
    ) -> None:
        self._workers = workers
        self._running = _with_stand_ins(plan, workers)
        super().__init__(self._running, "dicts", epochs, start_epoch, start)
        self._plan = plan  # States identify the plan as it was written, without stand-ins.

    def _restart(self, root: _core.Node, /, *position: Any) -> None:
        running = _with_stand_ins(self._plan, self._workers)  # A state may bring other seeds.
        self._running, _stopping = running, self._running
        super()._restart(running.node, *position)


def _remote_steps(analysis: SplitAnalysis) -> list[Plan]:
    """Returns the last steps that workers can run. What a local step reads itself stays here."""
    by_index: set[Plan] = set()
    for step in reversed(analysis.root.walk(analysis.splittable)):
        facts = analysis.facts[step]
        own_way = facts.selects or facts.shuffles_blocks
        if own_way or ((facts.indexed or step in by_index) and not facts.holds):
            for read in step.inputs:
                by_index.update(read.walk() if read in analysis.splittable else [read])
    return first_below(analysis.root, analysis.splittable - by_index)


def _with_stand_ins(plan: Plan, workers: int) -> Plan:
    analysis, unpacker = SplitAnalysis(Dataset(plan), holes=True), _core.Unpacker()
    stand_ins = {}
    for step in _remote_steps(analysis):
        reader, seeks = _RemoteReader(analysis, step, workers), step in analysis.seekable
        parts = repr([route for route, _ in analysis.leaves(step)])
        stand_ins[step] = Plan(
            "stand_in", [step], seeks, parts, reader.count, reader.read, unpacker
        )
    return rebuild([plan], stand_ins)[0]


class _Window(NamedTuple):
    runs: list[Any]  # Each is a list of packed rows.
    failure: Failure | None  # It is raised after those rows.
    bytes: int
    first_seconds: float  # It took this long to make the first row.
    later_seconds: float
    has_skipped: bool


class _RemoteReader:
    """Reads one splittable step in windows of rows, which it sizes by their time and bytes."""

    def __init__(self, analysis: SplitAnalysis, top: Plan, workers: int) -> None:
        self._analysis, self._top, self._workers = analysis, top, workers
        self._window_rows = 1

    @functools.cached_property
    def _job(self) -> Job:
        return Job(self._analysis, self._top)

    def count(self, _epoch_key: int) -> int:
        return self._job.leaves[0].rows

    def read(self, epoch_key: int, leaf: int, first: int) -> abc.Iterator[Any]:
        """Yields runs of rows, and before each window the arguments that would start there."""
        checked = (leaf, first) != (0, 0)  # A run that got further has passed the check.
        parts = self._parts(leaf, first)
        tasks = ((_tasks.submit(_read_window, p, epoch_key), (i, p)) for i, p in parts)
        ahead = _AHEAD_PER_WORKER * self._workers
        for task, (number, part) in _tasks.InOrder(tasks, self._workers, ahead):
            yield number, part.first
            window = _tasks.result(task)
            if part.end < _core.ENDLESS:
                self._resize(part.end - part.first, window)
            if window.has_skipped and not checked:
                self._job.check_not_all_skipped(epoch_key)
                checked = True
            yield from window.runs
            if window.failure:
                window.failure.throw()

    def _parts(self, first_leaf: int, first: int) -> abc.Iterator[tuple[int, Part]]:
        for number, leaf in enumerate(self._job.leaves[first_leaf:], first_leaf):
            while first < _core.ENDLESS:
                part = self._job.part(leaf, first, first + self._window_rows)
                yield number, part
                first = part.end
            first = 0

    def _resize(self, rows: int, window: _Window) -> None:
        # Reaching the first row may be slow, as where a buffer is filled. Then windows are longer.
        seconds = max(_WINDOW_SECONDS, _GROWTH * window.first_seconds)
        by_time = seconds / max(window.later_seconds, 1e-9)
        factor = min(_GROWTH, by_time, _WINDOW_BYTES / max(window.bytes, 1))
        self._window_rows = min(max(int(rows * factor), 1), _MOST_WINDOW_ROWS)


def _read_window(part: Part, epoch_key: int) -> _Window:
    plan, consumer = part.plan(), _core.ChunkConsumer()
    consumer.init(plan.node)
    start = time.perf_counter()
    consumer.start(epoch_key, True)
    head, _, head_bytes, _ = consumer.take(1)
    middle = time.perf_counter()
    rest, _, rest_bytes, error = consumer.take(_core.ENDLESS)
    failure = None if error is None else Failure.of(error)
    seconds = middle - start, time.perf_counter() - middle
    has_skipped = any(skipped for *_, skipped, _hole in head + rest)
    return _Window([head, rest], failure, head_bytes + rest_bytes, *seconds, has_skipped)
