"""What the checkers of declarations, statements and expressions share, and ask of each other."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from metalwgsl.errors import CompileError, UnsupportedError
from metalwgsl.wgsl.semantics import folding, rules, values
from metalwgsl.wgsl.semantics.overloads import Choice
from metalwgsl.wgsl.semantics.rules import Invalid
from metalwgsl.wgsl.semantics.typed import (
    Constant,
    Meaning,
    Signature,
    Stage,
    Store,
    Typed,
    stage_of,
)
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


class Context(ABC):
    """The part of `Semantics` that the checkers see."""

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

    @abstractmethod
    def meaning(self, declaration: tree.Declaration) -> Meaning: ...

    @abstractmethod
    def lowered(self, expression: tree.Expression) -> Typed:
        """The typed form of an expression. A reference stays a Place."""

    @abstractmethod
    def value(self, expression: tree.Expression) -> Typed:
        """As `lowered`, where a reference stands for what it holds."""

    def resolved_type(self, declaration: tree.Declaration) -> Type:
        meaning = self.meaning(declaration)
        if isinstance(meaning, Signature):
            return meaning.result
        return meaning.type if isinstance(meaning, Typed) else meaning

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
        if not isinstance(condition, Constant) or condition.stage != Stage.CONST:
            raise self.source.error(assertion.start, "`const_assert` needs a constant condition.")
        if not self.required(condition)[0]:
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
        return self.source.unsupported(
            node.start,
            f"{what} is an extension of wgpu's that is not WGSL, and is not supported. "
            "Pass the data in a storage buffer or a plain texture.",
        )


def _advice(have: Type, want: Type) -> str:
    scalar = rules.scalar_of(want)
    if scalar is not None and want != BOOL and rules.with_scalar(have, scalar) == want:
        return f" Convert it with {want}(...)."
    return ""
