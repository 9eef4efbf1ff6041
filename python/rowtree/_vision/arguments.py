"""The forms that the arguments of image transforms may take."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from rowtree._base import check

Size: TypeAlias = int | Iterable[int]
Numbers: TypeAlias = float | Iterable[float]
Fill: TypeAlias = Numbers | Mapping[str, Numbers] | None

_INTERPOLATIONS = ("nearest", "bilinear", "bicubic")  # As vision::Interpolation.


def size(name: str, value: Size) -> list[int]:
    if not isinstance(value, Iterable):
        return [check.integer(name, value)] * 2
    if len(lengths := check.integers(name, value)) != 2:
        raise ValueError(f"{name} must be one number or (height, width), not {lengths}")
    return lengths


def numbers(name: str, value: Numbers) -> list[float]:
    if not (listed := check.numbers(name, value if isinstance(value, Iterable) else [value])):
        raise ValueError(f"{name} must have at least one number")
    return listed


def bounds(name: str, value: Iterable[float]) -> list[float]:
    if len(ends := check.numbers(name, value)) != 2:
        raise ValueError(f"{name} must be (least, most), not {ends}")
    return ends


def interpolation(value: Any) -> int:
    """It also takes torchvision's `InterpolationMode`."""
    name = check.choice("interpolation", getattr(value, "value", value), *_INTERPOLATIONS)
    return _INTERPOLATIONS.index(name)


def fill(value: Fill) -> tuple[list[float], float]:
    """Returns the values for images, and the one for masks."""
    by_role: dict[str, Any] = dict(value) if isinstance(value, Mapping) else {"image": value}
    for role in by_role:
        check.choice("each key of fill", role, "image", "mask")
    image = by_role.get("image")
    mask = check.number("a mask's fill", by_role.get("mask", 0))
    return numbers("fill", 0 if image is None else image), mask


def optional_flag(name: str, value: bool | None) -> bool | None:
    return None if value is None else check.flag(name, value)
