"""Reports a module's bindings and workgroup variables."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NamedTuple, cast

from metalwgsl.wgsl.info import Binding
from metalwgsl.wgsl.layout import size_of
from metalwgsl.wgsl.reflect.overrides import attribute_number
from metalwgsl.wgsl.reflect.texture_uses import texture_uses
from metalwgsl.wgsl.semantics import Semantics
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import TextureType, Type
from metalwgsl.wgsl.usage import Accesses


class WorkgroupVariable(NamedTuple):
    name: str
    type: Type
    size: int  # bytes
    offset: int  # of its name, in the source


def workgroup_variables(semantics: Semantics, used: Collection[tree.Global]) -> tuple[WorkgroupVariable, ...]:
    variables = (each for each in _variables(semantics, ("workgroup",)) if each in used)
    typed = ((variable, semantics.declared_type(variable)) for variable in variables)
    return tuple(
        WorkgroupVariable(each.name, type_, size_of(type_), each.name_start) for each, type_ in typed
    )


def reflect_bindings(
    semantics: Semantics, used: Collection[tree.Global], accesses: Accesses
) -> dict[str, Binding]:
    source = semantics.source
    bindings = []
    owners: dict[tuple[int | None, int | None], tree.Var] = {}
    for variable in _variables(semantics, ("storage", "uniform", "handle", "immediate")):
        type_ = semantics.declared_type(variable)
        slot = group, number = _slot(semantics, variable)
        if variable in used and owners.setdefault(slot, variable) is not variable:
            clash = "immediates" if group is None else f"at @group({group}) @binding({number})"
            way_out = "Put them in one struct" if group is None else "Give each its own binding number"
            message = f"`{owners[slot].name}` and `{variable.name}` are both {clash}. {way_out}."
            raise source.error(variable.name_start, message)
        access = type_.access if isinstance(type_, TextureType) else semantics.access(variable)
        file, line, _, _ = source.locate(variable.name_start)
        space, mode = cast(Any, variable.space), cast(Any, access)
        loaded = access != "write" and variable in accesses.loaded
        stored = access != "read" and variable in (
            _written_textures(semantics, used) if space == "handle" else accesses.stored
        )
        bindings.append(
            Binding(variable.name, *slot, space, mode, type_, variable in used, file, line, loaded, stored)
        )
    bindings.sort(key=lambda each: (each.group is None, each.group or 0, each.binding or 0))
    return {binding.name: binding for binding in bindings}


def _written_textures(semantics: Semantics, used: Collection[tree.Global]) -> set[tree.Declaration]:
    uses = texture_uses(each for each in semantics.module.ordered if each in used)
    return {use.texture for use in uses if use.function == "textureStore"}


def _variables(semantics: Semantics, spaces: tuple[str, ...]) -> list[tree.Var]:
    declarations = semantics.module.declarations
    return [each for each in declarations if isinstance(each, tree.Var) and each.space in spaces]


def _slot(semantics: Semantics, variable: tree.Var) -> tuple[int | None, int | None]:
    slot = attribute_number(semantics, variable, "group"), attribute_number(semantics, variable, "binding")
    if variable.space == "immediate" and slot != (None, None):
        message = f"`{variable.name}` is an immediate, so it takes no @group or @binding."
        raise semantics.source.error(variable.start, message)
    if variable.space != "immediate" and None in slot:
        message = f"`{variable.name}` needs both @group and @binding, as in `@group(0) @binding(0)`."
        raise semantics.source.error(variable.name_start, message)
    return slot
