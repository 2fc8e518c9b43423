"""One kernel's worth of tasks, as expressions over operands."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from metalwgsl.tensor.dtypes import UINT32, DType
from metalwgsl.tensor.fusion.dataflow import Structure, Task
from metalwgsl.tensor.fusion.folding import Path, through
from metalwgsl.tensor.fusion.nodes import Node, rewritten, tensor_leaf, typed_number
from metalwgsl.tensor.fusion.views import composed
from metalwgsl.tensor.layout import Layout, Shape
from metalwgsl.tensor.scheduling.schedule import Region, Schedule
from metalwgsl.tensor.scheduling.splitting import Strided

Key = TypeVar("Key", bound=Hashable)

MAX_CACHED_GROUPS = 4096
MAX_NAMED_OPERATIONS = 6
# The allocation of an operand that has none, because each element's value is its own place.
POSITIONS = "positions"


class Operand(NamedTuple):
    allocation: str
    path: tuple[int, ...]  # the layouts that it is seen through, and then its own
    is_lookup: bool = False  # whether any invocation may load any of its elements


@dataclass(frozen=True, eq=False)
class Group:
    """It holds no length: a plan's key is a group and its layouts. A tensor leaf's slot is an operand's."""

    name: str
    planner: Callable[[Schedule, Work], None]
    results: tuple[tuple[int, Node], ...]  # the operand that each is written to, and its expression
    operands: tuple[Operand, ...]
    per_row: frozenset[int]  # the operands that have the shape of a reduction's result
    whole: frozenset[int]  # the results that fill their allocations
    numbers: tuple[DType, ...]
    shape: int  # the layout that has it
    reduced: tuple[bool, ...]


_group = functools.lru_cache(MAX_CACHED_GROUPS)(Group)


class Work(NamedTuple):
    """A group with its lengths, as a planner takes it. Operands have strides for all the axes of `shape`."""

    name: str
    shape: Shape
    results: tuple[tuple[int, Node], ...]
    operands: Sequence[Strided]
    numbers: tuple[DType, ...]
    whole: frozenset[int] = frozenset()
    reduced: tuple[bool, ...] = ()
    per_row: frozenset[int] = frozenset()
    factor_shapes: Mapping[int, Shape] = {}  # A product's factors have axes of their own.


class Placed(NamedTuple):
    """A group, and where in its sequence it finds what it needs."""

    group: Group
    names: tuple[str, ...]  # of its allocations
    memories: tuple[int, ...]
    layouts: tuple[int, ...]
    numbers: tuple[int, ...]
    written: Mapping[int, bool]  # for each memory that it writes, whether the sequence has to allocate it


def plan_group(schedule: Schedule, layouts: Sequence[Layout], group: Group) -> None:
    shape, operands, factor_shapes = layouts[group.shape].shape, [], {}
    for slot, (allocation, path, is_lookup) in enumerate(group.operands):
        if is_lookup:
            table = layouts[path[0]]
            operands.append(
                Strided(Region(allocation, table.dtype, table.offset, table.size), (0,) * len(shape))
            )
            continue
        offset, strides = composed([layouts[index] for index in path])
        if group.reduced and slot in group.per_row:
            kept = iter(strides)
            strides = tuple([0 if reduced else next(kept) for reduced in group.reduced])
        factor_shapes[slot] = layouts[path[0]].shape
        dtype = UINT32 if allocation == POSITIONS else layouts[path[-1]].dtype
        operands.append(Strided(Region(allocation, dtype, offset), strides))
    name, results, numbers = group.name, group.results, group.numbers
    work = Work(
        name, shape, results, operands, numbers, group.whole, group.reduced, group.per_row, factor_shapes
    )
    group.planner(schedule, work)


class GroupBuilder:
    """Joins the expressions of a cluster's tasks, and of those that are folded into them."""

    def __init__(self, structure: Structure, cluster: Sequence[Task]) -> None:
        self._structure = structure
        self._cluster = cluster
        self._values: dict[tuple[Task, Path], Node] = {}
        # Each of these numbers its keys in order of first use.
        self._memories: dict[int, int] = {}
        self._places: dict[int, int] = {}
        self._operands: dict[Operand, int] = {}
        self._numbers: dict[tuple[int, DType], int] = {}

    def build(self, stores: Sequence[Task]) -> Placed:
        slots = [self._operand(task.memory, (), task.place) for task in stores]
        for task in self._cluster:
            self._value(task, ())
        # The widest numbers come first, so that none needs padding.
        numbers = sorted(self._numbers, key=lambda number: -number[1].itemsize)
        moved = {self._numbers[number]: typed_number(slot, number[1]) for slot, number in enumerate(numbers)}
        expressions = [self._values[task, ()] for task in stores]
        expressions = rewritten(expressions, lambda old: moved[old.slot] if old.name == "number" else None)

        leader = next((task for task in self._cluster if not task.is_elementwise), self._cluster[0])
        reduced, shapes = leader.kind.reduced, self._structure.shapes
        full = self._structure.places[leader.index + bool(reduced)]
        shape = _numbered(self._places, full)
        places = list(self._places)
        group = _group(
            self._name(),
            leader.kind.form.planner,
            tuple(zip(slots, expressions, strict=True)),
            tuple(self._operands),
            frozenset(
                s
                for each, s in self._operands.items()
                if each.is_lookup or shapes[places[each.path[0]]] != shapes[full]
            ),
            frozenset(slot for slot, task in zip(slots, stores, strict=True) if task.kind.covers),
            tuple(dtype for _, dtype in numbers),
            shape,
            reduced,
        )
        written = {task.memory: task.is_new for task in stores}
        names = tuple(map(str, range(len(self._memories))))
        return Placed(group, names, (*self._memories,), (*places,), (*(i for i, _ in numbers),), written)

    def _name(self) -> str:
        tasks = sorted({task for task, _ in self._values}, key=lambda task: task.position)
        names = list(dict.fromkeys(task.kind.form.name for task in tasks))
        if len(names) > MAX_NAMED_OPERATIONS:
            names[MAX_NAMED_OPERATIONS - 2 : -1] = ["..."]
        return "+".join(names)

    def _value(self, task: Task, path: Path) -> Node:
        if (task, path) not in self._values:
            (self._values[task, path],) = rewritten(
                [task.kind.form.expression], lambda leaf: self._leaf(task, path, leaf)
            )
        return self._values[task, path]

    def _leaf(self, task: Task, path: Path, leaf: Node) -> Node | None:
        if leaf.name == "number":
            return typed_number(
                _numbered(self._numbers, (task.first_number + leaf.slot, leaf.dtype)), leaf.dtype
            )
        if leaf.name not in ("tensor", "position"):
            return None
        if task.kind.form.looks_up and (first := task.reads[0].writer) and first.folded:
            # Rolls commute, so this one can go on from the index that the first has worked out.
            table, index = self._value(first, path).arguments
            return table if leaf.name == "tensor" else index
        if leaf.name == "position":
            return tensor_leaf(self._operand(None, path, task.place), UINT32)
        read = task.reads[leaf.slot]
        if read.is_lookup:
            return tensor_leaf(self._operand(read.memory, (), read.place, is_lookup=True), leaf.dtype)
        if read.writer and read.writer.folded:
            return self._value(read.writer, through(path, read))
        if read.writer and read.writer in self._cluster:
            return self._values[read.writer, ()]
        return tensor_leaf(self._operand(read.memory, path, read.place), leaf.dtype)

    def _operand(self, memory: int | None, path: Path, place: int, is_lookup: bool = False) -> int:
        allocation = POSITIONS if memory is None else str(_numbered(self._memories, memory))
        layouts = (_numbered(self._places, each) for each in (*(view.place for view in path), place))
        return _numbered(self._operands, Operand(allocation, tuple(layouts), is_lookup))


def _numbered(numbers: dict[Key, int], key: Key) -> int:
    return numbers.setdefault(key, len(numbers))
