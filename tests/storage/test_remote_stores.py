"""Web servers, GCS and HDFS give the rows of a local copy, whatever their clients' habits."""

import gzip
import itertools
import os
import shutil

import fsspec
import pyarrow.fs
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import rowtree as rt
from checks import assert_mentions, numbers, read_until_error, run_script, values
from http_relay import Refuse
from rowtree._storage import fsspec as _fsspec
from rowtree._storage import retries
from store_mocks import Gcs, Hdfs, Web, files_under

OLD, NEW = list(range(6)), list(range(10))


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setattr(retries, "_FIRST_WAIT", 0.001)
    rt.set_remote_timeout(5)


@pytest.fixture
def mock(request, tmp_path):
    with request.param(tmp_path) as server:
        yield server


def on(*kinds):
    return pytest.mark.parametrize("mock", kinds, indirect=True)


def read(mock, pattern, reader=rt.read_parquet):
    return reader(f"{mock.base}/{pattern}", filesystem=mock.filesystem)


def save(mock, rows, files):
    path = f"{mock.base}/a.parquet"
    numbers(len(rows)).save(path, files, overwrite=True, filesystem=mock.filesystem)


def finish(mock):
    rt.finish_save(f"{mock.base}/a.parquet", filesystem=mock.filesystem)


def save_again(mock):
    save(mock, NEW, 1)


def start_over(mock):
    mock.fault = lambda method, target: None
    shutil.rmtree(mock.root)
    mock.root.mkdir()
    numbers(len(OLD)).save(mock.root / "a.parquet", 3)


def write_lines(path, mebibytes):
    lines = [f"{number:01023}" for number in range(mebibytes << 10)]
    path.write_text("\n".join(lines))
    return lines


def each_outage(mock, length, is_hit=lambda method: True):
    """Requests fail from the first on, then from the second on, until a run has no such request."""
    for start in itertools.count():
        turns = itertools.count()

        def fault(method, target, turns=turns, start=start):
            is_down = is_hit(method) and start <= next(turns) < start + length
            return mock.outage if is_down else None

        yield fault
        if next(turns) <= start:
            return


@on(Web, Gcs, Hdfs)
@pytest.mark.parametrize("name", ["a.parquet", "a.tfrecord", "a.mindrecord"])
def test_globs_and_folders(name, mock):
    (mock.root / "my data").mkdir()
    numbers(10).save(mock.root / "my data" / name, 3)
    reader = getattr(rt, f"read_{name[2:]}")
    folder = "my%20data" if isinstance(mock, Web) else "my data"
    for pattern in (folder, f"{folder}/", f"{folder}/a*", "**/*"):
        assert [row["x"].item() for row in read(mock, pattern, reader)] == NEW
    with pytest.raises(ValueError, match="has data in subfolders"):
        read(mock, "", reader)


@on(Web, Gcs, Hdfs)
def test_a_short_outage_at_any_request_loses_no_row(mock):
    for name in "ab":
        (mock.root / name).mkdir()
        (mock.root / name / "rows.txt").write_text(name)
    for fault in each_outage(mock, 2):
        mock.fault = fault
        assert values(read(mock, "*/*.txt", rt.read_text), "text") == ["a", "b"]


@on(Web, Gcs)
@pytest.mark.parametrize("status, error", [(403, PermissionError), (None, TimeoutError)])
def test_a_download_that_fails_says_why(status, error, mock):
    rt.set_remote_timeout(0.05)
    status = status or mock.outage
    (mock.root / "a.txt").write_text("line")
    ds = read(mock, "a.txt", rt.read_text)
    mock.fault = lambda method, target: status if mock.requests[-1][2] or "media" in target else 0
    assert_mentions(read_until_error(ds, error)[1], "a.txt")


@on(Web, Gcs)
def test_a_change_within_a_second_that_keeps_the_size_is_seen(mock):
    path = mock.root / "a.txt"
    path.write_text("old")
    os.utime(path, (1e9, 1e9 + 0.1))
    ds = read(mock, "*.txt", rt.read_text)
    path.write_text("new")
    os.utime(path, (1e9, 1e9 + 0.2))
    assert_mentions(read_until_error(ds, rt.DataError)[1], "changed")


class Undated(MemoryFileSystem):
    def info(self, path, **options):
        return {**super().info(path, **options), "created": None}


@pytest.mark.parametrize("kind", [MemoryFileSystem, Undated])
def test_fsspec_shows_a_change_that_keeps_the_size(kind, tmp_path):
    memory = kind(skip_instance_cache=True)
    memory.pipe(path := f"{tmp_path}/a.txt", b"old")
    ds = rt.read_text(path, filesystem=memory)
    assert values(ds, "text") == ["old"]
    memory.pipe(path, b"new")
    assert_mentions(read_until_error(ds, rt.DataError)[1], "changed")


def test_a_subtree_of_fsspec_is_saved_to_and_read(tmp_path):
    memory = fsspec.filesystem("memory")
    whole = pyarrow.fs.PyFileSystem(pyarrow.fs.FSSpecHandler(memory))
    subtree = pyarrow.fs.SubTreeFileSystem(str(tmp_path), whole)
    numbers(10).save("d/a.parquet", 2, filesystem=subtree)
    assert len(memory.find(f"{tmp_path}/d")) == 2
    assert values(rt.read_parquet("d", filesystem=subtree)) == NEW


@on(Web)
def test_a_server_that_ignores_ranges(mock, monkeypatch):
    mock.has_ranges = False
    lines = write_lines(mock.root / "a.txt", 2)
    assert values(read(mock, "a.txt", rt.read_text), "text") == lines
    monkeypatch.setattr(_fsspec, "_MOST_BYTES_WITHOUT_RANGES", 1 << 20)
    rows, error = read_until_error(read(mock, "a.txt", rt.read_text), OSError)
    assert not rows
    assert_mentions(error, "a.txt", "ignores Range", "download it")


@on(Web)
def test_a_server_that_tells_no_size_is_refused(mock):
    mock.tells_sizes = False
    (mock.root / "a.txt").write_text("line")
    assert values(read(mock, "a.txt", rt.read_text), "text") == ["line"]  # A range tells it.
    mock.has_ranges = False
    with pytest.raises(OSError, match="size: download it"):
        read(mock, "a.txt", rt.read_text)


@on(Web)
@pytest.mark.parametrize("status", [403, 404])
@pytest.mark.parametrize("name", ["a.parquet", "a.mindrecord"])
def test_a_file_is_read_from_a_server_that_lists_nothing(name, status, mock):
    numbers(10).save(mock.root / name)
    mock.fault = lambda method, target: None if target == f"/{name}" else status
    assert values(read(mock, name, getattr(rt, f"read_{name[2:]}"))) == NEW


def deny_listings(store):
    """As under a policy of only s3:GetObject, which also hides that an object is missing."""
    there = tuple(f"/{name}" for name in store.names())
    store.relay.fault = lambda request: None if request.target.endswith(there) else Refuse(403)


def test_many_named_files_need_no_leave_to_list(store):
    names = [f"{number}.txt" for number in range(33)]
    for name in names:
        store.write(name, name.encode())
    deny_listings(store)
    assert values(rt.read_text(list(map(store.url, names))), "text") == names


def test_a_half_moved_set_is_refused_without_leave_to_list(store):
    urls = numbers(6).save(store.url("a.parquet"), 2)
    store.relay.fault = lambda request: (
        Refuse(403) if f"{store.key}/a-00001" in request.target else None
    )
    with pytest.raises(PermissionError):
        numbers(10).save(store.url("a.parquet"), 2, overwrite=True)
    deny_listings(store)
    with pytest.raises(rt.DataError, match="being replaced"):
        rt.read_parquet(urls)


@on(Gcs)
def test_gcs_starts_one_whole_download_of_a_large_file_though_it_fails_at_first(mock):
    write_lines(mock.root / "a.txt", 20)
    failures = [400]
    mock.fault = lambda _, target: failures.pop() if failures and "media" in target else None
    script = """
        rows = rt.read_text(sys.argv[1])
        print([int(row["text"]) for row in rows] == list(range(20 << 10)))
    """
    # In another process, since this one could not answer while pyarrow holds the GIL.
    assert run_script(script, f"gs://anonymous@bucket/a.txt{mock.options}") == "True"
    assert mock.downloads().count(None) == 3  # The failure, the try that asks why, and the one.


@on(Gcs)
def test_gcs_lets_go_of_the_gil_for_a_file_of_a_few_ranges(mock):
    """If it did not, this process could not answer it."""
    lines = write_lines(mock.root / "a.txt", 2)
    assert values(read(mock, "a.txt", rt.read_text), "text") == lines


@on(Gcs)
def test_an_object_that_gcs_unpacks_is_refused(mock):
    (mock.root / "a.txt").write_bytes(gzip.compress(b"line\n" * 1000))
    mock.unpacks = gzip.decompress
    with pytest.raises(OSError, match="Content-Encoding"):
        list(read(mock, "a.txt", rt.read_text))


@on(Gcs, Hdfs)
@pytest.mark.parametrize("files, recover", [(3, finish), (2, save_again)])
def test_a_save_that_dies_at_any_step_is_recovered(recover, files, mock):
    seen = set()
    for fault in each_outage(mock, 10**6, lambda method: method != "GET"):
        start_over(mock)
        mock.fault = fault
        rt.set_remote_timeout(0)
        try:
            save(mock, NEW, files)
        except TimeoutError:
            mock.fault = lambda method, target: None
        try:
            rows = values(read(mock, "*.parquet"))
            seen.add(len(rows))
        except rt.DataError as error:
            assert_mentions(error, "being replaced")
            rows = NEW
            seen.add("refused")
        mock.fault = lambda method, target: None
        recover(mock)
        assert rows in (OLD, NEW)
        assert values(rt.read_parquet(mock.root)) == (rows if recover is finish else NEW)
        assert not [name for name in files_under(mock.root) if "/" in name]
    assert seen == {len(OLD), "refused", len(NEW)}


def die_while_moving(mock, files):
    start_over(mock)
    mock.fault = lambda method, path: method == "POST" and "a-00001" in path
    rt.set_remote_timeout(0)
    with pytest.raises(TimeoutError):
        save(mock, NEW, files)
    rt.set_remote_timeout(5)
    mock.fault = lambda method, path: None


@on(Hdfs)
def test_a_short_outage_of_hdfs_within_a_save_or_its_recovery_loses_nothing(mock):
    for fault in each_outage(mock, 2):
        start_over(mock)
        mock.fault = fault
        save(mock, NEW, 2)
        assert values(rt.read_parquet(mock.root)) == NEW
    for fault in each_outage(mock, 2):
        die_while_moving(mock, 3)
        mock.fault = fault
        finish(mock)
        assert values(rt.read_parquet(mock.root)) == NEW


@on(Hdfs)
def test_the_old_files_stay_if_a_new_one_is_lost(mock):
    die_while_moving(mock, 2)
    [staged] = mock.root.glob(".rowtree-saving/a.parquet/files-*/a-00001*")
    staged.unlink()
    with pytest.raises(rt.DataError, match="remove 'user/.rowtree-saving/a.parquet/'"):
        finish(mock)
    shutil.rmtree(staged.parents[1])
    assert values(read(mock, "*-of-00003.parquet")) == OLD
    save(mock, NEW, 2)
    assert values(read(mock, "")) == NEW
