"""Looking for an example on which a kernel fails: one Hypothesis test, under the user's settings."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import hypothesis
import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.errors import Flaky, Unsatisfiable

from metalwgsl.testing.checking.checks import Checks
from metalwgsl.testing.checking.long_inputs import LongInputs
from metalwgsl.testing.checking.problems import Failure
from metalwgsl.testing.checking.saved import SavedFailures
from metalwgsl.testing.checking.shrinking import Budget, Shrinker
from metalwgsl.testing.inputs.building import NeedsDraw, build
from metalwgsl.testing.inputs.distributions import COUNTING_SEED
from metalwgsl.testing.inputs.example import Choices, Example
from metalwgsl.testing.inputs.rules import InputSpace
from metalwgsl.testing.inputs.strategies import MAX_SEED, examples_in, simple_values

# Of the examples, at most. The first is less if the user has strategies, which only drawn examples explore.
BOUNDARY_SHARE, BOUNDARY_SHARE_WITH_STRATEGIES = 2 / 3, 1 / 3
LEAST_EXAMPLES_FOR_LONG_INPUTS = 20


class _Failed(Exception):
    """Tells Hypothesis that an example fails."""


class Search:
    """It tries the saved failure, the boundary sizes and the long inputs, and then what Hypothesis draws."""

    def __init__(
        self, space: InputSpace, checks: Checks, max_examples: int, seed: int, progress: Callable[[str], None]
    ) -> None:
        self.passed = 0
        self.longest = dict.fromkeys(space.sizes.allowed, 0)  # of the examples that passed
        self.long_inputs = LongInputs(space, checks, max_examples)
        self._space = space
        self._checks = checks
        self._max_examples = max_examples
        self._seed = seed
        self._progress = progress
        self._profile = hypothesis.settings()
        self._failure: Failure | None = None
        self._drawn_failure_budget: Budget | None = None  # while Hypothesis shrinks what it drew
        self._saved = SavedFailures(self._profile.database, checks.identity)
        self._to_save: Choices | None = None

    def run(self) -> Failure | None:
        __tracebackhide__ = True
        self._test(self._plan(), draws=0)
        draws = self._max_examples - self.passed if Phase.generate in self._profile.phases else 0
        if self._failure is None and draws > 0:
            with suppress(Unsatisfiable):
                self._test([], draws)
        if self._failure is None and not self.passed:
            raise Unsatisfiable("No example ran: `assume`, a filter or the profile's phases ruled out all.")
        if self._failure is not None and self._drawn_failure_budget is not None:
            self._test([self._failure], draws=0)
        self._saved.replace(self._to_save)
        return self._failure

    def _plan(self) -> list[Choices]:
        space, rng = self._space, np.random.default_rng(self._seed)

        def seed() -> int:
            return int(rng.integers(1, MAX_SEED))

        share = BOUNDARY_SHARE_WITH_STRATEGIES if space.strategies else BOUNDARY_SHARE
        boundaries = space.sizes.boundaries(math.ceil(self._max_examples * share), rng)
        planned = [Choices(s, seed() if turn else COUNTING_SEED, turn) for turn, s in enumerate(boundaries)]
        if self._max_examples >= LEAST_EXAMPLES_FOR_LONG_INPUTS:
            for name in space.sizes.open_ended:
                planned += self.long_inputs.plan(name, seed())
        saved: list[Choices] = []
        for choices in self._saved.load(space.sizes) if Phase.reuse in self._profile.phases else ():
            # The steps up to a long input tell whether the kernel, as it is now, allows it.
            saved += [choices] if choices.long is None else self.long_inputs.plan(choices.long, choices.seed)
        values = simple_values(space)
        planned = saved + planned[: self._max_examples]
        return [
            replace(each, strategy_values=values[-1 if each.long else each.turn % len(values)])
            for each in planned
        ]

    def _test(self, planned: Sequence[Choices | Failure], draws: int) -> None:
        __tracebackhide__ = True

        def kernel_passes(case: Example | int) -> None:
            __tracebackhide__ = True
            if isinstance(case, Example):
                self._try_drawn(case)
            else:
                self._try_planned(planned[case])

        # Hypothesis files what it drew for a failure under the test's name.
        kernel_passes.__name__ = f"kernel_{hashlib.sha256(self._checks.identity.encode()).hexdigest()[:16]}"
        test = hypothesis.given(examples_in(self._space, self._seed))(kernel_passes)
        for number in reversed(range(len(planned))):  # The outermost decorator's example comes first.
            test = hypothesis.example(number)(test)
        try:
            self._settings(draws)(hypothesis.seed(self._seed)(test))()
        except (_Failed, Flaky):  # A race need not fail a second time.
            if self._failure is None:
                raise

    def _settings(self, draws: int) -> hypothesis.settings:
        drawing = {Phase.reuse, Phase.generate, Phase.shrink} if draws > 0 else set()
        return hypothesis.settings(
            self._profile,
            max_examples=max(draws, 1),
            phases=[Phase.explicit, *drawing.intersection(self._profile.phases)],
            deadline=None,  # The first launch compiles.
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,  # The report has the inputs.
        )

    def _try_planned(self, case: Choices | Failure) -> None:
        __tracebackhide__ = True
        if isinstance(case, Failure):
            self._settle(case)
        elif case.long is not None:
            self._count(self.long_inputs.check(case))
        else:
            with suppress(NeedsDraw):  # A function of the user's gave a strategy, so Hypothesis must choose.
                self._count(self._outcome(build(self._space, case)))

    def _try_drawn(self, example: Example) -> None:
        __tracebackhide__ = True
        if self._failure is None:
            outcome = self._outcome(example)
            theirs = self._space.strategies or not example.rebuildable
            if not (isinstance(outcome, Failure) and theirs and not outcome.is_slow):
                return self._count(outcome)
            # Only Hypothesis can shrink what the user's strategies drew.
            self._failure, self._drawn_failure_budget = outcome, Budget()
        elif self._drawn_failure_budget is not None and self._drawn_failure_budget.remains():
            self._progress("failed, shrinking")
            if self._failure.is_stuck or not (smaller := self._checks.same_failure(example, self._failure)):
                return None
            self._failure = smaller
        raise _Failed

    def _outcome(self, example: Example) -> Failure | Example:
        __tracebackhide__ = True
        self._progress(f"example {min(self.passed + 1, self._max_examples)} of {self._max_examples}")
        try:
            return self._checks.failure(example) or example
        except Exception as error:
            if example.sizes:
                error.add_note(f"While testing `{self._checks.subject.name}` with {example.sizes_text}.")
            raise

    def _count(self, outcome: Failure | Example | None) -> None:
        if isinstance(outcome, Failure):
            self._settle(outcome)
        elif outcome is not None:
            self.passed += 1
            self.longest = {name: max(n, outcome.sizes[name]) for name, n in self.longest.items()}

    def _settle(self, failure: Failure) -> None:
        """Shrink sizes and numbers here, inside the test, where the user's functions can call `assume`."""
        self._to_save = failure.example.choices
        if Phase.shrink in self._profile.phases:
            shrinker = Shrinker(self._space, self._checks, failure, self._progress)
            failure, self._to_save = shrinker.shrink(), shrinker.shortest_unedited
        self._failure = failure if failure.is_slow else self._checks.in_full(failure)
        raise _Failed
