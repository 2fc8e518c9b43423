"""The host data that `create_buffer` and `write_buffer` accept."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from metalwgsl.errors import DTypeError, ShapeError
from metalwgsl.host.conversion import HostArray, Mismatch, as_device_dtype, as_numbers, convert, has_mask
from metalwgsl.host.packing import as_bytes
from metalwgsl.runtime.buffer import Buffer

RAW_TYPES = (bytes, bytearray, memoryview)
PYTHON_NUMBER_DTYPES = {"f": np.float32, "i": np.int32, "u": np.uint32, "b": np.bool_}


def as_shape(shape: Any) -> tuple[int, ...]:
    try:
        sides = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
    except TypeError:
        sides = (-1,)
    if any(side < 0 for side in sides):
        raise ShapeError(f"A shape is a whole number or a tuple of them, none negative. Got {shape!r}.")
    return sides


def as_device_array(data: object) -> HostArray:
    """Contiguous data in its own dtype. Python's numbers have none, and get WGSL's 32-bit ones."""
    if isinstance(data, RAW_TYPES):
        return np.frombuffer(bytes(data), np.uint8)
    if isinstance(data, np.ndarray | np.generic) and not has_mask(data):
        return np.asarray(data, as_device_dtype(data.dtype), order="C")
    try:
        array = as_numbers(data)
        if isinstance(data, list | tuple | range | int | float) and array.itemsize == 8:
            array = convert(array, np.dtype(PYTHON_NUMBER_DTYPES[array.dtype.kind]))
    except Mismatch as mismatch:
        raise DTypeError(f"create_buffer {mismatch.problem}") from None
    return as_device_array(array)


def replacement_bytes(buffer: Buffer, data: object) -> HostArray:
    """`data` as the whole new contents of `buffer`."""
    try:
        if isinstance(data, RAW_TYPES) or buffer._raw:
            packed = as_bytes(as_device_array(data))
        elif buffer._layout is not None:
            packed = buffer._layout.pack(data)[0]
        else:
            packed = as_bytes(np.asarray(_converted(data, buffer.dtype), order="C"))
    except Mismatch as mismatch:
        subject = f"its part `{mismatch.path}`" if mismatch.path else "it"
        raise DTypeError(f"Cannot write to {buffer!r}: {subject} {mismatch.problem}") from None
    if packed.size != buffer.nbytes:
        raise ShapeError(
            f"Cannot write {packed.size} bytes to {buffer!r}, which has {buffer.nbytes}. "
            "Pass as many elements as it holds."
        )
    return packed


def _converted(data: Any, dtype: np.dtype[Any]) -> HostArray:
    if dtype.names is None:
        return convert(as_numbers(data), dtype, "refuse")
    if not isinstance(data, np.ndarray) or set(data.dtype.names or ()) != set(dtype.names):
        raise Mismatch(f"takes a structured array with the fields {', '.join(dtype.names)}.")
    records = np.zeros(data.shape, dtype)
    for name in dtype.names:
        if data[name].shape != records[name].shape:
            raise Mismatch(f"got shape {data.dtype[name].shape}, not {dtype[name].shape}.", name)
        records[name] = _converted(data[name], dtype[name].base)
    return records
