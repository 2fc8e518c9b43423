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
from metalwgsl.tensor.planning.dispatch import ceil_div, power_of_two_below
from metalwgsl.tensor.scheduling.schedule import THREADS, Region, Schedule, require_countable
from metalwgsl.tensor.scheduling.splitting import Strided, spans, split_to_fit
from metalwgsl.tensor.windows import window_capacity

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
# Filling this many elements costs about as much as one write to a random place.
FILLED_PER_WRITE = 16

BINDINGS = ("goal", "indices", "values", "latest")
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
    schedule: Schedule, axis: int, combine: str | None, goal: Layout, indices: Layout, values: Layout
) -> None:
    """Update the slices of `goal` that `take` would read, in any order."""
    _add_pass(schedule, axis, combine, Region("goal", goal.dtype), goal, indices, values)


def plan_latest(schedule: Schedule, side: int, fills: bool, indices: Layout) -> None:
    """Give for each index of an axis the last position in `indices` that has it, counted from 1.

    The indices are contiguous. An element that none names is 0 if the plan `fills`, and otherwise unwritten.
    """
    latest, layout = schedule.result("latest", (side,), INT32), dense((side,), INT32)
    if fills:
        for start, stop in spans(side, power_of_two_below(window_capacity(schedule.limits, INT32))):
            schedule.zeroed(latest.shifted(start), stop - start)
    else:  # Any position that names an element will do to start from.
        _add_pass(schedule, 0, None, latest, layout, indices)
    _add_pass(schedule, 0, "maximum", latest, layout, indices)


def plan_store_latest(schedule: Schedule, axis: int, goal: Layout, indices: Layout, values: Layout) -> None:
    """Store values, of which the last stays where the contiguous indices repeat."""
    side = goal.shape[axis]
    plan_latest(schedule, side, side <= FILLED_PER_WRITE * indices.size, indices)
    _add_pass(schedule, axis, None, Region("goal", goal.dtype), goal, indices, values, only_latest=True)


def _add_pass(
    schedule: Schedule,
    axis: int,
    combine: str | None,
    allocation: Region,
    goal: Layout,
    indices: Layout,
    values: Layout | None = None,
    only_latest: bool = False,
) -> None:
    """With no `values`, each index brings its position."""
    firsts, picks = align_slices(goal, indices, axis)
    brought = picks if values is None else broadcast(values, firsts.shape, "assignment")
    if not firsts.size or not goal.size:
        return
    require_countable(firsts.size, "Writing by index")
    shape, strides = coalesce(firsts.shape, firsts.strides, picks.strides, brought.strides)
    if not shape:
        shape, strides = (1,), [(0,)] * 3
    # The picked axis comes last. Indices and values do not move along it, so a cut there leaves them whole.
    operands = [
        Strided(allocation.shifted(goal.offset), (*strides[0], goal.strides[axis])),
        Strided(Region("indices", picks.dtype, picks.offset), (*strides[1], 0)),
        Strided(Region("values", brought.dtype, brought.offset), (*strides[2], 0)),
        Strided(Region("latest", INT32), (*[0] * len(shape), int(only_latest))),
    ]
    defines: dict[str, Hashable] = {
        "RANK": len(shape),
        "ITEMS": ITEMS,
        "BYTES": goal.dtype.itemsize,
        "INDEX": WGSL_TYPES[indices.dtype],
        "POSITIONS": values is None,
        "ONLY_LATEST": only_latest,
        "T": WGSL_TYPES[goal.dtype if combine else UINT32],
        **({"COMBINE": ATOMICS[combine]} if combine else {"STORES": True}),
    }
    for piece in split_to_fit((*shape, goal.shape[axis]), operands, schedule.limits, max_elements=math.inf):
        windows: dict[str, Any] = {
            name: each.window(schedule, piece.shape)
            for name, each in zip(BINDINGS, piece.operands, strict=True)
        }
        starts, size = [-window.start for window in windows.values()], math.prod(piece.shape[:-1])
        low, high = span_of(piece.shape, piece.operands[0].strides, starts[0])
        flags, rounds, sweeps = _strategy(schedule, combine, goal.dtype, size, high - low, len(shape))
        sweep_size, tiles = ceil_div(piece.shape[-1], sweeps), ceil_div(size, THREADS * ITEMS * rounds)
        params = {
            "axes": list(zip(piece.shape, *(each.strides for each in piece.operands[:3]), strict=True))[:-1],
            "firsts": starts,
            "position_shift": piece.operands[1].region.offset - picks.offset - starts[1] + 1,
            "size": size,
            "rounds": rounds,
            "picked_side": goal.shape[axis],
            "picked_stride": goal.strides[axis],
            "part_start": piece.corner[-1],
            "part_size": piece.shape[-1],
            "goal_start": low,
            "goal_size": high - low,
            "tiles": tiles,
            "sweep_size": sweep_size,
        }
        workgroups, name = tiles * ceil_div(piece.shape[-1], sweep_size), f"scatter {combine or 'store'}"
        schedule.launch(
            "indexing/scatter.wgsl", "scatter", defines | flags, workgroups, params, name=name, **windows
        )


def _strategy(
    schedule: Schedule, combine: str | None, dtype: DType, size: int, reach: int, rank: int
) -> tuple[dict[str, Hashable], int, int]:
    """The defines, rounds and sweeps for `size` writes that fall among `reach` elements."""
    tallies = min(TALLY_BYTES, schedule.limits.max_workgroup_memory) // WORD_BYTES
    if combine and reach <= tallies and size >= TALLIED_VALUES:
        return (
            {"TALLIES": tallies, "IDENTITY": _identity(combine, dtype)},
            TALLIED_VALUES // (THREADS * ITEMS),
            1,
        )
    nbytes, discrete = reach * dtype.itemsize, schedule.capabilities.device_type == "discrete"
    if discrete and rank == 1 and 2 * SWEEP_BYTES < nbytes <= size * SWEPT_BYTES_PER_WRITE:
        return {"SWEEPS": True}, SWEEP_ROUNDS, min(ceil_div(nbytes, SWEEP_BYTES), MAX_SWEEPS)
    return {}, 1, 1


def _identity(combine: str, dtype: DType) -> int:
    if dtype == FLOAT32:
        return 1 << 31  # the bits of -0.0
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    return {"maximum": least, "minimum": most, "bitwise_and": least | most}.get(combine, 0)
