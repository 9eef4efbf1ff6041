"""A reader that is given the wrong file says what that file is, and takes every good one."""

import gzip
import io
import subprocess
import sys
import tarfile
import zipfile

import pytest

import rowtree as rt
from checks import numbers, values
from rowtree._formats.registry import FORMATS

LINES = b"a,b\n1,2\n"
PAGE = b"<!DOCTYPE html>\n<html>\n<body>404: Not Found</body>\n</html>\n"


def zipped():
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr("inside.txt", LINES)
    return out.getvalue()


def tarred(compression="", format=tarfile.PAX_FORMAT):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode=f"w:{compression}", format=format) as tar:
        member = tarfile.TarInfo("inside.txt")
        member.size = len(LINES)
        tar.addfile(member, io.BytesIO(LINES))
    return out.getvalue()


WRONG = {
    "zip": (zipped(), "a zip archive"),
    "tar": (tarred(), "a tar archive"),
    "gnu tar": (tarred(format=tarfile.GNU_FORMAT), "a tar archive"),
    "tar.gz": (tarred("gz"), "a tar archive"),
    "tar.xz": (tarred("xz"), "a tar archive"),
    "7z": (b"7z\xbc\xaf\x27\x1c\0\4" + bytes(40), "a 7z archive"),
    "pointer": (
        b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"4d" * 32 + b"\nsize 1234\n",
        "a Git LFS pointer.*git lfs pull",
    ),
}
READERS = ["read_tfrecord", "read_mindrecord", "read_sequence_file", "read_text"]


def file_of(tmp_path, content):
    (tmp_path / "data").write_bytes(content)
    return tmp_path / "data"


@pytest.mark.parametrize("on_error", ["raise", "skip"])
@pytest.mark.parametrize("kind", WRONG)
@pytest.mark.parametrize("reader", READERS)
def test_it_is_named(tmp_path, reader, kind, on_error):
    content, what = WRONG[kind]
    path = file_of(tmp_path, content)
    with pytest.raises(rt.DataError, match=f"it is {what}") as caught:
        list(getattr(rt, reader)(path, on_error=on_error))
    assert caught.value.file == str(path)


@pytest.mark.parametrize("reader", [reader for reader in READERS if reader != "read_text"])
def test_a_web_page_is_named(tmp_path, reader):
    with pytest.raises(rt.DataError, match="it is an HTML page"):
        list(getattr(rt, reader)(file_of(tmp_path, PAGE)))


# Any bytes may be tokens, so nothing marks a file of them.
@pytest.mark.parametrize("name", [n for n in FORMATS if FORMATS[n].can_be_saved and n != "tokens"])
@pytest.mark.parametrize("reader", READERS)
def test_another_format_is_named_with_a_reader_that_works(tmp_path, name, reader):
    right = FORMATS[name].reader
    [path] = numbers(3).save(tmp_path / "data", format=name)
    if reader != right and not (reader == "read_text" and FORMATS[name].is_text):
        with pytest.raises(rt.DataError, match=f"use {right}$"):
            list(getattr(rt, reader)(path))
    assert getattr(rt, right)(path).size() == 3


def test_a_compressed_file_that_must_not_be(tmp_path):
    numbers(3).save(tmp_path / "plain")
    path = file_of(tmp_path, gzip.compress((tmp_path / "plain").read_bytes()))
    with pytest.raises(rt.DataError, match="compressed as a whole: unpack it"):
        rt.read_mindrecord(path)


@pytest.mark.parametrize(
    ("kind", "command"),
    [("zip", "python -m zipfile -e FILE FOLDER"), ("tar.gz", "tar -xf FILE")],
)
def test_the_remedy_for_an_archive_works(tmp_path, kind, command):
    with pytest.raises(rt.DataError, match=f"`{command}`"):
        rt.read_text(file_of(tmp_path, WRONG[kind][0]))
    words = {"python": sys.executable, "FILE": "data", "FOLDER": "."}
    subprocess.run([words.get(word, word) for word in command.split()], cwd=tmp_path, check=True)
    assert values(rt.read_text(tmp_path / "inside.txt"), "text") == ["a,b", "1,2"]


@pytest.mark.parametrize(
    "text",
    [
        PAGE.decode(),
        "SEQ\x01NAME\n1\x01a\n",
        "PAR1,PAR2\n",
        "PK,name\n",
        "ARROW1\n",
        "x^2 + y^2\n",
        "x" * 257 + "ustar  " + "x" * 300 + "\n",
        "version https://git-lfs.github.com/spec/v1\nstarts each pointer\n",
        '{"a": 1}\n',
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_text_that_only_looks_like_something_else_is_read(tmp_path, text, pack):
    path = file_of(tmp_path, pack(text.encode()))
    assert values(rt.read_text(path), "text") == text.split("\n")[:-1]
