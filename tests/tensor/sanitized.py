"""Running tensor operations under the sanitizer."""

import functools
from contextlib import contextmanager

import metalwgsl as mw


@functools.cache
def _backend(subgroup_size):
    from metalwgsl.backends.interpreter import InterpreterBackend

    return InterpreterBackend(subgroup_size=subgroup_size, sanitize=True)


@contextmanager
def sanitized(subgroup_size=32):
    """Make a sanitizing interpreter the default in the block, and fail on any finding."""
    gpu = _backend(subgroup_size)
    gpu.take_findings()
    with mw.use(gpu):
        yield gpu
    assert [str(finding) for finding in gpu.take_findings()] == []
