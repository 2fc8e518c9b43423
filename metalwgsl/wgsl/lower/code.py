"""Expressions and references of the plain subset: each has its text, and what a pass needs to know of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from metalwgsl.wgsl.semantics.operators import BINARY
from metalwgsl.wgsl.semantics.typed import INDEX
from metalwgsl.wgsl.semantics.values import Value
from metalwgsl.wgsl.types import Atomic, Type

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


class Variable:
    """A variable that is kept as it is declared. A pass that keeps one in another form is a subclass.

    `name` may also be a parameter's `(*pointer)`.
    """

    def __init__(self, name: str, type_: Type, space: str) -> None:
        self.name = name
        self.type = type_
        self.space = space
        self.stored_type = type_

    @property
    def whole(self) -> Path:
        return Path(self, (), self.type)

    def reference(self, path: Path) -> str:
        return self.name + spelled_steps(path.steps)

    def load(self, path: Path) -> Code:
        if isinstance(path.type, Atomic):  # WGSL forbids this, and the plain store below, but wgpu does not.
            return Code(path.type.scalar, f"atomicLoad(&{self.reference(path)})")
        return Code(path.type, self.reference(path))

    def uniform_load(self, path: Path) -> Code:
        """What `workgroupUniformLoad` gives."""
        type_ = path.type.scalar if isinstance(path.type, Atomic) else path.type
        return Code(type_, f"workgroupUniformLoad(&{self.reference(path)})")

    def store(self, path: Path, value: Code) -> str:
        """A statement that evaluates the indices of `path` and then `value`, each once, and stores."""
        if isinstance(path.type, Atomic):
            return f"atomicStore(&{self.reference(path)}, {value.text});"
        return f"{self.reference(path)} = {value.text};"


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
