"""Transforms of images. Each can also be called on a value."""

from __future__ import annotations

import enum
import functools
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

import rowtree as rt
from rowtree._base import check
from rowtree._pipeline.transform import Transform
from rowtree._vision import arguments
from rowtree.mindspore._errors import lacks
from rowtree.mindspore._mapping import Operation
from rowtree.mindspore.transforms import TypeCast

__all__ = [
    "HWC2CHW",
    "Border",
    "CenterCrop",
    "Decode",
    "HorizontalFlip",
    "Inter",
    "Normalize",
    "RandomCrop",
    "RandomCropDecodeResize",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "Rescale",
    "Resize",
    "ToTensor",
    "ToType",
]

_Size: TypeAlias = int | Iterable[int]


class Inter(enum.IntEnum):
    NEAREST = 0
    ANTIALIAS = 1
    BILINEAR = LINEAR = 2
    BICUBIC = CUBIC = 3
    AREA = 4
    PILCUBIC = 5


class Border(str, enum.Enum):
    CONSTANT = "constant"
    EDGE = "edge"
    REFLECT = "reflect"
    SYMMETRIC = "symmetric"


_FILTERS = {
    Inter.NEAREST: ("nearest", False),
    Inter.ANTIALIAS: ("bicubic", True),
    Inter.BILINEAR: ("bilinear", False),
    Inter.BICUBIC: ("bicubic", False),
    Inter.AREA: ("bilinear", True),
    Inter.PILCUBIC: ("bicubic", True),
}


def _filter(interpolation: Inter) -> dict[str, Any]:
    if not isinstance(interpolation, enum.IntEnum):
        raise check.wrong_type("interpolation", "a member of Inter", interpolation)
    return dict(zip(("interpolation", "antialias"), _FILTERS[interpolation], strict=True))


def _to_pil(pixels: Any) -> Any:
    from PIL import Image

    return Image.fromarray(pixels)


class _ImageOperation(Operation):
    """Accepts all that MindSpore accepts, even what `rowtree.vision` refuses as a mistake."""

    def __init__(self, *steps: Any) -> None:
        super().__init__(*map(_unchecked, steps))


def _unchecked(step: Any) -> Any:
    return Transform("unchecked", step) if isinstance(step, Transform) else step


class Decode(_ImageOperation):
    def __init__(self, to_pil: bool = False) -> None:
        super().__init__(rt.vision.Decode(), *([_to_pil] if check.flag("to_pil", to_pil) else []))


class Resize(_ImageOperation):
    def __init__(self, size: _Size, interpolation: Inter = Inter.LINEAR) -> None:
        super().__init__(rt.vision.Resize(size, **_filter(interpolation)))


class CenterCrop(_ImageOperation):
    def __init__(self, size: _Size) -> None:
        super().__init__(Transform("center_crop", arguments.size("size", size), True))


class RandomCrop(_ImageOperation):
    def __init__(
        self,
        size: _Size,
        padding: int | Iterable[int] | None = None,
        pad_if_needed: bool = False,
        fill_value: int | tuple[int, int, int] = 0,
        padding_mode: Border = Border.CONSTANT,
    ) -> None:
        mode, padding = Border(padding_mode), padding or 0
        fill = check.integers("fill_value", np.ravel(fill_value))
        crop = rt.vision.RandomCrop(size, padding, pad_if_needed=pad_if_needed, fill=fill[0])
        if mode is Border.CONSTANT and len(set(fill)) == 1:
            super().__init__(crop)
            return
        least = np.resize(np.array(size), 2) * pad_if_needed
        pad = functools.partial(_pad, np.resize(np.array(padding), 4), least, mode, fill)
        super().__init__(pad, rt.vision.RandomCrop(size))


def _pad(sides: Any, least: Any, mode: Border, fill: list[int], image: Any) -> Any:
    image, (left, top, right, bottom) = np.asarray(image), sides
    widths = np.array([(top, bottom), (left, right), (0, 0)])[: image.ndim]
    widths[:2] += np.maximum(least - widths[:2].sum(1) - image.shape[:2], 0)[:, None]
    if mode is not Border.CONSTANT:
        return np.pad(image, widths, mode.value)
    inside = np.pad(np.ones_like(image, bool), widths)
    return np.where(inside, np.pad(image, widths), np.array(fill, image.dtype))


class RandomResizedCrop(_ImageOperation):
    """It makes ten attempts, whatever `max_attempts` says."""

    def __init__(
        self,
        size: _Size,
        scale: Iterable[float] = (0.08, 1.0),
        ratio: Iterable[float] = (3 / 4, 4 / 3),
        interpolation: Inter = Inter.BILINEAR,
        max_attempts: int = 10,
    ) -> None:
        check.integer("max_attempts", max_attempts, 1)
        crop = rt.vision.RandomResizedCrop(size, scale, ratio, **_filter(interpolation))
        super().__init__(*self._before, crop)

    _before: tuple[Any, ...] = ()


class RandomCropDecodeResize(RandomResizedCrop):
    _before = (rt.vision.Decode(),)


class RandomHorizontalFlip(_ImageOperation):
    def __init__(self, prob: float = 0.5) -> None:
        super().__init__(rt.vision.RandomHorizontalFlip(prob))


class HorizontalFlip(_ImageOperation):
    def __init__(self) -> None:
        super().__init__(rt.vision.RandomHorizontalFlip(1))


class Normalize(_ImageOperation):
    def __init__(self, mean: Iterable[float], std: Iterable[float], is_hwc: bool = True) -> None:
        channels_first = not check.flag("is_hwc", is_hwc)
        super().__init__(rt.vision.Normalize(mean, std, channels_first=channels_first))


class HWC2CHW(_ImageOperation):
    def __init__(self) -> None:
        super().__init__(rt.vision.HWC2CHW())


class Rescale(_ImageOperation):
    """Makes float32 of `value * rescale + shift`."""

    def __init__(self, rescale: float, shift: float) -> None:
        rescale, shift = check.number("rescale", rescale), check.number("shift", shift)
        super().__init__(Transform("rescale", rescale, shift))


class ToType(TypeCast):
    pass


class ToTensor(_ImageOperation):
    """Puts the channels first, and scales 0 to 255 down to 0 to 1."""

    def __init__(self, output_type: Any = np.float32) -> None:
        steps = np.atleast_3d, rt.vision.Normalize(0, 255), rt.vision.HWC2CHW()
        super().__init__(*steps, *TypeCast(output_type)._steps)


__getattr__ = lacks(__name__)
