"""`verify`, which reads each file by itself, so that no fault hides another."""

from __future__ import annotations

import glob
import itertools
import os
import string
from argparse import Namespace
from collections.abc import Callable, Iterator

import rowtree as rt
from rowtree._base.progress import progress_bar
from rowtree._cli import errors, inputs, sniffing, terminal
from rowtree._cli.errors import Exit
from rowtree._cli.inputs import Input
from rowtree._cli.locations import Location
from rowtree._cli.reading import Reading, check_flags
from rowtree._formats.registry import FORMATS
from rowtree._pipeline.outline import printable
from rowtree._pipeline.plan import Plan
from rowtree._pipeline.transform import Transform

_ROWS_PER_UPDATE = 256
_RECORDS = [name for name, format in FORMATS.items() if not format.is_text]
_FAILURES = (rt.Error, OSError, ValueError, TypeError)

_CHANGE = "a change that leaves a value well formed cannot be seen"
_TEXT = (
    "text has no checksums unless its compression does, so a change or a cut that leaves it well "
    "formed cannot be seen"
)
_CAVEATS = {
    "tfrecord": "TFRecord has checksums, but cannot show the loss of whole records, as by a cut "
    "between two",
    "mindrecord": "MindRecord's .db indexes are not read",
    "sequencefile": f"a SequenceFile has no checksums unless its codec does, so {_CHANGE}, nor a "
    "cut between two records. Hadoop's .crc files are not read",
    "parquet": "Parquet's footer has no checksum, and its pages only if their writer added them, "
    f"as rowtree does and pyarrow by default does not. Without them, {_CHANGE}",
    "tokens": "a token file has no checksums, so a changed token cannot be seen. Its index is "
    "checked, but for the marks of documents",
    "webdataset": "a tar archive has checksums only of its headers, unless it is compressed, so a "
    "change within a member cannot be seen. Images and sounds are not decoded",
    "images": "a JPEG has no checksum, so a change that leaves it valid cannot be seen, nor can "
    "the loss of a file. Files that are not named as images are not read",
    "odps": "the checksums of a download cover only its way here",
    **{name: _TEXT for name, format in FORMATS.items() if format.is_text},
}
_NO_CHECKSUMS = f"MindRecord that MindSpore wrote has no checksums, so {_CHANGE}"
_CHECKSUM_KEY = b'{"rowtree_crc32c":"'


class _Report:
    def __init__(self) -> None:
        self.rows = self.faults = 0
        self.status = Exit.OK
        self.caveats: dict[str, None] = {}
        self._reported: set[str] = set()

    def fault(self, message: str, status: Exit = Exit.BAD_DATA) -> None:
        if message not in self._reported:  # A set and its shard may report the same fault.
            self._reported.add(message)
            self.faults += 1
            self.status = min(self.status or status, status)
            self.show(message)

    def failure(self, path: str, error: Exception) -> None:
        message = errors.message_of(error)
        named = os.path.basename(path) in message
        self.fault(message if named else f"{path!r}: {message}", errors.exit_of(error))

    def show(self, line: str) -> None:
        try:
            terminal.show(line, flush=True)
        except BrokenPipeError:  # The exit code must still be true of all the files.
            terminal.discard_output()


def verify(args: Namespace) -> Exit:
    report = _Report()
    parts = list(_parts(args, report))
    formats = sorted({part.format for part in parts})
    if formats:
        check_flags(formats, args)
    for part in parts:
        try:
            _read(part, args, report)
        except _FAILURES as error:
            report.failure(part.files[0].name, error)
            report.show(f"{part.files[0].name!r} could not be read to its end")
    # One file that is named by itself is not asked for the rest of its set.
    if [part.files for part in parts] != [args.paths]:
        for format in formats:
            files = [part.files[0] for part in parts if part.format == format]
            for note in inputs.missing_shards(Input.of_files(format, files)):
                report.fault(note)

    verdict = terminal.counted(report.faults, "fault") if report.faults else "no damage found"
    sources = terminal.counted(len(parts), "source" if {"images", "odps"} & {*formats} else "file")
    report.show(f"{verdict}: read {terminal.counted(report.rows, 'good row')} from {sources}")
    for caveat in report.caveats:
        report.show(f"note: {caveat}")
    return report.status


def _parts(args: Namespace, report: _Report) -> Iterator[Input]:
    """Yields each file, folder of images or table."""
    paths = inputs.without_sidecars(args.paths, args.format)
    files: list[Location] = []
    for path in paths:
        try:
            if whole := inputs.format_of_table_or_images(path, args.format):
                yield Input.of_files(whole, [path])
            else:
                found = inputs.files_of(path, args.format)
                files += _with_set(path, found, len(paths) == 1, report)
        except _FAILURES as error:
            report.failure(path.name, error)
    formats: dict[Location, str | None] = {}
    for file in files:
        try:
            formats[file] = args.format or sniffing.format_of_file(file, args.encoding)
        except _FAILURES as error:
            report.failure(file.name, error)
    # A file that was cut to nothing is damaged if those beside it need a header.
    beside = {os.path.dirname(file.name): format for file, format in formats.items() if format}
    of_records = {os.path.dirname(file.name) for file in formats if formats[file] in _RECORDS}
    for file, format in formats.items():
        folder = os.path.dirname(file.name)
        is_json = format == "jsonl" and file.name.endswith(".json")
        if is_json and folder in of_records and file not in paths:
            report.caveats[f"{file.name!r} is taken to describe the data, and is not read"] = None
        else:
            yield Input.of_files(format or beside.get(folder, "text"), [file])


def _with_set(
    path: Location, found: list[Location], alone: bool, report: _Report
) -> list[Location]:
    """Returns the files of `path`, with the rest of a MindRecord set that it stands for."""
    first = found[0]
    stem = first.name.rstrip(string.digits)
    if stem == first.name or not inputs.stands_for_set(path, found, alone):
        return found
    if found == [path] and not sniffing.may_be(first, "mindrecord"):
        return found
    try:
        return inputs.set_of(first)
    except (rt.DataError, FileNotFoundError) as error:
        report.failure(stem, error)
    # The headers are unreadable, so the shards are found by their names.
    alike = first.renamed(f"{glob.escape(stem)}*").files()
    return [file for file in alike if file.name[len(stem) :].isdigit()]


def _read(part: Input, args: Namespace, report: _Report) -> None:
    path = part.files[0]
    unchecked = f"{part.format} has no checksums unless its compression does, so {_CHANGE}"
    report.caveats[_CAVEATS.get(part.format, unchecked)] = None
    if part.format == "mindrecord" and not sniffing.head_of(path).startswith(_CHECKSUM_KEY, 8):
        report.caveats[_NO_CHECKSUMS] = None
    if args.schema or args.columns:
        report.caveats["the columns that were not named may not have been checked"] = None
    dataset = Reading(part, args).dataset
    if part.format == "images":
        decode: list[Callable[..., object]] = [
            Transform("unchecked", rt.vision.Decode()),
            rt.vision.CenterCrop(1),
        ]
        dataset = dataset.map(decode, "image", on_error="skip", max_skipped=None)
    dataset = rt.Dataset(Plan("allow_total_loss", [dataset._plan]))  # So every fault is listed.
    before = report.rows
    with dataset.iter_tuples() as rows:
        try:
            with progress_bar(printable(path.name), None, delay=0.5) as update:
                while count := sum(1 for _ in itertools.islice(rows, _ROWS_PER_UPDATE)):
                    report.rows += count
                    if update:
                        update(count)
        finally:
            for message in rows.skipped:
                report.fault(message)
        if report.rows == before and not rows.skipped:
            report.caveats[f"{path.name!r} has no rows"] = None
