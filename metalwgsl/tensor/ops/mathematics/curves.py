"""Differences, integrals, interpolation, filters and polynomials."""

from __future__ import annotations

from typing import Any

import numpy as np

from metalwgsl.errors import ShapeError
from metalwgsl.tensor.dtypes import BOOL
from metalwgsl.tensor.intake import as_inexact, as_tensors, asarray
from metalwgsl.tensor.layout import as_axes, as_axis
from metalwgsl.tensor.ops.contractions.functions import conjugated
from metalwgsl.tensor.ops.creation.functions import zeros_like
from metalwgsl.tensor.ops.creation.patterns import vander
from metalwgsl.tensor.ops.elementwise.functions import clip, where
from metalwgsl.tensor.ops.gathers.functions import take
from metalwgsl.tensor.ops.inspection.functions import finfo, in_one_dtype
from metalwgsl.tensor.ops.linalg.factorisations import lstsq
from metalwgsl.tensor.ops.manipulation.axes import Axes, along, atleast_1d, moveaxis, sliding_window_view
from metalwgsl.tensor.ops.manipulation.functions import broadcast_to, concat
from metalwgsl.tensor.ops.manipulation.joining import pad
from metalwgsl.tensor.tensor import Tensor

__all__ = ["convolve", "correlate", "diff", "gradient", "interp", "polyfit", "polyval", "trapezoid"]


def diff(x: Any, /, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Tensor:
    """Subtract each element from the next.

    Args:
        x: The values. For bool, the result says where they change.
        n: How many times to do it.
        axis: The axis to do it along.
        prepend: Values to put before x first.
        append: Values to put after it.

    Returns:
        The differences, of which there are `n` fewer along the axis.
    """
    tensor = asarray(x)
    place = as_axis(axis, tensor.shape, "diff")
    if n < 0:
        raise ShapeError(f"diff: `n` cannot be negative, but got {n}.")
    if n and (prepend is not None or append is not None):
        parts = in_one_dtype(*(part for part in (prepend, tensor, append) if part is not None))
        slab = (*tensor.shape[:place], 1, *tensor.shape[place + 1 :])
        tensor = concat([part if part.ndim else broadcast_to(part, slab) for part in parts], axis=place)
    for _ in range(min(n, tensor.shape[place])):
        later, earlier = along(tensor, place, slice(1, None)), along(tensor, place, slice(-1))
        tensor = later != earlier if tensor.dtype == BOOL else later - earlier
    return tensor


def gradient(x: Any, /, *spacing: Any, axis: Axes = None) -> Any:
    """Estimate derivatives by central differences, and by one-sided ones at the ends.

    Args:
        x: The samples.
        *spacing: The distance between samples, or their coordinates: one for all axes, or one for each.
        axis: The axes to do it along, by default all.

    Returns:
        A tensor of the shape of x for one axis, and a tuple of them for several.
    """
    tensor = as_inexact(x)
    axes = as_axes(axis, tensor.shape, "gradient")
    if len(spacing) not in (0, 1, len(axes)) or any(tensor.shape[each] < 2 for each in axes):
        raise ShapeError(
            f"gradient needs two samples along each of the axes {axes} of shape {tensor.shape}, and one "
            "spacing for all or for each."
        )
    steps = spacing if len(spacing) == len(axes) else (spacing or (1,)) * len(axes)
    slopes = tuple(_slope(tensor, each, step) for each, step in zip(axes, steps, strict=True))
    return slopes[0] if len(slopes) == 1 else slopes


def trapezoid(y: Any, /, x: Any = None, dx: float = 1.0, axis: int = -1) -> Tensor:
    """Integrate samples by the trapezoid rule.

    Args:
        y: The samples.
        x: Their coordinates, as a vector or in the shape of y.
        dx: The distance between them, if x is not given.
        axis: The axis to integrate along.

    Returns:
        The integrals.
    """
    lines = moveaxis(as_inexact(y), axis, -1)
    widths: Any = dx
    if x is not None:
        places = asarray(x, lines.real.dtype, backend=lines.backend)
        widths = diff(places if places.ndim == 1 else moveaxis(places, axis, -1))
    areas: Tensor = (lines[..., 1:] + lines[..., :-1]) * widths
    return areas.sum(-1) / 2


def interp(x: Any, xp: Any, fp: Any, /, left: Any = None, right: Any = None) -> Tensor:
    """Interpolate along straight lines between samples.

    Args:
        x: Where to find values.
        xp: The samples' coordinates, in rising order.
        fp: The samples' values.
        left: The value before the first sample, by default its own.
        right: The value after the last sample, by default its own.

    Returns:
        A tensor of the shape of x.
    """
    at, knots, values = map(as_inexact, as_tensors(x, xp, fp))
    if knots.ndim != 1 or knots.shape != values.shape or not knots.size:
        raise ShapeError(
            f"interp: xp and fp must be vectors of one length, not {knots.shape} and {values.shape}."
        )
    below = clip(knots.searchsorted(at, side="right") - 1, 0, None)
    x0, x1, y0, y1 = (
        take(table, index, mode="clip") for table in (knots, values) for index in (below, below + 1)
    )
    result = where(at == x0, y0, y0 + (y1 - y0) / (x1 - x0) * (at - x0))
    result = where(at < knots[0], values[0] if left is None else left, result)
    return where(at > knots[-1], values[-1] if right is None else right, result)


def convolve(a: Any, v: Any, /, mode: str = "full") -> Tensor:
    """Convolve two vectors, by direct sums.

    Args:
        a: A vector.
        v: Another.
        mode: "full" has every overlap, "same" the middle ones as many as the longer vector has, and "valid"
            only those that are complete.

    Returns:
        The convolution.
    """
    kernel, signal = sorted(_vectors(v, a), key=len)
    return _slid(signal, kernel[::-1], mode)


def correlate(a: Any, v: Any, /, mode: str = "valid") -> Tensor:
    """Cross-correlate two vectors, by direct sums.

    Args:
        a: A vector.
        v: Another, whose conjugate slides along it.
        mode: As for `convolve`.

    Returns:
        The sum of products at each lag.
    """
    first, second = _vectors(a, v)
    second = conjugated(second)
    return _slid(first, second, mode) if len(first) >= len(second) else _slid(second, first, mode)[::-1]


def polyval(p: Any, x: Any, /) -> Tensor:
    """Evaluate a polynomial.

    Args:
        p: Its coefficients, from the highest power down.
        x: Where to evaluate it.

    Returns:
        Its values.
    """
    coefficients, at = in_one_dtype(p, x)
    result = zeros_like(at)
    for coefficient in coefficients:
        result = result * at + coefficient
    return result


def polyfit(x: Any, y: Any, /, deg: int) -> Tensor:
    """Fit a polynomial by least squares, which is solved on the host.

    Args:
        x: The samples' coordinates.
        y: Their values, or a column of them for each fit.
        deg: The polynomial's degree.

    Returns:
        Its coefficients, from the highest power down.
    """
    at, values = map(as_inexact, as_tensors(x, y))
    powers = vander(at, deg + 1)
    scales = abs(powers).max(0)  # Columns of one size make the problem well conditioned.
    return (lstsq(powers / scales, values, rcond=finfo(at).eps)[0].T / scales).T


def _slope(tensor: Tensor, axis: int, step: Any) -> Tensor:
    lines = moveaxis(tensor, axis, -1)
    if np.ndim(step) == 0:
        sided = diff(lines) / step
        middle = (lines[..., 2:] - lines[..., :-2]) / (2 * step)
    else:
        widths = diff(asarray(step, tensor.real.dtype, backend=tensor.backend))
        sided = diff(lines) / widths
        middle = (sided[..., :-1] * widths[1:] + sided[..., 1:] * widths[:-1]) / (widths[1:] + widths[:-1])
    return concat([moveaxis(part, -1, axis) for part in (sided[..., :1], middle, sided[..., -1:])], axis=axis)


def _vectors(*values: Any) -> list[Tensor]:
    vectors = [atleast_1d(each) for each in in_one_dtype(*values)]
    if any(each.ndim != 1 or not each.size for each in vectors):
        shapes = " and ".join(str(each.shape) for each in vectors)
        raise ShapeError(f"A convolution takes two vectors that are not empty, but the shapes are {shapes}.")
    return vectors


def _slid(signal: Tensor, kernel: Tensor, mode: str) -> Tensor:
    """The product of the kernel with each window of the signal."""
    taps = len(kernel)
    borders = {"full": taps - 1, "same": (taps // 2, (taps - 1) // 2), "valid": 0}
    if mode not in borders:
        raise ValueError(f"There is no mode {mode!r}. Choose from {', '.join(borders)}.")
    return sliding_window_view(pad(signal, borders[mode]), taps) @ kernel
