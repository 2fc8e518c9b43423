"""Values that are written in a flag: lists, generators, and the sizes of other inputs."""

from __future__ import annotations

import math
import re
import zlib
from collections.abc import Mapping

import numpy as np

from metalwgsl.cli.failures import InputError
from metalwgsl.cli.numbers import Number, parse_number, wgsl_name
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field

GENERATORS = ("zeros", "ones", "arange", "rand", "randn")
MAX_COUNT = 1 << 64

Sizes = Mapping[str, int]  # by names such as "image.width"

_SIDES = re.compile(r"[1-9][0-9]*(x[0-9]+)+")  # 640x480, as `run` itself prints a grid
_SIZE_NAME = re.compile(r'\w+\.(width|height|length)|threads\.[xyz]|\bstep\b(?!")')


def is_list(text: str) -> bool:
    return all(_is_product(term) for term in _terms(text))


def mentions_sizes(text: str) -> bool:
    return _SIZE_NAME.search(text) is not None


def is_arithmetic(text: str) -> bool:
    """Whether it has an operator that a list does not take, as in `step/10`."""
    return is_list(re.sub(r"\b\s*[-+/]", "*", text))


def mentions_step(text: str) -> bool:
    return is_list(text) and any(size[0] == "step" for size in _SIZE_NAME.finditer(text))


def parse_list(text: str, sizes: Sizes, origin: str) -> list[Number]:
    """Numbers, sizes and products of them, such as `3,image.width*4`."""
    return [_product(term, sizes, origin) for term in _terms(text)]


def parse_counts(text: str, sizes: Sizes, origin: str) -> list[int]:
    values = parse_list(text.replace("x", ",") if _SIDES.fullmatch(text) else text, sizes, origin)
    for value in values:
        if isinstance(value, bool) or not 0 <= value < MAX_COUNT or value != int(value):
            problem = "is too large" if value >= MAX_COUNT else "is not a whole number, zero or more"
            raise InputError(f"{origin}: {value!s:.40} {problem}.")
    return [int(value) for value in values]


def generate(kind: str, leaf: Field, length: int) -> HostArray:
    """Random values are the same on every run, and differ from one name to another."""
    shape, dtype = leaf.shape(length), leaf.dtype
    if kind in ("zeros", "ones"):
        return np.zeros(shape, dtype) if kind == "zeros" else np.ones(shape, dtype)
    if kind == "arange":
        count = math.prod(shape)
        if dtype.kind == "f" and count - 1 > float(np.finfo(dtype).max):
            raise InputError(f"`{leaf.name}`: arange:{count} is out of range for {wgsl_name(dtype)}.")
        return np.arange(count, dtype=np.min_scalar_type(count)).astype(dtype).reshape(shape)
    random = np.random.default_rng(zlib.crc32(leaf.name.encode()))
    if dtype.kind != "f":
        if kind == "randn":
            raise InputError(f"randn makes floats, but `{leaf.name}` takes {wgsl_name(dtype)}. Use rand.")
        return np.asarray(random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, True))
    wide = np.promote_types(dtype, np.float32)
    if kind == "randn":
        return np.asarray(random.standard_normal(shape, wide), dtype)
    below_one = np.nextafter(dtype.type(1), dtype.type(0))  # Rounding to f16 could reach 1.
    return np.asarray(np.minimum(random.random(shape, wide), below_one), dtype)


def _terms(text: str) -> list[str]:
    text = text.strip().removesuffix(",")
    return text.split("," if "," in text or "*" in text else None)


def _is_product(term: str) -> bool:
    factors = (factor.strip() for factor in term.split("*"))
    return all(parse_number(factor) is not None or _SIZE_NAME.fullmatch(factor) for factor in factors)


def _product(term: str, sizes: Sizes, origin: str) -> Number:
    factors = []
    for factor in map(str.strip, term.split("*")):
        value = sizes.get(factor, parse_number(factor))
        if value is None and _SIZE_NAME.fullmatch(factor):
            raise InputError(
                f"{origin}: `{factor}` is not known. The sizes are: {', '.join(sizes) or 'none'}."
            )
        if value is None:
            raise InputError(f"{origin}: `{factor:.40}` is not a number.")
        factors.append(value)
    return factors[0] if len(factors) == 1 else math.prod(factors)
