"""Where two record types first differ, in words."""

from __future__ import annotations

from itertools import zip_longest
from typing import Any

import numpy as np

from metalwgsl.wgsl.layout import SCALAR_DTYPES

Field = tuple[str, np.dtype[Any], int]


def first_difference(wanted: np.dtype[Any], found: np.dtype[Any], path: str = "") -> str | None:
    """A sentence on the first field of `found` that is not as in `wanted`. Both are structured."""
    for ours, theirs in zip_longest(_fields(wanted), _fields(found)):
        if ours == theirs:
            continue
        if ours is None:
            return f"The argument has a field {_described(theirs, path)}, which the binding lacks."
        if theirs is None:
            return f"The argument lacks the field {_described(ours, path)}."
        (name, left, offset), (other, right, other_offset) = ours, theirs
        if (name, offset, left.shape) == (other, other_offset, right.shape) and left.base.names:
            inner = right.base.names and first_difference(left.base, right.base, f"{path}{name}.")
            if inner:
                return inner
        return (
            f"The first field that differs is {_described(ours, path)} in the binding, "
            f"and {_described(theirs, path)} in the argument."
        )
    if wanted.itemsize != found.itemsize:
        subject = f"`{path[:-1]}`" if path else "a record"
        return f"The fields agree, but {subject} takes {wanted.itemsize} bytes, not {found.itemsize}."
    return None


def _fields(dtype: np.dtype[Any]) -> list[Field]:
    return [(name, field[0], field[1]) for name, field in (dtype.fields or {}).items()]


def _described(field: Field, path: str) -> str:
    name, dtype, offset = field
    scalars = (str(scalar) for scalar, each in SCALAR_DTYPES.items() if each == dtype.base)
    kind = "struct" if dtype.base.names else next(scalars, str(dtype.base))
    return f"`{path}{name}` ({' x '.join([*map(str, dtype.shape), kind])} at byte {offset})"
