"""A cache with a fixed number of entries."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable
from typing import TypeVar

Value = TypeVar("Value")


class BoundedCache(OrderedDict[Hashable, Value]):
    """Drops its oldest entry when full. Looking up is a plain dict's `get`, because launches do it."""

    def __init__(self, capacity: int) -> None:
        super().__init__()
        self._capacity = capacity

    def put(self, key: Hashable, value: Value) -> Value:
        self[key] = value
        if len(self) > self._capacity:
            try:  # noqa: SIM105  (suppress() is slower)
                self.popitem(last=False)
            except KeyError:  # Another thread made room.
                pass
        return value
