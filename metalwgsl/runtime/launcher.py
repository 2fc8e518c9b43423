"""The cheapest way to launch: for built-in kernels, whose planner has already checked their arguments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from metalwgsl.runtime.bounded_cache import BoundedCache
from metalwgsl.runtime.capabilities import Limits
from metalwgsl.runtime.commands import Launch
from metalwgsl.runtime.driver import Range
from metalwgsl.runtime.grid import Grid
from metalwgsl.runtime.memory import Memory
from metalwgsl.runtime.pipeline import DevicePipeline

MAX_CACHED_LAUNCHES = 2048

# A window starts and ends on a multiple of this, so it suits arrays of any scalar or vector.
WIDEST_ELEMENT_BYTES = 32
# Shaders count bytes and elements in 32 bits, and some drivers in signed ones.
MAX_WINDOW_BYTES = 1 << 31

# For each buffer, the offset and the size of the bytes to bind. A size of 0 takes as much as can be bound,
# which lets tensors of any length in one block share a bind group.
Windows = tuple[tuple[int, int], ...]


def largest_window(limits: Limits) -> int:
    usable = min(limits.max_storage_binding_size, MAX_WINDOW_BYTES)
    return usable // WIDEST_ELEMENT_BYTES * WIDEST_ELEMENT_BYTES


class Launcher:
    """Launches one pipeline under a readable name, and remembers the launches that it has prepared."""

    def __init__(self, pipeline: DevicePipeline, name: str | None = None) -> None:
        self.pipeline = pipeline
        self.name = name or pipeline.name
        self.buffer_names = [each.name for each in pipeline.used if each.name not in pipeline.packers]
        self.value_names = [each.name for each in pipeline.used if each.name in pipeline.packers]
        bindings = pipeline.info.bindings
        self.written = [place for place, name in enumerate(self.buffer_names) if bindings[name].writable]
        self._enqueue = pipeline.device.enqueue
        self._limits = pipeline.device.capabilities.limits
        self._largest_window = largest_window(self._limits)
        self._launches: BoundedCache[Launch] = BoundedCache(MAX_CACHED_LAUNCHES)

    def __call__(
        self,
        memories: Sequence[Memory],
        windows: Windows,
        workgroups: Grid,
        values: list[bytes],
        work: int = 0,
    ) -> None:
        """`memories` and `windows` follow `buffer_names`, and `values` follows `value_names`.

        A window is whole words and starts at the adapter's alignment. `work` is as `pacing` counts it, or
        0 to estimate it from the windows.
        """
        launch = self.launch_on(memories, windows, workgroups, work)
        self._enqueue(launch, values + launch.hidden_values, memories)

    def launch_on(self, memories: Sequence[Memory], windows: Windows, workgroups: Grid, work: int) -> Launch:
        """What a call would queue. Its hidden values follow the caller's."""
        key: Any = (windows,)
        for memory in memories:
            key += ((memory.block or memory.live_block()).serial,)
        launch = self._launches.get(key)
        if launch is None or launch.workgroups != workgroups:
            launch = self._launch_for(key, memories, workgroups, work)
        return launch

    def _launch_for(self, key: Any, memories: Sequence[Memory], workgroups: Grid, work: int) -> Launch:
        if max(workgroups) > self._limits.max_workgroups_per_dimension:  # A folded grid has its own shader.
            key += (workgroups,)
            return self._launches.get(key) or self._launches.put(
                key, self._prepare(memories, key[0], workgroups, work)
            )
        known = self._launches.get(key)
        if known is None or not work:
            return self._launches.put(key, self._prepare(memories, key[0], workgroups, work))
        launch = type(known)(
            self.name, known.bound, workgroups, work, (), [], known.outputs, known.serials, known.origin
        )
        self._launches[key] = launch
        return launch

    def _prepare(self, memories: Sequence[Memory], windows: Windows, workgroups: Grid, work: int) -> Launch:
        parts = {}
        for name, memory, (offset, nbytes) in zip(self.buffer_names, memories, windows, strict=True):
            block = memory.live_block()
            nbytes = nbytes or min(block.capacity - offset, self._largest_window)
            # wgpu aborts the process on an empty binding.
            if not 0 <= offset < offset + nbytes <= block.capacity:
                raise ValueError(
                    f"{self.name}: `{name}` binds {nbytes} bytes at {offset} of {block.capacity}."
                )
            parts[name] = block, Range(block.handle, offset, nbytes)
        launch = self.pipeline.bind(self.name, parts, workgroups)
        launch.work = work or launch.work
        return launch
