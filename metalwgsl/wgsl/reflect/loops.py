"""An upper bound on the loop passes of one invocation, where the text gives one."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable

import numpy as np

from metalwgsl.errors import GpuError
from metalwgsl.wgsl.layout import dtype_of
from metalwgsl.wgsl.semantics import Semantics
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.usage import root_name

_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "!=": operator.ne}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}
_SCALINGS: dict[str, Callable[[int, int], int]] = {
    "*": operator.mul,
    "/": lambda value, divisor: abs(value) // divisor * (-1 if value < 0 else 1),
    "<<": lambda value, bits: value << bits % 64,
    ">>": operator.rshift,
}
_MOST_SCALINGS = 65  # a counter that halves or doubles has run through its bits by then


class _Unknown(Exception):
    pass


def loop_passes(semantics: Semantics, functions: Iterable[tree.Function]) -> int | None:
    """The bound for the last of `functions`, which come after the functions that they call."""
    counter, passes = _Counter(semantics), 0
    try:
        for function in functions:
            passes = counter.by_function[function] = counter.passes(function.body)
    except (_Unknown, GpuError):  # A faulty body is reported by whatever compiles it.
        return None
    return passes


def has_fixed_passes(semantics: Semantics, loop: tree.Statement) -> bool:
    """Whether the text shows that every invocation makes the same number of passes."""
    if not isinstance(loop, tree.For) or any(type(n) in (tree.Break, tree.Return) for n in tree.walk(loop)):
        return False
    try:
        _Counter(semantics).trips(loop, exact=True)
    except _Unknown:
        return False
    return True


class _Counter:
    def __init__(self, semantics: Semantics) -> None:
        self.by_function: dict[tree.Declaration | None, int] = {}
        self._semantics = semantics

    def passes(self, root: tree.Node) -> int:
        total, stack = 0, tree.children(root)
        while stack:
            node = stack.pop()
            if isinstance(node, tree.For):
                total += (self.trips(node) or 1) * (1 + self.passes(node))
            elif isinstance(node, (tree.While, tree.Loop)):
                raise _Unknown
            elif isinstance(node, tree.Name):
                total += self.by_function.get(node.declaration, 0)
            else:
                stack += tree.children(node)
        return total

    def trips(self, loop: tree.For, exact: bool = False) -> int:
        counter = loop.initializer
        if not isinstance(counter, tree.Var) or _changes(loop.body, counter):
            raise _Unknown
        test, limit = self._test(loop.condition, counter)
        step, amount = self._step(loop.update, counter)
        type_ = self._semantics.declared_type(counter)
        if str(type_) not in ("i32", "u32", "i64", "u64"):
            raise _Unknown
        limits = np.iinfo(dtype_of(type_))
        start = 0 if counter.initializer is None else self._known(counter.initializer)
        if start is None:
            # An unsigned counter that climbs takes longest from zero, as in `for (var i = lane; ...`.
            climbs = limits.min == 0 and step == "+" and test in ("<", "<=")
            if exact or not climbs or limit + amount > limits.max:
                raise _Unknown
            start = 0
        if step in _SCALINGS:
            trips, end = _scaled(start, test, limit, step, amount)
        else:
            trips, end = _stepped(start, test, limit, amount if step == "+" else -amount)
        if not limits.min <= end <= limits.max:
            raise _Unknown
        return trips

    def _test(self, condition: tree.Expression | None, counter: tree.Var) -> tuple[str, int]:
        if isinstance(condition, tree.Binary) and condition.operator in _TESTS:
            if _is(condition.left, counter):
                return condition.operator, self._required(condition.right)
            if _is(condition.right, counter):
                return _MIRRORED[condition.operator], self._required(condition.left)
        raise _Unknown

    def _step(self, update: tree.Statement | None, counter: tree.Var) -> tuple[str, int]:
        if not isinstance(update, (tree.Assign, tree.Increment)) or not _is(update.target, counter):
            raise _Unknown
        if isinstance(update, tree.Increment):
            return update.operator, 1
        step, amount = update.operator, update.value
        if step is None and isinstance(amount, tree.Binary) and _is(amount.left, counter):
            step, amount = amount.operator, amount.right
        if step is None or step not in ("+", "-", *_SCALINGS) or self._required(amount) <= 0:
            raise _Unknown
        return step, self._required(amount)

    def _known(self, expression: tree.Expression) -> int | None:
        while isinstance(expression, tree.Name) and isinstance(expression.declaration, tree.Let):
            expression = expression.declaration.initializer
        value = self._semantics.value_of(expression)
        return value if isinstance(value, int) else None

    def _required(self, expression: tree.Expression) -> int:
        value = self._known(expression)
        if value is None:
            raise _Unknown
        return value


def _stepped(start: int, test: str, limit: int, step: int) -> tuple[int, int]:
    """The number of passes, and the counter's last value."""
    if not _TESTS[test](start, limit):
        return 0, start
    distance = limit + {"<=": 1, ">=": -1}.get(test, 0) - start
    trips = -(-distance // step)
    if trips <= 0 or (test == "!=" and distance % step):
        raise _Unknown
    return trips, start + trips * step


def _scaled(value: int, test: str, limit: int, step: str, amount: int) -> tuple[int, int]:
    for trips in range(_MOST_SCALINGS):
        if not _TESTS[test](value, limit):
            return trips, value
        value = _SCALINGS[step](value, amount)
    raise _Unknown


def _is(expression: tree.Expression | None, counter: tree.Var) -> bool:
    return isinstance(expression, tree.Name) and expression.declaration is counter


def _changes(body: tree.Compound, counter: tree.Var) -> bool:
    for node in tree.walk(body):
        if isinstance(node, (tree.Assign, tree.Increment)) and node.target is not None:
            if _is(root_name(node.target), counter):
                return True
        elif isinstance(node, tree.Unary) and node.operator == "&" and _is(node.operand, counter):
            return True
    return False
