"""`tensor[key]` and `tensor[key] = value`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from metalwgsl.errors import DTypeError, ShapeError
from metalwgsl.host.conversion import Mismatch, as_numbers, convert
from metalwgsl.runtime.buffer import DeviceArray
from metalwgsl.tensor.dtypes import BOOL, INT32, can_compute, is_exact
from metalwgsl.tensor.fusion.nodes import tensor_leaf
from metalwgsl.tensor.intake import asarray, holds_tensors
from metalwgsl.tensor.layout import broadcast, indexed
from metalwgsl.tensor.ops.creation.functions import fill
from metalwgsl.tensor.ops.elementwise.functions import where
from metalwgsl.tensor.ops.elementwise.recording import as_number, compute_into
from metalwgsl.tensor.ops.gathers.functions import gather
from metalwgsl.tensor.ops.gathers.indices import IndexedAxis
from metalwgsl.tensor.ops.indexing.selection import INDEXING, is_basic, parse, select
from metalwgsl.tensor.ops.scatters.functions import store
from metalwgsl.tensor.ops.searches.functions import flatnonzero
from metalwgsl.tensor.tensor import Tensor, allocate

ASSIGN = "assignment"


def get_item(tensor: Tensor, key: Any) -> Tensor:
    """A view for integers, slices, None and `...`. A subscript that holds an array gives a copy."""
    if type(key) is Tensor and tensor.ndim:  # The commonest cases skip the general rules, which take a while.
        if key.dtype == INT32:
            return gather(tensor, key, 0, IndexedAxis(INDEXING, tensor.shape, 0))
        if key.dtype == BOOL and key.shape == tensor.shape and tensor._layout.contiguous:
            return gather(tensor.view(-1), flatnonzero(key), 0)
    parts = key if type(key) is tuple else (key,)
    if all(map(is_basic, parts)):
        return Tensor(tensor._memory, indexed(tensor._layout, parts))
    subscript = parse(tensor, parts)
    lines, axis, indices, *_ = select(subscript, checks_alone=False)
    pick, *others = subscript.picks
    unchecked = not others and isinstance(pick.array, Tensor) and not pick.is_mask
    return gather(lines, indices, axis, pick.origin if unchecked else None)


def set_item(tensor: Tensor, key: Any, value: Any) -> None:
    parts = key if type(key) is tuple else (key,)
    if all(map(is_basic, parts)):
        assign(Tensor(tensor._memory, indexed(tensor._layout, parts)), value)
        return
    subscript = view, (pick, *others), place = parse(tensor, parts)
    require_writable(view, ASSIGN)
    values = as_values(value, view)
    after = view.shape[pick.axes.stop :]
    # The same values wherever a mask is true need no count, and so no wait for the device.
    if (
        pick.is_mask
        and not others
        and place == pick.axis
        and values.ndim <= len(after)
        and can_compute(view.backend, view.dtype)
    ):
        broadcast(values._layout, after, ASSIGN)
        where(asarray(pick.array, backend=view.backend)[(..., *[None] * len(after))], values, view, out=view)
    else:
        store(select(subscript), values)


def require_writable(view: Tensor, operation: str) -> None:
    if view._layout.repeats:
        raise ShapeError(
            f"{operation}: the tensor is a broadcast, whose elements repeat. Write to a .copy()."
        )


def as_values(value: Any, target: Tensor) -> Tensor:
    """A tensor of the target's dtype, with no leading axes of length 1."""
    if isinstance(value, Tensor) and value.dtype == target.dtype:
        values = value
    else:
        values = allocate(target.backend, np.shape(value), target.dtype)
        assign(values, value)
    while values.shape[:1] == (1,):
        values = values[0]
    return values


def assign(target: Tensor, value: Any) -> None:
    """Values are converted only where their meaning holds."""
    if as_number(value) is not None:
        fill(target, value, ASSIGN)
        return
    if isinstance(value, DeviceArray) or holds_tensors(value):
        source = asarray(value)
    elif not is_exact(target.dtype):
        source = asarray(value, target.dtype, backend=target.backend)
    else:
        try:
            source = asarray(convert(as_numbers(value), target.dtype), backend=target.backend)
        except Mismatch as mismatch:
            raise DTypeError(f"Assignment to a {target.dtype} tensor {mismatch.problem}") from None
    if source._memory is target._memory and source._layout is target._layout:
        return  # This is how `x[key] += y` ends.
    surplus = source.ndim - target.ndim
    if surplus > 0 and math.prod(source.shape[:surplus]) == 1:
        source = source.view(source.shape[surplus:])
    compute_into(ASSIGN, tensor_leaf(0, source.dtype), [source], (), target)
