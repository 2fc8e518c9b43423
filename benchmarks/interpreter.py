"""The interpreter's and the sanitizer's speed beside NumPy's, and how time and memory grow with the grid."""

import time
import tracemalloc

import numpy as np

import metalwgsl as mw
from metalwgsl.testing import sanitize

ROUNDS = 5
SAXPY_ELEMENTS = 10**6
REDUCTION_ELEMENTS = 65_536
GROWING_COUNTS = 10**5, 10**6, 10**7
WORKGROUP_SIZE = 256

SAXPY = """
@group(0) @binding(0) var<uniform> a: f32;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(SIZE)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&y) { y[id.x] = a * x[id.x] + y[id.x]; }
}
"""
REDUCTION = """
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> sums: array<f32>;
var<workgroup> tile: array<f32, SIZE>;

@compute @workgroup_size(SIZE)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    tile[lane] = x[id.x];
    for (var stride = u32(SIZE) / 2; stride > 0; stride /= 2) {
        workgroupBarrier();
        if lane < stride { tile[lane] += tile[lane + stride]; }
    }
    if lane == 0 { sums[id.x / SIZE] = tile[0]; }
}
"""


def median_seconds(work):
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def peak_bytes(work):
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def report(name, work, peer, target):
    seconds = median_seconds(work)
    verdict = "met" if seconds <= target else "MISSED"
    row = f"{name:<38} {seconds:7.3f} s   target {target:4.2f} s {verdict:<6}"
    print(f"{row}   NumPy {median_seconds(peer):.5f} s")


def numbers(count):
    """Small integers, so that every result is exact."""
    return np.random.default_rng(0).integers(0, 100, count).astype(np.float32)


def require_clean(findings):
    assert findings == [], findings


def saxpy_speed(kernel):
    x, y = numbers(SAXPY_ELEMENTS), np.zeros(SAXPY_ELEMENTS, np.float32)
    report("saxpy, 10^6", lambda: kernel(a=2, x=x, y=y), lambda: 2 * x + y, 0.25)
    np.testing.assert_array_equal(y, 2 * ROUNDS * x)
    report(
        "saxpy, 10^6, sanitized", lambda: require_clean(sanitize(kernel, a=2, x=x, y=y)), lambda: 2 * x + y, 1
    )


def reduction_speed(kernel):
    x = numbers(REDUCTION_ELEMENTS)
    rows = x.reshape(-1, WORKGROUP_SIZE)
    sums = np.zeros(len(rows), np.float32)
    kernel(x=x, sums=sums)
    np.testing.assert_array_equal(sums, rows.sum(axis=1))
    report(
        "barrier reduction, 65,536, sanitized",
        lambda: require_clean(sanitize(kernel, x=x, sums=sums)),
        lambda: rows.sum(axis=1),
        1,
    )


def growth(gpu, kernel, count):
    x, y = gpu.create_buffer(numbers(count)), gpu.create_buffer(np.zeros(count, np.float32))

    def launch():
        kernel(a=2, x=x, y=y)
        gpu.synchronize()

    seconds = median_seconds(launch)
    peak = peak_bytes(launch)
    np.testing.assert_array_equal(gpu.read_buffer(y), 2 * (ROUNDS + 1) * numbers(count))
    print(
        f"saxpy, {count:>10,} on buffers {seconds / count * 1e9:7.1f} ns an element"
        f"   {peak / 2**20:5.2f} MiB beyond them"
    )


def sanitized_growth(kernel, count):
    x, y = numbers(count), np.zeros(count, np.float32)

    def launch():
        require_clean(sanitize(kernel, a=2, x=x, y=y))

    seconds = median_seconds(launch)
    print(
        f"saxpy, {count:>10,}, sanitized {seconds / count * 1e9:7.1f} ns an element"
        f"   {peak_bytes(launch) / count:5.1f} bytes an element, with copies and shadow state"
    )


def main():
    gpu = mw.init("interpreter")
    print(gpu.capabilities.adapter, gpu.capabilities.driver, sep=", ")
    saxpy, reduction = (
        mw.Kernel(text, defines={"SIZE": WORKGROUP_SIZE}, backend=gpu) for text in (SAXPY, REDUCTION)
    )
    saxpy_speed(saxpy)
    reduction_speed(reduction)
    for count in GROWING_COUNTS:
        growth(gpu, saxpy, count)
    for count in GROWING_COUNTS:
        sanitized_growth(saxpy, count)


if __name__ == "__main__":
    main()
