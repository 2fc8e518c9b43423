"""Assignment to a swizzle, such as `v.zx = ...`, `v.zyx.xy += ...` or `v.yx[i] = ...`."""

from __future__ import annotations

import numpy as np

from metalwgsl.wgsl.semantics import folding, typed
from metalwgsl.wgsl.semantics.rules import Invalid
from metalwgsl.wgsl.semantics.typed import Place, Typed
from metalwgsl.wgsl.semantics.values import Lanes
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import U32, Vector


def swizzle_target(target: Typed, origin: tree.Expression) -> tuple[Place, tuple[int, ...]] | None:
    """The vector and the positions that `target` names, or the one component. None if it is no swizzle."""
    found = _positions(target.base if isinstance(target, typed.Element) else target)
    if found is None:
        return None
    vector, positions = found
    if isinstance(target, typed.Element):
        table = typed.Constant(Vector(len(positions), U32), positions)
        index: Typed = typed.Element(U32, table, target.index, target.origin)
    elif positions.ndim == 1:
        index = folding.number(int(positions[0]), U32)
    else:
        components = tuple(positions[:, 0].tolist())
        if len(set(components)) < len(components):
            raise Invalid("a swizzle that names a component twice cannot be assigned to.")
        return vector, components
    return typed.ElementPlace(target.type, vector.space, vector.access, vector, index, origin), ()


def _positions(value: Typed) -> tuple[Place, Lanes] | None:
    """Swizzles a vector of positions as `value` swizzles a vector in memory."""
    if isinstance(value, typed.Load) and isinstance(value.type, Vector):
        return value.place, np.arange(value.type.size, dtype=np.uint32)[:, None]
    if not isinstance(value, typed.Apply) or not value.name.startswith((".", typed.INDEX)):
        return None
    inner = _positions(value.operands[0])
    return inner and (inner[0], value.function(inner[1], *map(folding.known, value.operands[1:])))
