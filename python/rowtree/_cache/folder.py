"""The folder that `cache(path)` is given. This is version 1 of a stored format:

    PATH/KEY/rows.arrow              the rows, as an Arrow IPC file
             cache.json              the manifest: the version, and what the rows were made from
    PATH/.rowtree-building/KEY/lock  is locked while that cache is built
                               attempt-*/   becomes PATH/KEY by one rename, once it is on the disk

So a cache is whole or absent, and never changes. Another pipeline has another KEY, and nothing is
ever removed but the attempts of builds that died.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import glob
import hashlib
import json
import os
import shutil
import warnings
from collections.abc import Iterator
from typing import Any

from rowtree import _core
from rowtree._base import skipping
from rowtree._base.errors import make_error
from rowtree._base.extras import pyarrow
from rowtree._base.progress import progress_bar
from rowtree._cache.key import Key, is_unchanged, stamps_of
from rowtree._formats import arrow
from rowtree._formats.ipc import IpcSource
from rowtree._pipeline.plan import Plan
from rowtree._storage.files import Path, locate
from rowtree._storage.interface import SaveTarget

VERSION = 1

_ROWS, _MANIFEST, _BUILDING = "rows.arrow", "cache.json", ".rowtree-building"
_FORM = {"bytes": int, "steps": list, "parts": dict, "opened": dict, "skipped": int}
_MOST_PARTS = 500  # They only word a warning.
_CALLER = 4  # The stack level, from a function that `cache_on_disk` calls, of the user's line.


def cache_on_disk(plan: Plan, path: Path, freeze: bool, version: str | None) -> Plan:
    """Returns a source of the plan's rows. It builds their cache, unless another process does."""
    _check_cacheable(plan, freeze)
    top, key = _local_folder(path), Key(plan, version)
    if (folder := _find(top, key)) is None:
        with _building(top, key) as attempt:
            if (folder := _find(top, key)) is None:
                _warn_of_others(top, key)
                folder = _build(plan, key, attempt, top)
    return _read(folder, plan)


def _check_cacheable(plan: Plan, freeze: bool) -> None:
    _core.cache(plan.node, freeze)  # It refuses endless and random rows.
    pyarrow()
    for step in plan.walk():
        if step.builder.startswith("distribute") or step.node.filler_masks:
            raise ValueError(
                "cache: distribute comes before it, so each rank has other rows, and all ranks "
                "share a cache on disk: call cache(path) before batch and distribute"
            )
        if step.builder == "batch" and step.args[2] and plan.node.batch_depth > 0:
            raise ValueError(
                "cache: a ragged batch would come back as lists: call cache(path) before batch"
            )


def _local_folder(path: Path) -> str:
    located = locate(path, None, "the path of a folder")
    if located.storage.is_remote:
        raise ValueError(
            f"cache: {located.url!r} is in a store, whose files cannot be indexed: give a folder "
            "on a disk, which may be a shared one"
        )
    if not located.key:
        raise ValueError("cache: the path is empty: give a folder, or no path to cache in memory")
    if os.path.lexists(located.key) and not os.path.isdir(located.key):
        why = "a cache needs a folder, and this is none: choose another path"
        raise NotADirectoryError(errno.ENOTDIR, why, located.key)
    return os.path.join(os.getcwd(), located.key)


def _entries(folder: str, pattern: str) -> list[str]:
    return sorted(glob.glob(os.path.join(glob.escape(folder), pattern)))


def _find(top: str, key: Key) -> str | None:
    for folder in _entries(top, f"{key.digest}*"):
        if _changed_file(_manifest_of(folder)) is None:
            return folder
    return None


def _changed_file(manifest: dict[str, Any]) -> str | None:
    """Returns a file that the pipeline's functions name, if one has changed since the build."""
    opened: dict[str, str] = manifest["opened"]
    return next((path for path, stamp in opened.items() if not is_unchanged(path, stamp)), None)


def _manifest_of(folder: str) -> dict[str, Any]:
    try:
        with open(os.path.join(folder, _MANIFEST), "rb") as file:
            manifest: dict[str, Any] = json.load(file)
        version = manifest["version"]
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        raise _damaged(folder, f"its {_MANIFEST} is missing or malformed") from None
    if version != VERSION:
        why = f" has version {version!r:.20}, and this rowtree reads version {VERSION}: upgrade "
        remedy = "rowtree, or choose another path"
        raise make_error(_core.DataError, f"the cache {folder!r}", why, remedy, file=folder)
    if any(type(manifest.get(name)) is not kind for name, kind in _FORM.items()):
        raise _damaged(folder, f"its {_MANIFEST} is malformed")
    return manifest


def _damaged(folder: str, why: str) -> Exception:
    what = f"the cache {folder!r} is damaged, as {why}: remove that folder, and it is built again"
    return make_error(_core.DataError, what, file=folder)


@contextlib.contextmanager
def _building(top: str, key: Key) -> Iterator[str]:
    """Waits for any other build of this cache, and gives an empty folder to build it in.

    The lock only saves work. Where a file system has none, each process builds in its own folder,
    and the first to finish wins.
    """
    home = os.path.join(top, _BUILDING, key.digest)
    os.makedirs(home, exist_ok=True)
    for other in _entries(os.path.dirname(home), "*"):
        with contextlib.suppress(OSError), _locked(other, fcntl.LOCK_NB):
            pass
    with _locked(home):
        attempt = os.path.join(home, f"attempt-{os.urandom(8).hex()}")
        os.mkdir(attempt)
        try:
            yield attempt
        finally:
            shutil.rmtree(attempt, ignore_errors=True)


@contextlib.contextmanager
def _locked(home: str, flags: int = 0) -> Iterator[None]:
    """A process that dies lets go of the lock, so whoever gets it removes the attempts it finds."""
    with open(os.path.join(home, "lock"), "ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | flags)
        except OSError:
            is_held = False
        else:
            is_held = True
            for attempt in _entries(home, "attempt-*"):
                shutil.rmtree(attempt, ignore_errors=True)
        try:
            yield
        finally:
            if is_held:  # Closing would not do, if the process has forked meanwhile.
                fcntl.flock(lock, fcntl.LOCK_UN)


def _build(plan: Plan, key: Key, attempt: str, top: str) -> str:
    named = stamps_of(sorted(key.named_paths))
    saver = SaveTarget(_ROWS, 1, "arrow", False).saver(plan.node, attempt)
    getter = _core.DatasetSizeGetter()
    getter.init(plan.node)
    with progress_bar("cache", None, getter) as update:
        saver.save(update)
    key.note_built()

    skipped = saver.skipped()
    # A file that changed meanwhile is one that a function writes, such as a log.
    opened = {path: stamp for path, stamp in named.items() if is_unchanged(path, stamp)}
    manifest = {
        "version": VERSION,
        "bytes": os.path.getsize(os.path.join(attempt, _ROWS)),
        "skipped": len(skipped),
        "first_skipped": skipped[0] if skipped else None,
        "steps": key.steps,
        "parts": dict(list(key.parts.items())[:_MOST_PARTS]),
        "opened": opened,
    }
    with open(os.path.join(attempt, _MANIFEST), "w") as file:
        json.dump(manifest, file, indent=1)
    _sync(file.name, attempt)

    variant = hashlib.sha256(json.dumps(opened).encode()).hexdigest()[:16]
    folder = os.path.join(top, f"{key.digest}-{variant}" if opened else key.digest)
    try:
        os.rename(attempt, folder)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
            raise
    _sync(top)
    return folder


def _sync(*paths: str) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno != errno.EINVAL:  # Some file systems cannot sync a folder.
                raise
        finally:
            os.close(descriptor)


def _warn_of_others(top: str, key: Key) -> None:
    """Says why the latest cache there will not do. It may be in use, so it stays."""
    others = []
    for path in _entries(top, os.path.join("*", _MANIFEST)):
        with contextlib.suppress(_core.DataError, OSError):
            folder = os.path.dirname(path)
            others.append((os.path.getmtime(path), folder, _manifest_of(folder)))
    if others:
        _, folder, manifest = max(others, key=lambda other: other[:2])
        warnings.warn(
            f"the cache {folder!r} is of another pipeline, as {_difference(manifest, key)}. A new "
            "one is built beside it: remove the old folder once no job reads it",
            RuntimeWarning,
            stacklevel=_CALLER,
        )


def _difference(manifest: dict[str, Any], key: Key) -> str:
    for name, digest in key.parts.items():
        if manifest["parts"].get(name, digest) != digest:
            return f"{name} has changed"
    for then, now in zip([*manifest["steps"], "nothing"], [*key.steps, "nothing"], strict=False):
        if then != now:
            return f"it had {then:.100} where this one has {now:.100}"
    changed = _changed_file(manifest)
    return f"{changed!r} has changed" if changed else "its functions or their values differ"


def _read(folder: str, plan: Plan) -> Plan:
    manifest, rows = _manifest_of(folder), os.path.join(folder, _ROWS)
    if not os.path.isfile(rows) or os.path.getsize(rows) != manifest["bytes"]:
        raise _damaged(folder, f"its {_ROWS} is missing, or not of {manifest['bytes']} bytes")
    if manifest["skipped"]:  # Every run lacks those rows, and not only the one that built it.
        first = str(manifest.get("first_skipped"))
        skipping.warn_skipped([first] * manifest["skipped"], stacklevel=_CALLER - 1)

    files: list[Any] = [os.fsencode(rows)]
    source = IpcSource(files, None, {}, skips=False)
    # A dict must come back as a dict, and not as a column for each of its keys.
    objects = {name for name, kind in (plan.node.columns or {}).items() if kind == "object[]"}
    objects |= {field.name for field in source.schema if pyarrow().types.is_struct(field.type)}
    if objects:
        source = IpcSource(files, None, dict.fromkeys(sorted(objects), "object"), skips=False)
    source.name = f"cache({folder!r})"
    source.inherited = _core.lasting_properties(plan.node)
    return arrow.plan_of(source)
