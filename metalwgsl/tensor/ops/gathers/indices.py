"""Arrays of indices: taking them in, and checking their range on the host or on the device."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from metalwgsl.errors import DTypeError, ShapeError
from metalwgsl.host.conversion import HostArray, Mismatch, as_numbers
from metalwgsl.runtime.buffer import DeviceArray
from metalwgsl.runtime.commands import Callback
from metalwgsl.runtime.pending import flush_pending
from metalwgsl.tensor.dtypes import BOOL, INT32, INT64, UINT32
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import Shape
from metalwgsl.tensor.ops.elementwise.functions import logical_or, minimum, where
from metalwgsl.tensor.ops.reductions import functions as reductions
from metalwgsl.tensor.scheduling.schedule import require_countable
from metalwgsl.tensor.tensor import Tensor

MAX_INDEX = (1 << 31) - 1

Indices = Tensor | HostArray


class IndexRangeError(ShapeError, IndexError):
    """An index names no element of its axis."""


class IndexTypeError(DTypeError, IndexError):
    """Indices are not integers."""


class IndexedAxis(NamedTuple):
    """An axis that indices pick from, as an error names it."""

    operation: str
    shape: Shape
    axis: int
    alternative: str = ""

    @property
    def side(self) -> int:
        return self.shape[self.axis]

    def refusal(self, index: int) -> IndexRangeError:
        advice = f"Pass indices from {-self.side} to {self.side - 1}{self.alternative}."
        return IndexRangeError(
            f"{self.operation}: index {index} is out of range for axis {self.axis} of shape {self.shape}. "
            f"{advice if self.side else 'That axis is empty.'}"
        )

    def from_front(self, indices: HostArray) -> HostArray:
        """Host indices, checked, with the negative ones counted from the front."""
        least, greatest = (int(indices.min()), int(indices.max())) if indices.size else (0, -1)
        if least < -self.side or greatest >= self.side:
            raise self.refusal(least if least < -self.side else greatest)
        counted = indices.astype(INT64) % self.side if least < 0 else indices
        return np.asarray(counted, INT32 if self.side <= MAX_INDEX else UINT32)


def as_indices(operation: str, indices: Any, masks: bool = False) -> Indices:
    """Integers, or with `masks` bools, left where they are. Integers on the device have at least 32 bits."""
    found: Indices
    if isinstance(indices, DeviceArray):
        found = asarray(indices)
    else:
        try:
            found = as_numbers(indices)
        except Mismatch as mismatch:
            raise IndexTypeError(f"{operation}: `indices` {mismatch.problem}") from None
    if masks and found.dtype == BOOL:
        return found
    if not isinstance(found, Tensor) and not found.size:
        return found.astype(INT32)
    if found.dtype.kind not in "iu":
        raise IndexTypeError(
            f"{operation}: indices are integers, but got {found.dtype}. Convert them with .astype(mw.int32)."
        )
    return found.astype(INT32) if isinstance(found, Tensor) and found.dtype.itemsize < 4 else found


def narrowed(indices: Tensor) -> Tensor:
    """The indices as int32, on any adapter. One that does not fit stays out of range for every axis."""
    if indices.dtype.itemsize == 8:
        low, high = (indices[..., None].view(INT32)[..., half] for half in (0, 1))
        fits = high == low >> 31 if indices.dtype.kind == "i" else (high == 0) & (low >= 0)
        return where(fits, low, MAX_INDEX)
    return (minimum(indices, MAX_INDEX) if indices.dtype == UINT32 else indices).astype(INT32, copy=False)


def from_front(indices: Tensor, side: int) -> Tensor:
    """Indices that are in range as int32, with the negative ones counted from the front."""
    indices = narrowed(indices)
    return where(indices < 0, indices + side, indices)


def require_in_range(checks: Sequence[tuple[Tensor, IndexedAxis]]) -> None:
    """Wait once for all the indices, and raise if one is out of range."""

    def strays(indices: Tensor, axis: IndexedAxis) -> Tensor:
        require_countable(axis.side, f"{axis.operation}, along one axis,", MAX_INDEX)
        indices = narrowed(indices)
        return reductions.any((indices < -axis.side) | (indices >= axis.side))

    def name_the_culprit(_: HostArray) -> None:
        for indices, axis in checks:
            axis.from_front(indices.numpy())

    if checks:
        on_fault(functools.reduce(logical_or, [strays(*check) for check in checks]), name_the_culprit)


def on_fault(fault: Tensor, report: Callable[[HostArray], None]) -> None:
    """Wait for `fault`, and report it unless it starts with zero. In a capture, each replay does so."""

    def check() -> None:
        values = fault.numpy()
        if values.flat[0]:
            report(values)

    flush_pending()
    fault._memory.device.enqueue(Callback(check), (), [fault])
