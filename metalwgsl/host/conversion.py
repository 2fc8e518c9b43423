"""Converting host numbers only where their meaning holds."""

from __future__ import annotations

from typing import Any

import numpy as np

HostArray = np.ndarray[Any, Any]


class Mismatch(Exception):
    """Data does not suit a type. The message continues a sentence whose subject is `path`."""

    def __init__(self, problem: str, path: str = "") -> None:
        super().__init__(problem)
        self.problem = problem
        self.path = path  # the field at fault, as in ".position"


def as_numbers(value: object) -> HostArray:
    """`value` as an array of real numbers or booleans."""
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise Mismatch("got a masked array, and a device has no masks. Call .filled() on it first.")
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise Mismatch(f"got data that is not a regular array of numbers ({error})") from None
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind == "O" and array.size and all(type(item) in (int, float) for item in array.flat):
        if max(abs(item) for item in array.flat) < 1e308:
            return array.astype(np.float64)  # Python integers too wide for NumPy's
        raise Mismatch("got a value that is out of range.")
    if array.dtype.names:
        raise Mismatch(f"got records with the fields {', '.join(array.dtype.names)}. Pass plain numbers.")
    found = f"{array.dtype} data" if isinstance(value, np.ndarray | list | tuple) else type(value).__name__
    raise Mismatch(f"got {found}. Pass real numbers.")


def convert(values: HostArray, dtype: np.dtype[Any]) -> HostArray:
    """`values` as `dtype`, with no copy if it already is. Floats may round; nothing else may change."""
    if values.dtype == dtype or values.size == 0:
        return values.astype(dtype, copy=False)
    if dtype.kind in "fc":
        with np.errstate(over="ignore", invalid="ignore"):
            result = values.astype(dtype)
        overflowed = np.isinf(result)
        if overflowed.any() and (overflowed := overflowed & np.isfinite(values)).any():
            raise Mismatch(f"got {values[overflowed].flat[0]}, which is out of range for {dtype}.")
        return result
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    for extreme in (values.min().item(), values.max().item()):
        if extreme < low or extreme > high:
            raise Mismatch(f"got {extreme}, which is out of range for {dtype} ({low} to {high}).")
    if values.dtype.kind == "f":
        raise Mismatch(
            f"got {values.dtype} values. Floats are never turned into integers silently: "
            f"pass integers, or convert with .astype(np.{dtype.name})."
        )
    return values.astype(dtype)
