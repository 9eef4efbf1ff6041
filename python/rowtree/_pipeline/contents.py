"""Digests of the data that a plan holds in Python's objects: tables, lists and tokenizers.

Saved states hold them, so none of this may change. They depend on values alone, and not on the
process or on how a table is cut into chunks.
"""

from __future__ import annotations

import importlib.util
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rowtree._base.extras import pyarrow
from rowtree._pipeline import user_code
from rowtree._pipeline.plan import Plan
from rowtree._pipeline.processes import InProcesses
from rowtree._pipeline.transform import Transform

_SAMPLE_BYTES = 4 << 20
_MOST_RUNS = 32
_READ_SIZES = (1, 8, 64, 512)  # A run starts with small reads, since rows may be large.
_SCALARS = {type(None), bool, int, float, str}


def of_plan(plan: Plan) -> dict[int, str]:
    """Returns each distinct digest, in the order of the steps, with the name of its data."""
    found: dict[int, str] = {}
    for step in plan.walk():
        for name, digest in _of_step(step):
            if digest is not None:
                found.setdefault(digest, name)
    return found


def _of_step(step: Plan) -> Iterator[tuple[str, int | None]]:
    for arg in step.args:
        if step.inputs:
            for function in _functions_in(arg):
                yield f"its {type(function).__name__}", _of_function(function)
        elif isinstance(arg, user_code.UserCode):
            yield f"the data of {step.node.description}", _of_source(arg.target)


def _of_source(source: Any) -> int | None:
    if isinstance(source, user_code.Digestible):
        return source.digest()
    return _of_sequence(source.source if isinstance(source, user_code.EachPass) else source)


def _functions_in(held: Any) -> list[Transform | user_code.Digestible]:
    if isinstance(held, user_code.UserCode):
        held = held.target
    if isinstance(held, InProcesses):
        held = held.function
    if isinstance(held, user_code.Chain):
        held = held.functions
    listed = held if type(held) is list else [held]
    return [one for one in listed if isinstance(one, Transform | user_code.Digestible)]


def _of_function(function: Transform | user_code.Digestible) -> int | None:
    if isinstance(function, user_code.Digestible):
        return function.digest()
    factory, args = function._recipe
    if factory == "lookup":  # Between two functions, its step's text does not cover it.
        return zlib.crc32(_value_bytes([args[0].tokens(), args[1]]))
    return args[0].digest() if factory == "foreign_tokenizer" else None


def _of_sequence(items: Any) -> int | None:
    """Returns None for a class of the user's, whose items may be costly or random."""
    if type(items) not in (list, tuple, range, np.ndarray, np.memmap):
        return None
    return _sampled(len(items), lambda first, end: _value_bytes(items[first:end]))


def of_table(table: Any, rows: int | None) -> int | None:
    """Returns None for what cannot be sliced, such as a query."""
    frame = hasattr(type(table), "iloc")
    if rows is None or not (frame or hasattr(table, "slice")):
        return None
    if not importlib.util.find_spec("pyarrow"):
        return None

    def read(first: int, end: int) -> bytes:
        piece = table.iloc[first:end] if frame else table.slice(first, end - first)
        columns = pyarrow().table(piece).columns
        return b"".join(_arrow_bytes(column.combine_chunks()) for column in columns)

    return _sampled(rows, read)


def _sampled(rows: int, read: Callable[[int, int], bytes]) -> int:
    """Returns the checksum of evenly spaced runs and the last row. Small data is read whole."""
    if rows == 0:
        return 0
    checksum = zlib.crc32(read(rows - 1, rows))
    runs = min(-(-rows // sum(_READ_SIZES)), _MOST_RUNS)
    for run in range(runs):
        first, end, size = rows * run // runs, rows * (run + 1) // runs, 0
        for count in _READ_SIZES:
            if first < end and size < _SAMPLE_BYTES // runs:
                data = read(first, min(first + count, end))
                checksum, first, size = zlib.crc32(data, checksum), first + count, size + len(data)
    return checksum


def _value_bytes(value: Any) -> bytes:
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind not in "biufMm":
            return _value_bytes(value.tolist())
        return f"{value.dtype}{value.shape}".encode() + value.tobytes()
    if isinstance(value, dict):
        value = sorted(value.items(), key=lambda item: str(item[0]))
    if isinstance(value, list | tuple | range):
        if set(map(type, value)) <= _SCALARS:
            return ascii(list(value)).encode()
        return b"[" + b",".join(map(_value_bytes, value)) + b"]"
    if isinstance(value, bytes):
        return value
    return (ascii(value) if type(value) in _SCALARS else type(value).__name__).encode()


def _arrow_bytes(array: Any) -> bytes:
    pa, kind = pyarrow(), array.type
    if isinstance(kind, pa.BaseExtensionType):
        return _arrow_bytes(array.storage)
    if pa.types.is_struct(kind):
        return b"".join(map(_arrow_bytes, array.flatten()))
    if type(kind) in (pa.ListType, pa.LargeListType, pa.FixedSizeListType):
        return _arrow_bytes(array.value_lengths()) + _arrow_bytes(array.flatten())
    if pa.types.is_timestamp(kind) or pa.types.is_time64(kind) or pa.types.is_duration(kind):
        return _arrow_bytes(array.view(pa.int64()))
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return _value_bytes(array.to_numpy(zero_copy_only=False))
    return _value_bytes([v if isinstance(v, bytes) else str(v) for v in array.to_pylist()])
