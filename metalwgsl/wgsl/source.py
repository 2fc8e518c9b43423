"""WGSL text that remembers where each character came from, so that errors point at the user's own file."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from metalwgsl.decoding import decode, plain_lines
from metalwgsl.errors import CompileError, UnsupportedError
from metalwgsl.pickling import pickled
from metalwgsl.wgsl.limits import MAX_SOURCE_CHARACTERS

# An error shows this many characters of a long line, around its column.
EXCERPT_WIDTH = 120
MAX_BYTES_PER_CHARACTER = 4


class Location(NamedTuple):
    file: str
    line: int  # from 1, as is `column`
    column: int
    line_text: str


class Edit(NamedTuple):
    """Put `text` in place of `start:end`."""

    start: int
    end: int
    text: str


@pickled
class Piece(NamedTuple):
    """The origin of a run of text: copied from `offset` of `parent`, or made up on behalf of that place."""

    parent: Source
    offset: int
    copied: bool


@pickled
@dataclass(frozen=True, eq=False)
class Source:
    """Text with a source map. `Source(text, name)` is a user's file as it stands."""

    text: str = field(repr=False)
    name: str = "<source>"
    files: tuple[Path, ...] = ()  # every file that was read to make it
    _starts: tuple[int, ...] = field(default=(), repr=False)  # where each of `_pieces` starts in `text`
    _pieces: tuple[Piece, ...] = field(default=(), repr=False)

    def locate(self, offset: int) -> Location:
        """The place in the user's own file that the character at `offset` of `text` stands for."""
        source, offset = self, min(max(offset, 0), len(self.text))
        while source._pieces:
            index = bisect_right(source._starts, offset) - 1
            piece = source._pieces[index]
            offset = piece.offset + (offset - source._starts[index] if piece.copied else 0)
            source = piece.parent
        starts = source._line_starts
        row = min(bisect_right(starts, offset), len(starts) - 1) - 1
        line_text = source.text[starts[row] : starts[row + 1] - 1]
        return Location(source.name, row + 1, offset - starts[row] + 1, line_text)

    def error(self, offset: int, message: str) -> CompileError:
        """An error that shows the user's line, with a caret under the place."""
        file, line, column, text = self.locate(offset)
        first = max(0, min(column - EXCERPT_WIDTH // 2, len(text) - EXCERPT_WIDTH))
        excerpt = text[first : first + EXCERPT_WIDTH].replace("\t", " ").replace("\0", " ")
        caret = " " * (column - 1 - first) + "^"
        return CompileError(f"{file}:{line}:{column}: {message}\n  {excerpt}\n  {caret}", file, line, column)

    def unsupported(self, offset: int, message: str) -> UnsupportedError:
        file, line, _, _ = self.locate(offset)
        return UnsupportedError(f"{file}:{line}: {message}")

    def edited(self, edits: Iterable[Edit]) -> Source:
        """A copy with `edits` made. Insertions at one place keep their order, and come before a replacement.

        An edit inside a range that another edit replaces is dropped with that range.
        """
        builder, position = SourceBuilder(), 0
        for start, end, text in sorted(
            edits, key=lambda edit: (edit.start, edit.end > edit.start, -edit.end)
        ):
            if start >= position:
                builder.copy(self, position, start)
                builder.add(text, self, start)
                position = end
        builder.copy(self, position, len(self.text))
        return builder.build(self, self.files)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]


class SourceBuilder:
    """Joins copied and made-up text into a Source."""

    def __init__(self) -> None:
        self.length = 0
        self._texts: list[str] = []
        self._starts: list[int] = []
        self._pieces: list[Piece] = []

    def copy(self, parent: Source, start: int, end: int) -> None:
        self._append(parent.text[start:end], Piece(parent, start, copied=True))

    def add(self, text: str, parent: Source, offset: int) -> None:
        """Append text that the user did not write. Errors in it point at `offset` of `parent`."""
        self._append(text, Piece(parent, offset, copied=False))

    def build(self, root: Source, files: tuple[Path, ...]) -> Source:
        """The joined text, which takes the name of `root` and ends where `root` does."""
        end = Piece(root, len(root.text), copied=False)
        return Source(
            "".join(self._texts), root.name, files, (*self._starts, self.length), (*self._pieces, end)
        )

    def _append(self, text: str, piece: Piece) -> None:
        if text:
            self._texts.append(text)
            self._starts.append(self.length)
            self._pieces.append(piece)
            self.length += len(text)


def user_source(text: str, name: str) -> Source:
    """A user's text without its byte order mark, and with one kind of line end."""
    if len(text) > MAX_SOURCE_CHARACTERS:
        raise _too_large(name)
    source = Source(plain_lines(text), name)
    if "\0" in source.text:
        raise source.error(source.text.index("\0"), "the source holds a NUL character, which WGSL forbids.")
    try:
        source.text.encode()
    except UnicodeEncodeError as error:
        raise CompileError(f"{name}: character {error.start} is not valid Unicode.", name) from None
    return source


def names_a_file(text: str) -> bool:
    """Whether a str that should be WGSL is a file's name instead."""
    return text.endswith((".wgsl", ".wesl")) and "\n" not in text


def text_and_path(source: str | os.PathLike[str], taker: str) -> tuple[str, Path | None]:
    """A str is WGSL text, and a Path is a file."""
    if isinstance(source, os.PathLike):
        return read_source(source), Path(source)
    if isinstance(source, str) and names_a_file(source):
        raise CompileError(f"{taker} takes a str as WGSL text. For a file, pass Path({source!r:.200}).")
    return source, None


def read_source(path: str | os.PathLike[str]) -> str:
    """The text of a UTF-8 or UTF-16 file."""
    name = os.fspath(path)
    most = MAX_SOURCE_CHARACTERS * MAX_BYTES_PER_CHARACTER
    try:
        with Path(path).open("rb") as file:  # The built-in `open` is gone while Python shuts down.
            data = file.read(most + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise CompileError(f"{name}: cannot read this file: {reason}.", name) from None
    if len(data) > most:
        raise _too_large(name)
    try:
        return decode(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        message = f"{name}:{line}: this file is not UTF-8 or UTF-16 text. Save it as UTF-8."
        raise CompileError(message, name, line) from None


def read_user_source(path: Path) -> Source:
    return user_source(read_source(path), str(path))


def _too_large(name: str) -> CompileError:
    return CompileError(
        f"{name}: the source is over the limit of {MAX_SOURCE_CHARACTERS:,} characters. "
        "Pass large tables in a buffer.",
        name,
    )
