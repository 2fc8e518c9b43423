"""Telling a table's header and body from the titles and footnotes around them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from metalwgsl.cli.failures import InputError
from metalwgsl.cli.fitting import listed
from metalwgsl.cli.formats.tables.columns import Column, is_title_of
from metalwgsl.cli.formats.tables.numbers import resembles_number
from metalwgsl.cli.formats.tables.rows import SAMPLE, SPACES, Row
from metalwgsl.cli.options import LaunchFlags

_YEAR = re.compile(r"(1[89]|2[01])\d\d(?![\d.,])")


@dataclass(frozen=True)
class Sections:
    titles: list[Row]
    header: Row | None
    body: list[Row]
    footnotes: list[Row]
    gaps: list[int]  # the empty rows inside the body that may stand for missing numbers

    def remarks(self) -> Iterator[str]:
        """The rows that the user may have meant otherwise."""
        if skipped := [
            str(row.number) for row in self.titles + self.footnotes if row.is_text and not row.is_comment
        ]:
            yield f"skipped the text in row {listed(skipped)}."
        if self.gaps:
            yield f"skipped the empty row {listed(map(str, self.gaps))}. --missing-as-nan reads it as NaN."
        if self.header is None and len(self.body) > 1:
            first, second = self.body[:2]
            if first.cells == list(map(str, range(len(first.cells)))) and "." in "".join(second.cells[:1]):
                yield f"row {first.number} is read as data. If pandas wrote it as a header, add --header."


def divide(
    rows: list[Row], columns: list[Column], separator: str | None, flags: LaunchFlags, origin: str
) -> Sections:
    """`columns` are the ones that the header may name."""
    named = _named_header(rows, columns)
    start = _last_text_row(rows) if named is None else named
    body = [row for row in rows[start + 1 :] if not row.is_comment]
    filled = [row for row in body if row.cells]
    width = max((len(row.cells) for row in filled[:SAMPLE]), default=0)
    header = rows[start] if start >= 0 else None
    if header is not None and named is None and _is_title(header, width, separator):
        header = None
    if header is None and filled and (_heads_years(filled, origin) if flags.header is None else flags.header):
        header, start = filled[0], rows.index(filled[0])
        body = body[body.index(header) + 1 :]
    if header is not None:  # Files that were joined repeat it.
        body = [row for row in body if row.cells != header.cells]
    footnotes: list[Row] = []
    for row in reversed(filled):
        if width <= 1 or len(row.cells) > 1 or not row.is_text:
            break
        footnotes.insert(0, row)
    if footnotes:
        body = [row for row in body if row.number < footnotes[0].number]
    titles = rows[: start + (header is None)]
    body, gaps = _settle_gaps(body, rows[len(titles) :], width, flags.missing_as_nan)
    return Sections(titles, header, body, footnotes, gaps)


def _settle_gaps(body: list[Row], inside: list[Row], width: int, as_nan: bool) -> tuple[list[Row], list[int]]:
    """The body with its empty rows kept or skipped, and the numbers of the skipped ones that matter."""
    if width <= 1:  # A spreadsheet saves an empty cell of a lone column as a blank line.
        blank = (range(row.number + row.lines, following.number) for row, following in pairwise(inside))
        body = sorted([*body, *(Row(number, [], 0) for numbers in blank for number in numbers)])
    if as_nan:
        return [row if row.cells else row._replace(written=max(width, 1)) for row in body], []
    # pandas and the csv module write a missing number in a lone column as "".
    kept = [row for row in body if row.cells or (width <= 1 and row.written == 1)]
    last = kept[-1].number if kept else 0
    return kept, [row.number for row in body if not row.cells and row.number < last]


def _heads_years(body: list[Row], origin: str) -> bool:
    """Whether the first row's only numbers are years, with other numbers under them."""
    first = body[0]
    places = [at for at, cell in enumerate(first.cells[:SAMPLE]) if resembles_number(cell)]
    years = [[_YEAR.match("".join(row.cells[at : at + 1])) for at in places] for row in body[:2]]
    if len(years) < 2 or not all(years[0]) or all(years[1]):
        return False
    if not first.is_numeric or not first.cells[0]:
        return True
    if len(places) > 1 and first.cells == sorted(set(first.cells)):
        raise InputError(
            f"{origin}, row {first.number}: {listed(first.cells, 3)} is ambiguous: it could be years that "
            "head the columns, or data. Add --header or --no-header."
        )
    return False


def _first_numeric(rows: list[Row]) -> int | None:
    return next((index for index, row in enumerate(rows[:SAMPLE]) if row.is_numeric), None)


def _named_header(rows: list[Row], columns: list[Column]) -> int | None:
    """The row that names most columns. A title may hold a field's name too, so width breaks a tie."""
    first = _first_numeric(rows)
    ranks = {}
    for index, row in enumerate(rows[: SAMPLE if first is None else first]):
        names = sum(any(is_title_of(cell, each) for each in columns[:SAMPLE]) for cell in row.cells)
        if names and (row.is_text or names > 1):
            ranks[index] = names, not row.is_comment, len(row.cells)
    return max(ranks, key=ranks.__getitem__, default=None)


def _last_text_row(rows: list[Row]) -> int:
    """Above the numbers, or -1."""
    first = _first_numeric(rows)
    if first is None:  # Every row has a label, or there are no numbers.
        first = next((index for index, row in enumerate(rows) if row.cells and not row.is_text), len(rows))
    texts = [index for index in range(first) if rows[index].is_text]
    return max((index for index in texts if not rows[index].is_comment), default=max(texts, default=-1))


def _is_title(row: Row, width: int, separator: str | None) -> bool:
    """Whether a row of text that names no field is anything but a header for `width` columns."""
    if row.is_comment:
        return True
    return len(row.cells) != width > 0 and (len(row.cells) == 1 or separator == SPACES)
