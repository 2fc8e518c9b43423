"""Binding part of a tensor's allocation, since one storage binding may be smaller than a tensor."""

from __future__ import annotations

from metalwgsl.runtime.buffer import Buffer
from metalwgsl.runtime.capabilities import Limits
from metalwgsl.runtime.launcher import WIDEST_ELEMENT_BYTES, largest_window
from metalwgsl.runtime.memory import Memory
from metalwgsl.tensor.dtypes import UINT8, DType
from metalwgsl.wgsl.layout import round_up


def window_capacity(limits: Limits, dtype: DType) -> int:
    """The most elements that one window is sure to hold, wherever they start."""
    return (largest_window(limits) - _alignment(limits)) // dtype.itemsize


def window_bounds(limits: Limits, dtype: DType, start: int, stop: int) -> tuple[int, int]:
    """The byte offset and size of the window over an allocation's elements from `start` to `stop`."""
    alignment = _alignment(limits)
    offset = start * dtype.itemsize // alignment * alignment
    return offset, round_up(max(stop * dtype.itemsize - offset, 1), WIDEST_ELEMENT_BYTES)


def raw_window(memory: Memory, offset: int, nbytes: int) -> Buffer:
    return Buffer(memory, (nbytes,), UINT8, offset, nbytes=nbytes, raw=True)


def _alignment(limits: Limits) -> int:
    return max(limits.storage_offset_alignment, WIDEST_ELEMENT_BYTES)
