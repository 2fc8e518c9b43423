"""Sweeps along one axis, as reductions and softmax make them. `shaders/reduce/job.wgsl` is the other half.

A team of invocations takes one chunk of that axis, for one tile of neighbouring columns.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from metalwgsl.runtime.values import pack_words
from metalwgsl.tensor.layout import coalesce, span_of
from metalwgsl.tensor.planning.dispatch import ceil_div, power_of_two_below
from metalwgsl.wgsl.layout import round_up

QUAD = 4
# With this many elements, a launch's invocations still fit WGSL's 32-bit ids, idle ones included.
MAX_SWEEP_ELEMENTS = 1 << 30
MAX_VECTOR_ITEM_BYTES = 4
# A team has this many invocations, so that it reads whole cache lines, if each still gets SHORT_ROW_LOADS.
MIN_TEAM_SIZE = 8
SHORT_ROW_LOADS = 2

SOURCE, SINK, EXTRA = range(3)
Strides = tuple[int, int, int]


class Axis(NamedTuple):
    """Strides count elements: of the source, of the sink, and of whatever else the kernel follows."""

    length: int
    strides: Strides


UNIT_AXIS = Axis(1, (0, 0, 0))


@dataclass(frozen=True)
class Sweep:
    """A walk `along` one axis. `across` is the axis that is faster in memory, if there is one."""

    along: Axis
    across: Axis
    outer: tuple[Axis, ...]  # the slowest first
    starts: Strides
    resumes: bool = False  # whether an earlier part of the same sweep covered the start of `along`

    @property
    def axes(self) -> tuple[Axis, ...]:
        return self.along, self.across, *self.outer

    @property
    def size(self) -> int:
        return math.prod(axis.length for axis in self.axes)

    def span(self, operand: int) -> tuple[int, int]:
        lengths = [axis.length for axis in self.axes]
        return span_of(lengths, [axis.strides[operand] for axis in self.axes], self.starts[operand])

    def has_quads(self, axis: Axis) -> bool:
        """Whether the source and the sink are both whole, aligned vectors of four along `axis`."""
        others = list(self.axes)
        others.remove(axis)
        steps = [self.starts, *(other.strides for other in others if other.length > 1)]
        aligned = all(step[operand] % QUAD == 0 for step in steps for operand in (SOURCE, SINK))
        return aligned and axis.strides[:EXTRA] == (1, 1) and axis.length % QUAD == 0


@dataclass(frozen=True)
class Team:
    """Its sides count invocations, and are powers of two."""

    workgroup_size: int
    across: int
    along: int
    columns_each: int = 1


@dataclass(frozen=True)
class Launch:
    """A part of a sweep that fits in one binding for each operand."""

    sweep: Sweep
    team: Team
    chunks: int
    chunk_length: int
    spans: tuple[tuple[int, int], ...]  # the elements to bind, for each operand
    sink_step: int  # from one chunk to the next in a reduction, and from one element to the next in a softmax

    @property
    def tiles(self) -> int:
        return ceil_div(self.sweep.across.length, self.team.across * self.team.columns_each)

    @property
    def jobs(self) -> int:
        return self.tiles * self.chunks * math.prod(axis.length for axis in self.sweep.outer)

    @property
    def workgroups(self) -> int:
        return ceil_div(self.jobs, self.team.workgroup_size // (self.team.across * self.team.along))

    def params(self, origins: Iterable[int], count: int = 0) -> bytes:
        """The shader's `Params`. `origins` has the element at which each operand's binding starts."""
        sweep, team = self.sweep, self.team
        along, across = sweep.along, sweep.across
        words = [self.jobs, *(start - origin for start, origin in zip(sweep.starts, origins, strict=True))]
        words += along.length, along.strides[SOURCE], self.sink_step, along.strides[EXTRA]
        words += across.length // team.columns_each, *(step * team.columns_each for step in across.strides)
        words += team.across.bit_length() - 1, team.along.bit_length() - 1, self.tiles, self.chunks
        words += self.chunk_length, sweep.resumes, count, count >> 32
        for axis in reversed(sweep.outer):
            words += axis.length, *axis.strides
        return pack_words(words)


def slowness(stride: int) -> float:
    """Sorts axes by how they lie in memory. A broadcast axis is the slowest: nothing is gained along it."""
    return abs(stride) or math.inf


def lanes_for_whole_lines(across: int, row_loads: int) -> int:
    return min(MIN_TEAM_SIZE // across, power_of_two_below(row_loads // SHORT_ROW_LOADS))


def plan_sweep(along: Axis, others: Iterable[Axis], starts: Strides) -> Sweep:
    ordered = sorted(others, key=lambda axis: -slowness(axis.strides[SOURCE]))
    by_operand = [[axis.strides[operand] for axis in ordered] for operand in (SOURCE, SINK, EXTRA)]
    lengths, strides = coalesce([axis.length for axis in ordered], *by_operand)
    outer = [Axis(length, (a, b, c)) for length, a, b, c in zip(lengths, *strides, strict=True)]
    fastest = slowness(along.strides[SOURCE]) if along.length > 1 else math.inf
    across = outer.pop() if outer and slowness(outer[-1].strides[SOURCE]) < fastest else UNIT_AXIS
    return Sweep(along, across, tuple(outer) or (UNIT_AXIS,), starts)


def split_to_fit(sweep: Sweep, capacities: Iterable[int], split_along: bool = True) -> Iterator[Sweep]:
    """Halve a sweep until each operand spans at most its capacity. The parts come in order."""
    capacities = tuple(capacities)
    axes = sweep.axes
    weights = [axis.length for axis in axes] if sweep.size > MAX_SWEEP_ELEMENTS else None
    for operand, capacity in enumerate(capacities):
        low, high = sweep.span(operand)
        if high - low > capacity:
            weights = [(axis.length - 1) * abs(axis.strides[operand]) for axis in axes]
    if weights is None:
        yield sweep
        return
    index = max(range(0 if split_along else 1, len(axes)), key=weights.__getitem__)
    length, strides = axes[index]
    half = round_up(length // 2, QUAD) if length > QUAD else length // 2
    for skipped, kept in (0, half), (half, length - half):
        halved: list[Axis] = [*axes[:index], Axis(kept, strides), *axes[index + 1 :]]
        along, across, *outer = halved
        a, b, c = (start + skipped * stride for start, stride in zip(sweep.starts, strides, strict=True))
        part = replace(sweep, along=along, across=across, outer=tuple(outer), starts=(a, b, c))
        if skipped and index == 0:
            part = replace(part, resumes=True)
        yield from split_to_fit(part, capacities, split_along)
