"""Requests to an object store or a cluster's filesystem, made through pyarrow."""

from __future__ import annotations

import copy
import errno
import io
import os
import pickle
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from rowtree import _args, _core, _secrets
from rowtree._arrow import pyarrow
from rowtree._retries import check_wanted, give_up_at_exit, with_retries

_T = TypeVar("_T")

_COPY_BYTES = 8 << 20
_MOST_BYTES_UNSENT = 8 * _COPY_BYTES
_MOST_BYTES_MOVED = 5 << 30  # S3 moves an object by a copy, and refuses to copy more.

_timeout = 120.0


def set_remote_timeout(seconds: float) -> None:
    """Sets how long a request to a store is retried, for datasets and saves begun from now on."""
    global _timeout
    if isinstance(seconds, bool) or not isinstance(seconds, int | float):
        raise _args.wrong_type("the timeout", "a number of seconds", seconds)
    if not seconds >= 0:
        raise ValueError(f"the timeout must be at least 0, not {seconds}")
    _timeout = float(seconds)


class Store:
    """A filesystem whose requests are retried. It pickles without its keys, and survives fork.

    A key is a path as the filesystem knows it. `base` starts each, and `shown` takes its place in
    the URL that users see.
    """

    def __init__(self, recipe: Any, shown: str, base: str = "") -> None:
        """`recipe` is a filesystem of pyarrow or fsspec, or the URL of one."""
        self._recipe, self._shown, self.base, self._timeout = recipe, shown, base, _timeout
        self._opened: dict[int, Any] = {}  # By process, since none may use another's connections.

    @staticmethod
    def at(address: str, shown: str) -> Store:
        store = Store(address, shown)
        filesystem, base = store._open_url()
        store._opened[os.getpid()], store.base = filesystem, base.rstrip("/")
        return store

    def __getstate__(self) -> dict[str, Any]:
        recipe = _secrets.pickle_without_secrets(
            _secrets.redact(self._recipe) if isinstance(self._recipe, str) else self._recipe
        )
        return {**vars(self), "_recipe": recipe, "_opened": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _recipe=pickle.loads(state["_recipe"]))

    def __deepcopy__(self, memo: object) -> Store:
        return self

    def _open_url(self) -> tuple[Any, str]:
        from_uri: Callable[[str], tuple[Any, str]] = pyarrow("fs").FileSystem.from_uri
        try:
            # S3 asks where the bucket is, unless the URL or the environment gives the endpoint.
            filesystem, base = self.request(self.base, lambda: from_uri(self._recipe))
        except ValueError as error:
            why = _secrets.redact(str(error))
        else:
            # As made from a URL, it waits on a silent store for minutes, deaf to Ctrl-C. A copy
            # makes three tries, as any other does, but would lose the options for TLS.
            anew = filesystem.type_name == "s3" and "tls_" not in self._recipe
            return _adapted(filesystem, anew), base
        raise ValueError(f"pyarrow cannot open {self._shown!r} ({why}): pass filesystem=")

    def _filesystem(self) -> Any:
        if (opened := self._opened.get(os.getpid())) is None:
            if isinstance(self._recipe, str):
                opened = self._open_url()[0]
            else:
                opened = _adapted(self._recipe, anew=bool(self._opened))
            self._opened[os.getpid()] = opened
        return opened

    def _kind(self) -> str:
        filesystem = self._filesystem()
        while filesystem.type_name == "subtree":
            filesystem = filesystem.base_fs
        return str(filesystem.type_name)

    def _fsspec(self) -> Any:
        """The filesystem behind pyarrow's, if it is one of fsspec's."""
        return getattr(getattr(self._filesystem(), "handler", None), "fs", None)

    def url(self, key: str) -> str:
        return self._shown + key.removeprefix(self.base)

    def request(self, key: str, call: Callable[[], _T]) -> _T:
        return with_retries(call, self.url(key), self._timeout)

    def _ask(self, key: str, what: Any) -> Any:
        if (cached := self._fsspec()) is not None:
            cached.invalidate_cache()
        filesystem = self._filesystem()
        return self.request(key, lambda: filesystem.get_file_info(what))

    def _entry(self, key: str, info: Any) -> RemoteFile | Subfolder:
        if not info.is_file:
            return Subfolder(key)
        # Whole seconds, since S3 gives more in a listing than for one object.
        return RemoteFile(self, key, info.size, (info.mtime_ns or 0) // 10**9)

    def _mistakes_cuts(self) -> bool:
        """pyarrow's S3 client takes an answer that ends within its headers for a whole one.

        A file then seems empty or undated, and a listing ends early. So those are asked twice.
        """
        return self._kind() == "s3"

    def look(self, key: str) -> RemoteFile | Subfolder | None:
        def ask() -> RemoteFile | Subfolder | None:
            info = self._ask(key, key.rstrip("/") or key)
            return None if info.type == pyarrow("fs").FileType.NotFound else self._entry(key, info)

        def facts(entry: RemoteFile | Subfolder | None) -> int:
            return sum(map(bool, entry.version)) if isinstance(entry, RemoteFile) else bool(entry)

        found = ask()
        is_sure = isinstance(found, Subfolder) or (found is not None and all(found.version))
        return found if is_sure or not self._mistakes_cuts() else max(ask(), found, key=facts)

    def list(self, folder: str, deep: bool = False) -> dict[str, RemoteFile | Subfolder]:
        """By their paths in `folder`, which may be missing. It ends in a slash, or is empty."""
        selector = pyarrow("fs").FileSelector(folder.rstrip("/") or folder, True, deep)
        infos = self._ask(folder, selector)
        if self._mistakes_cuts():
            infos = max(self._ask(folder, selector), infos, key=len)
        inside = len(folder.lstrip("/"))
        named = ((info.path.lstrip("/")[inside:].rstrip("/"), info) for info in infos)
        return {name: self._entry(folder + name, info) for name, info in named if name}

    def read_range(self, file: RemoteFile, offset: int, room: memoryview) -> None:
        filesystem, direct = self._filesystem(), self._fsspec()

        def read() -> int:
            if direct is not None:  # Its files would read ahead by themselves.
                data = direct.cat_file(file.key, start=offset, end=offset + len(room))[: len(room)]
                room[: len(data)] = data
                return len(data)
            mark = os.urandom(min(len(room), 16))  # It stays if a cut answer passes for whole.
            room[-len(mark) :] = mark
            opened = file.opened.get(os.getpid()) or filesystem.open_input_file(file.key)
            # To open a file is a request, and one of S3 holds no connection while it is kept.
            if len(room) < file.size and self._kind() == "s3":
                file.opened[os.getpid()] = opened
            count: int = opened.get_stream(offset, len(room)).readinto(room)
            return 0 if room[-len(mark) :] == mark else count

        def read_all() -> None:
            try:
                if (count := read()) == len(room):
                    return
                failure = OSError(f"it sent {count} of {len(room)} bytes")
            except OSError as error:
                failure = error
            file.opened.pop(os.getpid(), None)
            file.check_unchanged()  # Out here, so that the store's own words are not chained to it.
            raise failure

        self.request(file.key, read_all)

    def write(self, key: str, open_source: Callable[[], Any]) -> None:
        """A failure may leave a part of it, since pyarrow cannot abandon an upload."""
        filesystem = self._filesystem()

        def write_all() -> None:
            with open_source() as source, filesystem.open_output_stream(key, None) as target:
                while piece := source.read(_COPY_BYTES):
                    target.write(piece)
                    if target.tell() % _MOST_BYTES_UNSENT == 0:
                        target.flush()  # pyarrow would queue all of it in memory.
                    check_wanted()

        self.request(key, write_all)

    def move(self, file: RemoteFile, key: str) -> None:
        filesystem = self._filesystem()
        if self._kind() == "s3" and file.size > _MOST_BYTES_MOVED:
            self.write(key, lambda: _Reader(file))
            return self.remove(file.key)
        try:
            self.request(key, lambda: filesystem.move(file.key, key))
        except OSError as error:  # Perhaps a try worked, and only its answer was lost.
            if isinstance(error, TimeoutError) or self.look(file.key):
                raise
            if getattr(self.look(key), "size", None) != file.size:
                raise

    def make_folder(self, key: str) -> None:
        filesystem = self._filesystem()
        if self._kind() not in ("s3", "gcs"):  # Their folders are only prefixes.
            self.request(key, lambda: filesystem.create_dir(key.rstrip("/")))

    def remove(self, key: str) -> None:
        """A file, or a folder and all in it if `key` ends in a slash. It may be gone already."""
        filesystem = self._filesystem()
        remove = filesystem.delete_dir if key.endswith("/") else filesystem.delete_file
        try:
            self.request(key, lambda: remove(key.rstrip("/")))
        except FileNotFoundError:
            return


def _adapted(filesystem: Any, anew: bool = False) -> Any:
    """As one of pyarrow's. `anew`, it shares no connection with the one that is given."""
    from rowtree._fsspec import Handler

    fs = pyarrow("fs")
    give_up_at_exit()
    if isinstance(filesystem, fs.SubTreeFileSystem):
        return fs.SubTreeFileSystem(filesystem.base_path, _adapted(filesystem.base_fs, anew))
    if type(getattr(filesystem, "handler", None)) is fs.FSSpecHandler:
        filesystem = filesystem.handler.fs
    if anew:
        filesystem = copy.copy(filesystem)
    is_arrow = isinstance(filesystem, fs.FileSystem)
    return filesystem if is_arrow else fs.PyFileSystem(Handler(filesystem))


class _Reader(io.RawIOBase):
    """By checked ranges, since pyarrow's own stream may take a cut answer for a whole one."""

    def __init__(self, file: RemoteFile) -> None:
        self._file, self._offset = file, 0

    def readinto(self, buffer: Any) -> int:
        room = memoryview(buffer)[: self._file.size - self._offset]
        self._file.read_into(self._offset, room)
        self._offset += len(room)
        return len(room)


class Subfolder(NamedTuple):
    key: str


class RemoteFile:
    """A file as it was when it was found. The engine calls it on its own threads."""

    __slots__ = ("_modified", "changed", "key", "opened", "size", "store")

    def __init__(self, store: Store, key: str, size: int, modified: int) -> None:
        self.store, self.key, self.size, self._modified = store, key, size, modified
        self.changed = False  # As far as any read has seen.
        self.opened: dict[int, Any] = {}  # By process.

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteFile, (self.store, *self.version)

    @property
    def url(self) -> str:
        return self.store.url(self.key)

    @property
    def version(self) -> tuple[str, int, int]:
        return self.key, self.size, self._modified

    def __repr__(self) -> str:
        return f"RemoteFile({self.url!r})"

    def read_into(self, offset: int, buffer: Any) -> None:
        if room := memoryview(buffer):
            self.store.read_range(self, offset, room)
            self.check_unchanged()  # Afterwards, so that no byte can be of a later version.

    def check_unchanged(self) -> None:
        now = self.store.look(self.key)
        if not isinstance(now, RemoteFile):
            raise FileNotFoundError(errno.ENOENT, "it was removed after it was found", self.url)
        if now.version != self.version:
            self.changed = True
            raise _core.DataError(
                f"{self.url!r} changed after the dataset was built (it had {self.size} bytes and "
                f"has {now.size}): build the dataset again"
            )

    def list_folder(self) -> object:
        from rowtree._remote_files import Listing

        return Listing.around(self.store, self.key)
