"""Schedules compiled for a device, and the one cache of them."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from metalwgsl.kernel.builtin import builtin_pipeline
from metalwgsl.runtime.bounded_cache import BoundedCache
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.launcher import Launcher, Windows
from metalwgsl.runtime.pacing import work_of
from metalwgsl.tensor.layout import Layout
from metalwgsl.tensor.scheduling.params import ParamsFormat
from metalwgsl.tensor.scheduling.schedule import Schedule, Step

MAX_CACHED_PLANS = 8192
MAX_CACHED_LAUNCHERS = 1024

# A GPU does about this many multiply-adds in the time that it moves one byte.
MULTIPLY_ADDS_PER_BYTE = 8

# Takes a Schedule to fill in, a tuple of layouts, and then its settings.
Planner = Callable[..., None]


class PlannedLaunch(NamedTuple):
    launcher: Launcher
    allocations: tuple[int, ...]  # for each buffer, its place among the tensors, the results and the scratch
    windows: Windows
    workgroups: tuple[int, int, int]
    work: int  # as `pacing` counts it
    numbers_bytes: int  # how much of a run's numbers comes before `params`
    params: bytes | None  # None if the kernel has no uniform


class Plan(NamedTuple):
    launches: Sequence[PlannedLaunch]
    results: Sequence[Layout]
    scratch_bytes: Sequence[int]


_plans: BoundedCache[Plan] = BoundedCache(MAX_CACHED_PLANS)


def plan_for(
    device: Device,
    planner: Planner,
    settings: tuple[Hashable, ...],
    names: tuple[str, ...],
    layouts: tuple[Layout, ...],
) -> Plan:
    """What a planner makes of these settings and layouts. `names` are those of the tensors' allocations."""
    key = device, planner, settings, names, layouts
    plan = _plans.get(key)
    if plan is None:
        schedule = Schedule(device.capabilities, device.backend.name)
        planner(schedule, layouts, *settings)
        plan = _plans.put(key, _compiled(device, schedule, names))
    return plan


def _compiled(device: Device, schedule: Schedule, names: Sequence[str]) -> Plan:
    places = {name: place for place, name in enumerate((*names, *schedule.results, *schedule.scratch_bytes))}
    launches = [_planned(device, step, places) for step in schedule.steps]
    return Plan(launches, list(schedule.results.values()), list(schedule.scratch_bytes.values()))


def _planned(device: Device, step: Step, places: dict[str, int]) -> PlannedLaunch:
    defines = tuple(step.defines.items())
    launcher, uniform = _launcher(
        device, step.name, step.shader, step.entry_point, defines, tuple(step.params)
    )
    windows = [step.windows[name] for name in launcher.buffer_names]
    invocations = step.workgroups * math.prod(launcher.pipeline.info.workgroup_size)
    moved = sum(window.used_bytes for window in windows) + step.multiply_adds // MULTIPLY_ADDS_PER_BYTE
    # The interpreter binds for nothing, and its sanitizer needs the true bounds.
    exact = device.driver.binds_any_size
    return PlannedLaunch(
        launcher,
        tuple(places[window.allocation] for window in windows),
        tuple((window.offset, window.nbytes if exact else 0) for window in windows),
        (step.workgroups, 1, 1),
        work_of(invocations, moved),
        uniform.numbers_bytes if uniform else 0,
        uniform.pack(*uniform.flattened(step.params)) if uniform else None,
    )


@functools.lru_cache(MAX_CACHED_LAUNCHERS)
def _launcher(
    device: Device,
    name: str,
    shader: str,
    entry_point: str | None,
    defines: tuple[tuple[str, Hashable], ...],
    param_names: tuple[str, ...],
) -> tuple[Launcher, ParamsFormat | None]:
    pipeline = builtin_pipeline(device, shader, entry_point, **dict(defines))
    launcher = Launcher(pipeline, name)
    uniforms = (ParamsFormat(pipeline.info.bindings[each], param_names) for each in launcher.value_names)
    return launcher, next(uniforms, None)
