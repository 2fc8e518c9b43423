"""From channels to a picture or an animation."""

from __future__ import annotations

import io
from typing import Any

import numpy as np

from metalwgsl.cli.console import counted
from metalwgsl.cli.failures import InputError
from metalwgsl.cli.options import PictureFlags
from metalwgsl.host.conversion import HostArray
from metalwgsl.wgsl.suggestions import did_you_mean

ANIMATION_KINDS = ("gif", "apng")
PICTURE_KINDS = ("png", "jpeg", *ANIMATION_KINDS)
MAX_SIDES = {"jpeg": 65500, "gif": 65535}
MAX_BYTE = 255
JPEG_QUALITY = 95
# The eye tells apart no levels that are closer than this, out of 255.
LEAST_CONTRAST = 8
SCALING_ADVICE = "Add --colormap gray or --colormap viridis to scale it."


def colormap_of(style: PictureFlags) -> Any:
    from cmap import Colormap

    name = style.colormap or "gray"
    forward = name.removesuffix("_r")
    try:  # A short name that two libraries share would print a warning.
        return Colormap(Colormap.catalog().resolve(forward) + name.removeprefix(forward))
    except KeyError:
        raise InputError(
            f"--colormap {name:.40}: there is no such map.{did_you_mean(name, Colormap.catalog())} "
            "It takes Matplotlib's names, such as gray, viridis, magma and coolwarm."
        ) from None


def check_sides(shape: tuple[int, ...], kind: str, name: str) -> None:
    if kind in MAX_SIDES and max(shape) > MAX_SIDES[kind]:
        raise InputError(
            f"A {kind.upper()} has at most {MAX_SIDES[kind]:,} pixels a side. Save `{name}` as .png."
        )


def picture_bytes(frames: HostArray, kind: str, style: PictureFlags, name: str, notes: list[str]) -> bytes:
    """`frames` is (frames, height, width, channels). Floats run from 0 to 1, and integers to 255."""
    from PIL import Image

    is_scaled = style.scales and frames.shape[-1] == 1
    levels = _coloured(frames[..., 0], style, name, notes) if is_scaled else _clipped(frames, name, notes)
    images = [Image.fromarray(frame[..., 0] if frame.shape[-1] == 1 else frame) for frame in levels]
    stream = io.BytesIO()
    if kind == "jpeg":
        images[0].convert("L" if levels.shape[-1] < 3 else "RGB").save(stream, "JPEG", quality=JPEG_QUALITY)
    elif kind == "png":
        images[0].save(stream, "PNG")
    else:
        # A GIF's frames are drawn over each other unless each is disposed of.
        own: dict[str, Any] = {"format": "GIF", "disposal": 2} if kind == "gif" else {"format": "PNG"}
        images[0].save(
            stream, save_all=True, append_images=images[1:], duration=1000 / style.fps, loop=0, **own
        )
    return stream.getvalue()


def note_if_blank(values: HostArray, frames: HostArray, kind: str, name: str, notes: list[str]) -> None:
    """`values` is the data as the kernel has it, which a packed word spreads over four channels."""
    levels = _levels(frames)
    is_invisible = kind != "jpeg" and levels.shape[-1] % 2 == 0 and levels[..., -1].max() < LEAST_CONTRAST
    low, high = _extent(values)
    is_flat = low < high and np.ptp(levels.reshape(-1, levels.shape[-1]), axis=0).max() < LEAST_CONTRAST
    advice = f" Its values run from {low:g} to {high:g}. {SCALING_ADVICE}" if values.shape[-1] == 1 else ""
    if is_invisible:
        notes.append(f"The picture in `{name}` is invisible: its alpha is about zero everywhere.{advice}")
    elif is_flat and advice:
        notes.append(f"The picture in `{name}` is blank.{advice}")


def _levels(frames: HostArray) -> HostArray:
    if frames.dtype.kind == "f":
        frames = np.rint(np.nan_to_num(frames.astype(np.float64)).clip(0, 1) * MAX_BYTE)
    return np.asarray(frames.clip(0, MAX_BYTE), np.uint8)


def _clipped(frames: HostArray, name: str, notes: list[str]) -> HostArray:
    top, slack = (1, 0.5 / MAX_BYTE) if frames.dtype.kind == "f" else (MAX_BYTE, 0)
    if clipped := frames.size - int(((frames >= -slack) & (frames <= top + slack)).sum()):
        advice = f" {SCALING_ADVICE}" if frames.shape[-1] == 1 else ""
        notes.append(f"Clipped {counted(clipped, 'value')} of `{name}` to the range 0 to {top}.{advice}")
    return _levels(frames)


def _coloured(frames: HostArray, style: PictureFlags, name: str, notes: list[str]) -> HostArray:
    """One scale holds for all frames, so that a colour keeps its meaning. NaN is transparent."""
    low, high = style.value_range or _extent(frames)
    notes.append(f"Scaled `{name}` from {low:g} to {high:g}.")
    colormap = colormap_of(style)
    shares = ((frame.astype(np.float64) - low) / (high - low or 1) for frame in frames)
    levels = np.stack([colormap(share.clip(0, 1), bytes=True) for share in shares])
    return levels if np.isnan(frames).any() else levels[..., :3]


def _extent(values: HostArray) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else (0, 0)
