"""A second thread for work that Ctrl-C must not cut short, while the caller stays open to it.

The caller holds no lock and changes no state that it would have to undo, so it may be interrupted anywhere.
That is not true of `threading.Event`, `Thread.start` or `concurrent.futures`, which are written in Python.
"""

from __future__ import annotations

import _thread
import gc
import os
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from metalwgsl.errors import DeviceLostError
from metalwgsl.runtime.atomic import atomically
from metalwgsl.runtime.waiting import check_time_limit

Result = TypeVar("Result")

POLL_SECONDS = 0.005
# A job that calls `pause` stops when nobody has waited for this long.
PATIENCE_SECONDS = 0.05
# While the collector is off, the waiting thread collects once this many new objects are alive.
COLLECTED_OBJECTS = 20_000


class Worker:
    """Runs `jobs` in order. Its thread starts when needed, and ends after `idle_seconds` without work."""

    def __init__(self, stack_bytes: int = 0, idle_seconds: float = 0.0) -> None:
        self.jobs: deque[Callable[[], object]] = deque()  # A job leaves when it has ended.
        self._stack_bytes = stack_bytes
        self._idle_seconds = idle_seconds
        self._errors: list[BaseException] = []
        self._last_awaited = 0.0
        self._in_job = self._inline = self._stopped_collector = False
        self._forget_thread()

    def run(self, call: Callable[[], Result]) -> Result:
        """The result of `call`. If the wait is interrupted, the call still ends, unheeded."""
        outcome: list[Any] = []

        def job() -> None:
            try:
                outcome.append(call())
            except Exception as error:
                outcome.extend((None, error))

        self.jobs.append(job)
        self.wait()
        if len(outcome) > 1:
            raise outcome.pop()
        result: Result = outcome[0]
        return result

    def start(self) -> None:
        """Have the jobs begin, without waiting for them."""
        self._last_awaited = time.monotonic()
        finalizing = sys.is_finalizing()
        if finalizing or self._process != os.getpid():  # Other threads are gone.
            if self._in_job:
                raise DeviceLostError(
                    "This process was forked, or is exiting, in the middle of a launch, which cannot go on."
                )
            self._forget_thread()
        if self._running.locked():
            if self._wake.empty():
                self._wake.put(None)
        elif finalizing or not self._start_thread():
            self._run_here()

    def wait(self) -> None:
        """Run every job. If one fails, raise its error and leave the later ones queued."""
        while self.jobs and not self._errors:
            self.start()
            if self.jobs and not self._errors and not self._rested.acquire(timeout=POLL_SECONDS):
                if self._stopped_collector and gc.get_count()[0] > COLLECTED_OBJECTS:
                    gc.collect(1)
                check_time_limit()
        if self._errors:
            raise self._errors.pop()

    def pause(self) -> None:
        """A long job calls this often, so that an endless one costs nothing once it is abandoned."""
        while time.monotonic() - self._last_awaited > PATIENCE_SECONDS and not self._inline:
            self._start_collector()
            self._wake.get()
            self._stop_collector()

    def _forget_thread(self) -> None:
        self._process = os.getpid()
        self._running = _thread.allocate_lock()
        self._wake: SimpleQueue[None] = SimpleQueue()
        # Not a SimpleQueue, whose `get` waits for ever if a signal handler outlasts its timeout.
        self._rested = _thread.allocate_lock()

    def _start_thread(self) -> bool:
        restore = partial(_thread.stack_size, _thread.stack_size())  # Asking also resets it.
        start = partial(_thread.start_new_thread, self._serve, ())
        try:
            atomically(partial(_thread.stack_size, self._stack_bytes), start, restore)
        except RuntimeError:  # Python is shutting down, or the process may have no more threads.
            restore()
            return False
        return True

    def _run_here(self) -> None:
        if self._running.acquire(blocking=False):  # A thread that was slow to start may have it.
            try:
                self._inline = True
                self._run_jobs()
            finally:
                self._inline = False
                self._running.release()

    def _serve(self) -> None:
        if not self._running.acquire(blocking=False):
            return
        with suppress(Empty):
            while True:
                self._run_jobs()
                self._tell_waiter()
                self._wake.get(timeout=self._idle_seconds)
        self._running.release()
        if self.jobs:
            self._tell_waiter()  # The caller may have counted on this thread.

    def _tell_waiter(self) -> None:
        with suppress(RuntimeError):  # It has yet to hear the last time.
            self._rested.release()

    def _run_jobs(self) -> None:
        while self.jobs and not self._errors:
            self._stop_collector()
            self._in_job = True
            try:
                self.jobs[0]()
            except BaseException as error:
                self._errors.append(error)
            self._in_job = False
            self._start_collector()
            self.jobs.popleft()

    def _stop_collector(self) -> None:
        """A finalizer that ran on this thread and read a tensor would wait for the job that it is inside."""
        if gc.isenabled():
            gc.disable()
            self._stopped_collector = True

    def _start_collector(self) -> None:
        if self._stopped_collector:
            self._stopped_collector = False
            gc.enable()
