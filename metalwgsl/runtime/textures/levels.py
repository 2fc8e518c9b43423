"""A texture on a device, and moving its texels. All of them pass through a pooled buffer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from metalwgsl.errors import AllocationError, BindingError, ShapeError, UnsupportedError
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.packing import as_bytes
from metalwgsl.runtime.buffer import Buffer, DeviceArray
from metalwgsl.runtime.commands import ARBITRARY, PROMISED, WRITTEN, Block, Callback
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.grid import Grid
from metalwgsl.runtime.listening import is_capturing, refuse_while_capturing, unreplayed_error
from metalwgsl.runtime.memory import Memory, uploaded
from metalwgsl.runtime.pending import flush_pending
from metalwgsl.runtime.textures.shapes import CUBE_FACES, TexelCopy, TextureShape
from metalwgsl.wgsl.info import Binding


class Levels(NamedTuple):
    """Some mip levels of a texture. Transfers concern the first, and its texels are (z, y, x, channel)."""

    memory: Memory
    shape: TextureShape
    first: int
    number: int

    @property
    def size(self) -> Grid:
        return self.shape.level_size(self.first)

    @property
    def stored_shape(self) -> tuple[int, int, int, int]:
        width, height, depth = self.size
        return depth, height, width, 1 if self.shape.format.packed else self.shape.format.channels

    @property
    def padded_shape(self) -> tuple[int, int, int, int]:
        """Of the stored texels in the buffer of a copy."""
        depth, height, _, channels = self.stored_shape
        return depth, height, self.shape.row_bytes(self.first) // self.shape.format.nbytes, channels

    def level(self, index: int) -> Levels:
        return self._replace(first=self.first + index, number=1)

    def write(self, stored: HostArray) -> None:
        """In a capture it is written at once, and again at each replay."""
        if stored.shape != self.padded_shape:
            rows = np.empty(self.padded_shape, stored.dtype)
            rows[:, :, : stored.shape[2]] = stored
            stored = rows
        staging = uploaded(self.memory.device, as_bytes(np.ascontiguousarray(stored)))
        copy = self.copy(staging, to_texture=True)
        if is_capturing():
            copy()

    def read(self) -> HostArray:
        refuse_while_capturing("read a result")
        rows = np.empty(self.padded_shape, self.shape.format.dtype)
        staging = Memory(self.memory.device, rows.nbytes)
        self.copy(staging, to_texture=False)
        staging.read(0, as_bytes(rows))
        return np.ascontiguousarray(rows[:, :, : self.size[0]])

    def copy(self, staging: Memory, to_texture: bool) -> Callable[[], None]:
        """Enqueue a copy to or from the padded rows in `staging`. Gives what carries it out."""
        flush_pending()
        device, texture, buffer = self.memory.device, self.memory.live_block(), staging.live_block()
        source, target = (buffer, texture) if to_texture else (texture, buffer)
        if source.contents is PROMISED and not is_capturing():
            raise unreplayed_error()
        if target.contents is ARBITRARY:
            target.contents = PROMISED
        copy = TexelCopy(texture.handle, self.first, buffer.handle, to_texture)
        carry_out = Transfer(device, copy, texture, buffer)
        device.enqueue(Callback(carry_out), (), [self.memory, staging])
        return carry_out


@dataclass(frozen=True)
class Transfer:
    """Calling it makes a copy between a texture and a buffer, after the launches made so far."""

    device: Device
    copy: TexelCopy
    texture: Block
    buffer: Block

    def __call__(self) -> None:
        self.device.locked(self._copy)

    def _copy(self) -> None:
        if self.texture.owner is not None:
            self.texture.owner.check("write" if self.copy.to_texture else "read", "copy these texels")
        self.device.queue.submit()
        self.device.driver.copy_texels(self.copy)
        (self.texture if self.copy.to_texture else self.buffer).contents = WRITTEN


class DeviceTexture(DeviceArray):
    """What the runtime knows of a `Texture`."""

    __slots__ = ("_levels", "_memory", "_token")

    def __init__(self, levels: Levels) -> None:
        self._levels, self._memory = levels, levels.memory
        self._token = levels.memory.live_block().serial, levels.first, levels.number

    def _for_binding(self, binding: Binding, copy: bool) -> tuple[Buffer, None]:
        raise BindingError(
            f"{binding.file}:{binding.line}: `{binding.name}` is {binding.type}, but got a Texture. "
            "Pass mw.asarray(texture), or declare a texture."
        )


AnyTexture = TypeVar("AnyTexture", bound=DeviceTexture)


def texture_over(levels: Levels, kind: type[AnyTexture]) -> AnyTexture:
    texture = kind.__new__(kind)
    DeviceTexture.__init__(texture, levels)
    return texture


def levels_of(texture: DeviceTexture) -> Levels:
    return texture._levels


def new_levels(device: Device, shape: TextureShape) -> Levels:
    """A texture that nothing has written."""
    _check_shape(shape)
    capabilities, limits = device.capabilities, device.capabilities.limits
    flat, layers = limits.max_texture_size_2d, limits.max_texture_layers
    by_dimension = {"1d": (limits.max_texture_size_1d, 1, 1), "3d": (limits.max_texture_size_3d,) * 3}
    largest = by_dimension.get(shape.dimension, (flat, flat, layers))
    if any(side > most for side, most in zip(shape.size, largest, strict=True)):
        raise AllocationError(
            f"Cannot make a {shape.dimension} texture of size {shape.sides}: {capabilities.adapter} allows "
            f"{largest[: len(shape.sides)]}. Split the data, or keep it in a storage buffer."
        )
    if shape.copy_bytes(0) > limits.max_buffer_size:
        raise AllocationError(
            f"Cannot make a texture of {shape.copy_bytes(0):,} bytes: {capabilities.adapter} moves at most "
            f"{limits.max_buffer_size:,} at once. Split the data, or use a narrower format."
        )
    if problem := device.locked(device.driver.texture_problem, shape):
        raise UnsupportedError(f"{capabilities.adapter} ({capabilities.api}) {problem}")
    return Levels(Memory(device, shape), shape, 0, shape.levels)


def _check_shape(shape: TextureShape) -> None:
    width, height, depth = shape.size
    if min(shape.size) < 1:
        raise ShapeError(f"A texture cannot be empty, but its size would be {shape.sides}.")
    faces = depth == CUBE_FACES if shape.dimension == "cube" else depth % CUBE_FACES == 0
    if shape.dimension.startswith("cube") and not (faces and width == height):
        raise ShapeError(f"A cube has six square faces, but got {depth} of {width} by {height}.")
    if shape.format.depth and shape.dimension in ("1d", "3d"):
        raise ShapeError(f"A {shape.dimension} texture cannot have the depth format {shape.format}.")
    sides = {"1d": (1,), "3d": shape.size}.get(shape.dimension, (width, height))
    if not 1 <= shape.levels <= max(sides).bit_length():
        raise ShapeError(
            f"A {shape.dimension} texture of size {shape.sides} has 1 to {max(sides).bit_length()} mip "
            f"levels, but got mip_levels={shape.levels}."
        )
