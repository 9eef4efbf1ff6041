"""What the readers of Parquet, Arrow and CSV files share."""

from __future__ import annotations

import contextlib
import itertools
import os
import stat
from collections.abc import Iterator, Sequence
from typing import Any

from rowtree import _core
from rowtree._base.errors import Argument, Message, make_error
from rowtree._base.extras import pyarrow
from rowtree._formats.arrow import ArrowSource, Gap
from rowtree._storage.files import name_of
from rowtree._storage.interface import InputFile


class TableFile:
    """A file as it was when it was found. A local one is found again when it is unpickled."""

    def __init__(self, found: InputFile) -> None:
        self.found, self.location = found, name_of(found)
        self.name = Message(repr(self.location), file=self.location)
        self.remote = None if isinstance(found, bytes) else found
        # What the engine takes. Readers of one handle share its downloads.
        self.path = found if isinstance(found, bytes) else _core.File(found)
        if isinstance(found, bytes):
            _core.check_not_being_saved([found])
            self._stamp = self._look()

    def __reduce__(self) -> tuple[Any, ...]:
        return TableFile, (self.found,)

    @property
    def size(self) -> int:
        return self.remote.size if self.remote else self._stamp.st_size

    def _look(self) -> os.stat_result:
        found = os.stat(self.location)
        if not stat.S_ISREG(found.st_mode):
            raise make_error(
                ValueError, self.name, " is a pipe or a device: copy its data to a file"
            )
        return found

    def _changed(self) -> bool:
        old, new = self._stamp, self._look()
        # FUSE mounts renumber inodes, and chmod moves the ctime. Another file differs in both.
        replaced = new.st_ino != old.st_ino and new.st_ctime_ns != old.st_ctime_ns
        return replaced or (new.st_size, new.st_mtime_ns) != (old.st_size, old.st_mtime_ns)

    def damaged(self, *parts: object, **fields: object) -> _core.DataError:
        """Returns an error whose message is the file's name and then `parts`."""
        return make_error(_core.DataError, self.name, ": ", *parts, **fields)

    def gap(self, *parts: object, rows: int = 1, **fields: object) -> Gap:
        """Is like `damaged`, for rows that may be skipped. It raises if the file has changed."""
        self.check_unchanged()
        return Gap(Message(self.name, ": ", *parts, **fields), rows)

    def check_unchanged(self) -> None:
        if self.remote.changed if self.remote else self._changed():
            raise self.damaged("it changed after the dataset was built: build the dataset again")

    @contextlib.contextmanager
    def reading(self, expected: str = "") -> Iterator[None]:
        """Turns pyarrow's errors about the file's content into DataErrors.

        If the file proves not to be of the `expected` format, the error says what it is.
        """
        pa = pyarrow()
        self.check_unchanged()
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            why = self.gap(complaint_of(error)).why
            if expected:
                _core.check_format(self.path, expected)
            raise make_error(_core.DataError, why) from error
        self.check_unchanged()


def in_turn(files: Sequence[TableFile], heads: bool = False) -> Iterator[TableFile]:
    """Yields each file, and meanwhile downloads the starts of later ones, or only their `heads`."""
    ahead = _core.FilesAhead([file.path for file in files if file.remote], heads)
    indices = itertools.count()
    for file in files:
        if file.remote:
            ahead.reach(next(indices))
        yield file


def sample_of(files: Sequence[TableFile], most: int) -> Sequence[TableFile]:
    """Returns at most `most` files, evenly spaced from the first to the last."""
    last = len(files) - 1
    return files if last < most else [files[last * at // (most - 1)] for at in range(most)]


def complaint_of(error: Exception) -> str:
    """Returns the message for pyarrow's error about a file's content, and raises any other."""
    if isinstance(error, MemoryError) or getattr(error, "errno", None):
        raise error
    return f"{str(error).strip().rstrip('.')}: copy or write the file again"


def options_text(**options: object) -> str:
    """Returns the options that are set. Saved states hold this, so a new one defaults to None."""
    return "".join(f", {name}={value!r}" for name, value in options.items() if value is not None)


class FileSource(ArrowSource):
    """The files of one table, which it reads by blocks."""

    options = ""  # The `options_text` of those that decide its rows.

    def __init__(
        self, reader: str, files: list[InputFile], columns: list[str] | None, skips: bool
    ) -> None:
        self.reader, self.skips = reader, skips
        self.files = list(map(TableFile, files))
        self.columns, self.files_of_blocks = columns, len(files)
        more = f" and {len(self.files) - 1} more" if len(self.files) > 1 else ""
        self.name = f"{reader}({self.files[0].name}{more})"

    @property
    def identity(self) -> str:
        return f"{self.reader}(...{self.options})"

    def paths(self) -> list[bytes | _core.File]:
        for file in self.files:
            file.check_unchanged()
        return [file.path for file in self.files]

    def check_names(self, file: TableFile, names: list[str], fields: list[str]) -> None:
        """Refuses a file that lacks a wanted column, or has one that would be dropped unasked."""
        has, known = set(names), set((self.schemas or [self.schema])[0].names)
        if missing := [name for name in fields if name not in has]:
            column, what = missing[0], f"it has no column {missing[0]!r}, but {names}"
        elif self.columns is None and (extra := [name for name in names if name not in known]):
            column, what = extra[0], f"it has a column {extra[0]!r} that the first file lacks"
        else:
            return
        raise file.damaged(
            what, ": pass the ", Argument("columns"), " that all files have", column=column
        )


def unknown_type(name: str, columns: list[str]) -> ValueError:
    """Returns the error for a key of `types` that is not a column."""
    what = f" names {name!r}, but the columns are {columns}"
    return make_error(ValueError, _core.argument_name("types"), what, column=name)
