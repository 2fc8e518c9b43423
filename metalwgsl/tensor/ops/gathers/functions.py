"""`take` and `take_along_axis`."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from metalwgsl.errors import ShapeError
from metalwgsl.host.conversion import HostArray
from metalwgsl.runtime.buffer import DeviceArray
from metalwgsl.tensor.dtypes import DType
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import as_axis
from metalwgsl.tensor.ops.elementwise.recording import home_of
from metalwgsl.tensor.ops.gathers.indices import IndexedAxis, Indices, as_indices, on_fault
from metalwgsl.tensor.ops.gathers.plans import plan_gather
from metalwgsl.tensor.scheduling.running import run
from metalwgsl.tensor.tensor import Tensor

__all__ = ["take", "take_along_axis"]

Mode = Literal["raise", "clip", "wrap"]


def take(x: Any, /, indices: Any, axis: int | None = None, *, mode: Mode = "raise") -> Tensor:
    """The slices at some indices along an axis.

    Args:
        x: Any tensor.
        indices: Integers of any shape. A negative one counts from the end.
        axis: None picks from the flattened tensor.
        mode: What an index out of range does. "raise" gives a ShapeError that is also an IndexError, and for
            indices on the device that check waits. "clip" clamps each between 0 and the last, as in NumPy,
            and "wrap" takes its remainder. Neither waits.

    Returns:
        A new tensor, in which the shape of `indices` takes the place of the axis.

    >>> mw.take(mw.asarray([10, 20, 30]), [2, -3]).tolist()
    [30, 10]
    """
    return _take("take", x, indices, axis, mode, False)


def take_along_axis(x: Any, /, indices: Any, axis: int | None = -1, *, mode: Mode = "raise") -> Tensor:
    """Picks from each line along an axis by that line's own indices, such as `argsort` gives.

    Args:
        x: Any tensor.
        indices: They have as many axes as `x`, and all but `axis` broadcast.
        axis: None picks from the flattened tensor.
        mode: As for `take`.

    Returns:
        A new tensor, as long as `indices` along the axis.
    """
    return _take("take_along_axis", x, indices, axis, mode, True)


def gather(
    x: Tensor, indices: Tensor, axis: int, origin: IndexedAxis | None = None, by_line: bool = False
) -> Tensor:
    """`take`. Unless there is an `origin` to name in an error, the indices are trusted, and nothing waits."""
    if origin is None:
        return run(plan_gather, axis, by_line, "trust", source=x, indices=indices)[0]

    def refuse(words: HostArray) -> None:
        raise origin.refusal(int.from_bytes(words[1:].tobytes(), "little", signed=indices.dtype.kind == "i"))

    result, *fault = run(plan_gather, axis, by_line, "report", source=x, indices=indices)
    if fault:
        on_fault(fault[0], refuse)
    return result


def beside(given: Any, other: Any, dtype: DType | None = None) -> Tensor:
    """`given` as a tensor. Host data goes to the backend of `other`."""
    return asarray(given, dtype, backend=None if isinstance(given, DeviceArray) else home_of(other))


def within_side(indices: Indices, axis: IndexedAxis, mode: Mode) -> Indices:
    """Indices after `mode` has clamped or wrapped them. Those on the host are also checked."""
    if mode not in ("raise", "clip", "wrap"):
        raise ShapeError(f'{axis.operation}: `mode` is "raise", "clip" or "wrap", but got {mode!r}.')
    if mode != "raise" and 0 < axis.side <= np.iinfo(indices.dtype).max:
        indices = indices % axis.side if mode == "wrap" else indices.clip(0, axis.side - 1)
    elif mode == "clip":
        indices = indices.clip(0, None)
    return indices if isinstance(indices, Tensor) else axis.from_front(np.asarray(indices))


def _take(operation: str, x: Any, indices: Any, axis: int | None, mode: Mode, by_line: bool) -> Tensor:
    x, picks = beside(x, indices), as_indices(operation, indices)
    if axis is None:
        x, axis = x.reshape(x.size), 0
    origin = IndexedAxis(operation, x.shape, as_axis(axis, x.shape, operation), ', or mode="clip"')
    if isinstance(picks, Tensor) and mode == "clip":
        return run(plan_gather, origin.axis, by_line, "clip", source=x, indices=picks)[0]
    checks = isinstance(picks, Tensor) and mode == "raise"
    return gather(
        x, beside(within_side(picks, origin, mode), x), origin.axis, origin if checks else None, by_line
    )
