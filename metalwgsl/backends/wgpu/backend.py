"""`GpuBackend` on wgpu."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any, ClassVar, Concatenate, ParamSpec, Self, TypeVar

import wgpu

from metalwgsl.backends.selection import GET_A_DRIVER, NoAdapterError, pick_adapter
from metalwgsl.backends.wgpu import native
from metalwgsl.backends.wgpu.adapters import Adapter, list_adapters
from metalwgsl.backends.wgpu.allocation_checks import (
    CHECKED_ALLOCATION_BYTES,
    require_host_memory,
    require_last_word,
)
from metalwgsl.backends.wgpu.clock import Clock
from metalwgsl.backends.wgpu.pipelines import Bound, Compiled, bind, compile_shader
from metalwgsl.backends.wgpu.probes import ProbedCapabilities, loop_cap_caveat
from metalwgsl.backends.wgpu.submission import Queue
from metalwgsl.backends.wgpu.transfers import Transfers
from metalwgsl.backends.wgpu.worker import Worker
from metalwgsl.errors import DeviceLostError, DispatchError, InitError
from metalwgsl.host.conversion import HostArray
from metalwgsl.runtime import forking
from metalwgsl.runtime.base import Backend, Batch
from metalwgsl.runtime.pipeline import Range, Shader
from metalwgsl.wgsl.reflect.program import Program

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

BUFFER_USAGE = (
    wgpu.BufferUsage.STORAGE
    | wgpu.BufferUsage.UNIFORM
    | wgpu.BufferUsage.COPY_SRC
    | wgpu.BufferUsage.COPY_DST
)


def _driver_call(
    hook: Callable[Concatenate[WgpuBackend, Parameters], Result],
) -> Callable[Concatenate[WgpuBackend, Parameters], Result]:
    """Keep a hook clear of a call that is still running on the worker, and translate wgpu's errors."""

    @functools.wraps(hook)
    def guarded(self: WgpuBackend, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        self._worker.settle()
        try:
            return hook(self, *args, **kwargs)
        except (native.DeviceLost, wgpu.GPUError) as error:
            self._batch.clear()  # It would fail in the same way each time.
            if not native.is_loss(error):
                raise DispatchError(f"The driver refused the waiting launches: {error}") from None
            self._lost = (
                f"{self.capabilities.adapter} was lost, with its buffers. A kernel may have faulted "
                "or run too long, or memory ran out. Call mw.init() to open it again."
            )
            raise DeviceLostError(self._lost) from None

    return guarded


class WgpuBackend(Backend):
    name = "wgpu"
    _opened: ClassVar[dict[int, Any]] = {}
    _opening: ClassVar[threading.Lock] = threading.Lock()

    def __init__(self, adapter: Adapter) -> None:
        try:
            self._device = native.Device(adapter.request_device())
        except (RuntimeError, wgpu.GPUError) as error:
            raise InitError(
                f"Cannot open {adapter.name}: {error}. `metalwgsl devices` lists others."
            ) from None
        super().__init__(ProbedCapabilities.of(self, adapter))
        self._worker = Worker()
        self._queue = Queue(self._device, self.capabilities, self._worker)
        self._transfers = Transfers(self._queue)
        self._clock: Clock | None = None

    @classmethod
    def init(cls, adapter: int | str | None = None) -> Self:
        forking.claim_drivers()
        with cls._opening:
            adapters = list_adapters()
            if not adapters:
                raise NoAdapterError(f"wgpu found no adapter. To get one, {GET_A_DRIVER}.")
            index = pick_adapter([found.name for found in adapters], adapter)
            if index not in cls._opened or cls._opened[index]._lost:
                cls._opened[index] = cls(adapters[index])
            backend: Self = cls._opened[index]
        return backend

    @_driver_call
    def _allocate(self, nbytes: int) -> native.Handle:
        large = nbytes >= CHECKED_ALLOCATION_BYTES
        if large and self.capabilities.device_type == "software":
            require_host_memory(nbytes)
        handle = self._queue.new_buffer(nbytes, BUFFER_USAGE)
        if large and self.capabilities.api.startswith("OpenGL"):
            require_last_word(self._transfers, handle, nbytes)
        return handle

    @_driver_call
    def _free(self, handle: native.Handle) -> None:
        self._queue.send_writes()  # Submitting a write to a destroyed buffer would abort.
        self._device.destroy_buffer(handle)

    @_driver_call
    def _compile_shader(self, shader: Shader) -> Compiled:
        return self._worker.run(lambda: compile_shader(self._device, shader, self.capabilities.api))

    @_driver_call
    def _bind(self, compiled: Compiled, ranges: tuple[Range | None, ...]) -> Bound:
        return bind(self._device, compiled, ranges, self._queue.arena)

    @_driver_call
    def _submit(self, batch: Batch) -> None:
        self._set_clock()
        with self._queue.commands(batch):
            pass

    @_driver_call
    def _is_busy(self) -> bool:
        return self._queue.is_busy()

    @_driver_call
    def _wait(self) -> None:
        self._queue.send_writes()
        self._queue.wait()

    @_driver_call
    def _write(self, handle: native.Handle, offset: int, data: HostArray) -> None:
        self._transfers.write(handle, offset, data)

    @_driver_call
    def _read(self, batch: Batch, handle: native.Handle, offset: int, out: HostArray) -> None:
        self._set_clock()
        self._transfers.read(batch, handle, offset, out)

    @_driver_call
    def _timed_seconds(self) -> float | None:
        if "timestamps" not in self.capabilities.features:
            return None
        self._clock = self._clock or Clock(self._queue, self._transfers)
        return self._clock.seconds()

    def _caveat(self, program: Program) -> str | None:
        return loop_cap_caveat(self, program)

    def _set_clock(self) -> None:
        self._queue.clock = self._clock if self._timers else None
