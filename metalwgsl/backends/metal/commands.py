"""Command buffers: submitting them, waiting for them, and what became of them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import call
from typing import Any, NamedTuple

from metalwgsl.backends.metal.device import MetalDevice, describe
from metalwgsl.backends.metal.encoding import encode
from metalwgsl.errors import AllocationError, DeviceLostError, DispatchError, GpuError, InitError
from metalwgsl.runtime.atomic import atomically
from metalwgsl.runtime.backlog import Backlog, Batch
from metalwgsl.runtime.driver import Span, Timing
from metalwgsl.runtime.waiting import wait_until

# A Metal queue with 64 unfinished command buffers blocks the caller, out of reach of Ctrl-C.
MAX_IN_FLIGHT = 32
# Short kernels end within this, and sleeping would overshoot them.
SPIN_SECONDS = 0.001


class Submission(NamedTuple):
    number: int
    commands: Any
    timed_as: str | None  # the name for its span


class MetalQueue:
    """Metal runs the command buffers of one queue in order. They are numbered from 1."""

    def __init__(self, device: MetalDevice) -> None:
        self._device = device
        self._queue = device.native.newCommandQueue()
        if self._queue is None:
            raise InitError(f"Metal cannot make a command queue on {device.name}.")
        self._in_flight: deque[Submission] = deque()
        self._failure: GpuError | None = None
        self.submitted = 0
        self.spans: list[Span] = []

    def submit(self, backlog: Backlog, timing: Timing) -> None:
        """Commit waiting launches as one command buffer. If interrupted, commit none of them."""
        self._make_room()
        batch = backlog.take(1 if timing is Timing.LAUNCHES else None)
        if entries := batch.entries:
            timed_as = entries[0][0].name if timing else None
            self._commit(batch, lambda encoder, number: encode(encoder, entries, number), timed_as)

    def submit_copy(self, backlog: Backlog, record: Callable[[Any, int], None]) -> None:
        """Commit what `record` puts in a blit encoder. It also gets the submission's number."""
        committed = False
        while not committed:
            self._make_room()
            committed = self._commit(backlog.take(0), record, None)

    def _make_room(self) -> None:
        wait_until(lambda: self._has_finished(self.submitted - MAX_IN_FLIGHT + 1))

    def _commit(self, batch: Batch, record: Callable[[Any, int], None], timed_as: str | None) -> bool:
        """A batch of no launches stands for a copy."""
        count, number = len(batch.entries), self.submitted + 1
        with self._device.objc.autorelease_pool():
            commands = self._queue.commandBuffer()
            # Metal aborts the process if an open encoder is released, so a list holds it from the start.
            encoders: list[Any] = []
            try:
                if commands is not None:
                    opening = commands.computeCommandEncoder if count else commands.blitCommandEncoder
                    encoders.extend(map(call, [opening]))
                if not encoders or encoders[0] is None:
                    raise DispatchError(f"Metal cannot make a command buffer on {self._device.name}.")
                record(encoders[0], number)
                atomically(encoders[0].endEncoding, encoders.clear)
            except BaseException as error:
                for encoder in filter(None, encoders):
                    encoder.endEncoding()
                if isinstance(error, Exception):
                    batch.commit(count)  # They would fail again at every later call.
                raise
            note = partial(self._in_flight.append, Submission(number, commands, timed_as))
            return batch.commit(count, commands.commit, note, partial(setattr, self, "submitted", number))

    def wait_for(self, number: int) -> None:
        """Wait for the submissions up to `number`, and raise the first failure that is not yet reported."""
        wait_until(lambda: self._has_finished(number), SPIN_SECONDS)
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure

    def _has_finished(self, number: int) -> bool:
        metal = self._device.metal
        with self._device.objc.autorelease_pool():
            for oldest in tuple(self._in_flight):
                _, commands, timed_as = oldest
                status = commands.status()
                if status == metal.MTLCommandBufferStatusError:
                    failure = self._as_exception(commands.error())
                    if self._failure is None or isinstance(failure, DeviceLostError):
                        self._failure = failure
                elif status != metal.MTLCommandBufferStatusCompleted:
                    break
                elif timed_as is not None:
                    self.spans.append(Span(timed_as, commands.GPUStartTime(), commands.GPUEndTime()))
                with suppress(ValueError):  # A signal handler saw it first.
                    self._in_flight.remove(oldest)
        return all(submission.number > number for submission in tuple(self._in_flight))

    def _as_exception(self, error: Any) -> GpuError:
        metal, code = self._device.metal, None if error is None else error.code()
        what = f"Work failed on {self._device.name}: {describe(error)}."
        if code in (metal.MTLCommandBufferErrorDeviceRemoved, metal.MTLCommandBufferErrorAccessRevoked):
            return DeviceLostError(
                f"{what} The device takes no more work from this process. Start a new one."
            )
        what += " The buffers that it was writing hold partial results."
        if code == metal.MTLCommandBufferErrorOutOfMemory:
            return AllocationError(f"{what} Release some buffers, or work in smaller parts.")
        if code == metal.MTLCommandBufferErrorTimeout:
            return DispatchError(f"{what} macOS stops long kernels: split the work over several launches.")
        return DispatchError(what)
