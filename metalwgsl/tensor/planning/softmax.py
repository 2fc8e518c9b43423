"""Planning a softmax: in one read where a team's registers hold a row, and otherwise in two."""

from __future__ import annotations

from dataclasses import dataclass

from metalwgsl.runtime.capabilities import Limits
from metalwgsl.tensor.dtypes import UINT8
from metalwgsl.tensor.layout import Layout, dense_strides, strided
from metalwgsl.tensor.planning.dispatch import (
    ceil_div,
    power_of_two_above,
    workgroup_width,
)
from metalwgsl.tensor.planning.teams import (
    EXTRA,
    MAX_VECTOR_ITEM_BYTES,
    QUAD,
    SINK,
    SOURCE,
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

WORKGROUP_SIZE = 256
MAX_WORKGROUP_SIZE = 1024
# The most of a row that an invocation and a workgroup keep in registers. A longer row is read twice.
MAX_INVOCATION_BYTES = 256
MAX_WORKGROUP_BYTES = 128 << 10
# What an invocation loads. It takes up to twice this before the workgroup grows, since only one or two large
# workgroups fit on a core, and memory is idle while they compute.
USUAL_VECTOR_LOADS = 4
USUAL_SCALAR_LOADS = 16
# Each count of loads is a kernel to compile, so counts are rounded up to one of these.
LOAD_COUNTS = (1, 2, 4, 6, 8, 12, 16, 24, 32)
# A team is this many invocations across, or down to the lesser number if that lets it hold whole columns.
TEAM_ACROSS = 32
MIN_TEAM_ACROSS = 8


@dataclass(frozen=True)
class SoftmaxPlan:
    """Unless it `reads_once`, its launches need the statistics of every row, contiguous."""

    reads_once: bool
    vector_width: int
    loads: int
    launches: tuple[Launch, ...]
    result: Layout  # Its axes lie in memory in the same order as the source's.


def plan_softmax(layout: Layout, axis: int, real_bytes: int, limits: Limits) -> SoftmaxPlan:
    """`real_bytes` is the size of the type that it computes in."""
    shape = layout.shape
    order = sorted(range(len(shape)), key=lambda each: -slowness(layout.strides[each]))
    sink_strides = dict(zip(order, dense_strides([shape[each] for each in order]), strict=True))
    result = strided(
        shape, layout.dtype, tuple(sink_strides[each] for each in range(len(shape))), 0, layout.size
    )
    row_strides = list(dense_strides(shape[:axis] + shape[axis + 1 :]))
    row_strides.insert(axis, 0)
    axes = [
        Axis(length, (source, sink, row))
        for length, source, sink, row in zip(shape, layout.strides, result.strides, row_strides, strict=True)
    ]
    along = axes.pop(axis)
    sweep = plan_sweep(along, axes, (layout.offset, 0, 0))

    width = QUAD if layout.dtype.itemsize <= MAX_VECTOR_ITEM_BYTES and sweep.has_quads(along) else 1
    capacity = window_capacity(limits, layout.dtype)
    row_reach = (along.length - 1) * max(abs(along.strides[SOURCE]), along.strides[SINK])
    whole = _team_for_whole_rows(sweep, width, real_bytes, limits) if row_reach < capacity // 2 else None
    team, loads = whole or _team_for_chunks(sweep, width, limits)

    chunk_length = team.along * loads * width
    capacities = [capacity, capacity]
    if whole is None:
        capacities.append(window_capacity(limits, UINT8) // (2 * real_bytes))
    launches = []
    for part in split_to_fit(sweep, capacities, split_along=whole is None):
        spans = tuple(part.span(operand) for operand in (SOURCE, SINK, EXTRA))
        chunks = ceil_div(part.along.length, chunk_length)
        launches.append(Launch(part, team, chunks, chunk_length, spans, along.strides[SINK]))
    return SoftmaxPlan(whole is not None, width, loads, tuple(launches), result)


def _usual_loads(width: int) -> int:
    return USUAL_VECTOR_LOADS if width == QUAD else USUAL_SCALAR_LOADS


def _team_for_whole_rows(
    sweep: Sweep, width: int, real_bytes: int, limits: Limits
) -> tuple[Team, int] | None:
    """A team, and the loads that each of its invocations makes."""
    row_loads = sweep.along.length // width
    usual, largest = (workgroup_width(limits, size) for size in (WORKGROUP_SIZE, MAX_WORKGROUP_SIZE))
    held_bytes = min(MAX_INVOCATION_BYTES, MAX_WORKGROUP_BYTES // largest)
    most_loads = min(held_bytes // (width * real_bytes), LOAD_COUNTS[-1])
    least_lanes = power_of_two_above(ceil_div(row_loads, most_loads))
    columns = power_of_two_above(sweep.across.length)
    if least_lanes * min(columns, MIN_TEAM_ACROSS) > largest:
        return None
    across = min(columns, TEAM_ACROSS, largest // least_lanes)
    for_whole_lines = lanes_for_whole_lines(across, row_loads)
    wanted = power_of_two_above(row_loads // _usual_loads(width))
    lanes = max(
        min(wanted, usual // across), min(wanted // 2, largest // across), least_lanes, for_whole_lines
    )
    size = max(usual, across * lanes)
    return Team(size, across, lanes), next(count for count in LOAD_COUNTS if count * lanes >= row_loads)


def _team_for_chunks(sweep: Sweep, width: int, limits: Limits) -> tuple[Team, int]:
    size, loads = workgroup_width(limits, WORKGROUP_SIZE), _usual_loads(width)
    across = min(power_of_two_above(sweep.across.length), size)
    lanes = min(power_of_two_above(ceil_div(sweep.along.length, loads * width)), size // across)
    return Team(size, across, lanes), loads
