"""A texture among the arguments of a rehearsal."""

from __future__ import annotations

import numpy as np

from metalwgsl.host.conversion import HostArray
from metalwgsl.kernel.textures.arrays import copy_if_alike
from metalwgsl.kernel.textures.texture import Texture
from metalwgsl.runtime.textures.levels import levels_of
from metalwgsl.wgsl.semantics.values import DTYPES

POISON_BYTE = 0x5A


def reset_texture(bound: Texture, original: Texture, poisoned: bool) -> None:
    """Only the first level can have been written."""
    target = levels_of(bound)
    if poisoned:
        dtype = target.shape.format.dtype
        target.write(np.full(target.padded_shape, np.full(dtype.itemsize, POISON_BYTE, np.uint8).view(dtype)))
    else:
        copy_if_alike(levels_of(original), target.level(0))


def texel_values(texture: Texture) -> HostArray:
    return texture.numpy(DTYPES[levels_of(texture).shape.format.scalar])
