"""Runs the directives of one module's files: conditions, loops, macros and includes."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from metalwgsl.errors import CompileError
from metalwgsl.wgsl.limits import MAX_INCLUDE_DEPTH, MAX_MACRO_DEPTH, MAX_SOURCE_CHARACTERS
from metalwgsl.wgsl.preprocess.conditions import PreprocessorError
from metalwgsl.wgsl.preprocess.directives import Directive, Item, Text, split
from metalwgsl.wgsl.preprocess.imports import Import, read_imports
from metalwgsl.wgsl.preprocess.includes import imports_a_module, included_file
from metalwgsl.wgsl.preprocess.macros import Macro, Macros, needs_expanding
from metalwgsl.wgsl.preprocess.own_names import own_names
from metalwgsl.wgsl.source import Source, SourceBuilder, read_user_source

_LOOP = re.compile(r"([^\W\d]\w*)\s+in\b(.+?)\.\.(.+)")
_COMPARISON = re.compile(r"([^\W\d]\w*)\s*(?:[=!<>]=|[<>])\s*(?:-?\d+|true|false)")
_IGNORED = ("", "pragma", "define_import_path")


class Expansion(NamedTuple):
    source: Source
    imports: list[Import]  # of modules, which the linker follows
    # For the first `#if NAME == 1` whose name has no value. C takes that as 0, and naga_oil refuses it.
    unset_comparison: CompileError | None


def expand(
    root: Source,
    path: Path | None,
    macros: Macros,
    include_dirs: list[Path],
    prelude: Sequence[Path] = (),
    *,
    whole_files: bool = False,
) -> Expansion:
    """`root` is the text of `path`, if it has one. `whole_files` makes each `#import` an `#include`."""
    if not prelude and not macros.table and not needs_expanding(root.text):
        return Expansion(Source(root.text, root.name, () if path is None else (path,)), [], None)
    run = _Run(macros, include_dirs, whole_files)
    for first in prelude:
        run.paste(first)
    run.file(root, path)
    return Expansion(run.output.build(root, tuple(run.read.values())), run.imports, run.unset_comparison)


class _Run:
    def __init__(self, macros: Macros, include_dirs: list[Path], whole_files: bool) -> None:
        self.macros = macros
        self.output = SourceBuilder()
        self.read: dict[str, Path] = {}  # by real path
        self.imports: list[Import] = []
        self.unset_comparison: CompileError | None = None
        self._include_dirs = include_dirs
        self._whole_files = whole_files
        self._open: list[Path | None] = []  # the file being read, and those that led to it
        self._depth = 0

    def file(self, file: Source, path: Path | None) -> None:
        if path is not None:
            self.read[os.path.realpath(path)] = path
        self.macros.own_names |= own_names(file)
        self._open.append(path)
        self._items(file, split(file))
        self._open.pop()

    def paste(self, path: Path) -> None:
        """Add a file's text, unless it is there already."""
        if os.path.realpath(path) not in self.read:
            file = read_user_source(path)
            self.file(file, path)
            self.output.add("\n", file, len(file.text))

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
                self._include_or_import(file, directive)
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
            compared = _COMPARISON.fullmatch(branch.argument)
            if compared and compared[1] not in self.macros.table and self.unset_comparison is None:
                message = f"`{compared[1]}` has no value to compare. Pass it in `defines`, or with -D."
                self.unset_comparison = file.error(branch.start, message)
            return branch.keyword == "else" or self.macros.is_true(branch.argument)
        except PreprocessorError as error:
            raise file.error(branch.start, str(error)) from None

    def _one_name(self, directive: Directive) -> str:
        name = self.macros.fill(directive.argument)
        if not (name.isidentifier() or name.isdecimal()):  # `#ifdef 0` is a way to switch code off.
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

    def _include_or_import(self, file: Source, directive: Directive) -> None:
        argument, including = self.macros.fill(directive.argument), self._open[-1]
        folders = ([] if including is None else [including.parent]) + self._include_dirs
        may_be_module = directive.keyword == "import" and not self._whole_files
        if may_be_module and imports_a_module(argument, file, folders):
            self.imports += read_imports(argument, file, directive.start, including)
            return
        path = included_file(argument, folders)
        chain = [opened for opened in self._open if opened is not None]
        if os.path.realpath(path) in map(os.path.realpath, chain):
            names = " -> ".join(link.name for link in (*chain, path))
            raise PreprocessorError(f"`{path.name}` includes itself, in the cycle {names}.")
        if len(self._open) > MAX_INCLUDE_DEPTH:
            raise PreprocessorError(f"includes go beyond the nesting limit of {MAX_INCLUDE_DEPTH}.")
        self.paste(path)
