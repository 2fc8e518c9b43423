"""The native Metal backend, on PyObjC."""

from metalwgsl.backends.metal.backend import MetalBackend

__all__ = ["MetalBackend"]
