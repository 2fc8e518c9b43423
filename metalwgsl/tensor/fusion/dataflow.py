"""Which pending operation reads which, and which results must reach memory."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from metalwgsl.tensor.fusion.signatures import Kind
from metalwgsl.tensor.fusion.views import View


class Structure(NamedTuple):
    """A sequence of operations, without its lengths, offsets and numbers.

    An index counts through the targets and inputs of all the operations in turn. `memories`, `places` and
    `shapes` give for each index the first one that has the same.
    """

    kinds: tuple[Kind, ...]
    alive: tuple[bool, ...]  # for each operation, whether anything beyond the sequence holds its target
    memories: tuple[int, ...]
    places: tuple[int, ...]  # A place is a memory with a layout.
    shapes: tuple[int, ...]
    views: tuple[View | None, ...]  # into the first layout of the same memory


@dataclass(eq=False, repr=False, slots=True)
class Input:
    index: int
    memory: int
    place: int
    repeats: bool
    reader: Task
    writer: Task | None  # the last pending operation that wrote to this memory
    view: View | None = None  # into the writer's result, if that holds all that is read
    overwriter: Task | None = None  # the next pending operation that writes to this memory

    @property
    def is_lookup(self) -> bool:
        return self.reader.kind.form.looks_up

    @property
    def is_exact(self) -> bool:
        """Whether each element of the reader takes the writer's element at the same index."""
        return self.writer is not None and self.writer.place == self.place and not self.is_lookup

    @property
    def is_second_roll(self) -> bool:
        """Whether it rolls the result of a roll, so that one lookup can do for both."""
        writer = self.writer
        return bool(self.is_lookup and writer and writer.place == self.place and writer.kind.form.looks_up)


@dataclass(eq=False, repr=False, slots=True)
class Task:
    """A pending operation."""

    position: int
    kind: Kind
    index: int  # of its target
    first_number: int  # Numbers are counted through the sequence too.
    memory: int
    place: int
    shape: int  # of its target
    reads: list[Input] = field(default_factory=list)
    readers: list[Input] = field(default_factory=list)
    previous: Task | None = None  # the last one before it that wrote to the same memory
    is_new: bool = False  # whether the sequence makes its memory
    overwritten: bool = False
    outlives: bool = False  # whether it is the last to write what something beyond the sequence can see
    stored: bool = False  # whether it must be, however it is fused
    unused: bool = False  # whether it is stored only so that it is computed
    folded: bool = False  # whether each reader computes it for itself

    @property
    def is_elementwise(self) -> bool:
        return self.kind.form.family == "elementwise"


def tasks_of(structure: Structure, count: int) -> list[Task]:
    """The first `count` operations. What the others use of them counts as alive."""
    tasks: list[Task] = []
    writers: dict[int, Task] = {}
    reads_since_write: dict[int, list[Input]] = {}
    index = numbers = 0
    for position, kind in enumerate(structure.kinds[:count]):
        memory, place, shape = structure.memories[index], structure.places[index], structure.shapes[index]
        task = Task(position, kind, index, numbers, memory, place, shape)
        for index, repeats in enumerate(kind.repeating, task.index + 1):
            read = _read(structure, index, repeats, task, writers.get(structure.memories[index]))
            task.reads.append(read)
            reads_since_write.setdefault(read.memory, []).append(read)
        for read in reads_since_write.pop(memory, ()):
            read.overwriter = task
        if previous := writers.get(memory):
            task.previous, previous.overwritten = previous, True
            previous.stored |= previous.place != place and not kind.covers
        task.is_new = previous.is_new if previous else not kind.in_place
        writers[memory] = task
        tasks.append(task)
        index, numbers = task.index + 1 + len(task.reads), numbers + len(kind.form.numbers)

    used_later = set(structure.memories[index:])
    for task in writers.values():
        # Memory from before the sequence may be seen by a replay or by another library, whoever holds it.
        task.outlives = structure.alive[task.position] or task.memory in used_later or not task.is_new
        task.stored |= task.outlives
    for task in tasks:
        task.unused = not task.stored and not task.readers
        task.stored |= task.unused
    return tasks


def _read(structure: Structure, index: int, repeats: bool, reader: Task, writer: Task | None) -> Input:
    read = Input(index, structure.memories[index], structure.places[index], repeats, reader, writer)
    if writer is not None:
        writer.readers.append(read)
        # `views` are taken into a memory's first layout.
        if writer.place == read.memory and not read.is_lookup:
            read.view = structure.views[index]
        writer.stored |= not (read.is_exact or read.view or read.is_second_roll)
    return read
