"""A tensor as text, which reads back only the elements that it shows."""

from __future__ import annotations

from typing import Any

import numpy as np

from metalwgsl.errors import AllocationError, CompileError, GpuError
from metalwgsl.host.conversion import HostArray
from metalwgsl.tensor.tensor import Tensor

PREFIX = "Tensor("


def describe(tensor: Tensor) -> str:
    values = _values(tensor, separator=", ", prefix=PREFIX)
    return f"{PREFIX}{values}, shape={tensor.shape}, dtype={tensor.dtype}, on {tensor.backend.name})"


def show(tensor: Tensor) -> str:
    """What `print` gives for a NumPy array."""
    return _values(tensor, formatter=None if tensor.ndim else {"all": str})


def _values(tensor: Tensor, **style: Any) -> str:
    try:
        if tensor.size <= np.get_printoptions()["threshold"]:
            return np.array2string(tensor.numpy(), **style)
        return np.array2string(_corners(tensor), threshold=0, **style)
    except (AllocationError, CompileError):  # The operation that was to compute it failed.
        raise
    except GpuError:  # The device is lost, or this is inside a capture.
        return "..."


def _corners(tensor: Tensor) -> HostArray:
    # One more than is shown from each end, so that NumPy still finds something to leave out.
    edge = np.get_printoptions()["edgeitems"] + 1
    shape: list[int] = []
    strides: list[int] = []
    for side, stride in zip(tensor.shape, tensor._layout.strides, strict=True):
        shape += [2, edge] if side > 2 * edge else [side]
        strides += [stride * (side - edge), stride] if side > 2 * edge else [stride]
    return tensor._restrided(shape, strides).numpy().reshape([min(s, 2 * edge) for s in tensor.shape])
