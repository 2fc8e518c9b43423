"""The launches that write or combine elements by index. No device code."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from metalwgsl.runtime.capabilities import Capabilities
from metalwgsl.runtime.commands import WORD_BYTES
from metalwgsl.tensor.dtypes import FLOAT32, INT32, UINT32, WGSL_TYPES, DType
from metalwgsl.tensor.layout import Layout, broadcast, coalesce, dense, span_of
from metalwgsl.tensor.ops.gathers.plans import align_slices
from metalwgsl.tensor.planning.dispatch import ceil_div
from metalwgsl.tensor.scheduling.schedule import THREADS, Region, Schedule, require_countable
from metalwgsl.tensor.scheduling.splitting import Piece, Strided, split_to_fit

# Updates in flight for each invocation.
ITEMS = 4
# A goal this small gets a copy in each workgroup's memory, which takes TALLIED_VALUES before it is merged.
TALLY_BYTES = 16 << 10
TALLIED_VALUES = 1 << 15

ATOMICS = {
    "add": "atomicAdd",
    "maximum": "atomicMax",
    "minimum": "atomicMin",
    "bitwise_and": "atomicAnd",
    "bitwise_or": "atomicOr",
    "bitwise_xor": "atomicXor",
}


def has_atomic(combine: str, dtype: DType, capabilities: Capabilities) -> bool:
    if dtype == FLOAT32:
        return combine == "add" and "f32-atomics" in capabilities.features
    return dtype in (INT32, UINT32) and combine in ATOMICS


def plan_scatter(
    schedule: Schedule,
    axis: int,
    combine: str | None,
    goal: Layout,
    indices: Layout,
    values: Layout | None = None,
) -> None:
    """Update the slices of `goal` that `take` would read. With no `values`, each brings its own position."""
    firsts, picks = align_slices(goal, indices, axis)
    brought = dense(firsts.shape, INT32) if values is None else broadcast(values, firsts.shape, "assignment")
    if not firsts.size or not goal.size:
        return
    require_countable(firsts.size, "Writing by index")
    shape, strides = coalesce(firsts.shape, firsts.strides, picks.strides, brought.strides)
    if not shape:
        shape, strides = (1,), [(0,)] * 3
    # The picked axis comes last. Only the goal moves along it, so a cut there parts the goal alone.
    operands = [
        Strided(Region("goal", goal.dtype, goal.offset), (*strides[0], goal.strides[axis])),
        Strided(Region("indices", picks.dtype, picks.offset), (*strides[1], 0)),
        Strided(Region("values", brought.dtype, brought.offset), (*strides[2], 0)),
    ]
    defines: dict[str, Hashable] = {
        "RANK": len(shape),
        "ITEMS": ITEMS,
        "BYTES": goal.dtype.itemsize,
        "INDEX": WGSL_TYPES[indices.dtype],
        "POSITIONS": values is None,
        "T": WGSL_TYPES[goal.dtype if combine else UINT32],
        **({"COMBINE": ATOMICS[combine]} if combine else {"STORES": True}),
    }
    for piece in split_to_fit((*shape, goal.shape[axis]), operands, schedule.limits, max_elements=math.inf):
        _add_piece(schedule, piece, goal.shape[axis], combine, defines)


def _add_piece(
    schedule: Schedule, piece: Piece, side: int, combine: str | None, defines: dict[str, Hashable]
) -> None:
    goal, _, values = piece.operands
    windows: dict[str, Any] = {
        each.region.allocation: each.window(schedule, piece.shape) for each in piece.operands
    }
    firsts = [-window.start for window in windows.values()]
    if defines["POSITIONS"]:
        firsts[2] = values.region.offset
        del windows["values"]
    size, rounds = math.prod(piece.shape[:-1]), 1
    low, high = span_of(piece.shape, goal.strides, firsts[0])
    tallies = min(TALLY_BYTES, schedule.limits.max_workgroup_memory) // WORD_BYTES
    if combine and goal.region.dtype != FLOAT32 and high - low <= tallies and size >= TALLIED_VALUES:
        defines = defines | {"TALLIES": tallies, "IDENTITY": _identity(combine, goal.region.dtype)}
        rounds = TALLIED_VALUES // (THREADS * ITEMS)
    params = {
        "axes": list(zip(piece.shape, *(each.strides for each in piece.operands), strict=True))[:-1],
        "firsts": firsts,
        "size": size,
        "rounds": rounds,
        "picked_side": side,
        "picked_stride": goal.strides[-1],
        "part_start": piece.corner[-1],
        "part_size": piece.shape[-1],
        "goal_start": low,
        "goal_size": high - low,
    }
    workgroups = ceil_div(size, THREADS * ITEMS * rounds)
    name = f"scatter {combine}" if combine else "scatter"
    schedule.launch("indexing/scatter.wgsl", "scatter", defines, workgroups, params, name=name, **windows)


def _identity(combine: str, dtype: DType) -> int:
    limits = np.iinfo(dtype)
    return {"maximum": limits.min, "minimum": limits.max, "bitwise_and": limits.min | limits.max}.get(
        combine, 0
    )
