"""One line of progress on standard error, rewritten in place, and shown only on a terminal."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str], None]


def on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def progress_line(label: str) -> Iterator[Progress]:
    width = shutil.get_terminal_size().columns - 1

    def show(line: str) -> None:
        if on_terminal():
            print(f"\r{line[:width]:<{width}}\r", end="", file=sys.stderr, flush=True)

    try:
        yield lambda status: show(label + status)
    finally:
        show("")
