"""Paths that list files as a shell does: "part-{000..127}.tar" or "{train,extra}.tar"."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Sequence

_GROUP = re.compile(r"\{(\d{1,18}\.\.\d{1,18}|[^{}/,]*(?:,[^{}/,]*)+)\}")
_MOST_PATHS = 1_000_000


def has_braces(path: str) -> bool:
    return _GROUP.search(path) is not None


def expand_braces(path: str) -> list[str]:
    texts, groups = (parts := _GROUP.split(path))[::2], parts[1::2]
    choices = list(map(_choices_of, groups))
    if math.prod(map(len, choices)) > _MOST_PATHS:
        raise ValueError(
            f"the braces name more than the limit of {_MOST_PATHS:,} files: use a glob"
        )
    widths = list(map(_width_of, groups))
    return [
        texts[0]
        + "".join(
            str(item).zfill(width) + text
            for item, width, text in zip(items, widths, texts[1:], strict=True)
        )
        for items in itertools.product(*choices)
    ]


def _choices_of(group: str) -> Sequence[object]:
    if "," in group:
        return group.split(",")
    first, last = map(int, group.split(".."))
    return range(first, last + 1) if first <= last else range(first, last - 1, -1)


def _width_of(group: str) -> int:
    """A range has leading zeros if either of its ends has."""
    ends = [] if "," in group else group.split("..")
    return max(map(len, ends)) if any(end[0] == "0" and end != "0" for end in ends) else 0
