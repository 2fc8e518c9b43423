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
from metalwgsl.tensor.layout import Layout, dense, dense_strides
from metalwgsl.tensor.scheduling.params import ParamsFormat
from metalwgsl.tensor.scheduling.schedule import Schedule, Step
from metalwgsl.tensor.scheduling.symbols import Symbol, Trace, deferred

MAX_CACHED_PLANS = 8192
# A trace costs as much as planning about ten times, so it waits until the lengths have changed a few times.
MISSES_PER_TRACE = 3
MAX_TRACES = 16
MAX_TRACED_LAUNCHES = 16
MAX_CACHED_TEMPLATES = 1024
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


class _Templates:
    """The traces of one planner with its settings, each of which plans for a range of lengths and offsets."""

    def __init__(self) -> None:
        self.traced: list[Callable[[Sequence[Layout]], Plan | None]] = []
        self.misses = 0
        self.can_trace = True


_plans: BoundedCache[Plan] = BoundedCache(MAX_CACHED_PLANS)
_templates: BoundedCache[_Templates] = BoundedCache(MAX_CACHED_TEMPLATES)


def plan_for(
    device: Device,
    planner: Planner,
    settings: tuple[Hashable, ...],
    names: tuple[str, ...],
    layouts: tuple[Layout, ...],
) -> Plan:
    """What a planner makes of these settings and layouts. `names` are those of the tensors' allocations."""
    key = device, planner, settings, layouts
    plan = _plans.get(key)
    if plan is not None:
        return plan
    outlines = device, planner, settings, *[layout.outline for layout in layouts]
    templates = _templates.get(outlines) or _templates.put(outlines, _Templates())
    for template in templates.traced:
        if plan := template(layouts):
            return _plans.put(key, plan)
    plan = _plans.put(key, _compiled(device, planner, settings, names, layouts))
    templates.misses += 1
    if (
        templates.can_trace
        and templates.misses % MISSES_PER_TRACE == 0
        and len(plan.launches) <= MAX_TRACED_LAUNCHES
    ):
        trace = Trace()
        symbolic = [SymbolicLayout(trace, f"layouts[{index}]", each) for index, each in enumerate(layouts)]
        try:
            template = trace.function("layouts", _compiled(device, planner, settings, names, symbolic))
        except TypeError:  # The planner does something to a length that symbols cannot follow.
            templates.can_trace = False
        else:
            templates.traced = [template, *templates.traced[: MAX_TRACES - 1]]
    return plan


class SymbolicLayout(Layout):
    __slots__ = ()

    def __init__(self, trace: Trace, name: str, like: Layout) -> None:
        for attribute in Layout.__slots__:
            setattr(self, attribute, getattr(like, attribute))
        for attribute in "size", "nbytes", "offset", "extent":
            setattr(self, attribute, trace.symbol(f"{name}.{attribute}", getattr(like, attribute)))
        for attribute in "shape", "strides":
            values = enumerate(getattr(like, attribute))
            setattr(self, attribute, tuple(trace.symbol(f"{name}.{attribute}[{i}]", n) for i, n in values))
        if like.contiguous:
            self.strides = dense_strides(self.shape)
        self._squeezed = None


def _compiled(
    device: Device,
    planner: Planner,
    settings: Sequence[Hashable],
    names: Sequence[str],
    layouts: Sequence[Layout],
) -> Plan:
    schedule = Schedule(device.capabilities, device.backend.name)
    planner(schedule, layouts, *settings)
    places = {name: place for place, name in enumerate((*names, *schedule.results, *schedule.scratch_bytes))}
    launches = [_planned(device, step, places) for step in schedule.steps]
    results = [deferred(dense, tuple(shape), dtype) for shape, dtype in schedule.results.values()]
    return Plan(launches, results, list(schedule.scratch_bytes.values()))


def _planned(device: Device, step: Step, places: dict[str, int]) -> PlannedLaunch:
    defines = tuple(
        [(name, int(each) if isinstance(each, Symbol) else each) for name, each in step.defines.items()]
    )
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
        deferred(work_of, invocations, moved),
        uniform.numbers_bytes if uniform else 0,
        deferred(uniform.pack, *uniform.flattened(step.params)) if uniform else None,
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
