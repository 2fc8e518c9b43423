"""Compiling a plan's launches once, and making them."""

from __future__ import annotations

import functools
from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

from metalwgsl.kernel.builtin import builtin_kernel
from metalwgsl.runtime.backend import Backend
from metalwgsl.runtime.memory import Memory
from metalwgsl.tensor.dtypes import UINT8
from metalwgsl.tensor.layout import Layout
from metalwgsl.tensor.ops.reductions.operations import Operation
from metalwgsl.tensor.planning.reduction import plan_reduction
from metalwgsl.tensor.planning.teams import EXTRA, MAX_VECTOR_ITEM_BYTES, SINK, SOURCE, Launch
from metalwgsl.tensor.repeated_launch import RepeatedLaunch
from metalwgsl.tensor.windows import window_bounds

# WGSL's largest subgroup. A workgroup of a multiple of this has no partly filled ones.
MAX_SUBGROUP_SIZE = 128
OPERAND_OF_BINDING = {"source": SOURCE, "quads": SOURCE, "sink": SINK, "statistics": EXTRA}


class CompiledStage(NamedTuple):
    steps: tuple[RepeatedLaunch, ...]
    nbytes: int  # of what it writes


def compile_step(
    backend: Backend,
    file: str,
    operation: Operation,
    launch: Launch,
    item_bytes: Sequence[int],
    count: int = 0,
    **defines: Hashable,
) -> RepeatedLaunch:
    """`item_bytes` has the size of an element of each operand that the launch binds."""
    capabilities, size = backend.capabilities, launch.team.workgroup_size
    kernel = builtin_kernel(
        backend,
        f"reduce/{file}.wgsl",
        WORKGROUP_SIZE=size,
        OUTER_AXES=len(launch.sweep.outer),
        SUBGROUPS="subgroups" in capabilities.features
        and operation.can_shuffle
        and size >= MAX_SUBGROUP_SIZE,
        **operation.defines(),
        **defines,
    )
    windows, origins = [], [0, 0, 0]
    for operand, ((low, high), each) in enumerate(zip(launch.spans, item_bytes, strict=True)):
        windows.append(window_bounds(capabilities.limits, UINT8, low * each, high * each))
        origins[operand] = windows[-1][0] // each
    bindings = {
        name: (operand, *windows[operand])
        for name, operand in OPERAND_OF_BINDING.items()
        if name in kernel.info.bindings
    }
    return RepeatedLaunch(kernel, (launch.workgroups, 1, 1), bindings, params=launch.params(origins, count))


def compile_stages(
    backend: Backend, operation: Operation, layout: Layout, axes: Collection[int], count: int
) -> tuple[CompiledStage, ...]:
    sizes = operation.sizes
    stages = plan_reduction(layout, axes, sizes, backend.capabilities.limits, operation.is_indexed)
    compiled = []
    for stage in stages:
        first, last = stage is stages[0], stage is stages[-1]
        source_bytes = sizes.element if first else sizes.state
        sink_bytes = sizes.result if last else sizes.state
        # Where elements, states and results are alike, all the stages share one kernel.
        alike = operation.name in ("sum", "prod") and operation.element == operation.written
        defines = {
            "FIRST": first or alike,
            "LAST": last and not alike,
            "BYTES": source_bytes == 1,
            "SCALAR_SINK": sink_bytes <= MAX_VECTOR_ITEM_BYTES,
            "WIDTH": stage.vector_width,
        }
        steps = tuple(
            compile_step(
                backend, stage.kernel, operation, launch, (source_bytes, sink_bytes), count, **defines
            )
            for launch in stage.launches
        )
        compiled.append(CompiledStage(steps, stage.outputs * sink_bytes))
    return tuple(compiled)


def run_stages(stages: Sequence[CompiledStage], memory: Memory) -> Memory:
    """Give the memory that the last stage writes."""
    lease = functools.partial(Memory, memory.device)
    for steps, nbytes in stages:
        written = lease(nbytes)
        for step in steps:
            step(memory, written)
        memory = written
    return memory
