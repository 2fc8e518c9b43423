"""A kernel that passes a hand-written test, and the one line that finds its race."""

from pathlib import Path

import numpy as np

import metalwgsl as mw
from metalwgsl.testing import KernelMismatch, check_kernel

KERNEL = Path(__file__).with_suffix(".wgsl")
BLOCK = 64


def running_totals(values):
    blocks = np.split(values, range(BLOCK, len(values), BLOCK))
    return {"totals": np.concatenate([np.cumsum(block) for block in blocks])}


def main():
    racy = mw.load(KERNEL)
    totals = np.zeros(4, np.float32)
    racy(values=np.float32([1, 2, 3, 4]), totals=totals)
    print(f"One small input looks right: {totals}\n")

    try:
        check_kernel(racy, running_totals)
    except KernelMismatch as mismatch:
        print(mismatch)

    check_kernel(mw.load(KERNEL, defines={"MENDED": 1}), running_totals)
    print("\nWith the second barrier, it passes.")


if __name__ == "__main__":
    main()
