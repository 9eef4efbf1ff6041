"""Feeds a GPU from rowtree's device queue and from torch's pinned memory, and prints a table.

    PYTHONPATH=python build/peers/bin/python benchmarks/to_device.py [DEVICE]

Every feeder shuffles the same arrays and gathers the same sizes of batch. A step reads its batch,
and in the busy cases then multiplies matrices, which a good feeder's copies hide behind.
"""

import argparse
import functools
import time

import numpy as np
import torch

import rowtree as rt

# The shape and dtype of a row, and the rows in a batch and in an epoch.
WORKLOADS = {
    "tokens": ((512,), np.int64, 256, 1 << 16),
    "images": ((224, 224, 3), np.uint8, 256, 1 << 12),
}
SECONDS = 2
MATRIX_SIDE = 4096


def from_rowtree(x, y, size, device):
    ds = rt.from_numpy({"x": x, "y": y}).shuffle(seed=0).batch(size)
    with ds.to_device(device, epochs=None) as queue:
        for batch in queue:
            yield torch.from_dlpack(batch["x"]), torch.from_dlpack(batch["y"])


def from_torch(x, y, size, device, *, workers, side_stream):
    """The sampler gives whole batches, so that one indexing call gathers each."""
    data = torch.utils.data
    dataset = data.TensorDataset(torch.from_numpy(x), torch.from_numpy(y))
    order = data.RandomSampler(dataset, num_samples=len(dataset) << 20)
    loader = data.DataLoader(
        dataset,
        batch_size=None,
        sampler=data.BatchSampler(order, size, drop_last=False),
        num_workers=workers,
        pin_memory=device.type == "cuda",
    )
    copies = torch.cuda.Stream() if side_stream else None
    for batch in loader:
        if not side_stream:
            yield [part.to(device, non_blocking=True) for part in batch]
            continue
        with torch.cuda.stream(copies):
            batch = [part.to(device, non_blocking=True) for part in batch]
        torch.cuda.current_stream().wait_stream(copies)
        for part in batch:
            part.record_stream(torch.cuda.current_stream())
        yield batch


def rows_per_second(batches, matrix, device):
    def run(seconds):
        rows, start = 0, time.perf_counter()
        while time.perf_counter() - start < seconds:
            x, y = next(batches)
            x.max(), y.max()
            if matrix is not None:
                matrix @ matrix
            rows += len(y)
        if device.type == "cuda":
            torch.cuda.synchronize()
        return rows / (time.perf_counter() - start)

    run(SECONDS / 4)
    rate = run(SECONDS)
    batches.close()
    return rate


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("device", nargs="?", default="cuda:0", type=torch.device)
    device = parser.parse_args().device
    gpu = device.type == "cuda"
    if gpu and not torch.cuda.is_available():
        print("to_device: skipped, since torch has no GPU")
        return
    steps = {"idle": None}
    if gpu:
        torch.cuda.set_device(device)
        steps["busy"] = torch.rand(MATRIX_SIDE, MATRIX_SIDE, device=device)
    rivals = {
        f"{workers} workers{', side stream' * side}": functools.partial(
            from_torch, workers=workers, side_stream=side
        )
        for workers in (0, 2, 8)
        for side in ([False, True] if gpu else [False])
    }

    print(f"On {torch.cuda.get_device_name() if gpu else 'the CPU'}, in rows a second:\n")
    print("| Workload | Step | rowtree | torch at its best | Ratio |\n|---|---|---|---|---|")
    for name, (shape, dtype, size, rows) in WORKLOADS.items():
        x = np.random.default_rng(0).integers(0, 256, (rows, *shape), dtype)
        for step, matrix in steps.items():
            rates = {
                label: rows_per_second(feed(x, np.arange(rows), size, device), matrix, device)
                for label, feed in {"rowtree": from_rowtree, **rivals}.items()
            }
            ours, best = rates["rowtree"], max(rivals, key=rates.get)
            theirs = f"{rates[best]:,.0f} ({best})"
            print(f"| {name} | {step} | {ours:,.0f} | {theirs} | {ours / rates[best]:.2f}x |")


if __name__ == "__main__":
    main()
