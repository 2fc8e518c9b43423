"""With `patches`, the only module that touches wgpu-py's private names and its C library.

wgpu-py's own classes cost several microseconds a call, wait where Ctrl-C cannot reach, and free objects on
whichever thread drops them. So objects are made through them where that is rare, and used as raw handles.
"""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import wgpu
from wgpu.backends.wgpu_native._api import GPUBuffer, GPUShaderModule, libf
from wgpu.backends.wgpu_native._ffi import ffi, lib

from metalwgsl.backends.wgpu.patches import (
    LossWatch,
    hush_mapping_warning,
    keep_for_ever,
    shorten_type_parsing,
)
from metalwgsl.errors import AllocationError
from metalwgsl.host.conversion import HostArray

MAPPABLE = "mappable-primary-buffers"
NULL = ffi.NULL
# These only record; their errors surface in `Device.finish`.
set_pipeline = lib.wgpuComputePassEncoderSetPipeline
set_bind_group = lib.wgpuComputePassEncoderSetBindGroup
set_immediates = lib.wgpuComputePassEncoderSetImmediates
dispatch = lib.wgpuComputePassEncoderDispatchWorkgroups
dispatch_indirect = lib.wgpuComputePassEncoderDispatchWorkgroupsIndirect
copy_buffer = lib.wgpuCommandEncoderCopyBufferToBuffer
end_pass = lib.wgpuComputePassEncoderEnd
release_pass = lib.wgpuComputePassEncoderRelease
release_encoder = lib.wgpuCommandEncoderRelease
release_commands = lib.wgpuCommandBufferRelease
resolve_queries = lib.wgpuCommandEncoderResolveQuerySet

shorten_type_parsing(ffi)
hush_mapping_warning()
_loss = LossWatch.installed()
_callbacks: list[Any] = []  # The C library may call one after its owner has gone.


class DeviceLost(Exception):
    pass


def _check_loss() -> None:
    if _loss.seen:
        _loss.seen = False
        raise DeviceLost


def is_loss(error: Exception) -> bool:
    return isinstance(error, DeviceLost) or "device is lost" in str(error)


def raw_of(public: Any) -> Any:
    return public._internal


class Handle:
    """A C object. Its device releases it, under the queue's lock, some time after `raw` is destroyed."""

    __slots__ = ("raw",)

    def __init__(self, raw: Any) -> None:
        self.raw = raw


class Mapping:
    """The mapping of one staging buffer. A request is done when a poll finds the device finished with it."""

    def __init__(self, buffer: Handle, for_writing: bool) -> None:
        self.buffer = buffer
        self._status: list[int] = []
        self._for_writing = for_writing
        self._nbytes = 0
        self._pointer = NULL
        # A callback in Python would swallow a Ctrl-C. C calling conventions let it ignore later arguments.
        _callbacks.append(ffi.callback("void(int)", self._status.append))
        self._info = ffi.new("WGPUBufferMapCallbackInfo *")
        self._info.mode = lib.WGPUCallbackMode_AllowProcessEvents
        self._info.callback = ffi.cast("WGPUBufferMapCallback", _callbacks[-1])

    def request(self, nbytes: int) -> None:
        self._status.clear()
        self._nbytes, self._pointer = nbytes, NULL
        mode = wgpu.MapMode.WRITE if self._for_writing else wgpu.MapMode.READ
        libf.wgpuBufferMapAsync(self.buffer.raw, mode, 0, nbytes, self._info[0])

    def is_done(self) -> bool:
        if self._status and self._pointer == NULL:
            if self._status != [lib.WGPUMapAsyncStatus_Success]:
                raise DeviceLost
            get = lib.wgpuBufferGetMappedRange if self._for_writing else lib.wgpuBufferGetConstMappedRange
            self._pointer = get(self.buffer.raw, 0, self._nbytes)
        return bool(self._status)

    def view(self) -> HostArray:
        """The mapped bytes, once the request is done. Touching them after `unmap` crashes the process."""
        return np.frombuffer(ffi.buffer(self._pointer, self._nbytes), np.uint8)

    def lasting_view(self, device: NativeDevice, nbytes: int) -> HostArray:
        """The bytes of an idle buffer until it is destroyed, on a device that `keeps_mappings`."""
        self.request(nbytes)
        while not self.is_done():
            device.poll()
        view = self.view()
        self.unmap()
        return view

    def unmap(self) -> None:
        lib.wgpuBufferUnmap(self.buffer.raw)


class NativeDevice:
    """Raises wgpu's errors, or DeviceLost."""

    def __init__(self, device: Any) -> None:
        self.public = device
        self._device = device._internal
        self._queue = device.queue._internal
        self.dropped: deque[Any] = deque()
        self._releases: dict[Any, Callable[[], None]] = {}
        keep_for_ever(device)
        # Whether a buffer that kernels use can be mapped, and unmapping leaves its memory where it was.
        # wgpu-hal's `unmap_buffer` does nothing on these two APIs, and all their mappings are coherent.
        api = device.adapter.info["backend_type"]
        self.keeps_mappings = MAPPABLE in device.features and api in ("Metal", "Vulkan")

    def new_buffer(self, nbytes: int, usage: int) -> Handle:
        descriptor = ffi.new("WGPUBufferDescriptor *", (NULL, (NULL, 0), usage, nbytes))
        try:
            raw = libf.wgpuDeviceCreateBuffer(self._device, descriptor)
        except wgpu.GPUError as error:
            if is_loss(error):
                raise
            raise AllocationError(
                f"Out of memory: cannot allocate {nbytes:,} bytes. Drop or release some buffers."
            ) from None
        handle = self.own(raw, lib.wgpuBufferRelease)
        _check_loss()
        return handle

    def adopt(self, public: Any) -> Handle:
        """Take over an object that wgpu-py made."""
        raw, public._internal = public._internal, None
        handle = self.own(raw, type(public)._release_function)
        _check_loss()
        return handle

    def own(self, raw: Any, release: Callable[[Any], None]) -> Handle:
        # The cycle collector does not track pointers, so one outlasts every finalizer that might use it.
        handle = Handle(ffi.cast(ffi.typeof(raw), raw))
        self._releases[weakref.ref(handle.raw, self.dropped.append)] = partial(release, raw)
        return handle

    def made(self, public: Any) -> bool:
        return public._device is self.public

    def borrow(self, buffer: Any) -> Handle:
        """A handle on a wgpu.GPUBuffer that stays the application's."""
        lib.wgpuBufferAddRef(buffer._internal)
        return self.own(buffer._internal, lib.wgpuBufferRelease)

    def public_buffer(self, buffer: Handle, size: int, usage: int) -> Any:
        """A wgpu.GPUBuffer on a buffer that stays ours."""
        lib.wgpuBufferAddRef(buffer.raw)
        return GPUBuffer(
            "", ffi.cast(ffi.typeof(buffer.raw), buffer.raw), self.public, size, usage, "unmapped"
        )

    def release_dropped(self) -> None:
        while self.dropped:
            with suppress(IndexError):  # A signal handler took the last one.
                self._releases.pop(self.dropped.popleft())()

    def destroy_buffer(self, buffer: Handle) -> None:
        lib.wgpuBufferDestroy(buffer.raw)

    def trusted_module(self, code: str) -> Any:
        """A shader module with no bounds checks and no loop counters."""
        text = ffi.new("char[]", code.encode())
        source = ffi.new("WGPUShaderSourceWGSL *")
        source.chain.sType = lib.WGPUSType_ShaderSourceWGSL
        source.code.data, source.code.length = text, len(text) - 1
        descriptor = ffi.new("WGPUShaderModuleDescriptor *")
        descriptor.nextInChain = ffi.addressof(source, "chain")
        return GPUShaderModule(
            "", libf.wgpuDeviceCreateShaderModuleTrusted(self._device, descriptor, 0), self.public
        )

    def bind_group(self, layout: Handle, entries: Sequence[tuple[Any, ...]]) -> Handle:
        """An entry is NULL, a binding, a buffer, an offset and a size, then any sampler and any view."""
        array = ffi.new("WGPUBindGroupEntry[]", entries)
        descriptor = ffi.new("WGPUBindGroupDescriptor *", (NULL, (NULL, 0), layout.raw, len(entries), array))
        raw = libf.wgpuDeviceCreateBindGroup(self._device, descriptor)
        return self.own(raw, lib.wgpuBindGroupRelease)

    def write(self, buffer: Handle, offset: int, data: bytearray | HostArray) -> None:
        """The write lands before the next submission's commands."""
        libf.wgpuQueueWriteBuffer(self._queue, buffer.raw, offset, ffi.from_buffer(data), len(data))
        _check_loss()

    def writing(self, buffer: Handle, data: bytearray) -> Callable[[], None]:
        """A step for `atomically` that writes from the buffer's start."""
        return partial(lib.wgpuQueueWriteBuffer, self._queue, buffer.raw, 0, ffi.from_buffer(data), len(data))

    def new_encoder(self) -> Any:
        return lib.wgpuDeviceCreateCommandEncoder(self._device, NULL)

    def begin_pass(self, encoder: Any, timestamps: tuple[Handle, int] | None) -> Any:
        """`timestamps` is a query set and the first of two indices for the pass's start and end."""
        if timestamps is None:
            return lib.wgpuCommandEncoderBeginComputePass(encoder, NULL)
        queries, first = timestamps
        writes = ffi.new("WGPUPassTimestampWrites *", (NULL, queries.raw, first, first + 1))
        descriptor = ffi.new("WGPUComputePassDescriptor *", (NULL, (NULL, 0), writes))
        return lib.wgpuCommandEncoderBeginComputePass(encoder, descriptor)

    def finish(self, encoder: Any) -> Any:
        """Commands that passed validation here are safe to submit. Any others would abort the process."""
        try:
            return libf.wgpuCommandEncoderFinish(encoder, NULL)
        finally:
            if _loss.seen:
                _check_loss()

    def submission(self, commands: Any) -> Callable[[], None]:
        """A step for `atomically` that submits the commands."""
        return partial(lib.wgpuQueueSubmit, self._queue, 1, [commands])

    def poll(self) -> bool:
        """Whether all submitted work is done. It never blocks."""
        return bool(lib.wgpuDevicePoll(self._device, False, NULL) & 0xFF)  # Only the low byte is set.

    def timestamp_seconds(self) -> float:
        return float(lib.wgpuQueueGetTimestampPeriod(self._queue)) * 1e-9


class Texels(NamedTuple):
    """A mip level of a wgpu.GPUTexture, and where its rows are in a buffer."""

    texture: Any
    level: int
    size: tuple[int, int, int]
    buffer: Handle
    offset: int
    row_bytes: int


def copy_texels(encoder: Any, texels: Texels, to_texture: bool) -> None:
    layout = texels.offset, texels.row_bytes, texels.size[1]
    buffer = ffi.new("WGPUTexelCopyBufferInfo *", (layout, texels.buffer.raw))
    place = texels.texture._internal, texels.level, (0, 0, 0), lib.WGPUTextureAspect_All
    texture, size = ffi.new("WGPUTexelCopyTextureInfo *", place), ffi.new("WGPUExtent3D *", texels.size)
    if to_texture:
        lib.wgpuCommandEncoderCopyBufferToTexture(encoder, buffer, texture, size)
    else:
        lib.wgpuCommandEncoderCopyTextureToBuffer(encoder, texture, buffer, size)


def draw_depth(encoder: Any, view: Any, pipeline: Any, group: Any) -> None:
    """Draw one triangle into a depth texture. All but the encoder are wgpu-py's objects."""
    operations = {"depthLoadOp": lib.WGPULoadOp_Clear, "depthStoreOp": lib.WGPUStoreOp_Store}
    depth = ffi.new("WGPURenderPassDepthStencilAttachment *", {"view": view._internal, **operations})
    descriptor = ffi.new("WGPURenderPassDescriptor *", {"depthStencilAttachment": depth})
    render_pass = lib.wgpuCommandEncoderBeginRenderPass(encoder, descriptor)
    lib.wgpuRenderPassEncoderSetPipeline(render_pass, pipeline._internal)
    lib.wgpuRenderPassEncoderSetBindGroup(render_pass, 0, group._internal, 0, NULL)
    lib.wgpuRenderPassEncoderDraw(render_pass, 3, 1, 0, 0)
    lib.wgpuRenderPassEncoderEnd(render_pass)
    lib.wgpuRenderPassEncoderRelease(render_pass)
