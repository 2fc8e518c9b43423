"""From a user's text to one plain WGSL source, which maps back to the files that the user wrote."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from metalwgsl.errors import CompileError
from metalwgsl.wgsl.preprocess.expansion import Expansion, File, expand
from metalwgsl.wgsl.preprocess.linking.joining import joined
from metalwgsl.wgsl.preprocess.linking.resolver import Resolver
from metalwgsl.wgsl.preprocess.macros import Macros
from metalwgsl.wgsl.semantics.calls import is_built_in
from metalwgsl.wgsl.source import Source, read_source, user_source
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
    files = [_prelude_file(each, path, folders) for each in listed_paths(prelude, "prelude")]
    files.append((user_source(text, "<source>" if path is None else str(path)), path))
    macros = Macros(defines)
    root = expand(files, macros, folders)
    if not root.imports and not _has_module_syntax(root.source):
        return root.source
    try:
        resolver = _resolved(root, path, macros, folders)
        linked = joined(resolver)
    except CompileError:
        pasted = _as_whole_files(files, defines, folders) if root.imports else None
        if pasted is None:
            raise
        return pasted
    if root.imports and not _is_complete(resolver):
        return _as_whole_files(files, defines, folders) or linked
    return linked


def _as_whole_files(
    files: list[File], defines: Mapping[str, object] | None, include_dirs: list[Path]
) -> Source | None:
    """The source with each `#import` pasted whole, if that makes a complete program.

    A file may count on that for the macros of what it imports, or for items that it does not list.
    """
    with suppress(CompileError):
        macros = Macros(defines)
        pasted = expand(files, macros, include_dirs, whole_files=True)
        if not _has_module_syntax(pasted.source) and _is_complete(_resolved(pasted, None, macros, [])):
            return pasted.source
    return None


def listed_paths(paths: Paths | None, keyword: str) -> list[Path]:
    """One path or several, as a list."""
    try:
        return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths or ()))
    except TypeError:
        raise CompileError(f"`{keyword}` is a list of paths, but got {paths!r:.80}.") from None


def _prelude_file(name: Path, root: Path | None, include_dirs: list[Path]) -> File:
    folders = [Path(), *([] if root is None else [root.parent]), *include_dirs]
    path = next(filter(os.path.isfile, (folder / name for folder in folders)), None)
    if path is None:
        searched = ", ".join(dict.fromkeys(str(folder.absolute()) for folder in folders))
        raise CompileError(f"cannot find the prelude {str(name)!r:.80} in {searched}. Give a file's path.")
    return user_source(read_source(path), str(path)), path


def _has_module_syntax(source: Source) -> bool:
    marked = any(mark in source.text for mark in _MODULE_MARKS)
    return marked and _MODULE_SYNTAX.search(without_comments(source).text) is not None


def _resolved(root: Expansion, path: Path | None, macros: Macros, include_dirs: list[Path]) -> Resolver:
    resolver = Resolver(root, path, macros, include_dirs)
    resolver.follow()
    return resolver


def _is_complete(resolver: Resolver) -> bool:
    """Whether it has an entry point, and every name that it uses is declared or built in."""
    has_entry = any(each.attribute(stage) for each in resolver.root.module.declarations for stage in STAGES)
    return has_entry and all(is_built_in(name) for _, name in resolver.unresolved())
