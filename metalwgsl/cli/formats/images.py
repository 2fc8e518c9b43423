"""PNG and JPEG pictures, as packed RGBA words or as channels, row by row from the top left."""

from __future__ import annotations

import io
import math
import warnings
from typing import Any

import numpy as np

from metalwgsl.cli.console import counted
from metalwgsl.cli.failures import InputError
from metalwgsl.cli.formats.contents import Contents, ReadContext, Reading
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import ANY_LENGTH, Field
from metalwgsl.host.packing import Shape

MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
MAX_BYTE = 255
MAX_SHORT = 65535
JPEG_QUALITY = 95
JPEG_MAX_SIDE = 65500


def pixel_leaf(part: Field, origin: str) -> Field:
    """The array that holds the pixels, if `part` can hold any."""
    leaf = part.leaves[0]
    is_array = len(part.leaves) == len(leaf.counts) == 1
    if not is_array or len(leaf.inner) > 1 or not (leaf.inner or leaf.dtype.kind == "f" or _is_packed(leaf)):
        raise InputError(
            f"{origin}: `{part.name}` is {part.type}, which cannot hold a picture. Declare array<u32> for "
            "packed RGBA, array<vec4f> or array<vec3f> for channels, or array<f32> for grey."
        )
    return leaf


class ImageContents(Contents):
    def __init__(self, origin: str, data: bytes, context: ReadContext) -> None:
        super().__init__(origin)
        self._data, self._context = data, context

    def read(self, part: Field, key: str | None) -> Reading:
        if key is not None:
            self.find(key)
        leaf = pixel_leaf(part, self.origin)
        channels, top = self._decode(part, 4 if _is_packed(leaf) else math.prod(leaf.inner))
        if _is_packed(leaf):
            pixels = channels.view("<u4")
        elif leaf.dtype.kind == "f":
            pixels = (channels / np.promote_types(leaf.dtype, np.float32).type(top)).astype(leaf.dtype)
        else:
            pixels = channels.astype(leaf.dtype)
        return Reading({leaf: pixels.reshape(leaf.shape())}, channels.shape[:2], is_picture=True)

    def _decode(self, part: Field, count: int) -> tuple[HostArray, int]:
        """`count` channels for each pixel, and the value that means full brightness."""
        from PIL import Image, ImageOps, UnidentifiedImageError

        try:
            with warnings.catch_warnings():
                # The binding's limit decides.
                warnings.simplefilter("ignore", Image.DecompressionBombWarning)
                image: Any = Image.open(io.BytesIO(self._data), formats=("PNG", "JPEG"))
            self._check_size(part, *image.size)
            image = ImageOps.exif_transpose(image)  # A camera stores a portrait on its side.
            if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip
                grey = np.array(image)
                if part.leaves[0].dtype.kind == "f":
                    return _from_grey(grey, count), MAX_SHORT
                image = Image.fromarray((grey >> 8).astype(np.uint8))
            if count < 3 and Image.getmodebase(image.mode) != "L":
                self._context.notes.append(
                    f"Read {self.origin} as grey, because `{part.name}` is {part.type}."
                )
            channels = np.array(image.convert("RGBA").convert(MODES[count]))
        except Image.DecompressionBombError:
            raise InputError(f"{self.origin} is too large a picture to read.") from None
        except UnidentifiedImageError:
            raise InputError(f"{self.origin} is not a PNG or JPEG picture.") from None
        except (OSError, ValueError, SyntaxError, EOFError) as error:
            raise InputError(f"{self.origin} is a damaged picture: {error}.") from None
        return channels.reshape(*channels.shape[:2], count), MAX_BYTE

    def _check_size(self, part: Field, width: int, height: int) -> None:
        origin = f"{self.origin}, {width} by {height} pixels"
        self._context.check_length(part, width * height, origin)
        if part.rows not in (ANY_LENGTH, width * height):
            raise InputError(f"{origin}: `{part.name}` is {part.type}, which has another size.")


def image_bytes(value: HostArray, part: Field, shape: Shape, kind: str, notes: list[str]) -> bytes:
    from PIL import Image

    leaf = part.leaves[0]
    pixels = np.ascontiguousarray(leaf.within(value, part)).reshape(*shape, -1)
    if _is_packed(leaf):
        channels = pixels.astype("<u4").view(np.uint8)
    else:
        top = 1 if leaf.dtype.kind == "f" else MAX_BYTE
        scaled = np.rint(pixels.astype(np.float64) * (MAX_BYTE / top))
        channels = np.nan_to_num(scaled).clip(0, MAX_BYTE).astype(np.uint8)
        if clipped := int((channels != scaled).sum()):
            notes.append(f"Clipped {counted(clipped, 'value')} of `{part.name}` to the range 0 to {top}.")
    count = channels.shape[-1]
    image = Image.frombytes(MODES[count], (shape[1], shape[0]), channels.tobytes())
    stream = io.BytesIO()
    if kind == "jpeg":
        if max(shape) > JPEG_MAX_SIDE:
            raise InputError(
                f"A JPEG has at most {JPEG_MAX_SIDE:,} pixels a side. Save `{part.name}` as .png."
            )
        image.convert("L" if count < 3 else "RGB").save(stream, "JPEG", quality=JPEG_QUALITY)
    else:
        if count % 2 == 0 and not channels[..., -1].any():
            notes.append(f"The picture in `{part.name}` is invisible: its alpha is zero everywhere.")
        image.save(stream, "PNG")
    return stream.getvalue()


def _is_packed(leaf: Field) -> bool:
    """Red is the low byte, as `unpack4x8unorm` takes it."""
    return leaf.dtype == np.uint32 and not leaf.inner


def _from_grey(grey: HostArray, count: int) -> HostArray:
    opaque = np.full_like(grey, MAX_SHORT)
    return np.stack([opaque if name == "A" else grey for name in MODES[count]], axis=-1)
