"""References to variables, and the rule for an index out of bounds: reads give zero, writes vanish."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from metalwgsl.backends.interpreter.batch import LaneBatch
from metalwgsl.backends.interpreter.masks import Mask
from metalwgsl.backends.interpreter.sites import Overrun, Site
from metalwgsl.backends.interpreter.taint import Tainted, marked, marks_of, plain, tainted
from metalwgsl.wgsl.semantics.values import Lanes, Value, each, pick, zero

Index = int | Lanes
_UNSIGNED = {4: np.uint32, 8: np.uint64}


def bounded(index: Lanes, count: Index) -> tuple[Index, tuple[Overrun, ...]]:
    """`index`, with zero wherever it is not below `count`. Only a view's `count` differs between lanes."""
    if not isinstance(count, int):
        index, count = np.broadcast_arrays(index, count)
    elif len(index) == 1 and 0 <= (position := index.item()) < count:
        return position, ()
    outside = index.view(_UNSIGNED[index.itemsize]) >= count
    positions = index.astype(np.intp)
    if not np.count_nonzero(outside):
        return positions, ()
    positions[outside] = 0
    length = f"the length is {count}" if isinstance(count, int) else "its view ends before that"
    return 0 if len(index) == 1 else positions, (Overrun(index, f"at index {{}}, but {length}", outside),)


class Lvalue(ABC):
    __slots__ = ()
    overruns: tuple[Overrun, ...]

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def member(self, position: int, offset: int) -> Lvalue: ...

    @abstractmethod
    def element(self, index: Lanes, count: int | None, stride: int, component: bool) -> Lvalue: ...

    @abstractmethod
    def read(self, batch: LaneBatch, mask: Mask, site: Site) -> Value: ...

    @abstractmethod
    def write(self, batch: LaneBatch, mask: Mask, site: Site, value: Value) -> None: ...

    @abstractmethod
    def read_marks(self, batch: LaneBatch, mask: Mask, site: Site) -> Value | None:
        """The taint of what it holds, if there may be any."""

    @abstractmethod
    def write_marks(self, batch: LaneBatch, mask: Mask, site: Site, value: Value) -> None: ...

    def in_bounds(self, batch: LaneBatch, site: Site) -> Mask | None:
        """The active lanes whose indices are all in bounds. The sanitizer reports the others."""
        mask: Mask | None = batch.mask
        for overrun in self.overruns:
            if mask is not None:
                outside, mask = mask.split(overrun.outside)
                if outside is not None and batch.sanitizer is not None:
                    batch.sanitizer.out_of_bounds(batch, outside, site, self.name, overrun)
        return mask

    def load(self, batch: LaneBatch, site: Site) -> Value:
        mask: Mask | None = batch.mask
        sanitizer, otherwise = batch.sanitizer, None
        for overrun in self.overruns:
            outside, mask = (None, None) if mask is None else mask.split(overrun.outside)
            if outside is not None:
                stray = zero(site.type)
                if sanitizer is not None:
                    stray = tainted(stray, marked(stray, sanitizer.stray(batch, site, self.name, overrun)))
                otherwise = stray if otherwise is None else outside.blend(stray, otherwise)
        if mask is None:
            return otherwise
        value = self.read(batch, mask, site)
        if sanitizer is not None:
            value = tainted(value, self.read_marks(batch, mask, site))
        return value if otherwise is None else mask.blend(value, otherwise)

    def store(self, batch: LaneBatch, site: Site, value: Value) -> None:
        sanitizer = batch.sanitizer
        if sanitizer is not None and type(value) is Tainted:  # A write that goes astray is a use too.
            for overrun in self.overruns:
                sanitizer.use(batch, value, batch.mask.split(overrun.outside)[0])
        mask = self.in_bounds(batch, site) if self.overruns else batch.mask
        if mask is not None:
            if sanitizer is not None:
                self.write_marks(batch, mask, site, value)
                value = plain(value)
            self.write(batch, mask, site, value)


class Cell(Lvalue):
    """A function or private variable: a value with a lane for each invocation."""

    __slots__ = ("_name", "overruns", "owned", "shadow", "value", "visible_to")

    def __init__(self, name: str, value: Value, visible_to: Mask) -> None:
        self._name = name
        self.visible_to = visible_to  # the lanes that declared it
        self.overruns = ()
        self.hold(value)

    def hold(self, value: Value) -> None:
        self.value: Value = plain(value)
        self.owned = False  # whether `value` is a full-width copy that nothing else refers to
        # It holds the marks, once the variable has been tainted.
        self.shadow = Cell(self._name, value.marks, self.visible_to) if type(value) is Tainted else None

    @property
    def held(self) -> Value:
        return self.value if self.shadow is None else tainted(self.value, self.shadow.value)

    def shadow_for(self, value: Value) -> Cell | None:
        """The cell that takes the marks of `value`, unless there are none to set or clear."""
        if self.shadow is None and type(value) is Tainted:
            self.shadow = Cell(self._name, marks_of(self.value), self.visible_to)
        return self.shadow

    @property
    def name(self) -> str:
        return self._name

    def member(self, position: int, offset: int) -> Lvalue:
        return CellPart(self, (position,), (), ())

    def element(self, index: Lanes, count: int | None, stride: int, component: bool) -> Lvalue:
        position, overruns = bounded(index, count or 0)
        return CellPart(self, (), (position,), overruns)

    def read(self, batch: LaneBatch, mask: Mask, site: Site) -> Value:
        self.owned = False
        return self.value

    def write(self, batch: LaneBatch, mask: Mask, site: Site, value: Value) -> None:
        # Not blending keeps a value that all lanes share, such as a loop counter, one lane wide.
        self.value = value if mask is self.visible_to else mask.blend(value, self.value)
        self.owned = False

    def read_marks(self, batch: LaneBatch, mask: Mask, site: Site) -> Value | None:
        return None if self.shadow is None else self.shadow.read(batch, mask, site)

    def write_marks(self, batch: LaneBatch, mask: Mask, site: Site, value: Value) -> None:
        if (shadow := self.shadow_for(value)) is not None:
            shadow.write(batch, mask, site, marks_of(value))


class CellPart(Lvalue):
    """Arrays of structs are held as structs of arrays, so members and indices can be followed separately."""

    __slots__ = ("cell", "indices", "members", "overruns")

    def __init__(
        self, cell: Cell, members: tuple[int, ...], indices: tuple[Index, ...], overruns: tuple[Overrun, ...]
    ) -> None:
        self.cell = cell
        self.members = members
        self.indices = indices
        self.overruns = overruns

    @property
    def name(self) -> str:
        return self.cell.name

    def member(self, position: int, offset: int) -> Lvalue:
        return CellPart(self.cell, (*self.members, position), self.indices, self.overruns)

    def element(self, index: Lanes, count: int | None, stride: int, component: bool) -> Lvalue:
        position, overruns = bounded(index, count or 0)
        return CellPart(self.cell, self.members, (*self.indices, position), self.overruns + overruns)

    def read(self, batch: LaneBatch, mask: Mask, site: Site) -> Value:
        value = each(lambda array: pick(array, self.indices), self._arrays())
        return each(np.ndarray.copy, value) if self.cell.owned else value

    def write(self, batch: LaneBatch, mask: Mask, site: Site, value: Value) -> None:
        cell, indices = self.cell, self.indices

        def widen(array: Lanes) -> Lanes:
            wide = np.empty((*array.shape[:-1], batch.width), array.dtype)
            wide[...] = array
            return wide

        def put(array: Lanes, new: Lanes) -> None:
            if all(type(index) is int for index in indices):
                np.copyto(array[indices], new, where=mask is cell.visible_to or mask.bits)
            else:
                chosen = (index if isinstance(index, int) else mask.compress(index) for index in indices)
                array[(*chosen, ..., mask.lanes)] = np.moveaxis(mask.compress(new), -1, 0)

        if not cell.owned:
            cell.value, cell.owned = each(widen, cell.value), True
        each(put, self._arrays(), value)

    def read_marks(self, batch: LaneBatch, mask: Mask, site: Site) -> Value | None:
        shadow = self.cell.shadow
        return (
            None
            if shadow is None
            else CellPart(shadow, self.members, self.indices, ()).read(batch, mask, site)
        )

    def write_marks(self, batch: LaneBatch, mask: Mask, site: Site, value: Value) -> None:
        if (shadow := self.cell.shadow_for(value)) is not None:
            CellPart(shadow, self.members, self.indices, ()).write(batch, mask, site, marks_of(value))

    def _arrays(self) -> Value:
        value = self.cell.value
        for position in self.members:
            value = value[position]
        return value
