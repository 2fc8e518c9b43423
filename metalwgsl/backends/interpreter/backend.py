"""The interpreter behind the `GpuBackend` protocol."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import ClassVar, Self

import numpy as np

from metalwgsl.backends.choosing import pick_adapter
from metalwgsl.backends.interpreter.executable import Bytes, Executable, Filling
from metalwgsl.backends.interpreter.findings import Finding, Ignored
from metalwgsl.backends.interpreter.memory import UNWRITTEN_BYTE, WRITTEN
from metalwgsl.backends.interpreter.ordering import ORDERS, Order
from metalwgsl.backends.interpreter.sanitizer import Watch
from metalwgsl.backends.interpreter.textures.texels import BoundTexture, Texels
from metalwgsl.errors import AllocationError, InitError, UnsupportedError
from metalwgsl.host.conversion import HostArray
from metalwgsl.runtime.backend import Backend, device_of
from metalwgsl.runtime.capabilities import Capabilities, Limits
from metalwgsl.runtime.commands import Launch, Values
from metalwgsl.runtime.driver import Driver, Resource, Shader
from metalwgsl.runtime.grid import COUNTS_BYTES, Grid, as_grid
from metalwgsl.runtime.textures.shapes import SamplerState, TexelCopy, TextureShape, TextureView
from metalwgsl.runtime.worker import Worker
from metalwgsl.wgsl.texels import TexelFormat

ADAPTER = "NumPy interpreter"
SUBGROUP_SIZES = (4, 8, 16, 32, 64, 128)
DEFAULT_SUBGROUP_SIZE = 32
# Passes of loops, counted for workgroups that run together. An endless loop takes seconds to spend it.
DEFAULT_STEP_BUDGET = 250_000
# Queued launches keep their buffers alive, so past either bound they run before more are taken.
MAX_QUEUED_LAUNCHES = 256
MAX_QUEUED_BYTES = 256 << 20

FEATURES = frozenset({"f16", "f64", "i64", "immediates", "f32-atomics", "i64-atomics"})
LIMITS = Limits(
    max_workgroup_size=(1024, 1024, 1024),
    max_workgroup_invocations=1024,
    max_workgroup_memory=65536,
    max_workgroups_per_dimension=2**32 - 1,
    max_buffer_size=1 << 30,
    max_storage_binding_size=1 << 30,
    max_storage_buffers=32,
    max_uniform_buffers=32,
    max_bind_groups=8,
    max_immediate_size=256,
    max_texture_size_1d=32768,
    max_texture_size_2d=32768,
    max_texture_layers=2048,
    max_sampled_textures=128,
    max_storage_textures=128,
    max_samplers=128,
)


class Allocation:
    def __init__(self, nbytes: int, watched: bool) -> None:
        self.contents: Bytes | None = Bytes(
            np.empty(nbytes, np.uint8), np.zeros(nbytes, np.uint8) if watched else None
        )
        self.launched = False  # whether a queued launch may use it
        self._filled = False

    def part(self, offset: int, size: int) -> Bytes:
        assert self.contents is not None
        data, states = self.contents
        if not self._filled:
            data[:], self._filled = UNWRITTEN_BYTE, True
        return Bytes(data[offset : offset + size], None if states is None else states[offset : offset + size])


class Compiled:
    def __init__(self, shader: Shader, subgroup_size: int | None, order: Order | None) -> None:
        self.slots = shader.slots
        self.executable = Executable(shader.program, subgroup_size, shader.trusted, order)


class InterpreterDriver(Driver):
    """Launches run on a second thread while someone waits, so a wait can end with the launch intact."""

    reuses_memory: ClassVar[bool] = False  # so that an uninitialised buffer never holds a lucky value
    binds_any_size: ClassVar[bool] = True
    survives_fork: ClassVar[bool] = True

    def __init__(self, subgroup_size: int | None, watch: Watch | None, order: Order | None) -> None:
        is_default = (subgroup_size, order) == (DEFAULT_SUBGROUP_SIZE, None)
        super().__init__(
            Capabilities(
                adapter=ADAPTER if is_default else adapter_name(subgroup_size, order),
                api="NumPy",
                limits=LIMITS,
                features=FEATURES | {"subgroups"} if subgroup_size else FEATURES,
                device_type="software",
                driver=f"NumPy {np.__version__}",
                subgroup_size=subgroup_size,
            )
        )
        self.watch = watch
        self._order = order
        self._worker = Worker()
        self._queued_bytes = 0

    def allocate(self, nbytes: int) -> Allocation:
        return Allocation(nbytes, self.watch is not None)

    def allocate_texture(self, shape: TextureShape) -> Texels:
        return Texels(shape)

    def texture_problem(self, shape: TextureShape) -> None:
        return None

    def can_use_texels(self, format_: TexelFormat, use: str) -> bool:
        return True

    def copy_texels(self, copy: TexelCopy) -> None:
        self.wait()
        texels, shape = copy.texture.level_bytes(copy.level), copy.texture.shape
        data, states = copy.buffer.part(0, shape.copy_bytes(copy.level))
        rows = data.reshape(len(texels), -1)[:, : texels.shape[1]]
        if copy.to_texture:
            texels[:] = rows
        else:
            rows[:] = texels
            if states is not None:
                states[:] = WRITTEN

    def free(self, handles: Sequence[Allocation | Texels]) -> None:
        for handle in handles:
            handle.contents = None

    def compile(self, shader: Shader) -> Compiled:
        return Compiled(shader, self.capabilities.subgroup_size, self._order)

    def bind(self, compiled: Compiled, resources: tuple[Resource, ...]) -> object:
        return compiled, resources

    def submit(self) -> None:
        if len(self._worker.jobs) >= MAX_QUEUED_LAUNCHES or self._queued_bytes >= MAX_QUEUED_BYTES:
            self.wait()
        while self.backlog.waiting:
            batch = self.backlog.take()
            jobs = [self._job(*entry) for entry in batch.entries]
            batch.commit(len(jobs), partial(self._worker.jobs.extend, jobs))

    def wait(self) -> None:
        self._worker.wait()
        self._queued_bytes = 0

    def write(self, handle: Allocation, offset: int, data: HostArray) -> None:
        if handle.launched:
            self.wait()
        target = handle.part(offset, data.size)
        target.data[:] = data
        if target.states is not None:
            target.states[:] = WRITTEN

    def read(self, handle: Allocation, offset: int, out: HostArray) -> None:
        self.submit()
        self.wait()
        out[:] = handle.part(offset, out.size).data

    def _job(self, launch: Launch, values: Values) -> Callable[[], None]:
        compiled, resources = launch.bound
        given, bindings = iter(values), dict[str, Filling]()
        for slot, range_ in zip(compiled.slots, resources, strict=True):
            if range_ is None:
                bindings[slot.name] = Bytes(np.frombuffer(next(given), np.uint8), None)
            elif isinstance(range_, SamplerState):
                bindings[slot.name] = range_
            elif isinstance(range_, TextureView):
                bindings[slot.name] = BoundTexture(slot.name, range_, range_.handle.contents)
                self._queued_bytes += range_.handle.contents.nbytes
            else:
                range_.handle.launched = True
                bindings[slot.name] = range_.handle.part(range_.offset, range_.size)
                self._queued_bytes += range_.size
        if launch.indirect is not None:
            counts = launch.indirect[0].part(launch.indirect[1], COUNTS_BYTES).data.view(np.uint32)
            return lambda: self._run(compiled.executable, as_grid(counts, "workgroups"), bindings)
        return partial(self._run, compiled.executable, launch.workgroups, bindings)

    def _run(self, executable: Executable, workgroups: Grid, bindings: dict[str, Filling]) -> None:
        name = executable.program.source.name
        if not all(workgroups):  # Only an indirect grid gets this far when it is empty.
            return
        try:
            with np.errstate(all="ignore"):
                executable.run(workgroups, bindings, self.watch, self._worker.pause)
        except MemoryError:
            message = f"{name}: the interpreter ran out of memory. Use smaller arrays or a smaller workgroup."
            raise AllocationError(message) from None
        except RecursionError:
            message = (
                f"{name}: calls and expressions nest too deeply for the interpreter. Flatten some of them."
            )
            raise UnsupportedError(message) from None


class InterpreterBackend(Backend):
    """Runs kernels with NumPy. With `subgroup_size=None` it lacks subgroups, as some adapters do.

    With `sanitize`, it watches every launch, and `take_findings` gives the faults.
    """

    name = "interpreter"

    def __init__(
        self,
        *,
        subgroup_size: int | None = DEFAULT_SUBGROUP_SIZE,
        sanitize: bool = False,
        step_budget: int = DEFAULT_STEP_BUDGET,
        ignored: Sequence[Ignored] = (),
        order: Order | None = None,
    ) -> None:
        if subgroup_size is not None and subgroup_size not in SUBGROUP_SIZES:
            raise InitError(
                f"The subgroup size must be one of {SUBGROUP_SIZES}, or None. Got {subgroup_size!r}."
            )
        self.watch = Watch(step_budget, ignored) if sanitize else None
        self.order = order
        super().__init__(InterpreterDriver(subgroup_size, self.watch, order))

    @classmethod
    def init(cls, adapter: int | str | None = None) -> Self:
        """The adapters differ in subgroup size and order: "no subgroups", "subgroups of 4, last ahead"."""
        others = (size for size in (*SUBGROUP_SIZES, None) if size != DEFAULT_SUBGROUP_SIZE)
        sizes = [DEFAULT_SUBGROUP_SIZE, *others]
        kinds = [(size, order) for order in (None, *ORDERS) for size in sizes if size or not order]
        return _opened(cls, *kinds[pick_adapter([adapter_name(*kind) for kind in kinds], adapter)])  # type: ignore[return-value]

    def take_findings(self) -> list[Finding]:
        """Wait for all launches, and give the faults that were found since the last call."""
        if self.watch is None:
            raise UnsupportedError("This interpreter does not sanitize. Use metalwgsl.testing.sanitize.")
        found = self.watch.findings

        def take() -> list[Finding]:
            self.synchronize()
            findings = list(found.values())
            found.clear()
            return findings

        return device_of(self).locked(take)


def adapter_name(subgroup_size: int | None, order: Order | None) -> str:
    name = f"{ADAPTER}, " + (f"subgroups of {subgroup_size}" if subgroup_size else "no subgroups")
    return name if order is None else f"{name}, {order}"


@cache
def _opened(
    kind: type[InterpreterBackend], subgroup_size: int | None, order: Order | None
) -> InterpreterBackend:
    return kind(subgroup_size=subgroup_size, order=order)
