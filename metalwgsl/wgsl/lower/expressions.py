"""Lowers the typed expressions of one function.

No pointer is left but one to a whole local variable, which is all that naga's back ends get right. A pointer
in a `let` becomes the `let`s of its indices. A function is copied for each variable and path that it is given
a pointer to, and the copy takes the path's indices as parameters.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from metalwgsl.wgsl.lower.code import LITERAL, Code, Path, Variable, spelled_operation
from metalwgsl.wgsl.lower.passes import components, views, wide
from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.semantics import typed
from metalwgsl.wgsl.semantics.folding import concrete, is_finite
from metalwgsl.wgsl.semantics.rules import element_of
from metalwgsl.wgsl.semantics.statements import root_label
from metalwgsl.wgsl.semantics.values import Value
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import BOOL, Array, Pointer, Struct, Type


class Route(NamedTuple):
    """What a copy of a function knows of one pointer parameter."""

    # A module-scope variable; the type of a local one, which is passed; or the position of an earlier
    # parameter that points into the same local one.
    root: Variable | Type | int
    steps: tuple[str | Type, ...]  # a member's name, or the type of an index, which is passed


class ModuleScope(Protocol):
    unit: Unit
    variables: dict[tree.Declaration, Variable]
    literals: dict[typed.Constant, Code]

    def copy_of(self, function: tree.Function, routes: tuple[Route, ...]) -> str: ...


class Expressions:
    def __init__(self, module: ModuleScope) -> None:
        self.module = module
        self.unit = module.unit
        self.semantics = module.unit.program.semantics
        # What each `let` and parameter stands for. A pointer's Code has its path.
        self.values: dict[tree.Declaration, Code] = {}
        self.variables: dict[tree.Declaration, Variable] = {}

    def operand(self, expression: tree.Expression) -> Code:
        return self.value(self.semantics.operands[expression])

    def value(self, expression: typed.Typed) -> Code:
        return _VALUES[type(expression)](self, expression)

    def path(self, place: typed.Place) -> Path:
        if isinstance(place, typed.Variable):
            declaration = place.declaration
            return (self.variables.get(declaration) or self.module.variables[declaration]).whole
        if isinstance(place, typed.ElementPlace):
            return self.path(place.base).to(self._index(place.index, place.base.type), place.type)
        if isinstance(place, typed.MemberPlace):
            assert isinstance(place.base.type, Struct)
            return self.path(place.base).to(place.base.type.members[place.position].name, place.type)
        assert isinstance(place, typed.Pointee)
        path = self.value(place.pointer).path
        assert path is not None
        return path

    def computed(self, name: str, type_: Type, function: Callable[..., Value], *operands: Code) -> Code:
        """A pure operation. Where the text settles its operands, as in `let x = 2.0`, it is a literal."""
        for operand in operands:
            if operand.known is None:
                return self.unit.apply(name, type_, *operands)
        with np.errstate(all="ignore"):
            value = function(*[operand.known for operand in operands])
        if is_finite(value):
            return self.unit.literal(type_, value)
        # It is no error at run time, but would be one if naga evaluated it.
        return self.unit.apply(name, type_, self.unit.at_run_time(operands[0]), *operands[1:])

    def _constant(self, constant: typed.Constant) -> Code:
        literals = self.module.literals
        if constant not in literals:
            made = concrete(constant)
            assert isinstance(made, typed.Constant)
            literals[constant] = self.unit.literal(made.type, self.semantics.required(made))
        return literals[constant]

    def _local(self, local: typed.Local) -> Code:
        return self.values[local.declaration]

    def _apply(self, apply: typed.Apply) -> Code:
        code = self.computed(apply.name, apply.type, apply.function, *map(self.value, apply.operands))
        return wide.in_single_precision(self.unit, code, apply.origin)

    def _short_circuit(self, circuit: typed.ShortCircuit) -> Code:
        left = self.value(circuit.left)
        if left.known is not None:
            return left if left.known[0] == (circuit.operator == "||") else self.value(circuit.right)
        return self.unit.apply(circuit.operator, BOOL, left, self.value(circuit.right))

    def _load(self, load: typed.Load) -> Code:
        path = self.path(load.place)
        return components.loaded_component(self.unit, path) or path.root.load(path)

    def _address(self, address: typed.AddressOf) -> Code:
        return pointer_to(self.path(address.place), address.type)

    def _view(self, view: typed.BufferView) -> Code:
        buffer = self.value(view.buffer).path
        assert buffer is not None
        return pointer_to(
            views.viewed(self.unit, view, buffer, tuple(map(self.value, view.extent))), view.type
        )

    def _element(self, element: typed.Element) -> Code:
        base = element.base
        if isinstance(base, typed.Constant) and isinstance(base.type, Array):
            table = self.unit.constant(base.type, self.semantics.required(base), root_label(element.origin))
        else:
            table = self.value(base)
        index = self._index(element.index, base.type)
        if table.known is not None and index.known is not None:
            position = int(index.known[0])
            return self.computed(typed.INDEX, element.type, lambda value: _at(value, position), table)
        return self.unit.apply(typed.INDEX, element.type, table, index)

    def _index(self, expression: typed.Typed, indexed: Type) -> Code:
        """An index that is known to be out of bounds may never be reached, but naga would refuse it."""
        index = self.value(expression)
        if index.known is not None:
            _, count = element_of(indexed) or (None, None)
            if index.known[0] < 0 or (count is not None and index.known[0] >= count):
                return self.unit.at_run_time(index)
        return index

    def _call(self, call: typed.Call) -> Code:
        arguments: list[Code] = []
        routes: list[Route] = []
        local_roots: dict[Variable, int] = {}
        for argument in map(self.value, call.arguments):
            if argument.path is None:
                arguments.append(argument)
                continue
            variable, steps, _ = argument.path
            root: Variable | Type | int = local_roots.get(variable, variable)
            if root is variable and variable.space == "function":
                root, local_roots[variable] = variable.type, len(routes)
                arguments.append(Code(argument.type, f"&{variable.name}"))
            arguments += [step for step in steps if isinstance(step, Code)]
            routes.append(Route(root, tuple(step if isinstance(step, str) else step.type for step in steps)))
        name = self.module.copy_of(call.function, tuple(routes))
        return Code(call.type, spelled_operation(name, tuple(arguments)))

    def _intrinsic(self, call: typed.Intrinsic) -> Code:
        arguments = list(map(self.value, call.arguments))
        path = arguments[0].path if arguments else None
        if path is not None and call.name == "workgroupUniformLoad":
            return path.root.uniform_load(path)
        if path is not None and call.name == "bufferLength":
            return views.buffer_length(self.unit, path)
        if path is not None and isinstance(path.root, views.ViewedBuffer):
            return path.root.length(path)
        if path is not None and call.name == "arrayLength" and path.root.name in self.unit.lengths:
            return Code(call.type, self.unit.lengths[path.root.name])
        for position, argument in enumerate(arguments):
            if argument.path is not None:
                arguments[position] = Code(argument.type, f"&{argument.path.root.reference(argument.path)}")
            elif argument.known is not None and argument.operation != LITERAL:
                arguments[position] = self.unit.literal(argument.type, argument.known)
        return self.unit.apply(call.name, call.type, *arguments)


def pointer_to(path: Path, type_: Type) -> Code:
    assert isinstance(type_, Pointer)
    return Code(type_, "", path=path)


def _at(value: Value, position: int) -> Value:
    return tuple(_at(member, position) for member in value) if type(value) is tuple else value[position]


_VALUES: dict[type, Callable[[Expressions, Any], Code]] = {
    typed.Constant: Expressions._constant,
    typed.Local: Expressions._local,
    typed.Apply: Expressions._apply,
    typed.ShortCircuit: Expressions._short_circuit,
    typed.Load: Expressions._load,
    typed.AddressOf: Expressions._address,
    typed.BufferView: Expressions._view,
    typed.Element: Expressions._element,
    typed.Call: Expressions._call,
    typed.Intrinsic: Expressions._intrinsic,
}
