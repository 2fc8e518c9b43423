"""Reading a result through a view without storing it: the view is applied to its operands instead."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

from metalwgsl.tensor.layout import Layout, Shape, dense_strides

MAX_CACHED_VIEWS = 1 << 14


class View(NamedTuple):
    """How a layout lies in a contiguous result."""

    # Whether each axis runs along one of the result's, as in a slice, a transpose or a broadcast. A
    # reshape that merges axes does not, and then only contiguous operands can follow it.
    separable: bool
    # If it is the whole result repeated along new axes: for each axis, whether it is one of those.
    spread: tuple[bool, ...] | None


@functools.lru_cache(MAX_CACHED_VIEWS)
def view_into(layout: Layout, result: Layout) -> View | None:
    """None if `layout` is the result's own, or if nothing is known of how they relate."""
    if layout is result or not result.whole or layout.dtype != result.dtype:
        return None
    kept = [(side, stride) for side, stride in zip(layout.shape, layout.strides, strict=True) if stride]
    is_spread = kept == list(zip(result.shape, result.strides, strict=True))
    return View(
        _steps(layout, result.shape) is not None,
        tuple(not stride for stride in layout.strides) if is_spread else None,
    )


def composed(path: Sequence[Layout]) -> tuple[int, Shape]:
    """The offset and strides of the last layout, as seen through the others. It takes the first's shape.

    Each layout is a view into a contiguous result that has the shape of the next.
    """
    *views, inner = path
    shape, offset, strides = inner.shape, inner.offset, inner.strides
    for view in reversed(views):
        if not any(strides):
            strides = (0,) * len(view.shape)
        elif strides == dense_strides(shape):
            offset, strides = offset + view.offset, view.strides
        else:
            found = _steps(view, shape)
            assert found is not None
            corner, steps = found
            offset += sum(index * stride for index, stride in zip(corner, strides, strict=True))
            strides = tuple([step * strides[axis] for axis, step in steps])
        shape = view.shape
    return offset, strides


def _steps(view: Layout, shape: Shape) -> tuple[list[int], list[tuple[int, int]]] | None:
    """The view's first index in the result, and for each of its axes the result's axis and the step on it."""
    units = dense_strides(shape) or (1,)
    sides = shape or (1,)
    corner = [view.offset // unit % side for unit, side in zip(units, sides, strict=True)]
    lowest, highest, steps = corner.copy(), corner.copy(), []
    for side, stride in zip(view.shape, view.strides, strict=True):
        axis = next(axis for axis, unit in enumerate(units) if stride % unit == 0)
        step = stride // units[axis]
        (lowest if step < 0 else highest)[axis] += (side - 1) * step
        steps.append((axis, step))
    inside = all(low >= 0 and high < side for low, high, side in zip(lowest, highest, sides, strict=True))
    return (corner, steps) if inside else None
