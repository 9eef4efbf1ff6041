"""The `types` argument of the readers of text formats."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rowtree import _core
from rowtree._base import check


def types_of(types: Mapping[str, Any] | None) -> dict[str, str]:
    given = {} if types is None else check.by_name("types", "a dict of {column: dtype}", types)
    named = {name: check.dtype(dtype) for name, dtype in given.items()}
    for name, dtype in named.items():
        _core.check_dtype(dtype)
        if dtype.startswith("timedelta64"):
            option, cast = _core.argument_name("types"), _core.python_or_shell(", and Cast it", "")
            raise ValueError(f"{option}: text has no {dtype}: read {name!r} as 'int64'{cast}")
    return named
