"""An open table."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from metalwgsl.cli.failures import InputError
from metalwgsl.cli.formats.contents import Contents, ReadContext, Reading
from metalwgsl.cli.formats.tables.bulk import Bulk, IrregularError, split_ends
from metalwgsl.cli.formats.tables.cells import Cells
from metalwgsl.cli.formats.tables.columns import Column, columns_of
from metalwgsl.cli.formats.tables.lone_column import lone_column_mark
from metalwgsl.cli.formats.tables.matching import Matcher
from metalwgsl.cli.formats.tables.rows import Row, find_separator, split_rows
from metalwgsl.cli.formats.tables.sections import divide
from metalwgsl.host.fields import Field

Splitter = Callable[[str, str | None, str], tuple[list[Row], Bulk | None]]


class TableContents(Contents):
    def __init__(self, origin: str, text: str, context: ReadContext) -> None:
        super().__init__(origin)
        self._text, self._context = text, context
        self._separator = find_separator(text)

    def names(self) -> list[str]:
        try:
            rows, _ = split_ends(self._text, self._separator, self.origin)
        except IrregularError:
            rows = split_rows(self._text, self._separator, self.origin)
        header = divide(rows, [], self._separator, self._context.flags, self.origin).header
        return [] if header is None else [cell for cell in header.cells if cell]

    def read(self, part: Field, key: str | None) -> Reading:
        if not part.is_table:
            raise InputError(
                f"{self.origin}: `{part.name}` is {part.type}, which is no table. Give it JSON, or fill its "
                f"fields one by one, as in --in {part.leaves[-1].name}=FILE."
            )
        # The middle may settle what the ends leave in doubt, and an error should name the first bad row.
        with contextlib.suppress(IrregularError, InputError):
            return self._read(part, key, split_ends)
        return self._read(part, key, lambda *arguments: (split_rows(*arguments), None))

    def _read(self, part: Field, key: str | None, split: Splitter) -> Reading:
        flags, origin, columns = self._context.flags, self.origin, columns_of(part)
        chosen = None if key is None else [Column.called(name, part.leaves[0]) for name in key.split(",")]
        separator: str | None = self._separator
        rows, bulk = split(self._text, separator, origin)
        sections = divide(rows, chosen or columns, separator, flags, origin)
        decimal = {"point": ".", "comma": ",", None: None}[flags.decimal]
        takes_floats = part.leaves[0].dtype.kind == "f"
        if len(columns) == 1 and (
            mark := lone_column_mark(sections, self._separator, decimal, takes_floats, origin)
        ):
            separator, decimal = None, mark
            rows, bulk = split(self._text, None, origin)
            sections = divide(rows, chosen or columns, None, flags, origin)
        if not sections.body and sections.header is None:
            raise InputError(f"{origin} is empty. For an empty array, write --in {part.name}=[].")
        notes = [f"{origin}: {remark}" for remark in sections.remarks()]
        cells = Cells(origin, sections, bulk, separator, decimal, flags.missing_as_nan)
        reading = Matcher(cells, part, notes).read(columns, chosen)
        self._context.notes += notes
        return reading
