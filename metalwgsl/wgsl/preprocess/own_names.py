"""The names in a file that mean the file's own declarations, even where a define is spelled the same."""

from __future__ import annotations

import re

from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.syntax.lexer import without_comments

_DECLARATION = r"\b(?:const|let|var(?:<[^>]{0,40}>)?|override|alias|fn|struct)\s+(\w+)"
# `const N = {{N}};`, with any spelling of the placeholder
_DECLARED_FROM_PLACEHOLDER = re.compile(
    r"\b(?:const|let|var|override|alias)\s+(\w+)\b[^;]{0,200}?[{#][ \t]*\1(?:[ \t]*\}|[);#])"
)
_USES_MODULES = re.compile(r"::|@if\b|#define_import_path")
_MODULE_NAMES = re.compile(
    "|".join([
        _DECLARATION,
        r"\b(\w++)(?=::)",  # the start of a path
        r"::\s*(\w+|\{[\w\s,:{]*+)",  # the rest of it, or a list of items
        r"@(?:el)?if\s*\(([\w\s!&|(]*+(?:\)++\s*+[&|][\w\s!&|(]*+)*+)",  # flags
    ])
)  # fmt: skip
_EXPECTED_MACRO = re.compile(r"#\s*(?:ifndef|define)\s+(\w+)")


def own_names(file: Source) -> set[str]:
    """After `const N = {{N}};`, a bare `N` is the constant.

    naga_oil and WESL keep defines apart from names, so their flags, paths and declarations all stand.
    """
    names = set(_DECLARED_FROM_PLACEHOLDER.findall(file.text))
    if _USES_MODULES.search(file.text) and _USES_MODULES.search(code := without_comments(file).text):
        found = " ".join(part for groups in _MODULE_NAMES.findall(code) for part in groups)
        names |= set(re.findall(r"\w+", found)).difference(_EXPECTED_MACRO.findall(code))
    return names


def line_declaring(text: str, name: str) -> int | None:
    """Where a file's text seems to declare `name`, whatever condition it stands under."""
    found = next((match for match in re.finditer(_DECLARATION, text) if match[1] == name), None)
    return None if found is None else text.count("\n", 0, found.start()) + 1
