"""The launches for a sequence of pending operations, found by its signatures or else by its structure."""

from __future__ import annotations

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from itertools import accumulate, count
from operator import itemgetter
from typing import Any, NamedTuple

from metalwgsl.errors import GpuError
from metalwgsl.runtime.device import Device
from metalwgsl.tensor.fusion.dataflow import Structure, Task, tasks_of
from metalwgsl.tensor.fusion.failures import failure_of
from metalwgsl.tensor.fusion.folding import fold
from metalwgsl.tensor.fusion.grouping import Grouping
from metalwgsl.tensor.fusion.groups import GroupBuilder, Placed, plan_group
from metalwgsl.tensor.fusion.signatures import Signature
from metalwgsl.tensor.fusion.views import view_into
from metalwgsl.tensor.layout import Layout
from metalwgsl.tensor.scheduling.plans import PlannedLaunch, plan_for

MAX_CACHED_STRUCTURES = 1024
MAX_CACHED_PICKERS = 8192
# More would gain little, and cost registers.
MAX_OPERANDS = 24
# A kernel has its own, and one more if its grid is folded. On a Mac they take the same slots as its operands.
UNIFORMS = 2
# A cut is taken to repeat the start of the sequence if this many operations after each are alike.
PERIOD_EVIDENCE = 16

# Picks items of a list, as a sequence.
Picker = Callable[[Any], Sequence[Any]]


class Ordered(NamedTuple):
    """A group at its place in the order of launching."""

    placed: Placed
    finished: tuple[int, ...]  # the memories that no later group uses
    temporaries: tuple[int, ...]  # those of them that nothing beyond the sequence can see


class Turn(NamedTuple):
    """A launch, or the error that planning it gave. Memories are counted through the sequence."""

    name: str
    launch: PlannedLaunch | GpuError
    pick_memories: Picker
    pick_numbers: Picker | None
    # The memories that it is first to write: each with its bytes, and one whose block it may take over.
    new: Sequence[tuple[int, int, int]]
    written: Mapping[int, bool]  # what its kernel's launches write, and whether the sequence allocates each
    finished: Sequence[int] = ()  # as in `Ordered`
    temporaries: Sequence[int] = ()


class Routine(NamedTuple):
    covered: int  # operations, from the first
    turns: Sequence[Turn]
    scratch_count: int  # These memories follow the sequence's own.
    has_failures: bool = False


def routine_for(
    device: Device,
    signatures: Sequence[Signature],
    memories: tuple[int, ...],
    holders: Sequence[int],
    may_stop_early: bool,
) -> Routine:
    """`memories` is as in `Structure`. `holders` counts the references to each target, the sequence's too."""
    layouts = [layout for signature in signatures for layout in signature.layouts]
    structure = _structure_of(signatures, layouts, memories, holders)
    limits = device.capabilities.limits
    max_operands = min(limits.max_storage_buffers, (limits.max_buffers or math.inf) - UNIFORMS, MAX_OPERANDS)
    try:
        covered, groups = _groups_of(structure, max_operands, may_stop_early)
    except Exception as error:
        first, count = signatures[0], len(signatures[0].layouts)
        name = first.kind.form.name
        failure = failure_of(name, error, partial(_groups_of, structure, max_operands, may_stop_early))
        if len(signatures) > 1:
            return routine_for(device, [first], memories[:count], holders[:1], False)
        return Routine(1, [Turn(name, failure, list, None, (), {0: not first.kind.in_place})], 0, True)

    turns: list[Turn] = []
    scratch, has_failures = len(memories), False
    # By the bit length of their sizes, the temporaries that are over. Handing a block on costs less than a
    # trip through the pool.
    spare: defaultdict[int, list[int]] = defaultdict(list)
    sizes: dict[int, int] = {}  # of the memories that have been allocated
    for placed, finished, temporaries in groups:
        group, names, own, places, numbers, written = placed
        own_layouts = tuple([layouts[place] for place in places])
        try:
            plan = plan_for(device, plan_group, (group,), names, own_layouts)
        except Exception as error:
            again = partial(plan_for, device, plan_group, (group,), names, own_layouts)
            turns.append(Turn(group.name, failure_of(group.name, error, again), list, None, (), written))
            has_failures = True
            continue
        wanted = {m: layouts[m].extent * layouts[m].dtype.itemsize for m in written if written[m]}
        if plan.scratch_bytes:
            added = range(scratch, scratch := scratch + len(plan.scratch_bytes))
            own, finished, temporaries = (*own, *added), (*finished, *added), (*temporaries, *added)
            wanted.update(zip(added, plan.scratch_bytes, strict=True))
            written = {**written, **dict.fromkeys(added, True)}
        for launch in plan.launches:
            bound, pick_memories = _bound(own, launch.allocations)
            new = []
            for memory in bound:
                if memory in wanted and memory not in sizes:
                    sizes[memory] = nbytes = wanted[memory]
                    donors = spare[nbytes.bit_length()]
                    new.append((memory, nbytes, donors.pop() if donors else memory))
            pick_numbers = _picker(numbers) if numbers and launch.numbers_bytes else None
            ended = (finished, temporaries) if launch is plan.launches[-1] else ()
            turns.append(Turn(group.name, launch, pick_memories, pick_numbers, new, written, *ended))
        for memory in temporaries if device.driver.reuses_memory else ():
            if memory in sizes:
                spare[sizes[memory].bit_length()].append(memory)
    return Routine(covered, turns, scratch - len(memories), has_failures)


def _structure_of(
    signatures: Sequence[Signature],
    layouts: Sequence[Layout],
    memories: tuple[int, ...],
    holders: Sequence[int],
) -> Structure:
    alive, index, uses = [], 0, Counter(memories) if len(signatures) > 1 else None
    for signature, held in zip(signatures, holders, strict=True):
        alive.append(uses is None or held > uses[memories[index]])
        index += len(signature.layouts)
    firsts = [layouts[first] for first in memories]
    return Structure(
        tuple([signature.kind for signature in signatures]),
        tuple(alive),
        memories,
        first_indices(zip(memories, layouts, strict=True)),
        first_indices([layout.shape for layout in layouts]),
        tuple(
            [
                None if own is first else view_into(own, first)
                for own, first in zip(layouts, firsts, strict=True)
            ]
        ),
    )


def first_indices(items: Iterable[Hashable]) -> tuple[int, ...]:
    """For each item, the index of the first that equals it."""
    first: dict[Hashable, int] = {}
    return tuple(map(first.setdefault, items, count()))


@functools.lru_cache(MAX_CACHED_PICKERS)
def _bound(own: tuple[int, ...], allocations: tuple[int, ...]) -> tuple[tuple[int, ...], Picker]:
    memories = tuple([own[place] for place in allocations])
    return memories, _picker(memories)


@functools.lru_cache(MAX_CACHED_PICKERS)
def _picker(indices: tuple[int, ...]) -> Picker:
    return itemgetter(*indices) if len(indices) > 1 else itemgetter(slice(indices[0], indices[0] + 1))


@functools.lru_cache(MAX_CACHED_STRUCTURES)
def _groups_of(structure: Structure, max_operands: int, may_stop_early: bool) -> tuple[int, list[Ordered]]:
    def grouped(covered: int) -> tuple[list[Task], Grouping]:
        tasks = tasks_of(structure, covered)
        fold(tasks, max_operands)
        return tasks, Grouping(tasks, structure.shapes, max_operands)

    tasks, grouping = grouped(len(structure.kinds))
    if may_stop_early:
        tasks, grouping = grouped(_best_cut(tasks, grouping))
    groups = [GroupBuilder(structure, each).build(grouping.stores(each)) for each in grouping.clusters()]
    last_use = {memory: placed for placed in groups for memory in placed.memories}
    seen_later = {task.memory for task in tasks if task.outlives}
    unseen = {task.memory for task in tasks} - seen_later
    ordered = []
    for placed in groups:
        finished = tuple(memory for memory in placed.memories if last_use[memory] is placed)
        ordered.append(Ordered(placed, finished, tuple(filter(unseen.__contains__, finished))))
    return len(tasks), ordered


def _best_cut(tasks: Sequence[Task], grouping: Grouping) -> int:
    """How many operations to launch when the queue is full. The newest wait for the readers yet to come.

    The cut parts as few results from their kernels as it can. In a loop it falls at the same point of each
    turn, so that the same kernels recur.
    """
    kernel_of = {task: cluster[0] for cluster in grouping.clusters() for task in cluster}
    changes = [0] * (len(tasks) + 1)
    for task in tasks:
        fused = [r.reader for r in task.readers if task.folded or kernel_of.get(r.reader) is kernel_of[task]]
        if fused:
            weight = 1 if task.stored else 2
            changes[task.position + 1] += weight
            changes[fused[-1].position + 1] -= weight
    parted, kinds = list(accumulate(changes)), [task.kind for task in tasks]

    def drawbacks(cut: int) -> tuple[int, bool, int]:
        return parted[cut], kinds[cut : cut + PERIOD_EVIDENCE] != kinds[:PERIOD_EVIDENCE], -cut

    return min(range(max(len(tasks) // 5, 1), len(tasks) * 4 // 5 + 1), key=drawbacks)
