"""Telling one column of numbers such as `1,5` or `1 000` from several columns."""

from __future__ import annotations

import re

from metalwgsl.cli.failures import InputError
from metalwgsl.cli.formats.tables.rows import SPACES, Row
from metalwgsl.cli.formats.tables.sections import Sections

_WHOLE_PART = re.compile(r"[-+]?([0-9]+|[0-9]{1,3}(\.[0-9]{3})+)")
_FRACTION = re.compile(r"[0-9]+([eE][-+]?[0-9]+)?")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}( [0-9]{3})+([.,][0-9]+)?")
_CHOOSE_A_MARK = "Add --decimal point or --decimal comma."


def lone_column_mark(
    sections: Sections, separator: str, decimal: str | None, takes_floats: bool, origin: str
) -> str | None:
    """The decimal mark if each row is one number, and None if `separator` does separate cells.

    `decimal` is the mark that the user named. Raises if the file does not tell.
    """
    body, header = sections.body, sections.header
    split = [row for row in body if len(row.cells) > 1]
    if separator not in (",", SPACES) or not split or (header is not None and len(header.cells) > 1):
        return None

    def ambiguous(meanings: str) -> InputError:
        row = split[0]
        return InputError(
            f"{origin}, row {row.number}: `{separator.join(row.cells)}` is ambiguous: {meanings}"
        )

    above = header or next(reversed(sections.titles), None)
    has_one_heading = above is not None and not above.is_comment and " ".join(above.cells).isidentifier()
    # No program pads a number of its own with zeros, as in the 050 of 1,050.
    is_padded = any(cell.startswith("0") for row in split for cell in row.cells[1:])
    has_groups = all(_GROUPED.fullmatch(" ".join(row.cells)) for row in split)
    is_ragged = any(len(row.cells) == 1 for row in body[:-1])
    could_be_grouped = has_groups and (has_one_heading or is_padded or is_ragged)
    if could_be_grouped and decimal not in (None, separator):
        return decimal

    if separator == "," and all(map(_could_have_decimal_comma, body)):
        if decimal is not None:
            return "," if decimal == "," else None
        if has_one_heading or (takes_floats and is_ragged):
            if not has_groups:
                return ","
            raise ambiguous(f"its comma could be a decimal mark, or set off thousands. {_CHOOSE_A_MARK}")
        if takes_floats and len(body) > 1 and not could_be_grouped:
            raise ambiguous(f"it could be two numbers, or one with a decimal comma. {_CHOOSE_A_MARK}")
    if could_be_grouped:
        raise ambiguous(
            "it could be several numbers, or one. For one, add --decimal point or --decimal comma. "
            "For several, separate them with tabs."
        )
    return None


def _could_have_decimal_comma(row: Row) -> bool:
    cells = row.cells
    if len(cells) <= 1:
        return "." not in "".join(cells)
    return len(cells) == 2 and bool(_WHOLE_PART.fullmatch(cells[0]) and _FRACTION.fullmatch(cells[1]))
