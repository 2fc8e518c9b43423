"""`@mw.fuse`."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from metalwgsl.errors import DTypeError
from metalwgsl.runtime.buffer import Buffer
from metalwgsl.tensor.fusion.nodes import tensor_leaf
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.ops.elementwise.recording import compute_into, home_of
from metalwgsl.tensor.tensor import Tensor

__all__ = ["fuse"]

MAY_BE_ARRAYS = (np.ndarray, Buffer)


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function of tensors take NumPy arrays and `out=`. Its operations fuse, as all operations do.

    Args:
        function: Any function of tensors. Its Python runs on every call, and its temporaries are never stored
            where a kernel can do without them.

    Returns:
        The function, with its array arguments moved to the device. If it returns one tensor, it takes `out=`.
    """
    if not callable(function):
        raise DTypeError(f"fuse takes a function, but got {function!r:.60}. Write @mw.fuse above a def.")
    name = getattr(function, "__name__", "fuse")
    has_own_out = inspect.isfunction(function) and "out" in inspect.signature(function).parameters

    @functools.wraps(function)
    def fused(*arguments: Any, **keywords: Any) -> Any:
        out = None if has_own_out else keywords.pop("out", None)
        given = (*arguments, *keywords.values())
        for value in given:
            if isinstance(value, MAY_BE_ARRAYS):
                arguments = tuple(_on_device(each, given) for each in arguments)
                keywords = {key: _on_device(each, given) for key, each in keywords.items()}
                break
        returned = function(*arguments, **keywords)
        if out is None:
            return returned
        if not isinstance(returned, Tensor):
            raise DTypeError(f"{name}: `out=` needs a fused function that returns one tensor.")
        return compute_into(name, tensor_leaf(0, returned.dtype), [returned], (), out)

    return fused


def _on_device(value: Any, given: Sequence[Any]) -> Any:
    is_array = isinstance(value, Buffer) or (isinstance(value, np.ndarray) and value.ndim)
    return asarray(value, backend=home_of(value, *given)) if is_array else value
