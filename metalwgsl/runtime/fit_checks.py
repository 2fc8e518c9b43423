"""Whether a kernel fits an adapter. Drivers accept some that do not, and then misbehave."""

from __future__ import annotations

import math
from collections.abc import Iterator

from metalwgsl.errors import CompileError, UnsupportedError
from metalwgsl.runtime.capabilities import Capabilities, Limits
from metalwgsl.runtime.textures.binding import count_errors
from metalwgsl.wgsl.layout import size_of
from metalwgsl.wgsl.reflect.program import Program

WITHOUT_FEATURE = {
    "f16": "use f32",
    "f64": "use f32",
    "i64": "use pairs of u32",
    "subgroups": "share values through var<workgroup>",
    "immediates": "use var<uniform>",
    "f32-atomics": "use atomicCompareExchangeWeak on a u32",
    "i64-atomics": "use 32-bit atomics",
}


def check_fit(program: Program, capabilities: Capabilities) -> None:
    for feature in sorted(program.info.features - capabilities.features):
        raise UnsupportedError(
            f"{program.source.name} needs the feature `{feature}`, which {capabilities.adapter} "
            f"({capabilities.api}) lacks. Choose another adapter (`metalwgsl devices` lists them), "
            f"or {WITHOUT_FEATURE.get(feature, 'do without it')}."
        )
    for error in limit_errors(program, capabilities.limits):
        raise error


def limit_errors(program: Program, limits: Limits, owner: str = "this adapter's") -> Iterator[CompileError]:
    """One error for each limit that the kernel exceeds."""
    info, source = program.info, program.source
    size = info.workgroup_size
    too_long = any(side > limit for side, limit in zip(size, limits.max_workgroup_size, strict=True))
    if too_long or math.prod(size) > limits.max_workgroup_invocations:
        yield source.error(
            program.entry.start,
            f"the workgroup size of `{info.entry_point}` is {size}, {math.prod(size)} invocations, but "
            f"{owner} limit is {limits.max_workgroup_invocations} in all and {limits.max_workgroup_size} "
            "by side. Use a smaller @workgroup_size.",
        )
    if info.workgroup_memory > limits.max_workgroup_memory:
        largest = max(program.workgroup_variables, key=lambda variable: variable.size)
        yield source.error(
            largest.offset,
            f"`{largest.name}` takes {largest.size} bytes of workgroup memory, of {info.workgroup_memory} in "
            f"all, but {owner} limit is {limits.max_workgroup_memory}. Use a smaller tile, or storage.",
        )

    yield from count_errors(info, limits, owner)
    counts = {"storage": limits.max_storage_buffers, "uniform": limits.max_uniform_buffers}
    sizes = {
        "storage": limits.max_storage_binding_size,
        "uniform": limits.max_uniform_binding_size,
        "immediate": limits.max_immediate_size,
    }
    seen = dict.fromkeys(sizes, 0)
    for binding in info.bindings.values():
        if not binding.used or binding.space == "handle":
            continue
        space, problems = binding.space, []
        seen[space] += 1
        if seen[space] - 1 == counts.get(space):
            problems.append(
                f"is {space} buffer number {seen[space]}, but {owner} limit is {counts[space]}. "
                "Gather some of them in a struct."
            )
        if sum(seen.values()) - 1 == limits.max_buffers:
            problems.append(
                f"is buffer number {sum(seen.values())}, but {owner} limit for storage, uniform and "
                f"immediate ones together is {limits.max_buffers}. Gather some of them in a struct."
            )
        if size_of(binding.type) > sizes[space]:
            problems.append(
                f"takes {size_of(binding.type)} bytes, but {owner} limit for one {space} binding is "
                f"{sizes[space]}. Make it smaller, or use another address space."
            )
        if (binding.group or 0) >= limits.max_bind_groups:
            problems.append(
                f"is in group {binding.group}, but {owner} limit is {limits.max_bind_groups} groups. "
                "Use a lower @group."
            )
        for problem in problems:
            message = f"{binding.file}:{binding.line}: `{binding.name}` {problem}"
            yield CompileError(message, binding.file, binding.line)
