"""Loops that invocations leave at different times."""

from __future__ import annotations

from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.reflect.loops import has_fixed_passes
from metalwgsl.wgsl.syntax import tree


def second_exit(unit: Unit, loop: tree.For | tree.While | tree.Loop) -> str | None:
    """A first statement for the loop: a way out that is never taken.

    Mesa 22's CPU drivers go on computing for invocations that have left a loop. If there is one way out, they
    reuse what the last pass computed after the loop, and for those invocations it has been overwritten. With
    two ways out, each invocation keeps its own copy.
    """
    if not unit.target.old_llvmpipe or has_fixed_passes(unit.program.semantics, loop):
        return None
    # Each loop has a condition of its own, since inside another loop that one's is known to be false.
    return f"if {unit.run_time_zero('zero')} == {next(unit.numbers)}u {{ break; }}"
