"""Which invocation an element belongs to, as far as the grid and the array's shape tell."""

from __future__ import annotations

import math

import numpy as np

from metalwgsl.host.packing import Shape
from metalwgsl.kernel.grids import GridArgument, Workgroups, workgroups_for
from metalwgsl.runtime.grid import Grid, as_grid
from metalwgsl.wgsl.info import KernelInfo


def place_of(index: Shape, shape: Shape, grid: GridArgument, info: KernelInfo) -> str:
    """`index` and `shape` count elements. The words say what is assumed: a kernel may write anywhere."""
    size, groups = info.workgroup_size, workgroups_for(info, grid, {})
    count, flat = math.prod(shape), int(np.ravel_multi_index(index, shape)) if shape else 0
    if isinstance(grid, Workgroups):
        threads = tuple(n * side for n, side in zip(groups, size, strict=True))
    else:
        threads = as_grid(grid, "threads")
    if count == math.prod(groups) != math.prod(threads):
        return (
            f"workgroup {_spelled(_unravel(flat, groups), groups)}, lane 0, if each workgroup has one element"
        )
    if size[1:] == groups[1:] == (1, 1):
        if len(shape) == 2 and shape[0] == groups[0] and count != threads[0]:
            return f"workgroup {index[0]}, lane {index[1] % size[0]}, if each workgroup has one row"
        invocation: Shape = (flat, 0, 0)
    elif len(shape) in (2, 3):
        reversed_fits = all(n <= most for n, most in zip(shape[::-1], threads, strict=False))
        invocation = (*(index[::-1] if reversed_fits else index), 0)[:3]
    else:
        invocation = _unravel(flat, (threads[0], threads[1], max(threads[2], count)))
    group, lane = zip(*map(divmod, invocation, size), strict=True)
    extent = tuple(n * side for n, side in zip(groups, size, strict=True))
    place = f"workgroup {_spelled(group, extent)}, lane {_spelled(lane, extent)}"
    return f"{place}, if each invocation has one element"


def _unravel(flat: int, extent: Grid) -> Shape:
    x, y = max(extent[0], 1), max(extent[1], 1)
    return flat % x, flat // x % y, flat // (x * y)


def _spelled(position: Shape, extent: Shape) -> str:
    if extent[1:] == (1, 1):
        return str(position[0])
    return str(position[: 2 if extent[2] == 1 else 3])
