"""What `__array_namespace_info__()` gives."""

from __future__ import annotations

from typing import Any

from metalwgsl.backends.selection import BackendChoice, opened, resolve
from metalwgsl.runtime.backend import Backend
from metalwgsl.tensor.dtypes import COMPLEX64, FLOAT16, FLOAT32, INT32, WGSL_TYPES, DType, can_compute
from metalwgsl.tensor.layout import MAX_DIMENSIONS
from metalwgsl.tensor.ops.inspection.functions import isdtype


class NamespaceInfo:
    """The array API's inspection. A device is a backend."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_DIMENSIONS}

    def default_device(self) -> Backend:
        return resolve(None)

    def devices(self) -> tuple[Backend, ...]:
        """The default backend, and the others that `mw.init` has opened."""
        return tuple(dict.fromkeys([resolve(None), *opened()]))

    def default_dtypes(self, *, device: BackendChoice = None) -> dict[str, DType]:
        return {"real floating": FLOAT32, "complex floating": COMPLEX64, "integral": INT32, "indexing": INT32}

    def dtypes(self, *, device: BackendChoice = None, kind: Any = None) -> dict[str, DType]:
        """The standard's dtypes that the device computes in. float16 is not one of the standard's."""
        backend, kinds = resolve(device), ("bool", "numeric") if kind is None else kind
        standard = (dtype for dtype in WGSL_TYPES if dtype != FLOAT16 and isdtype(dtype, kinds))
        return {dtype.name: dtype for dtype in standard if can_compute(backend, dtype)}
