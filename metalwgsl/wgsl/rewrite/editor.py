"""Collects edits to a program's text, and keeps what they inject apart from the user's names."""

from __future__ import annotations

from itertools import count
from typing import TypeGuard

from metalwgsl.wgsl import types
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.source import Edit, Source
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.syntax.lexer import tokenize

_SIZES = (2, 3, 4)
_BARE_SHAPES = {f"vec{c}" for c in _SIZES} | {f"mat{c}x{r}" for c in _SIZES for r in _SIZES}
# Every predeclared name that injected code may use. A user's declaration that hides one is renamed.
_RELIED_ON = frozenset(
    (
        *("bool", "i32", "u32", "i64", "u64", "f16", "f32", "f64", "array", "atomic"),
        *("atomicAdd", "atomicMax", "atomicStore", "bitcast", "clamp", "workgroupBarrier"),
        *("pack2x16float", "unpack2x16float", "subgroupExclusiveAdd"),
        *(shape + suffix for shape in _BARE_SHAPES for suffix in ("", "i", "u", "f", "h")),
    )
)


class Editor:
    """With `keep_interface`, bindings and overrides keep their names, so the result can be analyzed again."""

    def __init__(self, program: Program, *, keep_interface: bool = False) -> None:
        self.program = program
        self.edits: list[Edit] = []
        prefixes = (f"mw{number or ''}_" for number in count())
        self._prefix = next(prefix for prefix in prefixes if prefix not in program.source.text)
        self._respellings: list[Edit] = []
        self._helpers: dict[str, str] = {}
        self._hiders = _hiders(program, keep_interface)
        self._rename_hiders()

    def fresh(self, word: str) -> str:
        """A name that the user's text does not hold."""
        return self._prefix + word

    def name(self, declaration: tree.Declaration) -> str:
        """What the declaration is called in the result."""
        return self.fresh(f"user_{declaration.name}") if declaration in self._hiders else declaration.name

    def spell(self, type_: types.Type) -> str:
        if isinstance(type_, types.Struct):
            return self.name(self.program.module.by_name[type_.name])
        if isinstance(type_, types.Array):
            length = "" if type_.count is None else f", {type_.count}"
            return f"array<{self.spell(type_.element)}{length}>"
        return str(type_)

    def text(self, node: tree.Node) -> str:
        """The node's text, fit to be injected where the node stands."""
        inside = (edit for edit in self._respellings if node.start <= edit.start < node.end)
        moved = (Edit(start - node.start, end - node.start, text) for start, end, text in inside)
        return Source(self.program.source.text[node.start : node.end]).edited(moved).text

    def respell(self, node: tree.Node, text: str) -> None:
        """Replace the node with text of the same meaning, also in what `text` gives from here on."""
        self._respellings.append(Edit(node.start, node.end, text))

    def replace(self, node: tree.Node, text: str) -> None:
        self.edits.append(Edit(node.start, node.end, text))

    def insert(self, offset: int, text: str) -> None:
        self.edits.append(Edit(offset, offset, text))

    def wrap(self, node: tree.Node, before: str, after: str) -> None:
        self.insert(node.start, before)
        # Of two wrappings that end together, the later one is inside.
        self.edits.insert(0, Edit(node.end, node.end, after))

    def find(self, token: str, start: int, end: int) -> int | None:
        """The offset of a token that the tree does not keep."""
        tokens = tokenize(self.program.source, start, end)
        return tokens.starts[tokens.texts.index(token)] if token in tokens.texts else None

    def declare(self, text: str) -> None:
        """Add a module-scope declaration. An error in it points at the entry point."""
        self.insert(self.program.entry.start, text + "\n")

    def helper(self, definition: str) -> str:
        """The name of a function that is declared once. `definition` is all that follows its name."""
        if definition not in self._helpers:
            self._helpers[definition] = self.fresh(f"helper{len(self._helpers)}")
            self.declare(f"fn {self._helpers[definition]}{definition}")
        return self._helpers[definition]

    def finish(self) -> Source:
        return self.program.source.edited(self.edits + self._respellings)

    def excerpt(self, node: tree.Node, edits: list[Edit]) -> Source:
        """The text of `node` alone, with `edits` made."""
        source = self.program.source
        outside = [Edit(0, node.start, ""), Edit(node.end, len(source.text), "")]
        return source.edited(edits + outside + self._respellings)

    def _rename_hiders(self) -> None:
        for node in tree.walk(self.program.module) if self._hiders else ():
            if isinstance(node, tree.Name) and node.declaration in self._hiders:
                self._rename(node.start, node.declaration)
            elif isinstance(node, tree.Declaration) and node in self._hiders:
                self._rename(node.name_start, node)

    def _rename(self, offset: int, declaration: tree.Declaration) -> None:
        self._respellings.append(Edit(offset, offset + len(declaration.name), self.name(declaration)))


def _hiders(program: Program, keep_interface: bool) -> set[tree.Declaration]:
    interface = (*program.info.bindings, *program.info.overrides) if keep_interface else ()
    kept = {program.entry, *(program.module.by_name[name] for name in interface)}
    return {node for node in (*program.module.declarations, *program.nodes) if _hides(node)} - kept


def _hides(node: tree.Node) -> TypeGuard[tree.Declaration]:
    if not isinstance(node, tree.Declaration) or isinstance(node, tree.StructMember):
        return False
    # MSL is matched to buffers by name, and only a folded constant has need of a bare `vec3`.
    if isinstance(node, tree.Var) and node.space != "function" and node.name in _BARE_SHAPES:
        return False
    return node.name in _RELIED_ON
