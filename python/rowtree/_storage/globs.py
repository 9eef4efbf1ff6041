"""Expanding a path, a folder or a glob into files, in any storage."""

from __future__ import annotations

import fnmatch
import glob
import itertools
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from rowtree._storage.companions import is_companion, without_companions
from rowtree._storage.file_names import (
    Match,
    is_data_folder,
    is_data_name,
    is_partition,
    is_partitioned,
    split_key,
)
from rowtree._storage.interface import Child, InputFile, StoragePath, Tree, walk
from rowtree._storage.store import Folder

# Tells from a folder's path whether wildcards enter it.
FolderFilter: TypeAlias = Callable[[str], bool]

_MOST_RELISTINGS = 4  # Of a folder that never stops changing.
_MOST_NESTED_SEEN = 1000  # That many files in subfolders are data, whatever their names.


class Rules(NamedTuple):
    """Which of the files that a glob or a folder reaches are data."""

    suffixes: Collection[str] = ()  # As for `without_companions`.
    takes: Callable[[str], bool] = is_data_name
    enters: FolderFilter = is_data_folder
    is_plain: bool = False  # If so, companions are data, and partitions are mere subfolders.
    keeps_keys: bool = False  # A folder of partitions is read only if their keys become columns.


def expand(path: StoragePath, rules: Rules) -> tuple[list[InputFile], Match]:
    """Returns the sorted files that `path` stands for, if any. A name wins over a glob."""
    storage, key, _ = path
    suffixes, _, _, is_plain, keeps_keys = rules
    there = storage.stat(key)
    if there and not isinstance(there, Folder):
        storage.check_not_being_saved([key])
        return [there], Match([path.url])
    if there:
        folder, levels, deep = f"{key.rstrip('/')}/", ["*"], not storage.lists_folders
        tree = storage.tree(folder, deep)
        # GCS takes a missing object for a folder when its request for the prefix fails.
        if storage.is_remote and glob.has_magic(key) and not tree.children(""):
            there = None
        elif keeps_keys and any(is_partition(at.name) and at.is_dir() for at in tree.children("")):
            levels, deep = ["**"], True
    if not there:
        if not (wildcard := re.search(r"[*?[]", key)):
            storage.check_not_being_saved([key])
            return [], Match([], "")
        folder = split_key(key[: wildcard.start()])[0]
        levels = key[len(folder) :].split("/")
        deep = len(levels) > 1 or levels == ["**"]
        tree = storage.tree(folder, deep)

    has_companions = False

    def match_in(tree: Tree, is_plain: bool = is_plain) -> dict[str, InputFile]:
        nonlocal has_companions
        paths = sorted(set(_search(tree, "", levels, rules)), key=_as_bytes)
        if not is_plain and levels[-1] in ("*", "**"):
            has_companions = any(map(is_companion, paths))
            paths = without_companions(paths, suffixes)
        if there and not all(map(is_partitioned, paths)):
            paths = [path for path in paths if "/" not in path]
        return tree.files(paths)

    # A save that is moving its files shows only some of them. Then either its marker is still there
    # when they are checked, or the next listing differs.
    files = match_in(tree)
    for _ in range(_MOST_RELISTINGS if tree.may_hold_saves else 0):
        storage.check_not_being_saved([folder + name for name in files], refresh=True)
        tree = storage.tree(folder, deep)
        before, files = files, match_in(tree)
        if _versions(files) == _versions(before):
            break
    if not files:
        storage.check_not_being_saved([key])

    top = storage.url(folder)

    def names_in(folder_url: str) -> list[str]:
        return [child.name for child in tree.children(folder_url.removeprefix(top))]

    def find_nested() -> str | None:
        if any("/" in name for name in files):  # They are partitions, and all that there is.
            return None
        nested = list(itertools.islice(_search(tree, "", ["*", "**"], rules), _MOST_NESTED_SEEN))
        if len(nested) < _MOST_NESTED_SEEN:
            nested = without_companions([*files, *nested], suffixes)
        return next((top + name for name in nested if name not in files), None)

    match = Match([top + name for name in files], levels[-1], names_in, top)
    if has_companions:
        match = match._replace(with_companions=lambda: list(match_in(tree, True).values()))
    if there:
        match = match._replace(folder=path.url, find_nested=find_nested)
    return list(files.values()), match


def _versions(files: dict[str, InputFile]) -> list[object]:
    return [getattr(file, "version", file) for file in files.values()]


def _as_bytes(path: str) -> bytes:
    return path.encode(errors="surrogateescape")


def _search(tree: Tree, folder: str, levels: list[str], rules: Rules) -> Iterator[str]:
    """Yields the data files below `folder` that match one pattern of `levels` at each depth."""
    pattern, *rest = levels

    def may_enter(parent: str, child: Child) -> bool:
        # As in a shell, a pattern reaches a hidden name by spelling out its first character.
        is_spelt = pattern[0] in "._" and child.name.startswith(pattern[0])
        return (is_spelt or rules.enters(f"{tree.top}/{parent}{child.name}")) and child.is_dir()

    if not glob.has_magic(pattern):
        if rest:
            yield from _search(tree, f"{folder}{pattern}/", rest, rules)
        elif rules.takes(pattern) and tree.is_file(folder + pattern):
            yield folder + pattern
    elif not (children := _children(tree, folder)):
        return
    elif pattern == "**":
        for inner in walk(tree, folder, may_enter, set()):
            yield from _search(tree, inner, rest or ["*"], rules)
    else:
        matches = re.compile(fnmatch.translate(pattern)).match
        for child in (child for child in children if matches(child.name)):
            if not rest and rules.takes(child.name) and not child.is_dir():
                yield folder + child.name
            elif rest and may_enter(folder, child):
                yield from _search(tree, f"{folder}{child.name}/", rest, rules)


def _children(tree: Tree, folder: str) -> Sequence[Child]:
    """A missing folder matches nothing. One that may not be read raises, since it may hold rows."""
    try:
        return tree.children(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
