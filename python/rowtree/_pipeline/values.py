"""The values of a row, as JSON and as the cells of a table."""

from __future__ import annotations

import base64
import contextlib
import json
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from rowtree._pipeline.outline import printable, shortened

_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}  # As protobuf's JSON has them.


def json_line(row: dict[str, Any]) -> str:
    line = json.dumps({name: _plain(value) for name, value in row.items()}, ensure_ascii=False)
    if line.isprintable():
        return line
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in line)


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return {"base64": base64.b64encode(value).decode()}
    if isinstance(value, dict):
        return {_plain_key(key): _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biu":
        return value.tolist()
    if isinstance(value, list | np.ndarray):
        return list(map(_plain, value))
    if isinstance(value, float | np.floating):
        # By way of text, so that the float32 0.1 does not become 0.10000000149011612.
        return float(str(value)) if math.isfinite(value) else _NOT_FINITE[str(value)]
    return None if value != value else str(value)  # A missing time differs from itself.


def _plain_key(key: Any) -> str:
    """Arrow's maps may have keys of any type, and JSON's are text."""
    return plain if isinstance(plain := _plain(key), str) else json.dumps(plain)


def cell(value: Any, width: int) -> str:
    """Looks at no more of a large value than will be shown."""
    if isinstance(value, str):
        return shortened(printable(value[: width + 1]), width)
    if isinstance(value, bytes):
        if b"\0" not in value:
            with contextlib.suppress(UnicodeDecodeError):
                return cell(value.decode(), width)
        return f"<{len(value):,} bytes>"
    if isinstance(value, dict):
        pairs = (f"{_item(key, width)}: {_item(item, width)}" for key, item in value.items())
        return _enclosed("{}", pairs, width)
    if isinstance(value, list | np.ndarray):
        return _enclosed("[]", (_item(item, width) for item in value), width)
    return str(value)


def _item(value: Any, width: int) -> str:
    return f"'{cell(value, width)}'" if isinstance(value, str | bytes) else cell(value, width)


def _enclosed(brackets: str, items: Iterable[str], width: int) -> str:
    text = ""
    for item in items:
        text += f"{item}, "
        if len(text) > width:
            break
    return shortened(brackets[0] + text[:-2] + brackets[1], width)
