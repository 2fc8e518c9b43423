"""Moving bytes between the host and a device through staging buffers that are kept."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np
import wgpu

from metalwgsl.backends.wgpu import native
from metalwgsl.backends.wgpu.submission import Recorder, Submitter
from metalwgsl.host.conversion import HostArray
from metalwgsl.runtime.commands import WORD_BYTES
from metalwgsl.runtime.worker import Worker
from metalwgsl.wgsl.layout import round_up

SMALL_BYTES = 1 << 20
# Larger transfers go in chunks through two staging buffers, so the host fills one while the other moves.
CHUNK_BYTES = 32 << 20
STAGING_BUFFERS = 2
MAX_UNSENT_BYTES = 8 << 20
UNSENT_BYTES_PER_WRITE = 16 << 10  # A write costs wgpu a staging buffer of its own, however small it is.
# One core cannot fill the bus, least of all while it faults in a new array's pages.
COPY_THREADS = min(8, os.cpu_count() or 1)
MIN_BYTES_PER_THREAD = 2 << 20
COPIER_IDLE_SECONDS = 2.0


class Transfers:
    def __init__(self, submitter: Submitter) -> None:
        self._submitter = submitter
        # A staging buffer leaves its list while in use. After an interruption its state is unknown, and
        # it is not put back. Idle ones for writing are mapped or about to be; those for reading are not.
        self._for_writing: list[native.Mapping] = []
        self._for_reading: dict[int, list[native.Mapping]] = {SMALL_BYTES: [], CHUNK_BYTES: []}
        self._copiers = [Worker(idle_seconds=COPIER_IDLE_SECONDS) for _ in range(COPY_THREADS - 1)]

    def write(self, buffer: native.Handle, offset: int, data: HostArray) -> None:
        submitter = self._submitter
        if data.size <= SMALL_BYTES:
            if submitter.unsent_bytes > MAX_UNSENT_BYTES:
                submitter.submit_alone()
            submitter.device.write(buffer, offset, data)
            submitter.unsent_bytes += data.size + UNSENT_BYTES_PER_WRITE
            return
        for start in range(0, data.size, CHUNK_BYTES):
            chunk = data[start : start + CHUNK_BYTES]
            staging = _taken(self._for_writing, STAGING_BUFFERS)
            if staging is None:
                staging = self._new_staging(CHUNK_BYTES, for_writing=True)
                staging.request(CHUNK_BYTES)
            submitter.wait_until(staging.is_done)
            self._copy(staging, chunk, to_host=False)
            submitter.submit_alone(_copying(staging.buffer, 0, buffer, offset + start, chunk.size))
            staging.request(CHUNK_BYTES)
            self._for_writing.append(staging)

    def read(
        self,
        buffer: native.Handle,
        offset: int,
        out: HostArray,
        submit: Callable[[Recorder], object] | None = None,
    ) -> None:
        """`submit` sends each copy, behind any launches that must come first."""
        submit = submit or self._submitter.submit_alone
        capacity = SMALL_BYTES if out.size <= SMALL_BYTES else CHUNK_BYTES
        idle = self._for_reading[capacity]
        moving: deque[tuple[native.Mapping, HostArray]] = deque()
        for start in range(0, out.size, capacity):
            chunk = out[start : start + capacity]
            nbytes = round_up(chunk.size, WORD_BYTES)
            staging = _taken(idle, 1) or self._new_staging(capacity, for_writing=False)
            submit(_copying(buffer, offset + start, staging.buffer, 0, nbytes))
            staging.request(nbytes)
            moving.append((staging, chunk))
            while len(moving) >= (STAGING_BUFFERS if start + capacity < out.size else 1):
                staging, chunk = moving.popleft()
                self._submitter.wait_until(staging.is_done)
                self._copy(staging, chunk, to_host=True)
                idle.append(staging)

    def _new_staging(self, nbytes: int, for_writing: bool) -> native.Mapping:
        usage = wgpu.BufferUsage
        flags = usage.MAP_WRITE | usage.COPY_SRC if for_writing else usage.MAP_READ | usage.COPY_DST
        return native.Mapping(self._submitter.device.new_buffer(nbytes, flags), for_writing)

    def _copy(self, staging: native.Mapping, host: HostArray, to_host: bool) -> None:
        """Copy between a mapped staging buffer and the host, and unmap it."""

        def copy_part(part: slice) -> None:
            # The view lives only in this call, which holds `staging`. In a traceback it would outlive the
            # mapping, and a debugger that printed it would crash.
            if to_host:
                np.copyto(host[part], staging.view()[: host.size][part])
            else:
                np.copyto(staging.view()[: host.size][part], host[part])

        self.in_parts(copy_part, host.size)
        staging.unmap()

    def in_parts(self, copy_part: Callable[[slice], None], nbytes: int) -> None:
        """Share a copy among threads."""
        helpers = self._copiers[: max(nbytes // MIN_BYTES_PER_THREAD - 1, 0)]
        step = round_up(-(-nbytes // (len(helpers) + 1)), 4096)
        for number, helper in enumerate(helpers, 1):
            helper.jobs.append(partial(copy_part, slice(number * step, (number + 1) * step)))
            helper.start()
        copy_part(slice(step))
        for helper in helpers:
            helper.wait()


def _taken(idle: list[native.Mapping], at_least: int) -> native.Mapping | None:
    """The oldest, if there are so many."""
    try:
        return idle.pop(0) if len(idle) >= at_least else None
    except IndexError:  # A signal handler took it.
        return None


def _copying(source: native.Handle, start: int, target: native.Handle, offset: int, nbytes: int) -> Recorder:
    return lambda encoder: native.copy_buffer(encoder, source.raw, start, target.raw, offset, nbytes)
