"""Saving a binding as a table."""

from __future__ import annotations

import math

import numpy as np

from metalwgsl.cli.formats.tables.columns import columns_of
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field
from metalwgsl.host.packing import Shape

SEPARATORS = {"csv": ",", "tsv": "\t", "txt": " "}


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
