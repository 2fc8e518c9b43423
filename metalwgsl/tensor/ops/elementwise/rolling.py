"""`roll` as an elementwise operation that computes where to load from, so that it fuses with its readers."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

from metalwgsl.tensor.dtypes import UINT32, DType
from metalwgsl.tensor.fusion.calls import CALLS, Call
from metalwgsl.tensor.fusion.nodes import POSITION, node, tensor_leaf, typed_number
from metalwgsl.tensor.fusion.signatures import MAX_CACHED_KINDS, Form
from metalwgsl.tensor.layout import dense
from metalwgsl.tensor.ops.elementwise.plans import plan_elementwise
from metalwgsl.tensor.ops.elementwise.recording import form_of, packed
from metalwgsl.tensor.tensor import Tensor, contiguous
from metalwgsl.tensor.windows import window_capacity


def rolled(tensor: Tensor, distances: Sequence[int]) -> Tensor | None:
    """The tensor, rolled by a distance along each axis. None if one binding cannot hold it."""
    device, shape = tensor._memory.device, tensor.shape
    if tensor.size > window_capacity(device.capabilities.limits, tensor.dtype):
        return None
    if tensor.size <= 1:
        return tensor.copy()
    numbers: list[int] = []
    for axis, distance in enumerate(distances):
        if cut := distance % shape[axis]:
            step = math.prod(shape[axis + 1 :])
            numbers += shape[axis] * step, cut * step
    numbers = numbers or [tensor.size, 0]  # A copy would have to be stored before another roll.
    source = contiguous(tensor)
    key = "roll", device, source._layout, len(numbers)
    call = CALLS.get(key) or CALLS.put(
        key,
        Call(device, _form(tensor.dtype, len(numbers) // 2), dense(shape, tensor.dtype), [source._layout]),
    )
    return call.produce((source._memory,), packed(call, numbers))


@functools.lru_cache(MAX_CACHED_KINDS)
def _form(dtype: DType, axes: int) -> Form:
    """Each axis takes two numbers: the elements that one turn along it covers, and how many they move by."""
    place = POSITION
    for axis in range(axes):
        place = node(
            "unrolled", UINT32, (place, typed_number(2 * axis, UINT32), typed_number(2 * axis + 1, UINT32))
        )
    element = node("lookup", dtype, (tensor_leaf(0, dtype), place))
    return form_of("roll", element, family="elementwise", planner=plan_elementwise, looks_up=True)
