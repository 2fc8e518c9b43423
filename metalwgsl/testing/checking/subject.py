"""What is under test: one launch of a kernel, or in `passes.py` several launches of a module."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from metalwgsl.backends.interpreter.backend import InterpreterBackend
from metalwgsl.kernel.grids import GridArgument, workgroups_for
from metalwgsl.kernel.kernel import Kernel, definition_of, variant
from metalwgsl.runtime.backend import Backend
from metalwgsl.runtime.grid import check_grid
from metalwgsl.testing.checking.sanitizer import launch_on_copies
from metalwgsl.testing.inputs.example import Example
from metalwgsl.wgsl.info import KernelInfo
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.semantics.intrinsics import ATOMICS
from metalwgsl.wgsl.syntax import tree


class Subject(ABC):
    name: str
    info: KernelInfo
    programs: Sequence[Program]

    @property
    def has_subgroups(self) -> bool:
        return "subgroups" in self.info.features

    @property
    def has_atomics(self) -> bool:
        calls = (node for each in self.programs for node in each.nodes if isinstance(node, tree.Call))
        return any(call.callee.name in ATOMICS for call in calls)

    @abstractmethod
    def compile_on(self, backend: Backend) -> None: ...

    def has_used(self, binding: str) -> bool:
        """Whether the last run launched anything that uses it."""
        return self.info.bindings[binding].used

    def check_launch(self, example: Example) -> None:  # noqa: B027  (a module's grids are known only as it runs)
        """Raise for a mistake of the test's, such as a bad grid, so that it cannot pass for the kernel's."""

    @abstractmethod
    def run(self, backend: Backend, example: Example) -> dict[str, Any]:
        """The writable bindings after a run, by name."""

    @abstractmethod
    def interpret(self, backend: InterpreterBackend, example: Example) -> dict[str, Any]:
        """The same, without `//! print` and `//! assert`."""


class OneLaunch(Subject):
    def __init__(self, kernel: Kernel, grid: Callable[[Example], GridArgument]) -> None:
        self.kernel, self.grid = kernel, grid
        self.name, self.info = kernel.info.entry_point, kernel.info
        self.programs = [definition_of(kernel).program]
        self._variants: dict[Backend, Kernel] = {}

    def compile_on(self, backend: Backend) -> None:
        self._variants[backend] = variant(self.kernel, backend)

    def check_launch(self, example: Example) -> None:
        check_grid(workgroups_for(self.info, self.grid(example), {}), self.info.workgroup_size)

    def run(self, backend: Backend, example: Example) -> dict[str, Any]:
        values = example.values()
        self._variants[backend](self.grid(example), **values)
        backend.synchronize()  # A kernel with no output has not been waited for.
        return values

    def interpret(self, backend: InterpreterBackend, example: Example) -> dict[str, Any]:
        values = example.values()
        return values | launch_on_copies(backend, self.kernel, self.grid(example), values).outputs
