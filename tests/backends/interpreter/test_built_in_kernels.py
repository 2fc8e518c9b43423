"""Every built-in kernel is clean under the sanitizer, and gives the same results there as on a driver."""

import functools
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.backends.interpreter import InterpreterBackend
from metalwgsl.cli.doctor.traps import trap_files
from metalwgsl.kernel.shader_folder import shader_folder
from metalwgsl.runtime.backend import device_of
from metalwgsl.wgsl.conformance.verdict import describe, find_lapses
from tests.built_in_operations import OPERATIONS, assert_agrees

SUBGROUP_SIZES = [4, 32, 64]
ENTRY_POINT = re.compile(r"@compute\b.*?\bfn (\w+)", re.DOTALL)


class RecordingSanitizer(InterpreterBackend):
    def __init__(self, subgroup_size):
        super().__init__(subgroup_size=subgroup_size, sanitize=True)
        self.programs = set()
        driver = device_of(self).driver
        run = driver._run

        def record_and_run(executable, *arguments):
            self.programs.add(executable.program)
            run(executable, *arguments)

        driver._run = record_and_run


class Run(NamedTuple):
    result: np.ndarray
    findings: list
    programs: set


@functools.cache
def interpreted(name, subgroup_size):
    with mw.use(RecordingSanitizer(subgroup_size)) as gpu:
        return Run(OPERATIONS[name]().numpy(), gpu.take_findings(), gpu.programs)


@pytest.mark.parametrize("name", OPERATIONS)
def test_it_is_clean_and_matches_the_driver_at_every_subgroup_size(native, name):
    expected = OPERATIONS[name]().numpy()
    assert expected.any()
    for subgroup_size in SUBGROUP_SIZES:
        result, findings, _ = interpreted(name, subgroup_size)
        assert list(map(str, findings)) == []
        assert_agrees(result, expected)


def not_run(folder, programs):
    """The files in `folder` that no program includes, and the entry points that none of them is."""
    files = {path.resolve() for program in programs for path in program.source.files}
    entries = {(Path(program.source.name).resolve(), program.info.entry_point) for program in programs}
    files |= {path for path, _ in entries}
    missing = []
    for path in sorted(set(folder.resolve().rglob("*.wgsl")) - {trap.resolve() for trap in trap_files()}):
        name = path.relative_to(folder.resolve()).as_posix()
        missing += [name] * (path not in files)
        missing += [
            f"{name}:{entry}"
            for entry in ENTRY_POINT.findall(path.read_text())
            if (path, entry) not in entries
        ]
    return missing


@pytest.mark.parametrize("subgroup_size", SUBGROUP_SIZES)
def test_the_operations_run_every_file_and_entry_point(subgroup_size):
    programs = {program for name in OPERATIONS for program in interpreted(name, subgroup_size).programs}
    assert not_run(shader_folder(), programs) == [], "Add an operation that runs these to OPERATIONS."


@pytest.mark.parametrize("subgroup_size", SUBGROUP_SIZES)
def test_a_browser_would_accept_them(subgroup_size):
    programs = {program for name in OPERATIONS for program in interpreted(name, subgroup_size).programs}
    found = {
        describe(program.source, lapse)
        for program in programs
        for lapse in find_lapses(program.semantics, program.declarations, program.nodes)
    }
    assert sorted(found) == []


def test_a_file_or_an_entry_point_that_nothing_runs_is_noticed():
    missing = not_run(shader_folder(), interpreted("poison", 32).programs)
    assert [name for name in missing if name.startswith("reset_words")] == ["reset_words.wgsl:restore"]
    assert {"sort/rank.wgsl", "scan/rows.wgsl", "indexing/search.wgsl:bisect"} <= set(missing)
