"""What an import names. naga_oil's `#import` and WESL's `import` share one grammar of paths and lists."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from metalwgsl.errors import CompileError
from metalwgsl.wgsl.limits import MAX_BRACKET_DEPTH
from metalwgsl.wgsl.source import Source

# `a::b::c` is ("a", "b", "c"). naga_oil also lets the first segment be a file's name in quotes.
ItemPath = tuple[str, ...]

_WORD = re.compile(r'"[^"]+"|\w+|::|[^\s;]')
_DECLARED_PATH = re.compile(r"^[ \t]*#[ \t]*define_import_path[ \t]+(\w+(?:::\w+)*)", re.MULTILINE)


class Import(NamedTuple):
    """One name that an import brings into scope. It stands for an item or for a module."""

    name: str
    path: ItemPath
    source: Source
    offset: int  # of the import in `source`
    file: Path | None  # the file that it is written in

    def error(self, message: str) -> CompileError:
        return self.source.error(self.offset, message)


def declared_path(text: str) -> ItemPath | None:
    """The name that a file gives itself with `#define_import_path`."""
    match = _DECLARED_PATH.search(text)
    return None if match is None else tuple(match[1].split("::"))


def read_imports(text: str, source: Source, offset: int, file: Path | None) -> list[Import]:
    """The names in `text`, which is what follows the word `import`, without comments."""
    reader = _Reader(text, source, offset)
    return [Import(name, path, source, offset, file) for name, path in reader.items((), closer="")]


class _Reader:
    def __init__(self, text: str, source: Source, offset: int) -> None:
        self._words = ["", *reversed(_WORD.findall(text))]  # the next word is last
        self._source, self._offset = source, offset

    def items(self, prefix: ItemPath, closer: str, depth: int = 0) -> Iterator[tuple[str, ItemPath]]:
        if depth > MAX_BRACKET_DEPTH:
            message = f"this import is over the nesting limit of {MAX_BRACKET_DEPTH}."
            raise self._source.error(self._offset, message)
        while True:
            path = prefix
            while self._words[-1] != "{":
                path += (self._segment(quoted=not path),)
                if path[-1] == "super" and (set(path) != {"super"} or self._words[-1] != "::"):
                    raise self._source.error(self._offset, "`super::` can only start the path of an import.")
                if not self._accept("::"):
                    break
            else:
                self._words.pop()
                yield from self.items(path, "}", depth + 1)
                path = ()
            if self._words[-1].isidentifier() and self._words[-1] != "as" and path and not prefix:
                # naga_oil's older list: `#import module item, item`.
                yield from self.items(path, closer, depth + 1)
                return
            if path:
                yield (self._segment() if self._accept("as") else path[-1]), path
            more = self._accept(",")
            if self._accept(closer):
                return
            if not more:
                raise self._unexpected(f"`,` or `{closer}`" if closer else "its end")

    def _accept(self, word: str) -> bool:
        found = self._words[-1] == word
        if found and word:
            self._words.pop()
        return found

    def _segment(self, quoted: bool = False) -> str:
        word = self._words[-1]
        if word == "*":
            raise self._source.error(self._offset, "an import cannot end in `*`. List the items in braces.")
        if word == "as" or not (word.isidentifier() or (quoted and word.startswith('"') and len(word) > 1)):
            raise self._unexpected("a name")
        return self._words.pop()

    def _unexpected(self, wanted: str) -> CompileError:
        found = f"`{self._words[-1]}`" if self._words[-1] else "nothing more"
        return self._source.error(self._offset, f"expected {wanted} in this import, but found {found}.")
