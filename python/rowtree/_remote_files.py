"""Finding the files of a store that a path, a folder or a glob stands for."""

from __future__ import annotations

import fnmatch
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rowtree import _core
from rowtree._save_marker import HIDDEN_FOLDER, find_refusals
from rowtree._store import RemoteFile, Store, Subfolder
from rowtree._urls import Place

_FEWEST_WORTH_A_LISTING = 32  # Of files that are named one by one, in one folder.
_MOST_LOOKS = 4  # At a folder that never rests.


def split_key(key: str) -> tuple[str, str]:
    """The folder, which ends in a slash or is empty, and the name."""
    start = key.rfind("/") + 1
    return key[:start], key[start:]


def is_data_name(name: str) -> bool:
    return not (name.startswith(("_", ".")) or name.endswith(".db"))


class Listing(NamedTuple):
    """One folder, as FolderListing in cpp/rowtree/core/folder.h."""

    prefix: str
    entries: dict[str, RemoteFile | None]
    refusals: dict[str, str]

    @staticmethod
    def around(store: Store, key: str) -> Listing:
        folder = split_key(key)[0]
        listed = store.list(folder)
        entries = {name: at if isinstance(at, RemoteFile) else None for name, at in listed.items()}
        refusals = find_refusals(store, folder) if HIDDEN_FOLDER in listed else {}
        return Listing(store.url(folder), entries, refusals)


class Finder:
    """For the places that one reader is given. It asks once about each folder."""

    def __init__(self, places: Sequence[Place]) -> None:
        self._named = Counter((store, split_key(key)[0]) for store, key in places)
        self._listed: dict[tuple[Store, str], dict[str, RemoteFile | Subfolder]] = {}
        self._refusals: dict[tuple[Store, str], dict[str, str]] = {}

    def expand(self, place: Place) -> list[RemoteFile]:
        """Sorted. It is empty if nothing matches."""
        store, key = place
        there = self._look(store, key)
        if isinstance(there, RemoteFile):
            self._check_not_being_saved(store, [key])
            return [there]
        # A save that is moving its files shows only some of them. Then either it is still at it
        # when they are checked, or a second look differs.
        folder, wanted = (f"{key.rstrip('/')}/", ["*"]) if there else _split_glob(key)
        found, saved_to = _matches(store, folder, wanted)
        for _ in range(_MOST_LOOKS * saved_to):
            self._refusals.clear()
            self._check_not_being_saved(store, [file.key for file in found])
            before, (found, _) = found, _matches(store, folder, wanted)
            if [file.version for file in found] == [file.version for file in before]:
                break
        if not found:
            self._check_not_being_saved(store, [key])
        return found

    def _look(self, store: Store, key: str) -> RemoteFile | Subfolder | None:
        folder, name = split_key(key)
        if not name or self._named[store, folder] < _FEWEST_WORTH_A_LISTING:
            return store.look(key)
        if (store, folder) not in self._listed:
            self._listed[store, folder] = store.list(folder)
        return self._listed[store, folder].get(name)

    def _check_not_being_saved(self, store: Store, keys: list[str]) -> None:
        for folder, name in map(split_key, keys):
            if (store, folder) not in self._refusals:
                self._refusals[store, folder] = find_refusals(store, folder)
            if refusal := self._refusals[store, folder].get(name):
                raise _core.DataError(refusal)


def _split_glob(key: str) -> tuple[str, list[str]]:
    """The folder before the first wildcard, and a pattern for each level below it."""
    if not (wildcard := re.search(r"[*?[]", key)):
        return key, []
    folder = split_key(key[: wildcard.start()])[0]
    return folder, key[len(folder) :].split("/")


def _matches(store: Store, folder: str, wanted: list[str]) -> tuple[list[RemoteFile], bool]:
    """The data files that match, and whether a save has ever been made among them."""
    if not wanted:
        return [], False
    listed = store.list(folder, deep=len(wanted) > 1 or wanted == ["**"])
    found = [
        file
        for path, file in sorted(listed.items())
        if isinstance(file, RemoteFile)
        and is_data_name(split_key(path)[1])
        and _fits(path.split("/"), wanted)
    ]
    return found, any(HIDDEN_FOLDER in path for path in listed)


def _fits(names: list[str], wanted: list[str]) -> bool:
    """As in `glob`, a wildcard passes over no name that starts with a dot."""
    if not names or not wanted:
        return not names and not wanted
    if wanted[0] == "**":
        deeper = not names[0].startswith(".") and (
            len(names) == len(wanted) == 1 or _fits(names[1:], wanted)
        )
        return deeper or _fits(names, wanted[1:])
    shown = wanted[0].startswith(".") or not names[0].startswith(".")
    return shown and fnmatch.fnmatchcase(names[0], wanted[0]) and _fits(names[1:], wanted[1:])
