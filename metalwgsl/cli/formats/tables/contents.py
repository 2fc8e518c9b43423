"""Matching a table's columns to a binding's fields."""

from __future__ import annotations

import contextlib

from metalwgsl.cli.console import counted
from metalwgsl.cli.failures import InputError
from metalwgsl.cli.fitting import fit, listed
from metalwgsl.cli.formats.contents import Contents, ReadContext, Reading
from metalwgsl.cli.formats.tables.columns import Column, columns_of, match_header
from metalwgsl.cli.formats.tables.long_table import LongTable, opening_of
from metalwgsl.cli.formats.tables.numbers import is_number
from metalwgsl.cli.formats.tables.rows import NO_SEPARATOR, Row, find_separator
from metalwgsl.cli.formats.tables.table import Table
from metalwgsl.host.fields import ANY_LENGTH, Field


class TableContents(Contents):
    def __init__(self, origin: str, text: str, context: ReadContext) -> None:
        super().__init__(origin)
        self._text, self._context, self._separator = text, context, find_separator(text)

    def names(self) -> list[str]:
        header = Table(self.origin, opening_of(self._text), self._separator, [], self._context.flags).header
        return [cell for cell in header.cells if cell] if header else []

    def read(self, part: Field, key: str | None) -> Reading:
        if not part.is_table:
            raise InputError(
                f"{self.origin}: `{part.name}` is {part.type}, which is no table. Give it JSON, or fill its "
                f"fields one by one, as in --in {part.leaves[-1].name}=FILE."
            )
        if opening_of(self._text) != self._text:
            # The rest may settle what the opening leaves in doubt, and an error should name its row.
            with contextlib.suppress(ValueError, InputError):
                return self._read(LongTable, part, key)
        return self._read(Table, part, key)

    def _read(self, kind: type[Table], part: Field, key: str | None) -> Reading:
        flags, columns = self._context.flags, columns_of(part)
        chosen = None if key is None else [Column.called(name, part.leaves[0]) for name in key.split(",")]
        table = kind(self.origin, self._text, self._separator, chosen or columns, flags)
        if len(columns) == 1 and table.is_one_column(part.leaves[0].dtype.kind == "f"):
            table = kind(self.origin, self._text, NO_SEPARATOR, chosen or columns, flags)
        if not table.body and table.header is None:
            raise InputError(f"{self.origin} is empty. For an empty array, write --in {part.name}=[].")
        notes = [f"{self.origin}: {remark}" for remark in table.remarks()]
        reading = _match(table, part, columns, chosen, notes)
        self._context.notes += notes
        return reading


def _match(
    table: Table, part: Field, columns: list[Column], chosen: list[Column] | None, notes: list[str]
) -> Reading:
    header = table.header
    if header is None and chosen:
        raise InputError(
            f"{table.origin} has no header, so it has no column `{chosen[0].title}`. "
            "If its first row is one, add --header."
        )
    if header is None:
        positions = list(range(table.width))
    elif (named := match_header(header.cells, chosen or columns, table.at(header))) or chosen:
        leaves = {column.leaf for column in named}  # A field with no column is left for another flag.
        wanted = chosen or [column for column in columns if column.leaf in leaves]
        if absent := [column.title for column in wanted if column not in named]:
            raise InputError(
                f"{table.at(header)}: there is no column for {listed(absent)}. "
                f"The columns are {listed(header.cells)}."
            )
        positions, columns = [named[column] for column in wanted], columns if chosen else wanted
        unused = [cell for at, cell in enumerate(header.cells) if cell and at not in positions]
        if unused and len(part.leaves) > 1:
            notes.append(f"{table.origin}: no field of `{part.name}` takes the column {listed(unused)}.")
    else:
        positions = _unnamed_positions(table, header, part, columns)
        names = listed(header.cells[at] for at in positions)
        notes.append(f"{table.at(header)}: took `{part.name}` from under the heading {names}.")
    if len(part.leaves) == 1 and (len(positions) != len(columns) or len(columns) == 1):
        return _numbers_in_order(table, part, positions)
    return _records(table, part, columns, positions)


def _unnamed_positions(table: Table, header: Row, part: Field, columns: list[Column]) -> list[int]:
    """The columns under a header that names no field, where only one choice makes sense."""
    if not table.body:
        raise InputError(f"{table.at(header)}: `{header.cells[0]:.40}` is not a number, and no rows follow.")
    # pandas writes its index in a first column with no name.
    titled = [at for at, cell in enumerate(header.cells) if cell or at]
    numeric = [at for at in titled if any(is_number(row.cells[at]) for row in table.body if row.cells[at:])]
    names = [header.cells[at] for at in numeric or titled]
    if len(part.leaves) > 1 or len(names) not in (1, len(columns)):
        wanted = listed(column.title for column in columns) if len(columns) > 1 else "one column"
        raise InputError(
            f"{table.at(header)}: the numbers are under {listed(names)}, but `{part.name}` takes {wanted}. "
            f"Rename them, or choose them in order, as in {table.origin}:{','.join(names[: len(columns)])}."
        )
    return numeric or titled


def _records(table: Table, part: Field, columns: list[Column], positions: list[int]) -> Reading:
    """Each row is one element."""
    if len(positions) != len(columns):
        raise InputError(
            f"{table.origin} gives {counted(len(positions), 'column')}, but `{part.name}` takes "
            f"{len(columns)}: {listed(column.title for column in columns)}."
        )
    places: dict[Field, list[int]] = {}
    for column, position in zip(columns, positions, strict=True):
        places.setdefault(column.leaf, []).append(position)
    blocks = table.read(places)
    length = len(blocks[columns[0].leaf])
    if part.rows != ANY_LENGTH and length != (part.rows or 1):
        raise InputError(
            f"{table.origin} has {counted(length, 'row')} of data, but `{part.name}` is {part.type} and "
            f"takes {part.rows or 1}."
        )
    return Reading({leaf: block.reshape(leaf.shape(length)) for leaf, block in blocks.items()})


def _numbers_in_order(table: Table, part: Field, positions: list[int]) -> Reading:
    """The cells, row by row, are the numbers of one array."""
    leaf = part.leaves[0]
    block = table.read({leaf: positions})[leaf]
    is_grid = min(block.shape) > 1
    if is_grid and leaf.inner and len(positions) % part.width(leaf) and part.rows is not None:
        raise InputError(
            f"{table.at(table.body[0])}: it has {counted(len(positions), 'cell')}, but `{part.name}` is "
            f"{part.type} and takes {part.width(leaf)} for each element."
        )
    filled = fit(block if is_grid else block.reshape(-1), part, table.origin)
    return Reading(filled, block.shape if is_grid and part.width(leaf) == 1 else None)
