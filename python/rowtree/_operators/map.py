"""Turning a list of functions and native transforms into steps of a plan."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from rowtree._base import check
from rowtree._base.config import Seed, Use
from rowtree._operators import pairing
from rowtree._operators.image_checks import check_image_steps
from rowtree._pipeline import user_code
from rowtree._pipeline.plan import Plan
from rowtree._pipeline.processes import CALLS_PER_PROCESS, InProcesses
from rowtree._pipeline.transform import FileDecoder, Transform

_ROLES = ("image", "mask", "boxes")  # As vision::Role.


@dataclass
class MapOptions:
    inputs: list[str] | None
    outputs: list[str] | None
    batch_size: int | None  # If it is batched.
    workers: int
    processes: bool
    rng: bool
    seed: Seed
    skip_limit: int | None  # If bad rows are skipped.
    roles: list[str] | None = None  # One for each input.


def add_map(plan: Plan, fn: Any, options: MapOptions) -> Plan:
    """Transforms before the first function and after the last run natively, row by row."""
    steps = list(fn) if isinstance(fn, list | tuple) else [fn]
    if not steps or not all(map(callable, steps)):
        raise check.wrong_type("fn", "a callable, a native transform or a list of them", fn)
    if isinstance(steps[-1], user_code.RowFunction):
        options = _for_row_function(steps[-1], options)
        if any(step.builder == "from_arrow" for step in plan.walk()):
            steps[-1] = steps[-1].for_merged_records()
    inputs, outputs = options.inputs, options.outputs
    if isinstance(steps[0], FileDecoder):
        plan = _with_files_of_records(plan, options)
    if options.roles is not None:
        return _add_with_roles(plan, steps, options)
    check_image_steps(plan, steps, inputs, outputs)
    indices = [index for index, step in enumerate(steps) if not isinstance(step, Transform)]
    if not indices:
        return _add_native(plan, steps, inputs, outputs, options)

    first, end = indices[0], indices[-1] + 1
    if steps[:first]:
        plan = _add_native(plan, steps[:first], inputs, None, options)
    plan = _add_python(plan, steps[first:end], options)
    if steps[end:]:
        plan = _add_native(plan, steps[end:], outputs or inputs, None, options)
    return plan


def roles_of(inputs: object) -> list[str] | None:
    if not isinstance(inputs, Mapping):
        return None
    return [check.choice(f"the role of {name!r}", role, *_ROLES) for name, role in inputs.items()]


def _add_with_roles(plan: Plan, steps: list[Any], options: MapOptions) -> Plan:
    if functions := [step for step in steps if not isinstance(step, Transform)]:
        raise TypeError(
            f"roles are for the transforms of rowtree.vision: give "
            f"{user_code.name_of(functions[0])} a map of its own, with a list of columns"
        )
    roles = dict(zip(options.inputs or (), options.roles or (), strict=True))
    images = [name for name, role in roles.items() if role == "image"]
    check_image_steps(plan, steps, images, None, has_roles=True)
    joint = Transform("with_roles", steps, list(map(_ROLES.index, roles.values())))
    return _add_native(plan, [joint], options.inputs, options.outputs, options)


def _with_files_of_records(plan: Plan, options: MapOptions) -> Plan:
    """Readers make the columns "a.bytes" and "a.path" of Hugging Face's "a". This puts "a" back."""
    known = plan.node.columns or {}
    for name in options.inputs or ():
        pair = [f"{name}.bytes", f"{name}.path"]
        if name in known or pair[0] not in known:
            continue
        if pair[1] in known:
            plan = _add_native(plan, [Transform("read_missing_bytes")], pair, None, options)
        plan = Plan("rename", [plan], pair[:1], [name])
    return plan


def _for_row_function(function: user_code.RowFunction, options: MapOptions) -> MapOptions:
    name, made = type(function).__name__, list(function.outputs)
    if options.batch_size is not None or options.rng:
        raise ValueError(f"{name} takes one row and draws nothing: leave out batched= and rng=")
    if options.outputs is not None and len(options.outputs) != len(made):
        raise ValueError(f"{name} makes {made}, not {options.outputs}: name an output for each")
    return replace(options, outputs=options.outputs or made) if options.inputs else options


def _add_native(
    plan: Plan,
    steps: list[Transform],
    inputs: list[str] | None,
    outputs: list[str] | None,
    options: MapOptions,
) -> Plan:
    draws = [(type(step).__name__, i) for i, step in enumerate(steps) if step._native.random()]
    # A drawn seed goes into saved states, so keep one only if it is used.
    seed = _used_for(options, draws) if draws else Seed(0, stated=True)
    mapped = Plan("map_native", [plan], steps, inputs, outputs, seed, options.skip_limit)
    pairing.check_chained(mapped)
    return mapped


def _add_python(plan: Plan, steps: list[Any], options: MapOptions) -> Plan:
    if any(isinstance(step, Transform) for step in steps) and (
        options.inputs is None or options.batch_size is not None
    ):
        raise ValueError(
            "a native transform between two functions needs inputs, and cannot be batched: "
            "give it a map of its own"
        )
    for step in steps:
        if isinstance(step, Transform) and step._native.random() and not options.rng:
            raise ValueError(
                f"between two functions, {step} would draw by no seed, so a resumed run would "
                "differ: give it a map of its own, or pass rng=True"
            )
    plain = len(steps) == 1 and not options.rng
    target = steps[0] if plain else user_code.Chain(steps, options.rng)
    if options.processes:
        target = InProcesses(target, options.workers)
    code = user_code.UserCode(target, ", ".join(map(user_code.name_of, steps)))
    draws = [(_kind_of(step), i) for i, step in enumerate(steps)]
    mapped = Plan(
        "map_python",
        [plan],
        code,
        options.inputs,
        options.outputs,
        options.batch_size,
        options.workers * (CALLS_PER_PROCESS if options.processes else 1),
        _used_for(options, draws) if options.rng else None,
        options.skip_limit,
        options.processes,
    )
    pairing.check_chained(mapped)
    return mapped


def _used_for(options: MapOptions, draws: list[tuple[str, int]]) -> Seed:
    columns = frozenset([*(options.inputs or ()), *(options.outputs or ())])
    return options.seed._replace(use=Use(tuple(draws), columns))


def _kind_of(function: Any) -> str:
    """Its name, or for a lambda, what it does."""
    name = user_code.name_of(function)
    code = getattr(function, "__code__", None)
    return f"{code.co_code.hex()} {code.co_names}" if code and name == "<lambda>" else name
