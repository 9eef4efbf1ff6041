"""Listing a folder that has a folder of images for each class."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Iterator, Mapping

from rowtree import _args, _losses
from rowtree._dataset import Dataset
from rowtree._files import Path, absolute
from rowtree._plan import Plan

# Also those that Decode refuses, since leaving them out would lose rows silently.
_EXTENSIONS = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png"),
    *(".avif", ".bmp", ".gif", ".heic", ".pgm", ".ppm", ".tif", ".tiff", ".webp"),
)


def read_image_folder(
    path: Path,
    class_indexing: Mapping[str, int] | None = None,
    extensions: str | Iterable[str] | None = None,
    *,
    on_error: str = "raise",
    max_skipped: int | None = _losses.MAX_SKIPPED,
) -> Dataset:
    """Reads the images at any depth in each folder of `path`, sorted by path.

    The columns are `image`, the file's bytes, and `label`, the place of its folder among the
    sorted ones. `class_indexing` names the folders to read, and gives their labels. `extensions`
    match in any letter case. Hidden files and folders are left out.

    With `on_error="skip"`, each image is decoded to see if it is whole. The same option on the map
    of `Decode` spares that work.
    """
    most_skipped = _losses.most_skipped(on_error, max_skipped)
    if not isinstance(path, str | bytes | os.PathLike):
        raise _args.wrong_type("path", "the path of a folder", path)
    root = absolute(os.path.expanduser(os.fsdecode(path))).rstrip(b"/") or b"/"
    suffixes = _suffixes(extensions)
    top = os.fsdecode(root)
    above = {os.path.realpath(top)}
    folders = [entry.name for entry in _visible(top) if entry.is_dir()]
    classes = {name: label for label, name in enumerate(folders)}
    if class_indexing is not None:
        classes = _checked(class_indexing)

    images: list[bytes] = []
    labels: list[int] = []
    for name in filter(classes.__contains__, folders):
        found = _walk(os.path.join(top, name), name, above)
        images += (os.fsencode(file) for file in found if file.lower().endswith(suffixes))
        labels += [classes[name]] * (len(images) - len(labels))
    if not images:
        where = "a folder" if class_indexing is None else "a folder that class_indexing names"
        raise FileNotFoundError(
            errno.ENOENT,
            f"no file that ends in {', '.join(suffixes)} is in {where}; "
            "give the folder that has a folder for each class",
            top,
        )
    encoded = {os.fsencode(name): label for name, label in classes.items()}
    return Dataset(Plan("read_image_folder", [], root, images, labels, encoded, [], most_skipped))


def _suffixes(extensions: str | Iterable[str] | None) -> tuple[str, ...]:
    if extensions is None:
        return _EXTENSIONS
    listed = _args.texts(
        "extensions", [extensions] if isinstance(extensions, str) else list(extensions)
    )
    if not listed:
        raise ValueError("extensions is empty: give some, such as ['.jpg'], or None for all images")
    return tuple("." + extension.lower().lstrip("*.") for extension in listed)


def _checked(class_indexing: Mapping[str, int]) -> dict[str, int]:
    if not isinstance(class_indexing, Mapping) or not all(
        isinstance(name, str) for name in class_indexing
    ):
        raise _args.wrong_type(
            "class_indexing", "a dict from folders' names to labels", class_indexing
        )
    classes = {
        name: _args.integer(f"the label of {name!r}", label)
        for name, label in class_indexing.items()
    }
    for name, label in classes.items():
        if not -(2**31) <= label < 2**31:
            raise ValueError(f"the label of {name!r} must fit in int32, not {label}")
    return classes


def _visible(folder: str) -> list[os.DirEntry[str]]:
    # Archives made on a Mac hold `__MACOSX`, which would shift every label.
    with os.scandir(folder) as entries:
        shown = [e for e in entries if not e.name.startswith(".") and e.name != "__MACOSX"]
    return sorted(shown, key=lambda entry: entry.name)


def _walk(folder: str, prefix: str, above: set[str]) -> Iterator[str]:
    """Follows links, but not those that lead back up."""
    if (real := os.path.realpath(folder)) in above:
        return
    for entry in _visible(folder):
        if entry.is_dir():
            yield from _walk(entry.path, f"{prefix}/{entry.name}", above | {real})
        else:
            yield f"{prefix}/{entry.name}"
