"""Saving a dataset as files."""

from __future__ import annotations

import os

from rowtree import _args, _arrow, _core
from rowtree._files import Path

_FORMAT_OF_SUFFIX = {
    ".tfrec": "tfrecord",
    ".tfrecord": "tfrecord",
    ".tfrecords": "tfrecord",
    ".parquet": "parquet",
}


def target_of(path: Path) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise _args.wrong_type("path", "a path", path)
    return os.path.expanduser(os.fsdecode(path))


def format_of(target: str, stated: str | None) -> str:
    if stated is None:
        suffix = os.path.splitext(target.lower().removesuffix(".gz"))[1]
        stated = _FORMAT_OF_SUFFIX.get(suffix, "mindrecord")
    if not isinstance(stated, str):
        raise _args.wrong_type("format", "a name such as 'tfrecord'", stated)
    if stated == "parquet":
        _arrow.pyarrow("parquet")  # If it is missing, say so before any row is read.
    return stated


def finish_save(path: Path) -> None:
    """Clears up after a save to `path` that died, as the next save to it would.

    If it died while renaming its files, they are put in place. Otherwise they are removed.
    """
    _core.finish_save(os.fsencode(target_of(path)))
