"""NumPy's functions and ufuncs, called with tensors. One that the package has runs on the device."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from metalwgsl.errors import DTypeError, UnsupportedError
from metalwgsl.tensor.numpy_bridge.arguments import IN_PLACE, translated
from metalwgsl.tensor.numpy_bridge.host import Function, Options, on_host
from metalwgsl.tensor.registry import PUBLIC

LACKING = "has no counterpart on the device"


def call_function(function: Function, arguments: Sequence[Any], options: Options) -> Any:
    """`np.NAME(...)`, with a tensor among the arguments."""
    ours = counterpart(function.__module__, function.__name__)
    call = LACKING if ours is None else translated(ours, function, arguments, options)
    if not isinstance(call, str):
        try:
            return call()
        except (UnsupportedError, DTypeError) as error:
            if function.__name__ in IN_PLACE or options.get("out") is not None:
                raise
            call = f"cannot run on the device ({error})"
    return on_host(function, arguments, options, f"{function.__module__}.{function.__name__} {call}")


def call_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], options: Options) -> Any:
    """`array + tensor`, `np.exp(tensor)`, `np.add.at(tensor, ...)` and the like."""
    name, theirs, ours = ufunc.__name__, ufunc, PUBLIC.get(ufunc.__name__)
    if method != "__call__":
        name, theirs, ours = f"{name}.{method}", getattr(ufunc, method), getattr(ours, method, None)
    if len(options.get("out", ())) == 1:
        options = {**options, "out": options["out"][0]}
    call = LACKING if ours is None else translated(ours, theirs, inputs, options)
    return on_host(theirs, inputs, options, f"the ufunc {name} {call}") if isinstance(call, str) else call()


@functools.cache
def counterpart(module: str, name: str) -> Function | None:
    if module in ("numpy.fft", "numpy.linalg"):
        found: Function | None = vars(importlib.import_module(f"metalwgsl.{module[6:]}")).get(name)
        return found
    return PUBLIC.get(name) if module in ("numpy", "numpy.lib.stride_tricks") else None
