"""Numbers as spreadsheets write them: with either decimal mark, and with grouped digits."""

from __future__ import annotations

import re
from typing import NamedTuple

from metalwgsl.cli.numbers import MISSING_ADVICE, Number, parse_number

OTHER_MARK = {".": ",", ",": "."}
MISSING_WORDS = {"", "na", "<na>", "n/a", "#n/a", "null", "none", "nil", "-", "--", "?"}
CHOOSE_A_MARK = "Add --decimal point or --decimal comma."

_FLAGS: dict[str | None, str] = {"point": ".", "comma": ","}
_GROUPS = r"[+-]?[1-9][0-9]{{0,2}}(?:[{1} '\u2019\u00a0\u202f\u2009][0-9]{{3}})+(?:[{0}][0-9]*)?"
_GROUPED = {decimal: re.compile(_GROUPS.format(decimal, other)) for decimal, other in OTHER_MARK.items()}
_ACCOUNTING_NEGATIVE = re.compile(r"\(([0-9].*)\)|([0-9].*)-")
_NUMBER_OPENING = re.compile(r"[^\w]{0,3}\d|#[A-Z/0]+[!?]|###")
_WORD = re.compile(r"[^\W\d_]{4}")


def read_with(cell: str, decimal: str) -> Number | None:
    """The cell's value if `decimal` is the decimal mark."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if negative := _ACCOUNTING_NEGATIVE.fullmatch(cell):
        cell = f"-{negative[1] or negative[2]}"
    if _GROUPED[decimal].fullmatch(cell):
        cell = re.sub(rf"[^-0-9{decimal}]", "", cell)
    return None if OTHER_MARK[decimal] in cell else parse_number(cell.replace(",", "."))


def is_number(cell: str) -> bool:
    return read_with(cell, ".") is not None or read_with(cell, ",") is not None


def resembles_number(cell: str) -> bool:
    """Whether it is a number, a damaged one, or a mark for a missing one. "2024 results" is none."""
    if cell and (is_number(cell) or cell.casefold() in MISSING_WORDS):
        return True
    return _NUMBER_OPENING.match(cell) is not None and (cell.startswith("#") or not _WORD.search(cell))


class Notation(NamedTuple):
    """How one file writes its numbers."""

    marks: str  # the decimal marks that a cell may have
    plain: str  # the one that is decimal in a cell such as 1,234. Empty if that is in doubt.

    @classmethod
    def of(cls, cells: list[str], separator: str, flag: str | None) -> Notation:
        """A cell such as 1,5 tells the mark. With no such cell, semicolons suggest a comma."""
        proven = _FLAGS.get(flag) or "".join(mark for mark in OTHER_MARK if _is_proven(mark, cells))
        if not proven:
            return cls(".,", "," if separator == ";" else ".")
        return cls(proven, proven if len(proven) == 1 else "")

    def for_numpy(self, text: str, separator: str) -> str:
        """`text` with decimal points. Any other mark in a number is spoilt, so that NumPy refuses it."""
        for mark in ".,".replace(separator, ""):
            text = text.replace(mark, "." if mark == self.plain else "?")
        return text

    def read(self, cell: str) -> Number:
        """Raises ValueError."""
        readings = {mark: value for mark in self.marks if (value := read_with(cell, mark)) is not None}
        if not readings:
            problem = f"`{cell:.40}` is not a number." if cell else "the cell is empty."
            raise ValueError(f"{problem} {_advice_for(cell)}")
        if len(readings) == 1 or not ("." in cell or "," in cell):
            return readings.popitem()[1]
        if self.plain and self.plain in cell:
            return readings[self.plain]
        raise ValueError(
            f"`{cell}` is ambiguous: it could be {readings['.']} or {readings[',']}. {CHOOSE_A_MARK}"
        )


def _is_proven(mark: str, cells: list[str]) -> bool:
    """Whether some cell is a number with this decimal mark alone."""
    other = OTHER_MARK[mark]
    suspects = (cell for cell in cells if mark in cell or cell.count(other) > 1)
    return any(read_with(cell, mark) is not None and read_with(cell, other) is None for cell in suspects)


def _advice_for(cell: str) -> str:
    if cell.casefold() in MISSING_WORDS:
        return MISSING_ADVICE
    if "\N{REPLACEMENT CHARACTER}" in cell:
        return "It holds a character that is not UTF-8: save the file as UTF-8."
    return "Write a plain number. If this row is a header, add --header."
