"""Single tries at requests through pyarrow, with a class for each store that has quirks."""

from __future__ import annotations

import dataclasses
import errno
import importlib
import math
import os
import threading
from typing import Any, NamedTuple

from rowtree._base.extras import pyarrow
from rowtree._storage.retries import Unreadable


class Entry(NamedTuple):
    is_file: bool
    size: int | None = None  # Some listings give none.
    stamp: str = ""  # "FIELD=VALUE", which changes when the file is written. Some stores give none.


FOLDER = Entry(is_file=False)


class FileToRead(NamedTuple):
    path: str
    size: int
    opened: dict[int, Any]  # By process. A client may keep its handle here for the next read.


class Client:
    """Sends one process's requests to a store. The paths that it takes never end in a slash.

    If a request fails, it raises: it never reports the file as missing instead.
    """

    has_folders = True  # If not, they are only prefixes, and need not be made.
    lists_folders = True  # If not, only a deep listing shows that a subfolder is there.
    lists_sizes = True  # If not, a listing spares no stat.
    takes_saves = True
    is_frozen = False  # If so, no file ever changes.
    queues_writes = False  # If so, writes pile up in memory until a flush.
    most_bytes_moved: float = math.inf

    def __init__(self, filesystem: Any) -> None:
        self._fs = filesystem
        self.root = ""  # What a SubTreeFileSystem puts before each key.

    def stat(self, path: str) -> Entry | None:
        info = self._fs.get_file_info(path)
        return None if info.type == pyarrow("fs").FileType.NotFound else self._entry(info)

    def list(self, folder: str, deep: bool) -> dict[str, Entry]:
        """Returns the entries by their paths within `folder`. A missing folder has none."""
        return self._select(folder, allow_not_found=True, recursive=deep)

    def read(self, file: FileToRead, offset: int, buffer: memoryview) -> int:
        """Fills `buffer`, and returns the count of bytes. Any other than its length is a fault."""
        return _read_range(self._fs.open_input_file(file.path), offset, buffer)

    def reset(self, file: FileToRead) -> None:
        """Drops what was kept from earlier reads of the file, since one has failed."""
        file.opened.pop(os.getpid(), None)

    def create(self, path: str) -> Any:
        return self._fs.open_output_stream(path, None)

    def move(self, path: str, to: str) -> None:
        self._fs.move(path, to)

    def make_folder(self, path: str) -> None:
        self._fs.create_dir(path)

    def remove_file(self, path: str) -> None:
        self._fs.delete_file(path)

    def remove_folder(self, path: str) -> None:
        self._fs.delete_dir(path)

    def _entry(self, info: Any) -> Entry:
        if not info.is_file:
            return FOLDER
        time = self._time_of(info)
        return Entry(True, info.size, f"mtime={time}" if time else "")

    def _time_of(self, info: Any) -> int:
        """Gives whole seconds, since a listing may give more digits than a stat of one file."""
        return int(info.mtime_ns or 0) // 10**9

    def _select(self, folder: str, **options: bool) -> dict[str, Entry]:
        infos = self._fs.get_file_info(pyarrow("fs").FileSelector(folder, **options))
        named = ((name_in(folder, info.path), info) for info in infos)
        return {name: self._entry(info) for name, info in named if name}


class FolderByFolder(Client):
    """It makes a deep listing from shallow ones, each of which tells a failure from an absence."""

    def list(self, folder: str, deep: bool) -> dict[str, Entry]:
        try:
            entries = self._list_one(folder)
        except FileNotFoundError:
            return {}
        for name in [name for name, entry in entries.items() if deep and not entry.is_file]:
            inside = self.list(os.path.join(folder, name), deep)
            entries |= {f"{name}/{path}": entry for path, entry in inside.items()}
        return entries

    def _list_one(self, folder: str) -> dict[str, Entry]:
        return self._select(folder, allow_not_found=False)


class HdfsClient(FolderByFolder):
    """pyarrow takes any failure of HDFS for "not found", except in a listing that forbids that."""

    def stat(self, path: str) -> Entry | None:
        if found := super().stat(path):
            return found
        try:
            self._list_one(path)
        except FileNotFoundError:
            return None
        except NotADirectoryError:  # It is a file, or its folder is.
            return super().stat(path)
        raise ConnectionError("HDFS lists it, but did not describe it")


class S3Client(Client):
    """pyarrow takes an answer that ends within its headers for a whole one.

    A file then seems empty or undated, and a listing ends early. So those are asked for twice.
    """

    has_folders = False
    queues_writes = True
    most_bytes_moved = 5 << 30  # S3 moves an object by a copy, and refuses to copy more.

    def stat(self, path: str) -> Entry | None:
        found = super().stat(path)
        if found and (found == FOLDER or all(found)):
            return found
        return max(super().stat(path), found, key=lambda e: 1 + sum(map(bool, e)) if e else 0)

    def list(self, folder: str, deep: bool) -> dict[str, Entry]:
        return max(super().list(folder, deep), super().list(folder, deep), key=len)

    def read(self, file: FileToRead, offset: int, buffer: memoryview) -> int:
        mark = os.urandom(min(len(buffer), 16))  # A truncated answer leaves it in place.
        buffer[-len(mark) :] = mark
        opened = file.opened.get(os.getpid()) or self._fs.open_input_file(file.path)
        if len(buffer) < file.size:  # To open is a request, and an open file holds no connection.
            file.opened[os.getpid()] = opened
        count = _read_range(opened, offset, buffer)
        return 0 if buffer[-len(mark) :] == mark else count


@dataclasses.dataclass
class _Slot:
    lock: threading.Lock = dataclasses.field(default_factory=threading.Lock)
    file: Any = None


class GcsClient(Client):
    """The first use of a seekable file starts a download of all of it, with the GIL held.

    So a small file is read as a stream, and a large one is opened once for all its ranges.
    """

    has_folders = False
    lists_folders = False

    _MOST_BYTES_STREAMED, _MOST_BYTES_SKIPPED = 9 << 20, 1 << 20
    _MOST_OPEN = 256  # Each has a buffer of its own.
    _UNPACKED = (
        "GCS unpacks an object that has Content-Encoding: gzip, and serves no ranges of it: "
        "upload it without that header"
    )

    def __init__(self, filesystem: Any) -> None:
        super().__init__(filesystem)
        self._slots: dict[str, _Slot] = {}  # The last used is last.
        self._lock = threading.Lock()

    def read(self, file: FileToRead, offset: int, buffer: memoryview) -> int:
        path, size, _ = file
        if size > self._MOST_BYTES_STREAMED or offset > self._MOST_BYTES_SKIPPED:
            return _read_range(self._open_once(path, size), offset, buffer)
        stream = self._fs.open_input_stream(path, compression=None)
        count: int = stream.readinto(buffer) if len(stream.read(offset)) == offset else 0
        if offset + count == size and stream.read(1):
            raise Unreadable(errno.ENOTSUP, self._UNPACKED)
        return count

    def reset(self, file: FileToRead) -> None:
        with self._lock:
            self._slots.pop(file.path, None)

    def _time_of(self, info: Any) -> int:
        return int(info.mtime_ns or 0)

    def _open_once(self, path: str, size: int) -> Any:
        with self._lock:
            slot = self._slots[path] = self._slots.pop(path, _Slot())
            if len(self._slots) > self._MOST_OPEN:
                del self._slots[next(iter(self._slots))]
        with slot.lock:
            if slot.file is None:
                slot.file = self._open(path, size)
            return slot.file

    def _open(self, path: str, size: int) -> Any:
        file = self._fs.open_input_file(path)
        if file.closed:  # The download failed. A stream says why.
            self._fs.open_input_stream(path, compression=None)
            raise ConnectionError("a download did not start")
        if file.metadata().get("Content-Encoding") == b"gzip":
            raise Unreadable(errno.ENOTSUP, self._UNPACKED)
        file.seek(size - 1)  # This ends the whole download, and frees its connection.
        return file


def import_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this URL needs {error.name}: run pip install 'rowtree[{extra}]'", name=error.name
        ) from error


def name_in(folder: str, path: str) -> str:
    """Returns the path of a listed entry within its folder. It is empty for the folder itself."""
    return path.lstrip("/")[len(folder.strip("/")) :].strip("/")


def _read_range(file: Any, offset: int, buffer: memoryview) -> int:
    return int(file.get_stream(offset, len(buffer)).readinto(buffer))
