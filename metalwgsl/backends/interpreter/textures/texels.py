"""A texture's texels in one array, level after level, and a kernel's view of them."""

from __future__ import annotations

import math

import numpy as np

from metalwgsl.backends.interpreter.memory import VariableMemory
from metalwgsl.host.texels import decode
from metalwgsl.runtime.textures.shapes import TextureShape, TextureView
from metalwgsl.wgsl.semantics.values import Lanes
from metalwgsl.wgsl.types import U32

# The race detector sees each texel as one word.
TEXEL_LOCATION_BYTES = 4


class Texels:
    """What the driver allocates. `contents` has a row for each texel, and is None once it is freed."""

    def __init__(self, shape: TextureShape) -> None:
        self.shape = shape
        self.sizes = np.array([shape.level_size(level) for level in range(shape.levels)])
        self.starts = np.cumsum([0, *self.sizes.prod(1)])
        words = 1 if shape.format.packed else shape.format.channels
        self.contents: Lanes | None = np.zeros((self.starts[-1], words), shape.format.dtype)

    def level_bytes(self, level: int) -> Lanes:
        """A row for each row of texels."""
        assert self.contents is not None
        rows = math.prod(self.sizes[level, 1:])
        return self.contents[self.starts[level] : self.starts[level + 1]].reshape(rows, -1).view(np.uint8)


class BoundTexture(VariableMemory):
    """The value of a texture variable. Its memory holds no bytes, only the history of accesses."""

    def __init__(self, name: str, view: TextureView, contents: Lanes) -> None:
        super().__init__(name, "texture", U32, np.empty(0, np.uint8), None)
        texels: Texels = view.handle
        self.contents = contents
        self.format = texels.shape.format
        self.dimension = view.dimension
        self.levels = view.levels
        self.sizes = texels.sizes[view.first : view.first + view.levels].T  # (axis, level)
        self._starts = texels.starts[view.first : view.first + view.levels]

    def rows(self, level: Lanes, x: Lanes, y: Lanes, z: Lanes) -> Lanes:
        """Where texels are in `contents`. They must be in range."""
        width, height, _ = self.sizes[:, level]
        return self._starts[level] + (z * height + y) * width + x  # type: ignore[no-any-return]

    def fetch(self, rows: Lanes) -> Lanes:
        """Four channels for each lane, with 0, 0 and 1 for those that the format lacks."""
        values = decode(self.contents[rows], self.format)
        texels = np.zeros((4, len(rows)), values.dtype)
        texels[3], texels[: self.format.channels] = 1, values.T
        return texels

    def path(self, offset: int) -> tuple[str, int | None]:
        """Only storage textures can race, and they have one level."""
        width, height, _ = self.sizes[:, 0].tolist()
        row, x = divmod(offset // TEXEL_LOCATION_BYTES - int(self._starts[0]), width)
        axes = {"1d": 1, "2d": 2}.get(self.dimension, 3)
        return f"{self.name}({', '.join(map(str, (x, *divmod(row, height)[::-1])[:axes]))})", x
