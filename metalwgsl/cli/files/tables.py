"""Text tables: CSV, TSV, and numbers between spaces."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from metalwgsl.cli.console import counted
from metalwgsl.cli.failures import InputError
from metalwgsl.cli.files.contents import Contents, ReadContext, Reading
from metalwgsl.cli.files.table_columns import Column, columns_of, is_title_of, match_header
from metalwgsl.cli.files.table_numbers import NumberReader
from metalwgsl.cli.files.table_rows import Row, find_separator, split_rows
from metalwgsl.cli.fitting import fit, listed
from metalwgsl.cli.numbers import HostArray
from metalwgsl.cli.parts import ANY_LENGTH, Filled, Leaf, Part, folded

# A header is looked for among this many rows.
HEADER_REACH = 50
TOTAL_WORDS = ("total", "totals", "subtotal", "grandtotal", "sum", "summe", "gesamt")

_WHOLE = re.compile(r"[-+]?[0-9.]+")
_FRACTION = re.compile(r"[0-9]+([eE][-+]?[0-9]+)?")


class TableContents(Contents):
    def __init__(self, origin: str, text: str, context: ReadContext) -> None:
        super().__init__(origin)
        self._text, self._context = text, context
        self._separator: str | None = find_separator(text)
        self._arrange([])

    def names(self) -> list[str]:
        return [] if self._header is None else [cell for cell in self._header.cells if cell]

    def read(self, part: Part, key: str | None) -> Reading:
        if not part.is_table:
            raise InputError(
                f"{self.origin}: `{part.name}` is {part.type}, which is no table. Give it JSON, or fill its "
                f"fields one by one, as in --in {part.leaves[-1].name}=FILE."
            )
        columns = columns_of(part)
        self._find_header(columns)
        if self._separator == "," and len(columns) == 1 and self._commas_are_decimal(columns[0]):
            self._separator = None
            self._arrange(columns)
        if not self._body and self._header is None:
            raise InputError(f"{self.origin} is empty. For an empty array, write --in {part.name}=[].")
        self._numbers = NumberReader(self._cells, self._separator, self._context.decimal)
        named = {}
        if self._header is not None and key is None:
            named = match_header(self._header.cells, columns, self._at(self._header))
        reading = self._by_name(part, columns, named) if named else self._by_position(part, columns, key)
        if skipped := [str(row.number) for row in self._skipped if not row.is_comment]:
            self._context.notes.append(f"{self.origin}: skipped text in row {listed(skipped)}.")
        return reading

    def _arrange(self, columns: list[Column]) -> None:
        self._rows = split_rows(self._text, self._separator, self.origin)
        self._find_header(columns)

    def _find_header(self, columns: list[Column]) -> None:
        """Divide the rows into titles, a header, the body and footnotes."""
        rows = self._rows
        first = next((index for index, row in enumerate(rows[:HEADER_REACH]) if row.is_numeric), None)
        if first is None:  # Every row has a label, or there are no numbers.
            first = next((index for index, row in enumerate(rows) if not row.is_text), len(rows))
        hits = [
            sum(any(is_title_of(cell, column) for column in columns[:HEADER_REACH]) for cell in row.cells)
            for row in rows[
                : min(first + HEADER_REACH, len(rows)) if not _any_numeric(rows, first) else first
            ]
        ]
        texts = [index for index in range(first) if rows[index].is_text]
        # A title may also hold a field's name, so the widest of the best rows is the header.
        ranked = [(count, len(rows[index].cells), -index) for index, count in enumerate(hits) if count]
        start = -max(ranked)[-1] if ranked else max(texts, default=-1)
        self._body = [row for row in rows[start + 1 :] if not row.is_comment]
        self._header = rows[start] if start >= 0 else None
        self._skipped = rows[: max(start, 0)]
        width = max((len(row.cells) for row in self._body[:HEADER_REACH]), default=0)
        if self._header is not None and not ranked:
            is_title = len(self._header.cells) == 1 < width or len(self._header.cells) != width
            if is_title and (
                self._header.is_comment or len(self._header.cells) == 1 or self._separator == " "
            ):
                self._skipped, self._header = rows[: start + 1], None
        while width > 1 and len(self._body[-1].cells) == 1 and self._body[-1].is_text:
            self._skipped.append(self._body.pop())
        if self._header is not None:  # Files that were joined repeat it.
            self._body = [row for row in self._body if row.cells != self._header.cells]

    def _commas_are_decimal(self, column: Column) -> bool:
        """Whether rows such as `1,5` are one number each. Raises if the file does not tell."""
        pairs = [row for row in self._body if len(row.cells) > 1]
        could_be = all(
            len(row.cells) == 2 and _WHOLE.fullmatch(row.cells[0]) and _FRACTION.fullmatch(row.cells[1])
            for row in pairs
        )
        if not pairs or not could_be or (self._header is not None and len(self._header.cells) > 1):
            return False
        if any(
            "." in row.cells[0][:-4] + row.cells[0][-3:] and row.cells[0][-4:-3] != "." for row in self._body
        ):
            return False
        if self._context.decimal is not None:
            return self._context.decimal == ","
        above = self._header or next(iter(self._skipped[-1:]), None)
        if above is not None and not above.is_comment and above.cells[0].isidentifier():
            return True  # The header has one column.
        if len(self._body) == 1 or column.leaf.dtype.kind != "f":
            return False
        if any(len(row.cells) == 1 for row in self._body[:-1]):
            return True
        whole, fraction = pairs[0].cells
        raise InputError(
            f"{self._at(pairs[0])}: `{whole},{fraction}` is ambiguous: it could be two numbers, or one with "
            "a decimal comma. Add --decimal point for two, or --decimal comma for one."
        )

    def _by_name(self, part: Part, columns: list[Column], named: dict[Column, int]) -> Reading:
        assert self._header is not None
        header, place = self._header.cells, self._at(self._header)
        self._check_rows(part, len(header), set(named.values()))
        filled: Filled = {}
        for leaf in part.leaves:
            own = [column for column in columns if column.leaf == leaf]
            absent = [column.title for column in own if column not in named]
            if absent and len(absent) < len(own):
                raise InputError(
                    f"{place}: there is no column for {listed(absent)}. It has {listed(header)}."
                )
            if not absent:
                table = np.stack([self._column(named[column], leaf) for column in own], axis=-1)
                filled[leaf] = table.reshape(leaf.shape(len(self._body)))
        unused = [cell for index, cell in enumerate(header) if cell and index not in named.values()]
        if unused and len(part.leaves) > 1:
            self._context.notes.append(f"{self.origin}: no field of `{part.name}` takes {listed(unused)}.")
        return Reading(filled)

    def _by_position(self, part: Part, columns: list[Column], key: str | None) -> Reading:
        header = self._header
        if header is None:
            widths = Counter(len(row.cells) for row in self._body)
            width = widths.most_common(1)[0][0] if widths else len(columns)
            positions = list(range(width))
        else:
            width = len(header.cells)
            # pandas writes its index in a first column with no name.
            positions = [index for index, cell in enumerate(header.cells) if cell or index]
        if key is not None:
            chosen = [self.find(name) for name in key.split(",")]
            positions = [header.cells.index(name) for name in chosen] if header else []
        elif header is not None and (len(part.leaves) > 1 or len(positions) not in (1, len(columns))):
            raise InputError(
                f"{self._at(header)}: the columns are {listed(self.names())}, but `{part.name}` takes "
                f"{listed(column.title for column in columns)}. Rename them, or choose them in order with "
                f"{self.origin}:{','.join(self.names()[: len(columns)])}."
            )
        elif header is not None and not self._body:
            raise InputError(
                f"{self._at(header)}: `{header.cells[0]:.40}` is not a number, and no rows follow."
            )
        if len(part.leaves) > 1:
            if len(positions) != len(columns):
                raise InputError(
                    f"{self._at(self._body[0])}: it has {counted(len(positions), 'cell')}, but `{part.name}` "
                    f"takes {len(columns)}: {listed(column.title for column in columns)}."
                )
            self._check_rows(part, width, set(positions))
            return self._records(part, columns, positions)
        self._check_rows(None, width, set(positions))
        leaf = part.leaves[0]
        if len(positions) > len(self._body):  # Converting a column at a time would be slow.
            table = (
                np.stack([self._row(row, positions, leaf) for row in self._body])
                if self._body
                else np.empty(0)
            )
        else:
            table = np.stack([self._column(position, leaf) for position in positions], axis=-1)
        if len(columns) == 4 - 1 and len(positions) == 4 and len(self._body) > 1:
            raise InputError(f"{self._at(self._body[0])}: it has 4 cells, but `{part.name}` is {part.type}.")
        is_grid = len(columns) == 1 and min(table.shape) > 1
        filled = fit(table.reshape(-1) if len(table) == 1 else table, part, self.origin)
        return Reading(filled, table.shape if is_grid else None)

    def _records(self, part: Part, columns: list[Column], positions: list[int]) -> Reading:
        filled = {}
        for leaf in part.leaves:
            own = [at for column, at in zip(columns, positions, strict=True) if column.leaf == leaf]
            table = np.stack([self._column(position, leaf) for position in own], axis=-1)
            filled[leaf] = table.reshape(leaf.shape(len(self._body)))
        return Reading(filled)

    def _check_rows(self, part: Part | None, width: int, read: set[int]) -> None:
        """Refuse rows that would be misread. With `part`, each row is to be one of its records."""
        unread = [position for position in range(width) if position not in read]
        for row in self._body:
            if len(row.cells) > width or (self._header is None and len(row.cells) < width):
                whose = "the other rows have" if self._header is None else "the header has"
                raise InputError(
                    f"{self._at(row)}: it has {counted(len(row.cells), 'cell')}, but {whose} {width}."
                )
            if unread and any(folded(cell) in TOTAL_WORDS for cell in row.cells):
                raise InputError(
                    f"{self._at(row)}: this looks like a total, and not like data. Remove the row."
                )
        if part is not None:
            part.check_length(len(self._body), self.origin)
            if part.rows != ANY_LENGTH and len(self._body) != (part.rows or 1):
                raise InputError(
                    f"{self.origin} has {counted(len(self._body), 'row')} of data, but `{part.name}` is "
                    f"{part.type} and takes {part.rows or 1}."
                )

    def _column(self, position: int, leaf: Leaf) -> HostArray:
        cells = [row.cells[position] if position < len(row.cells) else "" for row in self._body]
        return self._numbers.column(cells, leaf.dtype, lambda index: self._at(self._body[index], position))

    def _row(self, row: Row, positions: list[int], leaf: Leaf) -> HostArray:
        cells = [row.cells[position] if position < len(row.cells) else "" for position in positions]
        return self._numbers.column(cells, leaf.dtype, lambda index: self._at(row, positions[index]))

    def _cells(self) -> Iterator[str]:
        return (cell for row in self._body for cell in row.cells)

    def _at(self, row: Row, position: int | None = None) -> str:
        if position is None:
            return f"{self.origin}, row {row.number}"
        title = f" ({self._header.cells[position]:.40})" if self._header is not None else ""
        return f"{self.origin}, row {row.number}, column {position + 1}{title}"


def _any_numeric(rows: list[Row], first: int) -> bool:
    return first < len(rows) and rows[first].is_numeric


def table_bytes(value: HostArray, part: Part, shape: tuple[int, ...] | None, kind: str) -> bytes:
    """One row for each element. Structs get a header, and plain numbers in a known shape keep it."""
    separator = {"csv": ",", "tsv": "\t", "txt": " "}[kind]
    filled = part.split(value)
    rows = 1 if part.rows is None else len(next(iter(filled.values())))
    # NumPy spells a float with the fewest digits that give it back.
    blocks = [numbers.reshape(rows, part.width(leaf)).astype(str) for leaf, numbers in filled.items()]
    table = np.concatenate(blocks, axis=1)
    if shape is not None and table.shape[1] == 1 and rows:
        table = table.reshape(shape[0], math.prod(shape[1:]))
    header = [[column.title for column in columns_of(part)]] if len(filled) > 1 else []
    return "".join(separator.join(row) + "\n" for row in header + table.tolist()).encode()
