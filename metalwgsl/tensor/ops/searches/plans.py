"""The launches that list a mask's positions, and that search a sorted list. No device code."""

from __future__ import annotations

from typing import Any

from metalwgsl.runtime.capabilities import Limits
from metalwgsl.tensor.dtypes import BOOL, INT32, UINT32, DType
from metalwgsl.tensor.layout import Layout
from metalwgsl.tensor.ops.gathers.indices import MAX_INDEX
from metalwgsl.tensor.ops.scans.plans import scan_rows
from metalwgsl.tensor.planning.dispatch import ceil_div
from metalwgsl.tensor.scheduling.schedule import THREADS, Region, Schedule, require_countable
from metalwgsl.tensor.scheduling.splitting import spans
from metalwgsl.tensor.windows import window_capacity

# A mask is read as vectors of this many elements.
MASK_ALIGNMENT = 16
# Each invocation packs one word of bits.
MASK_TILE = 32 * THREADS
# With at most this many bits set in an average word, an invocation lists its own word's.
SPARSE_BITS = 3
# Searches in flight for each invocation.
SEARCH_ITEMS = 4
# A tree of the keys repays its launch from this many values on, if they are at least this share of the keys.
MIN_TREE_VALUES = 1 << 16
KEYS_PER_TREE_VALUE = 8
NODE_KEYS = 4


def plan_count(schedule: Schedule, mask: Layout) -> None:
    """Give a contiguous mask's `bits`, and for each tile the `ends`: how many are set up to its end."""
    require_countable(mask.size, "A mask", MAX_INDEX)
    tiles = ceil_div(mask.size, MASK_TILE)
    bits, ends = (
        schedule.result("bits", (tiles * THREADS,), UINT32),
        schedule.result("ends", (tiles,), UINT32),
    )
    counts = schedule.scratch("counts", tiles) if tiles > 1 else ends
    for first, last in spans(tiles, window_capacity(schedule.limits, BOOL) // MASK_TILE):
        start = first * MASK_TILE
        read = schedule.window(Region("mask", BOOL, mask.offset), start, min(last * MASK_TILE, mask.size))
        packed = schedule.window(bits, first * THREADS, last * THREADS)
        params = dict.fromkeys(("result_start", "result_size", "result_skip"), 0) | {
            "size": mask.size,
            "first_tile": first,
            "mask_skip": (start - read.start) // MASK_ALIGNMENT,
            "bits_skip": first * THREADS - packed.start,
        }
        windows: dict[str, Any] = {
            "mask": read,
            "packed": packed,
            "counts": schedule.window(counts, 0, tiles),
        }
        schedule.launch(
            "indexing/compact.wgsl", "pack", {}, last - first, params, name="count mask", **windows
        )
    if tiles > 1:
        scan_rows(schedule, counts, ends, (1, tiles))


def plan_list(schedule: Schedule, count: int, bits: Layout, ends: Layout) -> None:
    """Give the positions of the `count` bits that `plan_count` found."""
    result, capacity = schedule.result("result", (count,), INT32), window_capacity(schedule.limits, UINT32)
    defines = {"SPARSE": bool(count <= bits.size * SPARSE_BITS)}
    for start, stop in spans(count, capacity):
        written = schedule.window(result, start, stop)
        for first, last in spans(ends.size, capacity // THREADS):
            read = schedule.window(Region("bits", UINT32), first * THREADS, last * THREADS)
            params = {
                "first_tile": first,
                "bits_skip": first * THREADS - read.start,
                "result_start": start,
                "result_size": stop - start,
                "result_skip": start - written.start,
            }
            windows: dict[str, Any] = {
                "bits": read,
                "ends": schedule.window(Region("ends", UINT32), 0, ends.size),
                "result": written,
            }
            schedule.launch(
                "indexing/compact.wgsl", "list", defines, last - first, params, name="nonzero", **windows
            )


def most_keys(limits: Limits, dtype: DType) -> int:
    """The longest list that `plan_search` takes. Its tree is a third larger, and must fit a binding."""
    return window_capacity(limits, dtype) // 3 * 2


def plan_search(schedule: Schedule, right: bool, keys: Layout, values: Layout) -> None:
    """Count the keys before each value. Both are contiguous and of one dtype."""
    dtype, result = keys.dtype, schedule.result("result", values.shape, INT32)
    defines = {"FLOAT": dtype.kind == "f", "WIDE": dtype.itemsize == 8, "RIGHT": right, "ITEMS": SEARCH_ITEMS}
    listed = schedule.window(Region("keys", dtype, keys.offset), 0, keys.size)
    params = dict.fromkeys(("size", "values_skip", "result_skip", "height"), 0)
    params |= {"length": keys.size, "keys_skip": -listed.start, "flip": (dtype.kind == "i") << 31}

    def launch(entry_point: str, threads: int, params: dict[str, int], **windows: Any) -> None:
        workgroups = ceil_div(threads, THREADS)
        schedule.launch(
            "indexing/search.wgsl", entry_point, defines, workgroups, params, name="searchsorted", **windows
        )

    entry_point, searched = "bisect", {"keys": listed}
    if values.size >= MIN_TREE_VALUES and values.size * KEYS_PER_TREE_VALUE >= keys.size:
        levels = [ceil_div(keys.size, NODE_KEYS)]
        while levels[-1] > 1:
            levels.append(ceil_div(levels[-1], NODE_KEYS))
        size, params["height"] = sum(levels) * NODE_KEYS, len(levels)
        tree = schedule.window(schedule.scratch("tree", size, dtype), 0, size)
        launch("plant", sum(levels), params, keys=listed, planted=tree)
        entry_point, searched = "descend", {"tree": tree}
    for start, stop in spans(values.size, window_capacity(schedule.limits, dtype)):
        read = schedule.window(Region("values", dtype, values.offset), start, stop)
        written = schedule.window(result, start, stop)
        part = {"size": stop - start, "values_skip": start - read.start, "result_skip": start - written.start}
        launch(
            entry_point,
            ceil_div(stop - start, SEARCH_ITEMS),
            params | part,
            values=read,
            result=written,
            **searched,
        )
