"""The one object that answers questions about a module's types and values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from metalwgsl.wgsl.semantics import declarations, expressions, rules, type_names, values
from metalwgsl.wgsl.semantics.context import Context, MissingOverride
from metalwgsl.wgsl.semantics.rules import Invalid
from metalwgsl.wgsl.semantics.statements import BodyChecker
from metalwgsl.wgsl.semantics.typed import (
    Apply,
    Constant,
    Meaning,
    Signature,
    Typed,
    Variable,
)
from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import Type


class Semantics(Context):
    """A module with values for its overrides. Every answer is worked out on demand, and once."""

    def __init__(
        self, source: Source, module: tree.Module, overrides: Mapping[str, bool | int | float] | None = None
    ) -> None:
        super().__init__(source, module, overrides)
        self._meanings: dict[tree.Declaration, Meaning] = {}
        self._lowered: dict[tree.Expression, Typed] = {}
        self._checked: set[tree.Function] = set()

    # Questions from outside

    def declared_type(self, declaration: tree.Declaration) -> Type:
        """What a variable stores, the type of a named value, or the type that an alias or struct names."""
        self._prepare(declaration)
        return self.resolved_type(declaration)

    def written_type(self, name: tree.Expression) -> Type:
        self._prepare(name)
        return type_names.resolve(self, name)

    def access(self, variable: tree.Var) -> str:
        self._prepare(variable)
        meaning = self.meaning(variable)
        assert isinstance(meaning, Variable)
        return meaning.access

    def declared_value(self, declaration: tree.Declaration) -> Any:
        """The value of a const or an override, as `value_of` gives it."""
        self._prepare(declaration)
        return self._to_python(self.meaning(declaration))

    def type_of(self, expression: tree.Expression, concrete: bool = True) -> Type:
        """The type of the value of any expression. If `concrete`, an abstract number is an i32 or an f32."""
        self._prepare(expression)
        type_ = self.value(expression).type
        return rules.concretized(type_) if concrete else type_

    def value_of(self, expression: tree.Expression) -> Any:
        """A bool, an int, a float or nested lists of them. None if it is not known until the kernel runs."""
        self._prepare(expression)
        return self._to_python(self.lowered(expression))

    def integer(
        self, expression: tree.Expression, what: str, minimum: int = 0, overridable: bool = False
    ) -> int:
        """The value of an expression that must be an integer constant. Errors call it `what`."""
        self._prepare(expression)
        return self.known_integer(expression, what, minimum, overridable)

    def workgroup_size(self, function: tree.Function) -> tuple[int, int, int]:
        attribute = function.attribute("workgroup_size")
        if attribute is None or not 1 <= len(attribute.arguments) <= 3:
            message = f"`{function.name}` needs @workgroup_size with one to three sizes, such as (64)."
            raise self.source.error(attribute.start if attribute else function.name_start, message)
        sizes = [self.integer(each, "a workgroup size", 1, overridable=True) for each in attribute.arguments]
        if rules.common_type(self.value(each).type for each in attribute.arguments) is None:
            raise self.source.error(attribute.start, "workgroup sizes must all be i32, or all be u32.")
        x, y, z, *_ = *sizes, 1, 1
        return x, y, z

    def check_module(self) -> None:
        """Check everything but function bodies, and what needs an override that has no value."""
        for declaration in self.module.ordered:
            with suppress(MissingOverride):
                self.meaning(declaration)
        for assertion in self.module.assertions:
            self.check_assertion(assertion)

    def check_function(self, function: tree.Function) -> None:
        """Check one body, and fill in `operands` and `stores` for it."""
        if function in self._checked:
            return
        for used in (*self.module.uses[function], function):
            self._prepare(used)
        signature = self.meaning(function)
        assert isinstance(signature, Signature)
        BodyChecker(self, function, signature.result).check()
        self._checked.add(function)

    # What the parts of this package ask of each other

    def meaning(self, declaration: tree.Declaration) -> Meaning:
        if declaration not in self._meanings:
            try:
                self._meanings[declaration] = declarations.declare(self, declaration)
            except Invalid as invalid:
                raise self.source.error(declaration.name_start, str(invalid)) from None
        return self._meanings[declaration]

    def lowered(self, expression: tree.Expression) -> Typed:
        if expression not in self._lowered:
            try:
                self._lowered[expression] = result = expressions.lower(self, expression)
            except Invalid as invalid:
                raise self.error(expression, invalid) from None
            if type(result) is Apply and result.origin is None:
                result.origin = expression
        return self._lowered[expression]

    def value(self, expression: tree.Expression) -> Typed:
        try:
            return expressions.read(self, self.lowered(expression), expression)
        except Invalid as invalid:
            raise self.error(expression, invalid) from None

    def _to_python(self, meaning: Meaning) -> Any:
        return values.to_python(self.required(meaning)) if isinstance(meaning, Constant) else None

    def _prepare(self, root: tree.Node) -> None:
        """Work out what `root` names, deepest first, so that a long chain of names needs no recursion."""
        if root in self._meanings or root in self._lowered:
            return
        stack = [(root, _named_by(root))]
        while stack:
            current, named = stack[-1]
            pending = next((each for each in named if each not in self._meanings), None)
            if pending is not None:
                stack.append((pending, _named_by(pending)))
                continue
            stack.pop()
            if isinstance(current, tree.Declaration):
                self.meaning(current)


def _named_by(root: tree.Node) -> Iterator[tree.Declaration]:
    """The declarations that the meaning of `root` rests on. A function's rests on its signature alone."""
    parts = [*root.parameters, root.result] if isinstance(root, tree.Function) else [root]
    for part in filter(None, parts):
        for node in tree.walk(part):
            if isinstance(node, tree.Name) and node.declaration is not None:
                yield node.declaration
