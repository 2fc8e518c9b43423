"""Converting host numbers only where their meaning holds."""

from __future__ import annotations

import sys
from typing import Any, Literal

import numpy as np

from metalwgsl.errors import DTypeError

HostArray = np.ndarray[Any, Any]
# Which floats become integers: none, where a float shows a mix-up of bindings; those that are whole; or all,
# where the user named the dtype and expects what NumPy does.
Floats = Literal["refuse", "whole", "truncate"]


class Mismatch(Exception):
    """Data does not suit a type. The message continues a sentence whose subject is `path`."""

    def __init__(self, problem: str, path: str = "") -> None:
        super().__init__(problem)
        self.problem = problem
        self.path = path  # the field at fault, as in ".position"


class BadNumber(Mismatch):
    """One number cannot be converted. `index` is its place in the flattened array."""

    def __init__(self, values: HostArray, index: int, reason: str) -> None:
        number = f"{values.flat[index]!s:.40}"
        super().__init__(f"got {number}, which {reason}")
        self.index = index
        self.sentence = f"{number} {reason}"


def has_mask(value: object) -> bool:
    """Whether it is a masked array. NumPy loads those on first use, which is slow."""
    return "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray)


def as_numbers(value: object, kinds: str = "biuf") -> HostArray:
    """`value` as an array of one of NumPy's `kinds`: by default, of real numbers or booleans."""
    if has_mask(value) and np.ma.is_masked(value):
        raise Mismatch("got a masked array, and a device has no masks. Call .filled() on it first.")
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise Mismatch(f"got data that is not a regular array of numbers ({error})") from None
    if array.dtype.kind in kinds:
        return array
    if array.dtype.kind == "O" and array.size and all(type(item) in (int, float) for item in array.flat):
        if max(abs(item) for item in array.flat) < 1e308:
            return array.astype(np.float64)  # Python integers too wide for NumPy's
        raise Mismatch("got a value that is out of range.")
    if array.dtype.names:
        raise Mismatch(f"got records with the fields {', '.join(array.dtype.names)}. Pass plain numbers.")
    found = f"{array.dtype} data" if isinstance(value, np.ndarray | list | tuple) else type(value).__name__
    raise Mismatch(f"got {found}. Pass real numbers.")


def convert(
    values: HostArray, dtype: np.dtype[Any], floats: Floats = "whole", name: str | None = None
) -> HostArray:
    """`values` as `dtype`, with no copy if it already is. Floats may round, and all must be in range.

    `values` may hold Python's numbers as objects, which keeps every digit. Errors call the dtype `name`.
    """
    if values.dtype == dtype or values.size == 0:
        return values.astype(dtype, copy=False)
    name = name or str(dtype)
    with np.errstate(all="ignore"):
        if dtype.kind in "fc":
            return _as_floats(values, dtype, name)
        if floats != "truncate" or dtype.kind != "b":
            _check_integers(values, dtype, floats, name)
        return values.astype(dtype)


def _as_floats(values: HostArray, dtype: np.dtype[Any], name: str) -> HostArray:
    reason = f"is out of range for {name}."
    if values.dtype == object:
        _refuse(values, (abs(values) > sys.float_info.max) & (abs(values) != np.inf), reason)
        values = values.astype(np.float64)
    result = values.astype(dtype)
    if (infinite := np.isinf(result)).any():
        _refuse(values, infinite & np.isfinite(values), reason)
    return result


def _check_integers(values: HostArray, dtype: np.dtype[Any], floats: Floats, name: str) -> None:
    if floats == "whole" and values.dtype.kind in "fO":
        _refuse(values, values % 1 != 0, f"is not a whole number, as {name} needs.")
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    for index in (int(values.argmin()), int(values.argmax())):
        if not low - 1 < values.item(index) < high + 1:  # Python compares integers with floats exactly.
            raise BadNumber(values, index, f"is out of range for {name} ({low} to {high}).")
    if floats == "refuse" and values.dtype.kind == "f":
        raise Mismatch(
            f"got {values.dtype} values. Floats are never turned into integers silently: "
            f"pass integers, or convert with .astype(np.{dtype.name})."
        )


def _refuse(values: HostArray, faulty: Any, reason: str) -> None:
    if np.any(faulty):
        raise BadNumber(values, int(np.argmax(faulty)), reason)


def as_device_dtype(dtype: Any) -> np.dtype[Any]:
    """`dtype` in the machine's byte order, if it holds nothing but numbers."""
    try:
        result: np.dtype[Any] = np.dtype(dtype)
    except (TypeError, ValueError):
        raise DTypeError(f"{dtype!r} is not a data type. Pass a NumPy dtype, such as np.float32.") from None
    if not _is_numeric(result):
        raise DTypeError(f"A buffer cannot hold {result}. Pass real numbers, or records of them.")
    return result.newbyteorder("=") if result.base.names or not result.base.isnative else result


def _is_numeric(dtype: np.dtype[Any]) -> bool:
    if dtype.base.names:
        return all(_is_numeric(dtype.base[name]) for name in dtype.base.names)
    return dtype.base.kind in "biuf"
