"""A device's pending operations, and launching them exactly once, whatever interrupts that.

Operations are appended with no lock. A flush, under the device's lock, turns the first of them into steps
without changing anything, and then swaps the two in one statement. Each step leaves in the same instant as
its launch is queued. So after Ctrl-C, or inside a signal handler or a finalizer, the next flush carries on.
"""

from __future__ import annotations

import contextvars
import os
from collections.abc import Sequence
from functools import partial
from itertools import chain, takewhile
from operator import itemgetter
from sys import getrefcount
from typing import Any

from metalwgsl.errors import AllocationError, DeviceLostError, GpuError
from metalwgsl.runtime.bounded_cache import BoundedCache
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.listening import LISTENERS, Listener
from metalwgsl.runtime.memory import Memory
from metalwgsl.runtime.pending import PENDING
from metalwgsl.tensor.fusion.programs import Program, Step, first_indices, program_for
from metalwgsl.tensor.fusion.signatures import Signature

# With this many operations waiting, the older ones are launched, which keeps the device fed.
MAX_PENDING = 160
MAX_CACHED_PROGRAMS = 4096
FUSION_SWITCH = "METALWGSL_FUSION"

Listeners = tuple[Listener, ...]
# An operation: its signature, its target and inputs, its packed numbers, and the listeners at its call.
Record = tuple[Signature, tuple[Memory, ...], tuple[bytes, ...], Listeners]

_target = itemgetter(0)


def _references(memories: Sequence[tuple[object, ...]]) -> tuple[int, ...]:
    """As NumPy does for its temporaries, this asks Python how many references each target has."""
    return tuple(map(getrefcount, map(_target, memories)))


_REFERENCES_WHILE_COUNTING = _references([(object(),)])[0] - 1


class PendingQueue:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.fuses = os.environ.get(FUSION_SWITCH, "1") not in ("0", "off", "false")
        self._records: list[Record] = []
        self._steps: dict[int, tuple[Step, Sequence[Memory], Sequence[bytes]]] = {}
        self._listeners: Listeners = ()  # of the steps
        self._serial = 0  # of the next step
        self._programs: BoundedCache[Program] = BoundedCache(MAX_CACHED_PROGRAMS)
        self._flush = self.flush

    def add(
        self, signature: Signature, memories: tuple[Memory, ...], numbers: tuple[bytes, ...] = ()
    ) -> None:
        records = self._records
        records.append((signature, memories, numbers, LISTENERS.get()))
        PENDING[self._flush] = None
        if len(records) >= MAX_PENDING or not self.fuses:
            self.flush(MAX_PENDING - 1 if self.fuses else 0)

    def flush(self, keep: int = 0) -> None:
        """Launch until at most `keep` operations wait."""
        try:
            self.device.locked(self._launch, keep)
        except DeviceLostError:  # Using the device says so. Work on the others must not.
            self._records.clear()
            self._steps.clear()
        if not self._records and not self._steps:
            PENDING.pop(self._flush, None)
            if self._records:  # Another thread added one just then.
                PENDING[self._flush] = None

    def _launch(self, keep: int) -> None:
        while self._steps or len(self._records) > keep:
            if not self._steps:
                self._plan(may_stop_early=keep > 0)
            if self._listeners is LISTENERS.get():
                self._take_steps()
            else:
                contextvars.copy_context().run(self._take_steps_as_recorded)

    def _plan(self, may_stop_early: bool) -> None:
        serial = self._serial
        records = self._records[: MAX_PENDING if self.fuses else 1]
        if not records or self._steps:
            return
        signatures, memories, numbers, listeners = zip(*records, strict=True)
        if listeners.count(listeners[0]) < len(records):  # Another thread is in a block of its own.
            records = list(takewhile(lambda record: record[3] == listeners[0], records))
            signatures, memories, numbers, listeners = zip(*records, strict=True)
        references = _references(memories)
        every_memory = [*chain.from_iterable(memories)]
        wiring = first_indices(every_memory)
        may_stop_early &= len(records) == MAX_PENDING
        key = signatures, wiring, references, may_stop_early
        program = self._programs.get(key)
        if program is None:
            holders = [count - _REFERENCES_WHILE_COUNTING for count in references]
            program = self._programs.put(
                key, program_for(self.device, signatures, wiring, holders, may_stop_early)
            )
        for _ in range(program.scratch_count):
            every_memory.append(Memory(self.device))
        every_number = [*chain.from_iterable(numbers)]
        steps = {
            index: (
                step,
                step.pick_memories(every_memory),
                step.pick_numbers and step.pick_numbers(every_number),
            )
            for index, step in enumerate(program.steps, serial)
        }
        after: Any = steps, listeners[0], serial + len(steps) + 1, ()
        if self._serial == serial:  # Otherwise a signal handler has launched them meanwhile.
            self._steps, self._listeners, self._serial, self._records[: program.covered] = after

    def _take_steps_as_recorded(self) -> None:
        LISTENERS.set(self._listeners)
        self._take_steps()

    def _take_steps(self) -> None:
        """A memory goes back to the pool as soon as the last step that holds it is taken."""
        steps = self._steps
        for index in [*steps]:
            try:
                (_, launch, _, _, new, _), memories, numbers = steps[index]
                if isinstance(launch, GpuError):
                    raise launch.with_traceback(None)
                for place, nbytes in new:
                    memories[place].allocate(nbytes)
                launcher, _, windows, workgroups, work, numbers_bytes, params = launch
                if numbers:
                    params = b"".join(numbers).ljust(numbers_bytes, b"\0") + (params or b"")
                values = [] if params is None else [params]
                launcher(memories, windows, workgroups, values, work, partial(steps.pop, index))
            except DeviceLostError:
                raise
            except (GpuError, KeyError) as error:
                if index not in steps and isinstance(error, KeyError):  # A signal handler took it.
                    continue
                if index not in steps or not isinstance(error, GpuError):
                    raise
                _give_up(*steps.pop(index)[:2], error)


def _give_up(step: Step, memories: Sequence[Memory], error: GpuError) -> None:
    """A new result keeps the error for whoever uses it. A tensor that was there before keeps its values."""
    message = str(error)
    if isinstance(error, AllocationError) and not message.startswith("The result of"):
        message = f"The result of {step.name} could not be computed. {message}"
    failure = type(error)(message)
    for place, is_new in step.written:
        if is_new:
            memories[place].fail(failure)
    if not all(is_new for _, is_new in step.written):
        raise failure from None


_queues: dict[Device, PendingQueue] = {}


def queue_of(device: Device) -> PendingQueue:
    return _queues.get(device) or _queues.setdefault(device, PendingQueue(device))
