"""The sources that come by way of Arrow."""

from __future__ import annotations

import functools
import importlib.util
from collections.abc import Iterable, Iterator
from typing import Any

from rowtree._base import check, skipping
from rowtree._base.extras import pyarrow
from rowtree._dataset import Dataset
from rowtree._formats import arrow
from rowtree._formats.parquet import ParquetSource
from rowtree._pipeline import contents, user_code
from rowtree._storage.files import Files, find_files


class _TableSource(arrow.ArrowSource):
    """An object that gives a new stream each time."""

    def __init__(self, obj: Any) -> None:
        self.name = f"from_arrow({type(obj).__name__})"
        self.schema = self._obj = obj
        self._batches = user_code.EachPass(
            functools.partial(_batches_of, obj), "give from_arrow a table, or call cache()"
        )

    def digest(self) -> int | None:
        return contents.of_table(self._obj, self.size())

    def open(self, fields: list[str], purpose: str) -> Iterable[Any]:
        # What does not know its size may be a reader in disguise.
        if self.size() is None and importlib.util.find_spec("pyarrow"):
            return self._batches(purpose)
        return [self._obj]

    def size(self) -> int | None:
        # Not `len`, which would run a DuckDB query and so end any stream of its connection.
        rows = getattr(self._obj, "num_rows", getattr(self._obj, "height", None))
        if hasattr(type(self._obj), "iloc"):
            rows = len(self._obj)
        return rows if isinstance(rows, int) else None


def _batches_of(obj: Any) -> Iterator[Any]:
    return filter(len, pyarrow().RecordBatchReader.from_stream(obj))


class _ReaderSource(arrow.ArrowSource):
    """A reader of record batches, which has one pass."""

    def __init__(self, obj: Any) -> None:
        self.name = f"from_arrow({type(obj).__name__})"
        reader_type = pyarrow().RecordBatchReader
        reader = obj if isinstance(obj, reader_type) else reader_type.from_stream(obj)
        self.schema = reader.schema
        self._batches = user_code.OnePass(iter(reader), "call cache(), or give from_arrow a table")

    def open(self, fields: list[str], purpose: str) -> Iterable[Any]:
        return self._batches(purpose)


def from_arrow(obj: Any, *, fill_null: Any = None) -> Dataset:
    """Reads anything with `__arrow_c_stream__`: a table of pyarrow, polars, pandas or DuckDB.

    It is asked for its schema now, and for a stream in each pass. A reader of batches will do for
    one pass. `fill_null` is as for `read_parquet`.
    """
    if not hasattr(obj, "__arrow_c_stream__"):
        raise check.wrong_type("obj", "something with __arrow_c_stream__, such as a table", obj)
    one_pass = isinstance(obj, Iterator) or hasattr(type(obj), "read_next_batch")
    source = _ReaderSource(obj) if one_pass else _TableSource(obj)
    return Dataset(arrow.plan_of(source, None, fill_null))


def read_parquet(
    files: Files,
    columns: check.Columns | None = None,
    *,
    fill_null: Any = None,
    on_error: str = "raise",
    max_skipped: int | None = skipping.MAX_SKIPPED,
    filesystem: Any = None,
) -> Dataset:
    """Reads Parquet files. Lists become arrays, and a struct's fields become columns `a.b`.

    A null is NaN in floats and empty in text. In any other column it needs `fill_null`, which is
    `{name: value}`. With `on_error="skip"`, each bad row, or the rest of a damaged row group, is
    left out and listed in the iterator's `skipped`, up to `max_skipped` of them.
    """
    wanted = check.optional_names("columns", columns)
    limit = skipping.shared_limit(on_error, max_skipped)
    source = ParquetSource(find_files(files, filesystem), wanted, limit is not None)
    return Dataset(arrow.plan_of(source, wanted, fill_null, limit))
