"""Sets of lanes. Control flow splits and joins them, and None stands for the empty set."""

from __future__ import annotations

import numpy as np

from metalwgsl.backends.interpreter.taint import each_with_marks
from metalwgsl.wgsl.semantics.values import Lanes, Value


class Mask:
    """Some lanes, and at least one. A set that is unchanged stays the same object, which is cheap to test."""

    __slots__ = ("_lanes", "bits", "count", "full")

    def __init__(self, bits: Lanes, count: int) -> None:
        self.bits = bits
        self.count = count
        self.full = count == len(bits)
        self._lanes: Lanes | None = None

    @property
    def lanes(self) -> Lanes:
        if self._lanes is None:
            self._lanes = self.bits.nonzero()[0]
        return self._lanes

    def split(self, condition: Lanes) -> tuple[Mask | None, Mask | None]:
        """The lanes where `condition` holds, and the others."""
        if len(condition) == 1:
            return (self, None) if condition[0] else (None, self)
        bits = condition if self.full else condition & self.bits
        count = int(np.count_nonzero(bits))
        if count == self.count:
            return self, None
        if count == 0:
            return None, self
        return Mask(bits, count), Mask(self.bits ^ bits, self.count - count)

    def join(self, first: Mask | None, second: Mask | None) -> Mask | None:
        """The union of two parts of this set that do not overlap."""
        if first is None or second is None:
            return first or second
        count = first.count + second.count
        return self if count == self.count else Mask(first.bits | second.bits, count)

    def blend(self, inside: Value, outside: Value) -> Value:
        if isinstance(inside, tuple) or isinstance(outside, tuple):
            return each_with_marks(self.blend, inside, outside)
        return np.where(self.bits, inside, outside)

    def compress(self, array: Lanes) -> Lanes:
        """One entry on the last axis for each lane of this set."""
        if array.shape[-1] == 1:
            return array.repeat(self.count, axis=-1)
        return array if self.full else array.take(self.lanes, axis=-1)

    def expand(self, compressed: Lanes) -> Lanes:
        """The reverse of `compress`, with no particular value in the other lanes."""
        if self.full or compressed.shape[-1] == 1:
            return compressed
        expanded = np.zeros((*compressed.shape[:-1], len(self.bits)), compressed.dtype)
        expanded[..., self.lanes] = compressed
        return expanded
