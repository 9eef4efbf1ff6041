"""`info` and `head`."""

from __future__ import annotations

import errno
import itertools
import json
import os
import shutil
from argparse import Namespace
from typing import Any

from rowtree import _core
from rowtree._cli import terminal
from rowtree._cli.features import ALL_RECORDS, SAMPLE_RECORDS
from rowtree._cli.inputs import Input
from rowtree._cli.reading import open_input
from rowtree._consumers.pictures import grid_of
from rowtree._consumers.save import local_target_of
from rowtree._dataset import Dataset
from rowtree._formats.registry import FORMATS
from rowtree._pipeline import values

_NARROWEST_CELL = 24
_MOST_ROWS_IN_GRID = 1024


def info(args: Namespace) -> None:
    records = SAMPLE_RECORDS if args.estimate else ALL_RECORDS
    found, reading = open_input(args, records)
    dataset, census = reading.dataset, reading.census
    if args.on_error == "skip" and not args.estimate:
        rows, counted = _count_good_rows(dataset), True
    elif census and census.records < records:  # The census has reached the end.
        rows, counted = census.records, True
    else:
        rows, counted = dataset.size(args.estimate), not args.estimate
    shapes = dataset.output_shapes()
    facts: dict[str, Any] = {
        "format": found.format,
        "files": _files_read(found, reading.source),
        "rows": rows,
        "estimated": not counted,
        "columns": [
            {"name": name, "dtype": dtype, "shape": list(shapes[name])}
            for name, dtype in dataset.output_types().items()
        ],
    }
    if classes := dataset.class_indexing():
        facts["classes"] = classes
    if args.json:
        terminal.show(json.dumps(facts))
    else:
        _show_facts(facts)


def _files_read(found: Input, source: Dataset) -> list[str]:
    """A reader may leave out some of a folder's files, such as the caches of a saved dataset."""
    names = [file.name for file in found.files]
    if found.format not in FORMATS:
        return names
    read = {os.fsdecode(path) for path, _, _ in _core.identify(source._plan.node)[1]}
    return [name for name in names if {name, os.path.join(os.getcwd(), name)} & read] or names


def _count_good_rows(dataset: Dataset) -> int:
    """Reads every row, since `size` would count the skipped rows too."""
    with dataset.iter_tuples() as rows:
        count = sum(1 for _ in rows)
        _note_skipped(rows.skipped)
    return count


def _note_skipped(skipped: list[str]) -> None:
    for message in skipped:
        terminal.note(f"skipped {message}")


def _show_facts(facts: dict[str, Any]) -> None:
    first, *others = facts["files"]
    about = [
        ("format", facts["format"]),
        ("files", first + (f" and {len(others):,} more" if others else "")),
        ("rows", f"{'about ' * facts['estimated']}{facts['rows']:,}"),
    ]
    if classes := facts.get("classes"):
        about.append(("classes", terminal.listed(classes)))
    terminal.show_table(about)
    terminal.show()
    columns = [(at["name"], at["dtype"], str(at["shape"])) for at in facts["columns"]]
    terminal.show_table([("column", "dtype", "shape"), *columns])


def head(args: Namespace) -> None:
    _, reading = open_input(args, max(args.rows, SAMPLE_RECORDS), fail_early=False)
    if args.grid:
        _save_grid(reading.dataset, args)
        return
    names = reading.dataset.column_names()
    share = shutil.get_terminal_size().columns // max(len(names), 1) - 2
    width = args.width or max(share, _NARROWEST_CELL)
    table = [names]
    with reading.dataset.iter_dicts() as rows:
        try:
            for row in itertools.islice(rows, args.rows):
                if args.json:
                    terminal.show(values.json_line(row))
                else:
                    table.append([values.cell(value, width) for value in row.values()])
        finally:
            if not args.json:  # The rows before an error are shown too.
                terminal.show_table(table)
            _note_skipped(rows.skipped)


def _save_grid(dataset: Dataset, args: Namespace) -> None:
    target = local_target_of(args.grid)
    if not target.lower().endswith(".png"):
        raise ValueError(f"--grid writes a PNG: end {target!r} in .png")
    if args.json or args.rows > _MOST_ROWS_IN_GRID:
        raise ValueError(
            f"--grid shows up to {_MOST_ROWS_IN_GRID} rows, as pictures and not --json"
        )
    if os.path.lexists(target) and not args.overwrite:
        raise FileExistsError(errno.EEXIST, "it exists: pass --overwrite to replace it", target)
    with dataset.iter_dicts() as rows:
        grid = grid_of(itertools.islice(rows, args.rows))
        _note_skipped(rows.skipped)
    if grid is None:
        raise ValueError(
            f"these rows have no image, only {dataset.column_names()}: leave out --grid"
        )
    grid.save(target, "PNG")
