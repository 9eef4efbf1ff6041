"""Checks of the types of arguments. The engine checks their values."""

from __future__ import annotations

import contextlib
import copy
import operator
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from rowtree._base.secrets import redact

Columns: TypeAlias = str | Iterable[str]
ShapeLike: TypeAlias = int | Iterable[int | None]


class _Brief(reprlib.Repr):
    def repr_str(self, x: str, level: int) -> str:
        return super().repr_str(redact(x), level)


def wrong_type(name: str, wanted: str, value: object) -> TypeError:
    return TypeError(f"{name} must be {wanted}, not {_Brief().repr(value)}")


def integer(name: str, value: Any, least: int | None = None) -> int:
    if isinstance(value, bool | np.bool_):
        raise wrong_type(name, "an integer", value)
    try:
        number = operator.index(value)
    except TypeError:
        raise wrong_type(name, "an integer", value) from None
    if least is not None and number < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
    if not -(2**63) <= number < 2**63:
        raise ValueError(f"{name} must fit in 64 bits, not {number}")
    return number


def optional_integer(name: str, value: Any, least: int | None = None) -> int | None:
    return None if value is None else integer(name, value, least)


def number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | np.integer | np.floating):
        raise wrong_type(name, "a number", value)
    return float(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise wrong_type(name, "True or False", value)
    return bool(value)


def choice(name: str, value: object, *choices: str) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
    return value


def ordered(name: str, wanted: str, values: Any) -> list[Any]:
    """Returns `values` as a list. Refuses a set, whose order differs from process to process."""
    unordered = isinstance(values, set | frozenset)
    if unordered or isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise wrong_type(name, wanted, values)
    return list(values)


def by_name(name: str, wanted: str, values: object) -> dict[str, Any]:
    """Returns a copy of a mapping whose keys are all strings."""
    if not isinstance(values, Mapping) or not all(isinstance(key, str) for key in values):
        raise wrong_type(name, wanted, values)
    return dict(values)


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise wrong_type(name, "a str", value)
    value.encode()  # Raises a ValueError that shows a lone surrogate.
    return value


def texts(name: str, values: Iterable[str]) -> list[str]:
    each = f"each of {name}"
    return [text(each, value) for value in ordered(name, "a list of str", values)]


def integers(name: str, values: Iterable[int]) -> list[int]:
    return [integer(f"each of {name}", x) for x in ordered(name, "a list of integers", values)]


def numbers(name: str, values: Iterable[float]) -> list[float]:
    return [number(f"each of {name}", x) for x in ordered(name, "a list of numbers", values)]


def vector(name: str, values: Any, dtype: str) -> Any:
    """Returns a new 1-D array of int64 or float64. An array is converted without a Python loop."""
    wanted = "a list of integers" if dtype == "int64" else "a list of numbers"
    array = np.asarray(values if hasattr(values, "__array__") else ordered(name, wanted, values))
    kinds = "iu" if dtype == "int64" else "biuf"
    if array.ndim != 1 or (array.size > 0 and array.dtype.kind not in kinds):
        raise wrong_type(name, wanted, values)
    if dtype == "int64" and array.size > 0:
        integer(f"each of {name}", array.max())
    return array.astype(dtype)


def name(what: str, value: object) -> str:
    if not isinstance(value, str):
        raise wrong_type(what, "a column's name", value)
    return text(what, value)


def names(name: str, value: Columns) -> list[str]:
    wanted = "a column's name or a list of them"
    listed = [value] if isinstance(value, str) else ordered(name, wanted, value)
    if not all(isinstance(item, str) for item in listed):
        raise wrong_type(name, wanted, listed)
    if not listed:
        raise ValueError(f"{name} must name at least one column, not {value!r}")
    return texts(name, listed)


def optional_names(name: str, value: Columns | None) -> list[str] | None:
    return None if value is None else names(name, value)


def dtype(value: Any) -> str:
    """Returns the name of a dtype. The engine checks whether it supports that dtype."""
    if value is not None:  # NumPy would take None for float64.
        with contextlib.suppress(TypeError):
            return str(np.dtype(value).name)
    if not isinstance(value, str):
        raise wrong_type("dtype", "a name such as 'int64'", value)
    return value


def shape(value: ShapeLike) -> list[int]:
    """Returns the shape as the engine takes it, with -1 in place of None."""
    wanted = "a list of lengths"
    lengths = [value] if isinstance(value, int | np.integer) else ordered("shape", wanted, value)
    return [-1 if n is None else integer("a length in shape", n, -1) for n in lengths]


def public_shape(lengths: Iterable[int]) -> tuple[int | None, ...]:
    return tuple(None if length < 0 else length for length in lengths)


def fills(argument: str, value: object) -> Any:
    """Returns a copy of a `fill_null`, which is a dict by column or else one value."""
    if isinstance(value, Mapping):
        value = by_name(argument, "a dict whose keys are names of columns", value)
    return copy.deepcopy(value)
