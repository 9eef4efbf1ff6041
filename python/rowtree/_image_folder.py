"""Listing a folder that has a folder of images for each class."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rowtree import _args, _losses
from rowtree._dataset import Dataset
from rowtree._files import Path, absolute, locate
from rowtree._plan import Plan
from rowtree._store import RemoteFile
from rowtree._urls import Place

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
    filesystem: Any = None,
) -> Dataset:
    """Reads the images at any depth in each folder of `path`, sorted by path.

    The columns are `image`, the file's bytes, and `label`, the place of its folder among the
    sorted ones. `class_indexing` names the folders to read, and gives their labels. `extensions`
    match in any letter case. Hidden files and folders are left out.

    With `on_error="skip"`, each image is decoded to see if it is whole. The same option on the map
    of `Decode` spares that work.
    """
    most_skipped = _losses.most_skipped(on_error, max_skipped)
    place = locate(path, filesystem, "the path of a folder")
    suffixes = _suffixes(extensions)
    classes = None if class_indexing is None else _checked(class_indexing)
    tree = _LocalTree(place) if isinstance(place, str) else _RemoteTree(place)
    if classes is None:
        classes = {name: label for label, name in enumerate(tree.folders)}

    images: list[str] = []
    labels: list[int] = []
    for name in filter(classes.__contains__, tree.folders):
        images += (file for file in tree.walk(name) if file.lower().endswith(suffixes))
        labels += [classes[name]] * (len(images) - len(labels))
    if not images:
        where = "a folder" if class_indexing is None else "a folder that class_indexing names"
        raise FileNotFoundError(
            errno.ENOENT,
            f"no file that ends in {', '.join(suffixes)} is in {where}; "
            "give the folder that has a folder for each class",
            tree.top,
        )
    root, paths = os.fsencode(tree.top), list(map(os.fsencode, images))
    encoded = {os.fsencode(name): label for name, label in classes.items()}
    remote = tree.remote_files(images)
    return Dataset(
        Plan("read_image_folder", [], root, paths, labels, encoded, remote, most_skipped)
    )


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


class _LocalTree:
    def __init__(self, path: str) -> None:
        self.top = os.fsdecode(absolute(path)).rstrip("/") or "/"
        self.folders = [entry.name for entry in _visible(self.top) if entry.is_dir()]

    def walk(self, folder: str) -> Iterable[str]:
        return _walk(os.path.join(self.top, folder), folder, {os.path.realpath(self.top)})

    def remote_files(self, paths: list[str]) -> list[RemoteFile]:
        return []


class _RemoteTree:
    """One listing, in the order of a local walk."""

    def __init__(self, place: Place) -> None:
        store, key = place
        self.top = store.url(key).rstrip("/")
        self._files: dict[str, RemoteFile] = {}
        self._paths: dict[str, list[str]] = {}
        listed = store.list(f"{key.rstrip('/')}/", deep=True)
        for names in sorted(path.split("/") for path in listed):
            entry = listed[path := "/".join(names)]
            is_file = isinstance(entry, RemoteFile)
            if _is_shown(names[0]) and (len(names) > 1 or not is_file):
                inside = self._paths.setdefault(names[0], [])
                if isinstance(entry, RemoteFile) and all(map(_is_shown, names)):
                    inside.append(path)
                    self._files[path] = entry
        self.folders = list(self._paths)

    def walk(self, folder: str) -> Iterable[str]:
        return self._paths[folder]

    def remote_files(self, paths: list[str]) -> list[RemoteFile]:
        return [self._files[path] for path in paths]


def _is_shown(name: str) -> bool:
    # Archives made on a Mac hold `__MACOSX`, which would shift every label.
    return not name.startswith(".") and name != "__MACOSX"


def _visible(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return sorted((e for e in entries if _is_shown(e.name)), key=lambda entry: entry.name)


def _walk(folder: str, prefix: str, above: set[str]) -> Iterator[str]:
    """Follows links, but not those that lead back up."""
    if (real := os.path.realpath(folder)) in above:
        return
    for entry in _visible(folder):
        if entry.is_dir():
            yield from _walk(entry.path, f"{prefix}/{entry.name}", above | {real})
        else:
            yield f"{prefix}/{entry.name}"
