"""The sources that come by way of Arrow."""

from __future__ import annotations

import functools
import importlib.util
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rowtree._base import check, skipping
from rowtree._base.extras import pyarrow
from rowtree._dataset import Dataset
from rowtree._formats import arrow
from rowtree._formats.hive import find_partitioned
from rowtree._formats.ipc import IpcSource
from rowtree._formats.parquet_filter import Filter
from rowtree._formats.parquet_source import ParquetSource
from rowtree._formats.saved_dataset import find_arrow_files
from rowtree._pipeline import contents, user_code
from rowtree._storage.files import Files


class _TableSource(arrow.ArrowSource):
    """An object that gives a new stream each time. pyarrow's never change, and are indexed."""

    def __init__(self, obj: Any, types: dict[str, str]) -> None:
        self.name = f"from_arrow({type(obj).__name__})"
        self.schema = self._obj = obj
        self.stated = types
        self._has_pyarrow = importlib.util.find_spec("pyarrow") is not None
        self.indexed = _is_instance(obj, "pyarrow", "Table", "RecordBatch")
        if types and self._has_pyarrow:
            schema = pyarrow().RecordBatchReader.from_stream(obj).schema
            self.schemas = (arrow.recast_schema(schema, types),)
        self._batches = user_code.EachPass(
            functools.partial(_batches_of, obj), "give from_arrow a table, or call cache()"
        )

    def digest(self) -> int | None:
        return contents.of_table(self._obj, self.size())

    def contents(self) -> object:
        return None if self.size() is None else self._obj  # A query may give other rows each time.

    def open(self, fields: list[str], purpose: str) -> Iterable[Any]:
        if self.indexed:
            return [arrow.recast(self._obj, self.stated)]
        # What does not know its size may be a reader in disguise.
        if self._has_pyarrow and (self.size() is None or self.stated):
            return (arrow.recast(batch, self.stated) for batch in self._batches(purpose))
        return [self._obj]

    def size(self) -> int | None:
        # Not `len`, which would run a DuckDB query and so end any stream of its connection.
        rows = getattr(self._obj, "num_rows", getattr(self._obj, "height", None))
        if hasattr(type(self._obj), "iloc"):
            rows = len(self._obj)
        return rows if isinstance(rows, int) else None


def _batches_of(obj: Any) -> Iterator[Any]:
    return filter(len, pyarrow().RecordBatchReader.from_stream(obj))


def _is_instance(obj: Any, module: str, *classes: str) -> bool:
    """It imports nothing, since an instance would have loaded the module."""
    known = (getattr(sys.modules.get(module), name, None) for name in classes)
    return isinstance(obj, tuple(kind for kind in known if isinstance(kind, type)))


class _ReaderSource(arrow.ArrowSource):
    """A reader of record batches, which has one pass."""

    def __init__(self, obj: Any, types: dict[str, str]) -> None:
        self.name = f"from_arrow({type(obj).__name__})"
        reader_type = pyarrow().RecordBatchReader
        reader = obj if isinstance(obj, reader_type) else reader_type.from_stream(obj)
        self.schema, self.stated = reader.schema, types
        self.schemas = (arrow.recast_schema(reader.schema, types),)
        self._batches = user_code.OnePass(iter(reader), "call cache(), or give from_arrow a table")

    def open(self, fields: list[str], purpose: str) -> Iterable[Any]:
        return (arrow.recast(batch, self.stated) for batch in self._batches(purpose))


class _HuggingFaceSource(arrow.ArrowSource):
    """A `datasets.Dataset`: a table, and perhaps the numbers of the rows that it has picked."""

    name, indexed = "from_arrow(datasets.Dataset)", True

    def __init__(self, dataset: Any, types: dict[str, str]) -> None:
        form = dataset.format
        if form["type"] == "custom":
            raise ValueError(
                "the dataset has a transform, which from_arrow cannot run: pass "
                "dataset.with_format(None), and give the function to map()"
            )
        if not form["output_all_columns"] and form["columns"] != dataset.column_names:
            dataset = dataset.select_columns(form["columns"])
        self._dataset, self.stated = dataset.with_format("arrow"), types
        self.schema = dataset.data.schema
        self.schemas = (arrow.recast_schema(self.schema, types),)

    def digest(self) -> int | None:
        return contents.of_table(self, len(self._dataset))

    def contents(self) -> object:
        return self._dataset._fingerprint  # `datasets` knows its own caches by this.

    def slice(self, first: int, count: int) -> Any:
        return self._dataset[first : first + count]

    def selection(self) -> Any:
        indices = self._dataset._indices  # No public call gives them without copying the rows.
        return None if indices is None else indices.column(0).to_numpy().astype("int64")

    def open(self, fields: list[str], purpose: str) -> Iterable[Any]:
        return [arrow.recast(self._dataset.data.table.select(fields), self.stated)]


def from_arrow(
    obj: Any,
    columns: check.Columns | None = None,
    *,
    types: Mapping[str, Any] | None = None,
    fill_null: Any = None,
) -> Dataset:
    """Reads a `datasets.Dataset`, or a table of pyarrow, polars, pandas or DuckDB.

    The first two are indexed. Anything else with `__arrow_c_stream__` is asked for its schema now,
    and for a stream in each pass. A reader of batches will do for one pass. The other arguments are
    as for `read_parquet`.
    """
    stated = arrow.stated_types(types)
    source: arrow.ArrowSource
    if _is_instance(obj, "datasets", "Dataset"):
        source = _HuggingFaceSource(obj, stated)
    elif _is_instance(obj, "datasets", "DatasetDict"):
        raise TypeError(f"obj has the splits {list(obj)}: pass one of them, as in obj['train']")
    elif _is_instance(obj, "datasets", "IterableDataset"):
        raise TypeError("obj is streamed: pass it to from_generator, or read its files")
    elif not hasattr(obj, "__arrow_c_stream__"):
        raise check.wrong_type("obj", "something with __arrow_c_stream__, such as a table", obj)
    elif isinstance(obj, Iterator) or hasattr(type(obj), "read_next_batch"):
        source = _ReaderSource(obj, stated)
    else:
        source = _TableSource(obj, stated)
    return Dataset(arrow.plan_of(source, columns, fill_null))


def read_parquet(
    files: Files,
    columns: check.Columns | None = None,
    *,
    types: Mapping[str, Any] | None = None,
    filters: Any = None,
    fill_null: Any = None,
    on_error: str = "raise",
    max_skipped: int | None = skipping.MAX_SKIPPED,
    filesystem: Any = None,
) -> Dataset:
    """Reads Parquet files. A struct's fields become columns `a.b`, and so do folders `key=value`.

    Each column gets a dtype that holds its values in all the files, unless `types` states one.
    `filters` is as in pyarrow, such as `[("year", ">", 2020)]`, and skips the partitions and row
    groups that it rules out. `fill_null` is `{name: value}`, or one value for every column that it
    fits. With `on_error="skip"`, each bad row, or the rest of a damaged row group, is left out and
    listed in the iterator's `skipped`, up to `max_skipped` of them.
    """
    wanted = check.optional_names("columns", columns)
    limit = skipping.shared_limit(on_error, max_skipped)
    row_filter = None if filters is None else Filter(filters)
    found = find_partitioned(files, filesystem, [".parquet", ".parq", ".pq"])
    source = ParquetSource(found, wanted, arrow.stated_types(types), row_filter, limit is not None)
    return Dataset(arrow.plan_of(source, wanted, fill_null, limit))


def read_arrow(
    files: Files,
    columns: check.Columns | None = None,
    *,
    types: Mapping[str, Any] | None = None,
    fill_null: Any = None,
    on_error: str = "raise",
    max_skipped: int | None = skipping.MAX_SKIPPED,
    filesystem: Any = None,
) -> Dataset:
    """Reads Arrow IPC files and streams, Feather files, and folders from `datasets`' save_to_disk.

    Local uncompressed files are mapped and indexed. The arguments are as for `read_parquet`.
    """
    wanted = check.optional_names("columns", columns)
    limit = skipping.shared_limit(on_error, max_skipped)
    found = find_arrow_files(files, filesystem)
    source = IpcSource(found, wanted, arrow.stated_types(types), limit is not None)
    return Dataset(arrow.plan_of(source, wanted, fill_null, limit))
