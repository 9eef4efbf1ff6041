"""Saving a dataset, with a task for each file."""

from __future__ import annotations

import itertools
import os
import secrets
from collections.abc import Callable
from typing import Any, NamedTuple

from rowtree import _core
from rowtree._base import check, skipping
from rowtree._base.progress import progress_bar
from rowtree._consumers.save import save_target
from rowtree._dataset import Dataset
from rowtree._pipeline.plan import Plan
from rowtree._storage.files import Path, locate
from rowtree._storage.interface import SaveTarget, Staging
from rowtree._storage.urls import beside
from rowtree.ray import _tasks
from rowtree.ray._job import Job, Part
from rowtree.ray._splitting import SplitAnalysis
from rowtree.ray._spool import Spool, Spooled

_Schema = list[tuple[str, str | None, list[int], _core.ObjectType | None]]

_VARIES = -1


class Terms(NamedTuple):
    """What all files of a set must agree on. It mirrors SetTerms in formats/shard_format.h."""

    schema: _Schema | None
    header_size: int
    page_size: int
    set_id: int

    def widened(self, other: Terms) -> Terms:
        """Returns terms that suit both. Columns that no one type holds fail in the rewrite."""
        shapes = {name: shape for name, _, shape, _ in other.schema or []}
        types = {name: own for name, _, _, own in other.schema or [] if own}
        schema = self.schema and [
            (
                name,
                dtype,
                _common_shape(shape, shapes.get(name, shape)),
                own and own.widened(types.get(name, own)),
            )
            for name, dtype, shape, own in self.schema
        ]
        sizes = max(self.header_size, other.header_size), max(self.page_size, other.page_size)
        return Terms(schema or other.schema, *sizes, self.set_id)


def _common_shape(shape: list[int], other: list[int]) -> list[int]:
    if len(shape) != len(other):
        return shape
    return [ours if ours == theirs else _VARIES for ours, theirs in zip(shape, other, strict=True)]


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
    filesystem: Any = None,
) -> list[str]:
    """As `dataset.save`: the same files with the same rows, all or nothing.

    A task writes each file, so every node must see `path`. Workers take a store's keys from their
    own environment.
    """
    analysis = SplitAnalysis(dataset)
    files, replaces = check.integer("num_files", num_files), check.flag("overwrite", overwrite)
    located = locate(path, filesystem)
    target = save_target(located, files, format, replaces)
    names = target.saver(analysis.root.node).file_names()
    analysis.check_splittable("save")
    skipped: list[str] = []

    def write(staging: Staging) -> list[Any]:
        with progress_bar("save", progress, dataset._getter) as update:
            shards = _plan_shards(analysis, files, skipped, update)
            return _write_shards(target, shards, staging, update)

    located.storage.save_in_parts(target, analysis.root.node, write)
    if skipped:
        skipping.warn_skipped(skipped, stacklevel=2)
    return [beside(located.given, os.fsdecode(name)) for name in names]


def _plan_shards(
    analysis: SplitAnalysis, files: int, skipped: list[str], update: Callable[[int], object] | None
) -> list[Shard]:
    """Spools the rows first, unless each file's range of rows is known and no CPU would idle."""
    root = analysis.root
    job = Job(analysis, root)
    job.check_undamaged()
    known = root in analysis.seekable and not root.node.may_skip
    maps = any(step.computes for step in root.walk())
    if known and (files >= _tasks.cpus() or not maps):
        (leaf,) = job.leaves
        return _partition(leaf.rows, files, lambda first, end: job.part(leaf, first, end))
    spool = Spool(job.parts(), update)
    if spool.skipped:
        job.check_not_all_skipped()
    skipped += spool.skipped
    return _partition(spool.rows, files, spool.between)


def _partition(rows: int, files: int, between: Callable[[int, int], Part | Spooled]) -> list[Shard]:
    """Splits the rows among the files as ShardPartitioner in consumers/save_to_disk.cc does."""
    starts = [number * (rows // files) + min(number, rows % files) for number in range(files + 1)]
    return [
        Shard(number, first, end - first, between(first, end))
        for number, (first, end) in enumerate(itertools.pairwise(starts))
    ]


def _write_shards(
    target: SaveTarget,
    shards: list[Shard],
    staging: Staging,
    update: Callable[[int], object] | None,
) -> list[Any]:
    """Returns the receipt of each file, once all are written to the same terms."""
    terms = Terms(None, 0, 0, secrets.randbits(32))
    written: dict[int, tuple[Any, Terms]] = {}
    pending = [shard for shard in shards if shard.rows] or shards  # Empty files await a schema.
    while pending:
        calls = [(target, shard, staging, terms) for shard in pending]
        results = _tasks.run_all(_write_shard, calls)
        for shard, (receipt, own) in zip(pending, results, strict=True):
            if shard.number in written:
                staging.discard(written[shard.number][0])
            elif update and isinstance(shard.source, Part):
                update(shard.rows)
            written[shard.number], terms = (receipt, own), terms.widened(own)
        pending = [s for s in shards if s.number not in written or written[s.number][1] != terms]
    return [receipt for receipt, _ in written.values()]


def _write_shard(
    target: SaveTarget, shard: Shard, staging: Staging, terms: Terms
) -> tuple[Any, Terms]:
    with staging.new_folder() as folder:

        def write(plan: Plan) -> Terms:
            saver = target.saver(plan.node)
            return Terms(*_core.write_shard(saver, folder, shard.number, shard.first, terms))

        source = shard.source
        own = write(source.plan()) if isinstance(source, Part) else source.use(write)
        return staging.submit(folder), own
