"""Peak heap memory of one epoch of several workloads, on the data and on ten times the data.

    python heap.py DATA_DIR

The heap is the process's anonymous memory (RssAnon), the interpreter included. It leaves out
mapped files, whose pages the kernel can drop.
"""

import multiprocessing
import re
import sys
import tempfile
from pathlib import Path

import make_data as md
from corpus_data import DOCUMENTS, web_files
from rowtree_peer import bert_batches, build_vocab, table_batches

LIMIT_MB = 150
SCALE = 10
INDEX_BYTES_PER_ROW = 8
SHUFFLES = {f"buffer of {md.BERT_SHUFFLE:,}": md.BERT_SHUFFLE, "full": None}


def read_epoch(files, buffer_size, rows):
    assert md.count_rows(bert_batches(files, buffer_size), "label_id") == rows


def anonymous_mb(pid):
    found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0  # A process that has ended has none.


def peak_mb(function, *args):
    """Runs the function in a fresh process, and samples that from outside."""
    process = multiprocessing.get_context("spawn").Process(target=function, args=args)
    process.start()
    peak = 0
    while process.is_alive():
        peak = max(peak, anonymous_mb(process.pid))
        process.join(0.002)
    if process.exitcode:
        sys.exit(f"{function.__name__} ended with status {process.exitcode}")
    return peak


def bert_peak_mb(data, buffer_size, copies):
    with tempfile.TemporaryDirectory() as folder:
        for number, path in enumerate(md.bert_files(data) * copies):
            Path(folder, f"{number:03}.tfrecord").symlink_to(path)
        return peak_mb(read_epoch, folder, buffer_size, copies * md.BERT_ROWS)


def read_parquet(path, rows):
    import rowtree as rt

    assert md.count_rows(rt.read_parquet(path).batch(md.BATCH), "label_id") == rows


def write_scaled_parquet(source, path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.concat_tables([pq.read_table(source)] * SCALE), path)


def print_parquet_table(data):
    """The large file has pyarrow's default row groups, which are also five times as large."""
    with tempfile.TemporaryDirectory(dir=data) as folder:
        scaled = Path(folder, "scaled.parquet")
        write_scaled_parquet(data / "bert.parquet", scaled)
        small = peak_mb(read_parquet, data / "bert.parquet", md.BERT_ROWS)
        large = peak_mb(read_parquet, scaled, SCALE * md.BERT_ROWS)
    print(f"\n| Heap on bert.parquet | On one file of {SCALE} times the rows |\n|---|---|")
    print(f"| {small:.0f} MB | {large:.0f} MB |", flush=True)


def read_table(path, slice_count, rows):
    assert md.count_rows(table_batches(path, slice_count), "label_id") == rows // slice_count


def print_text_table(data):
    source = data / "table.csv"
    text = source.read_bytes()
    rows = text.count(b"\n")
    print(
        f"\n| Slices | Heap on table.csv | On one file of {SCALE} times the rows |\n|---|---|---|"
    )
    with tempfile.TemporaryDirectory(dir=data) as folder:
        scaled = Path(folder, "scaled.csv")
        with scaled.open("wb") as file:
            file.writelines([text] * SCALE)
        for slice_count in (1, 2):
            small = peak_mb(read_table, source, slice_count, rows)
            large = peak_mb(read_table, scaled, slice_count, SCALE * rows)
            print(f"| {slice_count} | {small:.0f} MB | {large:.0f} MB |", flush=True)


def read_shuffled(reader, files, rows):
    import rowtree as rt

    batches = getattr(rt, reader)(files, ["text", "score"]).shuffle(seed=0).batch(md.BATCH)
    assert md.count_rows(batches, "score") == rows


def print_corpus_table(data):
    import pyarrow as pa
    import pyarrow.parquet as pq

    print(f"\n| Block shuffle of | Heap on the corpus | On {SCALE} times the data |\n|---|---|---|")
    parquet, gzipped = web_files(data, "parquet"), web_files(data, "jsonl.gz")
    rows = len(parquet) * DOCUMENTS
    with tempfile.TemporaryDirectory(dir=data) as folder:
        huge = [Path(folder, Path(path).name) for path in parquet]
        for path, scaled in zip(parquet, huge, strict=True):
            table = pa.concat_tables([pq.read_table(path)] * SCALE)
            pq.write_table(table, scaled, row_group_size=len(table))
        for name, reader, files, more in (
            ("Parquet", "read_parquet", parquet, parquet * SCALE),
            ("Parquet, grown to row groups of 100 MB", "read_parquet", parquet, huge),
            ("gzipped JSON Lines", "read_jsonl", gzipped, gzipped * SCALE),
        ):
            small = peak_mb(read_shuffled, reader, files, rows)
            large = peak_mb(read_shuffled, reader, more, SCALE * rows)
            print(f"| {name} | {small:.0f} MB | {large:.0f} MB |", flush=True)


def print_table(data):
    index_growth = (SCALE - 1) * md.BERT_ROWS * INDEX_BYTES_PER_ROW / 1e6
    print(f"| Shuffle | Heap on bert | On {SCALE} times the data | Growth (index) | Target | Met |")
    print("|---" * 6 + "|")
    for name, buffer_size in SHUFFLES.items():
        small, large = (bert_peak_mb(data, buffer_size, copies) for copies in (1, SCALE))
        print(
            f"| {name} | {small:.0f} MB | {large:.0f} MB "
            f"| {large - small:+.0f} MB ({index_growth:.0f} MB) "
            f"| under {LIMIT_MB} MB | {'yes' if max(small, large) < LIMIT_MB else 'no'} |",
            flush=True,
        )
    print_parquet_table(data)
    print_text_table(data)
    print_corpus_table(data)


def print_vocab_table(data):
    """The copies hold the same distinct tokens, so the heap should not grow with them."""
    corpus = data / "zipf.txt"
    small, large = (peak_mb(build_vocab, [corpus] * copies) for copies in (1, SCALE))
    print(f"| Corpus | Heap on vocab | On {SCALE} times the data | Growth |")
    print("|---" * 4 + "|")
    print(
        f"| {corpus.stat().st_size / 1e6:.0f} MB | {small:.0f} MB | {large:.0f} MB "
        f"| {large - small:+.0f} MB |",
        flush=True,
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: heap.py DATA_DIR")
    print_table(Path(sys.argv[1]).resolve())
    print_vocab_table(Path(sys.argv[1]).resolve())
