"""New tensors, filled on the device."""

from __future__ import annotations

import functools
import math
import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from metalwgsl.backends.selection import BackendChoice, resolve, resolve_device
from metalwgsl.errors import DTypeError, ShapeError
from metalwgsl.runtime.backend import device_of
from metalwgsl.runtime.host_data import as_shape
from metalwgsl.tensor.dtypes import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    PYTHON_DTYPES,
    DType,
    as_dtype,
    can_compute,
    is_exact,
    part_of,
)
from metalwgsl.tensor.fusion.nodes import POSITION, Node, typed_number
from metalwgsl.tensor.intake import asarray, host_values
from metalwgsl.tensor.ops.elementwise.expression import cast, combine
from metalwgsl.tensor.ops.elementwise.recording import Number, as_number, compute_into, create, home_of
from metalwgsl.tensor.scheduling.schedule import require_countable
from metalwgsl.tensor.tensor import Tensor, allocate

__all__ = ["arange", "empty", "empty_like", "full", "full_like", "ones", "ones_like", "zeros", "zeros_like"]

INT32_RANGE = range(-(1 << 31), 1 << 31)


def empty(
    shape: Any, dtype: DTypeLike | None = None, *, backend: BackendChoice = None, device: BackendChoice = None
) -> Tensor:
    """Allocate a tensor.

    Args:
        shape: A number or a tuple of them.
        dtype: Its type, by default float32.
        backend: Where it is made.
        device: The array API's name for `backend`.

    Returns:
        A tensor whose values are whatever its memory held.
    """
    return allocate(
        resolve(backend or device), as_shape(shape), FLOAT32 if dtype is None else as_dtype(dtype)
    )


def zeros(
    shape: Any, dtype: DTypeLike | None = None, *, backend: BackendChoice = None, device: BackendChoice = None
) -> Tensor:
    """Make a tensor of zeros.

    Args:
        shape: A number or a tuple of them.
        dtype: Its type, by default float32.
        backend: Where it is made.
        device: The array API's name for `backend`.

    Returns:
        The tensor.
    """
    return _filled("zeros", shape, 0, dtype, backend or device)


def ones(
    shape: Any, dtype: DTypeLike | None = None, *, backend: BackendChoice = None, device: BackendChoice = None
) -> Tensor:
    """Make a tensor of ones.

    Args:
        shape: A number or a tuple of them.
        dtype: Its type, by default float32.
        backend: Where it is made.
        device: The array API's name for `backend`.

    Returns:
        The tensor.
    """
    return _filled("ones", shape, 1, dtype, backend or device)


def full(
    shape: Any,
    fill_value: Any,
    dtype: DTypeLike | None = None,
    *,
    backend: BackendChoice = None,
    device: BackendChoice = None,
) -> Tensor:
    """Make a tensor of one number.

    Args:
        shape: A number or a tuple of them.
        fill_value: The number, or values that broadcast to the shape.
        dtype: Its type, by default the one that `asarray` would give the number.
        backend: Where it is made.
        device: The array API's name for `backend`.

    Returns:
        The tensor.
    """
    if dtype is None and hasattr(fill_value, "dtype"):
        dtype = fill_value.dtype
    elif dtype is None and isinstance(fill_value, list | tuple):
        dtype = asarray(fill_value, backend=backend or device).dtype
    elif dtype is None:
        dtype = _default_dtype(_required_number(fill_value, "full"))
    return _filled("full", shape, fill_value, dtype, backend or device)


def empty_like(
    x: Any, /, dtype: DTypeLike | None = None, *, backend: BackendChoice = None, device: BackendChoice = None
) -> Tensor:
    """Allocate a tensor like another.

    Args:
        x: The array whose shape it has, and by default its dtype and backend.
        dtype: Its type.
        backend: Where it is made.
        device: The array API's name for `backend`.

    Returns:
        A tensor whose values are whatever its memory held.
    """
    shape, dtype, home = _like(x, dtype, backend or device)
    return empty(shape, dtype, backend=home)


def zeros_like(
    x: Any, /, dtype: DTypeLike | None = None, *, backend: BackendChoice = None, device: BackendChoice = None
) -> Tensor:
    """Make a tensor of zeros like another.

    Args:
        x: The array whose shape it has, and by default its dtype and backend.
        dtype: Its type.
        backend: Where it is made.
        device: The array API's name for `backend`.

    Returns:
        The tensor.
    """
    shape, dtype, home = _like(x, dtype, backend or device)
    return _filled("zeros_like", shape, 0, dtype, home)


def ones_like(
    x: Any, /, dtype: DTypeLike | None = None, *, backend: BackendChoice = None, device: BackendChoice = None
) -> Tensor:
    """Make a tensor of ones like another.

    Args:
        x: The array whose shape it has, and by default its dtype and backend.
        dtype: Its type.
        backend: Where it is made.
        device: The array API's name for `backend`.

    Returns:
        The tensor.
    """
    shape, dtype, home = _like(x, dtype, backend or device)
    return _filled("ones_like", shape, 1, dtype, home)


def full_like(
    x: Any,
    /,
    fill_value: Any,
    dtype: DTypeLike | None = None,
    *,
    backend: BackendChoice = None,
    device: BackendChoice = None,
) -> Tensor:
    """Make a tensor of one number like another.

    Args:
        x: The array whose shape it has, and by default its dtype and backend.
        fill_value: The number, or values that broadcast to the shape.
        dtype: Its type.
        backend: Where it is made.
        device: The array API's name for `backend`.

    Returns:
        The tensor.
    """
    shape, dtype, home = _like(x, dtype, backend or device)
    return _filled("full_like", shape, fill_value, dtype, home)


def _like(x: Any, dtype: DTypeLike | None, backend: BackendChoice) -> tuple[Any, DTypeLike, BackendChoice]:
    like = x if isinstance(x, np.ndarray) else asarray(x)
    return like.shape, like.dtype if dtype is None else dtype, backend or home_of(like)


def _filled(
    operation: str, shape: Any, value: Any, dtype: DTypeLike | None, backend: BackendChoice
) -> Tensor:
    """It takes no memory if the operations that use it can do without."""
    if isinstance(value, Tensor | list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        result = empty(shape, dtype, backend=backend or home_of(value))
        result[...] = value
        return result
    target = FLOAT32 if dtype is None else as_dtype(dtype)
    number = exact_number(_required_number(value, operation), target, operation)
    return create(operation, resolve_device(backend), as_shape(shape), typed_number(0, target), [number])


def fill(tensor: Tensor, value: Any, operation: str = "fill") -> Tensor:
    if isinstance(value, Tensor) and value.size == 1:
        tensor[...] = value
        return tensor
    number = exact_number(_required_number(value, operation), tensor.dtype, operation)
    return compute_into(operation, typed_number(0, tensor.dtype), (), [number], tensor)


def exact_number(number: Number, dtype: DType, operation: str) -> Number:
    """A number that is to be stored as `dtype`. Floats may round, but nothing else may change."""
    if isinstance(number, complex) and dtype.kind != "c":
        raise DTypeError(f"{operation}: {dtype} cannot hold {number}. Use a complex tensor.")
    if isinstance(number, complex) or not is_exact(dtype):
        return number
    if (isinstance(number, float) and not number.is_integer()) or (dtype == BOOL and number not in (0, 1)):
        raise DTypeError(f"{operation}: {dtype} cannot hold {number}. Round it, or use a float tensor.")
    return int(number)


def arange(
    start: Any,
    stop: Any = None,
    step: Any = 1,
    dtype: DTypeLike | None = None,
    *,
    backend: BackendChoice = None,
    device: BackendChoice = None,
) -> Tensor:
    """Count in even steps.

    Args:
        start: The first value, or `stop` if it is given alone.
        stop: The bound, which is left out.
        step: The distance between values.
        dtype: Its type, by default int32 for integers and float32 for floats.
        backend: Where it is made.
        device: The array API's name for `backend`.

    Returns:
        A tensor with one axis.
    """
    given = (0, start, step) if stop is None else (start, stop, step)
    first, end, stride = (_real_number(value) for value in given)
    if not stride or not all(abs(value) <= sys.float_info.max for value in (first, end, stride)):
        raise ShapeError(f"arange needs finite bounds and a step that is not 0, but got {given!r:.80}.")
    whole = not any(isinstance(value, float) for value in (first, end, stride))
    steps_to_end = -((first - end) // stride) if whole else (end - first) / stride
    count = math.ceil(min(max(steps_to_end, 0), sys.maxsize))
    require_countable(count, "arange")
    ends = [first, first + (count - 1) * stride] if count else []
    natural = FLOAT32 if not whole else INT32 if all(value in INT32_RANGE for value in ends) else INT64
    target = natural if dtype is None else as_dtype(dtype)
    if target == BOOL:
        raise DTypeError("arange cannot count in bool. Pass a numeric dtype.")
    if not natural == target == INT32:
        host_values(ends, target)  # Refuses ends that are out of range.
    if target.kind in "iu":
        first, stride = (exact_number(value, target, "arange") for value in (first, stride))
        natural = INT64 if target.itemsize == 8 and not all(int(v) in INT32_RANGE for v in ends) else INT32
    elif natural != INT32:
        natural = FLOAT64 if part_of(target) == FLOAT64 else FLOAT32
    home = resolve(backend or device)
    if not can_compute(home, natural):
        return asarray(first + stride * np.arange(count, dtype=natural), target, backend=home)
    if natural.kind == "i":  # Sums and products wrap around, so only the low bits matter.
        half = 1 << (8 * natural.itemsize - 1)
        first, stride = ((value + half) % (2 * half) - half for value in (first, stride))
    return create("arange", device_of(home), (count,), _counting(natural, target), [first, stride])


@functools.cache
def _counting(natural: DType, target: DType) -> Node:
    steps = combine("multiply", cast(POSITION, natural), typed_number(1, natural))
    return cast(combine("add", typed_number(0, natural), steps), target)


def _required_number(value: Any, operation: str) -> Number:
    number = as_number(value.item() if isinstance(value, Tensor) and not value.ndim else value)
    if number is None:
        raise DTypeError(f"{operation} takes a number, but got {type(value).__name__}.")
    return number


def _real_number(value: Any) -> Any:
    if isinstance(number := _required_number(value, "arange"), complex):
        raise DTypeError(f"arange takes real numbers, but got {number}. Use linspace.")
    return number


def _default_dtype(number: Number) -> DType:
    return INT64 if type(number) is int and number not in INT32_RANGE else PYTHON_DTYPES[type(number)]
