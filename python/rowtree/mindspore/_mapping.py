"""Turns the operations of a `map`, which are functions and transforms, into an engine map."""

from __future__ import annotations

import itertools
import random
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

import rowtree as rt
from rowtree._base import check
from rowtree._base.config import Seed
from rowtree._pipeline import user_code
from rowtree._pipeline.plan import Plan
from rowtree._pipeline.transform import Transform
from rowtree.mindspore import config
from rowtree.mindspore._build import value_seed
from rowtree.mindspore._errors import in_pipeline
from rowtree.mindspore._values import CODEC

Step = Callable[..., Any]


class Operation:
    """The base of MindSpore's transforms. Each is a list of native transforms and functions."""

    def __init__(self, *steps: Step) -> None:
        self._steps = steps

    def __call__(self, *values: Any) -> Any:
        # NumPy's generator, which `set_seed` seeds, so that calls repeat from run to run.
        rng = np.random.default_rng(np.random.randint(2**31)) if _any_random(self._steps) else None
        with in_pipeline():
            results = _run(self._steps, values, rng)
        return results[0] if len(results) == 1 else results

    def device(self, device_target: str = "CPU") -> Operation:
        """It runs on the CPU whatever the target."""
        return self


def steps_of(operations: Any) -> list[Step]:
    listed = list(operations) if isinstance(operations, list | tuple) else [operations]
    if not listed:
        raise ValueError("give at least one operation")
    if not all(map(callable, listed)):
        raise check.wrong_type("operations", "a callable or a list of them", operations)
    steps: list[Step] = []
    for op in listed:  # A subclass with a `__call__` of its own stays whole.
        steps += op._steps if type(op).__call__ is Operation.__call__ else [op]
    return steps


def _is_native(step: Step) -> bool:
    return isinstance(step, Transform)


def _any_random(steps: Iterable[Step]) -> bool:
    return any(isinstance(step, Transform) and step._native.random() for step in steps)


def _run(steps: Iterable[Step], values: tuple[Any, ...], rng: Any) -> tuple[Any, ...]:
    for step in steps:
        if isinstance(step, Transform):
            seed = int(rng.integers(2**63)) if step._native.random() else 0
            result = tuple(_apply(step, value, seed) for value in values)
        else:
            result = step(*values)
        values = tuple(map(_as_array, result if isinstance(result, tuple) else (result,)))
    return values


def _apply(step: Transform, value: Any, seed: int) -> Any:
    """Applies a native transform. A Pillow image stays one if the transform only moves pixels."""
    (result,) = step._native.apply((value,), seed)
    pillow = sys.modules.get("PIL.Image")
    if pillow and isinstance(value, pillow.Image):
        moves = step._native.identify().startswith(("Resize", "CenterCrop", "Random"))
        return pillow.fromarray(result) if moves else result
    return result


def _as_array(value: Any) -> Any:
    """Converts numbers, text and lists to arrays. Other objects, such as images, are left alone."""
    if isinstance(value, list):
        return np.asarray(value)
    plain = isinstance(value, np.ndarray | np.generic | int | float | str | bytes)
    return CODEC.to_numpy(value) if plain else value


class _Functions:
    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps, self._codec = steps, CODEC  # The codec is pickled with it for workers.
        self.__name__ = ", ".join(map(user_code.name_of, steps))

    def __call__(self, *values: Any, rng: Any = None) -> tuple[Any, ...]:
        results = _run(self._steps, tuple(map(self._codec.to_numpy, values)), rng)
        return tuple(map(self._codec.to_engine, results))


class _SeededInWorker:
    """Seeds the worker's global generators for each row, so results do not depend on the worker."""

    def __init__(self, function: Step) -> None:
        self._function, self.__name__ = function, function.__name__

    def __call__(self, *values: Any, rng: Any) -> Any:
        random.seed(seed := int(rng.integers(2**32)))
        np.random.seed(seed)
        return self._function(*values, rng=rng)


def parallel_options(function: object, workers: int | None, processes: bool) -> dict[str, Any]:
    """Returns the options for worker processes, if several are wanted and `function` pickles."""
    if not processes or (workers or 1) == 1:
        return {}
    import cloudpickle

    try:
        cloudpickle.dumps(function)
    except Exception:  # Pickling can fail with any type of error.
        return {}
    return {"workers": workers, "processes": True}


def seeded(function: Step, parallel: dict[str, Any], draws: bool = False) -> tuple[Step, bool]:
    """Returns the function to map with these options, and whether it takes `rng`."""
    if parallel.get("processes") and config._stated_seed() is not None:
        return _SeededInWorker(function), True
    return function, draws


def add_map(
    rows: rt.Dataset,
    steps: list[Step],
    inputs: list[str],
    outputs: list[str],
    parallel: dict[str, Any],
) -> rt.Dataset:
    skips = config.get_error_samples_mode() != config.ErrorSamplesMode.RETURN
    options: dict[str, Any] = {
        "seed": Seed(value_seed(), stated=True, by_kind=True),
        "max_skipped": None,
        "on_error": "skip" if skips else "raise",
    }
    first = list(itertools.takewhile(_is_native, steps))
    if len(first) == len(steps):
        rows = rows.map(steps, inputs, None if outputs == inputs else outputs, **options)
    else:
        last = list(itertools.takewhile(_is_native, reversed(steps)))[::-1]
        middle = steps[len(first) : len(steps) - len(last)]
        function, rng = seeded(_Functions(middle), parallel, _any_random(middle))
        rows = rows.map([*first, function, *last], inputs, outputs, rng=rng, **options, **parallel)
    return rt.Dataset(Plan("allow_total_loss", [rows._plan])) if skips else rows
