"""Decoding the image formats with no native decoder. bindings/callbacks/pillow.cc calls it."""

from __future__ import annotations

import functools
import io
from typing import Any

import numpy as np

# Pillow would hand the first to Ghostscript, and can only name the others.
_LEFT_OUT = {"EPS", "BUFR", "GRIB", "HDF5", "MPEG", "WMF"}
_ORIENTATION = 0x0112


@functools.cache
def _formats() -> list[str]:
    from PIL import Image

    Image.init()
    return [name for name in Image.ID if name not in _LEFT_OUT]


def decode(data: bytes, unchanged: bool, max_pixels: int) -> tuple[Any, ...]:
    """Returns ("image", the first frame, its EXIF data), or else a fault and what describes it."""
    try:
        from PIL import Image, UnidentifiedImageError
    except ModuleNotFoundError:
        return ("missing",)
    name = "unknown"
    try:
        with Image.open(io.BytesIO(data), formats=_formats()) as image:
            name = image.format or name
            if image.height * image.width > max_pixels:
                return "vast", image.height, image.width
            image.load()
            exif = Image.Exif()
            exif[_ORIENTATION] = image.getexif().get(_ORIENTATION, 1)
            pixels = _as_stored(image) if unchanged else _as_rgb(image)
            if pixels is None:
                return "deep", name
            return "image", pixels, exif.tobytes().removeprefix(b"Exif\0\0")
    except UnidentifiedImageError:
        return ("unknown",)
    except MemoryError:
        raise
    except Exception as error:  # Pillow's plugins fail with errors of any type.
        return "damaged", name, str(error)


def _as_stored(image: Any) -> Any:
    pixels = np.asarray(image)
    if image.mode == "1":
        return (pixels.view(np.uint8) > 0).astype(np.uint8)
    is_deep_netpbm = image.mode == "I" and image.format == "PPM"
    return pixels.astype(np.uint16 if is_deep_netpbm else pixels.dtype.newbyteorder("="))


def _as_rgb(image: Any) -> Any:
    """Keeps the upper byte of 16 bits, as for a PNG. Returns None if the values would be lost."""
    if image.mode[0] not in "IF":
        return np.asarray(image.convert("RGB"))
    stored = _as_stored(image)
    grey = stored >> 8 if stored.dtype == np.uint16 else stored
    if (stored.any() and grey.max() < 1) or not 0 <= grey.min() <= grey.max() <= 255:
        return None
    return np.repeat(grey.astype(np.uint8)[..., None], 3, axis=2)
