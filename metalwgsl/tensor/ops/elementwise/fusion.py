"""`@mw.fuse`: an elementwise function as one kernel."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from metalwgsl.errors import DTypeError
from metalwgsl.runtime.buffer import DeviceArray
from metalwgsl.runtime.pipeline import MAX_VALUE_BYTES
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import Shape
from metalwgsl.tensor.ops.elementwise.expression import Node, tensor_slots
from metalwgsl.tensor.ops.elementwise.launching import compute, compute_into
from metalwgsl.tensor.ops.elementwise.tracing import Trace, Traced, home_of
from metalwgsl.tensor.tensor import Tensor

__all__ = ["fuse"]

# At up to 8 bytes each, they leave a quarter of a launch's uniform for shapes and strides.
MAX_NUMBERS = MAX_VALUE_BYTES * 3 // 4 // 8


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """Run an elementwise function of tensors as one kernel, with no tensors in between.

    The function's Python runs on every call, so numbers, globals and branches on them behave as usual, and
    a new value of a number compiles nothing. It may return a tuple. The fused function also takes `out=`.
    With more tensors than the adapter can bind, or hundreds of numbers, it runs again, unfused.
    """
    if not callable(function):
        raise DTypeError(f"fuse takes a function, but got {function!r:.60}. Write @mw.fuse above a def.")
    name = getattr(function, "__name__", "fuse")
    has_own_out = inspect.isfunction(function) and "out" in inspect.signature(function).parameters

    @functools.wraps(function)
    def fused(*arguments: Any, **keywords: Any) -> Any:
        out = None if has_own_out else keywords.pop("out", None)
        given = (*arguments, *keywords.values())
        if any(type(value) is Traced for value in given):
            return _delivered(function(*arguments, **keywords), out)
        trace = Trace()
        traced = [_traced(trace, value, given) for value in given]
        returned = function(
            *traced[: len(arguments)], **dict(zip(keywords, traced[len(arguments) :], strict=True))
        )
        several = isinstance(returned, tuple | list)
        values = returned if several else [returned]
        if any(type(value) is not Traced and _holds_traced(value) for value in values):
            raise DTypeError(f"{name}: a fused function returns a tensor or one flat tuple of them.")
        nodes = tuple(trace.node(value) for value in values if type(value) is Traced)
        if not nodes or (several and out is not None):
            return _delivered(returned, out)
        if _exceeds_one_launch(trace, nodes):
            uploaded = [v._trace.tensors[v._node.slot] if type(v) is Traced else v for v in traced]
            named = dict(zip(keywords, uploaded[len(arguments) :], strict=True))
            return _delivered(function(*uploaded[: len(arguments)], **named), out)
        if out is not None:
            return compute_into(name, nodes[0], trace.tensors, trace.numbers, out)
        if not several:
            return compute(name, nodes, trace.tensors, trace.numbers)[0]
        results = iter(_compute_each(name, trace, nodes))
        return _rebuilt(returned, [next(results) if type(value) is Traced else value for value in values])

    return fused


def _traced(trace: Trace, value: Any, given: Sequence[Any]) -> Any:
    if type(value) is not Tensor:
        if not (isinstance(value, DeviceArray) or (isinstance(value, np.ndarray) and value.ndim)):
            return value
        value = asarray(value, backend=home_of(value, *given))
    return Traced(trace, trace.node(value), is_argument=True)


def _exceeds_one_launch(trace: Trace, nodes: Sequence[Node]) -> bool:
    limit = trace.tensors[0].backend.capabilities.limits.max_storage_buffers
    if len(trace.tensors) + len(nodes) > limit and len(tensor_slots(nodes)) + len(nodes) > limit:
        return True
    return len(trace.numbers) > MAX_NUMBERS


def _compute_each(name: str, trace: Trace, nodes: Sequence[Node]) -> list[Tensor]:
    """Results of one shape share a kernel."""
    groups: dict[Shape, list[int]] = {}
    for index, node in enumerate(nodes):
        groups.setdefault(trace.shape(node, name), []).append(index)
    results: dict[int, Tensor] = {}
    for indices in groups.values():
        tensors = compute(name, tuple(nodes[index] for index in indices), trace.tensors, trace.numbers)
        results.update(zip(indices, tensors, strict=True))
    return [results[index] for index in range(len(nodes))]


def _holds_traced(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(map(_holds_traced, value.values() if isinstance(value, dict) else value))
    return type(value) is Traced


def _rebuilt(returned: Any, values: list[Any]) -> Any:
    return returned._make(values) if hasattr(returned, "_make") else type(returned)(values)


def _delivered(returned: Any, out: Any) -> Any:
    """The result of a function that ran unfused, or as part of another fused one."""
    if out is not None:
        if not isinstance(returned, Tensor):
            raise DTypeError(
                "`out=` needs a fused function that returns one tensor, called outside any other fused one."
            )
        trace = Trace()
        return compute_into("fuse", trace.node(returned), trace.tensors, (), out)
    return returned
