"""What the footers of Parquet files say, and how large their row groups are once decoded."""

from __future__ import annotations

import collections
import contextlib
import itertools
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from rowtree import _core
from rowtree._base.extras import pyarrow
from rowtree._formats.arrow_files import TableFile
from rowtree._formats.ranges import Range, excerpt_of, tails_of

_CACHE_BYTES = 128 << 20
_CHUNK_SLACK = 100  # Old writers left a page's header out of a chunk's size. pyarrow adds this.
_PAGE_HEADER_BYTES = 48  # That of a dictionary has at most six integers.


def open_parquet(source: Any, **options: Any) -> Any:
    return pyarrow("parquet").ParquetFile(
        source, pre_buffer=False, page_checksum_verification=True, **options
    )


class Footer:
    def __init__(self, source: Any) -> None:
        parquet = open_parquet(source)
        self.metadata = metadata = parquet.metadata
        self.schema = self.default_schema = parquet.schema_arrow
        self._tops = [path[0] for path in parquet.reader.column_paths]
        self._counts = [metadata.row_group(at).num_rows for at in range(metadata.num_row_groups)]
        self.starts = list(itertools.accumulate(self._counts, initial=0))  # Of its row groups.
        # These are the top-level fields with INT96 times, which `schema` has in microseconds.
        leaves = zip(self._tops, parquet.schema, strict=True)
        self.int96 = {top for top, leaf in leaves if leaf.physical_type == "INT96"}
        if self.int96:
            micros = open_parquet(source, metadata=metadata, coerce_int96_timestamp_unit="us")
            self.schema = micros.schema_arrow

    @property
    def memory(self) -> int:
        """About how many bytes it takes."""
        return int(self.metadata.serialized_size) + 1500 * len(self._tops) * len(self.starts)

    def leaves_of(self, fields: Collection[str]) -> list[int]:
        """Returns indices, since pyarrow would take the dots in a name for steps into a struct."""
        wanted = set(fields)
        return [leaf for leaf, top in enumerate(self._tops) if top in wanted]

    def rows_of(self, group: int) -> range:
        return range(self.starts[group], self.starts[group + 1])

    def chunks_of(self, group: int, leaves: list[int]) -> list[Any]:
        """Returns these columns' metadata. It leaves out damaged ones, which reading reports."""
        about = self.metadata.row_group(group)
        chunks = (_core.parquet_column_chunk(about, leaf) for leaf in leaves)
        return [chunk for chunk in chunks if chunk is not None]

    def ranges_of(self, group: int, leaves: list[int]) -> list[Range]:
        """Returns the bytes of the file that hold these columns of a row group."""
        chunks = self.chunks_of(group, leaves)
        return [(start_of(one), one.total_compressed_size + _CHUNK_SLACK) for one in chunks]

    def has_only(self, field: str, value: Any) -> bool:
        """Returns whether the statistics show that a column has no value but this one."""
        groups, leaves = range(self.metadata.num_row_groups), self.leaves_of([field])
        found = [chunk.statistics for group in groups for chunk in self.chunks_of(group, leaves)]
        return bool(found) and all(
            ends is not None and str(ends.min) == str(ends.max) == str(value) for ends in found
        )

    def as_file(self) -> Any:
        """Returns a buffer with a Parquet file of nothing but this footer."""
        sink = pyarrow().BufferOutputStream()
        self.metadata.write_metadata_file(sink)
        return sink.getvalue()

    def check_count(self, file: TableFile) -> None:
        if (held := self.starts[-1]) != (stated := self.metadata.num_rows):
            raise file.damaged(f"it has {held} rows and claims {stated}: copy or write it again")


def start_of(chunk: Any) -> int:
    start = chunk.data_page_offset
    has_dictionary = chunk.has_dictionary_page and 0 < chunk.dictionary_page_offset < start
    return int(chunk.dictionary_page_offset if has_dictionary else start)


class Footers:
    """Keeps the footers that were read last, within a limit. Any thread may use it.

    It has no lock, which a fork could leave locked. A race at worst reads a footer twice.
    """

    def __init__(self) -> None:
        self._kept: collections.OrderedDict[TableFile, Footer] = collections.OrderedDict()
        self._bytes = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Footers, ()

    def of(self, file: TableFile) -> Footer:
        return next(self.of_each([file]))

    def of_each(self, files: Sequence[TableFile]) -> Iterator[Footer]:
        for footer in self.try_each(files):
            if not isinstance(footer, Footer):
                raise footer
            yield footer

    def try_each(self, files: Sequence[TableFile]) -> Iterator[Footer | _core.DataError]:
        """Yields each file's footer, or why it is unreadable. It downloads many at once."""
        known = [self._kept.get(file) for file in files]
        missing = [file for file, kept in zip(files, known, strict=True) if not kept]
        tails = tails_of([file for file in missing if file.remote], b"PAR1")
        for file, footer in zip(files, known, strict=True):
            source = next(tails) if file.remote and not footer else None
            try:
                with file.reading("parquet"):  # pyarrow closes the file when it is done with it.
                    found = footer or Footer(source if file.remote else pyarrow().OSFile(file.path))
            except _core.DataError as damage:
                yield damage
                continue
            if not footer:
                self._keep(file, found)
            yield found

    def _keep(self, file: TableFile, footer: Footer) -> None:
        if self._kept.setdefault(file, footer) is footer:
            self._bytes += footer.memory
        with contextlib.suppress(KeyError):
            while self._bytes > _CACHE_BYTES and len(self._kept) > 1:
                self._bytes -= self._kept.popitem(last=False)[1].memory


class SizeEstimator:
    """Estimates decoded sizes. It assumes that dictionaries of one column and size are alike."""

    def __init__(self) -> None:
        self._entry_bytes: dict[tuple[str, int], float] = {}

    def of_group(self, file: TableFile, footer: Footer, group: int, leaves: list[int]) -> int:
        about, total = footer.metadata.row_group(group), 0
        for chunk in footer.chunks_of(group, leaves):
            values = chunk.num_values
            width: float = 8 if values == about.num_rows else 16  # In lists, with their levels.
            if chunk.physical_type.endswith("BYTE_ARRAY") and values > 0:
                width += self._text_bytes(file, chunk)
            total += int(max(chunk.total_uncompressed_size, width * values))
        return max(total, int(about.num_rows))

    def _text_bytes(self, file: TableFile, chunk: Any) -> float:
        """Returns the size of a value, where the file stores repeated text only once."""
        start, stored = start_of(chunk), chunk.total_compressed_size
        packed = chunk.data_page_offset - start  # This is the dictionary.
        if packed <= 0 < stored:
            shared = any(
                "DICTIONARY" in how or how == "DELTA_BYTE_ARRAY" for how in chunk.encodings
            )
            ends = chunk.statistics if shared else None
            if ends is not None and ends.has_min_max:
                return min(len(ends.min_raw), len(ends.max_raw))
            return 0
        # Indices of so many bits tell about so many entries apart. Long runs make it seem fewer.
        bits = 8 * (stored - packed) / chunk.num_values
        entries = min(2 ** min(max(bits, 0), 32), chunk.num_values)
        guess = float(max(chunk.total_uncompressed_size - (stored - packed), 0) / entries)
        if guess * chunk.num_values <= max(2 * chunk.total_uncompressed_size, 1 << 20):
            return guess
        key = chunk.path_in_schema, int(guess).bit_length()
        if key not in self._entry_bytes:
            page = excerpt_of(file, [(start, _PAGE_HEADER_BYTES)])
            header = bytes(memoryview(page)[start : start + _PAGE_HEADER_BYTES])
            self._entry_bytes[key] = _mean_entry_bytes(header) or guess
        return self._entry_bytes[key]


def _mean_entry_bytes(header: bytes) -> float | None:
    """Reads a dictionary's PageHeader, in Thrift's compact protocol. It is None if that is damaged.

    Its field 2 is the uncompressed size, and field 7 is a struct that starts with the count.
    """
    integer, struct = 5, 12
    data, numbers, field = iter(header), {}, 0
    for tag in data:
        field += tag >> 4
        if tag & 15 == struct and field == 7:
            continue
        if tag & 15 != integer:
            break
        zigzag = 0
        for place, byte in enumerate(data):
            zigzag |= (byte & 127) << (7 * place)
            if byte < 128:
                break
        numbers[field] = zigzag >> 1
        if field > 7:
            return numbers.get(2, 0) / max(numbers[field], 1)
    return None
