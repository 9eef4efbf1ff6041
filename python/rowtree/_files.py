"""Finding the files that a reader is given."""

from __future__ import annotations

import errno
import glob
import os
import string
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from rowtree import _args, _core
from rowtree._remote_files import Finder, Listing, is_data_name, split_key
from rowtree._store import RemoteFile
from rowtree._urls import Locator, Place

Path: TypeAlias = str | os.PathLike[str]
Files: TypeAlias = Path | Iterable[Path]
# A local path is absolute, so that a plan outlives a change of directory.
Found: TypeAlias = bytes | RemoteFile

_LISTED, _MATCHED, _AS_SET = range(3)  # As mindrecord::Found.


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def locate(path: Path, filesystem: Any, wanted: str = "a path") -> Place | str:
    if not is_path(path):
        raise _args.wrong_type("path", wanted, path)
    return Locator(filesystem)(os.fsdecode(path))


def name_of(file: Found) -> str:
    """Its path, or its URL without keys or options."""
    return os.fsdecode(file) if isinstance(file, bytes) else file.url


def find_files(files: Files, filesystem: Any = None) -> list[Found]:
    return [file for found, _ in _expand_each(_places(files, filesystem)) for file in found]


def find_shards(files: Files, filesystem: Any = None) -> tuple[list[Found], list[int]]:
    """As `find_files`, and how each was found. One path stands for a whole set of shards."""
    places = _places(files, filesystem)
    if is_path(files) and (numbered := _numbered_set(places[0])):
        return numbered, [_AS_SET] * len(numbered)
    named = _AS_SET if is_path(files) else _LISTED
    shards: list[Found] = []
    ways = []
    for found, is_named in _expand_each(places):
        shards += sorted(found, key=_shard_order)
        ways += [named if is_named else _MATCHED] * len(found)
    return shards, ways


def names_beside_missing(place: Place | str) -> list[str]:
    """What is in the folder of `place`. Nothing, if `place` itself is there."""
    if isinstance(place, str):
        folder = os.path.dirname(place) or "."
        return [] if os.path.exists(place) or not os.access(folder, os.R_OK) else os.listdir(folder)
    store, key = place
    return [] if store.look(key) else list(store.list(split_key(key)[0]))


def _numbered_set(place: Place | str) -> list[Found]:
    if isinstance(place, str):
        folder, name = os.path.split(path := absolute(place))
        return [os.path.join(folder, shard) for shard in _core.find_numbered_set(path, name)]
    listing = Listing.around(*place)
    names = _core.find_numbered_set(listing, split_key(place.key)[1].encode())
    return [file for name in names if (file := listing.entries[name.decode()])]


def _shard_order(file: Found) -> tuple[bytes, int, str]:
    """NAME2 comes before NAME10."""
    path = name_of(file)
    return os.fsencode(path.rstrip(string.digits)), len(path), path


def _places(files: Files, filesystem: Any) -> list[Place | str]:
    wanted = "a path, a glob, a directory or a list of them"
    patterns: list[Any] = [files] if is_path(files) else _args.ordered("files", wanted, files)
    if not all(map(is_path, patterns)):
        raise _args.wrong_type("files", wanted, files)
    if not patterns:
        raise ValueError("files is empty: give at least one path")
    return list(map(Locator(filesystem), map(os.fsdecode, patterns)))


def _expand_each(places: list[Place | str]) -> Iterator[tuple[Sequence[Found], bool]]:
    """The files of each, and whether it names its one file."""
    finder = Finder([place for place in places if isinstance(place, Place)])
    for place in places:
        if isinstance(place, str):
            paths = _expand(place)
            yield [absolute(path) for path in paths], paths == [place]
        elif found := finder.expand(place):
            yield found, found[0].key == place.key
        else:
            raise _no_match(place.store.url(place.key))


def _no_match(pattern: str) -> OSError:
    return FileNotFoundError(errno.ENOENT, "no data file matches; check the path", pattern)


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
        raise _no_match(pattern)
    return found


def _matches(pattern: str) -> list[str]:
    if os.path.isdir(pattern):
        matches = [os.path.join(pattern, name) for name in os.listdir(pattern)]
    else:
        matches = glob.glob(pattern, recursive=True)
    return sorted({path for path in matches if _is_data(path)}, key=os.fsencode)


def _is_data(path: str) -> bool:
    return is_data_name(os.path.basename(path)) and not os.path.isdir(path)
