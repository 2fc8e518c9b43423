"""The launches of an operation, planned from shapes and limits with no device."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from metalwgsl.errors import AllocationError, UnsupportedError
from metalwgsl.runtime.capabilities import Capabilities, Limits
from metalwgsl.tensor.dtypes import UINT32, DType
from metalwgsl.tensor.layout import Shape
from metalwgsl.tensor.planning.dispatch import ceil_div
from metalwgsl.tensor.windows import window_bounds, window_capacity

# The workgroup size that WebGPU guarantees. On an Apple GPU it fits whatever registers a kernel takes.
THREADS = 256
# Shaders count positions in 32 bits, and may look a tile past the end.
MAX_POSITIONS = (1 << 32) - (1 << 16)


class Region(NamedTuple):
    """Elements of a named allocation, counted from `offset`."""

    allocation: str
    dtype: DType
    offset: int = 0
    reach: int = 1  # the elements that a kernel may load, from each place that it comes to

    def shifted(self, count: int) -> Region:
        return Region(self.allocation, self.dtype, self.offset + count, self.reach)


class Window(NamedTuple):
    """The bytes to bind. A driver may be given more at the end, so a shader must not trust `arrayLength`."""

    allocation: str
    offset: int
    nbytes: int
    start: int  # the position of its first element in the region, which is negative if it lies before that
    used_bytes: int  # those that the launch touches, by which its time is estimated


class Step(NamedTuple):
    """One launch."""

    name: str  # what a profile calls it
    shader: str
    entry_point: str | None
    defines: Mapping[str, Hashable]
    workgroups: int
    params: Mapping[str, Any]
    windows: Mapping[str, Window]
    multiply_adds: int


@dataclass
class Schedule:
    capabilities: Capabilities
    backend: str = "wgpu"  # its name
    steps: list[Step] = field(default_factory=list)
    results: dict[str, tuple[Shape, DType]] = field(default_factory=dict)
    scratch_bytes: dict[str, int] = field(default_factory=dict)

    @property
    def limits(self) -> Limits:
        return self.capabilities.limits

    def result(self, name: str, shape: Shape, dtype: DType) -> Region:
        """A new contiguous tensor, which `run` returns."""
        self.results[name] = shape, dtype
        self.require_room(math.prod(shape) * dtype.itemsize)
        return Region(name, dtype)

    def scratch(self, name: str, size: int, dtype: DType = UINT32) -> Region:
        """Memory that lasts for one run. Requests under one name share it."""
        nbytes = size * dtype.itemsize
        self.require_room(nbytes)
        self.scratch_bytes[name] = (
            max(self.scratch_bytes[name], nbytes) if name in self.scratch_bytes else nbytes
        )
        return Region(name, dtype)

    def require_room(self, nbytes: int) -> None:
        """Refuse at once what cannot be allocated, since it could take minutes to plan."""
        if nbytes > self.limits.max_buffer_size:
            raise AllocationError(
                f"Cannot allocate {int(nbytes):,} bytes: {self.capabilities.adapter} allows "
                f"{self.limits.max_buffer_size:,} in one buffer. Split the data into smaller parts."
            )

    def window(self, region: Region, start: int, stop: int) -> Window:
        """A binding that holds these elements of a region. They number at most `window_capacity`."""
        itemsize = region.dtype.itemsize
        low, high = region.offset + start, region.offset + stop
        # Windows that start with their allocation are all one, whatever the view.
        near = high <= window_capacity(self.limits, region.dtype)
        offset, nbytes = window_bounds(self.limits, region.dtype, 0 if near else low, high)
        first = offset // itemsize - region.offset
        return Window(region.allocation, offset, nbytes, first, (stop - start) * itemsize)

    def launch(
        self,
        shader: str,
        entry_point: str | None,
        defines: Mapping[str, Hashable],
        workgroups: int,
        params: Mapping[str, Any],
        /,
        *,
        name: str | None = None,
        multiply_adds: int = 0,
        **windows: Window,
    ) -> None:
        """Add a launch of a file in `shaders/`, with a window for each storage binding that it uses.

        `params` fills the shader's uniform by its members' names, as `params.py` describes. Give
        `multiply_adds` if arithmetic, and not memory, decides how long the launch takes.
        """
        name = name or entry_point or shader
        self.steps.append(
            Step(name, shader, entry_point, defines, workgroups, params, windows, multiply_adds)
        )

    def zeroed(self, region: Region, size: int) -> Window:
        """Clear the first words of an allocation."""
        words = self.window(region, 0, size)
        self.launch(
            "clear_words.wgsl", "clear_words", {}, ceil_div(size, THREADS), {"params": size}, words=words
        )
        return words


def require_countable(size: int, operation: str, limit: int = MAX_POSITIONS) -> None:
    if size > limit:
        raise UnsupportedError(
            f"{operation} can handle {limit:,} elements here, but this needs {int(size):,}. "
            "Work in smaller parts."
        )
