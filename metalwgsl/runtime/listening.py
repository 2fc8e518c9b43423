"""How `capture` and `timer` learn of the launches in their block."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from metalwgsl.errors import DispatchError
from metalwgsl.runtime.pipeline import Launch


class Listener:
    _captures = False  # whether it keeps launches from running, and from listeners further out

    def _hear(self, launch: Launch, values: list[bytes], arguments: Iterable[object]) -> None:
        raise NotImplementedError


# Innermost first.
LISTENERS: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = LISTENERS.set((listener, *LISTENERS.get()))
    try:
        yield
    finally:
        LISTENERS.reset(token)


def is_capturing() -> bool:
    return any(listener._captures for listener in LISTENERS.get())


def refuse_while_capturing(action: str) -> None:
    if is_capturing():
        raise DispatchError(
            f"Cannot {action} inside mw.capture(), because the captured launches have not run and a replay "
            "would not repeat this. Do it before or after the block."
        )
