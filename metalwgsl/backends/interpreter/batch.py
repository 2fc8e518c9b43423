"""The state of some whole workgroups that run together, in lockstep."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from metalwgsl.backends.interpreter.geometry import Geometry
from metalwgsl.backends.interpreter.invocations import Invocations
from metalwgsl.backends.interpreter.masks import Mask
from metalwgsl.backends.interpreter.sanitizer import Sanitizer
from metalwgsl.wgsl.semantics.values import Lanes, Value
from metalwgsl.wgsl.syntax import tree


class LaneBatch(Invocations):
    def __init__(
        self,
        geometry: Geometry,
        workgroups: range,
        sanitizer: Sanitizer | None,
        pause: Callable[[], None],
        occupied: Lanes,
    ) -> None:
        super().__init__(geometry, workgroups, occupied)
        self.sanitizer = sanitizer
        self.pause = pause  # returns at once unless the caller has stopped waiting
        self.let_others_run: Callable[[], None] | None = None  # at a barrier, if they are not in lockstep
        # WGSL has no recursion, so each declaration needs one slot: a value, or a variable's reference.
        self.slots: dict[tree.Declaration, Any] = {}
        # The lanes that have left the innermost loop, switch or function, and what they returned.
        self.broken: Mask | None = None
        self.continued: Mask | None = None
        self.result: Value = None
        self.steps = 0  # passes of loops
        self.step_budget = math.inf if sanitizer is None else sanitizer.step_budget

    def give(self, returning: Mask, value: Value) -> None:
        """Set what some lanes return from the innermost function."""
        self.result = value if self.result is None else returning.blend(value, self.result)
