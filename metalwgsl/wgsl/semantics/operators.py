"""WGSL's operators: their types, and their arithmetic with the rules for overflow and division by zero."""

from __future__ import annotations

import numpy as np

from metalwgsl.wgsl.semantics.overloads import Choice, Overload, choose, overloads, promoted
from metalwgsl.wgsl.semantics.rules import (
    BOOLS,
    CONCRETE_INTEGERS,
    FLOATS,
    INTEGERS,
    NUMBERS,
    SCALARS,
    SIGNED,
    Invalid,
    scalar_of,
    with_scalar,
)
from metalwgsl.wgsl.semantics.values import Lanes
from metalwgsl.wgsl.types import ABSTRACT_INT, Matrix, Type, Vector

ARITHMETIC = "T, T -> T; V, S -> V; S, V -> V"


def _safe_divisor(dividend: Lanes, divisor: Lanes) -> Lanes:
    """Where the quotient is undefined, WGSL gives the results of dividing by 1."""
    undefined = divisor == 0
    if divisor.dtype.kind == "i" and (minus_one := divisor == -1).any():
        undefined = undefined | (minus_one & (dividend == np.iinfo(dividend.dtype).min))
    return np.where(undefined, divisor.dtype.type(1), divisor) if undefined.any() else divisor


def _divide(dividend: Lanes, divisor: Lanes) -> Lanes:
    divisor = _safe_divisor(dividend, divisor)
    if dividend.dtype.kind == "i":
        # NumPy rounds down and WGSL toward zero. They agree on an exact multiple.
        dividend = dividend - np.fmod(dividend, divisor)
    return dividend // divisor


def _remainder(dividend: Lanes, divisor: Lanes) -> Lanes:
    divisor = _safe_divisor(dividend, divisor)
    if dividend.dtype.kind == "i":
        return np.fmod(dividend, divisor)
    # NumPy's division by a single number is several times faster than its remainder.
    return dividend - dividend // divisor * divisor  # type: ignore[no-any-return]


def _shift_count(value: Lanes, count: Lanes) -> Lanes:
    return (count & (value.itemsize * 8 - 1)).astype(value.dtype, copy=False)


def _shift_left(value: Lanes, count: Lanes) -> Lanes:
    return value << _shift_count(value, count)


def _shift_right(value: Lanes, count: Lanes) -> Lanes:
    return value >> _shift_count(value, count)


def _shift_abstract_right(value: Lanes, count: Lanes) -> Lanes:
    """An abstract integer has no width, so a long shift leaves its sign."""
    return _shift_right(value, np.minimum(count, 63))


def total(terms: Lanes, axis: int = 0) -> Lanes:
    """A sum that keeps the type, where NumPy would widen small integers."""
    return np.add.reduce(terms, axis, terms.dtype)  # type: ignore[no-any-return]


def _matrix_times_vector(matrix: Lanes, vector: Lanes) -> Lanes:
    return total(matrix * vector[:, None])


def _vector_times_matrix(vector: Lanes, matrix: Lanes) -> Lanes:
    return total(matrix * vector, axis=1)


def _matrix_times_matrix(left: Lanes, right: Lanes) -> Lanes:
    return total(left * right[:, :, None], axis=1)


UNARY: dict[str, tuple[Overload, ...]] = {
    "-": overloads("T -> T", SIGNED, np.negative),
    "!": overloads("T -> T", BOOLS, np.logical_not),
    "~": overloads("T -> T", INTEGERS, np.invert),
}
BINARY: dict[str, tuple[Overload, ...]] = {
    "+": overloads(ARITHMETIC, NUMBERS, np.add) + overloads("M, M -> M", FLOATS, np.add),
    "-": overloads(ARITHMETIC, NUMBERS, np.subtract) + overloads("M, M -> M", FLOATS, np.subtract),
    "*": overloads(ARITHMETIC, NUMBERS, np.multiply) + overloads("M, S -> M; S, M -> M", FLOATS, np.multiply),
    "/": overloads(ARITHMETIC, INTEGERS, _divide) + overloads(ARITHMETIC, FLOATS, np.divide),
    "%": overloads(ARITHMETIC, INTEGERS, _remainder) + overloads(ARITHMETIC, FLOATS, np.fmod),
    "==": overloads("T, T -> B", SCALARS, np.equal),
    "!=": overloads("T, T -> B", SCALARS, np.not_equal),
    "<": overloads("T, T -> B", NUMBERS, np.less),
    "<=": overloads("T, T -> B", NUMBERS, np.less_equal),
    ">": overloads("T, T -> B", NUMBERS, np.greater),
    ">=": overloads("T, T -> B", NUMBERS, np.greater_equal),
    "&": overloads("T, T -> T", INTEGERS + BOOLS, np.bitwise_and),
    "|": overloads("T, T -> T", INTEGERS + BOOLS, np.bitwise_or),
    "^": overloads("T, T -> T", INTEGERS, np.bitwise_xor),
    "<<": overloads("T, U -> T", INTEGERS, _shift_left),
    ">>": overloads("T, U -> T", (ABSTRACT_INT,), _shift_abstract_right)
    + overloads("T, U -> T", CONCRETE_INTEGERS, _shift_right),
    "&&": overloads("S, S -> S", BOOLS, np.logical_and),
    "||": overloads("S, S -> S", BOOLS, np.logical_or),
}


def choose_unary(operator: str, operand: Type, constant: bool) -> Choice:
    choice = choose(UNARY[operator], (operand,), constant)
    if choice is None:
        raise Invalid(f"`{operator}` cannot be applied to {operand}.")
    return choice


def choose_binary(operator: str, left: Type, right: Type, constant: bool) -> Choice:
    choice = choose(BINARY[operator], (left, right), constant)
    if choice is None and operator == "*":
        choice = _matrix_product(left, right, constant)
    if choice is not None:
        return choice
    advice = ""
    if operator in ("<<", ">>"):
        advice = " It shifts an integer by a u32, or a vector of integers by a vector of u32."
    elif scalar_of(left) != scalar_of(right) and scalar_of(left) and scalar_of(right):
        advice = " WGSL does not convert between types by itself: convert one side, as in f32(x) or u32(x)."
    raise Invalid(f"`{operator}` cannot be applied to {left} and {right}.{advice}")


def _matrix_product(left: Type, right: Type, constant: bool) -> Choice | None:
    scalar = promoted((left, right), FLOATS, constant)
    if scalar is None:
        return None
    operands = with_scalar(left, scalar), with_scalar(right, scalar)
    match left, right:
        case Matrix(columns, rows), Vector(size) if size == columns:
            return Choice(operands, Vector(rows, scalar), _matrix_times_vector)
        case Vector(size), Matrix(columns, rows) if size == rows:
            return Choice(operands, Vector(columns, scalar), _vector_times_matrix)
        case Matrix(inner, rows), Matrix(columns, height) if inner == height:
            return Choice(operands, Matrix(columns, rows, scalar), _matrix_times_matrix)
    return None
