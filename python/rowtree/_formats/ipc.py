"""Arrow IPC files, which are Feather version 2, and IPC streams."""

from __future__ import annotations

import functools
import itertools
import os
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from rowtree import _core
from rowtree._base.errors import Message, make_error
from rowtree._base.extras import pyarrow
from rowtree._formats import arrow
from rowtree._formats.arrow import Batch, Block, Gap
from rowtree._formats.arrow_files import FileSource, TableFile, complaint_of, sample_of
from rowtree._formats.ranges import Range, excerpt_of, open_ranges, tails_of
from rowtree._storage.interface import InputFile

_MAGIC = b"ARROW1"  # A file has it at both ends, and a stream lacks it.
_PADDED_MAGIC_BYTES = 8
# The codecs that may wrap a whole file: the suffix, the first bytes and pyarrow's name.
_CODECS = (
    (b".gz", b"\x1f\x8b", "gzip"),
    (b".bz2", b"BZh", "bz2"),
    (b".zst", b"\x28\xb5\x2f\xfd", "zstd"),
    (b".lz4", b"\x04\x22\x4d\x18", "lz4"),
)
_ASSUMED_RATIO = 4  # Of decoded to stored bytes, where they are compressed.
_BLOCK_BYTES = 2 << 20  # A block has batches until it is this large.
_MOST_SAMPLED_FILES = 16
_MOST_MAPPED_FILES = 16_384  # Linux gives a process about 65,000 mappings.
_DOWNLOAD_BYTES = {False: 64 << 20, True: 8 << 20}  # By whether it is shuffled.
_MOST_SHUFFLED_BYTES = 768 << 20
_MOST_OPEN_BLOCKS = 32


def _field_of(flat: Any, table: int, index: int) -> int | None:
    """Returns where a field of a FlatBuffers table points, or None if it is absent."""
    fields = table - struct.unpack_from("<i", flat, table)[0]
    if (entry := 4 + 2 * index) >= struct.unpack_from("<H", flat, fields)[0]:
        return None
    at = table + struct.unpack_from("<H", flat, fields + entry)[0]
    return None if at == table else int(at + struct.unpack_from("<I", flat, at)[0])


def _is_compressed(message: Any) -> bool:
    """In Message.fbs, a Message's field 2 is its header, and a RecordBatch's 3 is its codec."""
    flat = memoryview(message.metadata)
    header = _field_of(flat, struct.unpack_from("<I", flat)[0], 2)
    return header is not None and _field_of(flat, header, 3) is not None


class _Contents(NamedTuple):
    """Where the parts of an IPC file are. pyarrow does not tell, so this reads File.fbs's form."""

    shared: list[Range]  # The footer and the dictionaries, which every batch needs.
    batches: list[Range]

    @staticmethod
    def of(tail: Any) -> _Contents | None:
        """Returns None for a stream, and for a file whose footer is lost."""
        view, end = memoryview(tail).cast("B"), len(tail) - len(_MAGIC) - 4
        if end < _PADDED_MAGIC_BYTES or view[-len(_MAGIC) :] != _MAGIC:
            return None

        def ranges(index: int) -> list[Range]:
            if (at := _field_of(flat, struct.unpack_from("<I", flat)[0], index)) is None:
                return []
            listed = flat[at + 4 :][: 24 * struct.unpack_from("<I", flat, at)[0]]
            blocks = struct.iter_unpack("<qi4xq", listed)
            return [(offset, header + body) for offset, header, body in blocks]

        start = max(end - struct.unpack_from("<i", view, end)[0], 0)
        flat = view[start:end]
        try:
            return _Contents([(start, len(tail) - start), *ranges(2)], ranges(3))
        except struct.error:
            return None

    def runs(self) -> dict[int, list[Range]]:
        """Returns the batches of each block, by the number of its first."""
        runs: dict[int, list[Range]] = {}
        size = _BLOCK_BYTES
        for number, batch in enumerate(self.batches):
            if size >= _BLOCK_BYTES:
                run, size = runs.setdefault(number, []), 0
            run.append(batch)
            size += batch[1]
        return runs


def _codec_of(head: bytes) -> str | None:
    return next((codec for _, magic, codec in _CODECS if head.startswith(magic)), None)


def _open_stream(file: TableFile, budget: int) -> tuple[Any, bool]:
    """Returns the IPC stream that a file is or holds, and whether the whole is compressed."""
    pa = pyarrow()
    raw = open_ranges(file, [(0, file.size)], budget) if file.remote else pa.OSFile(file.path)
    raw = pa.BufferReader(raw) if isinstance(raw, pa.Buffer) else raw
    head = raw.read(_PADDED_MAGIC_BYTES)
    raw.seek(0)
    if head.startswith(b"FEA1"):
        raise file.damaged("it is Feather version 1: write it again, as version 2")
    if head.startswith(_MAGIC):
        raise pa.ArrowInvalid("its footer is lost, as when a file is cut short")
    if (codec := _codec_of(head)) is None:
        return raw, False
    stream = pa.CompressedInputStream(raw, codec)
    if (head := stream.read(_PADDED_MAGIC_BYTES)).startswith(_MAGIC):
        return stream, True
    return pa.PythonFile(_Rewound(head, stream), "r"), True


class _Rewound:
    """A stream with the bytes that were read from it put back."""

    closed = False

    def __init__(self, head: bytes, stream: Any) -> None:
        self._head, self._stream = head, stream

    def read(self, size: int) -> bytes:
        head, self._head = self._head[:size], self._head[size:]
        return head + bytes(self._stream.read(size - len(head)))

    def close(self) -> None:
        self.closed = True


def _check(batch: Any) -> Any:
    """Returns the batch, or raises if its offsets are out of bounds. It does not read the text."""
    batch.validate()
    for column in batch.columns:
        column.view(_as_binary(column.type)).validate(full=True)
    return batch


def _as_binary(kind: Any) -> Any:
    pa = pyarrow()
    if pa.types.is_struct(kind):
        return pa.struct(field.with_type(_as_binary(field.type)) for field in kind)
    if type(kind) in (pa.ListType, pa.LargeListType):
        make = pa.list_ if type(kind) is pa.ListType else pa.large_list
        return make(_as_binary(kind.value_type))
    if pa.types.is_string(kind):
        return pa.binary()
    return pa.large_binary() if pa.types.is_large_string(kind) else kind


class IpcSource(FileSource):
    """It is indexed if all files are local and uncompressed. Either way they have blocks."""

    def __init__(
        self, files: list[InputFile], columns: list[str] | None, types: dict[str, str], skips: bool
    ) -> None:
        super().__init__("read_arrow", files, columns, skips)
        self.stated = types
        self._contents: dict[str, tuple[list[Range], dict[int, list[Range]]]] = {}
        schemas = [self._schema_of(self.files[0])]
        for file in sample_of(self.files, _MOST_SAMPLED_FILES)[1:]:
            try:
                schema = self._schema_of(file)
            except _core.DataError:  # It fails when it is read.
                continue
            schemas += [] if schema in schemas else [schema]
        self.schema = schemas[0]
        self.schemas = tuple(arrow.recast_schema(schema, types) for schema in schemas)
        local = len(files) <= _MOST_MAPPED_FILES and not any(file.remote for file in self.files)
        self.indexed = local and not any(map(self._is_compressed, self.files))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_contents": {}}  # Local files are found again, and may differ.

    def _schema_of(self, file: TableFile) -> Any:
        with file.reading("arrow"):
            tail = next(tails_of([file], _MAGIC))
            if _Contents.of(tail):
                return pyarrow().ipc.open_file(tail).schema
            return pyarrow().ipc.open_stream(_open_stream(file, 0)[0]).schema

    def _is_compressed(self, file: TableFile) -> bool:
        """Tells by the first batch. A damaged file fails when it is read."""
        ipc = pyarrow().ipc
        try:
            with file.reading():
                if contents := _Contents.of(next(tails_of([file], _MAGIC))):
                    first = contents.batches[:1]
                    whole = excerpt_of(file, first)
                    return any(_is_compressed(ipc.read_message(whole[at:])) for at, _ in first)
                stream, packed = _open_stream(file, 0)
                messages = () if packed else ipc.MessageReader.open_stream(stream)
                batches = (one for one in messages if one.type == "record batch")
                return packed or any(map(_is_compressed, itertools.islice(batches, 1)))
        except (_core.DataError, EOFError):
            return False

    @functools.cached_property
    def _ratio(self) -> int:
        return _ASSUMED_RATIO if self._is_compressed(self.files[0]) else 1

    def open(self, fields: list[str], purpose: str) -> Iterator[Any]:
        """Maps the files. Each run of sound batches is one stream."""
        for file in self.files:
            yield file.name
            with file.reading("arrow"):
                whole = excerpt_of(file, [])
                if _Contents.of(whole):
                    reader = pyarrow().ipc.open_file(whole)
                    batches = map(reader.get_batch, range(reader.num_record_batches))
                else:
                    _open_stream(file, 0)  # This tells what is wrong with other files.
                    batches = reader = pyarrow().ipc.open_stream(whole)
            self.check_names(file, reader.schema.names, fields)
            checked = (item for item, _ in self._checked(file, batches, fields))
            for is_gap, run in itertools.groupby(checked, lambda item: isinstance(item, Gap)):
                items = list(run)
                yield from items if is_gap else [pyarrow().Table.from_batches(items)]

    def _checked(
        self, file: TableFile, batches: Iterator[Any], fields: list[str]
    ) -> Iterator[tuple[Any, int]]:
        """Yields the batches with these fields, or gaps, and the size of each with all fields."""
        pa = pyarrow()
        for number in itertools.count():
            batch = None
            try:
                if (batch := next(batches, None)) is None:
                    break
                size = batch.get_total_buffer_size()
                yield arrow.recast(_check(batch.select(fields)), self.stated), size
            except (pa.ArrowException, OSError) as error:
                rows = 1 if batch is None else max(batch.num_rows, 1)
                lost = " (the batches after it may be lost too)" * (batch is None and self.skips)
                gap = file.gap(f"batch {number}: {complaint_of(error)}{lost}", rows=rows)
                if not self.skips:
                    raise make_error(_core.DataError, gap.why) from error
                yield gap, 0
                if batch is None and not isinstance(batches, map):
                    break
        file.check_unchanged()

    def list_blocks(self, first: int, end: int) -> Iterator[tuple[Any, list[Block]]]:
        files = self.files[first:end]
        for file, tail in zip(files, tails_of(files, _MAGIC), strict=True):
            with file.reading():
                contents = _Contents.of(tail)
            if contents is None:
                yield file.path, [Block(0, 0, file.size, file.size * self._ratio, None, 0)]
                continue
            runs, blocks = contents.runs(), []
            self._contents[file.location] = contents.shared, runs
            for number, run in runs.items():
                size, first_row = sum(size for _, size in run), None if number else 0
                blocks.append(Block(number, run[0][0], size, size * self._ratio, None, first_row))
            yield file.path, blocks

    def read_block(
        self, index: int, number: int, decoded_size: int, fields: list[str], shuffled: bool
    ) -> Iterator[Any]:
        file, pa = self.files[index], pyarrow()
        with file.reading("arrow"):
            if contents := self._contents.get(file.location):
                shared, run = contents[0], contents[1][number]
                source = excerpt_of(file, shared + run) if file.remote else pa.OSFile(file.path)
                reader = pa.ipc.open_file(source)
                batches: Any = map(reader.get_batch, range(number, number + len(run)))
            else:
                stream, packed = _open_stream(file, _DOWNLOAD_BYTES[shuffled])
                reader = pa.ipc.open_stream(stream)
                batches = _then_drain(reader, stream) if packed else reader
        self.check_names(file, reader.schema.names, fields)
        yield Message(file.name, f", block {number}") if number else file.name
        for batch, size in self._checked(file, batches, fields):
            if isinstance(batch, Gap):
                yield batch
            elif batch.num_rows:
                if shuffled:
                    self._check_can_mix(file, size)
                yield Batch(batch, row_bytes=max(size // batch.num_rows, 1))

    def _check_can_mix(self, file: TableFile, batch_bytes: int) -> None:
        """pyarrow decodes a batch whole, and a shuffle holds one of each block that is open."""
        if batch_bytes * _MOST_OPEN_BLOCKS <= _MOST_SHUFFLED_BYTES:
            return
        if sum(file.size for file in self.files) * self._ratio > _MOST_SHUFFLED_BYTES:
            raise make_error(
                ValueError,
                file.name,
                f" has a batch of {batch_bytes >> 20} MiB, and a shuffle cannot hold many such: ",
                "save() the rows as .arrow files and shuffle those, or give a buffer_size",
            )


def _then_drain(reader: Any, stream: Any) -> Iterator[Any]:
    """A codec checks its checksum only at the end."""
    yield from reader
    while stream.read(_BLOCK_BYTES):
        pass


class Writer:
    """One file of a save. Its batches are small, since a block has whole ones."""

    def __init__(self, path: bytes, schema: object) -> None:
        pa, suffix = pyarrow(), os.path.splitext(path)[1].lower()
        self._file = pa.OSFile(path, "wb")
        if codec := next((codec for known, _, codec in _CODECS if known == suffix), None):
            self._file = pa.CompressedOutputStream(self._file, codec)
        self._writer = pa.ipc.new_file(self._file, pa.schema(arrow.Capsules(schema)))

    def write(self, schema: object, array: object) -> None:
        batch = pyarrow().record_batch(arrow.Capsules(schema, array))
        rows = max(batch.num_rows * _BLOCK_BYTES // max(batch.nbytes, 1), 1)
        for first in range(0, batch.num_rows, rows):
            self._writer.write_batch(batch.slice(first, rows))

    def close(self) -> None:
        self._writer.close()
        self._file.close()
