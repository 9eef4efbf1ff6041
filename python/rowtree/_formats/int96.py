"""The INT96 timestamps of Spark, Hive and Impala, which count both days and nanoseconds.

No datetime64 has both their range and their precision. pyarrow reads them in one unit, and
silently wraps or truncates what that cannot hold. So they are read in two, and compared.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from rowtree._base.errors import Argument
from rowtree._base.extras import pyarrow
from rowtree._formats.arrow_files import TableFile

_MICROS, _NANOS = "datetime64[us]", "datetime64[ns]"
_MOST_MICROS = (2**63 - 1) // 1000 - 1  # That nanoseconds can count.


def settle(file: TableFile, micros: Any, nanos: Any, types: dict[str, str]) -> Any:
    """Returns the batch `micros`, with the columns of `nanos` for which `types` asks in that unit.

    It raises DataError if a value would change, unless `types` asks for microseconds.
    """
    for top in nanos.schema.names:
        stated = {types[name] for name in types if name == top or name.startswith(f"{top}.")}
        for name, coarse, fine in _pairs(top, micros.column(top), nanos.column(top)):
            if _NANOS in stated:
                if np.any(np.abs(coarse) > _MOST_MICROS):
                    fault = "is outside 1677 to 2262: use read_parquet, with"
                    raise _refusal(file, name, fault, _MICROS)
            elif types.get(name) != _MICROS and np.any(fine != coarse * 1000):
                drop = f", or {_MICROS!r} to drop them"
                raise _refusal(file, name, "has nanoseconds: pass", _NANOS, drop)
        if _NANOS in stated:
            micros = micros.set_column(micros.schema.get_field_index(top), top, nanos.column(top))
    return micros


def _refusal(file: TableFile, name: str, fault: str, dtype: str, more: str = "") -> Exception:
    what = f"column {name!r}: a time {fault} "
    return file.damaged(what, Argument("types", {name: dtype}), more, column=name)


def _pairs(name: str, coarse: Any, fine: Any) -> Iterator[tuple[str, Any, Any]]:
    """Yields the name of each leaf that the unit changes, and its counts in both units."""
    pa = pyarrow()
    if coarse.type == fine.type:
        return
    if pa.types.is_timestamp(coarse.type):
        counts = [times.drop_null().view(pa.int64()).to_numpy() for times in (coarse, fine)]
        yield name, counts[0], counts[1]
    elif pa.types.is_struct(coarse.type):
        for field, *both in zip(coarse.type, coarse.flatten(), fine.flatten(), strict=True):
            yield from _pairs(f"{name}.{field.name}", *both)
    else:
        yield from _pairs(name, coarse.values, fine.values)
