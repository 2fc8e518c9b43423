"""Typed data on a device."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from metalwgsl.errors import BindingError, ShapeError
from metalwgsl.host.conversion import HostArray, as_device_dtype
from metalwgsl.host.packing import HostLayout
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.memory import Memory
from metalwgsl.runtime.pending import flush_pending
from metalwgsl.wgsl.info import Binding
from metalwgsl.wgsl.layout import dtype_of


class DeviceArray:
    """What a kernel needs of an argument that lives on a device: a Buffer or a Tensor.

    A subclass fills in the three names below, and other layers use the functions of this module.
    Arguments with equal `_token`s must bind identically, because a launch is checked once for them.
    """

    __slots__ = ()
    _memory: Memory
    _token: Hashable

    def _for_binding(self, binding: Binding, copy: bool) -> tuple[Buffer, Callable[[], None] | None]:
        """A buffer to bind and, if it is a copy that the kernel may change, what writes it back.

        `copy` asks for a copy, if this kind of array can make one, even where none is needed otherwise.
        """
        raise NotImplementedError

    def _bytes_from_start(self) -> int | None:
        """For `whole_bytes`."""
        return None


class Buffer(DeviceArray):
    """An array on a device. Make one with `gpu.create_buffer` or `kernel.buffer`."""

    __slots__ = ("_dtype", "_layout", "_memory", "_nbytes", "_offset", "_raw", "_shape", "_token")

    def __init__(
        self,
        memory: Memory,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        offset: int = 0,
        *,
        layout: HostLayout | None = None,
        nbytes: int | None = None,
        raw: bool = False,
    ) -> None:
        self._memory = memory
        self._shape = shape
        self._dtype = dtype
        self._offset = offset
        self._layout = layout  # the WGSL type that it was packed for
        self._raw = raw  # made from bytes, which suit any binding
        self._nbytes = math.prod(shape) * dtype.itemsize if nbytes is None else nbytes
        self._token = (memory.live_block().serial, offset, dtype, shape, layout, raw)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape that `read_buffer` gives."""
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The dtype that `read_buffer` gives."""
        return self._dtype

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        """Bytes on the device, padding included."""
        return self._nbytes

    @property
    def backend(self) -> Any:
        """The `GpuBackend` that it is on."""
        return self._memory.device.backend

    def view(self, dtype: DTypeLike) -> Buffer:
        """The same memory as another type, padding included. Nothing is copied or converted.

        Args:
            dtype: A NumPy dtype, which may be structured, such as `kernel.info.bindings[name].dtype`.

        Returns:
            A Buffer whose last axis is resized as NumPy does, or a flat one if that axis does not divide.
        """
        element, layout = as_device_dtype(dtype), self._layout
        if not element.itemsize or self._nbytes % element.itemsize:
            raise ShapeError(
                f"Cannot view {self!r} as {element}: its {self._nbytes} bytes are not a whole number of "
                f"{element.itemsize}-byte elements."
            )
        own = self._shape if layout is None else dtype_of(layout.type, layout.length_in(self._nbytes)).shape
        count, rows = self._nbytes // element.itemsize, math.prod(own[:-1])
        by_rows = rows and not count % rows and not element.shape and not element.names
        shape = (*own[:-1], count // rows) if by_rows else (count, *element.shape)
        return Buffer(self._memory, shape if own or count != 1 else element.shape, element.base, self._offset)

    def release(self) -> None:
        """Give the memory back at once. Launches that were already made still see it whole."""
        self._memory.release()

    def _for_binding(self, binding: Binding, copy: bool) -> tuple[Buffer, None]:
        return self, None

    def _bytes_from_start(self) -> int | None:
        return None if self._offset else self._nbytes

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("A Buffer is on a device, so NumPy cannot see it without a copy.")
        return np.asarray(self.backend.read_buffer(self), dtype)

    def __reduce__(self) -> NoReturn:
        raise TypeError("A Buffer cannot be copied or pickled. Use gpu.read_buffer(buffer), or a Tensor.")

    def __repr__(self) -> str:
        contents = self._dtype if self._layout is None else self._layout.type
        state = ", released" if self._memory.block is None else ""
        return f"Buffer({contents}, shape={self._shape}, on {self.backend.name}{state})"


class Place(NamedTuple):
    """Where a buffer's bytes are, and what they were made as."""

    memory: Memory
    offset: int
    layout: HostLayout | None  # the WGSL type that it was packed for
    raw: bool  # made from bytes, which suit any binding


def place_of(buffer: Buffer) -> Place:
    return Place(buffer._memory, buffer._offset, buffer._layout, buffer._raw)


def memory_of(array: DeviceArray) -> Memory:
    return array._memory


def whole_bytes(array: DeviceArray) -> int:
    """The size of an array whose elements lie in order from the start of its memory."""
    nbytes = array._bytes_from_start()
    if nbytes is None:
        raise BindingError("This is a view that does not lie in order from the start of its memory. Copy it.")
    return nbytes


def tokens_of(arguments: Iterable[object]) -> list[Hashable]:
    """None for an argument that is on the host."""
    return [getattr(argument, "_token", None) for argument in arguments]


def buffer_for(
    array: DeviceArray, binding: Binding, copy: bool = False
) -> tuple[Buffer, Callable[[], None] | None]:
    """As `DeviceArray._for_binding`, and the buffer's values are no longer pending."""
    flush_pending()
    if array._memory.block is None:
        place = f"{binding.file}:{binding.line}: `{binding.name}`"
        raise BindingError(f"{place} got a buffer that was released. Create a new one.")
    result = array._for_binding(binding, copy)
    flush_pending()
    return result


def read_bytes(buffer: Buffer) -> HostArray:
    """Wait, and give the buffer's bytes as they lie on the device."""
    data = np.empty(buffer.nbytes, np.uint8)
    buffer._memory.read(buffer._offset, data)
    return data


def empty_like(buffer: Buffer, device: Device, min_bytes: int = 0) -> Buffer:
    """A buffer of the same type and size that nothing has written."""
    memory = Memory(device, max(buffer.nbytes, min_bytes))
    return Buffer(
        memory, buffer.shape, buffer.dtype, layout=buffer._layout, nbytes=buffer.nbytes, raw=buffer._raw
    )
