"""Textures and samplers on wgpu: what the adapter can do with each format, views, and copies."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import wgpu

from metalwgsl.backends.wgpu import native
from metalwgsl.errors import AllocationError, UnsupportedError
from metalwgsl.runtime.driver import Slot
from metalwgsl.runtime.textures.shapes import CUBE_FACES, SamplerState, TexelCopy, TextureShape, TextureView
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.texels import TexelFormat
from metalwgsl.wgsl.types import SamplerType, TextureType

USAGE = wgpu.TextureUsage
ACCESS = {"read": "read-only", "write": "write-only", "read_write": "read-write"}
_LEAVE_OPENGL = "Use a Vulkan adapter (`metalwgsl devices` lists them), or the interpreter."

# WebGPU allows no copy into depth32float. It is copied into an r32float twin, and drawn from there.
_DRAW_DEPTH = """
@group(0) @binding(0) var depths: texture_2d<f32>;
@vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1u) * 4.0 - 1.0, f32(i >> 1u) * 4.0 - 1.0, 0.0, 1.0);
}
@fragment fn depth(@builtin(position) at: vec4f) -> @builtin(frag_depth) f32 {
    return textureLoad(depths, vec2u(at.xy), 0).r;
}
"""


@dataclass(eq=False)
class Image:
    public: Any  # a wgpu.GPUTexture
    shape: TextureShape
    views: dict[tuple[str, int, int], native.Handle] = field(default_factory=dict)


class Textures:
    def __init__(self, device: native.NativeDevice, api: str) -> None:
        self._device = device
        self._opengl = api.startswith("OpenGL")
        self._abilities: dict[tuple[TexelFormat, str], bool] = {}
        self._samplers: dict[SamplerState, native.Handle] = {}
        self._depth_pipeline: Any = None

    def can_use(self, format_: TexelFormat, use: str) -> bool:
        """wgpu-py does not say what a format can do, so this binds one texel of it and sees."""
        if (format_, use) not in self._abilities:
            public = self._device.public
            if use in ACCESS:
                usage, entry = USAGE.STORAGE_BINDING, _storage_entry(format_.name, use, "2d")
            else:
                usage, entry = (
                    USAGE.TEXTURE_BINDING,
                    _sampled_entry(format_.scalar.name, use == "filter", "2d"),
                )
            try:
                texture = public.create_texture(size=(1, 1, 1), format=format_.name, usage=usage)
                entries = [{"binding": 0, "visibility": wgpu.ShaderStage.COMPUTE, **entry}]
                layout = public.create_bind_group_layout(entries=entries)
                public.create_bind_group(
                    layout=layout, entries=[{"binding": 0, "resource": texture.create_view()}]
                )
                self._abilities[format_, use] = True
            except wgpu.GPUError as error:
                if native.is_loss(error):
                    raise
                self._abilities[format_, use] = False
        return self._abilities[format_, use]

    def problem(self, shape: TextureShape) -> str | None:
        if not self.can_use(shape.format, "sample"):
            return f"has no textures of the format {shape.format}. Use a float format."
        if not self._opengl:
            return None
        # wgpu reads negative texels back as zero, cannot copy depths, and neither fills a 1-D texture nor
        # filters across a cube's edges. It guesses a texture's kind from its size, and a view of a later
        # level reads nothing.
        width, height, layers = shape.size
        if shape.format.depth or shape.format.encoding == "snorm":
            return f"gets textures of the format {shape.format} wrong. {_LEAVE_OPENGL}"
        if shape.levels > 1:
            return f"gets views of mip levels wrong. {_LEAVE_OPENGL}"
        misjudged = layers == 1 or (width == height and layers % CUBE_FACES == 0)
        if shape.dimension not in ("2d", "3d") and (shape.dimension != "2d-array" or misjudged):
            return f"gets a {shape.dimension} texture of size {shape.sides} wrong. {_LEAVE_OPENGL}"
        return None

    def create(self, shape: TextureShape) -> Image:
        format_ = shape.format
        usage = USAGE.TEXTURE_BINDING | USAGE.COPY_SRC | USAGE.COPY_DST
        if format_.depth:
            usage |= USAGE.RENDER_ATTACHMENT
        elif format_.storable and any(self.can_use(format_, access) for access in ("write", "read")):
            usage |= USAGE.STORAGE_BINDING
        dimension = shape.dimension if shape.dimension in ("1d", "3d") else "2d"
        try:
            public = self._device.public.create_texture(
                size=shape.size,
                mip_level_count=shape.levels,
                dimension=dimension,
                format=format_.name,
                usage=usage,
            )
        except wgpu.GPUError as error:
            if native.is_loss(error):
                raise
            raise AllocationError(f"Cannot make a {format_} texture of size {shape.sides}: {error}") from None
        return Image(public, shape)

    def view(self, view: TextureView) -> native.Handle:
        image, dimension, first, levels = view
        views: dict[tuple[str, int, int], native.Handle] = image.views
        if view[1:] not in views:
            public = image.public.create_view(
                dimension=dimension, base_mip_level=first, mip_level_count=levels
            )
            views[view[1:]] = self._device.adopt(public)
        return views[view[1:]]

    def sampler(self, state: SamplerState) -> native.Handle:
        if state not in self._samplers:
            modes = {f"address_mode_{axis}": mode for axis, mode in zip("uvw", state.address, strict=True)}
            filters = {"mag_filter": state.magnify, "min_filter": state.minify, "mipmap_filter": state.mipmap}
            public = self._device.public.create_sampler(**modes, **filters, compare=state.compare)
            self._samplers[state] = self._device.adopt(public)
        return self._samplers[state]

    def copying(self, copy: TexelCopy) -> Callable[[Any], None]:
        """What records the copy into an encoder."""
        image, level = copy.texture, copy.level
        size, row_bytes = image.shape.level_size(level), image.shape.row_bytes(level)
        if not (copy.to_texture and image.shape.format.name == "depth32float"):
            texels = native.Texels(image.public, level, size, copy.buffer, 0, row_bytes)
            return lambda encoder: native.copy_texels(encoder, texels, copy.to_texture)
        public, (width, height, layers) = self._device.public, size
        twin = public.create_texture(
            size=(width, height, 1), format="r32float", usage="COPY_DST|TEXTURE_BINDING"
        )
        pipeline = self._depth_pipeline = self._depth_pipeline or self._new_depth_pipeline()
        entries = [{"binding": 0, "resource": twin.create_view()}]
        group = public.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)

        def draw(encoder: Any) -> None:
            for layer in range(layers):
                offset = layer * height * row_bytes
                native.copy_texels(
                    encoder, native.Texels(twin, 0, twin.size, copy.buffer, offset, row_bytes), True
                )
                target = image.public.create_view(
                    dimension="2d",
                    base_mip_level=level,
                    mip_level_count=1,
                    base_array_layer=layer,
                    array_layer_count=1,
                )
                native.draw_depth(encoder, target, pipeline, group)

        return draw

    def _new_depth_pipeline(self) -> Any:
        public = self._device.public
        module = public.create_shader_module(code=_DRAW_DEPTH)
        entry = {"binding": 0, "visibility": wgpu.ShaderStage.FRAGMENT, **_sampled_entry("f32", False, "2d")}
        layout = public.create_bind_group_layout(entries=[entry])
        return public.create_render_pipeline(
            layout=public.create_pipeline_layout(bind_group_layouts=[layout]),
            vertex={"module": module, "entry_point": "corner"},
            fragment={"module": module, "entry_point": "depth", "targets": []},
            depth_stencil={"format": "depth32float", "depth_write_enabled": True, "depth_compare": "always"},
        )


def refuse_what_opengl_gets_wrong(program: Program, adapter: str) -> None:
    """wgpu binds only the first slice of a storage texture there."""
    for binding in program.info.bindings.values():
        if binding.used and binding.format and binding.dimension != "2d":
            raise UnsupportedError(
                f"{binding.file}:{binding.line}: `{binding.name}` is {binding.type}, which {adapter} gets "
                f"wrong on OpenGL. {_LEAVE_OPENGL}"
            )


def layout_entry(slot: Slot) -> dict[str, Any]:
    type_ = slot.handle_type
    if isinstance(type_, SamplerType):
        kind = "comparison" if type_.comparison else "filtering" if slot.filtering else "non-filtering"
        return {"sampler": {"type": kind}}
    assert isinstance(type_, TextureType)
    if type_.format is not None:
        return _storage_entry(type_.format, type_.access, type_.dimension)
    return _sampled_entry(
        "depth" if type_.kind == "depth" else type_.scalar.name, slot.filtering, type_.dimension
    )


def _storage_entry(format_name: str, access: str, dimension: str) -> dict[str, Any]:
    return {"storage_texture": {"access": ACCESS[access], "format": format_name, "view_dimension": dimension}}


def _sampled_entry(sample_type: str, filtering: bool, dimension: str) -> dict[str, Any]:
    kinds = {
        "f32": "float" if filtering else "unfilterable-float",
        "u32": "uint",
        "i32": "sint",
        "depth": "depth",
    }
    return {"texture": {"sample_type": kinds[sample_type], "view_dimension": dimension}}
