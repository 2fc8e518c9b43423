"""Which attributes each kind of declaration takes."""

from __future__ import annotations

from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.suggestions import did_you_mean
from metalwgsl.wgsl.syntax import tree

STAGES = ("compute", "vertex", "fragment", "task", "mesh")

STAGE_DATA = ("builtin", "location", "interpolate", "invariant", "blend_src", "per_primitive")
_ALLOWED: dict[type[tree.Declaration], tuple[str, ...]] = {
    tree.Function: (*STAGES, "workgroup_size", "subgroup_size", "must_use", "early_depth_test", "payload"),
    tree.Var: ("group", "binding", "coherent", "volatile"),
    tree.Override: ("id",),
    tree.StructMember: ("align", "size", *STAGE_DATA),
    tree.Parameter: STAGE_DATA,
}


def check_attributes(source: Source, declaration: tree.Declaration) -> None:
    allowed = _ALLOWED.get(type(declaration), ())
    for attribute in declaration.attributes:
        if attribute.name not in allowed:
            advice = did_you_mean(attribute.name, allowed)
            if attribute.name in ("stage", "block", "stride"):
                advice = " It comes from an early draft of WGSL."
            message = f"`@{attribute.name}` is not an attribute that `{declaration.name}` can have.{advice}"
            raise source.error(attribute.start, message)
