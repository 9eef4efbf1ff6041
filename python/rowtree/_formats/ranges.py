"""Downloading just the parts of a remote file that pyarrow will ask for."""

from __future__ import annotations

import bisect
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from rowtree import _core
from rowtree._base.extras import pyarrow
from rowtree._formats.arrow_files import TableFile

Range: TypeAlias = tuple[int, int]  # An offset and a size.

_TAIL_BYTES = 64 << 10  # What pyarrow reads first, in the hope that it holds the footer.
_LEAST_PIECE_BYTES = 512 << 10
_MOST_PIECE_BYTES = 8 << 20


def excerpts_of(wanted: Iterable[tuple[TableFile, list[Range]]]) -> Iterator[Any]:
    """Yields a pyarrow buffer for each file, as large as it, but with only its ranges filled.

    A local file is mapped whole.
    """
    excerpts, waiting = _core.Excerpts(), 0

    def take() -> Any:  # pyarrow aborts at the null address of an empty file.
        return pyarrow().py_buffer(memoryview(excerpts.take()) or b"")

    for file, ranges in wanted:
        while not excerpts.has_room():
            waiting -= 1
            yield take()
        excerpts.add(file.path, ranges)
        waiting += 1
    for _ in range(waiting):
        yield take()


def excerpt_of(file: TableFile, ranges: list[Range]) -> Any:
    return next(excerpts_of([(file, ranges)]))


def tails_of(files: Sequence[TableFile], magic: bytes) -> Iterator[Any]:
    """Yields an excerpt of each file that holds its footer, which its size and `magic` follow."""

    def last(file: TableFile, size: int) -> list[Range]:
        return [(max(file.size - size, 0), size)]

    tails = excerpts_of((file, last(file, _TAIL_BYTES)) for file in files)
    for file, tail in zip(files, tails, strict=True):
        end = bytes(memoryview(tail)[-len(magic) - 4 :])
        size = int.from_bytes(end[:4], "little") + len(end)
        is_short = end.endswith(magic) and _TAIL_BYTES < size <= len(tail)
        yield excerpt_of(file, last(file, size)) if is_short else tail


def open_ranges(file: TableFile, ranges: list[Range], budget: int) -> Any:
    """Returns a source for pyarrow, which must read only `ranges`, and each from its start on.

    It holds about `budget` bytes at most, or two pieces of each range if that is more.
    """
    total = sum(size for _, size in ranges)
    if total <= budget:
        return excerpt_of(file, ranges)
    return pyarrow().PythonFile(_StreamedRanges(file, ranges, budget / total), "r")


class _StreamedRanges(io.RawIOBase):
    """Short ranges are downloaded together at the start, and long ones as they are read."""

    def __init__(self, file: TableFile, ranges: list[Range], share: float) -> None:
        self._size, self._offset = file.size, 0
        ranges = sorted(ranges)
        self._starts = [start for start, _ in ranges]
        self._streams = [
            _RangeStream(file, start, start + size, int(size * share))
            if size > 2 * _LEAST_PIECE_BYTES
            else None
            for start, size in ranges
        ]
        short = [one for one, stream in zip(ranges, self._streams, strict=True) if not stream]
        self._short = memoryview(excerpt_of(file, short))

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._offset = offset + (0, self._offset, self._size)[whence]
        return self._offset

    def read(self, size: int = -1) -> bytes:
        start = self._offset
        self._offset = end = self._size if size < 0 else min(start + size, self._size)
        stream = self._streams[bisect.bisect_right(self._starts, start) - 1]
        return stream.read(start, end) if stream else bytes(self._short[start:end])


class _RangeStream:
    """Downloads a range in pieces, ahead of a reader that goes forwards."""

    def __init__(self, file: TableFile, start: int, end: int, budget: int) -> None:
        self._file, self._end, self._budget = file, min(end, file.size), budget
        self._piece_bytes = min(max(budget // 2, _LEAST_PIECE_BYTES), _MOST_PIECE_BYTES)
        self._pending = _core.Excerpts()
        self._piece = memoryview(b"")  # It has the bytes that were last taken, at their offsets.
        self._start = self._taken = self._asked = start
        self._ask()

    def _ask(self) -> None:
        """Reading ahead is earned by reading, so that a look at the first rows costs little."""
        ahead = min(self._budget - self._piece_bytes, 4 * (self._taken - self._start))
        while self._asked < min(self._taken + max(ahead, 1), self._end):
            size = min(self._piece_bytes, self._end - self._asked)
            self._pending.add(self._file.path, [(self._asked, size)])
            self._asked += size

    def read(self, start: int, end: int) -> bytes:
        parts, end = [], min(end, self._end)
        while start < end:
            if start >= self._taken:
                self._piece = memoryview(self._pending.take())
                self._taken = min(self._taken + self._piece_bytes, self._end)
                self._ask()
                continue
            parts.append(self._piece[start : min(end, self._taken)])
            start += len(parts[-1])
        return b"".join(parts)
