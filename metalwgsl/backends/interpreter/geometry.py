"""Which invocation each lane stands for."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metalwgsl.runtime.grid import Grid
from metalwgsl.wgsl.layout import round_up
from metalwgsl.wgsl.semantics.values import Lanes


@dataclass(frozen=True)
class Geometry:
    """The shape of a launch. Workgroups are numbered with x fastest, as are the invocations of each."""

    workgroups: Grid
    workgroup_size: Grid
    subgroup_size: int  # 1 for a kernel that does not use subgroups

    @cached_property
    def workgroup_invocations(self) -> int:
        return math.prod(self.workgroup_size)

    @cached_property
    def workgroup_lanes(self) -> int:
        """Idle lanes fill out a workgroup's last subgroup, so that all subgroups reshape to one size."""
        return round_up(self.workgroup_invocations, self.subgroup_size)

    def occupied(self, workgroups: range) -> Lanes:
        """Which lanes of `workgroups` are invocations."""
        return np.tile(np.arange(self.workgroup_lanes) < self.workgroup_invocations, len(workgroups))

    def global_id(self, workgroup: int, local: int) -> Grid:
        group_id = _coordinates(np.array([workgroup]), self.workgroups)
        x, y, z = self._global_ids(group_id, _coordinates(np.array([local]), self.workgroup_size))[:, 0]
        return int(x), int(y), int(z)

    def built_in(self, name: str, workgroups: range) -> Lanes:
        """A built-in input for all the lanes of `workgroups`."""
        lanes = self.workgroup_lanes
        uniform = {"subgroup_size": self.subgroup_size, "num_subgroups": lanes // self.subgroup_size}
        if name in uniform:
            return np.array([uniform[name]], np.uint32)
        if name == "num_workgroups":
            return np.array(self.workgroups, np.uint32)[:, None]
        local = np.arange(lanes, dtype=np.uint32)
        numbers = np.arange(workgroups.start, workgroups.stop)
        if name == "workgroup_index":
            return numbers.astype(np.uint32).repeat(lanes)
        if name == "global_invocation_index":
            x, y, z = self.built_in("global_invocation_id", workgroups).astype(np.int64)
            width, height, _ = map(operator.mul, self.workgroups, self.workgroup_size)
            return (x + width * (y + height * z)).astype(np.uint32)  # type: ignore[no-any-return]
        group_id = _coordinates(numbers, self.workgroups)
        if name == "workgroup_id":
            return group_id if len(workgroups) == 1 else group_id.repeat(lanes, axis=1)
        if name == "global_invocation_id":
            return self._global_ids(group_id, _coordinates(local, self.workgroup_size))
        within = {
            "local_invocation_id": _coordinates(local, self.workgroup_size),
            "local_invocation_index": local,
            "subgroup_invocation_id": local % self.subgroup_size,
            "subgroup_id": local // self.subgroup_size,
        }
        return np.tile(within[name], len(workgroups))

    def _global_ids(self, group_ids: Lanes, local_ids: Lanes) -> Lanes:
        corners = group_ids * np.array(self.workgroup_size, np.uint32)[:, None]
        return (corners[:, :, None] + local_ids[:, None, :]).reshape(3, -1)


def _coordinates(numbers: Lanes, sides: Grid) -> Lanes:
    width, height, _ = sides
    return np.array([numbers % width, numbers // width % height, numbers // (width * height)], np.uint32)
