"""The only module that touches wgpu-py's private names and its C library.

wgpu-py's own classes cost several microseconds a call, wait where Ctrl-C cannot reach, and free objects on
whichever thread drops them. So objects are made through them where that is rare, and used as raw handles.
"""

from __future__ import annotations

import logging
import re
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import wgpu
from wgpu.backends.wgpu_native._api import GPUShaderModule, libf
from wgpu.backends.wgpu_native._ffi import ffi, lib

from metalwgsl.host.conversion import HostArray

NULL = ffi.NULL
# These only record; their errors surface in `Device.finish`.
set_pipeline = lib.wgpuComputePassEncoderSetPipeline
set_bind_group = lib.wgpuComputePassEncoderSetBindGroup
set_immediates = lib.wgpuComputePassEncoderSetImmediates
dispatch = lib.wgpuComputePassEncoderDispatchWorkgroups
copy_buffer = lib.wgpuCommandEncoderCopyBufferToBuffer
resolve_queries = lib.wgpuCommandEncoderResolveQuerySet

_callbacks: list[Any] = []  # The C library may call one after its owner has gone.


def _shorten_type_parsing() -> None:
    """cffi parses all of wgpu's typedefs again for each new type string, which takes a second in all."""
    parser: Any = getattr(ffi, "_parser", None)
    parse = getattr(parser, "_parse", None)
    if parse is None or not isinstance(getattr(parser, "_declarations", None), dict):
        return  # Another cffi is slower, but right.

    def parse_with_named_typedefs(text: str) -> Any:
        known = parser._declarations
        named = {f"typedef {word}" for word in re.findall(r"\w+", text)}
        parser._declarations = {name: known[name] for name in named & known.keys()}
        try:
            return parse(text)
        finally:
            parser._declarations = known

    parser._parse = parse_with_named_typedefs


_shorten_type_parsing()


class DeviceLost(Exception):
    pass


def is_loss(error: Exception) -> bool:
    return isinstance(error, DeviceLost) or "device is lost" in str(error)


class _LossWatch(logging.Filter, threading.local):
    """Where the C library reports a loss by callback, wgpu-py only logs it, inside the call that met it."""

    seen = False

    def filter(self, record: logging.LogRecord) -> bool:
        if record.msg == "DEVICE LOST!":
            self.seen = True
        return not self.seen

    def check(self) -> None:
        if self.seen:
            self.seen = False
            raise DeviceLost


_loss = _LossWatch()
logging.getLogger("wgpu").addFilter(_loss)


class Handle:
    """A C object. When dropped it is queued for release, which its device does under the backend's lock."""

    __slots__ = ("_dropped", "_release", "raw")

    def __init__(self, raw: Any, release: Callable[[Any], None], dropped: deque[Any]) -> None:
        self.raw = raw
        self._release = release
        self._dropped = dropped

    def __del__(self) -> None:
        self._dropped.append((self._release, self.raw))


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

    def unmap(self) -> None:
        lib.wgpuBufferUnmap(self.buffer.raw)


class Device:
    """Raises wgpu's errors, or DeviceLost."""

    def __init__(self, device: Any) -> None:
        self.public = device
        self._device = device._internal
        self._queue = device.queue._internal
        self._dropped: deque[Any] = deque()
        self._commands = ffi.new("WGPUCommandBuffer[1]")
        # Freeing a device waits for its work, which would hang the exit after an endless kernel or a fork.
        lib.wgpuDeviceAddRef(self._device)
        lib.wgpuQueueAddRef(self._queue)

    def adopt(self, public: Any) -> Handle:
        """Take over an object that wgpu-py made."""
        raw, public._internal = public._internal, None
        handle = Handle(raw, type(public)._release_function, self._dropped)
        _loss.check()
        return handle

    def release_dropped(self) -> None:
        while self._dropped:
            release, raw = self._dropped.popleft()
            release(raw)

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

    def bind_group(self, layout: Handle, entries: Sequence[tuple[int | None, Handle, int, int]]) -> Handle:
        """Entries are (binding, buffer, offset, size)."""
        fields = [(NULL, binding, buffer.raw, offset, size) for binding, buffer, offset, size in entries]
        array = ffi.new("WGPUBindGroupEntry[]", fields)
        descriptor = ffi.new("WGPUBindGroupDescriptor *", (NULL, (NULL, 0), layout.raw, len(fields), array))
        raw = libf.wgpuDeviceCreateBindGroup(self._device, descriptor)
        return Handle(raw, lib.wgpuBindGroupRelease, self._dropped)

    def write(self, buffer: Handle, offset: int, data: bytearray | HostArray) -> None:
        """The write lands before the next submission's commands."""
        libf.wgpuQueueWriteBuffer(self._queue, buffer.raw, offset, ffi.from_buffer(data), len(data))
        _loss.check()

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

    def end_pass(self, compute_pass: Any) -> None:
        lib.wgpuComputePassEncoderEnd(compute_pass)
        lib.wgpuComputePassEncoderRelease(compute_pass)

    def finish(self, encoder: Any) -> Any:
        """Commands that passed validation here are safe to submit. Any others would abort the process."""
        try:
            commands = libf.wgpuCommandEncoderFinish(encoder, NULL)
        finally:
            lib.wgpuCommandEncoderRelease(encoder)
            _loss.check()
        return commands

    def submit(self, commands: Any) -> None:
        self._commands[0] = commands
        lib.wgpuQueueSubmit(self._queue, 1, self._commands)
        lib.wgpuCommandBufferRelease(commands)

    def poll(self) -> bool:
        """Whether all submitted work is done. It never blocks."""
        return bool(lib.wgpuDevicePoll(self._device, False, NULL) & 0xFF)  # Only the low byte is set.

    def timestamp_seconds(self) -> float:
        return float(lib.wgpuQueueGetTimestampPeriod(self._queue)) * 1e-9
