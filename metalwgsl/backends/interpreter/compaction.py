"""Carries on a loop with only some lanes, so that the others cost nothing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from metalwgsl.backends.interpreter.addresses import Address
from metalwgsl.backends.interpreter.batch import LaneBatch
from metalwgsl.backends.interpreter.masks import Mask
from metalwgsl.backends.interpreter.references import Cell, CellPart, Index
from metalwgsl.backends.interpreter.sites import Overrun
from metalwgsl.backends.interpreter.taint import each_with_marks
from metalwgsl.wgsl.semantics.values import Lanes, Value
from metalwgsl.wgsl.syntax import tree

# Compaction copies the variables that the loop uses, which pays only in a long loop that most lanes left.
MIN_PASSES = 8
MIN_WIDTH = 256
MIN_SHRINKAGE = 2


def is_worth_compacting(batch: LaneBatch, mask: Mask, passes: int) -> bool:
    return passes >= MIN_PASSES and batch.width >= MIN_WIDTH and mask.count * MIN_SHRINKAGE <= batch.width


def _workgroups_of(batch: LaneBatch, active: Mask) -> Mask:
    lanes = batch.geometry.workgroup_lanes
    bits = active.bits.reshape(-1, lanes).any(axis=1).repeat(lanes)
    return Mask(bits, int(np.count_nonzero(bits)))


class _Slots(dict[tree.Declaration, Any]):
    def __init__(self, fetch: Callable[[tree.Declaration], Any]) -> None:
        self._fetch = fetch

    def __missing__(self, declaration: tree.Declaration) -> Any:
        self[declaration] = self._fetch(declaration)
        return self[declaration]


class CompactBatch(LaneBatch):
    """The `active` lanes of a wider batch. Barriers and subgroups need the `whole_workgroups` around them."""

    def __init__(self, wide: LaneBatch, active: Mask, whole_workgroups: bool = False) -> None:
        kept = _workgroups_of(wide, active) if whole_workgroups else active
        occupied = kept.compress(wide.everyone.bits)
        super().__init__(wide.geometry, wide.workgroups, wide.sanitizer, wide.pause, occupied)
        self.entering = self.everyone.split(kept.compress(active.bits))[0]
        self.stamps = {space: kept.compress(stamps) for space, stamps in wide.stamps.items()}
        self.steps = wide.steps
        self.numbers = kept.compress(wide.lane_numbers())
        self.slots = _Slots(lambda declaration: self._compact(wide.slots[declaration]))
        self._wide = wide
        self._active = active
        self._kept = kept
        self._whole_workgroups = whole_workgroups
        self._cells: dict[Cell, tuple[Cell, Value]] = {}  # each with its copy, and the copy's first value

    def finish(self) -> None:
        """Give the wider batch what the loop has done."""
        wide, active, kept = self._wide, self._active, self._kept
        wide.steps = max(wide.steps, self.steps)
        if self._whole_workgroups:
            for space, stamps in self.stamps.items():
                wide.stamps[space] = kept.blend(kept.expand(stamps), wide.stamps[space])
        self.slots = {}  # It refers back to this batch, which would keep both until a garbage collection.
        for cell, (copy, first_value) in self._cells.items():
            if copy.value is not first_value or copy.shadow is not None:
                cell.hold(active.blend(each_with_marks(kept.expand, copy.held), cell.held))
        if self.result is not None:
            wide.give(active, each_with_marks(kept.expand, self.result))
        if self.broken is not None:
            broken, _ = active.split(kept.expand(self.broken.bits))
            wide.broken = wide.everyone.join(wide.broken, broken)

    def _compact(self, slot: Any) -> Any:
        if isinstance(slot, Cell):
            if slot not in self._cells:
                copy = Cell(slot.name, each_with_marks(self._lanes, slot.held), self.everyone)
                self._cells[slot] = copy, copy.value
            return self._cells[slot][0]
        if not isinstance(slot, CellPart | Address):
            return each_with_marks(self._lanes, slot)
        overruns = tuple(
            Overrun(self._lanes(indices), problem, self._lanes(outside))
            for indices, problem, outside in slot.overruns
        )
        if isinstance(slot, Address):
            offset, location, length = map(self._index, (slot.offset, slot.location, slot.length))
            return Address(slot.memory, offset, location, length, overruns)
        return CellPart(
            self._compact(slot.cell), slot.members, tuple(map(self._index, slot.indices)), overruns
        )

    def _lanes(self, array: Lanes) -> Lanes:
        return array if array.shape[-1] == 1 else self._kept.compress(array)

    def _index(self, index: Index) -> Index:
        return index if isinstance(index, int) else self._lanes(index)
