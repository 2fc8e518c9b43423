"""Turning the grid of a call into workgroups."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from metalwgsl.errors import DispatchError
from metalwgsl.kernel.indirect import Indirect, Prepared, prepare_indirect
from metalwgsl.pickling import pickled
from metalwgsl.runtime.grid import Grid, as_grid
from metalwgsl.runtime.pipeline import Bindable, DevicePipeline
from metalwgsl.wgsl.info import KernelInfo, is_stored


@pickled
@dataclass(frozen=True, slots=True, init=False)
class Workgroups:
    """A grid counted in workgroups, not in threads."""

    x: int
    y: int
    z: int

    def __init__(self, x: int | Sequence[int], y: int = 1, z: int = 1) -> None:
        counts = as_grid(x if (y, z) == (1, 1) else (x, y, z), "workgroups")
        for name, count in zip("xyz", counts, strict=True):
            object.__setattr__(self, name, count)


GridArgument = int | Sequence[int] | Workgroups | Indirect | None


def prepare_launch(
    pipeline: DevicePipeline, info: KernelInfo, grid: GridArgument, buffers: Mapping[str, Bindable]
) -> Prepared:
    """Check a launch. `info` has the bindings that the user knows of, from which a grid may follow."""
    lengths = pipeline.measure(buffers)
    if isinstance(grid, Indirect):
        return prepare_indirect(pipeline, grid, buffers, lengths)
    workgroups = workgroups_for(info, grid, {name: n for name, n in lengths.items() if name in info.bindings})
    return Prepared(pipeline.prepare(buffers, lengths, workgroups), pipeline.device.enqueue)


def workgroups_for(info: KernelInfo, grid: GridArgument, lengths: Mapping[str, int | Grid]) -> Grid:
    """`lengths` has the length of each runtime-sized array, and the size of each texture."""
    if isinstance(grid, Workgroups):
        return grid.x, grid.y, grid.z
    size = info.workgroup_size
    if grid is None:
        written = (name for name, binding in info.bindings.items() if binding.format and is_stored(binding))
        grid = next((lengths[name] for name in written if name in lengths), None)
    if grid is None:
        counts = [length for length in lengths.values() if isinstance(length, int)]
        if size[1:] != (1, 1):
            raise _needs_grid(info, f"its workgroup is {size}", "kernel((width, height), ...)")
        if not counts:
            raise _needs_grid(info, "it has no runtime-sized array", "kernel(n, ...)")
        grid = max(counts)
    x, y, z = (-(-threads // side) for threads, side in zip(as_grid(grid, "threads"), size, strict=True))
    return x, y, z


def _needs_grid(info: KernelInfo, reason: str, example: str) -> DispatchError:
    return DispatchError(
        f"The kernel `{info.entry_point}` needs an explicit grid, because {reason}. "
        f"Pass the threads first, as in {example}, or mw.Workgroups(n)."
    )
