"""Launches whose workgroup counts are on the device.

A one-invocation kernel runs before each. It checks and folds the counts into a block of the launch's own,
because wgpu skips a dispatch that is over its limit and says nothing, and refuses counts from a buffer that
the same launch writes.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from metalwgsl.errors import BindingError, DispatchError
from metalwgsl.kernel.shader_folder import shipped_program
from metalwgsl.runtime.buffer import Buffer, DeviceArray, buffer_for, memory_of, place_of
from metalwgsl.runtime.commands import ARBITRARY, WORD_BYTES, WRITTEN, Launch, Values, Write
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.driver import Range
from metalwgsl.runtime.grid import (
    COUNTS_BYTES,
    DISPATCH_OFFSET,
    MAX_INVOCATIONS_PER_DIMENSION,
    MAX_WORKGROUPS,
    as_grid,
)
from metalwgsl.runtime.memory import Memory
from metalwgsl.runtime.pending import flush_pending
from metalwgsl.runtime.pipeline import Bindable, DevicePipeline, Lengths, Part, pipeline_for
from metalwgsl.runtime.textures.levels import DeviceTexture
from metalwgsl.runtime.values import pack_words

GRID_BYTES = DISPATCH_OFFSET + COUNTS_BYTES
REFUSAL_WORDS = 4


class Indirect:
    """A grid of three `u32` workgroup counts, which the device reads when the launch runs. Nothing waits.

    Args:
        counts: A Buffer or a Tensor of 32-bit integers, or a Buffer of a struct that holds them.
        offset: Where the counts start, in bytes. It is a multiple of 4.
    """

    __slots__ = ("counts", "offset")

    def __init__(self, counts: object, offset: int = 0) -> None:
        if not isinstance(counts, DeviceArray) or isinstance(counts, DeviceTexture):
            raise DispatchError(
                f"Indirect takes a Buffer or a Tensor, not {type(counts).__name__}. For counts on "
                "the host, use mw.Workgroups."
            )
        array: Any = counts
        start = operator.index(offset) if isinstance(offset, int | np.integer) else -1
        if start < 0 or start % WORD_BYTES or start + COUNTS_BYTES > array.nbytes:
            raise DispatchError(
                f"Indirect needs {COUNTS_BYTES} bytes for its three counts, at an offset in bytes that is a "
                f"multiple of {WORD_BYTES}. Got offset={offset!r:.40} in {array.nbytes} bytes."
            )
        place = place_of(counts) if isinstance(counts, Buffer) else None
        if not (place and place.raw) and (other := _no_counts(array.dtype, start)):
            raise DispatchError(
                f"Indirect counts are three u32, but at offset {start} there is {other}. Give their offset "
                "in bytes, or convert or view them."
            )
        self.counts, self.offset = counts, start

    def read(self) -> tuple[int, int, int]:
        """Wait for the device, and look at the counts.

        Returns:
            The workgroups along x, y and z.
        """
        counts, _ = buffer_for(self.counts, shipped_program("indirect_grid.wgsl").info.bindings["counts"])
        words = np.empty(3, np.uint32)
        memory_of(counts).read(place_of(counts).offset + self.offset, words.view(np.uint8))
        return as_grid(words, "workgroups")

    def __repr__(self) -> str:
        return f"Indirect({self.counts!r}, offset={self.offset})"


@functools.lru_cache(256)
def _no_counts(dtype: np.dtype[Any], start: int) -> str | None:
    """What lies in place of a count, in an array of `dtype`."""
    found = (_scalar_at(dtype, at) for at in range(start, start + COUNTS_BYTES, WORD_BYTES))
    return next((each for each in found if each not in ("uint32", "int32")), None)


def _scalar_at(dtype: np.dtype[Any], at: int) -> str:
    at %= dtype.base.itemsize
    if dtype.base.fields is None:
        return dtype.base.name
    for field, offset, *_ in dtype.base.fields.values():
        if offset <= at < offset + field.itemsize:
            return _scalar_at(field, at - offset)
    return "padding"


class Prepared(NamedTuple):
    """A launch, and what takes it to the queue with its values and with the arrays to keep alive."""

    launch: Launch
    enqueue: Callable[[Launch, Values, Iterable[object]], None]
    counts: Buffer | None = None  # of an indirect grid, which is one more array to keep


class Refusals:
    """The last grid on a device that was too large to run. The next wait for the device reports it."""

    def __init__(self, device: Device) -> None:
        self.memory = Memory(device, REFUSAL_WORDS * WORD_BYTES)
        self._numbers: dict[str, int] = {}
        self._queue, self._block = device.queue, self.memory.live_block()
        self._clear()
        device.queue.checks.append(self)

    def number_of(self, kernel: str) -> int:
        return self._numbers.setdefault(kernel, len(self._numbers) + 1)

    def _clear(self) -> None:
        self._queue.carry_out(Write(self._block, 0, np.zeros(REFUSAL_WORDS * WORD_BYTES, np.uint8)))
        self._block.contents = ARBITRARY  # Each indirect launch, also in a replay, marks it as written.

    def __call__(self) -> None:
        if self._block.contents is not WRITTEN:
            return
        self._block.contents = ARBITRARY
        words = np.empty(REFUSAL_WORDS, np.uint32)
        try:
            self._queue.driver.read(self._block.handle, 0, words.view(np.uint8))
        except BaseException:
            self._block.contents = WRITTEN
            raise
        *counts, number = words.tolist()
        if number:
            self._clear()
            name = next((name for name, each in self._numbers.items() if each == number), "a kernel")
            raise DispatchError(
                f"An earlier indirect launch of `{name}` did not run: its grid of {tuple(counts)} workgroups "
                "is too large for WGSL's 32-bit ids. Check the kernel that writes the counts."
            )


def refusals_of(device: Device) -> Refusals:
    made = (each for each in device.queue.checks if isinstance(each, Refusals))
    return device.locked(lambda: next(made, None) or Refusals(device))


def prepare_indirect(
    pipeline: DevicePipeline, grid: Indirect, buffers: Mapping[str, Bindable], lengths: Lengths
) -> Prepared:
    device, limits, home = pipeline.device, pipeline.device.capabilities.limits, memory_of(grid.counts)
    if home.device is not device:
        raise BindingError(f"The indirect counts are on {home.backend!r}, but the kernel runs on {device!r}.")
    flush_pending()
    if owner := home.live_block().owner:
        owner.check("storage", "read the indirect counts")
    checker = pipeline_for(device, shipped_program("indirect_grid.wgsl"), trusted=True)
    counts, _ = buffer_for(grid.counts, checker.info.bindings["counts"])
    refusals, own = refusals_of(device), Memory(device, GRID_BYTES)
    start = place_of(counts).offset + grid.offset
    skipped = start % limits.storage_offset_alignment
    parts = {
        "counts": _part(memory_of(counts), start - skipped, skipped + COUNTS_BYTES),
        "grid": _part(own, 0, GRID_BYTES),
        "refused": _part(refusals.memory, 0, REFUSAL_WORDS * WORD_BYTES),
    }
    check = checker.bind(checker.name, parts, (1, 1, 1))
    check.is_hidden = True
    most = [
        min(MAX_INVOCATIONS_PER_DIMENSION // side, MAX_WORKGROUPS) for side in pipeline.info.workgroup_size
    ]
    widest = min(limits.max_workgroups_per_dimension, MAX_WORKGROUPS)
    places = skipped // WORD_BYTES, widest, DISPATCH_OFFSET // WORD_BYTES
    params = [pack_words([*most, MAX_WORKGROUPS, *places, refusals.number_of(pipeline.name)])]
    launch = pipeline.prepare(buffers, lengths, own.live_block())
    launch.serials = [*launch.serials, *check.serials]

    def enqueue(launch: Launch, values: Values, keep: Iterable[object]) -> None:
        device.enqueue(check, params, (own,))
        device.enqueue(launch, values, keep)

    return Prepared(launch, enqueue, counts)


def _part(memory: Memory, offset: int, size: int) -> Part:
    block = memory.live_block()
    return block, Range(block.handle, offset, size)
