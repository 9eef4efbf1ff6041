"""Runs mixed jobs for ten minutes, and fails unless memory, threads and open files stay flat.

python soak.py [SECONDS]
"""

import contextlib
import ctypes
import faulthandler
import gc
import itertools
import multiprocessing
import os
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa

import rowtree as rt

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
import pipelines

STALL_SECONDS = 90
# How far each may rise from the middle third of the run to the last. The first warms caches up.
ROOM = {
    "allocated MB": 2,
    "resident MB": 8,
    "Python blocks": 2000,
    "mappings": 16,
    "threads": 0,
    "open files": 0,
}
READERS = {
    "mindrecord": rt.read_mindrecord,
    "tfrecord": rt.read_tfrecord,
    "parquet": rt.read_parquet,
}


def numbers(rng):
    count = rng.randint(50, 3000)
    return rt.from_numpy({"id": np.arange(count), "grid": np.ones((count, 8, 4), "float32")})


def random_pipeline(rng, folder):
    plan = pipelines.random_plan(rng.getrandbits(32), folder)
    sources = pipelines.INDEXED_SOURCES + pipelines.STREAMED_SOURCES
    return plan.build(rng.choice([source for source in sources if plan.runs.on(source)]))


def read_and_resume(rng, folder):
    ds = random_pipeline(rng, folder)
    first, second = ds.iter_dicts(2), ds.iter_dicts(2)
    next(first, None)
    second.load_state_dict(first.state_dict())
    assert sum(1 for _ in first) == sum(1 for _ in second)


def leave_early(rng, folder):
    ds = random_pipeline(rng, folder).repeat()
    closed, dropped = iter(ds), iter(ds)
    with closed:
        for _ in zip(range(rng.randint(0, 50)), closed, dropped, strict=False):
            pass


def fail_in_a_function(rng, folder):
    ds = numbers(rng).map(lambda id: 1 // (int(id) - 40), "id", workers=rng.randint(1, 4))
    with contextlib.suppress(ZeroDivisionError):
        list(ds.batch(7))
        raise AssertionError("the error was lost")
    with contextlib.suppress(ZeroDivisionError):
        ds.save(folder / f"never.{rng.choice(list(READERS))}")
    assert not any(folder.iterdir())


def meet_damage(rng, folder):
    (path,) = numbers(rng).save(folder / "cut.tfrecord")
    os.truncate(path, os.path.getsize(path) - rng.randint(1, 100))
    with contextlib.suppress(rt.DataError):
        list(rt.read_tfrecord(path).batch(16))
        raise AssertionError("the damage was silent")
    skipping = rt.read_tfrecord(path, on_error="skip").batch(16).iter_dicts()
    assert list(skipping) and len(skipping.skipped) == 1


def save_and_read(rng, folder):
    ds, suffix = numbers(rng), rng.choice(list(READERS))
    paths = ds.shuffle().save(folder / f"rows.{suffix}", num_files=rng.randint(1, 4))
    assert sum(len(batch["id"]) for batch in READERS[suffix](paths).batch(64)) == len(ds)


def go_through_arrow(rng, folder):
    ds = numbers(rng).take(rng.randint(1, 50))
    for back in (rt.from_arrow(pa.table(ds)), rt.read_parquet(ds.save(folder / "a.parquet"))):
        assert back.output_shapes()["grid"] == (8, 4)
        assert [row["id"] for row in back] == [row["id"] for row in ds]
    pa.RecordBatchReader.from_stream(ds.repeat()).read_next_batch()


def feed_a_device(rng, folder):
    queue = numbers(rng).shuffle().batch(32).to_device(epochs=None, depth=rng.randint(1, 4))
    kept = [np.from_dlpack(batch["grid"]) for batch in itertools.islice(queue, rng.randint(1, 40))]
    queue.stop()
    if rng.random() < 0.5:
        queue.resume()
        next(queue)
    assert all(grid.all() for grid in kept)


JOBS = [
    read_and_resume,
    leave_early,
    fail_in_a_function,
    meet_damage,
    save_and_read,
    go_through_arrow,
    feed_a_device,
]


class MallocInfo(ctypes.Structure):
    """glibc's mallinfo2."""

    _fields_ = (
        ("before", ctypes.c_size_t * 4),
        ("mapped", ctypes.c_size_t),
        ("between", ctypes.c_size_t * 2),
        ("in_arenas", ctypes.c_size_t),
        ("after", ctypes.c_size_t * 2),
    )


MALLOC_INFO = ctypes.CFUNCTYPE(MallocInfo)(("mallinfo2", ctypes.CDLL(None)))


def allocated_mb():
    malloc = MALLOC_INFO()
    return (malloc.mapped + malloc.in_arenas + pa.total_allocated_bytes()) / 1e6


def measure():
    """With a pool of one thread, so that only a leak can change the count of threads."""
    rt.set_num_threads(1)
    list(rt.from_numpy({"x": np.arange(2)}).batch(2))
    gc.collect()
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return {
        "allocated MB": allocated_mb(),
        "resident MB": int(status["RssAnon"].split()[0]) / 1000,
        "Python blocks": sys.getallocatedblocks(),
        "mappings": Path("/proc/self/maps").read_text().count("\n"),
        "threads": int(status["Threads"]),
        "open files": len(os.listdir("/proc/self/fd")),
    }


def work(seconds, reports):
    faulthandler.register(signal.SIGUSR1)
    warnings.filterwarnings("ignore", "a bad row")
    rng, end = random.Random(0), time.monotonic() + seconds
    while time.monotonic() < end:
        for job in JOBS * 5:
            rt.set_num_threads(rng.choice([1, 2, 4, 8, 64]))
            with tempfile.TemporaryDirectory() as folder:
                job(rng, Path(folder))
        reports.send(measure())


def dump_stacks(pid):
    os.kill(pid, signal.SIGUSR1)
    time.sleep(1)
    if shutil.which("gdb"):
        subprocess.run(["gdb", "-batch", "-ex", "thread apply all bt", "-p", str(pid)])


def watch(seconds):
    """The samples of a run in another process, which a stall may leave unable to tell of it."""
    reports, sender = multiprocessing.Pipe(duplex=False)
    worker = multiprocessing.get_context("spawn").Process(target=work, args=(seconds, sender))
    worker.start()
    sender.close()
    samples = []
    with contextlib.suppress(EOFError):
        while reports.poll(STALL_SECONDS):
            samples.append(reports.recv())
    worker.join(10)
    if worker.exitcode is None:
        dump_stacks(worker.pid)
        worker.kill()
        sys.exit(f"It stalled after {len(samples)} rounds.")
    if worker.exitcode != 0:
        sys.exit(f"It failed after {len(samples)} rounds.")
    return samples


def main(seconds=600):
    samples = watch(float(seconds))
    if (third := len(samples) // 3) == 0:
        sys.exit("It ran too briefly to tell.")
    print(f"{len(samples) * len(JOBS) * 5:,} jobs\n")
    print("| Median | First third | Middle | Last |\n|---|---|---|---|")
    grown = []
    for name, room in ROOM.items():
        parts = samples[:third], samples[third:-third], samples[-third:]
        first, middle, last = (statistics.median(row[name] for row in part) for part in parts)
        print(f"| {name} | {first:,.0f} | {middle:,.0f} | {last:,.0f} |")
        if last > middle + room:
            grown.append(name)
    sys.exit(f"These grew: {', '.join(grown)}." if grown else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
