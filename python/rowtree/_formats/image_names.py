"""Telling which files are images: by their names, and where those do not say, by their content."""

from __future__ import annotations

import re
from collections.abc import Iterable

from rowtree._base import check
from rowtree._storage.interface import Tree

# These include formats that Decode may refuse, since leaving them out would lose rows silently.
_IMAGES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".apng", ".avif", ".bmp", ".exr", ".gif", ".heic"),
    *(".heif", ".j2k", ".jp2", ".jxl", ".pbm", ".pgm", ".pnm", ".ppm", ".qoi", ".tga", ".tif"),
    *(".tiff", ".webp"),
)

# Notes, labels and other data. There may be one for each image, so they are never opened.
_NOT_IMAGES = (
    *(".txt", ".md", ".csv", ".tsv", ".json", ".jsonl", ".xml", ".yaml", ".yml", ".html", ".pdf"),
    *(".caption", ".cls", ".xmp", ".db", ".ini", ".log", ".py", ".npy", ".npz", ".mat", ".pkl"),
    *(".pt", ".gz", ".tar", ".zip", ".parquet", ".arrow", ".tfrecord", ".mp3", ".mp4", ".wav"),
)

_HEAD_BYTES = 132
_SIGNATURE = re.compile(
    rb"""
      \xff\xd8\xff | \x89PNG | GIF8[79]a | RIFF....WEBP | qoif
    | BM....\0\0\0\0                            # BMP
    | II[*+]\0 | MM\0[*+]                       # TIFF, and most cameras' raw files
    | P[1-6]\s+(\#|\d+\s+\d)                    # Netpbm
    | ....ftyp(avi[fs]|hei[cx]|mif1)            # AVIF and HEIF
    | \0\0\0\x0c(jP\x20|JXL)\x20 | \xff\x4f\xff\x51 | \xff\x0a  # JPEG 2000 and JPEG XL
    | \x76\x2f\x31\x01 | \#\?RADIANCE | 8BPS    # OpenEXR, Radiance and Photoshop
    | .{128}DICM                                # DICOM
    """,
    re.VERBOSE | re.DOTALL,
)


class ImageNames:
    """The files that `extensions` asks for.

    By default, an image with an unknown suffix is refused if `strict` is set, since it may as well
    be a backup or half a download. Otherwise it is taken.
    """

    def __init__(self, extensions: str | Iterable[str] | None, strict: bool) -> None:
        self._is_default, self._strict = extensions is None, strict
        listed = [*_IMAGES, ""] if extensions is None else _listed(extensions)
        self._suffixes = tuple("." + end.lower().lstrip("*.") for end in listed if end)
        self._takes_bare = "" in listed

    def __str__(self) -> str:
        if self._is_default or not self._suffixes:
            return "image"
        return f"file that ends in {', '.join(self._suffixes)}"

    def pick(self, paths: list[str], tree: Tree) -> list[str]:
        """Returns the images among the files of `tree`, in the same order."""
        named = [path for path in paths if path.lower().endswith(self._suffixes)]
        if len(named) == len(paths) or not self._takes_bare:
            return named
        known = self._suffixes + _NOT_IMAGES
        unknown = [path for path in paths if not path.lower().endswith(known)]
        if not self._is_default:
            unknown = [path for path in unknown if not _suffix(path)]
        heads = zip(unknown, tree.read_heads(unknown, _HEAD_BYTES), strict=True)
        found = [path for path, head in heads if _SIGNATURE.match(head)]
        if not found:
            return named
        if self._strict and any(map(_suffix, found)):
            raise ValueError(_odd_suffixes(tree.top, named, found))
        images = {*named, *found}
        return [path for path in paths if path in images]


def _listed(extensions: str | Iterable[str]) -> list[str]:
    listed = check.texts(
        "extensions", [extensions] if isinstance(extensions, str) else list(extensions)
    )
    if not listed:
        raise ValueError("extensions is empty: give some, such as ['.jpg'], or None for all images")
    return listed


def _suffix(path: str) -> str:
    """Returns it in lower case. A number is part of the name, as in `scan.0017`."""
    _, dot, end = path.rpartition("/")[2].rpartition(".")
    return f".{end.lower()}" if dot and end and not end.isdigit() else ""


def _odd_suffixes(top: str, named: list[str], found: list[str]) -> str:
    odd = [path for path in found if _suffix(path)]
    every = {*map(_suffix, named), *map(_suffix, found)}
    usual = sorted(every - {*map(_suffix, odd)})
    return (
        f"{odd[0]!r} in {top!r} holds an image, but is not named like one: pass "
        f"extensions={sorted(every)} to read such files"
        + (f", or extensions={usual} to leave them out" if usual else "")
    )
