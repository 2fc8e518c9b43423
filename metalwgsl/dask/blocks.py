"""The task that runs a kernel on one block."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from metalwgsl.backends.selection import use
from metalwgsl.dask.workers import backend_here
from metalwgsl.host.conversion import HostArray
from metalwgsl.kernel.grids import GridArgument
from metalwgsl.kernel.kernel import Kernel, definition_of

# Each block of an input is an array of records with this one field, which holds an element's numbers.
ELEMENT = "element"


@dataclass(frozen=True)
class Block:
    """The part of the whole array that one launch sees, its halo included."""

    shape: tuple[int, ...]
    start: tuple[int, ...]  # the index of its first element in the whole array; negative in a boundary


@dataclass(frozen=True)
class BlockTask:
    kernel: Kernel
    backend: str | None
    grid: GridArgument | Callable[[Block], GridArgument]
    inputs: tuple[str, ...]  # the bindings that the blocks fill
    shared: Mapping[str, object]  # the other arguments, or functions that make them from a Block
    result: np.dtype[Any]  # a field for each output
    starts: tuple[tuple[int, ...], ...]  # for each axis, of each block along it

    @property
    def __name__(self) -> str:
        """What Dask calls the tasks."""
        return self.kernel.info.entry_point

    def __call__(self, *blocks: HostArray, block_id: tuple[int, ...] = ()) -> HostArray:
        start = tuple(starts[index] for starts, index in zip(self.starts, block_id, strict=True))
        block = Block(blocks[0].shape, start)
        arguments = {name: value(block) if callable(value) else value for name, value in self.shared.items()}
        arguments |= {name: data[ELEMENT] for name, data in zip(self.inputs, blocks, strict=True)}
        # The kernel writes only here. Dask may hand the same input to other tasks, or to a retry.
        result = np.zeros(block.shape, self.result)
        for name in self.result.names or ():
            if name in arguments:
                result[name] = arguments[name]
            arguments[name] = result[name]
        with use(definition_of(self.kernel).backend or backend_here(self.backend)):
            self.kernel(self._grid(block), **arguments)
        return result

    def _grid(self, block: Block) -> GridArgument:
        if callable(self.grid):
            return self.grid(block)
        if self.grid is not None:
            return self.grid
        flat = self.kernel.info.workgroup_size[1:] == (1, 1)
        return int(np.prod(block.shape)) if flat else block.shape[::-1]


def as_elements(numbers: HostArray, element: np.dtype[Any]) -> HostArray:
    """Fold the trailing axes of a vector or matrix into one record, so that all inputs have one shape."""
    records = np.empty(numbers.shape[: numbers.ndim - element[ELEMENT].ndim], element)
    records[ELEMENT] = numbers
    return records
