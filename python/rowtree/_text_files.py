"""The readers of text corpora."""

from __future__ import annotations

from rowtree import _args, _encoding
from rowtree._dataset import Dataset
from rowtree._files import Files, find_files
from rowtree._plan import Plan


def read_text(files: Files, *, encoding: str = "utf-8") -> Dataset:
    """Reads each line, empty ones too, as the column `text`, without its ending.

    A file may be plain, or packed with gzip, zlib, bzip2, xz, zstd or lz4. A byte order mark is
    dropped. `encoding` is as for `open`. Plain UTF-8 files are indexed.
    """
    name = _encoding.canonical(encoding)
    return Dataset(Plan("read_text", [], find_files(files), name))


def read_sequence_file(files: Files, *, raw: bool = False) -> Dataset:
    """Reads Hadoop SequenceFiles, or a Spark output directory, as the columns `key` and `value`.

    A `NullWritable` has no column. With `raw=True`, a `Text` is bytes, and so is a custom
    `Writable`, as it was serialized. Files are indexed unless they are compressed in blocks.
    """
    return Dataset(Plan("read_sequence_file", [], find_files(files), _args.flag("raw", raw)))
