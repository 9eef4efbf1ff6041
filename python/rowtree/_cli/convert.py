"""`convert`, which says what the new files will not keep."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import rowtree as rt
from rowtree._cli import terminal
from rowtree._cli.locations import Location
from rowtree._cli.reading import Reading, open_input
from rowtree._consumers.save import SAVED_FORMATS, format_to_save
from rowtree._formats import arrow, registry
from rowtree._pipeline.outline import shortened
from rowtree._pipeline.transform import Transform
from rowtree._storage import urls
from rowtree._tables import odps_client, parts

SUFFIXES = ", ".join([*(format.suffixes[0] for format in SAVED_FORMATS.values()), ".csv", ".tsv"])

_TABLES = ("csv", "tsv", "odps")
_ROWS_LOOKED_AT = 1000
_NUMBER = re.compile(r" *[-+]?[0-9.,]+ *")


def convert(args: Namespace) -> None:
    target = args.to or _target_format(urls.bare(args.target))
    if target in _TABLES and args.num_files != 1:
        raise ValueError("a table is written as one file: leave out --num-files")
    found, reading = open_input(args)
    dataset = reading.dataset
    # The notes are gathered first, since the save may replace the files that they are about.
    changes = [*_changes_in_reading(reading, args, target), *_changes_in_writing(dataset, target)]
    changes += _keys_of_folders(found.files, dataset.column_names())
    if target in _TABLES:
        table = _with_header(dataset) if target == "csv" else dataset
        table.write_table(args.target, overwrite=args.overwrite)
        paths = [args.target]
    else:
        paths = dataset.save(args.target, args.num_files, target, args.overwrite)
    for change in changes:
        terminal.note(change)
    for path in paths:
        terminal.show(urls.bare(path))


def _target_format(path: str) -> str:
    if odps_client.is_url(path):
        return "odps"
    if not (suffix := registry.suffix_of(path)):
        return "mindrecord"
    if suffix[1:] in _TABLES:
        return suffix[1:]
    if (named := registry.format_of_name(path)) and named.can_be_saved:
        return format_to_save(os.path.basename(path))
    raise ValueError(
        f"{path!r} is not named as a format that convert writes: end it in one of {SUFFIXES}, or "
        "pass --to"
    )


def _with_header(dataset: rt.Dataset) -> rt.Dataset:
    """Adds a row of names, since other readers of CSV take the first row for a header."""
    if not (names := dataset.column_names()):
        return dataset
    header = rt.from_numpy({name: [name] for name in names})
    return header + dataset.map(Transform("encode_cells"), names)


def _keys_of_folders(files: list[Location], names: list[str]) -> Iterator[str]:
    """Spark and Hive keep a partition's columns in folders' names. Not every reader sees those."""
    folders = {os.path.dirname(file.name) for file in files}
    keys = {key for folder in folders for key in re.findall(r"([^/=]+)=[^/]*", folder)}
    if lost := sorted(keys - {*names}):
        yield f"the folders' KEY=VALUE names make no columns, so {terminal.listed(lost)} is lost"


def _changes_in_reading(reading: Reading, args: Namespace, target: str) -> Iterator[str]:
    if reading.census:
        names = reading.dataset.column_names()
        for name, count in reading.census.lacking().items():
            if name in names:
                records = terminal.counted(count, "record")
                yield f"the feature {name!r} is missing from {records}, where it becomes empty"
        if target == "tfrecord" and reading.census.has_sequences():
            yield "feature lists become plain features, since each record is saved as an Example"
    if classes := reading.dataset.class_indexing():
        yield (
            "only images and their labels are saved, and no names. From 0, the labels stand for "
            f"{terminal.listed(classes)}, as `rowtree info --json` of the folder shows"
        )
    if reading.reader == "csv":
        yield from _numbers_kept_as_text(reading.dataset, args.types or {})
    if (schema := arrow.stored_schema(reading.source._plan)) and reading.reader != "table":
        yield from _changes_of_types(schema, reading.dataset.output_types(), target)


def _numbers_kept_as_text(dataset: rt.Dataset, stated: dict[str, str]) -> Iterator[str]:
    """One odd cell, such as a spreadsheet's `#DIV/0!` or `Total`, makes its whole column text."""
    dtypes = dataset.output_types()
    first_rows = list(dataset.take(_ROWS_LOOKED_AT))
    for name in (name for name in dtypes if dtypes[name] == "str" and name not in stated):
        cells = [row[name] for row in first_rows if row[name]]
        odd = [cell for cell in cells if not _NUMBER.fullmatch(cell)]
        if 2 * len(odd) < len(cells):
            such = f", since it has cells such as {shortened(odd[0], 40)!r}" if odd else ""
            yield f"{name!r} holds mostly numbers, but is saved as text{such}: see --type"


def _changes_of_types(schema: Any, dtypes: dict[str, str], target: str) -> Iterator[str]:
    """`schema` is the Arrow schema of the files, and `dtypes` is what they are read as."""
    read_as = {name.partition(".")[0]: dtype for name, dtype in dtypes.items()} | dtypes
    keeps_zones = target in SAVED_FORMATS and SAVED_FORMATS[target].host_writer
    for field in (field for field in schema if field.name in read_as):
        leaf: Any = parts.leaf_of(field.type)
        if getattr(leaf, "scale", 0) and read_as[field.name] == "float64":
            yield f"the decimals of {field.name!r} are rounded to float64"
        if getattr(leaf, "tz", None) and not keeps_zones:
            yield f"the times of {field.name!r} are saved in UTC, without their zone"


def _changes_in_writing(dataset: rt.Dataset, target: str) -> Iterator[str]:
    dtypes, shapes = dataset.output_types(), dataset.output_shapes()
    items = {
        name: f"{name}:{dtype}:{'x'.join(str(n or '?') for n in shapes[name]) or 1}"
        for name, dtype in dtypes.items()
    }
    if target in ("csv", "tsv") and items:
        lacks = "dtypes or shapes" if target == "csv" else "header, dtypes or shapes"
        yield f"the file has no {lacks}: read it with --schema {','.join(items.values())!r}"
    if target == "tfrecord":
        native = ("int64", "float32", "bytes")
        if lost := [items[at] for at in items if dtypes[at] not in native or len(shapes[at]) > 1]:
            yield (
                "TFRecord has only flat lists of int64, float32 and bytes, so keep these dtypes "
                f"and shapes for its readers: {','.join(lost)}"
            )
