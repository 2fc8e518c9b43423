"""An operation that has been checked for some layouts, so that calling it again costs about a microsecond."""

from __future__ import annotations

from collections.abc import Sequence

from metalwgsl.runtime.bounded_cache import BoundedCache
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.listening import LISTENERS
from metalwgsl.runtime.memory import Memory
from metalwgsl.runtime.pending import PENDING
from metalwgsl.tensor.fusion.queue import queue_of
from metalwgsl.tensor.fusion.signatures import Form, signature_of
from metalwgsl.tensor.layout import Layout
from metalwgsl.tensor.tensor import Tensor

MAX_CACHED_CALLS = 1 << 14

_new = object.__new__


class Call:
    """`inputs` and `reduced` are as in a Signature and its Kind."""

    __slots__ = ("_device", "_queue", "_signature", "form", "numbers", "packers", "result")

    def __init__(
        self,
        device: Device,
        form: Form,
        result: Layout,
        inputs: Sequence[Layout],
        in_place: bool = False,
        reduced: tuple[bool, ...] = (),
    ) -> None:
        self.form = form
        self.packers = form.packers
        self.numbers: tuple[bytes, ...] = ()  # for an operation whose numbers follow from its layouts
        self.result = result
        self._device = device
        self._queue = queue_of(device)
        self._signature = (
            signature_of(form, result.squeezed, inputs, in_place, reduced) if result.size else None
        )

    def produce(self, inputs: tuple[Memory, ...], numbers: tuple[bytes, ...]) -> Tensor:
        """Queue it with a new tensor for its result, which gets memory only if it is stored."""
        if self._signature is None:
            return Tensor(Memory(self._device, 0), self.result)
        # These lines are the constructors, without the cost of calling them.
        tensor, memory = _new(Tensor), _new(Memory)
        memory.device, memory.block = self._device, None
        tensor._memory, tensor._layout = memory, self.result
        queue = self._queue  # And these are `write`.
        queue.records.append((self._signature, (memory, *inputs), numbers, LISTENERS.get()))
        PENDING[queue.flusher] = None
        if len(queue.records) >= queue.limit:
            queue.trim()
        return tensor

    def write(self, memories: tuple[Memory, ...], numbers: tuple[bytes, ...]) -> None:
        """Queue it with the first memory as its target."""
        if self._signature is not None:
            queue = self._queue
            queue.records.append((self._signature, memories, numbers, LISTENERS.get()))
            PENDING[queue.flusher] = None
            if len(queue.records) >= queue.limit:
                queue.trim()


# By an operation's name, and then whatever its checks depend on.
CALLS: BoundedCache[Call] = BoundedCache(MAX_CACHED_CALLS)
