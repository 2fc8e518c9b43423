"""The launches of a cumulative sum. No device code."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

from metalwgsl.runtime.capabilities import Capabilities, Limits
from metalwgsl.runtime.commands import WORD_BYTES
from metalwgsl.tensor.dtypes import WGSL_TYPES, DType
from metalwgsl.tensor.layout import Layout
from metalwgsl.tensor.planning.access import VECTOR_WIDTH
from metalwgsl.tensor.planning.dispatch import ceil_div
from metalwgsl.tensor.scheduling.schedule import THREADS, Region, Schedule, Window, require_countable
from metalwgsl.tensor.scheduling.splitting import spans
from metalwgsl.tensor.windows import window_capacity

# Rows up to this share of a tile are packed whole, which wastes some of it but spares the look-back.
PACKED_ROWS_PER_TILE = 4
# With fewer tiles than this, smaller ones spread the work over more of the device. No API gives the count of
# cores, so this suits a large GPU: four tiles for each of 128. A smaller GPU keeps the small tiles, which are
# somewhat slower once it is full, up to the same size.
MIN_LARGE_TILES = 512
SMALL_TILE_ITEMS = 3
# One workgroup should load its tile while another on the same core waits for its carry.
RESIDENT_WORKGROUPS = 2
TREE_BITS_PER_WORD = 31

# A column is split into chunks of this size, unless it is short or the columns alone fill the device.
# FILLING_COLUMNS fill a large GPU. A smaller one fills sooner, and so reads some inputs twice without need.
CHUNK_SIZE = 64
MAX_SERIAL_LENGTH = 1024
FILLING_COLUMNS = 1 << 17
COLUMN_BATCH = 8


class ScanTuning(NamedTuple):
    items: int  # the most vectors for one invocation
    fan_in_bits: int  # from 4 to 8
    max_polls: int


GPU_TUNING = ScanTuning(items=21, fan_in_bits=5, max_polls=256)
# A CPU compiles long shaders slowly, and Mesa 22 cuts an invocation's loops short after 65,535 passes in all.
SOFTWARE_TUNING = ScanTuning(items=3, fan_in_bits=4, max_polls=4)


def tuning_for(capabilities: Capabilities) -> ScanTuning:
    return SOFTWARE_TUNING if capabilities.device_type == "software" else GPU_TUNING


def plan_scan(schedule: Schedule, axis: int, initial: bool, product: bool, source: Layout) -> None:
    """Give the running sums or products along an axis of a contiguous tensor, which is not empty."""
    before, length, after = source.shape[:axis], source.shape[axis], source.shape[axis + 1 :]
    outer, inner = math.prod(before), math.prod(after)
    read = Region("source", source.dtype, source.offset)
    result = schedule.result("result", (*before, length + initial, *after), source.dtype)
    if inner == 1:
        scan_rows(schedule, read, result, (outer, length), initial, product)
        return
    slab, result_slab = length * inner, (length + initial) * inner
    for first, last in spans(outer, window_capacity(schedule.limits, source.dtype) // result_slab):
        parts = read.shifted(first * slab), result.shifted(first * result_slab)
        _scan_slabs(schedule, *parts, (last - first, length, inner), initial, product)


def tile_items(size: int, dtype: DType, limits: Limits, tuning: ScanTuning) -> int:
    """The vectors for each invocation of scan/rows.wgsl. It is odd."""
    spare = THREADS + (1 << tuning.fan_in_bits) + 16  # the run sums, the siblings and a few flags
    fitting = (limits.max_workgroup_memory // RESIDENT_WORKGROUPS // dtype.itemsize - spare) // THREADS
    items = min(tuning.items * WORD_BYTES // dtype.itemsize, fitting)
    vectors = size / (THREADS * VECTOR_WIDTH)
    if vectors <= SMALL_TILE_ITEMS or 1 < vectors / items < MIN_LARGE_TILES:
        items = min(items, SMALL_TILE_ITEMS)
    return (max(items, 1) - 1) | 1


def scan_rows(
    schedule: Schedule,
    source: Region,
    result: Region,
    shape: tuple[int, int],
    initial: bool = False,
    product: bool = False,
) -> None:
    """Add the launches that scan each row of a matrix, which is not empty."""
    tuning = tuning_for(schedule.capabilities)
    length = shape[1] + initial
    size = shape[0] * length
    require_countable(size, "cumulative_sum")
    items = tile_items(size, source.dtype, schedule.limits, tuning)
    tile_size = THREADS * items * VECTOR_WIDTH
    chained = False
    if size > tile_size:
        # A tile that starts a row also has to start a vector.
        period = length * next(rows for rows in (1, 2, VECTOR_WIDTH) if length * rows % VECTOR_WIDTH == 0)
        chained = period > tile_size // PACKED_ROWS_PER_TILE and tile_size % period > 0
        tile_size -= 0 if chained else tile_size % period
    tiles = ceil_div(size, tile_size)

    defines: dict[str, Hashable] = {
        "T": WGSL_TYPES[source.dtype],
        "PRODUCT": product,
        "ITEMS": items,
        "MANY_ROWS": shape[0] > 1,
        "ALIGNED": not (initial or size % VECTOR_WIDTH or source.offset % VECTOR_WIDTH),
        "INITIAL": initial,
    }
    tree: dict[str, Window] = {}
    if chained:
        words = ceil_div(8 * source.dtype.itemsize, TREE_BITS_PER_WORD)
        defines |= {"CHAINED": True, "WORDS": words}
        defines |= {"FAN_IN_BITS": tuning.fan_in_bits, "MAX_POLLS": tuning.max_polls}
        tree_size = words * tree_nodes(tiles, tuning.fan_in_bits)
        tree["tree"] = schedule.zeroed(schedule.scratch("tree", tree_size), tree_size)

    for first, last in spans(tiles, window_capacity(schedule.limits, source.dtype) // tile_size):
        start, stop = first * tile_size, min(last * tile_size, size)
        zeros_before = [ceil_div(position, length) * initial for position in (start, stop)]
        read = schedule.window(source, start - zeros_before[0], stop - zeros_before[1])
        written = schedule.window(result, start, stop)
        params = {
            "size": size,
            "row_length": length,
            "tile_size": tile_size,
            "first_tile": first,
            "tiles": tiles,
            "source_start": read.start,
            "result_start": written.start,
        }
        windows: dict[str, Any] = {"source": read, "result": written, **tree}
        schedule.launch("scan/rows.wgsl", "scan_rows", defines, last - first, params, **windows)


def tree_nodes(tiles: int, fan_in_bits: int) -> int:
    """The nodes of scan/look_back.wgsl's tree, with those that its ticket counter displaces."""
    nodes, shift = 1 << fan_in_bits, 0
    while tiles > 1 << shift:
        nodes, shift = nodes + tiles // (1 << shift) + 1, shift + fan_in_bits
    return nodes


def columns_fit(length: int, inner: int, dtype: DType, limits: Limits) -> bool:
    """Whether `plan_scan` can bind a slab of the result."""
    return inner == 1 or (length + 1) * inner <= window_capacity(limits, dtype)


def _scan_slabs(
    schedule: Schedule,
    source: Region,
    result: Region,
    shape: tuple[int, int, int],
    initial: bool,
    product: bool,
    level: int = 0,
) -> None:
    outer, length, inner = shape
    serial = length <= (MAX_SERIAL_LENGTH if outer * inner >= FILLING_COLUMNS else 2 * CHUNK_SIZE)
    chunk_size = length if serial else CHUNK_SIZE
    chunks = ceil_div(length, chunk_size)
    threads = outer * chunks * inner
    read = schedule.window(source, 0, outer * length * inner)
    defines: dict[str, Hashable] = {"T": WGSL_TYPES[source.dtype], "PRODUCT": product, "BATCH": COLUMN_BATCH}

    def launch(entry_point: str, flags: dict[str, Hashable], **windows: Any) -> None:
        params = {
            "threads": threads,
            "length": length,
            "inner": inner,
            "chunk_size": chunk_size,
            "chunks": chunks,
            "source_skip": -read.start,
            "result_skip": -windows["result"].start,
        }
        workgroups = ceil_div(threads, THREADS)
        schedule.launch("scan/columns.wgsl", entry_point, defines | flags, workgroups, params, **windows)

    carried = {}
    if not serial:
        sums = schedule.scratch(f"sums {level}", threads, source.dtype)
        carries = schedule.scratch(f"carries {level}", threads, source.dtype)
        launch("sum_chunks", {}, source=read, result=schedule.window(sums, 0, threads))
        _scan_slabs(schedule, sums, carries, (outer, chunks, inner), False, product, level + 1)
        carried["carries"] = schedule.window(carries, 0, threads)
    written = schedule.window(result, 0, outer * (length + initial) * inner)
    launch("scan_chunks", {"INITIAL": initial, "CARRIED": not serial}, source=read, result=written, **carried)
