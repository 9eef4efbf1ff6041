"""Signals, exit, leaks and fork, each in a process of its own."""

import select
import signal
import time

import pytest

from checks import finish_script, run_script, start_script
from tfrecord_writer import write

SETUP = """
    import itertools, signal, threading
    features = {"x": rt.Feature("int64", [None])}
    plain, packed = (rt.read_tfrecord(file, features) for file in sys.argv[1:])
    counting = rt.from_generator(lambda: ({"x": i} for i in itertools.count()))
    stuck = threading.Event()

    def stall(row):
        stuck.set()
        time.sleep(1000)

    def spin(row):
        stuck.set()
        while True:
            pass
"""
RUNNING = {
    "native": "plain.shuffle(seed=0).repeat().batch(8)",
    "gzip": "packed.repeat().shuffle(50)",
    "map": "plain.repeat().map(lambda row: row, workers=2).batch(8)",
    "generator": "counting.filter(bool)",
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("records"), [{"x": [x] * 100} for x in range(100)]
    return [write(folder / compression, rows, compression) for compression in ("plain", "gzip")]


def read_line(process):
    assert select.select([process.stdout], [], [], 30)[0], "the script does not answer"
    return process.stdout.readline().strip()


@pytest.mark.parametrize(
    "call",
    [
        "next(iter(plain.repeat().filter(lambda row: False)))",
        "next(iter(packed.repeat().skip(10**15)))",
        "next(iter(plain.map(stall)))",
        "counting.cache().size()",
        "plain.repeat(10**12).filter(lambda row: False).size()",
        "packed.repeat(10**12).unbatch().size()",
        "counting.size()",
        "counting.filter(lambda row: False).map(dict).output_types()",
    ],
)
def test_ctrl_c(files, call):
    script = f"""{SETUP}
    try:
        print("ready")
        {call}
    except KeyboardInterrupt:
        print("interrupted")
    assert len(list(plain.batch(10))) == 10
    """
    process = start_script(script, *files)
    try:
        assert read_line(process) == "ready"
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        sent = time.monotonic()
        assert read_line(process) == "interrupted"
        assert time.monotonic() - sent < 3  # A second, and slack for a loaded machine.
        finish_script(process)
    finally:
        process.kill()


def test_ctrl_c_gets_past_threads_that_pass_the_gil_between_them(tmp_path):
    """Each run counts the processor time that the generator gets before the signal is handled."""
    pytest.importorskip("pyarrow")
    script = """
        import itertools, signal
        import pyarrow as pa
        os.chdir(sys.argv[1])
        ROWS = 3000
        run = {"armed": False}

        def rows():
            mine, sent = run, None
            for x in itertools.count():
                if x == ROWS and mine["armed"]:
                    sent = time.thread_time()
                    os.kill(os.getpid(), signal.SIGINT)
                if sent is not None:
                    mine["spent"] = time.thread_time() - sent
                yield {"x": x, "word": "a"}

        def export():
            try:
                pa.table(sparse)
            except OSError:  # Arrow's interface has only an errno, so the interrupt follows it.
                time.sleep(1)

        def resume():
            iterator = sparse.iter_dicts()
            iterator.load_state_dict(state)
            next(iterator)

        sparse = rt.from_generator(rows).filter(lambda row: row["x"] < (2 if run["armed"] else 9))
        with sparse.iter_dicts() as iterator:
            list(itertools.islice(iterator, 5))
            state = iterator.state_dict()
        for call in 2 * [
            lambda: sparse.save("rows.tfrecord"),
            lambda: sparse.build_vocab("word"),
            lambda: sparse.write_table("rows.csv"),
            sparse.size,
            lambda: list(sparse.batch(4)),
            export,
            resume,
        ]:
            run = {"armed": True, "spent": 0}
            try:
                call()
            except KeyboardInterrupt:
                print(run["spent"])
    """
    spent = list(map(float, run_script(script, tmp_path).split()))
    assert len(spent) == 14
    assert max(spent) < 0.2, spent  # The engine looks for signals every 0.05 seconds.


@pytest.mark.parametrize("plan", RUNNING)
@pytest.mark.parametrize(
    ("ending", "status", "last_lines"),
    [("pass", 0, []), ("sys.exit(3)", 3, []), ("raise KeyError(5)", 1, ["KeyError: 5"])],
)
def test_ending_with_a_live_iterator(files, plan, ending, status, last_lines):
    script = f"""{SETUP}
    iterator = iter({RUNNING[plan]})
    next(iterator)
    {ending}
    """
    _, err = finish_script(start_script(script, *files), status)
    assert err.splitlines()[-1:] == last_lines


@pytest.mark.parametrize("function", ["stall", "spin"])
def test_ending_while_a_map_is_stuck(files, function):
    script = f"""{SETUP}
    iterator = iter(plain.map({function}))
    threading.Thread(target=next, args=[iterator], daemon=True).start()
    assert stuck.wait(30)
    # Other libraries may keep the process alive for a while after Python is finalized.
    import ctypes
    libc = ctypes.CDLL(None)
    libc.__cxa_atexit(libc.usleep, ctypes.c_void_p(200_000), None)
    time.sleep(0.01)  # Then finalizing falls between two of the thread's looks for signals.
    """
    assert finish_script(start_script(script, *files)) == ("", "")


@pytest.mark.parametrize("plan", RUNNING)
def test_dropped_iterators_leak_nothing(files, plan):
    script = f"""{SETUP}
    import gc
    rt.set_num_threads(2)
    rt.set_memory_limit(1 << 20)

    def usage_after(iterators):
        for _ in range(iterators):
            next(iter({RUNNING[plan]}))
        gc.collect()
        time.sleep(0.3)  # Threads may end in the background.
        return np.array([
            len(os.listdir("/proc/self/task")),
            len(os.listdir("/proc/self/fd")),
            open("/proc/self/maps").read().count(os.path.dirname(sys.argv[1])),
            len(gc.get_objects()),
            int(open("/proc/self/status").read().split("RssAnon:")[1].split()[0]),
        ])

    before = usage_after(100)
    print(*usage_after(1000) - before)
    """
    threads, descriptors, mappings, objects, heap_kb = map(int, run_script(script, *files).split())
    assert threads <= 4
    assert descriptors <= 0
    assert mappings <= 0
    assert objects < 500
    assert heap_kb < 16_000


@pytest.mark.parametrize("plan", RUNNING)
def test_fork(files, plan):
    script = f"""{SETUP}
    ds = {RUNNING[plan]}

    def take(iterator, count):
        return [row["x"].tolist() for row in itertools.islice(iterator, count)]

    expected = take(ds.iter_dicts(), 200)
    inherited = ds.iter_dicts()
    rows = take(inherited, 1)
    for _ in range(3):
        if os.fork() == 0:
            signal.alarm(30)
            try:
                next(inherited)
            except rt.Error as error:
                assert "fork" in str(error)
                del inherited
                assert take(ds.iter_dicts(), 200) == expected
                sys.exit(7)
            sys.exit("an inherited iterator gave a row")
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
    print(rows + take(inherited, 199) == expected)
    """
    assert run_script(script, *files) == "True"


def test_threads_take_turns_on_an_iterator_that_was_resumed_after_a_fork():
    script = """
    import os, threading
    rows = rt.from_numpy({"x": range(50_000)}).map(lambda x: x, "x").iter_tuples()
    state, seen = rows.state_dict(), []
    if os.fork() == 0:
        rows.load_state_dict(state)
        threads = [threading.Thread(target=seen.extend, args=[rows]) for _ in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        print(len(seen), len(set(seen)))
    else:
        os.wait()
    """
    assert run_script(script) == "50000 50000"
