"""What a piece of code needs from the device, and how it touches module-scope variables."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from metalwgsl.wgsl import types
from metalwgsl.wgsl.semantics.intrinsics import LENGTHS
from metalwgsl.wgsl.semantics.rules import parts, scalar_of
from metalwgsl.wgsl.semantics.type_names import PREDECLARED
from metalwgsl.wgsl.syntax import tree

_FEATURES: dict[object, str] = {types.F16: "f16", types.F64: "f64", types.I64: "i64", types.U64: "i64"}
_FEATURE_OF_TYPE_NAME = {name: _FEATURES.get(scalar_of(type_)) for name, type_ in PREDECLARED.items()}
_FEATURE_OF_SUFFIX = {suffix: _FEATURES.get(scalar) for suffix, scalar in types.LITERAL_SUFFIXES.items()}
_FEATURE_OF_ATOMIC = {types.F32: "f32-atomics", types.I64: "i64-atomics", types.U64: "i64-atomics"}
_SUBGROUP_PREFIXES = ("subgroup", "num_subgroups", "quadBroadcast", "quadSwap")


class Accesses(NamedTuple):
    loaded: set[tree.Declaration]
    stored: set[tree.Declaration]


def written_features(nodes: Iterable[tree.Node]) -> dict[str, int]:
    """The features that the text calls for, each with the offset of its first use."""
    found: dict[str, int] = {}
    for node in nodes:
        feature = None
        if type(node) is tree.Name:
            if node.declaration is None:
                subgroups = node.name.startswith(_SUBGROUP_PREFIXES)
                feature = "subgroups" if subgroups else _FEATURE_OF_TYPE_NAME.get(node.name)
        elif type(node) is tree.Literal:
            feature = _FEATURE_OF_SUFFIX.get(node.suffix)
        elif type(node) is tree.Var and node.space == "immediate":
            feature = "immediates"
        if feature:
            found.setdefault(feature, node.start)
    return found


def atomic_features(type_: types.Type) -> set[str]:
    atomics = (part for part in parts(type_) if isinstance(part, types.Atomic))
    return {_FEATURE_OF_ATOMIC[atomic.scalar] for atomic in atomics if atomic.scalar in _FEATURE_OF_ATOMIC}


def builtin_called(node: tree.Node) -> str | None:
    """The name of the predeclared function or type that `node` calls, if it is such a call."""
    return node.callee.name if isinstance(node, tree.Call) and node.callee.declaration is None else None


def root_name(expression: tree.Expression) -> tree.Name | None:
    """The name at the base of a reference or pointer such as `&(*p)[i].x`."""
    root = tree.root_of(expression)
    return root if isinstance(root, tree.Name) else None


class Pointers:
    """Follows pointers that are kept in a `let` back to their variable."""

    def __init__(self, nodes: Iterable[tree.Node]) -> None:
        self.roots: dict[tree.Declaration, tree.Declaration] = {}
        for node in nodes:
            if type(node) is tree.Let and self.is_pointer(node.initializer):
                root = self.root(node.initializer)
                if root is not None:
                    self.roots[node] = root

    def is_pointer(self, expression: tree.Expression) -> bool:
        if isinstance(expression, tree.Call):
            return tree.is_view(expression)
        if not isinstance(expression, tree.Name):
            return isinstance(expression, tree.Unary) and expression.operator == "&"
        declaration = expression.declaration
        if isinstance(declaration, tree.Parameter):
            return pointer_type(declaration.type) is not None
        return declaration in self.roots

    def root(self, expression: tree.Expression) -> tree.Declaration | None:
        """The variable or parameter that a reference or pointer leads into."""
        name = root_name(expression)
        if name is None or name.declaration is None:
            return None
        return self.roots.get(name.declaration, name.declaration)


def pointer_type(type_: tree.Name) -> tree.Name | None:
    """The `ptr<...>` that `type_` is or is an alias of."""
    while isinstance(type_.declaration, tree.Alias):
        type_ = type_.declaration.type
    return type_ if type_.name == "ptr" and type_.declaration is None else None


def accesses(nodes: list[tree.Node], passing_counts: bool = True) -> Accesses:
    """The variables that may be loaded and stored. `nodes` come as `tree.walk` gives them.

    With `passing_counts`, to pass a pointer to one of the program's functions is to do both.
    """
    pointers = Pointers(nodes)
    found = Accesses(set(), set())
    unread: set[tree.Name | None] = set()
    written: list[tree.Expression] = []
    for node in nodes:
        if type(node) is tree.Name:
            if node.declaration is not None and node not in unread:
                found.loaded.add(pointers.roots.get(node.declaration, node.declaration))
        elif type(node) is tree.Assign or type(node) is tree.Increment:
            if node.target is not None:
                written.append(node.target)
                if node.operator is None:
                    unread.add(root_name(node.target))
            elif type(node) is tree.Assign and pointers.is_pointer(node.value):
                unread.add(root_name(node.value))
        elif type(node) is tree.Let and node in pointers.roots:
            unread.add(root_name(node.initializer))
        elif type(node) is tree.Call and not tree.is_view(node):
            builtin = builtin_called(node)
            untouched = builtin in LENGTHS or (builtin is None and not passing_counts)
            for argument in filter(pointers.is_pointer, node.arguments):
                if untouched or builtin == "atomicStore":
                    unread.add(root_name(argument))
                if not untouched and builtin not in ("atomicLoad", "workgroupUniformLoad"):
                    written.append(argument)
    found.stored.update(filter(None, map(pointers.root, written)))
    return found
