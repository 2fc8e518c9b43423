"""`take` and `take_along_axis`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from metalwgsl.errors import DTypeError, ShapeError
from metalwgsl.host.conversion import Mismatch, as_numbers
from metalwgsl.runtime.backend import Backend
from metalwgsl.runtime.buffer import DeviceArray
from metalwgsl.runtime.commands import Callback
from metalwgsl.tensor.dtypes import INT32, INT64, UINT8, UINT32
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import Layout, Shape, as_axis, broadcast, broadcast_shapes
from metalwgsl.tensor.ops.gathers.plans import FAULT_WORDS, Gather, plan_gather
from metalwgsl.tensor.schedule import MAX_CACHED_SCHEDULES, Runner
from metalwgsl.tensor.tensor import Tensor, allocate
from metalwgsl.tensor.windows import common_backend

__all__ = ["take", "take_along_axis"]

Mode = Literal["raise", "clip"]


class IndexRangeError(ShapeError, IndexError):
    """An index names no element of its axis."""


def take(x: Any, indices: Any, /, *, axis: int | None = None, mode: Mode = "raise") -> Tensor:
    """The slices at `indices` along an axis, or the elements of the flattened tensor for `axis=None`.

    A negative index counts from the end. One out of range raises a ShapeError that is also an IndexError;
    for indices on the device, that check waits for the result. `mode="clip"` never waits: as in NumPy, it
    clamps each index between 0 and the last.
    """
    x = _beside(x, indices)
    if axis is None:
        x, axis = x.reshape(x.size), 0
    return _gather("take", x, indices, as_axis(axis, x.shape, "take"), mode)


def take_along_axis(x: Any, indices: Any, /, *, axis: int | None = -1, mode: Mode = "raise") -> Tensor:
    """Picks from each line along an axis by that line's own indices, such as `argsort` gives.

    `indices` has as many axes as `x`, and the others broadcast. `mode` is as for `take`.
    """
    x = _beside(x, indices)
    if axis is None:
        x, axis = x.reshape(x.size), 0
    return _gather("take_along_axis", x, indices, as_axis(axis, x.shape, "take_along_axis"), mode)


def _beside(x: Any, indices: Any) -> Tensor:
    """Host data goes where the indices are."""
    if isinstance(indices, DeviceArray) and not isinstance(x, DeviceArray):
        return asarray(x, backend=indices._memory.backend)
    return asarray(x)


def _gather(operation: str, x: Tensor, indices: Any, axis: int, mode: Mode) -> Tensor:
    if mode not in ("raise", "clip"):
        raise ShapeError(f'{operation}: `mode` is "raise" or "clip", but got {mode!r}.')
    refusal = functools.partial(_refusal, operation, x.shape, axis)
    checks = mode == "raise" and isinstance(indices, DeviceArray)
    if isinstance(indices, DeviceArray):
        picks = _device_indices(operation, asarray(indices))
    else:
        picks = asarray(_host_indices(operation, indices, x.shape[axis], mode, refusal), backend=x.backend)
    backend = common_backend(operation, x, picks)
    shape, run = _prepare(operation, backend, x._layout, picks._layout, axis, not checks)
    result = allocate(backend, shape, x.dtype)
    if run is None:
        return result
    if checks:
        fault = allocate(backend, (FAULT_WORDS,), UINT32)
        run(source=x._memory, indices=picks._memory, result=result._memory, fault=fault._memory)
        _check_after_launches(fault, refusal)
    else:
        run(source=x._memory, indices=picks._memory, result=result._memory)
    return result


def _device_indices(operation: str, indices: Tensor) -> Tensor:
    if indices.dtype.kind not in "iu":
        raise _not_integers(operation, indices.dtype)
    return indices.astype(INT32) if indices.dtype == UINT8 else indices


def _host_indices(
    operation: str, indices: Any, side: int, mode: Mode, refusal: Callable[[int], Exception]
) -> np.ndarray[Any, Any]:
    """The indices, checked and counted from the front, so that the device need not report on them."""
    try:
        values = as_numbers(indices)
    except Mismatch as mismatch:
        raise DTypeError(f"{operation}: `indices` {mismatch.problem}") from None
    if not values.size:
        return values.astype(UINT32)
    if values.dtype.kind not in "iu":
        raise _not_integers(operation, values.dtype)
    least, greatest = int(values.min()), int(values.max())
    if mode == "clip" and side:
        return np.asarray(np.clip(values, 0, min(side - 1, max(greatest, 0))), UINT32)
    if least < -side or greatest >= side:
        raise refusal(least if least < -side else greatest)
    return np.asarray(values.astype(INT64) % side if least < 0 else values, UINT32)


@functools.lru_cache(MAX_CACHED_SCHEDULES)
def _prepare(
    operation: str, backend: Backend, x: Layout, indices: Layout, axis: int, clip: bool
) -> tuple[Shape, Runner | None]:
    """The result's shape, and the launches unless it is empty."""
    source, picks = (_align_slices if operation == "take" else _align_lines)(x, indices, axis)
    if not source.size:
        return source.shape, None
    if not x.shape[axis]:
        raise IndexRangeError(
            f"{operation}: axis {axis} of shape {x.shape} is empty, so no index is in range."
        )
    gather = Gather(source, picks, x.shape[axis], x.strides[axis], clip)
    return source.shape, plan_gather(gather, backend.capabilities.limits).runner(backend)


def _align_slices(x: Layout, indices: Layout, axis: int) -> tuple[Layout, Layout]:
    shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    source_strides = (*x.strides[:axis], *[0] * len(indices.shape), *x.strides[axis + 1 :])
    index_strides = (*[0] * axis, *indices.strides, *[0] * (len(x.shape) - axis - 1))
    return x.restrided(shape, source_strides), indices.restrided(shape, index_strides)


def _align_lines(x: Layout, indices: Layout, axis: int) -> tuple[Layout, Layout]:
    first = x.restrided((*x.shape[:axis], 1, *x.shape[axis + 1 :]), x.strides)
    agree = len(indices.shape) == len(x.shape) and all(
        a == b or 1 in (a, b) for a, b in zip(first.shape, indices.shape, strict=True)
    )
    if not agree:
        raise ShapeError(
            f"take_along_axis: indices of shape {indices.shape} do not suit shape {x.shape}. They need as "
            f"many axes, and all but axis {axis} must broadcast. For one list of indices, use mw.take."
        )
    shape = broadcast_shapes("take_along_axis", first.shape, indices.shape)
    return broadcast(first, shape, "take_along_axis"), broadcast(indices, shape, "take_along_axis")


def _check_after_launches(fault: Tensor, refusal: Callable[[int], Exception]) -> None:
    """Wait, and raise if an index was out of range. In a capture, each replay does so."""

    def check() -> None:
        words = fault.numpy()
        if words[0]:
            raise refusal(int.from_bytes(words[1:].tobytes(), "little", signed=True))

    fault._memory.device.enqueue(Callback(check), (), [fault])


def _refusal(operation: str, shape: Shape, axis: int, index: int) -> IndexRangeError:
    side = shape[axis]
    advice = f'Pass indices from {-side} to {side - 1}, or mode="clip".' if side else "That axis is empty."
    return IndexRangeError(
        f"{operation}: index {index} is out of range for axis {axis} of shape {shape}. {advice}"
    )


def _not_integers(operation: str, dtype: np.dtype[Any]) -> DTypeError:
    return DTypeError(
        f"{operation}: indices are integers, but got {dtype}. Convert them with .astype(mw.int32)."
    )
