"""The file formats of formats/registry.cc, and which of them a file's name says."""

from __future__ import annotations

import os
import re

from rowtree import _core

Format = _core.Format

FORMATS = {format.name: format for format in _core.formats()}
FORMAT_OF_SUFFIX = {suffix: format for format in FORMATS.values() for suffix in format.suffixes}

# The suffixes of formats that rowtree does not read by name, and that no save may take.
FOREIGN = re.compile(
    r"\.(text|xml|ya?ml|xlsx?|orc|avro|lance|pq|parq|np[yz]|h5|hdf5?|nc|zarr|mat|pkl|pickle|pth?"
    r"|safetensors|msgpack|sqlite3?|duckdb|lmdb|mds|array_?record|riegeli|7z|rar|tfr"
    r"|record)"
)

_SHARD_NUMBER = re.compile(r"(-\d+-of-\d+|(?<=mindrecord)\d+)$")


def split_compression(name: str) -> tuple[str, str]:
    """Returns the name in lower case, cut before a suffix such as ".gz", and that suffix or ""."""
    stem, suffix = os.path.splitext(name.lower())
    return (stem, suffix) if suffix in _core.COMPRESSIONS else (name.lower(), "")


def suffix_of(path: str) -> str:
    """Skips a shard's number and a compression: "a.csv-0-of-2.gz" has the suffix ".csv"."""
    unpacked, _ = split_compression(os.path.basename(path))
    return os.path.splitext(_SHARD_NUMBER.sub("", unpacked))[1]


def format_of_name(path: str) -> Format | None:
    return FORMAT_OF_SUFFIX.get(suffix_of(path))
