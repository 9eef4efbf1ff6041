"""Trains a small classifier on any number of ranks, and goes on from its checkpoint if it has one.

    torchrun --nproc-per-node 2 --master-addr 127.0.0.1 examples/train_and_resume.py FOLDER

Kill it at any moment and run it again, on as many ranks or on another number: it trains on the
batches of an unbroken run, and ends with its weights.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist

import rowtree as rt
import rowtree.torch

ROWS, WIDTH, CLASSES, BATCH, LANES = 2000, 16, 4, 64, 8
STEPS_PER_CHECKPOINT = 10


def write_data(path):
    rng = np.random.default_rng(0)
    labels = rng.integers(CLASSES, size=ROWS)
    points = rng.normal(size=(CLASSES, WIDTH))[labels] + rng.normal(size=(ROWS, WIDTH))
    rt.from_numpy({"x": points.astype(np.float32), "y": labels}).save(path, num_files=16)


def jitter(x, rng):
    return x + rng.normal(scale=0.1, size=WIDTH).astype(np.float32)


def load_data(folder, steps):
    rows = rt.read_parquet(folder / "points-*.parquet").shuffle(seed=0)
    rows = rows.filter(lambda x: abs(x).max() < 4, "x").map(jitter, "x", rng=True, seed=1)
    # With lanes, a rank reads and filters only its share of the files.
    return rowtree.torch.DataLoader(rows.repeat().batch(BATCH).take(steps), lanes=LANES)


def train_step(model, optimizer, batch):
    losses = torch.nn.functional.cross_entropy(model(batch["x"]), batch["y"], reduction="none")
    loss = rowtree.torch.mean_loss(losses, batch)  # It leaves out filler.
    optimizer.zero_grad()
    loss.backward()
    for weights in model.parameters():
        dist.all_reduce(weights.grad)
        weights.grad /= dist.get_world_size()
    optimizer.step()
    return loss.item()


def train(folder, steps):
    leader = dist.get_rank() == 0
    checkpoint = folder / "checkpoint.pt"
    if leader and not any(folder.glob("points-*")):
        write_data(folder / "points.parquet")
    dist.barrier()

    torch.manual_seed(0)
    layers = torch.nn.Linear(WIDTH, 32), torch.nn.ReLU(), torch.nn.Linear(32, CLASSES)
    model = torch.nn.Sequential(*layers)
    optimizer = torch.optim.Adam(model.parameters())
    data = load_data(folder, steps)
    parts = {"model": model, "optimizer": optimizer, "data": rowtree.torch.AllRanks(data)}
    if checkpoint.exists():
        for name, state in torch.load(checkpoint).items():
            parts[name].load_state_dict(state)

    for step, batch in enumerate(data if data.epoch == 0 else (), 1):
        loss = train_step(model, optimizer, batch)
        if step % STEPS_PER_CHECKPOINT == 0:
            states = {name: part.state_dict() for name, part in parts.items()}  # On every rank.
            if leader:
                torch.save(states, draft := checkpoint.with_suffix(".draft"))
                os.replace(draft, checkpoint)
                print(f"step {states['data']['rows']}: checkpoint at loss {loss:.3f}", flush=True)
    if leader:
        torch.save(model.state_dict(), folder / "weights.pt")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="for the data, the checkpoint and the weights")
    parser.add_argument("--steps", type=int, default=200)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    dist.init_process_group("gloo")
    train(args.folder, args.steps)
    dist.destroy_process_group()
