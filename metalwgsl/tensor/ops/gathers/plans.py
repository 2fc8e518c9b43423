"""The launches that pick elements by index. No device code."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable
from typing import Any, Literal

from metalwgsl.errors import ShapeError
from metalwgsl.runtime.commands import WORD_BYTES
from metalwgsl.tensor.dtypes import UINT32, WGSL_TYPES
from metalwgsl.tensor.layout import Layout, Shape, broadcast, broadcast_shapes, coalesce, span_of
from metalwgsl.tensor.ops.gathers.indices import IndexRangeError
from metalwgsl.tensor.planning.dispatch import ceil_div
from metalwgsl.tensor.scheduling.schedule import THREADS, Region, Schedule, require_countable
from metalwgsl.tensor.scheduling.splitting import spans
from metalwgsl.tensor.windows import window_capacity

# Loads in flight for each invocation. Narrow elements have several to a word already.
WORDS_PER_THREAD = 4
FAULT_WORDS = 3

# What becomes of an index that is out of range.
Strays = Literal["report", "clip", "trust"]


def plan_gather(
    schedule: Schedule, axis: int, by_line: bool, strays: Strays, source: Layout, indices: Layout
) -> None:
    """Give the result of `take`, or of `take_along_axis` if `by_line`, and then any `fault` to report."""
    firsts, picks = (_align_lines if by_line else align_slices)(source, indices, axis)
    result = schedule.result("result", firsts.shape, source.dtype)
    if not firsts.size:
        return
    if not source.shape[axis]:
        raise IndexRangeError(f"Axis {axis} of shape {source.shape} is empty, so no index is in range.")
    require_countable(max(firsts.size, source.extent, indices.extent), "take")
    shape, (source_strides, index_strides) = coalesce(firsts.shape, firsts.strides, picks.strides)
    if not shape:
        shape, source_strides, index_strides = (1,), (0,), (0,)
    per_word = max(WORD_BYTES // source.dtype.itemsize, 1)
    items = WORDS_PER_THREAD if per_word == 1 else 1
    defines: dict[str, Hashable] = {"RANK": len(shape), "ITEMS": items, "BYTES": source.dtype.itemsize}
    defines |= {"INDEX": WGSL_TYPES[indices.dtype], "STRAYS": strays}
    fault = {}
    if strays == "report":
        fault["fault"] = schedule.zeroed(schedule.result("fault", (FAULT_WORDS,), UINT32), FAULT_WORDS)

    picked, capacity = (
        (source.shape[axis], source.strides[axis]),
        window_capacity(schedule.limits, source.dtype),
    )
    # An invocation writes whole words, so the result is cut into runs of memory and not into blocks.
    for start, stop in spans(firsts.size, capacity):
        written = schedule.window(result, start, stop)
        source_span = _span(shape, source_strides, source.offset, start, stop, picked)
        index_span = _span(shape, index_strides, indices.offset, start, stop)
        pairs = itertools.product(
            spans(source_span[1], capacity, source_span[0]),
            spans(index_span[1], window_capacity(schedule.limits, indices.dtype), index_span[0]),
        )
        for number, (source_part, index_part) in enumerate(pairs):
            read = schedule.window(Region("source", source.dtype), *source_part)
            listed = schedule.window(Region("indices", indices.dtype), *index_part)
            params = {
                "axes": [(*each, 0) for each in zip(shape, source_strides, index_strides, strict=True)],
                "start": start,
                "size": stop - start,
                "result_skip": (start - written.start) // per_word,
                "source_first": source.offset - read.start,
                "source_size": source_part[1] - read.start,
                "index_first": indices.offset - listed.start,
                "index_size": index_part[1] - listed.start,
                "picked_side": picked[0],
                "picked_stride": picked[1],
                "merges": number > 0,
            }
            workgroups = ceil_div(stop - start, THREADS * items * per_word)
            windows: dict[str, Any] = {"source": read, "indices": listed, "result": written, **fault}
            schedule.launch("indexing/gather.wgsl", "gather", defines, workgroups, params, **windows)


def align_slices(x: Layout, indices: Layout, axis: int) -> tuple[Layout, Layout]:
    """For each element of `take`'s result: where it would lie at index 0, and where its index lies."""
    shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    source_strides = (*x.strides[:axis], *[0] * len(indices.shape), *x.strides[axis + 1 :])
    index_strides = (*[0] * axis, *indices.strides, *[0] * (len(x.shape) - axis - 1))
    return x.restrided(shape, source_strides), indices.restrided(shape, index_strides)


def _align_lines(x: Layout, indices: Layout, axis: int) -> tuple[Layout, Layout]:
    first = x.restrided((*x.shape[:axis], 1, *x.shape[axis + 1 :]), x.strides)
    agree = len(indices.shape) == len(x.shape) and all(
        a == b or 1 in (a, b) for a, b in zip(first.shape, indices.shape, strict=True)
    )
    if not agree:
        raise ShapeError(
            f"take_along_axis: indices of shape {indices.shape} do not suit shape {x.shape}. They need as "
            f"many axes, and all but axis {axis} must broadcast. For one list of indices, use mw.take."
        )
    shape = broadcast_shapes("take_along_axis", first.shape, indices.shape)
    return broadcast(first, shape, "take_along_axis"), broadcast(indices, shape, "take_along_axis")


def _span(
    shape: Shape, strides: Shape, offset: int, start: int, stop: int, picked: tuple[int, int] = (1, 0)
) -> tuple[int, int]:
    """Bounds on the places that the result's elements from `start` to `stop` may read."""
    slab = math.prod(shape[1:])
    first, last = start // slab, ceil_div(stop, slab)
    return span_of((last - first, *shape[1:], picked[0]), (*strides, picked[1]), offset + first * strides[0])
