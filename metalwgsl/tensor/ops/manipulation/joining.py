"""Joining, splitting and padding, all by `concat` and views."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from metalwgsl.errors import ShapeError, UnsupportedError
from metalwgsl.runtime.host_data import as_shape
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import as_axis
from metalwgsl.tensor.ops.creation.functions import empty
from metalwgsl.tensor.ops.creation.patterns import mgrid
from metalwgsl.tensor.ops.elementwise.rolling import rolled
from metalwgsl.tensor.ops.gathers.functions import take
from metalwgsl.tensor.ops.inspection.functions import in_one_dtype
from metalwgsl.tensor.ops.manipulation.axes import Axes, along, atleast_1d, atleast_2d, atleast_3d, moveaxis
from metalwgsl.tensor.ops.manipulation.functions import broadcast_to, concat
from metalwgsl.tensor.tensor import Tensor

__all__ = [
    "append", "array_split", "c_", "column_stack", "delete", "dstack", "hsplit", "hstack", "insert", "pad",
    "r_", "roll", "split", "tile", "unstack", "vsplit", "vstack",
]  # fmt: skip

# For each mode of `pad`, the index that a place outside an axis of length n takes its value from.
SOURCES = {
    "edge": lambda place, n: np.clip(place, 0, n - 1),
    "wrap": lambda place, n: place % n,
    "reflect": lambda place, n: n - 1 - abs(place % max(2 * n - 2, 1) - (n - 1)),
    "symmetric": lambda place, n: np.minimum(place % (2 * n), (-1 - place) % (2 * n)),
}


def hstack(arrays: Sequence[Any], /) -> Tensor:
    """Join side by side.

    Args:
        arrays: The tensors.

    Returns:
        Them, joined along the second axis, or along the first if they have only one.
    """
    tensors = [atleast_1d(each) for each in in_one_dtype(*arrays)]
    return concat(tensors, axis=int(any(each.ndim > 1 for each in tensors)))


def vstack(arrays: Sequence[Any], /) -> Tensor:
    """Join one under another.

    Args:
        arrays: The tensors. A vector counts as a row.

    Returns:
        Them, joined along the first axis.
    """
    return concat([atleast_2d(each) for each in in_one_dtype(*arrays)])


def dstack(arrays: Sequence[Any], /) -> Tensor:
    """Join in depth, as the channels of a picture.

    Args:
        arrays: The tensors.

    Returns:
        Them, joined along the third axis.
    """
    return concat([atleast_3d(each) for each in in_one_dtype(*arrays)], axis=2)


def column_stack(arrays: Sequence[Any], /) -> Tensor:
    """Join as the columns of a matrix.

    Args:
        arrays: The tensors. A vector counts as a column.

    Returns:
        Them, joined along the second axis.
    """
    return concat([each.reshape(-1, 1) if each.ndim < 2 else each for each in in_one_dtype(*arrays)], axis=1)


class Joiner:
    """`r_[0, x, 2:5]` joins along the first axis, with slices as in `mgrid`. `c_[x, y]` joins as columns."""

    def __init__(self, join: Callable[[Sequence[Any]], Tensor]) -> None:
        self._join = join

    def __getitem__(self, key: Any) -> Tensor:
        parts = key if isinstance(key, tuple) else (key,)
        if any(isinstance(part, str) for part in parts):
            raise UnsupportedError("r_ and c_ take no strings. Use concat, which has `axis`.")
        tensors = in_one_dtype(*(mgrid[part] if isinstance(part, slice) else part for part in parts))
        return self._join([atleast_1d(each) for each in tensors])


r_, c_ = Joiner(concat), Joiner(lambda arrays: concat([x[:, None] if x.ndim < 2 else x for x in arrays], -1))


def append(x: Any, /, values: Any, axis: int | None = None) -> Tensor:
    """Add values at the end.

    Args:
        x: The tensor.
        values: What follows it.
        axis: The axis to join along. By default both are flattened.

    Returns:
        A new tensor.
    """
    return concat(in_one_dtype(x, values), axis=axis)


def insert(x: Any, /, index: int, values: Any, axis: int | None = None) -> Tensor:
    """Add values in the middle.

    Args:
        x: The tensor, whose dtype the result has.
        index: The one place that they go before.
        values: One slice across `axis`, or several along their own first axis.
        axis: The axis to insert along. By default x is flattened.

    Returns:
        A new tensor.
    """
    tensor, place = _with_axis(x, axis, "insert")
    at = operator.index(index) if np.ndim(index) == 0 else None
    if at is None:
        raise UnsupportedError("insert takes one index. Insert at each in turn, from the last.")
    if abs(at) > tensor.shape[place]:
        raise IndexError(f"Index {at} is out of range for axis {place} of shape {tensor.shape}.")
    lines, added = moveaxis(tensor, place, 0), asarray(values, tensor.dtype, backend=tensor.backend)
    added = broadcast_to(added, (len(added) if added.ndim == lines.ndim else 1, *lines.shape[1:]))
    return concat([moveaxis(each, 0, place) for each in (lines[:at], added, lines[at:])], axis=place)


def delete(x: Any, /, indices: Any, axis: int | None = None) -> Tensor:
    """Leave some slices out.

    Args:
        x: The tensor.
        indices: An index, a slice, a list of indices or a mask.
        axis: The axis that they count along. By default x is flattened.

    Returns:
        A new tensor.
    """
    tensor, place = _with_axis(x, axis, "delete")
    kept = empty(tensor.shape[place], bool, backend=tensor.backend).fill(True)
    kept[indices] = False
    return along(tensor, place, kept)


def unstack(x: Any, /, *, axis: int = 0) -> tuple[Tensor, ...]:
    """Undo `stack`.

    Args:
        x: The tensor.
        axis: The axis to take apart.

    Returns:
        A view for each index of that axis.
    """
    return tuple(moveaxis(x, axis, 0))


def array_split(x: Any, /, sections: int | Sequence[int], axis: int = 0) -> list[Tensor]:
    """Cut into pieces.

    Args:
        x: The tensor.
        sections: How many pieces, of which the first may be one longer, or a list of places to cut at.
        axis: The axis to cut across.

    Returns:
        A view of each piece.
    """
    tensor, place = _with_axis(x, axis, "split")
    cuts: Any = np.asarray(sections).tolist()
    if not isinstance(cuts, list):
        if cuts < 1:
            raise ShapeError(f"split needs at least one piece, but got {cuts}.")
        length, longer = divmod(tensor.shape[place], cuts)
        cuts = [piece * length + min(piece, longer) for piece in range(1, cuts)]
    return [along(tensor, place, slice(*ends)) for ends in itertools.pairwise([None, *cuts, None])]


def split(x: Any, /, sections: int | Sequence[int], axis: int = 0) -> list[Tensor]:
    """Cut into equal pieces, or at given places.

    Args:
        x: The tensor.
        sections: How many equal pieces, or a list of places to cut at.
        axis: The axis to cut across.

    Returns:
        A view of each piece.
    """
    pieces = array_split(x, sections, axis)
    if np.ndim(sections) == 0 and pieces[0].shape != pieces[-1].shape:
        raise ShapeError(
            f"split: axis {axis} of {np.shape(x)} is not {sections} equal pieces. Use array_split."
        )
    return pieces


def hsplit(x: Any, /, sections: int | Sequence[int]) -> list[Tensor]:
    """Undo `hstack`.

    Args:
        x: The tensor.
        sections: As for `split`.

    Returns:
        A view of each piece.
    """
    return split(x, sections, int(np.ndim(x) > 1))


def vsplit(x: Any, /, sections: int | Sequence[int]) -> list[Tensor]:
    """Undo `vstack`.

    Args:
        x: The tensor.
        sections: As for `split`.

    Returns:
        A view of each piece.
    """
    return split(x, sections)


def tile(x: Any, /, repetitions: int | Sequence[int]) -> Tensor:
    """Repeat the whole tensor.

    Args:
        x: The tensor.
        repetitions: How many times along each axis, counted from the last.

    Returns:
        A new tensor.
    """
    tensor, counts = asarray(x), as_shape(repetitions)
    pairs = list(itertools.zip_longest(counts[::-1], tensor.shape[::-1], fillvalue=1))[::-1]
    spaced = tensor.view([side for _, each in pairs for side in (1, each)])
    return broadcast_to(spaced, sum(pairs, ())).copy().view([count * side for count, side in pairs])


def roll(x: Any, /, shift: int | Sequence[int], axis: Axes = None) -> Tensor:
    """Shift the elements along, so that those that leave one end enter at the other.

    Args:
        x: The tensor.
        shift: How far, for all the axes or for each.
        axis: The axes. By default the tensor is rolled as if it were flat.

    Returns:
        A new tensor.
    """
    tensor = asarray(x)
    if axis is None:
        return roll(tensor.reshape(-1), shift, 0).view(tensor.shape)
    distances = [0] * tensor.ndim
    for step, each in np.broadcast(shift, axis):
        distances[as_axis(each, tensor.shape, "roll")] += operator.index(step)
    if (result := rolled(tensor, distances)) is not None:
        return result
    moves = []  # For each axis, the slices to copy to and from.
    for distance, side in zip(distances, tensor.shape, strict=True):
        cut = distance % max(side, 1)
        wrapped = [(slice(cut), slice(side - cut, None))] if cut else []
        moves.append([(slice(cut, None), slice(side - cut)), *wrapped])
    result = empty(tensor.shape, tensor.dtype, backend=tensor.backend)
    for block in itertools.product(*moves):
        result[tuple(to for to, _ in block)] = tensor[tuple(source for _, source in block)]
    return result


def pad(x: Any, /, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Tensor:
    """Add a border.

    Args:
        x: The tensor.
        pad_width: The border's width: one number, a pair (before, after), or a pair for each axis.
        mode: "constant", "edge", "wrap", "reflect" or "symmetric", which repeats the edge as it reflects.
        constant_values: The border's values for "constant", in the forms that `pad_width` has.

    Returns:
        A new tensor.
    """
    tensor = asarray(x)
    if mode != "constant" and mode not in SOURCES:
        raise UnsupportedError(f"pad: there is no mode {mode!r}. Choose from constant, {', '.join(SOURCES)}.")
    widths = [as_shape(pair) for pair in _pairs(pad_width, "pad_width", tensor)]
    values = _pairs(constant_values, "constant_values", tensor)
    if mode != "constant" and values.any():
        raise ValueError(f'pad: `constant_values` needs the mode "constant", but got {mode!r}.')
    shape = [side + sum(pair) for side, pair in zip(tensor.shape, widths, strict=True)]
    inner = [slice(pair[0], pair[0] + side) for side, pair in zip(tensor.shape, widths, strict=True)]
    result = empty(shape, tensor.dtype, backend=tensor.backend)
    result[tuple(inner)] = tensor
    for axis, ((before, after), side) in enumerate(zip(widths, tensor.shape, strict=True)):
        filled = result[(..., *inner[axis + 1 :])]
        for places, value in zip((range(-before, 0), range(side, side + after)), values[axis], strict=True):
            if places and mode != "constant":
                if not side:
                    raise ShapeError(f"pad: axis {axis} is empty, so only a constant can pad it.")
                value = take(
                    along(filled, axis, inner[axis]), SOURCES[mode](np.array(places), side), axis=axis
                )
            if places:
                along(filled, axis, slice(before + places.start, before + places.stop))[...] = value
    return result


def _pairs(given: Any, name: str, tensor: Tensor) -> Any:
    try:
        return np.broadcast_to(given, (tensor.ndim, 2))
    except ValueError:
        raise ShapeError(
            f"pad: `{name}` is a number, a pair, or a pair for each axis of shape {tensor.shape}, "
            f"but got {given!r:.60}."
        ) from None


def _with_axis(x: Any, axis: int | None, operation: str) -> tuple[Tensor, int]:
    tensor = asarray(x)
    return (tensor.reshape(-1), 0) if axis is None else (tensor, as_axis(axis, tensor.shape, operation))
