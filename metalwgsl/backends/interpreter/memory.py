"""Variables that invocations share, held as bytes in WGSL's layout: buffers and workgroup memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from metalwgsl.backends.interpreter.batch import Batch
from metalwgsl.backends.interpreter.masks import Mask
from metalwgsl.backends.interpreter.references import Index, Overrun, Reference, bounded
from metalwgsl.backends.interpreter.sites import Leaf, Site, path_to
from metalwgsl.backends.interpreter.taint import Tainted, marks_of
from metalwgsl.wgsl.layout import runtime_array, stride_of
from metalwgsl.wgsl.semantics.values import Lanes, Value, leaves
from metalwgsl.wgsl.types import Type

if TYPE_CHECKING:
    from metalwgsl.backends.interpreter.races import History

# What memory holds before anything writes it. As a float it is a NaN, so a read of it shows in the results.
UNWRITTEN_BYTE = 0xFF
# What the sanitizer knows of each byte.
UNWRITTEN, WRITTEN_BY_HOST, WRITTEN_BY_KERNEL = range(3)


class Memory:
    """The bytes of one variable, or of a workgroup variable's copies, one after another."""

    def __init__(self, name: str, space: str, type_: Type, data: Lanes, states: Lanes | None) -> None:
        self.name = name
        self.space = space
        self.type = type_
        self.data = data
        self.states = states  # one for each byte, if the sanitizer is to follow them
        self.has_unwritten = states is not None and not states.all()
        self.marks: Lanes | None = None  # of the number that starts at each byte, once one is tainted
        self.history: History | None = None  # if the sanitizer is to look for races
        tail = runtime_array(type_)
        self.length = 0 if tail is None else max(0, (data.size - tail[0]) // stride_of(tail[1]))
        self.length_value = np.array([self.length], np.uint32)
        self._views: dict[np.dtype[Any], Lanes] = {}

    def path(self, offset: int) -> tuple[str, int | None]:
        """How the source would name what is at a byte offset, and the first index in that."""
        if self.space == "workgroup":
            offset %= stride_of(self.type)
        path, index = path_to(self.type, offset)
        return self.name + path, index

    def view(self, dtype: np.dtype[Any]) -> Lanes:
        if dtype not in self._views:
            self._views[dtype] = _view(self.data, dtype)
        return self._views[dtype]


def _view(data: Lanes, dtype: np.dtype[Any]) -> Lanes:
    return data[: data.size - data.size % dtype.itemsize].view(dtype)


def _for_leaves(function: Callable[[Leaf], Lanes], nested: Any) -> Value:
    return tuple(_for_leaves(function, each) for each in nested) if type(nested) is list else function(nested)


class Address(Reference):
    __slots__ = ("location", "memory", "offset", "overruns")

    def __init__(self, memory: Memory, offset: Index, location: Index, overruns: tuple[Overrun, ...]) -> None:
        self.memory = memory
        self.offset = offset  # in bytes
        self.location = location  # the same, but of the whole vector if this is a component
        self.overruns = overruns

    @property
    def name(self) -> str:
        return self.memory.name

    def member(self, position: int, offset: int) -> Reference:
        offset_ = self.offset + offset if offset else self.offset
        return Address(self.memory, offset_, offset_, self.overruns)

    def element(self, index: Lanes, count: int | None, stride: int, component: bool) -> Reference:
        position, overruns = bounded(index, self.memory.length if count is None else count)
        offset = position * stride
        if type(self.offset) is not int or self.offset:
            offset = offset + self.offset
        return Address(self.memory, offset, self.offset if component else offset, self.overruns + overruns)

    def positions(self, leaf: Leaf) -> Lanes:
        """Where the scalars of `leaf` are in the view of its dtype."""
        offsets: Lanes = leaf.offsets + self.offset
        return offsets >> (leaf.dtype.itemsize.bit_length() - 1)

    def read(self, batch: Batch, mask: Mask, site: Site) -> Value:
        if self.memory.history is not None and batch.sanitizer is not None:
            batch.sanitizer.access(batch, mask, site, self)
        return _for_leaves(self._gather, site.leaves)

    def write(self, batch: Batch, mask: Mask, site: Site, value: Value) -> None:
        if self.memory.history is not None and batch.sanitizer is not None:
            batch.sanitizer.access(batch, mask, site, self)
        self._scatter(mask, site.leaves, value)

    def read_marks(self, batch: Batch, mask: Mask, site: Site) -> Value | None:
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

    def write_marks(self, batch: Batch, mask: Mask, site: Site, value: Value) -> None:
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
            mark = int.from_bytes(bytes([WRITTEN_BY_KERNEL]) * dtype.itemsize)
            _view(self.memory.states, np.dtype(f"u{dtype.itemsize}"))[positions] = mark

    def _gather(self, leaf: Leaf) -> Lanes:
        return self.memory.view(leaf.dtype).take(self.positions(leaf))

    def _scatter(self, mask: Mask, nested: Any, value: Value) -> None:
        if type(nested) is list:
            for member, part in zip(nested, value, strict=True):
                self._scatter(mask, member, part)
        else:
            self.put(nested.dtype, mask.compress(self.positions(nested)), mask.compress(value))
