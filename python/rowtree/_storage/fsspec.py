"""Single tries at requests to a filesystem of fsspec."""

from __future__ import annotations

import contextlib
import datetime
import errno
import glob
from typing import Any

from rowtree._storage.clients import FOLDER, Entry, FileToRead, FolderByFolder, name_in
from rowtree._storage.retries import Unreadable

# fsspec leaves these fields to each filesystem. Those that show a change best come first.
_STAMP_FIELDS = (
    *("ETag", "etag", "generation", "blob_id", "mtime", "LastModified", "Last-Modified"),
    *("last_modified", "modificationTime", "modify", "created"),
)
_MOST_BYTES_WITHOUT_RANGES = 64 << 20  # Each range of such a file costs a download of all of it.


class FsspecClient(FolderByFolder):
    """Avoids the calls that take a failure for an absence, or a name for a glob.

    fsspec's `find`, `isdir` and `exists` do the first, and its `mv` and `rm` the second.
    """

    def stat(self, path: str) -> Entry | None:
        self._fs.invalidate_cache()
        try:
            return entry_of(self._info(path))
        except FileNotFoundError:
            return None

    def read(self, file: FileToRead, offset: int, buffer: memoryview) -> int:
        # An open file would read ahead by itself.
        data = self._fs.cat_file(file.path, start=offset, end=offset + len(buffer))
        return cut_range(data, file, offset, buffer)

    def create(self, path: str) -> Any:
        return self._fs.open(path, "wb")

    def move(self, path: str, to: str) -> None:
        if glob.has_magic(path):
            self._fs.cp_file(path, to)
            self.remove_file(path)
        else:
            self._fs.mv(path, to)

    def make_folder(self, path: str) -> None:
        with contextlib.suppress(FileExistsError):
            self._fs.mkdir(path, create_parents=True)

    def remove_file(self, path: str) -> None:
        try:
            self._fs.rm_file(path)
        except NotImplementedError:
            self._fs.rm(glob.escape(path))

    def remove_folder(self, path: str) -> None:
        for name, entry in self.list(path, deep=False).items():
            (self.remove_file if entry.is_file else self.remove_folder)(f"{path}/{name}")
        self._fs.invalidate_cache()
        if self._fs.isdir(path):  # In an object store, it went with its last file.
            self._fs.rmdir(path)

    def _info(self, path: str) -> Any:
        return self._fs.info(path)

    def _list_one(self, folder: str) -> dict[str, Entry]:
        self._fs.invalidate_cache()
        named = ((name_in(folder, info["name"]), info) for info in self._fs.ls(folder, detail=True))
        return {name: entry_of(info) for name, info in named if name}


def cut_range(answer: bytes, file: FileToRead, offset: int, buffer: memoryview) -> int:
    """Fills `buffer` as `Client.read` does, from an answer that is the range or the whole file."""
    data = memoryview(answer)
    if len(data) == file.size > len(buffer):
        check_whole_download(file.size)
        data = data[offset : offset + len(buffer)]
    if len(data) == len(buffer):
        buffer[:] = data
    return len(data)


def check_whole_download(size: int) -> None:
    """HTTP lets a server ignore the range."""
    if size > _MOST_BYTES_WITHOUT_RANGES:
        why = "the server ignores Range, and sends the whole file for each part of it"
        raise Unreadable(errno.ENOTSUP, f"{why}: download it, and read the copy")


def entry_of(info: dict[str, Any]) -> Entry:
    if info["type"] != "file":
        return FOLDER
    for field in _STAMP_FIELDS:
        if value := info.get(field):
            # A listing and a stat of one file may give the same value in different forms.
            value = value.timestamp() if isinstance(value, datetime.datetime) else value
            return Entry(True, info.get("size"), f"{field}=" + str(value).strip('"'))
    return Entry(True, info.get("size"))
