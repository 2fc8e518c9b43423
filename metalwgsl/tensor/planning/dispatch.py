"""Choosing a workgroup size and a grid."""

from __future__ import annotations

import math
from dataclasses import dataclass

from metalwgsl.pickling import pickled
from metalwgsl.runtime.capabilities import Limits
from metalwgsl.runtime.grid import Grid, fold

Shape = tuple[int, ...]

# Enough invocations to hide memory latency, and few enough that several workgroups share a core.
WORKGROUP_INVOCATIONS = 256
# No GPU runs fewer than about this many invocations at a time, so a smaller workgroup saves nothing.
MIN_WORKGROUP_INVOCATIONS = 32
# A row of this many 4-byte elements fills a cache line.
ROW_INVOCATIONS = 32


@pickled
@dataclass(frozen=True)
class DispatchPlan:
    """How to cover a shape. x runs along its last axis, y along the one before, and z along all the rest.

    `workgroups` is what a kernel sees and what `mw.Workgroups` takes. `grid` is what the adapter is given:
    the same, unless a side is over its limit and has to be folded.
    """

    workgroup_size: Grid
    workgroups: Grid
    grid: Grid
    elements_per_thread: int = 1


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def power_of_two_above(count: int) -> int:
    """The least power of two that is at least `count`."""
    return 1 << (count - 1).bit_length() if count > 0 else 1


def power_of_two_below(count: int) -> int:
    """The greatest power of two that is at most `count`, or 1."""
    return 1 << max(count.bit_length() - 1, 0)


def workgroup_width(limits: Limits, wanted: int = WORKGROUP_INVOCATIONS) -> int:
    """The 1-D workgroup size nearest to `wanted` that the adapter allows. It is a power of two."""
    return power_of_two_below(min(wanted, limits.max_workgroup_invocations, limits.max_workgroup_size[0]))


def plan_grid(workgroup_size: Grid, workgroups: Grid, limits: Limits, per_thread: int = 1) -> DispatchPlan:
    limit = limits.max_workgroups_per_dimension
    too_wide = max(workgroups) > limit and min(workgroups) > 0
    return DispatchPlan(
        workgroup_size, workgroups, fold(workgroups, limit) if too_wide else workgroups, per_thread
    )


def plan_flat(count: int, limits: Limits, per_thread: int = 1) -> DispatchPlan:
    """A 1-D launch whose workgroup size does not depend on `count`, so one compiled kernel serves all."""
    width = workgroup_width(limits)
    return plan_grid((width, 1, 1), (ceil_div(count, width * per_thread), 1, 1), limits, per_thread)


def plan_shape(shape: Shape, limits: Limits, per_thread: int = 1) -> DispatchPlan:
    """A launch with one thread for each `per_thread` elements of the last axis."""
    *leading, rows, columns = (1, 1, *shape)
    threads = ceil_div(columns, per_thread), rows, math.prod(leading)
    useful = math.prod(map(power_of_two_above, threads))
    total = power_of_two_below(
        min(WORKGROUP_INVOCATIONS, limits.max_workgroup_invocations, max(useful, MIN_WORKGROUP_INVOCATIONS))
    )
    allowed = [power_of_two_below(side) for side in limits.max_workgroup_size]
    wanted = [min(power_of_two_above(side), limit) for side, limit in zip(threads, allowed, strict=True)]
    # x gets a cache line first, then y and z get what they can use, and x takes what is left.
    x = min(wanted[0], ROW_INVOCATIONS, total)
    y = min(wanted[1], total // x)
    z = min(wanted[2], total // (x * y))
    x = min(total // (y * z), allowed[0])
    workgroups = ceil_div(threads[0], x), ceil_div(threads[1], y), ceil_div(threads[2], z)
    return plan_grid((x, y, z), workgroups, limits, per_thread)
