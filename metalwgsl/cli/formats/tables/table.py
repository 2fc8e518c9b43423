"""A table's header and body, and the numbers in its columns."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from metalwgsl.cli.console import counted
from metalwgsl.cli.failures import InputError
from metalwgsl.cli.fitting import listed
from metalwgsl.cli.formats.tables.columns import Column
from metalwgsl.cli.formats.tables.numbers import CHOOSE_A_MARK, MISSING_WORDS, Notation, read_with
from metalwgsl.cli.formats.tables.rows import SPACES, Row, split_rows
from metalwgsl.cli.formats.tables.sections import find_body, find_header
from metalwgsl.cli.lookup import folded
from metalwgsl.cli.numbers import Number, exactly
from metalwgsl.cli.options import LaunchFlags
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field, LeafArrays

TOTAL_WORDS = ("total", "totals", "subtotal", "grandtotal", "sum", "summe", "gesamt")

Places = dict[Field, list[int]]  # the positions of each field's columns

_PLAIN_NUMBERS = re.compile(r"[-+0-9.eEna\0]*")


class Table:
    def __init__(
        self, origin: str, text: str, separator: str, columns: list[Column], flags: LaunchFlags
    ) -> None:
        """`columns` are those that the header may name."""
        self.origin, self.separator, self._flags = origin, separator, flags
        rows = split_rows(text, separator, origin)
        self.header, start = find_header(rows, columns, separator, flags.header, origin)
        self.titles = [row for row in rows[:start] if row.cells and not row.is_comment and row != self.header]
        self.body, self.gaps, self.footnotes = find_body(rows[start:], self.header, flags.missing_as_nan)
        cells = [cell for row in self.body for cell in row.cells]
        self.notation = Notation.of(cells, separator, flags.decimal)
        # With no header it is what most rows have, counting the empty last cells that another row fills.
        widest = max((len(row.cells) for row in self.body), default=0)
        usual = Counter(min(row.written, widest) for row in self.body if row.cells).most_common(1)
        self.width = len(self.header.cells) if self.header else usual[0][0] if usual else 1

    def is_one_column(self, takes_floats: bool) -> bool:
        """Whether rows such as `1,5` or `1 000` are one number each. Raises if the file does not tell."""
        separator, split = self.separator, [row for row in self.body if len(row.cells) > 1]
        if separator not in (",", SPACES) or not split or (self.header and self.width > 1):
            return False
        lines = [
            separator.join(row.cells) for row in self.body if row.cells[1:] or (row.cells and row.is_numeric)
        ]
        marks = {mark for mark in ".," if all(read_with(line, mark) is not None for line in lines)}
        heading = self.header or next(reversed(self.titles), None)
        has_heading = heading is not None and " ".join(heading.cells).isidentifier()
        is_ragged = any(len(row.cells) == 1 for row in self.body[:-1])
        # No program pads a number of its own with zeros, as in the 050 of 1,050.
        is_padded = any(cell.startswith("0") for row in split for cell in row.cells[1:])
        has_groups = bool(marks - {separator}) and (has_heading or is_ragged or is_padded)
        if (flag := self._flags.decimal) is not None:
            return separator in marks if (flag, separator) == ("comma", ",") else has_groups
        if marks == {separator} and (has_heading or (takes_floats and is_ragged)):
            return True
        if has_groups or (separator in marks and takes_floats and len(self.body) > 1):
            raise InputError(
                f"{self.at(split[0])}: `{separator.join(split[0].cells)}` is ambiguous: it could be one "
                f"number or several. {CHOOSE_A_MARK} Between several, a tab leaves no doubt."
            )
        return False

    def remarks(self) -> Iterator[str]:
        """The rows that the user may have meant otherwise."""
        if texts := self.titles + self.footnotes:
            yield f"skipped the text in row {listed(str(row.number) for row in texts)}."
        if self.gaps:
            numbers = listed(str(row.number) for row in self.gaps)
            yield f"skipped the empty row {numbers}. --missing-as-nan reads it as NaN."
        if self.header is None and len(self.body) > 1:
            first, second = self.body[:2]
            if first.cells == list(map(str, range(self.width))) and "." in "".join(second.cells[:1]):
                yield f"row {first.number} is read as data. If pandas wrote it as a header, add --header."

    def read(self, places: Places) -> LeafArrays:
        """Each field's numbers, as rows and columns."""
        self.check_rows(places)
        return {leaf: self._block(leaf, positions) for leaf, positions in places.items()}

    def has_labels(self, places: Places) -> bool:
        return len(set().union(*places.values())) < self.width

    def check_rows(self, places: Places) -> None:
        """Refuse rows that would be misread."""
        has_labels = self.has_labels(places)
        for row in self.body:
            count = len(row.cells)
            if count > self.width or (self.header is None and count and row.written < self.width):
                whose = "the header has" if self.header else "the other rows have"
                raise InputError(
                    f"{self.at(row)}: it has {counted(count, 'cell')}, but {whose} {self.width}."
                )
            if has_labels and any(cell[:1].isalpha() and folded(cell) in TOTAL_WORDS for cell in row.cells):
                raise InputError(
                    f"{self.at(row)}: this looks like a total, and not like data. Remove the row."
                )

    def at(self, row: Row) -> str:
        return f"{self.origin}, row {row.number}"

    def _block(self, leaf: Field, positions: list[int]) -> HostArray:
        def place(index: int) -> str:
            row, at = self.body[index // len(positions)], positions[index % len(positions)]
            title = f" ({self.header.cells[at]:.40})" if self.header else ""
            return f"{self.at(row)}, column {at + 1}{title}"

        cells = [row.cells[at] if at < len(row.cells) else "" for row in self.body for at in positions]
        if self._flags.missing_as_nan:
            cells = ["nan" if cell.casefold() in MISSING_WORDS else cell for cell in cells]
        if _PLAIN_NUMBERS.fullmatch(text := self.notation.for_numpy("\0".join(cells), "\0")):
            with contextlib.suppress(ValueError, OverflowError):
                plain = np.array(text.split("\0"), np.float64 if leaf.dtype.kind == "f" else np.int64)
                if not np.isinf(plain).any():
                    return exactly(plain, leaf.dtype, place).reshape(-1, len(positions))
        numbers: list[Number] = []
        try:
            numbers.extend(map(self.notation.read, cells))
        except ValueError as error:
            raise InputError(f"{place(len(numbers))}: {error}") from None
        return exactly(numbers, leaf.dtype, place).reshape(-1, len(positions))
