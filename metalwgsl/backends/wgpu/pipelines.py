"""Compiling a shader with an explicit layout, and making its bind groups."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import wgpu

from metalwgsl.backends.wgpu import native
from metalwgsl.backends.wgpu.adapters import METAL_BUFFER_SLOTS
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
    layouts: list[native.Handle]  # by group
    slots: tuple[Slot, ...]  # the shader's, and then the witness's if it has one
    shader: Shader
    witness: native.Handle | None
    known_to_run: bool


class Group(NamedTuple):
    number: int
    raw: Any
    # For each dynamic uniform in binding order: the index of the launch's value, or None for a buffer.
    dynamic: tuple[int | None, ...]


@dataclass(eq=False, slots=True)
class Bound:
    compiled: Compiled
    groups: tuple[Group, ...]
    immediate: int | None  # the index of its value
    handles: list[native.Handle]  # They keep the groups alive.
    value_slots: list[Slot]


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
    immediate_bytes = sum(slot.min_size for slot in slots if slot.group is None)
    try:
        if shader.trusted:
            module = device.trusted_module(source.text)
        else:
            module = public.create_shader_module(code=source.text)
        layouts = [
            public.create_bind_group_layout(entries=[_entry(s) for s in slots if s.group == group])
            for group in range(group_count)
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
    handles = [device.adopt(layout) for layout in layouts]
    return Compiled(device.adopt(pipeline), handles, slots, shader, witness, known_to_run=witness is None)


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
    by_value = [slot for slot, range_ in zip(compiled.slots, resources, strict=True) if range_ is None]
    filled = {
        slot: _fields(resource or Range(arena, 0, round_up(slot.min_size, WORD_BYTES)), textures)
        for slot, resource in zip(compiled.slots, resources, strict=True)
    }
    groups, handles = [], []
    for number, layout in enumerate(compiled.layouts):
        slots = sorted((slot for slot in filled if slot.group == number), key=lambda slot: slot.binding or 0)
        handles.append(device.bind_group(layout, [(slot.binding, *filled[slot]) for slot in slots]))
        dynamic = [by_value.index(slot) if slot in by_value else None for slot in slots if slot.takes_value]
        groups.append(Group(number, handles[-1].raw, tuple(dynamic)))
    immediate = next((index for index, slot in enumerate(by_value) if slot.group is None), None)
    return Bound(compiled, tuple(groups), immediate, handles, by_value)


def _fields(resource: Range | TextureView | SamplerState, textures: Textures) -> tuple[Any, ...]:
    """Of an entry in a bind group."""
    if isinstance(resource, Range):
        return resource.handle.raw, resource.offset, resource.size
    if isinstance(resource, SamplerState):
        return native.NULL, 0, 0, textures.sampler(resource).raw
    return native.NULL, 0, 0, native.NULL, textures.view(resource).raw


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
