"""The functions of `mw.fft`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal, Protocol

from numpy.typing import DTypeLike

from metalwgsl.backends.selection import BackendChoice
from metalwgsl.errors import DTypeError, ShapeError
from metalwgsl.tensor.dtypes import FLOAT32, as_dtype
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import as_axes, as_axis
from metalwgsl.tensor.ops.creation.functions import arange
from metalwgsl.tensor.ops.fft.plans import AxisTransform, Source
from metalwgsl.tensor.ops.fft.transforms import transform
from metalwgsl.tensor.ops.manipulation.joining import roll
from metalwgsl.tensor.tensor import Tensor

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift", "ihfft",
    "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

Norm = Literal["backward", "ortho", "forward"] | None
Axes = Sequence[int] | None

# The power of the length that divides a forward transform. The inverse has the rest.
FORWARD_POWERS = {None: 0.0, "backward": 0.0, "ortho": 0.5, "forward": 1.0}

ARGUMENTS = """{summary}

Args:
    x: Any tensor{domain}.
    {lengths}
    norm: Which direction is divided by the length: "backward", "forward", or "ortho" for both by its root.

Returns:
    A {result} tensor, of double precision if `x` is and otherwise of single.
"""
ONE_AXIS = """n: The length of the signal, which is cut or padded with zeros. By default it is {length}.
    axis: The axis to transform."""
SEVERAL_AXES = """s: The signal's length along each axis, where -1 keeps that of `x`.
        By default the last is {length}.
    axes: The axes to transform. None stands for the last `len(s)`, or for all."""


class AlongAxis(Protocol):
    def __call__(self, x: Any, /, n: int | None = None, axis: int = -1, norm: Norm = None) -> Tensor: ...


class OverAxes(Protocol):
    def __call__(self, x: Any, /, s: Axes = None, axes: Axes = ..., norm: Norm = None) -> Tensor: ...


def _along_axis(name: str, kind: Source, inverse: bool, summary: str) -> AlongAxis:
    def function(x: Any, /, n: int | None = None, axis: int = -1, norm: Norm = None) -> Tensor:
        x = asarray(x)
        return _transform(name, x, [as_axis(axis, x.shape, name)], [n], kind, inverse, norm)

    _describe(function, name, kind, summary, ONE_AXIS)
    return function


def _over_axes(name: str, kind: Source, inverse: bool, summary: str, default: Axes = None) -> OverAxes:
    def function(x: Any, /, s: Axes = None, axes: Axes = default, norm: Norm = None) -> Tensor:
        x = asarray(x)
        chosen = as_axes(range(-len(s), 0) if axes is None and s is not None else axes, x.shape, name)
        if not chosen and kind != "complex":
            raise ShapeError(f"{name} needs an axis to transform, but has none for shape {x.shape}.")
        if s is not None and len(s) != len(chosen):
            raise ShapeError(f"{name}: `s` needs a length for each of the axes {chosen}, but got {s}.")
        lengths = [
            None if s is None else x.shape[axis] if s[at] == -1 else s[at] for at, axis in enumerate(chosen)
        ]
        return _transform(name, x, chosen, lengths, kind, inverse, norm)

    _describe(function, name, kind, summary, SEVERAL_AXES)
    return function


def _describe(function: Callable[..., Tensor], name: str, kind: Source, summary: str, lengths: str) -> None:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = ARGUMENTS.format(
        summary=summary,
        domain=" of real numbers" * (kind == "real"),
        lengths=lengths.format(length="2 * (side - 1)" if kind == "hermitian" else "the side of `x`"),
        result="real" if kind == "hermitian" else "complex",
    )


def _transform(
    name: str,
    x: Tensor,
    axes: Sequence[int],
    lengths: Sequence[int | None],
    kind: Source,
    inverse: bool,
    norm: Norm,
) -> Tensor:
    """`kind` is the last axis's. The others are complex, so a real one goes first and a hermitian last."""
    if norm not in FORWARD_POWERS:
        raise ShapeError(f'{name}: `norm` is "backward", "ortho" or "forward", but got {norm!r}.')
    if kind == "real" and x.dtype.kind == "c":
        raise DTypeError(f"{name} takes real numbers, but got {x.dtype}. Use fft, or pass mw.real(x).")
    power = 1 - FORWARD_POWERS[norm] if inverse else FORWARD_POWERS[norm]
    steps = []
    for axis, given in zip(axes, lengths, strict=True):
        own: Source = kind if axis == axes[-1] else "complex"
        natural = 2 * (x.shape[axis] - 1) if own == "hermitian" else x.shape[axis]
        length = natural if given is None else operator.index(given)
        if length < 1:
            raise ShapeError(
                f"{name}: a transform has at least one point, but axis {axis} would have {length}."
            )
        steps.append(AxisTransform(axis, length, own, inverse, length**-power))
    for step in steps if kind == "hermitian" else reversed(steps):
        x = transform(name, x, step)
    return x if steps else transform(name, x[None], AxisTransform(0, 1, "complex", False, 1.0))[0]


fft = _along_axis("fft", "complex", False, "The discrete Fourier transform along one axis.")
ifft = _along_axis("ifft", "complex", True, "The inverse of `fft`.")
rfft = _along_axis("rfft", "real", False, "The first n // 2 + 1 terms of the `fft` of a real signal.")
irfft = _along_axis("irfft", "hermitian", True, "The inverse of `rfft`.")
hfft = _along_axis("hfft", "hermitian", False, "The `fft` of a Hermitian signal, given by its first half.")
ihfft = _along_axis("ihfft", "real", True, "The inverse of `hfft`.")
fftn = _over_axes("fftn", "complex", False, "The discrete Fourier transform over several axes.")
ifftn = _over_axes("ifftn", "complex", True, "The inverse of `fftn`.")
rfftn = _over_axes("rfftn", "real", False, "The `fftn` of a real signal, with half of the last axis.")
irfftn = _over_axes("irfftn", "hermitian", True, "The inverse of `rfftn`.")
fft2 = _over_axes("fft2", "complex", False, "`fftn`, by default over the last two axes.", (-2, -1))
ifft2 = _over_axes("ifft2", "complex", True, "The inverse of `fft2`.", (-2, -1))
rfft2 = _over_axes("rfft2", "real", False, "`rfftn`, by default over the last two axes.", (-2, -1))
irfft2 = _over_axes("irfft2", "hermitian", True, "The inverse of `rfft2`.", (-2, -1))


def fftfreq(
    n: int,
    d: float = 1.0,
    *,
    dtype: DTypeLike | None = None,
    device: BackendChoice = None,
    backend: BackendChoice = None,
) -> Tensor:
    """The frequency of each term of `fft`: 0, the positive ones, and then the negative ones.

    Args:
        n: The length of the signal.
        d: The time between its samples.
        dtype: A float type, by default float32.
        device: The same as `backend`.
        backend: Where to make the tensor.

    Returns:
        n frequencies, in cycles for each unit of time.
    """
    terms = arange(n // 2, _length(n, "fftfreq") + n // 2, backend=backend or device) % n - n // 2
    return _frequencies("fftfreq", terms, n * d, dtype)


def rfftfreq(
    n: int,
    d: float = 1.0,
    *,
    dtype: DTypeLike | None = None,
    device: BackendChoice = None,
    backend: BackendChoice = None,
) -> Tensor:
    """The frequency of each term of `rfft`.

    Args:
        n: The length of the signal.
        d: The time between its samples.
        dtype: A float type, by default float32.
        device: The same as `backend`.
        backend: Where to make the tensor.

    Returns:
        n // 2 + 1 frequencies, in cycles for each unit of time.
    """
    return _frequencies(
        "rfftfreq", arange(_length(n, "rfftfreq") // 2 + 1, backend=backend or device), n * d, dtype
    )


def fftshift(x: Any, /, axes: int | Axes = None) -> Tensor:
    """A spectrum with frequency 0 moved to the middle.

    Args:
        x: Any tensor.
        axes: The axes to shift, by default all.

    Returns:
        A new tensor.
    """
    return _rotated("fftshift", asarray(x), axes, 1)


def ifftshift(x: Any, /, axes: int | Axes = None) -> Tensor:
    """The inverse of `fftshift`, which differs from it for an odd length.

    Args:
        x: Any tensor.
        axes: The axes to shift, by default all.

    Returns:
        A new tensor.
    """
    return _rotated("ifftshift", asarray(x), axes, -1)


def _rotated(name: str, x: Tensor, axes: int | Axes, sign: int) -> Tensor:
    chosen = as_axes(axes, x.shape, name)
    return roll(x, [sign * (x.shape[axis] // 2) for axis in chosen], chosen)


def _length(n: int, name: str) -> int:
    if operator.index(n) < 1:
        raise ShapeError(f"{name}: a signal has at least one sample, but got {n}.")
    return n


def _frequencies(name: str, terms: Tensor, duration: float, dtype: DTypeLike | None) -> Tensor:
    target = FLOAT32 if dtype is None else as_dtype(dtype)
    if target.kind != "f":
        raise DTypeError(f"{name} gives floats, not {target}.")
    return (terms.astype(target if target.itemsize == 8 else FLOAT32) / duration).astype(target, copy=False)
