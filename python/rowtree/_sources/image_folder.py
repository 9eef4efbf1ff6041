"""Listing a folder that has a folder of images for each class."""

from __future__ import annotations

import errno
import itertools
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from rowtree._base import check, skipping
from rowtree._dataset import Dataset
from rowtree._formats.image_names import ImageNames
from rowtree._pipeline.plan import Plan
from rowtree._storage.files import Path, locate
from rowtree._storage.interface import Child, walk

_MOST_CLASSES_SHOWN = 100
# As os.fsencode, which is slower.
_ENCODING, _ENCODE_ERRORS = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()


def read_image_folder(
    path: Path,
    class_indexing: Mapping[str, int] | None = None,
    extensions: str | Iterable[str] | None = None,
    *,
    include_paths: bool = False,
    on_error: str = "raise",
    max_skipped: int | None = skipping.MAX_SKIPPED,
    filesystem: Any = None,
) -> Dataset:
    """Reads the images at any depth in each folder of `path`, sorted by path.

    The columns are `image`, the file's bytes, and `label`, the index of its folder among the
    sorted ones. `class_indexing` names the folders to read, and gives their labels. `extensions`
    match in any letter case, and "" stands for an image without a suffix. Hidden files and folders
    are left out. Where an image or a class seems to be left out by mistake, it raises ValueError.

    `include_paths` adds the column `path`, with each file's absolute path or its URL.

    With `on_error="skip"`, each image is decoded to see if it is whole. The same option on the map
    of `Decode` spares that work.
    """
    skip_limit = skipping.skip_limit(on_error, max_skipped)
    with_paths = check.flag("include_paths", include_paths)
    return read_images(
        path, class_indexing, extensions, skip_limit, filesystem, with_paths=with_paths
    )


def read_images(
    path: Path,
    class_indexing: Mapping[str, int] | None,
    extensions: str | Iterable[str] | None,
    skip_limit: int | None = None,
    filesystem: Any = None,
    *,
    strict: bool = True,
    with_paths: bool = False,
) -> Dataset:
    """Without `strict` it refuses no layout, and takes an image whatever its suffix."""
    storage, key, _ = locate(path, filesystem, "the path of a folder")
    names = ImageNames(extensions, strict)
    classes = None if class_indexing is None else _checked(class_indexing)
    tree = storage.tree(f"{key.rstrip('/')}/" if key or storage.is_remote else "", deep=True)
    children = [child for child in tree.children("") if _is_visible("", child)]
    folders = [child.name for child in children if child.is_dir()]
    takes_all = classes is None
    if classes is None:
        classes = {name: label for label, name in enumerate(folders)}

    top = {tree.real_path("")}
    walks = (walk(tree, f"{name}/", _is_visible, top) for name in folders if name in classes)
    files = [path for path in itertools.chain.from_iterable(walks) if path[-1] != "/"]
    if strict and takes_all:
        files += [child.name for child in children if not child.is_dir()]
    images = names.pick(files, tree)
    if not images or "/" not in images[0]:
        where = "a folder" if takes_all else "a folder that class_indexing names"
        raise FileNotFoundError(
            errno.ENOENT,
            f"no {names} is in {where}; give the folder that has a folder for each class",
            tree.top,
        )
    if "/" not in images[-1]:
        raise _loose_images(tree.top, [image for image in images if "/" not in image], classes)
    if strict:
        _refuse_misspelt_classes(tree.top, folders, classes)

    labels = [classes[image.partition("/")[0]] for image in images]
    root = os.fsencode(tree.top)
    paths = [image.encode(_ENCODING, _ENCODE_ERRORS) for image in images]
    encoded = {os.fsencode(name): label for name, label in classes.items()}
    remote = list(tree.files(images).values()) if storage.is_remote else []
    stated = not (takes_all and strict)
    return Dataset(
        Plan(
            "read_image_folder",
            [],
            root,
            paths,
            labels,
            encoded,
            stated,
            remote,
            skip_limit,
            with_paths,
        )
    )


def _loose_images(top: str, images: list[str], classes: dict[str, int]) -> ValueError:
    shown = repr(dict(itertools.islice(classes.items(), _MOST_CLASSES_SHOWN)))
    if len(classes) > _MOST_CLASSES_SHOWN:
        shown = f"{shown[:-1]}, ...}}, with all {len(classes)} folders in sorted order"
    others = f" and {len(images) - 1} more images" if len(images) > 1 else ""
    return ValueError(
        f"{top!r} has {images[0]!r}{others} outside the folders of its classes: move each into "
        f"one, or read only the folders with class_indexing={shown}"
    )


def _refuse_misspelt_classes(top: str, folders: list[str], classes: dict[str, int]) -> None:
    """Refuses a class that has no folder, if a folder that is left out seems to be meant."""
    import difflib  # Importing it with the package would slow every start.

    absent = sorted(classes.keys() - set(folders))
    unnamed = {folder.casefold(): folder for folder in folders if folder not in classes}
    # If no fewer classes lack a folder than folders lack a class, any name counts as a match.
    for likeness in [0.6] if len(absent) < len(unnamed) else [0.6, 0]:
        for name in absent:
            if close := difflib.get_close_matches(name.casefold(), unnamed, 1, likeness):
                folder = unnamed[close[0]]
                raise ValueError(
                    f"class_indexing names {name!r}, which is no folder in {top!r}, and leaves out "
                    f"the folder {folder!r}: write {folder!r}: {classes[name]} instead. If "
                    f"{folder!r} is to be left out, remove {name!r}, or make it an empty folder"
                )


def _checked(class_indexing: Mapping[str, int]) -> dict[str, int]:
    given = check.by_name("class_indexing", "a dict from folders' names to labels", class_indexing)
    classes = {name: check.integer(f"the label of {name!r}", given[name]) for name in given}
    for name, label in classes.items():
        if not -(2**31) <= label < 2**31:
            raise ValueError(f"the label of {name!r} must fit in int32, not {label}")
    return classes


def _is_visible(folder: str, child: Child) -> bool:
    # Archives made on a Mac hold `__MACOSX`, which would shift every label.
    return (name := child.name)[:1] != "." and name != "__MACOSX"
