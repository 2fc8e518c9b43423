"""The state of some whole workgroups that run together, in lockstep."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from metalwgsl.backends.interpreter.geometry import Geometry
from metalwgsl.backends.interpreter.masks import Mask
from metalwgsl.runtime.grid import Grid
from metalwgsl.wgsl.semantics.values import Lanes, Value
from metalwgsl.wgsl.syntax import tree


class Batch:
    def __init__(
        self,
        geometry: Geometry,
        workgroups: range,
        sanitizer: Any,  # a Sanitizer, or None
        pause: Callable[[], None],
        occupied: Lanes,
    ) -> None:
        self.geometry = geometry
        self.workgroups = workgroups
        self.sanitizer = sanitizer
        self.pause = pause  # returns at once unless the caller has stopped waiting
        self.width = len(occupied)
        self.numbers: Lanes | None = None  # of its lanes in `workgroups`, if it has only some of them
        self.let_others_run: Callable[[], None] | None = None  # at a barrier, if they are not in lockstep
        self.everyone = Mask(occupied, int(np.count_nonzero(occupied)))
        # The lanes that the expression in hand is evaluated for. Other lanes compute values that go unused.
        self.mask = self.everyone
        # WGSL has no recursion, so each declaration needs one slot: a value, or a variable's reference.
        self.slots: dict[tree.Declaration, Any] = {}
        # The lanes that have left the innermost loop, switch or function, and what they returned.
        self.broken: Mask | None = None
        self.continued: Mask | None = None
        self.result: Value = None
        self.stamps: dict[str, Lanes] = {}  # each lane's, by address space, if there is a sanitizer
        self.steps = 0  # passes of loops
        self.step_budget = math.inf if sanitizer is None else sanitizer.step_budget

    def lane_numbers(self) -> Lanes:
        return np.arange(self.width) if self.numbers is None else self.numbers

    def invocation(self, lane: int) -> Grid:
        return self.numbered(int(self.lane_numbers()[lane]))

    def numbered(self, number: int) -> Grid:
        """The global id of the lane that has this number."""
        slot, local = divmod(number, self.geometry.workgroup_lanes)
        return self.geometry.global_id(self.workgroups[slot], local)

    def give(self, returning: Mask, value: Value) -> None:
        """Set what some lanes return from the innermost function."""
        self.result = value if self.result is None else returning.blend(value, self.result)


class OutOfSteps(Exception):
    """The step budget is spent. The loops that it passes through on its way out say which is to blame."""

    def __init__(self, invocation: Grid, steps: int) -> None:
        self.invocation = invocation
        self.steps = steps
        self.offset = 0
        self.blamed = False
