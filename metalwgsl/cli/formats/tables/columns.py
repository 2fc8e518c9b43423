"""The names of a table's columns: one for each number in a record."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from metalwgsl.cli.failures import InputError
from metalwgsl.cli.lookup import folded
from metalwgsl.host.fields import Field

_UNIT = re.compile(r"\s*(\(.*\)|\[\D.*\])$")


class Column(NamedTuple):
    leaf: Field
    title: str  # as it is written
    spellings: frozenset[str]  # as it may be read, folded

    @classmethod
    def called(cls, title: str, leaf: Field) -> Column:
        return cls(leaf, title, frozenset([folded(title)]))


def columns_of(part: Field) -> list[Column]:
    vectors = [leaf for leaf in part.leaves if len(part.cell_shape(leaf)) == 1]
    taken = {folded(leaf.path[-1]) for leaf in part.leaves if leaf not in vectors}
    columns = []
    for leaf in part.leaves:
        name = ".".join(leaf.path[len((part.sole_array or part).path) :] or leaf.path[-1:])
        shape = part.cell_shape(leaf)
        for index in np.ndindex(shape):
            numbered = "".join(f"[{side}]" for side in index)
            letters = [row[index[0]] for row in ("xyzw", "rgba")] if len(shape) == 1 and shape[0] <= 4 else []
            title = f"{name}.{letters[0]}" if letters and leaf.inner else name + numbered
            spellings = {folded(stem + end) for stem in (name, leaf.name) for end in (numbered, *letters)}
            if vectors == [leaf]:  # Where there is one vector, "x" can only be its part.
                spellings.update(set(letters) - taken)
            columns.append(Column(leaf, title, frozenset(spellings)))
    return columns


def is_title_of(cell: str, column: Column) -> bool:
    return folded(cell) in column.spellings or folded(_UNIT.sub("", cell)) in column.spellings


def match_header(header: list[str], columns: list[Column], place: str) -> dict[Column, int]:
    """The position of each column that the header names."""
    titles = {column.title for column in columns}
    positions: dict[Column, int] = {}
    for column in columns:
        found = [index for index, cell in enumerate(header) if cell == column.title] or [
            index for index, cell in enumerate(header) if cell not in titles and is_title_of(cell, column)
        ]
        if len(found) > 1:
            raise InputError(
                f"{place}: columns {found[0] + 1} and {found[1] + 1} are both `{column.title}`. Rename one."
            )
        if found and found[0] in positions.values():
            raise InputError(f"{place}: `{header[found[0]]}` suits two fields. Spell it as the kernel does.")
        if found:
            positions[column] = found[0]
    return positions
