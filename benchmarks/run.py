"""Runs rowtree and its peers one after another, and prints a Markdown table.

    PYTHONPATH=python build/peers/bin/python benchmarks/run.py build/data [WORKLOAD ...]

Each figure is that library's best configuration. Every configuration's result goes to stderr.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import heap

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Peer:
    name: str
    script: str
    configs: tuple[str, ...] = ()  # Empty for all of them.
    python: Path = Path(sys.executable)
    job: str | None = None  # The workload that it runs, if that is another.


@dataclass(frozen=True)
class Workload:
    rivals: tuple[Peer, ...]  # The ratio is against the best of these. Fastest known first.
    others: tuple[Peer, ...] = ()
    target: float | None = None
    share_of: Peer | None = None  # Always run, to say how near the machine's limit rowtree is.
    same_as: str | None = None  # The workload to run, if this only gives it another target.
    script: str = "rowtree_peer.py"


TF = Peer("tf.data", "tfdata.py")
TORCH = Peer("torch", "torch_peer.py")
MLX = Peer("mlx-data", "others.py", ("mlx",))
LOOP = Peer("a plain Python loop", "others.py", ("python",))
DUCKDB = Peer("DuckDB", "others.py", ("duckdb",))
POLARS_VOCAB = Peer("polars", "others.py", ("polars",))
COUNTER = Peer("collections.Counter", "others.py", ("counter",))
POLARS = Peer("polars", "others.py", ("polars-in-memory", "polars-streaming"))
PYARROW = Peer("pyarrow", "others.py", ("pyarrow-threads1", "pyarrow-threads2"))
ITER_BATCHES = Peer("pyarrow", "parquet.py")
DATASETS = Peer("datasets", "corpus.py", ("datasets",))
ARROW_SCAN = Peer("pyarrow's unshuffled scan", "corpus.py", ("scan",))
TOKENIZER = Peer("the tokenizer alone", "corpus.py", ("alone",))
ARROW_SLICES = Peer("pyarrow", "corpus.py")
POLARS_SCAN = Peer("polars", "corpus.py", ("polars",))
DUCKDB_SCAN = Peer("DuckDB", "corpus.py", ("duckdb",))
HADOOP = Peer("Hadoop", "others.py", ("hadoop",))
PLAIN_IO = Peer("plain I/O", "plain_io.py")
BARE_JPEG = Peer("bare libjpeg-turbo", "plain_io.py")
TORCHVISION = Peer("torchvision", "media.py")
OPENCV = Peer("simplejpeg with OpenCV", "media.py")
SOUNDFILE = Peer("soundfile", "media.py")
IMAGE_FOLDER = Peer("rowtree's images", "rowtree_peer.py", job="images")
MINDSPORE = Peer(
    "MindSpore", "mindspore_peer.py", python=HERE.parent / "build/mindspore/bin/python"
)

WORKLOADS = {
    "qa": Workload((TF,), (MINDSPORE, TORCH), target=9),
    "bert": Workload((TF,), (MINDSPORE, TORCH), target=18),
    "padded": Workload((TF,), target=6),
    "bert_busy": Workload((TF,)),
    "rows": Workload((MLX,), (TORCH, MINDSPORE, TF, LOOP), target=3),
    "pymap": Workload((TORCH,), (MLX, MINDSPORE, TF, LOOP), target=1.3),
    "record_read": Workload((MINDSPORE,), target=50, share_of=PLAIN_IO),
    "record_save": Workload((MINDSPORE,), target=80, share_of=PLAIN_IO),
    "vocab": Workload((DUCKDB, POLARS_VOCAB), (COUNTER, MINDSPORE), target=4),
    "table": Workload((POLARS,), (PYARROW, TF), target=2),
    "parquet": Workload((ITER_BATCHES,), target=1.3),
    "parquet_flat": Workload((ITER_BATCHES,), target=1),
    "corpus": Workload((DATASETS,), target=1.5, share_of=ARROW_SCAN),
    "jsonl": Workload((DUCKDB_SCAN, POLARS_SCAN), target=1.2),
    "jsonl_gz": Workload((POLARS_SCAN, DUCKDB_SCAN), target=1.3),
    "tokens": Workload((TOKENIZER,), (DATASETS,), target=0.9),
    "tokens_v1": Workload((TOKENIZER,), (DATASETS,), target=0.5),
    "clicks": Workload((POLARS_SCAN,), target=1.2),
    "ragged": Workload((ARROW_SLICES,), target=1),
    "seqfile": Workload((HADOOP,), target=3),
    "seqfile_python": Workload((HADOOP,), (LOOP,), target=1),
    "images": Workload((TORCH,), target=2, share_of=BARE_JPEG),
    "images_tf": Workload((TF,), target=1.3, same_as="images"),
    "images_opencv": Workload((OPENCV,), target=1, same_as="images"),
    "webdataset": Workload((IMAGE_FOLDER,), target=0.95),
    "recipe": Workload((TORCHVISION,), target=3, share_of=IMAGE_FOLDER),
    "audio": Workload((SOUNDFILE,), target=1),
    **{
        f"{job}_layer": Workload((MINDSPORE,), target=10, same_as=job, script="mindspore_layer.py")
        for job in ("bert", "record_read")
    },
    "startup": Workload((MINDSPORE, TORCH, TF), target=5),
}
HEADINGS = ("Workload", "rowtree", "Against", "Ratio", "Target", "Met", "Others")


def best_result(peer, workload, data):
    """The peer's best result, or None if it could not run."""
    if not peer.python.exists():
        return None
    command = [peer.python, HERE / peer.script, peer.job or workload, data, *peer.configs]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    return None if done.returncode else json.loads(done.stdout.splitlines()[-1])


def figure(result):
    if result is None:
        return "not run"
    if "first_batch_s" in result:
        return f"{result['import_s'] + result['first_batch_s']:.2f} s"
    rate = result["rows_per_s"]
    return f"{rate / 1e6:.2f}M rows/s" if rate >= 1e6 else f"{rate / 1e3:.1f}k rows/s"


def compare(name, data, fastest_only):
    """Runs one workload, and returns its cells of the table."""
    workload = WORKLOADS[name]
    job = workload.same_as or name
    ours = best_result(Peer("rowtree", workload.script), job, data)
    if ours is None:
        sys.exit(f"rowtree failed on {name}")
    results = {}
    for peer in workload.rivals + workload.others:
        results[peer] = best_result(peer, job, data)
        if fastest_only and results[peer]:
            break

    against = ratio = met = ""
    if rivals := [peer for peer in workload.rivals if results.get(peer)]:
        rival = max(rivals, key=lambda peer: results[peer]["rows_per_s"])
        theirs = results.pop(rival)
        times = ours["rows_per_s"] / theirs["rows_per_s"]
        against, ratio = f"{rival.name} {figure(theirs)}", f"{times:.2f}x"
        if workload.target:
            met = "yes" if times >= workload.target else "no"
    target = f"{workload.target}x" if workload.target else "none"
    others = [f"{peer.name} {figure(result)}" for peer, result in results.items()]
    if workload.share_of and (limit := best_result(workload.share_of, job, data)):
        share = ours["rows_per_s"] / limit["rows_per_s"]
        others.append(f"{share:.0%} of {workload.share_of.name} at {figure(limit)}")
    return name, figure(ours), against, ratio, target, met, ", ".join(others)


def median_round(name, data, args):
    """A shared machine changes speed by the minute, which one comparison takes for a difference."""
    rounds = [compare(name, data, args.fastest) for _ in range(args.rounds)]
    rounds.sort(key=lambda cells: float(cells[3].rstrip("x") or 0))
    cells = list(rounds[(len(rounds) - 1) // 2])
    if len(rounds) > 1:
        cells[3] += f" ({rounds[0][3]} to {rounds[-1][3]})"
    return cells


def main():
    names = [*WORKLOADS, "heap", "vocab_heap"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA_DIR", help="written by make_data.py")
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(names))
    parser.add_argument(
        "--rounds", type=int, default=1, help="give the median of so many comparisons"
    )
    parser.add_argument("--fastest", action="store_true", help="run only the fastest known peer")
    args = parser.parse_intermixed_args()
    chosen = args.workloads or names
    if unknown := [name for name in chosen if name not in names]:
        parser.error(f"unknown workload {unknown[0]!r}: choose from {', '.join(names)}")

    data = args.data.resolve()
    rows = [median_round(name, data, args) for name in chosen if name in WORKLOADS]
    if rows:
        for cells in (HEADINGS, ["---"] * len(HEADINGS), *rows):
            print("| " + " | ".join(cells) + " |")
        print(flush=True)
    if "heap" in chosen:
        heap.print_table(data)
    if "vocab_heap" in chosen:
        heap.print_vocab_table(data)


if __name__ == "__main__":
    main()
