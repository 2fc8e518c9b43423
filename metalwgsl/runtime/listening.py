"""How `capture`, `timer` and `profile` learn of the commands in their block."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar, TypeVarTuple

from metalwgsl.errors import DispatchError
from metalwgsl.runtime.commands import Command, Values
from metalwgsl.runtime.pending import flush_pending

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")
EventKind = Literal["compile", "read", "synchronize", "write"]


class HostEvent(NamedTuple):
    """Something that held up the host, between two readings of `time.perf_counter`."""

    kind: EventKind
    subject: str
    nbytes: int
    start: float
    end: float


class Listener:
    captures: ClassVar[bool] = False  # whether it keeps commands from running, and from listeners further out
    active = False  # A task or a thread that copied the context still has the listener after its block.

    def hear(self, queue: Any, command: Command, values: Values, keep: Iterable[object]) -> None:
        """Called with a `CommandQueue` and the arguments of its `enqueue`, before the command runs."""
        raise NotImplementedError

    def note(self, event: HostEvent) -> None:
        """Called after the event."""


# Innermost first.
LISTENERS: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    flush_pending()
    outer = LISTENERS.get()

    def stop() -> None:
        listener.active = False
        LISTENERS.set(outer)

    try:
        try:
            listener.active = True
            LISTENERS.set((listener, *outer))
            yield
        finally:
            flush_pending()
        stop()  # Ctrl-C can cut short one of the two calls, but not both.
    finally:
        stop()


def noted(
    kind: EventKind, subject: str, nbytes: int, work: Callable[[*Arguments], Result], *arguments: *Arguments
) -> Result:
    """Call `work`, and tell the listeners how long it took."""
    listeners = LISTENERS.get()
    if not listeners:
        return work(*arguments)
    start = time.perf_counter()
    result = work(*arguments)
    event = HostEvent(kind, subject, nbytes, start, time.perf_counter())
    for listener in listeners:
        if listener.active:
            listener.note(event)
    return result


def is_capturing() -> bool:
    listeners = LISTENERS.get()
    return bool(listeners) and any(listener.captures and listener.active for listener in listeners)


def refuse_while_capturing(action: str) -> None:
    if is_capturing():
        raise DispatchError(
            f"Cannot {action} inside mw.capture(), because the captured launches have not run and a replay "
            "would not repeat this. Do it before or after the block."
        )


def unreplayed_error() -> DispatchError:
    return DispatchError(
        "This result was captured and has no values yet, because mw.capture() records launches without "
        "running them. Call graph.replay() before you use it."
    )
