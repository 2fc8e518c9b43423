"""The one ordered queue of a device: launches, writes, reads and host callbacks.

Launches collect in the driver's backlog with no lock, and are submitted in batches. The other commands are
carried out before `enqueue` returns, behind the launches that came before them.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar, TypeVarTuple

import numpy as np

from metalwgsl.errors import DeviceLostError
from metalwgsl.runtime.atomic import atomically
from metalwgsl.runtime.backlog import Entry
from metalwgsl.runtime.commands import (
    WORD_BYTES,
    WRITTEN,
    Callback,
    Command,
    Launch,
    Read,
    SharedLaunch,
    Values,
    Write,
)
from metalwgsl.runtime.driver import Driver, Span, Timing
from metalwgsl.runtime.listening import LISTENERS, noted
from metalwgsl.runtime.pacing import BATCH_LAUNCHES, FIRST_BATCH_WORK, next_batch_work
from metalwgsl.runtime.waiting import check_time_limit

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

LOCK_POLL_SECONDS = 0.01


class CommandQueue:
    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self._waiting = driver.backlog.waiting
        self._lock: Any = threading.RLock()
        self._batch_work = self._work_left = FIRST_BATCH_WORK
        self._most_waiting = BATCH_LAUNCHES
        self._holding = False
        self._host_spans: list[Span] | None = None
        self.checks: list[Callable[[], None]] = []  # They follow each wait and read, and may raise.
        self.as_launch: Callable[[Write], Entry | None] | None = None  # for the writes that can be launches

    def enqueue(
        self,
        command: Command,
        values: Values = (),
        keep: Iterable[object] = (),
        done: Callable[[], object] | None = None,
    ) -> None:
        """Run a command after all earlier ones, or record it if a capture is under way.

        `values` are a launch's own. `keep` has the memory and arrays that a capture must keep alive. `done`
        is a step that runs `atomically` before the queueing of a launch, and may raise to cancel it.
        """
        listeners = LISTENERS.get()
        for listener in listeners:
            if listener.active:
                if listener.captures and done is not None:
                    done()
                listener.hear(self, command, values, keep)
                if listener.captures:
                    return
        if type(command) is Launch and command.work:
            if self.driver.lost:
                raise DeviceLostError(self.driver.lost)
            for block in command.outputs:
                block.contents = WRITTEN
            if done is None:
                self._waiting.append((command, values))
            else:
                atomically(done, partial(self._waiting.append, (command, values)))
            self._work_left -= command.work
            if self._work_left <= 0 or len(self._waiting) >= self._most_waiting:
                self.locked(self._submit_unless_held)
        elif type(command) is Read and not listeners:
            self.locked(self._read, command)
        elif type(command) is SharedLaunch and command.work:
            self.locked(self._launch_shared, command, values, done)
        else:
            if done is not None:
                done()
            self.carry_out(command)

    def enqueue_plain(self, entries: list[Entry], work: int, done: Callable[[], object]) -> None:
        """As `enqueue` for each, in one step. They are of type `Launch` itself, and nothing is listening."""
        if self.driver.lost:
            raise DeviceLostError(self.driver.lost)
        for launch, _ in entries:
            for block in launch.outputs:
                block.contents = WRITTEN
        atomically(done, partial(self._waiting.extend, entries))
        self._work_left -= work
        if self._work_left <= 0 or len(self._waiting) >= self._most_waiting:
            self.locked(self._submit_unless_held)

    def enqueue_together(self, launches: Iterable[tuple[Launch, Values, Iterable[object]]]) -> None:
        """Enqueue launches with no other thread's between them, and submit them at once."""

        def enqueue_all() -> None:
            try:
                self._holding = True
                for launch in launches:
                    self.enqueue(*launch)
                self._holding = False
            except BaseException:
                self._holding = False
                raise
            self._submit()

        self.locked(enqueue_all)

    def carry_out(self, command: Command) -> None:
        """Run a write, a read or a callback, unheard by listeners."""
        if type(command) is Read:
            noted("read", "", command.out.size, self.locked, self._read, command)
        elif type(command) is Write:
            noted("write", "", command.data.size, self.locked, self._write, command)
        elif type(command) is Callback:
            command.function()

    def submit(self) -> None:
        """Start the waiting launches."""
        self.locked(self._submit)

    def wait(self) -> None:
        """Start the waiting launches, and wait for all."""
        self.locked(self._wait)

    def locked(self, work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        """Call `work` with no other thread in the queue. The lock is let go wherever an interrupt lands."""
        lock, driver = self._lock, self.driver
        if driver.lost:
            raise DeviceLostError(driver.lost)
        if lock._is_owned():
            driver.backlog.revoke()  # This may be a signal handler or a finalizer, inside a submission.
            return work(*arguments)
        # A `with` or a `finally` has a moment before the release at which an exception would skip it.
        try:
            while not (lock.acquire(False) or lock.acquire(timeout=LOCK_POLL_SECONDS)):
                check_time_limit()
            if driver.lost:
                raise DeviceLostError(driver.lost)
            result = work(*arguments)
            lock.release()
        except BaseException:
            try:  # noqa: SIM105  (Ctrl-C could land inside `suppress`)
                lock.release()
            except RuntimeError:  # It was not held.
                pass
            raise
        return result

    def set_timing(self, timing: Timing, has_clock: bool) -> None:
        """With no clock on the device, a launch is timed by waiting for it."""
        by_host = timing is Timing.LAUNCHES and not has_clock
        self.driver.timing = timing if has_clock else Timing.NOTHING
        self._most_waiting = 1 if by_host else BATCH_LAUNCHES
        self._host_spans = (self._host_spans or []) if by_host else None

    def take_spans(self) -> list[Span]:
        """Wait, and give the spans of the launches that were timed since the last call."""
        self._wait()
        spans = self.driver.take_spans()
        if self._host_spans:
            spans, self._host_spans = self._host_spans, []
        return spans

    def forget_lock(self) -> None:
        """For a forked child, where the lock's holder does not exist."""
        self._lock = threading.RLock()

    def _launch_shared(self, launch: SharedLaunch, values: Values, done: Callable[[], object] | None) -> None:
        launch.check_owners()
        for block in launch.outputs:
            block.contents = WRITTEN
        atomically(*filter(None, [done]), partial(self._waiting.append, (launch, values)))
        self._submit()

    def _submit_unless_held(self) -> None:
        if self._host_spans is not None and self._waiting:
            name, start = self._waiting[-1][0].name, time.perf_counter()
            self._wait()
            self._host_spans.append(Span(name, start, time.perf_counter()))
        elif not self._holding:
            self._submit()

    def _submit(self) -> None:
        if self._waiting:
            self._batch_work = self._work_left = next_batch_work(self._batch_work, self.driver.is_busy())
            self.driver.submit()

    def _wait(self) -> None:
        self._submit()
        self.driver.wait()
        self._batch_work = self._work_left = FIRST_BATCH_WORK
        for check in self.checks:
            check()

    def _write(self, write: Write) -> None:
        block, offset, data = write
        if block.owner is not None:
            block.owner.check("write", "write this")
        block.contents = WRITTEN
        # A timer or a profile is to see only the program's own launches.
        if self.as_launch is not None and not LISTENERS.get() and (entry := self.as_launch(write)):
            self._waiting.append(entry)
            if len(self._waiting) >= BATCH_LAUNCHES:
                self._submit()
            return
        self._submit()
        whole = data.size // WORD_BYTES * WORD_BYTES
        if whole:
            self.driver.write(block.handle, offset, data[:whole])
        if whole < data.size:
            last = np.zeros(WORD_BYTES, np.uint8)
            last[: data.size - whole] = data[whole:]
            self.driver.write(block.handle, offset + whole, last)
        if block.owner is not None:
            block.owner.hand_over()

    def _read(self, read: Read) -> None:
        block, out = read.block, read.out
        if block.owner is not None:
            block.owner.check("read", "read this")
        if out.size:
            self._batch_work = self._work_left = FIRST_BATCH_WORK
            self.driver.read(block.handle, read.offset, out)
            for check in self.checks:
                check()
