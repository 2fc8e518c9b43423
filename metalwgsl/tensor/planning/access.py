"""Choosing how an elementwise operation or a copy walks its operands."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from metalwgsl.backends.capabilities import Limits
from metalwgsl.tensor.planning.dispatch import (
    DispatchPlan,
    Shape,
    ceil_div,
    plan_flat,
    plan_grid,
    power_of_two_below,
    workgroup_width,
)

Strides = tuple[int, ...]
Pattern = Literal["sequential", "blocked", "tiled"]

VECTOR_WIDTH = 4
# A tile's rows and columns each fill a cache line.
TILE_SIDE = 32
# Along a shorter axis most of a tile would be idle, and the cache serves the strided reads well enough.
MIN_TILED_SIDE = 16


@dataclass(frozen=True)
class AccessPlan:
    """How to walk some operands together. Strides count elements, and the result's come first.

    `shape` and `strides` describe the same elements as the operands, in as few axes as possible, with the
    result's fastest axis last.

    - "sequential": every operand is one run of memory or one repeated value, so no index is divided.
    - "blocked": the operands are rows, each found by its strides. Broadcasts and slices are like this.
    - "tiled": an operand runs along `tile_axis` and the result along the last axis. Each workgroup turns one
      square of side `tile` in workgroup memory, so that both reads and writes are contiguous.

    If `vector_width` is 4, every operand's last stride is 0 or 1, and each row of those with 1 starts at
    a multiple of 4.
    """

    pattern: Pattern
    shape: Shape
    strides: tuple[Strides, ...]
    vector_width: int
    dispatch: DispatchPlan
    tile: int | None = None
    tile_axis: int | None = None


def contiguous_strides(shape: Shape) -> Strides:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def merge_axes(shape: Shape, strides: Sequence[Strides]) -> tuple[Shape, tuple[Strides, ...]]:
    """Drop axes of length 1, and join neighbours that every operand walks as one. One axis always remains."""
    sides: list[int] = []
    steps: list[tuple[int, ...]] = []
    for side, step in zip(shape, zip(*strides, strict=True), strict=True):
        if side == 1:
            continue
        if sides and steps[-1] == tuple(side * stride for stride in step):
            sides[-1] *= side
            steps[-1] = step
        else:
            sides.append(side)
            steps.append(step)
    if not sides or 0 in sides:
        return (math.prod(shape),), ((1,),) * len(strides)
    return tuple(sides), tuple(zip(*steps, strict=True))


def plan_walk(
    shape: Shape,
    strides: Sequence[Strides],
    limits: Limits,
    offsets: Sequence[int] | None = None,
    *,
    vectors: bool = True,
    tile_bytes: int | None = 4,
) -> AccessPlan:
    """`strides` and `offsets` have an entry for each operand, broadcast to `shape`, with the result's first.

    `tile_bytes` is the workgroup memory that one element of a tile needs. None rules tiles out.
    """
    order = sorted(range(len(shape)), key=lambda axis: -abs(strides[0][axis]))
    shape, steps = merge_axes(
        tuple(shape[axis] for axis in order), [tuple(each[axis] for axis in order) for each in strides]
    )
    if tile_bytes is not None and (axis := _crossing_axis(shape, steps)) is not None:
        # A tile has one column of padding, which keeps its columns in different memory banks.
        side = min(TILE_SIDE, power_of_two_below(math.isqrt(limits.max_workgroup_memory // tile_bytes) - 1))
        if side >= MIN_TILED_SIDE:
            return _plan_tiles(shape, steps, limits, axis, side)

    in_runs = all(each[-1] in (0, 1) for each in steps)
    aligned = all(
        step % VECTOR_WIDTH == 0
        for each, offset in zip(steps, offsets or [0] * len(steps), strict=True)
        if each[-1]
        for step in (offset, *each[:-1])
    )
    width = VECTOR_WIDTH if vectors and in_runs and aligned else 1
    threads = math.prod(shape[:-1]) * ceil_div(shape[-1], width)
    pattern: Pattern = "sequential" if in_runs and len(shape) == 1 else "blocked"
    return AccessPlan(pattern, shape, steps, width, plan_flat(threads * width, limits, width))


def _crossing_axis(shape: Shape, strides: Sequence[Strides]) -> int | None:
    """An axis that some operand runs along, if that operand is scattered along the result's rows."""
    for each in strides[1:]:
        if abs(each[-1]) > 1 and shape[-1] >= MIN_TILED_SIDE:
            for axis, side in enumerate(shape[:-1]):
                if abs(each[axis]) == 1 and side >= MIN_TILED_SIDE:
                    return axis
    return None


def _plan_tiles(
    shape: Shape, strides: tuple[Strides, ...], limits: Limits, axis: int, side: int
) -> AccessPlan:
    width = min(workgroup_width(limits), side * side)
    planes = math.prod(shape[:-1]) // shape[axis]
    tiles = ceil_div(shape[-1], side) * ceil_div(shape[axis], side) * planes
    dispatch = plan_grid((width, 1, 1), (tiles, 1, 1), limits, side * side // width)
    return AccessPlan("tiled", shape, strides, 1, dispatch, side, axis)
