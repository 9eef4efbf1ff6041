"""The storage of a store's files. It sends as few requests as it can."""

from __future__ import annotations

import contextlib
import glob
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rowtree import _core
from rowtree._storage.clients import Entry
from rowtree._storage.file_names import split_key
from rowtree._storage.interface import Child, InputFile, PartWriter, SaveTarget, StoragePath, Tree
from rowtree._storage.remote_save import RemoteSave
from rowtree._storage.store import Folder, Listing, RemoteFile, Store

_FEWEST_WORTH_A_LISTING = 32  # Of files that are named one by one, in one folder.
_HEADS_AT_ONCE = 16


class RemoteStorage:
    """Implements `Storage`."""

    is_remote = True

    def __init__(self, store: Store) -> None:
        self._store, self.root = store, store.base
        # Each of these is by folder.
        self._named: dict[str, list[str]] = defaultdict(list)
        self._listed: dict[str, dict[str, Entry]] = {}
        self._markers: dict[str, dict[str, _core.SaveMarker]] = {}

    def path(self, key: str, given: str) -> StoragePath:
        """Notes the key, so that one request can answer for many keys in the same folder."""
        folder, name = split_key(key)
        self._named[folder].append(name)
        return StoragePath(self, key, given)

    @property
    def lists_folders(self) -> bool:
        return self._store.lists_folders

    def url(self, key: str) -> str:
        return self._store.url(key)

    def stat(self, key: str) -> InputFile | Folder | None:
        folder, name = split_key(key)
        if name and len(self._named[folder]) >= _FEWEST_WORTH_A_LISTING and self._store.lists_sizes:
            if folder not in self._listed:
                self._listed[folder] = {}
                with contextlib.suppress(PermissionError):  # Each file may still be readable.
                    self._listed[folder] = self._store.entries(folder)
            if entry := self._listed[folder].get(name):
                return self._store.resolve(key, entry)
            if self._listed[folder] and glob.has_magic(name):
                return None
        try:
            return self._store.stat(key)
        except PermissionError:  # Some servers deny every path that they lack.
            if glob.has_magic(key):
                return None
            raise

    def tree(self, folder: str, deep: bool) -> Tree:
        return _RemoteTree(self._store, folder, deep)

    def folder_of(self, key: str) -> Listing:
        return Listing.for_reading(self._store, key)

    def check_not_being_saved(self, keys: list[str], refresh: bool = False) -> None:
        if refresh:
            self._markers.clear()
        for key in keys:
            if (folder := split_key(key)[0]) not in self._markers:
                self._markers[folder] = self._store.read_markers(folder, self._named[folder])
            _core.check_markers(self.url(key), self._markers[folder])

    @contextlib.contextmanager
    def saving(self, target: SaveTarget, node: _core.Node) -> Iterator[_core.SaveToDisk]:
        self._store.check_takes_saves(target.key)
        # MindRecord's writers seek, and an upload can be tried again only from a copy.
        with tempfile.TemporaryDirectory(prefix="rowtree-") as folder:
            saver = target.saver(node, folder)
            with RemoteSave(self._store, target.key).begin(saver, target.overwrite) as save:
                yield saver
                save.commit([save.submit(os.fsencode(folder))])

    def save_in_parts(self, target: SaveTarget, node: _core.Node, write: PartWriter) -> None:
        self._store.check_takes_saves(target.key)
        saver = target.saver(node)
        with RemoteSave(self._store, target.key).begin(saver, target.overwrite) as save:
            save.commit(write(save))

    def finish_save(self, key: str) -> None:
        self._store.check_takes_saves(key)
        RemoteSave(self._store, key).recover()


class _RemoteChild(NamedTuple):
    name: str
    is_folder: bool

    def is_dir(self) -> bool:
        return self.is_folder


class _RemoteTree:
    """One listing answers for the top folder, and one deep listing for all that is below it."""

    def __init__(self, store: Store, folder: str, deep: bool) -> None:
        self._store, self._prefix, self.top = store, folder, store.url(folder).rstrip("/")
        self._resolved: dict[str, RemoteFile | Folder] = {}
        self._list(deep)

    def _list(self, deep: bool) -> None:
        self._is_deep, self._entries = deep, self._store.entries(self._prefix, deep)
        hides_folders = not (deep or self._store.lists_folders)
        self.may_hold_saves = hides_folders or any(_core.STAGING_FOLDER in p for p in self._entries)
        self._children: dict[str, set[_RemoteChild]] = defaultdict(set)
        for path, entry in self._entries.items():
            folder, name = split_key(path)
            is_new = folder not in self._children
            self._children[folder].add(_RemoteChild(name, not entry.is_file))
            while folder and is_new:  # A store need not list the folders on the way.
                folder, name = split_key(folder[:-1])
                self._children[folder].add(_RemoteChild(name, True))

    def children(self, folder: str) -> Sequence[Child]:
        if folder and not self._is_deep:
            self._list(deep=True)
        return sorted(self._children.get(folder, ()))

    def is_file(self, path: str) -> bool:
        return path in self._entries and self._entries[path].is_file

    def real_path(self, folder: str) -> str:
        return folder

    def _resolve(self, path: str) -> RemoteFile | Folder:
        if path not in self._resolved:
            self._resolved[path] = self._store.resolve(self._prefix + path, self._entries[path])
        return self._resolved[path]

    def files(self, paths: list[str]) -> dict[str, InputFile]:
        return {path: at for path in paths if isinstance(at := self._resolve(path), RemoteFile)}

    def read_heads(self, paths: list[str], size: int) -> Iterator[bytes]:
        def read_head(file: RemoteFile | Folder) -> bytes:
            if isinstance(file, Folder) or not file.size:
                return b""
            head = bytearray(min(size, file.size))
            self._store.read_range(file, 0, memoryview(head))
            file.opened.clear()  # The file may never be read again.
            return bytes(head)

        from concurrent import futures  # It is slow to import, and seldom needed.

        with futures.ThreadPoolExecutor(_HEADS_AT_ONCE) as threads:
            yield from threads.map(read_head, map(self._resolve, paths))
