"""From a picture file to its channels."""

from __future__ import annotations

import io
import warnings
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from metalwgsl.cli.failures import InputError
from metalwgsl.host.conversion import HostArray

# The shares of red, green and blue in grey, out of 2^16, as ITU-R 601 gives them.
LUMA = np.array([19595, 38470, 7471], np.uint32)


def read_picture(data: bytes, origin: str, check_size: Callable[[int, int], None]) -> HostArray:
    """(height, width, channels) of uint8 or uint16: grey, grey and alpha, RGB, or RGBA.

    `check_size` gets the width and the height before the pixels are decoded.
    """
    import png
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # `check_size` decides.
            image: Any = Image.open(io.BytesIO(data), formats=("PNG", "JPEG"))
        check_size(*image.size)
        planes = _planes_beyond_pillow(data) if image.format == "PNG" else []
        for plane in (planes := [Image.fromarray(plane) for plane in planes]):
            plane.getexif().update(image.getexif())
        if not planes and not image.mode.startswith("I"):  # `convert` would clip 16-bit grey.
            image = image.convert("LA" if Image.getmodebase(image.mode) == "L" else "RGBA")
        # A camera stores a portrait on its side.
        return np.dstack([np.asarray(ImageOps.exif_transpose(plane)) for plane in planes or [image]])
    except Image.DecompressionBombError:
        raise InputError(f"{origin} is too large a picture to read.") from None
    except UnidentifiedImageError:
        raise InputError(f"{origin} is not a PNG or JPEG picture.") from None
    except (OSError, ValueError, SyntaxError, EOFError, png.Error, zlib.error) as error:
        raise InputError(f"{origin} is a damaged picture: {error}.") from None


def with_channels(pixels: HostArray, count: int) -> HostArray:
    """As grey, grey and alpha, RGB or RGBA, for a `count` of 1 to 4."""
    has_alpha = pixels.shape[-1] % 2 == 0
    colour = pixels[..., :-1] if has_alpha else pixels
    if count < 3 and colour.shape[-1] == 3:
        colour = ((colour @ LUMA + (1 << 15)) >> 16).astype(pixels.dtype)[..., None]
    result = np.full((*pixels.shape[:2], count), np.iinfo(pixels.dtype).max, pixels.dtype)
    result[..., : 1 if count < 3 else 3] = colour
    if has_alpha and count % 2 == 0:
        result[..., -1] = pixels[..., -1]
    return result


def _planes_beyond_pillow(data: bytes) -> list[Any]:
    """The channels of a PNG of which Pillow, the quicker reader, would lose bits or transparency."""
    import png

    reader = png.Reader(bytes=data)
    reader.preamble()
    is_deep_colour = reader.bitdepth == 16 and reader.planes > 1
    if not is_deep_colour and not (reader.greyscale and reader.transparent):
        return []
    width, height, rows, layout = reader.asDirect()
    dtype = np.uint16 if layout["bitdepth"] > 8 else np.uint8
    scale = np.iinfo(dtype).max / (2 ** layout["bitdepth"] - 1)
    pixels = np.rint(np.array(list(rows)) * np.float32(scale)).astype(dtype).reshape(height, width, -1)
    return list(np.moveaxis(pixels, -1, 0))
