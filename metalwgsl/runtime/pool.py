"""The pool that reuses a device's allocations."""

from __future__ import annotations

import gc
import math
import weakref
from functools import partial
from typing import Any

from metalwgsl.errors import AllocationError
from metalwgsl.runtime.bounded_cache import BoundedCache
from metalwgsl.runtime.command_queue import CommandQueue
from metalwgsl.runtime.commands import ARBITRARY, Block
from metalwgsl.runtime.textures.shapes import TextureShape
from metalwgsl.wgsl.layout import round_up

# wgpu aborts the process on an empty binding, so an empty buffer still owns this much.
MIN_ALLOCATION_BYTES = 256
# Sizes are rounded up to an eighth of a power of two, so a reused block wastes at most that.
SIZE_CLASS_BITS = 4
# Up to here they are rounded to a power of two, so that a growing tensor seldom needs a new block.
COARSE_BYTES = 1 << 20
# Idle blocks are kept up to this, or up to the most that was ever in use at once if that is more.
MIN_IDLE_BUDGET_BYTES = 256 << 20
# An integrated GPU's idle blocks take the host's memory. They get this fraction of its largest buffer, which
# on a Mac is half of that memory or more.
IDLE_SHARE_OF_HOST = 8
MAX_REMEMBERED_SIZES = 4096


class SizeClass:
    __slots__ = ("blocks", "capacity", "idle", "texture")

    def __init__(self, capacity: int, texture: TextureShape | None = None) -> None:
        self.texture = texture  # Only a texture of the very same shape can stand for another.
        self.capacity = capacity
        self.blocks: set[Block] = set()
        self.idle: dict[Block, object] = {}  # The last to come back is the first to go out.


class Pool:
    """Hands out blocks by size class. Launches are ordered, so a block can be reused with no wait."""

    def __init__(self, queue: CommandQueue) -> None:
        self._queue = queue
        self._driver = queue.driver
        self._reuse = queue.driver.reuses_memory
        self._classes: dict[int | TextureShape, SizeClass] = {}
        self._class_by_size: BoundedCache[SizeClass] = BoundedCache(MAX_REMEMBERED_SIZES)
        self._doomed: dict[Block, object] = {}  # no longer idle, and perhaps already freed
        self._peak_in_use = 0
        self.idle_limit: float = math.inf
        capabilities = queue.driver.capabilities
        if capabilities.device_type == "integrated":
            self.idle_limit = max(
                capabilities.limits.max_buffer_size // IDLE_SHARE_OF_HOST, MIN_IDLE_BUDGET_BYTES
            )
            queue.checks.append(self._shrink)

    @property
    def allocated_bytes(self) -> int:
        return sum(each.capacity * len(each.blocks) for each in list(self._classes.values()))

    @property
    def idle_bytes(self) -> int:
        return sum(each.capacity * len(each.idle) for each in list(self._classes.values()))

    def lease(self, nbytes: int | TextureShape, ticket: object) -> Block:
        """A block that comes back when `ticket` is destroyed, on any thread, with no Python code run."""
        size_class = self._class_by_size.get(nbytes) or self._class_by_size.put(
            nbytes, self._class_of(nbytes)
        )
        block = None
        if size_class.idle and self._reuse:
            try:  # noqa: SIM105  (every operation runs this, and suppress() is slower)
                block = size_class.idle.popitem()[0]
            except KeyError:  # Another thread took the last one.
                pass
        if block is None:
            block = self._queue.locked(self._new_block, size_class)
        block.lease = weakref.ref(ticket, block.give_back)
        block.contents = ARBITRARY
        return block

    def disown(self, block: Block) -> None:
        """Never reuse or free a leased block. It lasts as long as anything refers to its handle."""
        block.lease = None
        for size_class in list(self._classes.values()):
            size_class.blocks.discard(block)

    def trim(self) -> None:
        """Give every idle block back to the driver."""
        self._queue.locked(self._trim)

    def _class_of(self, nbytes: int | TextureShape) -> SizeClass:
        if isinstance(nbytes, TextureShape):
            return self._classes.setdefault(nbytes, SizeClass(nbytes.nbytes, nbytes))
        capabilities = self._driver.capabilities
        largest = capabilities.limits.max_buffer_size // 4 * 4
        if nbytes > largest:
            raise AllocationError(
                f"Cannot allocate {nbytes:,} bytes: {capabilities.adapter} allows "
                f"{largest:,} in one buffer. Split the data into smaller parts."
            )
        nbytes = max(nbytes, MIN_ALLOCATION_BYTES)
        bits = (nbytes - 1).bit_length() - (SIZE_CLASS_BITS if nbytes > COARSE_BYTES else 0)
        capacity = min(round_up(nbytes, 1 << bits), largest)
        return self._classes.setdefault(capacity, SizeClass(capacity))

    def _shrink(self) -> None:
        if self.idle_bytes > self.idle_limit:
            self._trim()

    def _trim(self) -> None:
        # A block leaves `idle` before it is freed, so an interrupt cannot leave a freed one on offer.
        for size_class in list(self._classes.values()):
            try:
                while size_class.idle:
                    self._doomed.update(map(dict.popitem, [size_class.idle]))
            except KeyError:  # Another thread took the last one.
                continue
        if blocks := list(self._doomed):
            self._queue.submit()  # Launches that wait for submission may still use them.
            self._driver.free([block.handle for block in blocks])
            for size_class in list(self._classes.values()):
                size_class.blocks.difference_update(size_class.blocks and blocks)
            for block in blocks:
                self._doomed.pop(block, None)

    def _new_block(self, size_class: SizeClass) -> Block:
        idle_bytes = self.idle_bytes
        in_use = self.allocated_bytes - idle_bytes
        peak = max(self._peak_in_use, in_use)
        if not self._reuse or idle_bytes > min(max(MIN_IDLE_BUDGET_BYTES, peak), self.idle_limit):
            self._trim()
        try:
            handle = self._allocate(size_class)
        except (AllocationError, MemoryError):
            handle = self._allocate_after_freeing(size_class)
        self._peak_in_use = max(peak, in_use + size_class.capacity)
        block = Block(handle, size_class.capacity)
        block.give_back = partial(size_class.idle.__setitem__, block)
        size_class.blocks.add(block)
        return block

    def _allocate(self, size_class: SizeClass) -> Any:
        if size_class.texture is not None:
            return self._driver.allocate_texture(size_class.texture)
        return self._driver.allocate(size_class.capacity)

    def _allocate_after_freeing(self, size_class: SizeClass) -> Any:
        capacity = size_class.capacity
        gc.collect()  # Buffers caught in reference cycles hold memory too.
        self._trim()
        self._queue.wait()  # A driver frees a block only when the work that uses it is done.
        try:
            return self._allocate(size_class)
        except (AllocationError, MemoryError):
            raise AllocationError(
                f"Out of memory on {self._driver.capabilities.adapter}: cannot allocate {capacity:,} bytes "
                f"beside the {self.allocated_bytes:,} in use. Existing buffers are intact; drop or release "
                "some, or work in smaller parts."
            ) from None
