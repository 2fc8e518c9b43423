"""An entry point that is ready to run, and the running of it, one batch of workgroups at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from metalwgsl.backends.interpreter.addresses import Address
from metalwgsl.backends.interpreter.batch import LaneBatch
from metalwgsl.backends.interpreter.expressions import Evaluate
from metalwgsl.backends.interpreter.geometry import Geometry
from metalwgsl.backends.interpreter.invocations import OutOfSteps
from metalwgsl.backends.interpreter.memory import UNWRITTEN_BYTE, VariableMemory, copy_bytes
from metalwgsl.backends.interpreter.ordering import Order, take_turns
from metalwgsl.backends.interpreter.races import History, Stamps
from metalwgsl.backends.interpreter.sanitizer import Sanitizer, Watch
from metalwgsl.backends.interpreter.sites import location_bytes
from metalwgsl.backends.interpreter.statements import StatementCompiler
from metalwgsl.backends.interpreter.textures.texels import TEXEL_LOCATION_BYTES, BoundTexture
from metalwgsl.runtime.grid import Grid
from metalwgsl.runtime.textures.shapes import SamplerState
from metalwgsl.wgsl.info import is_stored
from metalwgsl.wgsl.layout import size_of
from metalwgsl.wgsl.reflect.entry_point import Input, builtin_of, input_struct
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.semantics.rules import is_plain
from metalwgsl.wgsl.semantics.values import Lanes
from metalwgsl.wgsl.syntax import tree

# Enough lanes to hide NumPy's cost for a call, and few enough for a statement's arrays to stay in cache.
BATCH_LANES = 16_384
# A batch is narrower if its variables would take more than this.
BATCH_BYTES = 32 << 20
# About as many lanes as cost the same as one. Used where a batch may make very many passes of a loop: one
# lane wins each round of compare-exchange, and an endless wait on an atomic spends the sanitizer's budget.
NARROW_BATCH_LANES = 1024
# A sanitized byte of workgroup memory comes with this many, for stamps and states.
SHADOWED_BYTES = 8


class Bytes(NamedTuple):
    """What fills a binding."""

    data: Lanes
    states: Lanes | None


Filling = Bytes | BoundTexture | SamplerState


class Executable:
    def __init__(
        self, program: Program, subgroup_size: int | None, trusted: bool, order: Order | None
    ) -> None:
        self._order = order
        self.program = program
        self._trusted = trusted
        self._subgroup_size = subgroup_size if subgroup_size and "subgroups" in program.info.features else 1
        program.check()
        semantics = program.semantics
        self._compiler = compiler = StatementCompiler(semantics)
        for function in program.functions:
            compiler.function(function)
        self._inputs = {each: _input(each) for each in program.entry.parameters}
        variables = [each for each in program.declarations if isinstance(each, tree.Var)]
        private = [each for each in variables if each.space == "private"]
        self._declare_private = [compiler.statement(each) for each in private]
        self._shared = {each: semantics.declared_type(each) for each in variables if each.space != "private"}

        named = (node for node in program.nodes if isinstance(node, tree.Let | tree.Var | tree.Parameter))
        types = (semantics.declared_type(each) for each in named if each not in self._shared)
        self._invocation_bytes = sum(size_of(type_) for type_ in types if is_plain(type_))

    def run(
        self,
        workgroups: Grid,
        bindings: Mapping[str, Filling],
        watch: Watch | None,
        pause: Callable[[], None],
    ) -> None:
        geometry = Geometry(workgroups, self.program.info.workgroup_size, self._subgroup_size)
        sanitizer = None
        if watch is not None:
            source, sites = self.program.source, self._compiler.sites
            stamps = Stamps(geometry, len(sites), "subgroupBarrier" in self._compiler.intrinsics)
            sanitizer = Sanitizer(source, sites, geometry, stamps, watch, self._trusted)
        buffers: dict[tree.Declaration, object] = {
            variable: self._buffer(variable, bindings[variable.name], watch is not None)
            for variable in self._shared
            if variable.space != "workgroup"
        }
        for together in self._batches(geometry, watch is not None):
            pause()
            batch = LaneBatch(geometry, together, sanitizer, pause, geometry.occupied(together))
            batch.slots.update(buffers)
            try:
                self._run_batch(batch)
            except OutOfSteps as stop:
                assert sanitizer is not None
                sanitizer.nontermination(stop)
                return
            if watch is not None:
                watch.workgroups += len(together)
                watch.most_steps = max(watch.most_steps, batch.steps)

    def _batches(self, geometry: Geometry, watched: bool) -> Iterator[range]:
        contended, total = (
            "atomicCompareExchangeWeak" in self._compiler.intrinsics,
            math.prod(geometry.workgroups),
        )
        for left in [range(total)] if self._order is None else self._order.workgroups(total):
            while left:
                narrow = contended or (watched and left.start == 0)
                count = self._batch_workgroups(geometry, NARROW_BATCH_LANES if narrow else BATCH_LANES)
                yield left[:count]
                left = left[count:]

    def _batch_workgroups(self, geometry: Geometry, lanes: int) -> int:
        nbytes = self._invocation_bytes * geometry.workgroup_lanes
        nbytes += self.program.info.workgroup_memory * SHADOWED_BYTES
        return max(1, min(lanes // geometry.workgroup_lanes, BATCH_BYTES // max(nbytes, 1)))

    def _run_batch(self, batch: LaneBatch) -> None:
        if batch.sanitizer is not None:
            batch.stamps = batch.sanitizer.stamps.first(batch.workgroups)
        for variable in self._shared:
            if variable.space == "workgroup":
                batch.slots[variable] = self._workgroup_variable(variable, batch)
        turns = [] if self._order is None else self._order.turns(batch.geometry)
        if len(turns) < 2:
            self._run_entry(batch)
        else:
            take_turns(*(partial(self._run_turn, batch, lanes) for lanes in turns))

    def _run_turn(self, whole: LaneBatch, lanes: Lanes, let_others_run: Callable[[], None]) -> None:
        occupied = whole.everyone.bits & np.tile(lanes, len(whole.workgroups))
        batch = LaneBatch(whole.geometry, whole.workgroups, None, whole.pause, occupied)
        batch.slots, batch.let_others_run = dict(whole.slots), let_others_run
        self._run_entry(batch)

    def _run_entry(self, batch: LaneBatch) -> None:
        for declare in self._declare_private:
            declare(batch, batch.everyone)
        for parameter, value in self._inputs.items():
            batch.slots[parameter] = value(batch)
        self._compiler.bodies[self.program.entry](batch, batch.everyone)

    def _buffer(self, variable: tree.Var, contents: Filling, watched: bool) -> object:
        if not isinstance(contents, Bytes):
            if (
                isinstance(contents, BoundTexture)
                and watched
                and is_stored(self.program.info.bindings[variable.name])
            ):
                contents.history = History(
                    len(contents.contents) * TEXEL_LOCATION_BYTES, TEXEL_LOCATION_BYTES
                )
            return contents
        memory = VariableMemory(variable.name, variable.space, self._shared[variable], *contents)
        binding = self.program.info.bindings[variable.name]
        if watched and is_stored(binding):
            _watch_for_races(memory)
        return Address(memory, 0, 0, memory.length, ())

    def _workgroup_variable(self, variable: tree.Var, batch: LaneBatch) -> Address:
        type_, copies = self._shared[variable], len(batch.workgroups)
        stride = copy_bytes(type_)
        data, states = np.zeros(copies * stride, np.uint8), None
        # GPUs skip the zeroing for a trusted kernel, so this holds it to its promise not to rely on that.
        if self._trusted:
            states = None if batch.sanitizer is None else data.copy()
            data[:] = UNWRITTEN_BYTE
        memory = VariableMemory(variable.name, "workgroup", type_, data, states)
        if batch.sanitizer is not None:
            _watch_for_races(memory)
        starts = 0 if copies == 1 else (np.arange(copies) * stride).repeat(batch.geometry.workgroup_lanes)
        return Address(memory, starts, starts, memory.length, ())


def _input(declaration: Input) -> Evaluate:
    """The value of an entry point's parameter: a built-in input, or a struct of them."""
    if struct := input_struct(declaration):
        members = list(map(_input, struct.members))
        return lambda batch: tuple(member(batch) for member in members)
    name = builtin_of(declaration)
    assert name is not None
    return lambda batch: batch.geometry.built_in(name, batch.workgroups)


def _watch_for_races(memory: VariableMemory) -> None:
    memory.history = History(memory.data.size, location_bytes(memory.type))
