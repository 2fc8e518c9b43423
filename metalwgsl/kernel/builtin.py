"""Compiling the shaders that ship with the package."""

from __future__ import annotations

import functools
from collections.abc import Hashable

from metalwgsl.kernel.definition import define
from metalwgsl.kernel.kernel import Kernel, definition_of, kernel_of
from metalwgsl.kernel.shader_folder import shader_folder
from metalwgsl.runtime.backend import Backend
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.pipeline import DevicePipeline

MAX_CACHED_KERNELS = 1024


@functools.lru_cache(MAX_CACHED_KERNELS, typed=True)
def builtin_kernel(
    backend: Backend, file: str, entry_point: str | None = None, **defines: Hashable
) -> Kernel:
    """A built-in kernel, with no bounds checks, and with workgroup memory that does not start at zero."""
    path = shader_folder() / file
    text = path.read_text("utf-8")
    definition = define(text, path, entry_point, None, defines, [shader_folder()], trusted=True)
    definition.compile_on(backend)
    return kernel_of(definition)


def builtin_pipeline(
    device: Device, file: str, entry_point: str | None = None, **defines: Hashable
) -> DevicePipeline:
    return definition_of(builtin_kernel(device.backend, file, entry_point, **defines)).pipeline_on(device)
