"""Cutting an elementwise operation into launches whose operands each fit one binding. No device code."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from metalwgsl.runtime.capabilities import Limits
from metalwgsl.runtime.commands import WORD_BYTES
from metalwgsl.tensor.layout import Layout, dense_strides
from metalwgsl.tensor.planning.access import (
    VECTOR_WIDTH,
    AccessPlan,
    Mode,
    access_mode,
    crosses,
    plan_walk,
)
from metalwgsl.tensor.windows import window_bounds, window_capacity

# A cut at a multiple of this keeps both halves aligned for vectors and tiles.
CUT_ALIGNMENT = 256


class Piece(NamedTuple):
    """One launch."""

    shader: str
    defines: dict[str, Hashable]
    workgroups: tuple[int, int, int]
    words: list[int]  # of the uniform, after its numbers
    windows: list[tuple[int, int]]  # the byte offset and size of each operand's binding


def plan_pieces(
    operands: Sequence[Layout], results: int, limits: Limits, *, wide_as_bits: bool, needs_uniform: bool
) -> list[Piece]:
    """`operands` all have one shape, and the first `results` are written."""
    if not operands[0].size:
        return []
    return [_piece(part, results, limits, wide_as_bits, needs_uniform) for part in _cut(operands, limits)]


def _cut(operands: Sequence[Layout], limits: Limits) -> Iterator[Sequence[Layout]]:
    large = next((o for o in operands if o.span[1] - o.span[0] > window_capacity(limits, o.dtype)), None)
    if large is None:
        yield operands
        return
    shape = large.shape
    axis = max(range(len(shape)), key=lambda axis: (shape[axis] - 1) * abs(large.strides[axis]))
    half = shape[axis] // 2
    half -= half % next(unit for unit in (CUT_ALIGNMENT, VECTOR_WIDTH, 1) if unit <= half)
    for start, side in ((0, half), (half, shape[axis] - half)):
        part = (*shape[:axis], side, *shape[axis + 1 :])
        yield from _cut([o.restrided(part, o.strides, start * o.strides[axis]) for o in operands], limits)


def _piece(
    operands: Sequence[Layout], results: int, limits: Limits, wide_as_bits: bool, needs_uniform: bool
) -> Piece:
    windows = [window_bounds(limits, each.dtype, *each.span) for each in operands]
    offsets = [o.offset - start // o.dtype.itemsize for o, (start, _) in zip(operands, windows, strict=True)]
    cell_bytes = max(WORD_BYTES, *(each.dtype.itemsize for each in operands))
    shape, steps = operands[0].shape, [each.strides for each in operands]
    plan = plan_walk(shape, steps, limits, offsets, tile_bytes=cell_bytes)
    modes = _modes(plan, operands, offsets, results, wide_as_bits)
    narrow = [index for index in range(results) if operands[index].dtype.itemsize < WORD_BYTES]
    if plan.tile is not None and any(modes[index] == "each" for index in narrow):
        # Ragged tiles would store part words with atomics, which costs more than scattered reads.
        plan = plan_walk(shape, steps, limits, offsets, tile_bytes=None)
        modes = _modes(plan, operands, offsets, results, wide_as_bits)
    count = math.prod(plan.shape)
    dense = [strides == dense_strides(plan.shape) for strides in plan.strides]
    exact = not (needs_uniform or count % VECTOR_WIDTH or any(offsets)) and all(dense) and "each" not in modes
    if exact:
        windows = [(start, each.nbytes) for each, (start, _) in zip(operands, windows, strict=True)]

    # The shaders count axes from the fastest, and a tile's other axis comes next.
    axes = sorted(range(len(plan.shape)), key=lambda a: (a != len(plan.shape) - 1, a != plan.tile_axis, -a))
    words = [0, count, operands[0].offset, *(plan.shape[axis] for axis in axes)]
    defines: dict[str, Hashable] = {
        "RANK": len(axes),
        "WIDTH": plan.dispatch.workgroup_size[0],
        "ADJACENT": "vector" in modes[:results],
    }
    for index, strides in enumerate(plan.strides):
        words += [offsets[index], *(strides[axis] for axis in axes)]
        defines[f"MODE{index}"] = modes[index]
        if plan.tile is None:
            defines[f"DENSE{index}"] = dense[index]
        else:
            defines[f"CROSSES{index}"] = crosses(strides, plan.tile_axis)
    defines |= {"EXACT": exact} if plan.tile is None else {"TILE": plan.tile}
    shader = "elementwise/rows.wgsl" if plan.tile is None else "elementwise/tiles.wgsl"
    return Piece(shader, defines, plan.dispatch.workgroups, [] if exact else words, windows)


def _modes(
    plan: AccessPlan, operands: Sequence[Layout], offsets: Sequence[int], results: int, wide_as_bits: bool
) -> list[Mode]:
    modes: list[Mode] = []
    for index, (layout, strides, offset) in enumerate(zip(operands, plan.strides, offsets, strict=True)):
        mode = access_mode(plan.shape, strides, offset, plan.tile_axis)
        has_no_vectors = wide_as_bits and layout.dtype.itemsize == 8
        # A narrow vector is stored whole, which at a ragged end would overwrite what follows.
        spills = layout.dtype.itemsize < WORD_BYTES and layout.size % VECTOR_WIDTH
        overwrites = index < results and spills and layout.span[1] < layout.extent
        modes.append("each" if mode == "vector" and (has_no_vectors or overwrites) else mode)
    if "vector" in modes[:results]:
        return modes
    # A thread's four elements are not adjacent then, unless it reads them across a tile.
    return [
        mode if not any(strides) or crosses(strides, plan.tile_axis) else "each"
        for mode, strides in zip(modes, plan.strides, strict=True)
    ]
