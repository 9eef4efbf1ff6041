"""Lists of numbers in Parquet, which the engine decodes several times as fast as pyarrow."""

from __future__ import annotations

from typing import Any

import numpy as np

from rowtree import _core
from rowtree._base.extras import pyarrow
from rowtree._formats.arrow import Capsules
from rowtree._formats.arrow_files import TableFile
from rowtree._formats.parquet_footer import Footer, start_of

_CODECS = {"UNCOMPRESSED": None, "SNAPPY": "snappy", "GZIP": "gzip", "ZSTD": "zstd"}
_ENCODINGS = {"PLAIN", "PLAIN_DICTIONARY", "RLE", "RLE_DICTIONARY"}
# The physical type of each of Arrow's.
_STORED = {
    **{f"{sign}int{bits}": "INT32" for sign in ("", "u") for bits in (8, 16, 32)},
    "int64": "INT64",
    "uint64": "INT64",
    "float": "FLOAT",
    "double": "DOUBLE",
}
_FLOATS = {"float": "float32", "double": "float64"}


class Unreadable(Exception):
    """The column has a null, damage or a rare encoding, all of which are for pyarrow."""


class Lists:
    """Reads one column of a row group."""

    def __init__(self, field: Any, reader: _core.ParquetLists) -> None:
        self.field, self._reader = field, reader

    def read(self, rows: int) -> Any:
        if (exported := self._reader.read(rows)) is None:
            raise Unreadable
        pa, kind = pyarrow(), self.field.type
        lists = pa.record_batch(Capsules(*exported)).column(0)
        # pyarrow's own ways to and from NumPy would import pandas.
        offsets, values = np.frombuffer(lists.buffers()[1], "int32", rows + 1), [lists.values]
        if not pa.types.is_fixed_size_list(kind):
            stored = offsets.astype("int64" if pa.types.is_large_list(kind) else "int32")
            return pa.Array.from_buffers(kind, rows, [None, pa.py_buffer(stored)], children=values)
        if (np.diff(offsets) != kind.list_size).any():
            raise Unreadable
        return pa.Array.from_buffers(kind, rows, [None], children=values)


def open_lists(file: TableFile, footer: Footer, group: int, name: str) -> Lists | None:
    """Returns None unless the footer says that the field is such a list."""
    types = pyarrow().types
    if file.remote or (index := footer.schema.get_field_index(name)) < 0:
        return None
    field = footer.schema.field(index)
    kind = field.type
    if not (types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)):
        return None
    if str(kind.value_type) not in _STORED:
        return None
    (leaf,) = footer.leaves_of([name])
    if not (chunks := footer.chunks_of(group, [leaf])):
        return None
    chunk, column = chunks[0], footer.metadata.schema[leaf]
    optional_values = column.max_definition_level - 1 - field.nullable
    if (
        chunk.physical_type != _STORED[str(kind.value_type)]
        or chunk.compression not in _CODECS
        or not _ENCODINGS.issuperset(chunk.encodings)
        or column.max_repetition_level != 1
        or optional_values not in (0, 1)
    ):
        return None
    reader = _core.ParquetLists(
        file.path,
        (start_of(chunk), chunk.total_compressed_size),
        _CODECS[chunk.compression],
        _FLOATS.get(str(kind.value_type), str(kind.value_type)),
        chunk.num_values,
        (field.nullable, optional_values == 1),
    )
    return Lists(field, reader)
