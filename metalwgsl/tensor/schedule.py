"""An operation of several launches, planned with no device, and then run as often as wanted."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from metalwgsl.errors import UnsupportedError
from metalwgsl.kernel.builtin import builtin_kernel
from metalwgsl.runtime.backend import Backend, device_of
from metalwgsl.runtime.capabilities import Limits
from metalwgsl.runtime.memory import Memory
from metalwgsl.runtime.values import pack_words
from metalwgsl.tensor.dtypes import UINT32, DType
from metalwgsl.tensor.planning.dispatch import ceil_div
from metalwgsl.tensor.repeated_launch import RepeatedLaunch
from metalwgsl.tensor.windows import window_bounds

# The workgroup size of every shader that is scheduled here. WebGPU guarantees it.
THREADS = 256
MAX_CACHED_SCHEDULES = 1024
# Shaders count positions in 32 bits, and may look a tile past the end.
MAX_POSITIONS = (1 << 32) - (1 << 16)

# Takes the memory of each allocation that the schedule does not make itself, by name.
Runner = Callable[..., None]


class Region(NamedTuple):
    """Elements of a named allocation, counted from `offset`."""

    allocation: str
    dtype: DType
    offset: int = 0

    def shifted(self, count: int) -> Region:
        return self._replace(offset=self.offset + count)


class Window(NamedTuple):
    """The bytes to bind."""

    allocation: str
    offset: int
    nbytes: int
    start: int  # the position of its first element in the region, which is negative if it lies before that


class Step(NamedTuple):
    shader: str
    entry_point: str
    defines: Mapping[str, Hashable]
    workgroups: int
    params: bytes
    windows: Mapping[str, Window]


@dataclass
class Schedule:
    limits: Limits
    steps: list[Step] = field(default_factory=list)
    scratch_bytes: dict[str, int] = field(default_factory=dict)

    def scratch(self, name: str, size: int, dtype: DType = UINT32) -> Region:
        """Memory that lasts for one run. Requests under one name share it."""
        self.scratch_bytes[name] = max(self.scratch_bytes.get(name, 0), size * dtype.itemsize)
        return Region(name, dtype)

    def window(self, region: Region, start: int, stop: int) -> Window:
        offset, nbytes = window_bounds(self.limits, region.dtype, region.offset + start, region.offset + stop)
        return Window(region.allocation, offset, nbytes, offset // region.dtype.itemsize - region.offset)

    def launch(
        self,
        shader: str,
        entry_point: str,
        defines: Mapping[str, Hashable],
        workgroups: int,
        params: Sequence[int],
        **windows: Window,
    ) -> None:
        """`params` has the words of the shader's uniform in order. Negative ones wrap round."""
        self.steps.append(Step(shader, entry_point, defines, workgroups, pack_words(params), windows))

    def zeroed(self, region: Region, size: int) -> Window:
        """Clear the first words of an allocation."""
        words = self.window(region, 0, size)
        self.launch("clear_words.wgsl", "clear_words", {}, ceil_div(size, THREADS), [size], words=words)
        return words

    def runner(self, backend: Backend) -> Runner:
        launches = [_compiled(step, backend) for step in self.steps]
        scratch, lease = list(self.scratch_bytes.items()), functools.partial(Memory, device_of(backend))

        def run(**memories: Memory) -> None:
            for name, nbytes in scratch:
                memories[name] = lease(nbytes)
            for launch, names in launches:
                launch(*[memories[name] for name in names])
            for name, _ in reversed(scratch):  # The pool then gives the next run the same blocks.
                del memories[name]

        return run


def _compiled(step: Step, backend: Backend) -> tuple[RepeatedLaunch, list[str]]:
    """The launch, and the names of the allocations to call it with."""
    kernel = builtin_kernel(backend, step.shader, step.entry_point, **step.defines)
    places = {
        binding: (index, window.offset, window.nbytes)
        for index, (binding, window) in enumerate(step.windows.items())
    }
    launch = RepeatedLaunch(kernel, (step.workgroups, 1, 1), places, params=step.params)
    return launch, [window.allocation for window in step.windows.values()]


def spans(size: int, step: int, start: int = 0) -> Iterator[tuple[int, int]]:
    """The start and stop of each piece of `range(start, size)`."""
    return ((first, min(first + step, size)) for first in range(start, size, step))


def require_countable(size: int, operation: str, limit: int = MAX_POSITIONS) -> None:
    if size > limit:
        raise UnsupportedError(
            f"{operation} can handle {limit:,} elements here, but this needs {size:,}. Work in smaller parts."
        )
