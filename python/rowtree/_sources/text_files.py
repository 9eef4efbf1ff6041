"""The readers of text corpora."""

from __future__ import annotations

from typing import Any

from rowtree._base import check, skipping
from rowtree._base.encoding import canonical
from rowtree._dataset import Dataset
from rowtree._formats.registry import FORMATS
from rowtree._pipeline.plan import Plan
from rowtree._storage.files import Files, find_files, find_text_files


def read_text(
    files: Files,
    *,
    encoding: str = "utf-8",
    on_error: str = "raise",
    max_skipped: int | None = skipping.MAX_SKIPPED,
    filesystem: Any = None,
) -> Dataset:
    """Reads each line, empty ones too, as the column `text`, without its ending.

    A file may be plain, or packed with gzip, zlib, bzip2, xz, zstd or lz4. A byte order mark is
    dropped. `encoding` is as for `open`. Plain UTF-8 files are indexed. With
    `on_error="skip"`, each line with bad bytes is left out and listed in the iterator's `skipped`,
    up to `max_skipped` of them.
    """
    name = canonical(encoding)
    skip_limit = skipping.skip_limit(on_error, max_skipped)
    return Dataset(Plan("read_text", [], find_text_files(files, filesystem), name, skip_limit))


def read_sequence_file(
    files: Files,
    *,
    raw: bool = False,
    on_error: str = "raise",
    max_skipped: int | None = skipping.MAX_SKIPPED,
    filesystem: Any = None,
) -> Dataset:
    """Reads Hadoop SequenceFiles, or a Spark output directory, as the columns `key` and `value`.

    A `NullWritable` has no column. With `raw=True`, a `Text` is bytes, and so is a custom
    `Writable`, as it was serialized. Files are indexed unless they are compressed in blocks. With
    `on_error="skip"`, each bad record or block is left out and listed in the iterator's `skipped`,
    up to `max_skipped` of them. After damaged sizes, reading goes on at the next sync marker.
    """
    as_bytes = check.flag("raw", raw)
    skip_limit = skipping.skip_limit(on_error, max_skipped)
    found = find_files(files, filesystem, FORMATS["sequencefile"].suffixes)
    return Dataset(Plan("read_sequence_file", [], found, as_bytes, skip_limit))
