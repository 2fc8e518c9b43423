"""Gathers every lapse of a program or a module, and warns of them."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from metalwgsl.errors import GpuWarning, UnsupportedError
from metalwgsl.wgsl.conformance.aliasing import alias_lapses
from metalwgsl.wgsl.conformance.declarations import attribute_lapses, directive_lapses
from metalwgsl.wgsl.conformance.diagnostics import Filters
from metalwgsl.wgsl.conformance.expressions import expression_lapses
from metalwgsl.wgsl.conformance.uniformity import uniformity_lapses
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.semantics import Lapse, MissingOverride, Semantics
from metalwgsl.wgsl.semantics.intrinsics import DERIVATIVES
from metalwgsl.wgsl.semantics.textures import FRAGMENT_ONLY
from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.usage import builtin_called

_FRAGMENT_ONLY = frozenset({"discard", *DERIVATIVES, *FRAGMENT_ONLY})

# A kernel is compiled again for each backend and each set of overrides, and warns once.
_warned: dict[Any, Any] = {}


def find_lapses(
    semantics: Semantics, declarations: Sequence[tree.Global], nodes: Sequence[tree.Node]
) -> list[Lapse]:
    """In the order of the text. `declarations` are type-checked, used ones first, and hold `nodes`."""
    functions = [each for each in declarations if isinstance(each, tree.Function)]
    called = {node.callee.name for node in nodes if type(node) is tree.Call}
    filters = Filters(semantics.source, semantics.module)
    return sorted(
        {
            *semantics.lapses,
            *directive_lapses(semantics),
            *filters.lapses(),
            *attribute_lapses(semantics, declarations),
            *expression_lapses(semantics, nodes),
            *alias_lapses(functions),
            *uniformity_lapses(semantics, functions, called, filters),
        }
    )


def refuse_fragment_code(source: Source, nodes: Iterable[tree.Node]) -> None:
    """For the nodes that a compute entry point reaches."""
    for node in [each for each in nodes if type(each) is tree.Call or type(each) is tree.Discard]:
        name = "discard" if isinstance(node, tree.Discard) else builtin_called(node)
        if name in _FRAGMENT_ONLY:
            advice = " Use a function that takes the mip level, such as textureSampleLevel."
            way_out = advice if "Sample" in name else ""
            raise source.error(node.start, f"`{name}` works only in a fragment shader.{way_out}")


def module_lapses(semantics: Semantics) -> list[Lapse]:
    """Type-check a whole module, as a browser does, and give its lapses."""
    semantics.check_module()
    checked: dict[tree.Global, None] = {}
    for declaration in semantics.module.ordered:
        # What needs a missing override or an extension of wgpu's is left out, with all that uses it.
        if all(used in checked for used in semantics.module.uses[declaration]):
            with suppress(UnsupportedError, MissingOverride):
                semantics.declared_type(declaration)
                if isinstance(declaration, tree.Function):
                    semantics.check_function(declaration)
                checked[declaration] = None
    return find_lapses(semantics, list(checked), [node for each in checked for node in tree.walk(each)])


def describe(source: Source, lapse: Lapse) -> str:
    file, line, column, _ = source.locate(lapse.offset)
    return f"{file}:{line}:{column}: browsers refuse this shader: {lapse.message}"


def warn_of_lapses(program: Program) -> None:
    """Type-check the code that runs, and give a GpuWarning for each lapse in it."""
    program.check()
    refuse_fragment_code(program.source, program.nodes)
    for lapse in find_lapses(program.semantics, program.declarations, program.nodes):
        file, line, _, _ = program.source.locate(lapse.offset)
        warnings.warn_explicit(describe(program.source, lapse), GpuWarning, file, line, registry=_warned)
