"""One run of the harness, from its arguments to a verdict."""

from __future__ import annotations

import inspect
import math
import secrets
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import hypothesis

from metalwgsl.backends.interpreter.backend import SUBGROUP_SIZES
from metalwgsl.backends.interpreter.findings import parse_ignored
from metalwgsl.backends.selection import resolve
from metalwgsl.errors import DispatchError, InitError
from metalwgsl.host.fields import Field
from metalwgsl.kernel.grids import GridArgument, Workgroups
from metalwgsl.kernel.kernel import Kernel, definition_of
from metalwgsl.kernel.module import Module, backend_of
from metalwgsl.runtime.backend import Backend
from metalwgsl.runtime.listening import refuse_while_capturing
from metalwgsl.testing.checking import portability
from metalwgsl.testing.checking.checks import Checks, Settings
from metalwgsl.testing.checking.comparison import Tolerance
from metalwgsl.testing.checking.passes import Passes
from metalwgsl.testing.checking.reference import Reference
from metalwgsl.testing.checking.search import Search
from metalwgsl.testing.checking.subject import OneLaunch, Subject
from metalwgsl.testing.inputs.callbacks import Callback
from metalwgsl.testing.inputs.distributions import Distribution
from metalwgsl.testing.inputs.example import Example
from metalwgsl.testing.inputs.formulas import Formula
from metalwgsl.testing.inputs.rules import InputSpace
from metalwgsl.testing.inputs.strategies import input_space, with_bound
from metalwgsl.testing.reporting.coverage import Coverage, coverage_of
from metalwgsl.testing.reporting.report import Report, Spelling
from metalwgsl.wgsl.info import is_stored


@dataclass(frozen=True)
class WorkgroupsFormula:
    """A grid whose formula counts workgroups, where a plain one counts threads."""

    text: str


class Trial:
    """It takes the arguments of `check_kernel`, and refuses a bad one before anything runs."""

    def __init__(
        self,
        kernel: Kernel | Module,
        reference: Callable[..., Any] | None,
        *,
        run: Callable[..., object] | None = None,
        inputs: object,
        sizes: Mapping[str, Any] | None,
        grid: object,
        distribution: Distribution,
        rtol: float | None,
        atol: float | None,
        backends: object,
        sanitize: bool,
        ignore: object,
        subgroup_sizes: object,
        repeatable: bool,
        allow_unwritten: bool | Iterable[str],
        max_examples: int | None,
        seed: int | None,
        timeout: float | None,
        spelling: Spelling | None = None,
    ) -> None:
        refuse_while_capturing("test a kernel")
        self._spelling = spelling or Spelling()
        if max_examples is None:
            max_examples = hypothesis.settings().max_examples
        self._max_examples = _whole("max_examples", max_examples, least=1)
        self.seed = _default_seed() if seed is None else _whole("seed", seed, least=0)
        subject: Subject
        if isinstance(kernel, Kernel):
            if run is not None:
                raise DispatchError("`run` is for a Module. Give a Kernel its `grid` instead.")
            self._space = space = input_space(kernel.info, with_bound(kernel, inputs), sizes, distribution)
            subject = OneLaunch(kernel, self._grid(kernel, grid))
        else:
            if not callable(run) or grid is not None or not inspect.signature(run).parameters:
                calls = ", ".join(f"m.{name}(n)" for name in kernel.entry_points)
                raise DispatchError(f"A Module takes `run` and no `grid`, as in run=lambda m, n: ({calls}).")
            subject = Passes(kernel, run)
            self._space = space = input_space(subject.info, with_bound(kernel, inputs), sizes, distribution)
        space.may_be_unwritten = _fields(space, allow_unwritten)
        default = 0.0 if space.distribution.exact else None
        settings = Settings(
            reference=None if reference is None else Reference(reference, space),
            tolerance=Tolerance(_amount("rtol", rtol, default), _amount("atol", atol, default)),
            sanitize=sanitize,
            ignored=parse_ignored(ignore, portability.KINDS),
            subgroup_sizes=_subgroup_sizes(subgroup_sizes),
            repeatable=repeatable,
            may_be_unwritten=space.may_be_unwritten,
            timeout=_amount("timeout", timeout, None),
        )
        self.name, self.backends = subject.name, _backends(kernel, backends)
        self._checks = Checks(subject, self.backends, settings)

    def run(self, progress: Callable[[str], None] = lambda status: None) -> Coverage:
        """What was tried, if every example passed. Raises KernelMismatch if one did not."""
        __tracebackhide__ = True
        search = Search(self._space, self._checks, self._max_examples, self.seed, progress)
        failure = search.run()
        if failure is None:
            self._checks.report_blind_spots()
            return coverage_of(search, self._space, self._checks, self._spelling)
        longest = {name: lengths[-1] for name, lengths in self._space.sizes.allowed.items()}
        raise Report(failure, self._checks, self._spelling, search.passed, self.seed, longest).mismatch()

    def _grid(self, kernel: Kernel, grid: Any) -> Callable[[Example], GridArgument]:
        space, info = self._space, kernel.info
        if isinstance(grid, str | WorkgroupsFormula):
            formula = Formula(grid if isinstance(grid, str) else grid.text)
            space.check_formula(formula)
            unit: Callable[[tuple[int, ...]], GridArgument] = tuple if isinstance(grid, str) else Workgroups
            return lambda example: unit(formula.counts(example.sizes, example.length_of))
        if callable(grid):
            callback = Callback(grid, "The function for the grid", space.parts, space.sizes.allowed)
            return lambda example: _returned(callback(example.look_up))
        if grid is not None:
            return lambda example: _returned(grid)
        if written := [
            part for part in space.parts.values() if part.binding.format and is_stored(part.binding)
        ]:
            return lambda example: written[0].lead(example.arrays[written[0]])[::-1]
        arrays = [name for name, binding in info.bindings.items() if binding.used and binding.runtime_sized]
        if info.workgroup_size[1:] != (1, 1) or not arrays:
            reason = f"its workgroup is {info.workgroup_size}" if arrays else "it has no runtime-sized array"
            raise DispatchError(
                f"The kernel `{info.entry_point}` needs an explicit grid, because {reason}. "
                f"Give the threads as numbers or sizes: {self._spelling.grid}."
            )
        return lambda example: max(map(example.length_of, arrays))


def _returned(grid: GridArgument) -> GridArgument:
    if grid is None:
        raise DispatchError(
            "The function for the grid returned None. Return the threads, or mw.Workgroups(n)."
        )
    return grid


def _default_seed() -> int:
    """Hypothesis's own profile for CI asks for the same examples on every run."""
    return 0 if hypothesis.settings().derandomize else secrets.randbelow(10**6)


def _whole(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"`{name}` is a whole number, {least} or more, but got {value!r:.80}.")
    return int(value)


def _amount(name: str, value: object, default: float | None) -> float | None:
    if value is None:
        return default
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"`{name}` is a finite number, zero or more, but got {value!r:.80}.")
    return float(value)


def _subgroup_sizes(given: object) -> list[int]:
    listed = SUBGROUP_SIZES if given is None else list(given) if isinstance(given, Iterable) else [given]
    if not listed or any(size not in SUBGROUP_SIZES for size in listed):
        raise ValueError(f"The subgroup sizes are one or more of {SUBGROUP_SIZES}, but got {given!r:.80}.")
    return [size for size in SUBGROUP_SIZES if size in listed]


def _fields(space: InputSpace, names: bool | Iterable[str]) -> frozenset[Field]:
    if isinstance(names, bool):
        names = list(space.parts) if names else []
    listed = [names] if isinstance(names, str) else names
    return frozenset(field for name in listed for field in space.parts.find(name).leaves)


def _backends(kernel: Kernel | Module, backends: Any) -> list[Backend]:
    if backends is None:
        return [resolve(definition_of(kernel).backend if isinstance(kernel, Kernel) else backend_of(kernel))]
    listed = backends if isinstance(backends, list | tuple) else [backends]
    if not listed:
        raise InitError("`backends` is empty, so the kernel would run nowhere. Name one, or leave it out.")
    return list(dict.fromkeys(map(resolve, listed)))
