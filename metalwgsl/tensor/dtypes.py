"""The data types of tensors: how they lie in memory, what they need, and how they promote.

Every type lies in memory as it does in NumPy, so the short ones share a word, and a complex number is its
real part and then its imaginary one.
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from metalwgsl.errors import DTypeError, UnsupportedError
from metalwgsl.runtime.backend import Backend

DType = np.dtype[Any]

BOOL: DType = np.dtype(np.bool_)
INT8: DType = np.dtype(np.int8)
INT16: DType = np.dtype(np.int16)
INT32: DType = np.dtype(np.int32)
INT64: DType = np.dtype(np.int64)
UINT8: DType = np.dtype(np.uint8)
UINT16: DType = np.dtype(np.uint16)
UINT32: DType = np.dtype(np.uint32)
UINT64: DType = np.dtype(np.uint64)
FLOAT16: DType = np.dtype(np.float16)
FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)
COMPLEX64: DType = np.dtype(np.complex64)
COMPLEX128: DType = np.dtype(np.complex128)

PARTS = {COMPLEX64: FLOAT32, COMPLEX128: FLOAT64}
SINGLE_PRECISION = {FLOAT64: FLOAT32, COMPLEX128: COMPLEX64}

# The WGSL type of one value. bool and the short integers have no such type in memory.
WGSL_TYPES: dict[DType, str] = {
    BOOL: "bool",
    **dict.fromkeys((INT8, INT16, INT32), "i32"),
    **dict.fromkeys((UINT8, UINT16, UINT32), "u32"),
    INT64: "i64",
    UINT64: "u64",
    FLOAT16: "f16",
    FLOAT32: "f32",
    FLOAT64: "f64",
    COMPLEX64: "vec2f",
    COMPLEX128: "vec2<f64>",
}
# The feature that arithmetic on a type needs, and the type to use without it.
FEATURES: dict[DType, tuple[str, DType]] = {
    FLOAT16: ("f16", FLOAT32),
    FLOAT64: ("f64", FLOAT32),
    COMPLEX128: ("f64", COMPLEX64),
    INT64: ("i64", INT32),
    UINT64: ("i64", UINT32),
}
PYTHON_DTYPES: dict[type, DType] = {bool: BOOL, int: INT32, float: FLOAT32, complex: COMPLEX64}

_CANONICAL = {(dtype.kind, dtype.itemsize): dtype for dtype in WGSL_TYPES}


@functools.cache
def bfloat16() -> DType:
    """Not a constant, because ml_dtypes, which defines it for NumPy, takes most of a second to import."""
    import ml_dtypes

    dtype: DType = np.dtype(ml_dtypes.bfloat16)
    return dtype


def is_bfloat16(dtype: DType) -> bool:
    """It is only stored and converted. To NumPy its kind is not a float's."""
    return dtype.kind == "V" and dtype.type.__name__ == "bfloat16"


def is_exact(dtype: DType) -> bool:
    """Whether it is bool or an integer. To ask for the kind "f" instead would miss bfloat16."""
    return dtype.kind in "biu"


def as_dtype(dtype: Any) -> DType:
    """One of the constants above. Python's `float`, `int` and `complex` mean the defaults."""
    if isinstance(dtype, type) and dtype in PYTHON_DTYPES:
        return PYTHON_DTYPES[dtype]
    if isinstance(dtype, str) and dtype == "bfloat16":
        return bfloat16()
    try:
        found = None if dtype is None else np.dtype(dtype)
    except (TypeError, ValueError):
        found = None
    if found is None:
        raise DTypeError(f"{dtype!r} is not a data type. Pass one such as mw.float32; a shape is one tuple.")
    if is_bfloat16(found):
        return bfloat16()
    if (found.kind, found.itemsize) not in _CANONICAL:
        raise DTypeError(
            f"A Tensor cannot hold {found}. Convert it to one of {', '.join(map(str, WGSL_TYPES))} or "
            "bfloat16, for example with mw.asarray(data, dtype=mw.int32)."
        )
    return _CANONICAL[found.kind, found.itemsize]


def can_compute(backend: Backend, dtype: DType) -> bool:
    return dtype not in FEATURES or FEATURES[dtype][0] in backend.capabilities.features


def require_compute(backend: Backend, dtype: DType, operation: str) -> None:
    """Refuse arithmetic on a type whose feature the adapter lacks."""
    if not can_compute(backend, dtype):
        feature, fallback = FEATURES[dtype]
        raise UnsupportedError(
            f"{operation} would compute in {dtype}, and {backend.capabilities.adapter} lacks the feature "
            f'"{feature}". Convert the operands first, with .astype(mw.{fallback}).'
        )


def is_wide(backend: Backend) -> bool:
    """Whether the adapter computes in float64. The functions below take this as `wide`."""
    return can_compute(backend, FLOAT64)


def promote(*dtypes: DType, wide: bool = True) -> DType:
    """The array API's promotion, and NumPy's between kinds, where the standard has none.

    An adapter that is not `wide` gets double precision only if an operand has it.
    """
    if len(set(dtypes)) > 1:
        dtypes = tuple(FLOAT32 if is_bfloat16(dtype) else dtype for dtype in dtypes)
    result = as_dtype(functools.reduce(np.promote_types, dtypes))
    if wide or result not in SINGLE_PRECISION or any(dtype in SINGLE_PRECISION for dtype in dtypes):
        return result
    return SINGLE_PRECISION[result]


def as_floating(dtype: DType, wide: bool = True) -> DType:
    """The type of a result that cannot be whole, such as a quotient or a mean."""
    if dtype.kind in "fc":
        return dtype
    return FLOAT64 if wide and dtype.kind in "iu" and dtype.itemsize == 8 else FLOAT32


def promote_with_numbers(dtypes: Sequence[DType], numbers: Collection[type], wide: bool = True) -> DType:
    """A Python number changes the dtype only if it is of a higher kind than all the tensors."""
    dtype = promote(*dtypes, wide=wide) if dtypes else BOOL
    if complex in numbers:
        return promote(as_floating(dtype, wide), COMPLEX64)
    if float in numbers:
        return as_floating(dtype, wide)
    return INT32 if int in numbers and dtype == BOOL else dtype


def part_of(dtype: DType) -> DType:
    """The type of a number's real part."""
    return PARTS.get(dtype, dtype)
