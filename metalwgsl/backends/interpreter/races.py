"""Finds pairs of accesses that no barrier orders, whatever order the interpreter happened to run them in.

Each access gets a stamp: one integer whose bit fields alternate between who made it and when.

    workgroup | barriers passed | subgroup | subgroup barriers passed | lane | site

Two accesses are unordered exactly if the highest field in which they differ says who: different workgroups
never synchronise, and inside one, a different count of barriers means that a barrier lies between them.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from metalwgsl.backends.interpreter.geometry import Geometry
from metalwgsl.wgsl.semantics.values import Lanes

STAMP_BITS = 63
SPACES = ("workgroup", "storage", "texture")


class BitField(NamedTuple):
    shift: int
    bits: int

    @property
    def mask(self) -> int:
        return ((1 << self.bits) - 1) << self.shift

    def of(self, stamp: int) -> int:
        return (stamp & self.mask) >> self.shift


class Stamps:
    """The layout of stamps for one launch."""

    def __init__(self, geometry: Geometry, sites: int, subgroup_barriers: bool) -> None:
        self._geometry = geometry
        subgroups = geometry.workgroup_lanes // geometry.subgroup_size
        site, lane, subgroup = (
            (count - 1).bit_length() for count in (sites, geometry.subgroup_size, subgroups)
        )
        # Workgroups count from 1, so that zero can mean "no access".
        workgroup = math.prod(geometry.workgroups).bit_length()
        clock = STAMP_BITS - site - lane - subgroup - workgroup
        subgroup_clock = clock // 2 if subgroup_barriers else 0
        fields, shift = [], 0
        for bits in (site, lane, subgroup_clock, subgroup, clock - subgroup_clock, workgroup):
            fields.append(BitField(shift, bits))
            shift += bits
        self.site, self._lane, self._subgroup_clock, self._subgroup, self._clock, self._workgroup = fields
        self.who = self._lane.mask | self._subgroup.mask | self._workgroup.mask
        self._when = self._subgroup_clock.mask | self._clock.mask

    def first(self, workgroups: range) -> dict[str, Lanes]:
        """The stamp that each lane starts with, in each address space."""
        subgroup, lane = np.divmod(np.arange(self._geometry.workgroup_lanes), self._geometry.subgroup_size)
        groups = np.arange(workgroups.start + 1, workgroups.stop + 1) << self._workgroup.shift
        stamps = (groups[:, None] | subgroup << self._subgroup.shift | lane << self._lane.shift).ravel()
        return dict.fromkeys(SPACES, stamps)

    def after_barrier(self, current: Lanes, passing: Lanes, subgroup: bool = False) -> Lanes:
        """Advance the clock of the workgroups, or subgroups, that `passing` has a flag for each of."""
        clock = self._subgroup_clock if subgroup else self._clock
        stamps = current.reshape(len(passing), -1)
        ticked = (stamps + (1 << clock.shift)) & clock.mask
        kept = stamps & ~(clock.mask | self._subgroup_clock.mask)
        return np.where(passing[:, None], kept | ticked, stamps).ravel()

    def unordered(self, earlier: Lanes, later: Lanes) -> Lanes:
        difference = earlier ^ later
        return ((difference & self.who) > (difference & self._when)) & (earlier != 0)  # type: ignore[no-any-return]

    def invocation(self, stamp: int) -> tuple[int, int]:
        """The workgroup's number and the local invocation index."""
        local = self._subgroup.of(stamp) * self._geometry.subgroup_size + self._lane.of(stamp)
        return self._workgroup.of(stamp) - 1, local


class Conflict(NamedTuple):
    locations: Lanes
    earlier: Lanes  # stamps, as is `later`
    later: Lanes


class History:
    """The accesses to one variable that a later access could race with: three stamps for each location.

    The last write stands for all writes, because any earlier one is ordered before it or has been reported.
    Of the reads, it keeps the latest by the highest invocation and the latest by the lowest. A write that is
    ordered after both is ordered after all.
    """

    def __init__(self, nbytes: int, location_bytes: int) -> None:
        self.location_bytes = location_bytes
        self._write, self._highest_read, self._lowest_read = np.zeros(
            (3, -(-nbytes // location_bytes)), np.int64
        )
        self._was_read = False

    def read(self, layout: Stamps, locations: Lanes, stamps: Lanes) -> list[Conflict]:
        self._was_read = True
        np.maximum.at(self._highest_read, locations, stamps)
        np.maximum.at(self._lowest_read, locations, stamps ^ layout.who)
        return _conflicts(layout, locations, [self._write.take(locations)], stamps)

    def write(self, layout: Stamps, locations: Lanes, stamps: Lanes) -> list[Conflict]:
        others = [self._write.take(locations)]
        self._write[locations] = stamps
        # Where lanes of this one write collide, all but one find another's stamp.
        others.append(self._write.take(locations))
        if self._was_read:
            highest = self._highest_read.take(locations)
            others += [highest, np.where(highest == 0, 0, self._lowest_read.take(locations) ^ layout.who)]
        return _conflicts(layout, locations, others, stamps)


def _conflicts(layout: Stamps, locations: Lanes, candidates: list[Lanes], stamps: Lanes) -> list[Conflict]:
    found = []
    for others in candidates:
        racing = layout.unordered(others, stamps)
        if np.count_nonzero(racing):
            found.append(Conflict(locations[racing], others[racing], stamps[racing]))
    return found
