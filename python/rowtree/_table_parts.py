"""Tables whose columns have types of their own, and that come as Arrow batches."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterator, Sequence
from typing import Any

from rowtree import _arrow, _core
from rowtree._arrow_files import TableFile
from rowtree._parquet import ParquetPass
from rowtree._plan import Plan
from rowtree._table_schema import Cells, find_columns, slice_of


def is_list(kind: Any) -> bool:
    types = _arrow.pyarrow().types
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def leaf_of(kind: Any) -> Any:
    """The type of the values inside any lists or dictionary."""
    while is_list(kind) or _arrow.pyarrow().types.is_dictionary(kind):
        kind = kind.value_type
    return kind


def is_text(kind: Any) -> bool:
    return "string" in str(kind) or "binary" in str(kind)


class Part(_arrow.ArrowSource):
    """A run of the rows of one table or file, with the columns that a schema names."""

    fresh = True

    def __init__(self, table: str, size: int, cells: Cells, fields: Sequence[Any]) -> None:
        """`fields` are the table's own, one for each of `cells`."""
        pa = _arrow.pyarrow()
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
            printed = cell.text and not (is_list(field.type) or is_text(leaf_of(field.type)))
            kinds[name] = pa.string() if printed or pa.types.is_null(field.type) else field.type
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
        yield f"{self.table!r} from row {self.rows.start}" if self.rows.start else repr(self.table)
        for batch in self.read([self._columns[name] for name in fields]):
            if isinstance(batch, _arrow.Gap):
                yield batch
                continue
            columns = {name: batch.column(self._columns[name]) for name in fields}
            yield _arrow.pyarrow().record_batch(
                {n: c if c.type == kinds[n] else c.cast(kinds[n]) for n, c in columns.items()}
            )

    def plan(self, rows: range, limit: _core.SharedLimit | None) -> Plan:
        part = copy.copy(self)
        part.rows = rows
        fills = {field.name: _null_of(leaf_of(field.type)) for field in self.schema}
        source = _arrow.plan_of(part, None, fills, limit)
        return Plan(
            "decode_cells", [source], self.cells, os.fsencode(self.table), rows.start, limit
        )


def _null_of(kind: Any) -> object:
    if _arrow.pyarrow().types.is_temporal(kind):
        return "NaT"
    return "" if is_text(kind) else 0


def plan_of_slice(
    parts: Sequence[Part], slice_id: int, slice_count: int, limit: _core.SharedLimit | None
) -> Plan:
    """One slice of all the parts, end to end. It opens no part that it has no rows of."""
    wanted = slice_of(sum(part.size() for part in parts), slice_id, slice_count)
    plans, before = [], 0
    for part in parts:
        if rows := part.rows[max(wanted.start - before, 0) : max(wanted.stop - before, 0)]:
            plans.append(part.plan(rows, limit))
        before += part.size()
    if len(plans) > 1:
        return Plan("concat", plans)
    return plans[0] if plans else parts[0].plan(range(0), limit)


def is_parquet(file: TableFile) -> bool:
    """By its content: the magic number, and then a byte that no line of text would have there."""
    return _core.read_head(file.path, 5) == b"PAR1\x15"


class ParquetPart(Part):
    def __init__(self, file: TableFile, footers: ParquetPass, cells: Cells) -> None:
        self._file = file
        with footers.open(file) as parquet:
            schema, size = parquet.schema_arrow, parquet.metadata.num_rows
        places = find_columns(file.location, schema.names, cells)
        super().__init__(file.location, size, cells, [schema.field(at) for at in places])

    @property
    def identity(self) -> str:
        return f"read_table(...)[{self.rows.start}:{self.rows.stop}]"

    def paths(self) -> list[bytes | _core.File]:
        return [self._file.path]

    def read(self, columns: list[str]) -> Iterator[Any]:
        reading = ParquetPass([self._file], columns, self.rows)
        with reading.open(self._file) as parquet:
            yield from reading.read_batches(self._file, parquet)
