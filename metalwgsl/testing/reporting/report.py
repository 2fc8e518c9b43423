"""A failure in words."""

from __future__ import annotations

import tempfile
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from metalwgsl.host.comparison import ulps_between
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field
from metalwgsl.runtime.backend import device_of
from metalwgsl.testing.checking.checks import Checks
from metalwgsl.testing.checking.machines import Machine
from metalwgsl.testing.checking.problems import Difference, Failure, Fault, Findings, Problem
from metalwgsl.testing.checking.subject import OneLaunch
from metalwgsl.testing.inputs.example import Example
from metalwgsl.testing.reporting.launches import grid_literal
from metalwgsl.testing.reporting.mismatch import KernelMismatch
from metalwgsl.testing.reporting.places import place_of
from metalwgsl.testing.reporting.snippet import snippet_for

MAX_SHOWN_PROBLEMS = 3
MAX_SHOWN_NUMBERS = 24
MAX_SHOWN_SNIPPET = 8000  # characters


@dataclass(frozen=True)
class Spelling:
    """How advice names each setting. The command line has its own."""

    seed: str = "seed={}"
    value: str = 'inputs={{"{}": {}}}'
    length: str = 'inputs={{"{}": "n"}}'
    shape: str = 'inputs={{"{}": "ceil(n / {})"}}'
    grid: str = 'grid="width, height", or a function of the inputs'
    allow_unwritten: str = 'allow_unwritten=["{}"]'
    no_repeat: str = "repeatable=False"
    no_sanitizer: str = "sanitize=False"
    timeout: str = "timeout="
    reference: str = "a reference"
    size: str = 'sizes={{"{0}": range(1, {2})}}'  # from a name, its longest value, and one more
    subgroups: str = "subgroup_sizes=[{}]"
    ignore: str = 'ignore=["{}"]'
    special_floats: str = "special_floats=True"
    extreme_floats: str = "extreme_floats=True"


@dataclass(frozen=True)
class Report:
    failure: Failure
    checks: Checks
    spelling: Spelling
    passed: int  # examples, before the first that failed
    seed: int
    usual_longest: Mapping[str, int]  # by size

    def mismatch(self) -> KernelMismatch:
        failure, subject = self.failure, self.checks.subject
        snippet = snippet_for(failure, self.checks)
        problems = [self._describe(problem) for problem in failure.problems[:MAX_SHOWN_PROBLEMS]]
        hints = dict.fromkeys(hint for problem in failure.problems for hint in self._hints(problem))
        message = "\n\n".join(
            [
                f"`{subject.name}` in {subject.programs[0].source.name}: {problems[0]}",
                *(f"Also, {problem}" for problem in problems[1:]),
                self._inputs(),
                *(["\n".join(hints)] if hints else []),
                _reproduction(snippet),
            ]
        )
        findings = [
            f for problem in failure.problems if isinstance(problem, Findings) for f in problem.findings
        ]
        mismatch = KernelMismatch(
            message, failure.example.values(), findings, snippet, failure.problems[0].kind
        )
        mismatch._device_is_stuck = failure.is_stuck
        return mismatch

    def _describe(self, problem: Problem) -> str:
        if isinstance(problem, Findings):
            kinds = ", ".join(dict.fromkeys(finding.kind for finding in problem.findings))
            listed = textwrap.indent("\n".join(map(str, problem.findings)), "  ")
            size = problem.machine.subgroup_size
            where = f" with subgroups of {size}" if self.checks.subject.has_subgroups else ""
            return f"the sanitizer found a fault ({kinds}){where}.\n{listed}"
        if isinstance(problem, Fault):
            where = (
                "in the sanitizer" if problem.backend is None else f"on {device_of(problem.backend).label}"
            )
            return f"the launch failed {where}.\n{textwrap.indent(str(problem.error), '  ')}"
        return self._difference(problem)

    def _difference(self, problem: Difference) -> str:
        field, index = problem.field, problem.index
        axes = problem.wrong.ndim - len(field.fixed_shape) if field.runtime_sized else len(field.counts[:1])
        elements = problem.wrong.reshape(*problem.wrong.shape[:axes], -1).any(axis=-1)
        share = f"{elements.sum():,} of {elements.size:,} element{'s' * (elements.size != 1)}"
        first_backend = device_of(self.checks.backends[0]).label
        wanted = "its value in lockstep" if self.checks.settings.reference is None else "the reference"
        headline = {
            "subgroup-size": "depends on the subgroup size, and is wrong",
            "order": f"depends on the order in which invocations run, and differs from {wanted}",
            "interpreter": "differs from the reference on the interpreter",
            "reference": "differs from the reference",
            "unwritten": "was left unwritten",
            "repeat": "changes from one run to the next",
            "backends": f"differs from its value on {first_backend}",
        }[problem.kind]
        labels = ("first run", "second run") if problem.kind == "repeat" else ("expected", "actual")
        subject, place = self.checks.subject, ""
        if isinstance(subject, OneLaunch):
            grid = subject.grid(self.failure.example)
            place = f"  ({place_of(index[:axes], elements.shape, grid, subject.info)})"
        expected, actual = problem.first(problem.expected), problem.first(problem.actual)
        rows = [("first at", f"{field.name}{list(index) or ''}{place}")]
        rows += [] if expected is None else [(labels[0], str(expected))]
        rows.append((labels[1], str(actual) + ", as before the launch" * (problem.kind == "unwritten")))
        if expected is not None:
            rows.append(("error", _error(expected, actual, problem.first(problem.allowed))))
        if problem.machine is not None:
            rows += _machine_rows(problem.machine, problem)
        elif problem.backend is not None:
            rows.append(("adapter", device_of(problem.backend).label))
        return f"`{field.name}` {headline} in {share}.\n{_table(rows)}"

    def _inputs(self) -> str:
        example, subject = self.failure.example, self.checks.subject
        rows = [("sizes", example.sizes_text)] if example.sizes else []
        rows += [
            (field.name, _summary(array, field, example))
            for field, array in example.arrays.items()
            if field.binding.used and not field.is_padding
        ]
        if isinstance(subject, OneLaunch):
            grid, size = map(grid_literal, (subject.grid(example), subject.info.workgroup_size))
            rows.append(("grid", f"{grid}, with a workgroup size of {size}"))
        if not any(isinstance(problem, Difference | Fault) for problem in self.failure.problems):
            rows.append(("adapter", "; ".join(device_of(backend).label for backend in self.checks.backends)))
        title = "Inputs" if self.failure.is_stuck else "Shrunk inputs"
        seed = self.spelling.seed.format(self.seed)
        return f"{title}, from example {self.passed + 1} with {seed}:\n{_table(rows)}"

    def _hints(self, problem: Problem) -> Iterator[str]:
        """Ways in which the test, and not the kernel, may be at fault."""
        example, spelling, reference = self.failure.example, self.spelling, self.checks.settings.reference
        if (name := example.choices.long) and (size := example.sizes[name]) > self.usual_longest[name]:
            shorter = spelling.size.format(name, size - 1, size)
            yield f"If the kernel is meant only for a smaller `{name}`, say so: {shorter}."
        if isinstance(problem, Fault):
            if isinstance(problem.error, TimeoutError):
                skip = f", or use {spelling.no_sanitizer}" if problem.backend is None else ""
                yield f"If the kernel is only slow, raise {spelling.timeout}{skip}."
            return
        if isinstance(problem, Findings):
            if problem.signature == ("endless",):
                yield f"If the loop is only long, use smaller sizes or {spelling.no_sanitizer}."
            if any(finding.kind == "out-of-bounds" for finding in problem.findings):
                yield from self._length_hints()
            if problem.machine != self.checks.machines.usual:
                yield self._subgroup_hint([self.checks.machines.usual])
            if problem.signature != ("endless",):
                ignore = spelling.ignore.format(f"{problem.kind}:{problem.findings[0].line}")
                yield f"If that is harmless, let it pass with {ignore}."
            return
        field = problem.field
        if problem.kind == "unwritten":
            yield from self._length_hints()
            if field in example.unruled and field.binding.runtime_sized and not field.path[1:]:
                shape = spelling.shape.format(field.name, self.checks.subject.info.workgroup_size[0])
                yield f"If `{field.name}` should be shorter, give its length, as in {shape}."
            allow = spelling.allow_unwritten.format(field.name)
            yield f"If the kernel is meant to leave gaps in `{field.name}`, use {allow}."
        elif problem.kind == "subgroup-size":
            yield self._subgroup_hint(problem.suits)
        elif problem.kind == "order":
            yield "Look for a missing barrier between atomics, or a workgroup that counts on another one."
            if reference is None:
                yield f"If the order of atomics may change the result, use {spelling.no_repeat}."
        elif problem.kind == "interpreter":
            yield "The device happens to be right. The kernel may count on something that WGSL leaves open."
            yield f"If only the rounding differs, use {spelling.ignore.format(problem.kind)}."
        elif problem.kind == "repeat":
            yield f"If the order of atomics may change the result, use {spelling.no_repeat}."
        elif reference is not None and problem.kind == "reference":
            yield from self._length_hints()
            if field in example.drawn and field in example.unruled and not reference.takes(field):
                yield (
                    f"The kernel reads `{field.binding.name}`, but the reference does not take it. If it "
                    f"should start at zero, use {spelling.value.format(field.binding.name, 0)}."
                )

    def _subgroup_hint(self, suits: Sequence[Machine]) -> str:
        option = self.spelling.subgroups.format(",".join(map(str, _sizes_of(suits))))
        return f"If the kernel is meant only for certain subgroup sizes, name them, as in {option}."

    def _length_hints(self) -> Iterator[str]:
        example = self.failure.example
        for field in example.drawn:
            lone_integer = field.dtype.kind != "f" and not field.counts and not field.fixed_shape
            if lone_integer and field in example.unruled and field.binding.used and example.sizes:
                tie = self.spelling.length.format(field.name)
                yield f"`{field.name}` was drawn freely. If it is a length, tie it: {tie}."


def _sizes_of(machines: Sequence[Machine]) -> list[int]:
    return sorted({each.subgroup_size for each in machines})


def _machine_rows(machine: Machine, problem: Difference) -> list[tuple[str, str]]:
    rows = [("adapter", machine.adapter)]
    if machine.order is not None:
        rows.append(("order", machine.order.description))
    if problem.kind == "subgroup-size":
        rows.append(("right with", f"subgroups of {', '.join(map(str, _sizes_of(problem.suits)))}"))
    return rows


def _error(expected: Any, actual: Any, allowed: float | None) -> str:
    if not isinstance(expected, np.floating):
        return f"{int(actual) - int(expected):+,}, and integers must match exactly"
    if np.isnan(expected) or np.isnan(actual):
        return "only one of them is NaN"
    error = f"{abs(float(actual) - float(expected)):.3g}, or {ulps_between(expected, actual):,} ULPs"
    return error if allowed is None else f"{error}; the tolerance here is {allowed:.3g}"


def _summary(array: HostArray, field: Field, example: Example) -> str:
    if not array.ndim:
        return str(array[()])
    kind = f"{array.dtype} {array.shape}"
    if field.is_output_only and field in example.unruled:
        return f"{kind}, an output"
    if array.size > 4 and (array == array.flat[0]).all():
        return f"{kind}, all {array.flat[0]!s}"
    places = np.argwhere(array)
    if array.size > MAX_SHOWN_NUMBERS and len(places) <= 6:
        listed = ", ".join(f"{index} = {array[tuple(index)]!s}" for index in places.tolist())
        return f"{kind}, all 0 but {listed}"
    text = np.array2string(array, threshold=MAX_SHOWN_NUMBERS, separator=", ", formatter={"all": str})
    return f"{kind}, {' '.join(text.split())}"


def _table(rows: list[tuple[str, str]]) -> str:
    width = max(len(label) for label, _ in rows)
    return "\n".join(f"  {label:<{width}}  {text}" for label, text in rows)


def _reproduction(snippet: str) -> str:
    if len(snippet) > MAX_SHOWN_SNIPPET:
        try:
            with tempfile.NamedTemporaryFile(
                "w", encoding="utf-8", prefix="metalwgsl_failure_", suffix=".py", delete=False
            ) as script:
                script.write(snippet)
            return f"To reproduce it alone, run {script.name}"
        except OSError:
            pass
    return f"To reproduce it alone:\n\n{snippet.rstrip()}"
