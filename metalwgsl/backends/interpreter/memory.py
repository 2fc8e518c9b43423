"""Variables that invocations share, held as bytes in WGSL's layout: buffers and workgroup memory."""

from __future__ import annotations

from typing import Any

import numpy as np

from metalwgsl.backends.interpreter.races import History
from metalwgsl.backends.interpreter.sites import path_to
from metalwgsl.wgsl.layout import round_up, runtime_array, stride_of
from metalwgsl.wgsl.semantics.values import Lanes
from metalwgsl.wgsl.types import RawBuffer, Type

# What memory holds before anything writes it. As a float it is a NaN, so a read of it shows in the results.
UNWRITTEN_BYTE = 0xFF
# What the sanitizer knows of each byte.
UNWRITTEN, WRITTEN = range(2)


class VariableMemory:
    """The bytes of one variable, or of a workgroup variable's copies, one after another."""

    def __init__(self, name: str, space: str, type_: Type, data: Lanes, states: Lanes | None) -> None:
        self.name = name
        self.space = space
        self.type = type_
        self.data = data
        self.states = states  # one for each byte, if the sanitizer is to follow them
        self.has_unwritten = states is not None and not states.all()
        self.marks: Lanes | None = None  # of the number that starts at each byte, once one is tainted
        self.history: History | None = None  # if the sanitizer is to look for races
        tail = runtime_array(type_)
        self.length = 0 if tail is None else max(0, (data.size - tail[0]) // stride_of(tail[1]))
        if isinstance(type_, RawBuffer):
            self.length = type_.nbytes or data.size
        self._views: dict[np.dtype[Any], Lanes] = {}

    def path(self, offset: int) -> tuple[str, int | None]:
        """How the source would name what is at a byte offset, and the first index in that."""
        if self.space == "workgroup":
            offset %= copy_bytes(self.type)
        if isinstance(self.type, RawBuffer):
            return f"{self.name}[byte {offset}]", offset
        path, index = path_to(self.type, offset)
        return self.name + path, index

    def view(self, dtype: np.dtype[Any]) -> Lanes:
        if dtype not in self._views:
            self._views[dtype] = view_as(self.data, dtype)
        return self._views[dtype]


def copy_bytes(type_: Type) -> int:
    """From one workgroup's copy of a variable to the next. A `buffer` may be viewed as 64-bit numbers."""
    return round_up(stride_of(type_), 8 if isinstance(type_, RawBuffer) else 1)


def view_as(data: Lanes, dtype: np.dtype[Any]) -> Lanes:
    return data[: data.size - data.size % dtype.itemsize].view(dtype)
