"""What each reduction means for each dtype: its types, and its defines in `shaders/reduce/`."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from metalwgsl.errors import DTypeError, UnsupportedError
from metalwgsl.tensor.dtypes import (
    BOOL,
    FLOAT16,
    FLOAT32,
    INT32,
    INT64,
    UINT8,
    UINT32,
    WGSL_TYPES,
    DType,
    as_floating,
)
from metalwgsl.tensor.planning.reduction import ItemBytes

KINDS = {"f": "floating", "i": "signed", "u": "unsigned", "b": "unsigned"}
# The types that are too narrow to accumulate in, or to be written by one invocation alone.
WIDENED = {FLOAT16: FLOAT32, UINT8: UINT32, BOOL: UINT32}
MAX_INDEX = np.iinfo(UINT32).max - 1  # The shader keeps the last one for "none yet".


@dataclass(frozen=True)
class Operation:
    name: str
    family: str  # its shader file
    element: DType
    written: DType  # what the last stage writes
    result: DType  # what that is converted to, if it differs
    sizes: ItemBytes

    @property
    def is_indexed(self) -> bool:
        return self.name in ("argmax", "argmin")

    @property
    def is_arithmetic(self) -> bool:
        return self.family in ("arithmetic", "exponentials")

    @property
    def can_shuffle(self) -> bool:
        """Metal's subgroup functions take no 64-bit numbers."""
        return not self.is_arithmetic or self.written.itemsize < 8

    def defines(self) -> dict[str, str]:
        element = WGSL_TYPES[UINT8 if self.element == BOOL else self.element]
        if self.element.itemsize == 8 and not self.is_arithmetic:
            element = "vec2u"
        return {
            "FAMILY": self.family,
            "OPERATION": self.name,
            "ELEMENT": element,
            "KIND": KINDS[self.element.kind],
            "STATE": WGSL_TYPES[self.written],
        }


def describe_operation(name: str, element: DType, count: int, dtype: DType | None) -> Operation:
    """`count` elements go into each result. `dtype` is the result's, if the caller chose one."""
    if name in ("sum", "prod", "mean"):
        result = _arithmetic_result(name, element, count) if dtype is None else dtype
        if result == BOOL or (name == "mean" and result.kind != "f"):
            raise DTypeError(f"{name} cannot give {result}. Pass a dtype such as mw.float32, or none.")
        return _operation(name, "arithmetic", element, result)
    if name in ("max", "min"):
        return _operation(name, "extremes", element, element)
    if name in ("any", "all"):
        return _operation(name, "truth", element, BOOL)
    if count - 1 > MAX_INDEX:
        raise UnsupportedError(
            f"{name} searches at most {MAX_INDEX + 1:,} elements, but got {count:,}. Search it in parts."
        )
    # A state is a key and an index, padded to a vector.
    sizes = ItemBytes(element.itemsize, 2 * max(element.itemsize, UINT32.itemsize), UINT32.itemsize)
    if count - 1 <= np.iinfo(INT32).max:
        return Operation(name, "extremes", element, INT32, INT32, sizes)
    return Operation(name, "extremes", element, UINT32, INT64, sizes)


def softmax_statistics(element: DType) -> Operation:
    """Gives a pair for each row: its greatest element and its sum of exponentials."""
    real = WIDENED.get(element, element)
    sizes = ItemBytes(element.itemsize, 2 * real.itemsize, 2 * real.itemsize)
    return Operation("softmax", "exponentials", element, real, real, sizes)


def converts_on_load(element: DType, dtype: DType) -> bool:
    """Whether WGSL's own conversion gives what `astype` would, so that no converted copy is needed."""
    return bool(np.can_cast(element, dtype)) or (
        element.kind != "f" and dtype.kind == "f" and dtype != FLOAT16
    )


def _operation(name: str, family: str, element: DType, result: DType) -> Operation:
    written = WIDENED.get(result, result)
    sizes = ItemBytes(element.itemsize, written.itemsize, written.itemsize)
    return Operation(name, family, element, written, result, sizes)


def _arithmetic_result(name: str, element: DType, count: int) -> DType:
    """As in the array API, narrow integers give the default type, but int64 if their sum may outgrow it."""
    if name == "mean":
        return as_floating(element)
    if element.itemsize > 1:
        return element
    default, greatest = (INT32, 1) if element == BOOL else (UINT32, np.iinfo(UINT8).max)
    return INT64 if name == "sum" and count * greatest > np.iinfo(default).max else default
