"""CSV files as typed columns. The first file with rows gives the names and the dtypes."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections import Counter

from rowtree import _core
from rowtree._base.errors import Argument, make_error
from rowtree._formats.arrow_files import TableFile, options_text, unknown_type
from rowtree._formats.csv_layout import Heading, Sniffer
from rowtree._formats.text_sample import (
    FIRST_RULES,
    RULES,
    EmptyRows,
    Layout,
    Sample,
    Stated,
    TextTable,
)
from rowtree._formats.text_types import Cell

SAMPLE_BYTES = 1 << 20
_MOST_ROW_BYTES = 64 << 20


class _Head:
    """The first rows of one file."""

    def __init__(self, sample: Sample, heading: Heading) -> None:
        self.sample, self.heading = sample, heading
        self.indices = {name: index for index, name in enumerate(heading.names)}

    @property
    def has_rows(self) -> bool:
        return not self.sample.whole or bool(self.sample.text[self.heading.start :].strip(b"\r\n"))

    def cells(self, names: list[str]) -> dict[str, list[bytes]]:
        sample, (marks, _, width, start) = self.sample, self.heading
        indices = [self.indices[name] for name in names]
        while indices:
            cells, end = _core.split_columns(
                sample.text, start, sample.whole, marks, width, indices
            )
            if end - start > SAMPLE_BYTES // 2 or not sample.read_more():
                return dict(zip(names, cells, strict=True))
        return {}

    def decimal(self, dtypes: dict[str, str]) -> str:
        numbers = [name for name in dtypes if dtypes[name].startswith(("int", "uint", "float"))]
        return self.sample.decimal(self.heading.marks.delimiter, lambda: self.cells(numbers))


class CsvTable(TextTable):
    has_schema = False
    empty_rows = EmptyRows.INNER

    def __init__(
        self,
        files: list[TableFile],
        columns: list[str] | None,
        types: dict[str, str],
        names: list[str] | None,
        stated: Stated,
        rules: int = RULES,
    ) -> None:
        self.files, self.types, self.stated = files, types, stated
        self._columns, self._names, self._rules = columns, names, rules
        self.options = options_text(
            delimiter=stated.delimiter,
            header=stated.header,
            skip_lines=stated.skip_lines,
            encoding=stated.encoding,
            quoted=stated.quoted is not False,
            decimal=stated.decimal,
            names=names,
        )
        head = self._first_head()
        known = head.heading.names
        if unknown := [name for name in types if name not in head.indices]:
            raise unknown_type(unknown[0], known)
        if unknown := [name for name in columns or () if name not in head.indices]:
            what = f"there is no column {unknown[0]!r}: the columns are {known}"
            raise make_error(ValueError, what, column=unknown[0])
        if len(set(columns or ())) < len(columns or ()):
            raise ValueError(f"{_core.argument_name('columns')} repeats a name: {columns}")
        sample = head.cells([name for name in columns or known if name not in types])
        # A delimiter at the end of each line makes a column with no name and no cells.
        self._spare = {
            name
            for name, cell in zip(known, head.heading.header or known, strict=True)
            if not (cell or columns or name in types or any(sample[name]))
        }
        wanted = [name for name in columns or known if name not in self._spare]
        mark = head.decimal({name: types.get(name, "float64") for name in wanted})
        self.cells = {
            name: Cell(types.get(name) or _core.guess_dtype(sample[name], mark)) for name in wanted
        }

    def under(self, rules: int) -> TextTable:
        if rules == self._rules:
            return self
        build = functools.partial(type(self), self.files, self._columns, self.types, self._names)
        table = build(self.stated, rules)
        # A title that those rules skipped unasked may now need skip_lines, which their states lack.
        if self.stated.skip_lines:
            with contextlib.suppress(ValueError, _core.DataError):
                unasked = build(dataclasses.replace(self.stated, skip_lines=None), rules)
                if unasked._first_head().heading == table._first_head().heading:
                    table.options = unasked.options
        return table

    def _first_head(self) -> _Head:
        """Returns that of the first file that has rows, or else of the first with a header."""
        found = None
        for file in self.files:
            if (head := self._head(file)).heading.width:
                if head.has_rows:
                    return head
                found = found or head
        if not found:
            raise self.files[0].damaged("it is empty: a CSV file needs at least its header")
        return found

    def _head(self, file: TableFile) -> _Head:
        sample = Sample(file, self.stated, SAMPLE_BYTES, _MOST_ROW_BYTES, lone_cr=True)
        heading = Sniffer(sample, self._names, self._rules).heading()
        for name, count in Counter(heading.names).items():
            if count > 1 and name in (self._columns or [name]):
                raise file.damaged(
                    f"{count} columns are named {name!r}: leave them out with ",
                    Argument("columns"),
                    ", or pass ",
                    Argument("header", True),
                    " and new ",
                    Argument("names"),
                    column=name,
                )
        found = self._columns and set(self._columns) <= set(heading.names)
        if (
            not found
            and "\ufffd" in "".join(heading.names)
            and "\ufffd".encode() not in sample.text
        ):
            raise file.damaged(
                f"its header is not {self.stated.encoding.upper()}: pass the file's encoding, "
                "such as ",
                Argument("encoding", "cp1252"),
            )
        return _Head(sample, heading)

    def layout(self, index: int) -> Layout:
        head = self._head(self.files[index])
        marks, _, width, start = head.heading
        if not width:  # It has no rows, so any cell will do for each column.
            head.indices, width, start = dict.fromkeys(self.cells, 0), 1, len(head.sample.text)
        self._check_names(head)
        layout = head.sample.layout(
            marks,
            start,
            width,
            cells=[head.indices[name] for name in self.cells],
            spare=[index for name, index in head.indices.items() if name in self._spare],
            decimal=head.decimal({name: cell.dtype for name, cell in self.cells.items()}),
            empty_rows=self.empty_rows,
        )
        if self._rules == FIRST_RULES and self.empty_rows != EmptyRows.ALL:
            return layout._replace(empty_rows=EmptyRows.NONE_EVEN_QUOTED, trusts_quotes=True)
        return layout

    def _check_names(self, head: _Head) -> None:
        """Refuses a file that lacks a wanted column, or has one that would be dropped unasked."""
        names = [name for name in head.indices if name not in self._spare]
        if missing := [name for name in self.cells if name not in head.indices]:
            column, what = missing[0], f"it has no column {missing[0]!r}, but {names}"
        elif not self._columns and (extra := [name for name in names if name not in self.cells]):
            column, what = extra[0], f"it has a column {extra[0]!r} that the first file lacks"
        else:
            return
        raise head.sample.file.damaged(
            what, ": pass the ", Argument("columns"), " that all files have", column=column
        )
