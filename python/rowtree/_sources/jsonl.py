"""JSON Lines files."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rowtree._base import check, skipping
from rowtree._base.encoding import canonical
from rowtree._dataset import Dataset
from rowtree._formats import arrow, text_types
from rowtree._formats.jsonl import JsonlSource
from rowtree._storage.files import Files, find_files


def read_jsonl(
    files: Files,
    columns: check.Columns | None = None,
    *,
    types: Mapping[str, Any] | None = None,
    encoding: str = "utf-8",
    fill_null: Any = None,
    on_error: str = "raise",
    max_skipped: int | None = skipping.MAX_SKIPPED,
    filesystem: Any = None,
) -> Dataset:
    """Reads files of one JSON object a line. Lists and objects are as in `read_parquet`.

    The first lines give the keys and their dtypes, and `types` adds to them or overrides them. A
    missing key is a null. `fill_null`, `on_error` and `max_skipped` are as for `read_parquet`.
    """
    wanted = check.optional_names("columns", columns)
    limit = skipping.shared_limit(on_error, max_skipped)
    dtypes, codec = text_types.types_of(types), canonical(encoding)
    source = JsonlSource(find_files(files, filesystem), wanted, dtypes, codec, limit is not None)
    return Dataset(arrow.plan_of(source, wanted, fill_null, limit))
