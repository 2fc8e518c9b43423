"""Compiling a shader with an explicit layout, and making its bind groups."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import wgpu

from metalwgsl.backends.wgpu import native
from metalwgsl.backends.wgpu.adapters import METAL_BUFFER_SLOTS
from metalwgsl.backends.wgpu.native import NULL
from metalwgsl.backends.wgpu.textures import Textures, layout_entry
from metalwgsl.backends.wgpu.witness import WITNESS_BYTES, with_witness, witness_slot
from metalwgsl.runtime.commands import WORD_BYTES
from metalwgsl.runtime.driver import Range, Resource, Shader, Slot
from metalwgsl.runtime.textures.shapes import SamplerState, TextureView
from metalwgsl.wgsl.layout import round_up
from metalwgsl.wgsl.lower import Target, lowered_name
from metalwgsl.wgsl.naga_errors import naga_error


@dataclass(eq=False)
class Compiled:
    pipeline: native.Handle
    groups: list[tuple[native.Handle, list[int]]]  # each one's layout, and its slots in binding order
    slots: tuple[Slot, ...]  # the shader's, and then the witness's if it has one
    shader: Shader
    witness: native.Handle | None
    known_to_run: bool


@dataclass(eq=False, slots=True)
class Bound:
    compiled: Compiled
    # Each group's number and C object, and for each of its dynamic uniforms in binding order the index of
    # the launch's value, or None for a buffer.
    groups: list[tuple[int, Any, list[int | None]]]
    immediate: int | None  # the index of its value
    handles: list[native.Handle]  # They keep the groups alive.
    value_slots: list[int]  # their indices


def compile_shader(device: native.NativeDevice, shader: Shader, target: Target) -> Compiled:
    source, slots, witness = shader.lowered(target), shader.slots, None
    if target.language == "msl":
        if (slot := witness_slot(shader)) is not None:
            source, slots = with_witness(source, slot), (*slots, slot)
            usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_DST
            witness = device.new_buffer(WITNESS_BYTES, usage)
        _check_metal_slots(shader, slots)
    public = device.public
    group_count = max((slot.group + 1 for slot in slots if slot.group is not None), default=0)
    in_order = sorted(range(len(slots)), key=lambda index: slots[index].binding or 0)
    members = [[index for index in in_order if slots[index].group == group] for group in range(group_count)]
    immediate_bytes = sum(slot.min_size for slot in slots if slot.group is None)
    try:
        if shader.trusted:
            module = device.trusted_module(source.text)
        else:
            module = public.create_shader_module(code=source.text)
        layouts = [
            public.create_bind_group_layout(entries=[_entry(slots[index]) for index in group])
            for group in members
        ]
        layout = public.create_pipeline_layout(
            bind_group_layouts=layouts, immediate_size=round_up(immediate_bytes, WORD_BYTES)
        )
        entry_point = lowered_name(shader.program.info.entry_point, shader.program.module)
        stage = {"module": module, "entry_point": entry_point}
        pipeline = public.create_compute_pipeline(layout=layout, compute=stage)
    except (wgpu.GPUError, wgpu.GPUPipelineError) as error:
        if native.is_loss(error):
            raise
        raise naga_error(str(error), source, shader.program) from None
    groups = [*zip(map(device.adopt, layouts), members, strict=True)]
    return Compiled(device.adopt(pipeline), groups, slots, shader, witness, known_to_run=witness is None)


def _check_metal_slots(shader: Shader, slots: tuple[Slot, ...]) -> None:
    """The kernel's own buffers are known to fit, but the hidden ones may not."""
    hidden = len(slots) - sum(binding.used for binding in shader.program.info.bindings.values())
    buffers = sum(slot.handle_type is None for slot in slots)
    if buffers >= METAL_BUFFER_SLOTS:
        raise shader.program.source.error(
            shader.program.entry.start,
            f"this launch needs {hidden + 1} of Metal's {METAL_BUFFER_SLOTS} buffer slots for itself, which "
            f"leaves too few for the kernel's {buffers - hidden} buffers. Gather some of them in a struct.",
        )


def bind(
    device: native.NativeDevice,
    compiled: Compiled,
    resources: tuple[Resource, ...],
    arena: native.Handle,
    textures: Textures,
) -> Bound:
    """Slots that take a value are bound to the arena, at an offset that each launch gives."""
    if compiled.witness is not None:
        resources = (*resources, Range(compiled.witness, 0, WITNESS_BYTES))
    slots = compiled.slots
    by_value = [index for index, resource in enumerate(resources) if resource is None]
    groups, handles = [], []
    for number, (layout, members) in enumerate(compiled.groups):
        entries: list[tuple[Any, ...]] = []
        dynamic = []
        for index in members:
            slot, resource = slots[index], resources[index]
            if slot.takes_value:
                dynamic.append(by_value.index(index) if resource is None else None)
            if type(resource) is Range:
                entries.append((NULL, slot.binding, resource.handle.raw, resource.offset, resource.size))
            elif resource is None:
                entries.append((NULL, slot.binding, arena.raw, 0, round_up(slot.min_size, WORD_BYTES)))
            elif isinstance(resource, SamplerState):
                entries.append((NULL, slot.binding, NULL, 0, 0, textures.sampler(resource).raw))
            elif isinstance(resource, TextureView):
                entries.append((NULL, slot.binding, NULL, 0, 0, NULL, textures.view(resource).raw))
        handles.append(device.bind_group(layout, entries))
        groups.append((number, handles[-1].raw, dynamic))
    immediate = None
    for number, index in enumerate(by_value):
        if slots[index].group is None:
            immediate = number
    return Bound(compiled, groups, immediate, handles, by_value)


def _entry(slot: Slot) -> dict[str, Any]:
    if slot.handle_type is not None:
        return {"binding": slot.binding, "visibility": wgpu.ShaderStage.COMPUTE, **layout_entry(slot)}
    kind = "uniform" if slot.space == "uniform" else "storage" if slot.writable else "read-only-storage"
    buffer = {
        "type": kind,
        "has_dynamic_offset": slot.takes_value,
        "min_binding_size": round_up(slot.min_size, WORD_BYTES),
    }
    return {"binding": slot.binding, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": buffer}
