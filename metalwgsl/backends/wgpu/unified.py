"""Large transfers with one copy, on a Mac whose GPU shares the host's memory."""

from __future__ import annotations

import wgpu

from metalwgsl.backends.wgpu import native
from metalwgsl.backends.wgpu.transfers import SMALL_BYTES
from metalwgsl.host.conversion import HostArray
from metalwgsl.runtime.capabilities import Capabilities


class UnifiedMemory:
    """The buffers that the host can reach in place.

    They are mapped for reading alone, which on Metal gives ordinary shared memory that the host may also
    write. With the flag for writing, it would be write-combined and very slow to read.
    """

    def __init__(self, device: native.NativeDevice, capabilities: Capabilities) -> None:
        self._device = device
        self._is_on = (
            device.keeps_mappings and capabilities.api == "Metal" and capabilities.device_type == "integrated"
        )
        self._mapping: native.Mapping | None = None
        self._sizes: dict[native.Handle, int] = {}
        self._views: dict[native.Handle, HostArray] = {}

    def __contains__(self, buffer: native.Handle) -> bool:
        return buffer in self._sizes

    def new_buffer(self, nbytes: int, usage: int) -> native.Handle:
        if not self._is_on or nbytes <= SMALL_BYTES:
            return self._device.new_buffer(nbytes, usage)
        buffer = self._device.new_buffer(nbytes, usage | wgpu.BufferUsage.MAP_READ)
        self._sizes[buffer] = nbytes
        return buffer

    def forget(self, buffer: native.Handle) -> None:
        self._views.pop(buffer, None)
        self._sizes.pop(buffer, None)

    def contents(self, buffer: native.Handle) -> HostArray:
        """Call it on the driver's worker, with the device idle: a buffer left mapped would abort a submit."""
        if buffer not in self._views:
            self._mapping = self._mapping or native.Mapping(buffer, for_writing=False)
            self._mapping.buffer = buffer
            self._views[buffer] = self._mapping.lasting_view(self._device, self._sizes[buffer])
        return self._views[buffer]
