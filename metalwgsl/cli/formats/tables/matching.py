"""Matching a table's columns to a binding's fields."""

from __future__ import annotations

from collections.abc import Mapping

from metalwgsl.cli.console import counted
from metalwgsl.cli.failures import InputError
from metalwgsl.cli.fitting import fit, listed
from metalwgsl.cli.formats.contents import Reading
from metalwgsl.cli.formats.tables.cells import Cells
from metalwgsl.cli.formats.tables.columns import Column, match_header
from metalwgsl.cli.formats.tables.rows import Row
from metalwgsl.host.fields import ANY_LENGTH, Field, LeafArrays


class Matcher:
    def __init__(self, cells: Cells, part: Field, notes: list[str]) -> None:
        self._cells, self._part, self._notes = cells, part, notes
        self._origin, self._header = cells.origin, cells.header

    def read(self, columns: list[Column], chosen: list[Column] | None) -> Reading:
        part = self._part
        if chosen is not None:
            positions = self._chosen_positions(chosen)
        elif self._header is None:
            positions = list(range(self._cells.width))
        elif named := match_header(self._header.cells, columns, self._cells.at(self._header)):
            return Reading(self._records(columns, named))
        else:
            positions = self._unnamed_positions(self._header, columns)
        if (len(part.leaves) == 1 and len(positions) != len(columns)) or len(columns) == 1:
            return self._numbers_in_order(positions)
        if len(positions) != len(columns):
            raise InputError(
                f"{self._origin} gives {counted(len(positions), 'column')}, but `{part.name}` takes "
                f"{len(columns)}: {listed(column.title for column in columns)}."
            )
        return Reading(self._records(columns, dict(zip(columns, positions, strict=True))))

    def _chosen_positions(self, chosen: list[Column]) -> list[int]:
        if self._header is None:
            raise InputError(
                f"{self._origin} has no header, so it has no column `{chosen[0].title}`. "
                "If its first row is one, add --header."
            )
        named = match_header(self._header.cells, chosen, self._cells.at(self._header))
        self._require(chosen, named)
        return [named[column] for column in chosen]

    def _unnamed_positions(self, header: Row, columns: list[Column]) -> list[int]:
        """The columns under a header that names no field, where only one choice makes sense."""
        part = self._part
        if not self._cells.body:
            raise InputError(
                f"{self._cells.at(header)}: `{header.cells[0]:.40}` is not a number, and no rows follow."
            )
        # pandas writes its index in a first column with no name.
        positions = [index for index, cell in enumerate(header.cells) if cell or index]
        positions = [index for index in positions if self._cells.holds_numbers(index)] or positions
        names = [header.cells[index] for index in positions]
        if len(part.leaves) > 1 or (len(positions) != len(columns) and len(positions) > 1):
            raise InputError(
                f"{self._cells.at(header)}: the numbers are under {listed(names)}, but `{part.name}` takes "
                f"{listed(column.title for column in columns)}. Rename them, or choose them in order, as in "
                f"{self._origin}:{','.join(names[: len(columns)])}."
            )
        self._notes.append(
            f"{self._cells.at(header)}: took `{part.name}` from under the heading {listed(names)}."
        )
        return positions

    def _require(self, columns: list[Column], named: Mapping[Column, int]) -> None:
        if self._header is not None and (absent := [each.title for each in columns if each not in named]):
            raise InputError(
                f"{self._cells.at(self._header)}: there is no column for {listed(absent)}. "
                f"The columns are {listed(self._header.cells)}."
            )

    def _records(self, columns: list[Column], named: Mapping[Column, int]) -> LeafArrays:
        """Each row is one element. A field with no column is left for another flag to give."""
        part = self._part
        self._cells.select(set(named.values()))
        if part.rows != ANY_LENGTH and self._cells.length != (part.rows or 1):
            raise InputError(
                f"{self._origin} has {counted(self._cells.length, 'row')} of data, but `{part.name}` is "
                f"{part.type} and takes {part.rows or 1}."
            )
        filled: LeafArrays = {}
        for leaf in part.leaves:
            own = [column for column in columns if column.leaf == leaf]
            if any(column in named for column in own):
                self._require(own, named)
                filled[leaf] = self._cells.block([named[each] for each in own], leaf).reshape(
                    leaf.shape(self._cells.length)
                )
        if self._header is not None and len(part.leaves) > 1:
            unused = [cell for at, cell in enumerate(self._header.cells) if cell and at not in named.values()]
            if unused:
                self._notes.append(
                    f"{self._origin}: no field of `{part.name}` takes the column {listed(unused)}."
                )
        return filled

    def _numbers_in_order(self, positions: list[int]) -> Reading:
        """The cells, row by row, are the numbers of one array."""
        part = self._part
        self._cells.select(set(positions))
        leaf = part.leaves[0]
        block = self._cells.block(positions, leaf)
        is_grid = min(block.shape) > 1
        if is_grid and leaf.inner and len(positions) % part.width(leaf) and part.rows is not None:
            raise InputError(
                f"{self._cells.at(self._cells.body[0])}: it has {counted(len(positions), 'cell')}, but "
                f"`{part.name}` is {part.type} and takes {part.width(leaf)} for each element."
            )
        filled = fit(block if is_grid else block.reshape(-1), part, self._origin)
        return Reading(filled, block.shape if is_grid and part.width(leaf) == 1 else None)
