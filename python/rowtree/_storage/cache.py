"""The setting that keeps downloads on disk. The engine does the work, in io/download_cache.h."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
import time
import warnings
from typing import NamedTuple

from rowtree import _core
from rowtree._base import check


class Cache(NamedTuple):
    folder: bytes
    max_bytes: int
    since: int = 0  # See DownloadCache.

    @property
    def own_folder(self) -> bytes:
        """The user's folder may hold other files, and other users may share it."""
        return os.path.join(self.folder, b"rowtree-cache-%d" % os.geteuid())

    def prepare(self) -> None:
        """Makes its own folder. It refuses one in which others could read or plant data."""
        os.makedirs(self.folder, 0o700, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            os.mkdir(self.own_folder, 0o700)
        found = os.lstat(self.own_folder)
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid():
            why = "it is not a folder of this user's"
            raise PermissionError(errno.EACCES, why, os.fsdecode(self.own_folder))
        if found.st_mode & 0o077:
            os.chmod(self.own_folder, found.st_mode & 0o700)


_setting: Cache | None = None


def set_remote_cache(folder: str | os.PathLike[str] | None, max_bytes: int | None = None) -> None:
    """Keeps up to `max_bytes` of downloads in a local folder, for datasets built from now on.

    The processes of a host share the folder, and so do later runs. With None, nothing is kept.
    """
    global _setting
    if folder is None:
        _setting = None
        return
    if not isinstance(folder, str | bytes | os.PathLike):
        raise check.wrong_type("folder", "the path of a local folder, or None", folder)
    if not (path := os.fsencode(folder)) or b"://" in path:
        raise ValueError("the folder of the cache must be a local path, and not empty or a URL")
    limit = check.integer("max_bytes", max_bytes, least=1)
    if os.path.isfile(path := os.path.join(os.getcwdb(), os.path.expanduser(path))):
        raise NotADirectoryError(errno.ENOTDIR, "the cache needs a folder", os.fsdecode(path))
    _setting = Cache(path, limit)
    if prepared(_setting):
        _core.trim_cache(_setting)


def cache_for_new_dataset() -> Cache | None:
    return prepared(_setting and _setting._replace(since=time.time_ns()))


def prepared(cache: Cache | None) -> Cache | None:
    """Returns the cache, or None if this machine cannot have it. That costs only downloads."""
    try:
        if cache:
            cache.prepare()
    except OSError as error:
        where = os.fsdecode(error.filename)
        warnings.warn(
            f"downloads are not kept in {where!r} ({error.strerror}): give set_remote_cache "
            "another folder",
            stacklevel=1,
        )
        return None
    return cache
