"""Parquet files as a list of blocks, with the columns of their folders and their filters."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from rowtree import _core
from rowtree._base.extras import pyarrow
from rowtree._formats import arrow
from rowtree._formats.arrow import Batch, Block, Gap
from rowtree._formats.arrow_files import FileSource, TableFile, options_text, sample_of
from rowtree._formats.hive import Partitions
from rowtree._formats.parquet import IN_ORDER, SHUFFLED, RowGroup
from rowtree._formats.parquet_filter import Filter
from rowtree._formats.parquet_footer import Footer, Footers, SizeEstimator
from rowtree._storage.files import name_of
from rowtree._storage.interface import InputFile

_MOST_SAMPLED_FILES = 256
_MOST_SAMPLED_BYTES = 64 << 20  # Of footers, in memory.


class ParquetSource(FileSource):
    fresh = True

    def __init__(
        self,
        found: list[tuple[InputFile, str]],
        columns: list[str] | None,
        types: dict[str, str],
        row_filter: Filter | None,
        skips: bool,
    ) -> None:
        """`found` has each file with its path below the dataset's top."""
        self._partitions = Partitions([below for _, below in found], types)
        self.stated, self._footers, self._filter = types, Footers(), row_filter
        super().__init__("read_parquet", self._choose(found), columns, skips)
        first = self._footers.of(self.files[0])
        if row_filter and self._drop_misleading_keys(first):
            super().__init__("read_parquet", self._choose(found), columns, skips)
            first = self._footers.of(self.files[0])
        self.schema = first.default_schema
        stored = self._sample_schemas(first)
        self.schemas = tuple(arrow.recast_schema(schema, types) for schema in stored)
        if row_filter:
            self.options = options_text(filters=row_filter.identity)
            self._plan_filter(row_filter, first, stored)

    def _choose(self, found: list[tuple[InputFile, str]]) -> list[InputFile]:
        """Returns the files of the partitions that the filter allows, or else one for its types."""
        partitions = self._partitions
        chosen = self._filter.partitions(partitions) if self._filter else range(partitions.count)
        pairs = list(zip((file for file, _ in found), partitions.of_file, strict=True))
        pairs = [pair for pair in pairs if pair[1] in chosen] or pairs[:1]
        self._partition_of = {name_of(file): partition for file, partition in pairs}
        return [file for file, _ in pairs]

    def _drop_misleading_keys(self, first: Footer) -> bool:
        """A folder `date=2024-05` says nothing of a column `date` in its files that has days."""
        values = self._partitions.values(self._partition_of[self.files[0].location])
        shared = [key for key in values if key in first.schema.names]
        misleading = [key for key in shared if not first.has_only(key, values[key].as_py())]
        for key in misleading:
            del self._partitions.columns[key]
        return bool(misleading)

    def _sample_schemas(self, first: Footer) -> list[Any]:
        """Returns the distinct schemas of some files. A damaged file fails only when it is read."""
        most = min(max(_MOST_SAMPLED_BYTES // first.memory, 2), _MOST_SAMPLED_FILES)
        schemas: list[Any] = []
        for footer in self._footers.try_each(sample_of(self.files, most)):
            if isinstance(footer, Footer) and footer.schema not in schemas:
                schemas.append(footer.schema)
        return list(map(self._with_partitions, schemas))

    def _with_partitions(self, schema: Any) -> Any:
        """A file's own column comes before a folder of the same name."""
        names = set(schema.names)
        added = [field for field in self._partitions.fields if field.name not in names]
        return pyarrow().schema([*schema, *added])

    def _plan_filter(self, row_filter: Filter, first: Footer, schemas: list[Any]) -> None:
        self._tested = tested = row_filter.schema_in(schemas)
        self._chosen = chosen = row_filter.partitions(self._partitions, tested)
        kept = [file for file in self.files if self._partition_of[file.location] in chosen]
        self.files = kept or self.files[:1]
        self.files_of_blocks = len(self.files)
        if kept and not set(tested.names) & set(first.schema.names):
            self._filter = None  # The folders have settled it.

    def size(self) -> int | None:
        if self._filter:
            return None
        return sum(footer.metadata.num_rows for footer in self._footers.of_each(self.files))

    def list_blocks(self, first: int, end: int) -> Iterator[tuple[Any, list[Block]]]:
        files, sizes = self.files[first:end], SizeEstimator()
        for file, footer in zip(files, self._footers.of_each(files), strict=True):
            with file.reading():
                leaves = footer.leaves_of(self._fields_used(footer))
                blocks = [
                    self._block(footer, group, leaves, sizes.of_group(file, footer, group, leaves))
                    for group in self._groups_to_read(file, footer)
                    if footer.rows_of(group)
                ]
            yield file.path, blocks
            footer.check_count(file)

    def _fields_used(self, footer: Footer) -> list[str]:
        """Returns the top-level fields that hold the columns, or that the filter tests."""
        if self.columns is None:
            return list(footer.schema.names)
        dotted = [name.split(".") for name in self.columns]
        tops = [".".join(parts[: end + 1]) for parts in dotted for end in range(len(parts))]
        return [*tops, *self._tested.names] if self._filter else tops

    def _groups_to_read(self, file: TableFile, footer: Footer) -> list[int]:
        groups = list(range(footer.metadata.num_row_groups))
        if not self._filter:
            return groups
        if self._partition_of[file.location] not in self._chosen:
            return []
        allowed = self._filter.row_groups(footer, self._constants(file, footer))
        return groups if allowed is None else allowed

    def _block(self, footer: Footer, group: int, leaves: list[int], decoded_size: int) -> Block:
        ranges, rows = footer.ranges_of(group, leaves), footer.rows_of(group)
        offset, size = min(ranges, default=(0, 0))[0], sum(size for _, size in ranges)
        count = None if self._filter else len(rows)
        return Block(group, offset, size, decoded_size, count, rows.start)

    def _constants(self, file: TableFile, footer: Footer) -> dict[str, Any]:
        values = self._partitions.values(self._partition_of[file.location])
        return {key: value for key, value in values.items() if key not in footer.schema.names}

    def read_block(
        self, index: int, number: int, decoded_size: int, fields: list[str], shuffled: bool
    ) -> Iterator[Any]:
        file = self.files[index]
        footer = self._footers.of(file)
        needed = list(dict.fromkeys([*fields, *self._tested.names])) if self._filter else fields
        constants = self._constants(file, footer)
        self.check_names(file, [*footer.schema.names, *constants], needed)
        constants = {key: value for key, value in constants.items() if key in needed}

        yield file.name
        rows = footer.rows_of(number)
        at, row_bytes = rows.start, max(decoded_size // len(rows), 1)
        group = RowGroup(file, footer, number, decoded_size)
        for batch in group.read(needed, self.stated, SHUFFLED if shuffled else IN_ORDER):
            if isinstance(batch, Gap):
                yield batch
                continue
            count, kept = batch.num_rows, None
            if constants:
                batch = _with_constants(batch, constants)
            if self._filter:
                batch, kept = self._filtered(self._filter, file, batch, fields)
            yield Batch(arrow.recast(batch, self.stated), at, row_bytes, kept, count)
            at += count

    def _filtered(
        self, row_filter: Filter, file: TableFile, batch: Any, fields: list[str]
    ) -> tuple[Any, Any]:
        try:
            kept = row_filter.rows(batch, self._tested)
        except pyarrow().ArrowException as error:
            option = _core.argument_name("filters")
            fault = f"{option} do not fit its columns ({error}): use filter() on the rows instead"
            raise file.damaged(fault) from error
        batch = batch.select(fields)
        return batch if len(kept) == batch.num_rows else _take(batch, kept), kept


def _take(batch: Any, rows: Any) -> Any:
    pa = pyarrow()
    try:
        return batch.take(rows)
    except pa.ArrowNotImplementedError:  # It cannot take from views of text.
        slices = [batch[:0], *(batch.slice(row, 1) for row in rows.tolist())]
        columns = [
            pa.concat_arrays(list(parts))
            for parts in zip(*(one.columns for one in slices), strict=True)
        ]
        return pa.record_batch(columns, schema=batch.schema)


def _with_constants(batch: Any, constants: dict[str, Any]) -> Any:
    pa = pyarrow()
    added = [pa.repeat(value, batch.num_rows) for value in constants.values()]
    fields = [pa.field(key, value.type) for key, value in constants.items()]
    return pa.record_batch([*batch.columns, *added], schema=pa.schema([*batch.schema, *fields]))
