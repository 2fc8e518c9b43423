"""The launches for a sequence of pending operations, found by its signatures or else by its structure."""

from __future__ import annotations

import functools
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import accumulate, count
from operator import itemgetter
from typing import Any, NamedTuple

from metalwgsl.errors import DeviceLostError, GpuError
from metalwgsl.runtime.device import Device
from metalwgsl.tensor.fusion.dataflow import Structure, Task, tasks_of
from metalwgsl.tensor.fusion.folding import fold
from metalwgsl.tensor.fusion.grouping import Grouping
from metalwgsl.tensor.fusion.groups import GroupBuilder, Placed, plan_group
from metalwgsl.tensor.fusion.signatures import Signature
from metalwgsl.tensor.fusion.views import view_into
from metalwgsl.tensor.scheduling.plans import PlannedLaunch, plan_for

MAX_CACHED_STRUCTURES = 1024
# More would gain little, and cost registers.
MAX_OPERANDS = 24
# A kernel has its own, and one more if its grid is folded. On a Mac they take the same slots as its operands.
UNIFORMS = 2
# A cut is taken to repeat the start of the sequence if this many operations after each are alike.
PERIOD_EVIDENCE = 16

# Picks items of a list, as a sequence.
Picker = Callable[[Any], Sequence[Any]]


class Step(NamedTuple):
    """A launch, or the error that planning it gave. It finds its memories and numbers in the sequence's."""

    name: str
    launch: PlannedLaunch | GpuError
    pick_memories: Picker
    pick_numbers: Picker | None
    new: Sequence[tuple[int, int]]  # the memories that it is first to write, and their sizes in bytes
    written: Sequence[tuple[int, bool]]  # all that it writes, and whether the sequence allocates each


class Program(NamedTuple):
    covered: int  # the operations that it covers, from the first
    steps: Sequence[Step]
    scratch_count: int  # These memories follow the sequence's own.


def program_for(
    device: Device,
    signatures: Sequence[Signature],
    memories: tuple[int, ...],
    holders: Sequence[int],
    may_stop_early: bool,
) -> Program:
    """`memories` is as in `Structure`. `holders` counts the references to each target, the sequence's too."""
    layouts = [layout for signature in signatures for layout in signature.layouts]
    alive, index, uses = [], 0, Counter(memories) if len(signatures) > 1 else None
    for signature, held in zip(signatures, holders, strict=True):
        alive.append(uses is None or held > uses[memories[index]])
        index += len(signature.layouts)
    structure = Structure(
        tuple([signature.kind for signature in signatures]),
        tuple(alive),
        memories,
        first_indices(zip(memories, layouts, strict=True)),
        first_indices([layout.shape for layout in layouts]),
        tuple(
            [
                view_into(layouts[i], layouts[first]) if i != first else None
                for i, first in enumerate(memories)
            ]
        ),
    )
    limits = device.capabilities.limits
    max_operands = min(limits.max_storage_buffers, (limits.max_buffers or math.inf) - UNIFORMS, MAX_OPERANDS)
    covered, groups = _groups_of(structure, max_operands, may_stop_early)

    steps: list[Step] = []
    allocated, scratch = set[int](), len(memories)
    for group, names, own, places, numbers, written in groups:
        sizes = {m: layouts[m].nbytes for m, is_new in written.items() if is_new}
        try:
            plan = plan_for(device, plan_group, (group,), names, tuple([layouts[place] for place in places]))
        except DeviceLostError:
            raise
        except GpuError as error:
            steps.append(
                Step(group.name, error, _picker((*written,)), None, (), [*enumerate(written.values())])
            )
            continue
        for nbytes in plan.scratch_bytes:
            own, sizes[scratch], scratch = (*own, scratch), nbytes, scratch + 1
        for launch in plan.launches:
            bound = tuple([own[place] for place in launch.allocations])
            new, outputs = [], []
            for place in launch.launcher.written:
                memory = bound[place]
                outputs.append((place, memory in sizes))
                if memory in sizes and memory not in allocated:
                    allocated.add(memory)
                    new.append((place, sizes[memory]))
            pick_numbers = _picker(numbers) if numbers and launch.numbers_bytes else None
            steps.append(Step(group.name, launch, _picker(bound), pick_numbers, new, outputs))
    return Program(covered, steps, scratch - len(memories))


def first_indices(items: Iterable[Hashable]) -> tuple[int, ...]:
    """For each item, the index of the first that equals it."""
    first: dict[Hashable, int] = {}
    return tuple(map(first.setdefault, items, count()))


def _picker(indices: tuple[int, ...]) -> Picker:
    return itemgetter(*indices) if len(indices) > 1 else itemgetter(slice(indices[0], indices[0] + 1))


@functools.lru_cache(MAX_CACHED_STRUCTURES)
def _groups_of(structure: Structure, max_operands: int, may_stop_early: bool) -> tuple[int, list[Placed]]:
    def grouped(covered: int) -> tuple[list[Task], Grouping]:
        tasks = tasks_of(structure, covered)
        fold(tasks, max_operands)
        return tasks, Grouping(tasks, structure.shapes, max_operands)

    tasks, grouping = grouped(len(structure.kinds))
    if may_stop_early:
        tasks, grouping = grouped(_best_cut(tasks, grouping))
    clusters = grouping.clusters()
    return len(tasks), [GroupBuilder(structure, each).build(grouping.stores(each)) for each in clusters]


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
