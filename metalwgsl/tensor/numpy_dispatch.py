"""NumPy's functions and ufuncs, called with tensors.

One that the package has runs on the device. Any other runs on copies in host memory, with a warning.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from metalwgsl.errors import DTypeError, GpuWarning, UnsupportedError
from metalwgsl.host.conversion import HostArray
from metalwgsl.tensor.registry import PUBLIC
from metalwgsl.tensor.tensor import Tensor
from metalwgsl.wgsl.suggestions import did_you_mean

Function = Callable[..., Any]
Options = Mapping[str, Any]

# These change their first argument, so they run where that is.
IN_PLACE = {"at", "copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask"}
# NumPy's keywords that the standard spells otherwise.
KEYWORDS = {"a_min": "min", "a_max": "max"}
# The warning points at the user's line, from `_on_host`, `call_*` and the Tensor's method.
CALLER = 4


def call_function(function: Function, arguments: Sequence[Any], options: Options) -> Any:
    """`np.NAME(...)`, with a tensor among the arguments."""
    name, reason = f"{function.__module__}.{function.__name__}", "has no counterpart on the device"
    if ours := _counterpart(function.__module__, function.__name__):
        given, named = _by_keyword(function, arguments, options)
        if not (reason := _obstacle(ours, function.__name__, given, named)):
            try:
                return ours(*given, **named)
            except (UnsupportedError, DTypeError) as error:
                if function.__name__ in IN_PLACE or "out" in named:
                    raise
                reason = f"cannot run on the device ({error})"
    return _on_host(function, arguments, options, f"{name} {reason}")


def call_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], options: Options) -> Any:
    """`array + tensor`, `np.exp(tensor)`, `np.add.at(tensor, ...)` and the like."""
    name, reason = f"the ufunc {ufunc.__name__}", "has no counterpart on the device"
    ours = PUBLIC.get(ufunc.__name__)
    if method != "__call__":
        name, ours = f"{name}.{method}", getattr(ours, method, None)
    if ours is not None:
        named = {**options, "out": options["out"][0]} if len(options.get("out", ())) == 1 else options
        if not (reason := _obstacle(ours, method, inputs, named)):
            return ours(*inputs, **named)
    return _on_host(getattr(ufunc, method), inputs, options, f"{name} {reason}")


def advice_for_missing(name: str, known: Iterable[str]) -> str:
    """What to use in place of a name that `metalwgsl` lacks."""
    advice = did_you_mean(name, known)
    if name in dir(np) and callable(getattr(np, name)) and not isinstance(getattr(np, name), type):
        advice += f" NumPy's own numpy.{name} takes tensors, and runs on the host."
    return advice


@functools.cache
def _counterpart(module: str, name: str) -> Function | None:
    if module in ("numpy.fft", "numpy.linalg"):
        found: Function | None = getattr(importlib.import_module(f"metalwgsl.{module[6:]}"), name, None)
        return found
    return PUBLIC.get(name) if module == "numpy" else None


@functools.cache
def _signature(function: Function) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except ValueError:  # Older NumPy has none for its functions in C.
        return None


def _by_keyword(
    function: Function, arguments: Sequence[Any], options: Options
) -> tuple[Sequence[Any], Options]:
    """Optional arguments by name, since NumPy and the standard put them in different orders."""
    signature = _signature(function)
    if signature is None:
        return arguments, options
    given: list[Any] = []
    named: dict[str, Any] = {}
    for name, value in signature.bind(*arguments, **options).arguments.items():
        parameter = signature.parameters[name]
        if parameter.kind is parameter.VAR_POSITIONAL:
            given += value
        elif parameter.kind is parameter.VAR_KEYWORD:
            named |= value
        elif parameter.default is parameter.empty or parameter.kind is parameter.POSITIONAL_ONLY:
            given.append(value)
        elif value is not None or parameter.default is not None:
            named[KEYWORDS.get(name, name)] = value
    return given, named


def _obstacle(ours: Function, name: str, given: Sequence[Any], named: Options) -> str:
    """Why this call cannot stay on the device, if it cannot."""
    if isinstance(given[0] if name in IN_PLACE else named.get("out"), np.ndarray):
        return "writes to a NumPy array here"
    if (named or len(given) > 2) and (signature := _signature(ours)):
        try:
            signature.bind(*given, **named)
        except TypeError as error:
            return f"takes other arguments on the device ({error})"
    return ""


def _on_host(function: Function, arguments: Sequence[Any], options: Options, reason: str) -> Any:
    """Call it on copies, and write back any that it changes."""
    message = f"{reason}, so its tensors are copied to the host. To mean that, pass x.numpy()."
    warnings.warn(message, GpuWarning, stacklevel=CALLER)
    copies: dict[int, tuple[Tensor, HostArray, bytes]] = {}

    def download(value: Any) -> Any:
        if isinstance(value, Tensor) and id(value) not in copies:
            array = value.numpy()
            copies[id(value)] = value, array, array.tobytes()
        return copies[id(value)][1] if isinstance(value, Tensor) else value

    def protect(value: Any) -> Any:
        """A write to a view of a copy would be lost, so it is refused."""
        for tensor, array, _ in copies.values():
            if value is array and id(tensor) in targets:
                return tensor
            if isinstance(value, np.ndarray) and np.may_share_memory(value, array):
                value.flags.writeable = False
        return value

    out = options.get("out")
    targets = set(map(id, out if isinstance(out, tuple) else [out]))
    result = function(*_mapped(download, arguments), **{k: _mapped(download, v) for k, v in options.items()})
    for tensor, array, before in copies.values():
        if array.tobytes() != before:
            tensor[...] = array
    return _mapped(protect, result)


def _mapped(function: Function, value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_mapped(function, each) for each in value)
    return function(value)
