"""Gives each expression its type, and its value where that is known before a launch."""

from __future__ import annotations

from dataclasses import replace
from operator import itemgetter

from metalwgsl.wgsl.semantics import folding, typed, values
from metalwgsl.wgsl.semantics.calls import lower_call
from metalwgsl.wgsl.semantics.context import Context
from metalwgsl.wgsl.semantics.folding import BadConstant, known
from metalwgsl.wgsl.semantics.operators import choose_binary, choose_unary
from metalwgsl.wgsl.semantics.rules import INTEGERS, Invalid, element_of, has_atomic, has_fixed_size
from metalwgsl.wgsl.semantics.type_names import names_type, require_f16, unknown
from metalwgsl.wgsl.semantics.typed import Constant, Place, Stage, Typed, stage_of
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import (
    ABSTRACT_FLOAT,
    ABSTRACT_INT,
    BOOL,
    LITERAL_SUFFIXES,
    U32,
    Atomic,
    Handle,
    Pointer,
    RawBuffer,
    Scalar,
    Struct,
    Type,
    Vector,
)

_UNSUFFIXED = {bool: BOOL, int: ABSTRACT_INT, float: ABSTRACT_FLOAT}


def lower(semantics: Context, node: tree.Expression) -> Typed:
    """The typed form of `node`. A reference stays a Place."""
    match node:
        case tree.Name():
            return _name(semantics, node)
        case tree.Literal():
            if node.suffix == "h":
                require_f16(semantics)
            return folding.literal(
                node.value, LITERAL_SUFFIXES.get(node.suffix) or _UNSUFFIXED[type(node.value)]
            )
        case tree.Binary():
            return _binary(semantics, node)
        case tree.Call():
            return lower_call(semantics, node)
        case tree.Access():
            return _access(node, _through_pointer(semantics.lowered(node.base)))
        case tree.Index():
            base = _through_pointer(semantics.lowered(node.base))
            return _index(semantics, node, base, read(semantics, semantics.lowered(node.index), node.index))
        case tree.Unary():
            return _unary(semantics, node)


def read(semantics: Context, expression: Typed, origin: tree.Expression) -> Typed:
    """As `loaded`, where a plain read of an atomic is a lapse and reads atomically."""
    type_ = expression.type
    if type(type_) is Scalar or type(type_) is Vector:
        return typed.Load(type_, expression, origin) if isinstance(expression, Place) else expression
    if isinstance(expression, Place) and has_atomic(type_) and has_fixed_size(type_):
        semantics.tolerate(origin, f"{type_} cannot be read directly. Use atomicLoad(&...) on each atomic.")
    elif isinstance(type_, Atomic):
        raise Invalid(
            f"this is a copy of an {type_}, which has no value. Use atomicLoad(&...) on the original."
        )
    return loaded(expression, origin)


def loaded(expression: Typed, origin: tree.Expression) -> Typed:
    """The load rule: where a value is needed, a reference stands for what it holds."""
    type_ = expression.type
    if type_ is typed.NOTHING:
        raise Invalid("this function returns no value.")
    if not isinstance(expression, Place):
        return expression
    if isinstance(type_, Atomic):
        pointer = typed.AddressOf(Pointer(expression.space, type_, expression.access), expression)
        return typed.Intrinsic(type_.scalar, "atomicLoad", (pointer,), origin)
    _refuse_raw(type_)
    if not has_fixed_size(type_):
        raise Invalid(
            f"{type_} has no fixed size, so it cannot be read whole. Index it, or take its address."
        )
    return typed.Load(type_, expression, origin)


def _refuse_raw(type_: Type) -> None:
    if isinstance(type_, RawBuffer):
        raise Invalid(f"{type_} is reached only through a view, as in `*bufferView<u32>(&b, offset)`.")


def _name(semantics: Context, node: tree.Name) -> Typed:
    if names_type(node):
        raise Invalid(f"`{node.name}` is a type, and a value is needed here.")
    if node.declaration is None:
        raise unknown(node.name, "name", semantics.names_near(node))
    meaning = semantics.meaning(node.declaration)
    if not isinstance(meaning, Typed):
        raise Invalid(f"`{node.name}` is a function. Call it, as in {node.name}(...).")
    if node.template:
        raise Invalid(f"`{node.name}` takes no template arguments.")
    if type(meaning.type) is Handle:
        raise semantics.unsupported(node, f"`{node.name}` is {meaning.type}, which")
    return meaning


def _unary(semantics: Context, node: tree.Unary) -> Typed:
    operand = semantics.lowered(node.operand)
    if node.operator == "&":
        if not isinstance(operand, Place) or operand.space == "handle":
            raise Invalid("`&` needs a variable, or a part of one.")
        if isinstance(operand, typed.ElementPlace) and isinstance(operand.base.type, Vector):
            raise Invalid("`&` cannot take the address of one component of a vector.")
        return typed.AddressOf(Pointer(operand.space, operand.type, operand.access), operand)
    operand = read(semantics, operand, node.operand)
    if node.operator == "*":
        if not isinstance(operand.type, Pointer):
            raise Invalid(f"`*` needs a pointer, but this is {operand.type}.")
        return _through_pointer(operand)
    choice = choose_unary(node.operator, operand.type, stage_of(operand) == Stage.CONST)
    return folding.call(node.operator, choice, [operand], semantics.evaluating)


def _through_pointer(expression: Typed) -> Typed:
    if isinstance(expression, typed.AddressOf):
        return expression.place
    if isinstance(pointer := expression.type, Pointer):
        return typed.Pointee(pointer.target, pointer.space, pointer.access, expression)
    return expression


def _binary(semantics: Context, node: tree.Binary) -> Typed:
    operator = node.operator
    left = read(semantics, semantics.lowered(node.left), node.left)
    short_circuits = operator in ("&&", "||") and left.type == BOOL
    decided = short_circuits and (value := known(left)) is not None and value[0] == (operator == "||")
    evaluating = semantics.evaluating
    semantics.evaluating = evaluating and not decided
    try:
        right = read(semantics, semantics.lowered(node.right), node.right)
    finally:
        semantics.evaluating = evaluating
    try:
        stage = stage_of(left, right)
        choice = choose_binary(operator, left.type, right.type, stage == Stage.CONST)
        if short_circuits and stage == Stage.RUN:
            return typed.ShortCircuit(BOOL, operator, left, right)
        if decided and isinstance(left, Constant):
            return replace(left, stage=stage)
        return semantics.fold(node, operator, choice, [left, right])
    except Invalid as invalid:
        raise semantics.source.error(node.operator_start, str(invalid)) from None


def _index(semantics: Context, node: tree.Index, base: Typed, index: Typed) -> Typed:
    if index.type not in INTEGERS:
        raise Invalid(f"an index must be an i32 or a u32, but this is {index.type}.")
    if not isinstance(base, Place) and stage_of(index) != Stage.CONST:
        base = folding.concrete(base)
    _refuse_raw(base.type)
    indexed = element_of(base.type)
    if indexed is None:
        raise Invalid(f"{base.type} cannot be indexed.")
    element, count = indexed
    position = None if (value := known(index)) is None else int(value[0])
    if position is not None and (position < 0 or (count is not None and position >= count)):
        if semantics.evaluating:
            raise BadConstant(f"index {position} is out of bounds for {base.type}.")
        position = 0
    if isinstance(base, Place):
        return typed.ElementPlace(element, base.space, base.access, base, index, node)
    if not isinstance(index, Constant):
        return typed.Element(element, base, index, node)
    select = itemgetter(position or 0)
    return folding.apply(typed.INDEX, element, lambda value, _: values.each(select, value), [base, index])


def _access(node: tree.Access, base: Typed) -> Typed:
    type_ = base.type
    if isinstance(type_, Struct):
        names = [member.name for member in type_.members]
        if node.member not in names:
            raise Invalid(f"{type_} has no member `{node.member}`. It has {', '.join(names)}.")
        position = names.index(node.member)
        member = type_.members[position].type
        if isinstance(base, Place):
            return typed.MemberPlace(member, base.space, base.access, base, position)
        return folding.apply(f".{node.member}", member, itemgetter(position), [base])
    if not isinstance(type_, Vector):
        raise Invalid(f"{type_} has no member `{node.member}`.")
    positions = _swizzle(node.member, type_)
    if len(positions) > 1:
        result: Type = Vector(len(positions), type_.scalar)
        return folding.apply(f".{node.member}", result, itemgetter(positions), [loaded(base, node.base)])
    if isinstance(base, Place):
        index = folding.literal(positions[0], U32)
        return typed.ElementPlace(type_.scalar, base.space, base.access, base, index, node)
    return folding.apply(f".{node.member}", type_.scalar, itemgetter(positions[0]), [base])


def _swizzle(letters: str, vector: Vector) -> list[int]:
    for alphabet in ("xyzw"[: vector.size], "rgba"[: vector.size]):
        if len(letters) <= 4 and all(letter in alphabet for letter in letters):
            return [alphabet.index(letter) for letter in letters]
    raise Invalid(
        f"{vector} has no component `{letters}`. Use up to four of {', '.join('xyzw'[: vector.size])}."
    )
