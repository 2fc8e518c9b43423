"""Turns typed expressions into closures that evaluate them for a batch."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from metalwgsl.backends.interpreter import subgroups
from metalwgsl.backends.interpreter.atomics import atomic
from metalwgsl.backends.interpreter.batch import Batch
from metalwgsl.backends.interpreter.masks import Mask
from metalwgsl.backends.interpreter.references import Cell
from metalwgsl.backends.interpreter.sites import Action, Site
from metalwgsl.errors import UnsupportedError
from metalwgsl.wgsl.layout import stride_of
from metalwgsl.wgsl.semantics import Semantics, typed
from metalwgsl.wgsl.semantics.intrinsics import ATOMICS, BARRIERS, DERIVATIVES
from metalwgsl.wgsl.semantics.rules import element_of
from metalwgsl.wgsl.semantics.statements import root_name
from metalwgsl.wgsl.semantics.values import Value
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import Handle, Pointer, Struct, Type, Vector

# Gives a value, or a Reference for a place or a pointer.
Evaluate = Callable[[Batch], Any]
# Runs a statement for some lanes, and gives those that go on to the next one.
Execute = Callable[[Batch, Mask], Mask | None]

_ATOMIC_ACTIONS: dict[str, Action] = {"atomicLoad": "reads", "atomicStore": "writes"}


class ExpressionCompiler:
    def __init__(self, semantics: Semantics) -> None:
        self.semantics = semantics
        self.bodies: dict[tree.Function, Execute] = {}  # of the functions that may be called
        self.sites: list[Site] = []
        self.intrinsics: list[str] = []  # that the code compiled so far calls, directly or not
        self.intrinsics_of: dict[tree.Function, set[str]] = {}

    def site(self, origin: tree.Node, action: Action, type_: Type, place: typed.Place | None = None) -> Site:
        component = isinstance(place, typed.ElementPlace) and isinstance(place.base.type, Vector)
        self.sites.append(Site(len(self.sites), origin.start, action, type_, component))
        return self.sites[-1]

    def operand(self, expression: tree.Expression) -> Evaluate:
        return self.compile(self.semantics.operands[expression])

    def compile(self, expression: typed.Typed) -> Evaluate:
        match expression:
            case typed.Constant():
                value = self.semantics.required(expression)
                return lambda batch: value
            case typed.Local() | typed.Variable():
                declaration = expression.declaration
                return lambda batch: batch.slots[declaration]
            case typed.Apply():
                return _apply(expression.function, list(map(self.compile, expression.operands)))
            case typed.Load():
                return self._load(expression)
            case typed.ElementPlace():
                return _index(
                    self.compile(expression.base), self.compile(expression.index), expression.base.type
                )
            case typed.MemberPlace():
                return self._member(expression)
            case typed.AddressOf():
                return self.compile(expression.place)
            case typed.Pointee():
                return self.compile(expression.pointer)
            case typed.Element():
                return self._element(expression)
            case typed.ShortCircuit():
                return _short_circuit(
                    expression.operator, self.compile(expression.left), self.compile(expression.right)
                )
            case typed.Call():
                return self._call(expression)
            case typed.Intrinsic():
                return self._intrinsic(expression)
        raise TypeError(f"cannot evaluate a {type(expression).__name__}")

    def _load(self, load: typed.Load) -> Evaluate:
        if isinstance(load.type, Handle):
            file, line, _, _ = self.semantics.source.locate(load.origin.start)
            raise UnsupportedError(f"{file}:{line}: the interpreter has no {load.type}.")
        place, site = self.compile(load.place), self.site(load.origin, "reads", load.type, load.place)
        return lambda batch: place(batch).load(batch, site)

    def _member(self, place: typed.MemberPlace) -> Evaluate:
        assert isinstance(place.base.type, Struct)
        base, position = self.compile(place.base), place.position
        offset = place.base.type.members[position].offset
        return lambda batch: base(batch).member(position, offset)

    def _element(self, element: typed.Element) -> Evaluate:
        """A value is indexed as a variable that holds it would be."""
        name, base = root_name(element.origin), self.compile(element.base)
        index, site = self.compile(element.index), self.site(element.origin, "reads", element.type)
        place = _index(lambda batch: Cell(name, base(batch), batch.mask), index, element.base.type)
        return lambda batch: place(batch).load(batch, site)

    def _call(self, call: typed.Call) -> Evaluate:
        arguments = list(map(self.compile, call.arguments))
        parameters, body = call.function.parameters, self.bodies[call.function]
        self.intrinsics += self.intrinsics_of[call.function]

        def evaluate(batch: Batch) -> Value:
            batch.pause()
            batch.slots.update(zip(parameters, [argument(batch) for argument in arguments], strict=True))
            mask, outer_result, batch.result = batch.mask, batch.result, None
            body(batch, mask)
            result, batch.result, batch.mask = batch.result, outer_result, mask
            return result

        return evaluate

    def _intrinsic(self, call: typed.Intrinsic) -> Evaluate:
        name, offset = call.name, call.origin.start
        self.intrinsics.append(name)
        arguments = list(map(self.compile, call.arguments))
        if name in DERIVATIVES:
            raise self.semantics.source.error(offset, f"`{name}` works only in a fragment shader.")
        if name in BARRIERS:
            return partial(_barrier, name, offset)
        if name == "arrayLength":
            return lambda batch: arguments[0](batch).memory.length_value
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


def _apply(function: Callable[..., Value], operands: list[Evaluate]) -> Evaluate:
    match operands:
        case [only]:
            return lambda batch: function(only(batch))
        case [left, right]:
            return lambda batch: function(left(batch), right(batch))
    return lambda batch: function(*[operand(batch) for operand in operands])


def _index(base: Evaluate, index: Evaluate, type_: Type) -> Evaluate:
    indexed = element_of(type_)
    assert indexed is not None
    count, stride, component = indexed[1], stride_of(indexed[0]), isinstance(type_, Vector)
    return lambda batch: base(batch).element(index(batch), count, stride, component)


def _short_circuit(operator: str, left: Evaluate, right: Evaluate) -> Evaluate:
    def evaluate(batch: Batch) -> Value:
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


def _barrier(name: str, offset: int, batch: Batch) -> None:
    # Lanes run in lockstep, so there is nothing to wait for.
    if batch.sanitizer is not None:
        batch.sanitizer.barrier(batch, name, offset)


def _uniform_load(pointer: Evaluate, site: Site, batch: Batch) -> Value:
    reference = pointer(batch)
    _barrier("workgroupUniformLoad", site.offset, batch)
    value = reference.load(batch, site)
    _barrier("workgroupUniformLoad", site.offset, batch)
    return value
