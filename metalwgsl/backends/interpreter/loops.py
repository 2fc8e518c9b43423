"""Runs a loop until its last lane has left."""

from __future__ import annotations

from dataclasses import dataclass

from metalwgsl.backends.interpreter.batch import Batch, OutOfSteps
from metalwgsl.backends.interpreter.compaction import CompactBatch, is_worth_compacting
from metalwgsl.backends.interpreter.expressions import Evaluate, Execute
from metalwgsl.backends.interpreter.masks import Mask


@dataclass(frozen=True)
class Loop:
    offset: int  # in the source
    condition: Evaluate | None
    body: Execute
    continuing: Execute
    lanes_are_independent: bool  # It has no barrier and no subgroup operation.

    def execute(self, batch: Batch, mask: Mask) -> Mask | None:
        outer, batch.broken, first_step = (batch.broken, batch.continued), None, batch.steps
        try:
            self._run_passes(batch, mask)
        except OutOfSteps as stop:
            # The innermost loop may be a short one inside an endless one.
            if not stop.blamed:
                stop.offset, stop.blamed = self.offset, stop.steps - first_step > batch.step_budget / 2
            raise
        done = batch.broken
        batch.broken, batch.continued = outer
        return mask if done is not None and done.count == mask.count else done

    def _run_passes(self, batch: Batch, entering: Mask) -> None:
        mask: Mask | None = entering
        passes = 0
        while mask is not None:
            if self.lanes_are_independent and is_worth_compacting(batch, mask, passes):
                compact = CompactBatch(batch, mask)
                self._run_passes(compact, compact.everyone)
                compact.finish()
                return
            if self.condition is not None:
                batch.mask = mask
                mask, leaving = mask.split(self.condition(batch))
                batch.broken = entering.join(batch.broken, leaving)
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
