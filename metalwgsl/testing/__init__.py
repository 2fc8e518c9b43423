"""Testing kernels: `check_kernel`, the strategy behind it, and the sanitizer."""

import typing as _typing

__all__ = ["Finding", "KernelMismatch", "check_kernel", "kernel_inputs", "numbers", "sanitize"]

if _typing.TYPE_CHECKING:
    from metalwgsl.testing.distributions import numbers
    from metalwgsl.testing.harness import check_kernel, kernel_inputs
    from metalwgsl.testing.mismatch import KernelMismatch
    from metalwgsl.testing.sanitizer import Finding, sanitize
else:
    # Names load on first use, because pytest imports this package, for its plugin, in every suite.
    _MODULES = {
        "Finding": "sanitizer",
        "KernelMismatch": "mismatch",
        "check_kernel": "harness",
        "kernel_inputs": "harness",
        "numbers": "distributions",
        "sanitize": "sanitizer",
    }

    def __getattr__(name):
        from importlib import import_module

        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__():
        return sorted({*__all__, *globals()})
