"""Runs each job on ten times the rows, files and columns, and fails if its cost outgrows that.

    python scale.py DATA_DIR [rows|files|columns ...]

The large size is also run with its files dropped from the page cache, and on 64 threads.
"""

import functools
import json
import multiprocessing
import os
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet  # noqa: F401 (so that no job is charged for the import)

import rowtree as rt
from heap import peak_mb

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
import sequence_files

MOST_GROWTH = 20  # Twice the job's: the large size falls out of the processor's caches.
MOST_CROWDING = 1.3  # On 64 threads, as a multiple of the CPU time on two.
RETRIES = 2
LEAST_SECONDS = 0.01  # Smaller costs are noise.
LEAST_MB = 2


class Size(NamedTuple):
    rows: int = 10  # In each file.
    files: int = 1
    columns: int = 4


AXES = {
    "rows": (Size(rows=200_000), Size(rows=2_000_000)),
    "files": (Size(files=1000), Size(files=10_000)),
    "columns": (Size(rows=1000, columns=200), Size(rows=1000, columns=2000)),
}


def numbers(size):
    return rt.from_numpy({f"c{i}": np.arange(size.rows) for i in range(size.columns)})


def write(path, size):
    names = numbers(size).column_names()
    if path.suffix == ".seq":
        block = sequence_files.block([(bytes(4), bytes(4))] * 10, "DefaultCodec")
        head = sequence_files.header(value="IntWritable", codec="DefaultCodec", blocks=True)
        path.write_bytes(head + block * (size.rows // 10))
    elif path.suffix == ".jsonl":
        path.write_text((json.dumps(dict.fromkeys(names, 7)) + "\n") * size.rows)
    elif path.suffix == ".csv":
        path.write_text(",".join(names) + "\n" + (",".join("7" * size.columns) + "\n") * size.rows)
    else:
        numbers(size).save(path)


def make_files(folder, size):
    for suffix in {suffix for suffix, _ in JOBS.values()}:
        first = folder / suffix / f"first.{suffix}"
        first.parent.mkdir(parents=True)
        write(first, size)
        for number in range(1, size.files):
            shutil.copyfile(first, first.with_stem(f"copy{number}"))
    os.sync()  # Only written pages can be dropped.


def drop_from_cache(paths):
    for path in paths:
        with open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def count(batches):
    return sum(len(next(iter(batch.values()))) for batch in batches)


def read(reader, paths, size):
    return count(reader(paths).batch(256))


def read_table(paths, size):
    schema = ",".join(f"c{i}:int64:1" for i in range(size.columns))
    return count(rt.read_table(paths, schema).batch(256))


def shuffle_and_resume(reader, paths, size):
    first, second = (iter(reader(paths).shuffle().batch(256)) for _ in range(2))
    head = next(first)
    second.load_state_dict(first.state_dict())
    return count([head]) + count(second)


def reshape(paths, size):
    ds = rt.read_mindrecord(paths)
    names = ds.column_names()
    other = ds.rename({name: name.upper() for name in names})
    both = rt.zip([ds, other]).shuffle(1000).batch(100).unbatch()
    return count(both.project(names[::-1]).padded_batch(256))


def save(suffix, paths, size):
    with tempfile.TemporaryDirectory(dir=paths[0].parents[1]) as folder:
        saved = rt.read_mindrecord(paths).save(Path(folder, f"saved.{suffix}"), num_files=4)
        return getattr(rt, f"read_{suffix}")(saved).size()


# The suffix of each job's files, and what gives its count of rows.
JOBS = {
    "MindRecord": ("mindrecord", functools.partial(read, rt.read_mindrecord)),
    "TFRecord": ("tfrecord", functools.partial(read, rt.read_tfrecord)),
    "SequenceFile": ("seq", functools.partial(read, rt.read_sequence_file)),
    "Parquet": ("parquet", functools.partial(read, rt.read_parquet)),
    "CSV": ("csv", functools.partial(read, rt.read_csv)),
    "JSON lines": ("jsonl", functools.partial(read, rt.read_jsonl)),
    "text": ("jsonl", functools.partial(read, rt.read_text)),
    "table": ("csv", read_table),
    "resume MindRecord": ("mindrecord", functools.partial(shuffle_and_resume, rt.read_mindrecord)),
    "resume TFRecord": ("tfrecord", functools.partial(shuffle_and_resume, rt.read_tfrecord)),
    "operators": ("mindrecord", reshape),
    "save MindRecord": ("mindrecord", functools.partial(save, "mindrecord")),
    "save TFRecord": ("mindrecord", functools.partial(save, "tfrecord")),
    "save Parquet": ("mindrecord", functools.partial(save, "parquet")),
}


class Cost(NamedTuple):
    cpu: float
    wall: float
    disk_mb: float
    heap_mb: float

    def __str__(self):
        return f"{self.cpu:.2f} s, {self.heap_mb:.0f} MB"


def work(job, paths, size, threads, report):
    rt.set_num_threads(threads)
    cpu, wall = time.process_time(), time.perf_counter()
    assert JOBS[job][1](paths, size) == size.rows * size.files
    disk_mb = resource.getrusage(resource.RUSAGE_SELF).ru_inblock * 512 / 1e6
    report[:] = time.process_time() - cpu, time.perf_counter() - wall, disk_mb


def measure(job, folder, size, threads=2, cold=False):
    suffix = JOBS[job][0]
    paths = sorted(folder.glob(f"{suffix}/*.{suffix}"))
    if cold:
        drop_from_cache(paths)
    report = multiprocessing.RawArray("d", 3)
    heap_mb = peak_mb(work, job, paths, size, threads, report)
    return Cost(*report, heap_mb - idle_mb())


@functools.cache
def idle_mb():
    return peak_mb(time.sleep, 0.1)


def outgrows(small, large):
    too_slow = large.cpu > MOST_GROWTH * max(small.cpu, LEAST_SECONDS)
    return too_slow or large.heap_mb > MOST_GROWTH * max(small.heap_mb, LEAST_MB)


def is_crowded(on_two, on_many):
    return on_many.cpu > MOST_CROWDING * max(on_two.cpu, LEAST_SECONDS)


def run_axis(axis, folder):
    """Prints a table of CPU time and added heap, and returns the jobs that grew too fast."""
    small_size, large_size = AXES[axis]
    make_files(folder / "small", small_size)
    make_files(folder / "large", large_size)
    heads = [f"{getattr(size, axis):,} {axis}" for size in AXES[axis]]
    print(f"\n| Job | {' | '.join(heads)} | 64 threads | Cold | Cold: elapsed, read |")
    print("|---" * 6 + "|")
    failed = []
    for job in JOBS:
        small = measure(job, folder / "small", small_size)
        large = measure(job, folder / "large", large_size)
        crowded = measure(job, folder / "large", large_size, threads=64)
        for _ in range(RETRIES):  # The machine's speed drifts by as much as the limit.
            if is_crowded(large, crowded):
                large = min(large, measure(job, folder / "large", large_size))
                crowded = min(crowded, measure(job, folder / "large", large_size, threads=64))
        cold = measure(job, folder / "large", large_size, cold=True)
        disk = f"{cold.wall:.2f} s, {cold.disk_mb:.0f} MB"
        print(f"| {job} | {small} | {large} | {crowded} | {cold} | {disk} |", flush=True)
        if outgrows(small, large):
            failed.append(f"{job} on {axis}")
        if is_crowded(large, crowded):
            failed.append(f"{job} on {axis}, with 64 threads")
    return failed


def main(data, *axes):
    failed = []
    for axis in axes or AXES:
        with tempfile.TemporaryDirectory(dir=data) as folder:
            failed += run_axis(axis, Path(folder))
    sys.exit(f"These grew faster than the job: {', '.join(failed)}." if failed else 0)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("usage: scale.py DATA_DIR [rows|files|columns ...]")
    main(*sys.argv[1:])
