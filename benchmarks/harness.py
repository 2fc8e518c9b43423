"""How long `check_kernel` takes to pass an elementwise kernel, and to catch and shrink a wrong one.

The target is 100 examples in under 2 s. The peer is the test that one would write by hand: plain
Hypothesis with its NumPy strategy, and no sanitizer, no second run and no long inputs.
"""

import statistics
import time
from functools import partial

import numpy as np
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import metalwgsl as mw
from metalwgsl.testing import KernelMismatch, check_kernel

DOUBLE = """
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&y) { y[id.x] = 2 * x[id.x]; }
}
"""
EXAMPLES = 100
ROUNDS = 5

# No run starts from a saved failure.
settings.register_profile("benchmark", max_examples=EXAMPLES, database=None)
settings.load_profile("benchmark")


def passing(round_):
    lengths = []

    def reference(x):
        lengths.append(len(x))
        return {"y": x * 2}

    check_kernel(mw.Kernel(DOUBLE), reference, seed=round_)
    assert len(lengths) == EXAMPLES
    assert max(lengths) > 2**16


def failing(period, round_):
    wrong = mw.Kernel(DOUBLE.replace("x[id.x]", f"x[id.x % {period}]"))
    shortest = None
    try:
        check_kernel(wrong, lambda x: {"y": x * 2}, seed=round_)
    except KernelMismatch as mismatch:
        shortest = len(mismatch.inputs["x"])
    assert shortest == period + 1


def by_hand(round_):
    kernel = mw.Kernel(DOUBLE)

    @seed(round_)
    @settings(deadline=None, suppress_health_check=list(HealthCheck))
    @given(arrays(np.float32, st.integers(1, 1025), elements=st.floats(-100, 100, width=32)))
    def doubles(x):
        y = np.empty_like(x)
        kernel(x=x, y=y)
        np.testing.assert_allclose(y, x * 2, atol=1e-30)

    doubles()


def timed(work, round_):
    start, cpu_start = time.perf_counter(), time.process_time()
    work(round_)
    return time.perf_counter() - start, time.process_time() - cpu_start


print(mw.init())
for name, work in {
    f"check_kernel, {EXAMPLES} examples": passing,
    "check_kernel, shrinking a bug to 257": partial(failing, 256),
    "check_kernel, shrinking a bug to 65,537": partial(failing, 65_536),
    f"Hypothesis by hand, {EXAMPLES} examples": by_hand,
}.items():
    wall, cpu = zip(*(timed(work, round_) for round_ in range(ROUNDS)), strict=True)
    median, median_cpu = statistics.median(wall), statistics.median(cpu)
    print(f"{name:<40} first {wall[0]:5.2f} s   median {median:5.2f} s   CPU {median_cpu:5.2f} s")
