"""Timing the launches in a block."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from metalwgsl.errors import DispatchError
from metalwgsl.runtime.base import Backend
from metalwgsl.runtime.listening import Listener, listening
from metalwgsl.runtime.pipeline import Launch


class Timer(Listener):
    """What `timer` measured."""

    def __init__(self) -> None:
        # For each backend that was used: its device clock, if it has one, and the host's clock.
        self._starts: dict[Backend, tuple[float | None, float]] = {}
        self._seconds: float | None = None

    @property
    def seconds(self) -> float:
        """The time that the device spent on the launches, or else the host's time from first to last."""
        if self._seconds is None:
            raise DispatchError("This timer has no result yet. Read it after its `with` block.")
        return self._seconds

    @property
    def is_device_time(self) -> bool:
        """False if an adapter has no timestamps."""
        return all(device_start is not None for device_start, _ in self._starts.values())

    def _hear(self, launch: Launch, values: list[bytes], arguments: Iterable[object]) -> None:
        backend = launch.backend
        if backend not in self._starts:
            with backend._exclusive():
                backend._flush()
                device_start = backend._timed_seconds()
                if device_start is None:
                    backend._wait()
                self._starts[backend] = device_start, time.perf_counter()
                backend._timers += 1

    def _stop(self) -> None:
        total = 0.0
        for backend, (device_start, host_start) in self._starts.items():
            with backend._exclusive():
                backend.synchronize()
                device_end = backend._timed_seconds()
            if device_start is None or device_end is None:
                total += time.perf_counter() - host_start
            else:
                total += device_end - device_start
        self._seconds = total


@contextmanager
def timer() -> Iterator[Timer]:
    """Time the launches in the block, and wait for them at its end."""
    result = Timer()
    try:
        with listening(result):
            yield result
        result._stop()
    finally:
        for backend in result._starts:
            backend._timers -= 1
