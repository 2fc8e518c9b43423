"""Tiny kernels that measure what wgpu does not report. Each runs once, when its answer is first needed."""

from __future__ import annotations

import contextvars
import dataclasses
import functools
from typing import Any

import numpy as np

from metalwgsl.backends.wgpu.adapters import Adapter
from metalwgsl.pickling import restored_by
from metalwgsl.runtime.backend import Backend, device_of
from metalwgsl.runtime.capabilities import Capabilities
from metalwgsl.runtime.commands import WORD_BYTES, Read
from metalwgsl.runtime.launcher import Launcher
from metalwgsl.runtime.memory import uploaded
from metalwgsl.runtime.pipeline import pipeline_for
from metalwgsl.wgsl.preprocess.preprocessor import preprocess
from metalwgsl.wgsl.reflect.program import Program, analyze

# Mesa counts its own loops too, so kernels somewhat under its cap of 65,535 are at risk.
SAFE_PASSES = 32768
LOOP_SIDE = 300
LOOP_PROBE = """
@group(0) @binding(0) var<storage, read_write> word: u32;
@compute @workgroup_size(1)
fn main() {
    let side = word;
    var passes = 0u;
    for (var i = 0u; i < side; i++) { for (var j = 0u; j < side; j++) { passes += 1u; } }
    word = passes;
}
"""
SUBGROUP_PROBE = """
@group(0) @binding(0) var<storage, read_write> word: atomic<u32>;
@compute @workgroup_size(128)
fn main(@builtin(subgroup_size) size: u32) { atomicStore(&word, size); }
"""
# NVIDIA, Apple and Mesa's software adapter. Others choose a size for each kernel, so a probe proves nothing.
VENDORS_WITH_ONE_SUBGROUP_SIZE = (0x10DE, 0x106B, 0x10005)


class ProbedCapabilities(Capabilities):
    """Measures `subgroup_size` when it is read, which keeps a compile out of every program's start."""

    _backend: Backend | None = None
    _given_size: int | None = None

    @classmethod
    def of(cls, backend: Backend, adapter: Adapter) -> Capabilities:
        capabilities = cls(**vars(adapter.capabilities))
        one_size = adapter.public.info["vendor_id"] in VENDORS_WITH_ONE_SUBGROUP_SIZE
        if "subgroups" in capabilities.features and (one_size or capabilities.adapter.startswith("Apple")):
            capabilities._backend = backend
        return capabilities

    @property
    def subgroup_size(self) -> int | None:
        if self._backend is None:
            return self._given_size
        return _probe(self._backend, SUBGROUP_PROBE, 0)

    @subgroup_size.setter
    def subgroup_size(self, size: int | None) -> None:
        self._given_size = size

    def __reduce__(self) -> tuple[Any, ...]:
        state = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return *restored_by("Capabilities"), state


def loop_cap_caveat(backend: Backend, program: Program) -> str | None:
    """A warning if the adapter silently cuts long loops short, as Mesa 22 does, and these may be long."""
    capabilities = backend.capabilities
    if capabilities.device_type != "software":
        return None
    if program.loop_passes is not None and program.loop_passes <= SAFE_PASSES:
        return None
    if _probe(backend, LOOP_PROBE, LOOP_SIDE) == LOOP_SIDE**2:
        return None
    return (
        f"{capabilities.adapter} ({capabilities.driver}) silently ends an invocation's loops after about "
        f"65,535 passes in all. If the loops of `{program.info.entry_point}` run longer, its results will be "
        "wrong. Use a GPU or a newer Mesa for such work. This is said once, and holds for other kernels too."
    )


@functools.cache
def _probe(backend: Backend, source: str, start: int) -> int:
    def run() -> int:
        device, word = device_of(backend), np.array([start], np.uint32)
        memory = uploaded(device, word.view(np.uint8))
        launcher = Launcher(pipeline_for(device, analyze(preprocess(source)), trusted=True))
        launcher([memory], ((0, WORD_BYTES),), (1, 1, 1), [])
        device.enqueue(Read(memory.live_block(), 0, word.view(np.uint8)))  # It leaves pending work alone.
        return int(word[0])

    return contextvars.Context().run(run)  # A fresh context keeps it out of the caller's capture or timer.
