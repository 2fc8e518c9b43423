"""A launch that an operation repeats with only its allocations changing, at the least cost to the host."""

from __future__ import annotations

from collections.abc import Mapping

from metalwgsl.kernel.kernel import Kernel
from metalwgsl.runtime.bounded_cache import BoundedCache
from metalwgsl.runtime.buffer import Buffer
from metalwgsl.runtime.grid import Grid
from metalwgsl.runtime.listening import LISTENERS
from metalwgsl.runtime.memory import Memory
from metalwgsl.runtime.pipeline import Launch
from metalwgsl.tensor.windows import raw_window

MAX_CACHED_LAUNCHES = 256


class RepeatedLaunch:
    """Call it with allocations. `windows` gives each binding the index of one, an offset and a size."""

    __slots__ = ("_kernel", "_launches", "_values", "_windows", "_workgroups")

    def __init__(
        self,
        kernel: Kernel,
        workgroups: Grid,
        windows: Mapping[str, tuple[int, int, int]],
        **values: bytes,
    ) -> None:
        self._kernel = kernel
        self._workgroups = workgroups
        self._windows = {name: window for name, window in windows.items() if kernel.info.bindings[name].used}
        self._values = values
        self._launches: BoundedCache[tuple[Launch, list[bytes]]] = BoundedCache(MAX_CACHED_LAUNCHES)

    def __call__(self, *memories: Memory, leading: bytes = b"") -> None:
        """`leading` replaces the first bytes of the first value, for this launch."""
        key: tuple[int, ...] = ()
        for memory in memories:
            key += ((memory.block or memory.live_block()).serial,)
        launch, values = self._launches.get(key) or self._launches.put(key, self._prepare(memories))
        if leading:
            values = [leading + values[0][len(leading) :], *values[1:]]
        # Only a capture needs the buffers, to keep them alive.
        launch.backend._enqueue(launch, values, self._buffers(memories).values() if LISTENERS.get() else ())

    def _buffers(self, memories: tuple[Memory, ...]) -> dict[str, Buffer]:
        return {name: raw_window(memories[index], *place) for name, (index, *place) in self._windows.items()}

    def _prepare(self, memories: tuple[Memory, ...]) -> tuple[Launch, list[bytes]]:
        pipeline = self._kernel._pipeline_on(memories[0].backend)
        buffers = self._buffers(memories)
        launch = pipeline._prepare(buffers, pipeline._measure(buffers), self._workgroups)
        return launch, launch.values(self._values)
