"""Noticing that memory ran out where wgpu reports success, and a kernel would then crash or read garbage."""

from __future__ import annotations

import mmap
import os

import numpy as np

from metalwgsl.backends.wgpu import native
from metalwgsl.backends.wgpu.transfers import Transfers
from metalwgsl.errors import AllocationError
from metalwgsl.runtime.commands import WORD_BYTES

CHECKED_ALLOCATION_BYTES = 16 << 20


def require_host_memory(nbytes: int) -> None:
    """Mesa 26's software adapter hands out memory that it has not yet mapped."""
    try:
        mmap.mmap(-1, nbytes).close()
    except OSError:
        raise AllocationError(f"The host cannot map {nbytes:,} bytes.") from None


def require_last_word(transfers: Transfers, buffer: native.Handle, nbytes: int) -> None:
    """wgpu does not ask OpenGL whether an allocation worked, so see whether its end holds a value."""
    written, read = np.frombuffer(os.urandom(WORD_BYTES), np.uint8), np.empty(WORD_BYTES, np.uint8)
    transfers.write(buffer, nbytes - WORD_BYTES, written)
    transfers.read(buffer, nbytes - WORD_BYTES, read)
    if (read != written).any():
        raise AllocationError(f"OpenGL cannot allocate {nbytes:,} bytes.")
