"""Telling a table's header and body from the titles and footnotes around them."""

from __future__ import annotations

import itertools
import re

from metalwgsl.cli.failures import InputError
from metalwgsl.cli.fitting import listed
from metalwgsl.cli.formats.tables.columns import Column, is_title_of
from metalwgsl.cli.formats.tables.numbers import resembles_number
from metalwgsl.cli.formats.tables.rows import SAMPLE, SPACES, Row

_YEAR = re.compile(r"(1[89]|2[01])\d\d(?![\d.,])")


def find_header(
    rows: list[Row], columns: list[Column], separator: str, has_header: bool | None, origin: str
) -> tuple[Row | None, int]:
    """Also the index at which the data starts. `columns` are those that the header may name."""
    filled = [row for row in rows if row.cells]
    above = list(itertools.takewhile(lambda row: not row.is_numeric, filled[:SAMPLE]))
    # A title may hold a field's name too, so the row with most names wins, and then the widest.
    ranks = [(_count_names(row, columns), not row.is_comment, len(row.cells)) for row in above]
    if ranks and max(ranks)[0]:
        header = above[ranks.index(max(ranks))]
        return header, rows.index(header) + 1
    if len(above) == len(filled[:SAMPLE]):  # Every row has a label.
        above = list(itertools.takewhile(lambda row: row.is_text, filled))
    texts = [row for row in above if row.is_text]
    last = max(texts, key=lambda row: (not row.is_comment, row.number), default=None)
    start = rows.index(last) + 1 if last else 0
    data = list(itertools.islice((row for row in rows[start:] if row.cells and not row.is_comment), SAMPLE))
    width = max((len(row.cells) for row in data), default=0)
    has_columns = last and (width in (0, len(last.cells)) or (len(last.cells) > 1 and separator != SPACES))
    if last and has_columns and not last.is_comment:
        return last, start
    if data and (_heads_years(data, origin) if has_header is None else has_header):
        return data[0], rows.index(data[0]) + 1
    return None, start


def find_body(rows: list[Row], header: Row | None, as_nan: bool) -> tuple[list[Row], list[Row], list[Row]]:
    """The data among the rows under `header`, the empty rows that it leaves out, and the footnotes."""
    repeated = header and header.cells  # Files that were joined have it again.
    rows = [row for row in rows if not row.is_comment and row.cells != repeated]
    filled, footnotes = [row for row in rows if row.cells], list[Row]()
    is_wide = any(len(row.cells) > 1 for row in filled)
    while is_wide and len(filled[-1].cells) == 1 and filled[-1].is_text:
        footnotes.insert(0, filled.pop())
    while rows and (not rows[-1].written or (footnotes and rows[-1].number >= footnotes[0].number)):
        rows.pop()
    # A spreadsheet saves an empty cell of a lone column as a blank line, and pandas as "".
    rows = list(itertools.dropwhile(lambda row: not (header or row.written), rows))
    rows = [row for row in rows if row.written] if is_wide else rows
    if as_nan:
        return rows, [], footnotes
    gaps = [row for row in rows if not row.cells and filled and row.number < filled[-1].number]
    return [row for row in rows if row.cells or (row.written == 1 and not is_wide)], gaps, footnotes


def _count_names(row: Row, columns: list[Column]) -> int:
    """One name in a row with numbers is a label."""
    count = sum(any(is_title_of(cell, each) for each in columns[:SAMPLE]) for cell in row.cells)
    return count if count > 1 or row.is_text else 0


def _heads_years(rows: list[Row], origin: str) -> bool:
    """Whether the first row's only numbers are years, with other numbers under them."""
    first = rows[0]
    places = [at for at, cell in enumerate(first.cells[:SAMPLE]) if resembles_number(cell)]
    are_years = [all(_YEAR.match("".join(row.cells[at : at + 1])) for at in places) for row in rows[:2]]
    if are_years != [True, False]:
        return False
    if not first.is_numeric or not first.cells[0]:
        return True
    if len(places) > 1 and first.cells == sorted(set(first.cells)):
        raise InputError(
            f"{origin}, row {first.number}: {listed(first.cells, 3)} is ambiguous: it could be years that "
            "head the columns, or data. Add --header or --no-header."
        )
    return False
