"""A tensor's repr, which reads back only the elements that it shows."""

from __future__ import annotations

import numpy as np

from metalwgsl.errors import GpuError
from metalwgsl.tensor.tensor import Tensor

PREFIX = "Tensor("


def describe(tensor: Tensor) -> str:
    try:
        values = _values(tensor)
    except GpuError:  # The device is lost, or this is inside a capture.
        values = "..."
    return f"{PREFIX}{values}, shape={tensor.shape}, dtype={tensor.dtype}, on {tensor.backend.name})"


def _values(tensor: Tensor) -> str:
    options = np.get_printoptions()
    if tensor.size <= options["threshold"]:
        return np.array2string(tensor.numpy(), separator=", ", prefix=PREFIX)
    # One more than is shown from each end, so that NumPy still finds something to leave out.
    edge = options["edgeitems"] + 1
    shape: list[int] = []
    strides: list[int] = []
    for side, stride in zip(tensor.shape, tensor._layout.strides, strict=True):
        shape += [2, edge] if side > 2 * edge else [side]
        strides += [stride * (side - edge), stride] if side > 2 * edge else [stride]
    corners = tensor._restrided(shape, strides).numpy().reshape([min(s, 2 * edge) for s in tensor.shape])
    return np.array2string(corners, separator=", ", prefix=PREFIX, threshold=0)
