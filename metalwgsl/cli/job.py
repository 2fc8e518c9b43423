"""From flags to compiled kernels, their grids and their arguments."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from metalwgsl.cli.comments import RunDefaults
from metalwgsl.cli.failures import InputError, blamed_on_input
from metalwgsl.cli.formats.contents import ReadContext
from metalwgsl.cli.inputs import literals
from metalwgsl.cli.inputs.bindings import Inputs
from metalwgsl.cli.inputs.textures import TextureInput, parse_samplers, settle_textures
from metalwgsl.cli.kernel_file import KernelFile
from metalwgsl.cli.options import LaunchFlags
from metalwgsl.cli.passes import Counts, Grid, Pass, find_counts, largest, shared_info
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field
from metalwgsl.host.packing import Shape
from metalwgsl.kernel.grids import Workgroups, workgroups_for
from metalwgsl.kernel.kernel import Kernel, definition_of
from metalwgsl.kernel.textures.texture import Texture
from metalwgsl.runtime.backend import Backend
from metalwgsl.runtime.binding_checks import pack_for
from metalwgsl.runtime.buffer import Buffer
from metalwgsl.runtime.grid import check_grid
from metalwgsl.runtime.textures.sampler import Sampler
from metalwgsl.wgsl.info import KernelInfo, is_stored
from metalwgsl.wgsl.layout import round_up

# With nothing to go by, an array gets this many elements, rounded up to whole workgroups.
BARE_LENGTH = 16


@dataclass(frozen=True)
class Job:
    passes: list[Pass]
    info: KernelInfo  # of all the passes together
    gpu: Backend
    values: dict[str, HostArray]  # by binding, as a call of the kernel takes them
    shapes: dict[str, Shape]  # of the arrays whose elements are known to lie in rows and columns
    notes: list[str]  # what was assumed, for the user to read
    at_step: Callable[[int], dict[str, HostArray]]  # the values that change from step to step
    textures: dict[str, TextureInput]  # In `values` each is zeros, in the form that `download` gives.
    samplers: dict[str, Sampler]

    @property
    def kernel(self) -> Kernel:
        return self.passes[0].kernel

    @property
    def grid(self) -> Grid:
        """That of a job with one pass."""
        return cast("Grid", self.passes[0].grid)

    @property
    def threads(self) -> tuple[int, ...]:
        """Those of the largest pass."""
        return largest(self.passes).threads

    def launch(self, arguments: Mapping[str, object]) -> None:
        for each in self.passes:
            each.launch(arguments)

    def upload(self) -> dict[str, object]:
        """Arguments that stay on the device, so that `kernel(grid, **arguments)` neither copies nor waits."""
        arguments: dict[str, object] = {**self.samplers}
        for name, value in self.values.items():
            binding = self.kernel.info.bindings[name]
            if name in self.textures:
                owner = self.textures[name].same_as or name
                if owner not in arguments:
                    arguments[owner] = self.textures[owner].upload(self.kernel)
                arguments[name] = arguments[owner]
            elif binding.space == "storage":
                arguments[name] = self.kernel.buffer(name, value)
            else:
                arguments[name] = pack_for(binding, value)[0].tobytes()
        return arguments

    def download(self, name: str, argument: object) -> HostArray:
        """The present value of what `upload` made."""
        given = self.values[name]
        if not isinstance(argument, Texture):
            return self.gpu.read_buffer(argument) if isinstance(argument, Buffer) else given
        texels = argument.numpy(given.dtype).reshape(len(given), -1)
        lacking = np.array([0, 0, 0, 1], given.dtype)[texels.shape[1] : given.size // len(given)]
        return np.hstack([texels, np.tile(lacking, (len(given), 1))]).reshape(given.shape)


def prepare(
    file: KernelFile,
    kernels: Sequence[Kernel],
    gpu: Backend,
    flags: LaunchFlags,
    context: ReadContext | None = None,
) -> Job:
    """Compile a kernel of `file`, or one for each of its passes, and give them all that they need."""
    own_grids = [each.partition(":")[2] for each in file.defaults.passes] or [""]
    indirect = {text: find_counts(kernels[0].info, text[1:]) for text in own_grids if text.startswith("@")}
    info = shared_info(kernels, list(indirect.values()))
    for kernel in kernels:
        definition_of(kernel).compile_on(gpu)
    context = context or ReadContext()
    context.start(gpu.capabilities.limits.max_storage_binding_size, flags)

    inputs = Inputs(info, context)
    for flag in file.defaults.inputs:
        inputs.add(flag, file.path.parent)
    from_comments = list(inputs.assignments)
    for flag in flags.inputs:
        inputs.add(flag)
    inputs.read()
    # A comment's grid that sizes its `--in cells=rand` gives way to a picture that replaces those cells.
    pictured = any(
        each.text in literals.GENERATORS and each.part.name in inputs.shapes for each in from_comments
    )
    outweighed = flags.threads is not None or flags.workgroups is not None
    outweighed |= pictured and info.workgroup_size[1] > 1
    taken = [each.origin for each in inputs.assignments if any(each is other for other in from_comments)]
    if not outweighed and ((threads_text := file.defaults.threads) or file.defaults.workgroups):
        taken.append(
            f"--threads {threads_text}" if threads_text else f"--workgroups {file.defaults.workgroups}"
        )
    if taken:
        context.notes.insert(0, f"From the `//! run:` comment: {' '.join(taken)}")

    direct = {n: kernel for n, kernel in enumerate(kernels) if own_grids[n] not in indirect}
    grids = {
        n: _asked_grid(
            flags if outweighed else file.defaults_for(each.info.entry_point), each, own_grids[n], inputs
        )
        for n, each in direct.items()
    }
    textures = settle_textures(info, inputs.textures, _plane(inputs, direct, grids), context)
    grids = {n: grid or _implied_grid(direct[n].info, textures, inputs) for n, grid in grids.items()}
    asked = [Pass(direct[n], grid) for n, grid in grids.items() if grid is not None]
    threads = largest(asked).threads if asked else ()
    inputs.read(
        inputs.sizes() | {f"threads.{axis}": count for axis, count in zip("xyz", threads, strict=False)}
    )

    lengths = inputs.lengths()
    settled = dict.fromkeys(_runtime_arrays(info), _default_length(info, lengths, asked)) | lengths
    passes = [
        Pass(
            kernel,
            indirect.get(own) or grids[n] or _default_grid(kernel.info, inputs, settled, context.notes),
        )
        for n, (kernel, own) in enumerate(zip(kernels, own_grids, strict=True))
    ]
    length = _default_length(info, lengths, asked or passes)
    shapes = dict(inputs.shapes)
    like = next((shapes[name] for name in lengths if name in shapes and lengths[name] == length), None)
    if like is not None:
        unsized = [name for name, each in info.bindings.items() if each.runtime_sized and name not in lengths]
        shapes.update(dict.fromkeys(unsized, like))
    values = inputs.values(length)
    for name, texture in textures.items():
        field, shapes[name] = Field.of_texels(texture.binding), texture.shape or ()
        values[name] = np.broadcast_to(field.dtype.type(0), field.shape(math.prod(shapes[name])))
    samplers = parse_samplers(file.defaults.samplers + flags.samplers, info)
    with blamed_on_input():
        for kernel, grid in passes:
            if not isinstance(grid, Counts):
                check_grid(workgroups_for(kernel.info, grid, {}), kernel.info.workgroup_size)
    return Job(passes, info, gpu, values, shapes, context.notes, inputs.at_step, textures, samplers)


def _asked_grid(flags: LaunchFlags | RunDefaults, kernel: Kernel, own: str, inputs: Inputs) -> Grid | None:
    """A pass's own threads, or else the grid of the command line or the comment."""
    if own:
        return _given_grid(own, None, inputs.sizes(), f"--pass {kernel.info.entry_point}:")
    return _given_grid(flags.threads, flags.workgroups, inputs.sizes())


def _plane(inputs: Inputs, kernels: dict[int, Kernel], grids: dict[int, Grid | None]) -> Shape | None:
    """The shape of a texture that no other texture settles: that of a picture, or of the threads."""
    asked = [Pass(kernels[n], grid) for n, grid in grids.items() if grid is not None]
    return inputs.planes[0] if inputs.planes else largest(asked).threads[::-1] if asked else None


def _implied_grid(info: KernelInfo, textures: dict[str, TextureInput], inputs: Inputs) -> Grid | None:
    """A thread for each texel of the first texture that it writes, or else for each pixel of the input."""
    written = (each.shape for name, each in textures.items() if is_stored(info.bindings[name]))
    shape = next(written, inputs.planes[0] if inputs.planes and info.workgroup_size[1] > 1 else None)
    return shape and shape[::-1]


def _given_grid(
    threads: str | None, workgroups: str | None, sizes: literals.Sizes, threads_flag: str = "--threads "
) -> Grid | None:
    if threads is not None and workgroups is not None:
        raise InputError("Give --threads or --workgroups, not both.")
    flag, text = (threads_flag, threads) if threads is not None else ("--workgroups ", workgroups)
    if text is None:
        return None
    counts = literals.parse_counts(text, sizes, f"{flag}{text:.60}")
    if not 1 <= len(counts) <= 3:
        raise InputError(f"{flag.strip()} takes one to three numbers, such as 1024 or 640,480.")
    return tuple(counts) if threads is not None else Workgroups(counts)


def _runtime_arrays(info: KernelInfo) -> list[str]:
    return [name for name, binding in info.bindings.items() if binding.used and binding.runtime_sized]


def _default_grid(info: KernelInfo, inputs: Inputs, settled: dict[str, int], notes: list[str]) -> Grid:
    """`settled` also has the length that each array with no input will get."""
    used = [binding for binding in info.bindings.values() if binding.used and binding.space == "storage"]
    lengths = [length for name, length in inputs.lengths().items() if info.bindings[name].used]
    size = info.workgroup_size
    if size[1:] == (1, 1) and any(binding.runtime_sized for binding in used):
        return (max(lengths or [settled[name] for name in _runtime_arrays(info)]),)
    given = [
        binding for binding in used if any(each.part.path[0] == binding.name for each in inputs.assignments)
    ]
    fixed = [leaf.counts[0] for binding in given for leaf in Field.of(binding).leaves if leaf.counts]
    if lengths or max(fixed, default=0) > math.prod(size):
        reason = f"its workgroup is {size}" if size[1:] != (1, 1) else "it has no runtime-sized array"
        raise InputError(
            f"The kernel `{info.entry_point}` needs an explicit grid, because {reason}. "
            "Add --threads X[,Y[,Z]] or --workgroups X[,Y[,Z]], or for a pass write --pass NAME:THREADS."
        )
    notes.append("Ran one workgroup, as there is no --threads or --workgroups.")
    return Workgroups(1)


def _default_length(info: KernelInfo, lengths: dict[str, int], passes: list[Pass]) -> int:
    """How many elements an array gets if no flag says: as the longest input, or else one for each thread."""
    given = [length for name, length in lengths.items() if info.bindings[name].used]
    if not passes:
        return max(given, default=round_up(BARE_LENGTH, info.workgroup_size[0]))
    grid, threads = largest(passes).grid, math.prod(largest(passes).threads)
    covers_an_area = type(grid) is tuple and len(grid) > 1
    return max([*given, threads] if covers_an_area else given, default=threads)
