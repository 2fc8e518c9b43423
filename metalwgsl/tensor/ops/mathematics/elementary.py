"""Elementwise functions that are a few others, which fusion makes one kernel of."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from metalwgsl.backends.selection import use
from metalwgsl.errors import DTypeError, ShapeError
from metalwgsl.tensor.dtypes import is_exact, part_of
from metalwgsl.tensor.intake import as_inexact, as_tensors, asarray
from metalwgsl.tensor.ops.creation.functions import zeros
from metalwgsl.tensor.ops.elementwise import functions as each
from metalwgsl.tensor.ops.elementwise.functions import isinf, isnan, where
from metalwgsl.tensor.ops.inspection.functions import finfo, iinfo, in_one_dtype, shape
from metalwgsl.tensor.ops.manipulation.functions import broadcast_to
from metalwgsl.tensor.tensor import Tensor

__all__ = [
    "allclose", "angle", "array_equal", "cbrt", "copyto", "deg2rad", "divmod", "exp2", "fmax", "fmin", "fmod",
    "heaviside", "imag", "isclose", "isneginf", "isposinf", "modf", "nan_to_num", "nextafter", "rad2deg",
    "real", "round", "select", "sinc",
]  # fmt: skip


def real(x: Any, /) -> Tensor:
    """Take the real parts.

    Args:
        x: Real or complex numbers.

    Returns:
        A view of them.
    """
    tensor = asarray(x)
    return tensor[..., None].view(part_of(tensor.dtype))[..., 0] if tensor.dtype.kind == "c" else tensor


def imag(x: Any, /) -> Tensor:
    """Take the imaginary parts.

    Args:
        x: Real or complex numbers.

    Returns:
        A view of them, or for real numbers zeros that cannot be written to.
    """
    tensor = asarray(x)
    if tensor.dtype.kind == "c":
        return tensor[..., None].view(part_of(tensor.dtype))[..., 1]
    return broadcast_to(zeros((), tensor.dtype, backend=tensor.backend), tensor.shape)


def angle(x: Any, /, deg: bool = False) -> Tensor:
    """Find the arguments of complex numbers.

    Args:
        x: The numbers.
        deg: Whether to give degrees.

    Returns:
        Angles from -pi to pi.
    """
    radians = each.atan2(imag(x), real(x))
    return rad2deg(radians) if deg else radians


def round(x: Any, /, decimals: int = 0, *, out: Tensor | None = None) -> Tensor:
    """Round to the nearest, with ties to even.

    Args:
        x: The numbers.
        decimals: The places to keep after the point. A negative number rounds to tens, hundreds and so on.
        out: A tensor to store the result in.

    Returns:
        The rounded numbers, in the dtype of x.
    """
    if decimals == 0:
        return each.round(x, out=out)
    tensor, scale = asarray(x.item() if isinstance(x, np.generic) else x), 10 ** abs(operator.index(decimals))
    if not is_exact(tensor.dtype) and decimals > 0:
        return each.divide(each.round(tensor * float(scale)), float(scale), out=out)
    if not is_exact(tensor.dtype):
        return each.multiply(each.round(tensor / float(scale)), float(scale), out=out)
    if decimals > 0:
        return each.round(tensor, out=out)
    whole, rest = divmod(tensor, scale)  # In integers, since a float32 would lose digits.
    return each.multiply(whole + (rest + (whole & 1) > scale // 2), scale, out=out)


def divmod(x1: Any, x2: Any, /) -> tuple[Tensor, Tensor]:
    """Divide with a remainder.

    Args:
        x1: The dividends.
        x2: The divisors.

    Returns:
        `x1 // x2` and `x1 % x2`.
    """
    return each.floor_divide(x1, x2), each.remainder(x1, x2)


def fmod(x1: Any, x2: Any, /) -> Tensor:
    """Find C's remainder.

    Args:
        x1: The dividends.
        x2: The divisors.

    Returns:
        Remainders with the sign of x1.
    """
    dividend, divisor = in_one_dtype(x1, x2, weak=True)
    if is_exact(dividend.dtype):  # The least integer has no absolute value.
        rest = dividend % divisor
        return where((rest != 0) & ((dividend < 0) != (divisor < 0)), rest - divisor, rest)
    rest = abs(dividend) % abs(divisor)
    return where(each.signbit(dividend), -rest, rest)


def modf(x: Any, /) -> tuple[Tensor, Tensor]:
    """Split numbers at the point.

    Args:
        x: The numbers.

    Returns:
        Their fractions and their whole parts, both with the sign of x.
    """
    tensor = as_inexact(x)
    whole = each.trunc(tensor)
    return each.copysign(where(isinf(tensor), 0, tensor - whole), tensor), whole


def nextafter(x1: Any, x2: Any, /) -> Tensor:
    """Step to a neighbouring float.

    Args:
        x1: The numbers to step from.
        x2: The numbers to step towards.

    Returns:
        The next number that the dtype has, or x2 if the two are equal.
    """
    start, goal = map(as_inexact, in_one_dtype(x1, x2, weak=True))
    if start.dtype.kind == "c":
        raise DTypeError("nextafter takes real numbers, since complex ones have no order.")
    # In bits, since an adapter may take subnormal numbers for 0. A float's magnitude rises with its bits.
    here, there = (part.view(f"i{start.itemsize}") for part in (start, goal))
    size, aim = (part & iinfo(here).max for part in (here, there))
    stepped = where(((here ^ there) >= 0) & (aim > size), here + 1, here - 1)
    stepped = where(size == 0, there - aim + each.sign(aim), where(here == there, there, stepped))
    return where(isnan(start) | isnan(goal), math.nan, stepped.view(start.dtype))


def exp2(x: Any, /) -> Tensor:
    """Raise 2 to a power.

    Args:
        x: The exponents.

    Returns:
        `2.0 ** x`.
    """
    return each.pow(2.0, x)


def cbrt(x: Any, /) -> Tensor:
    """Find cube roots.

    Args:
        x: Real numbers of either sign.

    Returns:
        Their real cube roots.
    """
    tensor = as_inexact(x)
    root = each.copysign(abs(tensor) ** (1 / 3), tensor)
    # One step of Newton's method makes up for the rounding of 1/3.
    return where(isinf(root) | (root == 0), root, root + (tensor / (root * root) - root) / 3)


def sinc(x: Any, /) -> Tensor:
    """The normalised sinc function.

    Args:
        x: The numbers.

    Returns:
        `sin(pi * x) / (pi * x)`, which is 1 at 0.
    """
    turned = as_inexact(x) * math.pi
    return where(turned == 0, 1, each.sin(turned) / turned)


def deg2rad(x: Any, /) -> Tensor:
    """Convert angles to radians.

    Args:
        x: Angles in degrees.

    Returns:
        The same in radians.
    """
    return each.multiply(x, math.pi / 180)


def rad2deg(x: Any, /) -> Tensor:
    """Convert angles to degrees.

    Args:
        x: Angles in radians.

    Returns:
        The same in degrees.
    """
    return each.multiply(x, 180 / math.pi)


def heaviside(x1: Any, x2: Any, /) -> Tensor:
    """The step function.

    Args:
        x1: The numbers.
        x2: The value at 0.

    Returns:
        0 for negative numbers and 1 for positive ones.
    """
    tensor = as_inexact(x1)
    return where(tensor == 0, x2, each.maximum(each.sign(tensor), 0))


def fmax(x1: Any, x2: Any, /) -> Tensor:
    """Find the larger, passing over NaN.

    Args:
        x1: Numbers.
        x2: Numbers to compare with.

    Returns:
        The larger of each pair, which is NaN only if both are.
    """
    first, second = in_one_dtype(x1, x2, weak=True)
    return where((first < second) | isnan(first), second, first)


def fmin(x1: Any, x2: Any, /) -> Tensor:
    """Find the smaller, passing over NaN.

    Args:
        x1: Numbers.
        x2: Numbers to compare with.

    Returns:
        The smaller of each pair, which is NaN only if both are.
    """
    first, second = in_one_dtype(x1, x2, weak=True)
    return where((first > second) | isnan(first), second, first)


def isposinf(x: Any, /) -> Tensor:
    """Test for positive infinity.

    Args:
        x: Real numbers.

    Returns:
        A mask.
    """
    return each.equal(x, math.inf)


def isneginf(x: Any, /) -> Tensor:
    """Test for negative infinity.

    Args:
        x: Real numbers.

    Returns:
        A mask.
    """
    return each.equal(x, -math.inf)


def nan_to_num(
    x: Any, /, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """Replace what is not finite.

    Args:
        x: The numbers.
        nan: What NaN becomes.
        posinf: What infinity becomes, by default the largest finite number.
        neginf: What minus infinity becomes, by default the lowest.

    Returns:
        A copy with the replacements.
    """
    tensor = asarray(x)
    if tensor.dtype.kind == "c":
        parts = [nan_to_num(part(tensor), nan=nan, posinf=posinf, neginf=neginf) for part in (real, imag)]
        return parts[0] + 1j * parts[1]
    if is_exact(tensor.dtype):
        return tensor.copy()
    result = where(isposinf(tensor), finfo(tensor).max if posinf is None else posinf, tensor)
    result = where(isneginf(tensor), finfo(tensor).min if neginf is None else neginf, result)
    return where(isnan(tensor), nan, result)


def isclose(a: Any, b: Any, /, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Tensor:
    """Compare within a tolerance.

    Args:
        a: Numbers.
        b: The numbers expected.
        rtol: The tolerance as a part of `abs(b)`.
        atol: A tolerance that is added to it.
        equal_nan: Whether NaN is close to NaN.

    Returns:
        A mask of `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself.
    """
    first, second = in_one_dtype(a, b)
    same, first, second = first == second, as_inexact(first), as_inexact(second)
    close = (abs(first - second) <= atol + rtol * abs(second)) & ~isinf(second) | same
    return close | (isnan(first) & isnan(second)) if equal_nan else close


def allclose(a: Any, b: Any, /, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    """Compare whole tensors within a tolerance, which waits for the device.

    Args:
        a: Numbers.
        b: The numbers expected.
        rtol: The tolerance as a part of `abs(b)`.
        atol: A tolerance that is added to it.
        equal_nan: Whether NaN is close to NaN.

    Returns:
        Whether `isclose` holds everywhere.
    """
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a: Any, b: Any, /, equal_nan: bool = False) -> bool:
    """Compare whole tensors, which waits for the device.

    Args:
        a: Numbers.
        b: Others.
        equal_nan: Whether NaN equals NaN.

    Returns:
        Whether their shapes and all their values are equal.
    """
    if shape(a) != shape(b):
        return False
    same = each.equal(a, b)
    if equal_nan:
        first, second = as_tensors(a, b)
        same = same | (isnan(first) & isnan(second))
    return bool(same.all())


def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Tensor:
    """Choose among several values.

    Args:
        condlist: Masks.
        choicelist: The values for each mask.
        default: The value where none is true.

    Returns:
        For each element, the choice of the first mask that is true there.
    """
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ShapeError(
            f"select needs a choice for each mask, but got {len(choicelist)} for {len(condlist)}."
        )
    masks = as_tensors(*condlist)
    with use(masks[0].backend):
        result, *choices = in_one_dtype(default, *choicelist, weak=True)
    for mask, choice in zip(masks[::-1], choices[::-1], strict=True):
        result = where(mask, choice, result)
    return result


def copyto(destination: Tensor, source: Any, /, *, where: Any = True) -> None:
    """Assign in place.

    Args:
        destination: The tensor to change.
        source: Values that broadcast to it.
        where: A mask of the elements to change.
    """
    destination[...] = source if where is True else each.where(where, source, destination)
