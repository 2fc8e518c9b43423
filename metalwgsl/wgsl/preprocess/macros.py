"""Macros and `{{...}}` placeholders: their definitions, and their expansion within a budget."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from metalwgsl.errors import CompileError
from metalwgsl.wgsl.layout import SCALAR_DTYPES
from metalwgsl.wgsl.limits import MAX_EXPANSIONS, MAX_MACRO_DEPTH, MAX_SOURCE_CHARACTERS
from metalwgsl.wgsl.preprocess import conditions
from metalwgsl.wgsl.preprocess.conditions import PreprocessorError
from metalwgsl.wgsl.source import Edit, Source, user_source
from metalwgsl.wgsl.syntax.lexer import (
    LINE_COMMENT_PATTERN,
    NUMBER_PATTERN,
    block_comment_end,
    without_comments,
)

# With no `;` and no brace between them, doubled braces are never valid WGSL.
_INSIDE = r"[ \t]*+[\w(-](?:[\w \t().+*%<>&|^-]|/(?![/*]))*+"
_PLACEHOLDER = re.compile(rf"\{{\{{({_INSIDE})\}}\}}|[#$]\{{({_INSIDE})\}}")
_PASTED = rf"(?:\w*+(?:\{{\{{{_INSIDE}\}}\}}|[#$]\{{{_INSIDE}\}}))++\w*+"
# `##NAME##`, and naga_oil's `#NAME`. A directive in the middle of a line is left for the lexer to report.
_MARKED = r"##[A-Z]\w*+##|(?<!#)#(?!(?:if|ifn?def|else|endif|define|include|import)\b)[^\W\d]\w*+"
# `{NAME}`, where no block can open.
_BRACED = r"\{(?:(?<=[<(=,]\{)|(?<=[<(=,] \{))[A-Z]\w*+\}"
_LEXEME = re.compile(
    rf'(?P<note>//![ \t]*+(?:print|assert)\b)|{LINE_COMMENT_PATTERN}|/\*|"(?:[^"\\\n]|\\.)*+"'
    rf"|(?P<pasted>{_PASTED})|(?P<marked>{_MARKED}|{_BRACED})|{NUMBER_PATTERN}|(?P<word>\w++)"
)
_CALL_OPENING = re.compile(r"\s*+\(")
_ARGUMENT_MARK = re.compile(rf"{LINE_COMMENT_PATTERN}|/\*|[()\[\],]")
_DEFINITION = re.compile(r"([^\W\d]\w*+)(?:\(([^)]*)\)|(?!\())(.*)", re.DOTALL)
_PASTE_OPERATOR = re.compile(r"(?<!\s)\s*+##\s*")
_WORD = re.compile(rf"{NUMBER_PATTERN}|\w+")
_DEFINED = re.compile(r"\bdefined\b\s*(?:\(\s*(\w+)\s*\)|(\w+))")
# Nested macros handle the same characters once at each level.
_MAX_EXPANDED_CHARACTERS = 2 * MAX_SOURCE_CHARACTERS


class Macro(NamedTuple):
    body: str
    parameters: tuple[str, ...] | None = None


class Macros:
    def __init__(self, defines: Mapping[str, object] | None = None) -> None:
        self.table: dict[str, Macro] = {}
        self.place = 0  # in the file being expanded, the start of the last macro found
        self.own_names: set[str] = set()  # Only a placeholder or a directive reads a macro of such a name.
        self._active: list[str] = []
        self._steps = 0
        self._characters = 0
        for name, value in (defines or {}).items():
            self._define_value(name, value)

    def for_module(self) -> Macros:
        """An imported module starts with the root's macros, and keeps its own to itself."""
        macros = Macros()
        macros.table = dict(self.table)
        return macros

    def is_set(self, flag: str) -> bool:
        """The value of a flag in `@if`. One that is not defined is off."""
        return flag in self.table and self.table[flag].body.lower() not in ("false", "0")

    def define(self, definition: str) -> None:
        """Take the text after `#define`."""
        match = _DEFINITION.fullmatch(_PLACEHOLDER.sub(self._fill_if_known(definition), definition))
        if match is None:
            raise PreprocessorError("write `#define NAME value` or `#define NAME(a, b) value`.")
        name, listed, body = match.groups()
        parameters = None if listed is None else tuple(listed.replace(",", " ").split())
        if parameters and not all(parameter.isidentifier() for parameter in parameters):
            raise PreprocessorError(f"the parameters of `{name}` must be names.")
        self.table[name] = Macro(body.strip(), parameters)

    def _define_value(self, name: object, value: object) -> None:
        """Take one item of `defines=`."""
        if not isinstance(name, str) or not is_define_name(name):
            raise CompileError(f"{name!r} in `defines` is not a name.")
        text = user_source(_spelled(name, value), f"<define {name}>")
        self.table[name] = Macro(without_comments(text).text.strip())

    def spend(self, characters: int = 0) -> None:
        self._steps += 1
        self._characters += characters
        if self._steps > MAX_EXPANSIONS or self._characters > _MAX_EXPANDED_CHARACTERS:
            raise PreprocessorError(
                f"macros and `#for` loops expand beyond the limit of {MAX_EXPANSIONS:,} steps "
                f"or {MAX_SOURCE_CHARACTERS:,} characters."
            )

    def is_true(self, condition: str) -> bool:
        tested = _DEFINED.sub(lambda m: str(int((m[1] or m[2]) in self.table)), self.fill(condition))
        # To naga_oil, `#define FLAG` is true.
        tested = _WORD.sub(lambda m: "true" if self.table.get(m[0]) == Macro("") else m[0], tested)
        return conditions.is_true(self.expand(tested, everywhere=True))

    def integer(self, expression: str) -> int:
        return conditions.integer(self.expand(expression, everywhere=True))

    def fill(self, text: str) -> str:
        """Replace placeholders, and leave bare names."""
        return _PLACEHOLDER.sub(self._placeholder, text)

    def expand(self, text: str, *, everywhere: bool = False) -> str:
        """`everywhere` also replaces `own_names`, as a directive or a placeholder must."""
        parts: list[str] = []
        position = 0
        for start, end, replacement in self._replacements(Source(text), 0, len(text), everywhere, False):
            parts += text[position:start], replacement
            position = end
        return "".join(parts) + text[position:]

    def replacements(self, file: Source, start: int, end: int) -> Iterator[Edit]:
        """What each macro and placeholder in `start:end` of a file turns into."""
        return self._replacements(file, start, end, False, True)

    def _replacements(
        self, file: Source, start: int, end: int, everywhere: bool, top: bool
    ) -> Iterator[Edit]:
        """A note is a `//! print` or `//! assert` comment. It is expanded like code, on one line."""
        text, position, note_end = file.text, start, 0
        while match := _LEXEME.search(text, position, end):
            lexeme, position = match[0], match.end()
            if lexeme == "/*" and position > note_end:
                position = block_comment_end(file, match.start())
            elif match.lastgroup == "note":
                note_end = (text.find("\n", position) + 1 or len(text) + 1) - 1
            in_note = match.start() < note_end
            is_marked = match.lastgroup == "marked" and not in_note
            if match.lastgroup != "pasted" and not is_marked and lexeme not in self.table:
                continue
            if top:
                self.place = match.start()
            result = self._value(lexeme.strip("#{}"), lexeme) if is_marked else self.fill(lexeme)
            macro = self.table.get(result)
            if macro and result not in self._active and (everywhere or result not in self.own_names):
                if macro.parameters is None:
                    result = self._rescan(result, macro.body, everywhere)
                elif opening := _CALL_OPENING.match(text, position, note_end if in_note else end):
                    arguments, position = _arguments(file, result, opening.end(), opening.endpos)
                    result = self._call(result, macro, arguments, everywhere)
            # `a-N` must not become `a--1`.
            gap = " " if result.startswith("-") and text.endswith("-", 0, match.start()) else ""
            yield Edit(match.start(), position, gap + (result.replace("\n", " ") if in_note else result))

    def _rescan(self, name: str, body: str, everywhere: bool) -> str:
        self.spend(len(body))
        if body.isdecimal():
            return body
        if len(self._active) >= MAX_MACRO_DEPTH:
            raise PreprocessorError(f"macros expand beyond the nesting limit of {MAX_MACRO_DEPTH}.")
        self._active.append(name)
        result = self.expand(body, everywhere=everywhere)
        self._active.pop()
        self._characters += len(result)
        return result

    def _call(self, name: str, macro: Macro, arguments: list[str], everywhere: bool) -> str:
        parameters = macro.parameters or ()
        if len(arguments) != len(parameters) and (parameters or arguments != [""]):
            raise PreprocessorError(f"`{name}` takes {len(parameters)} arguments, but got {len(arguments)}.")
        values = {}
        for parameter, argument in zip(parameters, arguments, strict=False):
            value = self._rescan("", argument, everywhere)
            values[parameter] = f" {value}" if value.startswith("-") else value

        def substitute(match: re.Match[str]) -> str:
            value = values.get(match[0], match[0])
            self._characters += len(value)
            if self._characters > _MAX_EXPANDED_CHARACTERS:
                self.spend()
            return value

        def paste(match: re.Match[str]) -> str:
            inside = (match[1] or match[2]).strip()
            return f"##{inside}##" if inside in values else match[0]

        body = _WORD.sub(substitute, _PLACEHOLDER.sub(paste, _PASTE_OPERATOR.sub("##", macro.body)))
        return self._rescan(name, body.replace("##", ""), everywhere)

    def _placeholder(self, match: re.Match[str]) -> str:
        inside = (match[1] or match[2]).strip()
        if not is_define_name(inside):
            self.spend()
            return str(self.integer(inside))
        return self._value(inside, match[0])

    def _value(self, name: str, placeholder: str) -> str:
        if name not in self.table:
            raise PreprocessorError(
                f"the placeholder `{placeholder}` has no value. Pass `{name}` in `defines`, or with -D."
            )
        if name in self._active:
            raise PreprocessorError(f"`{name}` expands to itself without end.")
        return self._rescan(name, self.table[name].body, True)

    def _fill_if_known(self, definition: str) -> Callable[[re.Match[str]], str]:
        """A `#define` takes the present value of each placeholder, so that it can be made in a `#for`."""
        header = _DEFINITION.fullmatch(_PLACEHOLDER.sub("_", definition))
        parameters = _WORD.findall(header[2] or "") if header else []

        def fill(match: re.Match[str]) -> str:
            names = [word for word in _WORD.findall(match[0]) if word.isidentifier()]
            known = all(name in self.table and name not in parameters for name in names)
            return self._placeholder(match) if known else match[0]

        return fill


def needs_expanding(text: str) -> bool:
    """False for most text with no directive or placeholder, and quickly."""
    return any(mark in text for mark in ("#", "{{", "${")) or re.search(_BRACED, text) is not None


def is_define_name(text: str) -> bool:
    """Templates in JavaScript and Jinja have placeholders with dots, such as `${config.size}`."""
    return all(part.isidentifier() for part in text.split("."))


def _arguments(file: Source, name: str, position: int, end: int) -> tuple[list[str], int]:
    """The arguments of a macro call, without comments, and the offset after its `)`."""
    arguments, parts, depth = [], [], 0
    while mark := _ARGUMENT_MARK.search(file.text, position, end):
        parts.append(file.text[position : mark.start()])
        position = block_comment_end(file, mark.start()) if mark[0] == "/*" else mark.end()
        if depth == 0 and mark[0] in "),":
            arguments.append("".join(parts).strip())
            parts.clear()
            if mark[0] == ")":
                return arguments, position
        else:
            depth += (mark[0] in "([") - (mark[0] in ")]")
            parts.append(" " if mark[0].startswith("/") else mark[0])
    raise PreprocessorError(f"the arguments of `{name}` have no closing `)`.")


def _spelled(name: str, value: object) -> str:
    if isinstance(value, (np.generic, np.ndarray)):
        value = value.tolist()
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        scalars = [scalar for scalar, dtype in SCALAR_DTYPES.items() if dtype == value]
        if scalars:
            return str(scalars[0])
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case int() if abs(value) < 2**64:
            return str(int(value))
        case float() if math.isfinite(value):
            return repr(value)
        case str():
            return value
        case list() | tuple():
            return ", ".join(_spelled(name, item) for item in value)
    shown = value if isinstance(value, (float, np.dtype)) else f"this {type(value).__name__}"
    raise CompileError(
        f"`{name}` in `defines`: WGSL has no spelling for {shown}. "
        "Give text, a bool, a finite number, a dtype that WGSL has, or a list of those."
    )
