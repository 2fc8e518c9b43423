"""Compiling a plan's launches once, and making them."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

from metalwgsl.backends.base import Backend
from metalwgsl.backends.memory import Memory
from metalwgsl.kernel.builtin import builtin_kernel
from metalwgsl.kernel.grids import Workgroups
from metalwgsl.kernel.kernel import Kernel
from metalwgsl.tensor.dtypes import UINT8
from metalwgsl.tensor.layout import Layout
from metalwgsl.tensor.planning.reduction import MAX_VECTOR_ITEM_BYTES, plan_reduction
from metalwgsl.tensor.planning.teams import Launch
from metalwgsl.tensor.reductions.operations import Operation
from metalwgsl.tensor.windows import raw_window, window_bounds

# WGSL's largest subgroup. A workgroup of a multiple of this has no partly filled ones.
MAX_SUBGROUP_SIZE = 128


class Step(NamedTuple):
    kernel: Kernel
    grid: Workgroups
    params: bytes
    windows: tuple[tuple[int, int], ...]  # the offset and size of each operand's binding


class CompiledStage(NamedTuple):
    steps: tuple[Step, ...]
    nbytes: int  # of what it writes


def compile_step(
    backend: Backend,
    file: str,
    operation: Operation,
    launch: Launch,
    item_bytes: Sequence[int],
    count: int = 0,
    **defines: Hashable,
) -> Step:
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
    return Step(kernel, Workgroups(launch.workgroups), launch.params(origins, count), tuple(windows))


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
    lease = memory.backend._pool.lease
    for steps, nbytes in stages:
        written = lease(nbytes)
        for kernel, grid, params, (source_window, sink_window) in steps:
            source = raw_window(memory, *source_window)
            kernel(grid, params=params, source=source, quads=source, sink=raw_window(written, *sink_window))
        memory = written
    return memory
