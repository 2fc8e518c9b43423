"""Runs a file's preprocessor directives. The result maps back to the files that the user wrote."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from metalwgsl.errors import CompileError
from metalwgsl.wgsl.limits import MAX_INCLUDE_DEPTH, MAX_MACRO_DEPTH, MAX_SOURCE_CHARACTERS
from metalwgsl.wgsl.preprocess.conditions import PreprocessorError
from metalwgsl.wgsl.preprocess.directives import Directive, Item, Text, split
from metalwgsl.wgsl.preprocess.macros import Macro, Macros
from metalwgsl.wgsl.source import Source, SourceBuilder, read_source, user_source

Folders = Iterable[str | os.PathLike[str]] | str | os.PathLike[str]

_LOOP = re.compile(r"([^\W\d]\w*)\s+in\b(.+?)\.\.(.+)")
_INCLUDED = re.compile(r'"([^"]+)"|<([^>]+)>|\'([^\']+)\'|([^\s;{]+)')
# Other tools need these, and here they change nothing.
_IGNORED = ("", "pragma", "define_import_path")


def preprocess(
    text: str,
    *,
    path: Path | None = None,
    defines: Mapping[str, object] | None = None,
    include_dirs: Folders = (),
) -> Source:
    """Expand `text`, which is the content of `path` if that is given."""
    if not isinstance(text, str):
        raise CompileError(f"WGSL source must be a str, but this is {type(text).__name__}.")
    if defines is not None and not isinstance(defines, Mapping):
        raise CompileError(f"`defines` must map names to values, but this is {type(defines).__name__}.")
    root = user_source(text, "<source>" if path is None else str(path))
    path = None if path is None else Path(path)
    if not defines and "#" not in text and "{{" not in text:
        return Source(root.text, root.name, () if path is None else (path,))
    folders = [include_dirs] if isinstance(include_dirs, (str, os.PathLike)) else include_dirs
    run = _Run([Path(folder) for folder in folders])
    for name, value in (defines or {}).items():
        run.macros.define_value(name, value)
    run.file(root, path)
    return run.output.build(root, tuple(run.read.values()))


class _Run:
    def __init__(self, include_dirs: list[Path]) -> None:
        self.macros = Macros()
        self.output = SourceBuilder()
        self.read: dict[str, Path] = {}  # by real path
        self._include_dirs = include_dirs
        self._open: list[Path | None] = []  # the file being read, and those that led to it
        self._depth = 0

    def file(self, file: Source, path: Path | None) -> None:
        if path is not None:
            self.read[os.path.realpath(path)] = path
        self.macros.notice_declarations(file.text)
        self._open.append(path)
        self._items(file, split(file))
        self._open.pop()

    def _items(self, file: Source, items: list[Item]) -> None:
        self._depth += 1
        for item in items:
            try:
                if isinstance(item, Text):
                    self._text(file, item)
                else:
                    self._directive(file, item)
            except PreprocessorError as error:
                offset = self.macros.place if isinstance(item, Text) else item.start
                raise file.error(offset, str(error)) from None
        self._depth -= 1

    def _text(self, file: Source, text: Text) -> None:
        position = self.macros.place = text.start
        for start, end, replacement in self.macros.replacements(file, *text):
            self.output.copy(file, position, start)
            self.output.add(replacement, file, start)
            position = end
        self.output.copy(file, position, text.end)
        if self.output.length > MAX_SOURCE_CHARACTERS:
            raise PreprocessorError(
                f"the source expands beyond the limit of {MAX_SOURCE_CHARACTERS:,} characters."
            )

    def _directive(self, file: Source, directive: Directive) -> None:
        self.macros.spend(len(directive.argument))
        if self._depth > MAX_MACRO_DEPTH:
            raise PreprocessorError(f"this directive is over the nesting limit of {MAX_MACRO_DEPTH}.")
        match directive.keyword:
            case "if" | "ifdef" | "ifndef":
                branches = (directive, *directive.alternatives)
                self._items(file, next((branch.body for branch in branches if self._holds(file, branch)), []))
            case "for":
                self._loop(file, directive)
            case "define":
                self.macros.define(directive.argument)
            case "undef":
                self.macros.table.pop(self._one_name(directive), None)
            case "include" | "import":
                self._include(file, directive)
            case "error":
                raise PreprocessorError(self.macros.fill(directive.argument).strip('"') or "#error")
            case keyword if keyword not in _IGNORED:
                raise PreprocessorError(
                    f"`#{keyword}` is not a directive. The directives are #include, #import, #define, "
                    "#undef, #if, #ifdef, #ifndef, #elif, #else, #endif, #for, #endfor and #error."
                )

    def _holds(self, file: Source, branch: Directive) -> bool:
        try:
            self.macros.spend()
            if branch.keyword.endswith("def"):
                return (self._one_name(branch) in self.macros.table) != branch.keyword.endswith("ndef")
            return branch.keyword == "else" or self.macros.is_true(branch.argument)
        except PreprocessorError as error:
            raise file.error(branch.start, str(error)) from None

    def _one_name(self, directive: Directive) -> str:
        name = self.macros.fill(directive.argument)
        if not name.isidentifier():
            raise PreprocessorError(f"`#{directive.keyword}` takes one name.")
        return name

    def _loop(self, file: Source, directive: Directive) -> None:
        match = _LOOP.fullmatch(directive.argument)
        if match is None:
            raise PreprocessorError("write `#for NAME in FIRST..END`.")
        name, table = match[1], self.macros.table
        outer = table.get(name)
        for index in range(self.macros.integer(match[2]), self.macros.integer(match[3])):
            self.macros.spend()
            table[name] = Macro(str(index))
            self._items(file, directive.body)
        table.pop(name, None)
        if outer is not None:
            table[name] = outer

    def _include(self, file: Source, directive: Directive) -> None:
        path = self._find(self.macros.fill(directive.argument))
        chain = [opened for opened in self._open if opened is not None]
        if os.path.realpath(path) in map(os.path.realpath, chain):
            names = " -> ".join(link.name for link in (*chain, path))
            raise PreprocessorError(f"`{path.name}` includes itself, in the cycle {names}.")
        if len(self._open) > MAX_INCLUDE_DEPTH:
            raise PreprocessorError(f"includes go beyond the nesting limit of {MAX_INCLUDE_DEPTH}.")
        if os.path.realpath(path) not in self.read:
            self.file(user_source(read_source(path), str(path)), path)
            self.output.add("\n", file, directive.start)

    def _find(self, argument: str) -> Path:
        match = _INCLUDED.match(argument)
        if match is None:
            raise PreprocessorError('write `#include "file.wgsl"`.')
        name = match[match.lastindex or 0]
        # `#import a::b::item` names the file a/b/item.wgsl, or an item of a/b.wgsl.
        parts = name.rstrip(":").split("::")
        spellings = [name, *("/".join(parts[:count]) + ".wgsl" for count in range(len(parts), 0, -1))]
        including = self._open[-1]
        folders = ([] if including is None else [including.parent]) + self._include_dirs
        for folder in [Path()] if os.path.isabs(name) else folders:
            for spelling in spellings:
                if os.path.isfile(folder / spelling):
                    return folder / spelling
        searched = " in " + ", ".join(str(folder.absolute()) for folder in folders) if folders else ""
        raise PreprocessorError(
            f"cannot find `{name}`{searched}. Add its folder to `include_dirs`, or with -I."
        )
