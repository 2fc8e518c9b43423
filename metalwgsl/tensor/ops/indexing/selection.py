"""NumPy's rules for a subscript that holds arrays, which reduce any of them to indices along one axis."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from metalwgsl.errors import ShapeError
from metalwgsl.runtime.buffer import DeviceArray
from metalwgsl.tensor.dtypes import BOOL, INT32
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import Shape, broadcast_shapes, indexed, reshaped, span_of
from metalwgsl.tensor.ops.gathers.indices import (
    MAX_INDEX,
    IndexedAxis,
    IndexRangeError,
    Indices,
    as_indices,
    from_front,
    require_in_range,
)
from metalwgsl.tensor.ops.scatters.functions import Selection
from metalwgsl.tensor.ops.searches.functions import flatnonzero, unraveled
from metalwgsl.tensor.scheduling.running import common_device
from metalwgsl.tensor.scheduling.schedule import require_countable
from metalwgsl.tensor.tensor import Tensor

INDEXING = "indexing"
# Up to this many host indices are searched for duplicates, which spares the device that work.
MAX_SEARCHED_INDICES = 1 << 12


class Pick(NamedTuple):
    """An array of a subscript. A mask covers as many axes as it has."""

    array: Indices
    axis: int  # the first that it covers, in the view
    origin: IndexedAxis

    @property
    def is_mask(self) -> bool:
        return self.array.dtype == BOOL

    @property
    def axes(self) -> range:
        return range(self.axis, self.axis + (self.array.ndim if self.is_mask else 1))


class Subscript(NamedTuple):
    view: Tensor  # what the integers and slices leave
    picks: list[Pick]
    place: int  # where the picked axes go in the result


def is_basic(part: Any) -> bool:
    """Whether it is a part of a subscript that gives a view."""
    if (
        type(part) is int
        or _is_slice_like(part)
        or (isinstance(part, Integral) and not isinstance(part, bool))
    ):
        return True
    if isinstance(part, DeviceArray | np.ndarray | list | tuple | range | bool | np.bool_):
        return False
    if hasattr(part, "__index__"):
        return True
    raise IndexError(
        f"An index is made of integers, slices, None, `...` and arrays, but got {type(part).__name__}."
    )


def parse(tensor: Tensor, key: Sequence[Any]) -> Subscript:
    """Split a subscript into the view that it takes, and the arrays that pick from that view."""
    parts = [part if is_basic(part) else _as_array(tensor, part) for part in key]
    widths = [_axes_covered(part) for part in parts]
    basic: list[Any] = []
    picks: list[Pick] = []
    axis = kept = 0  # in the tensor, and in the view
    for part, width in zip(parts, widths, strict=True):
        if part is Ellipsis:
            width = tensor.ndim - sum(widths)
        if is_basic(part):
            basic.append(part)
            kept += max(width, part is None) * _is_slice_like(part)
        else:
            # A mask of no axes picks from a new axis of length 1.
            array = part if width else part.reshape(1)
            picks.append(Pick(array, kept, IndexedAxis(INDEXING, tensor.shape, axis)))
            basic += [slice(None)] * width or [None]
            kept += max(width, 1)
        axis += width
    view = Tensor(tensor._memory, indexed(tensor._layout, basic))
    for pick in picks:
        covered = view.shape[pick.axis : pick.axes.stop]
        if pick.is_mask and pick.array.shape != covered:
            if any(side not in (0, whole) for side, whole in zip(pick.array.shape, covered, strict=True)):
                raise IndexRangeError(
                    f"A mask of shape {pick.array.shape} does not match the sides {covered} that it covers, "
                    f"from axis {pick.origin.axis} of shape {tensor.shape}."
                )
            view = view[
                (*[slice(None)] * pick.axis, *map(slice, pick.array.shape))
            ]  # An empty side fits any.
    # Beside an array, an integer counts as one. If slices part them, the picked axes come first.
    advanced = [place for place, part in enumerate(parts) if not _is_slice_like(part)]
    return Subscript(view, picks, picks[0].axis if advanced[-1] - advanced[0] < len(advanced) else 0)


def select(subscript: Subscript, checks_alone: bool = True) -> Selection:
    """The picked axes as one, with indices along it that are in range, though they may be negative.

    Without `checks_alone`, a lone array of indices on the device is left for the caller to check.
    """
    view, picks, place = subscript
    axes = [axis for pick in picks for axis in pick.axes]
    sides, strides = [view.shape[axis] for axis in axes], [view._layout.strides[axis] for axis in axes]
    first = picks[0]
    if len(picks) == 1 and (line := reshaped(view._layout.restrided(sides, strides), (math.prod(sides),))):
        indices = first.array
        if first.is_mask:
            indices = (
                flatnonzero(indices) if isinstance(indices, Tensor) else np.flatnonzero(indices).astype(INT32)
            )
        elif not isinstance(indices, Tensor):
            indices = first.origin.from_front(indices)
        elif checks_alone:
            require_in_range([(indices, first.origin)])
        lines = _with_axis(view, axes, place, line.size, line.strides[0], 0)
        return _selection(lines, place, indices, first.is_mask, True)

    # One axis over the whole range of the picked ones, in steps that reach each of their elements.
    arrays = _each_axis(picks, view)
    step = math.gcd(*(stride for side, stride in zip(sides, strides, strict=True) if side > 1)) or 1
    low, high = span_of(sides, strides, 0) if all(sides) else (0, 0)
    side = (high - 1 - low) // step + 1
    require_countable(side, "Indexing by several arrays", MAX_INDEX)
    terms = [array * (stride // step) for array, stride in zip(arrays, strides, strict=True)]
    on_host = np.asarray(sum((term for term in terms if not isinstance(term, Tensor)), -low // step), INT32)
    on_device = [term for term in terms if isinstance(term, Tensor)]
    start: Any = int(on_host) if on_device and not on_host.ndim else on_host  # A number needs no upload.
    indices = functools.reduce(operator.add, on_device, start)
    lines = _with_axis(view, axes, place, side, step, low)
    return _selection(lines, place, indices, len(picks) == 1, side == math.prod(sides))


def _each_axis(picks: Sequence[Pick], view: Tensor) -> list[Indices]:
    """int32 indices for each picked axis, checked and counted from the front."""
    listed = [_unmasked(pick) if pick.is_mask else (pick.array,) for pick in picks]
    try:
        shape = broadcast_shapes(INDEXING, *(arrays[0].shape for arrays in listed))
    except ShapeError as error:
        raise IndexRangeError(str(error)) from None
    if not math.prod(shape):
        return [np.empty(shape, INT32) for arrays in listed for _ in arrays]
    require_in_range(
        [(pick.array, pick.origin) for pick in picks if isinstance(pick.array, Tensor) and not pick.is_mask]
    )

    def counted() -> Iterator[Indices]:
        for pick, arrays in zip(picks, listed, strict=True):
            if pick.is_mask:
                yield from arrays
            elif isinstance(pick.array, Tensor):
                yield from_front(pick.array, pick.origin.side)
            else:
                yield pick.origin.from_front(pick.array)

    return list(counted())


def _unmasked(pick: Pick) -> tuple[Indices, ...]:
    mask = pick.array
    if isinstance(mask, Tensor):
        return unraveled(flatnonzero(mask), mask.shape)
    return tuple(indices.astype(INT32) for indices in mask.nonzero())


def _with_axis(view: Tensor, axes: Sequence[int], place: int, side: int, stride: int, shift: int) -> Tensor:
    """A view with one new axis at `place`, and without `axes`."""
    pairs = [
        pair
        for axis, pair in enumerate(zip(view.shape, view._layout.strides, strict=True))
        if axis not in axes
    ]
    pairs.insert(place, (side, stride))
    shape: Shape = tuple(side for side, _ in pairs)
    return view._restrided(shape, [stride for _, stride in pairs], shift)


def _selection(lines: Tensor, axis: int, indices: Indices, distinct: bool, whole: bool) -> Selection:
    if not isinstance(indices, Tensor):
        distinct = distinct or (
            indices.size <= MAX_SEARCHED_INDICES and len(np.unique(indices)) == indices.size
        )
    return Selection(
        lines, axis, asarray(indices, backend=lines.backend), distinct or indices.size < 2, whole
    )


def _as_array(tensor: Tensor, part: Any) -> Indices:
    array = as_indices(INDEXING, part, masks=True)
    if isinstance(array, Tensor):
        common_device(INDEXING, [tensor._memory, array._memory])
    return array


def _axes_covered(part: Any) -> int:
    if part is None or part is Ellipsis:
        return 0
    return int(part.ndim) if not is_basic(part) and part.dtype == BOOL else 1


def _is_slice_like(part: Any) -> bool:
    return part is None or part is Ellipsis or type(part) is slice
