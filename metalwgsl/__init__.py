"""A WGSL-first, portable GPU compute runtime. The names in `__all__` are its public interface."""

import typing as _typing

from metalwgsl.pickling import open_version_1 as _open_version_1

_open_version_1()

__version__ = "0.1.0"
__array_api_version__ = "2025.12"


def __array_namespace_info__() -> _typing.Any:
    """The array API's inspection of devices, data types and capabilities."""
    from metalwgsl.tensor.ops.inspection.info import NamespaceInfo

    return NamespaceInfo()


def load_ipython_extension(shell: _typing.Any) -> None:
    """`%load_ext metalwgsl` calls this."""
    from metalwgsl.cli.notebook import register

    register(shell)


if _typing.TYPE_CHECKING:
    from metalwgsl import fft as fft
    from metalwgsl import linalg as linalg
    from metalwgsl import random as random
    from metalwgsl._exports import *  # noqa: F403
    from metalwgsl.tensor.dtypes import DType as _DType

    bfloat16: _DType
else:
    # The interface loads on first use, so that the command line pays only for the layers that it needs.
    def __getattr__(name):
        from importlib import import_module, util

        if name == "bfloat16":  # It takes a slow import, which `import *` is spared too.
            return import_module(f"{__name__}.tensor.dtypes").bfloat16()
        if name.isidentifier() and (name == "__all__" or not name.startswith("_")):
            if util.find_spec(f"{__name__}.{name}"):
                return import_module(f"{__name__}.{name}")
            exports = vars(import_module(f"{__name__}._exports"))
            public = {each: value for each, value in exports.items() if not each.startswith("_")}
            globals().update(public, __all__=sorted(public))
        if name in globals():
            return globals()[name]
        if name.startswith("_"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        borrowing = import_module(f"{__name__}.tensor.numpy_bridge.borrowing")
        return borrowing.missing_name(__name__, import_module("numpy"), __dir__(), name)

    def __dir__():
        return sorted({*__getattr__("__all__"), *globals()})
