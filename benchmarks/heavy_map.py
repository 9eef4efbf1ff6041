"""What a second worker gains on a heavy function: a process, or on a free-threaded Python a thread.

python heavy_map.py
"""

import statistics
import sysconfig

import numpy as np

import make_data as md
import rowtree as rt

ROWS, ROUNDS = 1024, 3
FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))


def heavy(x):
    """About a millisecond of pure Python."""
    return int(x) + sum(i * i % 7 for i in range(20_000))


def rate(**options):
    ds = rt.from_numpy({"x": np.arange(ROWS)}).map(heavy, "x", **options).batch(md.BATCH)
    return md.measure(lambda: md.count_rows(ds, "x"))["rows_per_s"]


if __name__ == "__main__":
    rounds = [(rate(), rate(workers=2, processes=not FREE_THREADED)) for _ in range(ROUNDS)]
    ratios = [two / one for one, two in rounds]
    one, two = rounds[ratios.index(ratio := statistics.median_low(ratios))]
    kind, target = ("threads", 1.7) if FREE_THREADED else ("processes", 1.6)
    print(f"| Heavy map on one thread | On two {kind} | Ratio | Target |\n|---|---|---|---|")
    print(f"| {one:,} rows/s | {two:,} rows/s | {ratio:.2f}x ", end="")
    print(f"({min(ratios):.2f}x to {max(ratios):.2f}x) | {target}x |")
