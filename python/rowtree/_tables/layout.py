"""Working out how a text file holds a table whose schema is known.

Unlike `read_csv`, this can try each way of cutting the first rows, and see which fits the schema.
"""

from __future__ import annotations

import re
from dataclasses import asdict
from typing import Any, NamedTuple

from rowtree import _core
from rowtree._base.errors import Argument
from rowtree._formats.arrow_files import TableFile, in_turn, options_text
from rowtree._formats.text_sample import (
    DELIMITERS,
    FIRST_RULES,
    EmptyRows,
    Layout,
    Marks,
    Row,
    Sample,
    Stated,
    TextTable,
    has_suffix,
    starts_with_names,
)
from rowtree._tables.schema import Cells, find_columns

_SAMPLE_BYTES = 256 << 10
_MOST_ROW_BYTES = 256 << 20

_NAME = re.compile(r"(?!(?:nan|inf|true|false)$)[^\W\d][\w .()/%-]*|", re.IGNORECASE)


class SchemaTable(TextTable):
    """The layouts of some text files. Unpickling works them out again."""

    has_schema = True

    def __init__(self, files: list[TableFile], cells: Cells, stated: Stated) -> None:
        self.files, self.cells, self.stated, self.types = files, cells, stated, {}
        self.options = options_text(**asdict(stated))
        self._layouts = [_Fitter(f, cells, stated).layout() for f in in_turn(files, heads=True)]

    def __reduce__(self) -> tuple[Any, ...]:
        return SchemaTable, (self.files, self.cells, self.stated)

    def layout(self, index: int) -> Layout:
        return self._layouts[index]

    def under(self, rules: int) -> TextTable:
        if rules != FIRST_RULES:
            return self
        return self._with(_layouts=list(map(_by_first_rules, self._layouts)))


def _by_first_rules(layout: Layout) -> Layout:
    empty_rows = EmptyRows.NONE if layout.empty_rows == EmptyRows.INNER else layout.empty_rows
    return layout._replace(empty_rows=empty_rows, trusts_quotes=True)


def is_csv(path: str) -> bool:
    return has_suffix(path, "csv")


class _Reading(NamedTuple):
    """The first rows that are not blank, as one set of marks cuts them."""

    marks: Marks
    rows: list[Row]
    terminated: bool = False  # A delimiter ends each row, and `rows` lack the cell after it.


def _cells_of(reading: _Reading) -> list[list[bytes]]:
    return [row.cells for row in reading.rows]


class _Fitter:
    def __init__(self, file: TableFile, cells: Cells, stated: Stated) -> None:
        self._file, self._cells, self._stated = file, cells, stated
        self._names = {name.lower() for name in cells}
        self._sample = Sample(file, stated, _SAMPLE_BYTES, _MOST_ROW_BYTES, lone_cr=None)

    def layout(self) -> Layout:
        readings = [self._read(marks) for marks in self._candidates()]
        if self._stated.header is not False and (headed := self._by_name(readings)):
            return headed
        reading = self._choose([self._without_terminator(reading) for reading in readings])
        if self._stated.header is not False:
            self._refuse_other_names(readings, reading)
        width = len(self._cells)
        return self._finish(reading, self._sample.start, width, list(range(width)), headed=False)

    def _candidates(self) -> list[Marks]:
        """The likeliest first."""
        stated = self._stated.quoted
        return [
            Marks(delimiter, quoted, self._sample.lone_cr)
            for delimiter in self._sample.delimiters(
                ",\t;|" if is_csv(self._file.location) else DELIMITERS
            )
            for quoted in (
                [stated] if stated is not None else [False, True] if delimiter == "\t" else [True]
            )
        ]

    def _read(self, marks: Marks) -> _Reading:
        """A row whose quotes are wrong has no cells, so that it fits nothing."""
        rows = self._sample.rows(marks)
        return _Reading(marks, [row if row.sound else row._replace(cells=[]) for row in rows])

    def _without_terminator(self, reading: _Reading) -> _Reading:
        width = len(self._cells)
        if not reading.rows or any(row.cells[width:] != [b""] for row in reading.rows):
            return reading
        rows = [row._replace(cells=row.cells[:width]) for row in reading.rows]
        return _Reading(reading.marks, rows, terminated=True)

    def _fits(self, row: Row) -> bool:
        """Whether the row is data, with the schema's columns by position."""
        return len(row.cells) == len(self._cells) and all(
            (cell.text and not cell.shape)
            or _core.cell_fits(text.replace(b",", b".") if cell.one_float else text, cell)
            for text, cell in zip(row.cells, self._cells.values(), strict=True)
        )

    def _known(self, row: Row) -> int:
        """How many of the schema's names the row holds."""
        return len(self._names.intersection(name.lower() for name in row.names))

    def _by_name(self, readings: list[_Reading]) -> Layout | None:
        headed = [(r, index) for r in readings if (index := self._find_header(r.rows)) is not None]
        if not headed:
            return None

        def merit(found: tuple[_Reading, int]) -> tuple[float, int, bool]:
            (marks, rows, _), index = found
            widths = [len(row.cells) for row in rows[index:]]
            return widths.count(widths[0]) / len(widths), widths[0], marks.quoted

        (marks, rows, _), index = max(headed, key=merit)
        header = rows[index]
        indices = find_columns(self._file.location, header.names, self._cells)
        below = _Reading(marks, rows[index + 1 :])
        return self._finish(below, header.end, len(header.cells), indices, headed=True)

    def _find_header(self, rows: list[Row]) -> int | None:
        """The first row that holds all the names, if only titles are above it."""
        searched = rows if self._stated.skip_lines is None else rows[:1]
        full = (at for at, row in enumerate(searched) if self._known(row) == len(self._names))
        index = next(full, None)
        if not index or self._stated.header or len(rows[index].cells) != len(self._cells):
            return index
        # A spreadsheet pads a title with empty cells, so it may pass for data.
        above = [row for row in rows[:index] if self._fits(row)]
        if any(sum(map(bool, row.names)) >= min(2, len(self._cells)) for row in above):
            return None
        if above and self._fits(rows[index]):
            raise self._file.damaged(
                "a row holds the schema's names, and those above it may be a title or data: pass ",
                Argument("header", True),
                f" to start there, or {Argument('header', False)}",
            )
        return index

    def _choose(self, readings: list[_Reading]) -> _Reading:
        """The reading of a file with no header."""
        first = readings[0]
        lone_text = [(cell.text, cell.shape) for cell in self._cells.values()] == [(True, ())]
        if lone_text:  # Any delimiter that the file lacks would fit.
            return first

        def share(reading: _Reading) -> float:
            return sum(map(self._fits, reading.rows)) / max(len(reading.rows), 1)

        if first.marks.delimiter == "\t" and share(first) == 1:
            return first

        def merit(reading: _Reading) -> tuple[float, bool, int]:
            widths = [len(row.cells) for row in reading.rows[:1]]
            quotes = sum(cell.count(b'"') for row in reading.rows for cell in row.cells)
            return share(reading), widths == [len(self._cells)], -quotes

        merits = [merit(reading) for reading in readings]
        best = [r for r, m in zip(readings, merits, strict=True) if m == max(merits)]
        if max(merits)[0] == 0:  # Reading will fail. Its error should use the likeliest delimiter.
            return max(readings, key=self._likeness)
        if rival := next((r for r in best if _cells_of(r) != _cells_of(best[0])), None):
            raise self._sample.two_delimiters(best[0].marks.delimiter, rival.marks.delimiter)
        return best[0]

    def _likeness(self, reading: _Reading) -> tuple[bool, bool]:
        widths = [len(row.cells) for row in reading.rows[:1]]
        return reading.marks.delimiter == "\t" and widths > [1], widths == [len(self._cells)]

    def _refuse_other_names(self, readings: list[_Reading], chosen: _Reading) -> None:
        """Refuses a header that lacks a column, which would otherwise be taken for data."""
        if not chosen.rows:
            return
        all_text = all(cell.text for cell in self._cells.values())
        is_data = self._fits(chosen.rows[0]) and not self._stated.header
        if is_data and not (all_text and self._known(chosen.rows[0])):
            if all_text and starts_with_names(chosen.rows):
                raise self._file.damaged(
                    f"its first row, {chosen.rows[0].names}, may be a header with other names "
                    "than the schema's: use those names, or pass ",
                    Argument("header", False),
                    " if it is data",
                )
            return
        headers = [
            row
            for reading in readings
            for row in reading.rows[: 1 if is_data else 10]
            if self._known(row) or (row is reading.rows[0] and all(map(_NAME.fullmatch, row.names)))
        ]
        header = max(headers, key=lambda row: (self._known(row), len(row.cells)), default=None)
        if header is None or not (self._known(header) or len(header.cells) > 1):
            if not self._stated.header:
                return
            header = max((r.rows[0] for r in readings if r.rows), key=lambda row: len(row.cells))
        if "\ufffd" in "".join(header.names):
            raise self._file.damaged("its header is not UTF-8: pass its ", Argument("encoding"))
        remedy = "; to take them by position, pass ", Argument("header", False)
        names = f", and {Argument('skip_lines')} for any names"
        find_columns(self._file.location, header.names, self._cells, *remedy, names)

    def _finish(
        self, data: _Reading, start: int, width: int, indices: list[int], headed: bool
    ) -> Layout:
        rows = [row.cells for row in data.rows if len(row.cells) == width]
        floats = {
            name: [row[index] for row in rows]
            for (name, cell), index in zip(self._cells.items(), indices, strict=True)
            if cell.one_float
        }
        # Without quotes, a line of empty cells is the only way to write a row of them.
        empty_rows = EmptyRows.INNER if headed or data.marks.quoted else EmptyRows.ALL
        return self._sample.layout(
            data.marks,
            start,
            width + data.terminated,
            cells=indices,
            spare=[width] if data.terminated else [],
            decimal=self._sample.decimal(data.marks.delimiter, lambda: floats),
            empty_rows=empty_rows if self._may_be_empty() else EmptyRows.NONE,
        )

    def _may_be_empty(self) -> bool:
        first, *others = self._cells.values()
        lone_number = not (others or first.text or first.shape)  # A blank line is not a zero.
        return not lone_number and all(_core.cell_fits(b"", cell) for cell in (first, *others))
