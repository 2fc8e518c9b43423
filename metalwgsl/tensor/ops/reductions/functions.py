"""The public reductions."""

from __future__ import annotations

from typing import Any, Protocol

from numpy.typing import DTypeLike

from metalwgsl.tensor.dtypes import as_dtype
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import as_keepdims
from metalwgsl.tensor.ops.elementwise.functions import named
from metalwgsl.tensor.ops.reductions.recording import Axes, reduced
from metalwgsl.tensor.tensor import Tensor

__all__ = ["all", "any", "argmax", "argmin", "max", "mean", "min", "prod", "sum"]

DOCSTRING = """{summary}

Args:
    x: A tensor or an array.
    axis: The axis to reduce, a tuple of them, or None for all.
    keepdims: Whether the reduced axes stay, with length 1.{dtype}
    out: A tensor of the result's shape to write it to.

Returns:
    {result}
"""
DTYPE_ARGUMENT = "\n    dtype: The type to convert the elements to, and of the result."


class Arithmetic(Protocol):
    def __call__(
        self,
        x: Any,
        /,
        axis: Axes = None,
        keepdims: bool = False,
        *,
        dtype: DTypeLike | None = None,
        out: Any = None,
    ) -> Tensor: ...


class Search(Protocol):
    def __call__(
        self, x: Any, /, axis: Axes = None, keepdims: bool = False, *, out: Any = None
    ) -> Tensor: ...


def _arithmetic(name: str, summary: str, result: str) -> Arithmetic:
    def function(
        x: Any,
        /,
        axis: Axes = None,
        keepdims: bool = False,
        *,
        dtype: DTypeLike | None = None,
        out: Any = None,
    ) -> Tensor:
        keeps = keepdims if type(keepdims) is bool else as_keepdims(keepdims, name)
        return reduced(name, asarray(x), axis, keeps, out, None if dtype is None else as_dtype(dtype))

    return named(function, name, DOCSTRING.format(summary=summary, dtype=DTYPE_ARGUMENT, result=result))


def _search(name: str, summary: str, result: str) -> Search:
    def function(x: Any, /, axis: Axes = None, keepdims: bool = False, *, out: Any = None) -> Tensor:
        keeps = keepdims if type(keepdims) is bool else as_keepdims(keepdims, name)
        return reduced(name, asarray(x), axis, keeps, out, None)

    return named(function, name, DOCSTRING.format(summary=summary, dtype="", result=result))


sum = _arithmetic(
    "sum", "Add up elements.", "The sums. Integers wrap round, so pass `dtype=mw.int64` for large totals."
)
prod = _arithmetic("prod", "Multiply elements together.", "The products.")
mean = _arithmetic(
    "mean",
    "Average elements.",
    "The means, which are NaN for no elements. Integers give float32, except int64, which gives float64.",
)
max = _search("max", "Find the greatest element.", "The greatest elements, or NaN where there is one.")
min = _search("min", "Find the least element.", "The least elements, or NaN where there is one.")
argmax = _search(
    "argmax",
    "Find where the greatest element is.",
    "The index of the first greatest element or the first NaN, as if the axes were flattened into one.",
)
argmin = _search(
    "argmin",
    "Find where the least element is.",
    "The index of the first least element or the first NaN, as if the axes were flattened into one.",
)
any = _search("any", "Test whether some element is true.", "Whether any element is not zero.")
all = _search("all", "Test whether every element is true.", "Whether no element is zero.")
