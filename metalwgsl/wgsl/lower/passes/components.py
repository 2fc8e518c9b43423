"""A component of a vector, at an index that is known only at run time.

Mesa 22's GLSL compiler crashes if the vector simplifies to copies of one number that was loaded from a buffer
or from workgroup memory, as in `vec3(a[i])[j]`. So the component is selected, and not indexed.
"""

from __future__ import annotations

from metalwgsl.wgsl.lower.code import Code, Path
from metalwgsl.wgsl.lower.target import Target
from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.types import Vector


def is_needed(target: Target) -> bool:
    return target.mesa and target.language == "glsl"


def select_component(unit: Unit, code: Code) -> Code | None:
    vector, index = code.operands
    if not isinstance(vector.type, Vector) or vector.known is not None or index.known is not None:
        return None
    return _selected(unit, v=vector, i=index)


def loaded_component(unit: Unit, path: Path) -> Code | None:
    """The same for an invocation's own vector, which is read after the index is evaluated."""
    root = path.root
    if not is_needed(unit.target) or not isinstance(root.type, Vector):
        return None
    match path.steps:
        case (Code(known=None) as index,) if root.space in ("function", "private"):
            return _selected(unit, i=index, v=root.load(root.whole))
    return None


def _selected(unit: Unit, **arguments: Code) -> Code:
    vector, chosen = arguments["v"].type, "v.x"
    assert isinstance(vector, Vector)
    for position in range(1, vector.size):
        chosen = f"select({chosen}, v[{position}], i == {position})"
    return unit.helper("component", vector.scalar, f"return {chosen};", **arguments)
