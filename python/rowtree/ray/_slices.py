"""Sources cut into slices of their files, so that a task opens only those that it reads."""

from __future__ import annotations

import copy
import functools
import itertools
import os
import pickle
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import ray.cloudpickle

from rowtree import _core
from rowtree._base.skipping import Limit
from rowtree._formats.arrow_files import FileSource
from rowtree._formats.feature import Feature
from rowtree._pipeline.plan import Plan
from rowtree._pipeline.processes import Failure
from rowtree._pipeline.user_code import UserCode
from rowtree._sources.arrow import _TableSource
from rowtree._storage.files import _LISTED
from rowtree._storage.store import Listing, RemoteFile
from rowtree._tables import parts
from rowtree.ray import _tasks

_T = TypeVar("_T")
_Narrower = Callable[[slice], tuple[Any, ...]]  # It returns arguments that read only these files.

_MOST_SLICES = 4096  # Every worker is sent them all.
_KEPT_SLICES = 4  # A worker keeps this many open, each with its index.
_COUNTS_PER_CPU = 4


class Slice(NamedTuple):
    builder: str
    arguments: bytes  # They stay pickled, since unpickling may look at the files.
    sizes: list[int]

    def build(self) -> Plan:
        plan = Plan(self.builder, [], *pickle.loads(self.arguments))
        check_sizes(plan, self.sizes)
        return plan

    def open(self) -> Plan:
        return Plan("allow_total_loss", [self.build()])  # Other slices may have good rows.


class FileCounts(NamedTuple):
    slices: list[Slice]
    counts: list[int]  # A damaged slice counts as ENDLESS.
    damage: Failure | None  # This is the error of the first damaged slice.

    def starts(self) -> list[int]:
        return list(itertools.accumulate(self.counts, initial=0))

    def rows(self, _epoch_key: int) -> int:
        return min(sum(self.counts), _core.ENDLESS)


class Opener:
    """Opens the slices of a spliced source by number, and caches the most recent."""

    def __init__(self, slices: list[Slice]) -> None:
        self._slices = slices
        self._open = functools.lru_cache(_KEPT_SLICES)(lambda number: slices[number].open())
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Opener, (self._slices,)

    def __call__(self, number: int) -> _core.Node:
        with self._lock:
            return self._open(number).node


def can_slice(source: Plan) -> bool:
    if source.builder == "from_arrow":
        return isinstance(source.args[0].target, FileSource | _TableSource | parts.Part)
    return source.builder in _NARROWERS


def sizes_of(source: Plan) -> list[int]:
    return [size for _, size in _core.files_of(source.node)]


def check_sizes(source: Plan, sizes: list[int]) -> None:
    for (path, size), expected in zip(_core.files_of(source.node), sizes, strict=True):
        if size != expected:
            raise _core.DataError(
                f"{path.decode(errors='replace')!r} has {size} bytes on a worker, and had "
                f"{expected} here: build the dataset again, on storage that every node shares"
            )


def tag_limits(args: tuple[Any, ...], step: Plan) -> tuple[Any, ...]:
    """Tags the skip limit in `args`, so that the rows skipped on all workers count towards it."""
    return tuple(arg.of(id(step.node)) if isinstance(arg, Limit) else arg for arg in args)


def runs_of(items: Sequence[_T], most: int) -> list[Sequence[_T]]:
    """Splits `items` into at most `most` contiguous runs of about equal length."""
    count = max(min(most, len(items)), 1)
    return [items[len(items) * i // count : len(items) * (i + 1) // count] for i in range(count)]


_counted: weakref.WeakKeyDictionary[_core.Node, FileCounts] = weakref.WeakKeyDictionary()


def count_sources(sources: list[Plan]) -> dict[Plan, FileCounts]:
    """Counts the rows of each source on the cluster. The counts are cached while it lives."""
    sizes = {source: sizes_of(source) for source in sources}  # This fails if a file has changed.
    new = {one: _split(one, sizes[one]) for one in sources if one.node not in _counted}
    runs = runs_of([*itertools.chain(*new.values())], _COUNTS_PER_CPU * _tasks.cpus())
    results = itertools.chain(*_tasks.run_all(_count_files, [(run,) for run in runs if run]))
    for source, slices in new.items():
        counts, damages = zip(*itertools.islice(results, len(slices)), strict=True)
        _counted[source.node] = FileCounts(slices, list(counts), next(filter(None, damages), None))
    return {source: _counted[source.node] for source in sources}


def count_rows(plan: Plan, epoch_key: int = _core.FIRST_PASS) -> int:
    """Counts in this process, and reads the rows if it must."""
    rows = _core.count_rows(plan.node, epoch_key, True)
    assert rows is not None
    return rows


def _count_files(slices: Sequence[Slice]) -> list[tuple[int, Failure | None]]:
    return [_count(one.build()) for one in slices]


def _count(source: Plan) -> tuple[int, Failure | None]:
    try:
        return count_rows(source), None
    except _core.DataError as damage:  # It is raised later, if a reader reaches the damage.
        return _core.ENDLESS, Failure.of(damage)


def _split(source: Plan, sizes: list[int]) -> list[Slice]:
    narrow = _NARROWERS[source.builder](source)
    runs = [slice(run[0], run[-1] + 1) for run in runs_of(range(len(sizes) or 1), _MOST_SLICES)]
    return [
        Slice(source.builder, ray.cloudpickle.dumps(tag_limits(narrow(run), source)), sizes[run])
        for run in runs
    ]


def _by_paths(source: Plan) -> _Narrower:
    paths, *options = source.args
    return lambda run: (paths[run], *options)


def _tfrecord(source: Plan) -> _Narrower:
    paths, features, *options = source.args
    if features is None:  # Each slice would find its own.
        schema = _core.facts_of(source.node)["schema"]
        lengths = {f"{name}_lengths" for name, _, shape in schema if len(shape) == 2}
        features = {
            name: Feature(dtype, [None] * len(shape), sequence=len(shape) == 2)
            for name, dtype, shape in schema
            if name not in lengths
        }
    return lambda run: (paths[run], features, *options)


def _mindrecord(source: Plan) -> _Narrower:
    given, _, *options = source.args
    paths = [path for path, _ in _core.files_of(source.node)]  # One path may have led to a set.
    if len(paths) > len(given) and isinstance(one := given[0], RemoteFile):
        given = [*Listing.around(one.store, one.key).entries.values(), *given]
    remote = {os.fsencode(file.url): file for file in given if isinstance(file, RemoteFile)}
    files = [remote.get(path, path) for path in paths]
    return lambda run: (files[run], [_LISTED] * len(files[run]), *options)


def _arrow(source: Plan) -> _Narrower:
    code, *options = source.args

    def narrow(run: slice) -> tuple[Any, ...]:
        table = copy.copy(code.target)
        if isinstance(table, FileSource):
            table.files = table.files[run]
        return UserCode(table, code.name), *options

    return narrow


def _text_table(source: Plan) -> _Narrower:
    table, *options = source.args
    return lambda run: (table.of_files(run), *options)


_NARROWERS = {
    "from_arrow": _arrow,
    "read_mindrecord": _mindrecord,
    "read_sequence_file": _by_paths,
    "read_text": _by_paths,
    "read_text_table": _text_table,
    "read_tfrecord": _tfrecord,
}
