"""Testing kernels."""

from metalwgsl.backends.interpreter.findings import Finding
from metalwgsl.testing.sanitizer import sanitize

__all__ = ["Finding", "sanitize"]
