"""Printing. Whatever comes from a kernel or a data file stays text: no markup, and no escape codes."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Collection, Iterable, Sequence

import click

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# A table that goes to a file or a pipe is never wrapped.
UNBOUNDED_WIDTH = 10_000


def plain(text: str) -> str:
    """`text` with nothing that a terminal would obey, or that standard output could not encode."""
    visible = _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)
    encoding = sys.stdout.encoding or "utf-8"
    return visible.encode(encoding, "backslashreplace").decode(encoding)


def say(text: str = "", *, bold: bool = False, dim: bool = False) -> None:
    click.secho(plain(text), bold=bold or None, dim=dim or None)


def warn(text: str) -> None:
    click.echo(click.style("warning: ", fg="yellow", bold=True) + plain(text), err=True)


def complain(text: str) -> None:
    click.echo(click.style("error: ", fg="red", bold=True) + plain(text), err=True)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], right: Collection[str] = ()) -> None:
    """`right` names the columns that are aligned to the right."""
    # Rich takes a tenth of the start-up budget, so only what draws a table pays for it.
    from rich.console import Console
    from rich.padding import Padding
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(Text(plain(title)), justify="right" if title in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(str(cell))) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else UNBOUNDED_WIDTH)
    with console.capture() as drawn:
        console.print(Padding.indent(table, 2))
    click.echo("\n".join(line.rstrip() for line in drawn.get().splitlines()))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_seconds(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:,.2f} s"
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} us"


def format_bytes(count: int) -> str:
    for power, unit in ((40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")):
        if count >> power:
            return f"{count / (1 << power):,.1f}".removesuffix(".0") + f" {unit}"
    return counted(count, "byte")
