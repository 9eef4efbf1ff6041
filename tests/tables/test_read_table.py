"""read_table on local files."""

import bz2
import csv
import gzip
import os
import pickle
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rowtree as rt
from checks import CONFIGURATIONS, configure, values

SCHEMA = "ids:int:2,score:float:1,text:str:1"
ROWS = [[[1, 2], 0.5, "NA"], [[3, 4], -1.25, "007"], [[5, 6], 2.0, "café"]]
TSV = "1,2\t0.5\tNA\n3,4\t-1.25\t007\n5,6\t2\tcafé\n"
CSV = '"1,2",0.5,NA\n"3,4",-1.25,007\n"5,6",2,café\n'
SEMICOLONS = "1,2;0,5;NA\n3,4;-1,25;007\n5,6;2;café\n"
HEADER = "ids,score,text\n"


@pytest.fixture
def put(tmp_path):
    def write(content, name="t.tsv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def lists(ds):
    return [[np.asarray(value).tolist() for value in row.values()] for row in ds]


def test_types_and_shapes(put):
    path = put(
        "7\t1.5\tx\tAACAPw==\tAACAPwAAIMA=\t1,2;3,4\t1,2,3\ta,b\n"
        + "\t" * 4
        + "AAAAAAAAAAA\t0,0,0,0\t\t,\n"
    )
    ds = rt.read_table(
        path,
        "a:int:1, b:float:1,c:str:1,d:base64:1,e:base64:2,f:uint8:2x2,g:int32:?,h:bytes:2",
        fill_null=0,
    )
    assert list(ds.output_shapes().values()) == [(), (), (), (), (2,), (2, 2), (None,), (2,)]
    types = "int64 float32 str float32 float32 uint8 int32 bytes"
    assert list(ds.output_types().values()) == types.split()
    assert lists(ds) == [
        [7, 1.5, "x", 1.0, [1, -2.5], [[1, 2], [3, 4]], [1, 2, 3], [b"a", b"b"]],
        [0, 0, "", 0, [0, 0], [[0, 0], [0, 0]], [], [b"", b""]],
    ]


@pytest.mark.parametrize(
    "schema",
    ["", "a:int", "a:int:1:9", "a:int:1,", "a:long:1", "a:int:-1", "a:int:4x", "a:int:1,a:str:1",
     "a:object:1", "a:base64:?x?", "a:int:9999999x9999999"],
)  # fmt: skip
def test_bad_schemas(put, schema):
    with pytest.raises(ValueError, match="schema"):
        rt.read_table(put(TSV), schema)


SAVED = {
    "plain": TSV,
    "quoted": CSV,
    "header": HEADER + CSV,
    "tabs with a header": "ids\tscore\ttext\n" + TSV,
    "tabs and quotes": '"ids"\t"score"\t"text"\n' + TSV.replace("NA", '"NA"'),
    "tabs and quoted numbers": '"' + TSV.replace("\t", '"\t"').replace("\n", '"\n"')[:-1],
    "other order, more columns": 'text,n,IDS,score\nNA,,"1,2",.5\n007,,"3,4",-1.25\ncafé,,"5,6",2',
    "decimal commas": "ids;score;text\n" + SEMICOLONS,
    "decimal commas, no header": SEMICOLONS,
    "bars": TSV.replace("\t", "|"),
    "BOM": "\ufeff" + CSV,
    "BOM and header": "\ufeff" + HEADER + CSV,
    "CRLF": (HEADER + CSV).replace("\n", "\r\n"),
    "CR": TSV.replace("\n", "\r"),
    "no last newline": TSV[:-1],
    "blank lines": "\n" + TSV.replace("\n", "\n\n") + " \n",
    "rows of empty cells": HEADER + CSV.replace("\n", "\n,,\n"),
    "title": "Scores, May\n\n" + HEADER + CSV,
    "padded title": "Scores;;\n;;\nids;score;text\n" + SEMICOLONS,
    "spaces around names": ' ids , "score" ,text \n' + CSV,
    "a delimiter ends each line": (HEADER + CSV).replace("\n", ",\n"),
    "a tab ends each line, no header": TSV.replace("\n", "\t\n"),
    "rows of empty cells, no header": TSV.replace("\n", "\n\t\t\n"),
    "gzip": gzip.compress(TSV.encode()),
    "bzip2": bz2.compress((HEADER + CSV).encode()),
}


@pytest.mark.parametrize("name", ["t.tsv", "t.csv", "t"])
@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(put, form, name):
    ds = rt.read_table(put(SAVED[form], name), SCHEMA)
    assert lists(ds) == ROWS
    assert ds.size() == 3
    assert lists(rt.read_table(put(SAVED[form], name), SCHEMA, 1, 2)) == ROWS[2:]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "cp1252"])
def test_an_encoding_is_stated_and_never_guessed(put, encoding):
    path = put((HEADER + CSV).encode(encoding))
    assert lists(rt.read_table(path, SCHEMA, encoding=encoding)) == ROWS
    with pytest.raises(rt.DataError, match="encoding="):
        list(rt.read_table(path, SCHEMA))


@pytest.mark.parametrize(
    ("content", "schema", "cause", "options", "wanted"),
    [
        ("x;1,5\n", "a:str:1,b:float:1", "delimiter=", {"delimiter": ";"}, [["x", 1.5]]),
        ("a;b\nx;1.500\n", "b:float:1", "decimal=", {"decimal": "."}, [[1.5]]),
        ("a\tb\n1,500\tx\n", "a:float:1,b:str:1", "decimal=", {"decimal": ","}, [[1.5, "x"]]),
        ("a,x\n", "a:str:1,b:str:1", "header=False", {"header": False}, [["a", "x"]]),
        ("T,\na,b\nx,y\n", "a:str:1,b:str:1", "header=True", {"header": True}, [["x", "y"]]),
        ("Title\n1,2\n", "a:int:1,b:int:1", "skip_lines=", {"skip_lines": 1}, [[1, 2]]),
        ('a,b\n"x"y,2\n', "a:str:1", "quoted=False", {"quoted": False}, [['"x"y']]),
    ],
)
def test_an_ambiguous_file_names_its_remedy(put, content, schema, cause, options, wanted):
    path = put(content, "t.csv")
    with pytest.raises((rt.DataError, ValueError), match=cause):
        list(rt.read_table(path, schema))
    assert lists(rt.read_table(path, schema, **options)) == wanted


def test_a_late_change_of_decimal_mark_is_an_error(put):
    for usual, late, remedy in (("0,5", "1.234", "'.'"), ("1", "0,5", "','")):
        path = put("a;b\n" + f"x;{usual}\n" * 500 + f"x;{late}\n")
        with pytest.raises(rt.DataError, match=f"line 502: column 'b'.*decimal={remedy}"):
            list(rt.read_table(path, "b:float:1"))


def test_a_late_cell_after_the_last_delimiter_is_an_error(put):
    with pytest.raises(rt.DataError, match="line 501: the row has one cell more"):
        list(rt.read_table(put("1\ta\t\n" * 500 + "1\ta\tb\n"), "n:int:1,t:str:1"))


def test_quotes_between_tabs_are_text(put):
    lines = '"a" b\t1\n"c\t2\n\\N\t3\n'
    wanted = [['"a" b', 1], ['"c', 2], ["\\N", 3]]
    for content in (lines, "t\tn\n" + lines):
        assert lists(rt.read_table(put(content), "t:str:1,n:int:1")) == wanted


def test_quotes_that_may_join_rows_are_refused_until_they_are_stated(put):
    path, schema = put('t\tn\n"a\t1\nb"\t2\n'), "t:str:1,n:int:1"
    with pytest.raises(rt.DataError, match="line 2.*quoted=False.*quoted=True"):
        list(rt.read_table(path, schema))
    assert lists(rt.read_table(path, schema, quoted=False)) == [['"a', 1], ['b"', 2]]
    assert lists(rt.read_table(path, schema, quoted=True)) == [["a\t1\nb", 2]]


def test_a_row_of_empty_cells_is_a_row_if_the_schema_allows_it(put):
    path, schema = put("t,n\na,1\n,\nb,2\n,\n", "t.csv"), "t:str:1,n:int:1"
    with pytest.raises(rt.DataError, match="line 3.*fill_null=0"):
        list(rt.read_table(path, schema))
    assert lists(rt.read_table(path, schema, fill_null=0)) == [["a", 1], ["", 0], ["b", 2]]


def test_empty_first_and_last_cells_and_wide_scalars(put):
    ds = rt.read_table(put("\t4294967296\t\n\t\t\n"), "a:str:1,b:int:1,c:str:1", fill_null=0)
    assert lists(ds) == [["", 2**32, ""], ["", 0, ""]]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_what_the_csv_module_writes(tmp_path, delimiter):
    draw = random.Random(0)
    pieces = ["a", "é", " ", ",", ";", "\t", '"', '""', "\n", "\r\n", "x" * 3000]
    rows = [
        [str(i), *("".join(draw.choices(pieces, k=draw.randrange(5))) for _ in "ab")]
        for i in range(600)
    ]
    with open(tmp_path / "t.txt", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([["n", "a", "b"], *rows])
    ds = rt.read_table(tmp_path / "t.txt", "n:str:1,a:str:1,b:str:1")
    assert [list(row.values()) for row in ds] == rows
    assert sorted(list(row.values()) for row in ds.shuffle(seed=0)) == sorted(rows)


@pytest.mark.parametrize("schema", ["ids:int:2,label:int:1", "label:int:1", "label:str:1"])
def test_a_missing_column_lists_those_there_are(put, tmp_path, schema):
    pq.write_table(pa.table({"ids": ["1,2"], "score": [1], "text": [""]}), tmp_path / "t.parquet")
    for path in (
        put(HEADER + CSV, "t.csv"),
        put("ids\tscore\ttext\n" + TSV),
        tmp_path / "t.parquet",
    ):
        with pytest.raises(ValueError, match=r"no column 'label'.*\['ids', 'score', 'text'\]"):
            rt.read_table(path, schema)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (b'"1,x",a', "column 'ids': 'x' is not a value of int64"),
        (b'"1,2,3",a', "column 'ids': the cell holds 3 values"),
        (b",a", "column 'ids': the cell holds 0 values"),
        (b'"1,2"', "',' cuts the row into 1 cells, not 2"),
        (b'"1,2",a,b', "',' cuts the row into 3 cells"),
        (b'"1,2",\xff', "column 'text': .*UTF-8"),
        (b'"1,2","a', "a quote is never closed"),
    ],
)
@pytest.mark.parametrize("before", [1, 3000])
def test_an_error_takes_its_rows_place(put, threads, before, bad, message):
    path = put(b'"1,2","two\nlines"\n' * before + bad + b"\n1,a\n", "t.csv")
    rows = []
    with pytest.raises(rt.DataError, match=f"t.csv', line {2 * before + 1}: {message}"):
        rows.extend(iter(rt.read_table(path, "ids:int:2,text:str:1")))
    assert len(rows) == before


def test_a_cut_or_changed_file_is_an_error(put):
    whole = gzip.compress("".join(f"{i}\n" for i in range(100_000)).encode(), 1)
    rows = []
    with pytest.raises(rt.DataError, match="t.tsv"):
        rows.extend(iter(rt.read_table(put(whole[: len(whole) // 2]), "x:int:1")))
    assert len(rows) > 1000
    assert values(rows) == list(range(len(rows)))
    ds = rt.read_table(path := put(TSV), SCHEMA)
    os.truncate(path, 5)
    with pytest.raises(rt.DataError, match="changed"):
        list(ds)


def test_empty_tables(put):
    for content in ("", "\n", HEADER):
        ds = rt.read_table(put(content), SCHEMA, 1, 2)
        assert (lists(ds), ds.size(), ds.column_names()) == ([], 0, ["ids", "score", "text"])


@pytest.fixture(params=["text", "parquet"])
def files(request, tmp_path):
    """The numbers 0 to 22 in four files, one of them empty."""
    for place, part in enumerate([range(10), range(0), range(10, 12), range(12, 23)]):
        if request.param == "text":
            (tmp_path / str(place)).write_text("x\ty\n" + "".join(f"{x}\t{x},0\n" for x in part))
        else:
            table = pa.table(
                {"x": part, "y": [f"{x},0" for x in part]}, pa.schema({"x": "int32", "y": "string"})
            )
            pq.write_table(table, tmp_path / str(place), row_group_size=3)
    return tmp_path


@pytest.mark.parametrize("count", [1, 2, 4, 30])
def test_slices_are_contiguous_and_cover_the_table(files, count):
    slices = [rt.read_table(files, "y:int:2,x:int:1", i, count) for i in range(count)]
    wanted = [part.tolist() for part in np.array_split(range(23), count)]
    assert [len(part) for part in slices] == list(map(len, wanted))
    assert [values(part) for part in slices] == wanted


def test_no_pass_or_pickle_changes_the_rows(files):
    ds = rt.read_table(files, "y:int:2,x:int:1", 1, 2).project("y").batch(4).unbatch()
    for configuration in CONFIGURATIONS:
        configure(**configuration)
        assert values(pickle.loads(pickle.dumps(ds)), "y") == [[x, 0] for x in range(12, 23)]


@pytest.mark.parametrize(("slice_id", "slice_count"), [(2, 2), (-1, 2), (0, 0)])
def test_bad_slices(put, slice_id, slice_count):
    with pytest.raises(ValueError, match="slice_"):
        rt.read_table(put(TSV), SCHEMA, slice_id, slice_count)


def test_text_is_indexed_and_unused_cells_are_not_decoded(put):
    ds = rt.read_table(put(TSV + "oops\t0\tz\n"), SCHEMA)
    assert lists([ds[1]]) == [ROWS[1]]
    assert sorted(values(ds.project("text").shuffle(seed=0), "text")) == ["007", "NA", "café", "z"]


def test_typed_columns_convert_only_without_loss(tmp_path):
    table = {
        "x": [1.0, None, 2.5],
        "list": [[1, 2], [3, 300], [4]],
        "flag": [1, 0, 2],
        "word": pa.array(["a", None, "a"]).dictionary_encode(),
        "time": pa.array([0, None, 1], pa.timestamp("ms")),
        "pair": [{"a": 1}] * 3,
    }
    pq.write_table(pa.table(table), path := tmp_path / "t.parquet")
    assert lists(
        rt.read_table(path, "x:float:1,list:float:?,word:str:1,flag:str:1", fill_null=0)
    ) == [
        [1, [1, 2], "a", "1"],
        [0, [3, 300], "", "0"],
        [2.5, [4], "a", "2"],
    ]
    times = [row["time"] for row in rt.read_table(path, "time:datetime64[ms]:1")]
    np.testing.assert_array_equal(times, np.array([0, "NaT", 1], "datetime64[ms]"))
    for schema, row in (("x:int:1", 2), ("list:int:2", 2), ("list:int8:?", 1), ("flag:bool:1", 2)):
        rows = []
        with pytest.raises(rt.DataError, match=f"t.parquet', row {row}, column"):
            rows.extend(iter(rt.read_table(path, schema, fill_null=0)))
        assert len(rows) == row
    for schema in ("pair:int:1", "list:str:2"):
        with pytest.raises(TypeError, match="column"):
            rt.read_table(path, schema)


def test_a_header_with_other_names_is_not_taken_for_a_row_of_text(put):
    path = put("sentence\tclass\na good film\tpos\na bad plot\tneg\n")
    with pytest.raises(rt.DataError, match="may be a header.*header=False"):
        rt.read_table(path, "text:str:1,label:str:1")
    for options, rows in ({"header": False}, 3), ({"header": False, "skip_lines": 1}, 2):
        assert len(lists(rt.read_table(path, "text:str:1,label:str:1", **options))) == rows
    short_first = put("good\tpos\na good film\tpos\na bad plot\tneg\n")
    assert len(lists(rt.read_table(short_first, "text:str:1,label:str:1"))) == 3
