"""Saving a dataset, with a task for each file."""

from __future__ import annotations

import itertools
import os
import secrets
import shutil
from collections.abc import Callable
from typing import NamedTuple

from rowtree import _args, _core, _losses, _save
from rowtree._dataset import Dataset
from rowtree._files import Path
from rowtree._plan import Plan
from rowtree._progress import progress_bar
from rowtree.ray import _tasks
from rowtree.ray._cutting import Cutting
from rowtree.ray._job import Job, Part
from rowtree.ray._spool import Spool, Spooled

_Schema = list[tuple[str, str | None, list[int]]]

_VARIES = -1


class Terms(NamedTuple):
    """As SetTerms of formats/shard_format.h."""

    schema: _Schema | None
    header_size: int
    page_size: int
    set_id: int

    def widened(self, other: Terms) -> Terms:
        """A file whose columns differ in more than lengths fails when it is written again."""
        theirs = {name: shape for name, _, shape in other.schema or []}
        schema = self.schema and [
            (name, dtype, _common_shape(shape, theirs.get(name, shape)))
            for name, dtype, shape in self.schema
        ]
        sizes = max(self.header_size, other.header_size), max(self.page_size, other.page_size)
        return Terms(schema or other.schema, *sizes, self.set_id)

    def without_lengths(self) -> Terms:
        schema = [(name, dtype, [_VARIES] * len(shape)) for name, dtype, shape in self.schema or []]
        return self._replace(schema=schema or None)


def _common_shape(shape: list[int], other: list[int]) -> list[int]:
    if len(shape) != len(other):
        return shape
    return [ours if ours == theirs else _VARIES for ours, theirs in zip(shape, other, strict=True)]


class Target(NamedTuple):
    path: bytes
    num_files: int
    format: str
    overwrite: bool

    def saver(self, plan: Plan) -> _core.SaveToDisk:
        saver = _core.SaveToDisk(*self)
        saver.init(plan.node)
        return saver


class Shard(NamedTuple):
    number: int
    first: int
    rows: int
    source: Part | Spooled


def save(
    dataset: Dataset,
    path: Path,
    num_files: int = 1,
    format: str | None = None,
    overwrite: bool = False,
    *,
    progress: bool | None = None,
) -> list[str]:
    """As `dataset.save`: the same files with the same rows, all or nothing.

    A task writes each file, so every node must see `path`.
    """
    cutting = Cutting(dataset)
    name = _save.target_of(path)
    target = Target(
        os.fsencode(name),
        _args.integer("num_files", num_files),
        _save.format_of(name, format),
        _args.flag("overwrite", overwrite),
    )
    saver = target.saver(cutting.root)
    saver.validate_params()
    cutting.check_splittable("save")
    skipped: list[str] = []

    def write(folder: bytes, scratch: bytes) -> None:
        with progress_bar("save", progress, dataset._getter) as update:
            shards = _plan_shards(cutting, target.num_files, skipped, update)
            os.mkdir(scratch)
            for attempt in _write_shards(target, shards, scratch, update):
                for file in os.listdir(attempt):
                    os.rename(os.path.join(attempt, file), os.path.join(folder, file))

    _core.save_by(saver, write)
    if skipped:
        _losses.warn_of_all(skipped, stacklevel=2)
    return [os.path.join(os.path.dirname(name), os.fsdecode(n)) for n in saver.file_names()]


def _plan_shards(
    cutting: Cutting, files: int, skipped: list[str], update: Callable[[int], object] | None
) -> list[Shard]:
    """A file's task makes its own rows, if it is known which those are and no CPU would idle."""
    root = cutting.root
    job = Job(cutting, root)
    job.check_undamaged()
    known = root in cutting.seekable and not cutting.facts[root].lossy
    maps = any(step.builder.startswith("map_") for step in cutting.steps)
    if known and (files >= _tasks.cpus() or not maps):
        (leaf,) = job.leaves
        return _deal(leaf.rows, files, lambda first, end: job.part(leaf, first, end))
    spool = Spool(job.parts(), update)
    skipped += spool.skipped
    return _deal(spool.rows, files, spool.between)


def _deal(rows: int, files: int, between: Callable[[int, int], Part | Spooled]) -> list[Shard]:
    """As consumers/shard_dealer.cc does."""
    starts = [number * (rows // files) + min(number, rows % files) for number in range(files + 1)]
    return [
        Shard(number, first, end - first, between(first, end))
        for number, (first, end) in enumerate(itertools.pairwise(starts))
    ]


def _write_shards(
    target: Target, shards: list[Shard], scratch: bytes, update: Callable[[int], object] | None
) -> list[bytes]:
    """Returns the folder that holds each file, once all are written to the same terms."""
    terms = Terms(None, 0, 0, secrets.randbits(32))
    written: dict[int, tuple[bytes, Terms]] = {}
    pending = [shard for shard in shards if shard.rows] or shards  # The others need their schema.
    while pending:
        calls = [(target, shard, scratch, terms) for shard in pending]
        results = _tasks.run_all(_write_shard, calls)
        for shard, (folder, own) in zip(pending, results, strict=True):
            if shard.number in written:
                shutil.rmtree(written[shard.number][0])
            elif update and isinstance(shard.source, Part):
                update(shard.rows)
            written[shard.number], terms = (folder, own), terms.widened(own)
        pending = [s for s in shards if s.number not in written or written[s.number][1] != terms]
    return [folder for folder, _ in written.values()]


def _write_shard(target: Target, shard: Shard, scratch: bytes, terms: Terms) -> tuple[bytes, Terms]:
    """Each attempt has a folder of its own, so one that Ray has given up on can do no harm."""
    folder = os.path.join(scratch, secrets.token_hex(8).encode())
    try:
        os.mkdir(folder)
    except FileNotFoundError as error:
        missing = "a worker cannot see the folder: save to storage that every node shares"
        raise FileNotFoundError(error.errno, missing, os.fsdecode(target.path)) from None

    def write(plan: Plan) -> Terms:
        saver = target.saver(plan)
        return Terms(*_core.write_shard(saver, folder, shard.number, shard.first, terms))

    source = shard.source
    own = write(source.plan()) if isinstance(source, Part) else source.use(write)
    for file in os.listdir(folder):  # The driver's sync would not reach another node's cache.
        with open(os.path.join(folder, file), "rb") as written:
            os.fsync(written.fileno())
    return folder, own.without_lengths() if target.format == "tfrecord" else own
