"""The reductions as methods of a Tensor. `np.sum(tensor)` and the like call these too."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

from metalwgsl import tensor as operations

if TYPE_CHECKING:
    from metalwgsl.tensor.tensor import Tensor


class Method(Protocol):
    def __call__(
        self, axis: int | Sequence[int] | None = None, keepdims: bool = False, **options: Any
    ) -> Tensor: ...


def _method(name: str) -> Method:
    def method(
        self: Any, axis: int | Sequence[int] | None = None, keepdims: bool = False, **options: Any
    ) -> Any:
        return getattr(operations, name)(self, axis, keepdims, **options)

    method.__name__ = method.__qualname__ = name
    method.__doc__ = f"The same as `mw.{name}`."
    return method  # type: ignore[return-value]


class Reductions:
    __slots__ = ()

    sum = _method("sum")
    prod = _method("prod")
    mean = _method("mean")
    max = _method("max")
    min = _method("min")
    argmax = _method("argmax")
    argmin = _method("argmin")
    any = _method("any")
    all = _method("all")
