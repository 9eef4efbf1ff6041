"""Writing a dataset as a table."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Iterable
from typing import Any

from rowtree import _core
from rowtree._base import check, skipping
from rowtree._base.progress import progress_bar
from rowtree._base.secrets import redact
from rowtree._consumers import save
from rowtree._formats.registry import split_compression
from rowtree._pipeline.plan import Plan
from rowtree._pipeline.user_code import UserCode
from rowtree._storage import urls
from rowtree._storage.files import Path, locate, names_beside_missing
from rowtree._tables import odps_write
from rowtree._tables.layout import is_csv
from rowtree._tables.odps_client import Service, is_url
from rowtree._tables.schema import check_slice

_MOST_FILES = 99_999


def write_table(
    plan: Plan,
    target: Path,
    columns: check.Columns | None,
    slice_id: int,
    slice_count: int,
    overwrite: bool,
    progress: bool | None,
    service: Service,
) -> None:
    path = save.target_of(target)
    slice_id, slice_count = check_slice(slice_id, slice_count)
    if check.flag("overwrite", overwrite) and slice_count > 1:
        raise ValueError(
            "overwrite needs a single writer, since slices would erase each other's rows: "
            "empty the table first"
        )
    plan = _examples_of(plan, check.optional_names("columns", columns))
    getter = _core.DatasetSizeGetter()
    getter.init(plan.node)
    if is_url(path):
        service = service.checked()
        _saver(plan, "table", overwrite)  # Refuses a dataset that never ends.
        names = getter.column_names()
        empty = not names and getter.size(False) == 0  # Without a row, the columns are unknown.
        with progress_bar("write_table", progress, getter) as update:
            odps_write.write(plan, None if empty else names, path, service, bool(overwrite), update)
        return
    if urls.is_url(path):
        save_it = _core.python_or_shell("call save", "as MindRecord, TFRecord or Parquet")
        raise ValueError(f"{redact(path)!r} is a URL: write to a local path, or {save_it}")
    save.check_names_text(path)
    own = _claim_slice(path, slice_id, slice_count) if slice_count > 1 else path
    saver = _saver(plan, own, overwrite)
    with skipping.warning(saver), progress_bar("write_table", progress, getter) as update:
        saver.save(update)


def _saver(plan: Plan, path: str, overwrite: bool) -> _core.SaveToDisk:
    saver = _core.table_saver(os.fsencode(path), is_csv(path), overwrite)
    saver.init(plan.node)
    saver.validate_params()
    return saver


def _examples_of(plan: Plan, columns: list[str] | None) -> Plan:
    """Returns those columns, with a row for each example but none for `distribute`'s filler."""
    depth = plan.node.batch_depth
    masks = plan.node.filler_masks
    if columns is not None:
        plan = Plan("project", [plan], list(dict.fromkeys(columns + masks)))
    for _ in range(depth):
        plan = Plan("unbatch", [plan])
    for mask in masks:
        plan = Plan("filter", [plan], UserCode(bool, "is not filler"), [mask], None)
    return Plan("project", [plan], columns) if columns and masks else plan


def _split_suffix(path: str) -> tuple[str, str]:
    """Splits a name as `save` does: the suffix of "a.b.tsv.gz" is ".tsv.gz"."""
    _, compression = split_compression(path)
    stem = os.path.splitext(path[: len(path) - len(compression)])[0]
    return stem, path[len(stem) :]


def _slice_path(path: str, slice_id: int, slice_count: int) -> str:
    stem, suffix = _split_suffix(path)
    return f"{stem}-{slice_id:05}-of-{slice_count:05}{suffix}"


def _found_slices(name: str, names: Iterable[str]) -> dict[str, int]:
    """Returns the names that workers have written for `name`, each with its slice_count."""
    stem, suffix = map(re.escape, _split_suffix(name))
    pattern = re.compile(f"{stem}-[0-9]{{5}}-of-([0-9]{{5}}){suffix}")
    return {found[0]: int(found[1]) for found in map(pattern.fullmatch, sorted(names)) if found}


def _claim_slice(path: str, slice_id: int, slice_count: int) -> str:
    if slice_count > _MOST_FILES:
        raise ValueError(f"slice_count must be at most {_MOST_FILES}, not {slice_count}")
    if not os.path.basename(path) or os.path.isdir(path):
        raise ValueError(f"{path!r} is a folder: give the path of a file")
    own = _slice_path(path, slice_id, slice_count)
    found = _found_slices(os.path.basename(path), names_beside_missing(locate(path, None)))
    others = [urls.beside(path, name) for name, count in found.items() if count != slice_count]
    if stale := next(filter(os.path.exists, [own, path, *others]), None):
        message = "an earlier write left a file: remove it, or choose another path"
        raise FileExistsError(errno.EEXIST, message, stale)
    return own


def written_slices(path: str, filesystem: Any) -> list[str]:
    """Returns the files of all the workers, if `path` was written in slices."""
    located = locate(path, filesystem)
    shown = located.url
    name = os.path.basename(shown)
    found = _found_slices(name, names_beside_missing(located))
    count = max(found.values(), default=0)
    wanted = [_slice_path(name, slice_id, count) for slice_id in range(count)]
    if missing := [name for name in wanted if name not in found]:
        message = "a slice of the table is missing: let its worker finish"
        raise FileNotFoundError(errno.ENOENT, message, urls.beside(shown, missing[0]))
    if len(found) > count:
        raise ValueError(f"{shown!r} was written with more than one slice_count: remove one set")
    return [urls.beside(path, name) for name in wanted]
