"""Subgroup operations that naga spells otherwise than the specification."""

from __future__ import annotations

from metalwgsl.wgsl.lower.code import Code
from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.types import U32

TAKE_A_LANE = ("subgroupBroadcast", "subgroupShuffle", "quadBroadcast")


def unsigned_lane(unit: Unit, code: Code) -> Code | None:
    """naga wants a lane as a u32, though WGSL also allows an i32."""
    value, lane = code.operands
    return None if lane.type == U32 else Code(code.type, f"{code.operation}({value}, u32({lane}))")


def elect_by_counting(unit: Unit, code: Code) -> Code:
    """naga has no `subgroupElect`."""
    return Code(code.type, "(subgroupExclusiveAdd(1u) == 0u)")
