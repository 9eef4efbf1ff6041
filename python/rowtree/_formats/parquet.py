"""Decoding the row groups of Parquet files, and writing them."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from rowtree._base.extras import pyarrow
from rowtree._formats import int96
from rowtree._formats.arrow import Capsules
from rowtree._formats.arrow_files import TableFile, complaint_of
from rowtree._formats.parquet_footer import Footer, SizeEstimator, open_parquet
from rowtree._formats.parquet_lists import Lists, Unreadable, open_lists
from rowtree._formats.ranges import excerpts_of, open_ranges

_MOST_BATCH_ROWS = 1 << 16
_SMALL_GROUP_BYTES = 3 << 20
_BUFFER_BYTES = 32 << 10  # For each column. Without one, pyarrow loads a whole row group.


class Budget(NamedTuple):
    """How many bytes the reader of one row group may hold."""

    batch: int
    download: int


IN_ORDER = Budget(batch=8 << 20, download=64 << 20)
SHUFFLED = Budget(batch=1 << 20, download=8 << 20)


class RowGroup(NamedTuple):
    file: TableFile
    footer: Footer
    number: int
    decoded_size: int

    def read(
        self,
        fields: Collection[str],
        types: dict[str, str],
        budget: Budget,
        rows: range | None = None,
        excerpt: Any = None,
    ) -> Iterator[Any]:
        """Yields batches of all its rows or of `rows`. Damage leaves a gap to their end.

        `excerpt` is the group's part of a remote file, if that is downloaded already.
        """
        own = self.footer.rows_of(self.number)
        rows, at = own if rows is None else rows, own.start
        fault = "a row group ends early: copy or write the file again"
        with self.file.reading():
            try:
                for batch in self._batches(fields, types, budget, excerpt):
                    end = at + batch.num_rows
                    whole = rows.start <= at and end <= rows.stop
                    yield batch if whole else batch[max(rows.start - at, 0) : rows.stop - at]
                    if (at := end) >= rows.stop:
                        break
            except (pyarrow().ArrowException, OSError) as error:
                fault = complaint_of(error)
        if (lost := rows.stop - max(at, rows.start)) > 0:
            first = rows.stop - lost
            yield self.file.gap(
                f"rows {first} to {rows.stop - 1}: {fault}", rows=lost, record=first
            )

    def _batches(
        self, fields: Collection[str], types: dict[str, str], budget: Budget, excerpt: Any
    ) -> Iterator[Any]:
        opened = (open_lists(self.file, self.footer, self.number, name) for name in fields)
        given = 0
        if lists := {one.field.name: one for one in opened if one}:
            with contextlib.suppress(Unreadable):
                for batch in self._with_lists(lists, fields, types, budget):
                    yield batch
                    given += batch.num_rows
                return
        for batch in self._by_pyarrow(fields, types, budget, excerpt):
            if given < batch.num_rows:
                yield batch[given:] if given else batch
            given = max(given - batch.num_rows, 0)

    def _with_lists(
        self,
        lists: dict[str, Lists],
        fields: Collection[str],
        types: dict[str, str],
        budget: Budget,
    ) -> Iterator[Any]:
        pa, count = pyarrow(), len(self.footer.rows_of(self.number))
        if others := [name for name in fields if name not in lists]:
            batches = self._by_pyarrow(others, types, budget, None)
            parts = ((batch.num_rows, batch.columns, list(batch.schema)) for batch in batches)
        else:
            rows = self._batch_rows(budget)
            parts = ((min(rows, count - first), [], []) for first in range(0, count, rows))
        for rows, columns, schema in parts:
            columns += [one.read(rows) for one in lists.values()]
            schema += [one.field for one in lists.values()]
            yield pa.record_batch(columns, schema=pa.schema(schema))

    def _by_pyarrow(
        self, fields: Collection[str], types: dict[str, str], budget: Budget, excerpt: Any
    ) -> Iterator[Any]:
        batches: Iterator[Any] = self._decode(fields, "us", budget, excerpt)
        if not (times := self.footer.int96.intersection(fields)):
            return batches
        pairs = zip(batches, self._decode(times, "ns", budget, excerpt), strict=False)
        return (int96.settle(self.file, *pair, types) for pair in pairs)

    def _decode(self, fields: Collection[str], unit: str, budget: Budget, source: Any) -> Any:
        pa, leaves = pyarrow(), self.footer.leaves_of(fields)
        if not self.file.remote:
            source = pa.OSFile(self.file.path)  # pyarrow closes it, once its threads are done.
        elif source is None:
            ranges = self.footer.ranges_of(self.number, leaves)
            source = open_ranges(self.file, ranges, budget.download)
        parquet = open_parquet(
            source,
            metadata=self.footer.metadata,
            buffer_size=0 if isinstance(source, pa.Buffer) else _BUFFER_BYTES,
            coerce_int96_timestamp_unit=unit,
        )
        count, rows = len(self.footer.rows_of(self.number)), self._batch_rows(budget)
        # Where there are few row groups, only their columns can be decoded in parallel.
        threads = budget == IN_ORDER and rows < count and not isinstance(source, pa.PythonFile)
        batches = parquet.reader.iter_batches(rows, [self.number], leaves, threads)
        # A reader that has ended frees its pages and dictionaries, for the next one to reuse.
        return batches if rows < count else iter(list(batches))

    def _batch_rows(self, budget: Budget) -> int:
        count = len(self.footer.rows_of(self.number))
        rows = max(budget.batch * count // self.decoded_size, 1)
        # The pages of a small row group take as much memory as its rows, so it is decoded at once.
        rows = min(count if self.decoded_size <= _SMALL_GROUP_BYTES else rows, _MOST_BATCH_ROWS)
        # A power of two, as users' batches often are, which then need no copying.
        return 1 << (rows.bit_length() - 1) if rows < count else rows


def read_rows(file: TableFile, footer: Footer, fields: list[str], rows: range) -> Iterator[Any]:
    """Yields batches and gaps for some rows of a file, with the footer's default schema."""
    footer.check_count(file)
    leaves, sizes = footer.leaves_of(fields), SizeEstimator()
    groups = {
        number: shared
        for number, own in enumerate(map(footer.rows_of, range(footer.metadata.num_row_groups)))
        if (shared := range(max(own.start, rows.start), min(own.stop, rows.stop)))
    }
    ahead = excerpts_of((file, footer.ranges_of(number, leaves)) for number in groups)
    types = dict.fromkeys(footer.int96, "datetime64[ns]")
    for number, shared in groups.items():
        with file.reading():
            group = RowGroup(file, footer, number, sizes.of_group(file, footer, number, leaves))
            excerpt = next(ahead) if file.remote else None
        yield from group.read(fields, types, IN_ORDER, shared, excerpt)


class Writer:
    """One file of a save. Each batch is a row group."""

    def __init__(self, path: bytes, schema: object) -> None:
        pa = pyarrow()
        self._file = pa.OSFile(path, "wb")
        self._writer = pyarrow("parquet").ParquetWriter(
            self._file, pa.schema(Capsules(schema)), write_page_checksum=True
        )

    def write(self, schema: object, array: object) -> None:
        batch = pyarrow().record_batch(Capsules(schema, array))
        self._writer.write_batch(batch, row_group_size=batch.num_rows)

    def close(self) -> None:
        self._writer.close()
        self._file.close()
