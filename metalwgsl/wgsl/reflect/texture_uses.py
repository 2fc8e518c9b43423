"""Which textures an entry point writes, and with which samplers it reads the others."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from metalwgsl.wgsl.semantics.textures import SAMPLING
from metalwgsl.wgsl.syntax import tree


class TextureUse(NamedTuple):
    function: str  # textureStore, or a built-in that samples
    texture: tree.Declaration
    sampler: tree.Declaration | None


def texture_uses(declarations: Iterable[tree.Global]) -> list[TextureUse]:
    """The uses by the last function of `declarations`, which comes after all that it calls."""
    known: dict[tree.Function, dict[TextureUse, None]] = {}
    own: dict[TextureUse, None] = {}
    for function in (each for each in declarations if isinstance(each, tree.Function)):
        own = known[function] = {}
        for call in (node for node in tree.walk(function.body) if isinstance(node, tree.Call)):
            callee, name = call.callee.declaration, call.callee.name
            roots = list(map(_root, call.arguments))
            if isinstance(callee, tree.Function):
                given: dict[object, tree.Declaration | None] = dict(
                    zip(callee.parameters, roots, strict=False)
                )
                for inner, texture, sampler in known[callee]:
                    own[TextureUse(inner, given.get(texture) or texture, given.get(sampler) or sampler)] = (
                        None
                    )
            elif callee is None and (name in SAMPLING or name == "textureStore"):
                # The component of textureGather comes first, and is a constant.
                first, second, *_ = *(root for root in roots if not _is_constant(root)), None, None
                if first is not None:
                    own[TextureUse(name, first, second if name in SAMPLING else None)] = None
    return list(own)


def _root(expression: tree.Expression) -> tree.Declaration | None:
    declaration = expression.declaration if isinstance(expression, tree.Name) else None
    while isinstance(declaration, tree.Let) and isinstance(declaration.initializer, tree.Name):
        declaration = declaration.initializer.declaration
    return declaration


def _is_constant(root: tree.Declaration | None) -> bool:
    return root is None or isinstance(root, tree.Const)
