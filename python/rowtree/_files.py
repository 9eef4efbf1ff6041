"""Finding the files that a reader is given."""

from __future__ import annotations

import errno
import glob
import itertools
import os
from collections.abc import Iterable
from typing import Any, TypeAlias

from rowtree import _args, _core

Path: TypeAlias = str | os.PathLike[str]
Files: TypeAlias = Path | Iterable[Path]


def find_files(files: Files) -> list[bytes]:
    """Absolute paths, so that a plan outlives a change of directory."""
    wanted = "a path, a glob, a directory or a list of them"
    single = isinstance(files, str | bytes | os.PathLike)
    patterns: list[Any] = [files] if single else _args.ordered("files", wanted, files)
    if not all(isinstance(pattern, str | bytes | os.PathLike) for pattern in patterns):
        raise _args.wrong_type("files", wanted, files)
    if not patterns:
        raise ValueError("files is empty: give at least one path")
    found = [path for pattern in patterns for path in _expand(os.fsdecode(pattern))]
    return [os.fsencode(os.path.join(os.getcwd(), path)) for path in found]


def find_shards(files: Files) -> tuple[list[bytes], bool]:
    """As `find_files`, and whether `files` is one path, which stands for a whole set of shards."""
    if isinstance(files, str | bytes | os.PathLike):
        path = os.path.expanduser(os.fsdecode(files))
        if found := [path] if os.path.isfile(path) else _numbered(path):
            return find_files(found), True
    return find_files(files), False


def _numbered(path: str) -> list[str]:
    """PATH0, PATH1 and so on, if there is no PATH. MindSpore may pad the numbers with zeros."""
    for width in () if os.path.exists(path) else (1, 2, 3):
        names = (f"{path}{number:0{width}}" for number in itertools.count())
        if found := list(itertools.takewhile(os.path.isfile, names)):
            return found
    return []


def _expand(pattern: str) -> list[str]:
    pattern = os.path.expanduser(pattern)
    if os.path.exists(pattern) and not os.path.isdir(pattern):
        return [pattern]
    # A save that is renaming its files shows only some of them. Then either it is still at it when
    # they are checked, or a second look differs. The limit is for folders that never rest.
    found = _matches(pattern)
    for _ in range(3):
        _core.check_not_being_saved([os.fsencode(path) for path in found or [pattern]])
        before, found = found, _matches(pattern)
        if found == before:
            break
    if not found:
        raise FileNotFoundError(errno.ENOENT, "no data file matches; check the path", pattern)
    return found


def _matches(pattern: str) -> list[str]:
    if os.path.isdir(pattern):
        matches = [os.path.join(pattern, name) for name in os.listdir(pattern)]
    else:
        matches = glob.glob(pattern, recursive=True)
    return sorted({path for path in matches if _is_data(path)}, key=os.fsencode)


def _is_data(path: str) -> bool:
    name = os.path.basename(path)
    return not (name.startswith(("_", ".")) or name.endswith(".db") or os.path.isdir(path))
