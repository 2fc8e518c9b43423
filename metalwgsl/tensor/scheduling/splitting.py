"""Cutting work into pieces whose operands each fit one binding, which may be smaller than a tensor."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from metalwgsl.runtime.capabilities import Limits
from metalwgsl.runtime.launcher import largest_window
from metalwgsl.tensor.layout import Shape, span_of
from metalwgsl.tensor.scheduling.schedule import Region, Schedule, Window
from metalwgsl.tensor.windows import window_capacity

# A cut at a multiple of one of these keeps both halves aligned for tiles, or at least for vectors.
CUT_ALIGNMENTS = (256, 4, 1)
# With this many elements, a launch's invocations still fit WGSL's 32-bit ids, idle ones included.
MAX_PIECE_ELEMENTS = 1 << 31


class Strided(NamedTuple):
    """Where an operand keeps the element at each index of a shape that it shares with the others."""

    region: Region  # It starts at the element whose index is all zeros.
    strides: Shape

    def window(self, schedule: Schedule, shape: Shape) -> Window:
        start, stop = span_of(shape, self.strides, 0)
        return schedule.window(self.region, start, stop + (self.region.reach - 1))


class Piece(NamedTuple):
    corner: Shape  # its first index in the whole
    shape: Shape
    operands: Sequence[Strided]


def split_to_fit(
    shape: Shape,
    operands: Sequence[Strided],
    limits: Limits,
    *,
    whole_axes: Collection[int] = (),
    max_elements: float = MAX_PIECE_ELEMENTS,
) -> Iterator[Piece]:
    """Halve a shape, which is not empty, until each piece fits. `whole_axes` are cut as a last resort."""
    waiting = [Piece((0,) * len(shape), shape, operands)]
    while waiting:
        piece = waiting.pop()
        weights = _weights_if_too_large(piece, limits, max_elements)
        if weights is None:
            yield piece
        else:
            axis = max(range(len(shape)), key=lambda a: (weights[a] > 0 and a not in whole_axes, weights[a]))
            waiting += reversed(_halves(piece, axis))


def split_summed(
    shape: Shape, operands: Sequence[Strided], limits: Limits, axes: Collection[int], max_length: int
) -> list[Piece]:
    """Cut only axes that are summed over, and only so far that `split_to_fit` can then leave them whole."""
    line = tuple([side if axis in axes else 1 for axis, side in enumerate(shape)])
    whole = Piece((0,) * len(shape), shape, operands)
    if math.prod(line) <= max_length and _weights_if_too_large(whole, limits, math.inf) is None:
        return [whole]
    # Half of each binding is left for the other axes.
    halved = replace(limits, max_storage_binding_size=largest_window(limits) // 2)
    return [
        Piece(corner, tuple([sides[a] if a in axes else side for a, side in enumerate(shape)]), parts)
        for corner, sides, parts in split_to_fit(line, operands, halved, max_elements=max_length)
    ]


def spans(size: int, step: int, start: int = 0) -> Iterator[tuple[int, int]]:
    """The start and stop of each piece of `range(start, size)`, for work that is one run of memory."""
    while size - start > step:
        yield start, start + step
        start += step
    if start < size:
        yield start, size


def _weights_if_too_large(piece: Piece, limits: Limits, max_elements: float) -> list[int] | None:
    """How much each axis adds to what is too large."""
    for region, strides in piece.operands:
        reaches = [(side - 1) * abs(stride) for side, stride in zip(piece.shape, strides, strict=True)]
        if sum(reaches) >= window_capacity(limits, region.dtype):
            return reaches
    return [side - 1 for side in piece.shape] if math.prod(piece.shape) > max_elements else None


def _halves(piece: Piece, axis: int) -> list[Piece]:
    corner, shape, operands = piece
    half = shape[axis] // 2
    half -= half % next(unit for unit in CUT_ALIGNMENTS if unit <= half)
    return [
        Piece(
            (*corner[:axis], corner[axis] + start, *corner[axis + 1 :]),
            (*shape[:axis], side, *shape[axis + 1 :]),
            [Strided(region.shifted(start * strides[axis]), strides) for region, strides in operands],
        )
        for start, side in ((0, half), (half, shape[axis] - half))
    ]
