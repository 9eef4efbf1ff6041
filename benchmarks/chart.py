"""Draws the ratios in the speed table of docs/benchmarks.md: python benchmarks/chart.py"""

import math
import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
WIDTH, LEFT, TOP, LINE = 800, 380, 34, 22
LABELS_END = 280  # Ratios below 1 reach to the left, as far as here.
PIXELS_A_DECADE = 165
TICKS = (1, 2, 5, 10, 20, 50, 100, 200)


def ratios(page):
    """The ratio, the workload and the peer of each row, the largest first."""
    table = page.partition("## Speed")[2].partition("\n## ")[0]
    row = r"^\| (\w+) \|[^|]*\|[^|]*\| ([^|]*?) [\d.]+ ?[kMs] \| ([\d.]+)"
    found = re.findall(row, table, re.MULTILINE)
    return sorted(((float(ratio), name, peer) for name, peer, ratio in found), reverse=True)


def x_of(ratio):
    return round(LEFT + PIXELS_A_DECADE * math.log10(ratio))


def text(x, y, anchor, words):
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def draw(rows):
    bottom = TOP + LINE * len(rows)
    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        text(LEFT, 20, "start", "Times as fast as the fastest peer, on a logarithmic scale"),
    ]
    for tick in TICKS:
        parts.append(f'<path d="M{x_of(tick)} {TOP}V{bottom}" stroke="#ddd"/>')
        parts.append(text(x_of(tick), bottom + 16, "middle", str(tick)))
    for line, (ratio, name, peer) in enumerate(rows):
        y = TOP + LINE * line + LINE // 2
        parts.append(f'<path d="M{LEFT} {y}H{x_of(ratio)}" stroke="#2a7" stroke-width="14"/>')
        parts.append(text(LABELS_END, y + 4, "end", f"{name}, beside {peer}"))
        parts.append(text(max(x_of(ratio), LEFT) + 6, y + 4, "start", f"{ratio:g}"))
    look = f'width="{WIDTH}" height="{bottom + 26}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {look}>', *parts, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "speed.svg").write_text(draw(ratios((DOCS / "benchmarks.md").read_text())))
