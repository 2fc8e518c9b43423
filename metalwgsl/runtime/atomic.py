"""Steps that Ctrl-C, a signal handler or another thread cannot come between."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import call
from typing import Any


def atomically(*steps: Callable[[], object]) -> None:
    """Run the steps in order, with no Python code between them.

    Python acts on a signal only between its own instructions, so each step must be written in C: a method
    of a list or a deque, a driver's function, or a `functools.partial` of one.
    """
    [*map(call, steps)]


def one_step(*steps: Callable[[], object]) -> Callable[[], object]:
    """Several steps as one that `atomically` takes. It can be run once."""
    results: Any = map(call, steps)
    return partial(list, results)
