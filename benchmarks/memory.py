"""Memory use over 100,000 launches, each with a new parameter, some with new buffers. Linux only."""

import resource
from pathlib import Path

import numpy as np

import metalwgsl as mw

ACCUMULATE = """
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> total: array<u32>;
@group(0) @binding(2) var<uniform> step: u32;

@compute @workgroup_size(1)
fn main() { total[0] += x[0] * step; }
"""
LAUNCHES = 100_000


def resident_mebibytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


gpu = mw.init("wgpu")
print(gpu)
kernel = mw.Kernel(ACCUMULATE)
total = kernel.buffer("total", [0])
for step in range(1, LAUNCHES + 1):
    if step % 10 == 1:  # Ever new lengths, so that the caches overflow.
        x = gpu.create_buffer(np.ones(step // 10 + 1, np.uint32))
    kernel(1, x=x, total=total, step=step)
    if step % 20_000 == 0:
        print(f"after {step:>7,} launches: {resident_mebibytes():.1f} MiB")
assert gpu.read_buffer(total)[0] == sum(range(LAUNCHES + 1)) % 2**32
