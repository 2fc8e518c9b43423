"""Finding and reading the shaders that ship with the package."""

from __future__ import annotations

import functools
from pathlib import Path

from metalwgsl.wgsl.preprocess.preprocessor import preprocess
from metalwgsl.wgsl.reflect.program import Program, analyze


@functools.cache
def shader_folder() -> Path:
    """`shaders/` is inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    installed = package / "_shaders"
    return installed if installed.is_dir() else package.parent / "shaders"


@functools.cache
def shipped_program(file: str) -> Program:
    """For the helpers that a `Kernel` itself needs, which therefore cannot be kernels."""
    path = shader_folder() / file
    return analyze(preprocess(path.read_text("utf-8"), path=path))
