"""Draws docs/speed.svg from the output of elementwise.py and reductions.py, on standard input.

Needs Matplotlib.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt

SQUARE_ROW = re.compile(r"^(.+?), (\d+) x \2(, all|, axis \d)? .* PyTorch .* ratio +([\d.]+)", re.MULTILINE)
LABELS = {
    "five fused": "five fused operations (PyTorch: eager)",
    "transposed copy": "transposed copy",
    "randn": "randn",
    "softmax, axis 1": "softmax of rows",
    "a + b": "a + b",
    "sum, all": "sum",
}

ratios = defaultdict(dict)
for work, side, axis, ratio in SQUARE_ROW.findall(sys.stdin.read()):
    if int(side).bit_count() == 1:
        ratios[work + axis][int(side) ** 2] = float(ratio)
if missing := set(LABELS) - set(ratios):
    sys.exit(f"The input has no rows for: {', '.join(sorted(missing))}.")

plt.rcParams["svg.fonttype"] = "none"
figure, axes = plt.subplots(figsize=(8, 4.2), layout="constrained")
axes.axhline(1, color="black", linewidth=0.8)
for work, label in LABELS.items():
    axes.plot(*zip(*sorted(ratios[work].items()), strict=True), marker="o", markersize=4, label=label)
axes.set_xscale("log", base=2)
axes.set_yscale("log", base=2)
axes.set_yticks([0.5, 0.7, 1, 1.5, 2, 3, 5], ["0.5", "0.7", "1", "1.5", "2", "3", "5"])
axes.set(xlabel="float32 elements of a square matrix", ylabel="PyTorch's time over metalwgsl's")
axes.grid(alpha=0.25)
figure.legend(loc="outside upper center", ncols=3, frameon=False)
figure.savefig(Path(__file__).parent.parent / "docs" / "speed.svg", metadata={"Date": None, "Creator": None})
