"""Hugging Face `datasets`: its objects, and the folders that it saves."""

import pickle
import re

import numpy as np
import pytest

import rowtree as rt
from checks import assert_resumes, values

datasets = pytest.importorskip("datasets")

ROWS = [
    {"x": x, "text": None if x == 5 else f"é{x}", "turns": [{"role": "user", "n": x}] * (x % 3)}
    for x in range(50)
]
SELECTIONS = {
    "all": lambda data: data,
    "range": lambda data: data.select(range(10, 30)),
    "picked": lambda data: data.select([7, 7, 49, 0]),
    "none": lambda data: data.filter(lambda row: False),
    "shuffled": lambda data: data.shuffle(seed=1).filter(lambda row: row["x"] % 2),
    "split": lambda data: data.train_test_split(0.2, seed=0)["test"],
    "joined": lambda data: datasets.concatenate_datasets([data.shuffle(seed=1), data]),
    "formatted": lambda data: data.shuffle(seed=1).with_format(None, ["x"]),
}


@pytest.fixture
def folder(tmp_path):
    datasets.Dataset.from_list(ROWS).save_to_disk(tmp_path / "saved", num_shards=3)
    return tmp_path / "saved"


@pytest.mark.parametrize("name", SELECTIONS)
def test_a_dataset_comes_with_its_selection(folder, name):
    data = SELECTIONS[name](datasets.load_from_disk(folder))
    ds = pickle.loads(pickle.dumps(rt.from_arrow(data)))
    assert len(ds) == len(data)
    assert list(ds) == list(data)
    assert sorted(values(ds.shuffle(seed=0))) == sorted(row["x"] for row in data)


def test_a_state_knows_the_selection():
    def read(seed):
        return rt.from_arrow(datasets.Dataset.from_list(ROWS).shuffle(seed=seed), ["x"])

    assert_resumes(lambda: read(1).shuffle(seed=0), most_stops=3)
    with pytest.raises(ValueError, match="another pipeline"):
        read(2).iter_dicts().load_state_dict(read(1).iter_dicts().state_dict())


def test_a_saved_folder_is_read_without_the_caches_in_it(folder):
    datasets.load_from_disk(folder).map(lambda row: {"x": -1})
    assert list(folder.glob("cache-*.arrow"))
    ds = rt.read_arrow(folder)
    assert list(ds) == ROWS
    assert ds[49] == ROWS[49]


def test_its_features():
    features = datasets.Features(
        grid=datasets.Array2D((2, 2), "float32"), label=datasets.ClassLabel(names=["no", "yes"])
    )
    data = datasets.Dataset.from_dict({"grid": [np.eye(2)], "label": ["yes"]}, features)
    [row] = rt.from_arrow(data, types={"label": "int8"})
    assert (row["grid"].tolist(), row["label"].dtype, row["label"]) == ([[1, 0], [0, 1]], "int8", 1)


def test_splits_are_refused_by_name(tmp_path):
    data = datasets.Dataset.from_list(ROWS)
    splits = datasets.DatasetDict(train=data, test=data.take(3))
    with pytest.raises(TypeError, match="'train', 'test'"):
        rt.from_arrow(splits)
    splits.save_to_disk(tmp_path)
    with pytest.raises(ValueError, match="'train', 'test'") as caught:
        rt.read_arrow(tmp_path)
    assert list(rt.read_arrow(re.findall("'(.*?)'", str(caught.value))[-1])) == ROWS


def test_what_from_arrow_cannot_run_is_refused_with_a_remedy():
    data = datasets.Dataset.from_list(ROWS)
    changed = data.with_transform(lambda batch: batch)
    with pytest.raises(ValueError, match=r"with_format\(None\)"):
        rt.from_arrow(changed)
    assert list(rt.from_arrow(changed.with_format(None))) == ROWS
    with pytest.raises(TypeError, match="from_generator"):
        rt.from_arrow(data.to_iterable_dataset())
    assert values(rt.from_generator(data.to_iterable_dataset())) == list(range(50))
