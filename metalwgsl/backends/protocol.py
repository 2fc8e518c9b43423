"""The interface that every backend has."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import DTypeLike

from metalwgsl.runtime.buffer import Buffer
from metalwgsl.runtime.capabilities import Capabilities
from metalwgsl.runtime.dispatch_spec import Arguments, Counts, DispatchSpec, Pipeline


@runtime_checkable
class GpuBackend(Protocol):
    """One device. Launches are asynchronous and ordered, and threads can share a backend."""

    name: str
    capabilities: Capabilities

    @classmethod
    def init(cls, adapter: int | str | None = None) -> GpuBackend:
        """Open an adapter, given by index or by part of its name. Each is opened once."""
        from metalwgsl.backends.selection import init

        return init(adapter=adapter)

    def compile(
        self, entry_point: str | None, source: str, *, overrides: Mapping[str, object] | None = None
    ) -> Pipeline:
        """Compile an entry point, or the only one if `entry_point` is None."""

    def create_buffer(self, data: object) -> Buffer:
        """Upload an array with its dtype and shape, or bytes, which suit any binding."""

    def create_buffer_uninit(self, shape: Counts, dtype: DTypeLike = np.float32) -> Buffer:
        """Allocate a buffer whose contents are arbitrary."""

    def dispatch(self, pipeline: Pipeline, buffers: Arguments, workgroups: Counts) -> None:
        """Launch with buffers in (group, binding) order or by name. A uniform can also be a host value."""

    def dispatch_many(self, specs: Iterable[DispatchSpec]) -> None:
        """Launch in order, in one submission. If any launch is refused, none runs."""

    def read_buffer(self, buffer: Buffer) -> np.ndarray[Any, Any]:
        """Wait for earlier launches, and give a new array with the buffer's dtype and shape."""

    def write_buffer(self, buffer: Buffer, data: object) -> None:
        """Replace the buffer's contents, after earlier launches and before later ones."""

    def synchronize(self, timeout: float | None = None) -> None:
        """Wait for all launches. Raises DispatchError after `timeout` seconds."""
