"""Holds the function and private memory of an invocation to its limit."""

from __future__ import annotations

from collections.abc import Iterable

from metalwgsl.wgsl.layout import size_of
from metalwgsl.wgsl.limits import MAX_INVOCATION_BYTES
from metalwgsl.wgsl.semantics import Semantics
from metalwgsl.wgsl.semantics.rules import concretized
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import Array, Struct, Type

_HOLDERS = frozenset((tree.Var, tree.Let, tree.Assign, tree.Parameter, tree.Function, tree.Call))


def check_footprint(semantics: Semantics, nodes: Iterable[tree.Node]) -> None:
    """The variables count together. A value that is copied or passed whole counts alone."""
    total = 0
    for node in [each for each in nodes if type(each) in _HOLDERS]:
        if type(node) is tree.Var and node.space in ("function", "private"):
            total += _bytes(semantics.resolved_type(node))
            if total > MAX_INVOCATION_BYTES:
                raise _too_large(semantics, node, f"with `{node.name}`, the variables take {total:,} bytes")
        elif type(node) is tree.Let or type(node) is tree.Assign:
            value = semantics.operands.get(node.initializer if isinstance(node, tree.Let) else node.value)
            _check_value(semantics, node, value.type if value else None)
        elif type(node) is tree.Parameter or type(node) is tree.Function:
            _check_value(semantics, node, semantics.resolved_type(node))
        elif type(node) is tree.Call and (node.callee.declaration or node.callee.name == "array"):
            _check_value(semantics, node, semantics.lowered(node).type)


def _bytes(type_: Type | None) -> int:
    """Scalars and vectors live in registers."""
    return size_of(concretized(type_)) if isinstance(type_, (Array, Struct)) else 0


def _check_value(semantics: Semantics, node: tree.Node, type_: Type | None) -> None:
    if _bytes(type_) > MAX_INVOCATION_BYTES:
        raise _too_large(semantics, node, f"a whole {type_} takes {_bytes(type_):,} bytes")


def _too_large(semantics: Semantics, node: tree.Node, what: str) -> Exception:
    return semantics.source.error(
        node.start,
        f"{what} in each invocation, and the limit for function and private memory is "
        f"{MAX_INVOCATION_BYTES:,}. Keep a large array in a storage buffer, and use it by elements.",
    )
