"""The checks that each of two ranks runs for test_frameworks.py. Most run the manual's recipes."""

import copy
import itertools
import re
import sys
import traceback
from pathlib import Path

import accelerate
import lightning
import numpy as np
import pytest
import torch
import transformers
from torch.distributed import checkpoint
from torchdata.stateful_dataloader import StatefulDataLoader

import rowtree as rt
import rowtree.torch
from rowtree.torch import DataLoader, IterableDataset

PAGE = (Path(__file__).parents[2] / "docs/torch.md").read_text()
# The last batch has one row, so the second rank's part of it is all filler.
ROWS, BATCH, STEPS, EPOCHS, RATE = 65, 16, 5, 3, 0.05
POINTS = np.random.default_rng(0).normal(size=(ROWS, 4)).astype(np.float32)
FOLDERS = (Path(f"run{number}") for number in itertools.count())


def rows_of(streamed):
    rows = rt.from_numpy({"row": np.arange(ROWS), "x": POINTS[:, :3], "labels": POINTS[:, 3]})
    return (rows.filter(lambda _: True) if streamed else rows).shuffle(ROWS, seed=0)


def batches_of(streamed):
    return rows_of(streamed).batch(BATCH)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weights, self.seen = torch.nn.Parameter(torch.ones(3)), []

    def forward(self, row, x, labels, valid=None):
        if self.training:
            self.seen.append((row if valid is None else row[valid]).tolist())
        losses = (x @ self.weights - labels) ** 2
        return {"loss": losses.mean(), "losses": losses}


def losses_of(model, batch):
    return model(**batch)["losses"]


def assert_trained_as_one_process(model, streamed, after=0, steps=STEPS):
    """`model` was resumed `after` so many steps, and took at most `steps` in each epoch."""
    alone = Model()
    optimizer = torch.optim.SGD(alone.parameters(), RATE)
    for epoch in batches_of(streamed).iter_dicts(EPOCHS).by_epoch():
        for batch in itertools.islice(epoch, steps):
            optimizer.zero_grad()
            alone(**{name: torch.tensor(value) for name, value in batch.items()})["loss"].backward()
            optimizer.step()
    seen = [None, None]
    torch.distributed.all_gather_object(seen, model.seen)
    # Trainer gives a rank with only filler the other rank's row, at no weight.
    steps = [a if a == b and len(a) == 1 else a + b for a, b in zip(*seen, strict=True)]
    assert steps == alone.seen[after:], (after, steps, alone.seen[after:])
    torch.testing.assert_close(model.weights, alone.weights)


def run_recipe(heading, batches, resume, folder, model=None, **names):
    model, steps = model or Model(), itertools.count(1)
    folder.mkdir(exist_ok=True)
    names |= {
        "batches": batches,
        "resume": resume and str(resume),
        "model": model,
        "optimizer": torch.optim.SGD(model.parameters(), RATE),
        "epochs": EPOCHS,
        "device": "cpu",
        "checkpoint_due": lambda: folder / f"checkpoint-{next(steps)}",
    }
    code = re.search(rf"### {heading}\n.*?```python\n(.*?)```", PAGE, re.DOTALL)[1]
    exec(code, globals() | names)
    torch.distributed.barrier()
    return model


def check_recipe(heading, streamed, names_for=lambda folder: {}, suffix=""):
    """Resumes in the middle of an epoch, and just before, at and after its last step."""
    first = next(FOLDERS)
    for after in 0, 2, STEPS - 1, STEPS, STEPS + 1, 2 * STEPS:
        folder = next(FOLDERS) if after else first
        resume = first / f"checkpoint-{after}{suffix}" if after else None
        model = run_recipe(heading, batches_of(streamed), resume, folder, **names_for(folder))
        assert_trained_as_one_process(model, streamed, after)


def check_torchrun(streamed):
    check_recipe("torchrun", streamed)


def check_mean_loss_needs_the_mask(streamed):
    *_, last = DataLoader(
        batches_of(streamed).distribute(2, torch.distributed.get_rank()).project("x")
    )
    with pytest.raises(ValueError, match="no column 'valid'"):
        rowtree.torch.mean_loss(last["x"].sum(1), last)
    assert rowtree.torch.mean_loss(torch.ones(8), last, mask=None) == 1


def check_accelerate(streamed):
    check_recipe("Accelerate", streamed)


def check_accelerate_refusals(streamed):
    for dispatch in True, False:
        config = accelerate.DataLoaderConfiguration(dispatch_batches=dispatch)
        prepare = accelerate.Accelerator(dataloader_config=config).prepare
        for ds in batches_of(streamed), batches_of(streamed).distribute(2, 0):
            with pytest.raises(ValueError, match=r"rowtree\.torch\.DataLoader"):
                next(iter(prepare(torch.utils.data.DataLoader(IterableDataset(ds), 1))))
        whole = IterableDataset(rows_of(streamed).take(64), world_size=1, rank=0)
        rows = torch.cat([at["row"] for at in prepare(torch.utils.data.DataLoader(whole, 4))])
        assert len(set(accelerate.utils.gather(rows).tolist())) == 64
    with pytest.raises(ValueError, match="skip_first_batches"):
        next(iter(accelerate.skip_first_batches(DataLoader(batches_of(streamed)), 2)))


def arguments(folder, **options):
    defaults = {"num_train_epochs": EPOCHS, "save_steps": 1, "max_grad_norm": 0, "optim": "sgd"}
    return transformers.TrainingArguments(
        folder,
        use_cpu=True,
        learning_rate=RATE,
        lr_scheduler_type="constant",
        disable_tqdm=True,
        report_to=[],
        **defaults | options,
    )


def check_trainer(streamed):
    steps = EPOCHS * STEPS if streamed else -1
    check_recipe("Trainer", streamed, lambda folder: {"args": arguments(folder, max_steps=steps)})


def check_trainer_refusals_and_evaluation(streamed):
    args = arguments(next(FOLDERS), max_steps=2, per_device_eval_batch_size=4)
    rows = rows_of(streamed)
    with pytest.raises(ValueError, match="world_size=1, rank=0"):
        transformers.Trainer(Model(), args, train_dataset=IterableDataset(rows.take(64))).train()
    with pytest.raises(TypeError, match=r"rowtree\.torch\.Trainer"):
        loader = DataLoader(batches_of(streamed=False))
        transformers.Trainer(Model(), args, train_dataset=loader).train()
    trainer = rowtree.torch.Trainer(Model(), args)
    labels = trainer.predict(IterableDataset(rows, world_size=1, rank=0)).label_ids
    assert sorted(labels) == sorted(POINTS[:, 3])


def check_trainer_with_a_language_model(streamed):
    """Such a model divides by the labels of all ranks and of all accumulated batches."""
    ids = np.random.default_rng(0).integers(9, size=(13, 6))
    labels = np.where(np.arange(6) < np.arange(13)[:, None] % 4 + 3, ids, -100)
    rows = rt.from_numpy({"input_ids": ids, "labels": labels})
    rows = rows.filter(lambda _: True) if streamed else rows
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=9, num_hidden_layers=1, **sizes)
    model = transformers.LlamaForCausalLM(config)
    alone, folder = copy.deepcopy(model), next(FOLDERS)
    args = arguments(folder, max_steps=1, gradient_accumulation_steps=3, save_strategy="no")
    run_recipe("Trainer", rows.batch(6), None, folder, model, args=args)
    alone(input_ids=torch.tensor(ids), labels=torch.tensor(labels)).loss.backward()
    torch.optim.SGD(alone.parameters(), RATE).step()
    torch.testing.assert_close(model.state_dict(), alone.state_dict())


def lightning_trainer(folder, every=1, **options):
    saver = lightning.pytorch.callbacks.ModelCheckpoint(
        folder,
        "checkpoint-{step}",
        auto_insert_metric_name=False,
        every_n_train_steps=every,
        save_top_k=-1,
    )
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    options = {"max_epochs": EPOCHS, "callbacks": [saver], **quiet, **options}
    return lightning.Trainer(accelerator="cpu", devices=2, strategy="ddp", **options)


def check_lightning(streamed):
    check_recipe(
        "Lightning", streamed, lambda folder: {"trainer": lightning_trainer(folder)}, ".ckpt"
    )


class Validated(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.model = Model()

    def training_step(self, batch):
        return rowtree.torch.mean_loss(losses_of(self.model, batch), batch)

    def validation_step(self, batch):
        pass

    def predict_step(self, batch):
        return batch["row"][batch["valid"]]

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), RATE)


def check_lightning_in_other_ways(streamed):
    def stateful(ds):
        return StatefulDataLoader(IterableDataset(ds), None)

    def plain(ds):
        return torch.utils.data.DataLoader(IterableDataset(ds), None)

    by_steps = {"max_epochs": -1, "max_steps": EPOCHS * STEPS}
    for load, validate, options in [
        (DataLoader, False, {"every": None}),  # Checkpoints at the end of each epoch.
        (DataLoader, True, {"every": None}),
        (DataLoader, True, {}),
        (DataLoader, False, {"every": None, **by_steps}),
        (DataLoader, False, by_steps),
        (DataLoader, False, {"limit_train_batches": 3}),
        (IterableDataset, False, {}),
        (stateful, False, {}),
        (plain, True, {"every": None}),
    ]:
        first, steps = next(FOLDERS), options.get("limit_train_batches", STEPS)
        for after in 0, steps:
            module, ds = Validated(), batches_of(streamed)
            trainer = lightning_trainer(next(FOLDERS) if after else first, **options)
            resume = first / f"checkpoint-{after}.ckpt" if after else None
            print(load.__name__, validate, options, resume, flush=True)
            trainer.fit(module, load(ds), load(ds) if validate else None, ckpt_path=resume)
            assert_trained_as_one_process(module.model, streamed, after, steps)
    own = torch.cat(trainer.predict(module, DataLoader(ds)))
    assert len(own) == 33 - trainer.global_rank


def check_lanes_in_a_distributed_checkpoint(streamed):
    def loader(weights, **options):
        sources = [rows_of(streamed).repeat(), rows_of(streamed).repeat()]
        return DataLoader(rt.mix(sources, weights, seed=0).batch(BATCH), lanes=4, **options)

    def rows(batches):
        return [batch["row"].tolist() for batch in itertools.islice(batches, 9)]

    old, running = loader([1, 1]), loader([3, 1])
    rows(old)
    running.load_state_dict(old.state_dict(), weights_changed=True)
    rows(batches := iter(running))
    gathered = rowtree.torch.AllRanks(running).state_dict()
    assert len(gathered["cursor"]) > 1.5 * len(running.state_dict()["cursor"])
    holders = {"all": rowtree.torch.AllRanks, "one": lambda one: one}
    folder = next(FOLDERS)
    checkpoint.save({name: hold(running) for name, hold in holders.items()}, checkpoint_id=folder)
    expected = rows(batches)
    for name, hold in holders.items():
        resumed = loader([3, 1])
        checkpoint.load({name: hold(resumed)}, checkpoint_id=folder)
        assert (resumed.state_dict() == gathered) == (name == "all")
        assert rows(resumed) == expected


if __name__ == "__main__":
    torch.distributed.init_process_group("gloo")
    rank = torch.distributed.get_rank()
    draft = Path(f"draft-{rank}")
    for name, streamed in itertools.product(sys.argv[1:], [False, True]):
        try:
            globals()[f"check_{name}"](streamed)
            failure = ""
        except (Exception, pytest.fail.Exception):
            failure = traceback.format_exc()
        draft.write_text(failure)
        draft.rename(f"{name}-{streamed}-{rank}.txt")
    torch.distributed.destroy_process_group()
