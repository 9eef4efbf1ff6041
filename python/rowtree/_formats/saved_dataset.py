"""Finding Arrow files, in the folders that `save_to_disk` of Hugging Face `datasets` writes too."""

from __future__ import annotations

import errno
import glob
import itertools
import json
import os
from collections.abc import Iterable
from typing import Any

from rowtree import _core
from rowtree._base import check
from rowtree._base.errors import make_error
from rowtree._storage.files import Files, find_files, is_path, name_of
from rowtree._storage.interface import InputFile
from rowtree._storage.store import Folder
from rowtree._storage.urls import Locator, bare

_SUFFIXES = (".arrow", ".arrows", ".feather", ".ipc")
_STATE, _SPLITS = "state.json", "dataset_dict.json"
_MOST_JSON_BYTES = 64 << 20


def find_arrow_files(files: Files, filesystem: Any) -> list[InputFile]:
    """A saved dataset gives the files that it lists, and not the caches that lie beside them."""
    wanted = "a path, a glob, a directory or a list of them"
    paths: list[Any] = [files] if is_path(files) else check.ordered("files", wanted, files)
    locate = Locator(filesystem)
    saved = [_files_of_saved(locate, path) for path in paths]
    if all(listed is None for listed in saved):
        return find_files(paths, filesystem, _SUFFIXES)
    return [
        *itertools.chain.from_iterable(
            find_files(path, filesystem, _SUFFIXES) if listed is None else listed
            for path, listed in zip(paths, saved, strict=True)
        )
    ]


def _files_of_saved(locate: Locator, given: Any) -> list[InputFile] | None:
    """Returns None unless `given` is the folder of a saved dataset."""
    if not is_path(given):
        return None
    path = locate(os.fsdecode(given))
    # Asking a store about each of many files would be slow.
    name = bare(path.given)
    if path.storage.is_remote and (name.endswith(_SUFFIXES) or glob.has_magic(name)):
        return None
    if not isinstance(path.storage.stat(path.key), Folder):
        return None
    tree, folder = path.storage.tree(f"{path.key.rstrip('/')}/", deep=False), path.url.rstrip("/")
    names = {child.name for child in tree.children("")}
    if _STATE not in names and _SPLITS in names:
        splits = _read_list(tree.files([_SPLITS])[_SPLITS], "splits")
        example = f"{folder}/{splits[0] if splits else 'train'}"
        raise ValueError(
            f"{folder!r} holds the splits {splits}: give the folder of one, such as {example!r}"
        )
    if not {_STATE, "dataset_info.json"} <= names:
        return None
    listed = _read_list(tree.files([_STATE])[_STATE], "_data_files", "filename")
    if missing := [name for name in listed if name not in names]:
        why = f"{_STATE} lists this file, but it is missing: copy or save the dataset again"
        raise FileNotFoundError(errno.ENOENT, why, f"{folder}/{missing[0]}")
    if not listed:
        raise ValueError(f"{folder!r} was saved without rows, and so has no file to read")
    found = tree.files(listed)
    return [found[name] for name in listed]


def _read_list(file: InputFile, key: str, inner: str | None = None) -> list[str]:
    try:
        items: Iterable[Any] = json.loads(_core.read_head(file, _MOST_JSON_BYTES))[key]
        return [str(item[inner] if inner else item) for item in items]
    except (ValueError, KeyError, TypeError) as error:
        what = f"{name_of(file)!r} has no list {key!r}: copy or save the dataset again"
        raise make_error(_core.DataError, what, file=name_of(file)) from error
