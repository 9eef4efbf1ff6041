"""From the paths on the command line to files of one format."""

from __future__ import annotations

import glob
import os
import re
import string
from collections.abc import Iterator
from typing import NamedTuple

from rowtree import _core, _odps_client
from rowtree._cli import errors, sniffing, terminal
from rowtree._files import absolute, find_files, find_shards
from rowtree._sources import read_mindrecord
from rowtree._table_write import written_slices

_SHARD = re.compile(r"(.*-)(\d{5})-of-(\d{5})([^/]*)", re.DOTALL)


class Input(NamedTuple):
    format: str  # One of `sniffing.FORMATS`, or "odps".
    files: list[str]  # Or the folders of images, or the tables.


def without_companions(paths: list[str]) -> list[str]:
    """Drops what a shell's `*` matches beside the data: MindRecord's indexes, and Spark's mark."""
    given = set(paths)
    return [
        path
        for path in paths
        if not (path.endswith(".db") and path[:-3] in given)
        and not (os.path.basename(path) == "_SUCCESS" and len(paths) > 1)
    ]


def format_of_whole(path: str, stated: str | None) -> str | None:
    """The format of a path that is read as it is, and not as a list of files."""
    if _odps_client.is_url(path):
        return "odps"
    if stated not in (None, "images") or not (stated or os.path.isdir(path)):
        return None
    loose = _matches(path)
    if not (stated or sniffing.is_image_folder(path, loose)):
        return None
    if loose:
        names = terminal.listed(map(os.path.basename, loose))
        terminal.note(
            f"{path!r} is read as images by class, without the files beside them: {names}"
        )
    return "images"


def files_of(path: str) -> list[str]:
    """Those that it matches, or that a save to it wrote. They are named as the user would."""
    if os.path.isdir(path) and (folders := _folders_in(path)):
        pattern = os.path.join(glob.escape(path), "**")
        terminal.note(
            f"the folders in {path!r} are not read ({terminal.listed(folders)}): to read them too, "
            f"give {pattern!r} in quotes"
        )
    try:
        found = find_files(path)
    except FileNotFoundError:
        found = _files_saved_to(path)
        if not found:
            raise
    here = os.path.join(os.getcwd(), "")
    return [os.fsdecode(file).removeprefix("" if os.path.isabs(path) else here) for file in found]


def _folders_in(path: str) -> list[str]:
    with os.scandir(path) as entries:
        return sorted(at.name for at in entries if at.is_dir() and at.name[0] not in "_.")


def _files_saved_to(path: str) -> list[bytes]:
    folder, name = os.path.split(place := absolute(path))
    if numbered := _core.find_numbered_set(place, name):
        return [os.path.join(folder, shard) for shard in numbered]
    return list(map(absolute, written_slices(path)))


def stands_for_set(path: str, found: list[str], alone: bool) -> bool:
    """As for `read_mindrecord`: the path that a save was given does, and one shard by itself."""
    return len(found) == 1 and not _is_pattern(path) and (alone or found != [path])


def _is_pattern(path: str) -> bool:
    return os.path.isdir(path) or (glob.has_magic(path) and not os.path.exists(path))


def set_of(shard: str) -> list[str]:
    """All the files of its MindRecord set."""
    _, files = _core.identify(read_mindrecord(shard)._plan.node)
    return [
        os.path.join(os.path.dirname(shard), os.fsdecode(os.path.basename(f[0]))) for f in files
    ]


def find_input(paths: list[str], stated: str | None, encoding: str | None) -> Input:
    paths = without_companions(paths)
    formats: dict[str, str] = {}  # Each with a file of it.
    files: list[str] = []
    sniffed: set[str] = set()  # One file speaks for all with its suffix.
    for path in paths:
        if whole := format_of_whole(path, stated):
            formats.setdefault(whole, path)
            files.append(path)
            continue
        found = files_of(path)
        for file in found:
            if (suffix := sniffing.suffix_of(file)) in sniffed:
                continue
            if name := stated or sniffing.format_of_file(file, encoding):
                formats.setdefault(name, file)
                sniffed.add(suffix)
        files += _in_set_order(path, found, len(paths) == 1) if "mindrecord" in formats else found
    if len(formats) > 1:
        (one, first), (other, second), *_ = formats.items()
        raise ValueError(
            f"{first!r} is {one} and {second!r} is {other}: name files of one format, or pass "
            "--format"
        )
    found_input = Input(next(iter(formats), "text"), files)
    for lack in missing_shards(found_input):
        terminal.note(lack)
    return found_input


def _in_set_order(path: str, found: list[str], alone: bool) -> list[str]:
    if stands_for_set(path, found, alone):
        return set_of(found[0])
    if not _is_pattern(path):
        return found
    places = {os.fsdecode(file): place for place, file in enumerate(find_shards(path)[0])}
    return sorted(found, key=lambda file: places[os.fsdecode(absolute(file))])


def missing_shards(found: Input) -> Iterator[str]:
    """What is wrong with the sets of which there are some files. It may be meant."""
    if found.format == "mindrecord":
        for shard in {file.rstrip(string.digits): file for file in found.files}.values():
            try:
                read_mindrecord(shard)
            except (_core.DataError, OSError) as error:
                yield errors.message_of(error)
        return
    given = set(found.files)
    shards = filter(None, map(_SHARD.fullmatch, found.files))
    for stem, count, suffix in dict.fromkeys(shard.group(1, 3, 4) for shard in shards):
        # Some writers count from 1.
        names = [f"{stem}{number:05}-of-{count}{suffix}" for number in range(int(count) + 1)]
        names = names[1:] if _matches(names[-1]) else names[:-1]
        if missing := [name for name in names if name not in given and not _matches(name)]:
            yield f"of {int(count)} shards, these are missing: {terminal.listed(missing)}"


def _matches(path: str) -> list[str]:
    try:
        return list(map(os.fsdecode, find_files(path)))
    except FileNotFoundError:
        return []
