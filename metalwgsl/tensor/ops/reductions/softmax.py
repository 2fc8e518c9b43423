"""softmax along any axis."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from metalwgsl.runtime.backend import Backend
from metalwgsl.runtime.memory import Memory
from metalwgsl.tensor.dtypes import as_floating, require_compute
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import Layout, as_axis, dense
from metalwgsl.tensor.ops.reductions.functions import MAX_CACHED_PLANS
from metalwgsl.tensor.ops.reductions.operations import softmax_statistics
from metalwgsl.tensor.ops.reductions.stages import CompiledStage, compile_stages, compile_step, run_stages
from metalwgsl.tensor.planning.softmax import plan_softmax
from metalwgsl.tensor.repeated_launch import RepeatedLaunch
from metalwgsl.tensor.tensor import Tensor

__all__ = ["softmax"]


def softmax(x: Any, /, axis: int = -1) -> Tensor:
    """exp(x), divided by its sum along `axis`. Large values do not overflow, and -inf gives exactly 0.

    A row is all NaN if it has NaN or +inf, or nothing but -inf. Integers give the same dtype as in `mean`.
    """
    tensor = asarray(x)
    if tensor.dtype.kind != "f":
        tensor = tensor.astype(as_floating(tensor.dtype))
    if type(axis) is not int:
        axis = as_axis(axis, tensor.shape or (1,), "softmax")
    source = tensor._memory
    stages, steps, layout = _plan(source.backend, tensor._layout, axis)
    statistics = [run_stages(stages, source)] if stages else []
    result = Memory(source.device, layout.nbytes)
    for step in steps:
        step(source, result, *statistics)
    return Tensor(result, layout)


class _Plan(NamedTuple):
    statistics: tuple[CompiledStage, ...]  # none if each row is read once
    steps: tuple[RepeatedLaunch, ...]
    result: Layout


@functools.lru_cache(MAX_CACHED_PLANS)
def _plan(backend: Backend, layout: Layout, axis: int) -> _Plan:
    if not layout.shape and axis in (0, -1):  # One number is a row of one.
        return _plan(backend, layout.restrided([1], [1]), 0)._replace(result=dense((), layout.dtype))
    axis = as_axis(axis, layout.shape, "softmax")
    require_compute(backend, layout.dtype, "softmax")
    if not layout.size:
        return _Plan((), (), dense(layout.shape, layout.dtype))
    operation = softmax_statistics(layout.dtype)
    plan = plan_softmax(layout, axis, operation.written.itemsize, backend.capabilities.limits)
    item_bytes = layout.dtype.itemsize, layout.dtype.itemsize, operation.sizes.result
    defines = {"GIVEN": not plan.reads_once, "WIDTH": plan.vector_width, "LOADS": plan.loads}
    steps = tuple(
        compile_step(backend, "softmax", operation, launch, item_bytes, **defines) for launch in plan.launches
    )
    stages = () if plan.reads_once else compile_stages(backend, operation, layout, [axis], layout.shape[axis])
    return _Plan(stages, steps, plan.result)
