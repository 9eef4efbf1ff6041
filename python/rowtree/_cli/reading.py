"""From files and flags to a dataset."""

from __future__ import annotations

import functools
import inspect
import json
from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

import rowtree as rt
from rowtree._cli.features import ALL_RECORDS, Census
from rowtree._cli.inputs import Input, find_input
from rowtree._formats.registry import FORMATS
from rowtree._tables.schema import parse_schema

_LAYOUT = ("names", "delimiter", "header", "skip_lines", "quoted", "decimal", "encoding")
_READERS_ALONE = ("schema", "raw", *_LAYOUT)  # For these, no later step can stand in.
_FLAGS = ("columns", "types", "fill_null", *_READERS_ALONE)
_OTHER_READERS = {"table": "read_table", "images": "read_image_folder"}


def _function_of(reader: str) -> Callable[..., rt.Dataset]:
    name = _OTHER_READERS.get(reader) or FORMATS[reader].reader
    function: Callable[..., rt.Dataset] = getattr(rt, name)
    return function


def _flags_of(reader: str) -> list[str]:
    """Returns the flags that the reader has an argument for."""
    if reader == "tfrecord":
        return ["schema", "raw"]  # They make its `features`.
    return [flag for flag in _FLAGS if flag in inspect.signature(_function_of(reader)).parameters]


def reader_of(format: str, args: Namespace) -> str:
    as_table = format == "odps" or (args.schema and format in ("text", "csv", "parquet"))
    return "table" if as_table else format


def check_flags(formats: Iterable[str], args: Namespace) -> None:
    """Refuses a flag that none of these formats would use."""
    readers = sorted({reader_of(format, args) for format in formats})
    accepted = {option for reader in readers for option in _flags_of(reader)}
    for option in _READERS_ALONE:
        if getattr(args, option) is not None and option not in accepted:
            raise ValueError(
                f"--{option.replace('_', '-')} means nothing for {' or '.join(readers)}: leave it "
                "out, or pass the right --format"
            )


class Reading:
    """A dataset of all that the files hold, or of the columns that the flags choose.

    The features of TFRecord files are those of the first `records`. Damage among those is left
    for the rows to show, unless `fail_early`.
    """

    def __init__(
        self, found: Input, args: Namespace, records: int = ALL_RECORDS, fail_early: bool = False
    ) -> None:
        self.reader = reader_of(found.format, args)
        self.census: Census | None = None
        self._files, self._args = found.files, args
        read, names = _function_of(self.reader), _flags_of(self.reader)
        options = {name: value for name in names if (value := getattr(args, name)) is not None}
        policy = {"on_error": args.on_error, "max_skipped": args.max_skipped}
        if self.reader == "tfrecord":
            self.census = Census(found.files, records, args.on_error == "skip" or not fail_early)
            options = {"features": self._features(self.census)}
        elif self.reader == "table" and not args.schema:
            raise ValueError("a table needs a --schema, such as 'ids:int:128,label:str:1'")
        elif "fill_null" in options and self.reader == "table":
            options["fill_null"] = _typed_by_schema(args.fill_null, args.schema)
        else:
            options.pop("fill_null", None)  # The columns' dtypes say how to read the values.

        if self.reader == "images":
            self.source = self._images(policy)
        elif found.format == "odps":
            self.source = read([table.name for table in found.files], **options, **policy)
        else:
            self.source = read(found.paths, **options, **policy)
        if args.fill_null and self.reader != "table":
            self.source = self._filled(functools.partial(read, found.paths, **options, **policy))

        self.dataset = self.source.project(args.columns) if args.columns else self.source
        if "types" not in names:
            for name, dtype in (args.types or {}).items():
                self.dataset = self.dataset.map(rt.transforms.Cast(dtype), name, **policy)

    def _filled(self, read: Callable[..., rt.Dataset]) -> rt.Dataset:
        """A value with no name is for every column that it fits, and that has none of its own."""
        texts = dict(self._args.fill_null)
        fills: list[Any] = [_literal(texts.pop(None))] if None in texts else []
        if texts:
            fills.insert(0, _typed(texts, self.source.output_types(), self.source.output_shapes()))
        # A reader may fill more than a later step would, such as the empty text of a CSV file.
        takes_fills = "fill_null" in _flags_of(self.reader)
        dataset = read(fill_null=fills.pop(0)) if takes_fills else self.source
        return functools.reduce(rt.Dataset.fill_null, fills, dataset)

    def _features(self, census: Census) -> dict[str, rt.Feature] | None:
        if self._args.schema:
            return census.stated_features(self._args.schema, bool(self._args.raw))
        if self._args.raw:
            raise ValueError("--raw needs a --schema, which gives the dtypes that the bytes hold")
        return census.features(self._args.columns) or None

    def _images(self, policy: dict[str, Any]) -> rt.Dataset:
        if len(self._files) == 1:
            return rt.read_image_folder(self._files[0], **policy)
        names = {name for at in self._files for name in rt.read_image_folder(at).class_indexing()}
        classes = {name: label for label, name in enumerate(sorted(names))}
        return rt.concat([rt.read_image_folder(at, classes, **policy) for at in self._files])


def open_input(
    args: Namespace, records: int = ALL_RECORDS, fail_early: bool = True
) -> tuple[Input, Reading]:
    found = find_input(args.paths, args.format, args.encoding)
    check_flags([found.format], args)
    return found, Reading(found, args, records, fail_early)


def _literal(text: str) -> Any:
    """Reads a number, a bool or a list as JSON has them. Anything else is text."""
    try:
        value = json.loads(text)
    except ValueError:
        return text
    return text if value is None else value


def _typed_by_schema(fills: dict[str | None, str], schema: str) -> dict[str, Any]:
    """A value with no name is for every column of numbers that has none of its own."""
    cells = parse_schema(schema)
    named = {name: fills[None] for name, cell in cells.items() if cell.numeric and None in fills}
    named |= {name: text for name, text in fills.items() if name is not None}
    return _typed(named, {name: cell.dtype for name, cell in cells.items()}, {})


def _typed(
    fills: dict[str, str], dtypes: Mapping[str, Any], shapes: Mapping[str, Any]
) -> dict[str, Any]:
    """Reads each value as its column's dtype, so that `0` is text in a column of text."""
    typed: dict[str, Any] = {}
    for name, text in fills.items():
        dtype = dtypes.get(name, "str")  # The reader refuses a name that it lacks.
        try:
            if shapes.get(name) and text.startswith("["):
                typed[name] = json.loads(text)
            elif dtype == "object":
                typed[name] = _literal(text)
            elif dtype in ("str", "bytes"):
                typed[name] = text if dtype == "str" else text.encode()
            elif dtype == "bool":
                typed[name] = json.loads(text.lower())
            else:
                typed[name] = np.array(text).astype(dtype)[()]
        except (ValueError, OverflowError):
            raise ValueError(f"--fill-null gives {name!r} {text!r}, which is no {dtype}") from None
    return typed
