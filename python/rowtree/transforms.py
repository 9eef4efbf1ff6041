"""Native transforms of numbers and shapes. Pass one to `Dataset.map`, or call it on a value."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from rowtree._base import check
from rowtree._pipeline.transform import Transform as _Transform

__all__ = [
    "Bucketize",
    "Cast",
    "DecodeBase64",
    "DecodeRaw",
    "Hash",
    "OneHot",
    "PadTo",
    "ParseNumbers",
    "Reshape",
    "Slice",
]


class Cast(_Transform):
    """Converts a value to `dtype`.

    Floats are truncated when they become integers. A value that does not fit is an error.
    """

    def __init__(self, dtype: Any) -> None:
        super().__init__("cast", check.dtype(dtype))


class Reshape(_Transform):
    """Gives the same elements another shape.

    One length may be `None` or -1, and is then worked out from the others.
    """

    def __init__(self, shape: check.ShapeLike) -> None:
        super().__init__("reshape", check.shape(shape))


class OneHot(_Transform):
    """Turns labels into one-hot vectors, along a new last dimension of length `num_classes`.

    The result has the dtype of the labels, unless you pass `dtype`.
    """

    def __init__(self, num_classes: int, dtype: Any = None) -> None:
        name = None if dtype is None else check.dtype(dtype)
        super().__init__("one_hot", check.integer("num_classes", num_classes), name)


class Hash(_Transform):
    """Turns each text or integer into an int64 from 0 to `buckets - 1`.

    The result is `XXH64(bytes, seed) % buckets`, on every machine and in every version. Text is
    hashed as UTF-8. An integer of any dtype is hashed as 8 little-endian bytes.
    """

    def __init__(self, buckets: int, seed: int = 0) -> None:
        super().__init__("hash", check.integer("buckets", buckets), check.integer("seed", seed, 0))


class Bucketize(_Transform):
    """Turns each number into the count of `boundaries` that are at most that number, as an int64.

    `Bucketize([10, 100])` gives 0 for 9, 1 for 10 and 2 for 100, as `numpy.digitize` does. NaN has
    no bucket, and gives a null.
    """

    def __init__(self, boundaries: Iterable[float]) -> None:
        listed = check.ordered("boundaries", "a list of numbers", boundaries)
        super().__init__("bucketize", [_boundary(number) for number in listed])


class PadTo(_Transform):
    """Pads each dimension at its end to `shape`, with `value`, or by default with 0 or `""`.

    A length of `None` leaves that dimension as it is. A value that is longer than `shape` is an
    error, unless you pass `truncate=True`.
    """

    def __init__(self, shape: check.ShapeLike, value: Any = None, truncate: bool = False) -> None:
        super().__init__("pad_to", check.shape(shape), value, check.flag("truncate", truncate))


class Slice(_Transform):
    """Indexes as NumPy does: `Slice(slice(0, 4), -1)` gives `value[0:4, -1]`."""

    def __init__(self, *slices: slice | int) -> None:
        super().__init__("slice", [_range(part) for part in slices])


class DecodeRaw(_Transform):
    """Reads one bytes value as a little-endian array.

    One length of `shape` may be `None`, and is then worked out from the number of bytes.
    """

    def __init__(self, dtype: Any, shape: check.ShapeLike = (None,)) -> None:
        super().__init__("decode_raw", check.dtype(dtype), check.shape(shape))


class ParseNumbers(_Transform):
    """Parses text such as `1,2,3` into an array. A `;` separates the rows of a matrix.

    `None` in `shape` is a length that varies. A missing number is an error, unless you pass a
    `fill_null` to replace it.
    """

    def __init__(
        self, dtype: Any, shape: check.ShapeLike = (None,), *, fill_null: Any = None
    ) -> None:
        super().__init__("parse_numbers", check.dtype(dtype), check.shape(shape), fill_null)


class DecodeBase64(_Transform):
    """Decodes base64 text, in the standard or the URL-safe alphabet, to a little-endian array.

    With `dtype="bytes"` it gives the decoded bytes themselves. If `shape` is `()`, an empty text is
    an error, unless you pass a `fill_null` to replace the missing number.
    """

    def __init__(
        self, dtype: Any = "float32", shape: check.ShapeLike = (None,), *, fill_null: Any = None
    ) -> None:
        super().__init__("decode_base64", check.dtype(dtype), check.shape(shape), fill_null)


def _boundary(value: Any) -> int | float:
    """Returns a plain number. An integer stays one, since a float might round it."""
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    if isinstance(value, bool) or not isinstance(value, int):
        return check.number("each of boundaries", value)
    if not -(2**63) <= value < 2**64:
        raise ValueError(f"each of boundaries must fit in 64 bits, not {value}")
    return value


def _range(part: slice | int) -> tuple[int | None, int | None, int, bool]:
    if not isinstance(part, slice):
        return check.integer("an index that is not a slice", part), None, 1, True
    start, stop, step = (
        check.optional_integer("a slice's bound", bound)
        for bound in (part.start, part.stop, part.step)
    )
    return start, stop, 1 if step is None else step, False
