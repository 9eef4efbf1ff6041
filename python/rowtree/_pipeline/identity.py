"""Comparing a pipeline with the one that saved a state, through a summary of bounded size."""

from __future__ import annotations

import functools
import itertools
import json
import os
import zlib
from collections.abc import Sequence
from typing import Any, TypeVar

from rowtree import _core

_T = TypeVar("_T")

_MOST_GROUPS = 48
_STEP_CHARACTERS = 100
_ALL_STEPS_BYTES = 1500


class Identity:
    """The steps, files and contents of a plan. Saved states hold `summary`, so keep its form."""

    def __init__(self, node: _core.Node, contents: dict[int, str]) -> None:
        self._contents = contents
        self._steps, files = _core.identify(node)
        self._paths = [os.fsdecode(path) for path, _, _ in files]
        self._stamps = [[size, checksum] for _, size, checksum in files]

    def summary(self) -> dict[str, Any]:
        return {**self._summary, "first_steps": list(self._summary["first_steps"])}

    @functools.cached_property
    def _summary(self) -> dict[str, Any]:
        texts = [step[:_STEP_CHARACTERS] for step in self._steps]
        ends = itertools.accumulate(len(json.dumps(text)) + 2 for text in texts)
        summary = {
            "steps": len(self._steps),
            "step_digests": _digests(self._steps),
            "first_steps": texts[: sum(end <= _ALL_STEPS_BYTES for end in ends)],
            "files": len(self._paths),
            "file_digests": _digests(self._stamps),
        }
        if self._contents:
            summary["content_digests"] = _digests(list(self._contents))
        return summary

    def difference(self, saved: dict[str, Any]) -> str | None:
        """Describes how this plan differs from the one with the `saved` summary, if it does."""
        own = self.summary()
        if saved["files"] != own["files"] and saved["files"] and own["files"]:
            return f"it read {saved['files']} files, and this one reads {own['files']}"
        for then, now in zip(saved["first_steps"], own["first_steps"], strict=False):
            if then != now:
                return f"it had the step {then} where this one has {now}"
        if saved["steps"] != own["steps"]:
            shared = min(saved["steps"], own["steps"])
            extra = (saved["first_steps"][shared:] or own["first_steps"][shared:])[:1]
            counts = f"it had {saved['steps']} steps, and this one has {own['steps']}"
            return counts + "".join(f": only one has {step}" for step in extra)
        if steps := _first_changed(self._steps, saved["step_digests"], own["step_digests"]):
            return f"{_one_of(steps)} is not as it was"
        if paths := _first_changed(self._paths, saved["file_digests"], own["file_digests"]):
            return f"{_one_of([repr(path) for path in paths])} is not the file that it read"
        then, now = saved.get("content_digests"), own.get("content_digests")
        if then is not None and now is not None and then != now:  # Early states have none.
            names = list(self._contents.values())
            if len(str.split(then)) == len(now.split()):
                names = list(_first_changed(names, then, now) or names)
            return f"{_one_of(names)} is not as it was"
        return None


def _groups(items: Sequence[_T]) -> list[Sequence[_T]]:
    size = max(-(-len(items) // _MOST_GROUPS), 1)
    return [items[first : first + size] for first in range(0, len(items), size)]


def _digests(items: Sequence[object]) -> str:
    return " ".join(f"{zlib.crc32(json.dumps(group).encode()):08x}" for group in _groups(items))


def _first_changed(names: list[str], saved: str, own: str) -> Sequence[str]:
    pairs = zip(_groups(names), saved.split(), own.split(), strict=True)
    return next((group for group, then, now in pairs if then != now), [])


def _one_of(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"one of those from {names[0]} to {names[-1]}"
