"""Choosing the kernel for a matrix product, its tile, and into how many parts to cut the depth."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from metalwgsl.runtime.capabilities import Capabilities, Limits
from metalwgsl.runtime.launcher import largest_window
from metalwgsl.tensor.ops.products.problem import Loads, Problem
from metalwgsl.tensor.planning.access import VECTOR_WIDTH
from metalwgsl.tensor.planning.dispatch import (
    ceil_div,
    power_of_two_above,
    power_of_two_below,
    workgroup_width,
)
from metalwgsl.tensor.scheduling.symbols import decided
from metalwgsl.wgsl.layout import round_up

QUAD = 4
# No adapter reports its cores. A discrete GPU is taken for an H100, on which these plans were tuned, and any
# other for a laptop's. The count only decides how finely a small result is cut up, and never what is right.
DISCRETE_CORES = 132
OTHER_CORES = 16
BUSY_INVOCATIONS_PER_CORE = 8000
# Mesa 22 ends an invocation's loops after about 65,535 passes.
MAX_PASSES = 1 << 14

# With a side this short, or in a product this small all over, most of any tile would be idle.
THIN_SIDE = 8
SMALL_SIDE = 16
SMALL_DEPTH = 1024
COALESCED_LANES = 32
# Fewer runs for an invocation would not pay for summing over the lanes, or for summing over the parts.
MIN_RUNS_PER_LANE = 4
MIN_RUNS_PER_PART = 16
LOADS_IN_FLIGHT = 16
# With fewer multiply-adds than this, a launch takes longer than the work, so one kernel serves all lengths.
TINY_MULTIPLY_ADDS = 1 << 18
# Up to this many, a launch more would take longer than reading rows in pieces of two blocks.
UNSPLIT_MULTIPLY_ADDS = 1 << 23
MAX_UNSPLIT_RUNS = 64

# The model by which tiles are compared. It is fitted to timings of 28 shapes on an H100.
MULTIPLY_ADDS_PER_MICROSECOND = 200_000  # on one core, with the best tile
BUSY_CORE_INVOCATIONS = 128
TILE_OVERHEAD_DEPTH = 16  # Starting and storing a tile takes as long as this much depth.
STEP_MICROSECONDS = 0.35  # A step lasts at least one trip to memory.
SPLIT_MICROSECONDS = 8
PARTIAL_SUMS_PER_MICROSECOND = 500_000
MAX_PARTS = 4096
MAX_FILLING_PARTS = 1024  # Beyond this the model is too hopeful: twice as many took 15% longer.
# Sides are rounded before tiles are compared, so that near shapes share one choice.
DEPTHS_PER_OCTAVE = 16
MAX_CACHED_CHOICES = 4096


class Sides(NamedTuple):
    matrices: int
    rows: int
    depth: int
    columns: int


class Tile(NamedTuple):
    """A workgroup's share of the result, and an invocation's."""

    rows: int
    columns: int
    step: int  # depths in a panel
    own_rows: int
    own_columns: int
    rate: float = 1.0  # on large matrices, relative to the best tile

    @property
    def threads(self) -> int:
        return self.rows * self.columns // (self.own_rows * self.own_columns)

    def workgroup_bytes(self, sum_bytes: int) -> int:
        """Two panels of each operand, with the most padding that they can need."""
        return 2 * (self.rows + self.columns + 2 * QUAD) * self.step * sum_bytes

    def fits(self, limits: Limits, sum_bytes: int) -> bool:
        return (
            self.threads <= workgroup_width(limits, self.threads)
            and self.workgroup_bytes(sum_bytes) <= limits.max_workgroup_memory
        )


SMALL_TILE = Tile(32, 32, 8, 4, 4, 0.63)
# These hold at most 64 sums in an invocation, and fit WebGPU's default limits.
PORTABLE_TILES = (Tile(64, 64, 8, 8, 8, 0.86), Tile(32, 32, 16, 4, 4, 0.63), SMALL_TILE)
DISCRETE_TILES = (
    Tile(128, 256, 8, 8, 16),
    Tile(128, 128, 8, 8, 16, 0.98),
    Tile(32, 128, 16, 4, 8, 0.78),
    Tile(128, 32, 16, 8, 4, 0.76),
    *PORTABLE_TILES,
)


@dataclass(frozen=True)
class MatmulPlan:
    """One launch. With several `parts`, it writes a whole result for each, and those are then summed."""

    kernel: Literal["tiled", "direct"]
    defines: Mapping[str, int]
    workgroups: int
    loads: tuple[Loads, Loads]
    parts: int
    part_depth: int
    lanes: int = 1  # the invocations that share a block of the direct kernel
    is_tiny: bool = False


def plan_matmul(problem: Problem, capabilities: Capabilities) -> MatmulPlan:
    """Choose the kernel that keeps the device busy for this shape."""
    limits = capabilities.limits
    cores = DISCRETE_CORES if capabilities.device_type == "discrete" else OTHER_CORES
    room = largest_window(limits) // (2 * problem.sum_bytes)  # for all the parts' results
    short, long = sorted((problem.left.extent, problem.right.extent))
    tiles = tuple(tile for tile in _tiles_for(capabilities, problem) if tile.fits(limits, problem.sum_bytes))
    if short <= THIN_SIDE or (long <= SMALL_SIDE and problem.depth <= SMALL_DEPTH) or not tiles:
        return plan_direct(problem, limits, cores, max(min(room // problem.results, MAX_PARTS), 1))
    rows, columns = (round_up(each.extent, SMALL_TILE.rows) for each in (problem.left, problem.right))
    depth = round_up(problem.depth, power_of_two_above(problem.depth // DEPTHS_PER_OCTAVE))
    return plan_tiled(
        problem, *decided(_best_tile, Sides(problem.matrices, rows, depth, columns), tiles, cores, room)
    )


def plan_tiled(problem: Problem, tile: Tile, parts: int) -> MatmulPlan:
    # Every invocation takes part in loading a panel, which bounds how much each load may cover.
    left, right = (
        operand.loads(problem.depth, min(VECTOR_WIDTH, side // QUAD * tile.step // tile.threads))
        for operand, side in ((problem.left, tile.rows), (problem.right, tile.columns))
    )
    defines = {
        "TILE0": tile.rows,
        "TILE1": tile.columns,
        "STEP": tile.step,
        "OWN0": tile.own_rows,
        "OWN1": tile.own_columns,
    }
    parts, part_depth = _cut(problem.depth, parts, tile.step)
    count = (
        problem.matrices
        * ceil_div(problem.left.extent, tile.rows)
        * ceil_div(problem.right.extent, tile.columns)
    )
    return MatmulPlan("tiled", defines, count * parts, (left, right), parts, part_depth)


def plan_direct(problem: Problem, limits: Limits, cores: int, most_parts: int) -> MatmulPlan:
    left, right = problem.left, problem.right
    multiply_adds = problem.results * problem.depth
    is_tiny = multiply_adds < TINY_MULTIPLY_ADDS
    if is_tiny:
        loads = Loads(1, left.along_depth), Loads(1, right.along_depth)
        rows, columns = (QUAD if each.extent > 1 else 1 for each in (left, right))
    else:
        loads = left.loads(problem.depth), right.loads(problem.depth)
        rows, columns = min(left.extent, QUAD), min(right.extent, QUAD)
    room = limits.max_workgroup_memory // (rows * columns * problem.sum_bytes)
    threads = min(workgroup_width(limits), power_of_two_below(room))
    blocks = problem.matrices * ceil_div(left.extent, QUAD) * ceil_div(right.extent, QUAD)
    run = max(each.run for each in loads)
    runs, busy = problem.depth // run, cores * BUSY_INVOCATIONS_PER_CORE

    # The larger operand decides which way neighbouring invocations must lie to read one stretch of memory.
    adjacent = (loads[1] if right.extent > left.extent else loads[0]).along_depth
    wanted = power_of_two_above(ceil_div(power_of_two_below(busy), blocks))
    is_brief = multiply_adds <= UNSPLIT_MULTIPLY_ADDS
    if adjacent:
        lanes = min(max(wanted, COALESCED_LANES), threads)
    else:
        lanes = min(wanted, threads // min(power_of_two_above(blocks), COALESCED_LANES, threads))
        if is_brief:
            lanes = max(lanes, min(power_of_two_above(cores * threads // blocks), threads // 2))
    lanes = min(lanes, power_of_two_below(runs // MIN_RUNS_PER_LANE))
    useful = 1
    if not is_brief or runs > lanes * MAX_UNSPLIT_RUNS:
        useful = min(busy // (blocks * lanes), runs // (lanes * MIN_RUNS_PER_PART))
    parts = min(max(useful, ceil_div(runs, lanes * MAX_PASSES)), most_parts)
    parts, part_depth = _cut(problem.depth, parts, lanes * run)

    loads_per_run = sum(
        ceil_div(side * run, each.width) for side, each in zip((rows, columns), loads, strict=True)
    )
    defines = {
        "THREADS": threads,
        "SHARES_BLOCKS": is_tiny or lanes > 1,
        "LANES_ADJACENT": adjacent,
        "ROWS": rows,
        "COLUMNS": columns,
        "UNROLL": power_of_two_below(LOADS_IN_FLIGHT // loads_per_run),
    }
    workgroups = ceil_div(blocks * parts * lanes, threads)
    return MatmulPlan("direct", defines, workgroups, loads, parts, part_depth, lanes, is_tiny)


def _tiles_for(capabilities: Capabilities, problem: Problem) -> tuple[Tile, ...]:
    # A software adapter takes seconds to compile a large tile, and 8-byte sums would not fit the registers.
    if capabilities.device_type == "software" or problem.sum_bytes > 4:
        return (SMALL_TILE,)
    return DISCRETE_TILES if capabilities.device_type == "discrete" else PORTABLE_TILES


@functools.lru_cache(MAX_CACHED_CHOICES)
def _best_tile(sides: Sides, tiles: tuple[Tile, ...], cores: int, room: int) -> tuple[Tile, int]:
    """A tile, and the parts of the depth: the fewest that keep loops short, or enough to fill the cores."""
    results = sides.matrices * sides.rows * sides.columns
    most, choices = max(min(room // results, MAX_PARTS), 1), []
    for tile in tiles:
        count = sides.matrices * ceil_div(sides.rows, tile.rows) * ceil_div(sides.columns, tile.columns)
        fewest = min(ceil_div(sides.depth, tile.step * MAX_PASSES), most)
        filling = (cores * turns // count for turns in (1, 2, 4, 8))
        for wanted in fewest, *(parts for parts in filling if fewest < parts <= min(most, MAX_FILLING_PARTS)):
            parts, part_depth = _cut(sides.depth, wanted, tile.step)
            summing = SPLIT_MICROSECONDS + results * parts / PARTIAL_SUMS_PER_MICROSECOND if parts > 1 else 0
            choices.append(
                (_microseconds(tile, ceil_div(count * parts, cores), part_depth) + summing, tile, wanted)
            )
    return min(choices, key=lambda choice: choice[0])[1:]


def _microseconds(tile: Tile, turns: int, depth: int) -> float:
    """For each core to take this many tiles."""
    rate = MULTIPLY_ADDS_PER_MICROSECOND * tile.rate * min(1.0, turns * tile.threads / BUSY_CORE_INVOCATIONS)
    arithmetic = turns * tile.rows * tile.columns * (depth + TILE_OVERHEAD_DEPTH) / rate
    return math.hypot(arithmetic, depth / tile.step * STEP_MICROSECONDS)


def _cut(depth: int, parts: int, multiple: int) -> tuple[int, int]:
    """At most `parts` parts, none empty, and the depth of each but the last."""
    part_depth = ceil_div(depth, parts * multiple) * multiple
    return ceil_div(depth, part_depth), part_depth
