"""Reading and writing Parquet files with pyarrow."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from rowtree._arrow import pyarrow
from rowtree._arrow_files import FileSource, LocalFile, complaint_of
from rowtree._files import Files

_BATCH_BYTES = 8 << 20
_MOST_BATCH_ROWS = 1 << 16
_PROBE_ROWS = 32
_BUFFER_BYTES = 32 << 10  # For each column. Without one, pyarrow loads a whole row group.


@contextlib.contextmanager
def open_parquet(file: LocalFile) -> Iterator[Any]:
    with file.open() as raw:
        yield pyarrow("parquet").ParquetFile(
            raw, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
        )


def read_batches(
    file: LocalFile, parquet: Any, fields: list[str], rows: range | None = None
) -> Iterator[Any]:
    """Batches of a few MiB, of some rows or of all. Damage leaves a gap to its row group's end."""
    rows = range(parquet.metadata.num_rows) if rows is None else rows
    batcher, end = _Batcher(parquet, fields), 0
    for group in range(parquet.num_row_groups):
        at, end = end, end + parquet.metadata.row_group(group).num_rows
        first, stop = max(at, rows.start), min(end, rows.stop)
        if first >= stop:
            continue
        fault = "a row group ends early: copy or write the file again"
        try:
            for batch in batcher.read(group):
                yield batch[max(first - at, 0) : stop - at]
                if (at := at + batch.num_rows) >= stop:
                    break
        except (pyarrow().ArrowException, OSError) as error:
            fault = complaint_of(error)
        if (lost := stop - max(at, first)) > 0:
            yield file.gap(f"rows {stop - lost} to {stop - 1}: {fault}", lost)
    if end != parquet.metadata.num_rows:
        stated = parquet.metadata.num_rows
        raise file.damaged(f"it has {end} rows and claims {stated}: copy or write it again")


class _Batcher:
    def __init__(self, parquet: Any, fields: list[str]) -> None:
        self._parquet, wanted = parquet, set(fields)
        # By number, since pyarrow would take the dots in a name for steps into a struct.
        paths = enumerate(parquet.reader.column_paths)
        self._leaves = [leaf for leaf, path in paths if path[0] in wanted]
        self._text_bytes: float | None = None

    def read(self, group: int) -> Any:
        reader, about = self._parquet.reader, self._parquet.metadata.row_group(group)
        chunks = {leaf: about.column(leaf) for leaf in self._leaves}
        if self._text_bytes is None:
            self._text_bytes = _text_row_bytes(reader, group, chunks)
        stored = sum(_decoded_bytes(chunk, about.num_rows) for chunk in chunks.values())
        rows = int(_BATCH_BYTES / max(stored / about.num_rows, self._text_bytes, 1))
        # A power of two, as users' batches often are, which then need no copying.
        rows = 1 << (min(max(rows, 1), _MOST_BATCH_ROWS).bit_length() - 1)
        return reader.iter_batches(rows, [group], self._leaves)


def _decoded_bytes(chunk: Any, rows: int) -> int:
    value_bytes = 8 if chunk.num_values == rows else 16  # In lists, with their levels.
    return int(max(chunk.total_uncompressed_size, value_bytes * chunk.num_values))


def _text_row_bytes(reader: Any, group: int, chunks: dict[int, Any]) -> float:
    """A dictionary stores a repeated text once, so only decoding shows how large rows are."""
    texts = [leaf for leaf, chunk in chunks.items() if chunk.physical_type.endswith("BYTE_ARRAY")]
    first = next(reader.iter_batches(_PROBE_ROWS, [group], texts), None) if texts else None
    return float(first.nbytes / first.num_rows) if first else 0


class ParquetSource(FileSource):
    fresh = True

    def __init__(self, files: Files, columns: list[str] | None, skips: bool) -> None:
        super().__init__("read_parquet", files, columns, skips)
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
            yield from read_batches(file, parquet, fields)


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
