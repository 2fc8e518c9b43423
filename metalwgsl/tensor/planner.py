"""The planner's public face: users' shapes and arrays in, suggestions for their own kernels out."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np

from metalwgsl.backends.selection import resolve
from metalwgsl.errors import DispatchError, ShapeError
from metalwgsl.runtime.capabilities import Limits
from metalwgsl.runtime.host_data import as_shape
from metalwgsl.tensor.dtypes import FLOAT32, as_dtype
from metalwgsl.tensor.layout import Layout, broadcast, broadcast_shapes, dense, strided
from metalwgsl.tensor.planning.access import AccessPlan, plan_walk
from metalwgsl.tensor.planning.dispatch import DispatchPlan, plan_shape
from metalwgsl.tensor.tensor import Tensor

__all__ = ["plan_access", "plan_dispatch"]


def plan_dispatch(shape: Any, *, elements_per_thread: int = 1, limits: Limits | None = None) -> DispatchPlan:
    """Choose a workgroup size and a grid that cover a shape, with x along its last axis.

    Args:
        shape: A shape, or a Tensor or an ndarray that has it.
        elements_per_thread: How many elements along x each thread takes.
        limits: The adapter's. If they are given, no device is opened. By default they are those of the
            Tensor's backend, or of the default backend.

    Returns:
        A DispatchPlan. Launch with `mw.Workgroups(*plan.workgroups)`.
    """
    if not isinstance(elements_per_thread, Integral) or elements_per_thread < 1:
        raise DispatchError(
            f"plan_dispatch: elements_per_thread is a whole number, 1 or more. Got {elements_per_thread!r}."
        )
    return plan_shape(_layout_of(shape).shape, _limits_for(limits, shape), int(elements_per_thread))


def plan_access(*shapes: Any, limits: Limits | None = None) -> AccessPlan:
    """How a kernel might walk these operands, to write a new contiguous result.

    Args:
        *shapes: The operands. A shape stands for a contiguous array. Of a Tensor or an ndarray, the strides
            count too.
        limits: As in `plan_dispatch`.

    Returns:
        An AccessPlan.
    """
    if not shapes:
        raise ShapeError("plan_access takes at least one shape, as in plan_access((4, 8), (8,)).")
    layouts = [_layout_of(each) for each in shapes]
    shape = broadcast_shapes("plan_access", *(layout.shape for layout in layouts))
    operands = [dense(shape, FLOAT32), *(broadcast(layout, shape, "plan_access") for layout in layouts)]
    strides, offsets = [each.strides for each in operands], [each.offset for each in operands]
    return plan_walk(shape, strides, _limits_for(limits, *shapes), offsets)


def _layout_of(operand: Any) -> Layout:
    if isinstance(operand, Tensor):
        return operand._layout
    if isinstance(operand, np.ndarray):
        strides = tuple(stride // operand.itemsize for stride in operand.strides)
        return strided(operand.shape, as_dtype(operand.dtype), strides, 0, operand.size)
    return dense(as_shape(operand), FLOAT32)


def _limits_for(limits: Limits | None, *operands: Any) -> Limits:
    if limits is None:
        home = next((each.backend for each in operands if isinstance(each, Tensor)), None)
        return resolve(home).capabilities.limits
    if not isinstance(limits, Limits):
        raise DispatchError(f"`limits` is a mw.Limits, such as gpu.capabilities.limits. Got {limits!r:.80}.")
    return limits
