"""The lines of the lowered module, and its module-scope names."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from metalwgsl.wgsl.lower.names import PREFIX, RELIED_ON, Scope, lowered_name
from metalwgsl.wgsl.lower.target import Target
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.syntax import tree


class Line(NamedTuple):
    text: str
    origin: int  # the offset in the program's source that an error in it points to


class Declarations:
    def __init__(self, program: Program, target: Target) -> None:
        self.program = program
        self.target = target
        self.lines: list[Line] = []
        self._declared: dict[object, str] = {}
        # Text that our own front end reads again must have the bindings and the entry point that it had.
        self._kept = {program.entry.name, *program.info.bindings} if target.language == "wgsl" else set()
        predeclared = (n.name for n in program.nodes if type(n) is tree.Name and n.declaration is None)
        self.scope = Scope((*RELIED_ON, *predeclared, *map(self.name, program.module.by_name)))

    def name(self, declared: str) -> str:
        """What the module-scope declaration with this name is called here."""
        return declared if declared in self._kept else lowered_name(declared, self.program.module)

    def fresh(self, stem: str) -> str:
        """A module-scope name that nothing else has."""
        return self.scope.claim(PREFIX + stem)

    def declare(self, text: str, origin: int | None = None) -> None:
        self.lines.append(Line(text, self.program.entry.start if origin is None else origin))

    def once(self, key: object, stem: str, declaration: Callable[[str], str]) -> str:
        """The name of what `declaration(name)` declares. It is called only the first time for each key."""
        if key not in self._declared:
            self._declared[key] = name = self.fresh(stem)
            self.declare(declaration(name))
        return self._declared[key]
