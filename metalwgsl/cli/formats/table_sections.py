"""Telling a table's header and body from the titles and footnotes around them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from metalwgsl.cli.fitting import listed
from metalwgsl.cli.formats.table_columns import Column, is_title_of
from metalwgsl.cli.formats.table_rows import SPACES, Row

# A header is looked for in this many rows, by the names of this many columns.
HEADER_REACH = 50


@dataclass(frozen=True)
class Sections:
    titles: list[Row]
    header: Row | None
    body: list[Row]
    footnotes: list[Row]
    gaps: list[int]  # the empty rows inside the body

    def remarks(self) -> Iterator[str]:
        """The rows that the user may have meant otherwise."""
        if skipped := [
            str(row.number) for row in self.titles + self.footnotes if row.is_text and not row.is_comment
        ]:
            yield f"skipped the text in row {listed(skipped)}."
        if self.gaps and all(len(row.cells) == 1 for row in self.body):
            # A spreadsheet saves an empty cell of a lone column as an empty row.
            yield f"skipped the empty row {listed(map(str, self.gaps))}. Write nan for a missing float."
        if self.header is None and len(self.body) > 1:
            first, second = self.body[:2]
            if first.cells == list(map(str, range(len(first.cells)))) and "." in second.cells[0]:
                yield f"row {first.number} is read as data. If pandas wrote it, save with header=False."


def divide(rows: list[Row], columns: list[Column], separator: str | None) -> Sections:
    """`columns` are the ones that the header may name."""
    named = _named_header(rows, columns)
    start = _last_text_row(rows) if named is None else named
    body = [row for row in rows[start + 1 :] if not row.is_comment]
    width = max((len(row.cells) for row in body[:HEADER_REACH]), default=0)
    if width > 1:
        body = [row for row in body if not row.is_missing]
    header = rows[start] if start >= 0 else None
    if header is not None and named is None and _is_title(header, width, separator):
        header = None
    footnotes: list[Row] = []
    while width > 1 and body and len(body[-1].cells) == 1 and body[-1].is_text:
        footnotes.insert(0, body.pop())
    if header is not None:  # Files that were joined repeat it.
        body = [row for row in body if row.cells != header.cells]
    inside = rows[start + (header is None) :]
    gaps = [row.number + 1 for row, following in pairwise(inside) if following.number > row.number + 1]
    return Sections(rows[: start + (header is None)], header, body, footnotes, gaps)


def _first_numeric(rows: list[Row]) -> int | None:
    return next((index for index, row in enumerate(rows[:HEADER_REACH]) if row.is_numeric), None)


def _named_header(rows: list[Row], columns: list[Column]) -> int | None:
    """The row that names most columns. A title may hold a field's name too, so width breaks a tie."""
    first = _first_numeric(rows)
    ranks = {}
    for index, row in enumerate(rows[: HEADER_REACH if first is None else first]):
        names = sum(any(is_title_of(cell, each) for each in columns[:HEADER_REACH]) for cell in row.cells)
        if names and (row.is_text or names > 1):
            ranks[index] = names, not row.is_comment, len(row.cells)
    return max(ranks, key=ranks.__getitem__, default=None)


def _last_text_row(rows: list[Row]) -> int:
    """Above the numbers, or -1."""
    first = _first_numeric(rows)
    if first is None:  # Every row has a label, or there are no numbers.
        first = next((index for index, row in enumerate(rows) if not row.is_text), len(rows))
    texts = [index for index in range(first) if rows[index].is_text]
    return max((index for index in texts if not rows[index].is_comment), default=max(texts, default=-1))


def _is_title(row: Row, width: int, separator: str | None) -> bool:
    """Whether a row of text that names no field is anything but a header for `width` columns."""
    if row.is_comment:
        return True
    return len(row.cells) != width > 0 and (len(row.cells) == 1 or separator == SPACES)
