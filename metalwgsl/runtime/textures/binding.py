"""Whether textures and samplers suit a kernel's bindings, and the resources that fill its slots."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from metalwgsl.errors import CompileError, UnsupportedError
from metalwgsl.runtime.binding_checks import binding_error
from metalwgsl.runtime.capabilities import Limits
from metalwgsl.runtime.commands import Block
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.grid import Grid
from metalwgsl.runtime.textures.levels import DeviceTexture, Levels, levels_of
from metalwgsl.runtime.textures.sampler import Sampler, state_of
from metalwgsl.runtime.textures.shapes import SamplerState, TextureView
from metalwgsl.wgsl.info import Binding, KernelInfo
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.reflect.texture_uses import texture_uses
from metalwgsl.wgsl.texels import FORMATS
from metalwgsl.wgsl.types import SamplerType, TextureType

_ACCESS_WORDS = {"read": "read", "write": "write", "read_write": "both read and write"}


class Filled(NamedTuple):
    parts: dict[str, tuple[Block | None, TextureView | SamplerState]]
    filtering: frozenset[str]  # the samplers that blend texels, and the textures that they read


class TextureBindings:
    """The textures and samplers that one kernel uses on one device."""

    def __init__(self, device: Device, program: Program) -> None:
        self._device = device
        used = [binding for binding in program.info.bindings.values() if binding.used]
        self._textures = [(each, each.type) for each in used if isinstance(each.type, TextureType)]
        self._samplers = {each.name: each for each in used if isinstance(each.type, SamplerType)}
        uses = texture_uses(program.declarations) if self._samplers else []
        self._pairs = [(use.texture.name, use.sampler.name, use.function) for use in uses if use.sampler]
        for binding, type_ in self._textures:
            self._check_support(binding, type_)

    @property
    def usual_filtering(self) -> frozenset[str]:
        """`Filled.filtering` with the default samplers."""
        floats = {binding.name for binding, _ in self._textures if binding.sample_type == "f32"}
        blending = {sampler for _, sampler, function in self._pairs if "Gather" not in function}
        blending -= {sampler for texture, sampler, _ in self._pairs if texture not in floats}
        return frozenset(name for pair in self._pairs if pair[1] in blending for name in pair[:2])

    def sizes(self, arguments: Mapping[str, object]) -> dict[str, Grid]:
        """Check the textures, and give the size of each."""
        checked = [
            (binding, self._checked(binding, t, arguments[binding.name])) for binding, t in self._textures
        ]
        for (first, a), (second, b) in itertools.combinations(checked, 2):
            shared = a.memory is b.memory and a.first < b.first + b.number and b.first < a.first + a.number
            if shared and (first.writable or second.writable):
                writable = first if first.writable else second
                raise binding_error(
                    second,
                    f"and `{first.name}` are aliased: they are one texture, and `{writable.name}` is "
                    "writable. Pass two textures and swap them, or use one read_write binding.",
                )
        return {binding.name: levels.size for binding, levels in checked}

    def fill(self, arguments: Mapping[str, object]) -> Filled:
        """For arguments that `sizes` has checked."""
        states = {name: self._state(binding, arguments.get(name)) for name, binding in self._samplers.items()}
        parts: dict[str, tuple[Block | None, TextureView | SamplerState]] = {}
        filtering = set()
        for binding, type_ in self._textures:
            levels = self._checked(binding, type_, arguments[binding.name])
            block = levels.memory.live_block()
            parts[binding.name] = (
                block,
                TextureView(block.handle, type_.dimension, levels.first, levels.number),
            )
            for texture, sampler, _ in self._pairs:
                if texture == binding.name and states[sampler].filters and not states[sampler].compare:
                    self._check_filtering(binding, levels, sampler)
                    filtering |= {texture, sampler}
        return Filled(parts | {name: (None, state) for name, state in states.items()}, frozenset(filtering))

    def _check_support(self, binding: Binding, type_: TextureType) -> None:
        subject = f"{binding.file}:{binding.line}: `{binding.name}` is {type_}"
        if type_.kind not in ("sampled", "depth", "storage"):
            raise UnsupportedError(
                f"{subject}, and multisampled and external textures cannot be bound. Declare a texture_2d."
            )
        if type_.format is not None and not self._can(type_.format, type_.access):
            scalar = type_.scalar
            others = [name for name, each in FORMATS.items() if each.storable and each.scalar == scalar]
            raise UnsupportedError(
                f"{subject}, but {self._device.capabilities.adapter} cannot {_ACCESS_WORDS[type_.access]} "
                f"that format. It can: {', '.join(name for name in others if self._can(name, type_.access))}."
            )

    def _can(self, format_name: str, use: str) -> bool:
        return self._device.locked(self._device.driver.can_use_texels, FORMATS[format_name], use)

    def _checked(self, binding: Binding, type_: TextureType, argument: object) -> Levels:
        if not isinstance(argument, DeviceTexture):
            raise binding_error(binding, f"is {type_}, but got {type(argument).__name__}. Pass a mw.Texture.")
        levels = levels_of(argument)
        format_, dimension = levels.shape.format, levels.shape.dimension
        if levels.memory.device is not self._device:
            raise binding_error(
                binding,
                f"got a texture on {levels.memory.device!r}, but the kernel runs on {self._device!r}. "
                "Copy it across through NumPy, or run the kernel where the data is.",
            )
        if levels.memory.block is None:
            raise binding_error(binding, "got a texture that was released. Create a new one.")
        # A kernel can write a cube's faces only as the layers of an array.
        if dimension != type_.dimension and not (
            dimension.startswith("cube") and type_.dimension == "2d-array"
        ):
            problem = f'is {dimension}. Make it with dimension="{type_.dimension}"'
        elif type_.format not in (None, format_.name):
            problem = f'is {format_}. Make it with format="{type_.format}"'
        elif type_.kind == "depth" and not format_.depth:
            problem = f'is {format_}. Make it with format="depth32float" or "depth16unorm"'
        elif type_.scalar != format_.scalar:
            problem = f"is {format_}, which a shader reads as {format_.scalar}. Make it in another format"
        else:
            return levels if type_.format is None else levels.level(0)
        raise binding_error(
            binding, f'is {type_}, but its texture {problem}, or with kernel.texture("{binding.name}", ...).'
        )

    def _state(self, binding: Binding, argument: object) -> SamplerState:
        assert isinstance(binding.type, SamplerType)
        example = (
            'mw.Sampler(compare="less")' if binding.type.comparison else "mw.Sampler() with no `compare`"
        )
        if argument is not None and not isinstance(argument, Sampler):
            raise binding_error(
                binding, f"is a {binding.type}, but got {type(argument).__name__}. Pass {example}."
            )
        state = state_of(argument or Sampler())
        if binding.type.comparison != (state.compare is not None):
            raise binding_error(binding, f"is a {binding.type}, but got {argument!r}. Pass {example}.")
        # textureGather takes no notice of filters, and is the one way to sample a texture of integers.
        if all("Gather" in function for _, sampler, function in self._pairs if sampler == binding.name):
            return state._replace(magnify="nearest", minify="nearest", mipmap="nearest")
        return state

    def _check_filtering(self, binding: Binding, levels: Levels, sampler: str) -> None:
        format_ = levels.shape.format
        floats = format_.scalar.name == "f32" and not format_.depth
        if not floats or not self._can(format_.name, "filter"):
            who = f"{self._device.capabilities.adapter} cannot" if floats else "WebGPU does not"
            other = ", or use a float16 texture" if floats else ""
            raise binding_error(
                binding,
                f"is read with the linear sampler `{sampler}`, but {who} filter {format_}. "
                f'Pass {sampler}=mw.Sampler(filter="nearest"){other}.',
            )


def count_errors(info: KernelInfo, limits: Limits, owner: str) -> Iterator[CompileError]:
    """One error for each kind of texture or sampler that the kernel has too many of."""
    left = {
        "samplers": limits.max_samplers,
        "storage textures": limits.max_storage_textures,
        "sampled textures": limits.max_sampled_textures,
    }
    most = dict(left)
    for binding in info.bindings.values():
        if binding.used and binding.space == "handle":
            kind = (
                "storage textures"
                if binding.format
                else "sampled textures"
                if binding.dimension
                else "samplers"
            )
            left[kind] -= 1
            if left[kind] == -1:
                message = (
                    f"`{binding.name}` is over {owner} limit of {most[kind]} {kind}. Use fewer, or layers."
                )
                yield CompileError(f"{binding.file}:{binding.line}: {message}", binding.file, binding.line)
