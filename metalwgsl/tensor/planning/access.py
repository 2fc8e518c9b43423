"""Choosing how an elementwise operation or a copy walks its operands."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from metalwgsl.pickling import pickled
from metalwgsl.runtime.capabilities import Limits
from metalwgsl.tensor.layout import coalesce, dense_strides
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
# How an operand holds the four elements that a thread takes: adjacent and aligned, all one, or anyhow.
Mode = Literal["vector", "same", "each"]

VECTOR_WIDTH = 4
# A tile's rows and columns each fill a cache line.
TILE_SIDE = 32
TILE_INVOCATIONS = 256
# Along a shorter axis most of a tile would be idle, and the cache serves the strided reads well enough.
MIN_TILED_SIDE = 16


@pickled
@dataclass(frozen=True)
class AccessPlan:
    """How to walk some operands together. Strides count elements, and the result's come first.

    `shape` and `strides` describe the same elements as the operands, in as few axes as possible, with the
    result's fastest axis last.

    - "sequential": every operand is one run of memory or one repeated value, so no index is divided.
    - "blocked": the operands are rows, each found by its strides. Broadcasts and slices are like this.
    - "tiled": an operand runs along `tile_axis` and the result along the last axis. Each workgroup turns one
      square of side `tile` in workgroup memory, so that both reads and writes are contiguous.

    A thread takes four elements at a time. If `vector_width` is 4, one load or store serves all four in
    every operand; if it is 1, some operand needs four.
    """

    pattern: Pattern
    shape: Shape
    strides: tuple[Strides, ...]
    vector_width: int
    dispatch: DispatchPlan
    tile: int | None = None
    tile_axis: int | None = None


def merge_axes(shape: Shape, strides: Sequence[Strides]) -> tuple[Shape, tuple[Strides, ...]]:
    """As `coalesce`, but one axis always remains."""
    sides, steps = coalesce(shape, *strides)
    if not sides or 0 in sides:
        return (math.prod(shape),), ((1,),) * len(strides)
    return sides, tuple(steps)


def plan_walk(
    shape: Shape,
    strides: Sequence[Strides],
    limits: Limits,
    offsets: Sequence[int] | None = None,
    *,
    tile_bytes: int | None = 4,
) -> AccessPlan:
    """`strides` and `offsets` have an entry for each operand, broadcast to `shape`, with the result's first.

    `tile_bytes` is the workgroup memory that one element of one operand needs. None rules tiles out.
    """
    order = sorted(range(len(shape)), key=lambda axis: -abs(strides[0][axis]))
    shape, steps = merge_axes(
        tuple(shape[axis] for axis in order), [tuple(each[axis] for axis in order) for each in strides]
    )
    offsets = offsets or [0] * len(steps)
    if tile_bytes is not None and (axis := _crossing_axis(shape, steps)) is not None:
        # A tile has one column of padding, which keeps its columns in different memory banks.
        cell_bytes = tile_bytes * sum(crosses(each, axis) for each in steps)
        side = min(TILE_SIDE, power_of_two_below(math.isqrt(limits.max_workgroup_memory // cell_bytes) - 1))
        if side >= MIN_TILED_SIDE:
            width = _vector_width(shape, steps, offsets, axis)
            return AccessPlan(
                "tiled", shape, steps, width, _plan_tiles(shape, limits, axis, side), side, axis
            )
    in_runs = len(shape) == 1 and all(each[-1] in (0, 1) for each in steps)
    dispatch = plan_flat(math.prod(shape), limits, VECTOR_WIDTH)
    width = _vector_width(shape, steps, offsets, None)
    return AccessPlan("sequential" if in_runs else "blocked", shape, steps, width, dispatch)


def crosses(strides: Strides, tile_axis: int | None) -> bool:
    """Whether an operand runs along the tile's axis and is scattered along the last."""
    return tile_axis is not None and abs(strides[tile_axis]) == 1 and abs(strides[-1]) > 1


def access_mode(shape: Shape, strides: Strides, offset: int, tile_axis: int | None) -> Mode:
    """The mode of one operand of a plan."""
    if not any(strides):
        return "same"
    if tile_axis is None and strides == dense_strides(shape):
        return "each" if offset % VECTOR_WIDTH else "vector"
    axis = tile_axis if tile_axis is not None and crosses(strides, tile_axis) else len(shape) - 1
    if shape[axis] % VECTOR_WIDTH:
        return "each"
    if not strides[axis]:
        return "same"
    row_starts = offset, *strides[:axis], *strides[axis + 1 :]
    return "vector" if strides[axis] == 1 and not any(at % VECTOR_WIDTH for at in row_starts) else "each"


def _vector_width(shape: Shape, strides: Sequence[Strides], offsets: Sequence[int], axis: int | None) -> int:
    modes = {access_mode(shape, each, offset, axis) for each, offset in zip(strides, offsets, strict=True)}
    return 1 if "each" in modes else VECTOR_WIDTH


def _crossing_axis(shape: Shape, strides: Sequence[Strides]) -> int | None:
    """An axis that some operand runs along, if that operand is scattered along the result's rows."""
    if shape[-1] >= MIN_TILED_SIDE:
        for axis, side in enumerate(shape[:-1]):
            if side >= MIN_TILED_SIDE and any(crosses(each, axis) for each in strides[1:]):
                return axis
    return None


def _plan_tiles(shape: Shape, limits: Limits, axis: int, side: int) -> DispatchPlan:
    width = min(workgroup_width(limits, TILE_INVOCATIONS), side * side // VECTOR_WIDTH)
    planes = math.prod(shape[:-1]) // shape[axis]
    tiles = ceil_div(shape[-1], side) * ceil_div(shape[axis], side) * planes
    return plan_grid((width, 1, 1), (tiles, 1, 1), limits, side * side // width)
