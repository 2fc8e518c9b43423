"""From a user's text to one plain WGSL source, which maps back to the files that the user wrote."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from metalwgsl.errors import CompileError
from metalwgsl.wgsl.preprocess.expansion import expand
from metalwgsl.wgsl.preprocess.includes import cannot_find
from metalwgsl.wgsl.preprocess.linking.joining import joined
from metalwgsl.wgsl.preprocess.linking.resolver import Resolver
from metalwgsl.wgsl.preprocess.macros import Macros
from metalwgsl.wgsl.semantics.calls import is_built_in
from metalwgsl.wgsl.source import Source, user_source
from metalwgsl.wgsl.syntax.attributes import STAGES
from metalwgsl.wgsl.syntax.lexer import without_comments

Paths = Iterable[str | os.PathLike[str]] | str | os.PathLike[str]

_MODULE_SYNTAX = re.compile(r"::|@(?:if|elif|else)\b|\bimport\s+\w+[^;:=]{0,200};|\bvirtual\s+fn\b")
_MODULE_MARKS = ("::", "@if", "@el", "import", "virtual")


def preprocess(
    text: str,
    *,
    path: Path | None = None,
    defines: Mapping[str, object] | None = None,
    include_dirs: Paths = (),
    prelude: Paths = (),
) -> Source:
    """Expand and link `text`, which is the content of `path` if that is given."""
    if not isinstance(text, str):
        raise CompileError(f"WGSL source must be a str, but this is {type(text).__name__}.")
    if defines is not None and not isinstance(defines, Mapping):
        raise CompileError(f"`defines` must map names to values, but this is {type(defines).__name__}.")
    path = None if path is None else Path(path)
    folders = listed_paths(include_dirs, "include_dirs")
    first = [_prelude_file(each, path, folders) for each in listed_paths(prelude, "prelude")]
    return _Project(user_source(text, str(path or "<source>")), path, defines, folders, first).source()


class _Project(NamedTuple):
    root: Source
    path: Path | None
    defines: Mapping[str, object] | None
    include_dirs: list[Path]
    prelude: list[Path]

    def source(self) -> Source:
        macros = Macros(self.defines)
        expansion = expand(self.root, self.path, macros, self.include_dirs, self.prelude)
        if not expansion.imports and not _has_module_syntax(expansion.source):
            return expansion.source
        try:
            resolver = Resolver(expansion, self.path, macros, self.include_dirs)
            linked = joined(resolver)
        except CompileError:
            if expansion.imports and (pasted := self.as_whole_files()):
                return pasted
            raise
        if expansion.imports and not _is_complete(resolver):
            return self.as_whole_files() or linked
        return linked

    def as_whole_files(self) -> Source | None:
        """The source with each `#import` pasted whole, if that makes a complete program.

        A file may count on that for the entry points of what it imports, or for items that it does not list.
        """
        with suppress(CompileError):
            macros = Macros(self.defines)
            pasted = expand(self.root, self.path, macros, self.include_dirs, self.prelude, whole_files=True)
            if not _has_module_syntax(pasted.source) and _is_complete(Resolver(pasted, None, macros, [])):
                return pasted.source
        return None


def listed_paths(paths: Paths | None, keyword: str) -> list[Path]:
    """One path or several, as a list."""
    try:
        return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths or ()))
    except TypeError:
        raise CompileError(f"`{keyword}` is a list of paths, but got {paths!r:.80}.") from None


def _prelude_file(name: Path, root: Path | None, include_dirs: list[Path]) -> Path:
    folders = [Path(), *([] if root is None else [root.parent]), *include_dirs]
    path = next(filter(os.path.isfile, (folder / name for folder in folders)), None)
    if path is None:
        raise CompileError(f"`prelude`: {cannot_find(str(name)[:200], folders)}")
    return path


def _has_module_syntax(source: Source) -> bool:
    marked = any(mark in source.text for mark in _MODULE_MARKS)
    return marked and _MODULE_SYNTAX.search(without_comments(source).text) is not None


def _is_complete(resolver: Resolver) -> bool:
    """Whether it has an entry point, and every name that it uses is declared or built in."""
    has_entry = any(each.attribute(stage) for each in resolver.root.module.declarations for stage in STAGES)
    return has_entry and all(map(is_built_in, resolver.unresolved()))
