"""Launches that wait for submission, and the rule that hands each to a driver exactly once.

Preparing a submission takes many steps, and Python may interrupt any of them: Ctrl-C abandons the rest, and
a signal handler or a finalizer may use the queue in between. So a driver prepares from a copy, changing
nothing, and then commits in one step that both submits the launches and removes them. A commit fails if
anything has used the queue since the copy was taken, and the driver starts again.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from functools import partial
from itertools import accumulate

from metalwgsl.runtime.atomic import atomically
from metalwgsl.runtime.commands import Launch, Values

Entry = tuple[Launch, Values]


class Batch:
    """A copy of the waiting launches, with the right to submit once."""

    __slots__ = ("_claim", "_waiting", "entries", "is_whole")

    def __init__(self, waiting: list[Entry], claim: dict[None, None], limit: int | None) -> None:
        self._waiting = waiting
        self._claim = claim
        self.entries = waiting[:limit]
        self.is_whole = limit is None or len(self.entries) < limit  # whether it left none behind

    def commit(self, count: int, *steps: Callable[[], object]) -> bool:
        """Remove the first `count` launches and run `steps`, atomically. False if the claim was revoked."""
        try:
            atomically(self._claim.popitem, partial(self._waiting.__delitem__, slice(count)), *steps)
        except KeyError:
            return False
        return True


class Backlog:
    """Any thread may append to `waiting`. The rest needs the queue's lock."""

    def __init__(self, max_batch_work: int | None) -> None:
        self.max_batch_work = max_batch_work
        self.waiting: list[Entry] = []
        self._claim: dict[None, None] = {}

    def take(self, limit: int | None = None) -> Batch:
        """At most `limit` launches, and past the first no more than `max_batch_work`."""
        if self.max_batch_work is not None and len(self.waiting) > 1:
            totals = list(accumulate(launch.work for launch, _ in self.waiting[:limit]))
            if totals and totals[-1] > self.max_batch_work:
                limit = max(bisect_right(totals, self.max_batch_work), 1)
        self._claim.clear()
        self._claim = claim = {None: None}
        return Batch(self.waiting, claim, limit)

    def revoke(self) -> None:
        self._claim.clear()
