"""Numbers as they are typed, and their conversion to a binding's type."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from metalwgsl.cli.failures import InputError
from metalwgsl.host.conversion import BadNumber, HostArray, convert

Number = int | float

MISSING_ADVICE = "Add --missing-as-nan to read it as NaN."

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
    """A flat list of numbers as `dtype`. `place` says where the value at an index came from."""
    numbers = values if isinstance(values, np.ndarray) else np.array(values, object)
    try:
        return convert(numbers, dtype, name=wgsl_name(dtype))
    except BadNumber as bad:
        raise InputError(f"{place(bad.index)}: {bad.sentence}") from None
