"""The records that rows were made from."""

from __future__ import annotations

import os
from typing import Any

from rowtree import _core
from rowtree._pipeline.plan import Plan


class Origin:
    """Where one record is. Origins compare by value, and can be pickled.

    Attributes:
        file: Its path or URL, or None if the record is in memory.
        offset: The byte at which it starts, after any decompression. It is None if the record is
            not one run of bytes, as in Parquet.
    """

    __slots__ = ("_record", "_uncounted", "file", "offset")

    def __init__(self, file: str | None, offset: int | None, record: int | None) -> None:
        self.file, self.offset, self._record = file, offset, record
        self._uncounted: tuple[_core.Record, Plan] | None = None

    @property
    def record(self) -> int:
        """Its number in that file, from 0. This may read the file up to it, once."""
        if uncounted := self._uncounted:
            self._record, self._uncounted = uncounted[0].count(), None
        assert self._record is not None
        return self._record

    def _key(self) -> tuple[str | None, int | None, int]:
        return self.file, self.offset, self.record

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Origin):
            return NotImplemented
        return (self.file, self.offset) == (other.file, other.offset) and (
            self.record == other.record
        )

    def __hash__(self) -> int:
        return hash((self.file, self.record if self.offset is None else self.offset))

    def __reduce__(self) -> tuple[Any, ...]:
        return Origin, self._key()

    def __repr__(self) -> str:
        return "Origin(file={!r}, offset={}, record={})".format(*self._key())


def origin_of(record: _core.Record, plan: Plan) -> Origin:
    file, offset, number = record.locate()
    origin = Origin(None if file is None else os.fsdecode(file), offset, number)
    if number is None:  # The plan owns the Python objects that counting may call.
        origin._uncounted = record, plan
    return origin
