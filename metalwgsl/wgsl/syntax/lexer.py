"""WGSL text to tokens, with nested comments and the specification's template-list discovery."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from metalwgsl.wgsl.source import Edit, Source

# Tokens are their own text, apart from these.
TEMPLATE_START, TEMPLATE_END, END = "<|", "|>", ""

KEYWORDS = frozenset(
    """alias break case const const_assert continue continuing default diagnostic discard else enable false fn
    for if let loop override requires return struct switch true var while""".split()  # noqa: SIM905
)
RESERVED_WORDS = frozenset(
    """NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await become cast
    catch class co_await co_return co_yield coherent column_major common compile compile_fragment concept
    const_cast consteval constexpr constinit crate debugger decltype delete demote demote_to_helper do
    dynamic_cast enum explicit export extends extern external fallthrough filter final finally friend from
    fxgroup get goto groupshared highp impl implements import inline instanceof interface layout lowp macro
    macro_rules match mediump meta mod module move mut mutable namespace new nil noexcept noinline
    nointerpolation non_coherent noncoherent noperspective null nullptr of operator package packoffset
    partition pass patch pixelfragment precise precision premerge priv protected pub public readonly ref
    regardless register reinterpret_cast require resource restrict self set shared sizeof smooth snorm static
    static_assert static_cast std subroutine super target template this thread_local throw trait try type
    typedef typeid typename typeof union unless unorm unsafe unsized use using varying virtual volatile wgsl
    where with writeonly yield""".split()  # noqa: SIM905
)

_BLANK = r" \t\n\v\f\r\x85\u200e\u200f\u2028\u2029"
_LETTER = r"[^\x00-\x40\x5b-\x5e\x60\x7b-\x7f\x85\u200e\u200f\u2028\u2029]"
NAME_PATTERN = rf"{_LETTER}(?:{_LETTER}|[0-9])*+"
LINE_COMMENT_PATTERN = r"//[^\n\v\f\r\x85\u2028\u2029]*+"
NUMBER_PATTERN = (
    r"0[xX][0-9a-fA-F]*+\.?[0-9a-fA-F]*+(?:[pP][+-]?[0-9]+)?\w*+"
    r"|(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]+)?\w*+"
)
_TOKEN = re.compile(
    rf"(?:[{_BLANK}]++|{LINE_COMMENT_PATTERN})*+(?:({NAME_PATTERN})|({NUMBER_PATTERN})|(/\*)"
    r"|(<<=?|>>=?|&&|\|\||\+\+|--|->|::|[-+*/%&|^<>=!]=?|[()\[\]{},.;:@~])|(.|\Z))"
)
_NAME, _NUMBER, _BLOCK_COMMENT, _SYMBOL = 1, 2, 3, 4
_COMMENT_START = re.compile(rf"{LINE_COMMENT_PATTERN}|/\*")
_COMMENT_MARK = re.compile(r"/\*|\*/")
_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]+|0|[1-9][0-9]*)(l?[iu])?")
_DECIMAL = re.compile(
    r"((?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+|0|[1-9][0-9]*)(l?f|h)?"
)
_HEX_FLOAT = re.compile(r"(0[xX][0-9a-fA-F]*\.?[0-9a-fA-F]*(?:[pP][+-]?[0-9]+)?)(l?f|h)?")
_LONGEST_NUMBER = 2000
ASSIGNMENTS = frozenset(("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="))
_ENDS_EXPRESSION = ASSIGNMENTS | {";", "{", ":"}


class Tokens(NamedTuple):
    """Parallel lists, which close with END."""

    texts: list[str]
    starts: list[int]
    ends: list[int]


class Note(NamedTuple):
    """A `//!` comment."""

    start: int
    end: int
    text: str  # after the `//!`, stripped


def tokenize(source: Source, start: int = 0, end: int | None = None) -> Tokens:
    text, position = source.text, start
    limit = len(text) if end is None else end
    texts: list[str] = []
    starts: list[int] = []
    ends: list[int] = []
    pending: list[tuple[int, int]] = []  # each `<` that may open a template list, and its bracket depth
    depth, after_name = 0, False
    while True:
        match = _TOKEN.match(text, position, limit)
        assert match is not None
        kind = match.lastindex or 0
        first, position = match.span(kind)
        token = match[kind]
        if kind == _SYMBOL:
            if token in "([":
                depth += 1
            elif token == "<" and after_name:
                pending.append((len(texts), depth))
            elif token in _ENDS_EXPRESSION and not (token == ">>=" and pending):
                depth = 0
                pending.clear()
            elif token in (")", "]", "&&", "||"):
                while pending and pending[-1][1] >= depth:
                    pending.pop()
                depth -= token in ")]"
            elif token[0] == ">" and pending and pending[-1][1] == depth:
                texts[pending.pop()[0]] = TEMPLATE_START
                token, position = TEMPLATE_END, first + 1
        elif kind == _BLOCK_COMMENT:
            position = block_comment_end(source, first)
            continue
        elif kind == _NAME:
            if not token.isidentifier():
                bad = next(i for i in range(len(token)) if not token[: i + 1].isidentifier())
                raise source.error(first + bad, _unexpected(token[bad]))
        elif kind != _NUMBER and token:
            raise source.error(first, _unexpected(token))
        after_name = kind == _NAME
        texts.append(token)
        starts.append(first)
        ends.append(position)
        if not token:
            return Tokens(texts, starts, ends)


def _unexpected(character: str) -> str:
    hints = {
        "#": " A preprocessor directive must start its line.",
        "?": " Write `select(if_false, if_true, condition)`.",
        '"': " It has no strings.",
        "$": " If this is a placeholder, write `${NAME}`, and pass its value in `defines`.",
    }
    shown = f"`{character}`" if character.isascii() and character.isprintable() else f"U+{ord(character):04X}"
    return f"the character {shown} has no meaning in WGSL.{hints.get(character, '')}"


def block_comment_end(source: Source, start: int) -> int:
    """The offset after the block comment that opens at `start`."""
    depth = 0
    for mark in _COMMENT_MARK.finditer(source.text, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    raise source.error(start, "this comment is never closed. Block comments nest, so each `/*` needs a `*/`.")


def comments(source: Source) -> Iterator[tuple[int, int]]:
    """The span of each comment."""
    position = 0
    while match := _COMMENT_START.search(source.text, position):
        position = block_comment_end(source, match.start()) if match[0] == "/*" else match.end()
        yield match.start(), position


def without_comments(source: Source) -> Source:
    if "/" not in source.text:
        return source
    return source.edited(Edit(start, end, " ") for start, end in comments(source))


def notes(source: Source) -> list[Note]:
    """The `//!` comments, in order."""
    text = source.text
    if "//!" not in text:
        return []
    spans = (span for span in comments(source) if text.startswith("//!", span[0]))
    return [Note(start, end, text[start + len("//!") : end].strip()) for start, end in spans]


@lru_cache(maxsize=1024)
def number(token: str) -> tuple[int | float, str] | None:
    """The value and suffix of a numeric literal, or None if it is malformed or beyond any float."""
    if len(token) > _LONGEST_NUMBER:
        return None
    if match := _INTEGER.fullmatch(token):
        return int(match[1], 0), match[2] or ""
    try:
        if match := _DECIMAL.fullmatch(token):
            value = float(match[1])
        elif (match := _HEX_FLOAT.fullmatch(token)) and (not match[2] or "p" in token.lower()):
            value = float.fromhex(match[1])
        else:
            return None
    except (ValueError, OverflowError):
        return None
    return (value, match[2] or "") if math.isfinite(value) else None
