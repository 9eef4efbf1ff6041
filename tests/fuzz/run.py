"""Runs fuzz targets one after another, each for some CPU time. `make fuzz` calls it."""

import argparse
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import seeds

HERE = Path(__file__).parent
TARGETS = [
    "tfrecord",
    "example",
    "mindrecord",
    "sequence_file",
    "tokens",
    "cells",
    "jsonl",
    "webdataset",
    "parquet",
    "resume",
    "states",
]
FLAGS = ["-max_len=16384", "-timeout=25", "-malloc_limit_mb=1024", "-rss_limit_mb=4096"]


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fuzz(target, build, seconds):
    """Returns whether it found nothing."""
    corpus, log = build / "fuzz-corpus" / target, build / f"fuzz/{target}.log"
    corpus.mkdir(parents=True, exist_ok=True)
    if target == "states":
        program = [sys.executable, HERE / "states.py", corpus]
    else:
        for number, seed in enumerate(getattr(seeds, target)()):
            (corpus / f"seed-{number}").write_bytes(seed)
        program = [build / "fuzz/rowtree_fuzz", f"--target={target}", corpus]
    flags = [*FLAGS, f"-artifact_prefix={build}/fuzz/{target}-", "-print_final_stats=1"]
    used = 0
    with open(log, "w") as out, subprocess.Popen(program + flags, stderr=out) as fuzzer:
        while fuzzer.poll() is None:
            if (used := cpu_seconds(fuzzer.pid)) >= seconds:
                fuzzer.send_signal(signal.SIGUSR1)  # libFuzzer then ends after this input.
            time.sleep(1)
    text = log.read_text(errors="replace")
    runs = re.findall(r"number_of_executed_units: (\d+)", text)
    edges = re.findall(r" cov: (\d+)", text)
    sound = fuzzer.returncode == 0 and runs and edges
    outcome = f"{int(runs[-1]):,} inputs, {edges[-1]} edges" if sound else f"FAILED: see {log}"
    print(f"{target}: {used:.0f} s of CPU, {outcome}", flush=True)
    return bool(sound)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds fuzz/rowtree_fuzz")
    parser.add_argument("targets", nargs="*", default=TARGETS)
    parser.add_argument("--seconds", type=float, default=600)
    options = parser.parse_args()
    outcomes = [fuzz(target, options.build, options.seconds) for target in options.targets]
    sys.exit(not all(outcomes))
