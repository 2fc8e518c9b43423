"""Timing the launches in a block."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from metalwgsl.errors import DispatchError
from metalwgsl.runtime.command_queue import CommandQueue
from metalwgsl.runtime.commands import Command, Launch, Values
from metalwgsl.runtime.driver import Timing
from metalwgsl.runtime.listening import Listener, listening
from metalwgsl.runtime.stopwatch import Stopwatch


class Stopwatches(Listener):
    """Starts a stopwatch on each device at its first launch."""

    def __init__(self, timing: Timing) -> None:
        self.by_queue: dict[CommandQueue, Stopwatch] = {}
        self.stopped = False
        self._timing = timing

    def hear(self, queue: CommandQueue, command: Command, values: Values, keep: Iterable[object]) -> None:
        if queue not in self.by_queue and isinstance(command, Launch):
            self.by_queue[queue] = Stopwatch(queue, self._timing)
            self.by_queue[queue].start()

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            with listening(self):
                yield
            for stopwatch in self.by_queue.values():
                stopwatch.stop()
            self.stopped = True
        finally:
            for stopwatch in self.by_queue.values():
                stopwatch.abandon()


class Timer:
    """What `timer` measured."""

    def __init__(self) -> None:
        self._stopwatches = Stopwatches(Timing.BATCHES)

    @property
    def seconds(self) -> float:
        """The time that the device spent on the launches, or else the host's time from first to last."""
        if not self._stopwatches.stopped:
            raise DispatchError("This timer has no result yet. Read it after its `with` block.")
        total = 0.0
        for stopwatch in self._stopwatches.by_queue.values():
            if stopwatch.has_clock:
                total += sum(span.end - span.start for span in stopwatch.spans)
            else:
                total += stopwatch.host_end - stopwatch.host_start
        return total

    @property
    def is_device_time(self) -> bool:
        """False if an adapter has no timestamps."""
        return all(stopwatch.has_clock for stopwatch in self._stopwatches.by_queue.values())


@contextmanager
def timer() -> Iterator[Timer]:
    """Time the launches in the block, and wait for them at its end.

    Returns:
        A context manager that gives the Timer.
    """
    result = Timer()
    with result._stopwatches.running():
        yield result
