"""Submitting work to wgpu's queue, timing it, and waiting for it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import wgpu

from metalwgsl.backends.wgpu import native
from metalwgsl.backends.wgpu.encoding import ARENA_BYTES, encode
from metalwgsl.backends.wgpu.worker import Worker
from metalwgsl.errors import AllocationError
from metalwgsl.runtime.base import Batch
from metalwgsl.runtime.capabilities import Capabilities
from metalwgsl.runtime.waiting import wait_until

if TYPE_CHECKING:
    from metalwgsl.backends.wgpu.clock import Clock

# The host runs this far ahead of a GPU and then waits, so that queued work takes bounded memory.
MAX_SUBMISSIONS_IN_FLIGHT = 64
ANCHOR_BYTES = 256
HARDWARE_SPIN_SECONDS = 0.02
SOFTWARE_SPIN_SECONDS = 0.0002  # A software adapter needs the core that spinning would take.


class Queue:
    def __init__(self, device: native.Device, capabilities: Capabilities, worker: Worker) -> None:
        self.device = device
        self._worker = worker
        self._alignment = capabilities.limits.uniform_offset_alignment
        software = capabilities.device_type == "software"
        self._spin_seconds = SOFTWARE_SPIN_SECONDS if software else HARDWARE_SPIN_SECONDS
        # lavapipe's submit blocks until earlier work is done, and OpenGL's can run the work itself.
        self._max_in_flight = 1 if software else MAX_SUBMISSIONS_IN_FLIGHT
        self._submit_blocks = capabilities.api.startswith("OpenGL")
        self._in_flight = 0
        self.clock: Clock | None = None  # While there is one, passes are timed.
        self.unsent_bytes = 0  # Writes that wgpu holds in memory until the next submission
        self.arena = self.new_buffer(ARENA_BYTES, wgpu.BufferUsage.UNIFORM | wgpu.BufferUsage.COPY_DST)
        # wgpu stages each write in a block of host memory, and frees a block when it is empty. That costs
        # half a millisecond a write once large staging buffers fill the others, so this keeps one open.
        self._anchor = self.new_buffer(ANCHOR_BYTES, wgpu.BufferUsage.MAP_WRITE | wgpu.BufferUsage.COPY_SRC)

    def new_buffer(self, nbytes: int, usage: int) -> native.Handle:
        try:
            return self.device.adopt(self.device.public.create_buffer(size=nbytes, usage=usage))
        except wgpu.GPUError as error:
            if native.is_loss(error):
                raise
            raise AllocationError(
                f"Out of memory: cannot allocate {nbytes:,} bytes. Drop or release some buffers."
            ) from None

    @contextmanager
    def commands(self, batch: Batch) -> Iterator[Any]:
        """Submit the batch and, behind its last launch, what the block adds to the encoder."""
        while True:
            encoder, count = self._record(batch)
            if count == len(batch):
                break
            self._submit(encoder, batch, count)
        yield encoder
        self._submit(encoder, batch, count)

    def send_writes(self) -> None:
        if self.unsent_bytes:
            with self.commands([]):
                pass

    def wait_until(self, done: Callable[[], object]) -> None:
        """Poll the device until `done`."""
        self._worker.settle()

        def poll() -> object:
            if self.device.poll():
                self._in_flight = 0
            return done()

        wait_until(poll, self._spin_seconds)

    def is_busy(self) -> bool:
        if self._in_flight and self.device.poll():
            self._in_flight = 0
        return bool(self._in_flight)

    def wait(self) -> None:
        self.wait_until(lambda: not self._in_flight)

    def _record(self, batch: Batch) -> tuple[Any, int]:
        device = self.device
        stamps = self.clock.next_stamps() if self.clock and batch else None
        if self._in_flight >= self._max_in_flight:
            self.wait()
        device.release_dropped()
        encoder = device.new_encoder()
        if not batch:
            return encoder, 0
        compute_pass = device.begin_pass(encoder, stamps)
        count, values = encode(compute_pass, batch, self._alignment)
        device.end_pass(compute_pass)
        if values:
            device.write(self.arena, 0, values)
        return encoder, count

    def _submit(self, encoder: Any, batch: Batch, count: int) -> None:
        commands = self.device.finish(encoder)
        self._in_flight += 1
        self.unsent_bytes = 0
        if self.clock and count:
            self.clock.stamped()
        del batch[:count]
        if self._submit_blocks:
            self._worker.run(lambda: self.device.submit(commands))
        else:
            self.device.submit(commands)
