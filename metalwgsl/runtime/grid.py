"""Checking a grid, and folding one that is wider than an adapter's dispatch."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from metalwgsl.errors import DispatchError

Grid = tuple[int, int, int]

# Built-in ids are u32. The margin leaves room for the surplus workgroups of a folded grid.
MAX_INVOCATIONS_PER_DIMENSION = 1 << 32
MAX_WORKGROUPS = (1 << 32) - (1 << 18)

# An indirect launch has a block that starts as its hidden uniform does. Its folded counts are here in it.
DISPATCH_OFFSET = 240
COUNTS_BYTES = 12


def as_grid(counts: Any, unit: str) -> Grid:
    """One to three counts of `unit`, filled out with ones."""
    listed = isinstance(counts, tuple | list) or (isinstance(counts, np.ndarray) and counts.ndim == 1)
    try:
        sides = counts if listed else [counts]
        if 1 <= len(sides) <= 3 and not any(isinstance(side, bool) for side in sides):
            x, y, z = (*map(operator.index, sides), 1, 1)[:3]
            if min(x, y, z) >= 0:
                return x, y, z
    except TypeError:
        pass
    advice = " For workgroup counts on the device, pass mw.Indirect(counts)." * hasattr(counts, "backend")
    raise DispatchError(
        f"A grid is one to three whole numbers of {unit}, none negative. Got {counts!r:.80}.{advice}"
    )


def check_grid(workgroups: Grid, workgroup_size: Grid) -> None:
    widest = max(map(operator.mul, workgroups, workgroup_size))
    if widest > MAX_INVOCATIONS_PER_DIMENSION or math.prod(workgroups) > MAX_WORKGROUPS:
        raise DispatchError(
            f"A grid of {workgroups} workgroups of {workgroup_size} is too large for WGSL's 32-bit ids. "
            "Split the work over several launches, or do more in each invocation."
        )


def fold(workgroups: Grid, limit: int) -> Grid:
    """A grid with no side over `limit` and barely more workgroups."""
    total = math.prod(workgroups)
    z = -(-total // (limit * limit))
    y = -(-total // (limit * z))
    return -(-total // (y * z)), y, z
