"""The methods of a Tensor that only call operations."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol, Self, TypeVar

from numpy.typing import DTypeLike

from metalwgsl.tensor.registry import PUBLIC, operations

Owner = TypeVar("Owner")


class Method(Protocol):
    """How type checkers see a function that is bound to a tensor, and gives one."""

    def __get__(self, instance: Owner, owner: object = None, /) -> Callable[..., Owner]: ...


class Methods:
    __slots__ = ()

    # The methods of NumPy's arrays that mean `function(array, ...)`. Each is the public function of its name.
    all: Method
    any: Method
    argmax: Method
    argmin: Method
    argsort: Method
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

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Self:
        """The same as `mw.astype`."""
        result: Self = operations.astype(self, dtype, copy=copy)
        return result

    def fill(self, value: Any) -> Self:
        """Set every element to one number, and return the tensor."""
        operations.fill(self, value)
        return self

    def __getitem__(self, key: Any) -> Self:
        result: Self = operations.get_item(self, key)
        return result

    def __setitem__(self, key: Any, value: Any) -> None:
        operations.set_item(self, key, value)

    def __repr__(self) -> str:
        return str(operations.describe(self))


def attach_methods() -> None:
    for name in Methods.__annotations__.keys() & PUBLIC.keys():
        setattr(Methods, name, PUBLIC[name])
