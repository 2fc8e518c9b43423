"""Textures for a kernel's bindings: made to measure, or standing in for an array in one call."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from metalwgsl.host.conversion import BadNumber, HostArray, Mismatch
from metalwgsl.host.texels import Array
from metalwgsl.kernel.textures import arrays
from metalwgsl.kernel.textures.texture import Texture, named_format, whole
from metalwgsl.runtime.binding_checks import binding_error, mismatch_error
from metalwgsl.runtime.buffer import Buffer
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.listening import is_capturing
from metalwgsl.runtime.textures.levels import Levels, levels_of, texture_over
from metalwgsl.runtime.textures.shapes import CUBE_FACES, SIZE_AXES, TextureShape
from metalwgsl.wgsl.info import Binding, is_loaded, is_stored
from metalwgsl.wgsl.texels import FORMATS

# For a sampled texture that is made from a size alone. Every adapter can filter and write the first.
_FORMAT_OF_SAMPLE_TYPE = {
    "f32": "rgba16float",
    "u32": "rgba32uint",
    "i32": "rgba32sint",
    "depth": "depth32float",
}


def texture_for(
    device: Device, binding: Binding, source: object, format_name: str | None = None, mip_levels: int = 1
) -> Texture:
    """A texture that suits `binding`, from an array or, if `source` is a tuple or a number, of that size."""
    if binding.dimension is None or binding.sample_type is None:
        way_out = "Pass a mw.Sampler" if binding.space == "handle" else "Use kernel.buffer"
        raise binding_error(binding, f"is {binding.type}, which is not a texture. {way_out}.")
    dimension, count = binding.dimension, whole(mip_levels, "mip_levels")
    if binding.format and format_name not in (None, binding.format):
        raise binding_error(binding, f"is {binding.type}, so its format cannot be {format_name!r:.80}.")
    format_ = named_format(binding.format or format_name)
    if isinstance(source, tuple | int | np.integer):
        format_ = format_ or FORMATS[_FORMAT_OF_SAMPLE_TYPE[binding.sample_type]]
        shape = TextureShape(format_, dimension, _size(binding, dimension, source), count)
        return texture_over(arrays.filled(device, shape, None), Texture)
    with _naming(binding):
        volume = arrays.as_volume(source, dimension, device)
        shape = arrays.shape_for(volume, dimension, format_, count, binding.sample_type)
        return texture_over(arrays.filled(device, shape, volume), Texture)


def stand_in(device: Device, binding: Binding, value: object) -> tuple[Texture, Callable[[], None] | None]:
    """A texture for an array and, if the kernel writes it, what gives the result to the array."""
    keep = f'keep it on the device with kernel.texture("{binding.name}", data)'
    if isinstance(value, Buffer | tuple | int | np.integer):
        raise binding_error(
            binding, f"is {binding.type}, but got {type(value).__name__}. Pass an array, or {keep}."
        )
    if not is_stored(binding):
        return texture_for(device, binding, value), None
    if not arrays.is_tensor(value):
        if is_capturing():
            raise binding_error(binding, f"is writable, and a replay cannot copy back to the host: {keep}.")
        if not isinstance(value, np.ndarray) or not value.flags.writeable:
            kind = "read-only array" if isinstance(value, np.ndarray) else type(value).__name__
            raise binding_error(binding, f"is writable, but a {kind} cannot receive its result: {keep}.")
    texture = texture_for(device, binding, value)
    return texture, lambda: _give_back(binding, levels_of(texture), value)


def _give_back(binding: Binding, levels: Levels, target: Array) -> None:
    on_device = arrays.is_tensor(target) and target.backend is levels.memory.backend
    with _naming(binding):
        result: HostArray = arrays.read_volume(
            levels, target.dtype, arrays.namespace_of(target) if on_device else np
        )
    axes = SIZE_AXES[levels.shape.dimension]
    channels = slice(target.shape[-1]) if target.ndim > axes else 0
    target[...] = result[(0,) * (3 - axes)][..., channels]


def _size(binding: Binding, dimension: str, given: object) -> tuple[int, int, int]:
    sides = [whole(side, "A texture's side") for side in (given if isinstance(given, tuple) else (given,))]
    if dimension == "cube" and len(sides) == 2:
        sides.append(CUBE_FACES)
    if len(sides) != SIZE_AXES[dimension]:
        names = ("width", "height", "depth" if dimension == "3d" else "layers")[: SIZE_AXES[dimension]]
        raise binding_error(
            binding, f"is {binding.type}, so its size is ({', '.join(names)}), but got {given}."
        )
    width, height, depth, *_ = *sides, 1, 1
    return width, height, depth


@contextmanager
def _naming(binding: Binding) -> Iterator[None]:
    try:
        yield
    except Mismatch as mismatch:
        if isinstance(mismatch, BadNumber) and is_stored(binding) and not is_loaded(binding):
            mismatch.problem += " An output is uploaded too, so make it with np.zeros and not np.empty."
        raise mismatch_error(binding, mismatch) from None
