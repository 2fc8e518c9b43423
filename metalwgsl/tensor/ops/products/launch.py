"""Running a product of two stacks of matrices, in halves if it is too large for one launch."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

from metalwgsl.kernel.builtin import builtin_kernel
from metalwgsl.runtime.backend import Backend
from metalwgsl.runtime.capabilities import Limits
from metalwgsl.tensor.dtypes import FLOAT16, FLOAT32, WGSL_TYPES, DType
from metalwgsl.tensor.layout import Layout, Shape
from metalwgsl.tensor.ops.products.plans import plan_matmul
from metalwgsl.tensor.ops.products.problem import describe
from metalwgsl.tensor.ops.reductions.functions import sum as sum_along
from metalwgsl.tensor.planning.access import VECTOR_WIDTH
from metalwgsl.tensor.repeated_launch import RepeatedLaunch
from metalwgsl.tensor.tensor import Tensor, allocate, contiguous
from metalwgsl.tensor.windows import window_bounds, window_capacity

MAX_CACHED_RECIPES = 1024
# The kernels count depths in 32 bits. Only a broadcast can be deeper than this and still fit a binding.
MAX_DEPTH = 1 << 30
# A product has the axes (*batch, ROWS, DEPTH, COLUMNS).
ROWS, DEPTH, COLUMNS = -3, -2, -1


class Recipe(NamedTuple):
    launch: RepeatedLaunch  # It takes the memory of the left operand, the right one and the result.
    parts: int


def multiply(left: Tensor, right: Tensor, shape: Shape, dtype: DType, out: Tensor | None = None) -> Tensor:
    """The product of operands with one batch shape and dtype, as a contiguous tensor of `shape`.

    `out`, which starts its allocation and shares it with neither operand, is used if that saves a copy.
    """
    backend = left._memory.backend
    recipe = _recipe(backend, left._layout, right._layout, dtype)
    if isinstance(recipe, int):
        return _multiply_halves(left, right, dtype, recipe).view(shape)
    if recipe.parts > 1:
        out = allocate(backend, (recipe.parts, *shape), _sum_dtype(dtype))
    elif out is None:
        out = allocate(backend, shape, dtype)
    recipe.launch(left._memory, right._memory, out._memory)
    return out if recipe.parts == 1 else contiguous(sum_along(out, axis=0), dtype)


def _sum_dtype(dtype: DType) -> DType:
    return FLOAT32 if dtype == FLOAT16 else dtype


@functools.lru_cache(MAX_CACHED_RECIPES)
def _recipe(backend: Backend, left: Layout, right: Layout, dtype: DType) -> Recipe | int:
    """A launch, or else the axis of the product to halve."""
    limits, summed = backend.capabilities.limits, _sum_dtype(dtype)
    if (axis := _axis_to_halve(left, right, dtype, limits)) is not None:
        return axis
    windows = [window_bounds(limits, layout.dtype, *layout.span) for layout in (left, right)]
    starts = (
        left.offset - windows[0][0] // left.dtype.itemsize,
        right.offset - windows[1][0] // left.dtype.itemsize,
    )
    problem = describe((*left.shape, right.shape[-1]), (left.strides, right.strides), starts, summed.itemsize)
    plan = plan_matmul(problem, backend.capabilities)
    written = dtype if plan.parts == 1 else summed
    if plan.parts * problem.results > window_capacity(limits, written):
        return DEPTH
    windows.append(window_bounds(limits, written, 0, plan.parts * problem.results))
    kernel = builtin_kernel(
        backend,
        f"matmul/{plan.kernel}.wgsl",
        T=WGSL_TYPES[left.dtype],
        SUM=WGSL_TYPES[summed],
        OUT=WGSL_TYPES[written],
        OUT_WIDTH=1 if problem.right.extent % VECTOR_WIDTH else VECTOR_WIDTH,
        BATCH_RANK=len(problem.batch),
        WIDTH0=plan.loads[0].width,
        WIDTH1=plan.loads[1].width,
        ALONG_DEPTH0=plan.loads[0].along_depth,
        ALONG_DEPTH1=plan.loads[1].along_depth,
        **plan.defines,
    )
    params = problem.pack(plan.loads, plan.part_depth, plan.parts)
    bound = {name: (index, *windows[index]) for index, name in enumerate(("input0", "input1", "out"))}
    return Recipe(RepeatedLaunch(kernel, (plan.workgroups, 1, 1), bound, params=params), plan.parts)


def _axis_to_halve(left: Layout, right: Layout, dtype: DType, limits: Limits) -> int | None:
    """The axis that does most to make the result or an operand too large for a binding, if any is."""
    *batch, rows, depth = left.shape
    batch_axes = range(ROWS - len(batch), ROWS)
    sides = (*batch, rows, right.shape[-1])
    if math.prod(sides) > window_capacity(limits, dtype):
        return next(axis for axis, side in zip((*batch_axes, ROWS, COLUMNS), sides, strict=True) if side > 1)
    for layout, axes in ((left, (*batch_axes, ROWS, DEPTH)), (right, (*batch_axes, DEPTH, COLUMNS))):
        start, stop = layout.span
        if stop - start > window_capacity(limits, layout.dtype):
            reaches = [
                (side - 1) * abs(step) for side, step in zip(layout.shape, layout.strides, strict=True)
            ]
            return axes[reaches.index(max(reaches))]
    return DEPTH if depth > MAX_DEPTH else None


def _multiply_halves(left: Tensor, right: Tensor, dtype: DType, axis: int) -> Tensor:
    sides = (*left.shape, right.shape[-1])
    # A first half that ends on a whole vector leaves the second as well aligned.
    middle = sides[axis] // (2 * VECTOR_WIDTH) * VECTOR_WIDTH or sides[axis] // 2
    summed = _sum_dtype(dtype) if axis == DEPTH else dtype
    result = allocate(left.backend, (*left.shape[:-1], right.shape[-1]), summed)
    for half in (slice(0, middle), slice(middle, None)):
        key = [slice(None)] * len(sides)
        key[axis] = half
        *batch, rows, depth, columns = key
        target = result[(*batch, rows, columns)]
        part = multiply(left[(*batch, rows, depth)], right[(*batch, depth, columns)], target.shape, summed)
        if axis == DEPTH and half.start:
            target += part
        else:
            target[...] = part
    return contiguous(result, dtype)
