"""What WGSL allows and Metal lacks."""

from __future__ import annotations

from metalwgsl.errors import UnsupportedError
from metalwgsl.wgsl.lower.msl_limits import refuse_what_msl_cannot_hold
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.types import TextureType

_LACKING = {"f64": "Metal has no f64. Use f32.", "i64-atomics": "Metal has no full 64-bit atomics. Use u32."}


def refuse_what_metal_lacks(program: Program) -> None:
    name = program.source.name
    for feature in sorted(program.info.features & _LACKING.keys()):
        raise UnsupportedError(f"{name}: {_LACKING[feature]}")
    for binding in (each for each in program.info.bindings.values() if each.used):
        if isinstance(binding.type, TextureType) and binding.type.kind not in ("sampled", "depth", "storage"):
            raise UnsupportedError(
                f"{binding.file}:{binding.line}: `{binding.name}` is {binding.type}. Multisampled and "
                "external textures are not translated to MSL, and cannot be bound."
            )
    refuse_what_msl_cannot_hold(program)
