"""Counting rows and tokens."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

import ray

from rowtree import _core, _vocab
from rowtree._base import check, skipping
from rowtree._base.progress import progress_bar
from rowtree._dataset import Dataset
from rowtree._pipeline.plan import Plan, rebuild
from rowtree.ray import _slices, _tasks
from rowtree.ray._job import Job, Part, window
from rowtree.ray._splitting import SplitAnalysis, first_below

_MERGED_AT_ONCE = 16


def size(dataset: Dataset, estimate: bool = False) -> int:
    """As `dataset.size`. Tasks count the files, and run any part of the plan that needs it."""
    analysis = SplitAnalysis(dataset, holes=True)
    root = analysis.root
    if root.node.endless or (check.flag("estimate", estimate) and root in analysis.seekable):
        return dataset.size(estimate)
    if any(facts.holds for facts in analysis.facts.values()):
        raise analysis.refusal("size")
    # The steps above these work out their own counts, as they do on one machine.
    countable = analysis.seekable | {
        step
        for step in analysis.splittable
        if not (analysis.facts[step].seeks or step.node.endless)
    }
    jobs = {step: Job(analysis, step) for step in first_below(root, countable)}
    counted = {
        step: Plan(
            "counting_stand_in", [step], functools.partial(_rows_of, job, step in analysis.seekable)
        )
        for step, job in jobs.items()
    }
    for step in root.walk(countable):
        if analysis.facts[step].shuffles_blocks:  # It could not be built on a stand-in.
            [unshuffled] = rebuild(step.inputs, counted)
            count = functools.partial(_count_without_reading, analysis, unshuffled)
            counted[step] = Plan("counting_stand_in", [step], count)
    [plan] = rebuild([root], counted)
    rows = _count_without_reading(analysis, plan, _core.FIRST_PASS)
    if rows == _core.ENDLESS:
        for job in jobs.values():
            job.check_undamaged()
        return dataset.size()  # This raises the error for an endless dataset.
    return rows


def _count_without_reading(analysis: SplitAnalysis, plan: Plan, epoch_key: int) -> int:
    if (rows := _core.count_rows(plan.node, epoch_key, False)) is None:
        raise analysis.refusal("size")
    return rows


def _rows_of(job: Job, seekable: bool, epoch_key: int) -> int:
    if seekable:
        return job.leaves[0].rows
    return sum(_tasks.run_all(_count_rows, [(part, epoch_key) for part in job.parts()]))


def _count_rows(part: Part, epoch_key: int) -> int:
    return _slices.count_rows(part.plan(), epoch_key)


def build_vocab(
    dataset: Dataset,
    columns: check.Columns | None = None,
    min_freq: int = 1,
    max_freq: int | None = None,
    top_k: int | None = None,
    special_tokens: Iterable[str] = (),
    special_first: bool = True,
    *,
    progress: bool | None = None,
) -> _vocab.Vocab:
    """As `dataset.build_vocab`, with the same ids. Tasks count the tokens, and add them up."""
    analysis = SplitAnalysis(dataset)
    names = check.optional_names("columns", columns)
    options = _vocab.options(min_freq, max_freq, top_k, special_tokens, special_first)
    _vocab.builder(analysis.root.node, names, options).validate_params()
    analysis.check_splittable("build_vocab")

    rows, tallies = 0, []
    skipped_rows: list[Any] = []
    job = Job(analysis, analysis.root)
    tasks = (_count_tokens.remote(part, names) for part in job.parts())
    with progress_bar("build_vocab", progress, dataset._getter) as update:
        for report, tally in _tasks.InOrder(tasks):
            more = _tasks.result_with_skipped(report, skipped_rows)
            tallies.append(tally)
            rows += more
            if update:
                update(more)
    skipped = _core.log_losses(skipped_rows)
    if skipped:
        job.check_not_all_skipped()
    if rows == 0:
        empty = window(analysis.root, 0, 0)
        return _vocab.Vocab(_vocab.builder(empty.node, names, options).start(None))

    while len(tallies) > _MERGED_AT_ONCE:
        groups = _slices.runs_of(tallies, -(-len(tallies) // _MERGED_AT_ONCE))
        tallies = [_merge_tokens.remote(*group) for group in groups]
    vocab = _vocab.Vocab(_total(map(ray.get, tallies)).choose(options))
    if skipped:
        skipping.warn_skipped(skipped, stacklevel=2)
    return vocab


def _total(tallies: Iterable[Any]) -> _core.TokenCounts:
    counts = _core.TokenCounts()
    for tally in tallies:
        counts.add(tally)
    return counts


def _count_tokens_here(part: Part, names: list[str] | None) -> tuple[Any, Any]:
    """Returns a small report, and separately the token counts, which the driver need not fetch."""
    counts = _core.TokenCounts()
    builder = _core.BuildVocabConsumer(names, _vocab.options(1, None, None, (), True))

    def count() -> int:
        plan = part.plan()
        builder.init(plan.node)
        return counts.count(builder)

    return (*_tasks.attempt(count), _core.losses_of(builder)), counts.pack()


def _merge_tokens_here(*tallies: Any) -> Any:
    return _total(tallies).pack()


_count_tokens = ray.remote(name="rowtree.count_tokens", num_returns=2)(_count_tokens_here)
_merge_tokens = ray.remote(name="rowtree.merge_tokens")(_merge_tokens_here)
