"""Deciding which tasks share a kernel, and in what order the kernels run."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Sequence
from operator import or_

from metalwgsl.tensor.fusion.dataflow import Task
from metalwgsl.tensor.fusion.folding import Load, loads_of

# These bound a kernel's registers, its workgroup memory, its uniform and the time that it takes to compile.
MAX_COST = 400
MAX_REDUCTIONS = 4
MAX_NUMBERS = 128

# Tasks in the order of their calls.
Cluster = tuple[Task, ...]


class Grouping:
    """Starts with a kernel for each task, and merges two whenever they can run as one."""

    def __init__(self, tasks: Sequence[Task], shapes: Sequence[int], max_operands: int) -> None:
        self._shapes = shapes
        self._max_operands = max_operands
        self._tasks = [task for task in tasks if not task.folded]
        self.loads = {task: list(loads_of(task)) for task in self._tasks}
        self._cluster: dict[Task, Cluster] = {task: (task,) for task in self._tasks}
        self._consumers: dict[Task, set[Task]] = {task: set() for task in self._tasks}
        # What must run before each task, or in its kernel.
        self._before = {task: {task.previous} if task.previous else set() for task in self._tasks}
        for task, loads in self.loads.items():
            for _, read in loads:
                if read.writer:
                    self._before[task].add(read.writer)
                    self._consumers[read.writer].add(task)
                if read.overwriter:
                    self._before[read.overwriter].add(task)
        # By its first task, a bit for each cluster that must run before it, however indirectly.
        self._ancestors: dict[Task, int] = {}
        for task in self._tasks:
            earlier = (self._ancestors[each] | _bit((each,)) for each in self._before[task] - {task})
            self._ancestors[task] = functools.reduce(or_, earlier, 0)
        self._merge_all(tasks)

    def clusters(self) -> list[Cluster]:
        """Each comes after those that it needs, and otherwise at the place of its last task."""
        done: dict[Cluster, None] = {}
        waiting = sorted(set(self._cluster.values()), key=lambda cluster: -cluster[-1].position)
        while waiting:
            missing = [each for each in self._needs(waiting[-1]) if each not in done]
            if missing:
                waiting += sorted(missing, key=lambda cluster: -cluster[-1].position)
            else:
                done[waiting.pop()] = None
        return list(done)

    def stores(self, cluster: Cluster) -> list[Task]:
        """The tasks whose results the kernel writes. Of several to one place, only the last is."""
        members = set(cluster)
        needed = (task for task in cluster if task.stored or not self._consumers[task] <= members)
        last = {task.place: task for task in cluster}
        return [task for task in needed if last[task.place] is task]

    def _merge_all(self, tasks: Sequence[Task]) -> None:
        # A temporary goes to the kernel of its readers, if that is one. The terms of a long sum go first, so
        # that a full kernel ends between two additions, and only the running total is stored.
        terms = [task for task in self._tasks if not self._before[task] and len(self._consumers[task]) == 1]
        for task in *terms, *reversed(self._tasks):
            consumers = self._consumers[task]
            if task.is_elementwise and not task.stored and len({self._cluster[c] for c in consumers}) == 1:
                self._try_merge(task, next(iter(consumers)))
        for task in self._tasks:
            for _, read in self.loads[task]:
                if read.writer:
                    self._try_merge(read.writer, task)
        self._merge_siblings(_value_numbers(tasks))

    def _merge_siblings(self, values: dict[Task, int]) -> None:
        """Kernels that load the same tensor share the pass, unless one repeats the other, as in a timing."""
        last_loader: dict[Hashable, Task] = {}
        for task in self._tasks:
            for load in self.loads[task]:
                cluster = self._cluster[task]
                families = {member.kind.form.family for member in cluster}
                if families == {"elementwise"} and any(member.unused for member in cluster):
                    continue  # Results that nobody wants would all need memory at once.
                if load.read.repeats or "product" in families:
                    continue
                reduced = next((member.kind.reduced for member in cluster if member.kind.reduced), None)
                key = load.places, load.read.writer, reduced
                other = last_loader.get(key, task)
                if {values[each] for each in self._cluster[other]}.isdisjoint(values[e] for e in cluster):
                    self._try_merge(other, task)
                last_loader[key] = task

    def _try_merge(self, one: Task, other: Task) -> None:
        first, second = self._cluster[one], self._cluster[other]
        if first is second or self._has_detour(first, second):
            return
        merged = tuple(sorted(first + second, key=lambda task: task.position))
        if self._is_one_kernel(merged):
            self._cluster.update(dict.fromkeys(merged, merged))
            ancestors, either = self._ancestors, _bit(first) | _bit(second)
            joint = (ancestors.pop(first[0]) | ancestors.pop(second[0])) & ~either
            for task, bits in ancestors.items():
                if bits & either:
                    ancestors[task] = bits | joint | _bit(merged)
            ancestors[merged[0]] = joint

    def _needs(self, cluster: Cluster) -> list[Cluster]:
        found = {id(c): c for task in cluster for each in self._before[task] for c in [self._cluster[each]]}
        return [each for each in found.values() if each is not cluster]

    def _has_detour(self, first: Cluster, second: Cluster) -> bool:
        """Whether a third kernel has to run between the two."""
        either = _bit(first) | _bit(second)
        return any(
            self._ancestors[each[0]] & either
            for each in self._needs(first) + self._needs(second)
            if each is not first and each is not second
        )

    def _is_one_kernel(self, cluster: Cluster) -> bool:
        leaders = [task for task in cluster if not task.is_elementwise]
        members = set(cluster)
        inner: list[tuple[Task, Load]] = []
        outer: list[tuple[Task, Load]] = []
        for task in cluster:
            for load in self.loads[task]:
                (inner if load.read.writer in members else outer).append((task, load))
        return (
            self._shares_a_shape(cluster, leaders)
            and all(self._passes_in_registers(task, load, leaders) for task, load in inner)
            and self._writes_safely(cluster, outer, any(not load.read.is_exact for _, load in inner))
            and self._fits(cluster, leaders, outer)
        )

    def _shares_a_shape(self, cluster: Cluster, leaders: Sequence[Task]) -> bool:
        """A kernel has one shape. With reductions, a task may also have the shape of their result."""
        shapes = {task.shape for task in cluster}
        if all(leader.kind.form.family == "product" for leader in leaders):
            return len(leaders) <= 1 and len(shapes) == 1
        spaces = {(leader.kind.reduced, self._shapes[leader.index + 1]) for leader in leaders}
        if len(spaces) > 1 or any(leader.kind.form.family == "product" for leader in leaders):
            return False
        return shapes <= {spaces.pop()[1], *(leader.shape for leader in leaders)}

    def _passes_in_registers(self, task: Task, load: Load, leaders: Sequence[Task]) -> bool:
        """Whether the invocation that needs this result is one that has computed it."""
        path, read = load
        if path or task.kind.form.family == "product":
            return False
        if read.is_exact:
            return True
        # A row's result, spread back along the row.
        return bool(
            leaders
            and read.view
            and read.view.spread == leaders[0].kind.reduced
            and self._shapes[read.index] == self._shapes[leaders[0].index + 1]
        )

    def _writes_safely(self, cluster: Cluster, outer: Sequence[tuple[Task, Load]], spreads: bool) -> bool:
        """Memory that a kernel writes is touched only through one layout, so only by one invocation."""
        written: dict[int, Task] = {}
        for task in cluster:
            if written.setdefault(task.memory, task).place != task.place:
                return False
        for task, (path, read) in outer:
            target = written.get(read.memory)
            strays = path or read.is_lookup or task.kind.form.family == "product"
            if target and (strays or read.place != target.place):
                return False
            # All along a row, invocations would load the value that one of them replaces.
            if (
                target
                and spreads
                and any(each.kind.reduced and self._is_row(target, each) for each in cluster)
            ):
                return False
        return True

    def _is_row(self, task: Task, reduction: Task) -> bool:
        return task.shape != self._shapes[reduction.index + 1]

    def _fits(self, cluster: Cluster, leaders: Sequence[Task], outer: Sequence[tuple[Task, Load]]) -> bool:
        places = {load.places for _, load in outer} | {(task.place,) for task in self.stores(cluster)}
        # A reduction or a product that takes several launches keeps up to two arrays between them.
        operands = len(places) + 2 * len(leaders)
        forms = [task.kind.form for task in _with_folded(cluster)]
        return (
            operands <= self._max_operands
            and len(leaders) <= MAX_REDUCTIONS
            and sum(form.cost for form in forms) <= MAX_COST
            and sum(len(form.numbers) for form in forms) <= MAX_NUMBERS
        )


def _bit(cluster: Cluster) -> int:
    return 1 << cluster[0].position


def _with_folded(cluster: Cluster) -> list[Task]:
    found = list(cluster)
    for task in found:
        for read in task.reads:
            if read.writer and read.writer.folded and read.writer not in found:
                found.append(read.writer)
    return found


def _value_numbers(tasks: Sequence[Task]) -> dict[Task, int]:
    """Tasks that do the same to the same tensors get the same number."""
    numbers: dict[Task, int] = {}
    known: dict[Hashable, int] = {}
    for task in tasks:
        inputs = ((numbers[read.writer],) if read.writer else read.place for read in task.reads)
        numbers[task] = known.setdefault((task.kind, *inputs), len(known))
    return numbers
