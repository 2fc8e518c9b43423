"""Testing kernels: `check_kernel`, the strategy behind it, and the sanitizer."""

import typing as _typing

__all__ = ["Finding", "KernelMismatch", "check_kernel", "kernel_inputs", "numbers", "sanitize"]

if _typing.TYPE_CHECKING:
    from metalwgsl.backends.interpreter.findings import Finding
    from metalwgsl.testing.checking.sanitizer import sanitize
    from metalwgsl.testing.harness import check_kernel, kernel_inputs
    from metalwgsl.testing.inputs.distributions import numbers
    from metalwgsl.testing.reporting.mismatch import KernelMismatch
else:
    # Names load on first use, because pytest imports this package, for its plugin, in every suite.
    _MODULES = {
        "Finding": "checking.sanitizer",
        "KernelMismatch": "reporting.mismatch",
        "check_kernel": "harness",
        "kernel_inputs": "harness",
        "numbers": "inputs.distributions",
        "sanitize": "checking.sanitizer",
    }

    def __getattr__(name):
        from importlib import import_module

        if name.startswith("assert_"):  # for programs that import metalwgsl as np
            return getattr(import_module("numpy.testing"), name)
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__():
        return sorted({*__all__, *globals()})
