"""A kernel compiled for one backend, and the checked launches made from it."""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from metalwgsl.errors import GpuWarning
from metalwgsl.runtime.binding_checks import binding_error, check_aliases, check_buffer
from metalwgsl.runtime.buffer import Buffer
from metalwgsl.runtime.grid import Grid, check_grid, fold
from metalwgsl.runtime.memory import Block
from metalwgsl.runtime.pacing import work_of
from metalwgsl.runtime.values import Packer, pack_words, value_packer
from metalwgsl.wgsl.info import Binding, KernelInfo
from metalwgsl.wgsl.layout import round_up, size_of
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.rewrite import rewrite
from metalwgsl.wgsl.source import Source

if TYPE_CHECKING:
    from metalwgsl.runtime.base import Backend

# Uniforms within these bounds travel with the launch; others are uploaded. Metal's setBytes takes 4 KiB,
# and WebGPU guarantees eight dynamic uniforms, of which the hidden one may need one.
MAX_VALUE_BYTES = 4096
MAX_VALUE_UNIFORMS = 7
WORD_BYTES = 4

_warned: dict[Any, Any] = {}


class Slot(NamedTuple):
    """A place where a shader takes data."""

    name: str | None  # None for the hidden uniform at `Shader.launch_slot`
    group: int | None  # None for an immediate, as is `binding`
    binding: int | None
    space: str
    writable: bool
    min_size: int
    takes_value: bool  # whether launches may fill it with bytes instead of a buffer


class Range(NamedTuple):
    """The bytes of an allocation that fill a slot."""

    handle: Any
    offset: int
    size: int


@dataclass(frozen=True)
class Shader:
    """What a backend compiles: a program, and the rewrites that some launches need."""

    program: Program
    slots: tuple[Slot, ...]  # the used bindings in order, then the hidden uniform if there is one
    trusted: bool  # It guards its indices, ends its loops and reads no workgroup memory before writing it.
    launch_slot: tuple[int, int] | None
    folded_grid: bool
    exact_lengths: tuple[str, ...]

    def rewritten(self, opengl: bool = False) -> Source:
        return rewrite(
            self.program,
            zero_workgroup=not self.trusted,
            launch_slot=self.launch_slot,
            folded_grid=self.folded_grid,
            exact_lengths=self.exact_lengths,
            opengl=opengl,
        )


@dataclass(slots=True, eq=False)
class Launch:
    """A checked launch, complete but for the values of its uniforms and immediates."""

    backend: Backend
    bound: Any  # from the backend's `_bind`
    workgroups: Grid
    work: int  # as `pacing` counts it
    packers: tuple[tuple[str, Packer], ...]  # for the slots that take a value, in order
    hidden_values: list[bytes]  # These follow the caller's.
    outputs: tuple[Block, ...]
    serials: tuple[tuple[Block, int], ...]
    enqueue: Callable[..., None] | None = None  # what a replay calls in place of the backend's `_enqueue`

    def is_current(self) -> bool:
        """False once one of its buffers has been released."""
        for block, serial in self.serials:  # noqa: SIM110  (every launch runs this, and all() is slower)
            if block.serial != serial:
                return False
        return True

    def values(self, arguments: Mapping[str, object]) -> list[bytes]:
        return [pack(arguments[name]) for name, pack in self.packers] + self.hidden_values


class Pipeline:
    """A compiled entry point. Make one with `gpu.compile`."""

    def __init__(self, backend: Backend, program: Program, trusted: bool) -> None:
        self._backend = backend
        self._program = program
        self._trusted = trusted
        self._used = [binding for binding in program.info.bindings.values() if binding.used]
        small = [b for b in self._used if b.space == "uniform" and size_of(b.type) <= MAX_VALUE_BYTES]
        by_value = small[:MAX_VALUE_UNIFORMS] + [b for b in self._used if b.space == "immediate"]
        self._packers = {binding.name: value_packer(binding) for binding in by_value}
        self._variants: dict[tuple[bool, tuple[str, ...]], Any] = {}
        self._caveat = None if trusted else backend._caveat(program)
        if all(binding.space != "handle" for binding in self._used):
            self._variant(False, ())

    @property
    def info(self) -> KernelInfo:
        return self._program.info

    def __repr__(self) -> str:
        return f"Pipeline({self._program.source.name}, {self.info.entry_point!r}, on {self._backend.name})"

    def _warn(self) -> None:
        if self._caveat is not None:
            place = self._program.source.locate(self._program.entry.start)
            warnings.warn_explicit(self._caveat, GpuWarning, place.file, place.line, registry=_warned)

    def _measure(self, buffers: Mapping[str, Buffer]) -> dict[str, int]:
        """Check the buffers, and give the length of each runtime-sized array."""
        pairs = [(binding, buffers[binding.name]) for binding in self._used if binding.name in buffers]
        lengths = {}
        for binding, buffer in pairs:
            if buffer.backend is not self._backend:
                raise binding_error(
                    binding,
                    f"got data on {buffer.backend!r}, but the kernel runs on {self._backend!r}. "
                    "Copy it across through NumPy, or run the kernel where the data is.",
                )
            if buffer._memory.block is None:
                raise binding_error(binding, "got a buffer that was released. Create a new one.")
            length = check_buffer(binding, buffer, self._backend.capabilities.limits)
            if length is not None:
                lengths[binding.name] = length
        check_aliases(pairs)
        return lengths

    def _prepare(self, buffers: Mapping[str, Buffer], lengths: Mapping[str, int], workgroups: Grid) -> Launch:
        """Bind buffers that `_measure` has checked. Used bindings with no buffer will take a value."""
        backend = self._backend
        check_grid(workgroups, self.info.workgroup_size)
        self._warn()
        total = math.prod(workgroups)
        limit = backend.capabilities.limits.max_workgroups_per_dimension
        folded = total > 0 and max(workgroups) > limit

        ranges: list[Range | None] = []
        inexact = {}
        for binding in self._used:
            buffer = buffers.get(binding.name)
            ranges.append(None if buffer is None else self._range(binding, buffer))
            if binding.name in lengths and (bound := ranges[-1]) is not None:
                reported = (bound.size - size_of(binding.type)) // (binding.stride or 1) + 1
                if not backend._binds_any_size and reported != lengths[binding.name]:
                    inexact[binding.name] = lengths[binding.name]
        hidden = []
        if folded or inexact:
            words = (*workgroups, total, *inexact.values())
            hidden.append(pack_words(words).ljust(round_up(4 * len(words), 16), b"\0"))
            ranges.append(None)

        blocks = {name: buffer._memory.live_block() for name, buffer in buffers.items()}
        with backend._exclusive():
            bound = backend._cached_bind(self._variant(folded, tuple(inexact)), tuple(ranges))
        return Launch(
            backend=backend,
            bound=bound,
            workgroups=fold(workgroups, limit) if folded else workgroups,
            work=work_of(total * math.prod(self.info.workgroup_size), (r.size for r in ranges if r)),
            packers=tuple((b.name, self._packers[b.name]) for b in self._used if b.name not in buffers),
            hidden_values=hidden,
            outputs=tuple(blocks[b.name] for b in self._used if b.writable),
            serials=tuple((block, block.serial) for block in blocks.values()),
        )

    def _range(self, binding: Binding, buffer: Buffer) -> Range:
        """Only the buffer's own bytes are bound, so that `arrayLength` does not see the pool's rounding."""
        block = buffer._memory.live_block()
        size = buffer.nbytes if binding.runtime_sized else size_of(binding.type)
        if self._backend._binds_any_size and not buffer._raw:
            return Range(block.handle, buffer._offset, size)
        size = max(round_up(size, WORD_BYTES), round_up(size_of(binding.type), WORD_BYTES))
        if buffer._offset + size > block.capacity:
            raise binding_error(
                binding,
                f"needs room for {size} bytes even when its array is empty. "
                f'Make the buffer with kernel.buffer("{binding.name}", data).',
            )
        return Range(block.handle, buffer._offset, size)

    def _variant(self, folded: bool, exact_lengths: tuple[str, ...]) -> Any:
        key = folded, exact_lengths
        if key not in self._variants:
            slots = [
                Slot(
                    b.name, b.group, b.binding, b.space, b.writable, size_of(b.type), b.name in self._packers
                )
                for b in self._used
            ]
            launch_slot = None
            if folded or exact_lengths:
                taken = {binding.binding for binding in self.info.bindings.values() if binding.group == 0}
                launch_slot = 0, next(number for number in itertools.count() if number not in taken)
                size = round_up(16 + 4 * len(exact_lengths), 16)
                slots.append(Slot(None, *launch_slot, "uniform", False, size, True))
            shader = Shader(self._program, tuple(slots), self._trusted, launch_slot, folded, exact_lengths)
            self._variants[key] = self._backend._compile_shader(shader)
        return self._variants[key]
