"""Work that a higher layer holds back, and must launch before anything could observe its absence."""

from __future__ import annotations

from collections.abc import Callable

# A layer puts its flush here while it holds work, and takes it out when it has none.
PENDING: dict[Callable[[], None], None] = {}


def flush_pending() -> None:
    for flush in (*PENDING,):
        flush()
