"""The cheapest way to launch: for built-in kernels, whose planner has already checked their arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from metalwgsl.runtime.bounded_cache import BoundedCache
from metalwgsl.runtime.commands import Launch
from metalwgsl.runtime.driver import Range
from metalwgsl.runtime.grid import Grid
from metalwgsl.runtime.memory import Memory
from metalwgsl.runtime.pipeline import DevicePipeline

MAX_CACHED_LAUNCHES = 512

# For each buffer, the offset and the size of the bytes to bind.
Windows = tuple[tuple[int, int], ...]


class Launcher:
    """Launches one pipeline under a readable name, and remembers the launches that it has prepared."""

    __slots__ = ("_enqueue", "_launches", "buffer_names", "name", "pipeline", "value_names")

    def __init__(self, pipeline: DevicePipeline, name: str | None = None) -> None:
        self.pipeline = pipeline
        self.name = name or pipeline.name
        self.buffer_names = [each.name for each in pipeline.used if each.name not in pipeline.packers]
        self.value_names = [each.name for each in pipeline.used if each.name in pipeline.packers]
        self._enqueue = pipeline.device.enqueue
        self._launches: BoundedCache[Launch] = BoundedCache(MAX_CACHED_LAUNCHES)

    def __call__(
        self,
        memories: Sequence[Memory],
        windows: Windows,
        workgroups: Grid,
        values: list[bytes],
        done: Callable[[], object] | None = None,
    ) -> None:
        """`memories` and `windows` follow `buffer_names`, and `values` follows `value_names`.

        A window is whole words and starts at the adapter's alignment. `done` is as in `enqueue`.
        """
        key: Any = windows, workgroups
        for memory in memories:
            key += ((memory.block or memory.live_block()).serial,)
        launch = self._launches.get(key) or self._launches.put(
            key, self._prepare(memories, windows, workgroups)
        )
        self._enqueue(
            launch, values + launch.hidden_values if launch.hidden_values else values, memories, done
        )

    def _prepare(self, memories: Sequence[Memory], windows: Windows, workgroups: Grid) -> Launch:
        parts = {}
        for name, memory, (offset, nbytes) in zip(self.buffer_names, memories, windows, strict=True):
            block = memory.live_block()
            # wgpu aborts the process on an empty binding.
            if not 0 <= offset < offset + nbytes <= block.capacity:
                raise ValueError(
                    f"{self.name}: `{name}` binds {nbytes} bytes at {offset} of {block.capacity}."
                )
            parts[name] = block, Range(block.handle, offset, nbytes)
        return self.pipeline.bind(self.name, parts, workgroups)
