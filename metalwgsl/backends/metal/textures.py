"""Textures and samplers on Metal: their descriptors, views, and copies through a blit encoder."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from metalwgsl.backends.metal.device import MetalDevice
from metalwgsl.errors import AllocationError
from metalwgsl.runtime.textures.shapes import CUBE_FACES, SamplerState, TexelCopy, TextureShape, TextureView
from metalwgsl.wgsl.texels import TexelFormat

TYPES = {"1d": "1D", "2d": "2D", "2d-array": "2DArray", "3d": "3D", "cube": "Cube", "cube-array": "CubeArray"}
_ODD_FORMATS = {
    "rg11b10ufloat": "RG11B10Float",
    "rgba8unorm-srgb": "RGBA8Unorm_sRGB",
    "bgra8unorm-srgb": "BGRA8Unorm_sRGB",
}
# The formats that one kernel can both read and write, by the device's tier.
_READ_WRITE = ("", "r32.*", "(r|rgba)(8unorm|[0-9]+(uint|sint|float))")
ORIGIN = (0, 0, 0)


@dataclass(eq=False)
class Image:
    texture: Any  # an MTLTexture in private storage, or None once it is freed
    shape: TextureShape
    views: dict[tuple[str, int, int], Any] = field(default_factory=dict)


class Textures:
    def __init__(self, device: MetalDevice) -> None:
        self._device = device
        self._samplers: dict[SamplerState, Any] = {}

    def can_use(self, format_: TexelFormat, use: str) -> bool:
        native = self._device.native
        if use == "read_write":
            return bool(re.fullmatch(_READ_WRITE[min(native.readWriteTextureSupport(), 2)], format_.name))
        return use != "filter" or format_.bits[0] < 32 or bool(native.supports32BitFloatFiltering())

    def create(self, shape: TextureShape) -> Image:
        metal, (width, height, depth) = self._device.metal, shape.size
        layers = {"2d-array": depth, "cube-array": depth // CUBE_FACES}.get(shape.dimension, 1)
        writing = metal.MTLTextureUsageShaderWrite if shape.format.storable else 0
        with self._device.objc.autorelease_pool():
            descriptor = metal.MTLTextureDescriptor.alloc().init()
            descriptor.setTextureType_(getattr(metal, f"MTLTextureType{TYPES[shape.dimension]}"))
            descriptor.setPixelFormat_(_pixel_format(metal, shape.format))
            descriptor.setWidth_(width)
            descriptor.setHeight_(height)
            descriptor.setDepth_(depth if shape.dimension == "3d" else 1)
            descriptor.setArrayLength_(layers)
            descriptor.setMipmapLevelCount_(shape.levels)
            descriptor.setStorageMode_(metal.MTLStorageModePrivate)
            descriptor.setUsage_(metal.MTLTextureUsageShaderRead | writing)
            texture = self._device.native.newTextureWithDescriptor_(descriptor)
        if texture is None:
            raise AllocationError(f"{self._device.name} has no room for a texture of size {shape.size}.")
        return Image(texture, shape)

    def prepare(self, view: TextureView) -> TextureView:
        """Put an MTLTexture for `view` among its image's views, where it lasts until the image is freed."""
        metal, image = self._device.metal, view.handle
        if view[1:] not in image.views:
            slices = 1 if image.shape.dimension == "3d" else image.shape.size[2]
            image.views[view[1:]] = image.texture.newTextureViewWithPixelFormat_textureType_levels_slices_(
                _pixel_format(metal, image.shape.format),
                getattr(metal, f"MTLTextureType{TYPES[view.dimension]}"),
                (view.first, view.levels),
                (0, slices),
            )
        return view

    def sampler(self, state: SamplerState) -> Any:
        if state not in self._samplers:
            metal = self._device.metal

            def constant(kind: str, name: str) -> Any:
                return getattr(metal, f"MTL{kind}{name.title().replace('-', '')}")

            s, t, r = (constant("SamplerAddressMode", mode) for mode in state.address)
            with self._device.objc.autorelease_pool():
                descriptor = metal.MTLSamplerDescriptor.alloc().init()
                descriptor.setMagFilter_(constant("SamplerMinMagFilter", state.magnify))
                descriptor.setMinFilter_(constant("SamplerMinMagFilter", state.minify))
                descriptor.setMipFilter_(constant("SamplerMipFilter", state.mipmap))
                descriptor.setSAddressMode_(s)
                descriptor.setTAddressMode_(t)
                descriptor.setRAddressMode_(r)
                descriptor.setCompareFunction_(constant("CompareFunction", state.compare or "never"))
                self._samplers[state] = self._device.native.newSamplerStateWithDescriptor_(descriptor)
        return self._samplers[state]


def encode_copy(copy: TexelCopy, encoder: Any, submission: int) -> None:
    """Metal copies a volume at once, and layers or faces one by one."""
    texture, buffer, level, shape = copy.texture.texture, copy.buffer.buffer, copy.level, copy.texture.shape
    width, height, depth = shape.level_size(level)
    size = width, height, depth if shape.dimension == "3d" else 1
    row_bytes = shape.row_bytes(level)
    copy.buffer.last_use = submission
    for layer in range(depth // size[2]):
        rows = buffer, layer * height * row_bytes, row_bytes, height * row_bytes if size[2] > 1 else 0
        if copy.to_texture:
            encoder.copyFromBuffer_sourceOffset_sourceBytesPerRow_sourceBytesPerImage_sourceSize_toTexture_destinationSlice_destinationLevel_destinationOrigin_(
                *rows, size, texture, layer, level, ORIGIN
            )
        else:
            encoder.copyFromTexture_sourceSlice_sourceLevel_sourceOrigin_sourceSize_toBuffer_destinationOffset_destinationBytesPerRow_destinationBytesPerImage_(
                texture, layer, level, ORIGIN, size, *rows
            )


def _pixel_format(metal: Any, format_: TexelFormat) -> Any:
    layout = format_.name.removesuffix(format_.encoding)
    usual = (layout.title() if format_.depth else layout.upper()) + format_.encoding.title()
    return getattr(metal, f"MTLPixelFormat{_ODD_FORMATS.get(format_.name, usual)}")
