"""read_jsonl."""

import gzip
import io
import json
import pickle
import tarfile

import numpy as np
import pytest

import rowtree as rt
from checks import (
    assert_mentions,
    assert_resumes,
    assert_rows,
    read_until_error,
    run_script,
    values,
)

CLEAN = (
    '{"id": 1, "text": "007", "v": [1, 2.5], "m": {"ok": true}}\n'
    '{"m": {"ok": false}, "text": "2024-01-02", "id": 2, "v": []}\n'
)
ROWS = [
    {"id": 1, "text": "007", "v": [1, 2.5], "m.ok": True},
    {"id": 2, "text": "2024-01-02", "v": [], "m.ok": False},
]
ARRAY = json.dumps([json.loads(line) for line in CLEAN.splitlines()], indent=2)
SAVED = {
    "clean": CLEAN,
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank lines": "\n" + CLEAN.replace("\n", "\n \n\n"),
    "no last newline": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "joined files with BOMs": "\ufeff" + CLEAN.replace("\n", "\n\ufeff", 1),
    "array": ARRAY,
    "array on one line": "".join(ARRAY.split()),
    "array with a BOM and CRLF": f"\ufeff\n{ARRAY}\n".replace("\n", "\r\n"),
    "array in gzip": gzip.compress(ARRAY.encode()),
}
LINE = '{"x": 1, "f": 0.5, "v": [1]}\n'


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "data.jsonl"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return rt.read_jsonl(path, **options)

    return read


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_form_gives_the_clean_rows(read, form):
    assert_rows(pickle.loads(pickle.dumps(read(SAVED[form]))), ROWS)


@pytest.mark.parametrize("content", ['{"x": "é"}\n', '[{"x": "é"}]'])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_an_encoding_is_never_guessed(read, content, encoding):
    with pytest.raises(rt.DataError, match="encoding=") as caught:
        list(read(content.encode(encoding)))
    assert caught.value.argument == ("encoding", encoding)
    assert values(read(content.encode(encoding), encoding=encoding)) == ["é"]


def test_a_missing_key_is_null(read):
    content = '{"f": 0.5, "s": "a", "n": 1, "v": [1]}\n{"s": null}\n'
    assert repr(list(read(content))[1]) == repr(
        {"f": np.float64("nan"), "s": None, "n": None, "v": None}
    )
    ds = read(content, fill_null={"s": "", "n": -1, "v": []}).skip(1)
    assert_rows(ds, [{"f": np.nan, "s": "", "n": -1, "v": np.int64([])}])


def test_stated_types(read):
    types = {"v": "float32", "m.n": "uint8", "t": "datetime64[s]", "d": "datetime64[D]"}
    content = '{"v": [1], "m": {"n": 2}, "t": "2024-01-02T03:04:05", "d": "2024-01-02"}'
    times = np.datetime64("2024-01-02T03:04:05"), np.datetime64("2024-01-02")
    row = dict(zip(types, [np.float32([1]), np.uint8(2), *times], strict=True))
    assert_rows(read(content, types=types), [row])


@pytest.mark.parametrize(
    ("dtype", "good", "bad"),
    [
        ("float32", "1e30", "1e300"),
        ("uint8", "255", "256"),
        ("datetime64[s]", '"2024-01-02 03:04:05"', '"2024-01-02 03:04:05.5"'),
        ("datetime64[D]", '"2024-01-02"', '"01/02/2024"'),
    ],
)
def test_a_stated_type_cuts_no_value(read, dtype, good, bad):
    ds = read(f'{{"x": [{good}]}}\n{{"x": [{bad}]}}\n', types={"x": dtype})
    rows, error = read_until_error(ds, rt.DataError)
    assert len(rows) == 1
    assert_mentions(error, "line 2", bad.strip('"'))
    wider = read(f'{{"x": [{good}]}}\n{{"x": [{bad}]}}\n', **dict([error.argument]))
    assert values(wider) == [[json.loads(good)], [json.loads(bad)]]


def test_nan_as_python_writes_it(read):
    rows = [{"x": np.nan, "s": 'NaN \\" NaN'}, {"x": 1e300, "s": "NaN"}]
    assert_rows(read("\n".join(map(json.dumps, rows))), rows)


@pytest.mark.parametrize("content", ["", "[]", "{}\n", '{"x": {}}\n'])
def test_a_file_without_keys(read, content):
    with pytest.raises(rt.DataError, match=r"no keys.*types="):
        read(content)
    assert read(content, types={"x.y": "str"}).size() == content.count("\n")


def test_columns_and_types_must_name_columns(read):
    content = '{"x": 1, "y": 1}\n'
    with pytest.raises(ValueError, match="types names 'm'"):
        read(CLEAN, types={"m": "str"})
    with pytest.raises(ValueError, match="no key 'z'"):
        read(content, columns=["z"])


@pytest.mark.parametrize(
    ("line", "facts"),
    [
        ('{"x": 2.5}', ["column 'x'", "types={'x': 'float64'}"]),
        ('{"v": ["a"]}', ["column 'v'", "columns="]),
        ('{"x": 1, "new": 1}', ["'new'", "types="]),
        ('{"x": 1, "v": [], "f": 9007199254740993}', ["9007199254740993", "types={'f'"]),
        ('{"x": 99999999999999999999}', ["99999999999999999999"]),
        ('{"x": 1', ["one JSON object on each line"]),
        ('{"x": 1} {"x": 2}', ["byte 10", "one JSON object on each line"]),
        ("null", ["one JSON object on each line"]),
        ("[1]", ["one JSON object on each line"]),
        pytest.param('{"v": ' + "[" * 100_000 + "]" * 100_000 + "}", ["64 levels"], id="deep"),
    ],
)
def test_a_late_line_that_does_not_fit(read, line, facts):
    first = (" " * 11_000 + LINE) * 100
    rows, error = read_until_error(read(first + line + "\n" + LINE), rt.DataError)
    assert len(rows) == 100
    assert_mentions(error, "data.jsonl", "line 101", *facts)


def test_types_settle_a_late_change(read):
    content = LINE * 100_000 + '{"x": 2.5, "f": 9007199254740993, "v": [], "new": "a"}\n'
    batches, error = read_until_error(read(content).batch(1000), rt.DataError)
    assert len(batches) == 100
    assert_mentions(error, "line 100001", "types={'x': 'float64'}")
    ds = read(content, types={"x": "float64", "f": "float64", "new": "str"}).skip(100_000)
    assert_rows(ds, [{"x": 2.5, "f": 2.0**53, "v": np.int64([]), "new": "a"}])


@pytest.mark.parametrize("content", ["[1, 2]", '{\n  "x": 1\n}\n', "x,y\n1,2\n"])
def test_other_text_is_refused(read, content):
    with pytest.raises(rt.DataError, match=r"line 1: .*one JSON object on each line"):
        read(content)


def test_a_cut_within_a_line_is_an_error(read):
    first = CLEAN.index("\n") + 1
    for size in range(first + 1, len(CLEAN) - 1):
        rows, error = read_until_error(read(CLEAN[:size]), rt.DataError)
        assert len(rows) == 1
        assert_mentions(error, "line 2")


def test_a_stated_type_makes_an_early_misfit_one_bad_row(tmp_path):
    (tmp_path / "a").write_text('{"a":1}\n{"a":"x"}\n{"a":5}\n')
    with pytest.warns(RuntimeWarning, match="line 2"):
        rows = list(rt.read_jsonl(tmp_path / "a", types={"a": "int64"}, on_error="skip"))
    assert rows == [{"a": 1}, {"a": 5}]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("as_array", [False, True])
def test_rows_shuffle_and_resume(tmp_path, pack, as_array):
    rows = [{"x": n, "t": '],"' * (n % 7) * 300} for n in range(400)]
    for part in range(20):
        some = rows[part * 20 :][:20]
        text = json.dumps(some, indent=1) if as_array else "\n\n".join(map(json.dumps, some))
        (tmp_path / f"{part:02}.json").write_bytes(pack(text.encode()))
    ds = rt.read_jsonl(tmp_path)
    assert (list(ds), ds.size()) == (rows, 400)
    if pack is bytes:
        assert (len(ds), values(ds.select([399, 0]))) == (400, [399, 0])
    for method in [None, "blocks"]:
        shuffled = ds.shuffle(seed=0, method=method)
        assert list(range(400)) == sorted(values(shuffled)) != values(shuffled)
    assert_resumes(lambda: ds.shuffle(seed=0), most_stops=3)


@pytest.mark.parametrize("method", ["rows", "blocks"])
def test_a_shuffled_error_names_its_line(read, method):
    ds = read(f"{LINE}\r\n{' ' * 99_999}\r" * 50 + '{"x"\n' + LINE)
    assert read_until_error(ds.shuffle(seed=0, method=method), rt.DataError)[1].record == 151


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_array_that_is_cut_or_goes_on_is_an_error(read, pack):
    text = '[{"x": 0}, {"x": 1}, {"x": 2}]'
    for size in range(text.index(",") + 1, len(text)):
        rows, error = read_until_error(read(pack(text[:size].encode())), rt.DataError)
        assert len(rows) == text.count(",", 0, size)
        assert_mentions(error, f"element {len(rows) + 1}", "cut short")
    rows, error = read_until_error(read(pack(f"{text}\n{text}".encode())), rt.DataError)
    assert len(rows) == 3
    assert_mentions(error, "follows the array")


def test_a_bad_element_costs_one_row(read):
    ds = read('[{"x": 0}, [1], {"x" 2}, {"x": 3},\n]', on_error="skip")
    for rows in [ds, ds.shuffle(seed=0)]:
        with pytest.warns(RuntimeWarning, match="element [23]"):
            assert sorted(values(rows)) == [0, 3]


def test_a_row_may_take_64_mib(read):
    line = b'{"x": "' + b"a" * ((64 << 20) - 9) + b'"}'
    ds = read(b'{"x": "b"}\n' + line + b"\r\n " + line + b'\n{"x": "b"}', on_error="skip")
    with pytest.warns(RuntimeWarning, match="line 3: .*limit of 64 MiB"):
        assert list(map(len, values(ds))) == [1, len(line) - 9, 1]


def test_other_files_are_named(tmp_path):
    with tarfile.open(tmp_path / "b.jsonl.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.jsonl"), io.BytesIO())
    rt.from_numpy({"x": [1]}).save(tmp_path / "c.parquet")
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    (tmp_path / "d.jsonl").write_text(pointer)
    (tmp_path / "a.jsonl").write_text(LINE)
    for name, fact in {"b.jsonl.gz": "tar", "c.parquet": "read_parquet", "d.jsonl": "LFS"}.items():
        with pytest.raises(rt.DataError, match=f"{name}.*{fact}"):
            rt.read_jsonl([tmp_path / "a.jsonl", tmp_path / name], on_error="skip")


def test_it_needs_no_pyarrow(tmp_path):
    code = """
        import sys
        sys.modules["pyarrow"] = None
        numbers(3).save(sys.argv[1])
        print(rt.read_jsonl(sys.argv[1]).size())
    """
    assert run_script(code, tmp_path / "a.jsonl.gz") == "3"


def test_small_shards_give_their_types_together(tmp_path):
    rows = [{"x": None, "y": 1}, {"x": 1, "y": 1.5}]
    rt.from_sequence(rows).save(tmp_path / "a.jsonl", num_files=2)
    assert list(rt.read_jsonl(tmp_path)) == rows


def test_partitions_are_not_merged_without_their_keys(tmp_path):
    for split in ("train", "test"):
        (tmp_path / f"split={split}").mkdir()
        (tmp_path / f"split={split}/a.jsonl").write_text('{"x": 1}\n')
    with pytest.raises(ValueError, match="has data in subfolders"):
        rt.read_jsonl(tmp_path)
    assert len(rt.read_jsonl(tmp_path / "**/*")) == 2
