"""Running a kernel on one example, and checking all that can be checked."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from metalwgsl.backends.interpreter.backend import InterpreterBackend
from metalwgsl.errors import BindingError, DeviceLostError, DispatchError, GpuWarning
from metalwgsl.host.comparison import differs
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field
from metalwgsl.kernel.grids import GridArgument, workgroups_for
from metalwgsl.kernel.kernel import Kernel, definition_of, variant
from metalwgsl.runtime.backend import Backend
from metalwgsl.runtime.grid import check_grid
from metalwgsl.runtime.waiting import time_limit
from metalwgsl.testing.checking.comparison import Comparer, Tolerance
from metalwgsl.testing.checking.problems import Difference, Failure, Fault, Findings, Problem
from metalwgsl.testing.checking.reference import Expected, Reference
from metalwgsl.testing.checking.sanitizer import run_sanitized
from metalwgsl.testing.inputs.example import Example

Results = dict[Field, HostArray]


@dataclass(frozen=True)
class Settings:
    reference: Reference | None
    grid: Callable[[Example], GridArgument]
    tolerance: Tolerance
    sanitize: bool
    repeatable: bool
    may_be_unwritten: frozenset[Field]
    timeout: float | None


class Checks:
    def __init__(self, kernel: Kernel, backends: Sequence[Backend], settings: Settings) -> None:
        self.kernel = kernel
        self.backends = backends
        self.settings = settings
        self._variants = {backend: self._compiled_on(backend) for backend in backends}
        self._largest_expected: dict[Field, tuple[float, float]] = {}  # each with its `atol`
        self._compared = self._masked = 0  # numbers, in all

    def failure(self, example: Example, like: Failure | None = None) -> Failure | None:
        """With `like`, it skips the checks that cannot fail in that way, and any failure of another kind."""
        __tracebackhide__ = True
        kind = None if like is None else like.signature[0]
        grid = self.grid(example)
        expected = {} if self.settings.reference is None else self.settings.reference(example)
        problems: list[Problem] = []
        # The sanitizer goes first, since it can stop an endless loop and a GPU cannot.
        sanitizer_only = kind in ("sanitizer", "endless")
        if self.settings.sanitize and (
            not kind or sanitizer_only or definition_of(self.kernel).program.loop_passes is None
        ):
            problems += self._sanitize(example, grid)
        if not sanitizer_only and not (problems and (kind or Failure(example, problems).is_slow)):
            problems += self._run_everywhere(example, grid, expected, repeat=kind in (None, "repeat"))
        if not problems:
            self._note_coverage(example, expected)
            return None
        failure = Failure(example, problems)
        return failure if like is None or failure.is_stuck or failure.signature == like.signature else None

    def grid(self, example: Example) -> GridArgument:
        """A bad one is the test's fault, so it is refused here, where it cannot pass for the kernel's."""
        grid, info = self.settings.grid(example), self.kernel.info
        check_grid(workgroups_for(info, grid, {}), info.workgroup_size)
        return grid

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

    def _compiled_on(self, backend: Backend) -> Kernel:
        if isinstance(backend, InterpreterBackend):  # One of its own, which an endless kernel may block.
            backend = InterpreterBackend(subgroup_size=backend.capabilities.subgroup_size)
        try:
            backend.synchronize(self.settings.timeout)
        except TimeoutError:
            raise DispatchError(
                f"{backend.capabilities.adapter} is still busy with earlier work, so "
                f"`{self.kernel.info.entry_point}` was not tested. Look for a kernel that timed out before."
            ) from None
        return variant(self.kernel, backend)

    def _sanitize(self, example: Example, grid: GridArgument) -> list[Problem]:
        try:
            with time_limit(self.settings.timeout):
                findings = run_sanitized(self.kernel, grid, example.values()).findings
        except DispatchError as error:
            return [Fault(error, None)]
        return [Findings(findings)] if findings else []

    def _run_everywhere(
        self, example: Example, grid: GridArgument, expected: Expected, repeat: bool
    ) -> list[Problem]:
        first: Results | None = None
        for backend in self.backends:
            try:
                results = self._run(backend, example, grid)
                problems: list[Problem] = list(self._differences(backend, example, grid, results, expected))
                if not problems and repeat and self.settings.repeatable:
                    problems += self._changes(backend, example, grid, results)
                if not problems and first is not None:
                    problems += self._disagreements(backend, example, grid, results, first, expected)
            except (DispatchError, DeviceLostError) as error:
                problems = [Fault(error, backend)]
            if problems:
                return problems
            first = first or results
        return []

    def _run(self, backend: Backend, example: Example, grid: GridArgument) -> Results:
        values, kernel = example.values(), self._variants[backend]
        with time_limit(self.settings.timeout):
            kernel(grid, **values)
            definition_of(kernel).device_for(
                {}
            ).backend.synchronize()  # A kernel with no output has not been waited for.
        return {f: f.within(values[f.binding.name]) for f in example.arrays if f.binding.writable}

    def _differences(
        self, backend: Backend, example: Example, grid: GridArgument, results: Results, expected: Expected
    ) -> Iterator[Difference]:
        reference = self.settings.reference
        unwritten = self._unwritten(backend, example, grid, results, expected)
        comparer = Comparer(self.settings.tolerance, example, reference or (lambda _: {}))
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
        self, backend: Backend, example: Example, grid: GridArgument, results: Results, expected: Expected
    ) -> Results:
        """The numbers that keep their value, and that keep another one in a second run."""
        reference, suspects = self.settings.reference, {}
        for field, actual in results.items():
            if not field.is_output_only or field.is_padding or field in self.settings.may_be_unwritten:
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
        others = {field: _another_value(example.arrays[field]) for field in suspects}
        again = self._run(backend, example.changed(others), grid)
        found = {
            field: np.asarray(kept & (again[field] == others[field])) for field, kept in suspects.items()
        }
        return {field: unwritten for field, unwritten in found.items() if unwritten.any()}

    def _changes(
        self, backend: Backend, example: Example, grid: GridArgument, results: Results
    ) -> Iterator[Difference]:
        for field, again in self._run(backend, example, grid).items():
            if (wrong := differs(results[field], again)).any():
                yield Difference("repeat", field, backend, wrong, again, results[field])

    def _disagreements(
        self,
        backend: Backend,
        example: Example,
        grid: GridArgument,
        results: Results,
        first: Results,
        expected: Expected,
    ) -> Iterator[Difference]:
        """Results that both match the reference have agreed already."""
        comparer = Comparer(self.settings.tolerance, example, lambda e: self._run(self.backends[0], e, grid))
        for field, actual in results.items():
            if field not in expected:
                wrong, allowed = comparer.compare(field, first[field], actual)
                if wrong.any():
                    yield Difference("backends", field, backend, wrong, actual, first[field], allowed)

    def _note_coverage(self, example: Example, expected: Expected) -> None:
        for field, wanted in expected.items():
            self._compared += wanted.count()
            self._masked += wanted.size - wanted.count()
            if field.dtype.kind == "f":
                sizes = np.abs(wanted.filled(0))
                largest = float(sizes.max(initial=0, where=np.isfinite(sizes)))
                seen = largest, self.settings.tolerance.limits(field, example)[1]
                self._largest_expected[field] = max(seen, self._largest_expected.get(field, seen))


def _another_value(array: HostArray) -> Any:
    return np.where(array == 777, 778, 777).astype(array.dtype)
