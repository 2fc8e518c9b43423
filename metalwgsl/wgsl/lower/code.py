"""Expressions and references of the plain subset: each has its text, and what a pass needs to know of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from metalwgsl.wgsl.semantics.operators import BINARY
from metalwgsl.wgsl.semantics.typed import INDEX
from metalwgsl.wgsl.semantics.values import Value
from metalwgsl.wgsl.types import Type

if TYPE_CHECKING:
    from metalwgsl.wgsl.lower.variables import Variable

# Operations beside those of `typed.Apply` and `typed.Intrinsic`. A NAME's value never changes.
LITERAL, NAME = "literal", "name"

# The operators that may follow each other with no brackets. naga's parser recurses for each bracket.
_CHAINS = {
    "+": "+",
    "-": "+",
    "*": "*",
    "/": "*",
    "%": "*",
    "&": "&",
    "|": "|",
    "^": "^",
    "&&": "&&",
    "||": "||",
}


@dataclass(slots=True, eq=False)
class Code:
    """An expression with a concrete type. Its text can stand anywhere, with no more brackets."""

    type: Type
    text: str
    operation: str = ""  # empty if no pass should look inside
    operands: tuple[Code, ...] = ()
    known: Value | None = None  # its value, where the text settles that
    path: Path | None = None  # what a pointer points to

    def __str__(self) -> str:
        return self.text


class Path(NamedTuple):
    """A variable or a part of one. Pointers exist only while lowering, as paths."""

    root: Variable
    steps: tuple[str | Code, ...]  # members' names and indices
    type: Type

    def to(self, step: str | Code, type_: Type) -> Path:
        return Path(self.root, (*self.steps, step), type_)


def spelled_steps(steps: tuple[str | Code, ...]) -> str:
    return "".join([f".{step}" if isinstance(step, str) else f"[{step.text}]" for step in steps])


def spelled_operation(operation: str, operands: tuple[Code, ...]) -> str:
    """The text of an operator, a member, an element or a call."""
    if operation in BINARY and len(operands) == 2:
        left, right = operands
        chained = len(left.operands) == 2 and _CHAINS.get(left.operation, "") == _CHAINS.get(operation)
        return f"{left.text[:-1] if chained else '(' + left.text} {operation} {right.text})"
    if operation in ("-", "!", "~"):
        return f"({operation}{operands[0].text})"
    if operation[0] == ".":
        return operands[0].text + operation
    if operation == INDEX:
        return f"{operands[0].text}[{operands[1].text}]"
    return f"{operation}({', '.join([operand.text for operand in operands])})"
