"""Typed data on a device."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from metalwgsl.runtime.memory import Memory

if TYPE_CHECKING:
    from metalwgsl.host.packing import HostLayout
    from metalwgsl.runtime.base import Backend
    from metalwgsl.wgsl.info import Binding


class DeviceArray:
    """What a kernel needs of an argument that lives on a device: a Buffer or a Tensor.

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
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        """Bytes on the device, padding included."""
        return self._nbytes

    @property
    def backend(self) -> Backend:
        return self._memory.backend

    def release(self) -> None:
        """Give the memory back at once. Launches that were already made still see it whole."""
        self._memory.release()

    def _for_binding(self, binding: Binding, copy: bool) -> tuple[Buffer, None]:
        return self, None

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
