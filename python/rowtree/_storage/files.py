"""Finding the files that a reader is given."""

from __future__ import annotations

import contextlib
import errno
import itertools
import os
import string
from collections.abc import Collection, Iterable
from typing import Any, TypeAlias

from rowtree import _core
from rowtree._base import check
from rowtree._storage.braces import expand_braces, has_braces
from rowtree._storage.file_names import (
    Match,
    check_no_subfolders,
    check_shards,
    is_visible_name,
    split_key,
)
from rowtree._storage.globs import FolderFilter, Rules, expand
from rowtree._storage.interface import InputFile, StoragePath
from rowtree._storage.urls import Locator

Path: TypeAlias = str | os.PathLike[str]
Files: TypeAlias = Path | Iterable[Path]

_LISTED, _MATCHED, _AS_SET = range(3)  # As mindrecord::Found.
_PATHS_AT_ONCE = 16


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def locate(path: Path, filesystem: Any, wanted: str = "a path") -> StoragePath:
    """Returns the storage that a path or a URL leads to, and its key there."""
    if not is_path(path):
        raise check.wrong_type("path", wanted, path)
    return Locator(filesystem)(os.fsdecode(path))


def name_of(file: InputFile) -> str:
    """Returns its path, or its URL without credentials or options."""
    return os.fsdecode(file) if isinstance(file, bytes) else file.url


def find_files(
    files: Files, filesystem: Any = None, suffixes: Collection[str] = ()
) -> list[InputFile]:
    """Expands each path in turn. It refuses a glob or a folder that would lose rows.

    A reader of records gives the usual `suffixes` of its format, in lower case. Beside such files,
    documents, scripts and pictures are no data.
    """
    expansions = expand_whole(locate_all(files, filesystem), Rules(suffixes))
    return [file for found, _ in expansions for file in found]


def find_files_below(
    files: Files, filesystem: Any = None, suffixes: Collection[str] = ()
) -> list[tuple[InputFile, str]]:
    """As `find_files`, with each file's path below the folder that was named or searched.

    For a file that was named itself, that is its whole path, as it was given.
    """
    rules = Rules(suffixes, keeps_keys=True)
    return [
        (file, path.removeprefix(match.top))
        for found, match in expand_whole(locate_all(files, filesystem), rules)
        for file, path in zip(found, match.paths, strict=True)
    ]


class TextFiles(list[InputFile]):
    """A state may be of a run that read the README as text too, and must still resume."""

    with_companions: list[InputFile] | None = None


def find_text_files(files: Files, filesystem: Any) -> TextFiles:
    expansions = expand_whole(locate_all(files, filesystem), Rules())
    texts = TextFiles(file for found, _ in expansions for file in found)
    if any(match.with_companions for _, match in expansions):
        with contextlib.suppress(OSError):  # Then no run has read them.
            lists = [(match.with_companions or found.copy)() for found, match in expansions]
            texts.with_companions = [file for found in lists for file in found]
    return texts


def find_any_files(files: Files, filesystem: Any) -> list[InputFile]:
    """As `find_files`, for files of any kind, whose names follow no writer's habits."""
    expansions = expand_whole(locate_all(files, filesystem), Rules(takes=is_visible_name))
    return [file for found, _ in expansions for file in found]


def match_files(
    files: Files, enters: FolderFilter | None = None, suffixes: Collection[str] = ()
) -> list[InputFile]:
    """Returns whatever matches, even a part of a set. It raises if some path matches nothing."""
    paths = locate_all(files, None)
    rules = Rules(enters=enters, is_plain=True) if enters else Rules(suffixes, keeps_keys=True)
    return [file for path in paths for file in _nonempty(path, expand(path, rules)[0])]


def check_subfolders(folder: Path, suffixes: Collection[str]) -> None:
    """Refuses a folder whose subfolders hold data. It does not look for missing shards."""
    check_no_subfolders(expand(locate(folder, None), Rules(suffixes, keeps_keys=True))[1])


def find_shards(files: Files, filesystem: Any = None) -> tuple[list[InputFile], list[int]]:
    """Finds MindRecord files, and tells how each was found. A lone path stands for a whole set."""
    paths = locate_all(files, filesystem)
    is_lone = is_path(files) and len(paths) == 1
    if is_lone and (numbered := _numbered_set(paths[0])):
        return numbered, [_AS_SET] * len(numbered)
    named = _AS_SET if is_lone else _LISTED
    shards: list[InputFile] = []
    ways = []
    for found, match in expand_whole(paths, Rules([".mindrecord"])):
        shards += sorted(found, key=_shard_order)
        ways += [named if match.pattern is None else _MATCHED] * len(found)
    return shards, ways


def names_beside(path: StoragePath) -> list[str]:
    """Returns the names in the folder that holds `path`, or none if that cannot be listed."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        tree = path.storage.tree(split_key(path.key)[0], deep=False)
        return [child.name for child in tree.children("")]
    return []


def names_beside_missing(path: StoragePath) -> list[str]:
    """As `names_beside`, but it returns none if `path` itself exists."""
    return [] if path.storage.stat(path.key) else names_beside(path)


def _numbered_set(path: StoragePath) -> list[InputFile]:
    folder = path.storage.folder_of(path.key)
    names = _core.find_numbered_set(folder, os.fsencode(split_key(path.key)[1]))
    if isinstance(folder, bytes):
        return [os.path.join(os.path.dirname(folder), name) for name in names]
    return [file for name in names if (file := folder.entries[name.decode()])]


def _shard_order(file: InputFile) -> tuple[bytes, int, str]:
    """NAME2 comes before NAME10."""
    path = name_of(file)
    return os.fsencode(path.rstrip(string.digits)), len(path), path


def locate_all(files: Files, filesystem: Any) -> list[StoragePath]:
    wanted = "a path, a glob, a directory or a list of them"
    patterns: list[Any] = [files] if is_path(files) else check.ordered("files", wanted, files)
    if not all(map(is_path, patterns)):
        raise check.wrong_type("files", wanted, files)
    if not patterns:
        raise ValueError("files is empty: give at least one path")
    locator = Locator(filesystem)
    return [path for text in map(os.fsdecode, patterns) for path in _listed_by(text, locator)]


def _listed_by(text: str, locator: Locator) -> list[StoragePath]:
    """A file whose name has braces wins over the files that they would list."""
    path = locator(text)
    if not has_braces(text):
        return [path]
    with contextlib.suppress(OSError):
        if path.storage.stat(path.key):
            return [path]
    return list(map(locator, expand_braces(text)))


def expand_whole(paths: list[StoragePath], rules: Rules) -> list[tuple[list[InputFile], Match]]:
    expansions = _expand_each(paths, rules)
    for path, (found, match) in zip(paths, expansions, strict=True):
        check_no_subfolders(match)
        _nonempty(path, found)
    check_shards([match for _, match in expansions])
    return expansions


def _expand_each(paths: list[StoragePath], rules: Rules) -> list[tuple[list[InputFile], Match]]:
    """A path in a store may take a request, so many are looked up at once.

    The first few go one by one, since a listing of their folder may then answer for the rest.
    """
    is_remote = any(path.storage.is_remote for path in paths)
    found = [expand(path, rules) for path in (paths[:_PATHS_AT_ONCE] if is_remote else paths)]
    if rest := paths[len(found) :]:
        from concurrent.futures import ThreadPoolExecutor  # Importing it would slow every start.

        with ThreadPoolExecutor(_PATHS_AT_ONCE) as threads:
            found += threads.map(expand, rest, itertools.repeat(rules))
    return found


def _nonempty(path: StoragePath, found: list[InputFile]) -> list[InputFile]:
    if not found:
        raise FileNotFoundError(errno.ENOENT, "no data file matches; check the path", path.url)
    return found
