"""Ranges, grids and special matrices, all from `arange`."""

from __future__ import annotations

import cmath
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from metalwgsl.backends.selection import BackendChoice
from metalwgsl.errors import ShapeError, UnsupportedError
from metalwgsl.runtime.host_data import as_shape
from metalwgsl.tensor.dtypes import BOOL, FLOAT32, INT32, as_dtype, as_floating, is_exact, part_of, promote
from metalwgsl.tensor.intake import as_tensors, asarray
from metalwgsl.tensor.ops.creation.functions import arange, zeros
from metalwgsl.tensor.ops.elementwise.functions import cos, floor, log10, where
from metalwgsl.tensor.ops.inspection.functions import result_type
from metalwgsl.tensor.ops.manipulation.axes import broadcast_arrays, diagonal
from metalwgsl.tensor.ops.manipulation.functions import stack
from metalwgsl.tensor.tensor import Tensor

__all__ = [
    "blackman", "diag", "eye", "fill_diagonal", "fromfunction", "geomspace", "hamming", "hanning", "identity",
    "indices", "linspace", "logspace", "meshgrid", "mgrid", "ogrid", "tri", "tril", "tril_indices", "triu",
    "triu_indices", "vander",
]  # fmt: skip


def linspace(
    start: Any,
    stop: Any,
    /,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    *,
    backend: BackendChoice = None,
    device: BackendChoice = None,
) -> Any:
    """Space values evenly between two ends.

    Args:
        start: The first value, or a tensor of them.
        stop: The last.
        num: How many values.
        endpoint: False leaves `stop` out.
        retstep: Whether to give the distance between values too.
        dtype: Their type, by default float32. Integers are rounded down.
        backend: Where it is made.
        device: The array API's name for `backend`.

    Returns:
        A tensor whose first axis has `num` values, or that and the step.
    """
    (count,) = as_shape([num])
    first, last = (end.item() if isinstance(end, np.generic) else end for end in (start, stop))
    target = result_type(first, last, 1.0) if dtype is None else as_dtype(dtype)
    exact = promote(as_floating(target), FLOAT32)
    if not all(map(np.isscalar, (first, last))):
        first, last = (end.astype(exact) for end in broadcast_arrays(first, last))
        device = device or first.backend
    gaps = max(count - bool(endpoint), 1)
    step = (last - first) / gaps
    if isinstance(step, float | complex) and cmath.isinf(step):  # The distance between the ends overflowed.
        step = last / gaps - first / gaps
    at = arange(count, backend=backend or device).view(count, *[1] * np.ndim(first))
    # Counting from the nearer end keeps both ends exact. Two ends alone need no step, which may overflow.
    early, stride = at <= gaps // 2, step if gaps > 1 else 0 * first
    steps = where(early, at, at - gaps).astype(part_of(exact)).astype(exact, copy=False)
    values = where(early, steps * stride + first, steps * stride + last)
    values = (floor(values) if target.kind in "iu" else values).astype(target, copy=False)
    return (values, step) if retstep else values


def logspace(
    start: Any, stop: Any, /, num: int = 50, endpoint: bool = True, base: float = 10.0, **options: Any
) -> Tensor:
    """Raise a base to evenly spaced powers.

    Args:
        start: The first exponent.
        stop: The last.
        num: How many values.
        endpoint: False leaves `stop` out.
        base: The base.
        **options: `dtype`, which is a float, and `backend`.

    Returns:
        The powers.
    """
    if options.get("dtype") is not None and is_exact(as_dtype(options["dtype"])):
        raise UnsupportedError("A power that is a little too small would be rounded down. Ask for floats.")
    exponents: Tensor = linspace(start, stop, num, endpoint, **options)
    return base**exponents


def geomspace(start: Any, stop: Any, /, num: int = 50, endpoint: bool = True, **options: Any) -> Tensor:
    """Space values by a constant ratio.

    Args:
        start: The first value, which is positive.
        stop: The last.
        num: How many values.
        endpoint: False leaves `stop` out.
        **options: `dtype`, which is a float, and `backend`.

    Returns:
        The values.
    """
    if any(np.isscalar(end) and not end > 0 for end in (start, stop)):  # type: ignore[operator]
        raise UnsupportedError(f"geomspace takes positive ends, but got {start} and {stop}.")
    first, last = (math.log10(end) if np.isscalar(end) else log10(end) for end in (start, stop))  # type: ignore[arg-type]
    return logspace(first, last, num, endpoint, **options)


def meshgrid(
    *arrays: Any, indexing: str = "xy", sparse: bool = False, copy: bool = True
) -> tuple[Tensor, ...]:
    """Make the coordinates of a grid.

    Args:
        *arrays: The coordinates along each axis.
        indexing: "ij" gives the axes in that order, and "xy" swaps the first two, as in a picture.
        sparse: Whether to leave each with one long axis, for broadcasting.
        copy: False gives views.

    Returns:
        A tensor for each coordinate.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f'meshgrid: `indexing` is "xy" or "ij", but got {indexing!r}.')
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    lines: Sequence[Tensor] = [
        line.reshape([line.size if each == axis else 1 for each in range(len(axes))])
        for axis, line in zip(axes, as_tensors(*arrays), strict=True)
    ]
    return tuple(each.copy() if copy else each for each in (lines if sparse else broadcast_arrays(*lines)))


def indices(
    dimensions: Sequence[int], /, dtype: DTypeLike = INT32, *, backend: BackendChoice = None
) -> Tensor:
    """Make the indices of every element of a shape.

    Args:
        dimensions: The shape.
        dtype: The indices' type.
        backend: Where it is made.

    Returns:
        A tensor whose first axis runs over the axes of that shape.
    """
    lines = (arange(side, dtype=dtype, backend=backend) for side in as_shape(dimensions))
    return stack(meshgrid(*lines, indexing="ij", copy=False))


def fromfunction(function: Callable[..., Any], /, shape: Sequence[int], *, dtype: DTypeLike = FLOAT32) -> Any:
    """Call a function once, on the indices of every element.

    Args:
        function: It takes a tensor of indices for each axis.
        shape: The shape of those tensors.
        dtype: Their type.

    Returns:
        What the function returns.
    """
    return function(*indices(shape, dtype))


class Grid:
    """`mgrid[0:4, -1:1:5j]` has the coordinates of a grid. An imaginary step counts points, with both ends.

    `ogrid` gives them as a tuple of tensors that broadcast together.
    """

    def __init__(self, sparse: bool) -> None:
        self._sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, tuple):
            lines = [self[each] for each in key]
            dtype = result_type(*(line.dtype for line in lines if line.dtype.kind == "f"), 0)
            lines = [line.astype(dtype) for line in lines]
            grids = meshgrid(*lines, indexing="ij", sparse=self._sparse, copy=False)
            return grids if self._sparse else stack(grids)
        if isinstance(key.step, complex):
            return linspace(key.start or 0, key.stop, int(abs(key.step)))
        return arange(key.start or 0, key.stop, 1 if key.step is None else key.step)


mgrid, ogrid = Grid(sparse=False), Grid(sparse=True)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    backend: BackendChoice = None,
    device: BackendChoice = None,
) -> Tensor:
    """Make a matrix with ones on a diagonal.

    Args:
        n_rows: Its height.
        n_cols: Its width, by default the same.
        k: How far above the main diagonal the ones are.
        dtype: Its type, by default float32.
        backend: Where it is made.
        device: The array API's name for `backend`.

    Returns:
        The matrix, which is 0 elsewhere.
    """
    rows, columns = _places(n_rows, n_cols, k, backend or device)
    return (rows == columns).astype(FLOAT32 if dtype is None else dtype)


def identity(n: int, /, dtype: DTypeLike | None = None, *, backend: BackendChoice = None) -> Tensor:
    """Make an identity matrix.

    Args:
        n: Its side.
        dtype: Its type, by default float32.
        backend: Where it is made.

    Returns:
        The matrix.
    """
    return eye(n, dtype=dtype, backend=backend)


def tri(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: DTypeLike = FLOAT32,
    *,
    backend: BackendChoice = None,
) -> Tensor:
    """Make a matrix with ones on and below a diagonal.

    Args:
        n_rows: Its height.
        n_cols: Its width, by default the same.
        k: How far above the main diagonal that is.
        dtype: Its type.
        backend: Where it is made.

    Returns:
        The matrix, which is 0 elsewhere.
    """
    rows, columns = _places(n_rows, n_cols, k, backend)
    return (rows >= columns).astype(dtype, copy=False)


def tril(x: Any, /, k: int = 0) -> Tensor:
    """Keep the lower triangle.

    Args:
        x: A matrix, or a stack of them.
        k: The highest diagonal to keep, counted up from the main one.

    Returns:
        A copy with zeros above it.
    """
    tensor = asarray(x)
    return where(_lower(tensor, k), tensor, False)


def triu(x: Any, /, k: int = 0) -> Tensor:
    """Keep the upper triangle.

    Args:
        x: A matrix, or a stack of them.
        k: The lowest diagonal to keep, counted up from the main one.

    Returns:
        A copy with zeros below it.
    """
    tensor = asarray(x)
    return where(_lower(tensor, k - 1), False, tensor)


def tril_indices(n: int, /, k: int = 0, m: int | None = None) -> tuple[Tensor, ...]:
    """Find the places of a lower triangle.

    Args:
        n: The matrix's height.
        k: The highest diagonal, counted up from the main one.
        m: The matrix's width, by default `n`.

    Returns:
        The rows, and the columns.
    """
    return tri(n, m, k, BOOL).nonzero()


def triu_indices(n: int, /, k: int = 0, m: int | None = None) -> tuple[Tensor, ...]:
    """Find the places of an upper triangle.

    Args:
        n: The matrix's height.
        k: The lowest diagonal, counted up from the main one.
        m: The matrix's width, by default `n`.

    Returns:
        The rows, and the columns.
    """
    return (~tri(n, m, k - 1, BOOL)).nonzero()


def diag(x: Any, /, k: int = 0) -> Tensor:
    """Make a diagonal matrix, or read a diagonal.

    Args:
        x: A vector or a matrix.
        k: How far above the main diagonal it is.

    Returns:
        For a vector, a matrix that has it there. For a matrix, a view of that diagonal.
    """
    tensor = asarray(x)
    if tensor.ndim not in (1, 2):
        raise ShapeError(f"diag takes a vector or a matrix, but the shape is {tensor.shape}. Use diagonal.")
    if tensor.ndim == 2:
        return diagonal(tensor, k)
    result = zeros([tensor.size + abs(k)] * 2, tensor.dtype, backend=tensor.backend)
    diagonal(result, k)[...] = tensor
    return result


def fill_diagonal(x: Tensor, /, values: Any) -> None:
    """Set the main diagonal in place.

    Args:
        x: A matrix.
        values: A number, or one for each place.
    """
    if not isinstance(x, Tensor) or x.ndim != 2:
        raise UnsupportedError("fill_diagonal changes a Tensor with two axes. Assign to mw.diagonal(x, ...).")
    diagonal(x)[...] = values


def vander(x: Any, /, N: int | None = None, increasing: bool = False) -> Tensor:
    """Make a Vandermonde matrix.

    Args:
        x: A vector.
        N: The number of columns, by default its length.
        increasing: Whether the powers rise from left to right.

    Returns:
        A matrix with a column for each power of x from 0.
    """
    tensor = asarray(x)
    if tensor.ndim != 1:
        raise ShapeError(f"vander takes a vector, but the shape is {tensor.shape}.")
    powers = arange(len(tensor) if N is None else N, dtype=tensor.dtype, backend=tensor.backend)
    return tensor[:, None] ** (powers if increasing else powers[::-1])


def hanning(length: int, /) -> Tensor:
    """Make a Hann window.

    Args:
        length: Its number of points.

    Returns:
        A raised cosine that is 0 at both ends.
    """
    return _window(length, 0.5, 0.5)


def hamming(length: int, /) -> Tensor:
    """Make a Hamming window.

    Args:
        length: Its number of points.

    Returns:
        A raised cosine that is 0.08 at both ends.
    """
    return _window(length, 0.54, 0.46)


def blackman(length: int, /) -> Tensor:
    """Make a Blackman window.

    Args:
        length: Its number of points.

    Returns:
        A sum of three cosines that is 0 at both ends.
    """
    return _window(length, 0.42, 0.5, 0.08)


def _window(length: int, first: float, *others: float) -> Tensor:
    angles = arange(1 - length, length, 2) * (math.pi / max(length - 1, 1))
    return sum((weight * cos(order * angles) for order, weight in enumerate(others, 1)), 0 * angles + first)


def _places(height: int, width: int | None, k: int, backend: BackendChoice) -> tuple[Tensor, Tensor]:
    """A column and a row of numbers that are equal on diagonal k."""
    height, width = as_shape((height, height if width is None else width))
    shift = min(max(operator.index(k), -height), width)
    return arange(shift, height + shift, backend=backend)[:, None], arange(width, backend=backend)


def _lower(tensor: Tensor, k: int) -> Tensor:
    if not tensor.ndim:
        raise ShapeError("A triangle needs a matrix, but this tensor has no axes.")
    return tri(tensor.shape[-2:][0], tensor.shape[-1], k, BOOL, backend=tensor.backend)
