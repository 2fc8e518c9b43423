"""Splitting text into rows and cells. The csv module finds the separator."""

from __future__ import annotations

import contextlib
import csv
import itertools
import re
from typing import NamedTuple

from metalwgsl.cli.failures import InputError
from metalwgsl.cli.formats.tables.numbers import is_number, resembles_number

SPACES = " "
NO_SEPARATOR = "\0"  # Each line is one cell.
# A file with semicolons may hold commas in its numbers, but not the reverse.
SEPARATORS_FIRST_TO_LAST = "\t;|, "
SAMPLE = 50  # This many rows, and cells of a row, tell what a table is like.
SAMPLE_CHARACTERS = 1000  # The sniffer's time grows with the square of this.
# A spreadsheet's errors, such as #DIV/0! and #N/A, also open with a hash.
COMMENT = re.compile(r"^[ \t]*(#(?![A-Z/0]+[!?]|N/A|###+(?:[,;\t]|$))+|//)[ \t]*", re.MULTILINE)

_DECLARED_SEPARATOR = re.compile(r'\A"?sep=([^"\n])"?[ \t]*(?=\n)', re.IGNORECASE)


class Row(NamedTuple):
    number: int  # from 1, as an editor or a spreadsheet counts
    cells: list[str]  # stripped, and without empty ones at the end
    written: int  # how many cells it has with those: none, for a blank line
    is_comment: bool

    @property
    def is_text(self) -> bool:
        """Whether it could be a title or a header: no cell is a number, or looks like a failed one."""
        return self.is_comment or (bool(self.cells) and not any(map(resembles_number, self.cells)))

    @property
    def is_numeric(self) -> bool:
        return not self.is_comment and all(map(is_number, filter(None, self.cells[:SAMPLE])))


def find_separator(text: str) -> str:
    if declared := _DECLARED_SEPARATOR.match(text):
        return declared[1]
    lines = (line[0].strip(" ") for line in re.finditer(r"\S.*", text) if not COMMENT.match(line[0]))
    sample = list(itertools.islice(lines, SAMPLE))
    # A title or a ragged row makes the sniffer give up on the whole, so then each row of data has a vote.
    votes = _sniffed(["\n".join(sample)], SEPARATORS_FIRST_TO_LAST.rstrip(SPACES))
    votes = votes or _sniffed([line for line in sample if re.search(r"\d", line)], SEPARATORS_FIRST_TO_LAST)
    return max(SEPARATORS_FIRST_TO_LAST, key=votes.count) if votes else ","


def _sniffed(samples: list[str], separators: str) -> list[str]:
    sniffer, found = csv.Sniffer(), []
    sniffer.preferred = list(separators)
    for sample in samples:
        with contextlib.suppress(csv.Error):
            found.append(sniffer.sniff(sample[:SAMPLE_CHARACTERS], separators).delimiter)
    return found


def split_rows(text: str, separator: str, origin: str) -> list[Row]:
    lines, comments = _DECLARED_SEPARATOR.sub("", text).split("\n"), set()
    for index, line in enumerate(lines if COMMENT.search(text) else ()):
        if mark := COMMENT.match(line):
            comments.add(index)
            lines[index] = line[mark.end() :].replace('"', "")  # numpy.savetxt's header is a comment.
    if separator == SPACES:
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, index = [], 0
    try:
        for record in reader:
            cells = list(map(str.strip, record))
            while cells and not cells[-1]:
                cells.pop()
            written = len(record) if len(record) > 1 or lines[index].strip() else 0
            rows.append(Row(index + 1, cells, written, index in comments))
            index = reader.line_num
    except csv.Error as error:
        raise InputError(f"{origin}, row {index + 1}: {error}. Is a quotation mark left open?") from None
    return rows
