"""The methods of a Tensor that only call operations."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from types import GenericAlias, ModuleType
from typing import Any, Protocol, Self, TypeVar

from numpy.typing import DTypeLike

from metalwgsl.backends.selection import BackendChoice
from metalwgsl.runtime.backend import Backend
from metalwgsl.tensor.registry import operations

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")

Owner = TypeVar("Owner")


class Method(Protocol):
    """How type checkers see a function that is bound to a tensor, and gives one."""

    def __get__(self, instance: Owner, owner: object = None, /) -> Callable[..., Owner]: ...


class Flat:
    """What `x.flat` gives."""

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor

    def __len__(self) -> int:
        return int(self._tensor.size)

    def __iter__(self) -> Iterator[Any]:
        yield from self._tensor.flatten()

    def __eq__(self, other: Any) -> Any:
        return self._tensor.reshape(-1) == other

    def __ne__(self, other: Any) -> Any:
        return self._tensor.reshape(-1) != other

    def __getitem__(self, key: Any) -> Any:
        return self._tensor.reshape(-1)[key].copy()

    def __setitem__(self, key: Any, value: Any) -> None:
        line = self._tensor.reshape(-1)
        line[key] = value
        if line._memory is not self._tensor._memory:
            self._tensor[...] = line.reshape(self._tensor.shape)


class Methods:
    __slots__ = ()

    # The methods of NumPy's arrays that mean `function(array, ...)`. Each is the public function of its name.
    all: Method
    any: Method
    argmax: Method
    argmin: Method
    argpartition: Method
    argsort: Method
    choose: Method
    clip: Method
    conj: Method
    conjugate: Method
    cumprod: Method
    cumsum: Method
    diagonal: Method
    dot: Method
    max: Method
    mean: Method
    min: Method
    prod: Method
    ravel: Method
    repeat: Method
    round: Method
    searchsorted: Method
    squeeze: Method
    std: Method
    sum: Method
    swapaxes: Method
    take: Method
    trace: Method
    var: Method
    nonzero: Callable[..., tuple[Self, ...]]
    put: Callable[..., None]

    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    def astype(self, dtype: DTypeLike, order: str = "C", *, copy: bool = True) -> Self:
        """A contiguous copy in another dtype, as `mw.astype` makes it.

        Args:
            dtype: The result's type.
            order: NumPy's memory order, which changes no value. The copy is always row-major.
            copy: False gives the tensor itself if it has that type.

        Returns:
            The converted tensor.
        """
        result: Self = operations.astype(self, dtype, copy=copy)
        return result

    def fill(self, value: Any) -> Self:
        """Set every element to one number.

        Args:
            value: The number.

        Returns:
            The tensor itself.
        """
        operations.fill(self, value)
        return self

    @property
    def device(self: Any) -> Backend:
        """The same as `backend`."""
        backend: Backend = self.backend
        return backend

    @property
    def itemsize(self: Any) -> int:
        """The bytes in one element."""
        return int(self.dtype.itemsize)

    @property
    def real(self) -> Self:
        """A view of the real parts."""
        result: Self = operations.real(self)
        return result

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Self:
        """A view of the imaginary parts, or zeros for a real tensor."""
        result: Self = operations.imag(self)
        return result

    @imag.setter
    def imag(self, value: Any) -> None:
        self.imag[...] = value

    @property
    def flat(self) -> Flat:
        """The elements in row-major order, to iterate over, index and assign to."""
        return Flat(self)

    def flatten(self, order: str = "C") -> Self:
        """A copy with one axis.

        Args:
            order: "C" counts with the last axis fastest, and "F" with the first.

        Returns:
            The elements in that order.
        """
        result: Self = operations.reshape(self, -1, order, copy=True)
        return result

    def sort(self, axis: int = -1, **options: Any) -> None:
        """Sort in place.

        Args:
            axis: The axis to sort along.
            **options: Those of `mw.sort`.
        """
        self[...] = operations.sort(self, axis=axis, **options)

    def to_device(self, device: BackendChoice, /, *, stream: None = None) -> Self:
        """The tensor on a backend.

        Args:
            device: A backend, or its name.
            stream: None, since a backend has one queue.

        Returns:
            The tensor itself if it is there already, and otherwise a copy.
        """
        if stream is not None:
            raise ValueError("to_device: a backend has one queue, so `stream` must be None.")
        result: Self = operations.asarray(self, backend=device)
        return result

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"There is no array API {api_version!r}. Choose from {', '.join(API_VERSIONS)}.")
        return sys.modules["metalwgsl"]

    def __complex__(self: Any) -> complex:
        return complex(self.item())

    def __getitem__(self, key: Any) -> Self:
        result: Self = operations.get_item(self, key)
        return result

    def __setitem__(self, key: Any, value: Any) -> None:
        operations.set_item(self, key, value)

    def __str__(self) -> str:
        return str(operations.show(self))

    def __repr__(self) -> str:
        return str(operations.describe(self))


def attach_methods(functions: dict[str, Any]) -> None:
    for name in Methods.__annotations__.keys() & functions.keys():
        setattr(Methods, name, functions[name])
