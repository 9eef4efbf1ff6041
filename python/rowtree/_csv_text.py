"""The cells of a delimited file, as text."""

from __future__ import annotations

import collections
from collections.abc import Iterator
from typing import Any

import numpy as np

from rowtree._arrow import pyarrow
from rowtree._arrow_files import MOST_ROW_BYTES, SAMPLE_BYTES, LocalFile
from rowtree._csv_layout import Layout


def read_cells(file: LocalFile, layout: Layout) -> Iterator[Any]:
    """Batches with a string column for each place in a row. Their UTF-8 is not yet checked.

    Blank rows are left out. A row with the wrong number of cells is an error, after those before.
    """
    batches = _read_growing(file, layout) if layout.has_rows else iter(())
    done, last = 0, None
    for batch in batches:
        done += batch.num_rows
        # An open quote takes in the rest of the file, so such a row must wait for one after it.
        if last is not None:
            yield last
        last = None
        if layout.quoted and batch.column(layout.width - 1)[-1].as_buffer().to_pybytes().count(
            b"\n"
        ):
            batch, last = batch.slice(0, batch.num_rows - 1), batch.slice(batch.num_rows - 1)
        yield _without_blank_rows(batch)
    if last is not None:
        if not _ends_with_quote(file, layout):
            raise file.damaged(f"row {done - 1}: its quote is never closed: close it, or double it")
        yield last


def sizes_of(cells: Any) -> Any:
    offsets = np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1, 4 * cells.offset)
    return offsets[1:] - offsets[:-1]


def _without_blank_rows(batch: Any) -> Any:
    """A spreadsheet saves an empty row as nothing but delimiters."""
    filled = np.zeros(batch.num_rows, bool)
    for cells in batch.columns:
        filled |= sizes_of(cells) > 0
        if filled.all():
            return batch
    return batch.filter(filled) if batch.num_columns > 1 else batch


def _ends_with_quote(file: LocalFile, layout: Layout) -> bool:
    tail = b""
    with file.open_text(layout.encoding) as stream:
        while block := stream.read(SAMPLE_BYTES):
            tail = block.rstrip() or tail
    return tail.endswith(b'"')


class _RowTooLong(Exception):
    pass


def _read_growing(file: LocalFile, layout: Layout) -> Iterator[Any]:
    """pyarrow needs blocks as long as a row, and holds dozens, so they grow only if they must."""
    done = 0
    for block_bytes in (1 << 20, 8 << 20, MOST_ROW_BYTES):
        seen = 0
        try:
            for batch in _read_blocks(file, layout, block_bytes):
                seen += batch.num_rows
                if seen > done:
                    yield batch.slice(max(batch.num_rows - (seen - done), 0))
                    done = seen
            return
        except _RowTooLong:
            continue
    raise file.damaged(
        f"row {done} passes the limit of {MOST_ROW_BYTES >> 20} MiB: look for a quote that is "
        "never closed"
    )


def _read_blocks(file: LocalFile, layout: Layout, block_bytes: int) -> Iterator[Any]:
    pa, csv = pyarrow(), pyarrow("csv")
    left_out = layout.skip_lines  # pyarrow numbers these among the rows.
    faults: collections.deque[tuple[int, Any]] = collections.deque(maxlen=1)

    def note(row: Any) -> str:
        nonlocal left_out
        if not faults and row.text.strip(layout.delimiter + " \t"):
            faults.append((row.number - left_out - 1, row))
        left_out += 1
        return "skip"

    names = [str(place) for place in range(layout.width)]
    options = (
        csv.ReadOptions(
            use_threads=False, block_size=block_bytes, skip_rows=left_out, column_names=names
        ),
        csv.ParseOptions(
            delimiter=layout.delimiter,
            quote_char='"' if layout.quoted else False,
            newlines_in_values=layout.quoted,
            invalid_row_handler=note,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    with file.open_text(layout.encoding) as stream:
        done = 0
        try:
            for batch in csv.open_csv(stream, *options):
                yield batch.slice(0, faults[0][0] - done) if faults else batch
                done += batch.num_rows
                if faults and faults[0][0] <= done:
                    break
        except pa.ArrowInvalid as error:
            if "straddl" in str(error) or "larger than block size" in str(error):
                raise _RowTooLong from None
            raise
    for number, row in faults:
        raise file.damaged(
            f"row {number} has {row.actual_columns} cells and not {layout.width}, in "
            f"{row.text[:80]!r}: mend it, quote a cell that holds {layout.delimiter!r}, or pass "
            "the right delimiter="
        )
