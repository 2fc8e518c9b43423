"""What the passes that change how a variable is kept have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod

from metalwgsl.wgsl.lower.code import Variable
from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.types import Type


class Reshaped(Variable, ABC):
    """A module-scope variable with its own `stored_type`, or its own way to load or store."""

    def __init__(self, unit: Unit, name: str, type_: Type, space: str) -> None:
        super().__init__(name, type_, space)
        self.unit = unit

    @staticmethod
    @abstractmethod
    def is_needed(unit: Unit, type_: Type, space: str) -> bool: ...
