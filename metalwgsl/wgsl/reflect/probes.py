"""Reads the `//! print` and `//! assert` comments of a program."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import count
from string import Formatter
from typing import NamedTuple

from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.syntax.expression_parser import ExpressionParser
from metalwgsl.wgsl.syntax.lexer import END, Note, notes

_KEYWORD = re.compile(r"//![ \t]*(print|assert)\b")
_STRING_OR_COMMENT = re.compile(r'"((?:[^"\\]|\\.)*+)"|//')
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "t": "\t"}
_HUGE_WIDTH = re.compile(r"\d{4}")


class FormatField(NamedTuple):
    """Fixed text, and then the value of an argument."""

    text: str
    argument: int | None
    spec: str = ""


@dataclass(frozen=True)
class Probe:
    note: Note
    condition: str | None  # None for a print
    fields: tuple[FormatField, ...]
    arguments: tuple[str, ...]


def read_probes(program: Program) -> list[Probe]:
    """Those in the functions that the entry point runs."""
    source, probes = program.source, []
    for note in notes(source):
        keyword = _KEYWORD.match(source.text, note.start, note.end)
        if keyword is None:
            continue
        around = next((each for each in program.module.declarations if _holds(each, note)), None)
        if isinstance(around, tree.Function) and around not in program.functions:
            continue
        if around is None or not _between_statements(around, note):
            raise source.error(note.start, f"`//! {keyword[1]}` must stand between a function's statements.")
        probes.append(_probe(source, note, keyword[1], keyword.end()))
    return probes


def _holds(node: tree.Node, note: Note) -> bool:
    return node.start <= note.start < node.end


def _between_statements(node: tree.Node, note: Note) -> bool:
    while inner := [child for child in tree.children(node) if _holds(child, note)]:
        if isinstance(node, tree.Loop) and node.continuing and note.start >= node.continuing.end:
            return False
        if isinstance(node, tree.Loop) and node.break_if and note.start >= node.break_if.start:
            return False
        node = inner[-1]
    return isinstance(node, tree.Compound)


def _probe(source: Source, note: Note, keyword: str, start: int) -> Probe:
    string = _STRING_OR_COMMENT.search(source.text, start, note.end)
    if string is not None and string[1] is None:
        string = None
    leading = _expressions(source, start, string.start() if string else note.end)
    if keyword == "assert" and len(leading) != 1:
        raise source.error(note.start, 'write `//! assert i < n`, or `//! assert i < n, "x={}", x`.')
    condition = leading[0] if keyword == "assert" else None
    if keyword == "print" and bool(leading) == bool(string):
        raise source.error(note.start, 'write `//! print "x={}", x`, or `//! print x, y`.')
    if string is None:
        shown = () if condition else tuple(leading)
        labels = tuple(FormatField(f"{', ' if i else ''}{text}=", i) for i, text in enumerate(shown))
        return Probe(note, condition, labels, shown)
    arguments = _expressions(source, string.end(), note.end, after_string=True)
    try:
        fields = _fields(_ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), string[1]), arguments)
    except ValueError as error:
        raise source.error(string.start(), f"bad format string: {error}.") from None
    return Probe(note, condition, fields, tuple(arguments))


def _expressions(source: Source, start: int, end: int, after_string: bool = False) -> list[str]:
    parser = ExpressionParser(source, start, end)
    if after_string and parser.texts[0] != END:
        parser.expect(",")
    return [source.text[each.start : each.end] for each in parser.expressions(END)]


def _fields(template: str, arguments: list[str]) -> tuple[FormatField, ...]:
    """A field such as `{data[i]}` adds its expression to `arguments`."""
    given, automatic, fields = len(arguments), count(), []
    for text, name, spec, conversion in Formatter().parse(template):
        if conversion or _HUGE_WIDTH.search(spec or ""):
            raise ValueError("a field takes a plain format spec, as in {:.3f}")
        if name is None:
            argument = None
        elif not name or name.isdecimal():
            argument = int(name) if name else next(automatic)
            if argument >= given:
                raise ValueError(f"it has more fields than the {given} values after it")
        else:
            argument = len(arguments)
            arguments.append(name)
        fields.append(FormatField(text, argument, spec or ""))
    if not set(range(given)) <= {field.argument for field in fields}:
        raise ValueError(f"it has fewer fields than the {given} values after it. Add a {{}} for each")
    return tuple(fields)
