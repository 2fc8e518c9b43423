"""Texture functions that naga gets wrong."""

from __future__ import annotations

from metalwgsl.wgsl.lower.code import Code
from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.semantics.textures import roles
from metalwgsl.wgsl.types import I32, TextureType


def layer_from_zero(unit: Unit, code: Code) -> Code | None:
    """Sampling clamps a negative layer to the first. Metal takes it as unsigned, and so gets the last."""
    texture = next(each.type for each in code.operands if isinstance(each.type, TextureType))
    names, _ = roles(code.operation, texture) or ((), 0)
    given = dict(zip(names, code.operands, strict=False))
    if "array_index" not in given or given["array_index"].type != I32:
        return None
    given["array_index"] = Code(I32, f"max({given['array_index']}, 0i)")
    return unit.operation(code.operation, code.type, *given.values())


def clamp_to_edge_by_hand(unit: Unit, code: Code) -> Code:
    """naga's GLSL leaves out the clamping of `textureSampleBaseClampToEdge`."""
    body = "let edge = 0.5 / vec2f(textureDimensions(t)); "
    body += "return textureSampleLevel(t, s, clamp(at, edge, 1.0 - edge), 0.0);"
    texture, sampler, coords = code.operands
    return unit.helper("sample_inside", code.type, body, t=texture, s=sampler, at=coords)
