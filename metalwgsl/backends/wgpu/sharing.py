"""Buffers and textures that the application holds too, and may use, map or destroy at any time."""

from __future__ import annotations

from typing import Any
from weakref import WeakValueDictionary

import wgpu

from metalwgsl.backends.wgpu import native
from metalwgsl.backends.wgpu.driver import BUFFER_USAGE, WgpuDriver
from metalwgsl.backends.wgpu.textures import Image
from metalwgsl.errors import BindingError, UnsupportedError
from metalwgsl.runtime.commands import WORD_BYTES, WRITTEN, Block, Owner
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.memory import Memory
from metalwgsl.runtime.textures.shapes import CUBE_FACES, TextureShape
from metalwgsl.wgsl.layout import round_up
from metalwgsl.wgsl.texels import FORMATS

# The usage flag for each of `Owner.check`'s uses.
_BUFFER_FLAGS = {"storage": "STORAGE", "uniform": "UNIFORM", "read": "COPY_SRC", "write": "COPY_DST"}
_TEXTURE_FLAGS = {**_BUFFER_FLAGS, "storage": "STORAGE_BINDING", "sampled": "TEXTURE_BINDING"}


class Application(Owner):
    """wgpu aborts the process when work on a mapped or destroyed object is submitted, so this looks first."""

    def __init__(self, public: Any, sharing: Sharing) -> None:
        self.public = public
        self._sharing = sharing
        self._is_buffer = isinstance(public, wgpu.GPUBuffer)

    def problem(self, use: str | None = None) -> str | None:
        public, kind = self.public, "buffer" if self._is_buffer else "texture"
        subject = f"the application's {kind}" + (f" {public.label!r}" if public.label else "")
        if use is not None:
            flags, names = (
                (wgpu.BufferUsage, _BUFFER_FLAGS) if self._is_buffer else (wgpu.TextureUsage, _TEXTURE_FLAGS)
            )
            is_drawn = use == "write" and not self._is_buffer and public.format == "depth32float"
            name = "RENDER_ATTACHMENT" if is_drawn else names[use]
            if not public.usage & getattr(flags, name):
                return f"{subject} lacks the usage {name}. Create it with that flag too."
        if self._is_buffer and public.map_state != "unmapped":
            return f"{subject} is mapped. Call its unmap() first."
        if not self._sharing.exists(public):
            return f"{subject} was destroyed. Wrap a new one."
        return None

    def hand_over(self) -> None:
        self._sharing.driver.submit_writes()


class Sharing:
    """One Memory for each shared object, so that two wrappings of it count as aliased."""

    def __init__(self, device: Device, driver: WgpuDriver) -> None:
        self.driver = driver
        self._device = device
        self._memories: WeakValueDictionary[int, Memory] = WeakValueDictionary()
        self._layouts: dict[str, Any] = {}

    def wrap(self, public: Any) -> Memory:
        memory = self._memories.get(id(public))
        if memory is not None and memory.block is not None:
            block = memory.block
        else:
            memory, block = Memory(self._device), self._block_over(public)
        if problem := Application(public, self).problem():
            raise BindingError(f"Cannot wrap this: {problem}")
        memory.block, self._memories[id(public)] = block, memory
        return memory

    def unwrap(self, memory: Memory, nbytes: int) -> Any:
        """The block leaves the pool for good, since the application's bind groups may outlive `memory`."""
        block = memory.live_block()
        if block.owner is None:
            if isinstance(block.handle, Image):
                public = block.handle.public
            else:
                size = max(round_up(nbytes, WORD_BYTES), WORD_BYTES)
                public = self.driver.native.public_buffer(block.handle, size, BUFFER_USAGE)
            self._device.pool.disown(block)
            block.owner, block.contents = Application(public, self), WRITTEN
            block.retire_launches()
            self._memories[id(public)] = memory
        assert isinstance(block.owner, Application)
        return block.owner.public

    def exists(self, public: Any) -> bool:
        """wgpu does not say whether an object was destroyed, but it refuses to bind one that was."""
        try:
            if isinstance(public, wgpu.GPUTexture):
                public.create_view()
                return True
            kind = "read-only-storage" if public.usage & wgpu.BufferUsage.STORAGE else "uniform"
            entry = native.NULL, 0, native.raw_of(public), 0, WORD_BYTES
            self.driver.native.bind_group(self._layout(kind), [entry])
        except wgpu.GPUError as error:
            if native.is_loss(error):
                self._device.queue.wait()  # It words the loss.
            return False
        return True

    def _layout(self, kind: str) -> native.Handle:
        if kind not in self._layouts:
            entry = {"binding": 0, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": {"type": kind}}
            layout = self.driver.native.public.create_bind_group_layout(entries=[entry])
            self._layouts[kind] = self.driver.native.adopt(layout)
        handle: native.Handle = self._layouts[kind]
        return handle

    def _block_over(self, public: Any) -> Block:
        if not isinstance(public, wgpu.GPUBuffer | wgpu.GPUTexture):
            raise BindingError(f"wrap takes wgpu's GPUBuffer or GPUTexture, not {type(public).__name__}.")
        if not self.driver.native.made(public):
            raise BindingError(
                "Cannot wrap this: it is on another device. Open that one with mw.init(device=device)."
            )
        if isinstance(public, wgpu.GPUTexture):
            shape = _shape_of(public)
            if problem := self.driver.texture_problem(shape):
                raise UnsupportedError(f"Cannot wrap this: {self._device.capabilities.adapter} {problem}")
            block = Block(Image(public, shape), shape.nbytes)
        else:
            _check_bindable(public)
            block = Block(self.driver.native.borrow(public), public.size)
        block.owner, block.contents = Application(public, self), WRITTEN
        return block


def _check_bindable(buffer: Any) -> None:
    if not buffer.usage & (wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.UNIFORM):
        raise BindingError(
            "Cannot wrap this: the application's buffer has neither the usage STORAGE nor UNIFORM, so no "
            "kernel can bind it. Create it with one of them too."
        )
    if not buffer.size or buffer.size % WORD_BYTES:
        raise BindingError(f"Cannot wrap {buffer.size} bytes. A buffer must be one or more 4-byte words.")


def _shape_of(texture: Any) -> TextureShape:
    if texture.sample_count != 1:
        raise BindingError("Cannot wrap a multisampled texture. Resolve it into one with one sample a texel.")
    if texture.format not in FORMATS:
        raise BindingError(f"Cannot wrap {texture.format}. Kernels take the formats {', '.join(FORMATS)}.")
    (width, height, layers), dimension = texture.size, texture.dimension
    if dimension == "2d" and layers > 1:
        # Only a view says whether the layers are a cube's faces, and a cube suits both kinds of binding.
        cubes = "cube" if layers == CUBE_FACES else "cube-array"
        dimension = cubes if width == height and layers % CUBE_FACES == 0 else "2d-array"
    return TextureShape(FORMATS[texture.format], dimension, (width, height, layers), texture.mip_level_count)
