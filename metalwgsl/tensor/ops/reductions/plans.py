"""The launches of a group of reductions: one where a team can take a whole row, and otherwise several."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from itertools import compress

from metalwgsl.tensor.dtypes import UINT32
from metalwgsl.tensor.fusion.groups import POSITIONS, Work
from metalwgsl.tensor.fusion.nodes import Node, in_order, rewritten, tensor_leaf
from metalwgsl.tensor.layout import Shape, dense_strides
from metalwgsl.tensor.ops.elementwise.operands import MAX_CACHED_TEXTS
from metalwgsl.tensor.ops.elementwise.plans import plan_elementwise
from metalwgsl.tensor.ops.reductions.phases import Results
from metalwgsl.tensor.ops.reductions.reducers import INDEXED, parts_of, reduce
from metalwgsl.tensor.ops.reductions.sweeps import MAX_SWEEP_ELEMENTS, Sweep, arranged, launch_sweep
from metalwgsl.tensor.ops.reductions.teams import choose_team
from metalwgsl.tensor.planning.access import VECTOR_WIDTH
from metalwgsl.tensor.planning.dispatch import ceil_div
from metalwgsl.tensor.scheduling.schedule import Region, Schedule
from metalwgsl.tensor.scheduling.splitting import Piece, Strided, split_summed
from metalwgsl.tensor.windows import window_capacity
from metalwgsl.wgsl.layout import round_up


def plan_reductions(schedule: Schedule, work: Work) -> None:
    for slot in work.whole:
        operand = work.operands[slot]
        schedule.require_room(
            math.prod(compress(work.shape, operand.strides)) * operand.region.dtype.itemsize
        )
    results = _with_indices(work.results, len(work.operands))
    if results != work.results:
        positions = Strided(Region(POSITIONS, UINT32), _dense_along(work.shape, work.reduced))
        work = work._replace(results=results, operands=[*work.operands, positions])

    sweep = arranged(work)
    shape, kept = sweep.work.shape, sweep.kept
    slabs = split_summed(
        shape, sweep.work.operands, schedule.limits, range(kept, len(shape)), MAX_SWEEP_ELEMENTS
    )
    rows = sweep.rows()
    team = choose_team(rows, sweep.phases, schedule.capabilities)
    if len(slabs) == 1 and team.chunks == 1:
        launch_sweep(schedule, sweep, rows.length, {}, team)
    elif sweep.phases.count == 1:
        _plan_in_chunks(schedule, sweep, slabs)
    else:
        _plan_phase_by_phase(schedule, sweep, work)


def _plan_in_chunks(schedule: Schedule, sweep: Sweep, slabs: Sequence[Piece]) -> None:
    """Teams leave a partial result for each chunk of a row, and those are reduced in turn."""
    work, kept, phases = sweep.work, sweep.kept, sweep.phases
    kept_shape, first_slot = work.shape[:kept], len(work.operands)
    rows = math.prod(kept_shape)
    parts = [part for reduction in phases.reductions for part in parts_of(reduction)]
    # Every launch writes to all its chunks, so they must fit in one binding with room to spare.
    room = min(window_capacity(schedule.limits, part.dtype) for part in parts) // 2
    most = max(room // rows, 1)
    cuts = []
    for _, shape, operands in slabs:
        extent = sweep.part(shape, operands).rows()
        team = choose_team(extent, phases, schedule.capabilities)
        chunk_length = round_up(ceil_div(extent.length, min(team.chunks, most)), VECTOR_WIDTH * team.lanes)
        cuts.append((chunk_length, ceil_div(extent.length, chunk_length)))
    total = sum(chunks for _, chunks in cuts)

    # Neighbours in the source stay so among the partial results, if a row of those then fits a binding.
    row_step, chunk_step = (1, rows) if sweep.is_abreast and rows * total <= room else (total, 1)
    strides = tuple([row_step * stride for stride in dense_strides(kept_shape[::-1])[::-1]])
    regions = [_scratch(schedule, rows * total, part) for part in parts]
    slots = {part: first_slot + index for index, part in enumerate(parts)}
    stored = [(slot, value) for slot, value in work.results if slot not in work.per_row]
    results = (*stored, *((slot, part) for part, slot in slots.items()))
    partial = sweep._replace(work=work._replace(results=results, per_row=work.per_row.union(slots.values())))
    along, done = (0,) * (len(work.shape) - kept), 0
    for (_, shape, operands), (chunk_length, chunks) in zip(slabs, cuts, strict=True):
        sinks = [Strided(region.shifted(done * chunk_step), strides + along) for region in regions]
        chunk_strides = dict.fromkeys(slots.values(), chunk_step)
        launch_sweep(schedule, partial.part(shape, [*operands, *sinks]), chunk_length, chunk_strides)
        done += chunks

    def from_partials(old: Node) -> Node | None:
        if old not in slots:
            return None
        (reduction,) = old.arguments
        leaves = [tensor_leaf(slots[part], part.dtype) for part in parts_of(reduction)]
        return reduce(reduction.name, *leaves)[old.slot]

    operands = [Strided(region, (*steps[:kept], 0)) for region, steps in work.operands]
    operands += [Strided(region, (*strides, chunk_step)) for region in regions]
    finished = [(slot, value) for slot, value in work.results if slot in work.per_row]
    results = _replaced(finished, rewritten([value for _, value in finished], from_partials))
    reduced = (False,) * kept + (True,)
    plan_reductions(
        schedule,
        Work(
            work.name,
            (*kept_shape, total),
            results,
            operands,
            work.numbers,
            frozenset(),
            reduced,
            work.per_row,
        ),
    )


def _plan_phase_by_phase(schedule: Schedule, sweep: Sweep, work: Work) -> None:
    """The first pass leaves its results in memory. What follows computes again whatever else it needs."""
    phases, is_kept = sweep.phases, [not each for each in work.reduced]
    parts = [each for each, depth in phases.depths.items() if each.name == "part" and depth == 1]
    rows, strides = math.prod(compress(work.shape, is_kept)), _dense_along(work.shape, is_kept)
    slots = {part: len(work.operands) + index for index, part in enumerate(parts)}
    operands = [*work.operands, *(Strided(_scratch(schedule, rows, part), strides) for part in parts)]
    work = work._replace(operands=operands, per_row=work.per_row.union(slots.values()))
    first_pass = tuple((slot, part) for part, slot in slots.items())
    plan_reductions(schedule, work._replace(results=first_pass, whole=frozenset()))

    values = [value for _, value in work.results]
    values = rewritten(values, lambda old: tensor_leaf(slots[old], old.dtype) if old in slots else None)
    results = _replaced(work.results, values)
    if phases.meetings > 1:
        plan_reductions(schedule, work._replace(results=results))
        return
    if per_row := tuple(each for each in results if each[0] in work.per_row):
        row_operands = [Strided(region, (*compress(steps, is_kept),)) for region, steps in operands]
        row_shape = (*compress(work.shape, is_kept),)
        plan_elementwise(schedule, work._replace(shape=row_shape, results=per_row, operands=row_operands))
    plan_elementwise(schedule, work._replace(results=tuple(e for e in results if e[0] not in work.per_row)))


@functools.lru_cache(MAX_CACHED_TEXTS)
def _with_indices(results: Results, slot: int) -> Results:
    """Give argmax and argmin their second argument, the operand in `slot`."""
    values = [value for _, value in results]
    while bare := next((n for n in in_order(values) if n.name in INDEXED and len(n.arguments) == 1), None):
        (indexed,) = reduce(bare.name, *bare.arguments, tensor_leaf(slot, UINT32))[0].arguments
        values = rewritten(values, {bare: indexed}.get)
    return _replaced(results, values)


def _replaced(results: Sequence[tuple[int, Node]], values: Sequence[Node]) -> Results:
    return tuple((slot, value) for (slot, _), value in zip(results, values, strict=True))


def _scratch(schedule: Schedule, size: int, part: Node) -> Region:
    return schedule.scratch(f"parts {len(schedule.scratch_bytes)}", size, part.dtype)


def _dense_along(shape: Shape, chosen: Sequence[bool]) -> Shape:
    """Strides that count through the chosen axes, and are 0 on the others."""
    strides = iter(dense_strides([*compress(shape, chosen)]))
    return tuple([next(strides) if each else 0 for each in chosen])
