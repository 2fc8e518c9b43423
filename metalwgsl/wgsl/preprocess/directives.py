"""Splits a file into WGSL text and preprocessor directives, and nests its `#if` and `#for` blocks."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from metalwgsl.wgsl.limits import MAX_MACRO_DEPTH
from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.syntax.lexer import LINE_COMMENT_PATTERN, block_comment_end

# `#{NAME}` and `#NAME` are placeholders.
_LANDMARK = re.compile(rf"{LINE_COMMENT_PATTERN}|/\*|^[ \t]*+#(?![{{A-Z])[ \t]*+(\w*)", re.MULTILINE)
_DIRECTIVE_PART = re.compile(rf'"[^"\n]*"|{LINE_COMMENT_PATTERN}|/\*|\\[ \t]*\n|\n|\Z')
_ELSE_IF = re.compile(r"if(?:n?def)?\b")
_OPENERS = ("if", "ifdef", "ifndef", "for")
_BRANCHES = ("elif", "elifdef", "elifndef", "else")


class Text(NamedTuple):
    start: int
    end: int


@dataclass
class Directive:
    keyword: str
    argument: str  # without comments or continuation marks
    start: int
    body: list[Item] = field(default_factory=list)
    alternatives: list[Directive] = field(default_factory=list)  # the `#elif`s and `#else` of an `#if`


Item = Text | Directive


def split(file: Source) -> list[Item]:
    top: list[Item] = []
    opened: list[Directive] = []
    for item in _flat_items(file):
        if isinstance(item, Directive) and item.keyword in (*_BRANCHES, "endif", "endfor"):
            _check_continues(file, item, opened[-1] if opened else None)
            if item.keyword in _BRANCHES:
                opened[-1].alternatives.append(item)
            else:
                opened.pop()
            continue
        (_last_branch(opened[-1]).body if opened else top).append(item)
        if isinstance(item, Directive) and item.keyword in _OPENERS:
            opened.append(item)
            if len(opened) > MAX_MACRO_DEPTH:
                raise file.error(item.start, f"this block is over the nesting limit of {MAX_MACRO_DEPTH}.")
    if opened:
        raise file.error(opened[-1].start, f"this `#{opened[-1].keyword}` has no `#{_closer(opened[-1])}`.")
    return top


def _last_branch(block: Directive) -> Directive:
    return block.alternatives[-1] if block.alternatives else block


def _closer(block: Directive) -> str:
    return "endfor" if block.keyword == "for" else "endif"


def _check_continues(file: Source, item: Directive, block: Directive | None) -> None:
    opener = "for" if item.keyword == "endfor" else "if"
    if block is None:
        raise file.error(item.start, f"this `#{item.keyword}` has no `#{opener}`.")
    if _closer(block) != f"end{opener}":
        raise file.error(item.start, f"expected `#{_closer(block)}`, but found `#{item.keyword}`.")
    if item.keyword in _BRANCHES and _last_branch(block).keyword == "else":
        raise file.error(item.start, f"`#{item.keyword}` may not follow `#else`.")


def _flat_items(file: Source) -> list[Item]:
    items: list[Item] = []
    text_start = position = 0
    while match := _LANDMARK.search(file.text, position):
        if match[1] is None:
            position = block_comment_end(file, match.start()) if match[0] == "/*" else match.end()
            continue
        keyword = match[1]
        argument, position = _argument(file, match.end(), keyword == "import")
        if keyword == "else" and (condition := _ELSE_IF.match(argument)):
            keyword, argument = "el" + condition[0], argument[condition.end() :].strip()
        if match.start() > text_start:
            items.append(Text(text_start, match.start()))
        items.append(Directive(keyword, argument, match.start() + match[0].index("#")))
        text_start = position
    return [*items, Text(text_start, len(file.text))]


def _argument(file: Source, position: int, has_lists: bool) -> tuple[str, int]:
    """The rest of a directive, and the start of the line after it. A list in braces may span lines."""
    parts, open_braces = [], 0
    while match := _DIRECTIVE_PART.search(file.text, position):
        parts.append(file.text[position : match.start()])
        position = block_comment_end(file, match.start()) if match[0] == "/*" else match.end()
        if has_lists:
            open_braces += parts[-1].count("{") - parts[-1].count("}")
        if not match[0] or (match[0] == "\n" and open_braces <= 0):
            break
        parts.append(match[0] if match[0].startswith(('"', "\n")) else " ")
    return "".join(parts).strip(), position
