"""Plans: the engine's nodes, with the calls that built them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from rowtree import _core

_Step: TypeAlias = tuple[str, list[int], tuple[Any, ...], int | None]


class Plan:
    """The node that `_core.<builder>(*inputs, *args)` makes, or one `part` of those that it makes.

    It keeps the users' code in `args` alive, and pickles as a replay of the calls.
    """

    __slots__ = ("args", "builder", "inputs", "node", "part")

    def __init__(
        self,
        builder: str,
        inputs: Sequence[Plan],
        *args: Any,
        part: int | None = None,
        node: _core.Node | None = None,
    ) -> None:
        self.builder, self.inputs, self.args, self.part = builder, inputs, args, part
        if node is None:
            made = _build(builder, inputs, args)
            node = made if part is None else made[part]
        self.node: _core.Node = node

    @staticmethod
    def parts(builder: str, inputs: Sequence[Plan], *args: Any) -> list[Plan]:
        nodes = enumerate(_build(builder, inputs, args))
        return [Plan(builder, inputs, *args, part=part, node=node) for part, node in nodes]

    def __reduce__(self) -> tuple[Any, ...]:
        # A flat list, because a deep plan would pass pickle's limit on recursion.
        places: dict[Plan, int] = {}
        steps: list[_Step] = []
        pending = [self]
        while pending:
            missing = [plan for plan in pending[-1].inputs if plan not in places]
            pending += missing
            if not missing and (plan := pending.pop()) not in places:
                places[plan] = len(steps)
                steps.append((plan.builder, [places[p] for p in plan.inputs], plan.args, plan.part))
        return _replay, (steps,)


def _build(builder: str, inputs: Sequence[Plan], args: tuple[Any, ...]) -> Any:
    return getattr(_core, builder)(*(plan.node for plan in inputs), *args)


def _replay(steps: list[_Step]) -> Plan:
    plans: list[Plan] = []
    for builder, inputs, args, part in steps:
        plans.append(Plan(builder, [plans[place] for place in inputs], *args, part=part))
    return plans[-1]
