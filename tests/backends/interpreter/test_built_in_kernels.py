"""Everything in shaders/ is clean under the sanitizer, and gives the same results there as on a driver."""

import functools
import re
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.backends.interpreter import InterpreterBackend
from metalwgsl.kernel.builtin import builtin_kernel
from metalwgsl.kernel.shader_folder import shader_folder
from metalwgsl.runtime.backend import device_of
from metalwgsl.wgsl.conformance.verdict import describe, find_lapses

SUBGROUP_SIZES = [4, 32, 64]
ENTRY_POINT = re.compile(r"@compute\b.*?\bfn (\w+)", re.DOTALL)
# Of the largest result. WGSL lets a driver approximate, and add in any order.
FLOAT_TOLERANCE = 1e-5


def integers(*shape, dtype=np.int32):
    return mw.asarray(np.random.default_rng(0).integers(-1000, 1000, shape).astype(dtype))


def floats(*shape):
    return mw.asarray(np.random.default_rng(0).normal(size=shape).astype(np.float32))


def run_directly(file, entry_point, output, inputs=(), **defines):
    """For a kernel whose output no public function returns. The grid has a workgroup to spare."""
    kernel = builtin_kernel(mw.init(), file, entry_point, **defines)
    shape = (300, *kernel.info.bindings[output].dtype.shape)
    arguments = {name: integers(*shape, dtype=np.uint32) for name in inputs}
    arguments[output] = mw.empty(shape, dtype=mw.uint32)
    kernel(600, **arguments)
    return arguments[output]


def through_a_texture(tensor):
    with mock.patch("metalwgsl.kernel.textures.rows._pays", return_value=True):
        return mw.asarray(mw.Texture(tensor.numpy()).numpy())


OPERATIONS = {
    "a texture of an odd width": lambda: through_a_texture(integers(5, 7, dtype=np.uint8)),
    "add": lambda: floats(7, 301) + floats(301),
    "add, transposed": lambda: integers(70, 45).T + integers(45, 70),
    "exp and log": lambda: mw.fuse(lambda x: mw.log(mw.exp(x) + 2))(floats(301)),
    "sin and remainder": lambda: mw.fuse(lambda x: mw.sin(x) + x % 3)(floats(301)),
    "floor_divide": lambda: integers(301) // -7,
    "rand": lambda: mw.rand((301,), seed=1),
    "rand, float64": lambda: mw.rand((301,), seed=1, dtype=mw.float64),
    "sum": lambda: mw.sum(integers(70_001)),
    "mean of rows": lambda: mw.mean(floats(5, 1031), axis=1),
    "argmax of columns": lambda: mw.argmax(integers(2100, 36), axis=0),
    "any": lambda: mw.any(integers(9, 37) > 980, axis=1),
    "softmax": lambda: mw.softmax(floats(3, 1028)),
    "softmax of a long row": lambda: mw.softmax(floats(33_001)),
    "matmul": lambda: floats(70, 36) @ floats(36, 68),
    "matmul by a vector": lambda: floats(9, 1100) @ floats(1100),
    "cumulative_sum": lambda: mw.cumulative_sum(integers(3, 2500), axis=1),
    "cumulative_sum of columns": lambda: mw.cumulative_sum(integers(2, 300, 3), axis=1),
    "sort of tiny rows": lambda: mw.sort(integers(70, 9)),
    "sort of short rows": lambda: mw.sort(floats(13, 100)),
    "argsort of a long row": lambda: mw.argsort(integers(2500)),
    "sort of 64-bit keys": lambda: mw.sort(integers(9, dtype=np.int64)),
    "take": lambda: mw.take(floats(1000, 3), integers(301), axis=0),
    "scramble": lambda: run_directly("bandwidth.wgsl", "scramble", "sink", WORKGROUP_SIZE=64),
    "copy": lambda: run_directly("bandwidth.wgsl", "copy", "sink", ["source"], WORKGROUP_SIZE=64),
    "poison": lambda: run_directly("reset_words.wgsl", "poison", "words"),
    "restore": lambda: run_directly("reset_words.wgsl", "restore", "words", ["original"]),
}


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
        if expected.dtype.kind == "f":
            tolerance = FLOAT_TOLERANCE * np.abs(expected).max()
            np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance, strict=True)
        else:
            np.testing.assert_array_equal(result, expected, strict=True)


def not_run(folder, programs):
    """The files in `folder` that no program includes, and the entry points that none of them is."""
    files = {path.resolve() for program in programs for path in program.source.files}
    entries = {(Path(program.source.name).resolve(), program.info.entry_point) for program in programs}
    missing = []
    for path in sorted(folder.resolve().rglob("*.wgsl")):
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
    assert {"sort/rank.wgsl", "reduce/rows.wgsl", "reduce/rows.wgsl:reduce_rows"} <= set(missing)
