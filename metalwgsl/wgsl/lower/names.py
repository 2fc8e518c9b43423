"""Names in the lowered text. A user's name survives unless it would hide something that the text needs."""

from __future__ import annotations

from collections.abc import Iterable

from metalwgsl.wgsl.semantics.type_names import PREDECLARED
from metalwgsl.wgsl.syntax import tree

# Every name that lowering makes up starts with this.
PREFIX = "mw_"
# The predeclared names that lowering may write where the user did not.
RELIED_ON = frozenset(
    (
        *PREDECLARED,
        *("array", "atomic", "ptr", "vec2", "vec3", "vec4"),
        *(f"mat{columns}x{rows}" for columns in (2, 3, 4) for rows in (2, 3, 4)),
        *("function", "private", "workgroup", "uniform", "storage", "immediate", "read", "read_write"),
        *("atomicAdd", "atomicLoad", "atomicMax", "atomicStore", "workgroupBarrier", "subgroupExclusiveAdd"),
        *("bitcast", "clamp", "countLeadingZeros", "countTrailingZeros", "floor", "max", "min", "select"),
        *("pack2x16float", "unpack2x16float", "arrayLength", "atomicXor", "bufferLength"),
    )
)


def lowered_name(name: str, module: tree.Module) -> str:
    """What a module-scope declaration, such as a binding or the entry point, is called once lowered."""
    hides = name in RELIED_ON or name in module.hidden_built_ins
    return f"{PREFIX}user_{name}" if hides or name.startswith(PREFIX) else name


class Scope:
    """Hands out names that differ from each other and from those of the scope around it."""

    def __init__(self, taken: Iterable[str] = (), outer: Scope | None = None) -> None:
        self._taken = set(taken)
        self._outer = outer._taken if outer else frozenset[str]()
        self._counts: dict[str, int] = {}

    def claim(self, wanted: str) -> str:
        name = wanted
        while name in self._taken or name in self._outer:
            self._counts[wanted] = self._counts.get(wanted, 0) + 1
            name = f"{wanted}_{self._counts[wanted]}"
        self._taken.add(name)
        return name
