"""The reader of WebDataset's tar shards."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rowtree._base import check, skipping
from rowtree._dataset import Dataset
from rowtree._formats.registry import FORMATS
from rowtree._pipeline.plan import Plan
from rowtree._storage.files import Files, find_files

_TYPES = ("bytes", "int64", "str", "object", "npy")  # As tar::Content.


def read_webdataset(
    files: Files,
    columns: check.Columns | None = None,
    *,
    types: Mapping[str, str] | None = None,
    fill_null: Any = None,
    on_error: str = "raise",
    max_skipped: int | None = skipping.MAX_SKIPPED,
    filesystem: Any = None,
) -> Dataset:
    """Reads tar shards, in which neighbours such as `7.jpg` and `7.cls` are one row.

    The columns are `__key__` and each suffix of the first samples. `cls` is an integer, `txt` text,
    `json` an object, `npy` an array, and the rest bytes. A missing member is a null. Plain local
    shards are indexed.

    Args:
        files: As for any reader, such as "train-{0000..0999}.tar".
        types: Adds suffixes, or says how to read them: "bytes", "int64", "str", "object" or "npy".
        fill_null: Stands for a missing member, as for `Dataset.fill_null`.
        on_error: "skip" leaves out each bad sample, up to `max_skipped` of them, and lists it in
            the iterator's `skipped`.
    """
    given = check.by_name("types", "a dict of {suffix: type}", {} if types is None else types)
    contents = [
        _TYPES.index(check.choice("each of types", kind, *_TYPES)) for kind in given.values()
    ]
    wanted = check.optional_names("columns", columns)
    limit = skipping.skip_limit(on_error, max_skipped)
    found = find_files(files, filesystem, FORMATS["webdataset"].suffixes)
    samples = Dataset(Plan("read_webdataset", [], found, wanted, list(given), contents, limit))
    return samples if fill_null is None else samples.fill_null(fill_null)
