"""Tensors from arrays, lists, bytes and buffers."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from metalwgsl.backends.selection import BackendChoice, resolve
from metalwgsl.errors import DTypeError, ShapeError, needs_host_memory
from metalwgsl.host.conversion import BadNumber, HostArray, Mismatch, as_numbers, convert
from metalwgsl.host.packing import as_bytes
from metalwgsl.kernel.textures.arrays import namespace_of, read_array
from metalwgsl.runtime.backend import device_of
from metalwgsl.runtime.buffer import Buffer, DeviceArray, memory_of, place_of
from metalwgsl.runtime.launcher import WIDEST_ELEMENT_BYTES
from metalwgsl.runtime.memory import Memory, uploaded
from metalwgsl.runtime.textures.levels import DeviceTexture, levels_of
from metalwgsl.tensor.dtypes import (
    BOOL,
    COMPLEX64,
    FLOAT32,
    INT32,
    INT64,
    SINGLE_PRECISION,
    UINT8,
    DType,
    as_dtype,
    as_floating,
    is_bfloat16,
    is_wide,
)
from metalwgsl.tensor.layout import dense
from metalwgsl.tensor.registry import operations
from metalwgsl.tensor.tensor import Tensor, contiguous

__all__ = ["array", "asarray", "ascontiguousarray", "copy", "from_dlpack"]


@needs_host_memory
def asarray(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = None,
    backend: BackendChoice = None,
    device: BackendChoice = None,
) -> Tensor:
    """A tensor with the given values. A Tensor or a Buffer is shared where it can be.

    Args:
        obj: An array, a nested list, a number, a Buffer or raw bytes.
        dtype: The result's type, in whose range host values must be. By default an array keeps its own,
            bytes are uint8, Python's floats float32, its complex numbers complex64, and
            its integers int32 if all fit, else int64.
        copy: True always copies, and False raises if it would have to.
        backend: Where it goes. By default a tensor stays where it is.
        device: The array API's name for `backend`.

    Returns:
        The tensor.
    """
    backend = backend or device
    if type(obj) is Tensor and dtype is None and backend is None and not copy:
        return obj
    wanted = None if dtype is None else as_dtype(dtype)
    if isinstance(obj, DeviceTexture) and copy is not False:
        obj, copy = _from_texture(obj, wanted), None
    if isinstance(obj, Buffer):
        obj = _over_buffer(obj, wanted)
    if isinstance(obj, Tensor) and (backend is None or resolve(backend) is obj.backend):
        if not copy and (wanted is None or wanted == obj.dtype):
            return obj
        if copy is not False:
            return obj.astype(obj.dtype if wanted is None else wanted)
    if copy is False:
        raise ValueError("asarray: this data must be copied or converted, so copy=False cannot be honoured.")
    if isinstance(obj, deque):
        obj = list(obj)
    if holds_tensors(obj):
        return asarray(_stacked(obj, wanted), backend=backend)
    values = host_values(obj, wanted)
    return Tensor(
        uploaded(device_of(resolve(backend)), as_bytes(values)), dense(values.shape, as_dtype(values.dtype))
    )


def array(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    ndmin: int = 0,
    backend: BackendChoice = None,
    device: BackendChoice = None,
) -> Tensor:
    """`asarray`, but a copy by default.

    Args:
        obj: An array, a nested list or a number. With a `dtype`, a list's numbers may be text.
        dtype: The result's type.
        copy: None shares a tensor where it can, and False raises where it cannot.
        ndmin: Leading axes of length 1 are added to make this many.
        backend: Where it goes. By default a tensor stays where it is.
        device: The array API's name for `backend`.

    Returns:
        The tensor.
    """
    if dtype is not None and _starts_with_text(obj):
        obj = np.array(obj, as_dtype(dtype))
    tensor = asarray(obj, dtype, copy=copy, backend=backend or device)
    return tensor[(None,) * (ndmin - tensor.ndim)] if ndmin > tensor.ndim else tensor


def copy(x: Any, /) -> Tensor:
    """Copy a tensor.

    Args:
        x: The values.

    Returns:
        A contiguous tensor that shares no memory with x.
    """
    return asarray(x, copy=True)


def ascontiguousarray(x: Any, /, dtype: DTypeLike | None = None) -> Tensor:
    """Lay a tensor out in row-major order.

    Args:
        x: The values.
        dtype: The result's type, by default that of x.

    Returns:
        x itself if it lies so already, and otherwise a copy.
    """
    return contiguous(asarray(x, dtype))


def from_dlpack(
    x: Any, /, *, copy: bool | None = None, backend: BackendChoice = None, device: BackendChoice = None
) -> Tensor:
    """Take in another library's array.

    Args:
        x: A tensor, or any array in host memory that supports DLPack.
        copy: True always copies, and False raises unless x is a tensor on the backend.
        backend: Where it goes.
        device: The array API's name for `backend`.

    Returns:
        The tensor.
    """
    if not hasattr(x, "__dlpack__"):
        raise DTypeError(f"from_dlpack: {type(x).__name__} does not support DLPack. Use mw.asarray.")
    return asarray(x if isinstance(x, Tensor) else np.from_dlpack(x), copy=copy, backend=backend or device)


def as_tensors(*values: Any) -> list[Tensor]:
    """Host data goes to the backend that another value is on. Beside a double, Python's floats are too."""
    if all(type(value) is Tensor for value in values):
        return list(values)
    home = next((asarray(value).backend for value in values if isinstance(value, DeviceArray)), None)
    if any(getattr(value, "dtype", None) in SINGLE_PRECISION for value in values):
        values = tuple(np.asarray(v) if _has_float(v) and is_python_data(v) else v for v in values)
    return [asarray(value, backend=None if isinstance(value, DeviceArray) else home) for value in values]


def as_inexact(x: Any) -> Tensor:
    """A tensor of floats or complex numbers."""
    tensor = asarray(x)
    return asarray(tensor, as_floating(tensor.dtype, is_wide(tensor.backend)))


def holds_tensors(data: Any) -> bool:
    if not isinstance(data, list | tuple):
        return False
    kinds = set(map(type, data))
    return Tensor in kinds or (bool(kinds & {list, tuple}) and any(map(holds_tensors, data)))


def _stacked(data: Sequence[Any], dtype: DType | None) -> Tensor:
    """A list with tensors in it is joined on the device. Its numbers take the type that the tensors have."""
    items = [_stacked(item, dtype) if holds_tensors(item) else item for item in data]
    dtype = operations.result_type(*items) if dtype is None else dtype
    home = next(item.backend for item in items if isinstance(item, Tensor))
    result: Tensor = operations.stack([asarray(item, dtype, backend=home) for item in items])
    return result


def host_values(data: Any, dtype: DType | None) -> HostArray:
    """`data` as a contiguous array of `dtype`, or of the tensor dtype that suits it."""
    if isinstance(data, bytes | bytearray) or (isinstance(data, memoryview) and data.format == "B"):
        element = UINT8 if dtype is None else dtype
        raw = data.tobytes() if isinstance(data, memoryview) else data
        _check_whole_elements(len(raw), element)
        return _with_clean_truth(np.frombuffer(raw, element))
    if isinstance(data, np.ndarray | np.generic) and is_bfloat16(data.dtype):
        if dtype is None or is_bfloat16(dtype):
            return np.asarray(data, order="C")
        data = data.astype(FLOAT32)
    if dtype is not None and is_bfloat16(dtype):
        return host_values(data, FLOAT32).astype(dtype)
    try:
        values = as_numbers(data, "biufc" if dtype is None or dtype.kind in "bc" else "biuf")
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
        return kinds <= {bool, int, float, complex} or all(map(is_python_data, data))
    return isinstance(data, int | float | complex | range) and not isinstance(data, np.generic)


def _default_dtype(data: Any, values: HostArray) -> DType:
    if values.dtype.kind == "b":
        return BOOL
    if values.dtype.kind == "c":
        return COMPLEX64
    # NumPy turns integers that are too wide for it into floats.
    if not values.size or (values.dtype.kind == "f" and _has_float(data)):
        return FLOAT32
    limits = np.iinfo(INT32)
    return INT32 if limits.min <= values.min() and values.max() <= limits.max else INT64


def _starts_with_text(data: Any) -> bool:
    return isinstance(data, list | tuple) and any(
        isinstance(first, str) or _starts_with_text(first) for first in data[:1]
    )


def _has_float(data: Any) -> bool:
    return any(map(_has_float, data)) if isinstance(data, list | tuple) else isinstance(data, float)


def _with_clean_truth(values: HostArray) -> HostArray:
    """Shaders count on True being the byte 1, and bytes that were viewed as bool may be anything."""
    if values.dtype == BOOL and values.size and values.view(UINT8).max() > 1:
        return np.asarray(values.view(UINT8) != 0)
    return values


def _from_texture(texture: DeviceTexture, dtype: DType | None) -> Any:
    """As `Texture.numpy`, on the device."""
    anchor = Tensor(Memory(memory_of(texture).device, 0), dense((0,), UINT8))
    try:
        return read_array(levels_of(texture), dtype, namespace_of(anchor))
    except Mismatch as mismatch:
        raise DTypeError(f"asarray {mismatch.problem}") from None


def _over_buffer(buffer: Buffer, dtype: DType | None) -> Tensor:
    if memory_of(buffer).live_block().capacity % WIDEST_ELEMENT_BYTES:
        raise ShapeError(
            f"asarray: tensor operations move {WIDEST_ELEMENT_BYTES} bytes at a time, and this wrapped "
            f"buffer has {buffer.nbytes}. Make it a multiple of that, or share a tensor with gpu.unwrap."
        )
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
