"""References into the variables that invocations share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from metalwgsl.backends.interpreter.batch import LaneBatch
from metalwgsl.backends.interpreter.masks import Mask
from metalwgsl.backends.interpreter.memory import UNWRITTEN, WRITTEN, VariableMemory, view_as
from metalwgsl.backends.interpreter.references import Index, Lvalue, bounded
from metalwgsl.backends.interpreter.sites import Leaf, Overrun, Site
from metalwgsl.backends.interpreter.taint import Tainted, marks_of
from metalwgsl.wgsl.layout import least_size, runtime_array, stride_of
from metalwgsl.wgsl.semantics.values import Lanes, Value, leaves
from metalwgsl.wgsl.types import RawBuffer, Type


def _for_leaves(function: Callable[[Leaf], Lanes], nested: Any) -> Value:
    return tuple(_for_leaves(function, each) for each in nested) if type(nested) is list else function(nested)


class Address(Lvalue):
    __slots__ = ("length", "location", "memory", "offset", "overruns")

    def __init__(
        self,
        memory: VariableMemory,
        offset: Index,
        location: Index,
        length: Index,
        overruns: tuple[Overrun, ...],
    ) -> None:
        self.memory = memory
        self.offset = offset  # in bytes
        self.location = location  # the same, but of the whole vector if this is a component
        self.length = length  # of the runtime-sized array, or the bytes of a `buffer`
        self.overruns = overruns

    @property
    def name(self) -> str:
        return self.memory.name

    def member(self, position: int, offset: int) -> Lvalue:
        offset_ = self.offset + offset if offset else self.offset
        return Address(self.memory, offset_, offset_, self.length, self.overruns)

    def element(self, index: Lanes, count: int | None, stride: int, component: bool) -> Lvalue:
        position, overruns = bounded(index, self.length if count is None else count)
        offset = position * stride
        if type(self.offset) is not int or self.offset:
            offset = offset + self.offset
        location = self.offset if component and type(self.memory.type) is not RawBuffer else offset
        return Address(self.memory, offset, location, self.length, self.overruns + overruns)

    def view(self, type_: Type, alignment: int, *extent: Lanes) -> Address:
        """This `buffer` as another type. `extent` is as in `typed.BufferView`."""
        if isinstance(type_, RawBuffer):
            return Address(self.memory, self.offset, self.offset, type_.nbytes or 0, ())
        start, least = extent[0].astype(np.intp) & -alignment, least_size(type_)
        head, element = runtime_array(type_) or (0, type_)
        size = extent[1].astype(np.intp) if len(extent) > 1 else self.length - start
        step = stride_of(element) if element is not type_ else least
        length = (size - head) // step
        past_end = start + head + length.clip(1) * step > self.length
        checks = [
            (
                extent[0],
                f"through a view at byte {{}}, which does not fit in its {self.length} bytes",
                past_end,
            ),
            (extent[-1], f"through a view of {{}} bytes, but {type_} takes at least {least}", length < 1),
        ]
        overruns = tuple(Overrun(*check) for check in checks if check[2].any())
        fits = ~past_end & (length > 0)
        offset, length = self.offset + start * fits, length * fits
        return Address(self.memory, offset, offset, int(length[0]) if len(length) == 1 else length, overruns)

    def positions(self, leaf: Leaf) -> Lanes:
        """Where the scalars of `leaf` are in the view of its dtype."""
        offsets: Lanes = leaf.offsets + self.offset
        return offsets >> (leaf.dtype.itemsize.bit_length() - 1)

    def read(self, batch: LaneBatch, mask: Mask, site: Site) -> Value:
        if self.memory.history is not None and batch.sanitizer is not None:
            batch.sanitizer.access(batch, mask, site, self.memory, self.location)
        return _for_leaves(self._gather, site.leaves)

    def write(self, batch: LaneBatch, mask: Mask, site: Site, value: Value) -> None:
        if self.memory.history is not None and batch.sanitizer is not None:
            batch.sanitizer.access(batch, mask, site, self.memory, self.location)
        self._scatter(mask, site.leaves, value)

    def read_marks(self, batch: LaneBatch, mask: Mask, site: Site) -> Value | None:
        memory = self.memory
        if memory.marks is None and not memory.has_unwritten:
            return None

        def marks(leaf: Leaf) -> Lanes:
            assert batch.sanitizer is not None
            offsets: Lanes = leaf.offsets + self.offset
            found = np.zeros(offsets.shape, np.int64) if memory.marks is None else memory.marks.take(offsets)
            if memory.has_unwritten and memory.states is not None:
                unwritten = (memory.states.take(offsets) == UNWRITTEN) & mask.bits
                if unwritten.any():
                    return np.where(unwritten, batch.sanitizer.unwritten(batch, site, memory, offsets), found)
            return found

        return _for_leaves(marks, site.leaves)

    def write_marks(self, batch: LaneBatch, mask: Mask, site: Site, value: Value) -> None:
        memory = self.memory
        if type(value) is Tainted and memory.space != "workgroup":
            assert batch.sanitizer is not None
            batch.sanitizer.use(batch, value, mask, stored=True)
        elif type(value) is Tainted or memory.marks is not None:
            if memory.marks is None:
                memory.marks = np.zeros(memory.data.size, np.int64)
            offsets = _for_leaves(lambda leaf: leaf.offsets + self.offset, site.leaves)
            for places, marks in zip(leaves(offsets), leaves(marks_of(value)), strict=True):
                memory.marks[mask.compress(places)] = mask.compress(marks)

    def put(self, dtype: np.dtype[Any], positions: Lanes, values: Lanes) -> None:
        self.memory.view(dtype)[positions] = values
        if self.memory.states is not None:
            mark = int.from_bytes(bytes([WRITTEN]) * dtype.itemsize)
            view_as(self.memory.states, np.dtype(f"u{dtype.itemsize}"))[positions] = mark

    def _gather(self, leaf: Leaf) -> Lanes:
        return self.memory.view(leaf.dtype).take(self.positions(leaf))

    def _scatter(self, mask: Mask, nested: Any, value: Value) -> None:
        if type(nested) is list:
            for member, part in zip(nested, value, strict=True):
                self._scatter(mask, member, part)
        else:
            self.put(nested.dtype, mask.compress(self.positions(nested)), mask.compress(value))
