"""Collects edits to a program's text, and keeps what they inject apart from the user's names."""

from __future__ import annotations

from itertools import count

from metalwgsl.wgsl import tree, types
from metalwgsl.wgsl.program import Program
from metalwgsl.wgsl.source import Edit, Source

_SIZES = (2, 3, 4)
# Every predeclared name that injected code may use. A user's declaration that hides one is renamed.
_RELIED_ON = frozenset(
    (
        *("bool", "i32", "u32", "i64", "u64", "f16", "f32", "f64", "array", "atomic", "ptr"),
        *("function", "private", "workgroup", "uniform", "storage", "read", "read_write"),
        *("atomicAdd", "atomicLoad", "atomicMax", "atomicStore", "bitcast", "workgroupBarrier"),
        *("pack2x16float", "unpack2x16float", "subgroupExclusiveAdd"),
        *(f"vec{size}{suffix}" for size in _SIZES for suffix in ("", "i", "u", "f", "h")),
        *(f"mat{c}x{r}{suffix}" for c in _SIZES for r in _SIZES for suffix in ("", "f", "h")),
    )
)


class Editor:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.edits: list[Edit] = []
        prefixes = (f"mw{number or ''}_" for number in count())
        self._prefix = next(prefix for prefix in prefixes if prefix not in program.source.text)
        self._renames: list[Edit] = []
        self._rename_hiders()

    def fresh(self, word: str) -> str:
        """A name that the user's text does not hold."""
        return self._prefix + word

    def name(self, declaration: tree.Declaration) -> str:
        """What the declaration is called in the result."""
        hides = declaration.name in _RELIED_ON and declaration is not self.program.entry
        return self.fresh(f"user_{declaration.name}") if hides else declaration.name

    def spell(self, type_: types.Type) -> str:
        if isinstance(type_, types.Struct):
            return self.name(self.program.module.by_name[type_.name])
        if isinstance(type_, types.Array):
            length = "" if type_.count is None else f", {type_.count}"
            return f"array<{self.spell(type_.element)}{length}>"
        return str(type_)

    def text(self, node: tree.Node) -> str:
        """The node's text, fit to be injected where the node stands."""
        text, position, parts = self.program.source.text, node.start, []
        for start, end, name in sorted(edit for edit in self._renames if node.start <= edit.start < node.end):
            parts += text[position:start], name
            position = end
        return "".join(parts) + text[position : node.end]

    def replace(self, node: tree.Node, text: str) -> None:
        self.edits.append(Edit(node.start, node.end, text))

    def insert(self, offset: int, text: str) -> None:
        self.edits.append(Edit(offset, offset, text))

    def wrap(self, node: tree.Node, before: str, after: str) -> None:
        self.insert(node.start, before)
        self.insert(node.end, after)

    def declare(self, text: str) -> None:
        """Add a module-scope declaration. An error in it points at the entry point."""
        self.insert(self.program.entry.start, text + "\n")

    def finish(self) -> Source:
        return self.program.source.edited(self.edits + self._renames)

    def _rename_hiders(self) -> None:
        for node in self.program.nodes:
            if isinstance(node, tree.Name):
                declaration, start = node.declaration, node.start
            elif isinstance(node, tree.Declaration) and not isinstance(node, tree.StructMember):
                declaration, start = node, node.name_start
            else:
                continue
            if declaration is not None and self.name(declaration) != declaration.name:
                self._renames.append(Edit(start, start + len(declaration.name), self.name(declaration)))
