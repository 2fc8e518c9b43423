"""`tensor[key]` and `tensor[key] = value`."""

from __future__ import annotations

from typing import Any

from metalwgsl.tensor.layout import indexed
from metalwgsl.tensor.tensor import Tensor


def get_item(tensor: Tensor, key: Any) -> Tensor:
    return Tensor(tensor._memory, indexed(tensor._layout, key if type(key) is tuple else (key,)))
