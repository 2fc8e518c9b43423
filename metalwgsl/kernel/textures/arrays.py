"""Between textures and arrays. A NumPy array crosses the bus, and a Tensor stays on its device."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from metalwgsl.host.conversion import Mismatch, as_numbers
from metalwgsl.host.texels import Array, array_dtype, format_for, from_texels, halved, to_texels
from metalwgsl.kernel.textures.rows import download, upload
from metalwgsl.runtime.buffer import DeviceArray, memory_of
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.memory import Memory
from metalwgsl.runtime.textures.levels import Levels, new_levels
from metalwgsl.runtime.textures.shapes import SIZE_AXES, TextureShape
from metalwgsl.wgsl.texels import TexelFormat

MAX_CHANNELS = 4
# NumPy sees palette indices, inks or other colour spaces in a Pillow image of these modes.
_MODES_TO_CONVERT = ("P", "PA", "CMYK", "YCbCr", "LAB", "HSV")
_AXIS_NAMES = {"1d": "width", "2d": "height, width", "3d": "depth, height, width"}


def namespace_of(array: object) -> Any:
    """NumPy, or metalwgsl for a Tensor."""
    return array.__array_namespace__() if is_tensor(array) else np  # type: ignore[attr-defined]


def is_tensor(array: object) -> bool:
    return isinstance(array, DeviceArray) and hasattr(array, "__array_namespace__")


def as_volume(data: object, dimension: str, device: Device) -> Array:
    """A view of a user's array with the axes (z, y, x, channel). Another device's Tensor is read."""
    if isinstance(data, str | os.PathLike):
        raise Mismatch('got a path. Read the picture first, as with PIL.Image.open(path).convert("RGBA").')
    if (mode := getattr(data, "mode", None)) in _MODES_TO_CONVERT:
        raise Mismatch(f'got an image of mode {mode}, whose numbers are not RGB. Pass image.convert("RGBA").')
    at_home = isinstance(data, DeviceArray) and is_tensor(data) and memory_of(data).device is device
    array: Array = data if at_home else as_numbers(data)
    axes = SIZE_AXES[dimension]
    if array.ndim == axes:
        array = array[..., None]
    elif array.ndim != axes + 1 or not 1 <= array.shape[-1] <= MAX_CHANNELS:
        names = _AXIS_NAMES.get(dimension, "layers, height, width")
        is_size = array.shape == (axes,)
        raise Mismatch(
            f"got an array of shape {array.shape}, and a {dimension} texture takes ({names}), "
            f"with or without a last axis of up to {MAX_CHANNELS} channels."
            + " For zeros of a size, give kernel.texture a tuple."
            * is_size
        )
    return array[(None,) * (3 - axes)]


def shape_for(
    volume: Array,
    dimension: str,
    format_: TexelFormat | None,
    levels: int = 1,
    sample_type: str | None = None,
) -> TextureShape:
    depth, height, width, channels = volume.shape
    chosen = format_ or format_for(volume.dtype, channels, sample_type)
    return TextureShape(chosen, dimension, (width, height, depth), levels)


def filled(device: Device, shape: TextureShape, volume: Array | None) -> Levels:
    """A new texture with these values, or with zeros."""
    levels = new_levels(device, shape)
    if volume is None:
        for level in map(levels.level, range(shape.levels)):
            level.write(np.zeros(level.padded_shape, shape.format.dtype))
    else:
        write_volume(levels, volume)
    return levels


def write_volume(levels: Levels, volume: Array) -> None:
    """Write the first level, and make the others from it."""
    format_ = levels.shape.format
    if volume.shape[:3] != levels.stored_shape[:3]:
        given, wanted = (
            each[: SIZE_AXES[levels.shape.dimension]] for each in (volume.shape[2::-1], levels.size)
        )
        raise Mismatch(f"got an array for a texture of size {given}, and this one is {wanted}.")
    xp = namespace_of(volume)
    stored = to_texels(volume, format_, xp)
    for index, level in enumerate(map(levels.level, range(levels.number))):
        if index:
            stored = halved(stored, format_, (0, 1, 2) if levels.shape.dimension == "3d" else (1, 2), xp)
        if xp is np:
            upload(level, stored)
        else:
            rows = xp.empty(level.padded_shape, dtype=format_.dtype, backend=levels.memory.backend)
            rows[:, :, : level.size[0]] = stored
            level.copy(memory_of(rows), to_texture=True)


def copy_if_alike(source: Levels, target: Levels) -> bool:
    """Copy on the device, if it holds both and no texel needs converting."""
    device = target.memory.device
    alike = (source.shape.format, source.size) == (target.shape.format, target.size)
    if not alike or source.memory.device is not device or target.number > 1:
        return False
    rows = Memory(device, source.shape.copy_bytes(source.first))
    source.copy(rows, to_texture=False)
    target.copy(rows, to_texture=True)
    return True


def read_volume(levels: Levels, dtype: np.dtype[Any] | None, xp: Any = np) -> Array:
    format_ = levels.shape.format
    if xp is np:
        stored = download(levels)
    else:
        rows = xp.empty(levels.padded_shape, dtype=format_.dtype, backend=levels.memory.backend)
        levels.copy(memory_of(rows), to_texture=False)
        stored = rows[:, :, : levels.size[0]]
    return from_texels(stored, format_, array_dtype(format_) if dtype is None else dtype, xp)


def read_array(levels: Levels, dtype: np.dtype[Any] | None, xp: Any = np) -> Array:
    """With the texture's own axes, and one for channels if it has several."""
    array = read_volume(levels, dtype, xp)[(0,) * (3 - SIZE_AXES[levels.shape.dimension])]
    return array[..., 0] if levels.shape.format.channels == 1 else array
