"""Launching a kernel again and again without changing the caller's data."""

from __future__ import annotations

import math
import statistics
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from metalwgsl.backends.base import Backend
from metalwgsl.backends.binding_checks import binding_error, check_names, pack_for
from metalwgsl.backends.buffer import Buffer, DeviceArray
from metalwgsl.backends.conversion import HostArray
from metalwgsl.kernel.builtin import builtin_kernel
from metalwgsl.kernel.grids import GridArgument
from metalwgsl.kernel.kernel import Kernel
from metalwgsl.kernel.timing import timer
from metalwgsl.wgsl.info import Binding
from metalwgsl.wgsl.layout import size_of
from metalwgsl.wgsl.types import Type

# A sample of several launches lasts about this long, so that the timer's own cost is a small share of it.
SAMPLE_SECONDS = 0.001
MAX_LAUNCHES_PER_SAMPLE = 100


class Staged(NamedTuple):
    original: Buffer  # No kernel writes to it.
    bound: Buffer  # a copy, if the binding is writable


class Stage:
    """A call's arguments on the device. Variants that agree on a binding's type share its buffers."""

    def __init__(self, backend: Backend, arguments: Mapping[str, object]) -> None:
        self.backend = backend
        self.arguments = arguments
        self._staged: dict[tuple[str, Type, bool], Staged] = {}

    def staged(self, binding: Binding) -> Staged:
        key = binding.name, binding.type, binding.writable
        if key not in self._staged:
            original = self._on_device(binding, self.arguments[binding.name])
            self._staged[key] = Staged(original, _like(original, binding) if binding.writable else original)
        return self._staged[key]

    def _on_device(self, binding: Binding, argument: object) -> Buffer:
        if not isinstance(argument, DeviceArray):
            return self.backend._packed_buffer(binding, *pack_for(binding, argument))
        if argument._memory.block is None:
            raise binding_error(binding, "got a buffer that was released. Create a new one.")
        return argument._for_binding(binding, copy=False)[0]


class Rehearsal:
    """One kernel, ready to launch on a stage, with the times of its launches so far."""

    def __init__(self, kernel: Kernel, grid: GridArgument, stage: Stage) -> None:
        check_names(kernel.info, stage.arguments)
        self.kernel = kernel
        self.samples: list[float] = []  # seconds for one launch
        self.is_device_time = True
        self._grid = grid
        self._backend = stage.backend
        pipeline = kernel._pipeline_on(stage.backend)
        self._staged = {
            binding: stage.staged(binding)
            for binding in pipeline._used
            if binding.name not in pipeline._packers
        }
        bound = {binding.name: staged.bound for binding, staged in self._staged.items()}
        pipeline._measure(bound)
        self._arguments = {**stage.arguments, **bound}
        self._written = [binding for binding in self._staged if binding.writable and binding._stored]

    @property
    def seconds(self) -> float:
        return statistics.median(self.samples)

    @property
    def bound_bytes(self) -> int:
        return sum(
            staged.bound.nbytes for binding, staged in self._staged.items() if binding.space == "storage"
        )

    def results(self) -> dict[Binding, HostArray]:
        """The bytes that one launch leaves in each binding that it can store to.

        What it only stores to is poisoned first, so that it gets no credit for what was there already.
        """
        self._reset(poison=True)
        self._launch(1)
        results = {}
        for binding in self._written:
            buffer = self._staged[binding].bound
            results[binding] = np.empty(buffer.nbytes, np.uint8)
            self._backend._download(buffer._memory, 0, results[binding])
        return results

    def sample(self) -> None:
        """Time it once more. A kernel that reads what it writes starts each launch from the caller's data."""
        launches = 1
        if any(binding._loaded for binding in self._written):
            self._reset(poison=False)
        elif self.samples:
            launches = math.ceil(SAMPLE_SECONDS / max(self.seconds, SAMPLE_SECONDS / MAX_LAUNCHES_PER_SAMPLE))
        with timer() as clock:
            self._launch(launches)
        self.samples.append(clock.seconds / launches)
        self.is_device_time = clock.is_device_time

    def warm_up(self) -> None:
        self._reset(poison=False)
        self._launch(1)
        self._backend.synchronize()

    def _launch(self, times: int) -> None:
        for _ in range(times):
            self.kernel(self._grid, **self._arguments)

    def _reset(self, poison: bool) -> None:
        for binding, (original, bound) in self._staged.items():
            if not binding.writable or not bound.nbytes:
                continue
            if poison and not binding._loaded:
                builtin_kernel(self._backend, "reset_words.wgsl", "poison")(words=_raw(bound))
            else:
                restore = builtin_kernel(self._backend, "reset_words.wgsl", "restore")
                restore(original=_raw(original), words=_raw(bound))


def _like(buffer: Buffer, binding: Binding) -> Buffer:
    memory = buffer.backend._pool.lease(max(buffer.nbytes, size_of(binding.type)))
    return Buffer(
        memory, buffer.shape, buffer.dtype, layout=buffer._layout, nbytes=buffer.nbytes, raw=buffer._raw
    )


def _raw(buffer: Buffer) -> Buffer:
    return Buffer(buffer._memory, (buffer.nbytes,), np.dtype(np.uint8), buffer._offset, raw=True)
