"""Saving a dataset as files."""

from __future__ import annotations

import os
import re
from typing import Any

from rowtree import _core
from rowtree._base import check
from rowtree._base.extras import pyarrow
from rowtree._formats.registry import FOREIGN, FORMAT_OF_SUFFIX, FORMATS, split_compression
from rowtree._storage.file_names import split_key
from rowtree._storage.files import Path, is_path, locate
from rowtree._storage.interface import SaveTarget, StoragePath
from rowtree._storage.urls import bare, is_url

SAVED_FORMATS = {name: format for name, format in FORMATS.items() if format.can_be_saved}

_DEFAULT_FORMAT = "mindrecord"
_AFTER_A_FORMAT = "|".join(f"(?<={name})" for name in SAVED_FORMATS)
_NUMBER = re.compile(rf"(-\d+-of-|[-._]|{_AFTER_A_FORMAT})\d+$")
# Files with these suffixes are read by a format that saves, but it would write them differently.
_READ_ONLY = (".json", ".arrows", ".tgz")


def target_of(path: Path) -> str:
    if not is_path(path):
        raise check.wrong_type("path", "a path", path)
    return os.path.expanduser(os.fsdecode(path))


def local_target_of(path: Path) -> str:
    if is_url(target := target_of(path)):
        raise ValueError(f"{bare(target)!r} is a URL: give a local path, and copy the file")
    return target


def _format_of(name: str, stated: str | None) -> str:
    if stated is None:
        stated = format_to_save(name)
    if not isinstance(stated, str):
        raise check.wrong_type("format", "a name such as 'tfrecord'", stated)
    if stated in FORMATS and FORMATS[stated].host_writer:
        pyarrow()  # If it is missing, say so before any row is read.
    return stated


def format_to_save(name: str) -> str:
    """Returns the format that the suffix names, or the default if it promises nothing."""
    unpacked, compression = split_compression(name)
    suffix = os.path.splitext(unpacked)[1]
    is_numbered = suffix not in FORMAT_OF_SUFFIX and not FOREIGN.fullmatch(suffix)
    if is_numbered:
        suffix = os.path.splitext(_NUMBER.sub("", unpacked))[1]
    named = FORMAT_OF_SUFFIX.get(suffix)
    if named and named.can_be_saved:
        if suffix in _READ_ONLY:
            remedy = f"end the name in {named.suffixes[0]!r}"
        elif is_numbered and named.name != _DEFAULT_FORMAT:
            option = _core.python_or_shell(f"format={named.name!r}", f"--to {named.name}")
            remedy = f"end the name in {suffix!r}, or pass {option}"
        else:
            return named.name
    elif named and named.name == "csv":
        remedy = f"call write_table({name!r})"
    elif named or compression or FOREIGN.fullmatch(suffix):
        usual = (repr(format.suffixes[0]) for format in SAVED_FORMATS.values())
        remedy = f"end the name in one of {', '.join(usual)}"
    else:
        return _DEFAULT_FORMAT
    promise = "compressed or written" if compression else "written"
    raise ValueError(f"{name!r} would not be {promise} as its suffix says: {remedy}")


def check_names_text(target: str) -> None:
    """Refuses a name whose suffix says anything but a table as text, perhaps in gzip."""
    name = os.path.basename(target)
    unpacked, compression = split_compression(name)
    suffix = os.path.splitext(unpacked)[1]
    named = FORMAT_OF_SUFFIX.get(suffix, FORMATS["text"])
    if named.can_be_saved and suffix not in _READ_ONLY:
        raise ValueError(
            f"write_table writes a table, and {name!r} is named as {suffix}: call save"
        )
    foreign = named.name not in ("csv", "text") or (FOREIGN.fullmatch(suffix) and suffix != ".text")
    if foreign or compression not in ("", ".gz") or split_compression(unpacked)[1]:
        raise ValueError(
            f"{name!r} would not be written as its suffix says: end the name in '.tsv' or '.csv', "
            "with a further '.gz' to compress it"
        )


def save_target(
    path: StoragePath, num_files: int, format: str | None, overwrite: bool
) -> SaveTarget:
    name = split_key(path.key)[1]
    if not name or path.key == path.storage.root:
        raise ValueError(f"the path must end in a file's name, and {path.url!r} does not")
    return SaveTarget(path.key, num_files, _format_of(name, format), overwrite)


def finish_save(path: Path, *, filesystem: Any = None) -> None:
    """Clears up after a save to `path` that died, as the next save to it would.

    If it died while renaming its files, they are put in place. Otherwise they are removed.
    """
    storage, key, _ = locate(path, filesystem)
    storage.finish_save(key)
