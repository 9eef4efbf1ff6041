"""Showing the images of rows as pictures: in a notebook, or as one grid."""

from __future__ import annotations

import base64
import contextlib
import html
import io
import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from rowtree import _core, vision
from rowtree._base.extras import pillow
from rowtree._pipeline.values import cell

Row: TypeAlias = Mapping[str, Any]

_SIDE = 192
_MARGIN = 4
_LINE_HEIGHT = 12
_CHARACTERS = 32
_MOST_CAPTIONS = 3
_LEAST_SIDE = 9  # An array with a shorter side is more likely boxes or features than an image.
_MOST_CHANNELS = 4


def picture_of(value: Any) -> Any:
    """Returns a thumbnail of Pillow's, or None if the value is no image."""
    if isinstance(value, bytes | dict):
        with contextlib.suppress(_core.Error, ValueError, TypeError):
            value = _decoded(value)
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
        return None
    if value.ndim == 3 and value.shape[0] <= _MOST_CHANNELS < value.shape[2]:
        value = value.transpose(1, 2, 0)
    if value.ndim == 3 and 0 < value.shape[2] <= _MOST_CHANNELS:
        value = value[..., :3] if value.shape[2] > 2 else value[..., 0]
    elif value.ndim != 2:
        return None
    if min(value.shape[:2]) < (_LEAST_SIDE if value.ndim == 2 else 1):
        return None
    image = pillow("Image").fromarray(_as_bytes(value))
    scale = _SIDE / max(image.size)
    size = [max(round(side * scale), 1) for side in image.size]
    filters = pillow("Image").Resampling
    return image.resize(size, filters.NEAREST if scale > 1 else filters.BILINEAR).convert("RGB")


def _decoded(file: object) -> Any:
    try:
        pixels = vision.Decode(apply_orientation=True, reduce_to=_SIDE)(file)
    except ValueError:  # It has more than 8 bits.
        return vision.Decode(mode="unchanged")(file)
    grey = pixels[..., :1]
    return grey if (pixels == grey).all() else pixels


def _with_records(row: Row) -> Row:
    """Readers make "a.bytes" and "a.path" of Hugging Face's column "a". This puts "a" back."""
    joined = dict(row)
    for name in (key.removesuffix(".bytes") for key in row if key.endswith(".bytes")):
        if f"{name}.path" in row and name not in row:
            joined[name] = {part: joined.pop(f"{name}.{part}") for part in ("bytes", "path")}
    return joined


def _as_bytes(pixels: Any) -> Any:
    """Stretches masks and normalised images to the full range."""
    if pixels.dtype == np.uint8 and pixels.ndim == 3:
        return np.ascontiguousarray(pixels)
    values = np.nan_to_num(pixels.astype(np.float64), posinf=0, neginf=0)
    least, most = values.min(), values.max()
    return np.ascontiguousarray((values - least) * (255 / ((most - least) or 1)), np.uint8)


def grid_of(rows: Iterable[Row]) -> Any:
    """Returns one image of all the rows' pictures, each above some of its row's other values."""
    tiles = []
    for row in map(_with_records, rows):
        pictures = {name: picture_of(value) for name, value in row.items()}
        captions = [f"{name}: {cell(row[name], _CHARACTERS)}" for name in row if not pictures[name]]
        shown = [one for one in pictures.values() if one] or [None]  # Every row gets a tile.
        tiles += [(one, captions[:_MOST_CAPTIONS]) for one in shown]
    if not any(picture for picture, _ in tiles):
        return None
    across = math.ceil(math.sqrt(len(tiles)))
    width = _SIDE + _MARGIN
    height = width + _LINE_HEIGHT * max(len(captions) for _, captions in tiles)
    size = across * width, math.ceil(len(tiles) / across) * height
    grid = pillow("Image").new("RGB", size, "white")
    for index, (picture, captions) in enumerate(tiles):
        tile = pillow("Image").new("RGB", (_SIDE, height), "white")
        if picture:
            tile.paste(picture, ((_SIDE - picture.width) // 2, _SIDE - picture.height))
        else:
            pillow("ImageDraw").Draw(tile).text((0, _SIDE // 2), "no readable image", "red")
        for line, caption in enumerate(captions):
            pillow("ImageDraw").Draw(tile).text((0, _SIDE + line * _LINE_HEIGHT), caption, "black")
        grid.paste(tile, (index % across * width, index // across * height))
    return grid


def table_of(rows: Iterable[Row]) -> str | None:
    """Returns the rows as an HTML table, or None if they have no image."""
    lines: list[str] = []
    any_picture = False
    for row in map(_with_records, rows):
        if not lines:
            lines.append("".join(f"<th>{html.escape(name)}</th>" for name in row))
        cells = []
        for value in row.values():
            if picture := picture_of(value):
                picture.save(file := io.BytesIO(), "PNG")
                encoded = base64.b64encode(file.getvalue()).decode()
                cells.append(f'<img src="data:image/png;base64,{encoded}">')
                any_picture = True
            else:
                cells.append(f"<code>{html.escape(cell(value, 2 * _CHARACTERS))}</code>")
        lines.append("".join(f"<td>{cell}</td>" for cell in cells))
    return (
        f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>" if any_picture else None
    )
