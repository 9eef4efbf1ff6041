"""Which files are read, in what order, and how they are compressed."""

import gzip

import pytest

import rowtree as rt
from checks import BAD_ARGUMENT, run_script, values
from tfrecord_writer import COMPRESSORS, example, record, write

FEATURES = {"x": rt.Feature("int64")}


def read(files):
    return rt.read_tfrecord(files, FEATURES)


@pytest.fixture
def folder(tmp_path):
    for name, xs in {"b.rec": [2, 3], "a.rec": [0, 1], "c.rec": [], "d.data": [4]}.items():
        write(tmp_path / name, [{"x": x} for x in xs])
    for name in ("_SUCCESS", "_x.rec", ".hidden.rec", "a.rec.db"):
        (tmp_path / name).write_text("not a TFRecord file")
    return tmp_path


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("b.rec", [2, 3]),
        ("", [0, 1, 2, 3, 4]),
        ("*", [0, 1, 2, 3, 4]),
        ("*.rec", [0, 1, 2, 3]),
        ("[bd].*", [2, 3, 4]),
        (["d.data", "b.rec", "a.rec"], [4, 2, 3, 0, 1]),
        (["d.data", "?.rec"], [4, 0, 1, 2, 3]),
        (["a.rec", "a.rec"], [0, 1, 0, 1]),
    ],
)
@pytest.mark.parametrize("as_path", [str, lambda path: path], ids=["str", "Path"])
def test_patterns(folder, files, expected, as_path):
    many = isinstance(files, list)
    ds = read([as_path(folder / name) for name in files] if many else as_path(folder / files))
    assert values(ds) == expected
    assert values(ds[i] for i in range(len(ds))) == expected


@pytest.mark.parametrize("name", ["missing.rec", "*.missing"])
def test_no_match(folder, name):
    for files in (folder / name, [folder / "a.rec", folder / name]):
        with pytest.raises(FileNotFoundError, match="missing"):
            read(files)


@pytest.mark.parametrize("files", [[], 5, None])
def test_bad_files_argument(files):
    with pytest.raises(BAD_ARGUMENT):
        read(files)


@pytest.mark.parametrize("name", ["_named.rec", "part[0].rec", "größe 1.rec"])
def test_a_file_named_outright_is_read(tmp_path, name):
    assert values(read(write(tmp_path / name, [{"x": 5}]))) == [5]


def test_a_relative_path_survives_a_change_of_directory(folder, monkeypatch):
    monkeypatch.chdir(folder)
    ds = read("a.rec")
    monkeypatch.chdir(folder.parent)
    assert values(ds) == [0, 1]


@pytest.mark.parametrize("compression", COMPRESSORS)
@pytest.mark.parametrize("count", [0, 3])
def test_compression_is_found_from_the_content(tmp_path, compression, count):
    ds = read(write(tmp_path / "data.gz", [{"x": x} for x in range(count)], compression))
    assert values(ds) == list(range(count))
    assert ds.size() == count


def test_joined_gzip_members(path):
    whole = b"".join(record(example({"x": x})) for x in range(3))
    path.write_bytes(gzip.compress(whole[:40]) + gzip.compress(b"") + gzip.compress(whole[40:]))
    assert values(read(path)) == [0, 1, 2]


@pytest.mark.parametrize("compressions", [["plain"], ["gzip"], list(COMPRESSORS)], ids="+".join)
def test_files_are_read_one_after_another(tmp_path, compressions, threads):
    for part in range(6):
        rows = [{"x": x} for x in range(part * 400, (part + 1) * 400)]
        write(tmp_path / f"part-{part}", rows, compressions[part % len(compressions)])
    assert values(read(tmp_path)) == list(range(2400))


@pytest.mark.parametrize("compression", ["plain", "gzip"])
def test_a_large_record_among_small_ones(path, compression):
    blobs = [b"a", bytes(range(256)) * 5000, b""]
    write(path, [{"x": blob} for blob in blobs], compression)
    assert values(rt.read_tfrecord(path, {"x": rt.Feature("bytes")})) == blobs


@pytest.mark.parametrize("compression", ["plain", "gzip"])
def test_estimated_size_is_exact_on_equal_files(tmp_path, compression):
    for part in range(40):
        write(tmp_path / f"part-{part}", [{"x": 1}] * 5, compression)
    ds = read(tmp_path)
    assert ds.size(estimate=True) == 200
    assert ds.batch(8).size(estimate=True) == 25
    assert ds.size() == 200


def test_an_estimate_is_not_kept_as_the_size(tmp_path):
    for part in range(30):
        write(tmp_path / f"part-{part:02}", [{"x": 1}] * (10 + part % 7), "gzip")
    ds, exact = read(tmp_path), sum(10 + part % 7 for part in range(30))
    assert ds.size(estimate=True) == pytest.approx(exact, rel=0.3)
    assert ds.size() == exact


def test_more_files_than_descriptors(tmp_path):
    for part in range(300):
        write(tmp_path / f"part-{part:03}", [{"x": part}])
    script = """
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
        ds = rt.read_tfrecord(sys.argv[1], {"x": rt.Feature("int64")})
        print(len(list(ds)), len(list(ds.shuffle(seed=0))))
    """
    assert run_script(script, tmp_path) == "300 300"
