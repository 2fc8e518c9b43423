"""Checks the statements of a function body."""

from __future__ import annotations

from dataclasses import replace
from enum import Flag, auto

from metalwgsl.wgsl.semantics import folding, typed
from metalwgsl.wgsl.semantics.context import Context
from metalwgsl.wgsl.semantics.expressions import loaded
from metalwgsl.wgsl.semantics.intrinsics import ATOMICS
from metalwgsl.wgsl.semantics.operators import choose_binary
from metalwgsl.wgsl.semantics.rules import (
    CONCRETE_INTEGERS,
    INTEGERS,
    Invalid,
    common_type,
    concretized,
    is_constructible,
)
from metalwgsl.wgsl.semantics.swizzles import swizzle_target
from metalwgsl.wgsl.semantics.typed import NOTHING, Place, Stage, Store, stage_of
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import ABSTRACT_INT, BOOL, Atomic, Type


class Exit(Flag):
    """The ways in which control can leave a statement."""

    NEXT = auto()
    BREAK = auto()
    CONTINUE = auto()
    RETURN = auto()


class BodyChecker:
    def __init__(self, semantics: Context, function: tree.Function, result: Type) -> None:
        self._semantics = semantics
        self._function = function
        self._result = result

    def check(self) -> None:
        function = self._function
        if Exit.NEXT in self._block(function.body) and self._result is not NOTHING:
            message = f"`{function.name}` can reach its end without returning {self._result}."
            raise self._semantics.source.error(function.body.end - 1, message)

    def _block(self, block: tree.Compound) -> Exit:
        exits = Exit.NEXT
        for statement in block.statements:
            own = self._statement(statement)
            if Exit.NEXT in exits:
                exits = (exits & ~Exit.NEXT) | own
        return exits

    def _statement(self, statement: tree.Statement) -> Exit:
        try:
            match statement:
                case tree.Let() | tree.Var() | tree.Const():
                    self._semantics.meaning(statement)
                case tree.Assign():
                    self._assign(statement)
                case tree.Increment():
                    self._increment(statement)
                case tree.CallStatement():
                    self._call(statement.call)
                case tree.ConstAssert():
                    self._semantics.check_assertion(statement)
                case tree.Compound():
                    return self._block(statement)
                case tree.If():
                    return self._if(statement)
                case tree.Switch():
                    return self._switch(statement)
                case tree.Loop() | tree.For() | tree.While():
                    return self._loop(statement)
                case tree.Return():
                    return self._return(statement)
                case tree.Break():
                    return Exit.BREAK
                case tree.Continue():
                    return Exit.CONTINUE
        except Invalid as invalid:
            raise self._semantics.error(statement, invalid) from None
        return Exit.NEXT

    def _target(self, node: tree.Expression) -> tuple[Place, tuple[int, ...]]:
        """What is assigned to, and which of its components if that is a swizzle."""
        target = self._semantics.lowered(node)
        found = (target, ()) if isinstance(target, Place) else swizzle_target(target, node)
        if found is None:
            raise Invalid(_why_not_assignable(node))
        place = found[0]
        if place.access == "read":
            advice = " Declare it var<storage, read_write>." if place.space != "handle" else ""
            raise Invalid(f"`{root_label(node)}` is read-only, so it cannot be assigned to.{advice}")
        if isinstance(place.type, Atomic):
            message = f"{place.type} cannot be assigned to. Use atomicStore(&..., value) or atomicAdd."
            self._semantics.tolerate(node, message)
        elif not is_constructible(place.type):
            raise Invalid(f"{place.type} cannot be assigned whole. Assign its elements.")
        return found

    def _assign(self, statement: tree.Assign) -> None:
        semantics = self._semantics
        if statement.target is None:
            semantics.operands[statement.value] = semantics.value(statement.value)
            return
        place, components = self._target(statement.target)
        type_ = _held(semantics.lowered(statement.target))
        if statement.operator is None:
            store = Store(place, semantics.expect(statement.value, type_, "the left side"), None)
        else:
            store = self._update(
                statement.target, place, statement.operator, semantics.value(statement.value)
            )
        semantics.stores[statement] = replace(store, components=components) if components else store

    def _increment(self, statement: tree.Increment) -> None:
        place, _ = self._target(statement.target)
        if _held(place) not in CONCRETE_INTEGERS:
            raise Invalid(f"`{statement.operator * 2}` needs an integer, but this is {place.type}.")
        one = folding.literal(1, ABSTRACT_INT)
        self._semantics.stores[statement] = self._update(statement.target, place, statement.operator, one)

    def _update(self, target: tree.Expression, place: Place, operator: str, value: typed.Typed) -> Store:
        old = loaded(self._semantics.lowered(target), target)
        choice = choose_binary(operator, old.type, value.type, constant=False)
        if choice.result != old.type:
            raise Invalid(f"`{operator}=` gives {choice.result}, but the left side is {old.type}.")
        combined = self._semantics.fold(target, operator, choice, [old, value])
        assert isinstance(combined, typed.Apply)
        return Store(place, combined.operands[1], combined.function)

    def _call(self, node: tree.Call) -> None:
        call = self._semantics.operands[node] = self._semantics.lowered(node)
        if isinstance(call, typed.Call):
            must_use = call.function.attribute("must_use") is not None
        else:
            must_use = call.type is not NOTHING and node.callee.name not in ATOMICS
        if must_use:
            message = f"the result of `{node.callee.name}` must be used. To drop it, write `_ = ...`."
            if not node.callee.name.startswith(("subgroup", "quad")):
                raise Invalid(message)
            self._semantics.tolerate(node, message)

    def _condition(self, node: tree.Expression) -> None:
        self._semantics.expect(node, BOOL, "a condition")

    def _if(self, statement: tree.If) -> Exit:
        exits = Exit(0)
        for clause in statement.clauses:
            self._condition(clause.condition)
            exits |= self._block(clause.body)
        return exits | (Exit.NEXT if statement.otherwise is None else self._block(statement.otherwise))

    def _switch(self, statement: tree.Switch) -> Exit:
        semantics = self._semantics
        labels = [label for case in statement.cases for label in case.selectors]
        type_ = common_type(semantics.value(each).type for each in (statement.selector, *labels))
        if type_ is None or type_ not in INTEGERS:
            raise Invalid("a `switch` and its cases must all be i32, or all be u32.")
        semantics.expect(statement.selector, concretized(type_), "the selector")
        seen = set()
        for label in labels:
            value = semantics.expect(label, concretized(type_), "a case")
            if not isinstance(value, typed.Constant):
                raise semantics.source.error(label.start, "a case must be a constant.")
            if stage_of(value) == Stage.OVERRIDE:
                semantics.tolerate(label, "a case must be a `const`, and this is an override.")
            if (number := int(semantics.required(value)[0])) in seen:
                raise semantics.source.error(label.start, f"case {number} appears twice in this `switch`.")
            seen.add(number)
        exits = Exit(0)
        for case in statement.cases:
            exits |= self._block(case.body)
        return (exits & ~Exit.BREAK) | Exit.NEXT if Exit.BREAK in exits else exits

    def _loop(self, statement: tree.Loop | tree.For | tree.While) -> Exit:
        if isinstance(statement, tree.For) and statement.initializer is not None:
            self._statement(statement.initializer)
        if isinstance(statement, tree.Loop):
            exits = self._block(statement.body)
            if statement.continuing is not None:
                self._block(statement.continuing)
            condition = statement.break_if
        else:
            if isinstance(statement, tree.For) and statement.update is not None:
                self._statement(statement.update)
            exits, condition = self._block(statement.body), statement.condition
        if condition is not None:
            self._condition(condition)
        ends = condition is not None or Exit.BREAK in exits
        if not ends and Exit.RETURN not in exits:
            self._semantics.tolerate(statement, "this loop has no way out. Give it a `break` or a `return`.")
        return (exits & Exit.RETURN) | (Exit.NEXT if ends else Exit(0))

    def _return(self, statement: tree.Return) -> Exit:
        name = self._function.name
        if statement.value is None:
            if self._result is not NOTHING:
                raise Invalid(f"`{name}` must return {self._result}.")
        elif self._result is NOTHING:
            raise Invalid(f"`{name}` has no return type, so it cannot return a value.")
        else:
            self._semantics.expect(statement.value, self._result, f"the result of `{name}`")
        return Exit.RETURN


def _held(place: typed.Typed) -> Type:
    return place.type.scalar if isinstance(place.type, Atomic) else place.type


def root_label(node: tree.Expression) -> str:
    """The name at the root of `a.b[i]`, or the function whose result is there."""
    root = tree.root_of(node)
    root = root.callee if isinstance(root, tree.Call) else root
    return root.name if isinstance(root, tree.Name) else "a value"


def _why_not_assignable(node: tree.Expression) -> str:
    root = tree.root_of(node)
    if isinstance(root, tree.Name) and not isinstance(root.declaration, tree.Var):
        return f"`{root.name}` cannot be assigned to. Only a `var` can change."
    return "this cannot be assigned to. Only a `var`, or a part of one, can change."
