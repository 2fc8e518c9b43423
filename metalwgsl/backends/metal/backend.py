"""The backend's hooks, on shared-storage buffers that the host reads and writes in place."""

from __future__ import annotations

from typing import Any, ClassVar, Self, cast

import numpy as np

from metalwgsl.backends.metal.commands import CommandQueue
from metalwgsl.backends.metal.device import Device, find_devices, read_capabilities
from metalwgsl.backends.metal.encoding import Allocation, BoundShader, CompiledShader, bind, compile_shader
from metalwgsl.backends.selection import pick_adapter
from metalwgsl.errors import AllocationError, DeviceLostError
from metalwgsl.host.conversion import HostArray
from metalwgsl.msl.naga import find_naga
from metalwgsl.runtime.base import Backend, Batch
from metalwgsl.runtime.pipeline import Range, Shader


class MetalBackend(Backend):
    name = "metal"
    _by_registry_id: ClassVar[dict[int, MetalBackend]] = {}

    def __init__(self, device: Device) -> None:
        with device.objc.autorelease_pool():
            super().__init__(read_capabilities(device))
            self._device = device
            self._queue = CommandQueue(device)

    @classmethod
    def init(cls, adapter: int | str | None = None) -> Self:
        devices = find_devices()
        device = devices[pick_adapter([device.name for device in devices], adapter)]
        find_naga()  # No kernel can run without it, so its absence is reported here.
        key = device.native.registryID()
        if key not in cls._by_registry_id:
            cls._by_registry_id[key] = cls(device)
        return cast(Self, cls._by_registry_id[key])

    def _allocate(self, nbytes: int) -> Allocation:
        device = self._device
        with device.objc.autorelease_pool():
            buffer = device.native.newBufferWithLength_options_(
                nbytes, device.metal.MTLResourceStorageModeShared
            )
            if buffer is None:
                raise AllocationError(f"{device.name} has no room for {nbytes:,} bytes.")
            return Allocation(buffer, np.frombuffer(buffer.contents().as_buffer(nbytes), np.uint8))

    def _free(self, handle: Allocation) -> None:
        # A command buffer retains what it binds. The view does not, so it must go first.
        handle.contents = np.empty(0, np.uint8)
        handle.buffer = None

    def _compile_shader(self, shader: Shader) -> CompiledShader:
        return compile_shader(self._device, shader)

    def _bind(self, compiled: Any, ranges: tuple[Range | None, ...]) -> BoundShader:
        return bind(compiled, ranges)

    def _submit(self, batch: Batch) -> None:
        self._queue.submit(batch, timed=self._timers > 0)

    def _wait(self) -> None:
        self._wait_for(self._queue.submitted)

    def _write(self, handle: Allocation, offset: int, data: HostArray) -> None:
        self._wait_for(handle.last_use)
        handle.contents[offset : offset + data.size] = data

    def _read(self, batch: Batch, handle: Allocation, offset: int, out: HostArray) -> None:
        if batch:
            self._submit(batch)
        self._wait()
        out[:] = handle.contents[offset : offset + out.size]

    def _timed_seconds(self) -> float:
        self._wait()
        return self._queue.timed_seconds

    def _wait_for(self, submission: int) -> None:
        try:
            self._queue.wait_for(submission)
        except DeviceLostError as error:
            self._lost = str(error)
            raise
