"""The numeric and logical built-in functions."""

from __future__ import annotations

import math

import numpy as np

from metalwgsl.wgsl.semantics.operators import total
from metalwgsl.wgsl.semantics.overloads import Overload, overloads
from metalwgsl.wgsl.semantics.rules import BOOLS, FLOATS, NUMBERS, SCALARS, SIGNED
from metalwgsl.wgsl.semantics.values import Value, stack
from metalwgsl.wgsl.types import F32


def _dot(left: Value, right: Value) -> Value:
    return total(left * right)


def _length(value: Value) -> Value:
    return np.abs(value) if value.ndim == 1 else np.sqrt(_dot(value, value))


def _cross(left: Value, right: Value) -> Value:
    following, last = [1, 2, 0], [2, 0, 1]
    return left[following] * right[last] - left[last] * right[following]


def _determinant(matrix: Value) -> Value:
    if len(matrix) == 1:
        return matrix[0, 0]
    terms = stack(
        *(matrix[0, row] * _determinant(np.delete(matrix[1:], row, 1)) for row in range(len(matrix)))
    )
    return total(terms[0::2]) - total(terms[1::2])


def _clamp(value: Value, low: Value, high: Value) -> Value:
    return np.fmin(np.fmax(value, low), high)


def _smoothstep(low: Value, high: Value, value: Value) -> Value:
    ramp = _clamp((value - low) / (high - low), 0, 1)
    return ramp * ramp * (3 - 2 * ramp)


def _power(base: Value, exponent: Value) -> Value:
    # WGSL leaves a negative base undefined. GPUs give NaN, so a kernel that relies on it must not pass here.
    return np.where(base < 0, base.dtype.type(np.nan), np.power(base, exponent))


def _refract(incident: Value, normal: Value, ratio: Value) -> Value:
    cosine = _dot(normal, incident)
    k = 1 - ratio * ratio * (1 - cosine * cosine)
    return np.where(k < 0, k.dtype.type(0), ratio * incident - (ratio * cosine + np.sqrt(k)) * normal)


def _face_forward(normal: Value, incident: Value, reference: Value) -> Value:
    return np.where(_dot(incident, reference) < 0, normal, -normal)


def _select(if_false: Value, if_true: Value, condition: Value) -> Value:
    return np.where(condition, if_true, if_false)


_ONE_FLOAT = {
    "acos": np.arccos,
    "acosh": np.arccosh,
    "asin": np.arcsin,
    "asinh": np.arcsinh,
    "atan": np.arctan,
    "atanh": np.arctanh,
    "ceil": np.ceil,
    "cos": np.cos,
    "cosh": np.cosh,
    "degrees": lambda x: x * (180 / math.pi),
    "exp": np.exp,
    "exp2": np.exp2,
    "floor": np.floor,
    "fract": lambda x: x - np.floor(x),
    "inverseSqrt": lambda x: 1 / np.sqrt(x),
    "log": np.log,
    "log2": np.log2,
    "radians": lambda x: x * (math.pi / 180),
    "round": np.rint,
    "saturate": lambda x: _clamp(x, 0, 1),
    "sin": np.sin,
    "sinh": np.sinh,
    "sqrt": np.sqrt,
    "tan": np.tan,
    "tanh": np.tanh,
    "trunc": np.trunc,
}

NUMERIC: dict[str, tuple[Overload, ...]] = {
    **{name: overloads("T -> T", FLOATS, function) for name, function in _ONE_FLOAT.items()},  # type: ignore[arg-type]
    "abs": overloads("T -> T", NUMBERS, np.abs),
    "all": overloads("T -> bool", BOOLS, lambda x: x if x.ndim == 1 else x.all(0)),
    "any": overloads("T -> bool", BOOLS, lambda x: x if x.ndim == 1 else x.any(0)),
    "atan2": overloads("T, T -> T", FLOATS, np.arctan2),
    "clamp": overloads("T, T, T -> T", NUMBERS, _clamp),
    "cross": overloads("V3, V3 -> V3", FLOATS, _cross),
    "determinant": overloads("Q -> S", FLOATS, _determinant),
    "distance": overloads("T, T -> S", FLOATS, lambda a, b: _length(a - b)),
    "dot": overloads("V, V -> S", NUMBERS, _dot),
    "faceForward": overloads("V, V, V -> V", FLOATS, _face_forward),
    "fma": overloads("T, T, T -> T", FLOATS, lambda a, b, c: a * b + c),
    "frexp": overloads("T -> frexp", FLOATS, np.frexp),
    "ldexp": overloads("T, I -> T", FLOATS, np.ldexp),
    "length": overloads("T -> S", FLOATS, _length),
    "max": overloads("T, T -> T", NUMBERS, np.fmax),
    "min": overloads("T, T -> T", NUMBERS, np.fmin),
    "mix": overloads("T, T, T -> T; V, V, S -> V", FLOATS, lambda a, b, t: a * (1 - t) + b * t),
    "modf": overloads("T -> modf", FLOATS, np.modf),
    "normalize": overloads("V -> V", FLOATS, lambda x: x / _length(x)),
    "pow": overloads("T, T -> T", FLOATS, _power),
    "quantizeToF16": overloads("T -> T", (F32,), lambda x: x.astype(np.float16).astype(np.float32)),
    "reflect": overloads("V, V -> V", FLOATS, lambda ray, normal: ray - 2 * _dot(normal, ray) * normal),
    "refract": overloads("V, V, S -> V", FLOATS, _refract),
    "select": overloads("T, T, bool -> T; V, V, B -> V", SCALARS, _select),
    "sign": overloads("T -> T", SIGNED, np.sign),
    "smoothstep": overloads("T, T, T -> T", FLOATS, _smoothstep),
    "step": overloads("T, T -> T", FLOATS, lambda edge, x: (edge <= x).astype(x.dtype)),
    "transpose": overloads("M -> transposed", FLOATS, lambda matrix: matrix.swapaxes(0, 1)),
}
