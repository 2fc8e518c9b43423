"""`reduce`, `accumulate`, `outer` and `at` on the functions that NumPy has as ufuncs, as in `mw.add.at`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from metalwgsl.tensor.intake import as_tensors
from metalwgsl.tensor.ops.indexing.updates import apply_at
from metalwgsl.tensor.ops.scans.functions import accumulate
from metalwgsl.tensor.ops.scatters.functions import ASSOCIATIVE
from metalwgsl.tensor.registry import PUBLIC
from metalwgsl.tensor.tensor import Tensor

REDUCTIONS = {
    "add": "sum",
    "multiply": "prod",
    "maximum": "max",
    "minimum": "min",
    "logical_and": "all",
    "logical_or": "any",
}


def attach_ufunc_methods() -> None:
    for name, function in PUBLIC.items():
        ufunc = vars(np).get(name)
        if not isinstance(ufunc, np.ufunc) or ufunc.signature is not None or ufunc.nout != 1:
            continue
        function.at = functools.partial(apply_at, function)
        if ufunc.nin == 2:
            function.outer = functools.partial(_outer, function)
        if name in ASSOCIATIVE:
            function.accumulate = functools.partial(accumulate, function)
    for name, reduction in REDUCTIONS.items():
        PUBLIC[name].reduce = functools.partial(_reduce, PUBLIC[reduction])


def _outer(function: Callable[..., Tensor], a: Any, b: Any, /) -> Tensor:
    left, right = as_tensors(a, b)
    return function(left[(..., *[None] * right.ndim)], right)


def _reduce(
    reduction: Callable[..., Tensor],
    x: Any,
    /,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
) -> Tensor:
    (tensor,) = as_tensors(x)
    return reduction(tensor, axis, keepdims, out=out, **({} if dtype is None else {"dtype": dtype}))
