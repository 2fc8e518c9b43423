"""Remembering a stretch of a routine's launches, for when a loop comes round to the same blocks again."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from operator import attrgetter
from typing import Any

from metalwgsl.errors import GpuError
from metalwgsl.runtime.backlog import Entry
from metalwgsl.runtime.bounded_cache import BoundedCache
from metalwgsl.tensor.fusion.routines import Turn

# A loop's results usually alternate between two blocks.
MAX_REMEMBERED = 4

_serial = attrgetter("block.serial")


class Shortcut:
    """Made from turns that have just been prepared on `memories`. It allocates as they did."""

    def __init__(self, turns: Sequence[Turn], memories: Sequence[Any]) -> None:
        self.turns = turns
        self._leases: list[tuple[int, int]] = []
        heirs: dict[int, int] = {}  # each memory that was handed a block, and the one that leased it
        for turn in turns:
            for memory, _, donor in turn.new:
                block = memories[memory].block
                if donor != memory and memories[donor] is not None and memories[donor].block is block:
                    heirs[memory] = heirs.get(donor, donor)
                else:
                    self._leases.append((memory, block.capacity))
        over = {memory for turn in turns for memory in turn.temporaries}
        self._heirs = [pair for pair in heirs.items() if pair[0] not in over]
        indices = range(len(memories))
        self._bound = {memory for turn in turns for memory in turn.pick_memories(indices)} - heirs.keys()
        self._known: BoundedCache[tuple[list[Entry], int]] = BoundedCache(MAX_REMEMBERED)

    def remember(self, memories: Sequence[Any], numbers: Sequence[bytes], entries: list[Entry]) -> None:
        self._known.put(self._key(memories, numbers), (entries, sum([each.work for each, _ in entries])))

    def take(self, memories: Sequence[Any], numbers: Sequence[bytes]) -> tuple[list[Entry], int] | None:
        """The launches and their work, if they are known. Any error is left for the long way to find."""
        try:
            for memory, nbytes in self._leases:
                memories[memory].allocate(nbytes)
            known = self._known.get(self._key(memories, numbers))
        except (GpuError, AttributeError):
            return None
        if known is not None:
            for memory, lessee in self._heirs:
                memories[memory].allocate(0, memories[lessee])
        return known

    def _key(self, memories: Sequence[Any], numbers: Sequence[bytes]) -> Hashable:
        return *map(_serial, map(memories.__getitem__, self._bound)), *numbers
