"""Finding the files that a reader is given."""

from __future__ import annotations

import errno
import glob
import os
import string
from collections.abc import Iterable
from typing import Any, TypeAlias

from rowtree import _args, _core

Path: TypeAlias = str | os.PathLike[str]
Files: TypeAlias = Path | Iterable[Path]

_LISTED, _MATCHED, _AS_SET = range(3)  # As mindrecord::Found.


def find_files(files: Files) -> list[bytes]:
    """Absolute paths, so that a plan outlives a change of directory."""
    return [absolute(path) for pattern in _patterns(files) for path in _expand(pattern)]


def find_shards(files: Files) -> tuple[list[bytes], list[int]]:
    """As `find_files`, and how each was found. One path stands for a whole set of shards."""
    patterns = _patterns(files)
    single = isinstance(files, str | bytes | os.PathLike)
    folder, name = os.path.split(first := absolute(patterns[0]))
    if single and (numbered := _core.find_numbered_set(first, name)):
        return [os.path.join(folder, shard) for shard in numbered], [_AS_SET] * len(numbered)
    named = _AS_SET if single else _LISTED
    found = [(path, at) for at in patterns for path in sorted(_expand(at), key=_shard_order)]
    ways = [named if path == pattern else _MATCHED for path, pattern in found]
    return [absolute(path) for path, _ in found], ways


def _shard_order(path: str) -> tuple[bytes, int, str]:
    """NAME2 comes before NAME10."""
    return os.fsencode(path.rstrip(string.digits)), len(path), path


def _patterns(files: Files) -> list[str]:
    wanted = "a path, a glob, a directory or a list of them"
    single = isinstance(files, str | bytes | os.PathLike)
    patterns: list[Any] = [files] if single else _args.ordered("files", wanted, files)
    if not all(isinstance(pattern, str | bytes | os.PathLike) for pattern in patterns):
        raise _args.wrong_type("files", wanted, files)
    if not patterns:
        raise ValueError("files is empty: give at least one path")
    return [os.path.expanduser(os.fsdecode(pattern)) for pattern in patterns]


def absolute(path: str) -> bytes:
    return os.fsencode(os.path.join(os.getcwd(), path))


def _expand(pattern: str) -> list[str]:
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
