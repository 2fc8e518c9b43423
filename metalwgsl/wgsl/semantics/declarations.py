"""What each kind of declaration means."""

from __future__ import annotations

from dataclasses import replace

from metalwgsl.wgsl.semantics import folding, spaces, type_names, typed
from metalwgsl.wgsl.semantics.context import Context
from metalwgsl.wgsl.semantics.rules import Invalid, concretized, has_fixed_size, is_constructible
from metalwgsl.wgsl.semantics.typed import NOTHING, Constant, Meaning, Signature, Stage, Typed, stage_of
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import Handle, Pointer, Scalar, Type

Initialized = tree.Var | tree.Let | tree.Const | tree.Override


def declare(semantics: Context, declaration: tree.Declaration) -> Meaning:
    match declaration:
        case tree.Let():
            return _let(semantics, declaration)
        case tree.Var():
            return _variable(semantics, declaration)
        case tree.Const():
            return _const(semantics, declaration)
        case tree.Override():
            return _override(semantics, declaration)
        case tree.Parameter():
            return _parameter(semantics, declaration)
        case tree.Function():
            return _signature(semantics, declaration)
        case tree.Struct():
            return type_names.lay_out(semantics, declaration)
        case tree.Alias():
            type_ = type_names.resolve(semantics, declaration.type, overridable=True)
            if type_names.is_override_sized(semantics, declaration.type):
                semantics.override_sized.add(declaration)
            return type_
    raise TypeError(f"{declaration.name} cannot be named in an expression")


def _type_and_value(semantics: Context, declaration: Initialized) -> tuple[Type, Typed | None]:
    """The declared type, or else the initializer's, and the initializer converted to it."""
    initializer = declaration.initializer
    if declaration.type is not None:
        in_workgroup = isinstance(declaration, tree.Var) and declaration.space == "workgroup"
        type_ = type_names.resolve(semantics, declaration.type, overridable=in_workgroup)
    elif initializer is None:
        raise Invalid(f"`{declaration.name}` needs a type or an initial value.")
    else:
        type_ = semantics.value(initializer).type
        type_ = type_ if isinstance(declaration, tree.Const) else concretized(type_)
    if initializer is None:
        return type_, None
    return type_, semantics.expect(initializer, type_, f"`{declaration.name}`")


def _let(semantics: Context, declaration: tree.Let) -> Typed:
    type_, _ = _type_and_value(semantics, declaration)
    if not has_fixed_size(type_):
        raise Invalid(f"a `let` cannot hold {type_}.")
    return typed.Local(type_, declaration)


def _const(semantics: Context, declaration: tree.Const) -> Typed:
    _, value = _type_and_value(semantics, declaration)
    assert value is not None
    if stage_of(value) == Stage.OVERRIDE:
        semantics.tolerate(
            declaration,
            f"const `{declaration.name}` depends on an override. Declare it with `override` or `let`.",
        )
    if stage_of(value) == Stage.RUN:
        raise Invalid(
            f"const `{declaration.name}` is not known until the kernel runs. Declare it with `let`."
        )
    return value


def _override(semantics: Context, declaration: tree.Override) -> Typed:
    given = semantics.overrides.get(declaration.name)
    evaluating = semantics.evaluating
    # A default that the caller replaces is never evaluated.
    semantics.evaluating = evaluating and given is None
    try:
        type_, value = _type_and_value(semantics, declaration)
    finally:
        semantics.evaluating = evaluating
    if not isinstance(type_, Scalar):
        raise Invalid(
            f"override `{declaration.name}` is {type_}, but an override must be a number or a bool."
        )
    if value is not None and not isinstance(value, Constant):
        raise Invalid(f"the default of override `{declaration.name}` is not known until the kernel runs.")
    if given is not None:
        value = folding.number(given, type_)
    if value is None:
        return Constant(type_, None, Stage.OVERRIDE, missing=declaration)
    return replace(value, stage=Stage.OVERRIDE)


def _variable(semantics: Context, declaration: tree.Var) -> Typed:
    name, space = declaration.name, declaration.space
    access = spaces.check_access(space, declaration.access)
    at_module_scope = semantics.module.by_name.get(name) is declaration
    if at_module_scope == (space == "function"):
        scope = "inside a function" if at_module_scope else "at module scope"
        raise Invalid(f"var<{space}> `{name}` must be declared {scope}.")
    type_, value = _type_and_value(semantics, declaration)
    standard_layout = semantics.module.declares("requires", spaces.STANDARD_LAYOUT)
    spaces.check_variable(name, space, access, type_, standard_layout)
    if value is not None and space not in ("function", "private"):
        raise Invalid(f"var<{space}> `{name}` cannot have an initial value.")
    if value is not None and space == "private" and stage_of(value) == Stage.RUN:
        raise Invalid(f"the initial value of `{name}` must be made of constants and overrides.")
    return typed.Variable(type_, space, access, declaration)


def _parameter(semantics: Context, declaration: tree.Parameter) -> Typed:
    type_ = type_names.resolve(semantics, declaration.type)
    if not is_constructible(type_) and not isinstance(type_, Pointer | Handle):
        raise Invalid(f"{type_} cannot be passed by value. Pass a pointer to it.")
    return typed.Local(type_, declaration)


def _signature(semantics: Context, function: tree.Function) -> Signature:
    result = NOTHING if function.result is None else type_names.resolve(semantics, function.result)
    if function.result is not None and not is_constructible(result):
        raise Invalid(f"a function cannot return {result}.")
    return Signature(tuple(map(semantics.resolved_type, function.parameters)), result)
