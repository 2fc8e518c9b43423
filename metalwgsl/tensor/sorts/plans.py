"""The launches of a sort of the rows of a matrix of 32-bit keys. No device code."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from metalwgsl.backends.capabilities import Capabilities, Limits
from metalwgsl.tensor.dtypes import UINT32
from metalwgsl.tensor.planning.dispatch import ceil_div
from metalwgsl.tensor.scans import plans as scans
from metalwgsl.tensor.schedule import THREADS, Region, Schedule, Window, require_countable, spans
from metalwgsl.tensor.windows import window_capacity

KEY_BITS = 32
DIGIT_BITS = 8
DIGITS = 1 << DIGIT_BITS
# sort/rank.wgsl has a counter for each digit in each of its 16 teams.
COUNTER_WORDS = 16 * DIGITS
# Up to this length, counting the smaller keys is less work than the passes of a radix sort.
MAX_TINY_ROW = 64
MAX_INDEX = (1 << 31) - 1
BALLOT = False


class SortTuning(NamedTuple):
    """Each count is of the keys that one invocation takes."""

    short_items: tuple[int, ...]  # to choose from by the row's length, in increasing order
    long_items: int
    long_items_with_indices: int
    scan: scans.ScanTuning


GPU_TUNING = SortTuning((8, 12, 16, 32), 16, 16, scans.GPU_TUNING)
# A CPU compiles long shaders slowly.
SOFTWARE_TUNING = SortTuning((4,), 8, 8, scans.SOFTWARE_TUNING)


class SortProblem(NamedTuple):
    rows: int
    length: int
    keys: Region
    result: Region
    descending: bool
    wants_indices: bool  # in place of the keys

    @property
    def flip(self) -> int:
        """The bits to invert, for keys to compare as unsigned numbers in ascending order."""
        sign = 0x80000000 if self.keys.dtype.kind == "i" else 0
        return sign ^ (0xFFFFFFFF if self.descending else 0)

    @property
    def key_defines(self) -> dict[str, Hashable]:
        return {"FLOAT": self.keys.dtype.kind == "f"}


def tuning_for(capabilities: Capabilities) -> SortTuning:
    return SOFTWARE_TUNING if capabilities.device_type == "software" else GPU_TUNING


def plan_sort(problem: SortProblem, limits: Limits, tuning: SortTuning) -> Schedule:
    """Choose the kernel that keeps a row nearest to the cores."""
    schedule = Schedule(limits)
    length = problem.length
    most_items = limits.max_workgroup_memory // UINT32.itemsize // THREADS
    fitting = [items for items in tuning.short_items if length <= items * THREADS and items <= most_items]
    if length <= MAX_TINY_ROW:
        _sort_within_tiles(schedule, problem, "tiny_rows", {}, THREADS // length)
    elif fitting:
        items = min(fitting, key=lambda items: _cost_of_a_row(items, problem))
        _sort_within_tiles(schedule, problem, "short_rows", _rank_defines(items), items * THREADS // length)
    else:
        wanted = tuning.long_items_with_indices if problem.wants_indices else tuning.long_items
        _sort_long_rows(schedule, problem, min(wanted, most_items - 1), tuning.scan)
    return schedule


def _cost_of_a_row(items: int, problem: SortProblem) -> float:
    """The unused part of a tile costs like the rest, and several rows in it cost a pass more."""
    rows = min(items * THREADS // problem.length, problem.rows)
    return items * (KEY_BITS // DIGIT_BITS + (rows > 1)) / rows


def _rank_defines(items: int, spare_words: int = 0) -> dict[str, Hashable]:
    return {
        "BALLOT": BALLOT,
        "ITEMS": items,
        "SCRATCH_WORDS": max(COUNTER_WORDS, items * THREADS + spare_words),
    }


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
        params = size, problem.length, tile_size, start - read.start, start - written.start, problem.flip
        tiles = ceil_div(size, tile_size)
        schedule.launch(
            f"sort/{name}.wgsl", f"sort_{name}", defines, tiles, params, keys=read, result=written
        )


class _Pass(NamedTuple):
    """What one pass reads and writes, by the names of sort/long_rows.wgsl's bindings."""

    shift: int
    sources: dict[str, Region]
    results: dict[str, Region]


def _sort_long_rows(schedule: Schedule, problem: SortProblem, items: int, scan: scans.ScanTuning) -> None:
    capacity = window_capacity(schedule.limits, UINT32)
    require_countable(
        problem.length, "sort, along one axis,", min(MAX_INDEX, capacity // DIGITS * items * THREADS)
    )
    for one_pass in _passes(schedule, problem):
        for first, last in spans(problem.rows, max(capacity // problem.length, 1)):
            sources, results = (
                {name: region.shifted(first * problem.length) for name, region in regions.items()}
                for regions in (one_pass.sources, one_pass.results)
            )
            batch = problem._replace(rows=last - first)
            _add_pass(schedule, batch, _Pass(one_pass.shift, sources, results), items, scan)


def _passes(schedule: Schedule, problem: SortProblem) -> list[_Pass]:
    """The passes alternate between two sets of buffers, and the last one writes to the result."""
    size = problem.rows * problem.length
    odd = {"keys": schedule.scratch("odd keys", size)}
    even, last = {"keys": problem.result}, {"keys": problem.result}
    if problem.wants_indices:
        odd["indices"] = schedule.scratch("odd indices", size)
        even = {"keys": schedule.scratch("even keys", size), "indices": problem.result}
        last = {"indices": problem.result}
    stages = {"keys": problem.keys}, odd, even, odd, last
    return [
        _Pass(shift, sources, {f"sorted_{name}": region for name, region in results.items()})
        for shift, sources, results in zip(
            range(0, KEY_BITS, DIGIT_BITS), stages[:-1], stages[1:], strict=True
        )
    ]


def _add_pass(
    schedule: Schedule, problem: SortProblem, one_pass: _Pass, items: int, scan: scans.ScanTuning
) -> None:
    """Add a pass over rows that fit one binding together, or over one row that does not."""
    tile_size, size = items * THREADS, problem.rows * problem.length
    row_tiles = ceil_div(problem.length, tile_size)
    tiles = problem.rows * row_tiles
    capacity = window_capacity(schedule.limits, UINT32)
    counts, ends = (schedule.scratch(name, tiles * DIGITS) for name in ("counts", "ends"))
    defines = _rank_defines(items, DIGITS) | problem.key_defines

    def launch(entry_point: str, flags: dict[str, Hashable], goal: tuple[int, int], **fixed: Window) -> None:
        sources = one_pass.sources if flags else {"keys": one_pass.sources["keys"]}
        skip = goal[0] - list(fixed.values())[-1].start
        for first, last in spans(tiles, tiles if size <= capacity else capacity // tile_size):
            start, stop = first * tile_size, min(last * tile_size, size)
            read = {name: schedule.window(region, start, stop) for name, region in sources.items()}
            starts = read["keys"].start, read.get("indices", read["keys"]).start
            params = problem.length, row_tiles, first, *starts, goal[0], goal[1] - goal[0], skip
            schedule.launch(
                "sort/long_rows.wgsl",
                entry_point,
                defines | flags,
                last - first,
                (*params, problem.flip, one_pass.shift),
                **read,
                **fixed,
            )

    launch("count", {}, (0, 0), counts=schedule.window(counts, 0, tiles * DIGITS))
    scans.scan_rows(schedule, counts, ends, (problem.rows, row_tiles * DIGITS), scan)
    flags: dict[str, Hashable] = {
        "READS_INDICES": "indices" in one_pass.sources,
        "WRITES_KEYS": "sorted_keys" in one_pass.results,
        "WRITES_INDICES": "sorted_indices" in one_pass.results,
    }
    for goal in spans(size, capacity):
        written = {name: schedule.window(region, *goal) for name, region in one_pass.results.items()}
        launch("scatter", flags, goal, ends=schedule.window(ends, 0, tiles * DIGITS), **written)


def plan_split(size: int, keys: Region, limits: Limits) -> Schedule:
    """Split 64-bit keys into the allocations `low` and `high`."""
    schedule = Schedule(limits)
    defines = {"FLOAT": keys.dtype.kind == "f"}
    for start, stop in spans(size, window_capacity(limits, keys.dtype)):
        read = schedule.window(keys, start, stop)
        words = {name: schedule.window(Region(name, UINT32), start, stop) for name in ("low", "high")}
        params = stop - start, start - read.start, start - words["low"].start
        workgroups = ceil_div(stop - start, THREADS)
        schedule.launch("sort/wide_keys.wgsl", "split_keys", defines, workgroups, params, keys=read, **words)
    return schedule
