"""read_csv, on files as people really save them."""

import bz2
import csv
import gzip
import pickle
import random
import re

import numpy as np
import pytest

import rowtree as rt
from checks import (
    BAD_ARGUMENT,
    assert_mentions,
    assert_resumes,
    assert_rows,
    read_until_error,
    run_script,
    values,
)

CLEAN = "id,name,price\n1,tea,2.5\n2,NA,1250.75\n3,007,-4\n"
ROWS = [
    {"id": 1, "name": "tea", "price": 2.5},
    {"id": 2, "name": "NA", "price": 1250.75},
    {"id": 3, "name": "007", "price": -4.0},
]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "decimal commas": EUROPEAN,
    "grouped digits": EUROPEAN.replace("1250", "1.250"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "lines of spaces": CLEAN.replace("\n", "\n  \n"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "rows of delimiters around": ",,\n" + CLEAN + ",,\n\n , , \n,,",
    "spaces before quotes": CLEAN.replace(",tea", ', "tea"').replace(",name", ', "name" '),
    "title": "Sales\n" + CLEAN,
    "title with a comma": "Sales, by item\n\n" + CLEAN,
    "title with a quote": '"Best" sales\n' + CLEAN,
    "padded title": "Sales,,\n,,\n" + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "spaces around names": CLEAN.replace("id,name,price", " id , name,price "),
    "spaces around numbers": CLEAN.replace("2.5", " 2.5 "),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "all at once": "\ufeffSales;;\r\n\r\n" + EUROPEAN.replace("\n", "\r\n") + ";;\r\n",
    "trailing delimiter below the header": CLEAN.replace("\n", ",\n").replace("price,", "price"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return rt.read_csv(path, **options)

    return read


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_form_gives_the_clean_rows(read, form):
    assert_rows(read(SAVED[form]), ROWS)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress])
def test_compression_is_found_from_the_content(read, compress):
    packed = compress(CLEAN.encode())
    assert_rows(read(packed), ROWS)
    with pytest.raises(rt.DataError, match=r"data\.csv"):
        list(read(packed[:-6]))


@pytest.mark.parametrize("seed", range(6))
def test_what_the_csv_module_writes_comes_back(tmp_path, seed):
    draw, delimiter = random.Random(seed), ",;\t"[seed % 3]
    pieces = [*"ab ,;\t\"'\\é\ufeff", "\n", "\r\n", "\n\n"]
    rows = [
        {"a": "".join(draw.choices(pieces, k=draw.randrange(30))), "n": n, "b": draw.choice(pieces)}
        for n in range(200)
    ]
    with open(tmp_path / "a.csv", "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["a", "n", "b"], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    ds = rt.read_csv(tmp_path / "a.csv")
    assert_rows(ds, rows)
    assert_rows(sorted(ds.shuffle(seed=seed), key=lambda row: row["n"]), rows)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2", "+3"], [1, -2, 3]),
        (["1", "2.5", "1e3", "NA", "", "inf"], [1.0, 2.5, 1000.0, np.nan, np.nan, np.inf]),
        (["true", "FALSE"], [True, False]),
        (["007", "12"], ["007", "12"]),
        (["NA", "null", "", "x", " y "], ["NA", "null", "", "x", " y "]),
        (["NA", "null"], ["NA", "null"]),
        (["+4915112345678", "1"], ["+4915112345678", "1"]),
        (["12345678901234567890123", "1"], ["12345678901234567890123", "1"]),
        (["9007199254740993", "0.5"], ["9007199254740993", "0.5"]),
        (["2024-01-02", "01/02/2024"], ["2024-01-02", "01/02/2024"]),
    ],
)
def test_a_guessed_type_changes_no_cell(read, cells, expected):
    ds = read("k,x\n" + "".join(f"k,{cell}\n" for cell in cells), columns=["x"])
    assert_rows(ds, [{"x": value} for value in expected])


def test_stated_types(read):
    types = {"a": "uint8", "b": np.float32, "c": "str", "d": "bool", "e": "datetime64[s]"}
    ds = read('a,b,c,d,e\n007.0,"1,234.1",5,1,2024-01-02 03:04:05\n', types=types)
    row = np.uint8(7), np.float32(1234.1), "5", True, np.datetime64("2024-01-02T03:04:05")
    assert_rows(ds, [dict(zip(types, row, strict=True))])


@pytest.mark.parametrize(
    ("content", "remedy", "options", "expected"),
    [
        ("x;y\n1.234;a\n", "decimal=", {"decimal": ","}, [1234.0]),
        ("x\ty\n1,234\ta\n", "decimal=", {"decimal": ","}, [1.234]),
        ("x;y,z\n1;2,3\n", "delimiter=", {"delimiter": ";"}, [1]),
        ("1,2\n3,4\n", "header=False", {"header": False}, [1, 3]),
        ("2023,2024\n3,4\n", "header=True", {"header": True}, [3]),
        ("x\nwell, yes\noh, no\n", "delimiter=", {"delimiter": "\t"}, ["well, yes", "oh, no"]),
        ("by,me\nx,y,z\na,b,c\nd,e,f\n", "skip_lines=1", {"skip_lines": 1}, ["a", "d"]),
        ('x\ty\n"Hi" I said\t1\n', "quoted=False", {"quoted": False}, ['"Hi" I said']),
        ('x\ty\n"a\t1\n"b\t2\n', "quoted=False", {"quoted": False}, ['"a', '"b']),
        ("x,y\né,1\n".encode("cp1252"), "encoding=", {"encoding": "cp1252"}, ["é"]),
        ("x,y\né,1\n".encode("utf-16"), "encoding=", {"encoding": "utf-16"}, ["é"]),
        ("A,,B\nx,y,z\n1,2,3\n", "skip_lines=1", {"skip_lines": 1}, [1]),
        ("x,y\nkg,cm\n1,2\n", "header=True", {"header": True}, ["kg", "1"]),
        ("x,y,y\n1,2,3\n", "columns=", {"columns": ["x"]}, [1]),
    ],
)
def test_an_ambiguous_file_names_what_settles_it(read, content, remedy, options, expected):
    with pytest.raises(rt.DataError) as caught:
        list(read(content))
    assert_mentions(caught.value, "data.csv", remedy)
    ds = read(content, **options)
    assert values(ds, ds.column_names()[0]) == expected


@pytest.mark.parametrize(("late", "dtype"), [("2.5", "float64"), ("abc", "str"), ("007", "str")])
def test_a_type_that_changes_late(read, late, dtype):
    content = "x,y\n" + "12345,abcdef\n" * 150_000 + f"{late},z\n"
    batches, error = read_until_error(read(content).batch(1000), rt.DataError)
    assert len(batches) == 150
    assert_mentions(error, "data.csv", "row 150000", f"types={{'x': '{dtype}'}}")
    assert list(map(str, values(read(content, types={"x": dtype}).skip(150_000)))) == [late]


@pytest.mark.parametrize(
    ("line", "facts"),
    [
        (b"1", ["line 304", "1 cells and not 2"]),
        (b"1,\xff,3", ["line 304", "3 cells and not 2"]),
        (b'1,"open', ["line 304", "never closed"]),
        (b'1,"open\n2,"b"', ["line 304", "closing quote"]),
        (b"300,a", ["row 150", "'300' is not int8"]),
        (b"1,\xff", ["row 150", "column 'y'", "encoding="]),
    ],
)
def test_an_error_takes_its_rows_place(read, threads, line, facts):
    content = b"Title\nx,y\n\n" + b'1,"a\nb"\n' * 150 + line + b"\n2,c\n"
    rows, error = read_until_error(read(content, types={"x": "int8"}), rt.DataError)
    assert len(rows) == 150
    assert_mentions(error, "data.csv", *facts)


def test_a_cell_that_is_no_time(read):
    ds = read("t,y\n2024-01-02,a\n01/02/2024,b\n", types={"t": "datetime64[D]"})
    rows, error = read_until_error(ds, rt.DataError)
    assert_rows(rows, [{"t": np.datetime64("2024-01-02"), "y": "a"}])
    assert_mentions(error, "row 1", "column 't'", "01/02/2024", "ISO 8601")


def test_a_late_cell_under_no_name_is_not_dropped(read):
    ds = read("x,y,\n" + "12345,abcdef,\n" * 150_000 + "1,a,late\n")
    assert_mentions(read_until_error(ds.batch(1000), rt.DataError)[1], "row 150000", "column_2")


def test_long_cells(read):
    assert values(read("x,y\n" + "a" * 3_000_000 + ",1\nb,2\n"), "y") == [1, 2]
    with pytest.raises(rt.DataError, match=r"line 202.*limit of 64 MiB"):
        list(read("x,y\n" + "a,b\n" * 200 + 'a,"' + ("b" * 999 + "\n") * 70_000))


def test_several_files_match_by_name(tmp_path):
    for name, content in {"a": "", "b": "x,y\n", "c": "x,y\n1,2.5\n", "d": "y;x\n3,5;4\n"}.items():
        (tmp_path / name).write_text(content)
    ds = pickle.loads(pickle.dumps(rt.read_csv(tmp_path)))
    assert_rows(ds, [{"x": 1, "y": 2.5}, {"x": 4, "y": 3.5}])
    assert ds.size() == 2

    (tmp_path / "e").write_text("x,y,z\n5,6,7\n")
    assert_mentions(read_until_error(rt.read_csv(tmp_path), rt.DataError)[1], "/e'", "'z'")
    assert values(rt.read_csv(tmp_path, ["x"])) == [1, 4, 5]


def test_one_column_keeps_an_empty_cell_but_no_blank_row(read):
    assert values(read('x\na\n\n""\n \nb\n')) == ["a", "", "b"]


def test_a_header_alone_is_a_table_without_rows(read):
    ds = read("x,y")
    assert (ds.column_names(), list(ds)) == (["x", "y"], [])


def test_a_file_that_changes_is_an_error(read):
    ds = read(CLEAN)
    read(CLEAN + "4,a,5\n")
    with pytest.raises(rt.DataError, match="changed"):
        list(ds)


@pytest.mark.parametrize(
    ("options", "quoted"),
    [
        ({"columns": ["cost"]}, "cost"),
        ({"types": {"cost": "int64"}}, "cost"),
        ({"types": {"id": "integer"}}, "integer"),
        ({"types": {"id": object}}, "holds no objects"),
        ({"columns": ["id", "id"]}, "repeats"),
        ({"names": ["a", "b", "a"]}, "differ"),
        ({"delimiter": "::"}, "::"),
        ({"decimal": ";"}, ";"),
        ({"encoding": "klingon"}, "klingon"),
        ({"skip_lines": -1}, "-1"),
        ({"fill_null": {"cost": 0}}, "cost"),
        ({"fill_null": {"id": 0.5}}, "0.5"),
    ],
)
def test_bad_arguments(read, options, quoted):
    with pytest.raises(BAD_ARGUMENT, match=quoted):
        read(CLEAN, **options)


def test_empty_text_stays_unless_it_has_a_fill(read):
    content = "x,y\n,1\nNA,\n"
    assert values(read(content, types={"x": "str"})) == ["", "NA"]
    assert values(read(content, types={"x": "str"}, fill_null={"x": "-"})) == ["-", "NA"]
    assert_rows(read(content, fill_null=0), [{"x": "", "y": 1}, {"x": "NA", "y": 0}])


def test_a_null_number_is_kept(read):
    types = {"t": "datetime64[D]", "h": "float16"}
    ds = read("n,b,f,t,h\n1,true,0.5,2024-01-02,1\n,NA,null,,\n", types=types)
    row = ds[1]
    assert (row["n"], row["b"], row["t"]) == (None, None, None)
    assert np.isnan(row["f"]) and np.isnan(row["h"])
    assert np.isnat(next(iter(ds.project("t").batch(2)))["t"]).tolist() == [False, True]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_row_of_empty_cells_is_a_row_unless_only_such_rows_follow(read, pack):
    run = ",\n" * 200_000  # It is longer than one read of the file.
    ds = read(pack(f"x,y\n,\n1,a\n\n{run}2,b\n{run}".encode()), fill_null=-1)
    [batch] = ds.batch(10**6)
    assert batch["x"].tolist() == [-1, 1, *[-1] * 200_000, 2]
    assert ds.size() == 200_003


def test_quoted_empty_cells_are_a_row_even_at_the_end(read):
    assert values(read('x,y\na,b\n"",""\n')) == ["a", ""]


@pytest.mark.parametrize("header", [None, True])
@pytest.mark.parametrize(
    ("content", "names", "first"),
    [
        ("genres\nwar|drama\nnoir|war\n", ["genres"], ["war|drama", "noir|war"]),
        ("tags\na;b\nc;d\n", ["tags"], ["a;b", "c;d"]),
        ("ids\n1|2\n3|4\n", ["ids"], ["1|2", "3|4"]),
        ("tags\nnew\na|b\nc|d\n", ["tags"], ["new", "a|b", "c|d"]),
        ("tags\r\r\na|b\r\r\nc|d\r\r\n", ["tags"], ["a|b", "c|d"]),
        ("word,\nyes,a\nno,b\n", ["word", "column_1"], ["yes", "no"]),
        ("my text,\nso so,a\nno,a\n", ["my text", "column_1"], ["so so", "no"]),
        ("word,\nyes,NA\nno,1\noh,2\n", ["word", "column_1"], ["yes", "no", "oh"]),
        (",t\r\r\na,b\r\r\nc,d\r\r\n", ["column_0", "t"], ["a", "c"]),
        ("Staff\n,name\n0,Ann\n", ["column_0", "name"], [0]),
        ("List of staff\nname,city\nAnn,Rome\n", ["name", "city"], ["Ann"]),
        ("Staff\n\nname;city\nAnn;Rome\n", ["name", "city"], ["Ann"]),
    ],
)
def test_a_header_is_told_from_a_title(read, content, names, first, header):
    ds = read(content, header=header)
    assert (ds.column_names(), values(ds, names[0])) == (names, first)


def test_names(read):
    names, data = ["a", "b"], "1,x\n2,y\n"
    rows = [{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]
    assert_rows(read(data, names=names), rows)
    assert_rows(read("A,b\n" + data, names=names), rows)
    assert_rows(read("Title\nn,t\n" + data, names=names, header=True), rows)
    assert values(read(data, names=names, columns=["b"], types={"b": "bytes"}), "b") == [b"x", b"y"]
    assert values(read("a;b,c;d\n", names=names), "a") == ["a;b"]
    assert values(read("a|b\nc|d\n", names=["x"])) == ["a|b", "c|d"]
    assert read("", names=names).size() == 0
    with pytest.raises(rt.DataError, match="has 2 cells, and names has 3"):
        read(data, names=[*names, "c"])


LATE = "x,y\n" + "12345,abcdef\n" * 90_000
STRAY = 'a\t1\n"b\t2\nc\t3\nd"\t4\n'


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        pytest.param(content, options, rows, id=name)
        for name, (content, options, rows) in {
            "no header": ("1,2\n3,4\n", {}, 2),
            "title and no header": ("Sales\n1,2\n3,4\n", {}, 2),
            "title, gap and no header": ("Sales\n\n1,2\n3,4\n", {}, 2),
            "one column of pairs": ("pairs\ncat,dog\ndog,ant\n", {}, 2),
            "one column of prose": ("x\nwell, yes\noh, no\n", {}, 2),
            "one column of numbers": ("x\n1,2\n3,4\n", {"header": True}, 2),
            "unnamed columns": ("my text,,\na,b,c\nd,e,f\n", {}, 2),
            "two rows of names": ("All,\ntext,label\nso so,a\nno way,b\n", {}, 3),
            "units": ("x,y\nkg,cm\n1,2\n", {}, 2),
            "names and a header": ("n,t\n1,a\n", {"names": ["x", "y"]}, 1),
            "decimal mark": ("x;y\n1.234;a\n", {}, 1),
            "stray quotes": ("x\ty\n" + STRAY, {}, 4),
            "stray quotes in text": ('x\ty\n"a\tb\nc"\td\n', {}, 2),
            "quotes over cells": ('x\ty\n"a\tb"\nc\td\n', {}, 2),
            "open quote": ('x,y\n"a,b\nc,d\n', {}, 2),
            "a cell like rows": ('x,y\n"a,b",1\n"c,2\nd",3\n', {}, 2),
            "cp1252": ("x,y\n1,é\n".encode("cp1252"), {}, 1),
            "cp1252 header": ("é,y\n1,a\n".encode("cp1252"), {}, 1),
            **{
                name: ("x,y\n1,é\n".encode(name), {}, 1)
                for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
            },
            "null": ("x,y\n,a\n2,b\n", {}, 2),
            "null flag": ("x,y\n,a\ntrue,b\n", {}, 2),
            "small dtype": ("x\n300\n", {"types": {"x": "int8"}}, 1),
            "no time": ("x\nsoon\n", {"types": {"x": "datetime64[s]"}}, 1),
            "object": ("x\na\n", {"types": {"x": "object"}}, 1),
            "late floats and text": (LATE + "0.5,a\nten,b\n", {}, 90_002),
            "late cell with no name": (LATE.replace("\n", ",\n") + "1,a,b\n", {}, 90_001),
        }.items()
    ],
)
def test_following_the_remedies_gives_every_row(read, content, options, rows):
    for tries in range(3):
        try:
            [batch] = read(content, **options).batch(10**6)
        except (rt.DataError, ValueError) as error:
            name, value = error.argument
            assert value is not None
            options = {**options, name: value}
        else:
            assert tries > 0
            assert {len(column) for column in batch.values()} == {rows}
            return
    pytest.fail(f"{options} do not settle it")


@pytest.mark.parametrize("before", [0, 300_000])
def test_quotes_that_may_join_rows_are_refused_until_they_are_stated(read, before):
    content = "x\ty\n" + "z\t0\n" * before + STRAY
    for columns in None, ["x"]:
        with pytest.raises(rt.DataError, match=f"line {before + 3}.*quoted=False.*quoted=True"):
            list(read(content, columns=columns).batch(10**6))
    assert values(read(content, quoted=True).skip(before)) == ["a", "b\t2\nc\t3\nd"]


@pytest.mark.parametrize(
    "content", ['x,y\n"a, b\nc",1\nd,2\n', 'x,y\n"a, b\nc",t\n"d, e",t\n', 'x\n"a, b\nc"\n']
)
def test_a_cell_of_several_lines_is_not_mistaken_for_rows(read, content):
    assert values(read(content))[0] == "a, b\nc"


def test_a_late_integer_is_not_rounded(read):
    content = LATE.replace("12345", "123.5") + "9007199254740993,a\n"
    with pytest.raises(rt.DataError, match="row 90000.*types={'x': 'str'}"):
        read(content)[90_000]


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "uint64"])
def test_integers_of_every_length(read, dtype):
    limits = np.iinfo(dtype)
    near = [sign * 10**power + step for sign in (1, -1) for power in range(20) for step in (-1, 0)]
    numbers = [n for n in [*near, limits.min, limits.max] if limits.min <= n <= limits.max]
    assert values(read("x\n" + "\n".join(map(str, numbers)), types={"x": dtype})) == numbers
    for bad in (limits.min - 1, limits.max + 1, "-", "1-", "1 2", "1:", "/1"):
        with pytest.raises(rt.DataError, match=f"is not {dtype}"):
            list(read(f"x\n{bad}\n", types={"x": dtype}, header=True))


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_times_are_those_of_numpy(read, unit):
    dtype = f"datetime64[{unit}]"
    times = np.random.default_rng(0).integers(-(2**62), 2**62, 50).view("datetime64[ns]")
    cells = [*map(str, times.astype(dtype)), "2024-02-29", "2024-01-02 03", "1969-12-31T23:59"]
    [batch] = read("x\n" + "\n".join(cells), types={"x": dtype}).batch(99)
    np.testing.assert_array_equal(batch["x"], np.array(cells, dtype))
    for bad in ("2023-02-29", "2024-01-02T24:00", "2024-01-02T03:04:05Z", "2024-1-2"):
        with pytest.raises(rt.DataError, match="ISO 8601"):
            list(read(f"x\n{bad}\n", types={"x": dtype}))


def test_a_time_is_not_rounded_or_wrapped(read):
    for cell, dtype in ("2024-01-02T03:04:05.5", "datetime64[s]"), ("2300-01-01", "datetime64[ns]"):
        with pytest.raises(rt.DataError, match="ISO 8601"):
            list(read(f"x\n{cell}\n", types={"x": dtype}))


def test_a_fault_in_a_column_that_is_not_read_costs_nothing(read):
    content = b"x,n,\xe9\n1,2,\xff\n2,two,a\n"
    assert values(read(content, columns=["x"], types={"n": "int8"})) == [1, 2]
    for on_error in "raise", "skip":
        ds = read(content.replace(b"\xe9", b"t"), types={"n": "int8"}, on_error=on_error)
        assert values(ds.project("x")) == [1, 2]


def test_a_plain_file_is_indexed(read):
    ds = read('Title\n\nx,t\n0,"a\nb"\n\n1,c\r\n2,d')
    assert (len(ds), ds[-1], ds[0]["t"]) == (3, {"x": 2, "t": "d"}, "a\nb")
    assert_resumes(lambda: ds.shuffle(seed=1))


def test_skipped_rows_are_named_by_their_lines(read):
    content = "x,y\n" + "".join(f'{n},"a\nb"\r\n' if n % 9 else "0\n" for n in range(1, 30))
    iterator = iter(read(content, on_error="skip", header=True, skip_lines=0).shuffle(seed=0))
    with pytest.warns(RuntimeWarning, match="bad row"):
        assert len(list(iterator)) == 26
    lines = sorted(re.search(r"line (\d+)", note)[1] for note in iterator.skipped)
    assert lines == ["18", "35", "52"]


def test_pyarrow_is_not_needed(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN)
    script = "import sys, rowtree; list(rowtree.read_csv(sys.argv[1])); print(list(sys.modules))"
    assert "'pyarrow'" not in run_script(script, tmp_path / "a.csv")


@pytest.mark.parametrize(
    "reader", [rt.read_csv, lambda path, **more: rt.read_table(path, "x:str:1", **more)]
)
@pytest.mark.parametrize(
    ("content", "fact"),
    [
        (b"PK\x03\x04" + bytes(99), "zip"),
        (b"PAR1\x15" + bytes(99), "Parquet"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "LFS"),
    ],
)
def test_another_kind_of_file_is_named(tmp_path, reader, content, fact):
    (tmp_path / "a.csv").write_text("x\na\n")
    (tmp_path / "b.csv").write_bytes(content)
    with pytest.raises((rt.DataError, ValueError), match=rf"b\.csv.*{fact}"):
        list(reader(tmp_path, on_error="skip"))


@pytest.mark.parametrize(
    "text",
    [
        "name,score\nann,absent,sick\nbob,1,2\ncy,3,4\n",
        "address\nMain Street, Springfield\nOak Road, 12\nElm Road, 14\n",
        "text,,\nhello,x,y\nfoo,1,2\n",
        "a,b\nr1,x,y\nr2,z,w\n",
    ],
)
def test_a_line_of_names_above_wider_rows_is_no_title(tmp_path, text):
    (path := tmp_path / "a.csv").write_text(text)
    with pytest.raises(rt.DataError, match="line 1 ") as caught:
        rt.read_csv(path)
    remedy = dict([caught.value.argument or ("header", False)])
    remedy |= {"skip_lines": 1} if "header" in remedy else {"header": True}
    assert len(list(rt.read_csv(path, **remedy))) == text.count("\n") - 1


def test_stray_quotes_merge_no_rows_although_one_has_a_stray_comma(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text('id,text\n1,"He left\n2,fine\n3,well, yes\n4,good\n5,a pipe of 5"\n6,x\n')
    with pytest.raises(rt.DataError, match="quotes join lines"):
        list(rt.read_csv(path))
