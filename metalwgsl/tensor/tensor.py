"""An n-dimensional array on a device.

The operations import this module, so its methods reach them through `registry.py`.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from metalwgsl.errors import DTypeError, ShapeError, needs_host_memory
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.packing import as_bytes
from metalwgsl.pickling import restored_by
from metalwgsl.runtime.backend import Backend, device_of
from metalwgsl.runtime.binding_checks import binding_error
from metalwgsl.runtime.buffer import Buffer, DeviceArray
from metalwgsl.runtime.commands import WORD_BYTES
from metalwgsl.runtime.listening import is_capturing
from metalwgsl.runtime.memory import Memory
from metalwgsl.tensor.dtypes import DType, as_dtype
from metalwgsl.tensor.layout import (
    Layout,
    Shape,
    as_axes,
    dense,
    permuted,
    reinterpreted,
    reshape_target,
    reshaped,
    reshaped_by_integers,
)
from metalwgsl.tensor.methods import Methods
from metalwgsl.tensor.operators import Operators
from metalwgsl.tensor.registry import operations
from metalwgsl.wgsl.info import Binding, is_stored

DLPACK_HOST = (1, 0)  # kDLCPU, device 0


class Tensor(Operators, Methods, DeviceArray):
    """An array on a device. Make one with `mw.asarray`, `mw.zeros` and the like."""

    __slots__ = ("__weakref__", "_layout", "_memory")

    def __init__(self, memory: Memory, layout: Layout | None = None) -> None:
        if layout is None or type(memory) is not Memory:
            raise TypeError("Make a Tensor with mw.asarray(data), mw.zeros(shape) or the like.")
        self._memory = memory
        self._layout = layout

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self._layout.shape

    @property
    def dtype(self) -> DType:
        """The type of the elements, as a NumPy dtype."""
        return self._layout.dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._layout.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._layout.size

    @property
    def nbytes(self) -> int:
        """The bytes that the elements would take if they were contiguous."""
        return self._layout.nbytes

    @property
    def backend(self) -> Backend:
        """The backend whose device holds it."""
        backend: Backend = self._memory.device.backend
        return backend

    @property
    def T(self) -> Tensor:
        """A view with the axes reversed."""
        return self._permuted(range(self.ndim)[::-1])

    @property
    def mT(self) -> Tensor:
        """A view with the last two axes swapped."""
        if self.ndim < 2:
            raise ShapeError(f"mT needs at least two axes, but the shape is {self.shape}.")
        return self._swapped(self.ndim - 2)

    def transpose(self, *axes: Any) -> Tensor:
        """Reorder the axes.

        Args:
            *axes: Each axis once, in the result's order, or a tuple of them. By default they are reversed.

        Returns:
            A view.
        """
        given = _unwrapped(axes)
        if given is None or not axes:
            return self.T
        order = as_axes(given, self.shape, "transpose")
        if len(order) != self.ndim:
            raise ShapeError(f"transpose: the axes {given} must name each axis of shape {self.shape} once.")
        return self._permuted(order)

    def reshape(self, *shape: Any, order: str = "C") -> Tensor:
        """The same elements in another shape.

        Args:
            *shape: The sides, or a tuple of them. One may be -1.
            order: "C" counts with the last axis fastest, and "F" with the first.

        Returns:
            A view where strides can express it, and otherwise a copy.
        """
        if order != "C":
            result: Tensor = operations.reshape(self, _unwrapped(shape), order)
            return result
        sides = shape[0] if len(shape) == 1 and type(shape[0]) is tuple else shape
        if set(map(type, sides)) == {int} and (layout := reshaped_by_integers(self._layout, sides)):
            return Tensor(self._memory, layout)
        sides = reshape_target(self._layout, _unwrapped(shape), "reshape")
        layout = reshaped(self._layout, sides)
        return self.copy().view(sides) if layout is None else Tensor(self._memory, layout)

    def view(self, *shape: Any, dtype: Any = None) -> Tensor:
        """The same memory in another shape or as another type. It raises where that would take a copy.

        Args:
            *shape: The new shape. A dtype may stand here instead.
            dtype: The type to read the bytes as. If its size differs, the last axis is resized.

        Returns:
            A Tensor that shares this one's memory.
        """
        if dtype is None and len(shape) == 1 and isinstance(shape[0], np.dtype | type | str):
            dtype, shape = shape[0], shape[1:]
        if dtype is not None:
            retyped = Tensor(self._memory, reinterpreted(self._layout, as_dtype(dtype)))
            return retyped.view(*shape) if shape else retyped
        sides = reshape_target(self._layout, _unwrapped(shape), "view")
        layout = reshaped(self._layout, sides)
        if layout is None:
            raise ShapeError(
                f"view: this tensor of shape {self.shape} is not contiguous, and its strides cannot express "
                f"shape {sides}. Use reshape, which copies."
            )
        return Tensor(self._memory, layout)

    def copy(self, order: str = "C") -> Tensor:
        """Copy it on the same device.

        Args:
            order: NumPy's memory order, which changes no value. The copy is always row-major.

        Returns:
            A contiguous tensor.
        """
        result: Tensor = operations.convert("copy", self, self._layout.dtype)
        return result

    @needs_host_memory
    def numpy(self) -> HostArray:
        """Wait for the values, and give them as a new array."""
        layout = self._layout
        if not layout.contiguous and not is_capturing():
            return self.copy().numpy()
        result = np.empty(layout.shape, layout.dtype)
        self._memory.read(layout.offset * result.itemsize, as_bytes(result))
        return result

    def tolist(self) -> Any:
        """Wait for the values, and give them as nested lists of Python's numbers."""
        return self.numpy().tolist()

    def tobytes(self) -> bytes:
        """Wait for the values, and give their bytes in row-major order."""
        return self.numpy().tobytes()

    def item(self, *index: Any) -> Any:
        """Wait for one element.

        Args:
            *index: Its place on each axis, or in row-major order. A tensor of one element needs none.

        Returns:
            A Python number.
        """
        if index:
            place = _unwrapped(index)
            return (self if isinstance(place, tuple) else self.reshape(-1))[place].item()
        if self.size != 1:
            raise ShapeError(
                f"Only a tensor of one element is a number or a truth value, but the shape is {self.shape}. "
                "Index it, reduce it with mw.any, mw.all or mw.sum, or read it with .numpy()."
            )
        return self.numpy().item()

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("A tensor with no axes has no length. Read it with .item().")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).numpy().any())

    def __hash__(self) -> int:
        """A tensor with no axes stands for a NumPy scalar, which can be a key."""
        if self.ndim:
            raise TypeError(f"unhashable type: a Tensor of shape {self.shape}. Use tuple(x.tolist()).")
        return hash(self.item())

    def __bool__(self) -> bool:
        return bool(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise DTypeError(f"An index is one integer, but this is {self.dtype} of shape {self.shape}.")
        return operator.index(self.item())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("A Tensor is on a device, so NumPy cannot see it without a copy.")
        return np.asarray(self.numpy(), dtype)

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> Any:
        """Export a copy in host memory."""
        if copy is False:
            raise BufferError("A Tensor is exported through the host, so copy=False cannot be honoured.")
        options = {"stream": stream, "max_version": max_version, "dl_device": dl_device}
        return self.numpy().__dlpack__(
            **{name: value for name, value in options.items() if value is not None}
        )

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_HOST

    def __reduce__(self) -> tuple[Any, ...]:
        """It pickles by value, and lands on the default backend of the process that loads it."""
        return restored_by("asarray", self.numpy())

    def __copy__(self) -> Tensor:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Tensor:
        return self.copy()

    def __format__(self, specification: str) -> str:
        return format(self.item(), specification) if specification else str(self)

    @property
    def _token(self) -> Hashable:  # type: ignore[override]
        block = self._memory.block
        return None if block is None else (block.serial, self._layout)

    def _permuted(self, axes: Sequence[int]) -> Tensor:
        return Tensor(self._memory, permuted(self._layout, axes))

    def _swapped(self, axis: int) -> Tensor:
        """A view with `axis` and the last axis exchanged."""
        axes = [*range(len(self._layout.shape))]
        if axis == axes[-1]:
            return self
        axes[axis], axes[-1] = axes[-1], axis
        return self._permuted(axes)

    def _restrided(self, shape: Sequence[int], strides: Sequence[int], shift: int = 0) -> Tensor:
        """Any view, unchecked. It starts `shift` elements after this one."""
        return Tensor(self._memory, self._layout.restrided(shape, strides, shift))

    def _bytes_from_start(self) -> int | None:
        layout = self._layout
        return layout.nbytes if layout.contiguous and not layout.offset else None

    def _for_binding(self, binding: Binding, copy: bool) -> tuple[Buffer, Callable[[], None] | None]:
        layout, limits = self._layout, self.backend.capabilities.limits
        written = is_stored(binding)
        if written and layout.repeats:
            raise binding_error(
                binding, "is writable, but its tensor is a broadcast, whose elements repeat. Pass a .copy()."
            )
        uniform = binding.space == "uniform"
        alignment = limits.uniform_offset_alignment if uniform else limits.storage_offset_alignment
        offset = layout.offset * layout.dtype.itemsize
        # A binding is whole words, and the rest of the last one may belong to another view.
        shares_a_word = layout.nbytes % WORD_BYTES and layout.offset + layout.size < layout.extent
        if layout.contiguous and not (copy or offset % math.lcm(alignment, WORD_BYTES) or shares_a_word):
            return Buffer(self._memory, layout.shape, layout.dtype, offset), None
        staged = self.copy()
        write_back = (lambda: self.__setitem__(..., staged)) if written else None
        return Buffer(staged._memory, layout.shape, layout.dtype), write_back


def allocate(backend: Backend, shape: Shape, dtype: DType) -> Tensor:
    """A contiguous tensor that nothing has written. Its memory is a whole number of 32-byte units."""
    layout = dense(shape, dtype)
    return Tensor(Memory(device_of(backend), layout.nbytes), layout)


def contiguous(tensor: Tensor, dtype: DType | None = None) -> Tensor:
    """`tensor` itself if it is contiguous and of `dtype`, and otherwise a copy that is."""
    if tensor._layout.contiguous and (dtype is None or dtype == tensor.dtype):
        return tensor
    return tensor.astype(tensor.dtype if dtype is None else dtype)


def _unwrapped(arguments: tuple[Any, ...]) -> Any:
    """Lets a method take `(2, 3)` or `2, 3`."""
    return arguments[0] if len(arguments) == 1 else arguments
