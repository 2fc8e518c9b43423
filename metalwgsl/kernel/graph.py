"""Recording commands once, to replay them with no checks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import NamedTuple

from metalwgsl.errors import BindingError, DispatchError
from metalwgsl.runtime.buffer import DeviceArray, memory_of
from metalwgsl.runtime.command_queue import CommandQueue
from metalwgsl.runtime.commands import ARBITRARY, PROMISED, Command, Launch, Values, Write
from metalwgsl.runtime.listening import Listener, listening
from metalwgsl.runtime.memory import Memory
from metalwgsl.runtime.pending import flush_pending


class Recorded(NamedTuple):
    """A call of `enqueue`."""

    enqueue: Callable[..., None]
    command: Command
    values: Values
    memories: list[Memory]


class Recording(Listener):
    captures = True

    def __init__(self) -> None:
        self.steps: list[Recorded] = []

    def hear(self, queue: CommandQueue, command: Command, values: Values, keep: Iterable[object]) -> None:
        kept = (memory_of(each) if isinstance(each, DeviceArray) else each for each in keep)
        memories = [each for each in kept if isinstance(each, Memory)]
        self.steps.append(Recorded(queue.enqueue, command, values, memories))
        if isinstance(command, Launch) and command.work:
            for block in command.outputs:
                if block.contents is ARBITRARY:
                    block.contents = PROMISED

    def finish(self) -> None:
        launches = [step.command for step in self.steps if isinstance(step.command, Launch)]
        written = {block for launch in launches for block in launch.outputs}
        for block in written:
            if block.contents is PROMISED:
                block.retire_launches()  # A launch that reads it before a replay is then refused.
        # Uploaded data that the graph only reads is still there at each replay.
        self.steps = [
            step
            for step in self.steps
            if not isinstance(step.command, Write) or step.command.block in written
        ]


class Graph:
    """The launches of a `capture` block. It keeps their buffers alive, and their values as they were."""

    def __init__(self) -> None:
        self._recording = Recording()

    def __len__(self) -> int:
        """The number of launches."""
        return sum(isinstance(each, Launch) and not each.is_hidden for _, each, _, _ in self._recording.steps)

    def replay(self, times: int = 1) -> None:
        """Make all the launches again, in order. It does not wait for them.

        Args:
            times: How often to go through them.
        """
        if self._recording.active:
            raise DispatchError("This graph is still being captured. Replay it after its `with` block.")
        if not isinstance(times, Integral) or times < 0:
            raise DispatchError(f"replay takes a whole number of times, zero or more. Got {times!r}.")
        steps = self._recording.steps
        if any(memory.block is None for step in steps for memory in step.memories):
            raise BindingError("A buffer that this graph uses was released. Capture it again with a new one.")
        flush_pending()
        for _ in range(times):
            for enqueue, command, values, memories in steps:
                enqueue(command, values, memories)


@contextmanager
def capture() -> Iterator[Graph]:
    """Record this thread's launches in the block, checked but not run.

    Returns:
        A context manager that gives the Graph.
    """
    graph = Graph()
    try:
        with listening(graph._recording):
            yield graph
    finally:
        graph._recording.finish()


def steps_of(graph: Graph) -> list[Recorded]:
    return graph._recording.steps
