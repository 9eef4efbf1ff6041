"""Each workload's serial share, and the speed-up over one core that it bounds.

    python many_cores.py DATA_DIR [WORKLOAD ...]

More cores multiply the threads of the pools, but not the loop's thread or a stage's. So the serial
share is the CPU time of the busiest of those, among 16 threads, over what all threads take with the
default number. On a machine with more than two cores, the real speed-up is measured too.
"""

import collections
import contextlib
import multiprocessing
import os
import sys
import time
from pathlib import Path

import make_data as md
import rowtree as rt
from rowtree_peer import WORKLOADS

LEAST_BOUND = 24
WITH_TARGET = ("bert", "qa", "images", "jsonl_gz", "corpus")
# Their loops make Python's strings. What else a loop does is measured without the column of text.
WITH_TEXT = ("corpus", "jsonl", "jsonl_gz")
LEFT_OUT = ("bert_busy", "seqfile", "startup")  # These have no steady loop of their own in Python.
SECONDS, MANY_THREADS = 2, 16


def run(name, data, threads, options, rows, measuring):
    if threads:
        rt.set_num_threads(threads)
    one_pass = WORKLOADS[name]["default"](data, **options)
    md.measure(one_pass, times=1)
    measuring.set()
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        rows.value += one_pass()
    measuring.clear()
    time.sleep(0.05)


def threads_of(process):
    """Returns the name and the CPU nanoseconds of each thread, by its id."""
    found = {}
    for folder in Path(f"/proc/{process}/task").iterdir():
        with contextlib.suppress(OSError):  # The thread has ended.
            name = "loop" if folder.name == str(process) else (folder / "comm").read_text().strip()
            found[folder.name] = name, int((folder / "schedstat").read_text().split()[0])
    return found


def costs_of_row(name, data, threads=MANY_THREADS, **options):
    """Returns the CPU nanoseconds of a row, by the name of the threads that spend them."""
    context = multiprocessing.get_context("spawn")
    rows, measuring = context.RawValue("q"), context.Event()
    child = context.Process(target=run, args=(name, data, threads, options, rows, measuring))
    child.start()
    while not measuring.wait(1):
        if not child.is_alive():
            sys.exit(f"{name} failed")
    before, after = threads_of(child.pid), {}
    while measuring.is_set() and child.is_alive():  # Threads come and go with the passes.
        time.sleep(0.002)
        after |= threads_of(child.pid)
    child.join()
    costs = collections.Counter()
    for thread, (role, spent) in after.items():
        costs[role.removeprefix("rowtree-")] += (
            spent - before.get(thread, (role, 0))[1]
        ) / rows.value
    return costs


def rate_on(cores, name, data):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    return md.measure(WORKLOADS[name]["default"](data))["rows_per_s"]


def speed_up(name, data):
    if (cores := len(os.sched_getaffinity(0))) <= 2:
        return "not measured"
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        one, every = (pool.apply(rate_on, (count, name, data)) for count in (1, cores))
    return f"{every / one:.1f} on {cores} cores"


def report(name, data):
    total = costs_of_row(name, data, threads=None).total()
    costs, strings = costs_of_row(name, data), ""
    if name in WITH_TEXT:
        strings = f"{total / costs['loop']:.1f}"
        costs["loop"] = costs_of_row(name, data, columns=["score"])["loop"]
    serial = [role for role in costs if role.startswith(("loop", "stage", "device"))]
    busiest = max(serial, key=costs.get)
    bound = total / costs[busiest]
    met = "" if name not in WITH_TARGET else "yes" if bound >= LEAST_BOUND else "no"
    cells = [name, f"{total:,.0f} ns", busiest, f"{1 / bound:.1%}", f"{bound:.1f}", met]
    print(f"| {' | '.join([*cells, strings, speed_up(name, data)])} |", flush=True)
    print({role: round(cost, 1) for role, cost in costs.items()}, file=sys.stderr)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("usage: many_cores.py DATA_DIR [WORKLOAD ...]")
    print("| Workload | CPU a row | Busiest serial thread | Its share | Bound ", end="")
    print(f"| At least {LEAST_BOUND} | Bound with Python's strings | Speed-up |\n{'|---' * 8}|")
    for name in sys.argv[2:] or [name for name in WORKLOADS if name not in LEFT_OUT]:
        report(name, Path(sys.argv[1]).resolve())
