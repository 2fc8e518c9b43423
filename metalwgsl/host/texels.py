"""Numbers against texel formats, by the specification's conversions.

Channels lie along the last axis. *Stored* texels are as they lie in memory, in the format's dtype. *Values*
are what a shader reads and writes, in RGBA order. `xp` is NumPy, or the namespace of a Tensor, which then
stays on its device.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from metalwgsl.host.conversion import BadNumber, HostArray, Mismatch, convert
from metalwgsl.wgsl.semantics.values import DTYPES
from metalwgsl.wgsl.texels import FORMATS, TexelFormat

Array = Any  # of `xp`

NORMALIZED = ("unorm", "snorm", "srgb")
# Rounding may leave a float this far outside 0 to 1. One that is further out is on another scale.
RANGE_TOLERANCE = 1e-3
_ENCODING_OF_DTYPE = {
    "bool": "8unorm",
    "uint8": "8unorm",
    "int8": "8snorm",
    "uint16": "16unorm",
    "int16": "16snorm",
    "float16": "16float",
    "uint32": "32uint",
    "uint64": "32uint",
    "int32": "32sint",
    "int64": "32sint",
}
_ORDERS = {1: "r", 2: "rg", 3: "rgba", 4: "rgba"}
_BGRA = (2, 1, 0, 3)
_UFLOAT_EXPONENT_BITS = 5


def format_for(dtype: np.dtype[Any], channels: int, sample_type: str | None = None) -> TexelFormat:
    """The format that follows from an array, and from the sample type of the binding that it will fill."""
    encoding = _ENCODING_OF_DTYPE.get(dtype.name, "32float")
    if sample_type == "depth":
        return FORMATS["depth16unorm" if encoding in ("8unorm", "16unorm") else "depth32float"]
    if sample_type in ("u32", "i32"):
        narrow = dtype.itemsize < 4 and dtype.kind == sample_type[0]
        encoding = f"{8 * dtype.itemsize if narrow else 32}{'uint' if sample_type == 'u32' else 'sint'}"
    elif sample_type == "f32" and encoding.endswith("int"):
        encoding = "32float"
    return FORMATS[_ORDERS[channels] + encoding]


def array_dtype(format_: TexelFormat) -> np.dtype[Any]:
    """The dtype of the arrays that a texture gives."""
    return DTYPES[format_.scalar] if format_.packed else format_.dtype


def decode(stored: Array, format_: TexelFormat, xp: Any = np) -> Array:
    """The values of stored texels."""
    if format_.packed:
        starts = np.cumsum((0, *format_.bits[:-1])).tolist()
        fields = (
            (stored[..., 0] >> at) & ((1 << bits) - 1) for at, bits in zip(starts, format_.bits, strict=True)
        )
        return xp.stack(
            [_decoded(f, format_, bits, xp) for f, bits in zip(fields, format_.bits, strict=True)], axis=-1
        )
    values = _decoded(_reordered(stored, format_, xp), format_, format_.bits[0], xp)
    if format_.encoding == "srgb":
        colour = values[..., :3]
        colour = xp.where(colour <= 0.04045, colour / 12.92, ((colour + 0.055) / 1.055) ** 2.4)
        return xp.concatenate([colour, values[..., 3:]], axis=-1)
    return values


def encode(values: Array, format_: TexelFormat, xp: Any = np) -> Array:
    """Stored texels, with values out of range clamped as `textureStore` clamps them."""
    if format_.packed:
        word, start = 0, 0
        for channel, bits in enumerate(format_.bits):
            word = word | (_encoded(values[..., channel], format_, bits, xp) << start)
            start += bits
        return xp.expand_dims(word, axis=-1)
    if format_.encoding == "srgb":
        colour = xp.clip(values[..., :3], 0, 1)
        colour = xp.where(colour <= 0.0031308, colour * 12.92, 1.055 * colour ** (1 / 2.4) - 0.055)
        values = xp.concatenate([colour, values[..., 3:]], axis=-1)
    return _reordered(_encoded(values, format_, format_.bits[0], xp), format_, xp)


def to_texels(array: Array, format_: TexelFormat, xp: Any = np) -> Array:
    """Stored texels for a user's array. One with three channels gets an opaque fourth."""
    channels = array.shape[-1]
    if channels != format_.channels and (channels, format_.channels) != (3, 4):
        raise Mismatch(f"got {channels} channel{'s' * (channels > 1)}, and {format_} has {format_.channels}.")
    normalized = format_.encoding in NORMALIZED and not format_.packed
    scale = _scale(array.dtype) if format_.scalar.name == "f32" else None
    if normalized and array.dtype.kind in "iu" and (scale is None or array.dtype == format_.dtype):
        stored = _cast(array, format_.dtype, format_, xp)
        return _reordered(_with_alpha(stored, format_, np.iinfo(format_.dtype).max, xp), format_, xp)
    if scale is not None:
        array = array.astype(np.float32) / scale
    elif format_.encoding in (*NORMALIZED, "ufloat") or format_.depth:
        array = _cast(array, np.dtype(np.float32), format_, xp)
        if xp is np:
            _check_range(array, format_)
    else:
        array = _cast(array, array_dtype(format_), format_, xp)
        if format_.packed and xp is np and (array >> np.array(format_.bits[:channels], np.uint32)).any():
            raise Mismatch(f"got a number that does not fit in {format_}, whose bits are {format_.bits}.")
    array = _with_alpha(array, format_, 1, xp)
    return array if array.dtype == format_.dtype and not format_.packed else encode(array, format_, xp)


def from_texels(stored: Array, format_: TexelFormat, dtype: np.dtype[Any], xp: Any = np) -> Array:
    """Stored texels as an array of `dtype`, on the scale that `to_texels` takes for it."""
    if dtype == format_.dtype and not format_.packed:
        return _reordered(stored, format_, xp)
    floats = format_.scalar.name == "f32"
    if floats and dtype.kind != "f" and _scale(dtype) is not None and dtype.kind != "b":
        plain = format_for(dtype, 1)
        return _encoded(decode(stored, format_, xp), plain, plain.bits[0], xp)
    if format_.encoding in NORMALIZED and dtype.kind != "f" and not format_.packed:
        return _cast(_reordered(stored, format_, xp), dtype, format_, xp)
    return _cast(decode(stored, format_, xp), dtype, format_, xp)


def halved(stored: Array, format_: TexelFormat, axes: tuple[int, ...], xp: Any = np) -> Array:
    """The next mip level: the mean over each new texel's area, or for integers its first texel."""
    values = decode(stored, format_, xp)
    for axis in axes:
        old = values.shape[axis]
        new = max(old // 2, 1)
        first, second, third = (values[(slice(None),) * axis + (slice(k, k + 2 * new, 2),)] for k in range(3))
        if values.dtype.kind != "f" or old == 1:
            values = first
        elif old % 2 == 0:
            values = (first + second) / 2
        else:  # Each new texel covers one old one, and parts of the two beside it.
            steps = xp.arange(new, dtype=np.float32, device=values.device)
            steps = steps.reshape(-1, *[1] * (values.ndim - axis - 1))
            values = (new - steps) / old * first + new / old * second + (steps + 1) / old * third
    return encode(values, format_, xp)


def _scale(dtype: np.dtype[Any]) -> int | None:
    """What stands for 1.0 in an array of narrow integers."""
    if dtype.kind == "b":
        return 1
    return int(np.iinfo(dtype).max) if dtype.kind in "iu" and dtype.itemsize < 4 else None


def _cast(array: Array, dtype: np.dtype[Any], format_: TexelFormat, xp: Any) -> Array:
    if xp is np:
        return convert(array, dtype, name=None if dtype != format_.dtype else format_.name)
    if array.dtype.kind == "f" and dtype.kind != "f":
        raise Mismatch(f"got {array.dtype} where {dtype} is needed. Convert it with .astype.")
    return array.astype(dtype)


def _check_range(values: HostArray, format_: TexelFormat) -> None:
    low, high = -1 if format_.encoding == "snorm" else 0, np.inf if format_.encoding == "ufloat" else 1
    for extreme in (values.min(), values.max()):
        if not low - RANGE_TOLERANCE <= extreme <= high + RANGE_TOLERANCE:
            advice = "Scale or clip the array, or use a float format."
            raise BadNumber(
                np.asarray(extreme), 0, f"is out of range for {format_} ({low} to {high}). {advice}"
            )


def _with_alpha(array: Array, format_: TexelFormat, opaque: int, xp: Any) -> Array:
    if array.shape[-1] == format_.channels:
        return array
    return xp.concatenate([array, xp.full_like(array[..., :1], opaque)], axis=-1)


def _reordered(array: Array, format_: TexelFormat, xp: Any) -> Array:
    """Between the order in memory and RGBA, either way."""
    return xp.stack([array[..., at] for at in _BGRA], axis=-1) if format_.order == "bgra" else array


def _decoded(numbers: Array, format_: TexelFormat, bits: int, xp: Any) -> Array:
    if format_.encoding == "ufloat":
        unit = 1 << (bits - _UFLOAT_EXPONENT_BITS)
        exponent, fraction = (numbers // unit).astype(np.float32), (numbers % unit).astype(np.float32) / unit
        finite = xp.where(exponent == 0, fraction * 2.0**-14, (1 + fraction) * 2.0 ** (exponent - 15))
        return xp.where(exponent < 31, finite, xp.where(fraction == 0, np.inf, fraction * np.nan))
    values = numbers.astype(DTYPES[format_.scalar])
    if format_.encoding == "snorm":
        return xp.maximum(values / ((1 << bits - 1) - 1), -1)
    return values / ((1 << bits) - 1) if format_.encoding in NORMALIZED else values


def _encoded(values: Array, format_: TexelFormat, bits: int, xp: Any) -> Array:
    signed = format_.encoding in ("snorm", "sint")
    most = (1 << bits - signed) - 1
    if format_.encoding == "ufloat":
        unit = 1 << (bits - _UFLOAT_EXPONENT_BITS)
        finite = xp.clip(xp.where(xp.isnan(values), 0, values), 0, (2 - 1 / unit) * 2**15)
        exponent = xp.floor(xp.log2(xp.maximum(finite, 2.0**-14)))
        coded = (exponent + 14) * unit + xp.round(finite * unit / 2.0**exponent)
        values = xp.where(xp.isnan(values), most, xp.where(values == np.inf, 31 * unit, coded))
    elif format_.encoding in NORMALIZED:
        values = xp.round(xp.clip(xp.where(xp.isnan(values), 0, values), -signed, 1) * most)
    elif format_.encoding != "float" and bits < 32:
        values = xp.clip(values, -most - 1 if signed else 0, most)
    return values.astype(format_.dtype)
