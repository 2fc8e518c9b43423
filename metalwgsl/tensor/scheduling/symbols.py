"""Running a function on symbols for its integers, to get a quicker one that is right for other values too.

A planner takes hundreds of microseconds, nearly all of them in calls and containers, and only a few in
arithmetic on lengths. A `Trace` writes down that arithmetic, and each comparison with its outcome. The result
is a function of straight-line code that gives None as soon as a comparison comes out the other way.
A symbol is no int, so nothing can use its value without the trace knowing.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

Result = TypeVar("Result")

_NAME = re.compile(r"\bs\d+\b")


class Trace:
    def __init__(self) -> None:
        self._lines: dict[str, str | None] = {}  # each expression with its name, or None if it must be true
        self._constants: dict[str, Any] = {}

    def symbol(self, expression: str, value: Any) -> Symbol:
        name = self._lines.setdefault(expression, f"s{len(self._lines)}")
        return Symbol(self, str(name), value)

    def assume(self, condition: str, outcome: bool) -> bool:
        self._lines[f"({condition})" if outcome else f"not ({condition})"] = None
        return outcome

    def spell(self, value: Any) -> str:
        """An expression for a value, which may hold symbols in tuples and lists."""
        if type(value) is Symbol:
            return value.name
        if type(value) is int:
            return f"({value})" if value < 0 else str(value)
        if not _holds_symbols(value):
            self._constants[name := f"c{len(self._constants)}"] = value
            return name
        items = "".join(f"{self.spell(item)}, " for item in value)
        if isinstance(value, list):
            return f"[{items}]"
        return f"({items})" if type(value) is tuple else f"{self.spell(type(value))}({items})"

    def function(self, parameter: str, result: Any) -> Callable[[Any], Any]:
        """The function of one parameter that gives `result`, or None where the trace does not hold."""
        lines = [f"return {self.spell(result)}"]
        needed = set(_NAME.findall(lines[0]))
        for expression, name in reversed(self._lines.items()):
            if name is None or name in needed:
                lines.append(f"{name} = {expression}" if name else f"if not {expression}: return None")
                needed.update(_NAME.findall(expression))
        exec("\n ".join([f"def traced({parameter}):", *reversed(lines)]), self._constants)
        function: Callable[[Any], Any] = self._constants["traced"]
        return function


def _arithmetic(sign: str, compute: Callable[[Any, Any], Any], neutral: int | None = None) -> tuple[Any, Any]:
    def combined(trace: Trace, left: Any, right: Any) -> Any:
        if not all(type(each) in (Symbol, int, bool, float) for each in (left, right)):
            return NotImplemented
        if type(right) is int and right == neutral:
            return left
        if sign in "+*" and type(left) is int and left == neutral:
            return right
        if sign == "*" and any(type(each) is int and each == 0 for each in (left, right)):
            return 0
        value = compute(value_of(left), value_of(right))
        return trace.symbol(f"{trace.spell(left)} {sign} {trace.spell(right)}", value)

    return (lambda self, other: combined(self.trace, self, other)), (
        lambda self, other: combined(self.trace, other, self)
    )


def _comparison(sign: str, compare: Callable[[Any, Any], bool]) -> Any:
    def method(self: Symbol, other: Any) -> Any:
        if type(other) not in (Symbol, int, bool, float):
            return compare(int(self), other)
        outcome = compare(self.value, value_of(other))
        if type(other) is Symbol and other.name == self.name:
            return outcome
        return self.trace.assume(f"{self.name} {sign} {self.trace.spell(other)}", outcome)

    return method


class Symbol:
    """A number whose uses are written down. What needs a true int ties the trace to this value."""

    __slots__ = ("name", "trace", "value")
    __hash__ = None  # type: ignore[assignment]  # It must not get into a cache.

    def __init__(self, trace: Trace, name: str, value: Any) -> None:
        self.trace, self.name, self.value = trace, name, value

    __add__, __radd__ = _arithmetic("+", operator.add, 0)
    __sub__, __rsub__ = _arithmetic("-", operator.sub, 0)
    __mul__, __rmul__ = _arithmetic("*", operator.mul, 1)
    __truediv__, __rtruediv__ = _arithmetic("/", operator.truediv)
    __floordiv__, __rfloordiv__ = _arithmetic("//", operator.floordiv, 1)
    __mod__, __rmod__ = _arithmetic("%", operator.mod)
    __lshift__, __rlshift__ = _arithmetic("<<", operator.lshift, 0)
    __rshift__, __rrshift__ = _arithmetic(">>", operator.rshift, 0)
    __and__, __rand__ = _arithmetic("&", operator.and_)
    __or__, __ror__ = _arithmetic("|", operator.or_, 0)
    __eq__, __ne__ = _comparison("==", operator.eq), _comparison("!=", operator.ne)
    __lt__, __le__ = _comparison("<", operator.lt), _comparison("<=", operator.le)
    __gt__, __ge__ = _comparison(">", operator.gt), _comparison(">=", operator.ge)

    def __neg__(self) -> Symbol:
        return self.trace.symbol(f"-{self.name}", -self.value)

    def __abs__(self) -> Symbol:
        return self.trace.symbol(f"abs({self.name})", abs(self.value))

    def bit_length(self) -> Symbol:
        return self.trace.symbol(f"{self.name}.bit_length()", self.value.bit_length())

    def __bool__(self) -> bool:
        return self.trace.assume(self.name, bool(self.value))

    def __index__(self) -> int:
        self.trace.assume(f"{self.name} == {self.value}", True)
        return operator.index(self.value)

    def __format__(self, specification: str) -> str:
        return format(int(self), specification)

    def __repr__(self) -> str:
        return repr(int(self))


def value_of(number: Any) -> Any:
    return number.value if type(number) is Symbol else number


def deferred(function: Callable[..., Result], *arguments: Any) -> Result:
    """`function(*arguments)`. A traced function makes the call itself, so this gives it a symbol."""
    symbol = next(_symbols_in(arguments), None)
    if symbol is None:
        return function(*arguments)
    trace = symbol.trace
    call = f"{trace.spell(function)}({', '.join(map(trace.spell, arguments))})"
    return trace.symbol(call, function(*_concrete(arguments)))  # type: ignore[return-value]


def decided(function: Callable[..., Result], *arguments: Any) -> Result:
    """`function(*arguments)`, for a choice among a few outcomes that takes many comparisons to make."""
    choice: Any = deferred(function, *arguments)
    if type(choice) is Symbol:
        choice.trace.assume(f"{choice.name} == {choice.trace.spell(choice.value)}", True)
    result: Result = value_of(choice)
    return result


def _symbols_in(value: Any) -> Iterator[Symbol]:
    if type(value) is Symbol:
        yield value
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _symbols_in(item)


def _holds_symbols(value: Any) -> bool:
    return next(_symbols_in(value), None) is not None


def _concrete(value: Any) -> Any:
    if type(value) is Symbol or not _holds_symbols(value):
        return value_of(value)
    items = map(_concrete, value)
    return type(value)(items) if type(value) in (tuple, list) else type(value)(*items)
