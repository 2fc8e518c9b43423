"""A kernel compiled for one device, and the checked launches made from it."""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from metalwgsl.errors import GpuWarning, compiling
from metalwgsl.runtime.binding_checks import binding_error, check_aliases, check_buffer
from metalwgsl.runtime.buffer import Buffer
from metalwgsl.runtime.commands import PROMISED, WORD_BYTES, Block, Launch, SharedLaunch, Write
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.driver import Range, Resource, Shader, Slot
from metalwgsl.runtime.fit_checks import check_fit
from metalwgsl.runtime.grid import DISPATCH_OFFSET, MAX_WORKGROUPS, Grid, check_grid, fold
from metalwgsl.runtime.listening import is_capturing, noted, unreplayed_error
from metalwgsl.runtime.pacing import guess_operations, work_of
from metalwgsl.runtime.textures.binding import TextureBindings
from metalwgsl.runtime.textures.levels import DeviceTexture
from metalwgsl.runtime.textures.sampler import Sampler
from metalwgsl.runtime.values import pack_words, value_packer
from metalwgsl.wgsl.conformance.verdict import warn_of_lapses
from metalwgsl.wgsl.info import Binding
from metalwgsl.wgsl.layout import round_up, size_of
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.types import Handle

# Uniforms within these bounds travel with the launch; others are uploaded. Metal's setBytes takes 4 KiB,
# and WebGPU guarantees eight dynamic uniforms, of which the hidden one may need one.
MAX_VALUE_BYTES = 4096
MAX_VALUE_UNIFORMS = 7
# For pacing, where the host does not know the grid.
ASSUMED_INDIRECT_GRID = (1024, 1, 1)


Bindable = Buffer | DeviceTexture | Sampler
# The length of each runtime-sized array, and the size of each texture.
Lengths = dict[str, int | Grid]
# What fills a slot, and the block that it lies in. A sampler has none.
Part = tuple[Block | None, Resource]


class Origin(NamedTuple):
    """What a launch was bound from, so that it can be bound again on another device."""

    pipeline: DevicePipeline
    parts: Mapping[str, Part]
    true_grid: Grid | Block | None  # None where that is the launch's own `workgroups`
    exact_lengths: Mapping[str, int]
    filtering: frozenset[str]


class DevicePipeline:
    """A compiled entry point. Get one with `pipeline_for`."""

    def __init__(self, device: Device, program: Program, trusted: bool) -> None:
        check_fit(program, device.capabilities)
        if not trusted:
            with compiling(program.source.name):
                warn_of_lapses(program)
        self.device = device
        self.program = program
        self.info = program.info
        file = PurePath(program.source.name)
        # What a profile calls its launches. Many files have a `main`, so that goes by its file.
        named_by_file = self.info.entry_point == "main" and file.suffix == ".wgsl"
        self.name = file.stem if named_by_file else self.info.entry_point
        self.used = [binding for binding in program.info.bindings.values() if binding.used]
        small = [b for b in self.used if b.space == "uniform" and size_of(b.type) <= MAX_VALUE_BYTES]
        by_value = small[:MAX_VALUE_UNIFORMS] + [b for b in self.used if b.space == "immediate"]
        self.packers = {binding.name: value_packer(binding) for binding in by_value}
        self.public: Any = None  # the `Pipeline` that `gpu.compile` gave for it
        self.trusted = trusted
        # A guess errs toward short batches, which pays only where a long one would be killed.
        watched = device.driver.backlog.max_batch_work is not None
        self._operations = guess_operations(program.loop_passes) if watched and not trusted else 0
        self._variants: dict[tuple[bool, tuple[str, ...], frozenset[str]], Any] = {}
        self._textures = TextureBindings(device, program)
        self._caveat = None if trusted else device.caveat(program)
        self.variant(False, (), self._textures.usual_filtering)

    def warn(self) -> None:
        """A caveat is given once, for the first kernel that it concerns."""
        if self._caveat is not None and not self.device.gave_caveat:
            self.device.gave_caveat = True
            place = self.program.source.locate(self.program.entry.start)
            warnings.warn_explicit(self._caveat, GpuWarning, place.file, place.line)

    def measure(self, buffers: Mapping[str, Bindable]) -> Lengths:
        """Check the arguments, and give each runtime-sized array's length and each texture's size."""
        lengths: Lengths = {**self._textures.sizes(buffers)}
        pairs = [(b, buffer) for b in self.used if isinstance(buffer := buffers.get(b.name), Buffer)]
        for binding, buffer in pairs:
            if buffer._memory.device is not self.device:
                raise binding_error(
                    binding,
                    f"got data on {buffer.backend!r}, but the kernel runs on {self.device!r}. "
                    "Copy it across through NumPy, or run the kernel where the data is.",
                )
            if buffer._memory.block is None:
                raise binding_error(binding, "got a buffer that was released. Create a new one.")
            length = check_buffer(binding, buffer, self.device.capabilities.limits)
            if length is not None:
                lengths[binding.name] = length
        check_aliases(pairs)
        return lengths

    def prepare(self, buffers: Mapping[str, Bindable], lengths: Lengths, workgroups: Grid | Block) -> Launch:
        """A launch on buffers that `measure` has checked. Used bindings with no buffer will take a value."""
        self.warn()
        handles = self._textures.fill(buffers)
        parts: dict[str, Part] = {**handles.parts}
        inexact = {}
        for binding in self.used:
            if isinstance(buffer := buffers.get(binding.name), Buffer):
                bound = self._range(binding, buffer)
                parts[binding.name] = buffer._memory.live_block(), bound
                if (
                    isinstance(length := lengths.get(binding.name), int)
                    and not self.device.driver.binds_any_size
                ):
                    reported = (bound.size - size_of(binding.type)) // (binding.stride or 1) + 1
                    if reported != length:
                        inexact[binding.name] = length
        return self.bind(self.name, parts, workgroups, inexact, handles.filtering)

    def bind(
        self,
        name: str,
        parts: Mapping[str, Part],
        workgroups: Grid | Block,
        exact_lengths: Mapping[str, int] | None = None,
        filtering: frozenset[str] = frozenset(),
    ) -> Launch:
        """A launch on these parts of blocks. `exact_lengths` has those that a part's size would misstate.

        A block in place of `workgroups` holds an indirect grid, as shaders/indirect_grid.wgsl writes it.
        """
        size = self.info.workgroup_size
        counts = workgroups if isinstance(workgroups, Block) else None
        if isinstance(workgroups, Block):
            workgroups = ASSUMED_INDIRECT_GRID
        total = math.prod(workgroups)
        invocations = total * math.prod(size)
        limit = self.device.capabilities.limits.max_workgroups_per_dimension
        folded = limit < MAX_WORKGROUPS if counts else total > 0 and max(workgroups) > limit
        check_grid(workgroups, size)

        resources: list[Resource] = []
        packers, outputs, serials, nbytes, kind = [], [], [], 0, Launch
        for binding in self.used:
            if binding.name not in parts:
                resources.append(None)
                packers.append((binding.name, self.packers[binding.name]))
                continue
            block, part = parts[binding.name]
            resources.append(part)
            if block is None:
                continue
            if block.owner is not None:
                kind = SharedLaunch
                if problem := block.owner.problem(_use_of(binding)):
                    raise binding_error(binding, f"cannot be bound: {problem}")
            serials.append((block, block.serial))
            nbytes += part.size if type(part) is Range else block.capacity
            if binding.writable:
                outputs.append(block)
            elif block.contents is PROMISED and not is_capturing():
                raise unreplayed_error()
        hidden, lengths = [], exact_lengths or {}
        if folded or lengths:
            words = (*workgroups, total, *lengths.values())
            uniform = pack_words(words).ljust(round_up(4 * len(words), 16), b"\0")
            if counts is None:
                resources.append(None)
                hidden.append(uniform)
            else:
                resources.append(Range(counts.handle, 0, len(uniform)))
                if lengths:  # The device writes the grid before each launch, and leaves these.
                    self.device.queue.carry_out(Write(counts, 0, np.frombuffer(uniform, np.uint8)))

        bound = self.device.bind(self.variant(folded, tuple(lengths), filtering), tuple(resources))
        grid = fold(workgroups, limit) if folded else workgroups
        return kind(
            name,
            bound,
            grid,
            work_of(invocations, nbytes, invocations * self._operations),
            packers,
            hidden,
            outputs,
            serials,
            Origin(self, parts, counts or (workgroups if folded else None), lengths, filtering),
            (counts.handle, DISPATCH_OFFSET if folded else 0) if counts else None,
        )

    def _range(self, binding: Binding, buffer: Buffer) -> Range:
        """Only the buffer's own bytes are bound, so that `arrayLength` does not see the pool's rounding."""
        block = buffer._memory.live_block()
        size = buffer.nbytes if binding.runtime_sized else size_of(binding.type)
        if self.device.driver.binds_any_size and not buffer._raw:
            return Range(block.handle, buffer._offset, size)
        size = max(round_up(size, WORD_BYTES), round_up(size_of(binding.type), WORD_BYTES))
        if buffer._offset + size > block.capacity:
            raise binding_error(
                binding,
                f"needs room for {size} bytes even when its array is empty. "
                f'Make the buffer with kernel.buffer("{binding.name}", data).',
            )
        return Range(block.handle, buffer._offset, size)

    def _slot(self, binding: Binding, filtering: bool) -> Slot:
        place = binding.name, binding.group, binding.binding, binding.space, binding.writable
        if isinstance(binding.type, Handle):
            return Slot(*place, 0, False, binding.type, filtering)
        return Slot(*place, size_of(binding.type), binding.name in self.packers)

    def variant(
        self, folded: bool, exact_lengths: tuple[str, ...], filtering: frozenset[str] = frozenset()
    ) -> Any:
        """The driver's compiled shader."""
        key = folded, exact_lengths, filtering
        if key not in self._variants:
            slots = [self._slot(binding, binding.name in filtering) for binding in self.used]
            launch_slot = None
            if folded or exact_lengths:
                taken = {binding.binding for binding in self.info.bindings.values() if binding.group == 0}
                launch_slot = 0, next(number for number in itertools.count() if number not in taken)
                size = round_up(16 + 4 * len(exact_lengths), 16)
                slots.append(Slot(None, *launch_slot, "uniform", False, size, True))
            shader = Shader(self.program, tuple(slots), self.trusted, launch_slot, folded, exact_lengths)
            with compiling(self.program.source.name):
                self._variants[key] = noted(
                    "compile", self.name, 0, self.device.locked, self.device.driver.compile, shader
                )
        return self._variants[key]


def _use_of(binding: Binding) -> str:
    if binding.space == "handle":
        return "storage" if binding.format else "sampled"
    return binding.space


def pipeline_for(device: Device, program: Program, trusted: bool = False) -> DevicePipeline:
    """Compile a program, or find it compiled. `trusted` is as in `Shader`."""
    info, source = program.info, program.source
    values = tuple(repr(override.value) for override in info.overrides.values())  # -0.0 is not 0.0
    key = source.text, source.name, info.entry_point, values, trusted

    def find_or_compile() -> Any:
        cache = device.pipelines
        return cache.get(key) or cache.put(key, DevicePipeline(device, program, trusted))

    pipeline: DevicePipeline = device.locked(find_or_compile)
    pipeline.warn()
    return pipeline
