"""A script that shows a failure with neither the harness nor the reference, and passes once it is mended."""

from __future__ import annotations

from metalwgsl.backends.interpreter.backend import InterpreterBackend
from metalwgsl.runtime.backend import Backend
from metalwgsl.testing.checking import portability
from metalwgsl.testing.checking.checks import Checks
from metalwgsl.testing.checking.machines import Machine
from metalwgsl.testing.checking.passes import Passes
from metalwgsl.testing.checking.problems import Difference, Failure, Fault, Findings, Problem
from metalwgsl.testing.checking.subject import OneLaunch
from metalwgsl.testing.inputs.distributions import another_value
from metalwgsl.testing.reporting.launches import KernelLines, ModuleLines
from metalwgsl.testing.reporting.literals import assignments, number_literal

REPEATS = 100

_IMPORTS = {
    "base64.b64decode(": "import base64",
    "copy.deepcopy(": "import copy",
    "pathlib.Path(": "import pathlib",
    "zlib.decompress(": "import zlib",
    "np.": "import numpy as np",
    "mw.": "import metalwgsl as mw",
    "findings = sanitize(": "from metalwgsl.testing import sanitize",
}


def snippet_for(failure: Failure, checks: Checks) -> str:
    problem, lines = failure.problems[0], _lines_for(failure, checks)
    values = failure.example.values()
    body = [
        *lines.definitions,
        f"{lines.variable} = {lines.load(_opening_for(problem, checks))}",
        "inputs = {}",
        *(line for name, value in values.items() for line in assignments(f'inputs["{name}"]', value)),
        *_test(problem, checks, lines),
    ]
    text = "\n".join(body).strip("\n")
    imports = "\n".join(line for use, line in _IMPORTS.items() if use in text)
    return f"{imports}\n\n{text}\n"


def _lines_for(failure: Failure, checks: Checks) -> KernelLines | ModuleLines:
    subject, problem = checks.subject, failure.problems[0]
    if isinstance(subject, OneLaunch):
        return KernelLines(subject, failure.example)
    assert isinstance(subject, Passes)
    machine = (None if isinstance(problem, Fault) else problem.machine) or checks.machines.usual
    backend = InterpreterBackend(subgroup_size=machine.subgroup_size, sanitize=True)  # It ends any loop.
    return ModuleLines(subject, failure.example, backend, checks.settings.timeout)


def _test(problem: Problem, checks: Checks, lines: KernelLines | ModuleLines) -> list[str]:
    if isinstance(problem, Fault) and problem.backend is not None:
        wait = f"{_opening(problem.backend)}.synchronize(timeout={checks.settings.timeout})"
        return [*lines.launch_only(), wait]
    if not isinstance(problem, Difference):
        ignore = [str(each) for each in checks.settings.ignored if each.kind not in portability.KINDS]
        return [*lines.sanitize(ignore), 'assert not findings, "\\n".join(map(str, findings))']
    field = "".join(f'["{name}"]' for name in problem.field.path)
    number = field + (str(list(problem.index)) if problem.index else "")
    run = lines.run(lines.variable, "inputs")
    if problem.kind == "repeat":
        return [
            f"runs = [copy.deepcopy(inputs) for _ in range({REPEATS})]",
            "for inputs in runs:",
            f"    {run}",
            f"    np.testing.assert_array_equal(inputs{field}, runs[0]{field})",
        ]
    if problem.kind == "unwritten":
        other = number_literal(problem.first(another_value(problem.field, problem.actual)))
        return [
            f"inputs{number}{'' if problem.index else '[...]'} = before = np.{problem.field.dtype}({other})",
            run,
            f'assert inputs{number} != before, "not written"',
        ]
    before, expected = [], number_literal(problem.first(problem.expected))
    if problem.kind == "backends" or checks.settings.reference is None:
        lockstep = problem.machine and _interpreter(Machine(problem.machine.subgroup_size))
        other = lines.load(lockstep or _opening(checks.backends[0]))
        before, expected = ["first = copy.deepcopy(inputs)", lines.run(other, "first")], f"first{number}"
    elif problem.field.dtype.kind == "f":
        expected = f"np.{problem.field.dtype.name}({expected})"
    if allowed := problem.first(problem.allowed):
        return [
            *before,
            run,
            f"np.testing.assert_allclose(inputs{number}, {expected}, rtol=0, atol={allowed:.4g})",
        ]
    return [*before, run, f"np.testing.assert_array_equal(inputs{number}, {expected})"]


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
