"""Values that may be anything on a GPU, such as what a read out of bounds gives.

Such a value is a fault only if it is used: stored in a buffer, branched on, or taken as an index. Until then
it is tainted: each of its numbers has a mark, which is zero for a sound number and otherwise says where the
trouble began. Marks follow the numbers through expressions, variables and workgroup memory.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from metalwgsl.wgsl.semantics import typed
from metalwgsl.wgsl.semantics.values import Lanes, Value, each, leaves

# A mark holds, from its highest bits: whether it is HIDDEN, its origin's number, a lane, and a detail.
ORIGIN_SHIFT, LANE_SHIFT = 48, 32
# Without this bit the number is a NaN on every GPU, which shows for itself in a result.
HIDDEN = 1 << 62

_MIXING_COMPONENTS = {"cross", "faceForward", "normalize", "reflect", "refract"}
_ORDERINGS = {"<", "<=", ">", ">="}


class Tainted(NamedTuple):
    value: Value
    marks: Value  # 64-bit integers, in the form of `value`


def tainted(value: Value, marks: Value | None) -> Value:
    """`value` alone if nothing in it is marked, so that the common case stays quick."""
    return Tainted(value, marks) if marks is not None and any(m.any() for m in leaves(marks)) else value


def plain(value: Value) -> Value:
    return value.value if type(value) is Tainted else value


def marks_of(value: Value) -> Value:
    if type(value) is Tainted:
        return value.marks
    return each(lambda array: np.zeros((*array.shape[:-1], 1), np.int64), value)


def each_with_marks(function: Callable[..., Lanes], *values: Value) -> Value:
    """`each`, for a function that only moves numbers between lanes."""
    if Tainted not in map(type, values):
        return each(function, *values)
    return tainted(each(function, *map(plain, values)), each(function, *map(marks_of, values)))


def marked(value: Value, by_lane: Lanes) -> Value:
    """Marks in the form of `value`, with one for all the numbers of a lane."""
    return each(lambda array: np.broadcast_to(by_lane, (*array.shape[:-1], len(by_lane))), value)


def apply_to_any(name: str, function: Callable[..., Value], operands: Sequence[Value]) -> Value:
    if Tainted in map(type, operands):
        return apply_to_tainted(name, function, operands)
    return function(*operands)


def apply_to_tainted(name: str, function: Callable[..., Value], operands: Sequence[Value]) -> Value:
    """The operator, constructor or built-in `name`, on operands of which some are tainted."""
    values, marks = list(map(plain, operands)), list(map(marks_of, operands))
    result = function(*values)
    if (
        name == typed.CONSTRUCT
        and tuple not in map(type, (result, *values))
        and result.shape == values[0].shape
    ):
        return tainted(result, marks[0])  # a conversion
    if name in (typed.CONSTRUCT, typed.INDEX) or name.startswith("."):
        return tainted(result, function(*marks))
    if name == "select":
        return tainted(result, np.maximum(function(*marks[:2], values[2]), marks[2]))
    if not _is_componentwise(name, result, values):
        by_lane = (leaf.reshape(-1, leaf.shape[-1]).max(0) for mark in marks for leaf in leaves(mark))
        return tainted(result, marked(result, reduce(np.maximum, by_lane)))
    merged = np.broadcast_to(reduce(np.maximum, marks), np.broadcast(result, *marks).shape)
    if name in _ORDERINGS:  # A NaN is neither less nor greater.
        merged = np.where(merged < HIDDEN, 0, merged)
    elif (name in ("&", "*") and result.dtype.kind != "f") or (name == "|" and result.dtype.kind == "b"):
        for value, mark in zip(values, marks, strict=True):  # One sound operand can settle the result.
            merged = np.where((mark == 0) & (value == (name == "|")), 0, merged)
    return tainted(result, merged)


def _is_componentwise(name: str, result: Value, operands: Sequence[Value]) -> bool:
    if name in _MIXING_COMPONENTS or type(result) is tuple or result.ndim > 2:
        return False
    return all(operand.shape[:-1] in ((), result.shape[:-1]) for operand in operands)
