"""Lowers a typed program to a plain subset of WGSL that every naga back end and driver gets right.

`module`, `statements` and `expressions` walk the typed tree and print the subset. Each operation goes through
the workarounds of `passes` that its target needs, as it is printed.
"""

from __future__ import annotations

from metalwgsl.wgsl.lower.module import Lowering
from metalwgsl.wgsl.lower.msl_limits import refuse_what_msl_cannot_hold
from metalwgsl.wgsl.lower.names import lowered_name
from metalwgsl.wgsl.lower.passes.unaliased import stored_in_msl
from metalwgsl.wgsl.lower.passes.zeroing import zero_workgroup_memory
from metalwgsl.wgsl.lower.target import Target
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.source import Source

__all__ = ["Target", "lower", "lowered_name", "stored_in_msl"]


def lower(
    program: Program,
    target: Target,
    *,
    zero_workgroup: bool = True,
    launch_slot: tuple[int, int] | None = None,
    folded_grid: bool = False,
    exact_lengths: tuple[str, ...] = (),
) -> Source:
    """The entry point and what it uses, with overrides baked in. It maps back to the user's files.

    Module-scope names are as `lowered_name` gives them. At `launch_slot`, a (group, binding), the result
    declares a uniform array of vec4u. The first holds the true workgroup counts (x, y, z, x * y * z). The
    words after it are what `arrayLength` gives for each binding named in `exact_lengths`. With `folded_grid`,
    the caller may dispatch any grid that has at least x * y * z workgroups and fewer than 2^32.
    """
    if target.language == "msl":
        refuse_what_msl_cannot_hold(program)
    module = Lowering(program, target)
    unit = module.unit
    if launch_slot is not None:
        (group, binding), launch = launch_slot, unit.fresh("launch")
        length = 1 + -(-len(exact_lengths) // 4)
        unit.declare(f"@group({group}) @binding({binding}) var<uniform> {launch}: array<vec4u, {length}>;")
        for word, name in enumerate(exact_lengths):
            unit.lengths[unit.name(name)] = f"{launch}[{1 + word // 4}].{'xyzw'[word % 4]}"
        if folded_grid:
            module.inputs.unfold(f"{launch}[0]")
    elif folded_grid or exact_lengths:
        raise ValueError("folded_grid and exact_lengths need a launch_slot")
    if zero_workgroup and program.workgroup_variables:
        zero_workgroup_memory(module)
    return module.finish()
