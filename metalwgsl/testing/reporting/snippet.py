"""A script that shows a failure with neither the harness nor the reference, and passes once it is mended."""

from __future__ import annotations

import textwrap
from pathlib import Path

from metalwgsl.kernel.grids import GridArgument, Workgroups
from metalwgsl.kernel.kernel import Kernel, definition_of
from metalwgsl.runtime.backend import Backend
from metalwgsl.runtime.grid import as_grid
from metalwgsl.testing.checking.checks import Checks
from metalwgsl.testing.checking.machines import Machine
from metalwgsl.testing.checking.problems import Difference, Failure, Fault, Findings, Problem
from metalwgsl.testing.checking.subject import OneLaunch
from metalwgsl.testing.reporting.literals import assignments, number_literal

REPEATS = 100

_MODULE_CALLS = {"base64": "base64.b64decode(", "copy": "copy.deepcopy(", "zlib": "zlib.decompress("}


def snippet_for(failure: Failure, checks: Checks) -> str:
    problem, subject = failure.problems[0], checks.subject
    assert isinstance(subject, OneLaunch)
    data = [
        line
        for name, value in failure.example.values().items()
        for line in assignments(f'inputs["{name}"]', value)
    ]
    test = _test(problem, checks, subject.kernel, grid_literal(subject.grid(failure.example)))
    body = [f"kernel = {_kernel(subject.kernel, _opening_for(problem, checks))}", "inputs = {}", *data, *test]
    modules = [name for name, call in _MODULE_CALLS.items() if any(call in line for line in data + test)]
    imports = [*(f"import {name}" for name in modules), "import numpy as np", "import metalwgsl as mw"]
    if "sanitize(" in test[0]:
        imports.append("from metalwgsl.testing import sanitize")
    return "\n".join([*imports, "", *body]) + "\n"


def grid_literal(grid: GridArgument) -> str:
    counts = [grid.x, grid.y, grid.z] if isinstance(grid, Workgroups) else list(as_grid(grid, "threads"))
    while len(counts) > 1 and counts[-1] == 1:
        counts.pop()
    listed = ", ".join(map(str, counts))
    if isinstance(grid, Workgroups):
        return f"mw.Workgroups({listed})"
    return f"({listed})" if len(counts) > 1 else listed


def _test(problem: Problem, checks: Checks, kernel: Kernel, grid: str) -> list[str]:
    if isinstance(problem, Fault) and problem.backend is not None:
        stored = [name for name, each in kernel.info.bindings.items() if each.space == "storage"]
        return [
            f"inputs |= {{name: kernel.buffer(name, inputs[name]) for name in {stored}}}",
            f"kernel({grid}, **inputs)",
            f"{_opening(problem.backend)}.synchronize(timeout={checks.settings.timeout})",
        ]
    if not isinstance(problem, Difference):
        ignore = f", {list(map(str, checks.settings.ignored))}" if checks.settings.ignored else ""
        return [
            f"findings = sanitize(kernel, {grid}{ignore}, **inputs)",
            'assert not findings, "\\n".join(map(str, findings))',
        ]
    field = "".join(f'["{name}"]' for name in problem.field.path)
    number = field + (str(list(problem.index)) if problem.index else "")
    run = f"kernel({grid}, **inputs)"
    if problem.kind == "repeat":
        return [
            f"runs = [copy.deepcopy(inputs) for _ in range({REPEATS})]",
            "for inputs in runs:",
            f"    {run}",
            f"    np.testing.assert_array_equal(inputs{field}, runs[0]{field})",
        ]
    if problem.kind == "unwritten":
        return [
            f"inputs{number}{'' if problem.index else '[...]'} = 777",
            run,
            f'assert inputs{number} != 777, "not written"',
        ]
    before, expected = [], number_literal(problem.first(problem.expected))
    if problem.kind == "backends" or checks.settings.reference is None:
        lockstep = problem.machine and _interpreter(Machine(problem.machine.subgroup_size))
        other = _kernel(kernel, lockstep or _opening(checks.backends[0]))
        before, expected = ["first = copy.deepcopy(inputs)", f"{other}({grid}, **first)"], f"first{number}"
    elif problem.field.dtype.kind == "f":
        expected = f"np.{problem.field.dtype.name}({expected})"
    if allowed := problem.first(problem.allowed):
        return [
            *before,
            run,
            f"np.testing.assert_allclose(inputs{number}, {expected}, rtol=0, atol={allowed:.4g})",
        ]
    return [*before, run, f"np.testing.assert_array_equal(inputs{number}, {expected})"]


def _kernel(kernel: Kernel, backend: str) -> str:
    definition = definition_of(kernel)
    if definition.path is not None and definition.path.is_file():
        call = f"mw.load({str(definition.path.resolve())!r}"
    else:
        call = f"mw.Kernel({_text(definition.text)}"
    options = {
        "overrides": dict(definition.program.overrides),
        "defines": {name: _plain(value) for name, value in definition.defines.items()},
        "include_dirs": [str(Path(folder).resolve()) for folder in definition.include_dirs],
        "prelude": [str(file.resolve() if file.is_file() else file) for file in definition.prelude],
        "debug": definition.debug,
    }
    given = "".join(f", {name}={value!r}" for name, value in options.items() if value)
    return f"{call}, {kernel.info.entry_point!r}{given}, backend={backend})"


def _plain(value: object) -> object:
    return value if type(value) in (bool, int, float, str, type(None)) else str(value)


def _text(source: str) -> str:
    if "\\" in source or '"""' in source or source.endswith('"') or "\r" in source:
        return repr(source)
    return f'"""{textwrap.dedent(source)}"""'


def _opening_for(problem: Problem, checks: Checks) -> str:
    if not isinstance(problem, Fault) and problem.machine is not None:
        return _interpreter(problem.machine)
    return _opening((None if isinstance(problem, Findings) else problem.backend) or checks.backends[0])


def _interpreter(machine: Machine) -> str:
    return f"mw.init('interpreter', {machine.adapter.partition(', ')[2]!r})"


def _opening(backend: Backend) -> str:
    capabilities = backend.capabilities
    name = f"{capabilities.adapter}, {capabilities.api}" if backend.name == "wgpu" else capabilities.adapter
    return f"mw.init({backend.name!r}, {name!r})"
