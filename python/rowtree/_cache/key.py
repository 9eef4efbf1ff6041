"""What a cache is known by: the steps, files, functions and data of its pipeline.

It starts from the identity that saved states hold. That only samples the data, and knows functions
by name, since a state must survive a bug fix. A cache must not.
"""

from __future__ import annotations

import hashlib
import json
import os
import stat
from collections.abc import Iterable, Iterator
from typing import Any

from rowtree import _core
from rowtree._base.skipping import Limit
from rowtree._cache.digests import Digester, Opaque
from rowtree._formats.arrow import ArrowSource
from rowtree._formats.arrow_files import FileSource
from rowtree._pipeline import user_code
from rowtree._pipeline.plan import Plan
from rowtree._pipeline.processes import InProcesses
from rowtree._storage.file_names import is_partition
from rowtree._storage.files import name_of
from rowtree._storage.interface import InputFile
from rowtree._storage.store import RemoteFile

_MOST_BYTES_READ = 64 << 20  # Files that together have more count by their sizes and times.
_WHOLE = "sha256:"

# A function may fill a table of its own as it runs. This maps its digest after a build in this
# process to the one before, by which other processes know it.
_digest_before: dict[str, str] = {}


class Key:
    """`digest` covers everything. `parts` has the digests of named things, to tell what differs."""

    def __init__(self, plan: Plan, version: str | None) -> None:
        self._plan, self._lenient = plan, version is not None
        steps, sampled = _core.identify(plan.node)
        self.steps: list[str] = steps
        self._objects, notes, self.named_paths = self._digest_objects()
        self.parts = {
            "the version that was passed": _digest(version),
            "the method of a shuffle, or another choice": _digest(plan.choices()),
            "a file that it reads": _digest(_describe_files(plan, sampled)),
            **notes,
        }
        objects = [_digest_before.get(digest, digest) for digest in self._objects]
        known = [steps, list(self.parts.values())[:3], objects]
        if skipping := [index for step, index in plan.walk().items() if _skips(step)]:
            self.parts["a step's on_error"] = _digest(skipping)
            known.append(list(map(str, skipping)))
        self.digest = _digest(known)

    def note_built(self) -> None:
        """Lets this process find the cache again, even if building it changed some object."""
        try:
            now = self._digest_objects()[0]
        except TypeError:
            return
        for before, after in zip(self._objects, now, strict=True):
            if after != before:
                _digest_before[after] = _digest_before.get(before, before)

    def _digest_objects(self) -> tuple[list[str], dict[str, str], set[str]]:
        digests: list[str] = []
        notes: dict[str, str] = {}
        paths: set[str] = set()
        for step in self._plan.walk():
            for held in _objects_of(step):
                digester = Digester(self._lenient)
                try:
                    digests.append(hashlib.sha256(digester.of(held)).hexdigest())
                except (Opaque, RecursionError) as error:
                    raise _cannot_tell(step, error) from None
                notes |= digester.notes
                notes[f"what {step.node.description} holds"] = digests[-1][:8]
                paths |= digester.paths
        return digests, notes, paths


def _skips(step: Plan) -> bool:
    return any(isinstance(arg, Limit | _core.SharedLimit) for arg in step.args)


def _cannot_tell(step: Plan, error: Exception) -> TypeError:
    what = "values that nest too deeply"
    if isinstance(error, Opaque):
        kind, *names = error.args
        what = f"a {kind.lstrip('_')}" + "".join(f", through {name}" for name in names[:1])
    return TypeError(
        f"cache: {step.node.description} depends on {what}, so a change could go unnoticed: pass "
        "version='1' to vouch for that, and pass another version whenever it changes"
    )


def _objects_of(step: Plan) -> Iterator[object]:
    """Yields the functions and the data of a step, as far as its identity does not cover them."""
    if step.builder == "from_numpy":
        yield step.args[1]
    # Of the native transforms, only a tokenizer has more than its arguments.
    yield from (one._recipe[1] for one in step.transforms if one._recipe[0] == "foreign_tokenizer")
    for code in (arg for arg in step.args if isinstance(arg, user_code.UserCode)):
        held = code.target
        if isinstance(held, InProcesses):
            held = held.function
        if isinstance(held, user_code.Chain):
            yield held.functions
        elif isinstance(held, user_code.EachPass):
            yield held.source
        elif not isinstance(held, ArrowSource):
            yield held
        elif not isinstance(held, FileSource):
            yield _Stream() if (contents := held.contents()) is None else contents


class _Stream:
    """Stands for rows that may change unseen, as those of a remote table do. It has no digest."""

    def __reduce__(self) -> Any:
        raise TypeError


def _describe_files(plan: Plan, sampled: list[tuple[bytes, int, int]]) -> list[object]:
    """Paths count only where they show in the rows, so that the files may move."""
    files = {name_of(file): file for step in plan.walk() for file in _files_of(step)}
    remote = {name: file.version[1:] for name, file in files.items() if not isinstance(file, bytes)}
    names = list(dict.fromkeys([*(os.fsdecode(path) for path, _, _ in sampled), *files]))
    stamps = stamps_of(name for name in names if name not in remote)
    shown = [step for step in plan.walk() if _shows_paths(step)]
    return [
        [(size, checksum) for _, size, checksum in sampled],
        [remote.get(name) or stamps.get(name) for name in names],
        [[folder for folder in name.split("/")[:-1] if is_partition(folder)] for name in names],
        [name_of(file) for step in shown for file in _files_of(step)],
    ]


def _shows_paths(step: Plan) -> bool:
    return step.builder in ("read_files", "read_image_folder") and "path" in (
        step.node.columns or ()
    )


def _files_of(step: Plan) -> list[InputFile]:
    """A state samples only some of a million pictures, and knows no remote file's version."""
    if step.builder == "read_image_folder":
        top, images, _, _, _, remote, *_ = step.args
        return list(remote) or [os.path.join(top, image) for image in images]
    held: Any = None if step.inputs or not step.args else step.args[0]
    if isinstance(held, user_code.UserCode):
        held = held.target if isinstance(held.target, FileSource) else None
    listed = held if isinstance(held, list) else getattr(held, "files", ())
    found = (getattr(file, "found", file) for file in listed)
    return [file for file in found if isinstance(file, bytes | RemoteFile)]


def stamps_of(paths: Iterable[str]) -> dict[str, str]:
    """Returns a text for each path of a local file, which changes when that file does."""
    found = {path: size for path in paths if (size := _size_of(path)) is not None}
    whole = sum(found.values()) <= _MOST_BYTES_READ
    return {path: stamp for path in found if (stamp := _stamp_of(path, whole)) is not None}


def is_unchanged(path: str, stamp: str) -> bool:
    return _size_of(path) is not None and _stamp_of(path, stamp.startswith(_WHOLE)) == stamp


def _size_of(path: str) -> int | None:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    # The files of /proc and /sys are made as they are read.
    is_stored = stat.S_ISREG(found.st_mode) and not path.startswith(("/proc/", "/sys/"))
    return found.st_size if is_stored else None


def _stamp_of(path: str, whole: bool) -> str | None:
    try:
        if whole:
            with open(path, "rb") as file:
                return _WHOLE + hashlib.sha256(file.read(_MOST_BYTES_READ + 1)).hexdigest()
        found = os.stat(path)
    except OSError:
        return None
    return f"{found.st_size} bytes at {found.st_mtime_ns}"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]
