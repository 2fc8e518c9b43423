"""Planning a reduction as stages, each of which shortens one axis and reads memory in order."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from metalwgsl.runtime.capabilities import Limits
from metalwgsl.tensor.dtypes import UINT8
from metalwgsl.tensor.layout import Layout, coalesce, dense_strides
from metalwgsl.tensor.planning.dispatch import (
    ceil_div,
    power_of_two_above,
    power_of_two_below,
    workgroup_width,
)
from metalwgsl.tensor.planning.teams import (
    MAX_VECTOR_ITEM_BYTES,
    QUAD,
    SINK,
    SOURCE,
    UNIT_AXIS,
    Axis,
    Launch,
    Sweep,
    Team,
    lanes_for_whole_lines,
    plan_sweep,
    slowness,
    split_to_fit,
)
from metalwgsl.tensor.windows import window_capacity
from metalwgsl.wgsl.layout import round_up

WORKGROUP_SIZE = 256
# An invocation makes between these many loads. The least is the shaders' unrolling. The most bounds both the
# rounding error of a sum and the length of a loop, and takes about as long as one more launch would.
MIN_LOADS = 8
MAX_LOADS = 64
# Work is spread over this many invocations before any of them is given more than the least.
BUSY_INVOCATIONS = 1 << 18
# A team takes two cache lines of columns, which leaves the rest of the workgroup to go down the axis.
TEAM_COLUMNS = 64
# In a shorter row, finding the aligned vectors costs more than they save.
MIN_VECTOR_ROW = 16


class Dimension(NamedTuple):
    length: int
    stride: int
    reduced: bool
    weight: int  # its stride in the result or, if it is reduced, in the flat index that argmax gives


class ItemBytes(NamedTuple):
    """The size of an element, of a partial result and of a final one."""

    element: int
    state: int
    result: int


@dataclass(frozen=True)
class Stage:
    """One pass over the elements, or over the partial results that the stage before left."""

    kernel: Literal["rows", "columns"]
    vector_width: int
    launches: tuple[Launch, ...]
    outputs: int


def plan_reduction(
    layout: Layout, axes: Collection[int], sizes: ItemBytes, limits: Limits, indexed: bool = False
) -> list[Stage]:
    """The last stage writes a contiguous result. `indexed` says that positions matter, as for argmax."""
    dimensions = _dimensions_of(layout, axes, indexed)
    start, source_bytes = layout.offset, sizes.element
    stages: list[Stage] = []
    while True:
        dimensions = _merged(dimensions)
        reduced = [index for index, dimension in enumerate(dimensions) if dimension.reduced]
        along = dimensions.pop(max(reduced, key=lambda index: dimensions[index].length))
        planner = _StagePlanner(along, dimensions, start, source_bytes, limits)
        if len(reduced) == 1 and (last := planner.last_stage(sizes.result)):
            return [*stages, last]
        stage, dimensions = planner.partial_stage(sizes.state)
        stages.append(stage)
        start, source_bytes = 0, sizes.state


def _dimensions_of(layout: Layout, axes: Collection[int], indexed: bool) -> list[Dimension]:
    dimensions = []
    for reduced in False, True:
        chosen = [axis for axis in range(len(layout.shape)) if (axis in axes) == reduced]
        weights = dense_strides([layout.shape[axis] for axis in chosen])
        for axis, weight in zip(chosen, weights, strict=True):
            weight = weight if indexed or not reduced else 0
            dimensions.append(Dimension(layout.shape[axis], layout.strides[axis], reduced, weight))
    return dimensions


def _merged(dimensions: Sequence[Dimension]) -> list[Dimension]:
    """In memory order, with neighbours joined. There is always a reduced one."""
    ordered = sorted(
        (each for each in dimensions if each.length > 1), key=lambda each: -slowness(each.stride)
    )
    merged: list[Dimension] = []
    for reduced, group in itertools.groupby(ordered, key=lambda each: each.reduced):
        lengths, strides, _, weights = zip(*group, strict=True)
        sides, (steps, joined) = coalesce(lengths, strides, weights)
        merged += map(Dimension, sides, steps, itertools.repeat(reduced), joined)
    return merged if any(each.reduced for each in merged) else [Dimension(1, 0, True, 0), *merged]


@dataclass(frozen=True)
class _StagePlanner:
    along: Dimension
    others: Sequence[Dimension]
    start: int
    source_bytes: int
    limits: Limits

    def last_stage(self, result_bytes: int) -> Stage | None:
        """None if one team cannot take the whole axis, or one binding cannot."""
        sweep = self._sweep([other.weight for other in self.others])
        team, width, chunks = self._choose_team(sweep)
        if chunks > 1:
            return None
        stage = self._stage(sweep, team, width, 1, 0, result_bytes)
        return None if any(launch.sweep.resumes for launch in stage.launches) else stage

    def partial_stage(self, state_bytes: int) -> tuple[Stage, list[Dimension]]:
        """Also gives the dimensions of what it leaves, which has one partial result for each chunk."""
        lengths = [other.length for other in self.others]
        strides = dense_strides(lengths)
        sweep = self._sweep(strides)
        team, width, chunks = self._choose_team(sweep)
        chunk_stride = math.prod(lengths)
        # Every launch writes to all the chunks, so they must fit in one binding with room to spare.
        chunks = min(chunks, max(window_capacity(self.limits, UINT8) // (2 * state_bytes * chunk_stride), 1))
        if sweep.across == UNIT_AXIS:  # Chunks were neighbours in the source, and stay so.
            strides, chunk_stride = tuple(stride * chunks for stride in strides), 1
            sweep = self._sweep(strides)
        left = [other._replace(stride=stride) for other, stride in zip(self.others, strides, strict=True)]
        stage = self._stage(sweep, team, width, chunks, chunk_stride, state_bytes)
        return stage, [*left, Dimension(chunks, chunk_stride, True, 0)]

    def _sweep(self, sink_strides: Sequence[int]) -> Sweep:
        pairs = zip(self.others, sink_strides, strict=True)
        others = [Axis(other.length, (other.stride, stride, 0)) for other, stride in pairs]
        along = Axis(self.along.length, (self.along.stride, 0, self.along.weight))
        return plan_sweep(along, others, (self.start, 0, 0))

    def _choose_team(self, sweep: Sweep) -> tuple[Team, int, int]:
        """The team, the elements in one load, and the number of chunks."""
        vectors = self.source_bytes <= MAX_VECTOR_ITEM_BYTES
        along = sweep.along
        in_rows = vectors and along.strides[SOURCE] == 1 and along.length >= MIN_VECTOR_ROW
        columns_each = QUAD if vectors and sweep.has_quads(sweep.across) else 1
        width = QUAD if in_rows else columns_each
        along_loads = ceil_div(along.length, QUAD if in_rows else 1)

        size = workgroup_width(self.limits, WORKGROUP_SIZE)
        across = min(min(power_of_two_above(sweep.across.length), TEAM_COLUMNS) // columns_each, size)
        loads = min(max(power_of_two_below(sweep.size // width // BUSY_INVOCATIONS), MIN_LOADS), MAX_LOADS)
        for_whole_lines = lanes_for_whole_lines(across, along_loads)
        lanes = min(max(power_of_two_above(along_loads // loads), for_whole_lines), size // across)
        chunks = 1 if along_loads <= lanes * MAX_LOADS else ceil_div(along_loads, lanes * loads)
        return Team(size, across, lanes, columns_each), width, chunks

    def _stage(
        self, sweep: Sweep, team: Team, width: int, chunks: int, chunk_stride: int, sink_bytes: int
    ) -> Stage:
        room = window_capacity(self.limits, UINT8)
        chunk_reach = (chunks - 1) * chunk_stride
        along_width = width // team.columns_each
        launches = []
        for part in split_to_fit(sweep, (room // self.source_bytes, room // sink_bytes - chunk_reach)):
            step = team.along * along_width * (MIN_LOADS if chunks > 1 else 1)
            chunk_length = round_up(ceil_div(part.along.length, chunks), step)
            low, high = part.span(SINK)
            spans = part.span(SOURCE), (low, high + chunk_reach)
            launches.append(Launch(part, team, chunks, chunk_length, spans, chunk_stride))
        outputs = sweep.size // sweep.along.length * chunks
        return Stage("rows" if along_width > 1 else "columns", width, tuple(launches), outputs)
