"""A device's pending operations, and launching them exactly once, whatever interrupts that.

Operations are appended with no lock. A flush, under the device's lock, turns the first of them into a routine
without changing anything, and then swaps the two in one statement. The routine moves on in the same instant
as its launches are queued. So the next flush carries on after Ctrl-C, or inside a signal handler.
"""

from __future__ import annotations

import contextvars
import os
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, compress, takewhile
from operator import itemgetter
from sys import getrefcount
from typing import Any, NamedTuple

from metalwgsl.errors import DeviceLostError, GpuError
from metalwgsl.runtime.atomic import one_step
from metalwgsl.runtime.backlog import Entry
from metalwgsl.runtime.bounded_cache import BoundedCache
from metalwgsl.runtime.commands import SharedLaunch
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.listening import LISTENERS, Listener
from metalwgsl.runtime.memory import Memory
from metalwgsl.runtime.pending import PENDING
from metalwgsl.tensor.fusion.failures import failure_of
from metalwgsl.tensor.fusion.routines import Routine, Turn, first_indices, routine_for
from metalwgsl.tensor.fusion.shortcuts import Shortcut
from metalwgsl.tensor.fusion.signatures import Signature

# With this many operations waiting, the older ones are launched, which keeps the device fed.
MAX_PENDING = 160
# After a wait the device is idle, so the queue looks this early for work that has no reason to wait.
FIRST_LIMIT = 16
MAX_CACHED_ROUTINES = 4096
# Small launches are queued together, up to this work as `pacing` counts it. They hold their memory till then.
WORK_QUEUED_TOGETHER = 256 << 20
FUSION_SWITCH = "METALWGSL_FUSION"

Listeners = tuple[Listener, ...]
# An operation: its signature, its target and inputs, its packed numbers, and the listeners at its call.
Record = tuple[Signature, tuple[Memory, ...], tuple[bytes, ...], Listeners]

_target = itemgetter(0)


def _references(memories: Sequence[tuple[object, ...]]) -> tuple[int, ...]:
    """As NumPy does for its temporaries, this asks Python how many references each target has."""
    return tuple(map(getrefcount, map(_target, memories)))


_REFERENCES_WHILE_COUNTING = _references([(object(),)])[0] - 1


class Progress(NamedTuple):
    """A routine that is being launched."""

    # Until it is done, one item: its next turn, and its memories, with None for those that are finished.
    left: dict[int, list[Any]]
    turns: Sequence[Turn]
    numbers: Sequence[bytes]
    listeners: Listeners
    shortcuts: dict[int, Shortcut] | None = None  # by their first turns, if it has been launched before


class PendingQueue:
    """To add an operation, append it to `records`, put `flusher` in `PENDING`, and call `trim` at `limit`."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._most = 1 if os.environ.get(FUSION_SWITCH, "1") in ("0", "off", "false") else MAX_PENDING
        self.limit = min(FIRST_LIMIT, self._most)
        self.records: list[Record] = []
        self.flusher = self.flush
        self._progress = Progress({}, (), (), ())
        self._routines: BoundedCache[tuple[Routine, dict[int, Shortcut]]] = BoundedCache(MAX_CACHED_ROUTINES)
        self._sole_turns: BoundedCache[Turn] = BoundedCache(MAX_CACHED_ROUTINES)
        # The right to take records. A signal handler or a finalizer that launches them empties it.
        self._claim: dict[None, None] = {}
        self._take_first = partial(self.records.pop, 0)

    def trim(self) -> None:
        """Launch the older operations if the queue is full, and otherwise those that nothing uses."""
        count, keep = len(self.records), self._most - 1
        if count < self._most:
            references = _references([memories for _, memories, _, _ in self.records[:count]])
            keep = count - len([*takewhile((_REFERENCES_WHILE_COUNTING + 1).__eq__, references)])
        if keep < count:
            self.flush(keep)
        self.limit = min(4 * self.limit, self._most) if keep < count else self._most

    def flush(self, keep: int = 0) -> None:
        """Launch until at most `keep` operations wait."""
        try:
            self.device.locked(self._launch, keep)
        except DeviceLostError:  # Using the device says so. Work on the others must not.
            self.records.clear()
            self._progress.left.clear()
        if not self.records and not self._progress.left:
            if self.limit > FIRST_LIMIT:
                self.limit = FIRST_LIMIT
            PENDING.pop(self.flusher, None)
            if self.records or self._progress.left:  # Another thread added one just then.
                PENDING[self.flusher] = None

    def _launch(self, keep: int) -> None:
        while self._progress.left or len(self.records) > keep:
            self._claim.clear()
            self._claim = claim = {None: None}
            if not self._progress.left:
                if len(self.records) == 1 and self._launch_alone(claim):
                    continue
                self._plan(claim, keep)
            progress = self._progress
            if progress.listeners is LISTENERS.get():
                self._take_turns(progress)
            else:
                context = contextvars.copy_context()
                context.run(LISTENERS.set, progress.listeners)
                context.run(self._take_turns, progress)

    def _launch_alone(self, claim: dict[None, None]) -> bool:
        """The short way for a lone operation of one launch, as when each result is read. Or else False."""
        for signature, memories, numbers, listeners in self.records[:1]:
            turn = self._sole_turns.get((signature, *map(memories.index, memories)))
            if turn is None or listeners or LISTENERS.get():
                break
            try:
                launch, values = _entry(turn, memories, numbers)
            except Exception as error:
                failure_of(turn.name, error, partial(_entry, turn, memories, numbers))  # It may raise.
                break  # The long way keeps the error for whoever uses the result.
            done = one_step(claim.popitem, self._take_first)
            try:
                self.device.enqueue(launch, values, (), done)
            except KeyError:
                if claim:
                    raise
            return True
        return False

    def _plan(self, claim: dict[None, None], keep: int) -> None:
        is_full = len(self.records) >= self._most
        records = self.records[: self._most if is_full else len(self.records) - keep]
        if not records or self._progress.left:
            return
        signatures, memories, numbers, listeners = zip(*records, strict=True)
        if listeners.count(listeners[0]) < len(records):  # Another thread is in a block of its own.
            records = list(takewhile(lambda record: record[3] == listeners[0], records))
            signatures, memories, numbers, listeners = zip(*records, strict=True)
        references = _references(memories)
        every_memory = [*chain.from_iterable(memories)]
        wiring = first_indices(every_memory)
        may_stop_early = keep > 0 and len(records) == self._most
        key = signatures, wiring, references, may_stop_early
        routine, shortcuts = self._routines.get(key, (None, None))
        if routine is None:
            holders = [count - _REFERENCES_WHILE_COUNTING for count in references]
            routine = routine_for(self.device, signatures, wiring, holders, may_stop_early)
            if not routine.has_failures:
                self._routines.put(key, (routine, {}))
                if len(records) == len(routine.turns) == 1 and not routine.scratch_count:
                    self._sole_turns.put((signatures[0], *wiring), routine.turns[0])
        for _ in range(routine.scratch_count):
            every_memory.append(Memory(self.device))
        every_number = [*chain.from_iterable(numbers)]
        after = Progress(
            {0: every_memory}, routine.turns, every_number, listeners[0], None if listeners[0] else shortcuts
        )
        # A signal handler or a finalizer may have launched them meanwhile. Neither can come into a line that
        # has no call and makes no object.
        covered = slice(routine.covered)
        if claim: self._progress, self.records[covered] = after, ()  # noqa: E701  # fmt: skip

    def _take_turns(self, progress: Progress) -> None:
        """Queue the next launches, and let go of the memories that they finish."""
        left, turns, numbers, listeners, shortcuts = progress
        for start, memories in left.copy().items():
            shortcut, failure = shortcuts.get(start) if shortcuts else None, None
            if shortcut is not None and (known := shortcut.take(memories, numbers)):
                entries, work = known
            else:
                entries, work, failure = _prepared(turns[start:], memories, numbers, together=not listeners)
                if shortcuts is not None and len(entries) > 1 and start in left:
                    if shortcut is None:
                        shortcut = shortcuts[start] = Shortcut(turns[start : start + len(entries)], memories)
                    if len(shortcut.turns) == len(entries):
                        shortcut.remember(memories, numbers, entries)
            end, written = start + max(len(entries), 1), turns[start].written
            if failure is not None and start in left:
                # A new result keeps the error for whoever uses it. A tensor from before keeps its values.
                for memory in compress(written, written.values()):
                    memories[memory].fail(failure)

            done: Callable[[], object] = partial(left.pop, start)
            if end < len(turns):
                kept = memories.copy()
                for taken in turns[start:end]:
                    for memory in taken.finished:
                        kept[memory] = None
                done = one_step(done, partial(left.__setitem__, end, kept))
            try:
                if len(entries) == 1:
                    self.device.enqueue(*entries[0], turns[start].pick_memories(memories), done)
                else:
                    self.device.queue.enqueue_plain(entries, work, done)
            except KeyError:
                if start in left:
                    raise
                return  # A signal handler took them.
            if failure is not None and not all(written.values()):
                raise failure


def _prepared(
    turns: Sequence[Turn], memories: Sequence[Any], numbers: Sequence[bytes], together: bool
) -> tuple[list[Entry], int, GpuError | None]:
    """The first launches and their work, or else why the very first cannot run."""
    entries: list[Entry] = []
    work = 0
    for turn in turns:
        try:
            entry = _entry(turn, memories, numbers)
        except Exception as error:
            failure = failure_of(turn.name, error, partial(_entry, turn, memories, numbers))
            return entries, work, None if entries else failure
        is_plain = type(entry[0]) is not SharedLaunch
        if is_plain or not entries:
            entries.append(entry)
            work += entry[0].work
        if work >= WORK_QUEUED_TOGETHER or not (together and is_plain):
            break
    return entries, work, None


def _entry(turn: Turn, memories: Sequence[Any], numbers: Sequence[bytes]) -> Entry:
    _, planned, pick_memories, pick_numbers, new, _, _, _ = turn
    if isinstance(planned, GpuError):
        raise planned
    for memory, nbytes, donor in new:
        memories[memory].allocate(nbytes, memories[donor])
    launcher, _, windows, workgroups, work, numbers_bytes, params = planned
    launch = launcher.launch_on(pick_memories(memories), windows, workgroups, work)
    if type(launch) is SharedLaunch:
        launch.check_owners()
    if params is None:
        return launch, launch.hidden_values
    if pick_numbers is not None:
        params = b"".join(pick_numbers(numbers)).ljust(numbers_bytes, b"\0") + params
    return launch, [params, *launch.hidden_values]


_queues: dict[Device, PendingQueue] = {}


def queue_of(device: Device) -> PendingQueue:
    return _queues.get(device) or _queues.setdefault(device, PendingQueue(device))
