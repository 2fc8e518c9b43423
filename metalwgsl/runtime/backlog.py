"""Launches that wait for submission, and the rule that hands each to a driver exactly once.

Preparing a submission takes many steps, and Python may interrupt any of them: Ctrl-C abandons the rest, and
a signal handler or a finalizer may use the queue in between. So a driver prepares from a copy, changing
nothing, and then commits in one step that both submits the launches and removes them. A commit fails if
anything has used the queue since the copy was taken, and the driver starts again.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from metalwgsl.runtime.atomic import atomically
from metalwgsl.runtime.commands import Launch, Values

Entry = tuple[Launch, Values]


class Batch:
    """A copy of the waiting launches, with the right to submit once."""

    __slots__ = ("_claim", "_waiting", "entries")

    def __init__(self, waiting: list[Entry], claim: dict[None, None], limit: int | None) -> None:
        self._waiting = waiting
        self._claim = claim
        self.entries = waiting[:limit]

    def commit(self, count: int, *steps: Callable[[], object]) -> bool:
        """Remove the first `count` launches and run `steps`, atomically. False if the claim was revoked."""
        try:
            atomically(self._claim.popitem, partial(self._waiting.__delitem__, slice(count)), *steps)
        except KeyError:
            return False
        return True


class Backlog:
    """Any thread may append to `waiting`. The rest needs the queue's lock."""

    def __init__(self) -> None:
        self.waiting: list[Entry] = []
        self._claim: dict[None, None] = {}

    def take(self, limit: int | None = None) -> Batch:
        self.revoke()
        self._claim = claim = {None: None}
        return Batch(self.waiting, claim, limit)

    def revoke(self) -> None:
        self._claim.clear()
