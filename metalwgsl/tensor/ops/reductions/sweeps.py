"""One pass of teams along rows: the order of its axes, how each operand is loaded, and its launches."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from metalwgsl.tensor.fusion.groups import Work
from metalwgsl.tensor.layout import Shape, coalesce
from metalwgsl.tensor.ops.elementwise.operands import OperandWindows, has_vectors, is_in_memory
from metalwgsl.tensor.ops.elementwise.statements import Dialect
from metalwgsl.tensor.ops.reductions.phases import Phases, phases_of, sweep_text
from metalwgsl.tensor.ops.reductions.teams import Rows, Team, Vectors, choose_team
from metalwgsl.tensor.planning.access import VECTOR_WIDTH, Mode
from metalwgsl.tensor.planning.dispatch import ceil_div
from metalwgsl.tensor.scheduling.schedule import Schedule
from metalwgsl.tensor.scheduling.splitting import Strided, split_to_fit

# With this many elements, a launch's invocations still fit WGSL's 32-bit ids, idle ones included.
MAX_SWEEP_ELEMENTS = 1 << 30
# In a shorter row, finding the aligned vectors costs more than they save.
MIN_PEELED_LENGTH = 16
MAX_VECTOR_ITEM_BYTES = 4
# WGSL's largest subgroup. A workgroup of a multiple of this has no partly filled ones.
MAX_SUBGROUP_SIZE = 128


class Sweep(NamedTuple):
    """Work whose axes are the kept ones and then the reduced ones, each from the fastest in memory."""

    work: Work
    kept: int  # how many of its axes are. There is always one, and a reduced one.
    is_abreast: bool  # whether memory runs across the rows
    leader: int | None  # the slot of the operand that takes the most loading

    @property
    def phases(self) -> Phases:
        return phases_of(self.work.results, self.work.per_row)

    def part(self, shape: Shape, operands: Sequence[Strided]) -> Sweep:
        return Sweep(
            self.work._replace(shape=shape, operands=operands), self.kept, self.is_abreast, self.leader
        )

    def rows(self) -> Rows:
        shape, kept = self.work.shape, self.kept
        abreast = shape[0] if self.is_abreast else 1
        return Rows(math.prod(shape[:kept]), math.prod(shape[kept:]), abreast, self._vectors())

    def is_aligned(self, axis: int, like: Strided | None, operand: Strided) -> bool:
        """Whether an operand runs along `axis`, in vectors that start where those of `like` do, or at 0."""
        offset, strides = operand.region.offset, operand.strides
        if like is not None:
            offset -= like.region.offset
            strides = tuple([own - other for own, other in zip(strides, like.strides, strict=True)])
        starts = offset, *strides[:axis], *strides[axis + 1 :]
        return operand.strides[axis] == 1 and not any(start % VECTOR_WIDTH for start in starts)

    def has_whole_vectors(self, axis: int) -> bool:
        assert self.leader is not None
        leader = self.work.operands[self.leader]
        return self.work.shape[axis] % VECTOR_WIDTH == 0 and self.is_aligned(axis, None, leader)

    def _vectors(self) -> Vectors:
        if (
            self.leader is None
            or self.work.operands[self.leader].region.dtype.itemsize > MAX_VECTOR_ITEM_BYTES
        ):
            return None
        if self.is_abreast:
            return "across" if self.has_whole_vectors(0) else None
        if self.has_whole_vectors(self.kept):
            return "along"
        shape, phases = self.work.shape, self.phases
        only_reduces = phases.count == 1 and not phases.stored and len(shape) == self.kept + 1
        is_a_run = self.work.operands[self.leader].strides[-1] == 1
        return "along" if only_reduces and is_a_run and shape[-1] >= MIN_PEELED_LENGTH else None


def arranged(work: Work) -> Sweep:
    phases = phases_of(work.results, work.per_row)
    by_size = [slot for slot in phases.slots if is_in_memory(work.operands[slot])]
    by_size.sort(key=lambda slot: (-_elements(work.shape, work.operands[slot]), slot not in phases.loaded))
    order = _slowest_first(work.shape, [work.operands[slot].strides for slot in by_size])
    shape: Shape = ()
    strides: list[Shape] = [()] * len(work.operands)
    for is_reduced in False, True:
        kept = len(shape)
        axes = [axis for axis in order if work.reduced[axis] == is_reduced]
        sides, steps = coalesce(
            [work.shape[axis] for axis in axes], *([each.strides[a] for a in axes] for each in work.operands)
        )
        shape += sides[::-1] or (1,)
        strides = [so_far + (own[::-1] or (0,)) for so_far, own in zip(strides, steps, strict=True)]
    operands = [Strided(each.region, own) for each, own in zip(work.operands, strides, strict=True)]
    reduced = (False,) * kept + (True,) * (len(shape) - kept)
    leader = next((slot for slot in by_size if slot not in work.per_row), None)
    is_abreast = bool(order) and not work.reduced[order[-1]]
    return Sweep(work._replace(shape=shape, operands=operands, reduced=reduced), kept, is_abreast, leader)


def launch_sweep(
    schedule: Schedule,
    sweep: Sweep,
    chunk_length: int,
    chunk_strides: dict[int, int],
    team: Team | None = None,
) -> None:
    """Add the launches, whose bindings hold whole rows. `chunk_strides` has those of any partial results."""
    work, kept = sweep.work, sweep.kept
    chunks = ceil_div(math.prod(work.shape[kept:]), chunk_length) if chunk_strides else 1
    operands = [
        Strided(region, (*strides, chunk_strides.get(slot, 0)))
        for slot, (region, strides) in enumerate(work.operands)
    ]
    shape = (*work.shape, chunks)
    pieces = split_to_fit(
        shape,
        operands,
        schedule.limits,
        whole_axes=range(kept, len(shape)),
        max_elements=MAX_SWEEP_ELEMENTS * chunks,
    )
    for _, sides, parts in pieces:
        part = sweep.part(sides, parts)
        if team is None or sides is not shape:
            rows = sweep.part(sides[:-1], [Strided(region, strides[:-1]) for region, strides in parts]).rows()
            team = choose_team(rows, sweep.phases, schedule.capabilities)
        _launch_piece(schedule, part, team, chunk_length)


def _launch_piece(schedule: Schedule, sweep: Sweep, team: Team, chunk_length: int) -> None:
    """The last axis of this sweep counts its chunks."""
    work, kept, phases = sweep.work, sweep.kept, sweep.phases
    text = sweep_text(Dialect.of(schedule), phases, work.numbers, team.kept_loads > 0)
    operands = [work.operands[slot] for slot in text.slots]
    quad_axis, columns = (0, VECTOR_WIDTH) if team.vectors == "across" else (kept, 1)
    peels = team.vectors == "along" and not sweep.has_whole_vectors(kept)
    like = work.operands[sweep.leader] if peels and sweep.leader is not None else None
    modes: list[Mode] = []
    for index, (slot, operand) in enumerate(zip(text.slots, operands, strict=True)):
        if not team.vectors or (columns == 1 and index < len(work.results) and slot in work.per_row):
            modes.append("each")
        elif not operand.strides[quad_axis]:
            modes.append("same")
        else:
            is_vector = has_vectors(text, index, operand) and sweep.is_aligned(quad_axis, like, operand)
            modes.append("vector" if is_vector else "each")

    bound, size = OperandWindows(schedule, work.shape, operands), team.workgroup_size
    shuffles = "subgroups" in schedule.capabilities.features and phases.can_shuffle
    defines = {
        **text.defines,
        **bound.defines(modes),
        "RANK": len(work.shape),
        "KEPT": kept,
        "WORKGROUP_SIZE": size,
        "SUBGROUPS": shuffles and size >= MAX_SUBGROUP_SIZE,
        "WIDTH": VECTOR_WIDTH if team.vectors else 1,
        "COLUMNS": columns,
        "QUAD_AXIS": quad_axis,
        "LOADS": team.kept_loads,
        "UNROLL": team.unroll,
        "SOLO": team.solo_length if work.shape[-1] == 1 else 0,
    }
    if like is not None:
        defines["LEADER"] = text.slots.index(sweep.leader)
    rows = math.prod(work.shape[:kept])
    tiles = ceil_div(rows, team.across * columns)
    params = bound.params(work.shape, [each.strides for each in operands], range(len(work.shape))) | {
        "rows": rows,
        "length": math.prod(work.shape[kept:-1]),
        "chunk_length": chunk_length,
        "tiles": tiles,
        "across_bits": team.across.bit_length() - 1,
        "lane_bits": team.lanes.bit_length() - 1,
    }
    workgroups = ceil_div(tiles * work.shape[-1], size // (team.across * team.lanes))
    schedule.launch(
        "reduce/sweep.wgsl",
        None,
        defines,
        workgroups,
        params,
        name=work.name,
        multiply_adds=0,
        **bound.windows,
    )


def _elements(shape: Shape, operand: Strided) -> int:
    return math.prod([side for side, stride in zip(shape, operand.strides, strict=True) if stride])


def _slowest_first(shape: Shape, by_importance: Sequence[Shape]) -> list[int]:
    """Of two axes, the faster is the one with the shorter stride in the first operand that has both."""

    def is_faster(axis: int, other: int) -> bool:
        both = (strides for strides in by_importance if strides[axis] and strides[other])
        return next((abs(strides[axis]) < abs(strides[other]) for strides in both), axis > other)

    order: list[int] = []
    for axis, side in enumerate(shape):
        if side > 1:
            order.insert(
                next((at for at, other in enumerate(order) if is_faster(other, axis)), len(order)), axis
            )
    return order
