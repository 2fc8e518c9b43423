"""Results that WGSL leaves open for some finite arguments, such as `pow` of a negative base."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from metalwgsl.backends.interpreter.batch import LaneBatch
from metalwgsl.backends.interpreter.taint import apply_to_any, marks_of, plain, tainted
from metalwgsl.wgsl.semantics import typed
from metalwgsl.wgsl.semantics.values import Value

# Each with what a kernel did, if it gave NaN for finite arguments.
LIMITED = {
    **{
        name: f"takes {name}() of {{}}"
        for name in ("acos", "acosh", "asin", "atanh", "inverseSqrt", "log", "log2", "pow", "sqrt")
    },
    "normalize": "normalizes a vector of no length",
    "/": "divides {} by zero",
    "%": "takes the remainder of {} by zero",
}
_OF_NAN = (
    ", and goes on to use the result as a number. WGSL leaves it open, and GPUs differ in what min, max, "
    "clamp, == and conversions make of a NaN. Keep the argument in range."
)
_OF_POWER = (
    "takes pow() of {}. WGSL leaves a negative base open: a driver may give the power, or NaN, or drop "
    "the sign. Multiply instead, or use abs()."
)


def checked(apply: typed.Apply, operands: Sequence[Callable[[LaneBatch], Value]], batch: LaneBatch) -> Value:
    """Evaluate one of them. Under the sanitizer, a result that is left open is tainted."""
    values, sanitizer = [operand(batch) for operand in operands], batch.sanitizer
    result = apply_to_any(apply.name, apply.function, values)
    if sanitizer is None or not sanitizer.checks_domains or not (nan := np.isnan(plain(result))).any():
        return result
    values = list(map(plain, values))
    finite = reduce(np.logical_and, map(np.isfinite, values))
    made = nan & (finite.all(0) if apply.name == "normalize" else finite)
    assert apply.origin is not None
    marks = sanitizer.undefined(batch, apply.origin.start, LIMITED[apply.name] + _OF_NAN, values[0], False)
    if apply.name == "pow":  # With a whole exponent the power exists, and some drivers give it.
        hidden = sanitizer.undefined(batch, apply.origin.start, _OF_POWER, values[0], True)
        marks = np.where(values[1] % 1 == 0, hidden, marks)
    return tainted(plain(result), np.maximum(marks_of(result), np.where(made, marks, 0)))
