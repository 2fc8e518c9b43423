"""Running one of NumPy's own functions on copies of tensors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from metalwgsl.backends.selection import resolve
from metalwgsl.host.conversion import HostArray
from metalwgsl.tensor.dtypes import FEATURES, FLOAT16, WGSL_TYPES, can_compute
from metalwgsl.tensor.intake import asarray, holds_tensors
from metalwgsl.tensor.notices import warn
from metalwgsl.tensor.tensor import Tensor

Function = Callable[..., Any]
Options = Mapping[str, Any]

# To call one of these is to ask for the values on the host.
READERS = {"array2string", "array_repr", "array_str", "save", "savetxt", "savez", "savez_compressed"}
WIDE_NAMES = {dtype.name for dtype in FEATURES if dtype != FLOAT16}


def on_host(
    function: Function, arguments: Sequence[Any], options: Options, reason: str, upload: bool = False
) -> Any:
    """Call it on copies, and write back any that it changes. With `upload`, its new arrays become tensors."""
    copies: dict[int, tuple[Tensor, HostArray, bytes]] = {}
    wide_names: set[str] = set()

    def download(value: Any) -> Any:
        if isinstance(value, Tensor | np.ndarray | np.dtype | str):
            wide_names.update({str(getattr(value, "dtype", value))} & WIDE_NAMES)
        if not isinstance(value, Tensor):
            return value
        if not copies and getattr(function, "__name__", "") not in READERS:
            warn(f"{reason}, so its tensors are copied to the host. To mean that, pass x.numpy().")
        if id(value) not in copies:
            array = value.numpy()
            copies[id(value)] = value, array, array.tobytes()
        return copies[id(value)][1]

    def give_back(value: Any) -> Any:
        if upload and isinstance(value, np.number | np.bool_):
            value = np.asarray(value)
        if not isinstance(value, np.ndarray):
            return value
        for tensor, array, _ in copies.values():
            if value is array:
                return tensor
            if np.may_share_memory(value, array):
                value.flags.writeable = False  # A write to a view of the copy would be lost.
                return value
        if not upload or type(value) is not np.ndarray or value.dtype not in WGSL_TYPES:
            return value
        home = next((tensor.backend for tensor, _, _ in copies.values()), None)
        if value.dtype.name in wide_names or (wide_names and can_compute(resolve(home), value.dtype)):
            return asarray(value, backend=home)
        return asarray(_narrowed(value), backend=home)

    result = function(*_mapped(download, arguments), **{k: _mapped(download, v) for k, v in options.items()})
    for tensor, array, before in copies.values():
        if array.tobytes() != before:
            tensor[...] = array
    return _mapped(give_back, result)


def nditer(op: Any, flags: Any = None, op_flags: Any = None, *arguments: Any, **options: Any) -> Any:
    """NumPy's iterator reads a copy of a tensor, so it must refuse the writes that would be lost."""
    if holds_tensors([op]):
        op_flags = _mapped(lambda flag: "readonly" if flag in ("readwrite", "writeonly") else flag, op_flags)
    return np.nditer(op, flags, op_flags, *arguments, **options)


def _narrowed(values: HostArray) -> HostArray:
    """NumPy's default types become the package's, where the values fit."""
    if values.dtype.name not in WIDE_NAMES:
        return values
    with np.errstate(all="ignore"):
        narrow = values.astype(FEATURES[values.dtype][1])
    fits = np.isinf(narrow) == np.isinf(values) if values.dtype.kind in "fc" else narrow == values
    return narrow if fits.all() else values


def _mapped(function: Function, value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_mapped(function, each) for each in value)
    return function(value)
