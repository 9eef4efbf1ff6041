"""Native transforms of images. Pass one to `Dataset.map`, or call it on an image.

An image is an array of height by width by channels, or of height by width. A size is
(height, width), or one number for a square.
"""

from __future__ import annotations

from collections.abc import Iterable

from rowtree import _core
from rowtree._base import check
from rowtree._pipeline.transform import FileDecoder as _FileDecoder
from rowtree._pipeline.transform import Transform as _Transform
from rowtree._vision import arguments as _arguments
from rowtree._vision.arguments import Size as _Size
from rowtree._vision.augment import (
    ColorJitter,
    CutMix,
    GaussianBlur,
    MixUp,
    RandAugment,
    RandomApply,
    RandomChoice,
    RandomErasing,
    RandomGrayscale,
    TrivialAugmentWide,
)

__all__ = [
    "HWC2CHW",
    "CenterCrop",
    "ColorJitter",
    "CutMix",
    "Decode",
    "GaussianBlur",
    "MixUp",
    "Normalize",
    "RandAugment",
    "RandomApply",
    "RandomChoice",
    "RandomCrop",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "Resize",
    "TrivialAugmentWide",
]


class Decode(_FileDecoder):
    """Decodes an image file. JPEG, PNG and WebP are native, and other formats need Pillow.

    Args:
        mode: "rgb" gives uint8 RGB, and drops any alpha channel. "unchanged" keeps the file's own
            channels, 16 bits and a palette's numbers, as a mask needs.
        apply_orientation: Rotates or mirrors the image as its EXIF data say.
        reduce_to: Decodes a JPEG at a half, a quarter or an eighth of its size, if that is still at
            least this size. This is faster, but changes the pixels.
        max_pixels: An image whose header claims more pixels than this is refused.
    """

    def __init__(
        self,
        *,
        mode: str = "rgb",
        apply_orientation: bool = False,
        reduce_to: _Size | None = None,
        max_pixels: int = _core.MAX_PIXELS,
    ) -> None:
        super().__init__(
            "decode_image",
            check.flag("apply_orientation", apply_orientation),
            None if reduce_to is None else _arguments.size("reduce_to", reduce_to),
            check.integer("max_pixels", max_pixels),
            check.choice("mode", mode, "rgb", "unchanged") == "unchanged",
        )

    def _gives_rgb(self) -> bool:
        return not self._recipe[1][-1]


class _Resizing(_Transform):
    """Its last argument is a `_filter`."""

    def _states_interpolation(self) -> bool:
        interpolation, _ = self._recipe[1][-1]
        return interpolation is not None


class Resize(_Resizing):
    """Resizes an image as Pillow does.

    If `size` is one number, it is the length of the shorter side, and the aspect ratio is kept.

    `interpolation` is "bilinear", "bicubic" or "nearest". The default is bilinear. You must state
    it wherever a column may be a mask, unless the map gives its columns roles.
    """

    def __init__(
        self, size: _Size, *, interpolation: str | None = None, antialias: bool = True
    ) -> None:
        how = _filter(interpolation, antialias)
        if isinstance(size, Iterable):
            super().__init__("resize", _arguments.size("size", size), how)
        else:
            super().__init__("resize_shorter_side", check.integer("size", size), how)


class CenterCrop(_Transform):
    """Crops the middle of an image. An image that is smaller than `size` is padded with zeros."""

    def __init__(self, size: _Size) -> None:
        super().__init__("center_crop", _arguments.size("size", size), False)


class RandomCrop(_Transform):
    """Pads an image with `fill`, and then crops it at a random place.

    `padding` is one number, (left and right, top and bottom) or (left, top, right, bottom). An
    image that is still too small is an error, unless `pad_if_needed` is set. `fill` is as for
    `RandAugment`.
    """

    def __init__(
        self,
        size: _Size,
        padding: int | Iterable[int] = 0,
        *,
        pad_if_needed: bool = False,
        fill: _arguments.Fill = 0,
    ) -> None:
        sides = check.integers("padding", padding if isinstance(padding, Iterable) else [padding])
        if len(sides) not in (1, 2, 4):
            raise ValueError(f"padding must be one, two or four numbers, not {sides}")
        super().__init__(
            "random_crop",
            _arguments.size("size", size),
            (sides * 4)[:4],
            check.flag("pad_if_needed", pad_if_needed),
            _arguments.fill(fill),
        )


class RandomResizedCrop(_Resizing):
    """Crops a random part of an image, and resizes that part to `size`.

    `scale` bounds the part's share of the area, and `ratio` its width over its height. If ten
    random parts in a row do not fit in the image, the transform takes the largest centred part
    whose ratio is within the bounds. `interpolation` is the same as for `Resize`.
    """

    def __init__(
        self,
        size: _Size,
        scale: Iterable[float] = (0.08, 1.0),
        ratio: Iterable[float] = (3 / 4, 4 / 3),
        *,
        interpolation: str | None = None,
        antialias: bool = True,
    ) -> None:
        super().__init__(
            "random_resized_crop",
            _arguments.size("size", size),
            _arguments.bounds("scale", scale),
            _arguments.bounds("ratio", ratio),
            _filter(interpolation, antialias),
        )


class RandomHorizontalFlip(_Transform):
    """Mirrors an image from left to right, with probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        super().__init__("random_horizontal_flip", check.number("p", p))


class Normalize(_Transform):
    """Computes `(value * scale - mean) / std` as float32.

    `mean` and `std` are each one number, or one for each channel. With torchvision's statistics,
    pass `scale=1/255`, which does the scaling of its `ToTensor`. If you pass no `scale`, the pixels
    are not scaled, and they are refused if they are on another scale than `mean` and `std`.
    """

    def __init__(
        self,
        mean: float | Iterable[float],
        std: float | Iterable[float],
        *,
        scale: float | None = None,
        channels_first: bool = False,
    ) -> None:
        super().__init__(
            "normalize",
            check.numbers("mean", mean if isinstance(mean, Iterable) else [mean]),
            check.numbers("std", std if isinstance(std, Iterable) else [std]),
            check.flag("channels_first", channels_first),
            None if scale is None else check.number("scale", scale),
        )

    def _has_channels(self) -> bool:
        """Whether it treats channels differently, and so must know where they are."""
        mean, std, *_ = self._recipe[1]
        return len(set(mean)) > 1 or len(set(std)) > 1

    def _channels_first(self) -> bool:
        return bool(self._recipe[1][2])


class HWC2CHW(_Transform):
    """Moves the channels to the first axis. An image of only height by width stays as it is."""

    def __init__(self) -> None:
        super().__init__("hwc_to_chw")


def _filter(interpolation: str | None, antialias: bool) -> tuple[int | None, bool]:
    how = None if interpolation is None else _arguments.interpolation(interpolation)
    return how, check.flag("antialias", antialias)
