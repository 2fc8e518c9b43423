"""The checks, by name. One that passes returns what it measured, if anything, and one that fails raises."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import metalwgsl as mw
from metalwgsl.cli.doctor.samples import SAMPLES, Sample
from metalwgsl.cli.doctor.traps import run_trap, stated_result, trap_files
from metalwgsl.runtime.backend import Backend

Check = Callable[[Backend], dict[str, float] | None]

TIMED_LAUNCHES = 200
BANDWIDTH_BYTES = {"discrete": 256 << 20, "integrated": 64 << 20}
OTHER_BANDWIDTH_BYTES = 4 << 20
_COUNT = """
@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
override SIZE = 1;
@compute @workgroup_size(SIZE) fn main() { atomicAdd(&count, 1u); }
"""


class WrongResult(Exception):
    """The adapter computed something else."""


class Lacking(Exception):
    """The adapter lacks a feature that the check needs, which is no fault."""


def all_checks() -> dict[str, Check]:
    return {
        "launch: the largest workgroup": _largest_workgroup,
        "launch: more than 65,535 workgroups": partial(_counts, workgroups=70_000, size=1),
        **{f"trap: {trap.stem.replace('_', ' ')}": partial(_trap, trap) for trap in trap_files()},
        **{f"built-in: {name}": partial(_sample, sample) for name, sample in SAMPLES.items()},
        "speed: launch time": _launch_time,
        "speed: bandwidth": _bandwidth,
    }


def _require(gpu: Backend, features: set[str]) -> None:
    if missing := features - gpu.capabilities.features:
        raise Lacking(f"needs {', '.join(sorted(missing))}")


def _trap(trap: Path, gpu: Backend) -> None:
    _require(gpu, set(mw.reflect(trap).features))
    found, interpreted = run_trap(trap, gpu), run_trap(trap, mw.init("interpreter"))
    if not found == interpreted == stated_result(trap):
        raise WrongResult(f"gives {found}, the interpreter {interpreted}, and WGSL {stated_result(trap)}")


def _sample(sample: Sample, gpu: Backend) -> None:
    _require(gpu, {sample.feature} if sample.feature else set())
    with np.errstate(all="ignore"):
        expected = np.asarray(sample.compute(np, sample.data))
    with mw.use(gpu):
        found = sample.compute(mw, mw.asarray(sample.data)).numpy()
    if found.shape != expected.shape:
        raise WrongResult(f"gives the shape {found.shape}, and NumPy {expected.shape}")
    scale = np.abs(expected[np.isfinite(expected)]).max() if expected.dtype.kind in "fc" else 0
    wrong = ~np.isclose(found, expected, rtol=0, atol=sample.tolerance * scale, equal_nan=True)
    if wrong.any():
        first = f"{found[wrong][0]} for {expected[wrong][0]}"
        raise WrongResult(f"{wrong.sum():,} of {wrong.size:,} results differ from NumPy's, first {first}")


def _counts(gpu: Backend, workgroups: int, size: int) -> None:
    count = np.zeros((), np.uint32)
    mw.Kernel(_COUNT, overrides={"SIZE": size}, backend=gpu)(mw.Workgroups(workgroups), count=count)
    if count != workgroups * size:
        raise WrongResult(f"{int(count):,} of {workgroups * size:,} invocations ran")


def _largest_workgroup(gpu: Backend) -> None:
    limits = gpu.capabilities.limits
    _counts(gpu, 3, min(limits.max_workgroup_invocations, limits.max_workgroup_size[0]))


def _launch_time(gpu: Backend) -> dict[str, float]:
    kernel, count = mw.Kernel(_COUNT, backend=gpu), gpu.create_buffer(np.zeros(1, np.uint32))
    kernel(1, count=count)
    gpu.read_buffer(count)
    start = time.perf_counter()
    for _ in range(TIMED_LAUNCHES):
        kernel(1, count=count)
    ran = int(gpu.read_buffer(count)[0]) - 1
    seconds = time.perf_counter() - start
    if ran != TIMED_LAUNCHES:
        raise WrongResult(f"{ran} of {TIMED_LAUNCHES} launches ran")
    return {"launch_seconds": seconds / TIMED_LAUNCHES}


def _bandwidth(gpu: Backend) -> dict[str, float]:
    nbytes = BANDWIDTH_BYTES.get(gpu.capabilities.device_type or "", OTHER_BANDWIDTH_BYTES)
    return {"bytes_per_second": mw.measure_bandwidth(nbytes, backend=gpu)}
