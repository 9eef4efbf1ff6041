"""Reading and writing Parquet files with pyarrow."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from rowtree._arrow import pyarrow
from rowtree._arrow_files import FileSource, LocalFile
from rowtree._files import Files

_BATCH_BYTES = 4 << 20
_MOST_BATCH_ROWS = 1 << 16
_BUFFER_BYTES = 256 << 10  # For each column. Without one, pyarrow loads a whole row group.


@contextlib.contextmanager
def open_parquet(file: LocalFile) -> Iterator[Any]:
    with file.open() as raw:
        yield pyarrow("parquet").ParquetFile(
            raw, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
        )


def read_batches(parquet: Any, fields: list[str], groups: range | None = None) -> Iterator[Any]:
    """Batches of a few MiB, from some row groups or from all."""
    reader, wanted = parquet.reader, set(fields)
    # By number, since pyarrow would take the dots in a name for steps into a struct.
    leaves = [leaf for leaf, path in enumerate(reader.column_paths) if path[0] in wanted]
    for group in range(parquet.num_row_groups) if groups is None else groups:
        about = parquet.metadata.row_group(group)
        if about.num_rows == 0:
            continue
        chunks = [about.column(leaf) for leaf in leaves]
        size = sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)
        rows = min(max(about.num_rows * _BATCH_BYTES // max(size, 1), 1), _MOST_BATCH_ROWS)
        yield from reader.iter_batches(rows, [group], leaves)


class ParquetSource(FileSource):
    fresh = True

    def __init__(self, files: Files, columns: list[str] | None) -> None:
        super().__init__("read_parquet", files, columns)
        with open_parquet(self.files[0]) as parquet:
            self.schema = parquet.schema_arrow

    def size(self) -> int:
        rows = 0
        for file in self.files:
            with open_parquet(file) as parquet:
                rows += parquet.metadata.num_rows
        return rows

    def read(self, file: LocalFile, fields: list[str]) -> Iterator[Any]:
        with open_parquet(file) as parquet:
            self.check_names(file, parquet.schema_arrow.names, fields)
            rows, stated = 0, parquet.metadata.num_rows
            try:
                for batch in read_batches(parquet, fields):
                    rows += batch.num_rows
                    yield batch
            except (pyarrow().ArrowInvalid, OSError) as error:
                error.args = (f"after row {rows}: {error}",)
                raise
            if rows != stated:
                raise file.damaged(f"it has {rows} of its {stated} rows: copy or write it again")


class _Capsules:
    """What the engine exports, in the form in which pyarrow imports it."""

    def __init__(self, schema: object, array: object = None) -> None:
        self._schema, self._array = schema, array

    def __arrow_c_schema__(self) -> object:
        return self._schema

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._schema, self._array


class Writer:
    """One file of a save. Each batch is a row group."""

    def __init__(self, path: bytes, schema: object) -> None:
        pa = pyarrow()
        self._file = pa.OSFile(path, "wb")
        self._writer = pyarrow("parquet").ParquetWriter(
            self._file, pa.schema(_Capsules(schema)), write_page_checksum=True
        )

    def write(self, schema: object, array: object) -> None:
        batch = pyarrow().record_batch(_Capsules(schema, array))
        self._writer.write_batch(batch, row_group_size=batch.num_rows)

    def close(self) -> None:
        self._writer.close()
        self._file.close()
