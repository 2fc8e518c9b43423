"""Arithmetic on named sizes, written as text: "m, k", "ceil(n / 64)" or "len(x) - 1"."""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

from metalwgsl.errors import ShapeError

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"ceil": math.ceil, "floor": math.floor, "min": min, "max": max}
_GRAMMAR = "A formula has numbers, names of sizes, + - * / // %, ceil, floor, min, max and len(binding)."

_Term = Callable[[Mapping[str, int], Callable[[str], int]], Any]


class Formula:
    """One or more terms with commas between them. Every bare name is a size."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.sizes: list[str] = []
        self.measured: list[str] = []  # the bindings inside `len`
        try:
            body = ast.parse(text.strip(), mode="eval").body
        except (SyntaxError, ValueError):
            raise ShapeError(f"{text!r:.80} is not a formula. {_GRAMMAR}") from None
        listed = isinstance(body, ast.Tuple | ast.List) and body.elts
        self._terms = [self._term(term) for term in listed or [body]]

    def values(self, sizes: Mapping[str, int], length_of: Callable[[str], int]) -> list[int | float]:
        """Whole numbers come as integers, also from a division."""
        try:
            values = [term(sizes, length_of) for term in self._terms]
            return [int(value) if value == int(value) else value for value in values]
        except (ArithmeticError, TypeError) as error:
            raise ShapeError(f"The formula {self.text!r} fails{self._at(sizes)}: {error}.") from None

    def counts(self, sizes: Mapping[str, int], length_of: Callable[[str], int]) -> tuple[int, ...]:
        values = self.values(sizes, length_of)
        for value in values:
            if isinstance(value, float) or value < 0:
                advice = "Narrow the size's range." if value < 0 else "Round it with ceil() or //."
                raise ShapeError(f"The formula {self.text!r} gives {value:g}{self._at(sizes)}. {advice}")
        return tuple(map(int, values))

    def _at(self, sizes: Mapping[str, int]) -> str:
        return "".join(f" at {name} = {sizes[name]}" for name in dict.fromkeys(self.sizes))

    def _term(self, node: ast.expr) -> _Term:
        match node:
            case ast.Constant(int() | float() as number):
                return lambda sizes, length_of: number
            case ast.Name(name):
                self.sizes.append(name)
                return lambda sizes, length_of: sizes[name]
            case ast.Call(ast.Name("len"), [ast.Name(binding)], []):
                self.measured.append(binding)
                return lambda sizes, length_of: length_of(binding)
            case ast.Call(ast.Name(name), operands, []) if name in _FUNCTIONS:
                function = _FUNCTIONS[name]
            case ast.BinOp(left, symbol, right) if type(symbol) in _OPERATORS:
                function, operands = _OPERATORS[type(symbol)], [left, right]
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                function, operands = _OPERATORS[type(sign)], [operand]
            case _:
                raise ShapeError(
                    f"The formula {self.text!r:.80} cannot hold `{ast.unparse(node)}`. {_GRAMMAR}"
                )
        terms = list(map(self._term, operands))
        return lambda sizes, length_of: function(*(term(sizes, length_of) for term in terms))
