"""The policy that all backends share: checks, caches, pooling and batching. A backend fills in the hooks."""

from __future__ import annotations

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, NoReturn, Self

import numpy as np
from numpy.typing import DTypeLike

from metalwgsl.errors import BindingError, CompileError, DeviceLostError, DispatchError
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.packing import as_bytes, layout_of
from metalwgsl.runtime.binding_checks import binding_error, check_names, check_size, pack_for, refuse_handles
from metalwgsl.runtime.bounded_cache import BoundedCache
from metalwgsl.runtime.buffer import Buffer, DeviceArray
from metalwgsl.runtime.capabilities import Capabilities
from metalwgsl.runtime.dispatch_spec import Arguments, Counts, DispatchSpec
from metalwgsl.runtime.fit_checks import check_fit
from metalwgsl.runtime.forking import open_backends
from metalwgsl.runtime.grid import as_grid
from metalwgsl.runtime.host_data import (
    RAW_TYPES,
    as_device_array,
    as_device_dtype,
    as_shape,
    replacement_bytes,
)
from metalwgsl.runtime.listening import LISTENERS, refuse_while_capturing
from metalwgsl.runtime.memory import Memory, Pool
from metalwgsl.runtime.pacing import BATCH_LAUNCHES, FIRST_BATCH_WORK, next_batch_work
from metalwgsl.runtime.pipeline import WORD_BYTES, Launch, Pipeline, Range, Shader
from metalwgsl.runtime.waiting import check_time_limit, time_limit
from metalwgsl.wgsl.info import Binding
from metalwgsl.wgsl.layout import size_of
from metalwgsl.wgsl.preprocess.preprocessor import preprocess
from metalwgsl.wgsl.reflect.program import Program, analyze

# Launches in order, each with the bytes for its slots that have no Range, in slot order.
Batch = list[tuple[Launch, list[bytes]]]

MAX_CACHED_PIPELINES = 512
MAX_CACHED_BINDINGS = 4096
LOCK_POLL_SECONDS = 0.01


class Backend(ABC):
    """Implements `GpuBackend`, where the public methods are described. Hooks run under the lock."""

    name: str
    _reuses_memory: ClassVar[bool] = True
    _binds_any_size: ClassVar[bool] = False  # whether a Range may be empty, or end inside a word
    _survives_fork: ClassVar[bool] = False

    def __init__(self, capabilities: Capabilities) -> None:
        self.capabilities = capabilities
        self._lock = threading.RLock()
        self._lost: str | None = None  # why the device takes no more work
        self._pool = Pool(self, self._reuses_memory)
        self._pipelines: BoundedCache[Pipeline] = BoundedCache(MAX_CACHED_PIPELINES)
        self._bindings: BoundedCache[Any] = BoundedCache(MAX_CACHED_BINDINGS)
        self._batch: Batch = []
        self._batch_work = self._work_left = FIRST_BATCH_WORK
        self._timers = 0  # While this is not zero, the time of submitted batches is measured.
        open_backends.add(self)

    @classmethod
    @abstractmethod
    def init(cls, adapter: int | str | None = None) -> Self: ...

    @abstractmethod
    def _allocate(self, nbytes: int) -> Any:
        """A handle, hashed by identity. Raises AllocationError if memory ran out."""

    @abstractmethod
    def _free(self, handle: Any) -> None:
        """Free the memory once submitted work is done with it, though stale bindings still refer to it."""

    @abstractmethod
    def _compile_shader(self, shader: Shader) -> Any:
        """A compiled shader, hashed by identity."""

    @abstractmethod
    def _bind(self, compiled: Any, ranges: tuple[Range | None, ...]) -> Any:
        """Attach a Range to each slot. A slot with None gets bytes from each launch."""

    @abstractmethod
    def _submit(self, batch: Batch) -> None:
        """Start the launches, and remove from `batch` each that has started or failed."""

    @abstractmethod
    def _wait(self) -> None:
        """Wait for submitted work, yielding to Ctrl-C and the time limit as `waiting.wait_until` does."""

    @abstractmethod
    def _write(self, handle: Any, offset: int, data: HostArray) -> None:
        """Write bytes after the submitted work. The offset and the length are whole words."""

    @abstractmethod
    def _read(self, batch: Batch, handle: Any, offset: int, out: HostArray) -> None:
        """Submit `batch`, which may be empty, and then fill `out` with bytes. The offset is a whole word."""

    def _is_busy(self) -> bool:
        """Whether submitted work may still be running. It does not wait."""
        return True

    def _timed_seconds(self) -> float | None:
        """The device time of all batches ever submitted while `_timers` was set. None if it is unknown."""
        return None

    def _caveat(self, program: Program) -> str | None:
        """A warning, if this adapter is known to get such a program wrong."""
        return None

    def __repr__(self) -> str:
        return f"<{self.name} backend: {self.capabilities.adapter}, {self.capabilities.api}>"

    @property
    def _label(self) -> str:
        """What reports call it."""
        return f"{self.capabilities.adapter} ({self.name}, {self.capabilities.api})"

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "A backend cannot be copied or pickled. Call mw.init() in the process that needs one."
        )

    def compile(
        self, entry_point: str | None, source: str, *, overrides: Mapping[str, object] | None = None
    ) -> Pipeline:
        if not isinstance(source, str):
            raise CompileError(
                f"The source must be WGSL text, not {type(source).__name__}. Try mw.load(path)."
            )
        return self._pipeline(analyze(preprocess(source), entry_point, overrides))

    def create_buffer(self, data: object) -> Buffer:
        array = as_device_array(data)
        memory = self._pool.lease(array.nbytes)
        self._upload(memory, 0, as_bytes(array))
        return Buffer(memory, array.shape, array.dtype, raw=isinstance(data, RAW_TYPES))

    def create_buffer_uninit(self, shape: Counts, dtype: DTypeLike = np.float32) -> Buffer:
        element = as_device_dtype(dtype)
        sides = as_shape(shape) + element.shape
        return Buffer(self._pool.lease(math.prod(sides) * element.base.itemsize), sides, element.base)

    def dispatch(self, pipeline: Pipeline, buffers: Arguments, workgroups: Counts) -> None:
        self._enqueue(*self._check_dispatch(pipeline, buffers, workgroups))

    def dispatch_many(self, specs: Iterable[DispatchSpec]) -> None:
        checked = []
        for spec in specs:
            if not isinstance(spec, tuple | list) or len(spec) != len(DispatchSpec._fields):
                raise DispatchError(f"dispatch_many takes a list of mw.DispatchSpec, but got {spec!r}.")
            checked.append(self._check_dispatch(*spec))
        with self._exclusive():
            for launch, values, buffers in checked:
                self._enqueue(launch, values, buffers, hold=True)
            self._flush()

    def read_buffer(self, buffer: Buffer) -> HostArray:
        self._check_own(buffer, "read_buffer")
        if buffer._layout is not None:
            packed = np.empty(buffer.nbytes, np.uint8)
            self._download(buffer._memory, buffer._offset, packed)
            return buffer._layout.unpack(packed)
        result = np.empty(buffer.shape, buffer.dtype)
        self._download(buffer._memory, buffer._offset, as_bytes(result))
        return result

    def write_buffer(self, buffer: Buffer, data: object) -> None:
        self._check_own(buffer, "write_buffer")
        refuse_while_capturing("write a buffer")
        self._upload(buffer._memory, buffer._offset, replacement_bytes(buffer, data))

    def synchronize(self, timeout: float | None = None) -> None:
        with time_limit(timeout), self._exclusive():
            self._flush()
            self._wait()
            self._batch_work = self._work_left = FIRST_BATCH_WORK

    def trim(self) -> None:
        """Give pooled memory that no buffer uses back to the driver."""
        with self._exclusive():
            self._pool.trim()
        self.synchronize()

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        while not self._lock.acquire(timeout=LOCK_POLL_SECONDS):
            check_time_limit()
        try:
            if self._lost:
                raise DeviceLostError(self._lost)
            yield
        finally:
            self._lock.release()

    def _pipeline(self, program: Program, trusted: bool = False) -> Pipeline:
        info, source = program.info, program.source
        values = tuple(repr(override.value) for override in info.overrides.values())  # -0.0 is not 0.0
        key = source.text, source.name, info.entry_point, values, trusted
        with self._exclusive():
            pipeline = self._pipelines.get(key)
            if pipeline is None:
                check_fit(program, self.capabilities)
                pipeline = self._pipelines.put(key, Pipeline(self, program, trusted))
        pipeline._warn()
        return pipeline

    def _cached_bind(self, compiled: Hashable, ranges: tuple[Range | None, ...]) -> Any:
        key = compiled, ranges
        bound = self._bindings.get(key)
        return self._bindings.put(key, self._bind(compiled, ranges)) if bound is None else bound

    def _packed_buffer(self, binding: Binding, packed: HostArray, length: int) -> Buffer:
        """Upload bytes that `pack_for` made."""
        check_size(binding, packed.size, self.capabilities.limits)
        layout = layout_of(binding.type)
        memory = self._pool.lease(max(packed.size, size_of(binding.type)))
        self._upload(memory, 0, packed)
        return Buffer(memory, *layout.host_form(length), layout=layout, nbytes=packed.size)

    def _enqueue(
        self, launch: Launch, values: list[bytes], arguments: Iterable[object], hold: bool = False
    ) -> None:
        """Add a launch to the batch. `arguments` has the device arrays that a capture must keep alive."""
        for listener in LISTENERS.get():
            listener._hear(launch, values, arguments)
            if listener._captures:
                return
        if not launch.work:
            return
        for block in launch.outputs:
            block.touched = True
        with self._lock:
            if self._lost:
                raise DeviceLostError(self._lost)
            batch = self._batch
            batch.append((launch, values))
            self._work_left -= launch.work
            if (len(batch) >= BATCH_LAUNCHES or self._work_left <= 0) and not hold:
                self._flush()

    def _flush(self) -> None:
        if self._batch:
            self._batch_work = self._work_left = next_batch_work(self._batch_work, self._is_busy())
            self._submit(self._batch)

    def _upload(self, memory: Memory, offset: int, data: HostArray) -> None:
        """Write bytes at a whole word. A last part word is filled with zeros."""
        whole = data.size // WORD_BYTES * WORD_BYTES
        with self._exclusive():
            block = memory.live_block()
            block.touched = True
            self._flush()
            if whole:
                self._write(block.handle, offset, data[:whole])
            if whole < data.size:
                last = np.zeros(WORD_BYTES, np.uint8)
                last[: data.size - whole] = data[whole:]
                self._write(block.handle, offset + whole, last)

    def _download(self, memory: Memory, offset: int, out: HostArray) -> None:
        """Fill `out` with the bytes at any offset."""
        refuse_while_capturing("read a result")
        skipped = offset % WORD_BYTES
        words = np.empty(skipped + out.size, np.uint8) if skipped else out
        with self._exclusive():
            block = memory.live_block()
            if out.size:
                self._batch_work = self._work_left = FIRST_BATCH_WORK
                self._read(self._batch, block.handle, offset - skipped, words)
        if skipped:
            out[:] = words[skipped:]

    def _check_own(self, buffer: object, action: str) -> None:
        if not isinstance(buffer, Buffer):
            raise BindingError(f"{action} takes a Buffer, not {type(buffer).__name__}.")
        if buffer.backend is not self:
            raise BindingError(f"This buffer is on {buffer.backend!r}. Call buffer.backend.{action}.")

    def _check_dispatch(
        self, pipeline: Pipeline, arguments: Arguments, workgroups: Counts
    ) -> tuple[Launch, list[bytes], Iterable[Buffer]]:
        if not isinstance(pipeline, Pipeline) or pipeline._backend is not self:
            raise DispatchError(
                f"{pipeline!r} was not compiled by {self!r}. Pass the result of its compile()."
            )
        named = _by_name(pipeline, arguments)
        check_names(pipeline.info, named)
        buffers = {}
        for binding in pipeline._used:
            argument = named[binding.name]
            if isinstance(argument, Buffer):
                buffers[binding.name] = argument
            elif binding.space == "storage" or isinstance(argument, DeviceArray):
                raise binding_error(
                    binding,
                    f"got {type(argument).__name__}, but dispatch takes a Buffer. "
                    "Upload it with gpu.create_buffer, or launch through mw.Kernel.",
                )
            elif binding.name not in pipeline._packers:
                buffers[binding.name] = self._packed_buffer(binding, *pack_for(binding, argument))
        launch = pipeline._prepare(buffers, pipeline._measure(buffers), as_grid(workgroups, "workgroups"))
        return launch, launch.values(named), buffers.values()


def _by_name(pipeline: Pipeline, arguments: Arguments) -> Mapping[str, object]:
    if isinstance(arguments, Mapping):
        return arguments
    refuse_handles(pipeline._used)
    declared = [binding for binding in pipeline.info.bindings.values() if binding.space != "handle"]
    given = len(arguments) if isinstance(arguments, list | tuple) else None
    for bindings in (declared, pipeline._used):
        if given == len(bindings):
            return {binding.name: argument for binding, argument in zip(bindings, arguments, strict=True)}
    raise BindingError(
        f"The kernel `{pipeline.info.entry_point}` takes a list of {len(declared)} buffers "
        f"({', '.join(f'`{binding.name}`' for binding in declared)}) or a dict by name, "
        f"but got {type(arguments).__name__ if given is None else given}."
    )
