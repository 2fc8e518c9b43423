"""Compiled shaders, their arguments, and the calls that put a launch in a compute encoder."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from metalwgsl.backends.metal.device import MetalDevice
from metalwgsl.backends.metal.textures import Textures
from metalwgsl.errors import CompileError
from metalwgsl.host.conversion import HostArray
from metalwgsl.msl.translation import Translation, translate_program
from metalwgsl.runtime.backlog import Entry
from metalwgsl.runtime.driver import Range, Resource, Shader
from metalwgsl.runtime.textures.shapes import TextureView
from metalwgsl.runtime.values import pack_words
from metalwgsl.wgsl.layout import round_up
from metalwgsl.wgsl.lower import Target

# MSL pads a three-component vector to this, and Metal checks an argument's length against MSL's size.
VALUE_ALIGNMENT = 16


@dataclass(eq=False, slots=True)
class Allocation:
    buffer: Any  # an MTLBuffer in shared storage, or None once it is freed
    contents: HostArray
    last_use: int = 0  # the number of the last submission that binds it


@dataclass(eq=False, frozen=True)
class CompiledShader:
    state: Any
    translation: Translation
    names: tuple[str, ...]  # for each of the shader's slots


@dataclass(eq=False, frozen=True)
class BoundShader:
    compiled: CompiledShader
    buffers: tuple[tuple[Allocation, int, int], ...]  # each with its offset and its index
    value_indices: tuple[int | None, ...]  # None for a value that the function does not take
    sizes: bytes
    textures: tuple[tuple[TextureView, int], ...]  # each with its index, as are the samplers
    samplers: tuple[tuple[Any, int], ...]


def compile_shader(device: MetalDevice, shader: Shader) -> CompiledShader:
    program = shader.program
    # Lowering shares the clearing of workgroup memory among all threads, where naga leaves it to one.
    translation = translate_program(
        program,
        shader.lowered(Target("msl")),
        bounds_checks=not shader.trusted,
        clear_threadgroup_memory=False,
    )
    try:
        state = device.build(translation.source, translation.function_name, translation.language_version)
    except CompileError as error:
        raise program.source.error(
            program.entry.start,
            f"Metal refused the MSL for `{program.info.entry_point}`, which `metalwgsl msl` prints: {error}",
        ) from None
    wanted, allowed = math.prod(translation.workgroup_size), state.maxTotalThreadsPerThreadgroup()
    if wanted > allowed:
        raise program.source.error(
            program.entry.start,
            f"`{program.info.entry_point}` has {wanted} invocations in a workgroup, but needs so many "
            f"registers that {device.name} can run only {allowed}. Use a smaller @workgroup_size.",
        )
    hidden = next((name for name in translation.slots if name not in program.info.bindings), "")
    return CompiledShader(state, translation, tuple(slot.name or hidden for slot in shader.slots))


def bind(compiled: CompiledShader, resources: tuple[Resource, ...], maker: Textures) -> BoundShader:
    translation = compiled.translation
    buffers, value_indices, sizes, textures, samplers = [], [], {}, [], []
    for name, bound in zip(compiled.names, resources, strict=True):
        index = translation.slots.get(name)
        if bound is None:
            value_indices.append(index)
        elif isinstance(bound, Range):
            sizes[name] = bound.size
            if index is not None:
                buffers.append((bound.handle, bound.offset, index))
        elif isinstance(bound, TextureView):
            if name in translation.texture_slots:
                textures.append((maker.prepare(bound), translation.texture_slots[name]))
        elif name in translation.sampler_slots:
            samplers.append((maker.sampler(bound), translation.sampler_slots[name]))
    lengths = [sizes.get(name, 0) for name in translation.sizes]
    return BoundShader(
        compiled, tuple(buffers), tuple(value_indices), pack_words(lengths), tuple(textures), tuple(samplers)
    )


def encode(encoder: Any, entries: list[Entry], submission: int) -> None:
    """The encoder is serial, so each dispatch sees what the one before it wrote."""
    previous: BoundShader | None = None
    for launch, values in entries:
        bound: BoundShader = launch.bound
        translation = bound.compiled.translation
        if previous is None or bound.compiled is not previous.compiled:
            encoder.setComputePipelineState_(bound.compiled.state)
            _set_threadgroup_lengths(encoder, translation, previous)
        if bound is not previous:
            for allocation, offset, index in bound.buffers:
                allocation.last_use = submission
                encoder.setBuffer_offset_atIndex_(allocation.buffer, offset, index)
            for view, index in bound.textures:
                encoder.setTexture_atIndex_(view.handle.views[view[1:]], index)
            for sampler, index in bound.samplers:
                encoder.setSamplerState_atIndex_(sampler, index)
            if bound.sizes:
                encoder.setBytes_length_atIndex_(bound.sizes, len(bound.sizes), translation.sizes_slot)
        for value, value_index in zip(values, bound.value_indices, strict=True):
            if value_index is not None:
                length = round_up(len(value), VALUE_ALIGNMENT)
                encoder.setBytes_length_atIndex_(value.ljust(length, b"\0"), length, value_index)
        if launch.indirect is None:
            encoder.dispatchThreadgroups_threadsPerThreadgroup_(launch.workgroups, translation.workgroup_size)
        else:
            counts, offset = launch.indirect
            counts.last_use = submission
            encoder.dispatchThreadgroupsWithIndirectBuffer_indirectBufferOffset_threadsPerThreadgroup_(
                counts.buffer, offset, translation.workgroup_size
            )
        previous = bound


def _set_threadgroup_lengths(encoder: Any, translation: Translation, previous: BoundShader | None) -> None:
    lengths = translation.threadgroup_lengths
    # Lengths stay set in an encoder, and ones left from another shader would count against the limit.
    left_over = len(previous.compiled.translation.threadgroup_lengths) - len(lengths) if previous else 0
    for index, length in enumerate((*lengths, *[0] * left_over)):
        encoder.setThreadgroupMemoryLength_atIndex_(length, index)
