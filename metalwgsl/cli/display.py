"""Printing a result for a person to read."""

from __future__ import annotations

import sys

import numpy as np

from metalwgsl.cli.console import counted, print_table, say
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import ANY_LENGTH, Field

# More numbers or records than these are shown by their two ends.
MOST_NUMBERS = 256
END_NUMBERS = 8
MOST_RECORDS = 24
END_RECORDS = 5
LINE_WIDTH = 100


def show(part: Field, value: HostArray) -> None:
    if value.dtype.names is None:
        _show_numbers(part, value)
    elif value.ndim == 0:
        for name in value.dtype.names:
            show(part.members[name], value[name])
    else:
        _show_records(part, value)


def _title(part: Field, value: HostArray) -> str:
    count = f", {counted(len(value), 'element')}" if part.rows == ANY_LENGTH else ""
    if part.binding.dimension:
        return f"{part.name}: {part.binding.type}, {counted(len(value), 'texel')}"
    return f"{part.name}: {part.type}{count}"


def _show_numbers(part: Field, value: HostArray) -> None:
    if not part.leaves[0].counts:
        say(f"{part.name}: {part.type} = {_text(value)}", bold=True)
        return
    say(_title(part, value), bold=True)
    say("  " + _text(value, LINE_WIDTH))
    if value.size > MOST_NUMBERS:
        say(f"  {_summary(value)}. To see all, add --json or --out {part.name}=FILE.", dim=True)


def _show_records(part: Field, value: HostArray) -> None:
    say(_title(part, value), bold=True)
    filled, count = part.split(value), len(value)
    shown: list[int | None] = list(range(min(count, MOST_RECORDS)))
    if count > MOST_RECORDS:
        shown = [*range(END_RECORDS), None, *range(count - END_RECORDS, count)]
    rows = [
        ["..."] if at is None else [at, *(_text(each[at, ...]) for each in filled.values())] for at in shown
    ]
    print_table(["", *(".".join(leaf.path[len(part.path) :]) for leaf in filled)], rows, right=[""])


def _text(value: HostArray, width: int | None = None) -> str:
    # `str` gives the fewest digits that identify a float at its own precision.
    text = np.array2string(
        value,
        max_line_width=width or sys.maxsize,
        separator=", ",
        prefix="  ",
        formatter={"all": str},
        threshold=MOST_NUMBERS,
        edgeitems=END_NUMBERS if value.ndim == 1 else END_NUMBERS // 2,
    )
    return text if width else " ".join(text.split())


def _summary(value: HostArray) -> str:
    finite = value[np.isfinite(value)] if value.dtype.kind == "f" else value
    facts = [f"{value.size - finite.size:,} not finite"] if finite.size < value.size else []
    if finite.size:
        with np.errstate(over="ignore"):
            facts.insert(
                0, f"min {finite.min()!s}, max {finite.max()!s}, mean {finite.mean(dtype=np.float64):.6g}"
            )
    return ", ".join(facts)
