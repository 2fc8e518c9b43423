"""`tensor[key]` and `tensor[key] = value`."""

from __future__ import annotations

import math
from numbers import Integral
from typing import Any

import numpy as np

from metalwgsl.backends.buffer import DeviceArray
from metalwgsl.backends.conversion import Mismatch, as_numbers, convert
from metalwgsl.errors import DTypeError, ShapeError, UnsupportedError
from metalwgsl.tensor.creation import exact_number, fill
from metalwgsl.tensor.dtypes import BOOL
from metalwgsl.tensor.elementwise.expression import cast, tensor_leaf
from metalwgsl.tensor.elementwise.functions import where
from metalwgsl.tensor.elementwise.launching import compute_into
from metalwgsl.tensor.elementwise.tracing import as_number
from metalwgsl.tensor.gathers.functions import take
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import indexed
from metalwgsl.tensor.tensor import Tensor

ASSIGN = "assignment"


def get_item(tensor: Tensor, key: Any) -> Tensor:
    """A view for integers, slices, None and `...`. One array of indices or one mask gives a copy."""
    parts = key if type(key) is tuple else (key,)
    arrays = [place for place, part in enumerate(parts) if not _is_basic(part)]
    if not arrays:
        return Tensor(tensor._memory, indexed(tensor._layout, parts))
    if (mask := _as_mask(tensor, parts)) is not None:
        rows = tensor.reshape(math.prod(mask.shape), *tensor.shape[mask.ndim :])
        return take(rows, np.flatnonzero(mask.numpy()), axis=0)
    place = arrays[0]
    # NumPy moves axes if a slice parts an array from an integer.
    advanced = [at for at, part in enumerate(parts) if not _is_slice_like(part)]
    if len(arrays) > 1 or advanced[-1] - advanced[0] >= len(advanced):
        raise UnsupportedError(
            "An index may hold one array, with any integers next to it. Index in steps, or use mw.take."
        )
    before, after = parts[:place], parts[place + 1 :]
    view = get_item(tensor, (*before, slice(None), *after))
    if any(part is Ellipsis for part in before):
        return take(view, parts[place], axis=-1 - sum(map(_is_slice_like, after)))
    return take(view, parts[place], axis=sum(map(_is_slice_like, before)))


def set_item(tensor: Tensor, key: Any, value: Any) -> None:
    parts = key if type(key) is tuple else (key,)
    if all(map(_is_basic, parts)):
        assign(Tensor(tensor._memory, indexed(tensor._layout, parts)), value)
        return
    mask, number = _as_mask(tensor, parts), as_number(value)
    if mask is None or (number is None and not (isinstance(value, Tensor) and value.size == 1)):
        raise UnsupportedError(
            "Assignment takes integers and slices, or a mask with one value. For more, use mw.where(mask, "
            "values, x, out=x), or write a kernel."
        )
    spread = mask.reshape(*mask.shape, *[1] * (tensor.ndim - mask.ndim))
    if number is not None:
        value = exact_number(number, tensor.dtype, ASSIGN)
        value = bool(value) if tensor.dtype == BOOL else value
    where(spread, value, tensor, out=tensor)


def assign(target: Tensor, value: Any) -> None:
    """Values are converted only where their meaning holds, as they are for a kernel's arguments."""
    if as_number(value) is not None:
        fill(target, value, ASSIGN)
        return
    if isinstance(value, DeviceArray):
        source = asarray(value)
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
    node = tensor_leaf(0, source.dtype)
    if source.dtype.kind != "f" and target.dtype.kind == "f":
        node = cast(node, target.dtype)
    compute_into(ASSIGN, node, [source], (), target)


def _is_slice_like(part: Any) -> bool:
    return part is None or part is Ellipsis or type(part) is slice


def _is_basic(part: Any) -> bool:
    if type(part) is int or _is_slice_like(part):
        return True
    if isinstance(part, Integral) and not isinstance(part, bool):
        return True
    if isinstance(part, Tensor | np.ndarray | list | tuple | range):
        return False
    raise IndexError(
        f"An index is made of integers, slices, None, `...` and arrays, but got {type(part).__name__}."
    )


def _as_mask(tensor: Tensor, parts: tuple[Any, ...]) -> Tensor | None:
    """The key as a mask over the leading axes, if it is one."""
    dtypes = [p.dtype if isinstance(p, Tensor) else np.asarray(p).dtype for p in parts if not _is_basic(p)]
    if BOOL not in dtypes:
        return None
    if len(parts) > 1:
        raise UnsupportedError("A mask must be the whole index. Index in steps, or use mw.where.")
    mask = asarray(parts[0], backend=tensor.backend)
    if mask.shape != tensor.shape[: mask.ndim]:
        raise ShapeError(f"A mask of shape {mask.shape} does not match the leading axes of {tensor.shape}.")
    return mask
