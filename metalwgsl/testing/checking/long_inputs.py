"""A few long inputs, for bugs such as a 16-bit index. They grow step by step, while the kernel allows it."""

from __future__ import annotations

import gc
import math
import time
from dataclasses import dataclass, replace

from metalwgsl.errors import AllocationError
from metalwgsl.testing.checking.checks import Checks
from metalwgsl.testing.checking.interpreters import LONG_STEP_BUDGET
from metalwgsl.testing.checking.problems import Difference, Failure, Fault, Findings
from metalwgsl.testing.inputs.building import build
from metalwgsl.testing.inputs.example import Choices, Example
from metalwgsl.testing.inputs.rules import InputSpace
from metalwgsl.testing.inputs.sizes import LONG_LENGTHS

# Of processor time, for the longest examples of all sizes together, in a run of 100 examples or more.
SECONDS = 2.0
OTHER_SIZES = 3  # while one is long
# A reference that is quicker than this tells nothing about how its time grows.
MEASURABLE_SECONDS = 0.004


class _Forbidden(Exception):
    """Why longer inputs are not tried."""


@dataclass(frozen=True)
class _Cost:
    length: int
    elements: dict[str, int]  # by field
    workgroups: int
    steps: int  # passes of loops
    kernel_seconds: float
    reference_seconds: float


class LongInputs:
    def __init__(self, space: InputSpace, checks: Checks, max_examples: int) -> None:
        self.stopped: dict[str, str] = {}  # why a size went no further
        self._space = space
        self._checks = checks
        self._seconds = SECONDS * min(1, max_examples / 100) / max(len(space.sizes.open_ended), 1)
        self._costs: dict[str, list[_Cost]] = {}

    def plan(self, name: str, seed: int) -> list[Choices]:
        """The size starts at its usual longest, which shows what the longer ones will cost."""
        allowed = self._space.sizes.allowed
        short = {each: lengths[min(OTHER_SIZES, len(lengths)) - 1] for each, lengths in allowed.items()}
        return [
            Choices({**short, name: length}, seed, turn, long=name)
            for turn, length in enumerate(self._lengths(name))
        ]

    def check(self, choices: Choices) -> Failure | Example | None:
        """The failure, or the example that passed, or None if the kernel's cost or domain forbids it."""
        name = choices.long
        assert name is not None
        if not choices.turn:
            self._costs[name] = []
            self.stopped.pop(name, None)
        if name in self.stopped:
            return None
        costs = self._costs[name]
        collecting = gc.isenabled()
        gc.disable()  # One collection takes longer than a quick step, and would pass for its cost.
        try:
            self._require_affordable(costs, choices.sizes[name])
            return self._checked(choices, name, costs)
        except _Forbidden as reason:
            self.stopped[name] = str(reason)
        except AllocationError:
            self.stopped[name] = "more is past the adapter's limits"
        except Exception as error:  # The user's functions may refuse what they were never meant for.
            self.stopped[name] = f"the test raised {type(error).__name__} there"
        finally:
            if collecting:
                gc.enable()
        return None

    def _lengths(self, name: str) -> list[int]:
        usual = self._space.sizes.allowed[name][-1]
        return [usual, *(length for length in LONG_LENGTHS if length > 2 * usual)]

    def _checked(self, choices: Choices, name: str, costs: list[_Cost]) -> Failure | Example:
        start = time.process_time()
        example = build(self._space, choices)
        building = time.process_time() - start
        elements = {field.name: array.size for field, array in example.arrays.items()}
        if not costs:
            self._require_linear(choices, name, elements)
        failure = self._checks.failure(example)
        work = self._checks.last_work
        costs.append(_Cost(choices.sizes[name], elements, *work[:-1], building + work.reference_seconds))
        if len(costs) > 1:
            _require_within_domain(failure, costs[0], costs[-1])
        return failure or example

    def _require_linear(self, choices: Choices, name: str, elements: dict[str, int]) -> None:
        sizes = {**choices.sizes, name: choices.sizes[name] * 2}
        doubled = build(self._space, replace(choices, sizes=sizes)).arrays
        growth = max(array.size / max(elements[field.name], 1) for field, array in doubled.items())
        if growth <= 1:
            raise _Forbidden("it is the length of no array")
        if growth > 3:
            raise _Forbidden("the arrays grow faster than it does")

    def _require_affordable(self, costs: list[_Cost], length: int) -> None:
        if not costs:
            return
        last, linear = costs[-1], length / costs[-1].length
        if len(costs) == 1:  # Nothing shows yet how the cost grows, so it may be with the square.
            if (last.kernel_seconds + last.reference_seconds * linear) * linear > self._seconds:
                raise _Forbidden("it would take too long")
            return
        before = costs[-2]

        def growth(earlier: float, later: float) -> float:
            """From the last length to the next, if it goes on as a power of the length."""
            power = math.log(max(later / earlier, 1)) / math.log(last.length / before.length)
            return float(linear ** min(power, 3))

        steps = growth(before.steps + 1, last.steps + 1)
        kernel = max(linear, steps * growth(before.workgroups or 1, last.workgroups or 1))
        reference = linear
        if last.reference_seconds > MEASURABLE_SECONDS:
            reference = max(linear, growth(max(before.reference_seconds, 1e-6), last.reference_seconds))
        seconds = last.kernel_seconds * kernel + last.reference_seconds * reference
        if seconds > self._seconds or last.steps * steps > LONG_STEP_BUDGET:
            raise _Forbidden("it would take too long")


def _require_within_domain(failure: Failure | None, usual: _Cost, long: _Cost) -> None:
    """A limit that the launch or the bindings show is no bug. One that is hidden in the kernel is."""
    same_grid = long.workgroups == usual.workgroups
    for problem in failure.problems if failure else ():
        if problem.signature == ("endless",) or (isinstance(problem, Fault) and problem.backend is None):
            raise _Forbidden("it would take too long")
        if isinstance(problem, Fault) and problem.signature != ("stuck",):
            raise _Forbidden("the launch was refused there, or an assertion failed")
        if isinstance(problem, Difference) and problem.kind == "unwritten" and same_grid:
            raise _Forbidden("the grid does not grow with it")
        for finding in problem.findings if isinstance(problem, Findings) else ():
            own = [name for name in long.elements if name.partition(".")[0] == finding.variable]
            if (
                finding.kind == "out-of-bounds"
                and own
                and all(long.elements[n] == usual.elements[n] for n in own)
            ):
                raise _Forbidden(f"`{finding.variable}` does not grow with it")
    if same_grid and long.steps == usual.steps:
        raise _Forbidden("the kernel's work does not grow with it")
