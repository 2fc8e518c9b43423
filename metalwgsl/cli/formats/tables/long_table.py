"""A long table of plain numbers. Its first rows tell its layout, and NumPy reads it at once."""

from __future__ import annotations

import io
import re

import numpy as np

from metalwgsl.cli.formats.tables.columns import Column
from metalwgsl.cli.formats.tables.numbers import MISSING_WORDS, is_number
from metalwgsl.cli.formats.tables.rows import COMMENT, SAMPLE, SPACES, split_rows
from metalwgsl.cli.formats.tables.sections import find_body
from metalwgsl.cli.formats.tables.table import TOTAL_WORDS, Places, Table
from metalwgsl.cli.numbers import exactly
from metalwgsl.cli.options import LaunchFlags
from metalwgsl.host.fields import LeafArrays

EXACT_INTEGERS = 1 << 53
_OPENING = re.compile(r"(?s:.{8000})(?:.*\n){4}")  # It has the titles, the header and some rows.


def opening_of(text: str) -> str:
    return opening[0] if (opening := _OPENING.match(text)) else text


class LongTable(Table):
    """It raises ValueError wherever `Table` might read the text otherwise."""

    def __init__(
        self, origin: str, text: str, separator: str, columns: list[Column], flags: LaunchFlags
    ) -> None:
        super().__init__(origin, opening_of(text), separator, columns, flags)
        if len(self.body) < 2 or any(row.cells and row.written < self.width for row in self.body):
            raise ValueError
        rest, *ending = text.rsplit("\n", SAMPLE)
        _, _, footnotes = find_body(split_rows("\n".join(ending), separator, origin), self.header, False)
        if footnotes:
            text, above = "\n".join([rest, *ending[: footnotes[0].number - 1]]), rest.count("\n") + 1
            self.footnotes = [row._replace(number=above + row.number) for row in footnotes]
        self._text = text.split("\n", self.body[0].number - 1)[-1].rstrip("\n")

    def read(self, places: Places) -> LeafArrays:
        self.check_rows(places)
        wanted, written = set[int]().union(*places.values()), max(row.written for row in self.body)
        if self._may_hide_other_rows(self.has_labels(places)):
            raise ValueError
        for at in range(self.width):  # A sparse column may have all its numbers further down.
            if all("".join(row.cells[at : at + 1]).casefold() in MISSING_WORDS for row in self.body):
                raise ValueError
        text = self._with_nans() if self._flags.missing_as_nan else self._text
        table = np.loadtxt(
            io.StringIO(self.notation.for_numpy(text, self.separator)),
            [(str(at), "f8" if at in wanted else "U1") for at in range(written)],
            comments=None,
            delimiter=None if self.separator == SPACES else self.separator,
            quotechar='"',
            ndmin=1,
        )
        has_extras = any((table[str(at)] != "").any() for at in range(self.width, written))
        if has_extras or len(table) != self._text.count("\n") + 1:
            raise ValueError
        blocks = {leaf: np.stack([table[str(at)] for at in own], axis=1) for leaf, own in places.items()}
        for leaf, block in blocks.items():  # NumPy takes 1e999 for infinity, and rounds long integers.
            if (abs(block) >= (np.inf if leaf.dtype.kind == "f" else EXACT_INTEGERS)).any():
                raise ValueError
        return {leaf: exactly(block, leaf.dtype, str) for leaf, block in blocks.items()}

    def _with_nans(self) -> str:
        words = "|".join(re.escape(word) for word in MISSING_WORDS if word or self.separator != SPACES)
        text, ends = f"\n{self._text.lower()}\n", self.separator + "\n"
        for before in ends:  # A pattern that opens with one character is searched for fastest.
            missing = rf"{re.escape(before)}(?!-?[0-9])(?:{words})(?=[{re.escape(ends)}])"
            text = re.sub(missing, before + "nan", text)
        return text[1:-1]

    def _may_hide_other_rows(self, has_labels: bool) -> bool:
        """Whether a comment, a total, or the header of a joined file might pass for data."""
        text, header = self._text, self.header.cells if self.header else []
        if any(map(is_number, header)) and self.separator.join(header) in text:
            return True
        text = text.lower() if has_labels else ""  # With no labels, NumPy refuses any word.
        totals = (re.search(rf"\b{word}\b", text) for word in TOTAL_WORDS if word in text)
        return any(totals) or (("#" in text or "//" in text) and COMMENT.search(text) is not None)
