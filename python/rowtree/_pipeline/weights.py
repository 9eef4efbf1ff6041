"""Changing the weights of a mix on resuming.

A state holds each mix's weights, and each change so far: its step, the weights before it, and how
many rows the mix had given by then in each lane. So any replay of the epoch follows the changes.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from rowtree import _core
from rowtree._pipeline.plan import Plan

Weights = list[float]


class Change(NamedTuple):
    epoch: int
    step: int
    weights: Weights  # Those before it.
    key: str  # It tells the mix's pass, in hexadecimal, since JSON's numbers may lose bits.
    rows: list[int]


class _Earlier(list[tuple[Weights, int, list[int]]]):
    """The argument of a mix that has its changes, in the form that the engine takes."""

    def __init__(self, changes: list[Change]) -> None:
        super().__init__((change.weights, int(change.key, 16), change.rows) for change in changes)
        self.changes = changes

    def __reduce__(self) -> tuple[Any, ...]:
        return _Earlier, (self.changes,)


class _Setting(NamedTuple):
    weights: Weights
    changes: list[Change]
    watch: _core.MixWatch | None = None


def weights_of(plan: Plan) -> list[Weights]:
    return [mix.args[0] for mix in _mixes_of(plan)]


def describe(plan: Plan) -> list[list[Any]]:
    """Returns what a state holds of the plan's mixes.

    It has only lists, since torch's distributed checkpoints would take dicts apart, and restore
    only those that a fresh state has too.
    """
    settings = map(_setting_of, _mixes_of(plan))
    return [[list(own.weights), list(map(list, own.changes))] for own in settings]


def as_saved(plan: Plan, saved: Any) -> Plan:
    """Returns the plan with the weights and changes that `describe` gave, if they fit its mixes."""
    settings = [_Setting(own, [Change(*one) for one in changes]) for own, changes in saved]
    mixes = _mixes_of(plan)
    if [len(own.weights) for own in settings] != [len(mix.inputs) for mix in mixes]:
        settings = [_Setting(mix.args[0], []) for mix in mixes]
    return _with_settings(plan, dict(zip(mixes, settings, strict=True)))


def change(plan: Plan, wanted: list[Weights], epoch: int, rows: int, cursor: str) -> Plan:
    """Returns the plan with the `wanted` weights for all that follows its first `rows`."""
    pairs = zip(_mixes_of(plan), wanted, strict=True)
    changing = {mix: weights for mix, weights in pairs if weights != mix.args[0]}
    seen = _rows_given(plan, list(changing), epoch, rows, cursor) if rows else {}
    settings = {}
    for mix, weights in changing.items():
        own = _setting_of(mix)
        made = [Change(epoch, rows, own.weights, *seen[mix])] if rows else []
        settings[mix] = _Setting(weights, own.changes + made)
    return _with_settings(plan, settings)


def _rows_given(
    plan: Plan, mixes: list[Plan], epoch: int, rows: int, cursor: str
) -> dict[Plan, tuple[str, list[int]]]:
    """Finds the rows that each mix gave to those steps, which are the same for every rank."""
    for mix in mixes:
        _check_changeable(plan, mix)
    watches = {mix: _core.MixWatch() for mix in mixes}
    settings = {mix: _setting_of(mix)._replace(watch=watches[mix]) for mix in mixes}
    watched = _for_all_ranks(_with_settings(plan, settings))
    # A first run lets an index grow, which looks at more rows than the step needs.
    for _ in range(1 + any(mix.node.indexed for mix in mixes)):
        _core.make_row_alone(watched.node, epoch, rows - 1, cursor)
        seen = {mix: watch.take() for mix, watch in watches.items()}
    return {mix: (f"{key:x}", given) for mix, (key, given) in seen.items()}


def _check_changeable(plan: Plan, mix: Plan) -> None:
    """One row of the mix must part what has been used from what has not."""
    refused = {"concat", "cache", "shard"}
    refused |= set() if mix.node.endless else {"repeat"}
    refused |= {"shuffle", "sample"} if mix.node.indexed else set()
    later = {mix}
    for step in plan.walk():
        if later.intersection(step.inputs):
            later.add(step)
            if step.builder in refused:
                raise _cannot_change(step)


def _for_all_ranks(plan: Plan) -> Plan:
    """Returns the plan of the global batches, if this one has a rank's part of them."""
    if not plan.node.filler_masks:
        return plan
    while not plan.builder.startswith("distribute"):
        if not plan.node.maps_rows and plan.builder != "take":
            raise _cannot_change(plan)
        [plan] = plan.inputs
    return Plan(plan.builder, plan.inputs, 1, 0, *plan.args[2:])


def _cannot_change(step: Plan) -> ValueError:
    return ValueError(
        f"the weights cannot change within an epoch, since {step.node.description} comes after the "
        "mix: change them in a state from the end of an epoch, or start without the state"
    )


def _mixes_of(plan: Plan) -> list[Plan]:
    return [step for step in plan.walk() if step.builder == "mix"]


def _setting_of(mix: Plan) -> _Setting:
    return _Setting(mix.args[0], getattr(mix.args[4], "changes", []))


def _with_settings(plan: Plan, settings: Mapping[Plan, _Setting]) -> Plan:
    made: dict[Plan, Plan] = {}
    for step in plan.walk():
        inputs = [made[one] for one in step.inputs]
        if (own := settings.get(step)) and own != _setting_of(step):
            options = (*step.args[1:4], _Earlier(own.changes), own.watch)
            made[step] = Plan("mix", inputs, own.weights, *options)
        else:
            made[step] = step if inputs == list(step.inputs) else step.with_inputs(inputs)
    return made[plan]
