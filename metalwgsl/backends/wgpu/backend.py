"""`GpuBackend` on wgpu."""

from __future__ import annotations

import threading
from functools import partial
from typing import Any, ClassVar, Self

import wgpu

from metalwgsl.backends.choosing import GET_A_DRIVER, NoAdapterError, pick_adapter
from metalwgsl.backends.wgpu.adapters import Adapter, list_adapters
from metalwgsl.backends.wgpu.driver import WgpuDriver
from metalwgsl.backends.wgpu.native import NativeDevice
from metalwgsl.backends.wgpu.probes import ProbedCapabilities, loop_cap_caveat
from metalwgsl.errors import InitError
from metalwgsl.runtime import forking
from metalwgsl.runtime.backend import Backend, device_of


class WgpuBackend(Backend):
    name = "wgpu"
    _opened: ClassVar[dict[int, Any]] = {}
    _opening: ClassVar[threading.Lock] = threading.Lock()

    def __init__(self, adapter: Adapter) -> None:
        try:
            native = NativeDevice(adapter.request_device())
        except (RuntimeError, wgpu.GPUError) as error:
            raise InitError(
                f"Cannot open {adapter.name}: {error}. `metalwgsl devices` lists others."
            ) from None
        super().__init__(WgpuDriver(native, ProbedCapabilities.of(self, adapter)))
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
