"""What resuming, lanes and packing by arithmetic cost on a language model's pipeline.

    python pretraining.py DATA_DIR [TABLE ...]

The pipeline filters, tokenizes, mixes, packs and batches the corpus of corpus_data.py. Where it
must read far, it hashes words in place of a real tokenizer, which would take minutes.
"""

import argparse
import itertools
import json
import tempfile
import time
from pathlib import Path

import fsspec.implementations.local
import numpy as np
import pyarrow as pa

import heap
import make_data as md
import rowtree as rt
from corpus_data import CONTEXT, EOS, load_tokenizer, web_files
from training import first_batch_ms

BATCH, LANES, RANKS = 64, 64, 8
STEPS_OF_PASS = 400  # About as many as read each document of both sources once.
HASHED_WORDS = [rt.text.WhitespaceTokenizer(), rt.transforms.Hash(32_000)]


def pipeline(files, tokenize=HASHED_WORDS, batch=BATCH, filesystem=None):
    rows = rt.read_parquet(files, ["text", "score"], filesystem=filesystem)

    def source(least):
        kept = rows.shuffle(seed=least).filter(lambda score: score > least, "score")
        return kept.map(tokenize, "text", "ids").repeat()

    mixed = rt.mix([source(0), source(1)], [0.55, 0.45], seed=0, by="ids")
    return mixed.pack("ids", CONTEXT).batch(batch)


def linked(files, folder, count):
    for number, path in zip(range(count), itertools.cycle(files)):
        Path(folder, f"{number:06}.parquet").symlink_to(path)
    return folder


def take(batches, steps):
    assert sum(1 for _ in itertools.islice(batches, steps)) == steps


def print_resuming(data):
    print("| Data | Lanes | From the start | At 10% | At 90% | State |\n" + "|---" * 6 + "|")
    files = web_files(data, "parquet")
    for copies, lanes in itertools.product([1, 10], [None, LANES]):
        with tempfile.TemporaryDirectory() as folder:
            linked(files, folder, copies * len(files))

            def build(folder=folder, lanes=lanes):
                return pipeline(folder).distribute(RANKS, 0, lanes=lanes)

            states = []
            with build().iter_dicts() as batches:
                for tenths in (1, 8):
                    take(batches, copies * STEPS_OF_PASS * tenths // 10)
                    states.append(batches.state_dict())
            times = " | ".join(f"{first_batch_ms(build, one):.0f} ms" for one in [None, *states])
            size = len(json.dumps(states[-1])) / 1000
            print(f"| {copies}x | {lanes} | {times} | {size:.1f} KB |", flush=True)


class CountingStore(fsspec.implementations.local.LocalFileSystem):
    """Local files that rowtree takes for those of a store."""

    protocol, cachable, local_file = "counted", False, False

    def __init__(self):
        super().__init__()
        self.sizes = []

    def cat_file(self, *args, **options):
        data = super().cat_file(*args, **options)
        self.sizes.append(len(data))
        return data


def cpu_seconds(batches, steps):
    start = time.process_time()
    with batches.iter_dicts() as running:
        take(running, steps)
    return time.process_time() - start


def run_all_lanes(files, steps):
    take(pipeline(files).distribute(1, 0, lanes=LANES).iter_dicts(), steps)


def print_lanes(data):
    files, tokenizer = (
        web_files(data, "parquet"),
        rt.text.Tokenizer(load_tokenizer(data, False), eos=EOS),
    )
    steps = 100
    whole = cpu_seconds(pipeline(files, tokenizer), steps)
    own = cpu_seconds(pipeline(files, tokenizer).distribute(RANKS, 3, lanes=LANES), steps)
    print(f"CPU of one rank of {RANKS}: {own:.1f} s of {whole:.1f} s, {own / whole:.1%}")

    def downloaded(world, lanes):
        store = CountingStore()
        cpu_seconds(
            pipeline(files, filesystem=store).distribute(world, 0, lanes=lanes), 2 * STEPS_OF_PASS
        )
        return sum(store.sizes) / 1e6

    whole, own = downloaded(1, None), downloaded(RANKS, LANES)
    print(f"Bytes of one rank of {RANKS}: {own:.0f} MB of {whole:.0f} MB, {own / whole:.1%}")
    with tempfile.TemporaryDirectory() as folder:
        peak = heap.peak_mb(run_all_lanes, linked(files, folder, 10 * len(files)), STEPS_OF_PASS)
    print(f"Heap of one rank that runs all {LANES} lanes: {peak:.0f} MB")


def print_repeats(data):
    """A filter that keeps more of some files than of others makes the lanes drift apart."""
    rows = rt.read_parquet(web_files(data, "parquet"), ["id", "score"]).shuffle(seed=0)
    filters = {
        "evenly": lambda row: row["score"] > 1,
        "0 to 75% of each file": lambda row: row["score"] > int(row["id"].split("-")[0]) / 4,
    }
    for name, keeps in filters.items():
        kept, seen = rows.filter(keeps), set()
        batches = kept.repeat().batch(BATCH).distribute(1, 0, lanes=LANES).iter_dicts()
        for id in (id for batch in batches for id in batch["id"]):
            if id in seen:
                break
            seen.add(id)
        print(
            f"A filter that drops {name}: a row repeats at {len(seen) / kept.size():.0%} of a pass"
        )


def run_one_of_many(folder):
    start = time.perf_counter()
    batches = pipeline(folder, batch=1024).distribute(1024, 500, lanes=1024).iter_dicts()
    next(batches)
    seconds = time.perf_counter() - start
    take(batches, 100)
    size = len(json.dumps(batches.state_dict())) / 1000
    print(
        f"One of 1,024 ranks on 100,000 files: first batch in {seconds:.1f} s, state {size:.1f} KB"
    )


def print_many_ranks(data):
    with tempfile.TemporaryDirectory() as folder:
        files = web_files(data, "parquet")
        print(f"Its heap: {heap.peak_mb(run_one_of_many, linked(files, folder, 100_000)):.0f} MB")


def write_tokens(path, tokens):
    rng = np.random.default_rng(0)
    lengths = np.minimum(rng.lognormal(5.6, 0.8, 25_000).astype(int) + 5, 20_000)
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    ids = pa.ListArray.from_arrays(offsets, rng.integers(32_000, size=offsets[-1], dtype="uint16"))
    rows = rt.from_arrow(pa.table({"input_ids": ids})).repeat(-(-tokens // int(offsets[-1])))
    rows.save(path, progress=False)


def print_packing(data):
    if not (path := data / "billion.bin").exists():
        write_tokens(path, 10**9)

    def build():
        return rt.read_tokens(path).shuffle(seed=0).pack("input_ids", CONTEXT).batch(8)

    flat, rng, steps = np.memmap(path, "uint16", "r"), np.random.default_rng(0), 5000

    def slices():
        for starts in rng.integers(len(flat) - CONTEXT, size=(steps, 8)).tolist():
            yield np.stack([flat[at : at + CONTEXT] for at in starts], dtype=np.int32)

    def rate(batches):
        return md.measure(lambda: sum(map(len, batches())) * CONTEXT)["rows_per_s"]

    for name, columns in {"ids": "input_ids", "ids and segments": build().column_names()}.items():
        packed, ratios = build().project(columns).take(steps), []
        for _ in range(3):
            ours = rate(lambda packed=packed: (batch["input_ids"] for batch in packed))
            ratios.append(ours / rate(slices))
        shown = ", ".join(f"{ratio:.2f}x" for ratio in sorted(ratios))
        print(f"Packing {name}: {ours / 1e6:.0f}M tokens/s, against memmap {shown}")
    late = build().iter_dicts(start=len(build()) * 9 // 10).state_dict()
    print(f"First batch of {len(rt.read_tokens(path)):,} documents: {first_batch_ms(build):.0f} ms")
    print(f"At 90%: {first_batch_ms(build, late):.0f} ms")


TABLES = {
    "resuming": print_resuming,
    "lanes": print_lanes,
    "repeats": print_repeats,
    "many_ranks": print_many_ranks,
    "packing": print_packing,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA_DIR", help="written by make_data.py")
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    args = parser.parse_args()
    for table in args.tables or TABLES:
        TABLES[table](args.data.resolve())
        print(flush=True)
