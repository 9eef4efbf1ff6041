"""read_table."""

from __future__ import annotations

import os
import re
from typing import Any

from rowtree import _core
from rowtree._base import skipping
from rowtree._consumers.write_table import written_slices
from rowtree._dataset import Dataset
from rowtree._formats.arrow_files import TableFile, in_turn
from rowtree._formats.parquet_footer import Footers
from rowtree._formats.text_sample import Stated
from rowtree._storage.files import Files, find_files
from rowtree._tables import odps_client
from rowtree._tables.layout import SchemaTable
from rowtree._tables.odps import OdpsPart, OdpsTable
from rowtree._tables.parts import ParquetPart, is_parquet, plan_of_slice
from rowtree._tables.schema import check_slice, parse_schema, slice_of, with_fills


def read_table(
    source: Files,
    schema: str,
    slice_id: int = 0,
    slice_count: int = 1,
    *,
    delimiter: str | None = None,
    header: bool | None = None,
    skip_lines: int | None = None,
    quoted: bool | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    fill_null: Any = None,
    on_error: str = "raise",
    max_skipped: int | None = skipping.MAX_SKIPPED,
    endpoint: str | None = None,
    tunnel_endpoint: str | None = None,
    access_id: str | None = None,
    secret_access_key: str | None = None,
    sts_token: str | None = None,
    timeout: float = 900,
    filesystem: Any = None,
) -> Dataset:
    """Reads one slice of a table whose cells may hold arrays, such as "101,2023,102".

    Args:
        source: `odps://PROJECT/tables/TABLE[/KEY=VALUE...]`, or TSV, CSV or Parquet files.
        schema: Items of `name:type:length`, as in "ids:int:128,label:str:1". A type is `int`,
            `float`, `str`, `base64` or a dtype. A length is a count, a shape such as `4x8`, or `?`
            if it varies; 1 gives a scalar.
        slice_id, slice_count: The slices are contiguous, and differ by one row at most.
        delimiter, header, skip_lines, decimal, encoding: For text files, as in `read_csv`. With no
            header, the cells are the schema's columns by position.
        quoted: Whether a cell may stand in double quotes. Otherwise they are plain text.
        fill_null: What stands for a missing number, which is otherwise an error: one value for
            all columns of numbers, or a dict by column, which may name columns of text too.
        on_error, max_skipped: As for `read_parquet`.
        endpoint, tunnel_endpoint: For `odps://`. By default, ODPS_ENDPOINT and
            ODPS_TUNNEL_ENDPOINT. The first is needed.
        access_id, secret_access_key, sts_token: By default, from the environment. Never pickled.
        timeout: The seconds that one step of a download may take, retries included. The default
            outlasts the throttle on new downloads, which counts them over 5 minutes.
        filesystem: One of pyarrow or fsspec, in which the files lie.
    """
    cells = with_fills(parse_schema(schema), fill_null)
    limit = skipping.shared_limit(on_error, max_skipped)
    slice_id, slice_count = check_slice(slice_id, slice_count)
    stated = Stated.checked(delimiter, header, skip_lines, quoted, decimal, encoding)
    if urls := _urls_of(source):
        keys = odps_client.Keys(access_id, secret_access_key, sts_token)
        service = odps_client.Service(endpoint, tunnel_endpoint, keys, timeout).checked()
        tables = [OdpsTable(url, service, sliced=slice_count > 1) for url in urls]
        sizes = [table.size() for table in tables]
        plan = plan_of_slice(
            sizes, lambda at: OdpsPart(tables[at], cells), slice_id, slice_count, limit
        )
    elif _are_parquet(files := _files_of(source, filesystem)):
        footers = Footers()
        pairs = zip(files, footers.of_each(files), strict=True)
        parts = [ParquetPart(file, footer, footers, cells) for file, footer in pairs]
        sizes = [part.size() for part in parts]
        plan = plan_of_slice(sizes, parts.__getitem__, slice_id, slice_count, limit)
    else:
        whole = Dataset(SchemaTable(files, cells, stated).plan(None, limit))
        if slice_count == 1:
            return whole
        rows = slice_of(whole.size(), slice_id, slice_count)
        return whole.skip(rows.start)._then("take", len(rows), True)
    return Dataset(plan)


def _mixed(what: str) -> ValueError:
    concat = _core.python_or_shell(", and concat", "")
    return ValueError(f"{what}: read each kind by itself{concat}")


def _urls_of(source: Files) -> list[str]:
    listed = source if isinstance(source, list | tuple) else [source]
    urls = [item for item in listed if isinstance(item, str) and odps_client.is_url(item)]
    if 0 < len(urls) < len(listed):
        raise _mixed("source mixes odps:// with files")
    return [url for joined in urls for url in re.split(r",\s*(?=odps://)", joined)]


def _files_of(source: Files, filesystem: Any) -> list[TableFile]:
    if isinstance(source, str | bytes | os.PathLike):
        source = written_slices(os.fsdecode(source), filesystem) or source
    return list(map(TableFile, find_files(source, filesystem, [".csv", ".tsv", ".parquet"])))


def _are_parquet(files: list[TableFile]) -> bool:
    kinds = {is_parquet(file): file.location for file in in_turn(files, heads=True)}
    if len(kinds) > 1:
        raise _mixed(f"{kinds[True]!r} is Parquet and {kinds[False]!r} is not")
    return True in kinds
