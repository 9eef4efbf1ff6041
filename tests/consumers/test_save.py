"""What `save` writes, and what it refuses, in every format."""

import os
import pathlib

import numpy as np
import pytest

import rowtree as rt
from checks import (
    BAD_ARGUMENT,
    Counted,
    assert_mentions,
    from_values,
    numbers,
    run_script,
    streamed_numbers,
    values,
)
from saving import each_format, listing

pytestmark = each_format


@pytest.mark.parametrize(("rows", "count"), [(0, 1), (0, 3), (2, 5), (1, 1), (20_003, 4), (99, 20)])
def test_files_hold_balanced_runs(tmp_path, form, source, rows, count):
    paths = source(rows).save(tmp_path / form.name, count)
    assert paths == [str(tmp_path / name) for name in form.names(count)]
    assert listing(tmp_path) == form.listing(count)
    if rows > 0:
        runs = [run.tolist() for run in np.array_split(np.arange(rows), count)]
        assert [values(form.read([path])) for path in paths] == runs
    assert values(form.read(paths)) == list(range(rows))


@pytest.mark.parametrize("count", [1, 3, 20])
@pytest.mark.parametrize("sized", [True, False])
def test_the_input_is_read_once(tmp_path, form, count, sized):
    fn = Counted()
    ds = numbers(500) if sized else rt.from_generator(iter([{"x": i} for i in range(500)]))
    paths = ds.map(fn, "x").save(tmp_path / form.name, count)
    assert fn.calls == 500
    assert values(form.read(paths)) == list(range(500))


def test_epoch_0_is_saved(tmp_path, form, threads):
    ds = numbers(5000).shuffle(seed=1).filter(lambda x: x % 3, "x")
    ds.epoch = 4
    assert values(form.read(ds.save(tmp_path / form.name, 3))) == values(ds.iter_dicts())


@pytest.mark.parametrize("step", ["", ".map(lambda row: row)", ".filter(lambda row: True)"])
def test_a_thousand_files_need_few_descriptors(tmp_path, form, step):
    code = f"""
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        numbers(2500){step}.save(sys.argv[1], 1000)
    """
    run_script(code, tmp_path / form.name)
    assert listing(tmp_path) == form.listing(1000)
    assert values(form.read([tmp_path / name for name in form.names(1000)])) == list(range(2500))


def test_memory_is_bounded(tmp_path, form):
    code = """
        def peak_megabytes():
            with open("/proc/self/status") as status:
                return next(int(line.split()[1]) >> 10 for line in status if "VmHWM" in line)

        rt.set_num_threads(2)
        numbers(1).save(sys.argv[1])  # Loads any library.
        before = peak_megabytes()
        rows = rt.from_generator(lambda: ({"x": "a" * (1 << 18)} for _ in range(2400)))
        rows.save(sys.argv[1], 3, None, True)
        print(peak_megabytes() - before)
    """
    assert int(run_script(code, tmp_path / form.name)) < 300  # Half of the data.


@pytest.mark.parametrize(
    ("odd", "facts"),
    [
        ({"x": 1.5, "y": 0}, ["'x'", "float64", "int64"]),
        ({"x": 1, "y": [0]}, ["'y'", "int64[1]"]),
        ({"x": 1, "y": "0"}, ["'y'", "str"]),
        ({"x": 1}, ["'y'"]),
        ({"x": 1, "y": 0, "z": 0}, ["'z'"]),
    ],
)
def test_every_row_is_checked(tmp_path, form, threads, odd, facts):
    rows = [{"x": 1, "y": 0}] * 3000 + [odd, {"x": 1, "y": 0}]
    if "jsonl" in form.name and odd.keys() == rows[0].keys():  # JSON has no types to agree on.
        paths = rt.from_sequence(rows).save(tmp_path / form.name, 2)
        assert list(rt.read_jsonl(paths, types=dict.fromkeys("xy", "object"))) == rows
        return
    with pytest.raises(ValueError) as caught:
        rt.from_sequence(rows).save(tmp_path / form.name, 2)
    assert_mentions(caught.value, "row 3000", *facts)
    assert listing(tmp_path) == []


def test_columns_may_come_in_any_order(tmp_path, form, threads):
    rows = [{"x": i, "y": -1} if i < 10 else {"y": -1, "x": i} for i in range(5000)]
    assert values(form.read(rt.from_sequence(rows).save(tmp_path / form.name))) == list(range(5000))


@pytest.mark.parametrize(
    ("arguments", "fact"),
    [
        ({"num_files": 0}, "not 0"),
        ({"num_files": 1001}, "not 1001"),
        ({"num_files": 2.0}, "2.0"),
        ({"format": "csv"}, "'csv'"),
        ({"format": 1}, "format"),
        ({"overwrite": "yes"}, "'yes'"),
        ({"progress": 1}, "progress"),
        ({"path": ""}, "name"),
        ({"path": "folder/"}, "'folder/'"),
        ({"path": "a\0b"}, "name"),
        ({"filesystem": "s3"}, "pyarrow or fsspec"),
        ({"path": None}, "None"),
        ({"path": "x" * 253}, "256 bytes"),
        ({"path": "x" * 251, "num_files": 11}, "256 bytes"),
        ({"path": "x" * 232 + ".tfrecord", "num_files": 2}, "256 bytes"),
        ({"path": "x.mindrecord.gz"}, "not be compressed"),
        ({"path": "x.tfrecord.ZST"}, "not be compressed"),
        ({"path": "x.bz2", "format": "tfrecord"}, "not be compressed"),
        ({"path": b"x\xff"}, "UTF-8"),
    ],
)
def test_bad_arguments(tmp_path, monkeypatch, form, arguments, fact):
    monkeypatch.chdir(tmp_path)
    fn = Counted()
    with pytest.raises(BAD_ARGUMENT, match=fact):
        numbers(3).map(fn).save(**{"path": form.name, **arguments})
    assert (fn.calls, listing(tmp_path)) == (0, [])


def test_an_endless_dataset_is_refused(tmp_path, form, source):
    with pytest.raises(ValueError, match="endless"):
        source(3).repeat().save(tmp_path / form.name)
    assert listing(tmp_path) == []
    assert values(form.read(source(2).repeat().take(3).save(tmp_path / form.name))) == [0, 1, 0]


@pytest.mark.parametrize("count", [1, 2])
def test_the_folder_must_exist_and_the_target_be_none(tmp_path, form, count):
    with pytest.raises(FileNotFoundError, match="missing"):
        numbers(3).save(tmp_path / "missing" / form.name)
    (tmp_path / form.name).mkdir()
    with pytest.raises(ValueError, match="folder"):
        numbers(3).save(tmp_path / form.name, count, overwrite=True)
    assert listing(tmp_path) == [form.name]


def test_the_longest_name_in_a_deep_folder(tmp_path, form):
    folder = tmp_path.joinpath(*["d" * 200] * 4)
    folder.mkdir(parents=True)
    name = form.name.rjust(255 - len("".join(form.side_suffixes)), "x")
    assert values(form.read(numbers(3).save(folder / name))) == [0, 1, 2]


def test_a_suffix_counts_in_any_case(tmp_path, form):
    paths = numbers(3).save(tmp_path / form.name.upper(), 2)
    assert [os.path.basename(path).lower() for path in paths] == form.names(2)
    assert values(form.read(paths)) == [0, 1, 2]
    assert pathlib.Path(paths[0]).read_bytes().startswith(b"\x1f\x8b") == form.name.endswith(".gz")


def test_a_relative_path_outlives_a_change_of_directory(tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    ds = numbers(3).map(lambda row: os.chdir(tmp_path.parent) or row)
    assert ds.save(pathlib.Path(form.name)) == [form.name]
    assert listing(tmp_path) == form.listing(1)


@pytest.mark.parametrize(("old", "new"), [(1, 1), (1, 3), (3, 1), (12, 2), (2, 12), (3, 3)])
def test_overwriting_replaces_the_whole_set(tmp_path, form, old, new):
    target = tmp_path / form.name
    paths = numbers(30).save(target, old)
    fn = Counted()
    with pytest.raises(FileExistsError, match="overwrite=True"):
        numbers(5).map(fn).save(target, new)
    assert (fn.calls, values(form.read(paths))) == (0, list(range(30)))
    assert values(form.read(numbers(5).save(target, new, overwrite=True))) == list(range(5))
    assert listing(tmp_path) == form.listing(new)


def test_other_files_are_left_alone(tmp_path, form):
    strangers = [form.name + end for end in ("7", "7.db", "2024", ".bak")]
    strangers += ["data-00000-of-00003.txt", "data-00003-of-00003.tfrecord", "data-0000x-of-00003"]
    for name in strangers:
        (tmp_path / name).write_text("mine")
    numbers(9).save(tmp_path / form.name, 3)
    numbers(9).save(tmp_path / form.name, 2, overwrite=True)
    assert listing(tmp_path) == sorted(form.listing(2) + strangers)


def test_a_file_that_appears_meanwhile_is_not_overwritten(tmp_path, form):
    target = tmp_path / form.name
    with pytest.raises(FileExistsError):
        numbers(1).map(lambda row: target.write_text("mine") and row).save(target)
    assert (listing(tmp_path), target.read_text()) == ([form.name], "mine")


@pytest.mark.parametrize("count", [1, 3, 4])
def test_saving_over_the_input(tmp_path, form, count):
    target = tmp_path / form.name
    ds = form.read(numbers(9000).save(target, 3))
    paths = ds.map(lambda x: x + 1, "x").save(target, count, overwrite=True)
    assert values(form.read(paths)) == list(range(1, 9001))
    assert listing(tmp_path) == form.listing(count)
    with pytest.raises((rt.DataError, FileNotFoundError)):
        list(ds)


def test_the_bytes_do_not_depend_on_the_path_through_the_engine(tmp_path, form):
    contents = set()
    for threads, ds in [(1, numbers(40_000)), (8, streamed_numbers(40_000))]:
        rt.set_num_threads(threads)
        paths = ds.save(tmp_path / form.name, 2, overwrite=True)
        contents.add(tuple(pathlib.Path(path).read_bytes() for path in paths))
    assert len(contents) == 1


def test_progress_is_shown_when_asked(tmp_path, form, capsys):
    from_values(1, 2).save(tmp_path / form.name)
    assert capsys.readouterr().err == ""
    from_values(1, 2).save(tmp_path / form.name, overwrite=True, progress=True)
    assert "save" in capsys.readouterr().err
