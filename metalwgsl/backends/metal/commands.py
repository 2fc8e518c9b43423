"""Command buffers: submitting them, waiting for them, and what became of them."""

from __future__ import annotations

from collections import deque
from typing import Any, NamedTuple

from metalwgsl.backends.metal.device import Device, describe
from metalwgsl.backends.metal.encoding import encode
from metalwgsl.errors import AllocationError, DeviceLostError, DispatchError, GpuError, InitError
from metalwgsl.runtime.base import Batch
from metalwgsl.runtime.waiting import wait_until

# A Metal queue with 64 unfinished command buffers blocks the caller, out of reach of Ctrl-C.
MAX_IN_FLIGHT = 32
# Short kernels end within this, and sleeping would overshoot them.
SPIN_SECONDS = 0.001


class Submission(NamedTuple):
    number: int
    commands: Any
    timed: bool


class CommandQueue:
    """Metal runs the command buffers of one queue in order. They are numbered from 1."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._queue = device.native.newCommandQueue()
        if self._queue is None:
            raise InitError(f"Metal cannot make a command queue on {device.name}.")
        self._in_flight: deque[Submission] = deque()
        self._failure: GpuError | None = None
        self.submitted = 0
        self.timed_seconds = 0.0

    def submit(self, batch: Batch, timed: bool) -> None:
        """Commit all of `batch` as one command buffer, and empty it. If interrupted, commit none of it."""
        wait_until(lambda: self._has_finished(self.submitted - MAX_IN_FLIGHT + 1))
        number = self.submitted + 1
        with self._device.objc.autorelease_pool():
            commands = self._queue.commandBuffer()
            encoder = None if commands is None else commands.computeCommandEncoder()
            if encoder is None:
                raise DispatchError(f"Metal cannot make a command buffer on {self._device.name}.")
            try:
                encode(encoder, batch, number)
            except Exception:
                batch.clear()  # It would fail again at every later call.
                raise
            finally:
                encoder.endEncoding()  # Metal aborts the process if an open encoder is released.
            submission = Submission(number, commands, timed)
            try:
                commands.commit()
            finally:
                # Python acts on Ctrl-C only after a call, so the one call here comes last.
                del batch[:]
                self.submitted = number
                self._in_flight.append(submission)

    def wait_for(self, number: int) -> None:
        """Wait for the submissions up to `number`, and raise the first failure that is not yet reported."""
        wait_until(lambda: self._has_finished(number), SPIN_SECONDS)
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure

    def _has_finished(self, number: int) -> bool:
        metal = self._device.metal
        with self._device.objc.autorelease_pool():
            while self._in_flight:
                _, commands, timed = self._in_flight[0]
                status = commands.status()
                if status == metal.MTLCommandBufferStatusError:
                    failure = self._as_exception(commands.error())
                    if self._failure is None or isinstance(failure, DeviceLostError):
                        self._failure = failure
                elif status != metal.MTLCommandBufferStatusCompleted:
                    break
                elif timed:
                    self.timed_seconds += commands.GPUEndTime() - commands.GPUStartTime()
                self._in_flight.popleft()
        return not self._in_flight or self._in_flight[0].number > number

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
