"""`save` refuses to write files that would not be what their names or their rows say."""

import numpy as np
import pytest

import rowtree as rt
from checks import numbers, values


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("x.csv", "write_table"),
        ("x.TSV.gz", "write_table"),
        ("x.parquet.gz", "drop '.gz'"),
        ("x.tfrecord.zstd", "drop '.zstd', or replace it by one of '.gz'"),
        ("x.tfrecord-00000-of-00002", "format='tfrecord'"),
        ("x.jsonl2", "format='jsonl'"),
        ("x.jsonl.zip", "one of '.gz', '.bz2', '.xz', '.zst', '.lz4'"),
        ("x.tar.xz", "one of '.gz'"),
        ("x.json", "end the name in '.jsonl'"),
        ("x.arrows", "end the name in '.arrow'"),
        *((f"x.{end}", ".parquet") for end in ["txt", "npy", "h5", "br"]),
    ],
)
def test_a_suffix_that_promises_something_else(tmp_path, name, remedy):
    with pytest.raises(ValueError, match="as its suffix says") as caught:
        numbers(3).save(tmp_path / name)
    assert remedy in str(caught.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "format"), [("x.v2", None), ("x.1", None), ("x.txt2", None), ("x.txt", "mindrecord")]
)
def test_other_names_get_mindrecord(tmp_path, name, format):
    assert values(rt.read_mindrecord(numbers(2).save(tmp_path / name, format=format))) == [0, 1]


def test_tfrecord_refuses_a_shape_that_it_would_lose(path):
    ds = rt.from_sequence(
        [{"x": np.ones(shape, int)} for shape in [(2, 3), (0, 0), (4, 3), (3, 2)]]
    )
    with pytest.raises(ValueError, match=r"column 'x'.*Reshape\(\[-1\]\)"):
        ds.save(path)
    ds.take(3).save(path)
    flat = ds.map(lambda x: (x, np.array(x.shape)), "x", ["x", "shape"])
    flat.map(rt.transforms.Reshape([-1]), "x").save(path, overwrite=True)
    assert values(rt.read_tfrecord(path), "shape")[-1] == [3, 2]
