"""Plans: the engine's nodes, with the calls that built them."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from rowtree import _core
from rowtree._base.config import Seed
from rowtree._pipeline.identity import Identity
from rowtree._pipeline.transform import Transform

_Step: TypeAlias = tuple[str, list[int], tuple[Any, ...], int | None]


class Choice(NamedTuple):
    """An argument of a step that decides its rows, and that a saved state brings back.

    The step's builder gets only `value`, which JSON must be able to hold. A state that was saved
    before the choice existed stands for `former`.
    """

    name: str
    value: bool | int | str
    former: bool | int | str


class Plan:
    """A node of the engine, with the call that built it: `_core.<builder>(*inputs, *args)`.

    The node is the IR, so every question about a step goes to `node`. The call is kept only to be
    made again: in another process after pickling, or with other seeds or inputs. It also keeps the
    user's code in `args` alive. If the call makes several nodes, `part` says which this is.
    """

    __slots__ = ("args", "builder", "identity", "inputs", "node", "part", "random")

    def __init__(
        self,
        builder: str,
        inputs: Sequence[Plan],
        *args: Any,
        part: int | None = None,
        node: _core.Node | None = None,
    ) -> None:
        self.builder, self.inputs, self.args, self.part = builder, inputs, args, part
        self.random: bool = bool(self.seed) or any(p.random for p in inputs)
        self.identity: Identity | None = None  # The first state that needs it sets it.
        if node is None:
            made = _build(builder, inputs, args)
            node = made if part is None else made[part]
        self.node: _core.Node = node

    @staticmethod
    def parts(builder: str, inputs: Sequence[Plan], *args: Any) -> list[Plan]:
        nodes = enumerate(_build(builder, inputs, args))
        return [Plan(builder, inputs, *args, part=part, node=node) for part, node in nodes]

    @property
    def seed(self) -> Seed | None:
        """The seed of this step, or None if the step draws no random numbers."""
        return next((arg for arg in self.args if isinstance(arg, Seed) and arg.use.draws), None)

    @property
    def transforms(self) -> list[Transform]:
        """The native transforms that this step applies, if it is a map of nothing else."""
        listed = self.args[0] if self.inputs and self.args else None
        return [one for one in listed if isinstance(one, Transform)] if type(listed) is list else []

    @property
    def computes(self) -> bool:
        """Whether this step applies a user's function or a native transform to rows."""
        return bool(self.inputs) and (self.node.runs_function or bool(self.transforms))

    def with_inputs(self, inputs: Sequence[Plan]) -> Plan:
        return Plan(self.builder, inputs, *self.args, part=self.part)

    def walk(self, stop_at: Container[Plan] = ()) -> dict[Plan, int]:
        """Numbers the steps, inputs first, without recursion. It enters no step in `stop_at`."""
        indices: dict[Plan, int] = {}
        pending = [] if self in stop_at else [self]
        while pending:
            missing = [p for p in pending[-1].inputs if p not in indices and p not in stop_at]
            pending += missing
            if not missing:
                indices.setdefault(pending.pop(), len(indices))
        return indices

    def __reduce__(self) -> tuple[Any, ...]:
        # The steps go in a flat list, because a deep plan would pass pickle's limit on recursion.
        indices = self.walk()
        steps = [(p.builder, [indices[i] for i in p.inputs], p.args, p.part) for p in indices]
        return _replay, (steps,)

    def drawn_seeds(self) -> list[int]:
        """Returns the seeds that the user did not state. Saved states depend on their order."""
        return [arg.value for plan in self.walk() for arg in plan.args if _is_drawn(arg)]

    def with_drawn_seeds(self, seeds: Iterable[int], stated: bool = False) -> Plan:
        """Returns the plan with `seeds` in place of those that `drawn_seeds` lists."""
        left = iter(seeds)
        changed = {
            plan: arg._replace(value=next(left), stated=stated)
            for plan in self.walk()
            for arg in plan.args
            if _is_drawn(arg)
        }
        return rebuild([self], changed)[0]

    def choices(self) -> dict[str, list[Any]]:
        """Returns the values of the choices of each name, in the order of their steps."""
        values: dict[str, list[Any]] = {}
        for arg in (arg for plan in self.walk() for arg in plan.args if isinstance(arg, Choice)):
            values.setdefault(arg.name, []).append(arg.value)
        return values

    def with_choices(self, values: Mapping[str, Sequence[Any]]) -> Plan:
        """Returns the plan with `values` for its choices. Those left out get their former value."""
        left = {name: iter(listed) for name, listed in values.items()}

        def settled(arg: object) -> object:
            if not isinstance(arg, Choice):
                return arg
            return arg._replace(value=next(left[arg.name]) if arg.name in left else arg.former)

        made: dict[Plan, Plan] = {}
        for step in self.walk():
            inputs, args = [made[p] for p in step.inputs], [settled(arg) for arg in step.args]
            same = inputs == list(step.inputs) and all(
                old is new or old == new for old, new in zip(step.args, args, strict=True)
            )
            made[step] = step if same else Plan(step.builder, inputs, *args, part=step.part)
        return made[self]

    def streams(self) -> dict[Plan, Seed]:
        """Returns the maps that a join gave their own random streams, to make them independent."""
        return {step: step.seed for step in self.walk() if step.seed and step.seed.stream}


def rebuild(plans: Sequence[Plan], changes: Mapping[Plan, Plan | Seed]) -> list[Plan]:
    """Returns the plans with some steps replaced or reseeded. Unchanged steps are shared."""
    made = {step: new for step, new in changes.items() if isinstance(new, Plan)}
    for step in dict.fromkeys(step for plan in plans if changes for step in plan.walk(made)):
        inputs = [made[p] for p in step.inputs]
        args = [changes.get(step, arg) if isinstance(arg, Seed) else arg for arg in step.args]
        same = inputs == list(step.inputs) and all(
            old == new for old, new in zip(step.args, args, strict=True) if isinstance(old, Seed)
        )
        made[step] = step if same else Plan(step.builder, inputs, *args, part=step.part)
    return [made.get(plan, plan) for plan in plans]


def _is_drawn(arg: object) -> bool:
    return isinstance(arg, Seed) and not arg.stated


def _build(builder: str, inputs: Sequence[Plan], args: tuple[Any, ...]) -> Any:
    bare = [arg.value if isinstance(arg, Choice) else arg for arg in args]
    return getattr(_core, builder)(*(plan.node for plan in inputs), *bare)


def _replay(steps: list[_Step]) -> Plan:
    plans: list[Plan] = []
    for builder, inputs, args, part in steps:
        plans.append(Plan(builder, [plans[i] for i in inputs], *args, part=part))
    return plans[-1]
