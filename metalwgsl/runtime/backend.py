"""The object that a user holds for a device. It has the public methods and nothing else."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import DTypeLike

from metalwgsl.errors import (
    BindingError,
    CompileError,
    DispatchError,
    UnsupportedError,
    compiling,
    needs_host_memory,
)
from metalwgsl.host.conversion import HostArray, as_device_dtype
from metalwgsl.host.packing import as_bytes
from metalwgsl.runtime.buffer import Buffer, read_bytes
from metalwgsl.runtime.capabilities import Capabilities
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.dispatch_spec import Arguments, Counts, DispatchSpec, Pipeline, check_dispatch
from metalwgsl.runtime.driver import Driver
from metalwgsl.runtime.host_data import (
    RAW_TYPES,
    as_device_array,
    as_shape,
    replacement_bytes,
)
from metalwgsl.runtime.memory import Memory, uploaded
from metalwgsl.runtime.pending import flush_pending
from metalwgsl.runtime.pipeline import pipeline_for
from metalwgsl.runtime.waiting import time_limit
from metalwgsl.wgsl.preprocess.preprocessor import preprocess
from metalwgsl.wgsl.reflect.program import analyze


class Backend(ABC):
    """Implements `GpuBackend`, where the methods are described. Other layers use its `Device`."""

    name: str

    def __init__(self, driver: Driver) -> None:
        self._device = Device(driver, self)

    @classmethod
    @abstractmethod
    def init(cls, adapter: int | str | None = None) -> Self: ...

    @property
    def capabilities(self) -> Capabilities:
        return self._device.capabilities

    @capabilities.setter
    def capabilities(self, capabilities: Capabilities) -> None:
        self._device.capabilities = capabilities

    def __repr__(self) -> str:
        return repr(self._device)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "A backend cannot be copied or pickled. Call mw.init() in the process that needs one."
        )

    def compile(
        self, entry_point: str | None, source: str, *, overrides: Mapping[str, object] | None = None
    ) -> Pipeline:
        if not isinstance(source, str):
            raise CompileError(
                f"The source must be WGSL text, not {type(source).__name__}. Try mw.load(path)."
            )
        with compiling("<source>"):
            compiled = pipeline_for(self._device, analyze(preprocess(source), entry_point, overrides))
        pipeline = compiled.public = compiled.public or Pipeline(compiled)
        return pipeline

    @needs_host_memory
    def create_buffer(self, data: object) -> Buffer:
        array = as_device_array(data)
        memory = uploaded(self._device, as_bytes(array))
        return Buffer(memory, array.shape, array.dtype, raw=isinstance(data, RAW_TYPES))

    def create_buffer_uninit(self, shape: Counts, dtype: DTypeLike = np.float32) -> Buffer:
        element = as_device_dtype(dtype)
        sides = as_shape(shape) + element.shape
        return Buffer(Memory(self._device, math.prod(sides) * element.base.itemsize), sides, element.base)

    def dispatch(self, pipeline: Pipeline, buffers: Arguments, workgroups: Counts) -> None:
        flush_pending()
        self._device.enqueue(*check_dispatch(self._device, pipeline, buffers, workgroups))

    def dispatch_many(self, specs: Iterable[DispatchSpec]) -> None:
        checked = []
        for spec in specs:
            if not isinstance(spec, tuple | list) or len(spec) != len(DispatchSpec._fields):
                raise DispatchError(f"dispatch_many takes a list of mw.DispatchSpec, but got {spec!r}.")
            flush_pending()
            checked.append(check_dispatch(self._device, *spec))
        self._device.queue.enqueue_together(checked)

    @needs_host_memory
    def read_buffer(self, buffer: Buffer) -> HostArray:
        self._check_own(buffer, "read_buffer")
        if buffer._layout is not None:
            return buffer._layout.unpack(read_bytes(buffer))
        result = np.empty(buffer.shape, buffer.dtype)
        buffer._memory.read(buffer._offset, as_bytes(result))
        return result

    @needs_host_memory
    def write_buffer(self, buffer: Buffer, data: object) -> None:
        self._check_own(buffer, "write_buffer")
        buffer._memory.write(buffer._offset, replacement_bytes(buffer, data))

    def synchronize(self, timeout: float | None = None) -> None:
        if timeout is None:
            self._device.synchronize()
        else:
            with time_limit(timeout):
                self._device.synchronize()

    def trim(self) -> None:
        """Give pooled memory that no buffer uses back to the driver."""
        flush_pending()
        self._device.pool.trim()
        self._device.synchronize()

    def submit(self) -> None:
        """Hand all the work so far to the device's queue, pending tensor operations too. It does not wait."""
        flush_pending()
        self._device.queue.submit()

    @property
    def wgpu_device(self) -> Any:
        """The `wgpu.GPUDevice` that it runs on."""
        raise self._not_on_wgpu()

    def wrap(self, resource: object, dtype: DTypeLike | None = None) -> Any:
        """Use the application's buffer or texture, with no copy. It stays the application's.

        Args:
            resource: A `wgpu.GPUBuffer` or a `wgpu.GPUTexture` on this device.
            dtype: What a buffer's elements are. Left out, it is raw bytes, which suit any binding.

        Returns:
            A Buffer or a Texture.
        """
        raise self._not_on_wgpu()

    def unwrap(self, array: object) -> Any:
        """Give the application our memory, with no copy. All the work so far is submitted first.

        Args:
            array: A Buffer, a contiguous Tensor or a Texture on this backend.

        Returns:
            Its `wgpu.GPUBuffer` or `wgpu.GPUTexture`.
        """
        raise self._not_on_wgpu()

    def _not_on_wgpu(self) -> UnsupportedError:
        return UnsupportedError(f'{self!r} has no wgpu objects. Use mw.init("wgpu", device=device).')

    def _check_own(self, buffer: object, action: str) -> None:
        if not isinstance(buffer, Buffer):
            raise BindingError(f"{action} takes a Buffer, not {type(buffer).__name__}.")
        if buffer._memory.device is not self._device:
            raise BindingError(f"This buffer is on {buffer.backend!r}. Call buffer.backend.{action}.")


def device_of(backend: Backend) -> Device:
    return backend._device
