"""What stands behind a `Kernel`: its text and options, its program, and its pipeline on each device."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from metalwgsl.backends.selection import BackendChoice, resolve, resolve_device
from metalwgsl.errors import CompileError, compiling
from metalwgsl.kernel.debug import Debugger
from metalwgsl.runtime.backend import Backend, device_of
from metalwgsl.runtime.buffer import DeviceArray, memory_of
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.pipeline import DevicePipeline, pipeline_for
from metalwgsl.wgsl.info import KernelInfo
from metalwgsl.wgsl.preprocess.preprocessor import listed_paths, preprocess
from metalwgsl.wgsl.reflect.program import Program, analyze
from metalwgsl.wgsl.source import Source

PathArgument = str | os.PathLike[str]


@dataclass(eq=False)
class Definition:
    """Make one with `define`. It opens no device until it is compiled."""

    text: str
    path: Path | None
    entry_point: str | None
    overrides: dict[str, object]
    defines: dict[str, object]
    include_dirs: tuple[Any, ...]
    debug: bool
    source: Source  # after the preprocessor
    trusted: bool = False
    prelude: tuple[Path, ...] = ()
    backend: Backend | None = None  # if the user chose one
    program: Program = field(init=False)
    debugger: Debugger | None = field(init=False)

    def __post_init__(self) -> None:
        with compiling(self.source.name):
            self.program = analyze(self.source, self.entry_point, self.overrides, self.trusted)
            self.debugger = Debugger.of(self.program) if self.debug else None
        self._pipelines: dict[Device, DevicePipeline] = {}

    @property
    def info(self) -> KernelInfo:
        return self.program.info if self.debugger is None else self.debugger.info

    def changed(
        self, overrides: Mapping[str, object] | None = None, defines: Mapping[str, object] | None = None
    ) -> Definition:
        """A copy with some overrides and defines replaced."""
        if not overrides and not defines:
            same = copy.copy(self)
            same._pipelines = {}
            return same
        merged = {**self.defines, **(defines or {})}
        source = self.source_with(defines) if defines else self.source
        return replace(self, overrides={**self.overrides, **(overrides or {})}, defines=merged, source=source)

    def source_with(self, defines: Mapping[str, object]) -> Source:
        """Its source with some defines replaced."""
        merged = {**self.defines, **defines}
        return recipe_for(self.text, self.path, None, merged, self.include_dirs, self.prelude, False).source

    def compile_on(self, backend: BackendChoice) -> None:
        """Compile it, and tie it to `backend` unless that is None."""
        chosen = resolve(backend)
        self.backend = None if backend is None else chosen
        self.pipeline_on(device_of(chosen))

    def pipeline_on(self, device: Device) -> DevicePipeline:
        if device not in self._pipelines:
            program = self.program if self.debugger is None else self.debugger.program
            self._pipelines[device] = pipeline_for(device, program, self.trusted)
        return self._pipelines[device]

    def device_for(self, arguments: Mapping[str, object]) -> Device:
        """Where a call with these arguments runs."""
        if self.backend is not None:
            return device_of(self.backend)
        homes = (memory_of(value).device for value in arguments.values() if isinstance(value, DeviceArray))
        return next(homes, None) or resolve_device(None)


class Recipe(NamedTuple):
    """The fields of a Definition that all the entry points of a source share."""

    text: str
    path: Path | None
    overrides: dict[str, object]
    defines: dict[str, object]
    include_dirs: tuple[Path, ...]
    prelude: tuple[Path, ...]
    debug: bool
    source: Source


def recipe_for(
    text: str,
    path: Path | None,
    overrides: Mapping[str, object] | None,
    defines: Mapping[str, object] | None,
    include_dirs: Iterable[PathArgument],
    prelude: Iterable[PathArgument],
    debug: bool,
) -> Recipe:
    overrides, defines = _copied(overrides, "overrides"), _copied(defines, "defines")
    folders, first = listed_paths(include_dirs, "include_dirs"), listed_paths(prelude, "prelude")
    source = preprocess(text, path=path, defines=defines, include_dirs=folders, prelude=first)
    return Recipe(text, path, overrides, defines, tuple(folders), tuple(first), debug, source)


def define(
    text: str,
    path: Path | None = None,
    entry_point: str | None = None,
    overrides: Mapping[str, object] | None = None,
    defines: Mapping[str, object] | None = None,
    include_dirs: Iterable[PathArgument] = (),
    debug: bool = False,
    trusted: bool = False,
    prelude: Iterable[PathArgument] = (),
) -> Definition:
    recipe = recipe_for(text, path, overrides, defines, include_dirs, prelude, debug)
    return Definition(entry_point=entry_point, trusted=trusted, **recipe._asdict())


def _copied(values: Mapping[str, object] | None, name: str) -> dict[str, object]:
    if values is not None and not isinstance(values, Mapping):
        raise CompileError(f"`{name}` is a dict from names to values, but got {values!r:.80}.")
    return dict(values or {})
