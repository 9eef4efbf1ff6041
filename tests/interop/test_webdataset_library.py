"""Shards that the webdataset library writes, and reads."""

import numpy as np
import pytest
import webdataset as wds

import rowtree as rt
from images import jpeg
from tar_files import archive

ROWS = [
    {
        "__key__": f"{'long/' * 30}v1.0/{i:03}",
        "cls": i,
        "jpg": jpeg(i),
        "json": {"id": i, "tags": ["é", None]},
        "mask.npy": np.full((2, i), i, "uint8"),
        "txt": f"caption {i}",
    }
    for i in range(25)
]


def theirs(names):
    rows = wds.WebDataset(names, shardshuffle=False).decode()
    return [{k: v for k, v in row.items() if k == "__key__" or k[:2] != "__"} for row in rows]


@pytest.mark.parametrize("suffix", ["tar", "tar.gz"])
def test_both_directions(here, suffix):
    with wds.ShardWriter(f"in-%04d.{suffix}", maxcount=10, verbose=0) as writer:
        for row in ROWS:
            writer.write(row)
    ours = rt.read_webdataset(f"in-{{0000..0002}}.{suffix}")
    np.testing.assert_equal(list(ours), ROWS)
    ours.save(f"out.{suffix}")
    np.testing.assert_equal(theirs([f"out.{suffix}"]), ROWS)


def test_members_are_grouped_alike(here):
    names = [
        "a.x",
        "a.Y",
        "a.b.x",
        "README",
        "d.e/a.x",
        "d.e/a.y",
        "__meta__/a.x",
        "b.x",
        "a.x",
        "./a.x",
        "c/d.tar.x",
    ]
    (here / "a.tar").write_bytes(archive([(name, name.encode()) for name in names]))
    rows = rt.read_webdataset("a.tar")
    assert [{k: v for k, v in row.items() if v} for row in rows] == theirs(["a.tar"])
