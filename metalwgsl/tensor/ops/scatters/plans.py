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
# Random writes are several times quicker where they stay in the last cache, so a large goal is swept in
# parts. This suits a cache of 32 MiB or more, as recent discrete GPUs have. Other kinds of adapter take one
# sweep, and a discrete one with less cache reads its indices up to MAX_SWEEPS times for little gain.
SWEEP_BYTES = 16 << 20
MAX_SWEEPS = 8
SWEEP_ROUNDS = 4
# With more of the goal than this for each write, hardly any two writes would share a line of the cache.
SWEPT_BYTES_PER_WRITE = 32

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
    if combine and high - low <= tallies and size >= TALLIED_VALUES:
        defines = defines | {"TALLIES": tallies, "IDENTITY": _identity(combine, goal.region.dtype)}
        rounds = TALLIED_VALUES // (THREADS * ITEMS)
    goal_bytes, sweeps = (high - low) * goal.region.dtype.itemsize, 1
    large = 2 * SWEEP_BYTES < goal_bytes <= size * SWEPT_BYTES_PER_WRITE
    if large and len(piece.shape) == 2 and schedule.capabilities.device_type == "discrete":
        defines = defines | {"SWEEPS": True}
        sweeps, rounds = min(ceil_div(goal_bytes, SWEEP_BYTES), MAX_SWEEPS), SWEEP_ROUNDS
    sweep_size, tiles = ceil_div(piece.shape[-1], sweeps), ceil_div(size, THREADS * ITEMS * rounds)
    params = {
        "tiles": tiles,
        "sweep_size": sweep_size,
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
    workgroups = tiles * ceil_div(piece.shape[-1], sweep_size)
    name = f"scatter {combine}" if combine else "scatter"
    schedule.launch("indexing/scatter.wgsl", "scatter", defines, workgroups, params, name=name, **windows)


def _identity(combine: str, dtype: DType) -> int:
    if dtype == FLOAT32:
        return 1 << 31  # the bits of -0.0
    limits = np.iinfo(dtype)
    return {"maximum": limits.min, "minimum": limits.max, "bitwise_and": limits.min | limits.max}.get(
        combine, 0
    )
