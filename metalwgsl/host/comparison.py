"""Whether numbers are the expected ones, but for rounding."""

from __future__ import annotations

from typing import Any

import numpy as np

from metalwgsl.host.conversion import HostArray

# Relative errors, by a float's size in bytes. They allow for a long sum that is taken in another order.
TOLERANCES = {2: 1e-2, 4: 1e-4, 8: 1e-11}


def differs(expected: HostArray, actual: HostArray) -> HostArray:
    """Every NaN equals every other, and the two zeros are equal."""
    return np.asarray((expected != actual) & ((expected == expected) | (actual == actual)))


def compare(expected: HostArray, actual: HostArray, rtol: float, atol: Any) -> tuple[HostArray, HostArray]:
    """Which numbers are wrong, and the error that each was allowed. Integers must be equal.

    `atol` is a number, or one for each element. It covers terms that cancel, which only the caller can size.
    """
    wrong = differs(expected, actual)
    if expected.dtype.kind != "f" or not wrong.any():
        return wrong, np.zeros(wrong.shape)
    with np.errstate(all="ignore"):
        exact = expected.astype(np.float64)
        allowed = np.asarray(atol + rtol * finite_or_zero(np.abs(exact)))
        return np.asarray(wrong & ~(np.abs(actual - exact) <= allowed)), allowed


def finite_or_zero(array: Any) -> HostArray:
    return np.where(np.isfinite(array), array, 0.0)


def ulps_between(first: np.floating[Any], second: np.floating[Any]) -> int:
    """How many steps from one float to the next lie between two that are not NaN."""

    def ordinal(number: np.floating[Any]) -> int:
        magnitude = int(np.abs(number).view(f"u{number.itemsize}"))
        return -magnitude if number < 0 else magnitude

    return abs(ordinal(first) - ordinal(second))
