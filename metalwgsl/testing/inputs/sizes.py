"""The lengths that are tried. Bugs gather where a length meets the workgroup's or the subgroup's size."""

from __future__ import annotations

import bisect
import functools
import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from metalwgsl.errors import ShapeError

SHARED_LENGTH = "n"
SUBGROUP_SIZES = (32, 8, 64, 4, 16)  # the most common first
# A lone size reaches past this many elements, for kernels that take several to an invocation.
LEAST_REACH = 512
LEAST_REACH_OF_SEVERAL = 32
# The product of k sizes stays under PRODUCT_BASE * PRODUCT_GROWTH**k, so that the sanitizer stays quick.
PRODUCT_BASE = 128
PRODUCT_GROWTH = 8
TABLE_LENGTHS = 1100
# Primes. The last is past 2**16, where a 16-bit index and the square of an index overflow.
LONG_LENGTHS = (263, 2053, 8209, 70_001)

Sizes = dict[str, int]
SizesArgument = Mapping[str, int | Sequence[int]]


class SizeSpace:
    """The values that each named size can take, in rising order."""

    def __init__(self, names: Sequence[str], given: SizesArgument, workgroup_size: Sequence[int]) -> None:
        self._given = given
        if len(names) == 1:
            self._sides = [math.prod(workgroup_size), *(side for side in workgroup_size if side > 1)]
            reach = max(4 * self._sides[0], LEAST_REACH)
        else:
            self._sides = sorted({side for side in workgroup_size if side > 1}, reverse=True) or [1]
            tiles = 2 if tuple(workgroup_size[1:]) == (1, 1) else 3
            reach = max(tiles * self._sides[0], LEAST_REACH_OF_SEVERAL)
        self.allowed = {
            name: _allowed(name, given[name]) if name in given else range(1, reach + 2) for name in names
        }
        self.open_ended = [name for name in names if name not in given]  # These also get long values.

    @functools.cached_property
    def edges(self) -> dict[str, list[int]]:
        """The lengths that matter most, the most telling first."""
        around = [count * side for count in (1, 2) for side in self._sides]
        around += [*SUBGROUP_SIZES, *(count * self._sides[0] for count in (3, 4, 8))]
        near = [centre + step for centre in around for step in (1, 0, -1)]
        return {
            name: list(
                dict.fromkeys(_at_least(allowed, n) for n in [0, *near[:3], allowed[-1], 1, 2, 3, *near])
            )
            for name, allowed in self.allowed.items()
        }

    @functools.cached_property
    def tables(self) -> dict[str, list[int]]:
        """Lengths in rising order, each repeated for its weight: half on edges, a quarter on short ones."""
        tables = {}
        for name, allowed in self.allowed.items():
            spread = list(allowed[:: -(-len(allowed) // TABLE_LENGTHS)])
            short, edges = list(allowed[: max(self._sides[0], 8)]), self.edges[name]
            shares = [(spread, 1), (short, 1), (edges, 1.5), (edges[:4], 0.5)]
            repeated = (part * math.ceil(share * len(spread) / len(part)) for part, share in shares)
            tables[name] = sorted(length for part in repeated for length in part)
        return tables

    def lengths(self, name: str, long: bool) -> Sequence[int]:
        return range(1, LONG_LENGTHS[-1] + 1) if long else self.allowed[name]

    def boundaries(self, most: int, rng: np.random.Generator) -> list[Sizes]:
        """Each size through its edges, so that no seed can miss one. The smallest come first."""

        def by_weight() -> Sizes:
            return {name: table[rng.integers(len(table))] for name, table in self.tables.items()}

        ranked = sorted((rank, name, n) for name in self.edges for rank, n in enumerate(self.edges[name]))
        sweep = [{name: allowed[0] for name, allowed in self.allowed.items()}]
        for _, name, length in ranked:
            if (sizes := self.capped({**by_weight(), name: length}, keep=name)) not in sweep:
                sweep.append(sizes)
        return sorted(sweep[:most], key=lambda sizes: math.prod(sizes.values()))

    def capped(self, sizes: Sizes, keep: str | None = None) -> Sizes:
        """Halve sizes until the work is small. It spares the largest, and those that the user gave."""
        sizes = dict(sizes)
        keep = keep or max(sizes, key=sizes.__getitem__, default=None)
        others = [name for name in sizes if name != keep and name not in self._given]
        while math.prod(sizes.values()) > PRODUCT_BASE * PRODUCT_GROWTH ** len(sizes):
            largest = max(others, key=sizes.__getitem__, default=None)
            if largest is None or sizes[largest] <= 3:
                break
            sizes[largest] = (sizes[largest] + 1) // 2
        return sizes


def _at_least(allowed: Sequence[int], length: int) -> int:
    return allowed[min(bisect.bisect_left(allowed, length), len(allowed) - 1)]


def _allowed(name: str, values: object) -> Sequence[int]:
    if isinstance(values, range) and values and min(values[0], values[-1]) >= 0:
        return values if values.step > 0 else values[::-1]
    # A tuple is refused, since (1, 100) could mean two values or a hundred.
    listed: list[Any] = values if isinstance(values, list) else [values]
    if listed and all(isinstance(value, Integral) and int(value) >= 0 for value in listed):
        return sorted({int(value) for value in listed})
    raise ShapeError(
        f"The size `{name}` takes a whole number that is not negative, or a list or a range of them, "
        f"such as range(1, 5000). Got {values!r:.80}."
    )
