"""The passes of a radix sort of rows that span several tiles. No device code."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from metalwgsl.tensor.dtypes import UINT32
from metalwgsl.tensor.ops.gathers.indices import MAX_INDEX
from metalwgsl.tensor.ops.scans.plans import scan_rows
from metalwgsl.tensor.ops.sorts.problem import DIGITS, SHIFTS, SortProblem, SortTuning, rank_defines
from metalwgsl.tensor.planning.dispatch import ceil_div
from metalwgsl.tensor.scheduling.schedule import THREADS, Region, Schedule, require_countable
from metalwgsl.tensor.scheduling.splitting import spans
from metalwgsl.tensor.windows import window_capacity

# The "keys" and the "indices" between two passes. Either may be missing.
Handover = dict[str, Region]


def sort_long_rows(schedule: Schedule, problem: SortProblem, items: int, tuning: SortTuning) -> None:
    capacity = window_capacity(schedule.limits, UINT32)
    longest = min(MAX_INDEX, capacity // DIGITS * items * THREADS)  # A row's counts must fit one binding.
    require_countable(problem.length, "sort, along one axis,", longest)
    handovers = _handovers(schedule, problem)
    for first, last in spans(problem.rows, max(capacity // problem.length, 1)):
        batch = problem._replace(rows=last - first)
        parts = [
            {name: at.shifted(first * problem.length) for name, at in held.items()} for held in handovers
        ]
        for shift, (before, after) in zip(SHIFTS, pairwise(parts), strict=True):
            _Pass(schedule, batch, items, shift, tuning).add(before, after)


def _handovers(schedule: Schedule, problem: SortProblem) -> list[Handover]:
    """The passes alternate between two sets of buffers, and the last one writes to the result."""
    size = problem.rows * problem.length
    odd = {"keys": schedule.scratch("odd keys", size)}
    even = last = {"keys": problem.result}
    if problem.wants_indices:
        odd["indices"] = schedule.scratch("odd indices", size)
        even = {"keys": schedule.scratch("even keys", size), "indices": problem.result}
        last = {"indices": problem.result}
    return [{"keys": problem.keys}, odd, even, odd, last]


@dataclass
class _Pass:
    """One digit of rows that fit one binding together, or of one row that does not."""

    schedule: Schedule
    problem: SortProblem
    items: int
    shift: int
    tuning: SortTuning

    def __post_init__(self) -> None:
        self.size = self.problem.rows * self.problem.length
        self.row_tiles = ceil_div(self.problem.length, self.items * THREADS)
        self.tiles = self.problem.rows * self.row_tiles
        self.few_tiles = self.tiles * self.row_tiles <= self.tuning.max_tile_pairs
        self.capacity = window_capacity(self.schedule.limits, UINT32)

    def add(self, before: Handover, after: Handover) -> None:
        schedule, counters = self.schedule, self.tiles * DIGITS
        counts = ends = schedule.scratch("counts", counters)
        self._launch("count", {}, {"keys": before["keys"]}, counts=schedule.window(counts, 0, counters))
        if not self.few_tiles:
            ends = schedule.scratch("ends", counters)
            scan_rows(schedule, counts, ends, (self.problem.rows, self.row_tiles * DIGITS))
        flags: dict[str, Hashable] = {
            "READS_INDICES": "indices" in before,
            "WRITES_KEYS": "keys" in after,
            "WRITES_INDICES": "indices" in after,
        }
        for start, stop in spans(self.size, self.capacity):
            written = {f"sorted_{name}": schedule.window(at, start, stop) for name, at in after.items()}
            window_start = next(iter(written.values())).start  # They all start their allocations.
            goal = start, stop - start, start - window_start
            self._launch("scatter", flags, before, goal, ends=schedule.window(ends, 0, counters), **written)

    def _launch(
        self,
        entry_point: str,
        flags: dict[str, Hashable],
        sources: Handover,
        goal: tuple[int, int, int] = (0, 0, 0),
        **others: Any,
    ) -> None:
        """Launch over every tile. `goal` has the start, the size and the skip of the result's window."""
        problem, tile_size = self.problem, self.items * THREADS
        defines = (
            rank_defines(self.items, DIGITS) | problem.key_defines | flags | {"FEW_TILES": self.few_tiles}
        )
        window_tiles = self.tiles if self.size <= self.capacity else self.capacity // tile_size
        for first, last in spans(self.tiles, window_tiles):
            start, stop = first * tile_size, min(last * tile_size, self.size)
            read: dict[str, Any] = {
                name: self.schedule.window(at, start, stop) for name, at in sources.items()
            }
            params = {
                "row_length": problem.length,
                "row_tiles": self.row_tiles,
                "first_tile": first,
                "source_start": read["keys"].start,
                "indices_start": read.get("indices", read["keys"]).start,
                **dict(zip(("result_start", "result_size", "result_skip"), goal, strict=True)),
                "flip": problem.flip,
                "shift": self.shift,
            }
            self.schedule.launch(
                "sort/long_rows.wgsl",
                entry_point,
                defines,
                last - first,
                params,
                name=f"sort {entry_point}",
                **read,
                **others,
            )
