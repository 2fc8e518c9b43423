"""Numbers as they are typed, and their conversion to a binding's type."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from metalwgsl.cli.failures import InputError

HostArray = np.ndarray[Any, Any]
Number = int | float

_INTEGER = re.compile(r"([+-]?(?:[0-9]{1,100}|0x[0-9a-f]{1,100}))[iu]?")
_FLOAT = re.compile(r"([+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?)[fh]?")
_NOT_FINITE = re.compile(r"[+-]?(?:nan|inf|infinity)")
_UNDERSCORED = re.compile(r"[+-]?[0-9]{1,3}(?:_[0-9]{3})+")
_TRUTH = {"false": False, "true": True}


def parse_number(text: str) -> Number | None:
    """A number as Python or WGSL spells it, or true or false. None if it is anything else."""
    text = text.strip().lower().replace("\N{MINUS SIGN}", "-")
    if _UNDERSCORED.fullmatch(text):
        text = text.replace("_", "")
    if match := _INTEGER.fullmatch(text):
        return int(match[1], 16 if "x" in text else 10)
    if match := _FLOAT.fullmatch(text):
        value = float(match[1])
        return None if value in (np.inf, -np.inf) else value
    return float(text) if _NOT_FINITE.fullmatch(text) else _TRUTH.get(text)


def wgsl_name(dtype: np.dtype[Any]) -> str:
    return f"{dtype.kind}{dtype.itemsize * 8}"


def exactly(
    values: Sequence[Number] | HostArray, dtype: np.dtype[Any], place: Callable[[int], str]
) -> HostArray:
    """A flat list of numbers as `dtype`. Floats may round, and nothing else may change.

    `place` says where the value at an index came from.
    """
    if isinstance(values, np.ndarray) and values.dtype == dtype:
        return values
    # As objects, Python's integers keep every digit.
    numbers = values if isinstance(values, np.ndarray) else np.array(values, object)
    name = wgsl_name(dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        if dtype.kind == "f":
            if numbers.dtype == object:
                huge = float(np.finfo(np.float64).max)
                _refuse(numbers, (abs(numbers) > huge) & (abs(numbers) != np.inf), place, "is out of range.")
                numbers = numbers.astype(np.float64)
            result = numbers.astype(dtype)
            _refuse(numbers, np.isinf(result) & np.isfinite(numbers), place, f"is out of range for {name}.")
            return result
        if numbers.dtype.kind in "fO":
            _refuse(numbers, numbers % 1 != 0, place, f"is not a whole number, which {name} needs.")
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        if numbers.dtype.kind != "b":
            outside = (numbers < low) | (numbers >= high + 1)
            _refuse(numbers, outside, place, f"is out of range for {name} ({low} to {high}).")
        return numbers.astype(dtype)


def _refuse(numbers: HostArray, faulty: HostArray, place: Callable[[int], str], problem: str) -> None:
    if faulty.any():
        index = int(faulty.argmax())
        raise InputError(f"{place(index)}: {numbers[index]!s:.40} {problem}")
