"""Saving is all or nothing: after a kill, Ctrl-C, a full disk or an exception."""

import contextlib
import itertools
import json
import signal
import subprocess

import pytest

import rowtree as rt
from checks import finish_script, numbers, run_script, start_script, values
from paths import SUPPORT
from saving import each_format, listing

pytestmark = each_format

OLD, NEW = list(range(12)), list(range(100, 110))

# Saves once for each call that changes the disk, in a folder of its own and in a child that meets a
# fault at that call. Prints how each child ended.
FAULTY_SAVES = """
    root, name, old_count, new_count, fault = sys.argv[1:]
    rows = rt.from_generator(lambda: ({"x": x} for x in range(100, 110)))
    endings = []
    while endings[-8:] != [0] * 8:
        target = f"{root}/{len(endings)}/{name}"
        os.mkdir(os.path.dirname(target))
        if overwrite := old_count != "0":
            numbers(12).save(target, int(old_count))
        if os.fork() == 0:
            os.environ.update({"FAULT_AT": str(len(endings)), fault: "1"})
            try:
                rows.save(target, int(new_count), overwrite=overwrite)
            except (OSError, rt.Error):
                os._exit(1)
            os._exit(0)
        endings.append(os.waitstatus_to_exitcode(os.wait()[1]))
    print(endings)
"""

STALLED_SAVE = """
    def rows():
        yield from ({"x": x} for x in range(50_000))
        print("stalled")
        time.sleep(60)

    rt.from_generator(rows).save(sys.argv[1], int(sys.argv[2]), overwrite=True)
"""


@pytest.fixture(scope="session")
def disk_faults(tmp_path_factory):
    library = tmp_path_factory.mktemp("faults") / "disk_faults.so"
    source = SUPPORT / "native/disk_faults.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return str(library)


@pytest.fixture
def faulty_saves(tmp_path, monkeypatch, form, disk_faults):
    """Gives each target and the exit status of the save to it."""

    def run(old_count, new_count, fault="FAULT_KILL"):
        monkeypatch.setenv("LD_PRELOAD", disk_faults)
        endings = run_script(FAULTY_SAVES, tmp_path, form.name, old_count, new_count, fault)
        return [(tmp_path / str(i) / form.name, end) for i, end in enumerate(json.loads(endings))]

    return run


def state_of(target, form):
    """What readers see, which must be the same by folder and by glob."""
    states = set()
    for files in (target.parent, target.parent / "data*"):
        try:
            rows = values(form.read(files))
            assert rows in (OLD, NEW)
            states.add("old" if rows == OLD else "new")
        except FileNotFoundError:
            states.add("none")
        except rt.DataError as error:
            assert "has not finished" in str(error)
            states.add("refused")
    (state,) = states
    return state


def without_repeats(states):
    return [state for state, _ in itertools.groupby(states)]


@pytest.mark.parametrize(
    ("old", "new", "fault"), [(3, 3, "FAULT_KILL"), (3, 2, "FAULT_KILL"), (3, 2, "FAULT_ERROR")]
)
def test_a_fault_at_every_step(faulty_saves, form, old, new, fault):
    states = []
    saves = faulty_saves(old, new, fault)
    for target, ending in saves:
        states.append(state_of(target, form))
        assert ending != 0 or states[-1] == "new"
        if ending == 1 and states[-1] == "old":
            assert set(listing(target.parent)) - {".rowtree-saving"} == set(form.listing(old))
        assert values(form.read(numbers(7).save(target, 4, overwrite=True))) == list(range(7))
        assert listing(target.parent) == form.listing(4)
    assert sum(ending != 0 for _, ending in saves) > 15
    if fault == "FAULT_KILL":
        assert without_repeats(states) == ["old", "refused", "new"]


def test_a_killed_first_save_can_be_run_again_as_it_was(faulty_saves, form):
    states = []
    for target, _ in faulty_saves(0, 3):
        states.append(state_of(target, form))
        if states[-1] != "new":
            assert values(form.read(numbers(7).save(target, 3))) == list(range(7))
            assert listing(target.parent) == form.listing(3)
    assert {"none", "refused", "new"} == set(states)


def test_renames_are_finished_by_whoever_comes_next(faulty_saves, form):
    refused = [target for target, _ in faulty_saves(3, 2) if state_of(target, form) == "refused"]
    assert len(refused) > 5
    for turn, target in enumerate(refused):
        for name in [form.name, *form.names(2), *form.names(3)]:
            with pytest.raises(rt.DataError, match="finish_save"):
                form.read([target.with_name(name)])
        neighbour = numbers(2).save(target.with_name("_" + form.name))
        assert values(form.read(neighbour)) == [0, 1]
        if turn % 2:
            rt.finish_save(target)
        else:
            with pytest.raises(FileExistsError):
                numbers(1).save(target)
        assert state_of(target, form) == "new"
        assert [name for name in listing(target.parent) if name[0] != "_"] == form.listing(2)


@pytest.fixture
def target(tmp_path, form):
    """Holds the old rows, in three files."""
    numbers(12).save(tmp_path / form.name, 3)
    return tmp_path / form.name


def assert_untouched(target, form):
    assert (state_of(target, form), listing(target.parent)) == ("old", form.listing(3))


@pytest.mark.parametrize("count", [1, 3])
def test_ctrl_c(target, form, count):
    process = start_script(STALLED_SAVE, target, count)
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in finish_script(process, -signal.SIGINT)[1]
    assert_untouched(target, form)


def test_a_second_save_is_refused_while_the_first_lives(target, form):
    process = start_script(STALLED_SAVE, target, 2)
    try:
        process.stdout.readline()
        for _ in range(2):
            with pytest.raises(rt.Error, match="another save"):
                numbers(1).save(target, overwrite=True)
        assert state_of(target, form) == "old"
    finally:
        process.kill()
        finish_script(process, -signal.SIGKILL)
    numbers(12).save(target, 3, overwrite=True)
    assert_untouched(target, form)


@pytest.mark.parametrize("step", ["", ".filter(lambda row: True)"])
def test_a_limit_on_the_size_of_files(target, form, step):
    code = f"""
        import errno, resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        try:
            numbers(100_000).shuffle(seed=0){step}.save(sys.argv[1], 2, overwrite=True)
        except OSError as error:
            print(errno.errorcode[error.errno], error)
    """
    report = run_script(code, target)
    assert report.startswith("EFBIG") and form.name in report and "raise the limit" in report
    assert_untouched(target, form)


def test_a_staged_file_that_vanishes_fails_the_save(target, form):
    staged = target.parent / ".rowtree-saving" / form.name / "files" / form.name

    def remove_it(x):
        staged.unlink(missing_ok=True)
        return True

    with pytest.raises(FileNotFoundError):  # Reading ahead cannot pass so many before it is made.
        numbers(200_000).filter(remove_it, "x").save(target, overwrite=True)
    assert_untouched(target, form)


def test_an_exception(target, form, source):
    ds = source(9000).map(lambda x: 1 // int(8000 - x), "x")
    with pytest.raises(ZeroDivisionError):
        ds.save(target, 2, overwrite=True)
    assert_untouched(target, form)


def test_a_reader_never_sees_a_mix(target, form):
    code = """
        new = rt.from_numpy({"x": np.arange(100, 110)})
        for _ in range(15):
            new.save(sys.argv[1], 10, overwrite=True)
            numbers(12).save(sys.argv[1], 12, overwrite=True)
    """
    process, seen = start_script(code, target), set()
    while process.poll() is None:
        with contextlib.suppress(rt.DataError, FileNotFoundError):
            seen.add(tuple(values(form.read(target.parent))))
    finish_script(process)
    assert seen and seen <= {tuple(OLD), tuple(NEW)}
