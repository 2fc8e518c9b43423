"""Text tables: CSV, TSV, and numbers between spaces."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from metalwgsl.cli.console import counted
from metalwgsl.cli.failures import InputError
from metalwgsl.cli.fitting import fit, listed
from metalwgsl.cli.formats.contents import Contents, ReadContext, Reading
from metalwgsl.cli.formats.table_columns import Column, columns_of, match_header
from metalwgsl.cli.formats.table_lone_column import lone_column_mark
from metalwgsl.cli.formats.table_numbers import NumberReader, is_number
from metalwgsl.cli.formats.table_rows import Row, find_separator, split_rows
from metalwgsl.cli.formats.table_sections import Sections, divide
from metalwgsl.cli.lookup import folded
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import ANY_LENGTH, Field, LeafArrays
from metalwgsl.host.packing import Shape

SEPARATORS = {"csv": ",", "tsv": "\t", "txt": " "}
TOTAL_WORDS = ("total", "totals", "subtotal", "grandtotal", "sum", "summe", "gesamt")


class TableContents(Contents):
    def __init__(self, origin: str, text: str, context: ReadContext) -> None:
        super().__init__(origin)
        self._text, self._context = text, context
        self._separator = find_separator(text)
        self._rows = split_rows(text, self._separator, origin)

    def names(self) -> list[str]:
        header = divide(self._rows, [], self._separator).header
        return [] if header is None else [cell for cell in header.cells if cell]

    def read(self, part: Field, key: str | None) -> Reading:
        if not part.is_table:
            raise InputError(
                f"{self.origin}: `{part.name}` is {part.type}, which is no table. Give it JSON, or fill its "
                f"fields one by one, as in --in {part.leaves[-1].name}=FILE."
            )
        columns = columns_of(part)
        chosen = None if key is None else [Column.called(name, part.leaves[0]) for name in key.split(",")]
        separator: str | None = self._separator
        sections = divide(self._rows, chosen or columns, separator)
        decimal, takes_floats = self._context.decimal, part.leaves[0].dtype.kind == "f"
        if len(columns) == 1 and (
            mark := lone_column_mark(sections, self._separator, decimal, takes_floats, self.origin)
        ):
            separator, decimal = None, mark
            sections = divide(split_rows(self._text, None, self.origin), chosen or columns, None)
        if not sections.body and sections.header is None:
            raise InputError(f"{self.origin} is empty. For an empty array, write --in {part.name}=[].")
        self._context.notes += [f"{self.origin}: {remark}" for remark in sections.remarks()]
        table = _Table(self.origin, sections, separator, decimal, self._context.notes)
        return table.read(part, columns, chosen)


class _Table:
    """The cells of a file whose sections are known."""

    def __init__(
        self, origin: str, sections: Sections, separator: str | None, decimal: str | None, notes: list[str]
    ) -> None:
        self._origin, self._header, self._body, self._notes = origin, sections.header, sections.body, notes
        self._numbers = NumberReader(self._cells, separator, decimal)
        widths = Counter(len(row.cells) for row in self._body)
        self._width = widths.most_common(1)[0][0] if self._header is None else len(self._header.cells)

    def read(self, part: Field, columns: list[Column], chosen: list[Column] | None) -> Reading:
        if chosen is not None:
            positions = self._chosen_positions(chosen)
        elif self._header is None:
            positions = list(range(self._width))
        elif named := match_header(self._header.cells, columns, self._at(self._header)):
            return Reading(self._records(part, columns, named))
        else:
            positions = self._unnamed_positions(self._header, part, columns)
        if (len(part.leaves) == 1 and len(positions) != len(columns)) or len(columns) == 1:
            return self._numbers_in_order(part, positions)
        if len(positions) != len(columns):
            raise InputError(
                f"{self._origin} gives {counted(len(positions), 'column')}, but `{part.name}` takes "
                f"{len(columns)}: {listed(column.title for column in columns)}."
            )
        return Reading(self._records(part, columns, dict(zip(columns, positions, strict=True))))

    def _chosen_positions(self, chosen: list[Column]) -> list[int]:
        if self._header is None:
            raise InputError(f"{self._origin} has no header, so it has no column `{chosen[0].title}`.")
        named = match_header(self._header.cells, chosen, self._at(self._header))
        self._require(chosen, named)
        return [named[column] for column in chosen]

    def _unnamed_positions(self, header: Row, part: Field, columns: list[Column]) -> list[int]:
        """The columns under a header that names no field, where only one choice makes sense."""
        if not self._body:
            raise InputError(
                f"{self._at(header)}: `{header.cells[0]:.40}` is not a number, and no rows follow."
            )
        # pandas writes its index in a first column with no name.
        positions = [index for index, cell in enumerate(header.cells) if cell or index]
        positions = [index for index in positions if self._holds_numbers(index)] or positions
        names = [header.cells[index] for index in positions]
        if len(part.leaves) > 1 or (len(positions) != len(columns) and len(positions) > 1):
            raise InputError(
                f"{self._at(header)}: the numbers are under {listed(names)}, but `{part.name}` takes "
                f"{listed(column.title for column in columns)}. Rename them, or choose them in order, as in "
                f"{self._origin}:{','.join(names[: len(columns)])}."
            )
        self._notes.append(f"{self._at(header)}: took `{part.name}` from under the heading {listed(names)}.")
        return positions

    def _holds_numbers(self, position: int) -> bool:
        return any(is_number(cell) for row in self._body for cell in row.cells[position : position + 1])

    def _require(self, columns: list[Column], named: Mapping[Column, int]) -> None:
        if self._header is not None and (absent := [each.title for each in columns if each not in named]):
            raise InputError(
                f"{self._at(self._header)}: there is no column for {listed(absent)}. "
                f"The columns are {listed(self._header.cells)}."
            )

    def _records(self, part: Field, columns: list[Column], named: Mapping[Column, int]) -> LeafArrays:
        """Each row is one element. A field with no column is left for another flag to give."""
        self._check_rows(set(named.values()))
        if part.rows != ANY_LENGTH and len(self._body) != (part.rows or 1):
            raise InputError(
                f"{self._origin} has {counted(len(self._body), 'row')} of data, but `{part.name}` is "
                f"{part.type} and takes {part.rows or 1}."
            )
        filled: LeafArrays = {}
        for leaf in part.leaves:
            own = [column for column in columns if column.leaf == leaf]
            if any(column in named for column in own):
                self._require(own, named)
                filled[leaf] = self._block([named[each] for each in own], leaf).reshape(
                    leaf.shape(len(self._body))
                )
        if self._header is not None and len(part.leaves) > 1:
            unused = [cell for at, cell in enumerate(self._header.cells) if cell and at not in named.values()]
            if unused:
                self._notes.append(
                    f"{self._origin}: no field of `{part.name}` takes the column {listed(unused)}."
                )
        return filled

    def _numbers_in_order(self, part: Field, positions: list[int]) -> Reading:
        """The cells, row by row, are the numbers of one array."""
        self._check_rows(set(positions))
        leaf = part.leaves[0]
        block = self._block(positions, leaf)
        is_grid = min(block.shape) > 1
        if is_grid and leaf.inner and len(positions) % part.width(leaf) and part.rows is not None:
            raise InputError(
                f"{self._at(self._body[0])}: it has {counted(len(positions), 'cell')}, but `{part.name}` is "
                f"{part.type} and takes {part.width(leaf)} for each element."
            )
        filled = fit(block if is_grid else block.reshape(-1), part, self._origin)
        return Reading(filled, block.shape if is_grid and part.width(leaf) == 1 else None)

    def _check_rows(self, read: set[int]) -> None:
        """Refuse rows that would be misread."""
        has_labels = len(read) < self._width
        for row in self._body:
            count = len(row.cells)
            if count > self._width or (self._header is None and count < self._width):
                whose = "the other rows have" if self._header is None else "the header has"
                raise InputError(
                    f"{self._at(row)}: it has {counted(count, 'cell')}, but {whose} {self._width}."
                )
            if has_labels and any(cell[:1].isalpha() and folded(cell) in TOTAL_WORDS for cell in row.cells):
                raise InputError(
                    f"{self._at(row)}: this looks like a total, and not like data. Remove the row."
                )

    def _block(self, positions: list[int], leaf: Field) -> HostArray:
        rows, width = self._body, len(positions)
        cells = [row.cells[at] if at < len(row.cells) else "" for row in rows for at in positions]
        numbers = self._numbers.read(
            cells, leaf.dtype, lambda index: self._at(rows[index // width], positions[index % width])
        )
        return numbers.reshape(len(rows), width)

    def _cells(self) -> Iterator[str]:
        return (cell for row in self._body for cell in row.cells)

    def _at(self, row: Row, position: int | None = None) -> str:
        if position is None:
            return f"{self._origin}, row {row.number}"
        title = f" ({self._header.cells[position]:.40})" if self._header is not None else ""
        return f"{self._origin}, row {row.number}, column {position + 1}{title}"


def table_bytes(value: HostArray, part: Field, shape: Shape | None, kind: str) -> bytes:
    """One row for each element. Structs get a header, and plain numbers in a known shape keep it."""
    filled = part.split(value)
    rows = 1 if part.rows is None else len(next(iter(filled.values())))
    # NumPy spells a float with the fewest digits that give it back.
    blocks = [numbers.reshape(rows, part.width(leaf)).astype(str) for leaf, numbers in filled.items()]
    table = np.concatenate(blocks, axis=1)
    if shape is not None and table.shape[1] == 1 and rows:
        table = table.reshape(shape[0], math.prod(shape[1:]))
    header = [[column.title for column in columns_of(part)]] if len(filled) > 1 else []
    return "".join(SEPARATORS[kind].join(row) + "\n" for row in header + table.tolist()).encode()
