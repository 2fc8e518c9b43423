"""What is to be sorted, and the numbers that the sort's plans share with its shaders."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from metalwgsl.tensor.dtypes import FLOAT32, INT32, DType, is_exact
from metalwgsl.tensor.scheduling.schedule import THREADS, Region

DIGIT_BITS = 8
DIGITS = 1 << DIGIT_BITS
SHIFTS = range(0, 32, DIGIT_BITS)  # one for each pass
# sort/rank.wgsl has a counter for each digit in each of its 16 teams.
COUNTER_WORDS = 16 * DIGITS


class SortTuning(NamedTuple):
    """Items are the keys that one invocation takes."""

    short_items: tuple[int, ...]  # to choose from by the row's length, in increasing order
    long_items: int
    long_items_with_indices: int
    # Up to this many pairs of tiles in a row, summing each other's counts is quicker than launching a scan.
    max_tile_pairs: int


class SortProblem(NamedTuple):
    rows: int
    length: int
    keys: Region
    result: Region
    descending: bool
    wants_indices: bool  # in place of the keys

    @property
    def flip(self) -> int:
        """The bits to invert, for keys to compare as unsigned numbers in ascending order."""
        sign = 0x80000000 if self.keys.dtype.kind == "i" else 0
        return sign ^ (0xFFFFFFFF if self.descending else 0)

    @property
    def key_defines(self) -> dict[str, Hashable]:
        return {"FLOAT": self.keys.dtype.kind == "f"}


def rank_defines(items: int, spare_words: int = 0) -> dict[str, Hashable]:
    return {"ITEMS": items, "SCRATCH_WORDS": max(COUNTER_WORDS, items * THREADS + spare_words)}


def key_dtype(dtype: DType) -> DType:
    """A type of at least 32 bits that holds every value of `dtype`."""
    return dtype if dtype.itemsize >= 4 else INT32 if is_exact(dtype) else FLOAT32
