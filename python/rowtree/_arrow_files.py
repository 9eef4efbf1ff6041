"""What the readers of CSV, JSON Lines and Parquet files share."""

from __future__ import annotations

import codecs
import contextlib
import os
import stat
from collections.abc import Iterator
from typing import Any

from rowtree import _args, _core
from rowtree._arrow import ArrowSource, pyarrow
from rowtree._files import Files, find_files

SAMPLE_BYTES = 1 << 20  # Of text, from which its layout and types are worked out.
MOST_ROW_BYTES = 64 << 20
ROW_LIMIT = f"the limit of {MOST_ROW_BYTES >> 20} MiB"

_CODECS = {
    (b"\x1f\x8b",): "gzip",
    tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)): "bz2",
    (b"\x28\xb5\x2f\xfd",): "zstd",
    (b"\x04\x22\x4d\x18",): "lz4",
}
_NOT_TEXT = {
    b"PAR1\x15": "a Parquet file: use read_parquet",
    b"PK\x03\x04": "a zip archive or a workbook: unpack it, or export it as text",
    b"\xfd7zXZ\x00": "compressed with xz: unpack it, or use gzip, bzip2, zstd or lz4",
}


class LocalFile:
    """A file as it was when it was found, or unpickled."""

    def __init__(self, path: bytes) -> None:
        self.path = path
        self.name = repr(os.fsdecode(path))
        _core.check_not_being_saved([path])
        self._stamp = self._look()

    def __reduce__(self) -> tuple[Any, ...]:
        return LocalFile, (self.path,)

    def _look(self) -> tuple[int, int, int]:
        found = os.stat(os.fsdecode(self.path))
        if not stat.S_ISREG(found.st_mode):
            raise ValueError(f"{self.name} is a pipe or a device: copy its data to a file")
        return found.st_ino, found.st_size, found.st_mtime_ns

    def damaged(self, what: object) -> _core.DataError:
        return _core.DataError(f"{self.name}: {what}")

    def _check_unchanged(self) -> None:
        if self._look() != self._stamp:
            raise self.damaged("it changed after the dataset was built: build the dataset again")

    @contextlib.contextmanager
    def open(self) -> Iterator[Any]:
        """A pyarrow file. What pyarrow says of its content becomes a DataError."""
        pa = pyarrow()
        self._check_unchanged()
        try:
            yield pa.OSFile(self.path)  # pyarrow closes it, once its threads are done with it.
        except (pa.ArrowException, OSError) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            self._check_unchanged()
            said = str(error).strip().rstrip(".")
            raise self.damaged(f"{said}: copy or write the file again") from error
        self._check_unchanged()

    @contextlib.contextmanager
    def open_text(self, encoding: str) -> Iterator[Any]:
        """A pyarrow stream of its text as UTF-8, decompressed if need be. A BOM may come first."""
        pa = pyarrow()
        with self.open() as raw:
            head = raw.read_at(16, 0)
            raw.seek(0)
            for magic, what in _NOT_TEXT.items():
                if head.startswith(magic):
                    raise self.damaged(f"it is {what}")
            codec = next((name for magic, name in _CODECS.items() if head.startswith(magic)), None)
            stream = pa.CompressedInputStream(raw, codec) if codec else raw
            try:
                yield pa.transcoding_input_stream(stream, encoding, "utf-8")
            except UnicodeError as error:
                raise self.damaged(f"{error}: pass the file's encoding=") from error

    def read_lines(self, encoding: str) -> Iterator[tuple[int, bytes]]:
        """Runs of whole lines in UTF-8, each with the number of its first."""
        with self.open_text(encoding) as stream:
            line, held = 1, stream.read(SAMPLE_BYTES).removeprefix(codecs.BOM_UTF8)
            while held:
                more = stream.read(max(SAMPLE_BYTES, len(held) // 2))
                end = held.rfind(b"\n") + 1 or held.rfind(b"\r", 0, -1) + 1 if more else len(held)
                if end:
                    yield line, held[:end]
                    line += count_lines(held, end)
                elif len(held) > MOST_ROW_BYTES:
                    raise self.damaged(f"line {line} passes {ROW_LIMIT}: write a row on each line")
                held = held[end:] + more

    def decode(self, text: bytes, final: bool = True) -> str:
        """The start of what `open_text` gives."""
        try:
            return codecs.utf_8_decode(text, "strict", final)[0].removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            line = text.count(b"\n", 0, error.start) + 1
            remedy = "pass the file's encoding=, such as 'cp1252' or 'utf-16'"
            raise self.damaged(f"line {line} is not UTF-8: {remedy}") from None


def count_lines(text: bytes, end: int) -> int:
    return text.count(b"\n", 0, end) or text.count(b"\r", 0, end)


def encoding_of(encoding: str) -> str:
    if not isinstance(encoding, str):
        raise _args.wrong_type("encoding", "a name such as 'cp1252'", encoding)
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"encoding must be a name such as 'cp1252', not {encoding!r}") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


class FileSource(ArrowSource):
    """Files of one table, in order."""

    def __init__(self, reader: str, files: Files, columns: list[str] | None) -> None:
        self.files = [LocalFile(path) for path in find_files(files)]
        self.columns = columns
        more = f" and {len(self.files) - 1} more" if len(self.files) > 1 else ""
        self.name = f"{reader}({self.files[0].name}{more})"

    def read(self, file: LocalFile, fields: list[str]) -> Iterator[Any]:
        raise NotImplementedError

    def open(self, fields: list[str], purpose: str) -> Iterator[Any]:
        for file in self.files:
            yield file.name
            yield from self.read(file, fields)

    def check_names(self, file: LocalFile, names: list[str], fields: list[str]) -> None:
        """Refuses a file that lacks a wanted column, or has one that would be dropped unasked."""
        has, known = set(names), set(self.schema.names)
        if missing := [name for name in fields if name not in has]:
            what = f"it has no column {missing[0]!r}, but {names}"
        elif self.columns is None and (extra := [name for name in names if name not in known]):
            what = f"it has a column {extra[0]!r} that the first file lacks"
        else:
            return
        raise file.damaged(f"{what}: pass the columns= that all files have")
