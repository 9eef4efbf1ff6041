"""The command line: finding formats, `info`, `head`, `vocab`, errors and the terminal."""

import fcntl
import gzip
import json
import os
import pty
import shlex
import shutil
import signal
import struct
import subprocess
import sys
import termios
import unicodedata
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import images
import rowtree as rt
import sequence_files
import tfrecord_writer as tfrecord
from checks import assert_mentions
from commands import columns, failure, info, output, put, rows, run
from paths import SAMPLES
from rowtree._cli import preview
from rowtree._formats.registry import FORMATS

ROWS = [{"key": 7, "value": "a b"}, {"key": 8, "value": "b"}]
JSONL = b'{"key": 7, "value": "a b"}\n{"key": 8, "value": "b"}\n'
COMMAND = [sys.executable, "-m", "rowtree"]

pytestmark = pytest.mark.usefixtures("here")


def examples(compression):
    encoded = [{**row, "value": row["value"].encode()} for row in ROWS]
    return lambda path: tfrecord.write(path, encoded, compression)


def saved(format):
    return lambda path: rt.from_sequence(ROWS).save(path, format=format)


def arrow_stream(path):
    table = pa.Table.from_pylist(ROWS)
    with pa.ipc.new_stream(str(path), table.schema) as stream:
        stream.write_table(table)


WRITERS = [
    *(("tfrecord", examples(compression)) for compression in tfrecord.COMPRESSORS),
    ("mindrecord", saved("mindrecord")),
    ("parquet", saved("parquet")),
    ("arrow", saved("arrow")),
    ("arrow", arrow_stream),
    ("sequencefile", lambda path: sequence_files.write(path, ROWS)),
]


@pytest.mark.parametrize("name", ["data", "data.txt"])
@pytest.mark.parametrize(("format", "write"), WRITERS)
def test_content_tells_the_format_whatever_the_name(name, format, write):
    write(Path(name))
    assert (info(name)["format"], info(name)["rows"]) == (format, 2)
    assert rows(name) == ROWS
    assert output("verify", name).startswith("no damage found: read 2 good rows from 1 file\n")


@pytest.mark.parametrize(
    ("name", "data", "flags"),
    [
        ("a.jsonl", JSONL, []),
        ("part-0", gzip.compress(JSONL), []),
        ("a.json", json.dumps(ROWS, indent=2), []),
        ("array", json.dumps(ROWS, indent=2), []),
        ("a.csv", b"7,a b\n8,b\n", ["--names", "key,value"]),
        ("a.CSV", b"key;value\n7;a b\n8;b\n", []),
        ("a.tsv.gz", gzip.compress(b"key\tvalue\n7\ta b\n8\tb\n"), []),
        ("a.txt", b"key,value\n7,a b\n8,b\n", ["--format", "csv"]),
        ("a.csv", "key,value\n7,a b\n8,b\n".encode("utf-16"), ["--encoding", "utf-16"]),
        ("table", b"7\ta b\n8\tb\n", ["--schema", "key:int:1,value:str:1", "--delimiter", "\\t"]),
    ],
)
def test_kinds_of_text(name, data, flags):
    assert rows(put(name, data), *flags) == ROWS


def test_other_text_is_lines_and_other_bytes_are_refused():
    assert rows(put("notes", "SEQUEL, one\n")) == [{"text": "SEQUEL, one"}]
    assert "--format" in failure(1, "head", put("zeros", bytes(100)))


def test_files_that_it_does_not_read_are_named_for_what_they_are():
    rt.from_sequence(ROWS).save("a")
    np.save("a.npy", [1])
    np.savez("a.npz", [1])
    shutil.make_archive("all", "gztar", base_dir="a")
    put("a.gz", gzip.compress(Path("a").read_bytes()))
    for name, remedy in [
        ("a.db", "without .db"),
        ("a.npy", "from_numpy"),
        ("a.npz", "zip archive"),
        ("a.gz", "MindRecord file that was compressed"),
        ("-", "standard input"),
    ]:
        assert remedy in failure(2, "info", name)
    assert "unpack it" in failure(1, "info", "all.tar.gz")
    assert "Not a directory" in failure(3, "info", "a", "--format", "images")


@pytest.mark.parametrize("name", [f"a{format.suffixes[0]}" for format in FORMATS.values()])
def test_a_git_lfs_pointer_is_named_whatever_its_suffix(name):
    put(name, f"version https://git-lfs.github.com/spec/v1\noid sha256:{'4d' * 32}\nsize 9\n")
    assert "git lfs pull" in failure(1, "head", name)
    verified = run("verify", name)
    assert verified.status == 1 and "git lfs pull" in verified.out


def test_a_plain_tfrecord_that_starts_as_zlib_does():
    sample = SAMPLES / "tfrecord/looks_like_zlib.tfrecord"
    assert info(put("data", sample.read_bytes()))["rows"] == len(rt.read_tfrecord(sample)) > 0


def test_files_globs_and_folders():
    for name in ["d/a.txt", "d/b.txt", "d/deep/c.txt", "e.txt"]:
        put(name, Path(name).stem)
    put("d/_SUCCESS", "no data")

    def read(*paths):
        return "".join(row["text"] for row in rows(*paths))

    assert read("e.txt", "d/*.txt", "d/deep") == "eabc"
    assert read("d/_SUCCESS", "d/a.txt") == "a"
    assert read("d/*") == "ab" and "'d/**/*'" in failure(2, "info", "d")
    assert read("d/**") == "abc"
    assert "'e.txt' is text and 'f.jsonl' is jsonl" in failure(
        2, "info", "e.txt", put("f.jsonl", JSONL)
    )


def test_what_comes_with_the_data_is_not_read():
    put("d/a.jsonl", JSONL)
    for name in ["README.md", "load.py", "figures/loss.png"]:
        put(f"d/{name}", "no data")
    assert rows("d") == rows("d/*") == ROWS
    by_shell = run("info", "d/README.md", "d/a.jsonl", "d/load.py")
    assert by_shell.status == 0 and "not read: 'd/README.md', 'd/load.py'" in by_shell.err
    assert rows("d/README.md") == [{"text": "no data"}]


def test_the_folders_of_partitions_are_columns():
    table = pa.table({"x": [1, 2], "day": ["a", "b"]})
    pq.write_to_dataset(table, "run=1/t", partition_cols=["day"])
    assert rows("run=1/t") == rows("run=1/t/**") == table.to_pylist()
    assert rows("run=1/t/day=b") == [{"x": 2}]
    assert "read 2 good rows from 2 files" in output("verify", "run=1/t")


def test_a_saved_dataset_gives_the_files_that_it_lists():
    os.mkdir("d")
    for name in ["data-00000-of-00001.arrow", "cache-1f.arrow"]:
        arrow_stream(Path("d", name))
    put("d/state.json", '{"_data_files": [{"filename": "data-00000-of-00001.arrow"}]}')
    put("d/dataset_info.json", "{}")
    assert rows("d") == ROWS
    assert info("d")["files"] == ["d/data-00000-of-00001.arrow"]


def test_a_mindrecord_set_by_any_of_its_names():
    paths = rt.from_numpy({"x": np.arange(12)}).save("s", num_files=12)
    by_shell = [name for path in paths for name in (path, path + ".db")]
    for given in (["s"], [paths[3]], ["s*"], ["."], by_shell):
        assert [row["x"] for row in rows(*given)] == list(range(12))
    assert rows(paths[3], paths[1]) == [{"x": 3}, {"x": 1}]


def test_image_folders_share_their_classes():
    images.write_tree(Path("a"), {"cat/1.jpg": images.jpeg(), "dog/1.jpg": images.jpeg()})
    images.write_tree(Path("b"), {"dog/2.jpg": images.jpeg(), "labels.txt": b"dog"})
    assert info("a")["classes"] == {"cat": 0, "dog": 1}
    assert [row["label"] for row in rows("b", "a", "--columns", "label")] == [1, 0, 1]
    assert "'labels.txt'" in run("info", "b").err
    assert "a folder of images for each class" in failure(2, "info", "a/cat")


def test_info():
    tfrecord.write(Path("a.tfrecord"), [{"ids": [1, 2], "y": 0.5, "w": [b"a"] * n} for n in (1, 2)])
    assert output("info", "a.tfrecord").splitlines() == [
        "format  tfrecord",
        "files   a.tfrecord",
        "rows    2",
        "",
        "column  dtype    shape",
        "ids     int64    [2]",
        "w       bytes    [None]",
        "y       float32  []",
    ]


def test_info_counts_only_the_rows_that_are_not_skipped():
    for path, good in [
        (SAMPLES / "tfrecord/bad_crc.tfrecord", 9),
        (SAMPLES / "sequencefile/cut_block.seq", 98),
        (put("a.csv", "a,b\n1,x\n2,y,z\n3,w\n"), 2),
    ]:
        assert info(path, "--on-error", "skip")["rows"] == good
        assert run("info", path, "--on-error", "skip").err.count("note: skipped") == 1


def test_an_estimate_says_that_it_is_one():
    put("a.tfrecord", tfrecord.record(tfrecord.example({"x": 1})) * 1500)
    assert "about 1,500" in output("info", "a.tfrecord", "--estimate")
    assert not info("a.tfrecord")["estimated"]


def test_a_schema_gives_tfrecord_dtypes_and_shapes():
    row = {"m": [1, 2, 3, 4], "r": np.int16([5, 6]).tobytes(), "other": 0}
    tfrecord.write(Path("a"), [tfrecord.example(row, {"s": [[1], [2]]})])
    flags = ["--schema", "m:int8:2x2,r:int16:2,s:int:?", "--raw"]
    assert rows("a", *flags) == [{"m": [[1, 2], [3, 4]], "r": [5, 6], "s": [1, 2]}]
    assert "--raw" in failure(1, "head", "a", *flags[:2])
    assert "'x', but 'm', 'other', 'r', 's'" in failure(2, "head", "a", "--columns", "m,x")
    assert columns("a", "--columns", "m", "--type", "m=uint8") == {"m": ("uint8", [4])}


def test_the_table_of_head():
    data = {"n": np.arange(30), "ids": np.ones((30, 99), "int8"), "字": ["数据"] * 30}
    rt.from_numpy({**data, "b": np.array([b"\xff", b"\1\0"] * 15, object)}).save("a")
    assert output("head", "a", "-n", 2, "--width", 12).splitlines() == [
        "n  ids           字    b",
        "0  [1, 1, 1,...  数据  <1 bytes>",
        "1  [1, 1, 1,...  数据  <2 bytes>",
    ]
    assert len(output("head", "a").splitlines()) == 11


def test_json_holds_every_value():
    data = {
        "f": np.float32([[0.1, np.nan, np.inf, -np.inf]]),
        "u": np.uint64([2**64 - 1]),
        "b": np.array([[b"\xff\x00", b"text"]], object),
        "t": np.array(["2024-05-01"], "datetime64[D]"),
        "ok": np.array([True]),
    }
    rt.from_numpy(data).save("a.parquet")
    floats, both = [0.1, "NaN", "Infinity", "-Infinity"], [{"base64": "/wA="}, "text"]
    expected = {"f": floats, "u": 2**64 - 1, "b": both, "t": "2024-05-01", "ok": True}
    assert rows("a.parquet") == [expected]


NESTED = [
    {"n": 1, "s": "a", "ids": [1, None], "chat": [{"role": "user", "cost": 0.5, "ok": True}]},
    {"n": None, "s": None, "ids": None, "chat": None},
]


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet", "a.arrow"])
def test_nulls_and_objects_are_shown(name):
    rt.from_arrow(pa.Table.from_pylist(NESTED)).save(name)
    assert rows(name) == NESTED
    assert columns(name)["chat"] == ("object", [])
    assert output("head", name, "--width", 30).splitlines() == [
        "n     s     ids        chat",
        "1     a     [1, None]  [{'role': 'user', 'cost': 0...",
        "None  None  None       None",
    ]
    assert output("verify", name).startswith("no damage found: read 2 good rows")
    assert output("vocab", name) == "a\t1\n"


def test_a_fill_without_a_name_goes_to_each_column_that_it_fits():
    put("a.jsonl", '{"m": 1, "n": 1, "s": "a"}\n{}\n')
    assert rows("a.jsonl", "--fill-null", "0")[1] == {"m": 0, "n": 0, "s": None}
    assert rows("a.jsonl", "--fill-null", "?")[1] == {"m": None, "n": None, "s": "?"}
    assert rows("a.jsonl", "--fill-null=0", "--fill-null=n=7")[1] == {"m": 0, "n": 7, "s": None}


def test_head_shows_the_rows_before_damage_or_skips_it():
    sample = SAMPLES / "tfrecord/bad_crc.tfrecord"
    stopped, skipping = run("head", sample), run("head", sample, "--on-error", "skip")
    assert (stopped.status, len(stopped.out.splitlines())) == (1, 7)
    assert (skipping.status, len(skipping.out.splitlines())) == (0, 10)
    assert "record 6" in stopped.err and "record 6" in skipping.err
    assert "record 6" in failure(1, "info", sample)


def test_nulls_are_filled_as_their_columns_dtype():
    kinds = {"i": pa.int8(), "s": pa.string(), "b": pa.bool_(), "l": pa.list_(pa.int8())}
    pq.write_table(pa.table({name: pa.nulls(1, kind) for name, kind in kinds.items()}), "a")
    fills = ["--fill-null=" + fill for fill in ["i=-1", "s=0", "b=False", "l=[]"]]
    assert rows("a", *fills) == [{"i": -1, "s": "0", "b": False, "l": []}]
    assert "'x', which is no int8" in failure(2, "head", "a", "--fill-null", "i=x")


def test_vocab():
    put("a.csv", "text,n\nb a b,1\nc b,2\n")
    assert output("vocab", "a.csv") == "b\t3\na\t1\nc\t1\n"
    assert output("vocab", "a.csv", "--no-split") == "b a b\t1\nc b\t1\n"
    assert output("vocab", "a.csv", "--max-freq", 1, "--top-k", 1) == "a\t1\n"
    flags = ["-o", "v.json", "--min-freq", 2, "--special-token", "<s>"]
    assert output("vocab", "a.csv", *flags) == "v.json: 2 tokens\n"
    assert "--overwrite" in failure(3, "vocab", "a.csv", *flags)
    output("vocab", "a.csv", *flags, "--overwrite", "--special-last")
    assert rt.Vocab.load("v.json").counts() == {"b": 3, "<s>": 0}
    assert "holds JSON" in run("vocab", "a.csv", "-o", "vocab.txt").err


def test_vocab_of_bytes_and_of_lists():
    tfrecord.write(Path("a"), [{"line": b"x y", "words": [b"x y", b"x"]}])
    assert "--columns" in failure(2, "vocab", "a")
    assert output("vocab", "a", "--columns", "line,words") == "x\t2\nx y\t1\ny\t1\n"


@pytest.mark.parametrize(
    ("name", "data", "remedy"),
    [
        ("a.csv", "1,2\n3,4\n", "--no-header"),
        ("a.csv", "x,y\n1,2\n,3\n", "--fill-null x=0"),
        ("a.csv", "my x\n" + "1\n" * 600_000 + "one\n", "--type 'my x=str'"),
        ("a.csv", "x\ty\n1,5\t2\n", "--decimal ','"),
        ("a.txt", b"caf\xe9\n", "--encoding 'cp1252'"),
        ("a.seq", (SAMPLES / "sequencefile/custom_writable.seq").read_bytes(), "--raw"),
    ],
    ids=lambda value: str(value)[:20].strip(),
)
def test_the_remedy_of_an_error_is_a_flag_that_works(name, data, remedy):
    assert remedy in failure(1, "convert", put(name, data), "out")
    output("convert", name, "out", *shlex.split(remedy))


def test_the_users_own_words_are_not_taken_for_arguments():
    name = put("raw=True top_k.csv", "header=False,y\n1,2\n,3\n")
    message = failure(1, "convert", name, "out")
    assert_mentions(
        message,
        "/raw=True top_k.csv', row 1",
        "column 'header=False'",
        "--fill-null header=False=0",
    )
    with pytest.raises(rt.DataError, match=r"fill_null=\{'header=False': 0\}"):
        list(rt.read_csv(name).batch(2))


def test_exit_codes(monkeypatch):
    put("a.txt", "a\n")
    assert output("--version") == f"rowtree {rt.__version__}\n"
    assert "--help" in failure(2)
    assert "'-1' is not a whole number" in failure(2, "head", "a.txt", "-n-1")
    assert "--delimiter means nothing for text" in failure(2, "head", "a.txt", "--delimiter", ",")
    assert "error: no column 'x'" in failure(2, "head", "a.txt", "--columns", "x")
    assert "error: column 'text'" in failure(2, "head", "a.txt", "--type", "text=int8")
    assert "'nope'" in failure(3, "head", "nope")
    monkeypatch.setattr(preview, "open_input", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in failure(4, "info", "a.txt")


def test_nothing_can_command_the_terminal():
    nasty = "\x1b[2J\x07\x7f\x9b\u202e\u2028\r"
    name = put(os.fsdecode(b"\xff") + nasty + ".parquet", b"")
    with open(name, "wb") as file:
        pq.write_table(pa.table({nasty: [nasty], "list": [[nasty]]}), file)
    assert rows(name) == [{nasty: nasty, "list": [nasty]}]
    bad = put(nasty + ".tfrecord", b"no record")
    commands = [["info"], ["info", "--json"], ["head"], ["head", "--json"], ["vocab"], ["verify"]]
    for path in (name, bad, nasty, "--" + nasty):
        for words in [*([*command, path] for command in commands), ["convert", path, nasty + "2"]]:
            _, out, err = run(*words)
            kinds = {unicodedata.category(char) for char in out + err if char not in "\n\t"}
            assert kinds and not kinds & {"Cc", "Cf", "Cs", "Zl"}, (out, err)


def test_a_closed_pipe_is_no_error_but_hides_no_damage():
    put("a.txt", b"line\n" * 100_000 + b"\xff\n")
    for words, status in [(["head", "--json", "-n", "all"], 0), (["verify"], 1)]:
        reader, writer = os.pipe()
        os.close(reader)
        done = subprocess.run([*COMMAND, *words, "a.txt"], stdout=writer, stderr=subprocess.PIPE)
        os.close(writer)
        assert (done.returncode, done.stderr) == (status, b"")


def test_results_are_utf8_in_any_locale(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    shown = subprocess.check_output([*COMMAND, "head", "--json", put("a.txt", "café 字")])
    assert shown.decode() == '{"text": "café 字"}\n'


def test_ctrl_c_is_quiet():
    put("a.txt", b"line\n" * 100_000)
    words = [*COMMAND, "head", "--json", "-n", "all", "a.txt"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()  # It has begun, and the pipe cannot hold the rest.
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)


def test_progress_goes_to_a_terminal_only():
    assert run("convert", put("a.txt", "a\n"), "out") == (0, "out\n", "")
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    subprocess.run([*COMMAND, "convert", "a.txt", "again"], stderr=terminal, check=True)
    assert b" rows" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


def test_it_starts_without_the_slow_imports():
    words = [sys.executable, "-X", "importtime", *COMMAND[1:], "head", put("a.txt", "a\n")]
    log = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    imported = {line.split()[-1] for line in log.splitlines()}
    assert "numpy" in imported and not imported & {"pyarrow", "tqdm", "loky", "odps"}
