"""One module of a project, parsed by itself."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from metalwgsl.wgsl.preprocess.expansion import Expansion
from metalwgsl.wgsl.preprocess.imports import Import, read_imports
from metalwgsl.wgsl.preprocess.linking.flags import apply_flags
from metalwgsl.wgsl.source import Edit, Source
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.syntax.lexer import END, notes
from metalwgsl.wgsl.syntax.names import resolve
from metalwgsl.wgsl.syntax.parser import Parser

# In a `//! print` or `//! assert` comment: text in quotes up to a field or its end, a format, or a path.
_IN_COMMENT = re.compile(r"""["}][^"{]*["{]|:[^:}"]*(?=})|(?<![\w.])([^\W\d]\w*(?:::\w+)*)""")
_PROBE = re.compile(r"//![ \t]*(?:print|assert)\b")


class Namespace:
    """A file with all that it includes: one namespace."""

    def __init__(
        self, expansion: Expansion, path: Path | None, roots: tuple[Path, ...], is_set: Callable[[str], bool]
    ) -> None:
        self.path = path
        self.roots = roots  # the folders that `package::` may stand for, the likeliest first
        self.source = apply_flags(expansion.source, is_set)
        parser = _NamespaceParser(self.source, path)
        self.module = parser.module()
        self.outer_names = resolve(self.source, self.module)
        self.name_ends = parser.name_ends
        self.replacements = parser.replacements
        self.removals = parser.removals
        self.virtual = parser.virtual
        self.imports: dict[str, list[Import]] = {}
        for each in (*expansion.imports, *parser.imports):
            self.imports.setdefault(each.name, []).append(each)
        self.commented: set[tree.Name] = set()
        self._read_comments()

    def _read_comments(self) -> None:
        """The names in `//! print` and `//! assert` are linked and renamed like those of the code."""
        text, declarations = self.source.text, self.module.declarations
        for note in notes(self.source):
            probe = _PROBE.match(text, note.start)
            before = declarations[: bisect(declarations, note.start, key=lambda each: each.start)]
            if probe is None or not before or before[-1].end < note.start:
                continue
            inner = {each.name for each in tree.walk(before[-1]) if isinstance(each, tree.Declaration)}
            for word in _IN_COMMENT.finditer(text, probe.end(), note.end):
                if word[1] and word[1] not in inner:
                    name = tree.Name(*word.span(), word[1], (), self.module.by_name.get(word[1]))
                    self.outer_names[before[-1]].append(name)
                    self.commented.add(name)

    @property
    def label(self) -> str:
        """A word that tells its declarations from those of another module."""
        stem = "" if self.path is None else self.path.stem.strip("_")
        return stem if stem.isidentifier() else "module"

    def renaming(self, start: int, old: str, new: str) -> Edit:
        """The edit for the name `old`, which may be a path, at `start`."""
        return Edit(start, self.name_ends.get(start, start + len(old)), new)


class Item(NamedTuple):
    """A module-scope declaration, and the module that holds it."""

    unit: Namespace
    declaration: tree.Global


class _NamespaceParser(Parser):
    """WGSL with `import`, paths as names, and naga_oil's `virtual fn` and `override fn`."""

    def __init__(self, source: Source, path: Path | None) -> None:
        super().__init__(source)
        self.imports: list[Import] = []
        self.name_ends: dict[int, int] = {}  # where each path ends, by its start
        self.removals: list[Edit] = []  # of the words that plain WGSL lacks
        self.virtual: set[tree.Global] = set()
        self.replacements: dict[tree.Global, tree.Name] = {}  # each `override fn`, and what it replaces
        self._path = path
        self._replaced: tree.Name | None = None

    def spelling(self, wanted: str) -> str:
        start, name = self.starts[self.at], self.identifier(wanted)
        while self.accept("::"):
            name += "::" + self.word("a name")
            self.name_ends[start] = self.last_end()
        return name

    def global_declaration(self) -> tree.Global | None:
        start, token = self.starts[self.at], self.texts[self.at]
        if self.accept("import"):
            first = self.at
            while self.texts[self.at] not in (";", END):
                self.at += 1
            self.imports += read_imports(
                " ".join(self.texts[first : self.at]), self.source, start, self._path
            )
            self.expect(";")
            self.removals.append(Edit(start, self.last_end(), ""))
            return None
        if token not in ("virtual", "override") or self.texts[self.at + 1] != "fn":
            return super().global_declaration()
        self.at += 2
        self.removals.append(Edit(start, start + len(token), ""))
        if token == "virtual":
            function = self.function(start, (), self.new_name())
            self.virtual.add(function)
        else:
            replaced = self.name("a function")
            self.name_ends[replaced.start] = replaced.end
            # No call can spell this name, so a call of the path still means the first function.
            function = self.function(start, (), (f"override {replaced.name}", replaced.start))
            self.replacements[function] = replaced
        return function
