"""Moving bytes between the host and a device through staging buffers that are kept."""

from __future__ import annotations

import functools
import os
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import wgpu

from metalwgsl.backends.wgpu import native
from metalwgsl.backends.wgpu.submission import Queue
from metalwgsl.host.conversion import HostArray
from metalwgsl.runtime.base import Batch
from metalwgsl.runtime.pipeline import WORD_BYTES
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


class Transfers:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        # A staging buffer leaves its list while in use. After an interruption its state is unknown, and
        # it is not put back. Idle ones for writing are mapped or about to be; those for reading are not.
        self._for_writing: deque[native.Mapping] = deque()
        self._for_reading: dict[int, list[native.Mapping]] = {SMALL_BYTES: [], CHUNK_BYTES: []}

    def write(self, buffer: native.Handle, offset: int, data: HostArray) -> None:
        queue = self._queue
        if data.size <= SMALL_BYTES:
            if queue.unsent_bytes > MAX_UNSENT_BYTES:
                queue.send_writes()
            queue.device.write(buffer, offset, data)
            queue.unsent_bytes += data.size + UNSENT_BYTES_PER_WRITE
            return
        for start in range(0, data.size, CHUNK_BYTES):
            chunk = data[start : start + CHUNK_BYTES]
            if len(self._for_writing) < STAGING_BUFFERS:
                staging = self._new_staging(CHUNK_BYTES, for_writing=True)
                staging.request(CHUNK_BYTES)
            else:
                staging = self._for_writing.popleft()
            queue.wait_until(staging.is_done)
            _copy(staging, chunk, to_host=False)
            with queue.commands([]) as encoder:
                native.copy_buffer(encoder, staging.buffer.raw, 0, buffer.raw, offset + start, chunk.size)
            staging.request(CHUNK_BYTES)
            self._for_writing.append(staging)

    def read(self, batch: Batch, buffer: native.Handle, offset: int, out: HostArray) -> None:
        capacity = SMALL_BYTES if out.size <= SMALL_BYTES else CHUNK_BYTES
        idle = self._for_reading[capacity]
        moving: deque[tuple[native.Mapping, HostArray]] = deque()
        for start in range(0, out.size, capacity):
            chunk = out[start : start + capacity]
            nbytes = round_up(chunk.size, WORD_BYTES)
            staging = idle.pop() if idle else self._new_staging(capacity, for_writing=False)
            with self._queue.commands(batch) as encoder:
                native.copy_buffer(encoder, buffer.raw, offset + start, staging.buffer.raw, 0, nbytes)
            staging.request(nbytes)
            moving.append((staging, chunk))
            while len(moving) >= (STAGING_BUFFERS if start + capacity < out.size else 1):
                staging, chunk = moving.popleft()
                self._queue.wait_until(staging.is_done)
                _copy(staging, chunk, to_host=True)
                idle.append(staging)

    def _new_staging(self, nbytes: int, for_writing: bool) -> native.Mapping:
        usage = wgpu.BufferUsage
        flags = usage.MAP_WRITE | usage.COPY_SRC if for_writing else usage.MAP_READ | usage.COPY_DST
        return native.Mapping(self._queue.new_buffer(nbytes, flags), for_writing)


@functools.cache
def _copiers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(COPY_THREADS, "metalwgsl copy")


def _copy(staging: native.Mapping, host: HostArray, to_host: bool) -> None:
    """Copy between a mapped staging buffer and the host, and unmap it."""

    def copy_part(part: slice) -> None:
        # The view lives only in this call, which holds `staging`. In a traceback it would outlive the
        # mapping, and a debugger that printed it would crash.
        if to_host:
            np.copyto(host[part], staging.view()[: host.size][part])
        else:
            np.copyto(staging.view()[: host.size][part], host[part])

    threads = min(COPY_THREADS, host.size // MIN_BYTES_PER_THREAD)
    if threads <= 1:
        copy_part(slice(None))
    else:
        step = round_up(-(-host.size // threads), 4096)
        list(_copiers().map(copy_part, [slice(start, start + step) for start in range(0, host.size, step)]))
    staging.unmap()
