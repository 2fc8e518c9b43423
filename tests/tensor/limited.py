"""Sanitizing interpreters that pose as GPUs with given limits, so that the plans for those are run."""

import dataclasses
import functools
from contextlib import contextmanager

import metalwgsl as mw
from metalwgsl.backends.interpreter import InterpreterBackend
from metalwgsl.tensor.scheduling.schedule import Schedule

WEBGPU_DEFAULTS = mw.Limits()
LARGE_WORKGROUP_MEMORY = mw.Limits(max_workgroup_memory=48 << 10)
SMALL_BINDINGS = mw.Limits(max_storage_binding_size=40_000)


def gpu_schedule():
    """An empty Schedule for a GPU with WebGPU's default limits, but room for any buffer."""
    return Schedule(
        mw.Capabilities("a GPU", "none", mw.Limits(max_buffer_size=1 << 40), frozenset(), "discrete")
    )


@functools.cache
def _backend(limits):
    gpu = InterpreterBackend(subgroup_size=None, sanitize=True)
    gpu.capabilities = dataclasses.replace(gpu.capabilities, limits=limits, device_type="discrete")
    return gpu


@contextmanager
def limited(limits):
    """Make it the default in the block, and fail on any finding."""
    gpu = _backend(limits)
    gpu.take_findings()
    with mw.use(gpu):
        yield gpu
    assert [str(finding) for finding in gpu.take_findings()] == []


def without_features(sanitize=False):
    """An interpreter with no optional feature."""
    backend = InterpreterBackend(subgroup_size=None, sanitize=sanitize)
    backend.capabilities = dataclasses.replace(backend.capabilities, features=frozenset())
    return backend
