"""Finds the compute entry point to run, and reads its built-in inputs."""

from __future__ import annotations

from metalwgsl.errors import CompileError
from metalwgsl.wgsl.semantics import Semantics
from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.suggestions import did_you_mean
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import U32, Struct, Type, Vector

_VEC3U = Vector(3, U32)
BUILTIN_INPUTS: dict[str, Type] = {
    "global_invocation_id": _VEC3U,
    "global_invocation_index": U32,
    "local_invocation_id": _VEC3U,
    "local_invocation_index": U32,
    "workgroup_id": _VEC3U,
    "workgroup_index": U32,
    "num_workgroups": _VEC3U,
    "subgroup_id": U32,
    "subgroup_invocation_id": U32,
    "subgroup_size": U32,
    "num_subgroups": U32,
}

Input = tree.Parameter | tree.StructMember


def compute_functions(module: tree.Module) -> list[tree.Function]:
    return [d for d in module.declarations if isinstance(d, tree.Function) and d.attribute("compute")]


def choose_entry(source: Source, module: tree.Module, name: str | None) -> tree.Function:
    functions = {function.name: function for function in compute_functions(module)}
    if name is None and len(functions) == 1:
        return next(iter(functions.values()))
    if isinstance(name, str) and name in functions:
        return functions[name]
    listed = ", ".join(f"`{function}`" for function in functions)
    if not functions:
        problem = "there is no compute entry point. Mark a function with `@compute @workgroup_size(64)`."
    elif name is None:
        problem = f"there are several compute entry points, so name one of them: {listed}."
    else:
        problem = f"there is no compute entry point `{str(name)[:80]}`. The source has {listed}."
    raise CompileError(f"{source.name}: {problem}", source.name)


def builtin_of(declaration: tree.Declaration) -> str | None:
    match declaration.attribute("builtin"):
        case tree.Attribute(arguments=(tree.Name(name=name),)):
            return name
    return None


def input_struct(parameter: Input) -> tree.Struct | None:
    """The struct of built-in values that a parameter of an entry point takes, if it takes one."""
    declaration = parameter.type.declaration
    while isinstance(declaration, tree.Alias):
        declaration = declaration.type.declaration
    is_struct = isinstance(parameter, tree.Parameter) and not parameter.attribute("builtin")
    return declaration if is_struct and isinstance(declaration, tree.Struct) else None


def builtin_inputs(semantics: Semantics, entry: tree.Function) -> frozenset[str]:
    """The built-in values that `entry` takes, after checking its signature."""
    source = semantics.source
    if entry.result is not None:
        message = "a compute entry point returns nothing. Write the result to a storage binding."
        raise source.error(entry.result.start, message)
    found: set[str] = set()
    for parameter in entry.parameters:
        struct = input_struct(parameter)
        type_ = semantics.declared_type(parameter)
        inputs: list[tuple[Input, Type]] = [(parameter, type_)]
        if struct is not None and isinstance(type_, Struct):
            inputs = list(zip(struct.members, (member.type for member in type_.members), strict=True))
        for item, item_type in inputs:
            name = builtin_of(item)
            if name is None:
                message = f"`{item.name}` needs a `@builtin`: an entry point gets other data from bindings."
                raise source.error(item.name_start, message)
            if name not in BUILTIN_INPUTS:
                message = f"`{name}` is not a built-in value of compute shaders."
                raise source.error(item.start, message + did_you_mean(name, BUILTIN_INPUTS))
            if name in found:
                raise source.error(item.start, f"`@builtin({name})` is taken twice.")
            if item_type != BUILTIN_INPUTS[name]:
                raise source.error(item.type.start, f"`@builtin({name})` has type {BUILTIN_INPUTS[name]}.")
            found.add(name)
    return frozenset(found)
