"""The launches of a group of elementwise operations. No device code."""

from __future__ import annotations

import math
from collections.abc import Sequence

from metalwgsl.runtime.commands import WORD_BYTES
from metalwgsl.tensor.fusion.groups import Work
from metalwgsl.tensor.layout import Shape, dense_strides
from metalwgsl.tensor.ops.elementwise.operands import (
    KernelText,
    OperandWindows,
    elementwise_text,
    has_vectors,
)
from metalwgsl.tensor.ops.elementwise.statements import Dialect
from metalwgsl.tensor.planning.access import VECTOR_WIDTH, AccessPlan, Mode, access_mode, crosses, plan_walk
from metalwgsl.tensor.scheduling.schedule import Schedule
from metalwgsl.tensor.scheduling.splitting import Strided, split_to_fit

SCATTERED_SHARE = 3


def plan_elementwise(schedule: Schedule, work: Work) -> None:
    text = elementwise_text(Dialect.of(schedule), work.results, work.numbers)
    operands = [work.operands[slot] for slot in text.slots]
    for slot, _ in work.results:
        if slot in work.whole:
            schedule.require_room(math.prod(work.shape) * work.operands[slot].region.dtype.itemsize)
    for _, shape, parts in split_to_fit(work.shape, operands, schedule.limits):
        _plan_piece(schedule, work, text, shape, parts)


def _plan_piece(
    schedule: Schedule, work: Work, text: KernelText, shape: Shape, operands: Sequence[Strided]
) -> None:
    bound, results = OperandWindows(schedule, shape, operands), len(work.results)
    # A narrow vector is stored whole, which at a ragged end would overwrite anything but padding.
    may_spill = [shape is work.shape and slot in work.whole for slot, _ in work.results]

    def walk(tile_bytes: int | None) -> tuple[AccessPlan, list[Mode]]:
        plan = plan_walk(shape, [each.strides for each in operands], schedule.limits, tile_bytes=tile_bytes)
        return plan, _modes(plan, text, operands, bound.offsets, may_spill)

    plan, modes = walk(max(WORD_BYTES, *(each.region.dtype.itemsize for each in operands)))
    narrow = [index for index in range(results) if operands[index].region.dtype.itemsize < WORD_BYTES]
    if plan.tile is not None and (
        any(modes[index] == "each" for index in narrow)
        or any(crosses(strides, plan.tile_axis) for strides in plan.strides[:results])
    ):
        # Tiles turn only what is read, and ragged ones would store part words with atomics.
        plan, modes = walk(None)

    # The shaders count axes from the fastest, and a tile's other axis comes next.
    rank = len(plan.shape)
    axes = sorted(range(rank), key=lambda axis: (axis != rank - 1, axis != plan.tile_axis, -axis))
    defines = {**text.defines, **bound.defines(modes), "RANK": rank, "ADJACENT": "vector" in modes[:results]}
    defines["WIDTH"] = plan.dispatch.workgroup_size[0]
    if plan.tile is None:
        packed = dense_strides(plan.shape)
        defines |= {f"DENSE{index}": strides == packed for index, strides in enumerate(plan.strides)}
    else:
        defines |= {f"CROSSES{i}": crosses(strides, plan.tile_axis) for i, strides in enumerate(plan.strides)}
        defines["TILE"] = plan.tile
    params = {**bound.params(plan.shape, plan.strides, axes), "count": math.prod(shape)}
    shader = "elementwise/rows.wgsl" if plan.tile is None else "elementwise/tiles.wgsl"
    workgroups = plan.dispatch.workgroups[0]
    schedule.launch(
        shader, None, defines, workgroups, params, name=work.name, multiply_adds=0, **bound.windows
    )


def _modes(
    plan: AccessPlan,
    text: KernelText,
    operands: Sequence[Strided],
    offsets: Sequence[int],
    may_spill: Sequence[bool],
) -> list[Mode]:
    modes: list[Mode] = []
    results = len(may_spill)
    for index, (operand, strides, offset) in enumerate(zip(operands, plan.strides, offsets, strict=True)):
        mode = access_mode(plan.shape, strides, offset, plan.tile_axis)
        is_narrow = index < results and operand.region.dtype.itemsize < WORD_BYTES
        overwrites = is_narrow and not may_spill[index] and math.prod(plan.shape) % VECTOR_WIDTH
        modes.append(
            "each" if mode == "vector" and (overwrites or not has_vectors(text, index, operand)) else mode
        )
    # Where most loads are of single elements, as in a stencil, they decide how invocations lie.
    is_scattered = plan.tile is None and modes.count("each") > SCATTERED_SHARE * modes.count("vector")
    is_wide = all(each.region.dtype.itemsize >= WORD_BYTES for each in operands[:results])
    if "vector" in modes[:results] and not (is_scattered and is_wide):
        return modes
    # A thread's four elements are not adjacent then, unless it reads them across a tile.
    return [
        mode if not any(strides) or crosses(strides, plan.tile_axis) else "each"
        for mode, strides in zip(modes, plan.strides, strict=True)
    ]
