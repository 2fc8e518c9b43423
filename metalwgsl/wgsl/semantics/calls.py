"""Types a call: of the user's function, a constructor or a built-in."""

from __future__ import annotations

from collections.abc import Sequence

from metalwgsl.wgsl.semantics import constructors, folding, textures, type_names, typed, views
from metalwgsl.wgsl.semantics.bits import BITS
from metalwgsl.wgsl.semantics.context import Context
from metalwgsl.wgsl.semantics.intrinsics import CROSS_INVOCATION, MEMORY, choose_memory
from metalwgsl.wgsl.semantics.numeric import NUMERIC
from metalwgsl.wgsl.semantics.overloads import choose
from metalwgsl.wgsl.semantics.rules import Invalid, converts, listed
from metalwgsl.wgsl.semantics.typed import Signature, Stage, Typed, stage_of
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import I32, U32

BUILT_INS = {**NUMERIC, **BITS, **CROSS_INVOCATION}
_BY_DISTANCE = ("subgroupShuffleUp", "subgroupShuffleDown", "subgroupShuffleXor")
_EXTENSION_PREFIXES = ("textureAtomic", "rayQuery", "coop")


def is_built_in(name: tree.Name) -> bool:
    """Whether WGSL itself gives a meaning to a name that the program does not declare."""
    tables = (BUILT_INS, MEMORY, textures.FUNCTIONS, tree.VIEW_CALLS, ("bitcast", "buffer"))
    return type_names.names_type(name) or any(name.name in table for table in tables)


def lower_call(semantics: Context, node: tree.Call) -> Typed:
    callee = node.callee
    name = callee.name
    if callee.declaration is None and name.startswith(_EXTENSION_PREFIXES):
        raise semantics.unsupported(node, f"`{name}`")
    arguments = []
    for argument in node.arguments:
        arguments.append(semantics.value(argument))
    if type_names.names_type(callee):
        if callee.declaration is None and name in type_names.INFERABLE and not callee.template:
            return constructors.construct(constructors.inferred_type(name, arguments), arguments)
        return constructors.construct(type_names.resolve(semantics, callee), arguments)
    if callee.declaration is None and name == "bitcast":
        if len(callee.template) != 1 or len(arguments) != 1:
            raise Invalid("write `bitcast<T>(value)`.")
        return constructors.bitcast(type_names.resolve(semantics, callee.template[0]), arguments[0])
    if tree.is_view(node):
        return views.view_call(semantics, callee, arguments)
    if callee.template:
        raise Invalid(f"`{name}` takes no template arguments.")
    if callee.declaration is None:
        return _built_in(semantics, node, arguments)
    if not isinstance(callee.declaration, tree.Function):
        raise Invalid(f"`{name}` is not a function here: a declaration of that name hides any built-in.")
    return _user_call(semantics, node, callee.declaration, arguments)


def _user_call(
    semantics: Context, node: tree.Call, function: tree.Function, arguments: Sequence[Typed]
) -> Typed:
    signature = semantics.meaning(function)
    assert isinstance(signature, Signature)
    wanted = signature.parameters
    if len(arguments) != len(wanted):
        raise Invalid(
            f"`{function.name}` takes {len(wanted)} arguments {listed(wanted)}, not {len(arguments)}."
        )
    passed = []
    for place, parameter, argument, type_ in zip(
        node.arguments, function.parameters, arguments, wanted, strict=True
    ):
        if converts(argument.type, type_):
            passed.append(folding.coerce(argument, type_))
        elif smaller := views.as_parameter(argument, type_):
            passed.append(smaller)
        else:
            message = f"`{parameter.name}` of `{function.name}` is {type_}, but this is {argument.type}."
            raise semantics.source.error(place.start, message)
    return typed.Call(signature.result, function, tuple(passed))


def _built_in(semantics: Context, node: tree.Call, arguments: Sequence[Typed]) -> Typed:
    name = node.callee.name
    if name in textures.FUNCTIONS:
        if name == "textureGather" and any(
            getattr(each.type, "kind", None) == "depth" for each in arguments[1:2]
        ):
            semantics.tolerate(node, "a depth texture has one channel, so textureGather takes no component.")
            arguments = arguments[1:]
        return textures.texture_call(node, arguments)
    if name in _BY_DISTANCE and len(arguments) == 2 and arguments[1].type == I32:
        semantics.tolerate(node, f"the last argument of `{name}` must be a u32.")
        arguments = [arguments[0], folding.convert(arguments[1], U32)]
    types = tuple(argument.type for argument in arguments)
    if name in MEMORY:
        choice = choose_memory(name, types)
    elif name in BUILT_INS:
        choice = choose(BUILT_INS[name], types, stage_of(*arguments) == Stage.CONST)
    else:
        candidates = [
            *BUILT_INS,
            *MEMORY,
            *textures.FUNCTIONS,
            *type_names.PREDECLARED,
            *semantics.module.by_name,
        ]
        raise type_names.unknown(name, "function", candidates)
    if choice is None:
        raise Invalid(f"`{name}` cannot be called with {listed(types)}.")
    if choice.function is not None:
        return semantics.fold(node, name, choice, arguments)
    if name in ("subgroupBroadcast", "quadBroadcast") and stage_of(arguments[1]) == Stage.RUN:
        raise Invalid(f"the lane of `{name}` must be a constant. Use subgroupShuffle for one that is not.")
    return typed.Intrinsic(
        choice.result, name, tuple(map(folding.coerce, arguments, choice.parameters)), node
    )
