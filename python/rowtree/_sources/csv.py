"""CSV and TSV files."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rowtree._base import check, skipping
from rowtree._base.errors import Argument, make_error
from rowtree._dataset import Dataset
from rowtree._formats.arrow_files import TableFile
from rowtree._formats.csv import CsvTable
from rowtree._formats.text_sample import Stated
from rowtree._formats.text_types import types_of
from rowtree._storage.files import Files, find_files


def read_csv(
    files: Files,
    columns: check.Columns | None = None,
    types: Mapping[str, Any] | None = None,
    delimiter: str | None = None,
    *,
    names: check.Columns | None = None,
    header: bool | None = None,
    skip_lines: int | None = None,
    decimal: str | None = None,
    quoted: bool | None = None,
    encoding: str = "utf-8",
    fill_null: Any = None,
    on_error: str = "raise",
    max_skipped: int | None = skipping.MAX_SKIPPED,
    filesystem: Any = None,
) -> Dataset:
    """Reads CSV or TSV files. What is None is worked out, or else the error says what to pass.

    Plain local UTF-8 files are indexed.

    Args:
        types: `{name: dtype}`. Any other column is bool, int64, float64 or str, by its first rows.
        names: The names of all the columns of files that have no header. With `header=True`, they
            replace the header's.
        header: Whether a row names the columns. If not, they are `column_0`, `column_1`...
        skip_lines: The lines above the header, or above the data if there is no header.
        decimal: The decimal mark, "." or ",".
        quoted: Whether `"` encloses cells. If not, it is a character like any other. By default it
            does, but quotes that join lines which would each be a row are an error.
        fill_null: As for `read_parquet`. An empty or `NA` number, bool or time is null. Empty text
            stays "", unless this has a text for it.
        on_error, max_skipped: As for `read_parquet`.
    """
    wanted, given = check.optional_names("columns", columns), check.optional_names("names", names)
    if given and len(set(given)) < len(given):
        raise ValueError(f"names must all differ, not {given}")
    limit = skipping.shared_limit(on_error, max_skipped)
    stated = Stated.checked(delimiter, header, skip_lines, quoted, decimal, encoding)
    dtypes, fills = types_of(types), check.fills("fill_null", fill_null)
    for name in (name for name in dtypes if dtypes[name] == "object"):
        remedy = Argument("types", {name: "str"})
        raise make_error(ValueError, "a cell of text holds no objects: pass ", remedy, column=name)
    found = list(map(TableFile, find_files(files, filesystem, [".csv", ".tsv"])))
    return Dataset(CsvTable(found, wanted, dtypes, given, stated).plan(fills, limit))
