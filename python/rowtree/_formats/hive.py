"""The columns that folders such as `day=2024-05-01` stand for, as Hive and Spark write them."""

from __future__ import annotations

import functools
import glob
import itertools
import os
import re
import urllib.parse
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from rowtree import _core
from rowtree._base.errors import Argument, make_error
from rowtree._base.extras import pyarrow
from rowtree._storage.file_names import split_key
from rowtree._storage.files import Files, find_files_below
from rowtree._storage.interface import InputFile
from rowtree._storage.urls import bare

_NULL = "__HIVE_DEFAULT_PARTITION__"
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")  # A leading zero makes a value text.


def find_partitioned(
    files: Files, filesystem: Any, suffixes: Collection[str]
) -> list[tuple[InputFile, str]]:
    """Returns each file, with the part of its path in which folders are partitions.

    That is what lies below a folder or a wildcard. Files that are listed one by one count from the
    last plain folder that they share. A lone file is in no partition.
    """
    found = find_files_below(files, filesystem, suffixes)
    if isinstance(files, str | bytes | os.PathLike):
        given = bare(os.fsdecode(files))
        lone = not glob.has_magic(given) and split_key(given)[1] == split_key(found[0][1])[1]
        return [(found[0][0], "")] if lone and len(found) == 1 else found
    first, last = (end(path for _, path in found).split("/")[:-1] for end in (min, max))
    pairs = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(first, last, strict=False))
    shared = [name for name, _ in pairs]
    while shared and "=" in shared[-1]:
        shared.pop()
    return [(file, path.split("/", len(shared))[-1]) for file, path in found]


class Partitions:
    """A table with a row for each distinct partition, and a column for each key."""

    def __init__(self, paths: Sequence[str], types: dict[str, str]) -> None:
        """`paths` start below the dataset's top. A key that a path lacks is null there."""
        parse = functools.cache(_pairs_in)
        numbers: dict[tuple[tuple[str, str | None], ...], int] = {}
        # For each path, its row of the table.
        self.of_file = [
            numbers.setdefault(parse(path.rpartition("/")[0]), len(numbers)) for path in paths
        ]
        rows = list(map(dict, numbers))
        self.count = len(rows)
        self.columns = {
            key: _typed(key, [row.get(key) for row in rows], types.get(key))
            for key in dict.fromkeys(key for row in rows for key in row)
        }

    @property
    def fields(self) -> list[Any]:
        return [pyarrow().field(key, values.type) for key, values in self.columns.items()]

    def values(self, partition: int) -> dict[str, Any]:
        """Returns the pyarrow scalar of each key."""
        return {key: values[partition] for key, values in self.columns.items()}


def _pairs_in(folder: str) -> tuple[tuple[str, str | None], ...]:
    # A byte that is not UTF-8 becomes U+FFFD, since Arrow's text cannot hold it.
    names = folder.encode(errors="surrogateescape").decode(errors="replace").split("/")
    return tuple(
        (urllib.parse.unquote(key), None if value == _NULL else urllib.parse.unquote(value))
        for key, sign, value in (name.partition("=") for name in names)
        if key and sign
    )


def _typed(key: str, texts: list[str | None], dtype: str | None) -> Any:
    pa = pyarrow()
    values = pa.array(texts, pa.string())
    if dtype in (None, "object"):
        present = [text for text in texts if text is not None]
        dtype = "int64" if present and all(map(_INTEGER.fullmatch, present)) else "str"
    if dtype in ("str", "bytes"):
        return values
    try:
        return values.cast(pa.from_numpy_dtype(np.dtype(dtype)))
    except pa.ArrowException as error:
        raise make_error(
            ValueError,
            f"{_core.argument_name('types')}: the folders named {key}=... do not all hold {dtype} ",
            f"({error}): pass ",
            Argument("types", {key: "str"}),
            column=key,
        ) from None
