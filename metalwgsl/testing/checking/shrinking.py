"""Making a failing example small: first its sizes, and then its numbers."""

from __future__ import annotations

import bisect
import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field
from metalwgsl.testing.checking.checks import Checks
from metalwgsl.testing.checking.problems import Failure
from metalwgsl.testing.inputs.building import build
from metalwgsl.testing.inputs.distributions import COUNTING_SEED, Bounds
from metalwgsl.testing.inputs.example import Choices, Edit
from metalwgsl.testing.inputs.rules import InputSpace

SECONDS = 30.0
ATTEMPTS_FOR_A_FIELD = 40
# Below this many lengths, trying each in turn costs no more than a bisection before it would save.
BISECTED_LENGTHS = 64
MOST_TRIED_LENGTHS = 5000
CROPPED_LENGTHS = 4


class Budget:
    def __init__(self) -> None:
        self._deadline = time.monotonic() + SECONDS

    def remains(self) -> bool:
        return time.monotonic() < self._deadline


class _Spent(Exception):
    """No more examples can be tried."""


class Shrinker:
    def __init__(
        self, space: InputSpace, checks: Checks, failure: Failure, progress: Callable[[str], None]
    ) -> None:
        self.shortest_unedited = failure.example.choices  # A seed gives all its numbers.
        self._best = failure
        self._space = space
        self._checks = checks
        self._progress = progress
        self._budget = Budget()

    def shrink(self) -> Failure:
        if not self._best.example.rebuildable:
            return self._best
        with suppress(_Spent):
            self._shrink_sizes()
        self.shortest_unedited = self._choices
        self._budget = Budget()
        with suppress(_Spent):
            while not self._best.is_slow:
                for field in list(self._best.example.drawn):
                    self._shrink_numbers(field)
                if not self._crop():
                    break
        return self._best

    @property
    def _choices(self) -> Choices:
        return self._best.example.choices

    def _shrink_sizes(self) -> None:
        settled: dict[str, object] = {}  # the sizes at which each was last searched
        while names := [name for name in self._choices.sizes if settled.get(name) != self._choices.sizes]:
            self._shrink_size(names[0])
            settled[names[0]] = self._choices.sizes

    def _shrink_size(self, name: str) -> None:
        """Unless it is long, each shorter length is tried: a bug may need a multiple of four, say."""
        allowed = self._space.sizes.lengths(name, long=name == self._choices.long)

        def shorter() -> int:
            return bisect.bisect_left(allowed, self._choices.sizes[name])

        def fails_at(length: int) -> bool:
            sizes = {**self._choices.sizes, name: length}
            seeds = dict.fromkeys([self._choices.seed, COUNTING_SEED])
            return any(self._fails(replace(self._choices, sizes=sizes, seed=seed)) for seed in seeds)

        if self._best.example.sizes[name] != self._choices.sizes[name]:  # A given array sets it.
            return
        if shorter() > BISECTED_LENGTHS and not self._best.is_slow:
            bisect.bisect_left(allowed, True, hi=shorter(), key=fails_at)
        if shorter() < min(len(self._space.sizes.allowed[name]), MOST_TRIED_LENGTHS):
            any(map(fails_at, allowed[: shorter()]))

    def _crop(self) -> bool:
        """A bug that needs certain numbers, and not a length, shows on the few at one end of the arrays."""
        example = self._best.example
        for name, size in self._choices.sizes.items():
            lengths = self._space.sizes.allowed[name][:CROPPED_LENGTHS] if example.sizes[name] == size else ()
            for length, from_end in itertools.product([n for n in lengths if n < size], (False, True)):
                edits = {field: Edit(example.arrays[field], from_end) for field in example.drawn}
                if self._fails(
                    replace(self._choices, sizes={**self._choices.sizes, name: length}, edits=edits)
                ):
                    return True
        return False

    def _shrink_numbers(self, field: Field) -> None:
        def fails_with(array: HostArray) -> bool:
            return self._fails(replace(self._choices, edits={**self._choices.edits, field: Edit(array)}))

        if field not in self._best.example.drawn:
            return
        array, bounds = self._best.example.arrays[field], self._best.example.drawn[field]
        counting = self._space.distribution.draw(field, array.shape, bounds, COUNTING_SEED, True)
        zero, one = (_nearest(number, bounds, array) for number in (0, 1))
        for simple in (zero, one, counting):
            if np.array_equal(simple, array) or fails_with(simple):
                if simple is not counting or array.size <= 8:
                    return
                break
        for candidate in itertools.islice(self._sparser(field, zero), ATTEMPTS_FOR_A_FIELD):
            fails_with(candidate)
        array = self._best.example.arrays[field]
        if array.dtype.kind == "f":
            with np.errstate(all="ignore"):
                for digits in (0, 1, 3):
                    rounded = np.asarray(np.clip(np.round(array, digits) + 0, *bounds))
                    if np.array_equal(rounded, array, equal_nan=True) or fails_with(rounded):
                        break
        elif array.size == 1:
            passing, failing = zero.item(), array.item()
            while abs(failing - passing) > 1:
                middle = (passing + failing) // 2
                passing, failing = (
                    (passing, middle) if fails_with(np.full_like(array, middle)) else (middle, failing)
                )

    def _sparser(self, field: Field, zero: HostArray) -> Iterator[HostArray]:
        """The best array so far with ever smaller runs of its numbers made zero."""
        runs = [(0, zero.size)]
        while runs:
            start, stop = runs.pop(0)
            middle = (start + stop) // 2
            for run in [(start, middle), (middle, stop)] if stop - start > 1 else []:
                best = self._best
                candidate = best.example.arrays[field].copy()
                candidate.flat[slice(*run)] = zero.flat[0]
                if not np.array_equal(candidate, best.example.arrays[field]):
                    yield candidate
                    if self._best is best:
                        runs.append(run)

    def _fails(self, choices: Choices) -> bool:
        if self._best.is_stuck or not self._budget.remains():
            raise _Spent
        self._progress(f"failed, shrinking {self._best.example.sizes_text}")
        try:
            example = build(self._space, choices)
        except (
            Exception
        ):  # The user's functions may refuse these sizes, and the failure at hand matters more.
            return False
        failure = self._checks.same_failure(example, self._best)
        self._best = failure or self._best
        return failure is not None


def _nearest(number: int, bounds: Bounds, like: HostArray) -> HostArray:
    return np.full_like(like, min(max(number, bounds.low), bounds.high))
