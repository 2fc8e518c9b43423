"""Orders of execution that WGSL allows and that lockstep hides, such as one subgroup far ahead."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from metalwgsl.backends.interpreter.geometry import Geometry
from metalwgsl.wgsl.semantics.values import Lanes


@dataclass(frozen=True)
class Order:
    """Some of a launch's workgroups run apart from the others, and so do some of each workgroup's subgroups.

    Subgroups wait for each other only at barriers. In a kernel that uses none, each invocation counts as one.
    """

    which: Literal["first", "last", "half"]
    ahead: bool

    def __str__(self) -> str:
        return f"{self.which} {'ahead' if self.ahead else 'behind'}"

    @property
    def description(self) -> str:
        who = "half of the" if self.which == "half" else f"the {self.which} of the"
        when = "ahead of" if self.ahead else "behind"
        return f"{who} workgroups, and of each one's invocations, {when} the rest"

    def workgroups(self, total: int) -> list[range]:
        """Runs of workgroups, each of which ends before the next starts."""
        cut = {"first": 1, "last": total - 1, "half": total // 2}[self.which]
        runs = [range(cut), range(cut, total)] if total > 1 else [range(total)]
        return runs if self.ahead == (self.which != "last") else runs[::-1]

    def turns(self, geometry: Geometry) -> list[Lanes]:
        """For each turn between two barriers, the lanes of a workgroup that run in it."""
        subgroup = np.arange(geometry.workgroup_lanes) // geometry.subgroup_size
        apart = {"first": subgroup == 0, "last": subgroup == subgroup[-1], "half": subgroup % 2 == 0}
        first = apart[self.which] == self.ahead
        return [lanes for lanes in (first, ~first) if lanes.any()]


ORDERS = tuple(Order(which, ahead) for which in ("first", "last", "half") for ahead in (False, True))


def take_turns(first: Callable[[Callable[[], None]], None], second: Callable[..., None]) -> None:
    """Run two functions, one at a time. Each is given a function to call at a barrier, to let the other run.

    The second has a thread, since a barrier may lie deep in calls and loops.
    """
    batons = threading.Semaphore(0), threading.Semaphore(0)
    ended, errors = threading.Event(), []

    def play(turn: int, work: Callable[..., None]) -> None:
        def barrier() -> None:
            if not ended.is_set():
                batons[1 - turn].release()
                batons[turn].acquire()

        try:
            if turn:
                batons[turn].acquire()
            with np.errstate(all="ignore"):
                work(barrier)
        except BaseException as error:
            errors.append(error)
        finally:
            ended.set()
            batons[1 - turn].release()

    thread = threading.Thread(target=play, args=(1, second), name="metalwgsl interpreter", daemon=True)
    thread.start()
    play(0, first)
    thread.join()
    if errors:
        raise errors[0]
