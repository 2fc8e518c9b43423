"""The arguments of `GpuBackend.dispatch`, and their checks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from metalwgsl.errors import BindingError, DispatchError
from metalwgsl.runtime.binding_checks import (
    binding_error,
    check_names,
    pack_for,
    packed_buffer,
)
from metalwgsl.runtime.buffer import Buffer, DeviceArray
from metalwgsl.runtime.commands import Launch
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.grid import as_grid
from metalwgsl.runtime.pipeline import DevicePipeline
from metalwgsl.wgsl.info import KernelInfo

Arguments = Sequence[object] | Mapping[str, object]
Counts = int | Sequence[int]


class Pipeline:
    """A compiled entry point. Make one with `gpu.compile`."""

    def __init__(self, compiled: DevicePipeline) -> None:
        self._compiled = compiled

    @property
    def info(self) -> KernelInfo:
        """Its bindings, workgroup size, overrides and features."""
        return self._compiled.info

    def __repr__(self) -> str:
        file, backend = self._compiled.program.source.name, self._compiled.device.backend
        return f"Pipeline({file}, {self.info.entry_point!r}, on {backend.name})"


class DispatchSpec(NamedTuple):
    """The arguments of one `dispatch`, for `dispatch_many`.

    Args:
        pipeline: A result of `gpu.compile`.
        buffers: A list in (group, binding) order, or a dict by name.
        workgroups: One to three counts.
    """

    pipeline: Pipeline
    buffers: Arguments
    workgroups: Counts


def check_dispatch(
    device: Device, public: Pipeline, arguments: Arguments, workgroups: Counts
) -> tuple[Launch, list[bytes], Iterable[object]]:
    """The arguments for `enqueue`."""
    if not isinstance(public, Pipeline) or public._compiled.device is not device:
        raise DispatchError(f"{public!r} was not compiled by {device!r}. Pass the result of its compile().")
    pipeline = public._compiled
    named = _by_name(pipeline, arguments)
    check_names(pipeline.info, named)
    buffers: dict[str, Any] = {}
    for binding in pipeline.used:
        argument = named.get(binding.name)
        if isinstance(argument, Buffer) or binding.space == "handle":
            buffers[binding.name] = argument
        elif binding.space == "storage" or isinstance(argument, DeviceArray):
            raise binding_error(
                binding,
                f"got {type(argument).__name__}, but dispatch takes a Buffer. "
                "Upload it with gpu.create_buffer, or launch through mw.Kernel.",
            )
        elif binding.name not in pipeline.packers:
            buffers[binding.name] = packed_buffer(device, binding, *pack_for(binding, argument))
    launch = pipeline.prepare(buffers, pipeline.measure(buffers), as_grid(workgroups, "workgroups"))
    return launch, launch.values(named), buffers.values()


def _by_name(pipeline: DevicePipeline, arguments: Arguments) -> Mapping[str, object]:
    if isinstance(arguments, Mapping):
        return arguments
    declared = list(pipeline.info.bindings.values())
    # Textures and samplers that the entry point does not use may be left out alone.
    needed = [binding for binding in declared if binding.used or binding.space != "handle"]
    given = len(arguments) if isinstance(arguments, list | tuple) else None
    for bindings in (needed, pipeline.used, declared):
        if given == len(bindings):
            return {binding.name: argument for binding, argument in zip(bindings, arguments, strict=True)}
    raise BindingError(
        f"The kernel `{pipeline.info.entry_point}` takes a list of {len(needed)} buffers "
        f"({', '.join(f'`{binding.name}`' for binding in needed)}) or a dict by name, "
        f"but got {type(arguments).__name__ if given is None else given}."
    )
