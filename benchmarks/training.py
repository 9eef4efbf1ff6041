"""What resuming costs late in ten million rows.

python training.py DATA_DIR
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import make_data as md
import rowtree as rt

ROWS = 10_000_000
READERS = {
    "MindRecord": ("rows.mindrecord", rt.read_mindrecord),
    "TFRecord": ("rows.tfrecord", lambda path: rt.read_tfrecord(path, {"x": rt.Feature("int64")})),
}


def first_batch_ms(build, state=None):
    """The best of five, each from building the dataset."""
    times = []
    for _ in range(5):
        start = time.perf_counter()
        with build().iter_dicts() as batches:
            if state:
                batches.load_state_dict(state)
            next(batches)
            times.append(time.perf_counter() - start)
    return 1000 * min(times)


def print_resume_table(data):
    print("| Shuffled, 10M rows | First batch | First after resuming at 90% |\n|---|---|---|")
    with tempfile.TemporaryDirectory(dir=data) as folder:
        for name, (file, read) in READERS.items():
            (path,) = rt.from_numpy({"x": np.arange(ROWS)}).save(Path(folder, file), progress=False)

            def build(read=read, path=path):
                return read(path).shuffle(seed=0).batch(md.BATCH)

            with build().iter_dicts() as batches:
                for _ in range(ROWS * 9 // 10 // md.BATCH):
                    next(batches)
                state = batches.state_dict()
            fresh, resumed = first_batch_ms(build), first_batch_ms(build, state)
            print(f"| {name} | {fresh:.0f} ms | {resumed:.0f} ms |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: training.py DATA_DIR")
    print_resume_table(Path(sys.argv[1]))
