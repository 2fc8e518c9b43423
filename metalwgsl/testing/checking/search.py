"""Looking for an example on which a kernel fails."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import hypothesis
import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st
from hypothesis.errors import Flaky, UnsatisfiedAssumption

from metalwgsl.testing.checking.checks import Checks
from metalwgsl.testing.checking.problems import Failure
from metalwgsl.testing.checking.shrinking import Budget
from metalwgsl.testing.inputs.building import build
from metalwgsl.testing.inputs.distributions import COUNTING_SEED
from metalwgsl.testing.inputs.example import Choices
from metalwgsl.testing.inputs.rules import InputSpace
from metalwgsl.testing.inputs.strategies import MAX_SEED, choices_in


class _Failed(Exception):
    """Has Hypothesis shrink the example."""


class _Stop(BaseException):
    """Ends Hypothesis's run at once."""


class Search:
    """Hypothesis draws from the user's strategies, and shrinks what it drew.

    Sizes and seeds follow a plan where they can. Hypothesis's own draws depend on its version and on which
    modules are loaded, so a seed from one run would not give the same examples in another.
    """

    def __init__(
        self, space: InputSpace, checks: Checks, max_examples: int, seed: int, progress: Callable[[str], None]
    ) -> None:
        self.passed = 0
        self._space = space
        self._checks = checks
        self._max_examples = max_examples
        self._seed = seed
        self._progress = progress
        self._failure: Failure | None = None
        self._error: Exception | None = None
        self._budget = Budget()
        rng = np.random.default_rng(seed)
        first, *rest = space.sizes.plan(max_examples, rng)
        self._plan = [
            Choices(first, COUNTING_SEED),
            *(Choices(s, int(rng.integers(1, MAX_SEED))) for s in rest),
        ]

    def run(self) -> Failure | None:
        __tracebackhide__ = True
        choices = choices_in(self._space)

        @hypothesis.seed(self._seed)
        @_settings(self._max_examples)
        @hypothesis.given(st.data())
        def kernel_passes(data: st.DataObject) -> None:
            __tracebackhide__ = True
            self._try(data.draw(choices), data)

        try:
            kernel_passes()
        except (_Failed, _Stop, Flaky):  # A race need not fail a second time.
            if self._failure is None and self._error is None:
                raise
        if self._failure is None and self._error is not None:
            raise self._error
        return self._failure

    def _try(self, choices: Choices, data: st.DataObject) -> None:
        __tracebackhide__ = True
        if self._failure is None:
            self._progress(f"example {self.passed + 1} of {self._max_examples}")
        elif self._budget.remains():
            self._progress("failed, shrinking")
        else:
            raise _Stop
        if self._plan:  # It does not move on from a failure, so Hypothesis sees that again.
            choices = replace(self._plan[0], strategy_values=choices.strategy_values)
        example = None
        try:
            example = build(self._space, choices, data.draw)
            failure = self._checks.failure(example, like=self._failure)
        except UnsatisfiedAssumption:
            if self._failure is None:  # These sizes may be what the user's function rejects.
                del self._plan[:1]
            raise
        except Exception as error:
            if self._failure is not None:
                return
            if example is not None and example.sizes:
                name = self._checks.kernel.info.entry_point
                error.add_note(f"While testing `{name}` with {example.sizes_text}.")
            self._error = error
            raise _Stop from None
        if failure is not None:
            self._record(failure)
        elif self._failure is None:
            self.passed += 1
            # What a function's strategy draws can depend on the sizes, so Hypothesis must choose those too.
            del self._plan[: 1 if example.rebuildable else None]

    def _record(self, failure: Failure) -> None:
        if self._failure is None:
            self._budget = Budget()
        self._failure = failure
        # Only Hypothesis can shrink what the user's strategies drew. The rest shrinks faster without it.
        for_hypothesis = self._space.strategies or not failure.example.rebuildable
        raise _Failed if for_hypothesis and not failure.is_slow else _Stop


def inside_a_test(work: Callable[[], Failure]) -> Failure:
    """The user's functions may call `assume`, which needs a running Hypothesis test."""
    results = []

    @_settings(1)
    @hypothesis.given(st.none())
    def once(_: None) -> None:
        results.append(work())

    once()
    return results[0]


def _settings(max_examples: int) -> hypothesis.settings:
    return hypothesis.settings(
        max_examples=max_examples,
        phases=[Phase.generate, Phase.shrink],
        database=None,
        deadline=None,
        derandomize=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
