"""What can be wrong with a kernel on one example."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from metalwgsl.backends.interpreter.findings import Finding
from metalwgsl.errors import DeviceLostError, GpuError
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field
from metalwgsl.runtime.backend import Backend
from metalwgsl.testing.checking.machines import Machine
from metalwgsl.testing.inputs.example import Example

DifferenceKind = Literal[
    "reference", "unwritten", "repeat", "backends", "subgroup-size", "order", "interpreter"
]


@dataclass(frozen=True)
class Findings:
    findings: list[Finding]
    machine: Machine

    @property
    def kind(self) -> str:
        return self.findings[0].kind

    @property
    def signature(self) -> tuple[str, ...]:
        return ("endless",) if any(f.kind == "nontermination" for f in self.findings) else ("sanitizer",)


@dataclass(frozen=True)
class Fault:
    error: GpuError
    backend: Backend | None  # None for the sanitizer

    @property
    def kind(self) -> str:
        return "timeout" if isinstance(self.error, TimeoutError) else "fault"

    @property
    def signature(self) -> tuple[str, ...]:
        return ("stuck",) if isinstance(self.error, TimeoutError | DeviceLostError) else ("fault",)


@dataclass(frozen=True)
class Difference:
    kind: DifferenceKind
    field: Field
    backend: Backend | None  # None if it was on `machine`
    wrong: HostArray
    actual: HostArray
    expected: HostArray | None = None
    allowed: HostArray | None = None  # the error that each element may have
    machine: Machine | None = None
    suits: Sequence[Machine] = ()  # those on which the kernel was right

    @property
    def index(self) -> tuple[int, ...]:
        """Of the first wrong number."""
        return tuple(map(int, np.unravel_index(self.wrong.argmax(), self.wrong.shape)))

    def first(self, array: HostArray | None) -> Any:
        return None if array is None else array[self.index]

    @property
    def signature(self) -> tuple[str, ...]:
        # Shrinking towards zeros must not trade a plain bug for a division by zero.
        defined = self.expected is None or np.isfinite(self.first(self.expected))
        where = self.kind if self.machine is None else "interpreter"
        return (where,) if defined else (where, "not finite")


Problem = Findings | Fault | Difference


@dataclass(frozen=True)
class Failure:
    example: Example
    problems: list[Problem]

    @property
    def signature(self) -> tuple[str, ...]:
        """Failures that have the same one count as the same bug."""
        return self.problems[0].signature

    @property
    def is_stuck(self) -> bool:
        """Whether a device is lost, or is still running the kernel."""
        return any(problem.signature == ("stuck",) for problem in self.problems)

    @property
    def is_slow(self) -> bool:
        """Whether it takes seconds to see again."""
        return self.is_stuck or self.signature == ("endless",)
