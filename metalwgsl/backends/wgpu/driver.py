"""The `Driver` on wgpu."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import wgpu

from metalwgsl.backends.wgpu import native
from metalwgsl.backends.wgpu.allocation_checks import (
    CHECKED_ALLOCATION_BYTES,
    require_host_memory,
    require_last_word,
)
from metalwgsl.backends.wgpu.clock import Clock
from metalwgsl.backends.wgpu.encoding import encode
from metalwgsl.backends.wgpu.mailbox import Mailbox
from metalwgsl.backends.wgpu.pipelines import Bound, Compiled, bind, compile_shader
from metalwgsl.backends.wgpu.receipts import Parcel
from metalwgsl.backends.wgpu.submission import MAX_TIMED_PASSES, Recorder, Submission, Submitter
from metalwgsl.backends.wgpu.textures import Image, Textures, refuse_what_opengl_gets_wrong
from metalwgsl.backends.wgpu.transfers import SMALL_BYTES, Transfers
from metalwgsl.backends.wgpu.unified import UnifiedMemory
from metalwgsl.backends.wgpu.witness import skipped_error
from metalwgsl.errors import DeviceLostError, DispatchError
from metalwgsl.host.conversion import HostArray
from metalwgsl.runtime.atomic import atomically
from metalwgsl.runtime.capabilities import Capabilities
from metalwgsl.runtime.commands import WORD_BYTES, Launch
from metalwgsl.runtime.driver import Driver, Resource, Shader, Span
from metalwgsl.runtime.textures.shapes import TexelCopy, TextureShape
from metalwgsl.runtime.worker import Worker
from metalwgsl.wgsl.lower import Target
from metalwgsl.wgsl.texels import TexelFormat

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# Shader compilers recurse over a kernel's expressions, and overflowing a small stack kills the process.
# Python on Windows refuses 256 MiB or more.
STACK_BYTES = 255 << 20
WORKER_IDLE_SECONDS = 2.0
BUFFER_USAGE = (
    wgpu.BufferUsage.STORAGE
    | wgpu.BufferUsage.UNIFORM
    | wgpu.BufferUsage.COPY_SRC
    | wgpu.BufferUsage.COPY_DST
    | wgpu.BufferUsage.INDIRECT
    | wgpu.BufferUsage.VERTEX  # These two are for an application that draws from an unwrapped buffer.
    | wgpu.BufferUsage.INDEX
)


def _driver_call(
    hook: Callable[Concatenate[WgpuDriver, Parameters], Result],
) -> Callable[Concatenate[WgpuDriver, Parameters], Result]:
    """Keep a hook clear of a call that is still running on the worker, and translate wgpu's errors."""

    @functools.wraps(hook)
    def guarded(self: WgpuDriver, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        if self._worker.jobs:
            self._worker.wait()
        try:
            return hook(self, *args, **kwargs)
        except (native.DeviceLost, wgpu.GPUError) as error:
            if not native.is_loss(error):
                raise DispatchError(f"The driver refused the waiting launches: {error}") from None
            self.lost = (
                f"{self.capabilities.adapter} was lost, with its buffers. A kernel may have faulted "
                "or run too long, or memory ran out. Call mw.init() to open it again."
            )
            raise DeviceLostError(self.lost) from None

    return guarded


class WgpuDriver(Driver):
    def __init__(self, device: native.NativeDevice, capabilities: Capabilities) -> None:
        super().__init__(capabilities)
        self.native = device
        self._worker = Worker(STACK_BYTES, WORKER_IDLE_SECONDS)
        self._target = Target.of_wgpu(capabilities.api, f"{capabilities.adapter} {capabilities.driver}")
        self.submitter = Submitter(device, capabilities, self._target, self._worker, self.backlog)
        self._transfers = Transfers(self.submitter)
        self._mailbox = Mailbox(self.submitter, self._transfers, capabilities)
        self._unified = UnifiedMemory(device, capabilities)
        self._textures = Textures(device, capabilities.api)
        self._clock: Clock | None = None

    @_driver_call
    def allocate(self, nbytes: int) -> native.Handle:
        large = nbytes >= CHECKED_ALLOCATION_BYTES
        if large and self.capabilities.device_type == "software":
            require_host_memory(nbytes)
        handle = self._unified.new_buffer(nbytes, BUFFER_USAGE)
        if large and self.capabilities.api.startswith("OpenGL"):
            require_last_word(self._transfers, handle, nbytes)
        return handle

    @_driver_call
    def free(self, handles: Sequence[native.Handle | Image]) -> None:
        self.submitter.submit_alone()  # Submitting a write to a destroyed buffer would abort.
        for handle in handles:
            if isinstance(handle, Image):
                handle.public.destroy()
            else:
                self._unified.forget(handle)
                self.native.destroy_buffer(handle)

    @_driver_call
    def allocate_texture(self, shape: TextureShape) -> Image:
        if shape.nbytes >= CHECKED_ALLOCATION_BYTES and self.capabilities.device_type == "software":
            require_host_memory(shape.nbytes)
        return self._textures.create(shape)

    @_driver_call
    def texture_problem(self, shape: TextureShape) -> str | None:
        return self._textures.problem(shape)

    @_driver_call
    def can_use_texels(self, format_: TexelFormat, use: str) -> bool:
        return self._textures.can_use(format_, use)

    @_driver_call
    def copy_texels(self, copy: TexelCopy) -> None:
        self.submitter.submit_alone(self._textures.copying(copy))

    @_driver_call
    def compile(self, shader: Shader) -> Compiled:
        if self.capabilities.api.startswith("OpenGL"):
            refuse_what_opengl_gets_wrong(shader.program, self.capabilities.adapter)
        return self._worker.run(lambda: compile_shader(self.native, shader, self._target))

    @_driver_call
    def bind(self, compiled: Compiled, resources: tuple[Resource, ...]) -> Bound:
        bound = bind(self.native, compiled, resources, self.submitter.arena, self._textures)
        if not compiled.known_to_run:
            self._try_out(bound)
        return bound

    @_driver_call
    def submit(self) -> None:
        self._submit_with(None)

    @_driver_call
    def submit_writes(self) -> None:
        if self.submitter.unsent_bytes:
            self.submitter.submit_alone()

    @_driver_call
    def is_busy(self) -> bool:
        return self.submitter.is_busy()

    @_driver_call
    def wait(self) -> None:
        self.submit_writes()
        self._mailbox.confirm()

    @_driver_call
    def write(self, handle: native.Handle, offset: int, data: HostArray) -> None:
        # Behind work that is still running, a second copy costs less than a wait.
        if data.size > SMALL_BYTES and handle in self._unified and not self.submitter.is_busy():
            self._copy_in_place(handle, offset, data, to_host=False)
        else:
            self._transfers.write(handle, offset, data)

    @_driver_call
    def read(self, handle: native.Handle, offset: int, out: HostArray) -> None:
        if self._mailbox.read(handle, offset, out, self._submit_with):
            return
        if handle in self._unified:
            if self.backlog.waiting:
                self._submit_with(None)
            self._copy_in_place(handle, offset, out, to_host=True)
        else:
            self._transfers.read(handle, offset, out, self._submit_with)
            self._mailbox.confirm()

    @_driver_call
    def has_clock(self) -> bool:
        if self._clock is None and "timestamps" in self.capabilities.features:
            self._clock = Clock(self.submitter, self._transfers)
        return self._clock is not None and self._clock.calibrate()

    @_driver_call
    def take_spans(self) -> list[Span]:
        if self._clock is None:
            return []
        self._clock.collect()
        spans, self._clock.spans = self._clock.spans, []
        return spans

    def _submit_with(self, tail: Recorder | None, parcel: Parcel | None = None) -> Submission:
        """Submit all of the backlog, and behind it `parcel` and what `tail` records."""
        while (sent := self.submitter.submit(self.timing, tail, parcel)) is None:
            if self._clock and len(self.submitter.timed_passes) >= MAX_TIMED_PASSES:
                self._clock.collect()
        return sent

    def _copy_in_place(self, handle: native.Handle, offset: int, host: HostArray, to_host: bool) -> None:
        def copy_part(part: slice) -> None:
            shared = self._unified.contents(handle)[offset : offset + host.size][part]
            np.copyto(*((host[part], shared) if to_host else (shared, host[part])))

        def copy() -> None:
            self.submitter.wait()  # A signal handler may have submitted more.
            self._unified.contents(handle)
            self._transfers.in_parts(copy_part, host.size)

        self.wait()
        # On the worker, the copy ends before the next driver call can free or reuse the buffer.
        self._worker.run(copy)

    def _try_out(self, bound: Bound) -> None:
        """Launch one workgroup that only answers the witness."""
        compiled, native_device = bound.compiled, self.native
        assert compiled.witness is not None
        launch = Launch("", bound, (1, 1, 1), 1, (), [], (), ())
        values = [bytes(compiled.slots[index].min_size) for index in bound.value_slots]

        def record(encoder: Any) -> None:
            if not compiled.known_to_run:  # Otherwise a signal handler has ended the trial.
                compute_pass = native_device.begin_pass(encoder, None)
                encode(
                    compute_pass,
                    [(launch, values)],
                    bytearray(),
                    0,
                    self.capabilities.limits.uniform_offset_alignment,
                )
                native.end_pass(compute_pass)
                native.release_pass(compute_pass)

        self.submitter.submit_alone(record)
        answer = np.zeros(WORD_BYTES, np.uint8)
        self._mailbox.read(compiled.witness, WORD_BYTES, answer, self.submitter.submit_alone)
        if not answer.any():
            raise skipped_error(compiled.shader, self.capabilities.adapter)
        ended = native_device.writing(compiled.witness, bytearray(answer))
        atomically(ended, functools.partial(setattr, compiled, "known_to_run", True))
