"""Recording launches once, to replay them with no checks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral

from metalwgsl.errors import BindingError, DispatchError
from metalwgsl.runtime.buffer import DeviceArray
from metalwgsl.runtime.listening import Listener, listening
from metalwgsl.runtime.pipeline import Launch


class Graph(Listener):
    """The launches of a `capture` block. It keeps their buffers alive, and their values as they were."""

    _captures = True

    def __init__(self) -> None:
        self._launches: list[tuple[Launch, list[bytes], list[DeviceArray]]] = []
        self._recording = True

    def __len__(self) -> int:
        return len(self._launches)

    def replay(self, times: int = 1) -> None:
        """Make all the launches again, in order, `times` times. It does not wait for them."""
        if self._recording:
            raise DispatchError("This graph is still being captured. Replay it after its `with` block.")
        if not isinstance(times, Integral) or times < 0:
            raise DispatchError(f"replay takes a whole number of times, zero or more. Got {times!r}.")
        if any(array._memory.block is None for *_, arrays in self._launches for array in arrays):
            raise BindingError("A buffer that this graph uses was released. Capture it again with a new one.")
        steps = [
            (launch.enqueue or launch.backend._enqueue, launch, values, arrays)
            for launch, values, arrays in self._launches
        ]
        for _ in range(times):
            for enqueue, launch, values, arrays in steps:
                enqueue(launch, values, arrays)

    def _hear(self, launch: Launch, values: list[bytes], arguments: Iterable[object]) -> None:
        arrays = [argument for argument in arguments if isinstance(argument, DeviceArray)]
        self._launches.append((launch, values, arrays))


@contextmanager
def capture() -> Iterator[Graph]:
    """Record this thread's launches in the block, checked but not run."""
    graph = Graph()
    try:
        with listening(graph):
            yield graph
    finally:
        graph._recording = False
