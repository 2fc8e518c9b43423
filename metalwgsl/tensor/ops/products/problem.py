"""A batch of matrix products as the kernels see it, and how its operands can be loaded."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from metalwgsl.tensor.dtypes import FLOAT16, FLOAT32, DType, is_bfloat16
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


class Factor(NamedTuple):
    """Its outer axis is the one that the result keeps, and its depth axis is summed. All count elements."""

    extent: int
    start: int
    outer_stride: int
    depth_stride: int
    batch_strides: Strides

    def loads(self, depth: int, longest_run: int = VECTOR_WIDTH) -> Loads:
        """The widest loads that are all aligned, and that stop at the operand's edge."""
        along_depth, starts = self.along_depth, (self.start, *self.batch_strides)
        if along_depth and self.depth_stride == 1:
            for width in VECTOR_WIDTH, 2:
                if width <= longest_run and not any(n % width for n in (depth, self.outer_stride, *starts)):
                    return Loads(width, along_depth)
        elif self.outer_stride == 1 and not any(
            n % VECTOR_WIDTH for n in (self.extent, self.depth_stride, *starts)
        ):
            return Loads(VECTOR_WIDTH, along_depth)
        return Loads(1, along_depth)

    @property
    def along_depth(self) -> bool:
        return self.outer_stride == 0 or 0 < abs(self.depth_stride) < abs(self.outer_stride)


class Problem(NamedTuple):
    batch: Shape
    depth: int
    left: Factor
    right: Factor
    sum_bytes: int  # of one accumulator

    @property
    def matrices(self) -> int:
        return math.prod(self.batch)

    @property
    def results(self) -> int:
        return self.matrices * self.left.extent * self.right.extent

    def params(self, loads: tuple[Loads, Loads]) -> dict[str, Any]:
        """Its members of the `Params` of factors.wgsl."""
        params: dict[str, Any] = {"depth": self.depth}
        batch_strides = []
        for name, operand, (width, _) in zip(
            ("factor0", "factor1"), (self.left, self.right), loads, strict=True
        ):
            outer, depth = operand.outer_stride, operand.depth_stride
            if width > 1:  # The unit stride of a vector load stays 1, since it then counts vectors.
                outer, depth = (step if step == 1 else step // width for step in (outer, depth))
            params[name] = operand.extent, operand.start // width, outer, depth
            batch_strides.append([step // width for step in operand.batch_strides])
        params["batch"] = [(*axis, 0) for axis in zip(self.batch, *batch_strides, strict=True)][::-1]
        return params


def converts_on_load(stored: DType, summed: DType) -> bool:
    """Whether the kernels can read a factor where it lies, for a product that is summed in another type."""
    return summed == FLOAT32 and (stored == FLOAT16 or is_bfloat16(stored))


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
        Factor(
            rows, starts[0], row_stride if rows > 1 else 0, left_depth_stride if depth > 1 else 0, left_steps
        ),
        Factor(
            columns,
            starts[1],
            column_stride if columns > 1 else 0,
            right_depth_stride if depth > 1 else 0,
            right_steps,
        ),
        sum_bytes,
    )
