"""Warnings that point at the user's line, however deep in the package they arise."""

import sys
import warnings

from metalwgsl.errors import GpuWarning


def warn(message: str) -> None:
    level = 1
    while sys._getframe(level - 1).f_globals.get("__name__", "").startswith("metalwgsl."):
        level += 1
    warnings.warn(message, GpuWarning, stacklevel=level)
