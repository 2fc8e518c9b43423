"""Watches one launch, and words what goes wrong in it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from metalwgsl.backends.interpreter.findings import Finding, Ignored, Kind
from metalwgsl.backends.interpreter.geometry import Geometry
from metalwgsl.backends.interpreter.invocations import Invocations, OutOfSteps
from metalwgsl.backends.interpreter.masks import Mask
from metalwgsl.backends.interpreter.memory import VariableMemory
from metalwgsl.backends.interpreter.races import SPACES, Conflict, Stamps
from metalwgsl.backends.interpreter.sites import Overrun, Site
from metalwgsl.backends.interpreter.taint import HIDDEN, LANE_SHIFT, ORIGIN_SHIFT, Tainted, plain
from metalwgsl.runtime.grid import Grid
from metalwgsl.wgsl.semantics.values import Lanes, Value, each, leaves
from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.types import RawBuffer

# Findings by what makes them the same fault.
Findings = dict[Hashable, Finding]

_ORDERED_SPACE = {
    "workgroupBarrier": "workgroup",
    "workgroupUniformLoad": "workgroup",
    "storageBarrier": "storage",
    "textureBarrier": "texture",
}
_READ_OUTSIDE = "A GPU may give zero, or any other element of the variable."
_WRITE_OUTSIDE = "A GPU may drop the write, or let it land on any other element of the variable."


@dataclass
class Watch:
    """Asks for launches to be sanitized, and collects what they show."""

    step_budget: int
    ignored: Sequence[Ignored] = ()
    findings: Findings = field(default_factory=dict)
    workgroups: int = 0  # that have run
    most_steps: int = 0  # passes of loops, in any batch

    def clear(self) -> None:
        self.findings.clear()
        self.workgroups = self.most_steps = 0


class TaintOrigin(NamedTuple):
    """A place that taints values. `explain` takes a mark's detail, and gives the words and the index."""

    kind: Kind
    offset: int
    variable: str | None
    explain: Callable[[np.uint32], tuple[str, int | None]]


class Sanitizer:
    def __init__(
        self,
        source: Source,
        sites: Sequence[Site],
        geometry: Geometry,
        stamps: Stamps,
        watch: Watch,
        trusted: bool,
    ) -> None:
        self._source = source
        self._sites = sites
        self._geometry = geometry
        self._findings = watch.findings
        self.stamps = stamps
        self.step_budget = watch.step_budget
        self.checks_domains = not trusted  # Built-in kernels make and test NaNs on purpose.
        self._ignored = watch.ignored
        self._origins: list[TaintOrigin] = []  # of marks, which number them from 1
        self._origin_numbers: dict[Hashable, int] = {}

    def out_of_bounds(
        self, batch: Invocations, outside: Mask, site: Site, name: str, overrun: Overrun
    ) -> None:
        """An access that is a fault whatever becomes of its value."""
        self.use(batch, Tainted(None, self.stray(batch, site, name, overrun)), outside)

    def stray(self, batch: Invocations, site: Site, name: str, overrun: Overrun) -> Lanes:
        """The marks for an access with an index that is out of bounds."""
        dtype, problem = np.dtype(f"{overrun.indices.dtype.kind}4"), overrun.problem
        risk = _READ_OUTSIDE if site.action == "reads" else _WRITE_OUTSIDE

        def explain(bits: np.uint32) -> tuple[str, int]:
            index = int(bits.view(dtype))
            return f"{site.action} `{name}` {problem.format(index)}. {risk} Guard the index.", index

        origin = TaintOrigin("out-of-bounds", site.offset, name, explain)
        return self._marks(batch, (site, name, problem), origin, overrun.indices.astype(np.uint32))

    def unwritten(self, batch: Invocations, site: Site, memory: VariableMemory, offsets: Lanes) -> Lanes:
        """The marks for reading bytes that nothing has written."""

        def explain(offset: np.uint32) -> tuple[str, int | None]:
            path, index = memory.path(int(offset))
            risk = "On a GPU it holds whatever was there before. Write it first, or start from zeros."
            return f"{site.action} `{path}`, which nothing has written. {risk}", index

        origin = TaintOrigin("uninitialized", site.offset, memory.name, explain)
        return self._marks(batch, (site, memory.name, "unwritten"), origin, offsets)

    def undefined(self, batch: Invocations, offset: int, problem: str, shown: Lanes, hidden: bool) -> Lanes:
        """The marks for a result that WGSL leaves open. A number of `shown` goes in the {} of `problem`."""

        def explain(bits: np.uint32) -> tuple[str, None]:
            return problem.format(f"{bits.view(np.float32):g}"), None

        origin = TaintOrigin("undefined", offset, None, explain)
        return self._marks(batch, (offset, problem), origin, shown.astype(np.float32).view(np.uint32), hidden)

    def use(self, batch: Invocations, value: Value, mask: Mask | None, stored: bool = False) -> Value:
        """Report the taint that `value` has in the lanes of `mask`, and give its numbers."""
        if type(value) is not Tainted or mask is None:
            return plain(value)
        marks = value.marks
        if stored:
            marks = each(
                lambda m, numbers: np.where((m < HIDDEN) & (numbers != numbers), 0, m), marks, value.value
            )
        found = np.unique(np.concatenate([mask.compress(leaf).ravel() for leaf in leaves(marks)]))
        found = found[found != 0] & ~HIDDEN
        for number in np.unique(found >> ORIGIN_SHIFT):
            own, origin = found[found >> ORIGIN_SHIFT == number], self._origins[number - 1]
            describe = partial(self._tainted, batch, origin, int(own[0]))
            count = len(np.unique(own >> LANE_SHIFT))
            self._record(origin.kind, origin.variable, [origin.offset], count, describe)
        return value.value

    def access(
        self, batch: Invocations, mask: Mask, site: Site, memory: VariableMemory, location: int | Lanes
    ) -> None:
        history = memory.history
        assert history is not None
        offsets = mask.compress(
            (site.halves if type(memory.type) is RawBuffer else site.locations) + location
        )
        stamps = mask.compress(batch.stamps[memory.space]) | site.number
        record = history.read if site.action == "reads" else history.write
        locations = offsets.ravel() >> (history.location_bytes.bit_length() - 1)
        conflicts = record(
            self.stamps, locations, stamps if len(offsets) == 1 else np.tile(stamps, len(offsets))
        )
        if conflicts:
            self._races(site, memory, Conflict(*map(np.concatenate, zip(*conflicts, strict=True))))

    def barrier(self, batch: Invocations, name: str, offset: int) -> None:
        geometry = self._geometry
        passing: Lanes
        if name == "subgroupBarrier":
            passing = np.logical_or.reduce(batch.mask.bits.reshape(-1, geometry.subgroup_size), axis=1)
            for space in SPACES:
                batch.stamps[space] = self.stamps.after_barrier(batch.stamps[space], passing, subgroup=True)
            return
        arrived = batch.mask.bits.reshape(-1, geometry.workgroup_lanes)[:, : geometry.workgroup_invocations]
        passing = np.logical_or.reduce(arrived, axis=1)
        if name in _ORDERED_SPACE:
            space = _ORDERED_SPACE[name]
            batch.stamps[space] = self.stamps.after_barrier(batch.stamps[space], passing)
        if batch.mask is batch.everyone or not len(split := np.flatnonzero(passing & ~arrived.all(1))):
            return

        def describe() -> Finding:
            flags, start = arrived[split[0]], split[0] * geometry.workgroup_lanes
            present, absent = (batch.invocation(start + at) for at in (flags.argmax(), flags.argmin()))
            explanation = (
                f"only {flags.sum()} of a workgroup's {len(flags)} invocations reach this {name}(): "
                f"{present} does and {absent} does not. A GPU may hang or carry on unsynchronised. Move it "
                "out of the branch, and let no invocation return or leave the loop before it."
            )
            return self._finding("divergent-barrier", offset, explanation, [present, absent])

        self._record("divergent-barrier", None, [offset], len(split), describe)

    def nontermination(self, stop: OutOfSteps) -> None:
        invocation = stop.invocation
        explanation = (
            f"invocation {invocation} was still in this loop when the budget of {self.step_budget:,} loop "
            "passes ran out, so the launch was stopped. If the loop does end, sanitize a smaller input. If "
            "it waits for another invocation, WGSL does not promise that the other one runs meanwhile."
        )
        describe = partial(self._finding, "nontermination", stop.offset, explanation, [invocation])
        self._record("nontermination", None, [stop.offset], 1, describe)

    def _marks(
        self, batch: Invocations, key: Hashable, origin: TaintOrigin, details: Lanes, hidden: bool = True
    ) -> Lanes:
        if key not in self._origin_numbers:
            self._origins.append(origin)
            ignored = self._is_ignored(origin.kind, [origin.offset])
            self._origin_numbers[key] = 0 if ignored else len(self._origins)
        number = self._origin_numbers[key]
        marks = (HIDDEN * hidden | number << ORIGIN_SHIFT) | batch.lane_numbers() << LANE_SHIFT | details
        return marks * bool(number)  # type: ignore[no-any-return]

    def _tainted(self, batch: Invocations, origin: TaintOrigin, mark: int) -> Finding:
        lane, detail = divmod(mark % (1 << ORIGIN_SHIFT), 1 << LANE_SHIFT)
        invocation, (problem, index) = batch.numbered(lane), origin.explain(np.uint32(detail))
        explanation = f"invocation {invocation} {problem}"
        return self._finding(origin.kind, origin.offset, explanation, [invocation], origin.variable, index)

    def _is_ignored(self, kind: Kind, offsets: list[int]) -> bool:
        return any(
            each.covers(kind, *self._source.locate(at)[:2]) for each in self._ignored for at in offsets
        )

    def _races(self, site: Site, memory: VariableMemory, conflict: Conflict) -> None:
        other_sites = conflict.earlier & self.stamps.site.mask
        for number in np.unique(other_sites):
            chosen = other_sites == number
            location, earlier, later = (int(column[chosen.argmax()]) for column in conflict)
            other = self._sites[number]
            describe = partial(self._race, memory, location, site, later, other, earlier)
            count = len(np.unique(conflict.later[chosen]))
            self._record("race", memory.name, [site.offset, other.offset], count, describe)

    def _race(
        self, memory: VariableMemory, location: int, site: Site, stamp: int, other: Site, other_stamp: int
    ) -> Finding:
        assert memory.history is not None
        path, index = memory.path(location * memory.history.location_bytes)
        parties = self.stamps.invocation(stamp), self.stamps.invocation(other_stamp)
        first, second = (self._geometry.global_id(*party) for party in parties)
        there = self._source.locate(other.offset)
        same_file = there.file == self._source.locate(site.offset).file
        where = f"line {there.line}" if same_file else f"{there.file}:{there.line}"
        explanation = (
            f"invocation {first} {site.action} `{path}`, which invocation {second} {other.action} at {where}"
        )
        if parties[0][0] != parties[1][0]:
            explanation += (
                ". They are in different workgroups, which no barrier orders. Use an atomic, a separate "
                "output buffer, or a second launch."
            )
        else:
            explanation += f", with no {memory.space}Barrier() between them. Add one, or use an atomic."
        if any(each.component and each.action == "writes" for each in (site, other)):
            explanation += " Writing one component of a vector may write the whole vector."
        finding = self._finding("race", site.offset, explanation, [first, second], memory.name, index)
        return replace(finding, other_line=there.line)

    def _finding(
        self,
        kind: Kind,
        offset: int,
        explanation: str,
        invocations: list[Grid],
        variable: str | None = None,
        index: int | None = None,
    ) -> Finding:
        file, line, _, text = self._source.locate(offset)
        explanation += f"\n  {text.strip()}"
        return Finding(kind, file, line, variable, index, tuple(invocations), None, 0, explanation)

    def _record(
        self,
        kind: Kind,
        variable: str | None,
        offsets: list[int],
        count: int,
        describe: Callable[[], Finding],
    ) -> None:
        if self._is_ignored(kind, offsets):
            return
        key = kind, variable, frozenset(self._source.locate(offset)[:2] for offset in offsets)
        finding = self._findings.get(key) or describe()
        self._findings[key] = replace(finding, count=finding.count + count)
