"""From the paths on the command line to files of one format."""

from __future__ import annotations

import os
import string
from collections.abc import Iterator
from typing import NamedTuple

from rowtree import _core
from rowtree._cli import errors, sniffing, terminal
from rowtree._cli.locations import Location
from rowtree._consumers.write_table import written_slices
from rowtree._formats.registry import FORMATS, suffix_of
from rowtree._sources.basic import read_mindrecord
from rowtree._storage import file_names
from rowtree._storage.companions import without_companions
from rowtree._storage.file_names import Match, Shard
from rowtree._storage.files import check_subfolders, find_files, find_shards, locate, names_beside
from rowtree._tables import odps_client


class Input(NamedTuple):
    format: str  # One of `sniffing.FORMATS`, or "odps".
    files: list[Location]  # They may also be folders of images, or tables.
    # What the reader is given. Folders and globs stay as they are, since it may find more in them.
    paths: Location | list[Location]

    @staticmethod
    def of_files(format: str, files: list[Location]) -> Input:
        return Input(format, files, files)


def without_sidecars(paths: list[Location], stated: str | None) -> list[Location]:
    """Drops what a shell's `*` matches beside the data, such as a README or a MindRecord index."""
    if len(paths) == 1:
        return paths
    indexes = _indexes_of(paths)
    names = [path.name for path in paths if os.path.basename(path.name) != "_SUCCESS"]
    data = set(without_companions(names, _suffixes_of(stated))) - indexes
    if not data:
        return paths
    if ignored := [name for name in names if name not in data and name not in indexes]:
        terminal.note(f"taken to describe the data, and not read: {terminal.listed(ignored)}")
    return [path for path in paths if path.name in data]


def _indexes_of(files: list[Location]) -> set[str]:
    """Returns the names that these would have beside them, as MindRecord or as token files."""
    names = [file.name for file in files]
    tokens = (name.removesuffix(".bin") + ".idx" for name in names if name.endswith(".bin"))
    return {*tokens, *(name + ".db" for name in names)}


def _suffixes_of(stated: str | None) -> list[str]:
    """Returns the suffixes beside which a document is no data. Beside plain text, it may be."""
    names = {stated} if stated else set(FORMATS)
    return [end for name in names & FORMATS.keys() - {"text"} for end in FORMATS[name].suffixes]


def format_of_table_or_images(path: Location, stated: str | None) -> str | None:
    """Returns the format of a table or an image folder, which is not read as a list of files."""
    if odps_client.is_url(path.name):
        return "odps"
    if stated not in (None, "images"):
        return None
    if not path.is_folder():
        return stated  # The reader of images says what is wrong with it.
    files = path.files()
    loose = [os.path.basename(file.name) for file in files]
    if not (stated or sniffing.is_image_folder(path, loose)):
        return None
    # Classes may be named as partitions are, and then their images are among the folder's files.
    if files and os.path.dirname(files[0].name) == path.name.rstrip("/"):
        terminal.note(
            f"{path.name!r} is read as images by class, without the files beside them: "
            f"{terminal.listed(loose)}"
        )
    return "images"


def files_of(path: Location, stated: str | None) -> list[Location]:
    """Returns the files that `path` matches, or else those that a save to it wrote."""
    if path.name == "-":
        raise ValueError("standard input cannot be read: save it to a file, and name that")
    if path.is_folder():
        check_subfolders(path, _suffixes_of(stated))
    if matches := path.files(_suffixes_of(stated)):
        indexes = _indexes_of(matches)
        return [file for file in matches if file.name not in indexes]
    slices = written_slices(os.fspath(path), None)
    return list(map(path.of_file, find_files(slices) if slices else find_shards(path)[0]))


def stands_for_set(path: Location, found: list[Location], alone: bool) -> bool:
    """Tells whether `path` means a whole MindRecord set, as a save's path or a lone shard does."""
    return len(found) == 1 and (alone or found != [path]) and not path.is_pattern()


def set_of(shard: Location) -> list[Location]:
    """Returns all the files of a shard's MindRecord set."""
    _, files = _core.identify(read_mindrecord(shard)._plan.node)
    names = (os.path.basename(os.fsdecode(path)) for path, _, _ in files)
    return [shard.renamed(os.path.join(os.path.dirname(shard.name), name)) for name in names]


def find_input(paths: list[Location], stated: str | None, encoding: str | None) -> Input:
    paths = without_sidecars(paths, stated)
    formats: dict[str, str] = {}  # It maps each format to one file that has it.
    files: list[Location] = []
    matched: list[tuple[Location, list[Location]]] = []
    sniffed: set[str] = set()  # Only the first file with each suffix is opened.
    for path in paths:
        if whole := format_of_table_or_images(path, stated):
            formats.setdefault(whole, path.name)
            files.append(path)
            continue
        found = files_of(path, stated)
        matched.append((path, found))
        for file in found:
            if (suffix := suffix_of(file.name)) in sniffed:
                continue
            if name := stated or sniffing.format_of_file(file, encoding):
                formats.setdefault(name, file.name)
                sniffed.add(suffix)
        files += _in_set_order(path, found, len(paths) == 1) if "mindrecord" in formats else found
    if len(formats) > 1:
        (one, first), (other, second), *_ = formats.items()
        raise ValueError(
            f"{first!r} is {one} and {second!r} is {other}: name files of one format, as a glob "
            "can, or pass the --format of all"
        )
    format = next(iter(formats), "text")
    patterns = {path for path, found in matched if found != [path] and path.is_pattern()}
    given = [at for path, found in matched for at in ([path] if path in patterns else found)]
    if format == "mindrecord":
        if patterns:
            read_mindrecord(given)  # It refuses a glob or a folder that lacks a shard.
        found_input = Input.of_files(format, files)
    else:
        if patterns and any(Shard.of(file.name) for file in files):
            find_files(given, None, _suffixes_of(format))  # So does this.
        found_input = Input(format, files, given[0] if len(given) == 1 else given)
    for note in missing_shards(found_input):
        terminal.note(note)
    return found_input


def _in_set_order(path: Location, found: list[Location], alone: bool) -> list[Location]:
    if stands_for_set(path, found, alone):
        return set_of(found[0])
    return list(map(path.of_file, find_shards([path])[0])) if path.is_pattern() else found


def missing_shards(found: Input) -> Iterator[str]:
    """Yields a note for each set of which the input has only a part, which may be on purpose."""
    if found.format == "mindrecord":
        for one in {file.name.rstrip(string.digits): file for file in found.files}.values():
            try:
                read_mindrecord(one)
            except (_core.DataError, OSError) as error:
                yield errors.message_of(error)
        return
    shards = [(shard, file) for file in found.files if (shard := Shard.of(file.name))]
    in_folder = {shard.folder: file for shard, file in shards}

    def names_in(folder: str) -> list[str]:
        return names_beside(locate(in_folder[folder], None))

    match = Match([shard.path for shard, _ in shards], "*", names_in)
    for missing in file_names.missing_shards([match]):
        yield f"these shards are missing: {terminal.listed(missing)}"
