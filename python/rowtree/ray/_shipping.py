"""Sending a plan to the workers, each of which builds it once and keeps it for later tasks."""

from __future__ import annotations

import threading
import time
from typing import Any, NamedTuple

import ray

from rowtree import _core
from rowtree._pipeline.plan import Plan

_KEPT_JOBS = 4  # A worker caches the plans of this many jobs.
_KEPT_SECONDS = 60  # It drops a plan that has been unused for this long.


class Shipped(NamedTuple):
    ref: Any  # An ObjectRef. Ray does not fetch one that lies inside an argument.

    def open(self) -> Plan:
        return _plan_cache.get(self.ref)


def ship(plan: Plan) -> Shipped:
    sources = [(number, step) for step, number in plan.walk().items() if not step.inputs]
    sizes = {
        number: [size for _, size in _core.files_of(source.node)]
        for number, source in sources
        if _core.count_slices(source.node)
    }
    return Shipped(ray.put((plan, sizes)))


def _unpack(plan_ref: Any) -> Plan:
    plan: Plan
    plan, sizes = ray.get(plan_ref)
    steps = list(plan.walk())
    for number, expected in sizes.items():
        _check_sizes(steps[number], expected)
    return plan


def _check_sizes(source: Plan, sizes: list[int]) -> None:
    for (path, size), expected in zip(_core.files_of(source.node), sizes, strict=True):
        if size != expected:
            raise _core.DataError(
                f"{path.decode(errors='replace')!r} has {size} bytes on a worker, and had "
                f"{expected} here: build the dataset again, on storage that every node shares"
            )


class _PlanCache:
    """Keeps a worker's plans, with their indexes and open files, from one task to the next."""

    def __init__(self) -> None:
        self._plans: dict[str, tuple[Plan, float]] = {}  # Each has its last use, oldest first.
        self._lock = threading.Lock()
        self._sweeper: threading.Thread | None = None

    def get(self, plan_ref: Any) -> Plan:
        with self._lock:
            plan, _ = self._plans.pop(plan_ref.hex(), None) or (_unpack(plan_ref), 0)
            self._plans[plan_ref.hex()] = plan, time.monotonic()
            if len(self._plans) > _KEPT_JOBS:
                del self._plans[next(iter(self._plans))]
            if self._sweeper is None:
                self._sweeper = threading.Thread(target=self._sweep, daemon=True)
                self._sweeper.start()
            return plan

    def _sweep(self) -> None:
        while True:
            time.sleep(_KEPT_SECONDS)
            with self._lock:
                oldest = time.monotonic() - _KEPT_SECONDS
                self._plans = {key: kept for key, kept in self._plans.items() if kept[1] > oldest}


_plan_cache = _PlanCache()
