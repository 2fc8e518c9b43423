"""WGSL values as NumPy arrays, for constant evaluation and the interpreter alike.

The last axis is the lane, one for each invocation. It has length 1 where all lanes agree, as in a constant.
A scalar has shape (lanes,), a vector (size, lanes) and a matrix (columns, rows, lanes), so each component
is contiguous and a scalar broadcasts against a vector. A struct is a tuple of its members. An array puts one
more axis in front of its element, or of every member of its element. Values are shared: never change one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metalwgsl.wgsl.layout import SCALAR_DTYPES
from metalwgsl.wgsl.semantics.rules import element_of
from metalwgsl.wgsl.types import ABSTRACT_FLOAT, ABSTRACT_INT, BOOL, Atomic, Scalar, Struct, Type

Lanes = NDArray[Any]
# Lanes, or a tuple of values. The WGSL type says which, and mypy cannot follow that.
Value = Any

DTYPES: dict[Scalar, np.dtype[Any]] = {
    **SCALAR_DTYPES,
    BOOL: np.dtype(np.bool_),
    ABSTRACT_INT: np.dtype(np.int64),
    ABSTRACT_FLOAT: np.dtype(np.float64),
}


def each(function: Callable[..., Any], value: Value, *others: Value) -> Value:
    """Apply `function` to the matching arrays of values of one type."""
    if type(value) is tuple:
        return tuple(each(function, *members) for members in zip(value, *others, strict=True))
    return function(value, *others)


def leaves(value: Value) -> Iterator[Lanes]:
    if type(value) is tuple:
        for member in value:
            yield from leaves(member)
    else:
        yield value


def zero(type_: Type, outer: tuple[int, ...] = ()) -> Value:
    """The zero value. It takes no memory, however long its arrays are."""
    if isinstance(type_, Struct):
        return tuple(zero(member.type, outer) for member in type_.members)
    if indexed := element_of(type_):
        return zero(indexed[0], (*outer, indexed[1] or 0))
    scalar = type_.scalar if isinstance(type_, Atomic) else type_
    assert isinstance(scalar, Scalar)
    single = np.zeros(1, DTYPES[scalar])
    return np.broadcast_to(single, (*outer, 1)) if outer else single


def stack(*rows: Lanes) -> Lanes:
    """Arrays of one shape, apart from their lanes, along a new first axis."""
    result = np.empty((len(rows), *rows[0].shape[:-1], max(row.shape[-1] for row in rows)), rows[0].dtype)
    for position, row in enumerate(rows):
        result[position] = row
    return result


def components(pieces: Sequence[Lanes]) -> Lanes:
    """One vector from scalars and shorter vectors."""
    return stack(*(row for piece in pieces for row in (piece if piece.ndim == 2 else (piece,))))


def pick(array: Lanes, indices: Sequence[int | Lanes]) -> Lanes:
    """Index the leading axes. An index is one int for all lanes, or an array with one for each."""
    if all(type(index) is int for index in indices):
        return array[tuple(indices)]  # type: ignore[no-any-return]
    width = array.shape[-1]
    picked: Lanes = array[..., 0][tuple(indices)] if width == 1 else array[(*indices, ..., np.arange(width))]
    return picked if picked.ndim == 1 else np.moveaxis(picked, 0, -1)


def cast(value: Lanes, dtype: np.dtype[Any]) -> Lanes:
    """WGSL's value conversion: integers wrap, and floats saturate on their way to integers."""
    if value.dtype.kind != "f" or dtype.kind not in "iu":
        return value.astype(dtype, copy=False)
    float_, limits = value.dtype.type, np.iinfo(dtype)
    largest = float(np.finfo(float_).max)
    # The bounds must be numbers of both types, and rounding to the float may overshoot.
    high = float_(min(limits.max, largest))
    if int(high) > limits.max:
        high = np.nextafter(high, float_(0))
    clamped = np.minimum(np.maximum(value, float_(max(limits.min, -largest))), high)
    return np.asarray(np.where(np.isnan(clamped), 0, clamped), dtype)


def to_python(value: Value) -> Any:
    """A constant as a number, or as nested lists."""
    return [to_python(member) for member in value] if type(value) is tuple else value[..., 0].tolist()
