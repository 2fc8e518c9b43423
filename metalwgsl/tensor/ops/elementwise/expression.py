"""Typed elementwise expressions. Equal ones are the same object, so one is a cheap key for its kernel."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from metalwgsl.errors import DTypeError
from metalwgsl.tensor.dtypes import BOOL, INT32, PYTHON_DTYPES, UINT32, DType, as_floating, promote
from metalwgsl.tensor.ops.elementwise.catalogue import OPERATIONS, Domain

MAX_CACHED_NODES = 1 << 16


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Node:
    """`name` is an operation, "astype", or a leaf: "tensor", "number" or "position"."""

    name: str
    dtype: DType
    arguments: tuple[Node, ...] = ()
    slot: int = 0  # which of the tensors or numbers that the expression is run on
    weak: bool = False  # a Python number, which takes its dtype from what it meets


_node = functools.lru_cache(MAX_CACHED_NODES)(Node)

# An element's index in a one-dimensional result.
POSITION = Node("position", UINT32)


def tensor_leaf(slot: int, dtype: DType) -> Node:
    return _node("tensor", dtype, (), slot)


def number_leaf(slot: int, kind: type) -> Node:
    return _node("number", PYTHON_DTYPES[kind], (), slot, True)


def typed_number(slot: int, dtype: DType) -> Node:
    return _node("number", dtype, (), slot)


def cast(node: Node, dtype: DType) -> Node:
    if node.weak:
        return typed_number(node.slot, dtype)
    return node if node.dtype == dtype else _node("astype", dtype, (node,))


@functools.lru_cache(MAX_CACHED_NODES)
def combine(name: str, *arguments: Node) -> Node:
    operation = OPERATIONS[name]
    conditions = arguments[:1] if name == "where" else ()
    values = arguments[len(conditions) :]
    dtype = _computed_in(name, operation.domain, _common_dtype(values))
    converted = *(cast(node, BOOL) for node in conditions), *(cast(node, dtype) for node in values)
    return _node(name, BOOL if operation.gives_bool else dtype, converted)


def in_order(results: Sequence[Node]) -> list[Node]:
    """Every node that the results need, each after its arguments. A long chain must not recurse."""
    done: dict[Node, None] = {}
    waiting = list(reversed(results))
    while waiting:
        missing = [node for node in waiting[-1].arguments if node not in done]
        if missing:
            waiting += reversed(missing)
        else:
            done[waiting.pop()] = None
    return list(done)


def tensor_slots(results: Sequence[Node]) -> list[int]:
    return sorted({node.slot for node in in_order(results) if node.name == "tensor"})


def _common_dtype(nodes: Sequence[Node]) -> DType:
    """A Python number changes the dtype only if it is of a higher kind than all the tensors."""
    strong = [node.dtype for node in nodes if not node.weak]
    dtype = promote(*strong) if strong else BOOL
    kinds = {node.dtype.kind for node in nodes if node.weak}
    if "f" in kinds:
        return as_floating(dtype)
    return INT32 if "i" in kinds and dtype == BOOL else dtype


def _computed_in(name: str, domain: Domain, dtype: DType) -> DType:
    if domain == "truth":
        return BOOL
    if domain == "floating":
        return as_floating(dtype)
    if domain in ("bits", "shift") and dtype.kind == "f":
        raise DTypeError(f"{name} takes integers or bool, but got {dtype}. Convert with .astype(mw.int32).")
    if domain == "signed" and dtype == BOOL:
        raise DTypeError(f"{name} does not take bool. Use ~ or ^, or convert with .astype(mw.int32).")
    return INT32 if domain in ("number", "shift") and dtype == BOOL else dtype
