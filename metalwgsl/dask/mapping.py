"""Building the Dask graph that maps a kernel over blocks."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from typing import Any

import dask.array as da
import numpy as np
from dask.array import overlap

from metalwgsl.dask.blocks import ELEMENT, Block, BlockTask, as_elements
from metalwgsl.errors import BindingError, ShapeError
from metalwgsl.host.packing import layout_of
from metalwgsl.kernel.grids import GridArgument
from metalwgsl.kernel.kernel import Kernel, bound_arguments, definition_of, kernel_of
from metalwgsl.runtime.binding_checks import binding_error, check_names, find_binding
from metalwgsl.wgsl.info import Binding, is_stored
from metalwgsl.wgsl.types import Array

DaskArray = Any


def map_blocks(
    kernel: Kernel,
    bindings: Mapping[str, object] | None = None,
    /,
    *,
    grid: GridArgument | Callable[[Block], GridArgument] = None,
    depth: int | tuple[int, ...] | Mapping[int, int] = 0,
    boundary: object = "none",
    **by_name: object,
) -> DaskArray | dict[str, DaskArray]:
    """Run `kernel` on each block of its Dask array arguments, lazily.

    Args:
        kernel: The kernel to launch for each block.
        bindings: Arguments in a dict, for bindings named `grid`, `depth` or `boundary`.
        grid: A grid, or a function of the `Block`. The default is a thread for each element.
        depth: The width of the halo, as in Dask's `map_overlap`.
        boundary: What lies beyond the edges, as in Dask's `map_overlap`.
        **by_name: A Dask array goes block by block, a function is called with each `Block`, and anything
            else goes to every launch.

    Returns:
        Each array that the kernel writes, with the inputs' shape: one as it is, and several as a dict.
        It starts as zeros unless it is given.
    """
    if not isinstance(kernel, Kernel):
        raise BindingError(f"map_blocks takes a Kernel first, not {type(kernel).__name__}.")
    info = kernel.info
    arguments = {**bound_arguments(kernel), **(bindings or {}), **by_name}
    outputs = [binding for binding in info.bindings.values() if binding.used and is_stored(binding)]
    check_names(info, {*arguments, *(binding.name for binding in outputs)})
    arrays = {name: value for name, value in arguments.items() if isinstance(value, da.Array)}
    if not arrays or not outputs:
        raise BindingError(
            "map_blocks needs a Dask array among the arguments, and a kernel that writes an array."
        )
    for binding in outputs:
        if binding.name in arguments and binding.name not in arrays:
            raise binding_error(
                binding, "is written, so blocks cannot share it. Pass a Dask array, or leave it out."
            )

    inner = {name: _inner_axes(find_binding(info, name), array) for name, array in arrays.items()}
    chunks = _common_chunks(arrays, inner)
    depths = overlap.coerce_depth(len(chunks), dict(depth) if isinstance(depth, Mapping) else depth)
    if not all(isinstance(side, int) and side >= 0 for side in depths.values()):
        raise ShapeError(
            f"map_blocks: a depth is a whole number for each axis, none negative. Got {depth!r}."
        )
    boundaries = overlap.coerce_boundary(len(chunks), boundary)
    chunks = _no_thinner_than(chunks, depths)

    inputs = [_with_halos(array, chunks, depths, boundaries) for array in arrays.values()]
    task = BlockTask(
        kernel=kernel_of(definition_of(kernel)) if bound_arguments(kernel) else kernel,
        backend=getattr(definition_of(kernel).backend, "name", None),
        grid=grid,
        inputs=tuple(arrays),
        shared={name: value for name, value in arguments.items() if name not in arrays},
        result=np.dtype([(binding.name, _element_dtype(binding)) for binding in outputs]),
        starts=tuple(_starts(sizes, depths[axis], boundaries[axis]) for axis, sizes in enumerate(chunks)),
    )
    meta = np.empty((0,) * len(chunks), task.result)
    records = da.map_blocks(task, *inputs, meta=meta, dtype=task.result)
    if any(depths.values()):
        records = overlap.trim_internal(records, depths, boundaries)
    results = {binding.name: records[binding.name] for binding in outputs}
    return results[outputs[0].name] if len(outputs) == 1 else results


def _element_dtype(binding: Binding) -> np.dtype[Any]:
    if not isinstance(binding.type, Array) or binding.type.count is not None:
        raise binding_error(binding, f"is {binding.type}, but blocks need a runtime-sized array.")
    shape, dtype = layout_of(binding.type).host_form(1)
    return np.dtype((dtype, shape[1:]))


def _inner_axes(binding: Binding, array: DaskArray) -> int:
    """How many of the array's last axes belong to one element."""
    shape = _element_dtype(binding).shape
    if np.isnan(array.shape).any():
        raise binding_error(binding, "got an array of unknown shape. Call its compute_chunk_sizes() first.")
    if array.ndim <= len(shape) or array.shape[array.ndim - len(shape) :] != shape:
        wanted = ", ".join(["...", *map(str, shape)])
        raise binding_error(
            binding, f"is {binding.type}, but got shape {array.shape}. Pass shape ({wanted})."
        )
    return len(shape)


def _common_chunks(arrays: Mapping[str, DaskArray], inner: Mapping[str, int]) -> tuple[tuple[int, ...], ...]:
    """The first array's chunks, once all are known to have one shape."""
    shapes = {name: array.shape[: array.ndim - inner[name]] for name, array in arrays.items()}
    if len(set(shapes.values())) > 1:
        listed = ", ".join(f"`{name}` has {shape}" for name, shape in shapes.items())
        raise ShapeError(
            f"map_blocks: the Dask arrays need one shape, but {listed}. Pass a table as a NumPy array."
        )
    name, first = next(iter(arrays.items()))
    return tuple(first.chunks[: len(shapes[name])])


def _no_thinner_than(
    chunks: tuple[tuple[int, ...], ...], depths: Mapping[int, int]
) -> tuple[tuple[int, ...], ...]:
    """A halo comes from the next block alone, so thinner blocks are joined."""
    for axis, sizes in enumerate(chunks):
        if depths[axis] > sum(sizes):
            raise ShapeError(
                f"map_blocks: the depth {depths[axis]} is more than the {sum(sizes)} along axis {axis}."
            )
    return tuple(overlap.ensure_minimum_chunksize(depths[axis], sizes) for axis, sizes in enumerate(chunks))


def _with_halos(
    array: DaskArray, chunks: tuple[tuple[int, ...], ...], depths: dict[int, int], boundaries: dict[int, Any]
) -> DaskArray:
    inner_axes = list(range(len(chunks), array.ndim))
    array = array.rechunk((*chunks, *[-1] * len(inner_axes)))
    if any(depths.values()):
        array = overlap.overlap(array, dict(depths), dict(boundaries), allow_rechunk=False)
    element = np.dtype([(ELEMENT, array.dtype, array.shape[len(chunks) :])])
    meta = np.empty((0,) * len(chunks), element)
    return array.map_blocks(as_elements, element, drop_axis=inner_axes, meta=meta, dtype=element)


def _starts(sizes: tuple[int, ...], depth: int, boundary: object) -> tuple[int, ...]:
    starts = [start - depth for start in itertools.accumulate(sizes[:-1], initial=0)]
    if isinstance(boundary, str) and boundary == "none":
        starts[0] = 0
    return tuple(starts)
