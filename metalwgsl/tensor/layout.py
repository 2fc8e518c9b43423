"""Where a tensor's elements lie in its allocation, and the views that need no copy. No device code."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from metalwgsl.errors import DTypeError, ShapeError
from metalwgsl.tensor.dtypes import DType

Shape = tuple[int, ...]

MAX_CACHED_LAYOUTS = 1 << 14
MAX_DIMENSIONS = 64  # NumPy's limit, so that every tensor can be read
FLAGS = (int, np.bool_, np.integer)


class AxisRangeError(ShapeError, IndexError):
    """An axis that the tensor lacks. To NumPy and the standard that is an IndexError too."""


class NotAFlagError(DTypeError):
    """`keepdims` got what NumPy takes in its place, as in `sum(x, 0, float)`."""


class Layout:
    """Counts are in elements, and strides may be zero or negative.

    It is hashed by identity, which makes it a cheap key for plans. `strided` and `dense` give the same
    object for the same arguments, so get one from them.
    """

    __slots__ = (
        "_squeezed", "contiguous", "dtype", "extent", "nbytes", "offset", "outline", "repeats", "shape",
        "size", "strides", "whole",
    )  # fmt: skip

    def __init__(self, shape: Shape, dtype: DType, strides: Shape, offset: int, extent: int) -> None:
        if len(shape) > MAX_DIMENSIONS:
            raise ShapeError(f"A Tensor has at most {MAX_DIMENSIONS} axes, but this one has {len(shape)}.")
        self.shape = shape
        self.dtype = dtype
        self.size = size = math.prod(shape)
        self.nbytes = size * dtype.itemsize
        self.offset = offset if size else 0
        self.extent = extent  # the elements in the whole allocation
        self.strides = packed = dense_strides(shape)
        self.contiguous = True
        self.repeats = False  # whether it is a broadcast, in which several indices name one element
        if size and strides != packed:
            for side, stride, wanted in zip(shape, strides, packed, strict=True):
                if side != 1 and stride != wanted:
                    self.strides, self.contiguous = strides, False
                    self.repeats = self.repeats or not stride
        self.whole = self.contiguous and size == extent  # whether it is all of its allocation, in order
        self.outline = len(shape), dtype, self.contiguous, self.repeats, self.whole  # all but its numbers
        self._squeezed: Layout | None = None

    @property
    def span(self) -> tuple[int, int]:
        """The lowest element's place in the allocation, and one past the highest's."""
        return span_of(self.shape, self.strides, self.offset) if self.size else (0, 0)

    @property
    def squeezed(self) -> Layout:
        """The same without its axes of length 1."""
        if 1 not in self.shape:
            return self
        if self._squeezed is None:
            axes = [axis for axis, side in enumerate(self.shape) if side != 1]
            self._squeezed = permuted(self, axes)
        return self._squeezed

    def restrided(self, shape: Sequence[int], strides: Sequence[int], shift: int = 0) -> Layout:
        """Another view of the allocation, which starts `shift` elements after this one."""
        arguments = tuple(shape), self.dtype, tuple(strides), self.offset + shift, self.extent
        try:
            return strided(*arguments)
        except TypeError:  # A planner is being traced, and its symbols stay out of the cache.
            return Layout(*arguments)

    def __repr__(self) -> str:
        return f"Layout({self.shape}, {self.dtype}, strides={self.strides}, offset={self.offset})"


strided = functools.lru_cache(MAX_CACHED_LAYOUTS)(Layout)


@functools.lru_cache(MAX_CACHED_LAYOUTS)
def dense(shape: Shape, dtype: DType) -> Layout:
    """The layout of a new tensor."""
    return strided(shape, dtype, dense_strides(shape), 0, math.prod(shape))


def dense_strides(shape: Sequence[int]) -> Shape:
    strides: Shape = ()
    step = 1
    for side in shape[::-1]:
        strides = (step, *strides)
        step *= side or 1
    return strides


def span_of(shape: Sequence[int], strides: Sequence[int], offset: int) -> tuple[int, int]:
    reaches = [(side - 1) * stride for side, stride in zip(shape, strides, strict=True)]
    return offset + sum(r for r in reaches if r < 0), offset + sum(r for r in reaches if r > 0) + 1


def as_axis(axis: Any, shape: Shape, operation: str, ndim: int | None = None) -> int:
    """An axis of `shape` counted from the front. Give `ndim` if it counts the result's axes instead."""
    ndim = len(shape) if ndim is None else ndim
    if isinstance(axis, bool | np.bool_) or not hasattr(axis, "__index__"):
        raise ShapeError(f"{operation}: an axis is a whole number, but got {axis!r} for shape {shape}.")
    index = operator.index(axis)
    if not -ndim <= index < ndim:
        advice = f"Pass one from {-ndim} to {ndim - 1}." if ndim else "It has no axes."
        raise AxisRangeError(f"{operation}: axis {index} is out of range for shape {shape}. {advice}")
    return index % ndim


def as_axes(axes: Any, shape: Shape, operation: str, ndim: int | None = None) -> tuple[int, ...]:
    """One axis, several, or all for None, in the order given."""
    if axes is None:
        return tuple(range(len(shape)))
    given = axes if isinstance(axes, tuple | list | range) or getattr(axes, "ndim", None) else [axes]
    found = tuple(as_axis(axis, shape, operation, ndim) for axis in given)
    if len(set(found)) < len(found):
        raise ShapeError(f"{operation}: the axes {tuple(given)} of shape {shape} name one axis twice.")
    return found


def as_keepdims(value: Any, operation: str) -> bool:
    if value is None or isinstance(value, FLAGS):
        return bool(value)
    raise NotAFlagError(f"{operation}: `keepdims` is True or False, but got {value!r:.60}.")


def broadcast_shapes(operation: str, *shapes: Shape) -> Shape:
    if shapes and shapes.count(shapes[0]) == len(shapes):
        return shapes[0]
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, side in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = side
            elif side not in (1, result[axis]):
                raise ShapeError(
                    f"{operation}: the shapes {' and '.join(map(str, shapes))} do not broadcast. "
                    "Counted from the last axis, sides must be equal or 1."
                )
    return tuple(result)


def broadcast(layout: Layout, shape: Shape, operation: str) -> Layout:
    if layout.shape == shape:
        return layout
    added = len(shape) - len(layout.shape)
    if added < 0 or any(
        side not in (1, goal) for side, goal in zip(layout.shape, shape[added:], strict=True)
    ):
        raise ShapeError(
            f"{operation}: shape {layout.shape} does not broadcast to shape {shape}. "
            "Counted from the last axis, each side must be equal to the target's or 1."
        )
    kept = [0 if side == 1 else stride for side, stride in zip(layout.shape, layout.strides, strict=True)]
    return layout.restrided(shape, [0] * added + kept)


def permuted(layout: Layout, axes: Sequence[int]) -> Layout:
    return layout.restrided([layout.shape[axis] for axis in axes], [layout.strides[axis] for axis in axes])


def coalesce(shape: Sequence[int], *strides: Sequence[int]) -> tuple[Shape, list[Shape]]:
    """The same walk over each set of strides, in as few axes as possible. Sides of 1 are dropped."""
    sides: list[int] = []
    steps: list[list[int]] = []
    for side, *column in zip(shape, *strides, strict=True):
        if side == 1:
            continue
        if sides and all(outer == inner * side for outer, inner in zip(steps[-1], column, strict=True)):
            sides[-1] *= side
            steps[-1] = column
        else:
            sides.append(side)
            steps.append(column)
    return tuple(sides), [tuple(column[index] for column in steps) for index in range(len(strides))]


def reshape_target(layout: Layout, shape: Any, operation: str) -> Shape:
    """`shape` checked against the size, with a side of -1 worked out."""
    try:
        sides = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
    except TypeError:
        raise ShapeError(f"{operation}: a shape is a tuple of whole numbers, but got {shape!r}.") from None
    known = math.prod(side for side in sides if side != -1)
    result = sides
    if sides.count(-1) == 1 and known > 0:
        result = tuple(layout.size // known if side == -1 else side for side in sides)
    if any(side < 0 for side in result) or math.prod(result) != layout.size:
        raise ShapeError(
            f"{operation}: shape {layout.shape} has {layout.size} elements, which do not make shape {sides}. "
            "Keep the size; one side may be -1."
        )
    return result


@functools.lru_cache(MAX_CACHED_LAYOUTS)
def reshaped_by_integers(layout: Layout, sides: Shape) -> Layout | None:
    return reshaped(layout, reshape_target(layout, sides, "reshape"))


def reshaped(layout: Layout, shape: Shape) -> Layout | None:
    """The same elements in the same order under another shape, if strides can express that."""
    if layout.contiguous:
        return layout.restrided(shape, dense_strides(shape))
    sides, (steps,) = coalesce(layout.shape, layout.strides)
    runs = list(zip(sides, steps, strict=True))
    strides, left, step = [], 1, 1
    for side in reversed(shape):
        if left == 1 and side > 1:
            left, step = runs.pop()
        if left % side:
            return None
        strides.append(step)
        left, step = left // side, step * side
    return layout.restrided(shape, strides[::-1])


def indexed(layout: Layout, key: Sequence[Any]) -> Layout:
    """Basic indexing, by integers, slices, None and an ellipsis."""
    sides, steps = layout.shape, layout.strides
    ellipses = named = 0
    for part in key:
        if part is Ellipsis:
            ellipses += 1
        elif part is not None:
            named += 1
    if ellipses > 1:
        raise IndexError("An index may have only one ellipsis (...).")
    if named > len(sides):
        raise IndexError(f"Too many indices for shape {sides}: got {named}.")
    shape: Shape = ()
    strides: Shape = ()
    shift = axis = 0
    for part in key:
        if type(part) is slice:
            chosen, stride = range(sides[axis])[part], steps[axis]
            shape += (len(chosen),)
            strides += (stride * chosen.step if len(chosen) > 1 else stride,)
            shift += stride * chosen.start
            axis += 1
        elif part is None:
            shape, strides = (*shape, 1), (*strides, 0)
        elif part is Ellipsis:
            stop = axis + len(sides) - named
            shape, strides, axis = shape + sides[axis:stop], strides + steps[axis:stop], stop
        elif -sides[axis] <= (index := operator.index(part)) < sides[axis]:
            shift += steps[axis] * (index % sides[axis])
            axis += 1
        else:
            raise IndexError(f"Index {index} is out of range for axis {axis} of shape {sides}.")
    return layout.restrided(shape + sides[axis:], strides + steps[axis:], shift)


def reinterpreted(layout: Layout, dtype: DType) -> Layout:
    """The same bytes as another type, by NumPy's rules."""
    old, new = layout.dtype.itemsize, dtype.itemsize
    if old == new:
        return strided(layout.shape, dtype, layout.strides, layout.offset, layout.extent)
    if not layout.shape or not (layout.contiguous or layout.shape[-1] == 1 or layout.strides[-1] == 1):
        raise ShapeError(
            f"view: {dtype} is not the size of {layout.dtype}, so the tensor needs a last axis that is "
            "contiguous. Use reshape or copy first."
        )
    counts = (layout.shape[-1], layout.offset, *layout.strides[:-1])
    if any(count * old % new for count in counts):
        raise ShapeError(
            f"view: the rows of this {layout.dtype} tensor of shape {layout.shape} do not start and end on "
            f"whole {dtype} elements. Copy it, with a last axis that is a multiple of {new} bytes."
        )
    length, offset, *strides = (count * old // new for count in counts)
    extent = -(-layout.extent * old // new)
    return strided((*layout.shape[:-1], length), dtype, (*strides, 1), offset, extent)
