"""Choosing the elementwise results that are never stored, because each reader computes what it needs.

That is how fusion passes through slices, transposes and broadcasts. A result that is read element for element
needs no folding, since it can share its readers' kernel.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from metalwgsl.tensor.fusion.dataflow import Input, Task

# Work up to this cost is cheaper to repeat than to store and load. A library function costs more.
MAX_REPEATED_COST = 8
MAX_REPEATED_LOADS = 2
MAX_FOLDED_COST = 64

# The views, from a task that is not folded down to one that is, as reads.
Path = tuple[Input, ...]


class Load(NamedTuple):
    """A read that a task makes, itself or on behalf of the tasks that are folded into it."""

    path: Path
    read: Input

    @property
    def places(self) -> tuple[int, ...]:
        if self.read.is_lookup:  # It is an operand of its own, whatever the path.
            return (-1, self.read.place)
        return (*(view.place for view in self.path), self.read.place)


class _Tree(NamedTuple):
    """The most that folding a task could bring along."""

    cost: int
    places: frozenset[int]  # those that it loads
    is_outer: bool  # whether all of those are broadcasts, so that its result is larger than they are


def fold(tasks: Sequence[Task], max_operands: int) -> None:
    trees = _foldable(tasks)
    # For each folded task, the tasks that compute it and the views through which they do.
    uses: dict[Task, set[tuple[Task, Path]]] = {}
    operands = {task: 1 + len(task.reads) for task in tasks}
    for task in reversed(trees):
        found = {
            (root, through(path, read))
            for read in task.readers
            for root, path in uses.get(read.reader, [(read.reader, ())])
        }
        added = max(len(task.reads) - 1, 0)
        roots = [root for root, _ in found]
        fits = all(operands[root] + added * roots.count(root) <= max_operands for root in roots)
        pays = _pays(trees[task], found) or any(read.is_second_roll for read in task.readers)
        if fits and pays and all(_can_fold(task, *use) for use in found):
            task.folded, uses[task] = True, found
            for root in roots:
                operands[root] += added


def through(path: Path, read: Input) -> Path:
    """The path to a folded writer, from the path to its reader."""
    return path if read.is_exact or read.is_lookup else (*path, read)


def loads_of(task: Task) -> Iterator[Load]:
    seen = set()
    waiting: list[tuple[Task, Path]] = [(task, ())]
    while waiting:
        reader, path = waiting.pop()
        for read in reader.reads:
            if read.writer is None or not read.writer.folded:
                yield Load(path, read)
            elif (use := (read.writer, through(path, read))) not in seen:
                seen.add(use)
                waiting.append(use)


def _foldable(tasks: Sequence[Task]) -> dict[Task, _Tree]:
    """Work that follows a reduction or a product is left out, since it costs nothing in their kernel."""
    trees: dict[Task, _Tree] = {}
    following: set[Task] = set()
    for task in tasks:
        aligned = (read for read in task.reads if read.is_exact or (read.view and read.view.spread))
        if not task.is_elementwise or any(read.writer in following for read in aligned):
            following.add(task)
        elif not (task.stored or task.overwritten or task.kind.in_place):
            inner = {read.writer: trees[read.writer] for read in task.reads if read.writer in trees}
            own = (read.place for read in task.reads if read.writer not in inner)
            cost = task.kind.form.cost + sum(tree.cost for tree in inner.values())
            if cost <= MAX_FOLDED_COST:
                places = frozenset(own).union(*(tree.places for tree in inner.values()))
                is_outer = all(
                    r.repeats or (r.writer in inner and inner[r.writer].is_outer) for r in task.reads
                )
                trees[task] = _Tree(cost, places, is_outer)
    return trees


def _can_fold(task: Task, root: Task, path: Path) -> bool:
    if any(read.overwriter and read.overwriter.position <= root.position for read in task.reads):
        return False
    if root.kind.form.family == "product":
        return task.kind.form.widens and task.kind.plain and all(r.reader is root for r in task.readers)
    return task.kind.plain or all(read.view and read.view.separable for read in path)


def _pays(tree: _Tree, uses: set[tuple[Task, Path]]) -> bool:
    paths = {tuple(read.place for read in path) for _, path in uses}
    loads, is_cheap = len(tree.places), tree.cost <= MAX_REPEATED_COST
    if is_cheap and not loads:
        return True
    if is_cheap and tree.is_outer and len(paths) == 1 and len(uses) > 1:
        return True
    if paths == {()}:
        return any(root.kind.form.family == "product" for root, _ in uses)
    if len(paths) == 1 and not any(read.repeats for _, path in uses for read in path):
        return True
    # Storing it would take its loads once, a store, and a load for each use.
    return is_cheap and loads <= MAX_REPEATED_LOADS and loads * len(paths) <= loads + 1 + len(paths)
