"""Splitting text into rows and cells, whatever separates them."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from metalwgsl.cli.failures import InputError
from metalwgsl.cli.formats.table_numbers import is_number, resembles_number

SPACES = " "
# A file with semicolons may hold commas in its numbers, but not the reverse.
SEPARATORS_FIRST_TO_LAST = ("\t", ";", "|", ",", SPACES)
SAMPLE_LINES = 200
MISSING_CELL = '""'  # How pandas and the csv module tell a missing number in one column from an empty row

_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[ \t]*(?=\n)', re.IGNORECASE)
# A spreadsheet's errors, such as #DIV/0! and #N/A, also open with a hash.
_COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A|###+(?:[,;\t]|$))+|//)\s*")


class Row(NamedTuple):
    number: int  # from 1, as an editor or a spreadsheet counts
    cells: list[str]  # stripped, and without empty ones at the end
    is_comment: bool = False

    @property
    def is_missing(self) -> bool:
        return self.cells == [""]

    @property
    def is_text(self) -> bool:
        """Whether it could be a title or a header: no cell is a number, or looks like a failed one."""
        return self.is_comment or not (self.is_missing or any(map(resembles_number, self.cells)))

    @property
    def is_numeric(self) -> bool:
        return not (self.is_comment or self.is_missing) and all(map(is_number, filter(None, self.cells)))


def find_separator(text: str) -> str:
    if declared := _DECLARED_SEPARATOR.match(text):
        return declared[1]
    lines = (line for line in io.StringIO(text) if line.strip() and not _COMMENT.match(line))
    sample = [line.strip(" \n") for line in itertools.islice(lines, SAMPLE_LINES)]
    scores = {separator: _score(sample, separator) for separator in SEPARATORS_FIRST_TO_LAST}
    best = max(scores.values())
    return next((separator for separator, score in scores.items() if score > best / 2), ",")


def split_rows(text: str, separator: str | None, origin: str) -> list[Row]:
    """The rows that are not empty. With no separator, each line is one cell."""
    lines = text.split("\n")
    if _DECLARED_SEPARATOR.match(text):
        lines[0] = ""
    comments = {}
    if "#" in text or "//" in text:
        for index, line in enumerate(lines):
            if mark := _COMMENT.match(line):
                comments[index + 1], lines[index] = line[mark.end() :], ""
    rows = []
    try:
        for number, cells in _records(lines, separator):
            if number in comments:
                # numpy.savetxt writes its header as a comment.
                cells = next(_records([comments[number].replace('"', "")], separator))[1]
            while cells and not cells[-1]:
                cells.pop()
            if not cells and lines[number - 1].strip() == MISSING_CELL:
                cells = [""]
            if cells:
                rows.append(Row(number, cells, number in comments))
    except csv.Error as error:
        after = rows[-1].number if rows else 0
        raise InputError(f"{origin}, row {after + 1}: {error}. Is a quotation mark left open?") from None
    return rows


def _records(lines: Iterable[str], separator: str | None) -> Iterator[tuple[int, list[str]]]:
    """Each record with the number of its first line. A quoted cell may span several."""
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator or "\0", skipinitialspace=True)
    start = 1
    for cells in reader:
        yield start, [cell.strip() for cell in cells]
        start = reader.line_num + 1


def _score(lines: list[str], separator: str) -> int:
    """How many lines it splits into cells, of which one at least is a number."""
    try:
        return sum(len(cells) > 1 and any(map(is_number, cells)) for _, cells in _records(lines, separator))
    except csv.Error:
        return 0
