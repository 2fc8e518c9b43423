"""Finding and compiling the shaders that ship with the package."""

from __future__ import annotations

import functools
from collections.abc import Hashable
from pathlib import Path

from metalwgsl.kernel.kernel import Kernel
from metalwgsl.runtime.base import Backend

MAX_CACHED_KERNELS = 1024


@functools.cache
def shader_folder() -> Path:
    """`shaders/` is inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    installed = package / "_shaders"
    return installed if installed.is_dir() else package.parent / "shaders"


@functools.lru_cache(MAX_CACHED_KERNELS, typed=True)
def builtin_kernel(
    backend: Backend, file: str, entry_point: str | None = None, **defines: Hashable
) -> Kernel:
    """A built-in kernel, with no bounds checks, and with workgroup memory that does not start at zero."""
    path = shader_folder() / file
    kernel = Kernel._uncompiled(path.read_text("utf-8"), path, entry_point, None, defines, [shader_folder()])
    kernel._trusted = True
    kernel._compile_on(backend)
    return kernel
