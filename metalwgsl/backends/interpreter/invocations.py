"""Some whole workgroups that run together, as far as the sanitizer needs to know them."""

from __future__ import annotations

import numpy as np

from metalwgsl.backends.interpreter.geometry import Geometry
from metalwgsl.backends.interpreter.masks import Mask
from metalwgsl.runtime.grid import Grid
from metalwgsl.wgsl.semantics.values import Lanes


class Invocations:
    def __init__(self, geometry: Geometry, workgroups: range, occupied: Lanes) -> None:
        self.geometry = geometry
        self.workgroups = workgroups
        self.width = len(occupied)
        self.numbers: Lanes | None = None  # of its lanes in `workgroups`, if it has only some of them
        self.everyone = Mask(occupied, int(np.count_nonzero(occupied)))
        # The lanes that the expression in hand is evaluated for. Other lanes compute values that go unused.
        self.mask = self.everyone
        self.stamps: dict[str, Lanes] = {}  # each lane's, by address space, if there is a sanitizer

    def lane_numbers(self) -> Lanes:
        return np.arange(self.width) if self.numbers is None else self.numbers

    def invocation(self, lane: int) -> Grid:
        return self.numbered(int(self.lane_numbers()[lane]))

    def numbered(self, number: int) -> Grid:
        """The global id of the lane that has this number."""
        slot, local = divmod(number, self.geometry.workgroup_lanes)
        return self.geometry.global_id(self.workgroups[slot], local)


class OutOfSteps(Exception):
    """The step budget is spent. The loops that it passes through on its way out say which is to blame."""

    def __init__(self, invocation: Grid, steps: int) -> None:
        self.invocation = invocation
        self.steps = steps
        self.offset = 0
        self.blamed = False
