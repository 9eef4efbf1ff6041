"""Local files where mapping them is hard: on FUSE mounts, and in great numbers."""

import errno
import mmap
import os
import shutil
import subprocess

import numpy as np
import pytest

import fuse_mount
import rowtree as rt
import sequence_files
from checks import run_script
from paths import SUPPORT

MAPPED = ["tfrecord", "mindrecord", "text", "sequence_file"]
FORMATS = [*MAPPED, "csv"]


def write(path, format, words):
    """Returns the file, and the column that has the words."""
    path = path.with_suffix(f".{format}")
    if format == "text":
        path.write_text("".join(f"{word}\n" for word in words))
        return path, "text"
    if format == "csv":
        path.write_text("\n".join(["word", *words]))
        return path, "word"
    if format == "sequence_file":
        sequence_files.write(path, [{"key": 0, "value": word} for word in words])
        return path, "value"
    rt.from_numpy({"word": words}).save(path)
    return path, "word"


def words_of(ds, column):
    words = (np.ravel(row[column]).item() for row in ds)
    return sorted(word.decode() if isinstance(word, bytes) else str(word) for word in words)


@pytest.fixture
def mount(tmp_path):
    """A folder to write in, and where the mount shows it."""
    folder, place = tmp_path / "store", tmp_path / "mount"
    folder.mkdir()
    place.mkdir()
    try:
        with fuse_mount.mounted(folder, place):
            yield folder, place
    except fuse_mount.CannotMount as error:
        pytest.skip(f"needs the right to mount FUSE: {error}")


def test_the_mount_refuses_shared_mappings_and_renumbers_inodes(mount):
    (mount[0] / "a").write_text("a")
    path = mount[1] / "a"
    assert path.stat().st_ino != path.stat().st_ino
    with path.open() as file, pytest.raises(OSError, match=os.strerror(errno.ENODEV)):
        mmap.mmap(file.fileno(), 0, mmap.MAP_SHARED, mmap.PROT_READ)


@pytest.mark.parametrize("format", FORMATS)
def test_reading_from_a_mount(mount, format):
    words = [f"w{i:04}" for i in range(3000)]
    path, column = write(mount[0] / "a", format, words)
    ds = getattr(rt, f"read_{format}")(mount[1] / path.name)
    assert words_of(ds, column) == words
    assert words_of(ds.shuffle(len(words), seed=0), column) == words


@pytest.mark.parametrize("change", ["rewritten", "replaced with the same size and time"])
@pytest.mark.parametrize("through_mount", [False, True])
@pytest.mark.parametrize("format", FORMATS)
def test_a_changed_file_is_an_error(request, tmp_path, format, through_mount, change):
    folder, place = request.getfixturevalue("mount") if through_mount else (tmp_path, tmp_path)
    path, column = write(folder / "a", format, ["old"])
    ds = getattr(rt, f"read_{format}")(place / path.name)
    assert words_of(ds, column) == ["old"]

    other, _ = write(folder / "b", format, ["new"])
    old = path.stat()
    if change == "rewritten":
        path.write_bytes(other.read_bytes())
        os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns + 10**9))
    else:
        os.utime(other, ns=(old.st_atime_ns, old.st_mtime_ns))
        while other.stat().st_ctime_ns == old.st_ctime_ns:  # The clock of files is coarse.
            other.chmod(old.st_mode)
        other.replace(path)
    with pytest.raises(rt.DataError, match="changed after the dataset was built"):
        list(ds)


@pytest.mark.parametrize("format", FORMATS)
def test_new_permissions_are_no_change(tmp_path, format):
    path, column = write(tmp_path / "a", format, ["word"])
    ds = getattr(rt, f"read_{format}")(path)
    path.chmod(0o400)
    assert words_of(ds, column) == ["word"]


@pytest.fixture(scope="module")
def few_mappings(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    library = tmp_path_factory.mktemp("shim") / "few_mappings.so"
    source = SUPPORT / "native/few_mappings.c"
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True)
    return library


@pytest.mark.parametrize("format", MAPPED)
def test_more_files_than_the_kernel_lets_a_process_map(tmp_path, monkeypatch, few_mappings, format):
    originals = [write(tmp_path / f"o{i}", format, [f"a{i}", f"b{i}"]) for i in range(3)]
    (tmp_path / "many").mkdir()
    for i in range(2400):
        os.link(originals[i % 3][0], tmp_path / "many" / f"{i:04}.{format}")
    script = f"""
        ds = rt.read_{format}(sys.argv[1] + "/many/*").project({originals[0][1]!r})
        ds = ds.shuffle(seed=0)
        expected = [np.ravel(row).item() for (row,) in ds.iter_tuples()]
        assert sorted(map(os.fsdecode, expected)) == sorted("a0 a1 a2 b0 b1 b2".split() * 800)
        for threads, size in (1, 4800), (8, 600):
            rt.set_num_threads(threads)
            batches = ds.batch(size).iter_tuples()
            words = [word for (batch,) in batches for word in batch.ravel().tolist()]
            print(words == expected)
    """
    monkeypatch.setenv("LD_PRELOAD", str(few_mappings))
    assert run_script(script, tmp_path).split() == ["True", "True"]
