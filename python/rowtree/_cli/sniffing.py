"""Telling the format of a file or a folder."""

from __future__ import annotations

import codecs

from rowtree import _core
from rowtree._cli.locations import Location
from rowtree._formats import registry
from rowtree._sources.image_folder import read_image_folder
from rowtree._storage.files import find_files

FORMATS = (*registry.FORMATS, "images")


def head_of(file: Location) -> bytes:
    """Returns its first bytes, unpacked. Damage cuts them short, and the reader will report it."""
    return _core.read_unpacked_head(find_files(file)[0])


def may_be(file: Location, name: str) -> bool:
    """Tells whether its name or its content says that it has this format."""
    found = registry.format_of_name(file.name), _core.format_of_head(head_of(file))
    return any(format and format.name == name for format in found)


def format_of_file(file: Location, encoding: str | None) -> str | None:
    """Returns None if neither its name nor its content tells, as for an empty file."""
    head = head_of(file)
    found, named = _core.format_of_head(head), registry.format_of_name(file.name)
    if named and (not found or found.is_text):
        return named.name
    if not head:
        return None
    name = found.name if found else "text"
    try:
        _core.check_format(find_files(file)[0], name)
    except _core.DataError as error:
        raise ValueError(*error.args) from None  # The file is sound, but the wrong one to name.
    if not found and _is_binary(head) and not encoding:
        raise _core.DataError(
            f"{file.name!r} is damaged at its start, or in no format that rowtree reads: pass "
            "its --format, or the --encoding of text that is not UTF-8"
        )
    return name


def _is_binary(head: bytes) -> bool:
    try:
        return "\0" in codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return True


def is_image_folder(path: Location, loose_files: list[str]) -> bool:
    """Tells whether its subfolders hold images, and its own files could be notes or labels."""
    formats = [format for format in map(registry.format_of_name, loose_files) if format]
    if not all(format.is_text for format in formats):
        return False
    try:
        classes = read_image_folder(path).class_indexing()
    except FileNotFoundError:
        return False
    # A single folder of pictures beside CSV or JSON holds the figures of that data.
    return len(classes) > 1 or all(format.name == "text" for format in formats)
