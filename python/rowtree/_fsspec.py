"""A filesystem of fsspec as one of pyarrow. Importing this imports pyarrow."""

from __future__ import annotations

import glob
from collections.abc import Iterator
from typing import Any

from rowtree._arrow import pyarrow

_fs = pyarrow("fs")
_TYPES = {"file": _fs.FileType.File, "directory": _fs.FileType.Directory}


class Handler(_fs.FSSpecHandler):  # type: ignore[misc, name-defined]
    """Avoids the calls that take a failure for an absence, or a name for a glob.

    fsspec's `find`, `isdir` and `exists` do the first, and its `mv` and `rm` the second.
    """

    def get_file_info_selector(self, selector: Any) -> list[Any]:
        return list(self._list(selector.base_dir, selector.recursive))

    def delete_file(self, path: str) -> None:
        try:
            self.fs.rm_file(path)
        except NotImplementedError:
            self.fs.rm(glob.escape(path))

    def delete_dir(self, path: str) -> None:
        for info in self._list(path, deep=False):
            (self.delete_file if info.is_file else self.delete_dir)(info.path)
        self.fs.invalidate_cache()
        if self.fs.isdir(path):  # In an object store, it went with its last file.
            self.fs.rmdir(path)

    def move(self, src: str, dest: str) -> None:
        if glob.has_magic(src):
            self.fs.cp_file(src, dest)
            self.delete_file(src)
        else:
            self.fs.mv(src, dest)

    def _list(self, folder: str, deep: bool) -> Iterator[Any]:
        try:
            entries = self.fs.ls(folder, detail=True)
        except FileNotFoundError:
            return
        for entry in entries:
            if entry["name"].strip("/") != folder.strip("/"):
                yield _info_of(entry)
                if deep and entry["type"] == "directory":
                    yield from self._list(entry["name"], deep)


def _info_of(entry: dict[str, Any]) -> Any:
    kind = _TYPES.get(entry["type"], _fs.FileType.Unknown)
    return _fs.FileInfo(entry["name"], kind, size=entry.get("size"), mtime=entry.get("mtime"))
