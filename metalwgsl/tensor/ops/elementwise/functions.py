"""The elementwise functions of the array API standard. Each also takes `out=`."""

from __future__ import annotations

import struct
from typing import Any, Protocol, TypeVar, overload

from metalwgsl.errors import DTypeError
from metalwgsl.tensor.dtypes import is_exact
from metalwgsl.tensor.fusion.calls import CALLS
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.ops.elementwise.recording import apply, as_number
from metalwgsl.tensor.tensor import Tensor

__all__ = [
    "abs", "acos", "acosh", "add", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and", "bitwise_invert",
    "bitwise_left_shift", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "ceil", "clip", "conj",
    "copysign", "cos", "cosh", "divide", "equal", "erf", "exp", "expm1", "floor", "floor_divide", "greater",
    "greater_equal", "hypot", "isfinite", "isinf", "isnan", "less", "less_equal", "log", "log1p", "log2",
    "log10", "logaddexp", "logical_and", "logical_not", "logical_or", "logical_xor", "maximum", "minimum",
    "multiply", "negative", "not_equal", "positive", "pow", "reciprocal", "remainder", "sign", "signbit",
    "sin", "sinh", "sqrt", "square", "subtract", "tan", "tanh", "trunc", "where",
]  # fmt: skip

Function = TypeVar("Function")

DOCSTRING = """{summary}

Args:
    {operands}
    out: A tensor to write the result to, which may be an operand.

Returns:
    A new tensor with the result for each element, or `out`.
"""
# Powers that are multiplications, whose kernels then need no logarithms.
WHOLE_POWERS = {2: "square", 3: "cube"}


class Unary(Protocol):
    def __call__(self, x: Any, /, *, out: Tensor | None = None) -> Tensor: ...


class Binary(Protocol):
    def __call__(self, x1: Any, x2: Any, /, *, out: Tensor | None = None) -> Tensor: ...


def named(function: Function, name: str, docstring: str) -> Function:
    for attribute, value in (("__name__", name), ("__qualname__", name), ("__doc__", docstring)):
        setattr(function, attribute, value)
    return function


# A small tensor takes less time on the device than in Python, so the usual calls skip `apply`'s loop.
def _unary(name: str, summary: str) -> Unary:
    def function(x: Any, /, *, out: Tensor | None = None) -> Tensor:
        if type(x) is Tensor and out is None and (call := CALLS.get((name, x._memory.device, x._layout))):
            return call.produce((x._memory,), ())
        return apply(name, (x,), out)

    return named(
        function, name, DOCSTRING.format(summary=summary, operands="x: A tensor, an array or a number.")
    )


def _binary(name: str, summary: str) -> Binary:
    def function(x1: Any, x2: Any, /, *, out: Tensor | None = None) -> Tensor:
        if out is not None:
            return apply(name, (x1, x2), out)
        try:
            if type(x1) is not Tensor:
                call = CALLS[name, type(x1), x2._memory.device, x2._layout]  # type: ignore[index]
                memories, numbers = (x2._memory,), (call.packers[0](x1),)
            elif type(x2) is not Tensor:
                call = CALLS[name, x1._memory.device, x1._layout, type(x2)]  # type: ignore[index]
                memories, numbers = (x1._memory,), (call.packers[0](x2),)
            else:
                call = CALLS[name, x1._memory.device, x1._layout, x2._memory.device, x2._layout]
                memories, numbers = (x1._memory, x2._memory), ()  # type: ignore[assignment]
        except (KeyError, AttributeError, OverflowError, struct.error):
            pass
        else:
            return call.produce(memories, numbers)
        return apply(name, (x1, x2))

    operands = "x1: A tensor, an array or a number.\n    x2: Another, which broadcasts with it."
    return named(function, name, DOCSTRING.format(summary=summary, operands=operands))


abs = _unary("abs", "The absolute value.")
conj = _unary("conj", "The complex conjugate.")
erf = _unary("erf", "The error function.")
negative = _unary("negative", "`-x`.")
positive = _unary("positive", "`+x`, a copy.")
sign = _unary("sign", "-1, 0 or 1, and NaN for NaN.")
square = _unary("square", "`x * x`.")
reciprocal = _unary("reciprocal", "`1 / x`.")
sqrt = _unary("sqrt", "The square root.")
exp = _unary("exp", "e to the power x.")
expm1 = _unary("expm1", "`exp(x) - 1`, accurate near 0.")
log = _unary("log", "The natural logarithm.")
log1p = _unary("log1p", "`log(1 + x)`, accurate near 0.")
log2 = _unary("log2", "The logarithm to base 2.")
log10 = _unary("log10", "The logarithm to base 10.")
sin = _unary("sin", "The sine of an angle in radians.")
cos = _unary("cos", "The cosine of an angle in radians.")
tan = _unary("tan", "The tangent of an angle in radians.")
asin = _unary("asin", "The inverse sine.")
acos = _unary("acos", "The inverse cosine.")
atan = _unary("atan", "The inverse tangent.")
sinh = _unary("sinh", "The hyperbolic sine.")
cosh = _unary("cosh", "The hyperbolic cosine.")
tanh = _unary("tanh", "The hyperbolic tangent.")
asinh = _unary("asinh", "The inverse hyperbolic sine.")
acosh = _unary("acosh", "The inverse hyperbolic cosine.")
atanh = _unary("atanh", "The inverse hyperbolic tangent.")
floor = _unary("floor", "Rounded down.")
ceil = _unary("ceil", "Rounded up.")
trunc = _unary("trunc", "Rounded towards zero.")
round = _unary("round", "Rounded to the nearest whole number, ties to even.")
isnan = _unary("isnan", "Whether it is NaN.")
isinf = _unary("isinf", "Whether it is infinite.")
isfinite = _unary("isfinite", "Whether it is neither infinite nor NaN.")
signbit = _unary("signbit", "Whether the sign is negative, as it is for -0.0.")
logical_not = _unary("logical_not", "Whether it is zero or False.")
bitwise_invert = _unary("bitwise_invert", "`~x`.")

add = _binary("add", "`x1 + x2`.")
subtract = _binary("subtract", "`x1 - x2`.")
multiply = _binary("multiply", "`x1 * x2`.")
divide = _binary("divide", "`x1 / x2`. Integers give floats.")
floor_divide = _binary("floor_divide", "`x1 // x2`. An integer divided by 0 gives 0.")
remainder = _binary("remainder", "`x1 % x2`, which has the sign of x2.")
maximum = _binary("maximum", "The larger, or NaN if either is NaN.")
minimum = _binary("minimum", "The smaller, or NaN if either is NaN.")
copysign = _binary("copysign", "The magnitude of x1 with the sign of x2.")
hypot = _binary("hypot", "`sqrt(x1**2 + x2**2)`, with no overflow on the way.")
atan2 = _binary("atan2", "The angle of the point (x2, x1), from -pi to pi.")
logaddexp = _binary("logaddexp", "`log(exp(x1) + exp(x2))`, with no overflow on the way.")
equal = _binary("equal", "`x1 == x2`.")
not_equal = _binary("not_equal", "`x1 != x2`.")
less = _binary("less", "`x1 < x2`.")
less_equal = _binary("less_equal", "`x1 <= x2`.")
greater = _binary("greater", "`x1 > x2`.")
greater_equal = _binary("greater_equal", "`x1 >= x2`.")
logical_and = _binary("logical_and", "Whether both are true.")
logical_or = _binary("logical_or", "Whether either is true.")
logical_xor = _binary("logical_xor", "Whether just one is true.")
bitwise_and = _binary("bitwise_and", "`x1 & x2`.")
bitwise_or = _binary("bitwise_or", "`x1 | x2`.")
bitwise_xor = _binary("bitwise_xor", "`x1 ^ x2`.")
bitwise_left_shift = _binary("bitwise_left_shift", "`x1 << x2`.")
bitwise_right_shift = _binary("bitwise_right_shift", "`x1 >> x2`.")


def pow(x1: Any, x2: Any, /, *, out: Tensor | None = None) -> Tensor:
    """`x1 ** x2`.

    Args:
        x1: The base: a tensor, an array or a number.
        x2: The exponent, which broadcasts with it. An integer base takes no negative integer.
        out: A tensor to write the result to, which may be an operand.

    Returns:
        A new tensor with the power of each element, or `out`.
    """
    exponent = as_number(x2)
    is_whole = type(x1) is Tensor and isinstance(exponent, int | float) and exponent in WHOLE_POWERS
    if is_whole and (type(exponent) is int or x1.dtype.kind in "fc"):
        return apply(WHOLE_POWERS[int(x2)], (x1,), out)
    if isinstance(exponent, int) and exponent < 0:
        base = as_number(x1)
        if isinstance(base, int) or (base is None and hasattr(x1, "dtype") and is_exact(x1.dtype)):
            raise DTypeError(
                f"pow: an integer to the power {exponent} is not an integer. "
                f"Write the exponent as {float(exponent)}, or convert the base with .astype(mw.float32)."
            )
    return apply("pow", (x1, x2), out)


@overload
def where(condition: Any, /) -> tuple[Tensor, ...]: ...
@overload
def where(condition: Any, x1: Any, x2: Any, /, *, out: Tensor | None = None) -> Tensor: ...
def where(condition: Any, x1: Any = None, x2: Any = None, /, *, out: Tensor | None = None) -> Any:
    """Choose between two values for each element.

    Args:
        condition: A tensor, an array or a number. All three broadcast together.
        x1: The values where it is true.
        x2: The values elsewhere.
        out: A tensor to write the result to, which may be an operand.

    Returns:
        A new tensor with the chosen values, or `out`. For a condition alone, what `nonzero` gives.
    """
    if x1 is None and x2 is None:
        return asarray(condition).nonzero()
    return apply("where", (condition, x1, x2), out)


def clip(x: Any, /, min: Any = None, max: Any = None, *, out: Tensor | None = None) -> Tensor:
    """Hold values between two bounds. NaN stays NaN.

    Args:
        x: A tensor, an array or a number.
        min: The lower bound, which broadcasts with it, or None.
        max: The upper bound, or None.
        out: A tensor to write the result to, which may be an operand.

    Returns:
        A new tensor with the bounded values, or `out`.
    """
    if min is None or max is None:
        return minimum(x, x if max is None else max, out=out) if min is None else maximum(x, min, out=out)
    return apply("clip", (x, min, max), out)
