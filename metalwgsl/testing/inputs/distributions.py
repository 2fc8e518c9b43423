"""The numbers that fill a field. NumPy draws them from a seed, which is far quicker than one by one."""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from metalwgsl.errors import ShapeError
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field
from metalwgsl.host.packing import Shape
from metalwgsl.runtime.binding_checks import binding_error
from metalwgsl.testing.inputs import textures
from metalwgsl.testing.inputs.formulas import Formula

# This seed gives 1, 2, 3 and so on, which is the easiest to read in a failure.
COUNTING_SEED = 0
MODERATE = 100
MODERATE_F16 = 4  # A sum of a thousand products still fits.
SMALL = 4
SMALL_F16 = 1  # f16 holds whole numbers only up to 2,048.
EXTREME_SHARE = 0.25  # of the largest float, so that a sum of a few still fits
SPECIAL_SHARES = (0.0, 0.02, 0.3, 1.0)
UNWRITTEN_FLOAT = -12344.0  # Every float type holds it.
UNWRITTEN_INTEGER = 0xDEADBEEF
UNWRITTEN_TEXEL = {"f": 0.4, "i": 77, "u": 77}  # Formats of 8 bits hold these.

Limit = int | float | Formula | None


@dataclass(frozen=True)
class Numbers:
    shape: Formula | None = None
    low: Limit = None
    high: Limit = None

    @property
    def formulas(self) -> list[Formula]:
        return [each for each in (self.shape, self.low, self.high) if isinstance(each, Formula)]


def numbers(
    shape: str | int | Sequence[str | int] | None = None,
    *,
    low: float | str | None = None,
    high: float | str | None = None,
) -> Numbers:
    """Drawn numbers, for an entry of `inputs=`.

    Each argument can be a formula of sizes, as in `numbers("m, k", low=0, high="n - 1")`.

    Args:
        shape: The shape of a runtime-sized array. The default is the shared length `n`.
        low: The least value, which is included.
        high: The greatest value, which is included.

    Returns:
        A rule for one binding or field.
    """
    sides = shape if isinstance(shape, tuple | list) else [shape]
    return Numbers(None if shape is None else Formula(", ".join(map(str, sides))), _limit(low), _limit(high))


def _limit(limit: object) -> Limit:
    if limit is None or isinstance(limit, str):
        return None if limit is None else Formula(limit)
    if not isinstance(limit, Real) or not math.isfinite(limit):
        raise ShapeError(f"`low` and `high` are finite numbers or formulas, but got {limit!r:.80}.")
    return int(limit) if isinstance(limit, int | np.integer) else float(limit)


class Bounds(NamedTuple):
    """What a field may hold, as its own type."""

    low: Any
    high: Any


@dataclass(frozen=True)
class Distribution:
    exact: bool = False
    special_floats: bool = False
    extreme_floats: bool = False

    def bounds(self, field: Field, low: float | None, high: float | None) -> Bounds:
        dtype, half = field.dtype, field.dtype.itemsize == 2
        is_float = dtype.kind == "f"
        limits: Any = np.finfo(dtype) if is_float else np.iinfo(dtype)
        least, most = (float(limits.min), float(limits.max)) if is_float else (limits.min, limits.max)
        reach: float
        if is_float and self.extreme_floats:
            reach = most * EXTREME_SHARE
        elif self.exact:
            reach = SMALL_F16 if half else SMALL
        elif is_float or not field.counts:  # A lone integer is often a count of loop passes.
            reach = MODERATE_F16 if half else MODERATE
        else:
            reach = most - least
        first = max(least, min(0, high or 0) - reach) if low is None else low
        last = min(most, max(0, low or 0) + reach) if high is None else high
        if not is_float or (self.exact and math.ceil(first) <= last):
            first, last = math.ceil(first), math.floor(last)
        if not least <= first <= last <= most:
            raise binding_error(
                field.binding,
                f"cannot be drawn: `{field.name}` is {dtype}, and got the range {first} to {last}.",
            )
        return Bounds(dtype.type(first), dtype.type(last))

    def draw(self, field: Field, shape: Shape, bounds: Bounds, seed: int, bounded: bool) -> HostArray:
        """A longer array starts with the numbers of a shorter one, so that a failure survives shrinking."""
        count = math.prod(shape)
        if seed == COUNTING_SEED:
            return _counting(count, bounds).reshape(shape)
        choice, values, places = (generator(seed, f"{field.name} {stream}") for stream in range(3))
        low, high = bounds.low.item(), bounds.high.item()
        if field.dtype.kind != "f":
            array = _integers(choice, values, count, low, high, field.dtype)
        elif self.extreme_floats:
            array = _extremes(choice, values, count, low, high, field.dtype)
        elif self.exact and low == int(low):
            array = _integers(choice, values, count, int(low), int(high), np.dtype(np.int64))
        else:
            array = _floats(choice, values, count, low, high)
        array = array.astype(field.dtype)
        if field.dtype.kind != "f":
            _sprinkle(array, [low, high, min(max(0, low), high)], choice.choice([0, 0, 0.1]), places)
        elif self.special_floats and not bounded:
            limits = np.finfo(field.dtype)
            tiny = [limits.smallest_subnormal, -limits.smallest_normal / 2, -0.0]
            _sprinkle(array, [np.nan, np.inf, -np.inf, *tiny], choice.choice(SPECIAL_SHARES), places)
        return array.reshape(shape)


def generator(seed: int, name: str) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def unwritten_marker(field: Field, shape: Shape) -> HostArray:
    """What an output starts with: a value that stands out, and that a kernel is unlikely to give."""
    marker = UNWRITTEN_FLOAT if field.dtype.kind == "f" else UNWRITTEN_INTEGER
    if textures.is_texture(field):
        marker = UNWRITTEN_TEXEL[field.dtype.kind]
    return np.full(shape, marker).astype(field.dtype)


def another_value(field: Field, array: HostArray) -> HostArray:
    """Numbers that all differ from those of `array`."""
    usual, spare = (
        ((0.75, 0.25) if field.dtype.kind == "f" else (2, 1)) if textures.is_texture(field) else (777, 778)
    )
    first, second = (textures.as_stored(field, np.full_like(array, number)) for number in (usual, spare))
    return np.where(array == first, second, first)


def _counting(count: int, bounds: Bounds) -> HostArray:
    dtype, low, high = bounds.low.dtype, bounds.low.item(), bounds.high.item()
    first = max(math.ceil(low), min(1, math.floor(high)))
    period = math.floor(high) - first + 1
    if period < 1:
        return np.full(count, bounds.low)
    return np.asarray((np.arange(count) % min(period, max(count, 1))).astype(dtype) + dtype.type(first))


def _integers(
    choice: np.random.Generator, values: np.random.Generator, count: int, low: int, high: int, dtype: Any
) -> HostArray:
    centre = min(max(0, low), high)
    reach = (SMALL, MODERATE, high - low, high - low)[choice.integers(4)]
    first, last = max(low, centre - reach), min(high, centre + reach)
    # Only one sign shows a wrong identity, such as 0 for a maximum.
    if first < 0 < last and (side := choice.integers(4)) < 2:
        first, last = (1, last) if side else (first, -1)
    return np.asarray(values.integers(first, last, count, dtype, endpoint=True))


def _floats(
    choice: np.random.Generator, values: np.random.Generator, count: int, low: float, high: float
) -> HostArray:
    fraction, centre = values.random(count), min(max(0, low), high)
    style = choice.choice(["whole range", "near zero", "one sign", "ties", "magnitudes"])
    if style in ("near zero", "ties"):
        reach = SMALL if style == "ties" else 2
        low, high = max(low, centre - reach), min(high, centre + reach)
    elif style == "one sign" and low < 0 < high:
        low, high = (0, high) if choice.integers(2) else (low, 0)
    array = low * (1 - fraction) + high * fraction
    if style == "ties":
        array = np.round(array * 2) / 2 + 0.0
    elif style == "magnitudes":
        array = centre + (array - centre) * 10 ** (-4 * (fraction * 1024 % 1))
    return np.asarray(np.clip(array, low, high))


def _extremes(
    choice: np.random.Generator, values: np.random.Generator, count: int, low: float, high: float, dtype: Any
) -> HostArray:
    """Normal numbers whose exponents are spread evenly over a part of their range."""
    limits = np.finfo(dtype)
    least, most = math.log2(limits.smallest_normal), math.log2(max(-low, high, float(limits.smallest_normal)))
    parts = [(0, 1), (0.75, 1), (0, 0.25), (0.5, 0.56), (0.45, 0.55)]  # all, large, tiny, hundreds, about 1
    first, last = parts[choice.integers(len(parts))]
    fraction, sign = values.random((count, 2)).T
    negative = (sign < 0.5) if low < 0 < high else high <= 0
    sizes = np.exp2(least + (most - least) * (first + (last - first) * fraction))
    return np.asarray(np.clip(np.where(negative, -sizes, sizes), low, high))


def _sprinkle(array: HostArray, pool: list[Any], share: float, places: np.random.Generator) -> None:
    where, which = places.random((array.size, 2)).T
    chosen = where < share
    array[chosen] = np.array(pool, array.dtype)[(which[chosen] * len(pool)).astype(int)]
