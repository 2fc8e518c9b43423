"""The launches that list a mask's positions, and that search a sorted list. No device code."""

from __future__ import annotations

from typing import Any

from metalwgsl.tensor.dtypes import BOOL, INT32, UINT32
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
# Searches in flight for each invocation.
SEARCH_ITEMS = 4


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
                "indexing/compact.wgsl", "list", {}, last - first, params, name="nonzero", **windows
            )


def plan_search(schedule: Schedule, right: bool, keys: Layout, values: Layout) -> None:
    """Count the keys before each value. Both are contiguous and of one dtype, and the keys fit a binding."""
    dtype, result = keys.dtype, schedule.result("result", values.shape, INT32)
    defines = {"FLOAT": dtype.kind == "f", "WIDE": dtype.itemsize == 8, "RIGHT": right, "ITEMS": SEARCH_ITEMS}
    listed = schedule.window(Region("keys", dtype, keys.offset), 0, keys.size)
    for start, stop in spans(values.size, window_capacity(schedule.limits, dtype)):
        read = schedule.window(Region("values", dtype, values.offset), start, stop)
        written = schedule.window(result, start, stop)
        params = {
            "size": stop - start,
            "length": keys.size,
            "keys_skip": -listed.start,
            "values_skip": start - read.start,
            "result_skip": start - written.start,
            "flip": (dtype.kind == "i") << 31,
        }
        workgroups = ceil_div(stop - start, THREADS * SEARCH_ITEMS)
        windows: dict[str, Any] = {"keys": listed, "values": read, "result": written}
        schedule.launch(
            "indexing/search.wgsl", "search", defines, workgroups, params, name="searchsorted", **windows
        )
