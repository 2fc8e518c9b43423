"""The Metal driver, on shared-storage buffers that the host reads and writes in place."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np

from metalwgsl.backends.choosing import pick_adapter
from metalwgsl.backends.metal.commands import MetalQueue
from metalwgsl.backends.metal.device import MetalDevice, find_devices, read_capabilities
from metalwgsl.backends.metal.encoding import Allocation, BoundShader, CompiledShader, bind, compile_shader
from metalwgsl.backends.metal.textures import Image, Textures, encode_copy
from metalwgsl.errors import AllocationError, DeviceLostError
from metalwgsl.host.conversion import HostArray
from metalwgsl.msl.naga import find_naga
from metalwgsl.runtime.backend import Backend
from metalwgsl.runtime.driver import Driver, Resource, Shader, Span
from metalwgsl.runtime.textures.shapes import TexelCopy, TextureShape
from metalwgsl.wgsl.texels import TexelFormat


class MetalDriver(Driver):
    def __init__(self, device: MetalDevice) -> None:
        with device.objc.autorelease_pool():
            super().__init__(read_capabilities(device))
            self._device = device
            self._queue = MetalQueue(device)
            self._textures = Textures(device)

    def allocate(self, nbytes: int) -> Allocation:
        device = self._device
        with device.objc.autorelease_pool():
            buffer = device.native.newBufferWithLength_options_(
                nbytes, device.metal.MTLResourceStorageModeShared
            )
            if buffer is None:
                raise AllocationError(f"{device.name} has no room for {nbytes:,} bytes.")
            return Allocation(buffer, np.frombuffer(buffer.contents().as_buffer(nbytes), np.uint8))

    def allocate_texture(self, shape: TextureShape) -> Image:
        return self._textures.create(shape)

    def texture_problem(self, shape: TextureShape) -> None:
        return None

    def can_use_texels(self, format_: TexelFormat, use: str) -> bool:
        return self._textures.can_use(format_, use)

    def copy_texels(self, copy: TexelCopy) -> None:
        self._queue.submit_copy(self.backlog, partial(encode_copy, copy))

    def free(self, handles: Sequence[Allocation | Image]) -> None:
        for handle in handles:
            if isinstance(handle, Image):
                handle.views.clear()
                handle.texture = None
                continue
            # A command buffer retains what it binds. The view does not, so it must go first.
            handle.contents = np.empty(0, np.uint8)
            handle.buffer = None

    def compile(self, shader: Shader) -> CompiledShader:
        return compile_shader(self._device, shader)

    def bind(self, compiled: Any, resources: tuple[Resource, ...]) -> BoundShader:
        return bind(compiled, resources, self._textures)

    def submit(self) -> None:
        while self.backlog.waiting:
            self._queue.submit(self.backlog, self.timing)

    def wait(self) -> None:
        self._wait_for(self._queue.submitted)

    def write(self, handle: Allocation, offset: int, data: HostArray) -> None:
        self._wait_for(handle.last_use)
        handle.contents[offset : offset + data.size] = data

    def read(self, handle: Allocation, offset: int, out: HostArray) -> None:
        self.submit()
        self.wait()
        out[:] = handle.contents[offset : offset + out.size]

    def has_clock(self) -> bool:
        return True

    def take_spans(self) -> list[Span]:
        self.wait()
        spans, self._queue.spans = self._queue.spans, []
        return spans

    def _wait_for(self, submission: int) -> None:
        try:
            self._queue.wait_for(submission)
        except DeviceLostError as error:
            self.lost = str(error)
            raise


class MetalBackend(Backend):
    name = "metal"
    _by_registry_id: ClassVar[dict[int, MetalBackend]] = {}

    @classmethod
    def init(cls, adapter: int | str | None = None) -> Self:
        devices = find_devices()
        device = devices[pick_adapter([device.name for device in devices], adapter)]
        find_naga()  # No kernel can run without it, so its absence is reported here.
        key = device.native.registryID()
        if key not in cls._by_registry_id:
            cls._by_registry_id[key] = cls(MetalDriver(device))
        return cast(Self, cls._by_registry_id[key])
