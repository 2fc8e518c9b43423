"""Running a kernel on one example, and checking all that can be checked."""

from __future__ import annotations

import os
import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from metalwgsl.backends.interpreter.backend import InterpreterBackend
from metalwgsl.backends.interpreter.findings import Ignored
from metalwgsl.errors import BindingError, DeviceLostError, DispatchError, GpuWarning
from metalwgsl.host.comparison import differs
from metalwgsl.host.fields import Field, LeafArrays
from metalwgsl.runtime.backend import Backend
from metalwgsl.runtime.waiting import time_limit
from metalwgsl.testing.checking import portability
from metalwgsl.testing.checking.comparison import Comparer, Tolerance
from metalwgsl.testing.checking.interpreters import Interpreted, Interpreters
from metalwgsl.testing.checking.machines import Machine, Machines
from metalwgsl.testing.checking.problems import Difference, Failure, Fault, Findings, Problem
from metalwgsl.testing.checking.reference import Expected, Reference
from metalwgsl.testing.checking.subject import Subject
from metalwgsl.testing.inputs.distributions import another_value
from metalwgsl.testing.inputs.example import Example
from metalwgsl.testing.inputs.textures import is_texture


@dataclass(frozen=True)
class Settings:
    reference: Reference | None
    tolerance: Tolerance
    sanitize: bool
    ignored: Sequence[Ignored]
    subgroup_sizes: Sequence[int]
    repeatable: bool
    may_be_unwritten: frozenset[Field]
    timeout: float | None

    def ignores(self, kind: str) -> bool:
        return any(each.kind == kind for each in self.ignored)


class Work(NamedTuple):
    """What an example cost."""

    workgroups: int
    steps: int
    kernel_seconds: float  # on the interpreter, which no device is slower than once it has compiled
    reference_seconds: float


class Checks:
    def __init__(self, subject: Subject, backends: Sequence[Backend], settings: Settings) -> None:
        self.subject = subject
        self.backends = [self._prepared(backend, settings.timeout) for backend in backends]
        self.settings = settings
        self.interpreters = Interpreters(subject, settings.ignored, settings.timeout)
        self.machines = Machines.for_kernel(
            settings.subgroup_sizes,
            subject.has_subgroups,
            subject.has_atomics and not settings.ignores("order"),
        )
        self.last_work = Work(0, 0, 0.0, 0.0)
        self.vary_by_size: set[Field] = set()  # outputs that no reference speaks of
        self._largest_expected: dict[Field, tuple[float, float]] = {}  # each with its `atol`
        self._compared = self._masked = 0  # numbers, in all

    @property
    def identity(self) -> str:
        """It stays the same while the kernel is edited."""
        reference, program = self.settings.reference, self.subject.programs[0]
        names = [program.source.name, self.subject.name, *self.subject.info.bindings]
        return " ".join(
            [os.environ.get("PYTEST_CURRENT_TEST", ""), *names, "" if reference is None else reference.name]
        )

    def failure(self, example: Example) -> Failure | None:
        __tracebackhide__ = True
        interprets = self.settings.sanitize or example.is_long  # which measures the cost of a long one
        return self._failure(example, self.machines.in_turn(example.choices.turn) if interprets else [])

    def same_failure(self, example: Example, like: Failure) -> Failure | None:
        """It skips the checks that cannot fail as `like` did, and any failure of another kind."""
        first, endless = like.problems[0], any(each.loop_passes is None for each in self.subject.programs)
        machine = None if isinstance(first, Fault) else first.machine
        machines = [self.machines.usual] if example.is_long or (self.settings.sanitize and endless) else []
        if machine is not None:
            machines = list(dict.fromkeys([Machine(machine.subgroup_size), machine]))
        try:
            failure = self._failure(example, machines, machine is None, like.signature == ("repeat",))
        except Exception:  # The user's functions may refuse these inputs.
            return None
        return failure if failure and (failure.is_stuck or failure.signature == like.signature) else None

    def in_full(self, failure: Failure) -> Failure:
        """Shrinking runs only the check that failed. The others may have more to say, or a better cause."""
        example, first = failure.example, failure.problems[0]
        if isinstance(first, Findings):
            machines = [first.machine]
        elif self.settings.sanitize:
            machines = self.machines.all_sizes(example.choices.turn)
        else:
            machines = [self.machines.usual] if example.is_long else []
        return self._failure(example, machines) or failure

    def report_blind_spots(self) -> None:
        """After a pass, say if the comparison could hardly have failed."""
        if self._masked and not self._compared:
            raise BindingError(
                "The reference masked every element of every example, so nothing was compared."
            )
        for field, (largest, atol) in self._largest_expected.items():
            if 0 < largest <= 10 * atol and self.settings.tolerance.atol is None:
                message = (
                    f"No expected value of `{field.name}` was above {largest:.3g}, so the default absolute "
                    f"tolerance of {atol:.3g} would let a wrong kernel pass. Set a smaller `atol`."
                )
                warnings.warn(message, GpuWarning, stacklevel=4)

    def _prepared(self, backend: Backend, timeout: float | None) -> Backend:
        if isinstance(backend, InterpreterBackend):  # One of its own, which an endless kernel may block.
            backend = InterpreterBackend(
                subgroup_size=backend.capabilities.subgroup_size, order=backend.order
            )
        try:
            backend.synchronize(timeout)
        except TimeoutError:
            raise DispatchError(
                f"{backend.capabilities.adapter} is still busy with earlier work, so "
                f"`{self.subject.name}` was not tested. Look for a kernel that timed out before."
            ) from None
        self.subject.compile_on(backend)
        return backend

    def _failure(
        self, example: Example, machines: Sequence[Machine], on_devices: bool = True, repeat: bool = True
    ) -> Failure | None:
        __tracebackhide__ = True
        settings = self.settings
        self.subject.check_launch(example)
        start = time.process_time()
        expected = {} if settings.reference is None else settings.reference(example)
        answered = time.process_time()
        # The interpreter goes first, since it can stop an endless loop and a GPU cannot.
        interpreted = self.interpreters.run(example, machines if settings.sanitize else machines[:1])
        seconds = time.process_time() - answered, answered - start
        self.last_work = Work(interpreted.workgroups, interpreted.steps, *seconds)
        problems: list[Problem] = [] if interpreted.problem is None else [interpreted.problem]
        if problems and Failure(example, problems).is_slow:
            return Failure(example, problems)
        tolerance = settings.tolerance
        if example.is_long:
            tolerance = replace(
                tolerance, lenient=True, terms=max(example.sizes.values()), steps=interpreted.steps
            )
        if not settings.sanitize:
            problems = []
        unportable = (
            []
            if problems or not settings.sanitize
            else self._unportable(example, interpreted, expected, tolerance)
        )
        found = self._run_everywhere(example, expected, tolerance, repeat) if on_devices else []
        # What the interpreter gets wrong on every machine, a device shows better.
        problems += [each for each in unportable if not found or each.kind != "interpreter"] + found
        if not problems:
            self._note_coverage(example, expected)
        return Failure(example, problems) if problems else None

    def _unportable(
        self, example: Example, interpreted: Interpreted, expected: Expected, tolerance: Tolerance
    ) -> list[Difference]:
        settings, results, lenient = self.settings, interpreted.results, replace(tolerance, lenient=True)
        standards: portability.Standards = {}
        if settings.reference is not None:
            standards = dict.fromkeys(results, (expected, Comparer(lenient, example, settings.reference)))
        else:
            self.vary_by_size |= portability.varying_by_size(results)
            if settings.repeatable:
                standards = portability.lockstep_standards(example, results, lenient, self._interpreted)
        return [
            each for each in portability.differences(results, standards) if not settings.ignores(each.kind)
        ]

    def _interpreted(self, machine: Machine, example: Example) -> LeafArrays:
        return self.interpreters.run(example, [machine]).results[machine]

    def _run_everywhere(
        self, example: Example, expected: Expected, tolerance: Tolerance, repeat: bool
    ) -> list[Problem]:
        first: LeafArrays | None = None
        for backend in self.backends:
            try:
                results = self._run(backend, example)
                problems: list[Problem] = list(
                    self._differences(backend, example, tolerance, results, expected)
                )
                if not problems and repeat and self.settings.repeatable:
                    problems += self._changes(backend, example, results)
                if not problems and first is not None:
                    problems += self._disagreements(backend, example, tolerance, results, first, expected)
            except (DispatchError, DeviceLostError) as error:
                problems = [Fault(error, backend)]
            if problems:
                return problems
            first = first or results
        return []

    def _run(self, backend: Backend, example: Example) -> LeafArrays:
        with time_limit(self.settings.timeout):
            return example.outputs_in(self.subject.run(backend, example))

    def _differences(
        self,
        backend: Backend,
        example: Example,
        tolerance: Tolerance,
        results: LeafArrays,
        expected: Expected,
    ) -> Iterator[Difference]:
        reference = self.settings.reference
        unwritten = self._unwritten(backend, example, results, expected)
        comparer = Comparer(tolerance, example, reference or (lambda _: {}))
        for field, actual in results.items():
            skipped, wanted = unwritten.get(field, np.False_), expected.get(field)
            if wanted is not None:
                wrong, allowed = comparer.compare(field, wanted, actual)
                if (wrong := np.asarray(wrong & ~skipped)).any():
                    yield Difference("reference", field, backend, wrong, actual, wanted.data, allowed)
            if field in unwritten:
                data = None if wanted is None else wanted.data
                yield Difference("unwritten", field, backend, unwritten[field], actual, data)

    def _unwritten(
        self, backend: Backend, example: Example, results: LeafArrays, expected: Expected
    ) -> LeafArrays:
        """The numbers that keep their value, and that keep another one in a second run."""
        reference, suspects = self.settings.reference, {}
        for field, actual in results.items():
            if not field.is_output_only or field.is_padding or field in self.settings.may_be_unwritten:
                continue
            if not self.subject.has_used(field.binding.name):
                continue
            before = example.arrays[field]
            kept = ~differs(before, actual)
            if field in expected:
                kept &= ~np.ma.getmaskarray(expected[field])
                if reference is not None and reference.takes(field):
                    kept &= differs(before, expected[field].data)
            if kept.any():
                suspects[field] = kept
        if not suspects:
            return {}
        others = {field: another_value(field, example.arrays[field]) for field in suspects}
        again = self._run(backend, example.changed(others))
        found = {
            field: np.asarray(kept & (again[field] == others[field])) for field, kept in suspects.items()
        }
        return {field: unwritten for field, unwritten in found.items() if unwritten.any()}

    def _changes(self, backend: Backend, example: Example, results: LeafArrays) -> Iterator[Difference]:
        for field, again in self._run(backend, example).items():
            if (wrong := differs(results[field], again)).any():
                yield Difference("repeat", field, backend, wrong, again, results[field])

    def _disagreements(
        self,
        backend: Backend,
        example: Example,
        tolerance: Tolerance,
        results: LeafArrays,
        first: LeafArrays,
        expected: Expected,
    ) -> Iterator[Difference]:
        """LeafArrays that both match the reference have agreed already."""
        comparer = Comparer(tolerance, example, lambda e: self._run(self.backends[0], e))
        for field, actual in results.items():
            if field not in expected:
                wrong, allowed = comparer.compare(field, first[field], actual)
                if wrong.any():
                    yield Difference("backends", field, backend, wrong, actual, first[field], allowed)

    def _note_coverage(self, example: Example, expected: Expected) -> None:
        for field, wanted in expected.items():
            self._compared += wanted.count()
            self._masked += wanted.size - wanted.count()
            if field.dtype.kind == "f" and not is_texture(field):
                sizes = np.abs(wanted.filled(0))
                largest = float(sizes.max(initial=0, where=np.isfinite(sizes)))
                seen = largest, self.settings.tolerance.limits(field, example)[1]
                self._largest_expected[field] = max(seen, self._largest_expected.get(field, seen))
