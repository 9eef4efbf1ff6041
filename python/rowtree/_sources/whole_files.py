"""The reader of whole files."""

from __future__ import annotations

from typing import Any

from rowtree._base import skipping
from rowtree._dataset import Dataset
from rowtree._pipeline.plan import Plan
from rowtree._storage.files import Files, find_any_files


def read_files(
    files: Files,
    *,
    on_error: str = "raise",
    max_skipped: int | None = skipping.MAX_SKIPPED,
    filesystem: Any = None,
) -> Dataset:
    """Reads each file as one row, with its absolute `path` or its URL, and its `bytes`.

    The dataset is indexed, in a store too. A file is not read unless `bytes` is used. With
    `on_error="skip"`, a local file that is gone or may not be read is left out and listed in the
    iterator's `skipped`, up to `max_skipped` of them.
    """
    skip_limit = skipping.skip_limit(on_error, max_skipped)
    return Dataset(Plan("read_files", [], find_any_files(files, filesystem), skip_limit))
