"""How a variable is kept in memory. A pass that keeps one in another form is a subclass."""

from __future__ import annotations

from typing import TYPE_CHECKING

from metalwgsl.wgsl.lower.code import Code, Path, spelled_steps
from metalwgsl.wgsl.types import Atomic, Type

if TYPE_CHECKING:
    from metalwgsl.wgsl.lower.unit import Unit


class Variable:
    """A variable that is kept as it is declared. `name` may also be a parameter's `(*pointer)`."""

    def __init__(self, unit: Unit, name: str, type_: Type, space: str) -> None:
        self.unit = unit
        self.name = name
        self.type = type_
        self.space = space
        self.stored_type = type_

    @property
    def whole(self) -> Path:
        return Path(self, (), self.type)

    def reference(self, path: Path) -> str:
        return self.name + spelled_steps(path.steps)

    def load(self, path: Path) -> Code:
        if isinstance(path.type, Atomic):  # WGSL forbids this, and the plain store below, but wgpu does not.
            return Code(path.type.scalar, f"atomicLoad(&{self.reference(path)})")
        return Code(path.type, self.reference(path))

    def uniform_load(self, path: Path) -> Code:
        """What `workgroupUniformLoad` gives."""
        type_ = path.type.scalar if isinstance(path.type, Atomic) else path.type
        return Code(type_, f"workgroupUniformLoad(&{self.reference(path)})")

    def store(self, path: Path, value: Code) -> str:
        """A statement that evaluates the indices of `path` and then `value`, each once, and stores."""
        if isinstance(path.type, Atomic):
            return f"atomicStore(&{self.reference(path)}, {value.text});"
        return f"{self.reference(path)} = {value.text};"
