"""Pictures in arrays: as packed RGBA words, or as channels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from metalwgsl.cli.failures import InputError
from metalwgsl.cli.formats.contents import Contents, ReadContext, Reading
from metalwgsl.cli.formats.pictures.reading import read_picture, with_channels
from metalwgsl.cli.formats.pictures.writing import (
    ANIMATION_KINDS,
    SCALING_ADVICE,
    note_if_blank,
    picture_bytes,
)
from metalwgsl.cli.options import PictureFlags
from metalwgsl.host.comparison import differs
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import ANY_LENGTH, Field
from metalwgsl.host.packing import Shape


def pixel_leaf(part: Field, origin: str, style: PictureFlags | None = None) -> Field:
    """The array that holds the pixels, if `part` can hold any. `style` is that of an output."""
    leaf = part.leaves[0]
    is_array = len(part.leaves) == len(leaf.counts) == 1 and len(leaf.inner) <= 1
    if is_array and (leaf.inner or leaf.dtype.kind == "f" or _is_packed(leaf) or (style and style.scales)):
        return leaf
    raise InputError(
        f"{origin}: `{part.name}` is {part.type}, which cannot hold a picture. Declare array<u32> for "
        "packed RGBA, array<vec4f> or array<vec3f> for channels, or array<f32> for grey."
        + (f" {SCALING_ADVICE}" if is_array and style else "")
    )


class ImageContents(Contents):
    def __init__(self, origin: str, data: bytes, context: ReadContext) -> None:
        super().__init__(origin)
        self._data, self._context = data, context

    def read(self, part: Field, key: str | None) -> Reading:
        if key is not None:
            self.find(key)
        leaf = pixel_leaf(part, self.origin)
        count = 4 if _is_packed(leaf) else math.prod(leaf.inner)
        stored = read_picture(self._data, self.origin, partial(self._check_size, part))
        because = f"because `{part.name}` is {part.type}."
        if count < 3 <= stored.shape[-1]:
            self._context.notes.append(f"Read {self.origin} as grey, {because}")
        pixels = with_channels(stored, count)
        if leaf.dtype.kind == "f":
            pixels = pixels / np.promote_types(leaf.dtype, np.float32).type(np.iinfo(pixels.dtype).max)
        elif pixels.itemsize > 1:
            self._context.notes.append(f"Kept 8 of the 16 bits of {self.origin}, {because} Floats keep all.")
            pixels = (pixels >> 8).astype(np.uint8)
        pixels = pixels.view("<u4") if _is_packed(leaf) else pixels.astype(leaf.dtype)
        return Reading({leaf: pixels.reshape(leaf.shape())}, stored.shape[:2], is_picture=True)

    def read_whole(self, part: Field, key: str | None) -> tuple[HostArray, bool]:
        if key is not None:
            self.find(key)
        return read_picture(self._data, self.origin, partial(self._check_size, part)), True

    def _check_size(self, part: Field, width: int, height: int) -> None:
        origin = f"{self.origin}, {width} by {height} pixels"
        self._context.check_length(part, width * height, origin)
        if part.rows not in (ANY_LENGTH, width * height):
            raise InputError(f"{origin}: `{part.name}` is {part.type}, which has another size.")


def image_bytes(
    states: Sequence[HostArray], part: Field, shape: Shape, kind: str, style: PictureFlags, notes: list[str]
) -> bytes:
    """`states` has a value of `part` for each frame."""
    leaf = part.leaves[0]
    frames = values = np.stack([leaf.within(state, part).reshape(*shape, -1) for state in states])
    if leaf.inner or not style.scales:
        frames = values.astype("<u4").view(np.uint8) if _is_packed(leaf) else values
        note_if_blank(values, frames, kind, part.name, notes)
    if kind in ANIMATION_KINDS and not any(differs(values[0], later).any() for later in values[1:]):
        notes.append(f"`{part.name}` is the same in every frame. Add --steps, with --swap or --in NAME=step.")
    return picture_bytes(frames, kind, style, part.name, notes)


def _is_packed(leaf: Field) -> bool:
    """Red is the low byte, as `unpack4x8unorm` takes it."""
    return leaf.dtype == np.uint32 and not leaf.inner
