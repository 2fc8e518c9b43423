"""The arithmetic of `#if`, `#for` and `{{...}}`, on text whose macros are already expanded."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from metalwgsl.errors import CompileError
from metalwgsl.wgsl.limits import MAX_TREE_DEPTH
from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.syntax.expression_parser import ExpressionParser
from metalwgsl.wgsl.syntax.lexer import END

Value = int | float | str  # a str is a name that is no macro, such as `f32`

_WIDEST_SHIFT = 64


class PreprocessorError(Exception):
    """A fault whose place in the file only the caller knows."""


def _divide(left: int | float, right: int | float) -> int | float:
    if isinstance(left, float) or isinstance(right, float):
        return left / right
    return abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)


def _shift_left(left: int, right: int) -> int:
    if right > _WIDEST_SHIFT:
        raise OverflowError
    return left << right


_UNARY: dict[str, Callable[[Any], int | float]] = {"-": operator.neg, "!": operator.not_, "~": operator.inv}
_BINARY: dict[str, Callable[[Any, Any], int | float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda left, right: left - right * int(_divide(left, right)),
    "<<": _shift_left,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def is_true(text: str) -> bool:
    """As in C, an unknown name counts as 0. Two names compare by spelling, so `T == f32` works."""
    return bool(_number(_evaluate(text, strict=False)))


def integer(text: str) -> int:
    value = _evaluate(text, strict=True)
    if not isinstance(value, int):
        raise PreprocessorError(f"`{text.strip()}` is not an integer.")
    return int(value)


@lru_cache(maxsize=1024)
def _evaluate(text: str, *, strict: bool) -> Value:
    try:
        parser = ExpressionParser(Source(text))
        expression = parser.expression()
        parser.expect(END)
        return _value(text, expression, strict, 0)
    except ZeroDivisionError:
        raise PreprocessorError(f"`{text.strip()[:80]}` divides by zero.") from None
    except (CompileError, TypeError, ValueError, OverflowError):
        raise PreprocessorError(f"`{text.strip()[:80]}` is not an integer expression.") from None


def _number(value: Value) -> int | float:
    return 0 if isinstance(value, str) else value


def _value(text: str, node: tree.Expression, strict: bool, depth: int) -> Value:
    if depth > MAX_TREE_DEPTH:
        raise PreprocessorError(f"this expression is over the nesting limit of {MAX_TREE_DEPTH}.")
    match node:
        case tree.Literal():
            return node.value
        case tree.Name() if strict:
            raise PreprocessorError(f"`{node.name}` is not defined. Pass it in `defines`, or use `#define`.")
        case tree.Name():
            return "".join(text[node.start : node.end].split())
        case tree.Unary() if node.operator in _UNARY:
            return _UNARY[node.operator](_number(_value(text, node.operand, strict, depth + 1)))
        case tree.Binary():
            left = _value(text, node.left, strict, depth + 1)
            if node.operator in ("&&", "||") and bool(_number(left)) == (node.operator == "||"):
                return bool(_number(left))
            right = _value(text, node.right, strict, depth + 1)
            if node.operator in ("&&", "||"):
                return bool(_number(right))
            if isinstance(left, str) and isinstance(right, str) and node.operator in ("==", "!="):
                return _BINARY[node.operator](left, right)
            return _BINARY[node.operator](_number(left), _number(right))
    raise TypeError
