"""map(processes=True)."""

import contextlib
import os
import pickle
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import rowtree as rt
from checks import (
    assert_mentions,
    assert_rows,
    finish_script,
    numbers,
    read_until_error,
    start_script,
    values,
)


def is_alive(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().split()[2] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def assert_ends(pid, seconds=30):
    deadline = time.monotonic() + seconds
    while is_alive(pid):
        assert time.monotonic() < deadline
        time.sleep(0.02)


BUFFER = np.zeros(2)


def fill_buffer(x):
    BUFFER[:] = x
    return BUFFER


FORMS = {
    "row": (lambda row: {"t": str(row["x"]), **row}, {}),
    "rng": (lambda x, rng: x + rng.random(2), {"inputs": "x", "rng": True, "seed": 1}),
    "batched": (lambda x: x - x[0], {"inputs": "x", "batched": True, "batch_size": 7}),
    "list": ([abs, rt.transforms.Cast("int8"), fill_buffer], {"inputs": "x"}),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_rows_are_those_of_threads(form):
    fn, options = FORMS[form]
    near = numbers(100).map(fn, **options)  # Two threads would share `BUFFER`.
    far = numbers(100).map(fn, **options, workers=2, processes=True)
    assert_rows(far.iter_dicts(epochs=2), near.iter_dicts(epochs=2))
    assert_rows([far[50]], [near[50]])


def test_workers_last_for_all_epochs_and_end_with_the_dataset():
    ds = numbers(200).map(lambda x: os.getpid(), "x", processes=True, workers=2)
    pids = set(values(ds.iter_dicts(epochs=3)))
    assert len(pids) <= 2 and os.getpid() not in pids
    del ds
    for pid in pids:
        assert_ends(pid)


def test_it_pickles_after_it_has_run():
    ds = numbers(3).map(abs, "x", processes=True, workers=1)
    assert values(ds) == values(pickle.loads(pickle.dumps(ds)))


def test_an_exception_keeps_its_type_traceback_and_place():
    class Odd(KeyError):
        pass

    def fail_at_seven(x):
        if x == 7:
            raise Odd("seven")
        return x

    rows, error = read_until_error(numbers(20).map(fail_at_seven, "x", processes=True), Odd)
    assert values(rows) == list(range(7))
    assert_mentions(error, "row 7")
    assert "in fail_at_seven" in str(error.__cause__)
    with pytest.warns(RuntimeWarning, match="seven"):
        kept = values(numbers(9).map(fail_at_seven, "x", processes=True, on_error="skip"))
    assert kept == [0, 1, 2, 3, 4, 5, 6, 8]


@pytest.mark.parametrize("on_error", ["raise", "skip"])
def test_a_killed_worker_is_an_error_and_the_next_loop_works(tmp_path, on_error):
    def die_once(x):
        if x == 5 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return x

    ds = numbers(10).map(die_once, "x", processes=True, workers=2, on_error=on_error)
    assert_mentions(read_until_error(ds, rt.Error)[1], "worker process died")
    assert values(ds) == list(range(10))


def test_a_function_that_cannot_be_pickled():
    lock = threading.Lock()
    with pytest.raises(TypeError, match="must pickle the function"):
        list(numbers(1).map(lambda x: lock.locked(), "x", processes=True))


def test_ctrl_c_ends_a_script_and_its_stuck_worker():
    process = start_script("""
        def stall(x):
            print(os.getpid(), flush=True)
            time.sleep(1000)

        try:
            list(numbers(1).map(stall, "x", processes=True, workers=1))
        except KeyboardInterrupt:
            print("interrupted")
    """)
    worker = int(process.stdout.readline())
    for pid in (worker, process.pid):
        os.kill(pid, signal.SIGINT)
    assert finish_script(process) == ("interrupted\n", "")
    assert_ends(worker)


@pytest.mark.parametrize(
    "plan",
    [
        "numbers(1).map(hog, 'x', processes=True, workers=2)",
        "ms.NumpySlicesDataset({'x': [1]}).map(hog, 'x', None, 2, python_multiprocessing=True)",
    ],
    ids=["rowtree", "mindspore"],
)
def test_busy_workers_and_their_helpers_end_with_a_killed_parent(plan):
    process = start_script(f"""
        import rowtree.mindspore as ms

        def hog(x):
            print(os.getpid(), flush=True)
            sum(range(10**10))  # It never lets go of the GIL.

        list({plan})
    """)
    with process:
        worker = int(process.stdout.readline())
        children = children_of(process.pid)
        process.kill()
        assert worker in children
        assert len(children) > 2
        for child in children:
            assert_ends(child, seconds=10)


def test_a_worker_ends_if_its_parent_was_killed_while_it_started():
    with start_script("") as dead:
        os.waitid(os.P_PID, dead.pid, os.WEXITED | os.WNOWAIT)
        worker = start_script(f"rt._core.end_with_process({dead.pid}); time.sleep(30)")
        assert finish_script(worker, status=1) == ("", "")


def children_of(parent):
    children = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == parent:
                children.append(int(stat.parent.name))
    return children


def test_a_worker_outlives_the_thread_that_started_it():
    ds = numbers(1).map(lambda x: os.getpid(), "x", processes=True, workers=1)
    first = values(ds)
    time.sleep(0.5)
    assert values(ds) == first
