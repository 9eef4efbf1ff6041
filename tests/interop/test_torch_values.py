"""Ragged batches, nulls and objects in torch, and in the frameworks that are built on it."""

import numpy as np
import pytest

import rowtree as rt

torch = pytest.importorskip("torch")

from rowtree.torch import DataLoader, IterableDataset  # noqa: E402

HISTORIES = [[3, 1], [], [4], [1, 5, 9], [2]]
ROWS = [
    {"ids": np.array(ids, "int64"), "words": [str(i) for i in ids] or [None], "label": 1.0}
    for ids in HISTORIES
]
BATCHES = rt.from_sequence(ROWS).batch(3, ragged=["ids", "words"])
LOADERS = {
    "rowtree's": lambda ds: DataLoader(ds),
    "workers": lambda ds: DataLoader(ds, num_workers=2),
    "torch's": lambda ds: torch.utils.data.DataLoader(IterableDataset(ds), batch_size=None),
}
each_loader = pytest.mark.parametrize("loader", LOADERS.values(), ids=LOADERS)


@each_loader
def test_an_embedding_bag_takes_a_ragged_batch(loader):
    bag = torch.nn.EmbeddingBag(10, 4, mode="sum", include_last_offset=True)
    batches = list(loader(BATCHES))
    found = torch.cat([bag(batch["ids"].values, batch["ids"].offsets) for batch in batches])
    torch.testing.assert_close(found, torch.stack([bag.weight[ids].sum(0) for ids in HISTORIES]))
    assert isinstance(batches[0]["ids"], rt.Ragged)
    assert batches[0]["words"].values == ["3", "1", None, "4"]
    assert batches[0]["words"][0] == ["3", "1"]


@each_loader
def test_none_and_objects_pass_through(loader):
    rows = [{"text": "a", "chat": [{"role": "user", "n": 1}]}, {"text": None, "chat": None}]
    assert list(loader(rt.from_sequence(rows))) == rows
    assert list(loader(rt.from_sequence(rows).batch(2))) == [
        {name: [row[name] for row in rows] for name in rows[0]}
    ]


def test_times_pass_through():
    day = np.datetime64("2024-01-02")
    [batch] = DataLoader(rt.from_sequence([{"day": day, "event": {"on": day}}]).batch(1))
    assert (batch["day"][0], batch["event"]) == (day, [{"on": day}])


def test_the_mask_of_a_rank_picks_its_real_rows():
    parts = [list(DataLoader(BATCHES, world_size=2, rank=rank)) for rank in range(2)]
    steps = [part for step in zip(*parts, strict=True) for part in step]
    real = [part["ids"][part["valid"]] for part in steps]
    assert [row for ragged in real for row in ragged.tolist()] == HISTORIES
    assert {(type(x.values), x.offsets.dtype) for x in real} == {(torch.Tensor, torch.int64)}
    assert steps[1]["words"][steps[1]["valid"]].values == ["4"]


def by_loader(_batch):
    return next(iter(DataLoader(BATCHES, device="meta")))


def by_accelerate(batch):
    return pytest.importorskip("accelerate.utils").send_to_device(batch, "meta")


def by_lightning(batch):
    return pytest.importorskip("lightning.fabric.utilities").move_data_to_device(batch, "meta")


@pytest.mark.parametrize("move", [by_loader, by_accelerate, by_lightning])
def test_both_tensors_move_to_a_device(move):
    moved = move(next(iter(DataLoader(BATCHES))))
    tensors = [moved["ids"].values, moved["ids"].offsets, moved["words"].offsets]
    assert {tensor.device.type for tensor in tensors} == {"meta"}


def test_both_tensors_are_pinned(monkeypatch):
    """Real pinning needs a GPU, so a copy on the meta device stands for it."""
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor, *_: tensor.to("meta"))
    pinned = torch.utils.data._utils.pin_memory.pin_memory(next(iter(DataLoader(BATCHES))))
    assert pinned["ids"].values.is_meta and pinned["ids"].offsets.is_meta


def test_the_trainer_leaves_filler_out_of_a_ragged_batch(tmp_path):
    transformers = pytest.importorskip("transformers")
    from rowtree.torch import Trainer

    seen = []

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.bag = torch.nn.EmbeddingBag(10, 1, include_last_offset=True)

        def forward(self, ids, words, label):
            seen.extend(ids.tolist())
            return {"loss": (self.bag(ids.values, ids.offsets)[:, 0] - label).square().mean()}

    args = transformers.TrainingArguments(
        tmp_path, num_train_epochs=1, use_cpu=True, report_to=[], save_strategy="no"
    )
    Trainer(Model(), args, train_dataset=DataLoader(BATCHES.distribute(1, 0))).train()
    assert seen == HISTORIES
