"""Timing compute passes with the adapter's timestamps."""

from __future__ import annotations

import math
import time

import numpy as np
import wgpu
from numpy.typing import NDArray

from metalwgsl.backends.wgpu import native
from metalwgsl.backends.wgpu.submission import MAX_TIMED_PASSES, Submitter
from metalwgsl.backends.wgpu.transfers import Transfers
from metalwgsl.runtime.driver import Span

MAX_STAMPS = 2 * MAX_TIMED_PASSES
STAMP_BYTES = 8
# The two clocks drift apart by some microseconds in this time.
CALIBRATION_SECONDS = 1.0


class Clock:
    def __init__(self, submitter: Submitter, transfers: Transfers) -> None:
        self.spans: list[Span] = []
        self._submitter = submitter
        self._transfers = transfers
        device = submitter.device
        usage = wgpu.BufferUsage.QUERY_RESOLVE | wgpu.BufferUsage.COPY_SRC
        self._resolved = device.new_buffer(MAX_STAMPS * STAMP_BYTES, usage)
        self._queries = device.adopt(device.public.create_query_set(type="timestamp", count=MAX_STAMPS))
        self._origin = 0, -math.inf  # a timestamp, and the host's clock at that time
        submitter.queries = self._queries

    def calibrate(self) -> bool:
        """Set it by the host's clock. False if it does not run: some Macs write zero for every timestamp."""
        if time.perf_counter() - self._origin[1] > CALIBRATION_SECONDS:
            self.collect()
            self._submitter.submit_alone(timed=True)
            self._submitter.wait()
            now = time.perf_counter()
            self._origin = int(self._take_stamps(1)[0, 1]), now
        return self._origin[0] != 0

    def collect(self) -> None:
        """Wait for the timed passes, and add them to `spans`."""
        if names := self._submitter.timed_passes[:]:
            ticks, host_time = self._origin
            times = (self._take_stamps(len(names)) - ticks) * self._submitter.device.timestamp_seconds()
            pairs = zip(names, (times + host_time).tolist(), strict=True)
            self.spans += [Span(name, start, max(start, end)) for name, (start, end) in pairs]

    def _take_stamps(self, passes: int) -> NDArray[np.int64]:
        submitter, stamps = self._submitter, np.empty((passes, 2), np.int64)
        queries, resolved = self._queries.raw, self._resolved.raw
        submitter.wait()  # Metal may resolve a stamp before it is written.
        submitter.submit_alone(
            lambda encoder: native.resolve_queries(encoder, queries, 0, stamps.size, resolved, 0)
        )
        self._transfers.read(self._resolved, 0, stamps.reshape(-1).view(np.uint8))
        submitter.timed_passes.clear()
        return stamps
