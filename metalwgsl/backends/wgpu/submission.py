"""Submitting work to wgpu's queue, and waiting for it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import wgpu

from metalwgsl.backends.wgpu import native
from metalwgsl.backends.wgpu.encoding import ARENA_BYTES, ARENA_FULL_BYTES, encode
from metalwgsl.backends.wgpu.receipts import Parcel, Receipts, tag_after
from metalwgsl.runtime.backlog import Backlog, Batch, Entry
from metalwgsl.runtime.capabilities import Capabilities
from metalwgsl.runtime.driver import Timing
from metalwgsl.runtime.waiting import spin_seconds, wait_until
from metalwgsl.runtime.worker import Worker

# The host runs this far ahead of a GPU and then waits, so that queued work takes bounded memory.
MAX_SUBMISSIONS_IN_FLIGHT = 64
ANCHOR_BYTES = 256
MAX_TIMED_PASSES = 2048

# Adds commands to an encoder. It may be called again, if a signal handler makes the first try void.
Recorder = Callable[[Any], object]


class Submission(NamedTuple):
    number: int
    tag: int  # what the device's tag is once it has run
    parcel: Parcel  # what its last receipt copies
    arena_end: int


class Submitter:
    def __init__(
        self, device: native.NativeDevice, capabilities: Capabilities, worker: Worker, backlog: Backlog
    ) -> None:
        self.device = device
        self._backlog = backlog
        self._worker = worker
        self._alignment = capabilities.limits.uniform_offset_alignment
        software = capabilities.device_type == "software"
        self.spin_seconds = spin_seconds(software)
        # lavapipe's submit blocks until earlier work is done, and OpenGL's can run the work itself.
        self._max_in_flight = 1 if software else MAX_SUBMISSIONS_IN_FLIGHT
        self._submit_blocks = capabilities.api.startswith("OpenGL")
        self._passes_fail_alone = capabilities.api == "Metal"  # Each is a command buffer of its own.
        self.receipts = worker.run(lambda: Receipts(device))
        self.last = self._finished = Submission(0, 0, self.receipts.nothing, 0)
        self.queries: native.Handle | None = None  # two timestamps for each of `timed_passes`
        self.timed_passes: list[str] = []  # their names
        self.unsent_bytes = 0  # Writes that wgpu holds in memory until the next submission
        self._encoders: list[Any] = []
        usage = wgpu.BufferUsage
        # Writing values in place saves a third of a submission's cost. Each submission then needs its own
        # part of the arena, and starts from the beginning only when the device is idle.
        writable = usage.MAP_WRITE if device.keeps_mappings else usage.COPY_DST
        self.arena = device.new_buffer(2 * ARENA_BYTES, usage.UNIFORM | writable)
        self._arena_bytes: Any = None
        if device.keeps_mappings:
            self._arena_bytes = native.Mapping(self.arena, True).lasting_view(device, 2 * ARENA_BYTES).data
        # wgpu stages each write in a block of host memory, and frees a block when it is empty. That costs
        # half a millisecond a write once large staging buffers fill the others, so this keeps one open.
        self._anchor = device.new_buffer(ANCHOR_BYTES, usage.MAP_WRITE | usage.COPY_SRC)

    def submit(self, timing: Timing, tail: Recorder | None = None, parcel: Parcel | None = None) -> bool:
        """Submit waiting launches and, if that was all of them, `parcel` and `tail`. Say whether it was."""
        self._make_room()
        limit = None
        if timing:
            room = MAX_TIMED_PASSES - len(self.timed_passes)
            limit = room if timing is Timing.LAUNCHES or not room else None
        batch = self._backlog.take(limit)
        entries = batch.entries
        passes = [[entry] for entry in entries] if timing is Timing.LAUNCHES else [entries] * bool(entries)
        return self._send(batch, passes, bool(timing), tail, parcel, batch.is_whole)

    def submit_alone(
        self, tail: Recorder | None = None, parcel: Parcel | None = None, timed: bool = False
    ) -> None:
        """Submit the writes that wgpu holds, `parcel` and `tail`, but no launch.

        `timed` adds an empty pass with timestamps.
        """
        sent = False
        while not sent:
            self._make_room()
            sent = self._send(self._backlog.take(0), [[]] * timed, timed, tail, parcel, True)

    def prepare(self) -> None:
        """Do some of the next submission's work, while there is only waiting to do."""
        self.is_busy()  # wgpu tidies up after the finished submissions.
        if not self._encoders:
            self._encoders.append(self.device.new_encoder())

    def wait_until(self, done: Callable[[], object]) -> None:
        """Poll the device until `done`."""
        self._worker.wait()

        def poll() -> object:
            self.device.poll()
            return done()

        wait_until(poll, self.spin_seconds)

    def is_busy(self) -> bool:
        last = self.last
        if self._finished is not last and self.device.poll():
            self._finished = last
        return self._finished is not last

    def wait(self) -> None:
        if self.is_busy():
            wait_until(lambda: not self.is_busy(), self.spin_seconds)

    def adopt_tag(self, tag: int) -> None:
        """Count on from the tag that an idle device has, after some work did not run."""
        self.last = self._finished = self.last._replace(tag=tag, parcel=self.receipts.nothing)

    def _make_room(self) -> None:
        last = self.last
        if last.number - self._finished.number >= self._max_in_flight or last.arena_end > ARENA_BYTES:
            self.wait()
        self.device.release_dropped()

    def _send(
        self,
        batch: Batch,
        passes: list[list[Entry]],
        timed: bool,
        tail: Recorder | None,
        parcel: Parcel | None,
        is_whole: bool,
    ) -> bool:
        """Nothing changes before the commit, as `Backlog` asks."""
        device, receipts, last = self.device, self.receipts, self.last
        start = 0 if self._finished is last or self._arena_bytes is None else last.arena_end
        if start > ARENA_BYTES:
            return False
        try:
            encoder = self._encoders.pop()
        except IndexError:
            encoder = device.new_encoder()

        arena, count, stamped = bytearray(), 0, 0
        names: list[str] = []
        carried = None
        for entries in passes:
            if len(arena) > ARENA_FULL_BYTES:
                break
            stamps = None
            if timed and self.queries:
                stamps = self.queries, 2 * (len(self.timed_passes) + len(names))
                names.append(entries[0][0].name if entries else "")
            compute_pass = device.begin_pass(encoder, stamps)
            count += encode(compute_pass, entries, arena, start, self._alignment)
            if not timed or self._passes_fail_alone:  # Where it can, a receipt stays out of what is timed.
                ends = is_whole and count == len(batch.entries)
                carried = parcel if ends and parcel is not None else receipts.nothing
                receipts.record(compute_pass, carried)
                stamped += 1
            device.end_pass(compute_pass)
        is_whole = is_whole and count == len(batch.entries)
        if carried is None:
            compute_pass = device.begin_pass(encoder, None)
            carried = parcel if is_whole and parcel is not None else receipts.nothing
            receipts.record(compute_pass, carried)
            device.end_pass(compute_pass)
            stamped += 1
        if is_whole and tail is not None:
            tail(encoder)
        try:
            commands = device.finish(encoder)
        except wgpu.GPUError:
            if batch.commit(count):  # They would fail in the same way each time.
                raise
            return False

        end = start + len(arena)
        submission = Submission(last.number + 1, tag_after(last.tag, stamped), carried, end)
        send = device.submission(commands)
        steps = [
            partial(self._worker.jobs.append, send) if self._submit_blocks else send,
            partial(setattr, self, "last", submission),
        ]
        if arena and self._arena_bytes is None:
            steps.insert(0, device.writing(self.arena, arena))
        elif arena:
            steps.insert(0, partial(self._arena_bytes.__setitem__, slice(start, end), arena))
        if names:
            steps.append(partial(self.timed_passes.extend, names))
        sent = batch.commit(count, *steps)
        if sent:
            self.unsent_bytes = 0
            if self._submit_blocks:
                self._worker.wait()
        native.release_commands(commands)
        return sent and is_whole
