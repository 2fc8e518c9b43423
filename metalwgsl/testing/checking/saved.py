"""A test's last failure, kept in Hypothesis's database so that the next run starts with it."""

from __future__ import annotations

import json

from hypothesis.database import ExampleDatabase

from metalwgsl.testing.inputs.example import Choices
from metalwgsl.testing.inputs.sizes import SizeSpace


class SavedFailures:
    """It keeps sizes and a seed, and not numbers, so a saved example obeys the test's rules as they are."""

    def __init__(self, database: ExampleDatabase | None, test: str) -> None:
        self._database = database
        self._key = f"metalwgsl {test}".encode()

    def load(self, space: SizeSpace) -> list[Choices]:
        entries = [] if self._database is None else self._database.fetch(self._key)
        return [choices for entry in entries if (choices := _decoded(entry, space))]

    def replace(self, failure: Choices | None) -> None:
        if self._database is None:
            return
        for entry in list(self._database.fetch(self._key)):
            self._database.delete(self._key, entry)
        if failure is not None:
            record = [dict(failure.sizes), failure.seed, failure.turn, failure.long]
            self._database.save(self._key, json.dumps(record).encode())


def _decoded(entry: bytes, space: SizeSpace) -> Choices | None:
    """None if it is damaged, or if the test has other sizes by now."""
    try:
        sizes, seed, turn, long = json.loads(entry)
        whole = all(type(number) is int and number >= 0 for number in (seed, turn, *sizes.values()))
        fits = whole and sizes.keys() == space.allowed.keys() and (long is None or long in space.open_ended)
        if fits and all(n in space.lengths(name, name == long) for name, n in sizes.items()):
            return Choices(sizes, seed, turn, long)
    except (ValueError, TypeError, AttributeError):
        pass
    return None
