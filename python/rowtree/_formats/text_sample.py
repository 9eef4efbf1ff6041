"""The first rows of a CSV or TSV file, from which its layout is worked out.

The engine cuts the rows. Which of them is the header is for `csv_layout` to judge, or for
`_tables.layout` where a schema says what to look for.
"""

from __future__ import annotations

import codecs
import enum
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rowtree import _core
from rowtree._base import check
from rowtree._base.encoding import canonical
from rowtree._base.errors import Argument, make_error
from rowtree._formats.arrow_files import TableFile
from rowtree._pipeline.plan import Choice, Plan

DELIMITERS = "\t,;|"
SAMPLE_ROWS = 100
_ROWS_WITH_QUOTES = 1000
_GROUPED = re.compile(rb"\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*")
_WIDE_ENCODINGS = {
    "utf-32": rb"\xff\xfe\0\0|\0\0\xfe\xff",
    "utf-16": rb"\xff\xfe|\xfe\xff",
    "utf-16-le": rb"(?s).\0.\0",
    "utf-16-be": rb"(?s)\0.\0.",
}

# A state records the rules by which its rows were numbered. The first rules dropped rows of empty
# cells, took more lines for titles, and let any quotes join lines.
FIRST_RULES, RULES = 1, 2


@dataclass(frozen=True)
class Stated:
    """What the user says of the files. None is to be worked out."""

    delimiter: str | None
    header: bool | None
    skip_lines: int | None
    quoted: bool | None
    decimal: str | None
    encoding: str

    @staticmethod
    def checked(
        delimiter: str | None,
        header: bool | None,
        skip_lines: int | None,
        quoted: bool | None,
        decimal: str | None,
        encoding: str,
    ) -> Stated:
        if delimiter is not None and not isinstance(delimiter, str):
            raise check.wrong_type("delimiter", "a character such as ';'", delimiter)
        if delimiter is not None and not re.fullmatch(r'(?![\r\n"])[\x01-\x7f]', delimiter):
            raise ValueError(
                f"delimiter must be one ASCII character, such as ';', not {delimiter!r}"
            )
        return Stated(
            delimiter,
            None if header is None else check.flag("header", header),
            check.optional_integer("skip_lines", skip_lines, least=0),
            None if quoted is None else check.flag("quoted", quoted),
            None if decimal is None else check.choice("decimal", decimal, ".", ","),
            canonical(encoding),
        )


class Marks(NamedTuple):
    delimiter: str
    quoted: bool
    lone_cr: bool


class EmptyRows(enum.IntEnum):
    """formats/text/delimited.h describes these."""

    ALL = 0
    INNER = 1
    NONE = 2
    NONE_EVEN_QUOTED = 3


class Layout(NamedTuple):
    """How one file holds its table. sources/delimited_source.h describes the fields."""

    marks: Marks
    start: int
    width: int
    cells: list[int]
    spare: list[int]
    decimal: str
    empty_rows: EmptyRows
    numbers: list[int]
    longest_row: int
    needs_quotes: bool
    trusts_quotes: bool


class Row(NamedTuple):
    cells: list[bytes]
    start: int
    end: int
    sound: bool  # Its quotes are right.

    @property
    def names(self) -> list[str]:
        return [cell.decode(errors="replace").strip() for cell in self.cells]


class TextTable:
    """What the engine needs to read some files of one table. It must pickle."""

    files: list[TableFile]
    stated: Stated
    options: str  # The `options_text` of what decides the rows.
    has_schema: bool
    cells: dict[str, Any]  # The Cell of each column.
    types: dict[str, str]  # The dtypes that the user states, if there is no schema.

    def layout(self, index: int) -> Layout:
        """Returns the layout of one file. The engine asks once, from any thread."""
        raise NotImplementedError

    def under(self, rules: int) -> TextTable:
        """Returns the table as those rules read it."""
        raise NotImplementedError

    def _with(self, **changes: Any) -> TextTable:
        table = object.__new__(type(self))
        vars(table).update(vars(self), **changes)
        return table

    def plan(self, fill_null: Any, limit: _core.SharedLimit | None) -> Plan:
        rules = Choice("csv_rules", RULES, former=FIRST_RULES)
        return Plan("read_text_table", [], self, fill_null, limit, rules)


def has_suffix(path: str, suffix: str) -> bool:
    """A compression's suffix may follow it."""
    return re.search(rf"\.{suffix}(\.\w+)?$", path, re.IGNORECASE) is not None


def are_numbers(cells: Sequence[bytes]) -> bool:
    return any(_core.guess_dtype(cells, mark) in ("int64", "float64") for mark in ".,")


def starts_with_names(rows: Sequence[Row]) -> bool:
    """Whether only the first row is all single words, and none of them comes again below it."""
    first, *others = [row.names for row in rows]
    return (
        len(first) > 1
        and len(others) > 1
        and all(map(str.isidentifier, first))
        and not any(all(map(str.isidentifier, row)) or set(row) & set(first) for row in others)
    )


class Sample:
    """At least `size` bytes of a file's text, and more where its rows are long, up to `most`."""

    def __init__(
        self, file: TableFile, stated: Stated, size: int, most: int, lone_cr: bool | None
    ) -> None:
        """If `lone_cr` is None, a carriage return ends a line only where no newline does."""
        self.file, self.stated, self._most = file, stated, most
        self._read(size)
        _core.check_format(file.path, "csv")
        for encoding, start in _WIDE_ENCODINGS.items():
            if re.match(start, self.text):
                raise file.damaged("it is not UTF-8: pass ", Argument("encoding", encoding))
        skipped = stated.skip_lines or 0
        while not self._has_lines(skipped + 4) and self.read_more():
            pass
        if not self.whole and not self._has_lines(skipped):
            limit = f"{_core.argument_name('skip_lines')} must stay within {most} bytes of "
            raise make_error(ValueError, limit, file.name)
        self.lone_cr = b"\n" not in self.text if lone_cr is None else lone_cr
        self._line_end = re.compile(rb"\r\n?|\n" if self.lone_cr else rb"\n")
        self.start = len(codecs.BOM_UTF8) if self.text.startswith(codecs.BOM_UTF8) else 0
        for _ in range(min(skipped, len(self.text))):
            ending = self._line_end.search(self.text, self.start)
            self.start = ending.end() if ending else len(self.text)

    def _read(self, size: int) -> None:
        self.text = _core.text_head(self.file.path, self.stated.encoding, size)
        self.whole = len(self.text) < size

    def read_more(self) -> bool:
        more = not self.whole and len(self.text) < self._most
        if more:
            self._read(2 * len(self.text))
        return more

    def _has_lines(self, count: int) -> bool:
        return any(self.text.count(ending) >= count for ending in b"\n\r")

    def line_of(self, row: Row) -> int:
        """Returns the number of lines above the row."""
        return len(self._line_end.findall(self.text, 0, row.start))

    def delimiters(self, likeliest_first: str) -> list[str]:
        """Returns the stated delimiter, or else the likeliest and those that the text holds."""
        first, *others = list(self.stated.delimiter or likeliest_first)
        return [first, *(mark for mark in others if mark.encode() in self.text)]

    def rows(self, marks: Marks, start: int | None = None, most: int = SAMPLE_ROWS) -> list[Row]:
        """Returns the first rows that are not blank."""
        start = self.start if start is None else start
        return [Row(*row) for row in _core.split_rows(self.text, start, self.whole, marks, most)]

    def two_delimiters(self, one: str, other: str) -> _core.DataError:
        """Returns the error for a file that two delimiters split equally well."""
        both = f"both {one!r} and {other!r} would split its rows evenly: pass "
        return self.file.damaged(both, Argument("delimiter"))

    def decimal(self, delimiter: str, numbers: Callable[[], dict[str, list[bytes]]]) -> str:
        """Returns the decimal mark. `numbers` gives the cells of the columns that may show it."""
        in_doubt = b"," in self.text or (delimiter == ";" and b"." in self.text)
        if self.stated.decimal or delimiter == "," or not in_doubt:
            return self.stated.decimal or "."
        columns = numbers()

        def marked(mark: bytes) -> dict[str, list[bytes]]:
            return {
                name: [cell for cell in cells if mark in cell]
                for name, cells in columns.items()
                if mark in b"".join(cells) and _core.guess_dtype(cells, mark.decode()) == "float64"
            }

        commas, points = marked(b","), marked(b".")
        grouped = {name: c for name, c in points.items() if all(map(_GROUPED.fullmatch, c))}
        if delimiter == ";" and commas and not points:
            return ","
        if not commas and (len(points) > len(grouped) or delimiter != ";" or not points):
            return "."
        name, cells = next(iter((grouped if delimiter == ";" and grouped else commas).items()))
        raise self.file.damaged(
            f"column {name!r} holds {min(cells).decode()!r}, whose meaning depends on the decimal "
            "mark: pass ",
            Argument("decimal", ","),
            " or ",
            Argument("decimal", "."),
            column=name,
        )

    def layout(
        self,
        marks: Marks,
        start: int,
        width: int,
        *,
        cells: list[int],
        spare: list[int],
        decimal: str,
        empty_rows: EmptyRows,
    ) -> Layout:
        """Adds what the rows from `start` show of the file's quotes."""
        most = _ROWS_WITH_QUOTES if b'"' in self.text else SAMPLE_ROWS
        rows = self.rows(marks, start, most) if marks.quoted else []
        rows = [row for row in rows if row.sound and len(row.cells) == width]
        columns = zip(*(row.cells for row in rows), strict=True)
        # A CSV file of one column has no delimiter that could speak against its quotes.
        trusted = self.stated.quoted or (width == 1 and has_suffix(self.file.location, "csv"))
        return Layout(
            marks,
            start,
            width,
            cells,
            spare,
            decimal,
            empty_rows,
            numbers=[index for index, column in enumerate(columns) if are_numbers(column)],
            longest_row=max((row.end - row.start for row in rows), default=0),
            needs_quotes=any(count != width for count in self._plain_widths(rows, marks)),
            trusts_quotes=bool(trusted),
        )

    def _plain_widths(self, rows: list[Row], marks: Marks) -> Iterable[int]:
        """Yields the cells that each line of these rows would have if quotes were text."""
        for row in rows:
            for line in self._line_end.split(self.text[row.start : row.end]):
                if line.strip():
                    yield line.count(marks.delimiter.encode()) + 1
