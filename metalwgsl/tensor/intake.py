"""Tensors from arrays, lists, bytes and buffers."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from metalwgsl.backends.selection import BackendChoice, resolve
from metalwgsl.errors import DTypeError, ShapeError
from metalwgsl.host.conversion import BadNumber, HostArray, Mismatch, as_numbers, convert
from metalwgsl.host.packing import as_bytes
from metalwgsl.runtime.backend import device_of
from metalwgsl.runtime.buffer import Buffer, memory_of, place_of
from metalwgsl.runtime.memory import uploaded
from metalwgsl.tensor.dtypes import BOOL, FLOAT32, INT32, INT64, UINT8, DType, as_dtype
from metalwgsl.tensor.layout import dense
from metalwgsl.tensor.tensor import Tensor

__all__ = ["asarray", "from_dlpack"]


def asarray(
    obj: Any, /, dtype: DTypeLike | None = None, *, copy: bool | None = None, backend: BackendChoice = None
) -> Tensor:
    """A tensor with the values of an array, a nested list, a number, a Buffer or raw bytes.

    An array keeps its dtype. Python's floats become float32, and its integers int32 if all fit, else int64.
    Host values must be in the range of `dtype`. Bytes are read as `dtype`, by default uint8.
    A Tensor or a Buffer is shared where it can be.
    """
    if type(obj) is Tensor and dtype is None and backend is None and not copy:
        return obj
    wanted = None if dtype is None else as_dtype(dtype)
    if isinstance(obj, Buffer):
        obj = _over_buffer(obj, wanted)
    if isinstance(obj, Tensor) and (backend is None or resolve(backend) is obj.backend):
        if not copy and (wanted is None or wanted == obj.dtype):
            return obj
        if copy is not False:
            return obj.astype(obj.dtype if wanted is None else wanted)
    if copy is False:
        raise ValueError("asarray: this data must be copied or converted, so copy=False cannot be honoured.")
    values = host_values(obj, wanted)
    return Tensor(
        uploaded(device_of(resolve(backend)), as_bytes(values)), dense(values.shape, as_dtype(values.dtype))
    )


def from_dlpack(x: Any, /, *, backend: BackendChoice = None) -> Tensor:
    """A copy of any array in host memory that supports DLPack."""
    if not hasattr(x, "__dlpack__"):
        raise DTypeError(f"from_dlpack: {type(x).__name__} does not support DLPack. Use mw.asarray.")
    return asarray(x if isinstance(x, Tensor) else np.from_dlpack(x), backend=backend)


def host_values(data: Any, dtype: DType | None) -> HostArray:
    """`data` as a contiguous array of `dtype`, or of the tensor dtype that suits it."""
    if isinstance(data, bytes | bytearray) or (isinstance(data, memoryview) and data.format == "B"):
        element = UINT8 if dtype is None else dtype
        raw = data.tobytes() if isinstance(data, memoryview) else data
        _check_whole_elements(len(raw), element)
        return _with_clean_truth(np.frombuffer(raw, element))
    try:
        values = as_numbers(data)
    except Mismatch as mismatch:
        raise DTypeError(f"asarray {mismatch.problem}") from None
    if is_python_data(data):
        return _cast(values, _default_dtype(data, values) if dtype is None else dtype)
    target = as_dtype(values.dtype) if dtype is None else dtype
    if np.can_cast(values.dtype, target):
        return _with_clean_truth(np.asarray(values, target, order="C"))
    return _cast(values, target)


def _cast(values: HostArray, dtype: DType) -> HostArray:
    try:
        return _with_clean_truth(np.asarray(convert(values, dtype, "truncate"), order="C"))
    except BadNumber as bad:
        raise DTypeError(f"{bad.sentence} Use a dtype that holds it.") from None


def is_python_data(data: Any) -> bool:
    """Whether it has no dtype of its own to keep."""
    if isinstance(data, list | tuple):
        kinds = set(map(type, data))
        return kinds <= {bool, int, float} or all(map(is_python_data, data))
    return isinstance(data, int | float | range) and not isinstance(data, np.generic)


def _default_dtype(data: Any, values: HostArray) -> DType:
    if values.dtype.kind == "b":
        return BOOL
    # NumPy turns integers that are too wide for it into floats.
    if not values.size or (values.dtype.kind == "f" and _has_float(data)):
        return FLOAT32
    limits = np.iinfo(INT32)
    return INT32 if limits.min <= values.min() and values.max() <= limits.max else INT64


def _has_float(data: Any) -> bool:
    return any(map(_has_float, data)) if isinstance(data, list | tuple) else isinstance(data, float)


def _with_clean_truth(values: HostArray) -> HostArray:
    """Shaders count on True being the byte 1, and bytes that were viewed as bool may be anything."""
    if values.dtype == BOOL and values.size and values.view(UINT8).max() > 1:
        return np.asarray(values.view(UINT8) != 0)
    return values


def _over_buffer(buffer: Buffer, dtype: DType | None) -> Tensor:
    if place_of(buffer).raw and dtype is not None and dtype != BOOL:
        _check_whole_elements(buffer.nbytes, dtype)
        return Tensor(memory_of(buffer), dense((buffer.nbytes // dtype.itemsize,), dtype))
    if buffer.dtype.names or place_of(buffer).offset or buffer.nbytes != buffer.size * buffer.dtype.itemsize:
        raise DTypeError(
            f"asarray: {buffer!r} holds records or padding, and a Tensor holds plain numbers. "
            "Read it with gpu.read_buffer, and pass the part that you want."
        )
    return Tensor(memory_of(buffer), dense(buffer.shape, as_dtype(buffer.dtype)))


def _check_whole_elements(nbytes: int, dtype: DType) -> None:
    if nbytes % dtype.itemsize:
        raise ShapeError(f"asarray: {nbytes} bytes are not a whole number of {dtype}, {dtype.itemsize} each.")
