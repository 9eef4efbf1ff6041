"""JSON Lines files, and files that hold one JSON array."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rowtree._base import check, skipping
from rowtree._base.encoding import canonical
from rowtree._dataset import Dataset
from rowtree._formats import registry, text_types
from rowtree._pipeline.plan import Plan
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
    """Reads files that have a JSON object on each line, or that are one array of objects.

    The first MiB gives the keys and their dtypes, and `types` adds to them or overrides them. A
    missing key is a null. A nested object gives columns such as `user.id`, and a list of records
    comes as Python lists and dicts. Plain local UTF-8 files are indexed. `fill_null`, `on_error`
    and `max_skipped` are as for `read_parquet`.
    """
    wanted = check.optional_names("columns", columns)
    limit = skipping.skip_limit(on_error, max_skipped)
    dtypes, codec = text_types.types_of(types), canonical(encoding)
    fills = check.fills("fill_null", fill_null)
    found = find_files(files, filesystem, registry.FORMATS["jsonl"].suffixes)
    return Dataset(Plan("read_jsonl", [], found, wanted, dtypes, codec, fills, limit))
