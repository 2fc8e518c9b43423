"""Dividing a sweep among invocations. shaders/reduce/teams.wgsl is the other half."""

from __future__ import annotations

from typing import Literal, NamedTuple

from metalwgsl.runtime.capabilities import Capabilities
from metalwgsl.tensor.ops.reductions.phases import Phases
from metalwgsl.tensor.planning.access import VECTOR_WIDTH
from metalwgsl.tensor.planning.dispatch import (
    ceil_div,
    power_of_two_above,
    power_of_two_below,
    workgroup_width,
)
from metalwgsl.tensor.scheduling.schedule import THREADS

# An invocation makes between these many loads. The most bounds both the rounding error of a sum and the
# length of a loop, and takes about as long as one more launch would.
MIN_LOADS = 8
MAX_LOADS = 64
# Work is spread over this many invocations before any of them is given more than the least.
BUSY_INVOCATIONS = 1 << 18
# A team takes two cache lines of columns, which leaves the rest of the workgroup to go down the axis.
TEAM_COLUMNS = 64
# A team has this many invocations, so that it reads whole cache lines, if each still gets SHORT_ROW_LOADS.
MIN_TEAM_SIZE = 8
SHORT_ROW_LOADS = 2
# On rows this short, such as coordinates, a loop and its bounds would be most of the work.
MAX_SOLO_LENGTH = 4
# Under both of these, a launch takes longer than the work, so one kernel serves all lengths and alignments.
SMALL_ELEMENTS = 1 << 18
SMALL_LENGTH = 2048
# Loads in flight for each invocation, and the operations that a loop's body may have before it gets fewer.
MAX_UNROLL = 8
MAX_UNROLLED_COST = 256
SOFTWARE_UNROLL = 2  # A CPU compiles long shaders slowly.

# For rows that are kept in registers:
MAX_WORKGROUP_SIZE = 1024
MAX_INVOCATION_BYTES = 256
MAX_WORKGROUP_BYTES = 128 << 10
MAX_KEPT_COST = 4096
# What an invocation takes. It takes up to twice this before the workgroup grows, since only one or two large
# workgroups fit on a core, and memory is idle while they compute.
USUAL_ELEMENTS = 16
# Each count of loads is a kernel to compile, so counts are rounded up to one of these.
LOAD_COUNTS = (1, 2, 4, 6, 8, 12, 16, 24, 32)
MAX_SOFTWARE_LOADS = 4
# A team is this many invocations across, or down to the lesser number if that lets it keep whole columns.
TEAM_ACROSS = 32
MIN_TEAM_ACROSS = 8

Vectors = Literal["along", "across", None]


class Rows(NamedTuple):
    """The extent of a sweep."""

    number: int
    length: int
    abreast: int  # the rows that lie side by side in memory. It is 1 if memory runs along a row.
    vectors: Vectors  # the way in which four elements can be loaded at once

    @property
    def is_small(self) -> bool:
        return self.number * self.length < SMALL_ELEMENTS and self.length < SMALL_LENGTH


class Team(NamedTuple):
    """Its sides count invocations, and are powers of two."""

    workgroup_size: int
    across: int
    lanes: int
    vectors: Vectors
    chunks: int = 1  # the teams that should share a row
    kept_loads: int = 0
    unroll: int = 1
    solo_length: int = 0  # the length of a row, if it is compiled in because one invocation takes it all


def choose_team(rows: Rows, phases: Phases, capabilities: Capabilities) -> Team:
    kept = _keeping_team(rows, phases, capabilities) if phases.count > 1 and not rows.is_small else None
    team = kept or _looping_team(rows, phases, capabilities)
    is_short = rows.length <= MAX_SOLO_LENGTH and not rows.is_small and not team.vectors
    return team._replace(solo_length=rows.length) if is_short and team.lanes == 1 else team


def _looping_team(rows: Rows, phases: Phases, capabilities: Capabilities) -> Team:
    size, vectors = workgroup_width(capabilities.limits, THREADS), rows.vectors
    swapped_bytes = VECTOR_WIDTH * size * phases.state_bytes
    if rows.is_small or (vectors == "across" and swapped_bytes > capabilities.limits.max_workgroup_memory):
        vectors = None
    width = VECTOR_WIDTH if vectors else 1
    columns = VECTOR_WIDTH if vectors == "across" else 1
    row_loads = ceil_div(rows.length, width // columns)

    across = min(min(power_of_two_above(rows.abreast), TEAM_COLUMNS) // columns, size)
    loads = power_of_two_below(rows.number * rows.length // (width * BUSY_INVOCATIONS))
    loads = min(max(loads, MIN_LOADS), MAX_LOADS)
    lanes = max(power_of_two_above(row_loads // loads), _lanes_for_whole_lines(across, row_loads))
    lanes = min(lanes, size // across)
    chunks = 1 if row_loads <= lanes * MAX_LOADS else ceil_div(row_loads, lanes * loads)

    unroll = min(MAX_UNROLL // max(len(phases.loaded), 1), MAX_UNROLLED_COST // (width * phases.cost))
    if capabilities.device_type == "software":
        unroll = min(unroll, SOFTWARE_UNROLL)
    return Team(size, across, lanes, vectors, chunks, unroll=power_of_two_below(unroll))


def _keeping_team(rows: Rows, phases: Phases, capabilities: Capabilities) -> Team | None:
    """A team whose registers hold whole rows, if there is one."""
    limits = capabilities.limits
    vectors = rows.vectors if rows.vectors == "along" else None
    width = VECTOR_WIDTH if vectors else 1
    row_loads = rows.length // width
    usual = workgroup_width(limits, THREADS)
    # Metal gives a kernel that takes many registers fewer invocations than the adapter's limit.
    wanted = THREADS if capabilities.api == "Metal" else MAX_WORKGROUP_SIZE
    largest = workgroup_width(limits, min(wanted, limits.max_workgroup_memory // phases.state_bytes))
    room = min(MAX_INVOCATION_BYTES, MAX_WORKGROUP_BYTES // largest) // max(phases.kept_bytes, 1)
    most = min(room, MAX_KEPT_COST // phases.cost) // width
    most = min(most, MAX_SOFTWARE_LOADS if capabilities.device_type == "software" else LOAD_COUNTS[-1])
    if not most:
        return None
    least_lanes = power_of_two_above(ceil_div(row_loads, most))
    columns = power_of_two_above(rows.abreast)
    if least_lanes * min(columns, MIN_TEAM_ACROSS) > largest:
        return None
    across = min(columns, TEAM_ACROSS, largest // least_lanes)
    lanes = power_of_two_above(row_loads * width // USUAL_ELEMENTS)
    lanes = max(min(lanes, usual // across), min(lanes // 2, largest // across))
    lanes = max(lanes, least_lanes, _lanes_for_whole_lines(across, row_loads))
    loads = next(count for count in LOAD_COUNTS if count * lanes >= row_loads)
    return Team(max(usual, across * lanes), across, lanes, vectors, kept_loads=loads)


def _lanes_for_whole_lines(across: int, row_loads: int) -> int:
    return min(MIN_TEAM_SIZE // across, power_of_two_below(row_loads // SHORT_ROW_LOADS))
