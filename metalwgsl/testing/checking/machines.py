"""The interpreter standing in for other GPUs: those with another subgroup size, or another order of work."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from metalwgsl.backends.interpreter.backend import DEFAULT_SUBGROUP_SIZE, adapter_name
from metalwgsl.backends.interpreter.ordering import ORDERS, Order


class Machine(NamedTuple):
    subgroup_size: int
    order: Order | None = None  # None for lockstep, which the sanitizer needs

    @property
    def adapter(self) -> str:
        return adapter_name(self.subgroup_size, self.order)


@dataclass(frozen=True)
class Machines:
    """Those that could make a difference to one kernel."""

    usual: Machine
    sizes: Sequence[int]  # the other subgroup sizes
    orders: Sequence[Order]

    @classmethod
    def for_kernel(cls, sizes: Sequence[int], has_subgroups: bool, has_atomics: bool) -> Machines:
        """Without atomics, a result that depends on the order is a race, which lockstep finds."""
        usual = DEFAULT_SUBGROUP_SIZE if DEFAULT_SUBGROUP_SIZE in sizes else sizes[0]
        others = [size for size in sizes if size != usual and has_subgroups]
        return cls(Machine(usual), others, ORDERS if has_atomics else ())

    def in_turn(self, turn: int) -> list[Machine]:
        """The few that one example runs on. Successive turns go through every pair of a size and an order."""
        size = self.sizes[turn % len(self.sizes)] if self.sizes else self.usual.subgroup_size
        machines = [self.usual, Machine(size)]
        if self.orders:
            laps = turn // math.lcm(len(self.sizes) or 1, len(self.orders))
            machines.append(Machine(size, self.orders[(turn + laps) % len(self.orders)]))
        return list(dict.fromkeys(machines))

    def all_sizes(self, turn: int) -> list[Machine]:
        """Enough to tell what a failure depends on."""
        size = self.in_turn(turn)[-1].subgroup_size
        return [self.usual, *map(Machine, self.sizes), *(Machine(size, order) for order in self.orders)]
