"""Shuffling CSV files by byte ranges, whose first rows must be guessed."""

import csv
import random

import numpy as np
import pytest

import rowtree as rt

SIZE = 5 << 20  # A range has 2 MiB.


def write(path, make_cell, size=SIZE):
    """Returns the texts. Each is beside its row's number."""
    texts = []
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerows([["Title"], ["n", "text"]])
        while file.tell() < size:
            texts.append(make_cell(len(texts)))
            writer.writerow([len(texts) - 1, texts[-1]])
    return texts


def shuffled(ds):
    batches = list(ds.shuffle(seed=0, method="blocks").batch(4096))
    return [np.concatenate([batch[name] for batch in batches]).tolist() for name in ("n", "text")]


@pytest.mark.parametrize("line", ["plain " * 9, "7,looks like a row\n", '"so", it ends\r\n'])
@pytest.mark.parametrize(
    "read", [rt.read_csv, lambda path, **more: rt.read_table(path, "n:int:1,text:str:1", **more)]
)
def test_each_row_comes_once(tmp_path, read, line):
    draw = random.Random(0)
    texts = write(tmp_path / "a.csv", lambda _: line * draw.randrange(200))
    numbers, seen = shuffled(read(tmp_path / "a.csv", quoted=True))
    assert numbers != sorted(numbers)
    assert sorted(zip(numbers, seen, strict=True)) == list(enumerate(texts))


def test_a_wrong_guess_is_an_error(tmp_path):
    huge = "7,looks like a row\n" * 100_000
    write(tmp_path / "a.csv", lambda n: huge if n == 1500 else "a" * 1000)
    with pytest.raises((rt.DataError, ValueError), match=r"a\.csv"):
        shuffled(rt.read_csv(tmp_path / "a.csv"))


def test_a_bad_cell_in_a_later_range_names_its_row(tmp_path):
    rows = len(write(path := tmp_path / "a.csv", lambda _: "a" * 1000))
    path.write_bytes(path.read_bytes() + b"many,a\r\n")
    with pytest.raises(rt.DataError, match=f"row {rows}: column 'n'"):
        shuffled(rt.read_csv(path))
