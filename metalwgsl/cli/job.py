"""From flags to a compiled kernel, its grid and its arguments."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from metalwgsl.cli.failures import InputError, blamed_on_input
from metalwgsl.cli.formats.contents import ReadContext
from metalwgsl.cli.inputs import literals
from metalwgsl.cli.inputs.bindings import Inputs
from metalwgsl.cli.kernel_file import KernelFile
from metalwgsl.cli.options import LaunchFlags
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field
from metalwgsl.host.packing import Shape
from metalwgsl.kernel.grids import Workgroups, workgroups_for
from metalwgsl.kernel.kernel import Kernel, definition_of
from metalwgsl.runtime.backend import Backend
from metalwgsl.runtime.binding_checks import pack_for, refuse_handles
from metalwgsl.runtime.grid import check_grid
from metalwgsl.wgsl.info import KernelInfo
from metalwgsl.wgsl.layout import round_up

# With nothing to go by, an array gets this many elements, rounded up to whole workgroups.
BARE_LENGTH = 16

_SIDES = re.compile(r"[1-9][0-9]*(x[0-9]+)+")  # 640x480, as `run` itself prints a grid

Grid = tuple[int, ...] | Workgroups


@dataclass(frozen=True)
class Job:
    kernel: Kernel
    gpu: Backend
    grid: Grid  # in threads, unless it is Workgroups
    values: dict[str, HostArray]  # by binding, as a call of the kernel takes them
    shapes: dict[str, Shape]  # of the arrays whose elements are known to lie in rows and columns
    notes: list[str]  # what was assumed, for the user to read
    at_step: Callable[[int], dict[str, HostArray]]  # the values that change from step to step

    @property
    def threads(self) -> tuple[int, ...]:
        return _threads(self.kernel.info, self.grid)

    def upload(self) -> dict[str, object]:
        """Arguments that stay on the device, so that `kernel(grid, **arguments)` neither copies nor waits."""
        arguments: dict[str, object] = {}
        for name, value in self.values.items():
            binding = self.kernel.info.bindings[name]
            in_storage = binding.space == "storage"
            arguments[name] = (
                self.kernel.buffer(name, value) if in_storage else pack_for(binding, value)[0].tobytes()
            )
        return arguments


def prepare(
    file: KernelFile, kernel: Kernel, gpu: Backend, flags: LaunchFlags, context: ReadContext | None = None
) -> Job:
    """Compile `kernel`, which came from `file`, and give it all that a launch needs."""
    info = kernel.info
    refuse_handles(binding for binding in info.bindings.values() if binding.used)
    definition_of(kernel).compile_on(gpu)
    context = context or ReadContext()
    context.start(gpu.capabilities.limits.max_storage_binding_size, flags)

    inputs = Inputs(info, context)
    for flag in file.defaults.inputs:
        inputs.add(flag, file.path.parent)
    from_comments = list(inputs.assignments)
    for flag in flags.inputs:
        inputs.add(flag)
    taken = [each.origin for each in inputs.assignments if any(each is other for other in from_comments)]
    chosen = flags if flags.threads is not None or flags.workgroups is not None else file.defaults
    if chosen is not flags and (chosen.threads or chosen.workgroups):
        taken.append(f"--threads {chosen.threads}" if chosen.threads else f"--workgroups {chosen.workgroups}")
    if taken:
        context.notes.append(f"From the `//! run:` comment: {' '.join(taken)}")

    inputs.read()
    grid = _given_grid(chosen.threads, chosen.workgroups, inputs.sizes())
    if grid is None and inputs.planes and info.workgroup_size[1] > 1:
        grid = inputs.planes[0][::-1]
    threads = None if grid is None else _threads(info, grid)
    sizes = {f"threads.{axis}": count for axis, count in zip("xyz", threads or (), strict=False)}
    inputs.read(inputs.sizes() | sizes)

    lengths = inputs.lengths()
    grid = _default_grid(info, inputs, context.notes) if grid is None else grid
    length = _default_length(info, grid, lengths)
    shapes = dict(inputs.shapes)
    like = next((shapes[name] for name in lengths if name in shapes and lengths[name] == length), None)
    if like is not None:
        unsized = [name for name, each in info.bindings.items() if each.runtime_sized and name not in lengths]
        shapes.update(dict.fromkeys(unsized, like))
    values = inputs.values(length)
    with blamed_on_input():
        check_grid(workgroups_for(info, grid, {}), info.workgroup_size)
    return Job(kernel, gpu, grid, values, shapes, context.notes, inputs.at_step)


def _given_grid(threads: str | None, workgroups: str | None, sizes: literals.Sizes) -> Grid | None:
    if threads is not None and workgroups is not None:
        raise InputError("Give --threads or --workgroups, not both.")
    flag, text = ("--threads", threads) if threads is not None else ("--workgroups", workgroups)
    if text is None:
        return None
    listed = text.replace("x", ",") if _SIDES.fullmatch(text) else text
    counts = literals.parse_counts(listed, sizes, f"{flag} {text:.60}")
    if not 1 <= len(counts) <= 3:
        raise InputError(f"{flag} takes one to three numbers, such as 1024 or 640,480.")
    return tuple(counts) if threads is not None else Workgroups(counts)


def _threads(info: KernelInfo, grid: Grid) -> tuple[int, ...]:
    if isinstance(grid, Workgroups):
        counts = grid.x, grid.y, grid.z
        return tuple(count * side for count, side in zip(counts, info.workgroup_size, strict=True))
    return (*grid, 1, 1)[:3]


def _default_grid(info: KernelInfo, inputs: Inputs, notes: list[str]) -> Grid:
    used = [binding for binding in info.bindings.values() if binding.used and binding.space == "storage"]
    lengths = [length for name, length in inputs.lengths().items() if info.bindings[name].used]
    size = info.workgroup_size
    if size[1:] == (1, 1) and any(binding.runtime_sized for binding in used):
        return (max(lengths, default=round_up(BARE_LENGTH, size[0])),)
    given = [each.part.binding for each in inputs.assignments if each.part.binding in used]
    fixed = [leaf.counts[0] for binding in given for leaf in Field.of(binding).leaves if leaf.counts]
    if lengths or max(fixed, default=0) > math.prod(size):
        reason = f"its workgroup is {size}" if size[1:] != (1, 1) else "it has no runtime-sized array"
        raise InputError(
            f"The kernel `{info.entry_point}` needs an explicit grid, because {reason}. "
            "Add --threads X[,Y[,Z]] or --workgroups X[,Y[,Z]]."
        )
    notes.append("Ran one workgroup, as there is no --threads or --workgroups.")
    return Workgroups(1)


def _default_length(info: KernelInfo, grid: Grid, lengths: dict[str, int]) -> int:
    """How many elements an array gets if no flag says: as the longest input, or else one for each thread."""
    threads = math.prod(_threads(info, grid))
    given = [length for name, length in lengths.items() if info.bindings[name].used]
    covers_an_area = not isinstance(grid, Workgroups) and len(grid) > 1
    return max([*given, threads] if covers_an_area else given, default=threads)
