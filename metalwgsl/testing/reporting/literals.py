"""Inputs as Python source that gives the same bits, and is short where the numbers are simple."""

from __future__ import annotations

import base64
import zlib
from typing import Any

import numpy as np

from metalwgsl.host.conversion import HostArray
from metalwgsl.runtime.textures.sampler import Sampler

MAX_LISTED_NUMBERS = 48
MAX_SPARSE_NUMBERS = 16


def number_literal(number: Any) -> str:
    if not isinstance(number, np.floating) or np.isfinite(number):
        return str(number)  # NumPy gives the fewest digits that tell a float from its neighbours.
    return "np.nan" if np.isnan(number) else "np.inf" if number > 0 else "-np.inf"


def assignments(target: str, value: Any) -> list[str]:
    """Statements that give `target` the value of an argument."""
    if isinstance(value, dict):
        inner = {name: assignments(f'{target}["{name}"]', member) for name, member in value.items()}
        entries = (f'"{name}": {lines[0].partition(" = ")[2]}' for name, lines in inner.items())
        return [
            f"{target} = {{{', '.join(entries)}}}",
            *(line for lines in inner.values() for line in lines[1:]),
        ]
    if isinstance(value, Sampler):
        return [f"{target} = mw.{value!r}"]
    if not isinstance(value, np.ndarray):
        return [f"{target} = {number_literal(value)}"]
    if value.dtype.names:
        return [f"{target} = np.zeros({_shape(value)}, {_dtype(value.dtype)})", *_members(target, value)]
    return _array(target, value)


def _members(target: str, records: HostArray) -> list[str]:
    lines = []
    for name in records.dtype.names or ():
        member, place = records[name], f'{target}["{name}"]'
        if member.dtype.names:
            lines += _members(place, member)
        elif _bits(member).any():
            lines += _array(place, member)
    return lines


def _array(target: str, array: HostArray) -> list[str]:
    dtype, shape, bits = _dtype(array.dtype), _shape(array), _bits(array)
    reshape = f".reshape({shape})" if array.ndim != 1 else ""
    nonzero = np.argwhere(bits)
    if array.size > 1 and len(nonzero) and (bits == bits.flat[0]).all():
        return [f"{target} = np.full({shape}, {number_literal(array.flat[0])}, {dtype})"]
    if not array.size or (array.size > 8 and len(nonzero) <= min(MAX_SPARSE_NUMBERS, array.size // 4)):
        places = [tuple(map(int, index)) for index in nonzero]
        stores = [f"{target}{list(index)} = {number_literal(array[index])}" for index in places]
        return [f"{target} = np.zeros({shape}, {dtype})", *stores]
    if array.size > 8 and (counting := _counting(array)):
        return [f"{target} = {counting}{reshape}"]
    if array.size <= MAX_LISTED_NUMBERS:
        return [f"{target} = np.array({_nested(array)}, {dtype})"]
    data = base64.b64encode(zlib.compress(array.tobytes())).decode()
    return [f'{target} = np.frombuffer(zlib.decompress(base64.b64decode("{data}")), {dtype}){reshape}.copy()']


def _counting(array: HostArray) -> str | None:
    if not (np.abs(array.astype(np.float64)) < 2**24).all():
        return None
    first, last = int(array.flat[0]), int(array.max())
    period = np.arange(first, min(last + 1, first + array.size)).astype(array.dtype)
    if np.resize(period, array.size).tobytes() != array.tobytes():
        return None
    counted = f"np.arange({first}, {last + 1}, dtype={_dtype(array.dtype)})"
    return counted if period.size == array.size else f"np.resize({counted}, {array.size})"


def _nested(array: Any) -> str:
    return f"[{', '.join(map(_nested, array))}]" if array.ndim else number_literal(array[()])


def _bits(array: HostArray) -> HostArray:
    return array.view(f"u{array.itemsize}")


def _shape(array: HostArray) -> str:
    return str(array.shape[0] if array.ndim == 1 else array.shape)


def _dtype(dtype: np.dtype[Any]) -> str:
    if not dtype.names:
        return f"np.{dtype.name}"
    shapes = {name: f", {dtype[name].shape}" if dtype[name].shape else "" for name in dtype.names}
    return f"[{', '.join(f'({name!r}, {_dtype(dtype[name].base)}{shapes[name]})' for name in dtype.names)}]"
