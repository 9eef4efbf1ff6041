"""A splittable plan as the driver sends it, and as a worker runs a part of it."""

from __future__ import annotations

import bisect
import functools
import itertools
from typing import NamedTuple

from rowtree import _core
from rowtree._base.skipping import Limit
from rowtree._pipeline.plan import Plan, rebuild
from rowtree.ray import _shipping, _slices, _tasks
from rowtree.ray._splitting import Route, SplitAnalysis

_PARTS_PER_CPU = 4


class Part(NamedTuple):
    """One task's share of a job: the output for a range of rows of one seekable step."""

    shipped: _shipping.Shipped
    route: Route
    first: int
    end: int

    def plan(self) -> Plan:
        steps = [self.shipped.open()]
        for branch in self.route:
            steps.append(steps[-1].inputs[branch])
        made = window(steps.pop(), self.first, self.end)
        for step, branch in zip(reversed(steps), reversed(self.route), strict=True):
            inputs = [made if i == branch else window(p, 0, 0) for i, p in enumerate(step.inputs)]
            made = step.with_inputs(inputs)
        return made

    def check_not_all_skipped(self, epoch_key: int) -> None:
        """Fails if the whole job, or an input that it joins to others, has only bad rows."""
        _core.check_for_total_loss(self.shipped.open().node, epoch_key)


class Leaf(NamedTuple):
    route: Route
    rows: int
    file_starts: list[int]  # It is empty if the rows at which the files start are unknown.


class Job:
    """Divides a splittable step into parts. The constructor counts the files on the cluster."""

    def __init__(self, analysis: SplitAnalysis, top: Plan) -> None:
        self._analysis, self._top = analysis, top
        facts = analysis.facts
        self._counts = _slices.count_sources([step for step in top.walk() if facts[step].sliced])
        self._read_whole = self._find_read_whole()
        counted = {
            source: Plan("counting_stand_in", [source], found.rows)
            for source, found in self._counts.items()
        }
        self._shuffled: dict[Plan, int] = {}  # The rows of each shuffle of blocks.
        for step in (step for step in top.walk() if facts[step].shuffles_blocks):
            rows = self._shuffled[step] = _slices.count_rows(rebuild(step.inputs, counted)[0])
            counted[step] = Plan("counting_stand_in", [step], lambda _, rows=rows: rows)
        self.leaves = [
            Leaf(route, _slices.count_rows(rebuild([step], counted)[0]), self._file_starts_of(step))
            for route, step in analysis.leaves(top)
        ]

    def check_undamaged(self) -> None:
        if any(leaf.rows == _core.ENDLESS for leaf in self.leaves):
            for found in self._counts.values():
                if found.damage:
                    found.damage.throw()

    def check_not_all_skipped(self, epoch_key: int = _core.FIRST_PASS) -> None:
        """Call it once a row was skipped. It runs a task that reads up to the first good rows."""
        part = self.part(self.leaves[0], 0, 0)
        _tasks.result(_tasks.submit(Part.check_not_all_skipped, part, epoch_key))

    def part(self, leaf: Leaf, first: int, end: int) -> Part:
        """A leaf's last part reads on to the end, through dropped rows too, as one reader would."""
        return Part(self._shipped, leaf.route, first, end if end < leaf.rows else _core.ENDLESS)

    def parts(self) -> list[Part]:
        """Returns the parts in order. There are enough to keep the cluster evenly busy."""
        self.check_undamaged()
        cpus, total = _tasks.cpus(), sum(leaf.rows for leaf in self.leaves)
        parts = []
        for leaf in self.leaves:
            share = max(_PARTS_PER_CPU * cpus * leaf.rows // max(total, 1), 1)
            starts = [leaf.rows * i // share for i in range(share)]
            if len(files := leaf.file_starts) > min(share, cpus):  # Then parts can be whole files.
                starts = [files[bisect.bisect_left(files, at)] for at in starts]
            starts = sorted({0, *(at for at in starts if at < leaf.rows)})
            parts += [self.part(leaf, *run) for run in itertools.pairwise([*starts, leaf.rows])]
        return parts

    def _find_read_whole(self) -> set[Plan]:
        """Returns the steps that a later one reads by index or by blocks, and so as they are."""
        analysis = self._analysis
        found: set[Plan] = set()
        for step in reversed(self._top.walk()):
            by_index = step in analysis.seekable and step not in analysis.in_order
            if step in found or by_index or analysis.facts[step].shuffles_blocks:
                found.update(step.inputs)
        return found

    def _file_starts_of(self, step: Plan) -> list[int]:
        while len(step.inputs) == 1 and self._analysis.facts[step].piecewise:
            step = step.inputs[0]
        spliced = step in self._counts and step not in self._read_whole
        return self._counts[step].starts() if spliced else []

    @functools.cached_property
    def _shipped(self) -> _shipping.Shipped:
        """The plan for workers. It reuses the old nodes, since only calls are pickled."""
        made: dict[Plan, Plan] = {}
        for step in self._top.walk():
            # With its tag, the rows that all workers skip count towards one limit.
            args = [arg.of(id(step.node)) if isinstance(arg, Limit) else arg for arg in step.args]
            inputs = [made[p] for p in step.inputs]
            plan = Plan(step.builder, inputs, *args, part=step.part, node=step.node)
            if step in self._read_whole:
                made[step] = plan
            elif step in self._counts:
                made[step] = Plan("splice", [plan], self._counts[step].counts, node=step.node)
            elif step in self._shuffled:
                made[step] = Plan("keep_reader", [plan], self._shuffled[step], node=step.node)
            else:
                made[step] = plan
        return _shipping.ship(made[self._top])


def window(plan: Plan, first: int, end: int) -> Plan:
    """Returns a range of rows. All may be bad: `Job.check_not_all_skipped` checks the whole."""
    return Plan("allow_total_loss", [Plan("window", [plan], first, end)])
