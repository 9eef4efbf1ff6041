"""Tables whose columns have types of their own, and that come as Arrow batches."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from rowtree import _core
from rowtree._base.errors import Argument, Message
from rowtree._base.extras import pyarrow
from rowtree._formats import arrow
from rowtree._formats.arrow_files import TableFile
from rowtree._formats.parquet import read_rows
from rowtree._formats.parquet_footer import Footer, Footers
from rowtree._formats.text_types import Cell
from rowtree._pipeline.plan import Plan
from rowtree._tables.schema import Cells, find_columns, slice_of


def is_list(kind: Any) -> bool:
    types = pyarrow().types
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def leaf_of(kind: Any) -> Any:
    """The type of the values inside any lists or dictionary."""
    while is_list(kind) or pyarrow().types.is_dictionary(kind):
        kind = kind.value_type
    return kind


def is_text(kind: Any) -> bool:
    return "string" in str(kind) or "binary" in str(kind)


class Part(arrow.ArrowSource):
    """A run of the rows of one table or file, with the columns that a schema names."""

    fresh = True

    def __init__(self, table: str, size: int, cells: Cells, fields: Sequence[Any]) -> None:
        """`fields` are the table's own, one for each of `cells`."""
        pa = pyarrow()
        self.name, self.table, self.cells = f"read_table({table!r})", table, cells
        self.rows = range(size)
        self._columns = {name: field.name for name, field in zip(cells, fields, strict=True)}
        kinds = {}
        for (name, cell), field in zip(cells.items(), fields, strict=True):
            if pa.types.is_nested(leaf_of(field.type)):
                raise TypeError(
                    f"{table!r}: column {field.name!r} is {field.type}, not values or lists of "
                    "them: leave it out of the schema"
                )
            kinds[name] = _kind_to_read(field.type, cell)
        self.schema = pa.schema(kinds)

    def read(self, columns: list[str]) -> Iterator[Any]:
        """Batches of `rows`, and gaps, with these of the table's columns."""
        raise NotImplementedError

    def size(self) -> int:
        return len(self.rows)

    def open(self, fields: list[str], purpose: str) -> Iterator[Any]:
        if not self.rows:
            return
        kinds = {name: self.schema.field(name).type for name in fields}
        first = self.rows.start
        since = f" from row {first}" if first else ""
        yield Message(repr(self.table), since, file=self.table, record=first or None)
        for batch in self.read([self._columns[name] for name in fields]):
            if isinstance(batch, arrow.Gap):
                yield batch
                first += batch.rows
                continue
            columns = {name: batch.column(self._columns[name]) for name in fields}
            typed = {n: c if c.type == kinds[n] else c.cast(kinds[n]) for n, c in columns.items()}
            yield from self._without_missing(pyarrow().record_batch(typed), first)
            first += len(batch)

    def _without_missing(self, batch: Any, first: int) -> Iterator[Any]:
        """The batch from row `first`, with a gap for each row that lacks a number and a fill."""
        lacking: dict[int, str] = {}
        for name in reversed(batch.schema.names):
            if self.cells[name].numeric and self.cells[name].fill is None:
                lacking.update(dict.fromkeys(_rows_with_nulls(batch.column(name)), name))
        start = 0
        for row in sorted(lacking):
            if start < row:
                yield batch[start:row]
            yield arrow.Gap(
                Message(
                    f"{self.table!r}, row {first + row}, column {lacking[row]!r}: ",
                    "a number is missing: pass ",
                    Argument("fill_null", 0),
                    ", or another value to stand for it",
                    file=self.table,
                    record=first + row,
                    column=lacking[row],
                )
            )
            start = row + 1
        if start < len(batch):
            yield batch[start:] if start else batch

    def plan(self, rows: range, sliced: bool, limit: _core.SharedLimit | None) -> Plan:
        part = copy.copy(self)
        part.rows, part.sliced = rows, sliced
        fills = {f.name: _null_of(leaf_of(f.type), self.cells[f.name]) for f in self.schema}
        source = arrow.plan_of(part, None, fills, limit)
        # These tables tell a NULL from an empty text, and only the first is filled.
        cells = {n: c._replace(fill=None) if c.text else c for n, c in self.cells.items()}
        return Plan("decode_cells", [source], cells, os.fsencode(self.table), rows.start, limit)


def _kind_to_read(kind: Any, cell: Cell) -> Any:
    pa, leaf = pyarrow(), leaf_of(kind)
    if pa.types.is_null(kind) or (cell.text and not (is_list(kind) or is_text(leaf))):
        return pa.string()
    if cell.numeric and cell.fill and (pa.types.is_integer(leaf) or leaf == pa.bool_()):
        # The table's own type may not hold the fill, as no integer holds NaN.
        wide = {"f": pa.float64(), "u": pa.uint64()}.get(np.dtype(cell.dtype).kind, pa.int64())
        return _with_leaf(kind, wide)
    return kind


def _with_leaf(kind: Any, leaf: Any) -> Any:
    if not is_list(kind):
        return leaf
    pa, values = pyarrow(), _with_leaf(kind.value_type, leaf)
    fixed = pa.types.is_fixed_size_list(kind)
    return pa.list_(values, kind.list_size) if fixed else pa.large_list(values)


def _null_of(kind: Any, cell: Cell) -> object:
    """Returns the value for a NULL. In text that is an empty cell, which the decoder fills."""
    if cell.fill is not None and is_text(kind) == cell.text:
        return cell.fill
    if pyarrow().types.is_temporal(kind):
        return "NaT"
    return "" if is_text(kind) else 0


def _rows_with_nulls(values: Any) -> list[int]:
    """The rows with a NULL for a value. A NULL list has no values, unless its type fixes them."""
    if is_text(leaf_of(values.type)):
        return []
    rows: list[int] = []
    nested = is_list(values.type)
    if values.null_count and (not nested or hasattr(values.type, "list_size")):
        rows += np.flatnonzero(values.is_null()).tolist()
    if nested and (inner := _rows_with_nulls(values.flatten())):
        ends = np.cumsum(pyarrow("compute").list_value_length(values).fill_null(0))
        rows += np.searchsorted(ends, inner, side="right").tolist()
    return rows


def plan_of_slice(
    sizes: Sequence[int],
    part_at: Callable[[int], Part],
    slice_id: int,
    slice_count: int,
    limit: _core.SharedLimit | None,
) -> Plan:
    """One slice of parts of these sizes, end to end. It asks for none that it has no rows of."""
    wanted = slice_of(sum(sizes), slice_id, slice_count)
    plans, before = [], 0
    for index, size in enumerate(sizes):
        if rows := range(size)[max(wanted.start - before, 0) : max(wanted.stop - before, 0)]:
            plans.append(part_at(index).plan(rows, slice_count > 1, limit))
        before += size
    if len(plans) > 1:
        return Plan("concat", plans)
    return plans[0] if plans else part_at(0).plan(range(0), slice_count > 1, limit)


def is_parquet(file: TableFile) -> bool:
    found = _core.format_of_head(_core.read_head(file.path, 8))
    return found is not None and found.name == "parquet"


class ParquetPart(Part):
    def __init__(self, file: TableFile, footer: Footer, footers: Footers, cells: Cells) -> None:
        self._file, self._footers = file, footers
        schema, size = footer.default_schema, footer.metadata.num_rows
        indices = find_columns(file.location, schema.names, cells)
        super().__init__(file.location, size, cells, [schema.field(at) for at in indices])

    @property
    def identity(self) -> str:
        return f"read_table(...)[{self.rows.start}:{self.rows.stop}]"

    def paths(self) -> list[bytes | _core.File]:
        self._file.check_unchanged()
        return [self._file.path]

    def read(self, columns: list[str]) -> Iterator[Any]:
        return read_rows(self._file, self._footers.of(self._file), columns, self.rows)
