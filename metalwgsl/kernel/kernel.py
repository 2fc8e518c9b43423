"""A WGSL entry point that is called like a function."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Never

from metalwgsl.backends.selection import BackendChoice, resolve
from metalwgsl.errors import BindingError, CompileError
from metalwgsl.kernel.arguments import StagedArguments
from metalwgsl.kernel.debug import Debugger
from metalwgsl.kernel.grids import GridArgument, workgroups_for
from metalwgsl.runtime.base import Backend
from metalwgsl.runtime.binding_checks import check_names, find_binding, pack_for, refuse_handles
from metalwgsl.runtime.bounded_cache import BoundedCache
from metalwgsl.runtime.buffer import Buffer, DeviceArray
from metalwgsl.runtime.pipeline import Launch, Pipeline
from metalwgsl.wgsl.info import KernelInfo
from metalwgsl.wgsl.preprocess.preprocessor import preprocess
from metalwgsl.wgsl.reflect.program import analyze
from metalwgsl.wgsl.source import Source, read_source

PathArgument = str | os.PathLike[str]

MAX_CACHED_LAUNCHES = 1024


class Kernel:
    """A compute entry point. Call it with an optional grid, and its bindings by name.

    With no `backend` it runs where its device arguments are, or else on the default backend.
    """

    def __init__(
        self,
        source: str,
        entry_point: str | None = None,
        *,
        overrides: Mapping[str, object] | None = None,
        defines: Mapping[str, object] | None = None,
        include_dirs: Iterable[PathArgument] = (),
        backend: BackendChoice = None,
        debug: bool = False,
    ) -> None:
        if not isinstance(source, str) or (source.endswith(".wgsl") and "\n" not in source):
            raise CompileError(
                f"Kernel takes WGSL text, but got {source!r:.80}. For a file, use mw.load(path)."
            )
        self._define(source, None, entry_point, overrides, defines, include_dirs, debug)
        self._compile_on(backend)

    @property
    def info(self) -> KernelInfo:
        """Its bindings, workgroup size, overrides and features."""
        return self._program.info if self._debugger is None else self._debugger.info

    def __call__(self, grid: GridArgument = None, /, *unnamed: Never, **arguments: object) -> None:
        """Launch it. Results reach NumPy arguments before this returns; otherwise it does not wait."""
        if unnamed:
            names = ", ".join(f"{name}=..." for name, binding in self.info.bindings.items() if binding.used)
            raise BindingError(f"Only the grid goes by position. Pass bindings by name: kernel({names}).")
        key = (grid, *arguments, *[getattr(argument, "_token", None) for argument in arguments.values()])
        try:
            launch = self._launches.get(key)
        except TypeError:  # The grid is a list or an array.
            launch = None
        if launch is None or not launch.is_current():
            self._check_and_launch(grid, arguments, key)
        else:
            launch.backend._enqueue(launch, launch.values(arguments), arguments.values())

    def buffer(self, name: str, data: object) -> Buffer:
        """Pack `data` in the layout of the binding `name`, and keep it on the device."""
        binding = find_binding(self.info, name)
        refuse_handles([binding])
        return resolve(self._backend)._packed_buffer(binding, *pack_for(binding, data))

    def __repr__(self) -> str:
        return f"Kernel({self._source.name}, {self.info.entry_point!r}, bindings={list(self.info.bindings)})"

    def __getstate__(self) -> dict[str, Any]:
        """It pickles by source, includes and all, and compiles on first use wherever it lands."""
        dropped = ("_program", "_debugger", "_pipelines", "_launches", "_backend")
        return {name: value for name, value in vars(self).items() if name not in dropped}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._analyze()

    @classmethod
    def _uncompiled(
        cls,
        text: str,
        path: Path | None,
        entry_point: str | None = None,
        overrides: Mapping[str, object] | None = None,
        defines: Mapping[str, object] | None = None,
        include_dirs: Iterable[PathArgument] = (),
        debug: bool = False,
    ) -> Kernel:
        """A kernel that has opened no device yet."""
        kernel = cls.__new__(cls)
        kernel._define(text, path, entry_point, overrides, defines, include_dirs, debug)
        return kernel

    def _variant(
        self,
        backend: BackendChoice,
        overrides: Mapping[str, object] | None = None,
        defines: Mapping[str, object] | None = None,
    ) -> Kernel:
        """The same kernel, compiled on `backend`, with some overrides and defines replaced."""
        variant = copy.copy(self)
        if defines:
            variant._defines = {**self._defines, **defines}
            variant._preprocess()
        if overrides or defines:
            variant._overrides = {**self._overrides, **(overrides or {})}
            variant._analyze()
        variant._compile_on(backend)
        return variant

    def _define(
        self,
        text: str,
        path: Path | None,
        entry_point: str | None,
        overrides: Mapping[str, object] | None,
        defines: Mapping[str, object] | None,
        include_dirs: Iterable[PathArgument],
        debug: bool,
    ) -> None:
        self._text, self._path, self._entry_point, self._debug = text, path, entry_point, debug
        self._overrides = _copied(overrides, "overrides")
        self._defines = _copied(defines, "defines")
        lone = isinstance(include_dirs, str | os.PathLike)
        self._include_dirs: tuple[Any, ...] = (include_dirs,) if lone else tuple(include_dirs or ())
        self._trusted = False
        self._preprocess()
        self._analyze()

    def _preprocess(self) -> None:
        self._source: Source = preprocess(
            self._text, path=self._path, defines=self._defines, include_dirs=self._include_dirs
        )

    def _analyze(self) -> None:
        self._program = analyze(self._source, self._entry_point, self._overrides)
        self._debugger = Debugger.of(self._program) if self._debug else None
        self._backend: Backend | None = None
        self._pipelines: dict[Backend, Pipeline] = {}
        self._launches: BoundedCache[Launch] = BoundedCache(MAX_CACHED_LAUNCHES)

    def _compile_on(self, backend: BackendChoice) -> None:
        chosen = resolve(backend)
        self._backend = None if backend is None else chosen
        self._pipeline_on(chosen)

    def _pipeline_on(self, backend: Backend) -> Pipeline:
        if backend not in self._pipelines:
            program = self._program if self._debugger is None else self._debugger.program
            self._pipelines[backend] = backend._pipeline(program, self._trusted)
        return self._pipelines[backend]

    def _backend_for(self, arguments: Mapping[str, object]) -> Backend:
        homes = (value._memory.backend for value in arguments.values() if isinstance(value, DeviceArray))
        return self._backend or resolve(next(homes, None))

    def _check_and_launch(
        self, grid: GridArgument, arguments: Mapping[str, object], key: tuple[Any, ...]
    ) -> None:
        check_names(self.info, arguments)
        backend = self._backend_for(arguments)
        pipeline = self._pipeline_on(backend)
        if self._debugger is not None:
            self._debugger.launch(pipeline, grid, arguments)
            return
        staged = StagedArguments(pipeline, arguments)
        lengths = pipeline._measure(staged.buffers)
        launch = pipeline._prepare(staged.buffers, lengths, workgroups_for(self.info, grid, lengths))
        backend._enqueue(launch, launch.values(arguments), staged.buffers.values())
        staged.finish()
        if staged.reusable and staged.buffers:
            with suppress(TypeError):  # The grid is a list or an array.
                self._launches.put(key, launch)


def load(
    path: PathArgument,
    entry_point: str | None = None,
    *,
    overrides: Mapping[str, object] | None = None,
    defines: Mapping[str, object] | None = None,
    include_dirs: Iterable[PathArgument] = (),
    backend: BackendChoice = None,
    debug: bool = False,
) -> Kernel:
    """The Kernel in a WGSL file."""
    if not isinstance(path, str | os.PathLike) or "@compute" in str(path):
        raise CompileError(
            f"load takes a file's path, but got {path!r:.80}. For text, use mw.Kernel(source)."
        )
    file = Path(path)
    kernel = Kernel._uncompiled(read_source(file), file, entry_point, overrides, defines, include_dirs, debug)
    kernel._compile_on(backend)
    return kernel


def _copied(values: Mapping[str, object] | None, name: str) -> dict[str, object]:
    if values is not None and not isinstance(values, Mapping):
        raise CompileError(f"`{name}` is a dict from names to values, but got {values!r:.80}.")
    return dict(values or {})
