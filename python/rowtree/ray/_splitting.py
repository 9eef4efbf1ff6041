"""Which steps of a plan can be split among tasks, by what their nodes declare."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from rowtree import _core
from rowtree._base import check
from rowtree._dataset import Dataset
from rowtree._pipeline.plan import Plan

Route: TypeAlias = tuple[int, ...]  # It lists the input to follow at each step on the way down.


class Facts(NamedTuple):
    """What splitting must know of a step, beyond the properties of its `_core.Node`."""

    sliced: bool  # It is a source that has slices: see distributed/slices.h.
    indexed: bool
    fetches: bool  # It would read its input by index.
    selects: bool  # It fetches the rows of one input by the indices in another.
    shuffles_blocks: bool
    holds: bool  # It keeps all its rows in memory, as each worker would have to.
    seeks: bool  # These two are as in engine/plan/operation.h.
    piecewise: bool
    defers_skips: bool  # It reports a skipped row with the next, which may be another task's.

    @classmethod
    def of(cls, step: Plan) -> Facts:
        sliced = not step.inputs and _core.count_slices(step.node) > 0
        return cls(sliced, **_core.facts_of(step.node))


class SplitAnalysis:
    """A step is *seekable* if a task can start at any of its rows, once the files are counted.

    It is *splittable* if it is that, or works piecewise on steps that are splittable.

    Args:
        holes: Whether skipped rows must keep their positions.
    """

    def __init__(self, dataset: Dataset, holes: bool = False) -> None:
        if not isinstance(dataset, Dataset):
            raise check.wrong_type("dataset", "a rowtree.Dataset", dataset)
        self.root = dataset._plan
        self.facts = {step: Facts.of(step) for step in self.root.walk()}
        self.in_order: set[Plan] = set()  # These are seekable without an index of all files.
        self.seekable: set[Plan] = set()
        self.splittable: set[Plan] = set()
        held: set[Plan] = set()
        for step, facts in self.facts.items():
            inputs = set(step.inputs)
            if facts.holds or inputs & held:
                held.add(step)
                continue
            # Each worker runs a shuffle of blocks from its start, and keeps only its own rows.
            passes_on = (facts.seeks and not facts.fetches) or facts.shuffles_blocks
            if (passes_on and inputs <= self.seekable) if inputs else facts.sliced:
                self.in_order.add(step)
            if step in self.in_order or facts.indexed:
                self.seekable.add(step)
            piecewise = facts.piecewise and not (holes and facts.defers_skips)
            if step in self.seekable or (piecewise and inputs <= self.splittable):
                self.splittable.add(step)

    def leaves(self, top: Plan) -> Iterator[tuple[Route, Plan]]:
        """Yields the seekable steps whose rows, end to end, make those of the splittable `top`."""
        pending: list[tuple[Route, Plan]] = [((), top)]
        while pending:
            route, step = pending.pop()
            if step in self.seekable:
                yield route, step
            else:
                pending += reversed([((*route, i), p) for i, p in enumerate(step.inputs)])

    def _first_unsplittable(self) -> Plan:
        return next(step for step in self.facts if step not in self.splittable)

    def obstacle(self) -> str:
        """Says which step is the first that cannot be split, and why."""
        step = self._first_unsplittable()
        name = step.node.description
        if not step.inputs:
            return f"{name} can only be read from its start, by one process"
        if self.facts[step].holds:
            return f"{name} would have to be filled by every worker"
        if self.facts[step].defers_skips:
            return f'{name} cannot be split after on_error="skip"'
        if streams := [p for p in step.walk() if p not in self.seekable and p is not step]:
            return f"{name} cannot be split after {streams[0].node.description}"
        return f"{name} cannot be split, since it needs all the rows before each in their order"

    def refusal(self, call: str) -> ValueError:
        if self._first_unsplittable().inputs:
            remedy = "leave it out, or save the steps before it with rowtree.ray.save and go on "
            remedy += "from those files"
        else:
            remedy = "save it first, and read the files"
        return ValueError(f"{self.obstacle()}: {remedy}, or call the dataset's own {call}")

    def check_splittable(self, call: str) -> None:
        if self.root not in self.splittable:
            raise self.refusal(call)


def first_below(top: Plan, wanted: set[Plan]) -> list[Plan]:
    """Returns the first step of `wanted` on each path down from `top`."""
    met = [top, *(p for step in top.walk(wanted) for p in step.inputs)]
    return [step for step in dict.fromkeys(met) if step in wanted]
