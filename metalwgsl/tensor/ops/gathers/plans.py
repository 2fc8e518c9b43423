"""The launches that pick elements by index. No device code."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

from metalwgsl.runtime.capabilities import Limits
from metalwgsl.runtime.commands import WORD_BYTES
from metalwgsl.tensor.dtypes import UINT32, WGSL_TYPES
from metalwgsl.tensor.layout import Layout, Shape, coalesce, span_of
from metalwgsl.tensor.planning.dispatch import ceil_div
from metalwgsl.tensor.schedule import THREADS, Region, Schedule, require_countable, spans
from metalwgsl.tensor.windows import window_capacity

# Loads in flight for each invocation. Narrow elements have several to a word already.
WORDS_PER_THREAD = 4
FAULT_WORDS = 3


class Gather(NamedTuple):
    """Both layouts have the result's shape. `source` is where each element would come from at index 0."""

    source: Layout
    indices: Layout
    picked_side: int
    picked_stride: int
    clip: bool


def plan_gather(gather: Gather, limits: Limits) -> Schedule:
    """The launches over the allocations `source`, `indices`, `result` and, unless it clips, `fault`."""
    source, indices = gather.source, gather.indices
    require_countable(max(source.size, source.extent, indices.extent), "take")
    shape, (source_strides, index_strides) = coalesce(source.shape, source.strides, indices.strides)
    if not shape:
        shape, source_strides, index_strides = (1,), (0,), (0,)
    axes = [word for axis in zip(shape, source_strides, index_strides, strict=True) for word in (*axis, 0)]
    per_word = max(WORD_BYTES // source.dtype.itemsize, 1)
    items = WORDS_PER_THREAD if per_word == 1 else 1
    defines = {"RANK": len(shape), "ITEMS": items, "BYTES": source.dtype.itemsize}
    flags = {"INDEX": WGSL_TYPES[indices.dtype], "CLIP": gather.clip}

    schedule = Schedule(limits)
    fault = {} if gather.clip else {"fault": schedule.zeroed(Region("fault", UINT32), FAULT_WORDS)}
    picked = gather.picked_side, gather.picked_stride
    for start, stop in spans(source.size, window_capacity(limits, source.dtype)):
        written = schedule.window(Region("result", source.dtype), start, stop)
        source_span = _span(shape, source_strides, source.offset, start, stop, picked)
        index_span = _span(shape, index_strides, indices.offset, start, stop)
        pairs = itertools.product(
            spans(source_span[1], window_capacity(limits, source.dtype), source_span[0]),
            spans(index_span[1], window_capacity(limits, indices.dtype), index_span[0]),
        )
        for number, (source_part, index_part) in enumerate(pairs):
            read = schedule.window(Region("source", source.dtype), *source_part)
            picks = schedule.window(Region("indices", indices.dtype), *index_part)
            params = (
                *axes,
                *(start, stop - start, (start - written.start) // per_word),
                *(source.offset - read.start, source_part[1] - read.start),
                *(indices.offset - picks.start, index_part[1] - picks.start),
                *(*picked, number > 0),
            )
            workgroups = ceil_div(stop - start, THREADS * items * per_word)
            windows = {"source": read, "indices": picks, "result": written, **fault}
            schedule.launch("gather.wgsl", "gather", defines | flags, workgroups, params, **windows)
    return schedule


def _span(
    shape: Shape, strides: Shape, offset: int, start: int, stop: int, picked: tuple[int, int] = (1, 0)
) -> tuple[int, int]:
    """Bounds on the places that the result's elements from `start` to `stop` may read."""
    slab = math.prod(shape[1:])
    first, last = start // slab, ceil_div(stop, slab)
    return span_of((last - first, *shape[1:], picked[0]), (*strides, picked[1]), offset + first * strides[0])
