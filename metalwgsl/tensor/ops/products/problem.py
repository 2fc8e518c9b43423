"""A batch of matrix products as the kernels see it, and how its operands can be loaded."""

from __future__ import annotations

import math
from typing import NamedTuple

from metalwgsl.runtime.values import pack_words
from metalwgsl.tensor.planning.access import VECTOR_WIDTH, Strides, merge_axes
from metalwgsl.tensor.planning.dispatch import Shape


class Loads(NamedTuple):
    """How a kernel reads one operand."""

    width: int  # elements in one load
    along_depth: bool  # whether memory runs along the summed axis

    @property
    def run(self) -> int:
        """Depths that one load covers."""
        return self.width if self.along_depth else 1


class Operand(NamedTuple):
    """Its outer axis is the one that the result keeps, and its depth axis is summed. All count elements."""

    extent: int
    start: int
    outer_stride: int
    depth_stride: int
    batch_strides: Strides

    def loads(self, depth: int, longest_run: int = VECTOR_WIDTH) -> Loads:
        """The widest loads that are all aligned, and that stop at the operand's edge."""
        along_depth = self.outer_stride == 0 or 0 < abs(self.depth_stride) < abs(self.outer_stride)
        common = math.gcd(self.start, *self.batch_strides)
        width = 1
        if along_depth and self.depth_stride == 1:
            width = math.gcd(longest_run, depth, self.outer_stride, common)
        elif self.outer_stride == 1 and math.gcd(self.extent, self.depth_stride, common) % VECTOR_WIDTH == 0:
            width = VECTOR_WIDTH
        return Loads(width, along_depth)


class Problem(NamedTuple):
    batch: Shape
    depth: int
    left: Operand
    right: Operand
    sum_bytes: int  # of one accumulator

    @property
    def matrices(self) -> int:
        return math.prod(self.batch)

    @property
    def results(self) -> int:
        return self.matrices * self.left.extent * self.right.extent

    def pack(self, loads: tuple[Loads, Loads], part_depth: int, parts: int) -> bytes:
        """The `Params` of operands.wgsl."""
        words = []
        batch_strides = []
        for operand, (width, _) in zip((self.left, self.right), loads, strict=True):
            # The unit stride of a vector load stays 1, since it then counts vectors.
            start, outer, depth, *batch = (
                step if step == 1 else step // width for step in (*operand[1:4], *operand.batch_strides)
            )
            words += [operand.extent, start, outer, depth]
            batch_strides.append(batch)
        for axis in reversed(list(zip(self.batch, *batch_strides, strict=True))):
            words += [*axis, 0]
        words += [self.depth, part_depth, parts * self.matrices, 1]
        return pack_words(words)


def describe(
    shape: tuple[int, ...], strides: tuple[Strides, Strides], starts: tuple[int, int], sum_bytes: int
) -> Problem:
    """`shape` is (*batch, M, K, N), none of it 0. The strides are those of the broadcast operands."""
    *batch, rows, depth, columns = shape
    *left_batch, row_stride, left_depth_stride = strides[0]
    *right_batch, right_depth_stride, column_stride = strides[1]
    sides, (left_steps, right_steps) = merge_axes(tuple(batch), [tuple(left_batch), tuple(right_batch)])
    # Matrices that lie end to end and share their right operand are one tall matrix.
    if right_steps[-1] == 0 and (rows == 1 or left_steps[-1] == rows * row_stride):
        row_stride = left_steps[-1] if rows == 1 else row_stride
        rows *= sides[-1]
        sides, left_steps, right_steps = sides[:-1], left_steps[:-1], right_steps[:-1]
    if math.prod(sides) == 1:
        sides, left_steps, right_steps = (1,), (0,), (0,)
    return Problem(
        sides,
        depth,
        Operand(rows, starts[0], row_stride * (rows > 1), left_depth_stride * (depth > 1), left_steps),
        Operand(
            columns, starts[1], column_stride * (columns > 1), right_depth_stride * (depth > 1), right_steps
        ),
        sum_bytes,
    )
