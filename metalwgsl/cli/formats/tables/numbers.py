"""Numbers as spreadsheets write them: with either decimal mark, and with grouped digits."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from metalwgsl.cli.failures import InputError
from metalwgsl.cli.numbers import MISSING_ADVICE, Number, exactly, parse_number
from metalwgsl.host.conversion import HostArray

OTHER_MARK = {".": ",", ",": "."}
MISSING_WORDS = ("", "na", "<na>", "n/a", "#n/a", "null", "none", "nil", "-", "--", "?")

_GROUPS = r"[+-]?[1-9][0-9]{{0,2}}(?:[{mark} '\u2019\u00a0\u202f\u2009][0-9]{{3}})+(?:{decimal}[0-9]*)?"
_GROUPED = {
    decimal: re.compile(_GROUPS.format(mark=mark, decimal=re.escape(decimal)))
    for decimal, mark in OTHER_MARK.items()
}
_ACCOUNTING_NEGATIVE = re.compile(r"\(([0-9].*)\)|([0-9].*)-")
_NUMBER_OPENING = re.compile(r"[^\w]{0,3}\d|#[A-Z/0]+[!?]|###")
_WORD = re.compile(r"[^\W\d_]{4}")
_PLAIN_NUMBERS = re.compile(r"[-+0-9.,eEna\n]*")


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


class NumberReader:
    """Reads the cells of one file. A cell such as 1,234 takes its meaning from the others."""

    def __init__(
        self, rows: list[list[str]], separator: str | None, decimal: str | None, missing_as_nan: bool
    ) -> None:
        self._rows, self._decimal, self._missing_as_nan = rows, decimal, missing_as_nan
        # Semicolons separate cells where the comma is the decimal mark.
        self._usual = "," if separator == ";" else "."
        self._is_proven = cache(self._find_proof)

    def read(self, cells: list[str], dtype: np.dtype[Any], place: Callable[[int], str]) -> HostArray:
        if self._missing_as_nan:
            cells = ["nan" if cell.casefold() in MISSING_WORDS else cell for cell in cells]
        numbers = self._plain(cells, dtype)
        if numbers is None:
            return exactly(
                [self._value(cell, index, place) for index, cell in enumerate(cells)], dtype, place
            )
        return exactly(numbers, dtype, place)

    def mark_for(self, written: str) -> str | None:
        """The decimal mark to assume for a cell that holds `written` and can be read either way."""
        if self._decimal is not None:
            return self._decimal
        if self._is_proven(OTHER_MARK[written]):
            return None if self._is_proven(written) else OTHER_MARK[written]
        return written if written == self._usual or self._is_proven(written) else None

    def _plain(self, cells: list[str], dtype: np.dtype[Any]) -> HostArray | None:
        """The quick way, for cells that a program wrote."""
        text = "\n".join(cells)
        marks = [mark for mark in OTHER_MARK if mark in text]
        if not _PLAIN_NUMBERS.fullmatch(text) or any(self.mark_for(mark) != mark for mark in marks):
            return None
        if "," in marks:
            cells = [cell.replace(",", ".") for cell in cells]
        try:
            numbers = np.array(cells, np.float64 if dtype.kind == "f" else np.int64)
        except (ValueError, OverflowError):
            return None
        return None if np.isinf(numbers).any() else numbers

    def _value(self, cell: str, index: int, place: Callable[[int], str]) -> Number:
        readings = {mark: value for mark in OTHER_MARK if (value := read_with(cell, mark)) is not None}
        if self._decimal is not None:
            readings = {mark: value for mark, value in readings.items() if mark == self._decimal}
        if not readings:
            problem = f"`{cell:.40}` is not a number." if cell else "the cell is empty."
            raise InputError(f"{place(index)}: {problem} {_advice_for(cell)}")
        if len(readings) == 1 or not ("." in cell or "," in cell):
            return next(iter(readings.values()))
        mark = self.mark_for("." if "." in cell else ",")
        if mark is None:
            raise InputError(
                f"{place(index)}: `{cell}` is ambiguous: it could be {readings['.']} or {readings[',']}. "
                "Add --decimal point or --decimal comma."
            )
        return readings[mark]

    def _find_proof(self, mark: str) -> bool:
        """Whether a cell can be read with this decimal mark alone: it has it, or has the other one twice."""
        other = OTHER_MARK[mark]
        suspects = (cell for row in self._rows for cell in row if mark in cell or cell.count(other) > 1)
        return any(read_with(cell, mark) is not None and read_with(cell, other) is None for cell in suspects)


def _advice_for(cell: str) -> str:
    if cell.casefold() in MISSING_WORDS:
        return MISSING_ADVICE
    if "\N{REPLACEMENT CHARACTER}" in cell:
        return "It holds a character that is not UTF-8: save the file as UTF-8."
    return "Write a plain number. If this row is a header, add --header."
