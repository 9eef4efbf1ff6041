"""An object store or a cluster's filesystem, and its files as they were when they were found."""

from __future__ import annotations

import contextlib
import copy
import errno
import io
import os
import pickle
import time
import zlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from rowtree import _core
from rowtree._base import check, retry, secrets
from rowtree._base.extras import pyarrow
from rowtree._storage.cache import cache_for_new_dataset, prepared
from rowtree._storage.clients import Client, Entry, FileToRead, GcsClient, HdfsClient, S3Client
from rowtree._storage.file_names import split_key, target_of_shard
from rowtree._storage.fsspec import FsspecClient
from rowtree._storage.hub import HubClient
from rowtree._storage.retries import cancel_at_exit, sleep, with_retries
from rowtree._storage.web import HttpClient, WebClient

_T = TypeVar("_T")

_COPY_BYTES = 8 << 20
_MOST_BYTES_UNSENT = 8 * _COPY_BYTES
_OWN_CLIENTS: dict[str, Callable[[str], Client]] = {
    "http": WebClient,
    "https": WebClient,
    "hf": HubClient,
}
_ENDPOINT_VARIABLES = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "HF_ENDPOINT")
_STAMP_SECONDS = 1.05  # Many stores tell the time of a write only in whole seconds.

_timeout = 120.0


def set_remote_timeout(seconds: float) -> None:
    """Sets how long a request to a store is retried, for datasets and saves begun from now on."""
    global _timeout
    if isinstance(seconds, bool) or not isinstance(seconds, int | float):
        raise check.wrong_type("the timeout", "a number of seconds", seconds)
    if not seconds >= 0:
        raise ValueError(f"the timeout must be at least 0, not {seconds}")
    _timeout = float(seconds)


class Store:
    """A filesystem whose requests are retried. It pickles without credentials, and survives fork.

    A key is a path as the filesystem knows it. Each key starts with `base`, which `shown`
    replaces in the URL that users see.
    """

    def __init__(self, recipe: Any, shown: str, base: str = "") -> None:
        """`recipe` is a filesystem of pyarrow or fsspec, or the URL of one."""
        self._recipe, self._shown, self.base, self._timeout = recipe, shown, base, _timeout
        # By process, since none may use another's connections.
        self._opened: dict[int, Client] = {}
        self.cache = cache_for_new_dataset()
        self.identity = _identity_of(recipe) if self.cache else ""

    @staticmethod
    def at(address: str, shown: str) -> Store:
        store = Store(address, shown)
        client, base = store._open_url()
        store._opened[os.getpid()], store.base = client, base.rstrip("/")
        if isinstance(client, HubClient):
            store._recipe = store.request("", client.pin)
        return store

    def __getstate__(self) -> dict[str, Any]:
        recipe = secrets.pickle_without_secrets(
            secrets.redact(self._recipe) if isinstance(self._recipe, str) else self._recipe
        )
        return {**vars(self), "_recipe": recipe, "_opened": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(
            state, _recipe=pickle.loads(state["_recipe"]), cache=prepared(state.get("cache"))
        )

    def __deepcopy__(self, memo: object) -> Store:
        return self

    def _open_url(self) -> tuple[Client, str]:
        if kind := _OWN_CLIENTS.get(self._recipe.partition("://")[0]):
            cancel_at_exit()
            return kind(self._recipe), self._shown if kind is WebClient else ""
        from_uri: Callable[[str], tuple[Any, str]] = pyarrow("fs").FileSystem.from_uri
        try:
            # S3 asks where the bucket is, unless the URL or the environment gives the endpoint.
            filesystem, base = self.request(self.base, lambda: from_uri(self._recipe))
        except ValueError as error:
            why = secrets.redact(str(error))
        else:
            # As made from a URL, it waits on a silent store for minutes, deaf to Ctrl-C. A copy
            # makes three tries, as any other does, but would lose the options for TLS.
            anew = filesystem.type_name == "s3" and "tls_" not in self._recipe
            return _connect(filesystem, anew), base
        remedy = _core.python_or_shell("pass filesystem=", "check the URL")
        raise ValueError(f"pyarrow cannot open {self._shown!r} ({why}): {remedy}")

    @property
    def _client(self) -> Client:
        if (opened := self._opened.get(os.getpid())) is None:
            if isinstance(self._recipe, str):
                opened = self._open_url()[0]
            else:
                opened = _connect(self._recipe, anew=bool(self._opened))
            opened = self._opened.setdefault(os.getpid(), opened)
        return opened

    def _path(self, key: str) -> str:
        root = self._client.root
        path = root + key.lstrip("/") if root else key
        return path.rstrip("/") or path

    @property
    def lists_folders(self) -> bool:
        return self._client.lists_folders

    @property
    def lists_sizes(self) -> bool:
        return self._client.lists_sizes

    @property
    def is_frozen(self) -> bool:
        return self._client.is_frozen

    def check_takes_saves(self, key: str) -> None:
        if not self._client.takes_saves:
            raise ValueError(f"{self.url(key)!r} can only be read: save to a folder, and upload it")

    def url(self, key: str) -> str:
        return self._shown + key.removeprefix(self.base)

    def request(self, key: str, call: Callable[[], _T]) -> _T:
        return with_retries(call, self.url(key), self._timeout)

    def stat(self, key: str) -> RemoteFile | Folder | None:
        client, path = self._client, self._path(key)
        entry = self.request(key, lambda: client.stat(path))
        if entry and entry.is_file and entry.size is None:
            why = "the store does not tell the file's size: download it, and read the copy"
            raise OSError(errno.ENOTSUP, why, self.url(key))
        return entry and self.resolve(key, entry)

    def entries(self, folder: str, deep: bool = False) -> dict[str, Entry]:
        """Returns the entries by their paths within `folder`. A missing folder has none."""
        client, path = self._client, self._path(folder)
        return self.request(folder, lambda: client.list(path, deep))

    def resolve(self, key: str, entry: Entry) -> RemoteFile | Folder:
        """Returns what a listed entry stands for. It sends a request if the entry has no size."""
        if not entry.is_file:
            return Folder(key)
        if entry.size is not None:
            return RemoteFile(self, key, entry.size, entry.stamp)
        if found := self.stat(key):
            return found
        raise FileNotFoundError(errno.ENOENT, "its folder lists it, but it is gone", self.url(key))

    def read_range(self, file: RemoteFile, offset: int, view: memoryview) -> None:
        client, source = self._client, FileToRead(self._path(file.key), file.size, file.opened)

        def read_all() -> None:
            try:
                if (count := client.read(source, offset, view)) == len(view):
                    return
                failure = OSError(f"it sent {count} of {len(view)} bytes")
            except OSError as error:
                failure = error
            client.reset(source)
            file.check_unchanged()  # Out here, so that the store's own words are not chained to it.
            raise failure

        self.request(file.key, read_all)

    def write(self, key: str, open_source: Callable[[], Any]) -> None:
        """Uploads a file. A failure may leave a part of it, since pyarrow cannot abort uploads."""
        client, path = self._client, self._path(key)

        def write_all() -> None:
            with open_source() as source, client.create(path) as target:
                while piece := source.read(_COPY_BYTES):
                    target.write(piece)
                    if client.queues_writes and target.tell() % _MOST_BYTES_UNSENT == 0:
                        target.flush()
                    retry.check_cancelled()

        self.request(key, write_all)

    def move(self, file: RemoteFile, key: str) -> None:
        client, path, to = self._client, self._path(file.key), self._path(key)
        if file.size > client.most_bytes_moved:
            self.write(key, lambda: _Reader(file))
            return self.remove(file.key)

        def is_done() -> bool:
            return not client.stat(path) and getattr(client.stat(to), "size", None) == file.size

        self._change(key, lambda: client.move(path, to), is_done)

    def make_folder(self, key: str) -> None:
        client, path = self._client, self._path(key)
        if client.has_folders:
            self.request(key, lambda: client.make_folder(path))

    def remove(self, key: str) -> None:
        """Removes a file, or a whole folder if `key` ends in a slash. It may be gone already."""
        client, path = self._client, self._path(key)
        remove = client.remove_folder if key.endswith("/") else client.remove_file
        with contextlib.suppress(FileNotFoundError):
            self._change(key, lambda: remove(path), lambda: not client.stat(path))

    def _change(self, key: str, act: Callable[[], None], is_done: Callable[[], bool]) -> None:
        """Runs `act`, which may fail if an earlier try or a dead save has done the work."""

        def attempt() -> None:
            try:
                act()
            except OSError:
                if not is_done():
                    raise

        self.request(key, attempt)

    def read_marker(self, staging: str) -> _core.SaveMarker | None:
        """Returns the marker in a save's staging folder, if it has one."""
        if not isinstance(file := self.stat(staging + _core.MARKER_NAME), RemoteFile):
            return None
        text = bytearray(file.size)
        try:
            file.read_into(0, text)
        except FileNotFoundError:  # The save has just ended.
            return None
        return _core.SaveMarker.parse(text.decode(errors="replace"))

    def read_markers(self, folder: str, names: Iterable[str]) -> dict[str, _core.SaveMarker]:
        """Returns the markers of the unfinished saves in `folder`, by their targets.

        If it may not list the folder, it asks only for those that could have written `names`.
        """
        if not self._client.takes_saves:
            return {}
        staging = f"{folder}{_core.STAGING_FOLDER}/"
        try:
            inside = map(split_key, self.entries(staging, deep=True))
            targets = {home[:-1] for home, name in inside if name == _core.MARKER_NAME}
        except PermissionError:
            targets = set(filter(None, map(target_of_shard, names)))
        markers = {}
        for target in (target for target in targets if "/" not in target):
            with contextlib.suppress(PermissionError):  # Such a user is told this for "missing".
                if marker := self.read_marker(f"{staging}{target}/"):
                    markers[target] = marker
        return markers


def _identity_of(recipe: Any) -> str:
    """Tells this store from others that have the same paths. It holds no credential."""
    if isinstance(recipe, str):
        recipe = secrets.LOGIN.sub("", recipe)  # Any part of a query may choose the file.
    else:
        try:
            recipe = secrets.pickle_without_secrets(recipe)
        except (TypeError, AttributeError, pickle.PicklingError):
            recipe = os.urandom(16)
    return _digest(recipe, *map(os.environ.get, _ENDPOINT_VARIABLES))


def _digest(*parts: object) -> str:
    import hashlib  # It is slow to import, and only a cache needs it.

    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _connect(filesystem: Any, anew: bool) -> Client:
    """With `anew`, the result shares no network connection with `filesystem`."""
    fs = pyarrow("fs")
    cancel_at_exit()
    if isinstance(filesystem, fs.SubTreeFileSystem):
        client = _connect(filesystem.base_fs, anew)
        client.root += filesystem.base_path
        return client
    if type(getattr(filesystem, "handler", None)) is fs.FSSpecHandler:
        filesystem = filesystem.handler.fs
    if anew:
        filesystem = copy.copy(filesystem)
    if not isinstance(filesystem, fs.FileSystem):
        return (HttpClient if "http" in filesystem.protocol else FsspecClient)(filesystem)
    if "hdfs" in filesystem.type_name:
        return HdfsClient(filesystem)
    return {"s3": S3Client, "gcs": GcsClient}.get(filesystem.type_name, Client)(filesystem)


class _Reader(io.RawIOBase):
    """Reads by checked ranges, since pyarrow's stream may not notice a truncated answer."""

    def __init__(self, file: RemoteFile) -> None:
        self._file, self._offset = file, 0

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer)[: self._file.size - self._offset]
        self._file.read_into(self._offset, view)
        self._offset += len(view)
        return len(view)


class Folder(NamedTuple):
    key: str


class RemoteFile:
    """A file as it was when it was found. The engine calls it on its own threads."""

    __slots__ = ("_checksums", "_found_at", "_stamp", "changed", "key", "opened", "size", "store")

    def __init__(self, store: Store, key: str, size: int, stamp: str, found_at: float = 0) -> None:
        self.store, self.key, self.size, self._stamp = store, key, size, stamp
        self._found_at = found_at or time.time()
        self.changed = False  # Whether any read has found it changed.
        self.opened: dict[int, Any] = {}  # See FileToRead.
        self._checksums: dict[tuple[int, int], int] = {}  # By range, if it has no stamp.

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteFile, (self.store, *self.version, self._found_at)

    @property
    def url(self) -> str:
        return self.store.url(self.key)

    @property
    def version(self) -> tuple[str, int, str]:
        return self.key, self.size, self._stamp

    @property
    def cache_key(self) -> str:
        """A file without a stamp may differ whenever it is found, so it is never found cached."""
        return _digest(self.store.identity, self.key, self.size, self._stamp or self._found_at)

    def __repr__(self) -> str:
        return f"RemoteFile({self.url!r})"

    def read_into(self, offset: int, buffer: Any) -> None:
        if not (view := memoryview(buffer)):
            return
        self.store.read_range(self, offset, view)
        self.check_unchanged()  # Afterwards, so that no byte can be of a later version.
        if not self._stamp:
            checksum = zlib.crc32(view)
            if self._checksums.setdefault((offset, len(view)), checksum) != checksum:
                raise self._changed_error(self.size)

    def read_to_keep(self, offset: int, buffer: Any) -> None:
        """As `read_into`, but first it waits until any further write would change the stamp."""
        if self._stamp and not self.store.is_frozen:
            sleep(_STAMP_SECONDS - max(time.time() - self._found_at, 0))
        self.read_into(offset, buffer)

    def check_unchanged(self) -> None:
        if self.store.is_frozen:
            return
        now = self.store.stat(self.key)
        if not isinstance(now, RemoteFile):
            raise FileNotFoundError(errno.ENOENT, "it was removed after it was found", self.url)
        # A listing may stamp a file by another field than a stat does.
        is_comparable = now._stamp.partition("=")[0] == self._stamp.partition("=")[0]
        if now.size != self.size or (is_comparable and now._stamp != self._stamp):
            raise self._changed_error(now.size)
        self._stamp = now._stamp or self._stamp

    def _changed_error(self, size: int) -> Exception:
        self.changed = True
        return _core.DataError(
            f"{self.url!r} changed after the dataset was built (it had {self.size} bytes and "
            f"has {size}): build the dataset again"
        )

    def list_folder(self) -> Listing:
        return Listing.for_reading(self.store, self.key)


class Listing(NamedTuple):
    """One folder, for the engine. It mirrors FolderListing in cpp/rowtree/io/folder.h."""

    prefix: str
    entries: dict[str, RemoteFile | None]
    markers: dict[str, _core.SaveMarker]

    @staticmethod
    def around(store: Store, key: str) -> Listing:
        folder = split_key(key)[0]
        listed = {
            name: store.resolve(folder + name, at) for name, at in store.entries(folder).items()
        }
        entries = {name: at if isinstance(at, RemoteFile) else None for name, at in listed.items()}
        may_be_saving = _core.STAGING_FOLDER in listed or not store.lists_folders
        markers = store.read_markers(folder, listed) if may_be_saving else {}
        return Listing(store.url(folder), entries, markers)

    @staticmethod
    def for_reading(store: Store, key: str) -> Listing:
        """As `around`, but if the folder cannot be listed it holds just `key`, unless a shard."""
        folder, name = split_key(key)
        try:
            if (listing := Listing.around(store, key)).entries:  # A web server may have no index.
                return listing
        except PermissionError:
            if target_of_shard(name):
                raise
        file = store.stat(key)
        return Listing(store.url(folder), {name: file} if isinstance(file, RemoteFile) else {}, {})
