"""The seam between the shared runtime and one API. A backend writes a `Driver`, and gets the rest."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple

from metalwgsl.host.conversion import HostArray
from metalwgsl.runtime.backlog import Backlog
from metalwgsl.runtime.capabilities import Capabilities
from metalwgsl.runtime.pacing import MAX_WATCHED_BATCH_WORK
from metalwgsl.runtime.textures.shapes import SamplerState, TexelCopy, TextureShape, TextureView
from metalwgsl.wgsl.lower import Target, lower
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.texels import TexelFormat
from metalwgsl.wgsl.types import Handle


class Slot(NamedTuple):
    """A place where a shader takes data."""

    name: str | None  # None for the hidden uniform at `Shader.launch_slot`
    group: int | None  # None for an immediate, as is `binding`
    binding: int | None
    space: str
    writable: bool
    min_size: int
    takes_value: bool  # whether launches may fill it with bytes instead of a buffer
    handle_type: Handle | None = None  # of a texture or a sampler
    filtering: bool = False  # whether it is a sampler that blends texels, or a texture that one reads


class Range(NamedTuple):
    """The bytes of an allocation that fill a slot."""

    handle: Any
    offset: int
    size: int


# What fills a slot. One with None gets bytes from each launch.
Resource = Range | TextureView | SamplerState | None


@dataclass(frozen=True)
class Shader:
    """What a driver compiles: a program, and what some launches need it to be lowered for."""

    program: Program
    slots: tuple[Slot, ...]  # the used bindings in order, then the hidden uniform if there is one
    trusted: bool  # It guards its indices, ends its loops and reads no workgroup memory before writing it.
    launch_slot: tuple[int, int] | None
    folded_grid: bool
    exact_lengths: tuple[str, ...]

    def lowered(self, target: Target) -> Source:
        return lower(
            self.program,
            target,
            zero_workgroup=not self.trusted,
            launch_slot=self.launch_slot,
            folded_grid=self.folded_grid,
            exact_lengths=self.exact_lengths,
        )


class Timing(IntEnum):
    """What a driver with a clock times."""

    NOTHING = 0
    BATCHES = 1
    LAUNCHES = 2


class Span(NamedTuple):
    """When some launches ran, as readings of `time.perf_counter`."""

    name: str  # of the first
    start: float
    end: float


class Driver(ABC):
    """Its methods are called under the queue's lock. Any of them may be interrupted or re-entered."""

    reuses_memory: ClassVar[bool] = True
    binds_any_size: ClassVar[bool] = False  # whether a Range may be empty, or end inside a word
    survives_fork: ClassVar[bool] = False

    def __init__(self, capabilities: Capabilities) -> None:
        self.capabilities = capabilities
        self.backlog = Backlog(MAX_WATCHED_BATCH_WORK if capabilities.api == "Metal" else None)
        self.timing = Timing.NOTHING
        self.lost: str | None = None  # why the device takes no more work

    @abstractmethod
    def allocate(self, nbytes: int) -> Any:
        """A handle, hashed by identity. Raises AllocationError or MemoryError if memory ran out."""

    @abstractmethod
    def free(self, handles: Sequence[Any]) -> None:
        """Free memory once submitted work is done with it. A handle may be freed twice."""

    @abstractmethod
    def compile(self, shader: Shader) -> Any:
        """A compiled shader, hashed by identity."""

    @abstractmethod
    def bind(self, compiled: Any, resources: tuple[Resource, ...]) -> Any:
        """Attach a resource to each of the shader's slots."""

    @abstractmethod
    def submit(self) -> None:
        """Start the launches in `backlog`, by taking a batch and committing it."""

    @abstractmethod
    def wait(self) -> None:
        """Wait for submitted work, yielding to Ctrl-C and the time limit as `waiting.wait_until` does."""

    @abstractmethod
    def write(self, handle: Any, offset: int, data: HostArray) -> None:
        """Write bytes after the submitted work. The offset and the length are whole words."""

    @abstractmethod
    def read(self, handle: Any, offset: int, out: HostArray) -> None:
        """Submit the backlog, wait, and fill `out` with bytes. The offset is a whole word."""

    def allocate_texture(self, shape: TextureShape) -> Any:
        """A handle, as from `allocate`. A driver with no textures may leave this and the next three."""
        raise NotImplementedError

    def copy_texels(self, copy: TexelCopy) -> None:
        """Copy between a texture and a buffer after the submitted work. It need not wait."""
        raise NotImplementedError

    def can_use_texels(self, format_: TexelFormat, use: str) -> bool:
        """`use` is "filter", or the access mode of a storage texture."""
        return False

    def texture_problem(self, shape: TextureShape) -> str | None:
        """Why it cannot make such a texture, as a sentence that lacks its subject, the adapter."""
        return "has no textures. Keep the pixels in a storage array."

    def is_busy(self) -> bool:
        """Whether submitted work may still be running. It does not wait."""
        return True

    def has_clock(self) -> bool:
        """Whether it heeds `timing`."""
        return False

    def take_spans(self) -> list[Span]:
        """Wait for the timed work, and give its spans since the last call."""
        return []
