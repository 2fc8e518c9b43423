"""Checking each variant against a baseline, and ranking those that pass by their time."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from metalwgsl.errors import BindingError, CompileError, DispatchError, GpuWarning, UnsupportedError
from metalwgsl.kernel.grids import GridArgument
from metalwgsl.tuning.comparison import Results, differences
from metalwgsl.tuning.progress import Progress
from metalwgsl.tuning.rehearsal import Rehearsal, Workspace
from metalwgsl.tuning.space import Choices, Space, spell

GridChoice = GridArgument | Callable[[Choices], GridArgument]

MIN_ROUNDS = 5
MAX_ROUNDS = 100
# After the first rounds, timing goes on for this long, and only for variants this near the fastest.
TIMING_SECONDS = 0.3
CONTENDER_RATIO = 1.3

DOES_NOT_FIT = (CompileError, UnsupportedError, BindingError)


class Baseline(NamedTuple):
    results: Results
    poisoned: set[str]  # the bindings that did not start with the caller's data


class Outcome(NamedTuple):
    choices: Choices
    rehearsal: Rehearsal


class Refusal(NamedTuple):
    choices: Choices
    reason: str


@dataclass
class Ranking:
    ranked: list[Outcome] = field(default_factory=list)  # the fastest first
    rejected: list[Refusal] = field(default_factory=list)  # Their results differ.
    skipped: list[Refusal] = field(default_factory=list)  # They do not fit the adapter or the arguments.


def rank(space: Space, grid: GridChoice, workspace: Workspace, progress: Progress) -> Ranking:
    """At least one variant is ranked, or else this raises."""

    def grid_of(choices: Choices) -> GridArgument:
        return grid(dict(choices)) if callable(grid) else grid

    present = space.present_choices()
    baseline = None
    if present is not None or not callable(grid):
        baseline = _baseline(Rehearsal(space.kernel, grid_of(present or {}), workspace))

    ranking = Ranking()
    for number, choices in enumerate(space.combinations, 1):
        progress(f"checking {number}/{len(space.combinations)}: {spell(choices)}")
        try:
            rehearsal = Rehearsal(space.variant(choices, workspace.backend), grid_of(choices), workspace)
        except DOES_NOT_FIT as error:
            ranking.skipped.append(Refusal(choices, str(error).splitlines()[0]))
            continue
        baseline = baseline or _baseline(rehearsal)
        if found := differences(baseline.results, rehearsal.results(baseline.poisoned)):
            ranking.rejected.append(Refusal(choices, next(iter(found.values()))))
        else:
            ranking.ranked.append(Outcome(choices, rehearsal))
    if not ranking.ranked:
        raise DispatchError(
            f"No variant of `{space.kernel.info.entry_point}` both fits and gives the results of the kernel "
            f"as it was loaded. Mend it, or try other values.{listed(ranking.rejected + ranking.skipped)}"
        )
    time_in_turns([outcome.rehearsal for outcome in ranking.ranked], progress)
    ranking.ranked.sort(key=lambda outcome: outcome.rehearsal.seconds)
    return ranking


def time_in_turns(rehearsals: Sequence[Rehearsal], progress: Progress) -> None:
    """Taking turns keeps a change in the device's clock or load from favouring one of them."""
    deadline = 0.0
    for number in range(1, MAX_ROUNDS + 1):
        if number > MIN_ROUNDS:
            deadline = deadline or time.monotonic() + TIMING_SECONDS
            fastest = min(rehearsal.seconds for rehearsal in rehearsals)
            if time.monotonic() + fastest > deadline:
                return
            rehearsals = [each for each in rehearsals if each.seconds <= CONTENDER_RATIO * fastest]
        progress(f"timing {len(rehearsals)}, round {number}")
        for rehearsal in rehearsals:
            rehearsal.sample()


def listed(refusals: Sequence[Refusal]) -> str:
    return "".join(f"\n  {spell(choices)}: {reason}" for choices, reason in refusals)


def _baseline(rehearsal: Rehearsal) -> Baseline:
    """Its results, less any that change from one launch to the next."""
    poisoned = rehearsal.pure_outputs
    results = rehearsal.results(poisoned)
    unsteady = differences(results, rehearsal.results(poisoned))
    for name, difference in unsteady.items():
        warnings.warn(
            f"Two launches of `{rehearsal.kernel.info.entry_point}` on the same data differ ({difference}), "
            f"so its variants are not checked on `{name}`. If that is a fault, sanitize may find a race.",
            GpuWarning,
            stacklevel=4,
        )
    return Baseline({each: data for each, data in results.items() if each.name not in unsteady}, poisoned)
