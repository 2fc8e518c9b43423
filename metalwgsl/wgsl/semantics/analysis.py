"""The one object that answers questions about a module's types and values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from metalwgsl.errors import CompileError, UnsupportedError
from metalwgsl.wgsl.semantics import declarations, expressions, folding, rules, type_names, values
from metalwgsl.wgsl.semantics.declarations import Meaning
from metalwgsl.wgsl.semantics.overloads import Choice
from metalwgsl.wgsl.semantics.rules import Invalid
from metalwgsl.wgsl.semantics.statements import BodyChecker
from metalwgsl.wgsl.semantics.typed import Apply, Constant, Signature, Stage, Store, Typed, Variable, stage_of
from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import BOOL, Type


class MissingOverride(CompileError):
    """A value depends on the override `name`, which has no default and was given no value."""

    name: str


class Lapse(NamedTuple):
    """A broken rule that browsers enforce and wgpu does not. The program runs, with a warning."""

    offset: int
    message: str


class Semantics:
    """A module with values for its overrides. Every answer is worked out on demand, and once."""

    def __init__(
        self, source: Source, module: tree.Module, overrides: Mapping[str, bool | int | float] | None = None
    ) -> None:
        self.source = source
        self.module = module
        self.overrides = overrides or {}
        # What checking leaves for the interpreter: each expression that a statement or declaration holds,
        # converted to the type wanted there, and each assignment.
        self.operands: dict[tree.Expression, Typed] = {}
        self.stores: dict[tree.Assign | tree.Increment, Store] = {}
        # False inside an expression that is typed but never evaluated, where a bad value is no error.
        self.evaluating = True
        self.lapses: set[Lapse] = set()
        self.override_sized: set[tree.Declaration] = set()
        self.struct_extents: dict[str, tuple[int, int]] = {}
        self._meanings: dict[tree.Declaration, Meaning] = {}
        self._lowered: dict[tree.Expression, Typed] = {}
        self._checked: set[tree.Function] = set()

    # Questions from outside

    def declared_type(self, declaration: tree.Declaration) -> Type:
        """What a variable stores, the type of a named value, or the type that an alias or struct names."""
        self._prepare(declaration)
        return self.resolved_type(declaration)

    def written_type(self, name: tree.Name) -> Type:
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

    def required(self, constant: Constant) -> values.Value:
        """The value of a constant that cannot be done without."""
        if constant.missing is None:
            return constant.value
        name = constant.missing.name
        message = f"override `{name}` has no default, so it needs a value: overrides={{{name!r}: ...}}."
        located = self.source.error(constant.missing.name_start, message)
        error = MissingOverride(str(located), located.file, located.line, located.column)
        error.name = name
        raise error

    # What the parts of this package ask of each other

    def meaning(self, declaration: tree.Declaration) -> Meaning:
        if declaration not in self._meanings:
            try:
                self._meanings[declaration] = declarations.declare(self, declaration)
            except Invalid as invalid:
                raise self.source.error(declaration.name_start, str(invalid)) from None
        return self._meanings[declaration]

    def resolved_type(self, declaration: tree.Declaration) -> Type:
        meaning = self.meaning(declaration)
        if isinstance(meaning, Signature):
            return meaning.result
        return meaning.type if isinstance(meaning, Typed) else meaning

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

    def expect(self, expression: tree.Expression, type_: Type, what: str) -> Typed:
        """The value of `expression` as a `type_`, which is the type of `what`."""
        value = self.value(expression)
        try:
            if not rules.converts(value.type, type_):
                raise Invalid(f"{what} is {type_}, but this is {value.type}.{_advice(value.type, type_)}")
            self.operands[expression] = converted = folding.coerce(value, type_)
        except Invalid as invalid:
            raise self.error(expression, invalid) from None
        return converted

    def known_integer(self, expression: tree.Expression, what: str, minimum: int, overridable: bool) -> int:
        value = self.value(expression)
        if not isinstance(value, Constant) or (value.stage == Stage.OVERRIDE and not overridable):
            allowed = "a constant or an override" if overridable else "a constant"
            raise self.source.error(expression.start, f"{what} must be {allowed}.")
        if value.type not in rules.INTEGERS:
            raise self.source.error(expression.start, f"{what} must be an integer, but this is {value.type}.")
        number = int(self.required(value)[0])
        if number < minimum:
            raise self.source.error(
                expression.start, f"{what} must be at least {minimum}, but it is {number}."
            )
        return number

    def attribute_integer(self, declaration: tree.Declaration, name: str, minimum: int) -> int | None:
        attribute = declaration.attribute(name)
        if attribute is None:
            return None
        if len(attribute.arguments) != 1:
            raise self.source.error(attribute.start, f"@{name} takes one number.")
        return self.known_integer(attribute.arguments[0], f"@{name}", minimum, overridable=False)

    def check_assertion(self, assertion: tree.ConstAssert) -> None:
        condition = self.expect(assertion.condition, BOOL, "a condition")
        if stage_of(condition) != Stage.CONST:
            raise self.source.error(assertion.start, "`const_assert` needs a constant condition.")
        if not self._to_python(condition):
            raise self.source.error(assertion.start, "this `const_assert` is false.")

    def names_near(self, node: tree.Node) -> list[str]:
        """The names that a misspelt one may have been meant as."""
        around = (each for each in self.module.declarations if each.start <= node.start < each.end)
        inner = (inner for each in around for inner in tree.walk(each) if inner.start < node.start)
        return [*self.module.by_name, *(each.name for each in inner if isinstance(each, tree.Declaration))]

    def error(self, node: tree.Node, invalid: Invalid) -> CompileError:
        return self.source.error(node.start, str(invalid))

    def tolerate(self, node: tree.Node, message: str) -> None:
        """Note a lapse. wgpu lets one pass only in a function's body, so it is an error anywhere else."""
        functions = (each for each in self.module.declarations if isinstance(each, tree.Function))
        if not any(each.body.start <= node.start < each.end for each in functions):
            raise Invalid(message)
        self.lapses.add(Lapse(node.start, message))

    def fold(self, node: tree.Node, name: str, choice: Choice, arguments: Sequence[Typed]) -> Typed:
        """An operator or a pure built-in. A bad constant beside a run-time value (`x / 0`) is a lapse."""
        try:
            return folding.call(name, choice, arguments, self.evaluating)
        except folding.BadConstant as bad:
            if stage_of(*arguments) != Stage.RUN or name in ("<<", ">>"):
                raise
            result = folding.call(name, choice, arguments, evaluated=False)
            self.tolerate(node, str(bad))
            return result

    def unsupported(self, node: tree.Node, what: str) -> UnsupportedError:
        file, line, _, _ = self.source.locate(node.start)
        return UnsupportedError(
            f"{file}:{line}: {what} is an extension of wgpu's that is not WGSL, and is not supported. "
            "Pass the data in a storage buffer or a plain texture."
        )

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


def _advice(have: Type, want: Type) -> str:
    scalar = rules.scalar_of(want)
    if scalar is not None and want != BOOL and rules.with_scalar(have, scalar) == want:
        return f" Convert it with {want}(...)."
    return ""
