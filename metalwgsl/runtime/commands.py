"""The four commands that a device's queue takes, and the allocations that they work on."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

from metalwgsl.errors import BindingError
from metalwgsl.host.conversion import HostArray
from metalwgsl.runtime.grid import Grid

WORD_BYTES = 4

_serials = itertools.count()


class Contents(Enum):
    ARBITRARY = auto()  # Nothing has written to it since it was handed out.
    PROMISED = auto()  # Only a captured launch writes to it, and that has not been replayed.
    WRITTEN = auto()


ARBITRARY, PROMISED, WRITTEN = Contents


class Owner(ABC):
    """The application, for a block that it shares with us."""

    @abstractmethod
    def problem(self, use: str | None = None) -> str | None:
        """Why the block cannot be used now. `use` is "storage", "uniform", "sampled", "read" or "write"."""

    @abstractmethod
    def hand_over(self) -> None:
        """Submit the writes that the driver holds back."""

    def check(self, use: str | None, action: str) -> None:
        if problem := self.problem(use):
            raise BindingError(f"Cannot {action}: {problem}")


class Block:
    """One allocation. Cached launches name it by `serial`."""

    __slots__ = ("capacity", "contents", "give_back", "handle", "lease", "owner", "serial")
    give_back: Callable[[object], None]  # These two are the pool's.
    lease: object

    def __init__(self, handle: Any, capacity: int) -> None:
        self.handle = handle
        self.capacity = capacity
        self.contents = ARBITRARY
        self.owner: Owner | None = None
        self.serial = next(_serials)

    def retire_launches(self) -> None:
        """Make the next launch that uses it go through the checks again."""
        self.serial = next(_serials)


Packer = Callable[[Any], bytes]
# The bytes for each slot of a launch that has no resource, in slot order.
Values = Sequence[bytes]


@dataclass(slots=True, eq=False)
class Launch:
    """A pipeline with its resources and its grid. It is checked once, and enqueued with any values."""

    name: str  # what a profile calls it
    bound: Any  # from the driver's `bind`
    workgroups: Grid
    work: int  # as `pacing` counts it
    packers: Sequence[tuple[str, Packer]]  # for the slots that take a value, in order
    hidden_values: list[bytes]  # These follow the caller's.
    outputs: Sequence[Block]
    serials: Sequence[tuple[Block, int]]
    origin: Any = None  # the `pipeline.Origin` that says how to make it again on another device
    indirect: tuple[Any, int] | None = None  # the handle and offset of counts that stand for `workgroups`
    is_hidden: bool = False  # whether it only serves the next launch

    def is_current(self) -> bool:
        """False once one of its blocks has retired it."""
        for block, serial in self.serials:  # noqa: SIM110  (every launch runs this, and all() is slower)
            if block.serial != serial:
                return False
        return True

    def values(self, arguments: Mapping[str, object]) -> list[bytes]:
        return [pack(arguments[name]) for name, pack in self.packers] + self.hidden_values


class SharedLaunch(Launch):
    """One on a block that has an owner. It is submitted at once, so the owner's next work comes after it."""

    __slots__ = ()

    def check_owners(self) -> None:
        for block, _ in self.serials:
            if block.owner is not None:
                block.owner.check(None, f"launch `{self.name}`")


class Write(NamedTuple):
    """Copy bytes to the device, at a whole word. A last part word is filled with zeros."""

    block: Block
    offset: int
    data: HostArray


@dataclass(slots=True)
class Read:
    """Wait, and fill `out` with the bytes from a whole word on."""

    block: Block
    offset: int
    out: HostArray


class Callback(NamedTuple):
    """Call a function on the enqueuing thread. What it reads shows the commands before it."""

    function: Callable[[], None]


Command = Launch | Write | Read | Callback
