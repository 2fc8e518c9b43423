"""Runs a kernel on the interpreter, on copies of its arguments, and reports its faults by line."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metalwgsl.backends.interpreter.backend import (
    DEFAULT_STEP_BUDGET,
    DEFAULT_SUBGROUP_SIZE,
    InterpreterBackend,
)
from metalwgsl.backends.interpreter.executable import Bytes
from metalwgsl.backends.interpreter.findings import Finding
from metalwgsl.backends.interpreter.memory import WRITTEN_BY_KERNEL
from metalwgsl.errors import DispatchError
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.packing import layout_of
from metalwgsl.kernel.arguments import StagedArguments
from metalwgsl.kernel.grids import GridArgument, workgroups_for
from metalwgsl.kernel.kernel import Kernel
from metalwgsl.runtime.binding_checks import binding_error, check_aliases, check_names, overlap
from metalwgsl.runtime.buffer import Buffer, DeviceArray
from metalwgsl.runtime.listening import refuse_while_capturing
from metalwgsl.wgsl.info import Binding
from metalwgsl.wgsl.layout import runtime_array, size_of, stride_of
from metalwgsl.wgsl.types import Array, Type

__all__ = ["Finding", "SanitizedRun", "run_sanitized", "sanitize"]


@dataclass(frozen=True)
class SanitizedRun:
    findings: list[Finding]
    _results: dict[str, tuple[Type, Bytes]]  # of the writable bindings that the kernel uses

    @cached_property
    def outputs(self) -> dict[str, HostArray]:
        """Each writable binding after the run, as `read_buffer` gives a buffer that was packed for it."""
        return {name: layout_of(type_).unpack(result.data) for name, (type_, result) in self._results.items()}

    @cached_property
    def written(self) -> dict[str, HostArray]:
        """Whether the kernel stored to each element of a binding's array, or else to the binding at all."""
        return {name: _written(type_, result) for name, (type_, result) in self._results.items()}


def sanitize(kernel: Kernel, grid: GridArgument = None, /, **bindings: object) -> list[Finding]:
    """Call it as you would call the kernel. It gives [] if the run is clean, and changes no argument.

    Subgroups have 32 invocations, unless the kernel would run on an interpreter that has another size.
    """
    if not isinstance(kernel, Kernel):
        raise DispatchError(f"sanitize takes a Kernel first, not {type(kernel).__name__}. Try mw.load(path).")
    home = kernel._backend_for(bindings)
    size = home.capabilities.subgroup_size if isinstance(home, InterpreterBackend) else DEFAULT_SUBGROUP_SIZE
    return run_sanitized(kernel, grid, bindings, subgroup_size=size).findings


def run_sanitized(
    kernel: Kernel,
    grid: GridArgument,
    bindings: Mapping[str, object],
    *,
    subgroup_size: int | None = DEFAULT_SUBGROUP_SIZE,
    step_budget: int = DEFAULT_STEP_BUDGET,
) -> SanitizedRun:
    refuse_while_capturing("sanitize a kernel")
    check_names(kernel.info, bindings)
    backend = InterpreterBackend(subgroup_size=subgroup_size, sanitize=True, step_budget=step_budget)
    pipeline = backend._pipeline(kernel._program, kernel._trusted)
    arguments = {**bindings, **_device_copies(backend, pipeline._used, bindings)}
    # With no `finish`, nothing is copied back to the caller.
    buffers = StagedArguments(pipeline, arguments).buffers
    lengths = pipeline._measure(buffers)
    launch = pipeline._prepare(buffers, lengths, workgroups_for(kernel.info, grid, lengths))
    backend._enqueue(launch, launch.values(arguments), buffers.values())
    findings = backend.take_findings()
    results = {
        each.name: (each.type, _contents(each, buffers[each.name]))
        for each in pipeline._used
        if each.writable
    }
    for buffer in buffers.values():
        buffer.release()
    backend.trim()
    return SanitizedRun(findings, results)


def _device_copies(
    backend: InterpreterBackend, used: list[Binding], arguments: Mapping[str, object]
) -> dict[str, Buffer]:
    """A buffer on `backend` for each argument that is on a device. One that nothing wrote stays unwritten."""
    originals, copies = [], {}
    for binding in used:
        argument = arguments[binding.name]
        if not isinstance(argument, DeviceArray):
            continue
        if argument._memory.block is None:
            raise binding_error(binding, "got a buffer that was released. Create a new one.")
        buffer, _ = argument._for_binding(binding, copy=False)
        memory = backend._pool.lease(max(buffer.nbytes, size_of(binding.type)))
        if argument._memory.block.touched:
            data = np.empty(buffer.nbytes, np.uint8)
            buffer.backend._download(buffer._memory, buffer._offset, data)
            backend._upload(memory, 0, data)
        originals.append((binding, buffer))
        copies[binding.name] = Buffer(
            memory, buffer.shape, buffer.dtype, layout=buffer._layout, nbytes=buffer.nbytes, raw=buffer._raw
        )
    for first, second in itertools.combinations(originals, 2):
        if first[1]._memory is second[1]._memory and overlap(first[1], second[1]):
            check_aliases([first, second])
    return copies


def _contents(binding: Binding, buffer: Buffer) -> Bytes:
    size = buffer.nbytes if binding.runtime_sized else size_of(binding.type)
    contents: Bytes = buffer._memory.live_block().handle.part(0, size)
    return contents


def _written(type_: Type, result: Bytes) -> HostArray:
    stored = np.asarray(result.states == WRITTEN_BY_KERNEL)
    array = runtime_array(type_) or ((0, type_.element) if isinstance(type_, Array) else None)
    if array is None:
        return np.asarray(stored.any())
    elements, stride = stored[array[0] :], stride_of(array[1])
    return np.asarray(elements[: elements.size // stride * stride].reshape(-1, stride).any(axis=1))
