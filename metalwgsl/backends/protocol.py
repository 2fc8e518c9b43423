"""The interface that every backend has."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import DTypeLike

from metalwgsl.backends.selection import init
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
        """Open an adapter. Each is opened once.

        Args:
            adapter: An index or part of a name. By default it is the best one.

        Returns:
            The backend on it.
        """
        return init(adapter=adapter)

    def compile(
        self, entry_point: str | None, source: str, *, overrides: Mapping[str, object] | None = None
    ) -> Pipeline:
        """Compile an entry point.

        Args:
            entry_point: Its name, or None for the only one.
            source: WGSL text.
            overrides: Values for `override` declarations, by name.

        Returns:
            The Pipeline to give to `dispatch`.
        """

    def create_buffer(self, data: object) -> Buffer:
        """Upload data.

        Args:
            data: An array, which keeps its dtype and shape, or bytes, which suit any binding.

        Returns:
            A new Buffer.
        """

    def create_buffer_uninit(self, shape: Counts, dtype: DTypeLike = np.float32) -> Buffer:
        """Allocate a buffer whose contents are arbitrary.

        Args:
            shape: One length or several.
            dtype: A NumPy dtype of real numbers, or of records of them.

        Returns:
            A new Buffer.
        """

    def dispatch(self, pipeline: Pipeline, buffers: Arguments, workgroups: Counts) -> None:
        """Launch a pipeline, without waiting for it.

        Args:
            pipeline: A result of `compile`.
            buffers: A list in (group, binding) order, or a dict by name. A uniform can be a host value.
            workgroups: One to three counts.
        """

    def dispatch_many(self, specs: Iterable[DispatchSpec]) -> None:
        """Launch in order, and submit at once. If any launch is refused, none runs.

        Args:
            specs: A `DispatchSpec` for each launch.
        """

    def read_buffer(self, buffer: Buffer) -> np.ndarray[Any, Any]:
        """Wait for earlier launches, and download a buffer.

        Args:
            buffer: A Buffer of this backend.

        Returns:
            A new array with the buffer's dtype and shape.
        """

    def write_buffer(self, buffer: Buffer, data: object) -> None:
        """Replace the buffer's contents, after earlier launches and before later ones.

        Args:
            buffer: A Buffer of this backend.
            data: As many elements as it holds.
        """

    def synchronize(self, timeout: float | None = None) -> None:
        """Wait for all launches.

        Args:
            timeout: Seconds after which to raise DispatchError. By default there is no limit.
        """
