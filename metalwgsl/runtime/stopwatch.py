"""Timing launches on a device's own clock, for any number of nested timers and profiles."""

from __future__ import annotations

import time
import weakref

from metalwgsl.runtime.command_queue import CommandQueue
from metalwgsl.runtime.driver import Span, Timing

_running: weakref.WeakKeyDictionary[CommandQueue, list[Stopwatch]] = weakref.WeakKeyDictionary()


class Stopwatch:
    """Collects the spans of what a queue runs between `start` and `stop`."""

    def __init__(self, queue: CommandQueue, timing: Timing) -> None:
        self.spans: list[Span] = []
        self._queue = queue
        self._timing = timing
        self.has_clock = queue.locked(queue.driver.has_clock)
        self.host_start = self.host_end = time.perf_counter()

    def start(self) -> None:
        self._queue.locked(self._switch, True)
        self.host_start = time.perf_counter()

    def stop(self) -> None:
        """Wait for the launches."""
        self._queue.wait()
        self.host_end = time.perf_counter()
        self._queue.locked(self._switch, False)
        if self.spans and not any(span.end > span.start for span in self.spans):
            self.has_clock = False  # Some Macs write zero for every timestamp.

    def abandon(self) -> None:
        running = _running.get(self._queue, [])
        if self in running:
            running.remove(self)
            self._set_timing(running)

    def _switch(self, on: bool) -> None:
        running = _running.setdefault(self._queue, [])
        spans = self._queue.take_spans()
        for stopwatch in running:
            stopwatch.spans += spans
        if on:
            running.append(self)
            self._set_timing(running)
        else:
            self.abandon()

    def _set_timing(self, running: list[Stopwatch]) -> None:
        timing = max((stopwatch._timing for stopwatch in running), default=Timing.NOTHING)
        self._queue.set_timing(timing, self.has_clock)
