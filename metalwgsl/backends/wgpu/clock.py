"""Timing compute passes with the adapter's timestamps."""

from __future__ import annotations

import numpy as np
import wgpu

from metalwgsl.backends.wgpu import native
from metalwgsl.backends.wgpu.submission import MAX_TIMED_PASSES, Submitter
from metalwgsl.backends.wgpu.transfers import Transfers
from metalwgsl.runtime.driver import Span

MAX_STAMPS = 2 * MAX_TIMED_PASSES
STAMP_BYTES = 8


class Clock:
    def __init__(self, submitter: Submitter, transfers: Transfers) -> None:
        self.spans: list[Span] = []
        self._submitter = submitter
        self._transfers = transfers
        device = submitter.device
        usage = wgpu.BufferUsage.QUERY_RESOLVE | wgpu.BufferUsage.COPY_SRC
        self._resolved = submitter.new_buffer(MAX_STAMPS * STAMP_BYTES, usage)
        self._queries = device.adopt(device.public.create_query_set(type="timestamp", count=MAX_STAMPS))
        self._origin: int | None = None  # A float cannot hold the nanoseconds since 1970.
        submitter.queries = self._queries

    def collect(self) -> None:
        """Wait for the timed passes, and add them to `spans`."""
        submitter = self._submitter
        names = submitter.timed_passes[:]
        if not names:
            return
        stamps = np.empty((len(names), 2), np.int64)
        queries, resolved = self._queries.raw, self._resolved.raw
        submitter.wait()  # Metal may resolve a stamp before it is written.
        submitter.submit_alone(
            lambda encoder: native.resolve_queries(encoder, queries, 0, stamps.size, resolved, 0)
        )
        self._transfers.read(self._resolved, 0, stamps.reshape(-1).view(np.uint8))
        submitter.timed_passes.clear()
        if self._origin is None:
            self._origin = int(stamps[0, 0])
        times = ((stamps - self._origin) * submitter.device.timestamp_seconds()).tolist()
        self.spans += [
            Span(name, start, max(start, end)) for name, (start, end) in zip(names, times, strict=True)
        ]
