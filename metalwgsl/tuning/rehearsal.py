"""Launching a kernel again and again without changing the caller's data."""

from __future__ import annotations

import math
import statistics
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from metalwgsl.host.conversion import HostArray
from metalwgsl.kernel.builtin import builtin_kernel
from metalwgsl.kernel.grids import GridArgument
from metalwgsl.kernel.kernel import Kernel, definition_of
from metalwgsl.kernel.textures.arguments import texture_for
from metalwgsl.kernel.textures.texture import Texture, copied
from metalwgsl.kernel.timing import timer
from metalwgsl.runtime.backend import Backend, device_of
from metalwgsl.runtime.binding_checks import check_names, pack_for, packed_buffer
from metalwgsl.runtime.buffer import (
    Buffer,
    DeviceArray,
    buffer_for,
    empty_like,
    memory_of,
    place_of,
    read_bytes,
)
from metalwgsl.tuning.textures import reset_texture, texel_values
from metalwgsl.wgsl.info import Binding, is_loaded, is_stored
from metalwgsl.wgsl.layout import size_of
from metalwgsl.wgsl.types import SamplerType, Type

# A sample of several launches lasts about this long, so that the timer's own cost is a small share of it.
SAMPLE_SECONDS = 0.001
MAX_LAUNCHES_PER_SAMPLE = 100


class Staged(NamedTuple):
    original: Any  # a Buffer or a Texture. No kernel writes to it.
    bound: Any  # a copy, if launches may change it


class Workspace:
    """A call's arguments on the device. Variants that agree on a binding's type share its buffers.

    `steps` fixes the launches in a sample, and `swaps` pairs the bindings that trade buffers between them.
    """

    def __init__(
        self,
        backend: Backend,
        arguments: Mapping[str, object],
        steps: int | None = None,
        swaps: Sequence[tuple[str, str]] = (),
    ) -> None:
        self.steps = steps
        self.swaps = swaps
        self.backend = backend
        self.arguments = arguments
        self._staged: dict[tuple[str, Type, bool], Staged] = {}

    def staged(self, binding: Binding) -> Staged:
        key = binding.name, binding.type, binding.writable
        if key not in self._staged:
            original = self._on_device(binding, self.arguments[binding.name])
            changes = binding.writable or any(binding.name in pair for pair in self.swaps)
            self._staged[key] = Staged(original, _like(original, binding) if changes else original)
        return self._staged[key]

    def _on_device(self, binding: Binding, argument: object) -> Buffer | Texture:
        if binding.dimension is not None:
            return (
                argument
                if isinstance(argument, Texture)
                else texture_for(device_of(self.backend), binding, argument)
            )
        if not isinstance(argument, DeviceArray):
            return packed_buffer(device_of(self.backend), binding, *pack_for(binding, argument))
        return buffer_for(argument, binding)[0]


class Rehearsal:
    """One kernel, ready to launch in a workspace, with the times of its launches so far."""

    def __init__(self, kernel: Kernel, grid: GridArgument, workspace: Workspace) -> None:
        check_names(kernel.info, workspace.arguments)
        self.kernel = kernel
        self.samples: list[float] = []  # seconds for one launch
        self.is_device_time = True
        self._grid = grid
        self._workspace = workspace
        self._backend = workspace.backend
        pipeline = definition_of(kernel).pipeline_on(device_of(workspace.backend))
        self._staged = {
            binding: workspace.staged(binding)
            for binding in pipeline.used
            if binding.name not in pipeline.packers and not isinstance(binding.type, SamplerType)
        }
        bound = {binding.name: staged.bound for binding, staged in self._staged.items()}
        pipeline.measure(bound)
        self._arguments = {**workspace.arguments, **bound}
        self._written = [binding for binding in self._staged if is_stored(binding)]

    @property
    def seconds(self) -> float:
        return statistics.median(self.samples)

    @property
    def bound_bytes(self) -> int:
        return sum(
            staged.bound.nbytes for binding, staged in self._staged.items() if binding.space != "uniform"
        )

    @property
    def pure_outputs(self) -> set[str]:
        """The bindings that it stores to and never loads."""
        return {binding.name for binding in self._written if not is_loaded(binding)}

    def results(self, poisoned: Collection[str]) -> dict[Binding, HostArray]:
        """The bytes that one launch leaves in each writable buffer, and the values in each such texture.

        Poison keeps it from getting credit for results that were there already.
        """
        self._reset(poisoned)
        self._launch(1)
        return {
            binding: texel_values(bound) if binding.dimension else read_bytes(bound)
            for binding, (_, bound) in self._staged.items()
            if binding.writable
        }

    def sample(self) -> None:
        """Time it once more. A kernel that reads what it writes starts each sample from the caller's data."""
        launches = self._workspace.steps or 1
        if (
            self._workspace.steps
            or self._workspace.swaps
            or any(is_loaded(binding) for binding in self._written)
        ):
            self._reset()
        elif self.samples:
            launches = math.ceil(SAMPLE_SECONDS / max(self.seconds, SAMPLE_SECONDS / MAX_LAUNCHES_PER_SAMPLE))
        with timer() as clock:
            self._launch(launches)
        self.samples.append(clock.seconds / launches)
        self.is_device_time = clock.is_device_time

    def warm_up(self) -> None:
        self._reset()
        self._launch(1)
        self._backend.synchronize()

    def _launch(self, times: int) -> None:
        arguments = dict(self._arguments)
        for _ in range(times):
            self.kernel(self._grid, **arguments)
            for first, second in self._workspace.swaps:
                arguments[first], arguments[second] = arguments[second], arguments[first]

    def _reset(self, poisoned: Collection[str] = ()) -> None:
        for binding, (original, bound) in self._staged.items():
            if bound is original or not bound.nbytes:
                continue
            if isinstance(bound, Texture):
                reset_texture(bound, original, binding.name in poisoned)
            elif binding.name in poisoned:
                builtin_kernel(self._backend, "reset_words.wgsl", "poison")(words=_raw(bound))
            else:
                restore = builtin_kernel(self._backend, "reset_words.wgsl", "restore")
                restore(original=_raw(original), words=_raw(bound))


def _like(buffer: Buffer | Texture, binding: Binding) -> Buffer | Texture:
    if isinstance(buffer, Texture):
        return copied(buffer, memory_of(buffer).device)
    return empty_like(buffer, memory_of(buffer).device, size_of(binding.type))


def _raw(buffer: Buffer) -> Buffer:
    place = place_of(buffer)
    return Buffer(place.memory, (buffer.nbytes,), np.dtype(np.uint8), place.offset, raw=True)
