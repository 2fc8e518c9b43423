"""Memory on a device, which buffers and tensors share."""

from __future__ import annotations

from typing import Any

import numpy as np

from metalwgsl.errors import BindingError, GpuError
from metalwgsl.host.conversion import HostArray
from metalwgsl.runtime.commands import PROMISED, WORD_BYTES, Block, Read, Write
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.listening import LISTENERS, is_capturing, refuse_while_capturing, unreplayed_error
from metalwgsl.runtime.pending import PENDING, flush_pending
from metalwgsl.runtime.textures.shapes import TextureShape

# A lease ends with its ticket. The cycle collector does not track arrays, so a ticket outlasts every
# finalizer that might still read the memory. A `__del__` here would not, and could swallow a Ctrl-C.
_new_ticket = np.empty(0).view
# Pending operations hold their inputs. They are launched before this much is leased, so that few are held.
FLUSHING_BYTES = 1 << 20


class Memory:
    """A lease on a block, which ends when the last buffer or tensor over it is dropped."""

    __slots__ = ("__weakref__", "_failure", "_ticket", "block", "device")
    _ticket: object
    block: Block | None  # None before it is allocated, and after it is released

    def __init__(self, device: Device, nbytes: int | TextureShape | None = None) -> None:
        self.device = device
        if nbytes is None:
            self.block = None
        else:
            if PENDING and type(nbytes) is int and nbytes >= FLUSHING_BYTES:
                flush_pending()
            self._ticket = ticket = _new_ticket()
            self.block = device.pool.lease(nbytes, ticket)

    def allocate(self, nbytes: int, donor: Memory | None = None) -> None:
        """Lease a block, unless it has had one, or share that of a `donor` which nothing will use again."""
        if self.block is not None:
            return
        if donor is not None and (block := donor.block) is not None and block.capacity >= nbytes:
            ticket = donor._ticket
        else:
            ticket = _new_ticket()
            block = self.device.pool.lease(nbytes, ticket)
        # It is one line, so that a signal handler cannot allocate between the test and the assignment.
        if not hasattr(self, "_ticket") and self.block is None: self._ticket, self.block = ticket, block  # noqa: E701  # fmt: skip

    def fail(self, failure: GpuError) -> None:
        """Give up on a result that could not be computed. Using it raises `failure`."""
        self._failure, self.block, self._ticket = failure, None, None

    @property
    def backend(self) -> Any:
        return self.device.backend

    def live_block(self) -> Block:
        if self.block is None and not hasattr(self, "_ticket"):  # It waits for a pending operation.
            flush_pending()
        if self.block is None:
            if hasattr(self, "_failure"):
                raise type(self._failure)(*self._failure.args)
            raise BindingError("This buffer was released. Create a new one, or release it later.")
        return self.block

    def release(self) -> None:
        flush_pending()
        block, self.block = self.block, None
        if block is not None:
            block.retire_launches()
            self._ticket = None

    def write(self, offset: int, data: HostArray) -> None:
        """Write bytes at a whole word. A last part word is filled with zeros."""
        refuse_while_capturing("write a buffer")
        flush_pending()
        self.device.enqueue(Write(self.live_block(), offset, data))

    def read(self, offset: int, out: HostArray) -> None:
        """Wait, and fill `out` with the bytes at any offset."""
        if LISTENERS.get():
            refuse_while_capturing("read a result")
        if PENDING:
            flush_pending()
        block = self.block or self.live_block()
        if block.contents is PROMISED:
            raise unreplayed_error()
        skipped = offset % WORD_BYTES
        words = np.empty(skipped + out.size, np.uint8) if skipped else out
        self.device.enqueue(Read(block, offset - skipped, words))
        if skipped:
            out[:] = words[skipped:]


def uploaded(device: Device, data: HostArray, min_bytes: int = 0) -> Memory:
    """New memory that holds these bytes. A graph that overwrites them restores them at each replay."""
    memory = Memory(device, max(data.size, min_bytes))
    write = Write(memory.live_block(), 0, data)
    if is_capturing():
        device.queue.carry_out(write)
        write = write._replace(data=data.copy())
    device.enqueue(write, (), [memory])
    return memory
