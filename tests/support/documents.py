"""Documents in many kinds of file, and a count of the rows that a resumed run reads again."""

import contextlib
import functools
import gzip
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import rowtree as rt
import sequence_files

KINDS = [
    *("parquet", "arrow", "mindrecord", "tfrecord", "tfrecord.gz"),
    *("jsonl", "jsonl.gz", "json", "csv", "csv.gz", "txt", "seq", "seq blocks"),
]


def write(folder, kind, counts, width=20):
    """Writes a file for each count. Returns the paths, and a function that reads the column `text`.

    A text starts with the number of its file, and its own number in that file.
    """
    paths = [folder / f"part{number:03}.{kind.split()[0]}" for number in range(len(counts))]
    for number, (path, count) in enumerate(zip(paths, counts, strict=True)):
        _write_file(path, kind, [f"{number} {row} ".ljust(width, "x") for row in range(count)])
    return list(map(str, paths)), functools.partial(_read, kind, paths)


def _write_file(path, kind, texts):
    rows = [{"text": text} for text in texts]
    as_text = {
        "jsonl": lambda: "".join(json.dumps(row) + "\n" for row in rows),
        "json": lambda: json.dumps(rows),
        "csv": lambda: "\n".join(["text", *texts, ""]),
        "txt": lambda: "\n".join([*texts, ""]),
    }.get(kind.removesuffix(".gz"))
    if as_text:
        data = as_text().encode()
        path.write_bytes(gzip.compress(data, 1) if kind.endswith(".gz") else data)
    elif kind == "parquet":
        pq.write_table(pa.table({"text": texts}), path, row_group_size=500)
    elif kind.startswith("seq"):
        pairs = [{"key": 0, "value": text} for text in texts]
        blocks = kind == "seq blocks"
        sequence_files.write(path, pairs, "DefaultCodec" if blocks else None, blocks, 50)
    else:
        rt.from_numpy({"text": np.array(texts, object)}).save(path)


def _read(kind, paths, **options):
    if kind.startswith("seq"):
        return rt.read_sequence_file(paths, **options).project("value").rename({"value": "text"})
    if kind.startswith("tfrecord"):
        return rt.read_tfrecord(paths, {"text": rt.Feature("str")}, **options)
    if kind.startswith("csv"):
        return rt.read_csv(paths, delimiter=",", **options)
    name = {"json": "jsonl", "txt": "text"}.get(kind, kind.removesuffix(".gz"))
    return getattr(rt, f"read_{name}")(paths, **options)


def place_of(text):
    """The number of a text's file, and its number there."""
    return tuple(map(int, text.split()[:2]))


def spell(text):
    """A tokenizer whose every id tells the document."""
    file, row = place_of(text)
    return np.full(1 + row % 7, file * 100_000 + row, np.int32)


def count_replayed(monkeypatch):
    """Returns a list that gets the numbers of rows that resuming passes over."""
    counts = []
    monkeypatch.setattr(
        "rowtree._consumers.run.progress_bar",
        lambda *_, **__: contextlib.nullcontext(counts.append),
    )
    return counts
