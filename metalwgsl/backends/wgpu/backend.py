"""`GpuBackend` on wgpu."""

from __future__ import annotations

import threading
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import wgpu
from numpy.typing import DTypeLike

from metalwgsl.backends.choosing import GET_A_DRIVER, NoAdapterError, pick_adapter
from metalwgsl.backends.wgpu.adapters import Adapter, list_adapters
from metalwgsl.backends.wgpu.driver import WgpuDriver
from metalwgsl.backends.wgpu.native import NativeDevice
from metalwgsl.backends.wgpu.probes import ProbedCapabilities, loop_cap_caveat
from metalwgsl.backends.wgpu.sharing import Sharing
from metalwgsl.errors import BindingError, InitError
from metalwgsl.runtime import forking
from metalwgsl.runtime.backend import Backend, device_of
from metalwgsl.runtime.buffer import Buffer, DeviceArray, memory_of, whole_bytes
from metalwgsl.runtime.listening import refuse_while_capturing
from metalwgsl.runtime.small_writes import SmallWrites
from metalwgsl.runtime.textures.levels import DeviceTexture, Levels, texture_over


class WgpuBackend(Backend):
    name = "wgpu"
    _opened: ClassVar[dict[int, Any]] = {}
    _opening: ClassVar[threading.Lock] = threading.Lock()

    def __init__(self, adapter: Adapter, device: Any = None) -> None:
        try:
            native = NativeDevice(device or adapter.request_device())
            driver = WgpuDriver(native, ProbedCapabilities.of(self, adapter))
        except (RuntimeError, wgpu.GPUError) as error:
            raise InitError(
                f"Cannot open {adapter.name}: {error}. `metalwgsl devices` lists others."
            ) from None
        super().__init__(driver)
        device_of(self).is_borrowed = device is not None
        self._sharing = Sharing(device_of(self), driver)
        device_of(self).queue.as_launch = SmallWrites(device_of(self))
        device_of(self).caveat = partial(loop_cap_caveat, self)

    @classmethod
    def init(cls, adapter: int | str | None = None) -> Self:
        forking.claim_drivers()
        with cls._opening:
            adapters = list_adapters()
            if not adapters:
                raise NoAdapterError(f"wgpu found no adapter. To get one, {GET_A_DRIVER}.")
            index = pick_adapter([found.name for found in adapters], adapter)
            if index not in cls._opened or device_of(cls._opened[index]).driver.lost:
                cls._opened[index] = cls(adapters[index])
            backend: Self = cls._opened[index]
        return backend

    @classmethod
    def on(cls, device: object) -> Self:
        """A backend on the application's own device."""
        if not isinstance(device, wgpu.GPUDevice):
            raise InitError(f"`device` is the application's wgpu.GPUDevice, but got {type(device).__name__}.")
        forking.claim_drivers()
        with cls._opening:
            ours = (each for each in cls._opened.values() if each.wgpu_device is device)
            return next(ours, None) or cls(Adapter.of(device.adapter, device), device)

    @property
    def wgpu_device(self) -> Any:
        return self._sharing.driver.native.public

    def wrap(self, resource: object, dtype: DTypeLike | None = None) -> Any:
        memory = device_of(self).locked(self._sharing.wrap, resource)
        if isinstance(resource, wgpu.GPUBuffer):
            whole = Buffer(memory, (resource.size,), np.dtype(np.uint8), raw=True)
            return whole if dtype is None else whole.view(dtype)
        shape = memory.live_block().handle.shape
        (public,) = DeviceTexture.__subclasses__()  # `Texture`, which belongs to a higher layer
        return texture_over(Levels(memory, shape, 0, shape.levels), public)

    def unwrap(self, array: object) -> Any:
        if not isinstance(array, DeviceArray) or memory_of(array).device is not device_of(self):
            raise BindingError(
                f"unwrap takes a Buffer, a Tensor or a Texture on {self!r}, not {array!r:.80}."
            )
        refuse_while_capturing("unwrap a buffer")
        self.submit()
        nbytes = 0 if isinstance(array, DeviceTexture) else whole_bytes(array)
        return device_of(self).locked(self._sharing.unwrap, memory_of(array), nbytes)

    def submit(self) -> None:
        super().submit()
        device_of(self).locked(self._sharing.driver.submit_writes)
