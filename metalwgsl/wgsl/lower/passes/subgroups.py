"""Subgroup operations that naga or a driver gets wrong."""

from __future__ import annotations

from metalwgsl.wgsl.lower.code import Code
from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.types import U32

TAKE_A_LANE = ("subgroupBroadcast", "subgroupShuffle", "quadBroadcast")


def unsigned_lane(unit: Unit, code: Code) -> Code | None:
    """naga wants a lane as a u32, though WGSL also allows an i32."""
    value, lane = code.operands
    return None if lane.type == U32 else Code(code.type, f"{code.operation}({value}, u32({lane}))")


def broadcast_of_opaque_value(unit: Unit, code: Code) -> Code:
    """Mesa 22's LLVM ends the process where it sees that the value is a conversion to a float."""
    value, *lane = code.operands
    opaque = Code(value.type, f"select({value}, {value.type}(), {unit.run_time_zero('zero')} != 0u)")
    return unit.operation(code.operation, code.type, opaque, *lane)


def elect_by_counting(unit: Unit, code: Code) -> Code:
    """naga has no `subgroupElect`."""
    return Code(code.type, "(subgroupExclusiveAdd(1u) == 0u)")
