"""Runs a loop until its last lane has left."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from metalwgsl.backends.interpreter.batch import LaneBatch
from metalwgsl.backends.interpreter.compaction import MIN_WIDTH, CompactBatch, is_worth_compacting
from metalwgsl.backends.interpreter.expressions import Evaluate, Execute
from metalwgsl.backends.interpreter.invocations import OutOfSteps
from metalwgsl.backends.interpreter.masks import Mask

# A wide batch would take minutes to spend the sanitizer's budget in an endless loop. So once a loop has run
# for this many steps, one invocation or workgroup goes ahead as a scout, and the rest follow if it gets out.
STEPS_BEFORE_SCOUTING = 1024


@dataclass(frozen=True)
class LoopRunner:
    offset: int  # in the source
    condition: Evaluate | None
    body: Execute
    continuing: Execute
    collective: bool  # It has a barrier or a subgroup operation.
    atomic: bool  # It has an atomic operation, so its lanes may be waiting for each other.

    def execute(self, batch: LaneBatch, mask: Mask) -> Mask | None:
        outer, batch.broken, first_step = (batch.broken, batch.continued), None, batch.steps
        scouts = batch.sanitizer is not None and not self.atomic
        try:
            self._run_passes(batch, mask, first_step + STEPS_BEFORE_SCOUTING if scouts else math.inf)
        except OutOfSteps as stop:
            # The innermost loop may be a short one inside an endless one.
            if not stop.blamed:
                stop.offset, stop.blamed = self.offset, stop.steps - first_step > batch.step_budget / 2
            raise
        done = batch.broken
        batch.broken, batch.continued = outer
        return mask if done is not None and done.count == mask.count else done

    def _run_passes(self, batch: LaneBatch, mask: Mask | None, scouting_step: float) -> None:
        passes = 0
        while mask is not None:
            if batch.steps >= scouting_step:
                if self._scout(batch, mask):
                    return
                scouting_step = math.inf
            if not self.collective and is_worth_compacting(batch, mask, passes):
                compact = CompactBatch(batch, mask)
                self._run_passes(compact, compact.entering, scouting_step)
                compact.finish()
                return
            if self.condition is not None:
                batch.mask = mask
                mask, leaving = mask.split(self.condition(batch))
                batch.broken = batch.everyone.join(batch.broken, leaving)
                if mask is None:
                    return
            batch.pause()
            passes += 1
            batch.steps += 1
            if batch.steps > batch.step_budget:
                raise OutOfSteps(batch.invocation(mask.lanes[0]), batch.steps)
            batch.continued = None
            mask = mask.join(self.body(batch, mask), batch.continued)
            if mask is not None:
                mask = self.continuing(batch, mask)

    def _scout(self, batch: LaneBatch, mask: Mask) -> bool:
        """Finish the loop, for the first lanes and then for the rest. False if there is nothing to gain."""
        together = batch.geometry.workgroup_lanes if self.collective else 1
        first, others = mask.split(np.arange(batch.width) // together == mask.lanes[0] // together)
        if first is None or others is None or batch.width < MIN_WIDTH:
            return False
        scout, rest = (CompactBatch(batch, part, self.collective) for part in (first, others))
        self._run_passes(scout, scout.entering, math.inf)
        self._run_passes(rest, rest.entering, 2 * scout.steps)
        scout.finish()
        rest.finish()
        return True
