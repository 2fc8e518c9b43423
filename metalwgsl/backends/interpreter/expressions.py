"""Turns typed expressions into closures that evaluate them for a batch."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from metalwgsl.backends.interpreter import domains, subgroups
from metalwgsl.backends.interpreter.atomics import atomic
from metalwgsl.backends.interpreter.batch import LaneBatch
from metalwgsl.backends.interpreter.masks import Mask
from metalwgsl.backends.interpreter.references import Cell
from metalwgsl.backends.interpreter.sites import Action, Site
from metalwgsl.backends.interpreter.taint import (
    Tainted,
    apply_to_any,
    apply_to_tainted,
    marks_of,
    plain,
    tainted,
)
from metalwgsl.backends.interpreter.textures.functions import call_texture_function
from metalwgsl.wgsl.layout import stride_of
from metalwgsl.wgsl.semantics import Semantics, textures, typed
from metalwgsl.wgsl.semantics.intrinsics import ATOMICS, BARRIERS, DERIVATIVES, LENGTHS
from metalwgsl.wgsl.semantics.rules import FLOATS, element_of, scalar_of
from metalwgsl.wgsl.semantics.statements import root_label
from metalwgsl.wgsl.semantics.values import Value
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import BOOL, U32, Handle, Pointer, Struct, Type, Vector

# Gives a value, or an Lvalue for a place or a pointer.
Evaluate = Callable[[LaneBatch], Any]
# Runs a statement for some lanes, and gives those that go on to the next one.
Execute = Callable[[LaneBatch, Mask], Mask | None]

_ATOMIC_ACTIONS: dict[str, Action] = {"atomicLoad": "reads", "atomicStore": "writes"}


class ExpressionCompiler:
    def __init__(self, semantics: Semantics) -> None:
        self.semantics = semantics
        self.bodies: dict[tree.Function, Execute] = {}  # of the functions that may be called
        self.sites: list[Site] = []
        self.intrinsics: list[str] = []  # that the code compiled so far calls, directly or not
        self.effects: list[typed.Typed] = []  # the calls compiled so far that may do more than read
        self.intrinsics_of: dict[tree.Function, set[str]] = {}

    def site(self, origin: tree.Node, action: Action, type_: Type, place: typed.Place | None = None) -> Site:
        component = isinstance(place, typed.ElementPlace) and isinstance(place.base.type, Vector)
        self.sites.append(Site(len(self.sites), origin.start, action, type_, component))
        return self.sites[-1]

    def operand(self, expression: tree.Expression) -> Evaluate:
        return self.compile(self.semantics.operands[expression])

    def condition(self, expression: tree.Expression) -> Evaluate:
        return self.used(self.semantics.operands[expression])

    def used(self, expression: typed.Typed) -> Evaluate:
        """For a value that steers the run, so that taint in it is a fault."""
        evaluate = self.compile(expression)

        def use(batch: LaneBatch) -> Value:
            value = evaluate(batch)
            if type(value) is Tainted and batch.sanitizer is not None:
                return batch.sanitizer.use(batch, value, batch.mask)
            return value

        return use

    def compile(self, expression: typed.Typed) -> Evaluate:
        match expression:
            case typed.Constant():
                value = self.semantics.required(expression)
                return lambda batch: value
            case typed.Local() | typed.Variable():
                declaration = expression.declaration
                return lambda batch: batch.slots[declaration]
            case typed.Apply():
                return self._apply(expression)
            case typed.Load():
                return self._load(expression)
            case typed.ElementPlace():
                return _index(
                    self.compile(expression.base), self.used(expression.index), expression.base.type
                )
            case typed.MemberPlace():
                return self._member(expression)
            case typed.AddressOf():
                return self.compile(expression.place)
            case typed.Pointee():
                return self.compile(expression.pointer)
            case typed.BufferView():
                return self._view(expression)
            case typed.Element():
                return self._element(expression)
            case typed.ShortCircuit():
                return _short_circuit(
                    expression.operator, self.used(expression.left), self.used(expression.right)
                )
            case typed.Call():
                return self._call(expression)
            case typed.Intrinsic():
                return self._intrinsic(expression)
        raise TypeError(f"cannot evaluate a {type(expression).__name__}")

    def _apply(self, apply: typed.Apply) -> Evaluate:
        effects = len(self.effects)
        operands = list(map(self.compile, apply.operands))
        if apply.name in domains.LIMITED and scalar_of(apply.type) in FLOATS and apply.origin is not None:
            return partial(domains.checked, apply, operands)
        evaluate = _applied(apply.name, apply.function, operands)
        if apply.name == "select" and apply.operands[2].type == BOOL and len(self.effects) == effects:
            return partial(_select, evaluate, operands)
        return evaluate

    def _load(self, load: typed.Load) -> Evaluate:
        if isinstance(load.type, Handle):
            return self.compile(load.place)
        place, site = self.compile(load.place), self.site(load.origin, "reads", load.type, load.place)
        return lambda batch: place(batch).load(batch, site)

    def _member(self, place: typed.MemberPlace) -> Evaluate:
        assert isinstance(place.base.type, Struct)
        base, position = self.compile(place.base), place.position
        offset = place.base.type.members[position].offset
        return lambda batch: base(batch).member(position, offset)

    def _view(self, view: typed.BufferView) -> Evaluate:
        assert isinstance(view.type, Pointer)
        buffer, extent, type_ = self.compile(view.buffer), list(map(self.used, view.extent)), view.type.target
        return lambda batch: buffer(batch).view(type_, view.alignment, *[each(batch) for each in extent])

    def _element(self, element: typed.Element) -> Evaluate:
        """A value is indexed as a variable that holds it would be."""
        name, base = root_label(element.origin), self.compile(element.base)
        index, site = self.used(element.index), self.site(element.origin, "reads", element.type)
        place = _index(lambda batch: Cell(name, base(batch), batch.mask), index, element.base.type)
        return lambda batch: place(batch).load(batch, site)

    def _call(self, call: typed.Call) -> Evaluate:
        arguments = list(map(self.compile, call.arguments))
        parameters, body = call.function.parameters, self.bodies[call.function]
        self.intrinsics += self.intrinsics_of[call.function]
        self.effects.append(call)

        def evaluate(batch: LaneBatch) -> Value:
            batch.pause()
            batch.slots.update(zip(parameters, [argument(batch) for argument in arguments], strict=True))
            mask, outer_result, batch.result = batch.mask, batch.result, None
            body(batch, mask)
            result, batch.result, batch.mask = batch.result, outer_result, mask
            return result

        return evaluate

    def _texture_call(self, call: typed.Intrinsic) -> Evaluate:
        stores = call.name == "textureStore"
        self.effects += [call] * stores
        site = self.site(call.origin, "writes" if stores else "reads", U32)
        named = textures.named_arguments(call).items()
        arguments = {role: self.compile(each) if role == "value" else self.used(each) for role, each in named}
        return lambda batch: call_texture_function(
            call, site, batch, {role: argument(batch) for role, argument in arguments.items()}
        )

    def _intrinsic(self, call: typed.Intrinsic) -> Evaluate:
        name, offset = call.name, call.origin.start
        self.intrinsics.append(name)
        if name in textures.FUNCTIONS:
            return self._texture_call(call)
        if name not in (*LENGTHS, "atomicLoad"):
            self.effects.append(call)
        if name in subgroups.OPERATIONS and call.arguments:
            others = list(map(self.used, call.arguments[1:]))
            return partial(_across_lanes, name, offset, self.compile(call.arguments[0]), others)
        arguments = list(map(self.used, call.arguments))
        if name in DERIVATIVES:
            raise self.semantics.source.error(offset, f"`{name}` works only in a fragment shader.")
        if name in BARRIERS:
            return partial(_barrier, name, offset)
        if name in LENGTHS:
            return lambda batch: np.array(arguments[0](batch).length, np.uint32, ndmin=1)
        if name == "workgroupUniformLoad":
            return partial(_uniform_load, arguments[0], self.site(call.origin, "reads", call.type))
        operation: Callable[..., Value]
        if name in ATOMICS:
            pointer = call.arguments[0].type
            assert isinstance(pointer, Pointer)
            site = self.site(call.origin, _ATOMIC_ACTIONS.get(name, "updates"), pointer.target)
            operation = partial(atomic, name, site, call.type)
        else:
            operation = subgroups.OPERATIONS[name]
        return lambda batch: operation(batch, *[argument(batch) for argument in arguments])


def _applied(name: str, function: Callable[..., Value], operands: list[Evaluate]) -> Evaluate:
    def unary(batch: LaneBatch) -> Value:
        value = first(batch)
        return apply_to_tainted(name, function, [value]) if type(value) is Tainted else function(value)

    def binary(batch: LaneBatch) -> Value:
        left, right = first(batch), last(batch)
        if type(left) is Tainted or type(right) is Tainted:
            return apply_to_tainted(name, function, [left, right])
        return function(left, right)

    def general(batch: LaneBatch) -> Value:
        return apply_to_any(name, function, [operand(batch) for operand in operands])

    first, last = operands[0], operands[-1]
    return {1: unary, 2: binary}.get(len(operands), general)


def _select(evaluate: Evaluate, operands: list[Evaluate], batch: LaneBatch) -> Value:
    """The sanitizer sees each lane read only the side that it takes, so the other cannot count as a race."""
    if batch.sanitizer is None:
        return evaluate(batch)
    mask, condition = batch.mask, operands[2](batch)
    if type(condition) is Tainted:
        return evaluate(batch)
    result = None
    for side, lanes in zip(operands[1::-1], mask.split(condition), strict=True):
        if lanes is not None:
            batch.mask = lanes
            result = side(batch) if result is None else lanes.blend(side(batch), result)
    batch.mask = mask
    return result


def _across_lanes(name: str, offset: int, first: Evaluate, others: list[Evaluate], batch: LaneBatch) -> Value:
    value, operands = first(batch), [other(batch) for other in others]
    result = subgroups.OPERATIONS[name](batch, plain(value), *operands)
    if batch.sanitizer is None or not (operands or type(value) is Tainted or name.startswith("quad")):
        return result
    marks = subgroups.marks_after(name, batch, marks_of(value), *operands)
    if (missing := (marks < 0) & batch.mask.bits).any():
        problem = (
            f"uses {name}() of an invocation that is inactive, or outside its subgroup of {{}}. "
            "A GPU may give any value."
        )
        size = np.array([batch.geometry.subgroup_size])
        marks = np.where(missing, batch.sanitizer.undefined(batch, offset, problem, size, hidden=True), marks)
    return tainted(result, marks.clip(0))


def _index(base: Evaluate, index: Evaluate, type_: Type) -> Evaluate:
    indexed = element_of(type_)
    assert indexed is not None
    count, stride, component = indexed[1], stride_of(indexed[0]), isinstance(type_, Vector)
    return lambda batch: base(batch).element(index(batch), count, stride, component)


def _short_circuit(operator: str, left: Evaluate, right: Evaluate) -> Evaluate:
    def evaluate(batch: LaneBatch) -> Value:
        first, mask = left(batch), batch.mask
        undecided = mask.split(first)[operator == "||"]
        if undecided is None:
            return first
        batch.mask = undecided
        second = right(batch)
        batch.mask = mask
        if undecided is mask:
            return second
        return first | second if operator == "||" else first & second

    return evaluate


def _barrier(name: str, offset: int, batch: LaneBatch) -> None:
    if batch.sanitizer is not None:
        batch.sanitizer.barrier(batch, name, offset)
    if batch.let_others_run is not None and name != "subgroupBarrier":
        batch.let_others_run()


def _uniform_load(pointer: Evaluate, site: Site, batch: LaneBatch) -> Value:
    reference = pointer(batch)
    _barrier("workgroupUniformLoad", site.offset, batch)
    value = reference.load(batch, site)
    _barrier("workgroupUniformLoad", site.offset, batch)
    return value
