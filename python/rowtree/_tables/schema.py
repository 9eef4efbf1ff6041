"""Schema strings, such as "ids:int:128,label:str:1"."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from rowtree import _core
from rowtree._base import check
from rowtree._base.errors import make_error
from rowtree._formats.text_types import Cell

_DTYPES = {"int": "int64", "float": "float32", "base64": "float32"}
_LENGTHS = re.compile(r"([0-9]{1,18}|\?)(x([0-9]{1,18}|\?))*")


Cells: TypeAlias = dict[str, Cell]


def parse_schema(schema: str) -> Cells:
    if not isinstance(schema, str):
        raise check.wrong_type("schema", "a string such as 'ids:int:128,label:str:1'", schema)
    cells: Cells = {}
    for item in schema.split(","):
        try:
            name, cell = _parse_item(item)
        except ValueError as error:
            raise ValueError(f"schema item {item.strip()!r}: {error}") from None
        if name in cells:
            raise ValueError(f"the schema names {name!r} twice: keep one")
        cells[name] = cell
    return cells


def _parse_item(item: str) -> tuple[str, Cell]:
    parts = [part.strip() for part in item.split(":")]
    if len(parts) != 3 or not all(parts):
        raise ValueError("write it as name:type:length, such as 'ids:int:128'")
    name, kind, length = parts
    if not _LENGTHS.fullmatch(length):
        raise ValueError("the length must be a count such as 128, a shape such as 4x8, or ?")
    shape = tuple(-1 if part == "?" else int(part) for part in length.split("x"))
    cell = Cell(_DTYPES.get(kind, kind), () if shape == (1,) else shape, kind == "base64")
    _core.check_cell(cell)
    return name, cell


def with_fills(cells: Cells, fill_null: Any) -> Cells:
    """`fill_null` is one value for every column of numbers, or a dict of values by column."""
    if not isinstance(fill_null, Mapping):
        fill_null = {name: fill_null for name, cell in cells.items() if cell.numeric}
    filled, option = dict(cells), _core.argument_name("fill_null")
    for name, fill in fill_null.items():
        if name not in cells:
            what = f"{option} names {name!r}, but the schema has only {list(cells)}"
            raise make_error(ValueError, what, column=name)
        filled[name] = cells[name]._replace(fill=fill)
        try:
            _core.check_cell(filled[name])
        except (ValueError, TypeError) as error:
            what = f"{option} of column {name!r}: "
            raise make_error(type(error), what, error, column=name) from None
    return filled


def find_columns(table: str, columns: Sequence[str], cells: Cells, *remedy: object) -> list[int]:
    """Returns the index of each of the schema's columns. Case counts only if it tells two apart."""
    alike: dict[str, list[int]] = {}
    for index, column in enumerate(columns):
        alike.setdefault(column.lower(), []).append(index)
    found = []
    for name in cells:
        indices = alike.get(name.lower(), [])
        indices = [index for index in indices if columns[index] == name] or indices
        if len(indices) != 1:
            problem = "more than one column" if indices else "no column"
            what = f"{table!r} has {problem} {name!r}: its columns are {list(columns)}"
            raise make_error(ValueError, what, *remedy, file=table, column=name)
        found += indices
    return found


def slice_of(rows: int, slice_id: int, slice_count: int) -> range:
    """The rule of Alibaba's readers: the first slices get one row more."""
    each, spare = divmod(rows, slice_count)
    start = slice_id * each + min(slice_id, spare)
    return range(start, start + each + (slice_id < spare))


def check_slice(slice_id: int, slice_count: int) -> tuple[int, int]:
    count = check.integer("slice_count", slice_count, least=1)
    index = check.integer("slice_id", slice_id)
    if not 0 <= index < count:
        raise ValueError(f"slice_id must be 0 to {count - 1}, not {index}")
    return index, count
