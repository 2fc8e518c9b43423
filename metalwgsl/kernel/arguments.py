"""Putting a call's arguments on the device, and bringing results back."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from metalwgsl.host.conversion import HostArray, Mismatch, convert
from metalwgsl.host.packing import layout_of
from metalwgsl.kernel.textures.arguments import stand_in
from metalwgsl.runtime.binding_checks import (
    binding_error,
    check_size,
    mismatch_error,
    overlap,
    pack_for,
    packed_buffer,
)
from metalwgsl.runtime.buffer import DeviceArray, buffer_for, memory_of, read_bytes
from metalwgsl.runtime.listening import is_capturing
from metalwgsl.runtime.pipeline import DevicePipeline
from metalwgsl.runtime.textures.levels import DeviceTexture
from metalwgsl.wgsl.info import Binding, is_stored


class StagedArguments:
    """A buffer for each used binding that does not take its value with the launch."""

    def __init__(self, pipeline: DevicePipeline, arguments: Mapping[str, object]) -> None:
        self.buffers: dict[str, Any] = {}  # with the textures and samplers
        self.reusable = True  # whether they are the arguments' own memory, so that a later call has the same
        self._device = pipeline.device
        self._arguments = arguments
        self._write_backs: dict[str, Callable[[], None]] = {}
        self._host_outputs: list[tuple[Binding, list[HostArray]]] = []
        on_device = []
        for binding in pipeline.used:
            argument = arguments.get(binding.name)
            if type(argument).__module__.startswith("wgpu."):
                way_out = "Pass gpu.wrap(...) of a buffer or a texture, or a mw.Sampler"
                raise binding_error(binding, f"got wgpu's own {type(argument).__name__}. {way_out}.")
            if binding.space == "handle":
                self._stage_handle(binding, argument)
            elif isinstance(argument, DeviceArray):
                on_device.append((binding, argument))
                self._stage_device_array(binding, argument, copy=False)
            elif binding.name not in pipeline.packers:
                self._stage_host_data(binding, argument)
        self._separate(on_device)

    def finish(self) -> None:
        """After the launch, give results to the arguments that were bound through a copy."""
        for write_back in self._write_backs.values():
            write_back()
        # All are converted before any is stored, so that a refusal changes none.
        buffers = (binding for binding, _ in self._host_outputs if binding.space != "handle")
        results = [pair for binding in buffers for pair in self._results(binding)]
        for result, target in results:
            target[...] = result

    def _stage_handle(self, binding: Binding, argument: object) -> None:
        if binding.dimension is not None and not isinstance(argument, DeviceTexture):
            if isinstance(argument, np.ndarray) and is_stored(binding):
                self._claim(binding, [argument])
            argument, write_back = stand_in(self._device, binding, argument)
            self.reusable = False
            if write_back is not None:
                self._write_backs[binding.name] = write_back
        self.buffers[binding.name] = argument

    def _stage_device_array(self, binding: Binding, argument: DeviceArray, copy: bool) -> None:
        buffer, write_back = buffer_for(argument, binding, copy)
        self.buffers[binding.name] = buffer
        self.reusable &= memory_of(buffer) is memory_of(argument)
        if write_back is not None:
            self._write_backs[binding.name] = write_back

    def _stage_host_data(self, binding: Binding, value: object) -> None:
        if isinstance(value, np.ndarray) and value.dtype.names is None:
            # At least this much, known before a huge array is copied to be converted.
            check_size(binding, value.size * 2, self._device.capabilities.limits)
        packed, length = pack_for(binding, value)
        if is_stored(binding):
            self._expect_output(binding, packed, value)
        self.buffers[binding.name] = packed_buffer(self._device, binding, packed, length)
        self.reusable = False

    def _expect_output(self, binding: Binding, packed: HostArray, value: object) -> None:
        keep = f'keep it on the device with kernel.buffer("{binding.name}", data)'
        if is_capturing():
            raise binding_error(binding, f"is writable, and a replay cannot copy back to the host: {keep}.")
        pairs = [] if isinstance(value, bytes | bytearray) else layout_of(binding.type).results(packed, value)
        if not pairs:
            raise binding_error(
                binding,
                f"is writable, but a {type(value).__name__} cannot receive its result. "
                f"Pass a NumPy array, or {keep}.",
            )
        for result, target in pairs:
            if not target.flags.writeable:
                raise binding_error(binding, "is writable, but its array is read-only. Pass a copy.")
            if result.dtype.kind == "f" and target.dtype.kind != "f":
                raise binding_error(
                    binding,
                    f"is {binding.type} and writable, but its array is {target.dtype}, which would truncate "
                    f"the results. Pass an array of {result.dtype}.",
                )
        self._claim(binding, [target for _, target in pairs])

    def _claim(self, binding: Binding, targets: list[HostArray]) -> None:
        for other, others in self._host_outputs:
            if any(np.shares_memory(a, b) for a, b in itertools.product(targets, others)):
                raise binding_error(
                    binding, f"and `{other.name}` are aliased: both are writable. Pass separate arrays."
                )
        self._host_outputs.append((binding, targets))

    def _separate(self, on_device: list[tuple[Binding, DeviceArray]]) -> None:
        """WebGPU refuses one allocation bound both ways even in disjoint parts, so copy the part read."""
        for (reader, argument), (writer, _) in itertools.permutations(on_device, 2):
            read, written = self.buffers[reader.name], self.buffers[writer.name]
            shared = writer.writable and not reader.writable and memory_of(read) is memory_of(written)
            if shared and not overlap(read, written):
                self._stage_device_array(reader, argument, copy=True)

    def _results(self, binding: Binding) -> list[tuple[HostArray, HostArray]]:
        packed = read_bytes(self.buffers[binding.name])
        pairs = layout_of(binding.type).results(packed, self._arguments[binding.name])
        try:
            return [(convert(result, target.dtype), target) for result, target in pairs]
        except Mismatch as mismatch:
            mismatch.problem += " That result does not fit the array, which is unchanged. Pass a wider one."
            raise mismatch_error(binding, mismatch) from None
