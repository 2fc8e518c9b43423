"""Finding a file to paste whole, and telling an `#import` of one from an `#import` of a module."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from metalwgsl.wgsl.preprocess.conditions import PreprocessorError
from metalwgsl.wgsl.preprocess.imports import declared_path
from metalwgsl.wgsl.source import Source, read_source
from metalwgsl.wgsl.syntax.lexer import without_comments

_INCLUDED = re.compile(r'"([^"]+)"|<([^>]+)>|\'([^\']+)\'|([^\s;{]+)')
_MODULE_PATH = re.compile(r'(?:"[^"]+"|\w+)(?:::|\s|;|$)')
_ALIAS_OR_LINES = re.compile(r"\sas\s|\n")
_IMPORT_LINE = re.compile(r"^[ \t]*#[ \t]*(?:import|define_import_path).*", re.MULTILINE)
_NOT_IN_A_MODULE = re.compile(r"^[ \t]*#[ \t]*(?:define|include)\b", re.MULTILINE)  # by naga_oil's rules


def included_file(argument: str, folders: list[Path]) -> Path:
    """The file that an `#include` names."""
    path = _find(_name(argument), folders)
    if path is None:
        raise PreprocessorError(cannot_find(_name(argument), folders))
    return path


def cannot_find(name: str, folders: Iterable[Path]) -> str:
    places = dict.fromkeys(map(os.path.abspath, folders))
    listed = ", ".join(place + " (which does not exist)" * (not os.path.exists(place)) for place in places)
    return f"cannot find `{name}`{listed and ' in '}{listed}. Add its folder to `include_dirs`, or with -I."


def imports_a_module(argument: str, importer: Source, folders: list[Path]) -> bool:
    """False if an `#import` names a file by its path, and nothing about the two asks for a namespace."""
    if not _MODULE_PATH.match(argument):
        return False
    path = _find(_name(argument), folders)
    if path is None or _ALIAS_OR_LINES.search(argument) or path.stem in _qualifiers(importer):
        return True
    text = read_source(path)
    is_named = '"::' in argument if argument.startswith('"') else declared_path(text) is not None
    return is_named and _NOT_IN_A_MODULE.search(text) is None


@lru_cache(maxsize=8)
def _qualifiers(file: Source) -> frozenset[str]:
    """The words that stand before a `::` in its code."""
    return frozenset(re.findall(r"\b(\w++)::", _IMPORT_LINE.sub("", without_comments(file).text)))


def _name(argument: str) -> str:
    match = _INCLUDED.match(argument)
    if match is None:
        raise PreprocessorError('write `#include "file.wgsl"`.')
    return match[match.lastindex or 0]


def _find(name: str, folders: list[Path]) -> Path | None:
    # `a::b::item` names the file a/b/item.wgsl, or an item of a/b.wgsl.
    parts = name.rstrip(":").split("::")
    spellings = [name, *("/".join(parts[:count]) + ".wgsl" for count in range(len(parts), 0, -1))]
    starts = [Path()] if os.path.isabs(name) else folders
    return next(filter(os.path.isfile, (folder / each for folder in starts for each in spellings)), None)
