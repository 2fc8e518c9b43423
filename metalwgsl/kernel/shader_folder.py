"""Where the shaders that ship with the package are."""

from __future__ import annotations

import functools
from pathlib import Path


@functools.cache
def shader_folder() -> Path:
    """`shaders/` is inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    installed = package / "_shaders"
    return installed if installed.is_dir() else package.parent / "shaders"
