"""Random changes of images, whose arguments and defaults are those of torchvision."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from rowtree._base import check
from rowtree._pipeline.transform import Transform
from rowtree._vision import arguments
from rowtree._vision.arguments import Fill, Numbers

_NO_MIXER = (0, 1.0, None, None)
_MIX_UP, _CUT_MIX = 1, 2  # As vision::Mixer::Kind.


class Recoloring(Transform):
    """It changes the values of pixels, which would ruin a mask."""


class RandAugment(Recoloring):
    """Applies `num_ops` random operations of fourteen, such as shearing or solarizing.

    `magnitude` is their strength, from 0 to `num_magnitude_bins - 1`. `fill` is for what a shear, a
    shift or a turn uncovers: a number, one for each channel, or `{"image": 0, "mask": 255}`.
    """

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: str = "nearest",
        fill: Fill = None,
    ) -> None:
        super().__init__(
            "rand_augment",
            check.integer("num_ops", num_ops),
            check.integer("magnitude", magnitude),
            _augment_options(num_magnitude_bins, interpolation, fill),
        )


class TrivialAugmentWide(Recoloring):
    """Applies one of `RandAugment`'s operations at a random strength, from wider ranges."""

    def __init__(
        self, num_magnitude_bins: int = 31, interpolation: str = "nearest", fill: Fill = None
    ) -> None:
        super().__init__(
            "trivial_augment", _augment_options(num_magnitude_bins, interpolation, fill)
        )


class ColorJitter(Recoloring):
    """Changes the brightness, contrast, saturation and hue by random amounts, in a random order.

    Each is (least, most), or a number `x`. That stands for factors from `1 - x` to `1 + x`, and for
    the hue, turns from `-x` to `x` of the circle.
    """

    def __init__(
        self,
        brightness: Numbers | None = None,
        contrast: Numbers | None = None,
        saturation: Numbers | None = None,
        hue: Numbers | None = None,
    ) -> None:
        given = {
            "brightness": brightness,
            "contrast": contrast,
            "saturation": saturation,
            "hue": hue,
        }
        super().__init__("color_jitter", [_jitter(name, value) for name, value in given.items()])


class RandomGrayscale(Recoloring):
    """Makes an image grey, with probability `p`. It keeps its three channels."""

    def __init__(self, p: float = 0.1) -> None:
        super().__init__("random_grayscale", check.number("p", p))


class GaussianBlur(Recoloring):
    """Blurs by a sigma that is drawn from (least, most). `kernel_size` may be (width, height)."""

    def __init__(self, kernel_size: arguments.Size, sigma: Numbers = (0.1, 2.0)) -> None:
        ends = arguments.bounds("sigma", sigma if isinstance(sigma, Iterable) else [sigma] * 2)
        super().__init__("gaussian_blur", arguments.size("kernel_size", kernel_size)[::-1], ends)


class RandomErasing(Recoloring):
    """Overwrites a random rectangle, with probability `p`.

    Args:
        scale: Bounds its share of the area, and `ratio` its height over its width.
        value: A number, one for each channel, or "random" for normal noise.
        inplace: Is taken for torchvision's sake. The caller's array is never changed.
        channels_first: By default, the channels are at the one end that is at most 4 long.
    """

    def __init__(
        self,
        p: float = 0.5,
        scale: Iterable[float] = (0.02, 0.33),
        ratio: Iterable[float] = (0.3, 3.3),
        value: Numbers | str = 0,
        inplace: bool = False,
        *,
        channels_first: bool | None = None,
    ) -> None:
        check.flag("inplace", inplace)
        if isinstance(value, str):
            check.choice("value", value, "random")
        super().__init__(
            "random_erasing",
            check.number("p", p),
            arguments.bounds("scale", scale),
            arguments.bounds("ratio", ratio),
            [] if isinstance(value, str) else arguments.numbers("value", value),
            arguments.optional_flag("channels_first", channels_first),
        )


class _Mixing(Transform):
    def __init__(
        self, kind: int, alpha: float, num_classes: int | None, channels_first: bool | None
    ) -> None:
        mixer = (
            kind,
            check.number("alpha", alpha),
            check.optional_integer("num_classes", num_classes),
            arguments.optional_flag("channels_first", channels_first),
        )
        super().__init__("mix_batch", [mixer], [1.0])


class MixUp(_Mixing):
    """Blends each image of a batch with the one before it: `batches.map(mix, ["image", "label"])`.

    The share is drawn from Beta(alpha, alpha). The labels are class numbers below `num_classes`, or
    shares of the classes, and become float32 shares.
    """

    def __init__(self, *, alpha: float = 1.0, num_classes: int | None = None) -> None:
        super().__init__(_MIX_UP, alpha, num_classes, None)


class CutMix(_Mixing):
    """As `MixUp`, but it pastes a rectangle. `channels_first` is as for `RandomErasing`."""

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        num_classes: int | None = None,
        channels_first: bool | None = None,
    ) -> None:
        super().__init__(_CUT_MIX, alpha, num_classes, channels_first)


class Chance(Transform):
    """It applies other transforms, or does not."""

    def _parts(self) -> list[Transform]:
        factory, (parts, _) = self._recipe
        return [] if factory == "mix_batch" else list(parts)


class RandomApply(Chance):
    """Applies all the transforms with probability `p`, and otherwise none."""

    def __init__(self, transforms: Sequence[Transform], p: float = 0.5) -> None:
        parts, chance = _parts_of(transforms), check.number("p", p)
        if len(parts) > 1 or parts[0]._recipe[0] != "mix_batch":
            super().__init__("random_apply", parts, chance)
            return
        if not 0 <= chance <= 1:
            raise ValueError(f"the probability must be 0 to 1, not {chance}")
        mixers, weights = _mixers_of(parts, [chance])
        super().__init__("mix_batch", [*mixers, _NO_MIXER], [*weights, 1 - chance])


class RandomChoice(Chance):
    """Applies one of the transforms. `p` has a weight for each, and by default they are equal."""

    def __init__(self, transforms: Sequence[Transform], p: Iterable[float] | None = None) -> None:
        parts = _parts_of(transforms)
        weights = [1.0] * len(parts) if p is None else check.numbers("p", p)
        if len(weights) != len(parts):
            raise ValueError(f"p must have a weight for each of the {len(parts)} transforms")
        if all(part._recipe[0] == "mix_batch" for part in parts):
            super().__init__("mix_batch", *_mixers_of(parts, weights))
        else:
            super().__init__("random_choice", parts, weights)


def flattened(steps: Iterable[Any]) -> list[Any]:
    """Returns the steps, with those that are applied by chance in the place of their holders."""
    return [
        one
        for step in steps
        for one in (flattened(step._parts()) if isinstance(step, Chance) else [step])
    ]


def _parts_of(transforms: Sequence[Transform]) -> list[Transform]:
    wanted = "a list of transforms of rowtree.vision"
    parts = check.ordered("transforms", wanted, transforms)
    if not parts or not all(isinstance(part, Transform) for part in parts):
        raise check.wrong_type("transforms", wanted, transforms)
    return parts


def _mixers_of(parts: list[Transform], weights: list[float]) -> tuple[list[Any], list[float]]:
    mixers, shares = [], []
    for part, weight in zip(parts, weights, strict=True):
        own, own_weights = part._recipe[1]
        mixers += own
        shares += [weight * share / sum(own_weights) for share in own_weights]
    return mixers, shares


def _augment_options(bins: int, interpolation: str, fill: Fill) -> tuple[Any, ...]:
    how = arguments.interpolation(interpolation)
    return check.integer("num_magnitude_bins", bins), how, arguments.fill(fill)


def _jitter(name: str, value: Numbers | None) -> list[float] | None:
    centre = 0 if name == "hue" else 1
    if isinstance(value, Iterable):
        ends = arguments.bounds(name, value)
    elif (reach := 0 if value is None else check.number(name, value)) < 0:
        raise ValueError(f"{name} must be at least 0, not {reach}")
    else:
        ends = [-reach if name == "hue" else max(1 - reach, 0), centre + reach]
    return None if ends == [centre, centre] else ends
