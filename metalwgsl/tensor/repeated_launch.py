"""A launch that an operation repeats with only its allocations changing, at the least cost to the host."""

from __future__ import annotations

from collections.abc import Mapping

from metalwgsl.kernel.kernel import Kernel, definition_of
from metalwgsl.runtime.grid import Grid
from metalwgsl.runtime.launcher import Launcher
from metalwgsl.runtime.memory import Memory


class RepeatedLaunch:
    """Call it with allocations. `windows` gives each binding the index of one, an offset and a size."""

    def __init__(
        self,
        kernel: Kernel,
        workgroups: Grid,
        windows: Mapping[str, tuple[int, int, int]],
        **values: bytes,
    ) -> None:
        definition = definition_of(kernel)
        self._launcher = launcher = Launcher(definition.pipeline_on(definition.device_for({})))
        self._workgroups = workgroups
        self._indices = [windows[name][0] for name in launcher.buffer_names]
        self._windows = tuple(windows[name][1:] for name in launcher.buffer_names)
        self._values = [launcher.pipeline.packers[name](values[name]) for name in launcher.value_names]

    def __call__(self, *memories: Memory, leading: bytes = b"") -> None:
        """`leading` replaces the first bytes of the first value, for this launch."""
        values = self._values
        if leading:
            values = [leading + values[0][len(leading) :], *values[1:]]
        self._launcher([memories[index] for index in self._indices], self._windows, self._workgroups, values)
