"""Runs a kernel on the interpreter, on copies of its arguments, and reports its faults by line."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from metalwgsl.backends.interpreter.backend import (
    DEFAULT_STEP_BUDGET,
    DEFAULT_SUBGROUP_SIZE,
    InterpreterBackend,
)
from metalwgsl.backends.interpreter.executable import Bytes
from metalwgsl.backends.interpreter.findings import Finding, Ignored, parse_ignored
from metalwgsl.errors import DispatchError
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.packing import layout_of
from metalwgsl.kernel.arguments import StagedArguments
from metalwgsl.kernel.graph import Graph, steps_of
from metalwgsl.kernel.grids import GridArgument, Workgroups, workgroups_for
from metalwgsl.kernel.indirect import Indirect
from metalwgsl.kernel.kernel import Kernel, bound_arguments, definition_of
from metalwgsl.kernel.textures.texture import Texture, copied
from metalwgsl.runtime.backend import device_of
from metalwgsl.runtime.binding_checks import check_aliases, check_names, overlap
from metalwgsl.runtime.buffer import Buffer, DeviceArray, buffer_for, empty_like, memory_of, read_bytes
from metalwgsl.runtime.commands import WRITTEN
from metalwgsl.runtime.listening import refuse_while_capturing
from metalwgsl.runtime.pipeline import pipeline_for
from metalwgsl.testing.checking.graphs import sanitize_graph
from metalwgsl.wgsl.info import Binding
from metalwgsl.wgsl.layout import size_of
from metalwgsl.wgsl.semantics.values import DTYPES
from metalwgsl.wgsl.texels import FORMATS
from metalwgsl.wgsl.types import Type


@dataclass(frozen=True)
class SanitizedRun:
    findings: list[Finding]
    _results: dict[str, tuple[Type, Bytes]]  # of the writable buffers that the kernel uses
    _texels: dict[str, HostArray]  # and of the textures, as a shader reads them

    @cached_property
    def outputs(self) -> dict[str, HostArray]:
        """Each writable binding after the run, as `read_buffer` gives a buffer that was packed for it."""
        unpacked = {
            name: layout_of(type_).unpack(bytes_.data) for name, (type_, bytes_) in self._results.items()
        }
        return unpacked | self._texels


def sanitize(
    kernel: Kernel | Graph, grid: GridArgument = None, ignore: Iterable[str] = (), /, **bindings: object
) -> list[Finding]:
    """Run a kernel on the interpreter, on copies of its arguments, and look for faults.

    Subgroups have 32 invocations, unless the kernel would run on an interpreter that has another size.

    Args:
        kernel: The kernel. Or a captured Graph, with no grid and no bindings: its launches run once, in
            order, and each sees what the ones before it wrote and left unwritten.
        grid: As for a launch.
        ignore: Findings to let pass, by kind or by kind and line, as in `["race:42"]`. It can also be
            given by name, unless a binding is called `ignore`.
        **bindings: As for a launch. None of them is changed.

    Returns:
        The findings, or `[]` if the run is clean.
    """
    if isinstance(kernel, Graph):
        ignored = parse_ignored(cast("Iterable[str]", bindings.pop("ignore", ignore)))
        if grid is not None or bindings:
            raise DispatchError("A Graph has its own grids and bindings. Call sanitize(graph).")
        refuse_while_capturing("sanitize a graph")
        homes = (memory.device.backend for step in steps_of(kernel) for memory in step.memories)
        size = _subgroup_size_for(next(homes, None))
        return sanitize_graph(kernel, InterpreterBackend(subgroup_size=size, sanitize=True, ignored=ignored))
    if not isinstance(kernel, Kernel):
        raise DispatchError(f"sanitize takes a Kernel or a Graph first, not {type(kernel).__name__}.")
    if "ignore" in bindings and "ignore" not in kernel.info.bindings:
        ignore = cast("Iterable[str]", bindings.pop("ignore"))
    bindings = {**bound_arguments(kernel), **bindings}
    if isinstance(grid, Indirect):
        grid = Workgroups(grid.read())
    size = _subgroup_size_for(definition_of(kernel).device_for(bindings).backend)
    return run_sanitized(kernel, grid, bindings, subgroup_size=size, ignored=parse_ignored(ignore)).findings


def run_sanitized(
    kernel: Kernel,
    grid: GridArgument,
    bindings: Mapping[str, object],
    *,
    subgroup_size: int | None = DEFAULT_SUBGROUP_SIZE,
    step_budget: int = DEFAULT_STEP_BUDGET,
    ignored: Sequence[Ignored] = (),
) -> SanitizedRun:
    backend = InterpreterBackend(
        subgroup_size=subgroup_size, sanitize=True, step_budget=step_budget, ignored=ignored
    )
    return launch_on_copies(backend, kernel, grid, bindings)


def launch_on_copies(
    backend: InterpreterBackend, kernel: Kernel, grid: GridArgument, bindings: Mapping[str, object]
) -> SanitizedRun:
    refuse_while_capturing("sanitize a kernel")
    check_names(kernel.info, bindings)
    pipeline = pipeline_for(device_of(backend), definition_of(kernel).program, definition_of(kernel).trusted)
    arguments = {**bindings, **_device_copies(backend, pipeline.used, bindings)}
    # With no `finish`, nothing is copied back to the caller.
    buffers = StagedArguments(pipeline, arguments).buffers
    lengths = pipeline.measure(buffers)
    launch = pipeline.prepare(buffers, lengths, workgroups_for(kernel.info, grid, lengths))
    pipeline.device.enqueue(launch, launch.values(arguments), buffers.values())
    backend.synchronize()
    findings = [] if backend.watch is None else list(backend.watch.findings.values())
    results, texels = {}, {}
    for each in (binding for binding in pipeline.used if binding.writable):
        if each.format:
            texels[each.name] = buffers[each.name].numpy(DTYPES[FORMATS[each.format].scalar])
        else:
            results[each.name] = each.type, _contents(each, buffers[each.name])
    for buffer in buffers.values():
        if isinstance(buffer, Buffer | Texture):
            buffer.release()
    backend.trim()
    return SanitizedRun(findings, results, texels)


def _subgroup_size_for(home: object) -> int | None:
    return home.capabilities.subgroup_size if isinstance(home, InterpreterBackend) else DEFAULT_SUBGROUP_SIZE


def _device_copies(
    backend: InterpreterBackend, used: list[Binding], arguments: Mapping[str, object]
) -> dict[str, object]:
    """A buffer on `backend` for each argument that is on a device. One that nothing wrote stays unwritten."""
    originals, textures = [], {}
    copies: dict[str, object] = {}
    for binding in used:
        argument = arguments.get(binding.name)
        if not isinstance(argument, DeviceArray):
            continue
        if isinstance(argument, Texture):  # One that fills two bindings stays one, so that this is refused.
            if id(argument) not in textures:
                textures[id(argument)] = copied(argument, device_of(backend))
            copies[binding.name] = textures[id(argument)]
            continue
        if binding.dimension:
            copies[binding.name] = np.array(argument)
            continue
        buffer, _ = buffer_for(argument, binding)
        copies[binding.name] = copy = empty_like(buffer, device_of(backend), size_of(binding.type))
        if memory_of(argument).live_block().contents is WRITTEN:
            memory_of(copy).write(0, read_bytes(buffer))
        originals.append((binding, buffer))
    for first, second in itertools.combinations(originals, 2):
        if overlap(first[1], second[1]):
            check_aliases([first, second])
    return copies


def _contents(binding: Binding, buffer: Buffer) -> Bytes:
    size = buffer.nbytes if binding.runtime_sized else size_of(binding.type)
    contents: Bytes = memory_of(buffer).live_block().handle.part(0, size)
    return contents
