"""Recording launches into a compute pass."""

from __future__ import annotations

from typing import Any

from metalwgsl.backends.wgpu.native import (
    NULL,
    dispatch,
    dispatch_indirect,
    set_bind_group,
    set_immediates,
    set_pipeline,
)
from metalwgsl.backends.wgpu.pipelines import Bound
from metalwgsl.runtime.backlog import Entry

# Each launch gets its own copy of its uniforms in the arena. A submission has up to this much of it.
ARENA_BYTES = 1 << 20
# A pass stops here, which leaves room for the largest launch's values.
ARENA_FULL_BYTES = ARENA_BYTES - (64 << 10)


def encode(compute_pass: Any, entries: list[Entry], arena: bytearray, start: int, alignment: int) -> int:
    """Record launches until the arena is full. Give their count, and add their values to `arena`.

    `start` is where those bytes will lie in the arena's buffer.
    """
    compiled = last_bound = last_values = None
    for count, (launch, values) in enumerate(entries):
        bound: Bound = launch.bound
        if bound is not last_bound or values != last_values:
            if len(arena) > ARENA_FULL_BYTES:
                return count
            if bound.compiled is not compiled:
                compiled = bound.compiled
                set_pipeline(compute_pass, compiled.pipeline.raw)
            for number, group, dynamic in bound.groups:
                if dynamic:
                    offsets = []
                    for index in dynamic:
                        if index is None:
                            offsets.append(0)
                        else:
                            offsets.append(start + len(arena))
                            arena += values[index]
                            arena += bytes(-len(arena) % alignment)
                    set_bind_group(compute_pass, number, group, len(offsets), offsets)
                elif bound is not last_bound:
                    set_bind_group(compute_pass, number, group, 0, NULL)
            if bound.immediate is not None:
                data = values[bound.immediate]
                data += bytes(-len(data) % 4)
                set_immediates(compute_pass, 0, data, len(data))
            last_bound, last_values = bound, values
        if launch.indirect is None:
            dispatch(compute_pass, *launch.workgroups)
        else:
            dispatch_indirect(compute_pass, launch.indirect[0].raw, launch.indirect[1])
    return len(entries)
