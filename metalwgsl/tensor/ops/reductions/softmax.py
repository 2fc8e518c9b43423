"""softmax along any axis."""

from __future__ import annotations

import functools
from typing import Any

from metalwgsl.errors import DTypeError
from metalwgsl.runtime.device import Device
from metalwgsl.tensor.dtypes import DType, as_floating, is_wide, require_compute
from metalwgsl.tensor.fusion.calls import CALLS
from metalwgsl.tensor.fusion.nodes import node, tensor_leaf
from metalwgsl.tensor.fusion.signatures import MAX_CACHED_KINDS, Form
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import as_axis, dense
from metalwgsl.tensor.ops.elementwise.expression import cast
from metalwgsl.tensor.ops.elementwise.recording import form_of
from metalwgsl.tensor.ops.reductions.plans import plan_reductions
from metalwgsl.tensor.ops.reductions.recording import reduction_call, widened
from metalwgsl.tensor.ops.reductions.reducers import reduce
from metalwgsl.tensor.tensor import Tensor

__all__ = ["softmax"]


def softmax(x: Any, /, axis: int = -1) -> Tensor:
    """exp(x), divided by its sum along an axis. Large values do not overflow, and -inf gives exactly 0.

    Args:
        x: A tensor or an array. Integers give the same dtype as in `mean`.
        axis: The axis along which the results add up to 1.

    Returns:
        A tensor of the same shape. A row is all NaN if it has NaN or +inf, or nothing but -inf.
    """
    tensor = asarray(x)
    memory, layout = tensor._memory, tensor._layout
    if type(axis) is not int:
        axis = as_axis(axis, layout.shape or (1,), "softmax")
    key = "softmax", memory.device, layout, axis
    call = CALLS.get(key)
    if call is None:
        axis = as_axis(axis, layout.shape or (1,), "softmax")
        form = _form(memory.device, layout.dtype)
        if not layout.shape or layout.shape[axis] == 1:  # Each row is one number.
            real = tensor.astype(form.expression.dtype)
            return real - real + 1
        result = dense(layout.shape, form.expression.dtype)
        call = CALLS.put(key, reduction_call(memory.device, form, result, layout, [axis]))
    return call.produce((memory,), ())


@functools.lru_cache(MAX_CACHED_KINDS)
def _form(device: Device, element: DType) -> Form:
    if element.kind == "c":
        raise DTypeError("softmax does not take complex numbers. Take their .real or abs first.")
    dtype = as_floating(element, is_wide(device.backend))
    require_compute(device.backend, dtype, "softmax")
    real = cast(cast(tensor_leaf(0, element), dtype), widened(dtype))
    share = node("share", real.dtype, (real, *reduce("exponentials", real)))
    return form_of("softmax", cast(share, dtype), family="reduction", planner=plan_reductions)
