"""What a tensor or a dtype is."""

from __future__ import annotations

from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from metalwgsl.backends.selection import resolve
from metalwgsl.errors import DTypeError
from metalwgsl.tensor.dtypes import (
    INT32,
    DType,
    as_dtype,
    is_bfloat16,
    is_wide,
    part_of,
    promote_with_numbers,
)
from metalwgsl.tensor.intake import asarray, is_python_data
from metalwgsl.tensor.layout import Shape, as_axis
from metalwgsl.tensor.tensor import Tensor

__all__ = [
    "can_cast", "finfo", "iinfo", "iscomplexobj", "isdtype", "isrealobj", "may_share_memory", "ndim",
    "result_type", "shape", "shares_memory", "size",
]  # fmt: skip

KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}
PYTHON_KINDS = {"b": bool, "i": int, "u": int, "f": float, "c": complex}


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    tiny: float
    resolution: float
    dtype: DType

    def __getattr__(self, name: str) -> Any:
        """NumPy's other fields, such as `precision`."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(_float_limits(self.dtype), name)


def shape(x: Any, /) -> Shape:
    """Find the length of each axis.

    Args:
        x: A tensor, an array, a nested list or a number.

    Returns:
        The shape.
    """
    return x.shape if isinstance(x, Tensor) else np.shape(x)


def ndim(x: Any, /) -> int:
    """Count the axes.

    Args:
        x: A tensor, an array, a nested list or a number.

    Returns:
        Their number.
    """
    return len(shape(x))


def size(x: Any, /, axis: int | None = None) -> int:
    """Count the elements.

    Args:
        x: A tensor, an array, a nested list or a number.
        axis: The one axis to count along, if any.

    Returns:
        Their number.
    """
    sides = shape(x)
    return int(np.prod(sides)) if axis is None else sides[as_axis(axis, sides, "size")]


def iscomplexobj(x: Any, /) -> bool:
    """Test for a complex dtype.

    Args:
        x: A tensor, an array, a nested list or a number.

    Returns:
        Whether it has one, whatever its values.
    """
    return x.dtype.kind == "c" if isinstance(x, Tensor) else np.iscomplexobj(x)


def isrealobj(x: Any, /) -> bool:
    """Test for a dtype that is not complex.

    Args:
        x: A tensor, an array, a nested list or a number.

    Returns:
        Whether it has one.
    """
    return not iscomplexobj(x)


def shares_memory(a: Any, b: Any, /) -> bool:
    """Test whether writing to one tensor can change another. It is `may_share_memory` too.

    Args:
        a: A tensor or an array.
        b: Another.

    Returns:
        Whether they have an element in common.
    """
    if not isinstance(a, Tensor) and not isinstance(b, Tensor):
        return np.shares_memory(a, b)
    if getattr(a, "_memory", None) is not getattr(b, "_memory", None) or not a.size or not b.size:
        return False
    # NumPy solves it for arrays that are laid out the same, whose memory is never touched.
    room = np.empty(max(x._layout.span[1] * x.itemsize for x in (a, b)), np.uint8)
    first, second = (
        np.ndarray(
            x.shape,
            x.dtype,
            room,
            x._layout.offset * x.itemsize,
            [step * x.itemsize for step in x._layout.strides],
        )
        for x in (a, b)
    )
    return np.shares_memory(first, second)


may_share_memory = shares_memory


def result_type(*arrays_and_dtypes: Any) -> DType:
    """Find the dtype that operands promote to, on the tensors' backend or else the default one.

    Args:
        *arrays_and_dtypes: Tensors, arrays, dtypes, and Python's numbers or lists of them.

    Returns:
        The dtype.
    """
    if not arrays_and_dtypes:
        raise DTypeError("result_type needs at least one tensor or dtype.")
    dtypes, numbers = list[DType](), set[type]()
    for each in arrays_and_dtypes:
        if is_python_data(each):
            numbers.add(PYTHON_KINDS.get(np.asarray(each).dtype.kind, int))
        else:
            dtypes.append(result_type(*each) if isinstance(each, list | tuple) else _dtype_of(each))
    home = next((each.backend for each in arrays_and_dtypes if isinstance(each, Tensor)), None)
    return promote_with_numbers(dtypes, numbers, is_wide(resolve(home)))


def can_cast(from_: Any, to: DTypeLike, /, casting: Any = "safe") -> bool:
    """Test a conversion against a rule.

    Args:
        from_: A dtype, or a tensor.
        to: The dtype to convert to.
        casting: One of NumPy's rules. "safe" allows only what promotion does.

    Returns:
        Whether the rule allows it.
    """
    return np.can_cast(_dtype_of(from_), as_dtype(to), casting)


def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    """Test what kind a dtype is.

    Args:
        dtype: The dtype.
        kind: A dtype, or "bool", "signed integer", "unsigned integer", "integral", "real floating",
            "complex floating" or "numeric", or a tuple of these.

    Returns:
        Whether it is any of them.
    """
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return as_dtype(dtype) == as_dtype(kind)
    if kind not in KINDS:
        raise ValueError(f"There is no kind of dtype {kind!r}. Choose from {', '.join(map(repr, KINDS))}.")
    return ("f" if is_bfloat16(as_dtype(dtype)) else as_dtype(dtype).kind) in KINDS[kind]


def finfo(dtype: Any, /) -> FloatInfo:
    """Find the limits of a floating-point type.

    Args:
        dtype: A real or complex dtype, or a tensor of one.

    Returns:
        Its `bits`, `eps`, `max`, `min`, `smallest_normal`, `tiny` and `resolution` as Python's numbers, and
        its real `dtype`.
    """
    real = part_of(_dtype_of(dtype))
    info = _float_limits(real)
    return FloatInfo(info.bits, *(float(getattr(info, name)) for name in FloatInfo._fields[1:-1]), real)  # type: ignore[call-arg, arg-type]


def iinfo(dtype: Any, /) -> np.iinfo[Any]:
    """Find the limits of an integer type.

    Args:
        dtype: An integer dtype, or a tensor of one.

    Returns:
        Its `bits`, `max`, `min` and `dtype`.
    """
    return np.iinfo(_dtype_of(dtype))


def in_one_dtype(*values: Any, weak: bool = False) -> list[Tensor]:
    """Tensors on one backend, in the dtype that they promote to.

    Python's numbers and lists take the tensors' type, but its integers widen the short ones, so that
    `dot(pixels, [2, 5, 1])` does not wrap round. If `weak`, as for NumPy's ufuncs, only lists of them do.
    """
    if all(type(value) is Tensor and value._layout.dtype is values[0]._layout.dtype for value in values):
        return list(values)
    dtype = result_type(*values)
    if dtype.kind in "iu" and dtype.itemsize < INT32.itemsize:
        plain = [each for each in values if is_python_data(each) and not (weak and np.ndim(each) == 0)]
        dtype = INT32 if any(np.asarray(each).dtype.kind == "i" for each in plain) else dtype
    home = next((value.backend for value in values if isinstance(value, Tensor)), None)
    return [asarray(value, dtype, backend=None if isinstance(value, Tensor) else home) for value in values]


def _float_limits(dtype: DType) -> Any:
    return import_module("ml_dtypes").finfo(dtype) if is_bfloat16(dtype) else np.finfo(dtype)


def _dtype_of(value: Any) -> DType:
    return as_dtype(value.dtype if isinstance(value, Tensor | np.ndarray | np.generic) else value)
