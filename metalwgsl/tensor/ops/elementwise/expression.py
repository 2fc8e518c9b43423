"""Typing an elementwise operation: the dtype that it computes in, and the conversions of its operands."""

from __future__ import annotations

from collections.abc import Sequence

from metalwgsl.errors import DTypeError
from metalwgsl.tensor.dtypes import (
    BOOL,
    FLOAT32,
    INT32,
    PYTHON_DTYPES,
    DType,
    as_floating,
    is_bfloat16,
    part_of,
    promote_with_numbers,
)
from metalwgsl.tensor.fusion.nodes import Node, node, typed_number
from metalwgsl.tensor.ops.elementwise.catalogue import ON_COMPLEX, OPERATIONS, Domain

PYTHON_TYPES = {dtype: kind for kind, dtype in PYTHON_DTYPES.items()}


def number_leaf(slot: int, kind: type) -> Node:
    return node("number", PYTHON_DTYPES[kind], (), slot, weak=True)


def cast(value: Node, dtype: DType) -> Node:
    if value.weak:
        return typed_number(value.slot, dtype)
    if value.dtype == dtype:
        return value
    if value.dtype.kind == "c" and dtype.kind not in "bc":
        raise DTypeError(f"{dtype} cannot hold a complex number. Take its .real, its .imag or its abs first.")
    if FLOAT32 not in (value.dtype, dtype) and (is_bfloat16(value.dtype) or is_bfloat16(dtype)):
        value = cast(value, FLOAT32)
    return node("astype", dtype, (value,))


def combine(name: str, *arguments: Node, wide: bool = True) -> Node:
    """`wide` says whether the adapter computes in float64."""
    operation = OPERATIONS[name]
    conditions = arguments[:1] if name == "where" else ()
    values = arguments[len(conditions) :]
    dtype = _computed_in(name, operation.domain, _common_dtype(values, wide), wide)
    converted = *(cast(each, BOOL) for each in conditions), *(cast(each, dtype) for each in values)
    return node(name, BOOL if operation.gives_bool else part_of(dtype) if name == "abs" else dtype, converted)


def _common_dtype(values: Sequence[Node], wide: bool) -> DType:
    numbers = {PYTHON_TYPES[each.dtype] for each in values if each.weak}
    return promote_with_numbers([each.dtype for each in values if not each.weak], numbers, wide)


def _computed_in(name: str, domain: Domain, dtype: DType, wide: bool) -> DType:
    if domain == "truth":
        return BOOL
    if dtype.kind == "c" and name not in ON_COMPLEX:
        raise DTypeError(f"{name} does not take complex numbers. Take their .real, .imag or abs first.")
    if is_bfloat16(dtype) and name != "where":
        dtype = FLOAT32
    if domain == "floating":
        return as_floating(dtype, wide)
    if domain in ("bits", "shift") and dtype.kind == "f":
        raise DTypeError(f"{name} takes integers or bool, but got {dtype}. Convert with .astype(mw.int32).")
    if domain == "signed" and dtype == BOOL:
        raise DTypeError(f"{name} does not take bool. Use ~ or ^, or convert with .astype(mw.int32).")
    return INT32 if domain in ("number", "shift") and dtype == BOOL else dtype
