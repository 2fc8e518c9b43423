"""Numbers as spreadsheets write them: with either decimal mark, and with grouped digits."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from metalwgsl.cli.failures import InputError
from metalwgsl.cli.numbers import Number, exactly, parse_number
from metalwgsl.host.conversion import HostArray

OTHER_MARK = {".": ",", ",": "."}
MISSING_WORDS = ("na", "n/a", "#n/a", "null", "none", "nil", "-", "--", "?")

_GROUPS = r"[+-]?[1-9][0-9]{{0,2}}(?:[{mark} '\u2019\u00a0\u202f\u2009][0-9]{{3}})+(?:{decimal}[0-9]*)?"
_GROUPED = {
    decimal: re.compile(_GROUPS.format(mark=mark, decimal=re.escape(decimal)))
    for decimal, mark in OTHER_MARK.items()
}
_EXCEL_TEXT = re.compile(r'="(.*)"|\'(.*)')
_ACCOUNTING_NEGATIVE = re.compile(r"\(([0-9].*)\)|([0-9].*)-")
# East Asian keyboards type ASCII's characters at full width.
_AS_ASCII = {0xFEE0 + code: code for code in range(ord("!"), ord("~"))} | {ord("\N{MINUS SIGN}"): ord("-")}
_NUMBER_OPENING = re.compile(r"[^\w]{0,3}[0-9]|#[A-Z/0]+[!?]|###")
_WORD = re.compile(r"[^\W\d_]{4}")
_PLAIN_NUMBERS = re.compile(r"[-+0-9.,eE\n]*")


def read_with(cell: str, decimal: str) -> Number | None:
    """The cell's value if `decimal` is the decimal mark."""
    if wrapped := _EXCEL_TEXT.fullmatch(cell):
        cell = wrapped[1] or wrapped[2] or ""
    cell = cell.translate(_AS_ASCII)
    if negative := _ACCOUNTING_NEGATIVE.fullmatch(cell):
        cell = f"-{negative[1] or negative[2]}"
    if _GROUPED[decimal].fullmatch(cell):
        cell = re.sub(rf"[^-0-9{decimal}]", "", cell)
    return None if OTHER_MARK[decimal] in cell else parse_number(cell.replace(",", "."))


def is_number(cell: str) -> bool:
    return read_with(cell, ".") is not None or read_with(cell, ",") is not None


def resembles_number(cell: str) -> bool:
    """Whether it is a number, a damaged one, or a mark for a missing one. "2024 results" is none."""
    if is_number(cell) or cell.casefold() in MISSING_WORDS:
        return True
    return _NUMBER_OPENING.match(cell) is not None and (cell.startswith("#") or not _WORD.search(cell))


class NumberReader:
    """Reads the cells of one file. A cell such as 1,234 takes its meaning from the others."""

    def __init__(
        self, cells: Callable[[], Iterable[str]], separator: str | None, decimal: str | None
    ) -> None:
        self._cells, self._separator, self._decimal = cells, separator, decimal

    def read(self, cells: list[str], dtype: np.dtype[Any], place: Callable[[int], str]) -> HostArray:
        numbers = self._plain(cells, dtype)
        if numbers is None:
            return exactly(
                [self._value(cell, index, place) for index, cell in enumerate(cells)], dtype, place
            )
        return exactly(numbers, dtype, place)

    def _plain(self, cells: list[str], dtype: np.dtype[Any]) -> HostArray | None:
        """The quick way, for cells that a program wrote."""
        text = "\n".join(cells)
        marks = [mark for mark in OTHER_MARK if mark in text]
        if not _PLAIN_NUMBERS.fullmatch(text) or any(self._mark_for(mark) != mark for mark in marks):
            return None
        if "," in marks:
            cells = [cell.replace(",", ".") for cell in cells]
        try:
            numbers = np.array(cells, np.float64 if dtype.kind == "f" else np.int64)
        except (ValueError, OverflowError):
            return None
        return numbers if np.isfinite(numbers).all() else None

    def _value(self, cell: str, index: int, place: Callable[[int], str]) -> Number:
        readings = {mark: value for mark in OTHER_MARK if (value := read_with(cell, mark)) is not None}
        if self._decimal is not None:
            readings = {mark: value for mark, value in readings.items() if mark == self._decimal}
        if not readings:
            problem = f"`{cell:.40}` is not a number." if cell else "the cell is empty."
            raise InputError(f"{place(index)}: {problem} Write a plain number, or nan for a missing float.")
        if len(readings) == 1 or not ("." in cell or "," in cell):
            return next(iter(readings.values()))
        mark = self._mark_for("." if "." in cell else ",")
        if mark is None:
            raise InputError(
                f"{place(index)}: `{cell}` is ambiguous: it could be {readings['.']} or {readings[',']}. "
                "Add --decimal point or --decimal comma."
            )
        return readings[mark]

    def _mark_for(self, written: str) -> str | None:
        """The decimal mark to assume for a cell that holds `written` and can be read either way."""
        if self._decimal is not None:
            return self._decimal
        if self._proven_marks:
            return next(iter(self._proven_marks)) if len(self._proven_marks) == 1 else None
        # Semicolons separate cells where the comma is the decimal mark.
        usual = "," if self._separator == ";" else "."
        return usual if written == usual else None

    @cached_property
    def _proven_marks(self) -> set[str]:
        """The decimal marks of the cells that can be read in only one way."""
        marked = [cell for cell in self._cells() if "." in cell or "," in cell]
        proven = set()
        for mark, other in OTHER_MARK.items():
            # Only a cell with this mark, or with the other one twice, can prove it.
            suspects = (cell for cell in marked if mark in cell or cell.count(other) > 1)
            if any(read_with(cell, mark) is not None and read_with(cell, other) is None for cell in suspects):
                proven.add(mark)
        return proven
