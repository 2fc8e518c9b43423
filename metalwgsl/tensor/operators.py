"""Python's operators on a Tensor, each a call of the function that the array API pairs it with."""

from __future__ import annotations

import sys
from typing import Any, Self, cast

import numpy as np

from metalwgsl.errors import DTypeError, ShapeError
from metalwgsl.runtime.buffer import DeviceArray
from metalwgsl.runtime.listening import is_capturing
from metalwgsl.tensor.methods import Method
from metalwgsl.tensor.notices import warn
from metalwgsl.tensor.registry import PUBLIC, operations

SHARED_NUMBER = (
    "This changes a single number in place, and with it the list, the name or the tensor that shares it, "
    "where NumPy would make a new scalar. Write `t = t + dt` for that, or `t[...] += dt` to change it."
)


def _references_with_one_holder() -> int:
    """What an in-place operator counts for an object that one name holds. It depends on Python's version."""

    class Probe:
        def __iadd__(self, other: int) -> Any:
            return sys.getrefcount(self)

    holder: list[Any] = [Probe()]
    holder[0] += 0
    return int(holder[0])


ONE_HOLDER = _references_with_one_holder()
# These versions mostly pass a function's variable to an operator without counting the reference.
BORROWS_VARIABLES = sys.version_info >= (3, 14)


def _is_borrowed(tensor: Any) -> bool:
    """Whether it is a function's variable. Where Python did count it, the cost is a needless warning."""
    if not BORROWS_VARIABLES or (caller := sys._getframe(1).f_back) is None:
        return False
    names = set(caller.f_code.co_varnames) - set(caller.f_code.co_cellvars)
    return any(caller.f_locals.get(name) is tensor for name in names)


def _unary(name: str) -> Method:
    def method(self: Any) -> Any:
        return PUBLIC[name](self)

    return cast(Method, method)


def _binary(name: str) -> Method:
    def method(self: Any, other: Any) -> Any:
        return PUBLIC[name](self, other) if isinstance(other, OPERANDS) else NotImplemented

    return cast(Method, method)


def _arithmetic(name: str) -> tuple[Method, Method, Method]:
    """The plain, reflected and in-place forms."""

    def reflected(self: Any, other: Any) -> Any:
        return PUBLIC[name](other, self) if isinstance(other, OPERANDS) else NotImplemented

    def in_place(self: Any, other: Any) -> Any:
        if not isinstance(other, OPERANDS):
            return NotImplemented
        if self._layout.shape or is_capturing():
            return PUBLIC[name](self, other, out=self)
        # Nothing holds the view in `x[0] += 1`, and one name does in `first = x[0]; first += 1`.
        holders = sys.getrefcount(self) - ONE_HOLDER + 1 - 2 * (other is self) + _is_borrowed(self)
        try:
            PUBLIC[name](self, other, out=self)
        except (DTypeError, ShapeError):
            # It stands for a NumPy scalar, and `count /= 2` gives the name a new one.
            return PUBLIC[name](self, other)
        if holders + (self._layout.extent > 1) > 1:
            warn(SHARED_NUMBER)
        return self

    return _binary(name), cast(Method, reflected), cast(Method, in_place)


class Operators:
    __slots__ = ()

    __add__, __radd__, __iadd__ = _arithmetic("add")
    __sub__, __rsub__, __isub__ = _arithmetic("subtract")
    __mul__, __rmul__, __imul__ = _arithmetic("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic("floor_divide")
    __mod__, __rmod__, __imod__ = _arithmetic("remainder")
    __matmul__, __rmatmul__, __imatmul__ = _arithmetic("matmul")
    __pow__, __rpow__, __ipow__ = _arithmetic("pow")
    __and__, __rand__, __iand__ = _arithmetic("bitwise_and")
    __or__, __ror__, __ior__ = _arithmetic("bitwise_or")
    __xor__, __rxor__, __ixor__ = _arithmetic("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _arithmetic("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _arithmetic("bitwise_right_shift")

    __eq__ = _binary("equal")  # type: ignore[assignment]
    __ne__ = _binary("not_equal")  # type: ignore[assignment]
    __lt__ = _binary("less")
    __le__ = _binary("less_equal")
    __gt__ = _binary("greater")
    __ge__ = _binary("greater_equal")

    __neg__ = _unary("negative")
    __pos__ = _unary("positive")
    __abs__ = _unary("abs")
    __invert__ = _unary("bitwise_invert")

    def __divmod__(self, other: Any) -> tuple[Self, Self]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Self, Self]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    def __round__(self, decimals: int | None = None) -> Any:
        """As for a NumPy scalar: `round(x)` is an int, and `round(x, 2)` keeps its type."""
        return int(PUBLIC["round"](self)) if decimals is None else PUBLIC["round"](self, decimals)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return operations.call_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return operations.call_function(function, arguments, options)


# For anything else, the other operand gets its turn.
OPERANDS = (Operators, int, float, complex, np.generic, np.ndarray, list, tuple, DeviceArray)
