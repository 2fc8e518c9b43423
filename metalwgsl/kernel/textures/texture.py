"""The public `Texture`."""

from __future__ import annotations

import io
import math
import operator
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from metalwgsl.backends.selection import BackendChoice, resolve_device
from metalwgsl.errors import BindingError, DTypeError, ShapeError
from metalwgsl.host.conversion import HostArray, Mismatch
from metalwgsl.kernel.textures import arrays
from metalwgsl.pickling import pickled
from metalwgsl.runtime.buffer import DeviceArray, memory_of
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.listening import refuse_while_capturing
from metalwgsl.runtime.textures.levels import DeviceTexture, Levels, levels_of, new_levels, texture_over
from metalwgsl.runtime.textures.shapes import SIZE_AXES, TextureShape
from metalwgsl.wgsl.suggestions import did_you_mean
from metalwgsl.wgsl.texels import FORMATS, TexelFormat

# A notebook shows every nth texel of a larger texture.
MAX_SHOWN_SIDE = 1024


@pickled
class Texture(DeviceTexture):
    """A picture, a stack of them or a volume on a device, for a kernel's texture bindings.

    Args:
        data: A NumPy array or a Tensor, of shape (height, width) or (height, width, channels) for a picture.
            A third channel with no fourth gets an opaque one.
        format: A texel format such as "rgba8unorm" or "r32float". By default it follows the dtype: 8- and
            16-bit integers are normalized, so that a shader reads 255 in a uint8 array as 1.0.
        dimension: "1d", "2d", "2d-array", "3d", "cube" or "cube-array". Layers, depth or faces come first
            in `data`.
        mip_levels: How many levels it has. Each one after the first is the mean of the one before.
        backend: Where it lives. By default that is where a Tensor is, or the default backend.

    >>> picture = mw.Texture(np.zeros((480, 640, 3), np.uint8))
    >>> picture.size, picture.format
    ((640, 480), 'rgba8unorm')
    """

    __slots__ = ()

    def __init__(
        self,
        data: object,
        format: str | None = None,
        *,
        dimension: str = "2d",
        mip_levels: int = 1,
        backend: BackendChoice = None,
    ) -> None:
        if not isinstance(dimension, str) or dimension not in SIZE_AXES:
            raise ShapeError(
                f"A texture's dimension is one of {', '.join(SIZE_AXES)}, but got {dimension!r:.80}."
            )
        at_home = backend is None and isinstance(data, DeviceArray)
        device = memory_of(data).device if at_home else resolve_device(backend)  # type: ignore[arg-type]
        with _explained(ShapeError):
            volume = arrays.as_volume(data, dimension, device)
        shape = arrays.shape_for(volume, dimension, named_format(format), whole(mip_levels, "mip_levels"))
        with _explained(DTypeError):
            super().__init__(arrays.filled(device, shape, volume))

    @property
    def size(self) -> tuple[int, ...]:
        """The width, then any height, then any depth or number of layers. An array's axes are in reverse."""
        return levels_of(self).size[: SIZE_AXES[self.dimension]]

    @property
    def format(self) -> str:
        """The texel format, such as "rgba8unorm"."""
        return levels_of(self).shape.format.name

    @property
    def dimension(self) -> str:
        """One of "1d", "2d", "2d-array", "3d", "cube" and "cube-array"."""
        return levels_of(self).shape.dimension

    @property
    def mip_levels(self) -> int:
        """The number of mip levels."""
        return levels_of(self).number

    @property
    def nbytes(self) -> int:
        """The bytes of all its texels."""
        levels = levels_of(self)
        texels = sum(math.prod(levels.level(index).size) for index in range(levels.number))
        return texels * levels.shape.format.nbytes

    @property
    def backend(self) -> Any:
        """The `GpuBackend` that it is on."""
        return memory_of(self).backend

    def level(self, index: int) -> Texture:
        """A view of one mip level. A kernel may read one level of a texture and write another.

        Args:
            index: The level, from 0 for the largest. A negative one counts from the smallest.

        Returns:
            A Texture with that one level, on the same memory.
        """
        count = self.mip_levels
        if not -count <= whole(index, "A mip level") < count:
            raise ShapeError(f"This texture has {count} mip levels, so it has no level {index}.")
        return texture_over(levels_of(self).level(index % count), Texture)

    def numpy(self, dtype: DTypeLike | None = None) -> HostArray:
        """Wait, and copy the first mip level to the host. `mw.asarray(texture)` gives a Tensor instead.

        Args:
            dtype: By default that of the format's channels, as uint8 for "rgba8unorm". A float dtype gives
                the values that a shader reads.

        Returns:
            An array of shape (height, width, channels) for a picture. One channel has no axis.
        """
        with _explained(DTypeError):
            array: HostArray = arrays.read_array(self._live(), None if dtype is None else np.dtype(dtype))
        return array

    def write(self, data: object) -> None:
        """Replace its texels, after the launches made so far. Further mip levels are made anew.

        Args:
            data: A NumPy array, a Tensor or a Texture of its size.
        """
        levels = self._live()
        if isinstance(data, Texture) and arrays.copy_if_alike(data._live(), levels):
            return
        with _explained(ShapeError):
            volume = arrays.as_volume(data, self.dimension, levels.memory.device)
        if not arrays.is_tensor(volume):
            refuse_while_capturing("write a texture from the host")
        with _explained(DTypeError if volume.shape[:3] == levels.stored_shape[:3] else ShapeError):
            arrays.write_volume(levels, volume)

    def release(self) -> None:
        """Give the memory back at once, for its views too. Launches that were already made still see it."""
        memory_of(self).release()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("A Texture is on a device, so NumPy cannot see it without a copy.")
        return self.numpy(dtype)

    def __repr__(self) -> str:
        levels = f", {self.mip_levels} mip levels" * (self.mip_levels > 1)
        state = ", released" * (memory_of(self).block is None)
        kind = f"{self.dimension}, {self.format}, size={self.size}{levels}"
        return f"Texture({kind}, on {self.backend.name}{state})"

    def _repr_png_(self) -> bytes | None:
        """For notebooks: the first layer or the middle slice. Numbers outside 0 to 1 are scaled to fit."""
        import png

        if memory_of(self).block is None:
            return None
        levels = levels_of(self)
        format_ = levels.shape.format
        volume = arrays.read_volume(levels, np.dtype(np.uint8 if format_.encoding == "srgb" else np.float32))
        step = -(-max(levels.size[:2]) // MAX_SHOWN_SIDE)
        values = volume[len(volume) // 2 * (self.dimension == "3d"), ::step, ::step]
        pixels = values if format_.encoding == "srgb" else _as_bytes(values)
        file, mode = io.BytesIO(), {1: "L", 3: "RGB", 4: "RGBA"}[pixels.shape[-1]]
        png.from_array(pixels.reshape(len(pixels), -1), mode).write(file)
        return file.getvalue()

    def __getstate__(self) -> dict[str, Any]:
        """It pickles by value, and lands on the default backend."""
        levels = self._live()
        texels = [levels.level(index).read() for index in range(levels.number)]
        return {"format": self.format, "dimension": self.dimension, "texels": texels}

    def __setstate__(self, state: dict[str, Any]) -> None:
        texels = state["texels"]
        shape = arrays.shape_for(texels[0], state["dimension"], FORMATS[state["format"]], len(texels))
        super().__init__(_holding(resolve_device(None), shape, texels))

    def __deepcopy__(self, memo: object = None) -> Texture:
        return copied(self, memory_of(self).device)

    __copy__ = __deepcopy__

    def _live(self) -> Levels:
        if memory_of(self).block is None:
            raise BindingError("This texture was released. Create a new one, or release it later.")
        return levels_of(self)


def copied(texture: DeviceTexture, device: Device) -> Texture:
    """The same texels on new memory, on any device."""
    levels = levels_of(texture)
    shape = levels.shape._replace(size=levels.size, levels=levels.number)
    texels = [levels.level(index).read() for index in range(levels.number)]
    return texture_over(_holding(device, shape, texels), Texture)


def named_format(name: str | None) -> TexelFormat | None:
    if name is not None and (not isinstance(name, str) or name not in FORMATS):
        hint = did_you_mean(str(name), FORMATS)
        raise DTypeError(f"{name!r:.80} is not a texel format.{hint} The formats are {', '.join(FORMATS)}.")
    return None if name is None else FORMATS[name]


def whole(number: SupportsIndex, what: str) -> int:
    try:
        return operator.index(number)
    except TypeError:
        raise ShapeError(f"{what} is a whole number, but got {number!r:.80}.") from None


def _holding(device: Device, shape: TextureShape, texels: list[HostArray]) -> Levels:
    levels = new_levels(device, shape)
    for index, stored in enumerate(texels):
        levels.level(index).write(stored)
    return levels


def _as_bytes(values: HostArray) -> HostArray:
    values = np.where(np.isfinite(values), values, 0).astype(np.float64)
    low, high = values[..., :3].min(), values[..., :3].max()
    if low < 0 or high > 1:
        values = (values[..., :3] - low) / ((high - low) or 1)
    if values.shape[-1] == 2:
        values = np.pad(values, ((0, 0), (0, 0), (0, 1)))
    return np.asarray(np.round(values.clip(0, 1) * 255), np.uint8)


@contextmanager
def _explained(kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except Mismatch as mismatch:
        raise kind(f"Texture {mismatch.problem}") from None
