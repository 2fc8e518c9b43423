"""The stand-in's textures, samplers and blit encoder."""

import copy
import itertools
import math
import re
import struct
from functools import partial

from tests.backends.metal.rules import require, require_unsigned

_FIRST_PIXEL_FORMAT = {"R8": 10, "R16": 20, "RG8": 30, "R32": 50, "RG16": 60, "RGBA8": 70, "RG32": 100}
_FIRST_PIXEL_FORMAT |= {"RGBA16": 110, "RGBA32": 120}
_ENCODINGS = {"Unorm": (0, 8, 16), "Snorm": (2, 8, 16), "Uint": (3, 8, 16, 32), "Sint": (4, 8, 16, 32)}
_ENCODINGS["Float"] = (5, 16, 32)
PIXEL_FORMATS = {
    **{
        layout + encoding: first + step
        for layout, first in _FIRST_PIXEL_FORMAT.items()
        for encoding, (step, *widths) in _ENCODINGS.items()
        if int(layout.lstrip("RGBA")) in widths
    },
    "RGBA8Unorm_sRGB": 71,
    "BGRA8Unorm_sRGB": 81,
    "BGRA8Unorm": 80,
    "RGB10A2Unorm": 90,
    "RGB10A2Uint": 91,
    "RG11B10Float": 92,
    "Depth16Unorm": 250,
    "Depth32Float": 252,
}
TYPES = {"1D": 0, "2D": 2, "2DArray": 3, "Cube": 5, "CubeArray": 6, "3D": 7}
_COMPARISONS = ("Never", "Less", "Equal", "LessEqual", "Greater", "NotEqual", "GreaterEqual", "Always")
READ, WRITE, PRIVATE = 1, 2, 2
CONSTANTS = {
    **{f"MTLPixelFormat{name}": number for name, number in PIXEL_FORMATS.items()},
    **{f"MTLTextureType{name}": number for name, number in TYPES.items()},
    **{f"MTLCompareFunction{name}": number for number, name in enumerate(_COMPARISONS)},
    "MTLTextureUsageShaderRead": READ,
    "MTLTextureUsageShaderWrite": WRITE,
    "MTLStorageModePrivate": PRIVATE,
    "MTLSamplerMinMagFilterNearest": 0,
    "MTLSamplerMinMagFilterLinear": 1,
    "MTLSamplerMipFilterNearest": 1,
    "MTLSamplerMipFilterLinear": 2,
    "MTLSamplerAddressModeClampToEdge": 0,
    "MTLSamplerAddressModeRepeat": 2,
    "MTLSamplerAddressModeMirrorRepeat": 3,
}
_TYPE_NAMES = {number: name for name, number in TYPES.items()}
_FORMAT_NAMES = {number: name for name, number in PIXEL_FORMATS.items()}
_READ_WRITE = re.compile(r"(R|RGBA)(8Unorm|\d+(Uint|Sint|Float))")  # as on tier 2


class Descriptor:
    """Metal's defaults, and a setter for each."""

    _defaults: dict

    def __init__(self):
        self._values = dict(self._defaults)

    def __init_subclass__(cls):
        def setter(name):
            def set_value(self, value):
                require_unsigned(value)
                self._values[name] = value

            return set_value

        for name in cls._defaults:
            setattr(cls, f"set{name}_", setter(name))

    @classmethod
    def alloc(cls):
        return cls()

    def init(self):
        return self


class TextureDescriptor(Descriptor):
    _defaults = {"TextureType": 2, "PixelFormat": 70, "StorageMode": 1, "Usage": READ}  # noqa: RUF012
    _defaults |= dict.fromkeys(["Width", "Height", "Depth", "ArrayLength", "MipmapLevelCount"], 1)


class SamplerDescriptor(Descriptor):
    # In the order of cpu::SamplerInfo.
    _defaults = dict.fromkeys(
        [
            "MagFilter",
            "MinFilter",
            "MipFilter",
            "SAddressMode",
            "TAddressMode",
            "RAddressMode",
            "CompareFunction",
        ],
        0,
    )


class Texture:
    def __init__(self, descriptor):
        given = descriptor._values
        self._type, self._format = _TYPE_NAMES[given["TextureType"]], _FORMAT_NAMES[given["PixelFormat"]]
        self._usage, count = given["Usage"], given["MipmapLevelCount"]
        width, height, depth, length = (given[name] for name in ("Width", "Height", "Depth", "ArrayLength"))
        require(depth == 1 or self._type == "3D", "only a 3D texture has depth")
        require(length == 1 or "Array" in self._type, "only an array has a length")
        require((height, count) == (1, 1) or self._type != "1D", "a 1D texture has one row and one level")
        require(width == height or "Cube" not in self._type, "a cube's faces are square")
        require(given["StorageMode"] == PRIVATE, "only private storage suits every format on every Mac")
        require(not self._usage & WRITE or not re.search("Depth|sRGB", self._format), "it cannot be written")
        self._slices = length * (6 if "Cube" in self._type else 1)
        groups = re.findall(r"([RGBA]+)(\d+)", self._format.replace("Depth", "R"))
        self._bits = [int(bits) for channels, bits in groups for _ in channels]
        sizes = [[max(side >> level, 1) for side in (width, height, depth)] for level in range(count)]
        sizes = [(x, y, z * self._slices) for x, y, z in sizes]
        *starts, total = itertools.accumulate(
            (math.prod(size) * sum(self._bits) // 8 for size in sizes), initial=0
        )
        self._levels = list(zip(sizes, starts, strict=True))
        self._bytes = bytearray(b"\xa5" * total)

    def newTextureViewWithPixelFormat_textureType_levels_slices_(self, pixel_format, kind, levels, slices):
        require_unsigned(*levels, *slices)
        require(_FORMAT_NAMES[pixel_format] == self._format, "another format needs the usage PixelFormatView")
        require(levels[1] > 0 and sum(levels) <= len(self._levels), "there are no such levels")
        require(slices == (0, self._slices), "the stand-in has only views of all slices")
        view = copy.copy(self)
        view._type, view._levels = _TYPE_NAMES[kind], self._levels[levels[0] : sum(levels)]
        require(view._type == self._type or (view._type == "2DArray" and "Cube" in self._type), "a bad view")
        return view

    def _as_argument(self, type_):
        """The bytes of a cpu::TextureInfo, if it suits a parameter of this type."""
        name, scalar, access = re.fullmatch(r"metal::(\w+)<(\w+), metal::access::(\w+)>", type_).groups()
        require(re.sub("texture|depth|_", "", name) == self._type.lower(), f"{self._type} is no {name}")
        require("depth" not in name or "Depth" in self._format, f"{self._format} is no depth format")
        kind = {"Uint": "uint", "Sint": "int"}.get(self._format[-4:], "float")
        require(scalar == kind, f"{self._format} cannot be read as {scalar}")
        needed = {"write": WRITE, "read_write": READ | WRITE}.get(access, READ)
        require(self._usage & needed == needed, f"its usage does not allow `{access}`")
        require(
            access != "read_write" or _READ_WRITE.fullmatch(self._format), "it cannot be read and written"
        )
        endings = ("Unorm", "Snorm", "Uint", "Sint", "Float", "B10Float", "sRGB")
        encoding = max(number for number, ending in enumerate(endings) if self._format.endswith(ending))
        words = [encoding, self._format.startswith("BGRA"), *(*self._bits, 0, 0, 0)[:4], len(self._levels)]
        words += [word for size, start in self._levels for word in (*size, start)]
        return bytearray(struct.pack(f"{len(words)}I", *words))


class SamplerState:
    def __init__(self, descriptor):
        self._bytes = bytearray(struct.pack("7I", *descriptor._values.values()))


class BlitEncoder:
    def __init__(self, commands):
        self._commands = commands

    def copyFromBuffer_sourceOffset_sourceBytesPerRow_sourceBytesPerImage_sourceSize_toTexture_destinationSlice_destinationLevel_destinationOrigin_(  # noqa: E501
        self, buffer, offset, row_bytes, image_bytes, size, texture, index, level, origin
    ):
        self._copy(
            buffer, offset, row_bytes, image_bytes, size, texture, index, level, origin, to_texture=True
        )

    def copyFromTexture_sourceSlice_sourceLevel_sourceOrigin_sourceSize_toBuffer_destinationOffset_destinationBytesPerRow_destinationBytesPerImage_(  # noqa: E501
        self, texture, index, level, origin, size, buffer, offset, row_bytes, image_bytes
    ):
        self._copy(
            buffer, offset, row_bytes, image_bytes, size, texture, index, level, origin, to_texture=False
        )

    def endEncoding(self):
        require(self._commands._encoding, "the encoder has ended")
        self._commands._encoding = False

    def _copy(self, buffer, offset, row_bytes, image_bytes, size, texture, index, level, origin, to_texture):
        require(self._commands._encoding, "the encoder has ended")
        require_unsigned(offset, row_bytes, image_bytes, index, level, *size)
        (width, height, depth), start = texture._levels[level]
        whole = width, height, depth // texture._slices
        require((origin, size) == ((0, 0, 0), whole) and index < texture._slices, "it is not one whole slice")
        length = width * sum(texture._bits) // 8
        require(row_bytes >= length and (image_bytes >= height * row_bytes or size[2] == 1), "rows overlap")
        for z, y in itertools.product(range(size[2]), range(height)):
            in_buffer = offset + z * image_bytes + y * row_bytes
            require(in_buffer + length <= len(buffer._bytes), "the copy runs past the end of the buffer")
            ends = (texture._bytes, start + ((index + z) * height + y) * length), (buffer._bytes, in_buffer)
            self._commands._copies.append(partial(_move, length, *ends[:: 1 if to_texture else -1]))


def _move(length, target, source):
    target[0][target[1] : target[1] + length] = source[0][source[1] : source[1] + length]
