"""Timing compute passes with the adapter's timestamps."""

from __future__ import annotations

import numpy as np
import wgpu

from metalwgsl.backends.wgpu import native
from metalwgsl.backends.wgpu.submission import Queue
from metalwgsl.backends.wgpu.transfers import Transfers

MAX_STAMPS = 1024
STAMP_BYTES = 8


class Clock:
    def __init__(self, queue: Queue, transfers: Transfers) -> None:
        self._queue = queue
        self._transfers = transfers
        device = queue.device
        self._queries = device.adopt(device.public.create_query_set(type="timestamp", count=MAX_STAMPS))
        usage = wgpu.BufferUsage.QUERY_RESOLVE | wgpu.BufferUsage.COPY_SRC
        self._resolved = queue.new_buffer(MAX_STAMPS * STAMP_BYTES, usage)
        self._used = 0
        self._seconds = 0.0

    def next_stamps(self) -> tuple[native.Handle, int]:
        """Where the next pass puts its start and its end. They count once `stamped` is called."""
        if self._used == MAX_STAMPS:
            self.seconds()
        return self._queries, self._used

    def stamped(self) -> None:
        self._used += 2

    def seconds(self) -> float:
        """The total of all timed passes."""
        if self._used:
            self._queue.wait()  # Metal may resolve a stamp before it is written.
            with self._queue.commands([]) as encoder:
                native.resolve_queries(encoder, self._queries.raw, 0, self._used, self._resolved.raw, 0)
            stamps = np.empty(self._used, np.int64)
            self._transfers.read([], self._resolved, 0, stamps.view(np.uint8))
            ticks = np.maximum(stamps[1::2] - stamps[::2], 0).sum()
            self._seconds += int(ticks) * self._queue.device.timestamp_seconds()
            self._used = 0
        return self._seconds
