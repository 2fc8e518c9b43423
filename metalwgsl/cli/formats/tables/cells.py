"""The numbers in a table's body, by the positions of their columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from metalwgsl.cli.console import counted
from metalwgsl.cli.failures import InputError
from metalwgsl.cli.formats.tables.bulk import Bulk, IrregularError, check_exact
from metalwgsl.cli.formats.tables.numbers import NumberReader, is_number
from metalwgsl.cli.formats.tables.rows import Row
from metalwgsl.cli.formats.tables.sections import Sections
from metalwgsl.cli.lookup import folded
from metalwgsl.cli.numbers import exactly
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field

TOTAL_WORDS = ("total", "totals", "subtotal", "grandtotal", "sum", "summe", "gesamt")


class Cells:
    def __init__(
        self,
        origin: str,
        sections: Sections,
        bulk: Bulk | None,
        separator: str | None,
        decimal: str | None,
        missing_as_nan: bool,
    ) -> None:
        self.origin, self.header, self.body, self._bulk = origin, sections.header, sections.body, bulk
        self._reader = NumberReader([row.cells for row in self.body], separator, decimal, missing_as_nan)
        self._middle: dict[int, HostArray] = {}
        self.length = len(self.body) + (bulk.before.lines - 1 if bulk else 0)
        if self.header is not None:
            self.width = len(self.header.cells)
        else:  # What most rows have, counting the empty last cells that another row fills
            widest = max(len(row.cells) for row in self.body) or 1
            self.width = Counter(min(row.written, widest) for row in self.body).most_common(1)[0][0]

    def holds_numbers(self, position: int) -> bool:
        found = any(is_number(cell) for row in self.body for cell in row.cells[position : position + 1])
        if (
            self._bulk
            and not found
            and any(len(row.cells) <= position or not row.cells[position] for row in self.body)
        ):
            raise IrregularError  # A sparse column may have all its numbers in the middle.
        return found

    def select(self, positions: Collection[int]) -> None:
        """Say which columns will be read. Refuses rows that would be misread."""
        has_labels = len(positions) < self.width
        for row in self.body:
            count = len(row.cells)
            if count > self.width or (self.header is None and count and row.written < self.width):
                whose = "the other rows have" if self.header is None else "the header has"
                raise InputError(
                    f"{self.at(row)}: it has {counted(count, 'cell')}, but {whose} {self.width}."
                )
            if has_labels and any(cell[:1].isalpha() and folded(cell) in TOTAL_WORDS for cell in row.cells):
                raise InputError(
                    f"{self.at(row)}: this looks like a total, and not like data. Remove the row."
                )
        if self._bulk:
            if self._bulk.before not in self.body or self._may_hide_other_rows(self._bulk, has_labels):
                raise IrregularError
            self._middle = self._bulk.numbers(positions, self.width, self._reader)

    def _may_hide_other_rows(self, bulk: Bulk, has_labels: bool) -> bool:
        """Whether a total, or the header of a joined file, might pass for data there."""
        header = self.header.cells if self.header else []
        if any(map(is_number, header)) and (bulk.separator or "").join(header) in bulk.text:
            return True
        text = bulk.text.lower() if has_labels else ""
        return any(word in text and re.search(rf"\b{word}\b", text) for word in TOTAL_WORDS)

    def block(self, positions: list[int], leaf: Field) -> HostArray:
        rows, width = self.body, len(positions)
        cells = [row.cells[at] if at < len(row.cells) else "" for row in rows for at in positions]
        numbers = self._reader.read(
            cells, leaf.dtype, lambda index: self.at(rows[index // width], positions[index % width])
        ).reshape(len(rows), width)
        if not self._bulk:
            return numbers
        middle = check_exact(np.stack([self._middle[at] for at in positions], axis=1), leaf.dtype)
        above = rows.index(self._bulk.before) + 1
        return np.concatenate([numbers[:above], exactly(middle, leaf.dtype, str), numbers[above:]])

    def at(self, row: Row, position: int | None = None) -> str:
        if position is None:
            return f"{self.origin}, row {row.number}"
        title = f" ({self.header.cells[position]:.40})" if self.header is not None else ""
        return f"{self.origin}, row {row.number}, column {position + 1}{title}"
