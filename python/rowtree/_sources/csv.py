"""CSV and TSV files."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rowtree._base import check, skipping
from rowtree._dataset import Dataset
from rowtree._formats import arrow, text_types
from rowtree._formats.csv import CsvSource
from rowtree._formats.csv_layout import Dialect
from rowtree._storage.files import Files, find_files


def read_csv(
    files: Files,
    columns: check.Columns | None = None,
    types: Mapping[str, Any] | None = None,
    delimiter: str | None = None,
    *,
    header: bool | None = None,
    skip_lines: int | None = None,
    decimal: str | None = None,
    quoted: bool = True,
    encoding: str = "utf-8",
    fill_null: Any = None,
    on_error: str = "raise",
    max_skipped: int | None = skipping.MAX_SKIPPED,
    filesystem: Any = None,
) -> Dataset:
    """Reads CSV or TSV files. What is None is worked out, or else the error says what to pass.

    Args:
        types: `{name: dtype}`. Any other column is bool, int64, float64 or str, by its first rows.
        header: Whether a row names the columns. If not, they are `column_0`, `column_1`...
        skip_lines: The lines above the header, or above the data if there is no header.
        decimal: The decimal mark, "." or ",".
        quoted: Whether `"` encloses cells. If not, it is a character like any other.
        fill_null: As for `read_parquet`. An empty cell is null, and among numbers so is `NA`.
        on_error, max_skipped: As for `read_parquet`.
    """
    wanted = check.optional_names("columns", columns)
    limit = skipping.shared_limit(on_error, max_skipped)
    dialect = Dialect.checked(delimiter, header, skip_lines, encoding, quoted)
    mark = None if decimal is None else check.choice("decimal", decimal, ".", ",")
    dtypes, found = text_types.types_of(types), find_files(files, filesystem)
    source = CsvSource(found, wanted, dtypes, dialect, mark, limit is not None)
    return Dataset(arrow.plan_of(source, wanted, fill_null, limit))
