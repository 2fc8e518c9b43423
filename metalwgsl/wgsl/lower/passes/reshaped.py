"""What the passes that change how a variable is kept have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod

from metalwgsl.wgsl.lower.code import Code, Variable
from metalwgsl.wgsl.lower.names import PREFIX
from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.types import Array, Type

POSITION, _RESULT = f"{PREFIX}position", f"{PREFIX}result"


class Reshaped(Variable, ABC):
    """A module-scope variable with its own `stored_type`, or its own way to load or store."""

    def __init__(self, unit: Unit, name: str, type_: Type, space: str) -> None:
        super().__init__(name, type_, space)
        self.unit = unit

    @staticmethod
    @abstractmethod
    def is_needed(unit: Unit, type_: Type, space: str) -> bool: ...


def for_each(array: Array, statements: str, index: str = POSITION) -> str:
    return f"for (var {index} = 0u; {index} < {array.count}u; {index}++) {{ {statements} }}"


def returning_array(unit: Unit, array: Array, element: Code) -> str:
    """The body of a function that gives an array. `element` is the one at POSITION."""
    loop = for_each(array, f"{_RESULT}[{POSITION}] = {element};")
    return f"var {_RESULT}: {unit.spell(array)}; {loop} return {_RESULT};"
