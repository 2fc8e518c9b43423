"""Plain descriptions of textures and samplers, which drivers are handed."""

from __future__ import annotations

from typing import Any, NamedTuple

from metalwgsl.runtime.grid import Grid
from metalwgsl.wgsl.layout import round_up
from metalwgsl.wgsl.texels import TexelFormat

# WebGPU copies between a buffer and a texture in rows of a multiple of this.
ROW_ALIGNMENT_BYTES = 256
CUBE_FACES = 6
# How many numbers give the size of each kind of texture.
SIZE_AXES = {"1d": 1, "2d": 2, "2d-array": 3, "3d": 3, "cube": 3, "cube-array": 3}


class TextureShape(NamedTuple):
    format: TexelFormat
    dimension: str
    size: Grid  # the width, the height, and the depth or the number of layers
    levels: int

    @property
    def sides(self) -> tuple[int, ...]:
        """Its size as a user writes it."""
        return self.size[: SIZE_AXES[self.dimension]]

    def level_size(self, level: int) -> Grid:
        width, height, depth = self.size
        halved_depth = max(depth >> level, 1) if self.dimension == "3d" else depth
        return max(width >> level, 1), max(height >> level, 1), halved_depth

    def row_bytes(self, level: int) -> int:
        """From one row to the next in the buffer of a copy."""
        return round_up(self.level_size(level)[0] * self.format.nbytes, ROW_ALIGNMENT_BYTES)

    def copy_bytes(self, level: int) -> int:
        _, height, depth = self.level_size(level)
        return self.row_bytes(level) * height * depth

    @property
    def nbytes(self) -> int:
        """About what it takes on a device."""
        return sum(map(self.copy_bytes, range(self.levels)))


class TextureView(NamedTuple):
    """The mip levels of a texture that fill a slot."""

    handle: Any
    dimension: str
    first: int
    levels: int


class TexelCopy(NamedTuple):
    """One whole mip level to or from the start of a buffer, whose rows are `TextureShape.row_bytes` apart."""

    texture: Any
    level: int
    buffer: Any
    to_texture: bool


class SamplerState(NamedTuple):
    magnify: str  # "nearest" or "linear", as are the next two
    minify: str
    mipmap: str
    address: tuple[str, str, str]  # "clamp-to-edge", "repeat" or "mirror-repeat", for each axis
    compare: str | None

    @property
    def filters(self) -> bool:
        return "linear" in (self.magnify, self.minify, self.mipmap)
