"""Detecting the software adapters that silently cut long loops short, as Mesa 22 does."""

from __future__ import annotations

import contextvars
import functools

import numpy as np

from metalwgsl.backends.base import Backend
from metalwgsl.wgsl.preprocess import preprocess
from metalwgsl.wgsl.program import Program, analyze

# Mesa counts its own loops too, so kernels somewhat under its cap of 65,535 are at risk.
SAFE_PASSES = 32768
PROBE_SIDE = 300
PROBE = """
@group(0) @binding(0) var<storage, read_write> count: u32;
@compute @workgroup_size(1)
fn main() {
    let side = count;
    var passes = 0u;
    for (var i = 0u; i < side; i++) { for (var j = 0u; j < side; j++) { passes += 1u; } }
    count = passes;
}
"""


def loop_cap_caveat(backend: Backend, program: Program) -> str | None:
    capabilities = backend.capabilities
    if capabilities.device_type != "software":
        return None
    if program.loop_passes is not None and program.loop_passes <= SAFE_PASSES:
        return None
    # A fresh context keeps the probe out of the caller's capture or timer.
    if not contextvars.Context().run(caps_loops, backend):
        return None
    return (
        f"{capabilities.adapter} ({capabilities.driver}) silently ends an invocation's loops after about "
        f"65,535 passes in all. If the loops of `{program.info.entry_point}` run longer, its results will be "
        "wrong. Use a GPU or a newer Mesa for such work."
    )


@functools.cache
def caps_loops(backend: Backend) -> bool:
    count = backend.create_buffer(np.uint32([PROBE_SIDE]))
    backend.dispatch(backend._pipeline(analyze(preprocess(PROBE)), trusted=True), [count], 1)
    return bool(backend.read_buffer(count)[0] != PROBE_SIDE**2)
