"""Device allocations and the pool that reuses them."""

from __future__ import annotations

import gc
import itertools
from typing import TYPE_CHECKING, Any

from metalwgsl.errors import AllocationError, BindingError
from metalwgsl.wgsl.layout import round_up

if TYPE_CHECKING:
    from metalwgsl.runtime.base import Backend

# wgpu aborts the process on an empty binding, so an empty buffer still owns this much.
MIN_ALLOCATION_BYTES = 256
# Sizes are rounded up to an eighth of a power of two, so a reused block wastes at most that.
SIZE_CLASS_BITS = 4
# Idle blocks are kept up to this, or up to the most that was ever in use at once if that is more.
MIN_IDLE_BUDGET_BYTES = 256 << 20

_serials = itertools.count()


class Block:
    """One allocation. Cached launches name it by `serial`, so a new serial retires them."""

    __slots__ = ("capacity", "handle", "serial", "touched")

    def __init__(self, handle: Any, capacity: int) -> None:
        self.handle = handle
        self.capacity = capacity
        self.serial = next(_serials)
        self.touched = False  # whether anything may have written to it since it was last handed out


class Memory:
    """A lease on a block, which ends when the last buffer or tensor over it is dropped."""

    __slots__ = ("_idle", "backend", "block")

    def __init__(self, backend: Backend, block: Block, idle: list[Block]) -> None:
        self.backend = backend
        self.block: Block | None = block
        self._idle = idle

    def live_block(self) -> Block:
        if self.block is None:
            raise BindingError("This buffer was released. Create a new one, or release it later.")
        return self.block

    def release(self) -> None:
        block, self.block = self.block, None
        if block is not None:
            block.serial = next(_serials)
            self._idle.append(block)

    def __del__(self) -> None:
        # This can run on any thread at any point, so it takes no lock and calls no driver.
        if self.block is not None:
            self._idle.append(self.block)


class Pool:
    """Hands out blocks by size class. Launches are ordered, so a block can be reused with no wait."""

    def __init__(self, backend: Backend, reuse: bool) -> None:
        self._backend = backend
        self._reuse = reuse
        self._largest = backend.capabilities.limits.max_buffer_size // 4 * 4
        self._idle: dict[int, list[Block]] = {}
        # The cycle collector would finalize the handle of a block that only its dying lease refers to.
        self._blocks: set[Block] = set()
        self._peak_in_use = 0
        self.allocated_bytes = 0

    @property
    def idle_bytes(self) -> int:
        return sum(capacity * len(blocks) for capacity, blocks in list(self._idle.items()))

    def lease(self, nbytes: int) -> Memory:
        if nbytes <= MIN_ALLOCATION_BYTES:
            capacity = MIN_ALLOCATION_BYTES
        elif nbytes <= self._largest:
            step = max(1 << (nbytes.bit_length() - SIZE_CLASS_BITS), MIN_ALLOCATION_BYTES)
            capacity = min(round_up(nbytes, step), self._largest)
        else:
            raise AllocationError(
                f"Cannot allocate {nbytes:,} bytes: {self._backend.capabilities.adapter} allows "
                f"{self._largest:,} in one buffer. Split the data into smaller parts."
            )
        idle = self._idle.get(capacity)
        if idle and self._reuse:
            try:
                block = idle.pop()
            except IndexError:  # Another thread took the last one.
                pass
            else:
                block.touched = False
                return Memory(self._backend, block, idle)
        with self._backend._exclusive():
            return Memory(self._backend, self._new_block(capacity), self._idle.setdefault(capacity, []))

    def trim(self) -> None:
        """Give every idle block back to the driver. The caller holds the backend's lock."""
        blocks = []
        for idle in self._idle.values():
            try:
                while True:
                    blocks.append(idle.pop())
            except IndexError:
                continue
        try:
            if blocks:
                self._backend._flush()  # Launches that wait for submission may still use them.
            while blocks:
                self._backend._free(blocks[-1].handle)
                self._blocks.remove(blocks[-1])
                self.allocated_bytes -= blocks.pop().capacity
        finally:
            for block in blocks:
                self._idle[block.capacity].append(block)

    def _new_block(self, capacity: int) -> Block:
        idle_bytes = self.idle_bytes
        peak = max(self._peak_in_use, self.allocated_bytes - idle_bytes)
        if not self._reuse or idle_bytes > max(MIN_IDLE_BUDGET_BYTES, peak):
            self.trim()
        try:
            handle = self._backend._allocate(capacity)
        except (AllocationError, MemoryError):
            handle = self._allocate_after_freeing(capacity)
        self.allocated_bytes += capacity
        self._peak_in_use = max(peak, self.allocated_bytes - self.idle_bytes)
        block = Block(handle, capacity)
        self._blocks.add(block)
        return block

    def _allocate_after_freeing(self, capacity: int) -> Any:
        gc.collect()  # Buffers caught in reference cycles hold memory too.
        self.trim()
        self._backend.synchronize()  # A driver frees a block only when the work that uses it is done.
        try:
            return self._backend._allocate(capacity)
        except (AllocationError, MemoryError):
            raise AllocationError(
                f"Out of memory on {self._backend.capabilities.adapter}: cannot allocate {capacity:,} bytes "
                f"beside the {self.allocated_bytes:,} in use. Existing buffers are intact; drop or release "
                "some, or work in smaller parts."
            ) from None
