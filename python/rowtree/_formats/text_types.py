"""The types of the columns of text formats."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from rowtree import _core
from rowtree._base import check


class Cell(NamedTuple):
    """What the cells of one column hold."""

    dtype: str
    shape: tuple[int, ...] = ()  # With -1 for a length that varies.
    base64: bool = False
    fill: Any = None  # What stands for a missing value.

    @property
    def text(self) -> bool:
        return self.dtype in ("str", "bytes")

    @property
    def numeric(self) -> bool:
        return not (self.text or self.dtype.startswith(("datetime", "timedelta")))

    @property
    def one_float(self) -> bool:
        return self.dtype.startswith("float") and not (self.shape or self.base64)


def types_of(types: Mapping[str, Any] | None) -> dict[str, str]:
    given = {} if types is None else check.by_name("types", "a dict of {column: dtype}", types)
    named = {name: check.dtype(dtype) for name, dtype in given.items()}
    for name, dtype in named.items():
        _core.check_dtype(dtype)
        if dtype.startswith("timedelta64"):
            option, cast = _core.argument_name("types"), _core.python_or_shell(", and Cast it", "")
            raise ValueError(f"{option}: text has no {dtype}: read {name!r} as 'int64'{cast}")
    return named
