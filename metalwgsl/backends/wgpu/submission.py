"""Submitting work to wgpu's queue, timing it, and waiting for it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import wgpu

from metalwgsl.backends.wgpu import native
from metalwgsl.backends.wgpu.encoding import ARENA_BYTES, ARENA_FULL_BYTES, encode
from metalwgsl.errors import AllocationError
from metalwgsl.runtime.backlog import Backlog, Batch, Entry
from metalwgsl.runtime.capabilities import Capabilities
from metalwgsl.runtime.driver import Timing
from metalwgsl.runtime.waiting import spin_seconds, wait_until
from metalwgsl.runtime.worker import Worker

# The host runs this far ahead of a GPU and then waits, so that queued work takes bounded memory.
MAX_SUBMISSIONS_IN_FLIGHT = 64
ANCHOR_BYTES = 256
MAX_TIMED_PASSES = 2048

# Adds commands to an encoder.
Recorder = Callable[[Any], object]


class Submitter:
    def __init__(
        self, device: native.NativeDevice, capabilities: Capabilities, worker: Worker, backlog: Backlog
    ) -> None:
        self._backlog = backlog
        self.device = device
        self._worker = worker
        self._alignment = capabilities.limits.uniform_offset_alignment
        software = capabilities.device_type == "software"
        self._spin_seconds = spin_seconds(software)
        # lavapipe's submit blocks until earlier work is done, and OpenGL's can run the work itself.
        self._max_in_flight = 1 if software else MAX_SUBMISSIONS_IN_FLIGHT
        self._submit_blocks = capabilities.api.startswith("OpenGL")
        self._in_flight = 0
        self.queries: native.Handle | None = None  # two timestamps for each of `timed_passes`
        self.timed_passes: list[str] = []  # their names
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

    def submit(self, timing: Timing = Timing.NOTHING, tail: Recorder | None = None) -> bool:
        """Submit waiting launches and, if that was all of them, what `tail` records. Say whether it was."""
        self._make_room()
        limit = None
        if timing:
            room = MAX_TIMED_PASSES - len(self.timed_passes)
            limit = room if timing is Timing.LAUNCHES or not room else None
        batch = self._backlog.take(limit)
        return self._send(batch, timing, tail, complete=batch.is_whole)

    def submit_alone(self, record: Recorder | None = None, timed: bool = False) -> None:
        """Submit the writes that wgpu holds and what `record` records, but no launch.

        `timed` adds an empty pass with timestamps.
        """
        sent = False
        while not sent:
            self._make_room()
            sent = self._send(self._backlog.take(0), Timing(timed), record, complete=True)

    def wait_until(self, done: Callable[[], object]) -> None:
        """Poll the device until `done`."""
        self._worker.wait()

        def poll() -> object:
            self.is_busy()
            return done()

        wait_until(poll, self._spin_seconds)

    def is_busy(self) -> bool:
        if self.device.poll():
            self._in_flight = 0
            return False
        return True

    def wait(self) -> None:
        self._worker.wait()
        wait_until(self.device.poll, self._spin_seconds)
        self._in_flight = 0

    def _make_room(self) -> None:
        if self._in_flight >= self._max_in_flight:
            self.wait()
        self.device.release_dropped()

    def _send(self, batch: Batch, timing: Timing, tail: Recorder | None, complete: bool) -> bool:
        device, entries = self.device, batch.entries
        timed_alone = timing and not batch.is_whole and len(self.timed_passes) < MAX_TIMED_PASSES
        encoder = device.new_encoder()
        count, names = self._record(encoder, entries, timing) if entries or timed_alone else (0, [])
        complete = complete and count == len(entries)
        if complete and tail is not None:
            tail(encoder)
        try:
            commands = device.finish(encoder)
        except wgpu.GPUError:
            if batch.commit(count):  # They would fail in the same way each time.
                raise
            return False
        submission = device.submission(commands)
        steps = [partial(self._worker.jobs.append, submission) if self._submit_blocks else submission]
        if names:
            steps.append(partial(self.timed_passes.extend, names))
        sent = batch.commit(count, *steps)
        if sent:
            self._in_flight += 1
            self.unsent_bytes = 0
            if self._submit_blocks:
                self._worker.wait()
        native.release_commands(commands)
        return sent and complete

    def _record(self, encoder: Any, entries: list[Entry], timing: Timing) -> tuple[int, list[str]]:
        """Record launches until the arena is full. Give their count, and the timed passes' names."""
        device, arena = self.device, bytearray()
        count = 0
        names: list[str] = []
        for together in ([entry] for entry in entries) if timing is Timing.LAUNCHES else [entries]:
            if len(arena) > ARENA_FULL_BYTES:
                break
            stamps = None
            if timing and self.queries:
                stamps = self.queries, 2 * (len(self.timed_passes) + len(names))
                names.append(together[0][0].name if together else "")
            compute_pass = device.begin_pass(encoder, stamps)
            count += encode(compute_pass, together, arena, self._alignment)
            device.end_pass(compute_pass)
        if arena:
            device.write(self.arena, 0, arena)
        return count, names
