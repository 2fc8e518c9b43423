"""Running an example on the interpreter: under the sanitizer, with other subgroup sizes, in other orders."""

from __future__ import annotations

import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

from metalwgsl.backends.interpreter.backend import DEFAULT_STEP_BUDGET, InterpreterBackend
from metalwgsl.backends.interpreter.findings import Ignored
from metalwgsl.errors import GpuWarning
from metalwgsl.host.fields import LeafArrays
from metalwgsl.runtime.waiting import DispatchTimeoutError, time_limit
from metalwgsl.testing.checking.machines import Machine
from metalwgsl.testing.checking.problems import Fault, Findings
from metalwgsl.testing.checking.subject import Subject
from metalwgsl.testing.inputs.example import Example

# Loop passes for a long input. It keeps clear of the 65,535 after which some drivers end a loop.
LONG_STEP_BUDGET = 30_000
LONG_SECONDS = 10.0
# A run in another order that takes this many times as long as lockstep, and so many seconds more, is waiting.
WAITING_FACTOR, WAITING_SECONDS = 20, 2.0


@dataclass
class Interpreted:
    """What the runs of one example gave."""

    results: dict[Machine, LeafArrays] = field(default_factory=dict)
    problem: Findings | Fault | None = None  # It ends the runs.
    workgroups: int = 0
    steps: int = 0  # passes of loops


class Interpreters:
    def __init__(self, subject: Subject, ignored: Sequence[Ignored], timeout: float | None) -> None:
        self.waits = False  # whether the kernel has waited for invocations that an order held back
        self.tried: set[Machine] = set()
        self._subject = subject
        self._ignored = ignored
        self._timeout = timeout
        self._backends: dict[tuple[Machine, bool], InterpreterBackend] = {}

    def run(self, example: Example, machines: Sequence[Machine]) -> Interpreted:
        outcome, lockstep_seconds = Interpreted(), 0.0
        for machine in machines:
            if machine.order is None:
                start = time.monotonic()
                self._run_in_lockstep(example, machine, outcome)
                lockstep_seconds = time.monotonic() - start
                if outcome.problem is not None:
                    break
            elif not self.waits:
                try:
                    limit = WAITING_SECONDS + WAITING_FACTOR * lockstep_seconds
                    outcome.results[machine] = self._results(example, machine, limit)
                except (
                    TimeoutError
                ):  # WGSL allows that, but GPUs are kinder, and published kernels count on it.
                    self.waits = True
        self.tried.update(outcome.results)
        return outcome

    def _run_in_lockstep(self, example: Example, machine: Machine, outcome: Interpreted) -> None:
        watch = self._backend(machine, example.is_long).watch
        assert watch is not None
        watch.clear()
        limit = min(self._timeout or LONG_SECONDS, LONG_SECONDS) if example.is_long else self._timeout
        try:
            outcome.results[machine] = self._results(example, machine, limit)
        except DispatchTimeoutError as error:
            outcome.problem = Fault(error, None)
            return
        if watch.findings:
            outcome.problem = Findings(list(watch.findings.values()), machine)
        outcome.workgroups, outcome.steps = watch.workgroups, max(outcome.steps, watch.most_steps)

    def _results(self, example: Example, machine: Machine, limit: float | None) -> LeafArrays:
        try:
            with time_limit(limit), warnings.catch_warnings():
                warnings.simplefilter("ignore", GpuWarning)  # The device gives the same, and only once.
                return example.outputs_in(
                    self._subject.interpret(self._backend(machine, example.is_long), example)
                )
        except BaseException:  # The launch may still be in its queue.
            del self._backends[machine, example.is_long]
            raise

    def _backend(self, machine: Machine, long: bool) -> InterpreterBackend:
        if (machine, long) not in self._backends:
            self._backends[machine, long] = InterpreterBackend(
                subgroup_size=machine.subgroup_size,
                order=machine.order,
                sanitize=machine.order is None,
                step_budget=LONG_STEP_BUDGET if long else DEFAULT_STEP_BUDGET,
                ignored=self._ignored,
            )
        return self._backends[machine, long]
