"""What `import metalwgsl as np` needs of NumPy's names and arguments, beyond those that the package has."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numpy as np

from metalwgsl.errors import GpuError, UnsupportedError
from metalwgsl.tensor.dtypes import WGSL_TYPES
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import NotAFlagError
from metalwgsl.tensor.numpy_bridge.arguments import require_annotated_types, translated
from metalwgsl.tensor.numpy_bridge.dispatch import LACKING, counterpart
from metalwgsl.tensor.numpy_bridge.host import Function, nditer, on_host
from metalwgsl.wgsl.suggestions import did_you_mean

Loader = TypeVar("Loader", bound=Function)

UFUNC_METHODS = ("accumulate", "outer", "reduce", "reduceat")
# These have only the usual ones of NumPy's modes and forms.
IN_PART = {"fill_diagonal", "geomspace", "insert", "logspace", "pad", "percentile", "quantile"}


class Borrowed:
    """A function or a module of NumPy's. It runs on the host, takes tensors and gives them."""

    def __init__(self, original: Any, name: str) -> None:
        self._original, self._name, self.__doc__ = original, name, original.__doc__

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        result = on_host(self._original, arguments, options, f"{self._name} {LACKING}", upload=True)
        return Borrowed(result, self._name) if isinstance(result, np.vectorize) else result

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return counterpart(self._name, name) or _borrowed(self._original, self._name, name)

    def __repr__(self) -> str:
        return f"<{self._name}, on the host>"


def missing_name(home: str, numpy_module: ModuleType, known: Iterable[str], name: str) -> Any:
    """The `__getattr__` of the module `home`, for a name that it lacks."""
    if name in numpy_module.__all__ and not name.startswith("_"):
        return _borrowed(numpy_module, numpy_module.__name__, name)
    advice = "" if name.startswith("_") else did_you_mean(name, known)
    # With no `name`, Python adds no suggestion of its own.
    raise AttributeError(f"module {home!r} has no attribute {name!r}.{advice}", name=None)


def accept_numpy_arguments(home: str, names: dict[str, Any], numpy_module: ModuleType) -> None:
    """Let each function that the module `home` exports take the arguments of NumPy's of that name too."""
    widened: dict[Function, Function] = {}
    for name, ours in list(names.items()):
        theirs = vars(numpy_module).get(name)
        if isinstance(ours, FunctionType) and callable(theirs) and ours is not theirs and name[0] != "_":
            if ours not in widened:
                widened[ours] = _widened(ours, theirs, f"{numpy_module.__name__}.{name}")
                widened[ours].__module__, widened[ours].__qualname__ = home, name  # for pickle
            names[name] = widened[ours]


def with_array_files(load: Loader) -> Loader:
    """`mw.load` is the loader of kernels, and stands for NumPy's too."""

    @functools.wraps(load, assigned=("__name__", "__qualname__", "__doc__"))
    def function(*arguments: Any, **options: Any) -> Any:
        file = arguments[0] if arguments else None
        if not hasattr(file, "readinto") and not str(file).endswith((".npy", ".npz")):
            return load(*arguments, **options)
        found = np.load(*arguments, **options)
        return asarray(found) if type(found) is np.ndarray and found.dtype in WGSL_TYPES else found

    function.__module__ = "metalwgsl"  # for pickle
    return cast(Loader, function)


def _widened(ours: Function, theirs: Function, name: str) -> Function:
    @functools.wraps(ours)
    def function(*arguments: Any, **options: Any) -> Any:
        try:
            return ours(*arguments, **options)
        except (TypeError, ValueError, LookupError, AttributeError) as error:
            took_them = error.__traceback__ and error.__traceback__.tb_next
            if took_them and not isinstance(error, NotAFlagError):
                if not isinstance(error, GpuError):
                    require_annotated_types(ours, arguments, options)
                raise
            try:
                call = translated(ours, theirs, arguments, options)
            except (TypeError, IndexError):  # Nor does NumPy's.
                raise error from None
        except UnsupportedError as error:
            if name.rpartition(".")[2] not in IN_PART:
                raise
            call = f"cannot run on the device ({error})"
        if isinstance(call, str):
            return on_host(theirs, arguments, options, f"{name} {call}", upload=True)
        return call()

    if isinstance(theirs, np.ufunc):
        for method in UFUNC_METHODS:
            own, numpys = vars(ours).get(method), getattr(theirs, method)
            full_name = f"{name}.{method}"
            vars(function)[method] = _widened(own, numpys, full_name) if own else Borrowed(numpys, full_name)
    return function


def _borrowed(owner: Any, owner_name: str, name: str) -> Any:
    value = getattr(owner, name)
    if value is np.nditer:
        return nditer
    runs = callable(value) and (value is np.vectorize or not isinstance(value, type))
    is_lent = isinstance(value, ModuleType) or (runs and not hasattr(value, "__getitem__"))
    return Borrowed(value, f"{owner_name}.{name}") if is_lent else value
