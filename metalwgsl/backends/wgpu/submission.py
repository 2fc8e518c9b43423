"""Submitting work to wgpu's queue, and waiting for it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import wgpu

from metalwgsl.backends.wgpu import native
from metalwgsl.backends.wgpu.encoding import ARENA_BYTES, ARENA_FULL_BYTES, encode
from metalwgsl.backends.wgpu.receipts import TAG_STEP, Parcel, Receipts
from metalwgsl.runtime.backlog import Backlog, Batch, Entry
from metalwgsl.runtime.capabilities import Capabilities
from metalwgsl.runtime.driver import Timing
from metalwgsl.runtime.waiting import spin_seconds, wait_until
from metalwgsl.runtime.worker import Worker
from metalwgsl.wgsl.lower import Target

# The host runs this far ahead of a GPU and then waits, so that queued work takes bounded memory.
MAX_SUBMISSIONS_IN_FLIGHT = 64
ANCHOR_BYTES = 256
MAX_TIMED_PASSES = 2048

# Adds commands to an encoder. It may be called again, if a signal handler makes the first try void.
Recorder = Callable[[Any], object]


@dataclass(slots=True, eq=False)
class Submission:
    number: int
    tag: int  # what the device's tag is once it has run
    arena_end: int


class Submitter:
    def __init__(
        self,
        device: native.NativeDevice,
        capabilities: Capabilities,
        target: Target,
        worker: Worker,
        backlog: Backlog,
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
        # Once a device has drawn, Mesa 22's lavapipe takes a timestamp only at the next barrier, which would
        # come after the launch. Two receipts have a barrier between them.
        self._receipts_before_timed = 2 if target.old_llvmpipe else 0
        # On Metal a pass is a command buffer, and can fail alone. Elsewhere a receipt stays out of the time.
        self._receipts_after_timed = 1 if capabilities.api == "Metal" else 0
        self.receipts = worker.run(lambda: Receipts(device))
        self.last = self._finished = Submission(0, 0, 0)
        self.queries: native.Handle | None = None  # two timestamps for each of `timed_passes`
        self.timed_passes: list[str] = []  # their names
        self.unsent_bytes = 0  # Writes that wgpu holds in memory until the next submission
        self._begun: list[tuple[Any, Any]] = []  # an encoder with an open pass, if one is ready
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

    def submit(self, timing: Timing, tail: Recorder | None, parcel: Parcel | None) -> Submission | None:
        """Submit waiting launches and, if that was all of them, `parcel` and `tail`. None if it was not."""
        self._make_room()
        if not timing:
            batch = self._backlog.take()
            return self._send(batch, batch.is_whole, None, tail, parcel)
        room = MAX_TIMED_PASSES - len(self.timed_passes)
        batch = self._backlog.take(room if timing is Timing.LAUNCHES or not room else None)
        entries = batch.entries
        passes = [[entry] for entry in entries] if timing is Timing.LAUNCHES else [entries]
        return self._send(batch, batch.is_whole, passes if entries else None, tail, parcel)

    def submit_alone(
        self, tail: Recorder | None = None, parcel: Parcel | None = None, timed: bool = False
    ) -> Submission:
        """Submit the writes that wgpu holds, `parcel` and `tail`, but no launch.

        `timed` adds an empty pass with timestamps.
        """
        sent = None
        while sent is None:
            self._make_room()
            sent = self._send(self._backlog.take(0), True, [[]] if timed else None, tail, parcel)
        return sent

    def prepare(self) -> None:
        """Do some of the next submission's work, while there is only waiting to do."""
        self.is_busy()  # wgpu tidies up after the finished submissions.
        if not self._begun:
            encoder = self.device.new_encoder()
            self._begun.append((encoder, self.device.begin_pass(encoder, None)))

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
        self.last = self._finished = replace(self.last, tag=tag)

    def _make_room(self) -> None:
        last = self.last
        if last.number - self._finished.number >= self._max_in_flight or last.arena_end > ARENA_BYTES:
            self.wait()
        if self.device.dropped:
            self.device.release_dropped()

    def _send(
        self,
        batch: Batch,
        is_whole: bool,
        timed_passes: list[list[Entry]] | None,
        tail: Recorder | None,
        parcel: Parcel | None,
    ) -> Submission | None:
        """Nothing changes before the commit, as `Backlog` asks."""
        device, receipts, last = self.device, self.receipts, self.last
        start = 0 if self._finished is last or self._arena_bytes is None else last.arena_end
        if start > ARENA_BYTES:
            return None
        arena, receipt_count = bytearray(), 1
        steps: list[Callable[[], object]] = []
        if timed_passes is None:
            try:
                encoder, compute_pass = self._begun.pop()
            except IndexError:
                encoder = device.new_encoder()
                compute_pass = device.begin_pass(encoder, None)
            count = encode(compute_pass, batch.entries, arena, start, self._alignment)
        else:
            encoder = device.new_encoder()
            count, names = self._record_timed(encoder, timed_passes, arena, start)
            receipt_count += len(names) * (self._receipts_before_timed + self._receipts_after_timed)
            steps.append(partial(self.timed_passes.extend, names))
            compute_pass = device.begin_pass(encoder, None)
        is_whole = is_whole and count == len(batch.entries)
        if parcel is None or not is_whole:
            parcel = receipts.nothing
        receipts.record(compute_pass, parcel)
        native.end_pass(compute_pass)
        if is_whole and tail is not None:
            tail(encoder)
        try:
            commands = device.finish(encoder)
        except wgpu.GPUError:
            native.release_pass(compute_pass)
            native.release_encoder(encoder)
            if batch.commit(count):  # They would fail in the same way each time.
                raise
            return None

        end = start + len(arena)
        if arena and self._arena_bytes is None:
            steps.append(device.writing(self.arena, arena))
        elif arena:
            steps.append(partial(self._arena_bytes.__setitem__, slice(start, end), arena))
        send = device.submission(commands)
        if self._submit_blocks:
            send = partial(self._worker.jobs.append, send)
        tag = (last.tag + receipt_count * TAG_STEP) & 0xFFFFFFFF
        submission = Submission(last.number + 1, tag, end)
        sent = batch.commit(count, *steps, send, partial(setattr, self, "last", submission))
        if sent:
            self.unsent_bytes = 0
            if self._submit_blocks:
                self._worker.wait()
        native.release_commands(commands)
        native.release_pass(compute_pass)
        native.release_encoder(encoder)
        return submission if sent and is_whole else None

    def _record_timed(
        self, encoder: Any, passes: list[list[Entry]], arena: bytearray, start: int
    ) -> tuple[int, list[str]]:
        """Record passes until the arena is full. Give the count of their launches, and their names."""
        assert self.queries is not None
        count = 0
        names: list[str] = []
        for entries in passes:
            if len(arena) > ARENA_FULL_BYTES:
                break
            first_stamp = 2 * (len(self.timed_passes) + len(names))
            names.append(entries[0][0].name if entries else "")
            compute_pass = self.device.begin_pass(encoder, (self.queries, first_stamp))
            for _ in range(self._receipts_before_timed):
                self.receipts.record(compute_pass, self.receipts.nothing)
            count += encode(compute_pass, entries, arena, start, self._alignment)
            for _ in range(self._receipts_after_timed):
                self.receipts.record(compute_pass, self.receipts.nothing)
            native.end_pass(compute_pass)
            native.release_pass(compute_pass)
        return count, names
