"""Finding the delimiter and the header of a file that has no schema."""

from __future__ import annotations

import itertools
from collections import Counter
from typing import NamedTuple

from rowtree import _core
from rowtree._base.errors import Argument
from rowtree._formats.text_sample import (
    DELIMITERS,
    FIRST_RULES,
    Marks,
    Row,
    Sample,
    are_numbers,
    has_suffix,
    starts_with_names,
)


class Heading(NamedTuple):
    marks: Marks
    header: list[str] | None  # Without the spaces around its cells.
    width: int  # 0 if the file holds nothing but blank lines.
    start: int  # The offset of the first row of data.

    @property
    def names(self) -> list[str]:
        cells = self.header or [""] * self.width
        return [cell or f"column_{index}" for index, cell in enumerate(cells)]


class _Reading(NamedTuple):
    """The first rows of a file, as one delimiter cuts them."""

    marks: Marks
    rows: list[Row]
    width: int
    top: int = 0  # The rows before this one are titles.

    @property
    def agreement(self) -> float:
        widths = [len(row.cells) for row in self.rows[self.top :]]
        return widths.count(self.width) / max(len(widths), 1)

    @property
    def plausible(self) -> bool:
        has_data = self.top == 0 or len(self.rows) > self.top + 1
        return self.width > 1 and self.agreement >= 0.5 and has_data

    def number_columns(self, header_rows: int = 1) -> list[int]:
        below = self.rows[self.top + header_rows :]
        columns = zip(*(row.cells for row in below if len(row.cells) == self.width), strict=True)
        return [index for index, cells in enumerate(columns) if are_numbers(cells)]

    def has_text_above_numbers(self) -> bool:
        cells = self.rows[self.top].cells
        numbers = self.number_columns() if len(cells) == self.width else []
        return any(not are_numbers([cells[index], b"0"]) for index in numbers)

    def is_apart(self, index: int) -> bool:
        """Whether a blank line follows this row."""
        return index + 1 < len(self.rows) and self.rows[index].end < self.rows[index + 1].start


def _count_filled(row: Row) -> int:
    return sum(map(bool, row.names))


def _is_one_cell(row: Row) -> bool:
    return not any(row.names[1:])


def _is_prose(row: Row) -> bool:
    """Whether a space follows each delimiter, as it does in a sentence."""
    return all(cell.startswith(b" ") for cell in row.cells[1:])


def _has_numbers(row: Row) -> bool:
    return any(are_numbers([cell]) for cell in row.cells)


def _below_titles(marks: Marks, rows: list[Row]) -> _Reading:
    """Returns the reading that starts at the first row of the usual width that is no title."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    width = max(widths, key=widths.__getitem__, default=1)
    full = [index for index, row in enumerate(rows) if len(row.cells) == width]
    # A spreadsheet pads a title to the table's width, and may fill a few cells of it.
    for index, after in itertools.pairwise(full):
        row, below = rows[index], rows[after]
        apart = row.end < below.start and _count_filled(row) < _count_filled(below) == width
        alone = width > 1 and _is_one_cell(row) and _count_filled(below) > 1
        if not (alone or apart) or _has_numbers(below):
            return _Reading(marks, rows, width, index)
    return _Reading(marks, rows, width, full[-1] if full else 0)


def _from_first_row(marks: Marks, rows: list[Row]) -> _Reading:
    return _Reading(marks, rows, len(rows[0].cells) if rows else 0)


class Sniffer:
    """Where a file is ambiguous, the error names the argument of `read_csv` that settles it."""

    def __init__(self, sample: Sample, names: list[str] | None, rules: int) -> None:
        self._sample, self._stated = sample, sample.stated
        self._names, self._rules = names, rules
        self._usual = "\t" if has_suffix(sample.file.location, "tsv") else ","

    def heading(self) -> Heading:
        sample, header = self._sample, self._stated.header
        reading = self._choose()
        while not reading.rows and sample.read_more():
            reading = self._choose()
        if not reading.rows:
            if not sample.whole:
                raise sample.file.damaged(
                    "its first row does not end within the limit of 64 MiB: close its quote, or "
                    "write a row on each line"
                )
            return Heading(reading.marks, self._names, len(self._names or ()), sample.start)
        if self._names:
            header = self._fits_names(reading)
        elif header is None:
            self._check_header(reading)
            self._check_second_header(reading)
        if header is False:
            return Heading(reading.marks, self._names, reading.width, sample.start)
        row = reading.rows[reading.top]
        names = self._names or row.names + [""] * (reading.width - len(row.cells))
        return Heading(reading.marks, names, reading.width, row.end)

    def _refuse(self, row: Row, *what: object) -> _core.DataError:
        line = self._sample.line_of(row) + 1
        return self._sample.file.damaged(f"line {line} ", *what, record=line)

    def _starting_at(self, row: Row) -> Argument:
        return Argument("skip_lines", self._sample.line_of(row))

    def _choose(self) -> _Reading:
        sample, stated = self._sample, self._stated
        order = self._usual + DELIMITERS.replace(self._usual, "")
        candidates = [
            Marks(mark, stated.quoted is not False, True) for mark in sample.delimiters(order)
        ]
        cut = {marks: sample.rows(marks) for marks in candidates}
        may_have_header = stated.header or (stated.header is None and not self._names)
        read = _below_titles if may_have_header and stated.skip_lines is None else _from_first_row
        readings = list(itertools.starmap(read, cut.items()))
        if self._names:
            fitting = [reading for reading in readings if reading.width == len(self._names)]
            readings = fitting or readings

        def merit(reading: _Reading) -> tuple[float, int, bool]:
            top = reading.rows[reading.top]
            return round(reading.agreement, 1), -top.start, reading.marks.delimiter == "\t"

        ranked = sorted((r for r in readings if r.plausible), key=merit, reverse=True)
        for best, rival in itertools.zip_longest(ranked, ranked[1:]):
            if (settled := self._settle_titles(best)) is None:
                continue
            if rival and merit(best) == merit(rival):
                raise sample.two_delimiters(best.marks.delimiter, rival.marks.delimiter)
            return settled
        # The first row is all that there is to go by.
        return max((_from_first_row(r.marks, r.rows) for r in readings), key=lambda r: r.width)

    def _settle_titles(self, reading: _Reading) -> _Reading | None:
        """Keeps titles only if they cannot be the header. Returns None for a file of one column."""
        top, rows, width = reading.top, reading.rows, reading.width
        if top == 0 or self._rules == FIRST_RULES:
            return reading
        above, header, below = rows[top - 1], rows[top], rows[top + 1 :]
        named = not _has_numbers(header)
        recurs = any(set(filter(None, header.names)).intersection(row.names) for row in below)
        apart = reading.is_apart(top - 1) and not reading.is_apart(top)
        marked = apart or above.cells[0].startswith(b"#")
        if above.cells[0].startswith(b"sep=") or (marked and not recurs):
            return reading
        # An index of numbers, as pandas writes it, has no name.
        numbers = reading.number_columns()
        heads_numbers = reading.has_text_above_numbers() or (0 in numbers and not header.cells[0])
        wordy = all(" " in row.names[0] for row in rows[:top])
        prose = _is_prose(header)
        lists_names = _count_filled(above) > 1 and not _is_prose(above)
        may_be_header = prose or lists_names or (len(above.cells) == width and not wordy)
        if named and heads_numbers and not may_be_header:
            return reading
        if len(above.cells) == width - 1 > 1 and not any(row.cells[-1] for row in rows[top:]):
            return reading._replace(top=top - 1)  # A delimiter ends each row but the header.

        is_data = recurs or prose or not named or (bool(numbers) and not heads_numbers)
        is_title = not is_data and (wordy or starts_with_names(rows[top:]))
        if len(above.cells) == width:
            wordlike = all(map(str.isidentifier, header.names))
            if is_data or not (is_title or heads_numbers or (wordlike and width > 2)):
                return self._settle_titles(reading._replace(top=top - 1))
            raise self._refuse(
                above,
                "may be a header with unnamed columns, or a title: pass ",
                self._starting_at(above),
                f" if it is the header, or {self._starting_at(header)}",
            )
        one_column = all(len(row.cells) == 1 for row in rows[:top])
        # Under the delimiter that its name implies, such a file is a sound table of one column.
        if one_column and reading.marks.delimiter not in (
            self._usual,
            "\t",
            self._stated.delimiter,
        ):
            if not is_title:
                return None
        elif is_title and _is_one_cell(above):
            return reading
        raise self._title_or_header(reading, one_column, named, recurs)

    def _title_or_header(
        self, reading: _Reading, one_column: bool, named: bool, recurs: bool
    ) -> _core.DataError:
        above, header = reading.rows[reading.top - 1 : reading.top + 1]
        skip = self._starting_at(header)
        absent = [mark for mark in DELIMITERS if mark.encode() not in self._sample.text]
        # The first remedy must lose no row. Numbers are never taken for a header unasked.
        safe = not named and self._stated.header is None
        remedy: tuple[object, ...]
        if one_column and absent and not safe:
            as_one = Argument("delimiter", absent[0])
            remedy = as_one, f" if it names the only column, or {skip} if it is a title"
        elif safe or (one_column and named and not recurs):
            remedy = skip, " if it is a title, or the right ", Argument("delimiter")
        else:
            both = f"both {skip} and {Argument('header', False)}, or add the missing names"
            remedy = both, f". If it is a title, pass only {skip}" * (named and not recurs)
        cells = f"has {len(above.cells)} of the {reading.width} cells that "
        return self._refuse(
            above, cells, f"{reading.marks.delimiter!r} makes of later lines: pass ", *remedy
        )

    def _fits_names(self, reading: _Reading) -> bool:
        """Checks the stated names against the file, and returns whether it also has a header."""
        names, first = self._names or [], reading.rows[reading.top]
        if reading.width != len(names):
            raise self._refuse(
                first,
                f"has {reading.width} cells, and {_core.argument_name('names')} has {len(names)}: "
                "name each column, or pass the right ",
                Argument("delimiter"),
                " or ",
                Argument("skip_lines"),
            )
        if self._stated.header is not None:
            return self._stated.header
        if [name.lower() for name in first.names] == [name.lower() for name in names]:
            return True
        if reading.has_text_above_numbers() and not _has_numbers(first):
            raise self._refuse(
                first,
                "has text above columns of numbers: pass ",
                Argument("header", True),
                f" to replace it by the names, or {Argument('header', False)} if it is data",
            )
        return False

    def _check_header(self, reading: _Reading) -> None:
        header = reading.rows[reading.top]
        indices = reading.number_columns() if len(reading.rows) > reading.top + 1 else [0]
        if not (indices and are_numbers([header.cells[index] for index in indices])):
            return
        titles = (self._starting_at(header), " and ") if reading.top else ()
        raise self._refuse(
            header,
            "has numbers where names would be: pass ",
            *titles,
            Argument("header", False),
            f" if it is data, or {Argument('header', True)} if it names the columns",
        )

    def _check_second_header(self, reading: _Reading) -> None:
        """Taken for data, a second row of names or of units would turn numbers into text."""
        numbers = reading.number_columns(header_rows=2)
        if not numbers or reading.number_columns():
            return
        header, second = reading.rows[reading.top : reading.top + 2]
        if len(numbers) > 1 or _count_filled(header) < _count_filled(second):
            raise self._refuse(
                second,
                "has text above columns of numbers: pass ",
                Argument("header", True),
                f" if it is data, or {self._starting_at(second)} if it is the header",
            )
