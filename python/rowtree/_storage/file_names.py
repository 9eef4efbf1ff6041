"""What the names of files say, on a disk and in a store: which are data, and which are missing."""

from __future__ import annotations

import errno
import fnmatch
import glob
import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from rowtree import _core

_SHARD = re.compile(r"(?s)(.*?)(?<!\d)(\d{1,6})-of-(\d{1,6})(?!\d)([-_][\w-]{8,}|)(.*)")
_WRITERS_MARK = re.compile(r"_SUCCESS|_(common_)?metadata|_(started|committed)_\w+|Thumbs\.db")
_HUB_HASH = re.compile(r"-[0-9a-f]{16}")  # As the Hugging Face hub gives each shard.


def split_key(key: str) -> tuple[str, str]:
    """Returns the folder, which ends in a slash or is empty, and the name."""
    start = key.rfind("/") + 1
    return key[:start], key[start:]


def is_data_name(name: str) -> bool:
    return not (name.startswith(("_", ".")) or name.endswith(".db"))


def is_visible_name(name: str) -> bool:
    """Unlike `is_data_name`, it takes names such as _DSC0001.JPG and __init__.py."""
    return not (name.startswith(".") or _WRITERS_MARK.fullmatch(name))


def is_data_folder(path: str) -> bool:
    """Spark's `_temporary` holds no data, but its `_day=3`, a partition by `_day`, does."""
    name = split_key(path)[1]
    if name == "lost+found":  # It is at the top of many disks, and only root may list it.
        return False
    return not name.startswith(".") and (not name.startswith("_") or "=" in name)


def is_partition(name: str) -> bool:
    """Tells whether a folder is named as Hive names a partition: key=value."""
    return name.find("=") > 0


def is_partitioned(path: str) -> bool:
    """Tells whether a relative path leads through partitions alone, and through at least one."""
    *folders, _ = path.split("/")
    return bool(folders) and all(map(is_partition, folders))


class Match(NamedTuple):
    """What one of a reader's paths stands for. Paths are as users see them."""

    paths: list[str]
    pattern: str | None = None  # The last level of the glob. None if a file was named.
    names_in: Callable[[str], Iterable[str]] = lambda folder: ()  # Lists a whole folder.
    top: str = ""  # What every path starts with: the named folder, or that of the first wildcard.
    folder: str = ""  # The folder that was named, if one was.
    find_nested: Callable[[], str | None] = lambda: None  # Finds data in its subfolders.
    with_companions: Callable[[], list[Any]] | None = None  # If it left out a README or the like.


class Shard(NamedTuple):
    """A file such as data/train-00003-of-00008.parquet."""

    folder: str
    stem: str
    number: str
    total: str
    tag: str  # Such as a hash, which may differ from shard to shard.
    suffix: str

    @staticmethod
    def of(path: str) -> Shard | None:
        folder, name = split_key(path)
        parts = _SHARD.fullmatch(name) if "-of-" in name else None
        return Shard(folder, *parts.groups()) if parts and int(parts[2]) <= int(parts[3]) else None

    @property
    def name(self) -> str:
        return f"{self.stem}{self.number}-of-{self.total}{self.tag}{self.suffix}"

    @property
    def path(self) -> str:
        return self.folder + self.name

    @property
    def kind(self) -> tuple[str, ...]:
        """It is the same for the shards of a set, even if only some are compressed."""
        return self.stem, *self.suffix.split(".")[:2]

    def numbered(self, number: int) -> Shard:
        return self._replace(number=str(number).zfill(len(self.number)))


def target_of_shard(name: str) -> str | None:
    """Returns the name that was given to the save which wrote this file, if it is a shard."""
    if shard := Shard.of(name):
        return shard.stem.removesuffix("-") + shard.tag + shard.suffix
    stem = name.rstrip(string.digits)  # MindRecord's shards end in their numbers.
    return stem if stem != name else None


def check_shards(matches: Sequence[Match]) -> None:
    """Refuses globs and folders that would give too few rows, or some rows twice."""
    if all(match.pattern is None for match in matches):
        return
    for match in matches:
        if match.pattern is not None:
            _check_one_version(_shards(match.paths))
    for missing in missing_shards(matches):
        others = f", as are {len(missing) - 1} more" if missing[1:] else ""
        remedy = "restore the set, or " + _name_each("the files that are left")
        raise FileNotFoundError(
            errno.ENOENT, f"this shard is missing{others}: {remedy}", missing[0]
        )


def check_no_subfolders(match: Match) -> None:
    """Refuses a folder with nested data, which may be more of it or, say, a test set."""
    if (nested := match.find_nested()) is None:
        return
    top = glob.escape(match.folder.rstrip("/"))
    if match.paths:
        narrow = f"{top + '/*'!r} for only its own files"
    else:
        narrow = f"{glob.escape(split_key(nested)[0]) + '*'!r} for the files of one subfolder"
    raise ValueError(
        f"the folder {match.folder!r} has data in subfolders, such as {nested!r}: give {narrow}, "
        f"or {top + '/**/*'!r} for those at every depth"
    )


def _name_each(files: str) -> str:
    return _core.python_or_shell(f"pass {files} as a list", f"name each of {files}")


def _check_one_version(shards: Iterable[Shard]) -> None:
    """A writer that changes a set's count or its hashes leaves the old files beside the new."""
    first: dict[object, Shard] = {}
    for shard in shards:
        other = first.setdefault((shard.folder, shard.kind), shard)
        twin = first.setdefault((shard.folder, shard.kind, shard.number), shard)
        if other.total != shard.total:
            one = f"{glob.escape(shard.folder + shard.stem)}*-of-{shard.total}*"
            remedy = f"give a glob for each set that you mean, such as {one!r}"
        elif twin.tag != shard.tag and _HUB_HASH.fullmatch(shard.tag):
            other, remedy = twin, _name_each("the files that you mean")
        else:
            continue
        raise ValueError(
            f"{other.path!r} and {shard.path!r} belong to two sets with one name, so rows may come "
            f"twice: remove the old set, or {remedy}"
        )


def missing_shards(matches: Sequence[Match]) -> Iterator[list[str]]:
    """Yields, for each set that has gaps, the paths that would have matched if they were there."""
    alike: dict[object, list[tuple[Shard, Match]]] = defaultdict(list)
    for match in matches:
        for shard in _shards(match.paths):
            alike[shard.kind, shard.total].append((shard, match))
    for members in alike.values():
        # If no number is in two folders, the folders share one set.
        distinct = {(shard.folder, shard.number) for shard, _ in members}
        is_spread = len(distinct) == len({number for _, number in distinct})
        sets: dict[str, list[tuple[Shard, Match]]] = defaultdict(list)
        for shard, match in members:
            sets["" if is_spread else shard.folder].append((shard, match))
        yield from filter(None, map(_missing_from, sets.values()))


def _missing_from(members: list[tuple[Shard, Match]]) -> list[str]:
    one = members[0][0]
    total, numbers = int(one.total), {int(shard.number) for shard, _ in members}
    if not _gaps(numbers, total):
        return []
    # One shard of each glob and folder serves as a template for the missing names. That with the
    # shortest number shows how many digits are padding.
    templates = {
        (match.pattern, shard.folder): (shard, match)
        for shard, match in sorted(members, key=lambda member: -len(member[0].number))
        if match.pattern is not None
    }
    for (_, folder), (_, match) in templates.items():
        beside = _shards(match.names_in(folder))
        numbers |= {int(s.number) for s in beside if (s.kind, s.total) == (one.kind, one.total)}
    missing = {}
    for number in _gaps(numbers, total):
        for (pattern, _), (template, _) in templates.items():
            if fnmatch.fnmatchcase((lost := template.numbered(number)).name, pattern):
                missing[number] = lost._replace(tag=lost.tag and lost.tag[0] + "*").path
    if 0 in missing:  # Only one end is lost, and most writers count from 0.
        missing.pop(total, None)
    return list(missing.values())


def _gaps(numbers: set[int], total: int) -> list[int]:
    """A set counts from 0 or from 1. If it has neither end, both are taken to be gaps."""
    wanted = range(1, total) if numbers & {0, total} else range(total + 1)
    return [number for number in wanted if number not in numbers]


def _shards(paths: Iterable[str]) -> Iterator[Shard]:
    return filter(None, map(Shard.of, paths))
