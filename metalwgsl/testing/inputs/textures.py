"""A texture as a field: an array of the values that a shader reads, such as (h, w, 4) floats from 0 to 1."""

from __future__ import annotations

from typing import Any

import numpy as np

from metalwgsl.host.conversion import HostArray, Mismatch, as_numbers
from metalwgsl.host.fields import Field
from metalwgsl.host.texels import decode, encode, format_for, to_texels
from metalwgsl.kernel.textures.texture import Texture
from metalwgsl.runtime.textures.shapes import SIZE_AXES
from metalwgsl.wgsl.texels import FORMATS, TexelFormat

CHANNELS = 4
# The shape of a texture that the user gives none.
SHAPES = {
    "1d": "w",
    "2d": "h, w",
    "2d-array": "d, h, w",
    "3d": "d, h, w",
    "cube": "6, w, w",
    "cube-array": "6 * d, w, w",
}
# GPUs blend texels with weights of 8 bits, on each axis.
FILTERING_ERROR = 2 / 256

_DEFAULT_BOUNDS = {"f": (0, 1), "u": (0, 255), "i": (-128, 127)}


def is_texture(field: Field) -> bool:
    return field.binding.dimension is not None


def format_of(field: Field) -> TexelFormat | None:
    return FORMATS[field.binding.format] if field.binding.format else None


def default_bounds(field: Field) -> tuple[int, int]:
    return (-1, 1) if (field.binding.format or "").endswith("snorm") else _DEFAULT_BOUNDS[field.dtype.kind]


def as_stored(field: Field, values: HostArray) -> HostArray:
    """`values` after a trip through a storage texture's format, which clamps and rounds them."""
    if (format_ := format_of(field)) is None:
        return values
    with np.errstate(all="ignore"):
        texels = values if field.inner else values[..., None]
        return np.asarray(decode(encode(texels, format_), format_), field.dtype).reshape(values.shape)


def rounding_step(field: Field) -> tuple[float, float]:
    """How far a stored value may be from the nearest one: relatively, and absolutely."""
    format_ = format_of(field)
    return (0.0, 0.0) if format_ is None else format_.rounding


def given_values(field: Field, data: Any) -> HostArray:
    """What a shader reads from the user's array or Texture. A missing channel is 0, and alpha is 1."""
    axes = SIZE_AXES[str(field.binding.dimension)]
    array = data.numpy(field.dtype) if isinstance(data, Texture) else as_numbers(data)
    array = array[..., None] if array.ndim == axes else array
    if array.ndim != axes + 1 or not 1 <= array.shape[-1] <= CHANNELS:
        raise Mismatch(
            f"got shape {np.shape(data)}. Pass ({SHAPES[str(field.binding.dimension)]}, channels)."
        )
    format_ = format_of(field) or format_for(array.dtype, array.shape[-1], field.binding.sample_type)
    values = np.zeros((*array.shape[:-1], CHANNELS), field.dtype)
    values[..., -1] = 1
    values[..., : format_.channels] = decode(to_texels(array, format_), format_)
    return np.array(values[..., : field.inner[0]] if field.inner else values[..., 0])


def filterable(values: HostArray) -> HostArray:
    """As float16 if that loses nothing, since many GPUs cannot filter float32."""
    with np.errstate(all="ignore"):
        halves = values.astype(np.float16)
    return halves if np.array_equal(halves, values) else values
