"""The middle of a long table, which NumPy reads at once. Only the two ends are read row by row."""

from __future__ import annotations

import io
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from metalwgsl.cli.formats.tables.numbers import NumberReader
from metalwgsl.cli.formats.tables.rows import COMMENT, SPACES, Row, split_rows
from metalwgsl.host.conversion import HostArray

# Titles and the header lie within this many characters of the start, and footnotes of the end.
END_CHARACTERS = 1 << 13
EXACT_INTEGERS = 1 << 53


class IrregularError(Exception):
    """The middle is not all plain rows, so the whole table must be read row by row."""


@dataclass(frozen=True)
class Bulk:
    text: str
    separator: str | None
    before: Row  # the row above it, which all its rows resemble

    def numbers(self, positions: Collection[int], width: int, reader: NumberReader) -> dict[int, HostArray]:
        """The columns at `positions`, of a table whose cells past `width` must be empty."""
        text = self.text
        for mark in ".,":
            if mark != self.separator:  # A mark that groups digits is left to the careful reader.
                text = text.replace(mark, "." if reader.mark_for(mark) == mark else "?")
        count = self.before.written
        kinds: list[Any] = [(str(at), "f8" if at in positions else "U1") for at in range(count)]
        try:
            with warnings.catch_warnings(action="ignore"):
                table = np.loadtxt(
                    io.StringIO(text),
                    kinds,
                    comments=None,
                    delimiter=None if self.separator == SPACES else self.separator or "\0",
                    quotechar='"',
                    ndmin=1,
                )
            columns = {at: table[str(at)] for at in positions}
        except (ValueError, TypeError):
            raise IrregularError from None
        has_extras = any((table[str(at)] != "").any() for at in range(width, count))
        if has_extras or len(table) != self.before.lines - 1:
            raise IrregularError
        return columns


def check_exact(numbers: HostArray, dtype: np.dtype[Any]) -> HostArray:
    """NumPy takes 1e999 for infinity, and rounds long integers."""
    if (abs(numbers) >= (np.inf if dtype.kind == "f" else EXACT_INTEGERS)).any():
        raise IrregularError
    return numbers


def split_ends(text: str, separator: str | None, origin: str) -> tuple[list[Row], Bulk | None]:
    """The rows at both ends, and what lies between them. The row above that spans its lines too."""
    start = text.find("\n", text.find("\n", END_CHARACTERS) + 1)
    end = text.rfind("\n", 0, -END_CHARACTERS)
    head, middle = text[: max(start, 0)], text[start + 1 : end]
    if not END_CHARACTERS < start < end or head.count('"') % 2 or middle.count('"') % 2:
        raise IrregularError
    rows, count = split_rows(head, separator, origin), middle.count("\n") + 1
    has_comments = ("#" in middle or "/" in middle) and COMMENT.search(middle)
    if has_comments or not rows or rows[-1].is_text or rows[-1].number != head.count("\n") + 1:
        raise IrregularError
    rows[-1] = before = rows[-1]._replace(lines=1 + count)
    rows += split_rows(text[end + 1 :], separator, origin, before.number + before.lines)
    return rows, Bulk(middle, separator, before)
