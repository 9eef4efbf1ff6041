"""Reads bert from an S3 server that adds 20 ms to each request, and only downloads the same files.

    PYTHONPATH=python:tests/support python benchmarks/remote.py DATA_DIR

The server and the relay that adds the delay share this machine's cores with the reader.
"""

import itertools
import multiprocessing
import os
import statistics
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import make_data as md
import rowtree_peer
import s3_server

DELAY, TARGET, ROUNDS = 0.02, 0.6, 3
COPIES = (1, 10)  # Of the four files.
DOWNLOADS = [(4, 32 << 20), (8, 8 << 20), (16, 8 << 20), (32, 4 << 20)]  # Threads, bytes a range.


def read(url, rows):
    batches = rowtree_peer.bert_batches(url).repeat()
    return md.measure(rowtree_peer.endless(batches, rows, md.BATCH))["rows_per_s"]


def download(filesystem, keys, rows, threads, range_bytes):
    """Each file is opened once, and each thread overwrites one buffer."""
    files, own = [filesystem.open_input_file(key) for key in keys], threading.local()
    ranges = [(file, at) for file in files for at in range(0, file.size(), range_bytes)]

    def make_buffer():
        own.buffer = memoryview(bytearray(range_bytes))

    def fetch(file, at):
        size = min(range_bytes, file.size() - at)
        assert file.get_stream(at, size).readinto(own.buffer[:size]) == size

    def one_pass():
        list(pool.map(fetch, *zip(*ranges, strict=True)))
        return rows

    with ThreadPoolExecutor(threads, initializer=make_buffer) as pool:
        return md.measure(one_pass)["rows_per_s"]


def in_fresh_process(function, *args):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, args)


def compare(folder, paths, copies):
    for copy, path in itertools.product(range(copies), map(Path, paths)):
        folder.write(f"{copy}-{path.name}", path.read_bytes())
    keys, rows = [f"{folder.key}/{name}" for name in folder.names()], copies * md.BERT_ROWS

    def plain(setting):
        return in_fresh_process(download, folder.filesystem, keys, rows, *setting)

    best = max(DOWNLOADS, key=plain)
    rounds = [(in_fresh_process(read, folder.url("*"), rows), plain(best)) for _ in range(ROUNDS)]
    shares = [ours / theirs for ours, theirs in rounds]
    share = statistics.median_low(shares)
    ours, theirs = rounds[shares.index(share)]
    row_mb = sum(map(os.path.getsize, paths)) / md.BERT_ROWS / 1e6
    print(
        f"| {len(keys)} files, {rows * row_mb:,.0f} MB | {ours * row_mb:.0f} MB/s "
        f"| {theirs * row_mb:.0f} MB/s | {share:.0%} ({min(shares):.0%} to {max(shares):.0%}) "
        f"| {'yes' if share >= TARGET else 'no'} |",
        flush=True,
    )


def main(data):
    print(f"| Data | bert | Plain download | Share | At least {TARGET:.0%} |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as home, s3_server.running(Path(home)) as server:
        for copies in COPIES:
            with server.folder(DELAY) as folder:
                compare(folder, md.bert_files(data), copies)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: remote.py DATA_DIR")
    main(Path(sys.argv[1]))
