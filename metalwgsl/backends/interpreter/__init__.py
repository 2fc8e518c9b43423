"""A WGSL interpreter in NumPy, which needs no driver and can watch every access for faults."""

from metalwgsl.backends.interpreter.backend import InterpreterBackend

__all__ = ["InterpreterBackend"]
