"""The launches of a sort of the rows of a matrix of 32-bit keys. No device code."""

from __future__ import annotations

import math
from collections.abc import Hashable

from metalwgsl.runtime.capabilities import Capabilities
from metalwgsl.tensor.dtypes import INT32, UINT32
from metalwgsl.tensor.layout import Layout
from metalwgsl.tensor.ops.sorts.long_rows import sort_long_rows
from metalwgsl.tensor.ops.sorts.problem import SHIFTS, SortProblem, SortTuning, rank_defines
from metalwgsl.tensor.planning.dispatch import ceil_div
from metalwgsl.tensor.scheduling.schedule import THREADS, Region, Schedule
from metalwgsl.tensor.scheduling.splitting import spans
from metalwgsl.tensor.windows import window_capacity

# Up to this length, counting the smaller keys is less work than the passes of a radix sort.
MAX_TINY_ROW = 64
# In the pass by row a team's keys all meet in one counter, so it costs as much as this many others.
ROW_PASS_COST = 2

GPU_TUNING = SortTuning((4, 8, 12, 16, 20), 13, 22, 1 << 15)
# A CPU compiles long shaders slowly.
SOFTWARE_TUNING = SortTuning((4,), 8, 8, 4)


def tuning_for(capabilities: Capabilities) -> SortTuning:
    return SOFTWARE_TUNING if capabilities.device_type == "software" else GPU_TUNING


def plan_sort(schedule: Schedule, descending: bool, wants_indices: bool, keys: Layout) -> None:
    """Give the sorted rows of contiguous keys, by the kernel that keeps a row nearest to the cores."""
    result = schedule.result("result", keys.shape, INT32 if wants_indices else keys.dtype)
    source = Region("keys", keys.dtype, keys.offset)
    problem = SortProblem(
        math.prod(keys.shape[:-1]), keys.shape[-1], source, result, descending, wants_indices
    )
    limits, tuning = schedule.limits, tuning_for(schedule.capabilities)
    length = problem.length
    most_items = limits.max_workgroup_memory // UINT32.itemsize // THREADS
    fitting = [items for items in tuning.short_items if length <= items * THREADS and items <= most_items]
    if length <= MAX_TINY_ROW:
        _sort_within_tiles(schedule, problem, "tiny_rows", {}, THREADS // length)
    elif fitting:
        items = min(fitting, key=lambda items: _cost_of_a_row(items, problem))
        _sort_within_tiles(schedule, problem, "short_rows", rank_defines(items), items * THREADS // length)
    else:
        wanted = tuning.long_items_with_indices if problem.wants_indices else tuning.long_items
        sort_long_rows(schedule, problem, min(wanted, most_items - 1), tuning)


def _cost_of_a_row(items: int, problem: SortProblem) -> float:
    """The unused part of a tile costs like the rest, and several rows in it cost a pass more."""
    rows = min(items * THREADS // problem.length, problem.rows)
    return items * (len(SHIFTS) + ROW_PASS_COST * (rows > 1)) / rows


def _sort_within_tiles(
    schedule: Schedule, problem: SortProblem, name: str, defines: dict[str, Hashable], tile_rows: int
) -> None:
    defines = defines | problem.key_defines | {"WRITES_INDICES": problem.wants_indices}
    tile_size = tile_rows * problem.length
    window_size = window_capacity(schedule.limits, UINT32) // tile_size * tile_size
    for start, stop in spans(problem.rows * problem.length, window_size):
        read = schedule.window(problem.keys, start, stop)
        written = schedule.window(problem.result, start, stop)
        size = stop - start
        params = {
            "size": size,
            "row_length": problem.length,
            "tile_size": tile_size,
            "source_skip": start - read.start,
            "result_skip": start - written.start,
            "flip": problem.flip,
        }
        tiles = ceil_div(size, tile_size)
        schedule.launch(
            f"sort/{name}.wgsl", f"sort_{name}", defines, tiles, params, keys=read, result=written
        )


def plan_split(schedule: Schedule, keys: Layout) -> None:
    """Give the `low` and `high` words of contiguous 64-bit keys, as unsigned numbers in the keys' order."""
    halves = [schedule.result(name, keys.shape, UINT32) for name in ("low", "high")]
    defines = {"FLOAT": keys.dtype.kind == "f", "WIDE": True}
    for start, stop in spans(keys.size, window_capacity(schedule.limits, keys.dtype)):
        read = schedule.window(Region("keys", keys.dtype, keys.offset), start, stop)
        low, high = (schedule.window(half, start, stop) for half in halves)
        params = {
            "size": stop - start,
            "source_skip": start - read.start,
            "result_skip": start - low.start,
            "flip": (keys.dtype.kind == "i") << 31,
        }
        workgroups = ceil_div(stop - start, THREADS)
        schedule.launch(
            "sort/wide_keys.wgsl", "split_keys", defines, workgroups, params, keys=read, low=low, high=high
        )
