"""The lines of a script that load what was tested and launch it: one kernel, or the passes of a module."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from metalwgsl.backends.interpreter.backend import InterpreterBackend
from metalwgsl.errors import GpuError
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.packing import layout_of
from metalwgsl.kernel.definition import Definition, Recipe
from metalwgsl.kernel.grids import GridArgument, Workgroups
from metalwgsl.kernel.indirect import Indirect
from metalwgsl.kernel.kernel import Kernel, definition_of
from metalwgsl.kernel.module import recipe_of
from metalwgsl.kernel.textures.texture import Texture
from metalwgsl.runtime.buffer import DeviceArray
from metalwgsl.runtime.grid import as_grid
from metalwgsl.runtime.textures.sampler import Sampler
from metalwgsl.runtime.waiting import time_limit
from metalwgsl.testing.checking.passes import Passes
from metalwgsl.testing.checking.subject import OneLaunch
from metalwgsl.testing.inputs.example import Example
from metalwgsl.testing.reporting.literals import assignments


class KernelLines:
    variable = "kernel"

    def __init__(self, subject: OneLaunch, example: Example) -> None:
        self._kernel, self._grid = subject.kernel, grid_literal(subject.grid(example))
        self.definitions: list[str] = []

    def load(self, backend: str) -> str:
        definition = definition_of(self._kernel)
        file = _file_of(definition)
        call = f"mw.load({file!r}" if file else f"mw.Kernel({_text(definition.text)}"
        options = _options(definition, definition.program.overrides)
        return f"{call}, {self._kernel.info.entry_point!r}{options}, backend={backend})"

    def run(self, loaded: str, inputs: str) -> str:
        return f"{loaded}({self._grid}, **{inputs})"

    def launch_only(self) -> list[str]:
        stored = [name for name, each in self._kernel.info.bindings.items() if each.space == "storage"]
        upload = f"inputs |= {{name: kernel.buffer(name, inputs[name]) for name in {stored}}}"
        return [upload, self.run("kernel", "inputs")]

    def sanitize(self, ignore: list[str]) -> list[str]:
        return [f"findings = sanitize(kernel, {self._grid}{f', {ignore}' if ignore else ''}, **inputs)"]


class ModuleLines:
    """It writes down the launches of one more run. What else changes a buffer becomes a list of numbers."""

    variable = "module"

    def __init__(self, subject: Passes, example: Example, backend: InterpreterBackend, timeout: float | None):
        self._recipe = recipe_of(subject.module)
        self._body: list[str] = []
        self._bindings = subject.info.bindings
        self._buffers: dict[str, DeviceArray] = {}
        self._contents: dict[str, bytes] = {}  # of each entry of `data`, after the lines so far
        with suppress(GpuError), time_limit(timeout):
            subject.play(backend, example, self._launch, self._adopt)
            for name in self._buffers.keys() & self._bindings.keys():
                self._name_for(self._buffers[name], name)
        if any("backend=backend" in line for line in self._body):
            self._body.insert(0, f'backend = data["{next(iter(self._buffers))}"].backend')
        stored = [name for name, part in example.parts.items() if part.binding.space == "storage"]
        images = [name for name, part in example.parts.items() if part.binding.dimension]
        uploads = [f'"{name}": module.buffer("{name}", inputs["{name}"])' for name in stored]
        uploads += [f'"{name}": module.texture("{name}", inputs["{name}"])' for name in images]
        reads = [f'np.asarray(data["{name}"]).reshape(np.shape(inputs["{name}"]))' for name in stored]
        reads += [f'data["{name}"].numpy(inputs["{name}"].dtype)' for name in images]
        written = {name for name, part in example.parts.items() if part.binding.writable}
        self.definitions = [
            "\n\ndef upload(module, inputs):",
            "    return inputs | {",
            *(f"        {upload}," for upload in uploads),
            "    }\n\n\ndef launch(module, data):",
            *(f"    {line}" for line in self._body or ["pass"]),
            "\n\ndef run(module, inputs):",
            "    launch(module, data := upload(module, inputs))",
            *(
                f'    inputs["{name}"] = {read}'
                for name, read in zip(stored + images, reads, strict=True)
                if name in written
            ),
            "\n",
        ]

    def load(self, backend: str) -> str:
        file = _file_of(self._recipe)
        source = f"pathlib.Path({file!r})" if file else _text(self._recipe.text)
        overrides = {name: np.asarray(value).item() for name, value in self._recipe.overrides.items()}
        return f"mw.Module({source}{_options(self._recipe, overrides)}, backend={backend})"

    def run(self, loaded: str, inputs: str) -> str:
        return f"run({loaded}, {inputs})"

    def launch_only(self) -> list[str]:
        return ["launch(module, upload(module, inputs))"]

    def sanitize(self, ignore: list[str]) -> list[str]:
        call = f"findings = sanitize(graph{f', ignore={ignore}' if ignore else ''})"
        return [
            "data = upload(module, inputs)",
            "with mw.capture() as graph:",
            "    launch(module, data)",
            call,
        ]

    def _adopt(self, arguments: Mapping[str, Any]) -> None:
        for name, value in arguments.items():
            if isinstance(value, DeviceArray):
                self._buffers[name] = value
            self._contents[name] = _fingerprint(self._host_value(name, value))

    def _launch(self, kernel: Kernel, grid: Any, arguments: dict[str, Any]) -> None:
        names = {binding: self._name_for(value, binding) for binding, value in arguments.items()}
        given = [f'{binding}=data["{name}"]' for binding, name in names.items()]
        if isinstance(grid, Indirect):
            given.insert(0, f'mw.Indirect(data["{self._name_for(grid.counts, None)}"], offset={grid.offset})')
        elif grid is not None:
            given.insert(0, grid_literal(grid))
        self._body.append(f"module[{kernel.info.entry_point!r}]({', '.join(given)})")
        kernel(grid, **arguments)
        for name, buffer in self._buffers.items():
            if name in names.values():
                self._contents[name] = np.asarray(buffer).tobytes()

    def _name_for(self, value: Any, binding: str | None) -> str:
        """Its key in the script's `data`, after any lines that give it the value that it has by now."""
        name = binding or "counts"
        if is_buffer := isinstance(value, DeviceArray):
            known = (name for name, buffer in self._buffers.items() if buffer is value)
            name = next(known, f"{name} {len(self._buffers)}")
            self._buffers[name] = value
        elif name in self._buffers:
            name += " on the host"
        host = self._host_value(binding, value)
        if _fingerprint(host) != self._contents.get(name):
            self._contents[name] = _fingerprint(host)
            self._body += assignments(f'data["{name}"]', host)
            if is_buffer:
                self._body.append(f'data["{name}"] = {_upload(value, binding, f"data[{name!r}]")}')
        return name

    def _host_value(self, binding: str | None, value: Any) -> HostArray | Sampler:
        if isinstance(value, Sampler):
            return value
        if binding is None or isinstance(value, DeviceArray) or self._bindings[binding].dimension:
            return np.asarray(value)
        layout = layout_of(self._bindings[binding].type)
        return layout.unpack(layout.pack(value)[0])


def _fingerprint(value: HostArray | Sampler) -> bytes:
    return repr(value).encode() if isinstance(value, Sampler) else value.tobytes()


def _upload(like: DeviceArray, binding: str | None, data: str) -> str:
    if isinstance(like, Texture):
        return f"mw.Texture({data}, {like.format!r}, dimension={like.dimension!r}, backend=backend)"
    return f"module.buffer({binding!r}, {data})" if binding else f"mw.asarray({data}, backend=backend)"


def grid_literal(grid: GridArgument) -> str:
    counts = [grid.x, grid.y, grid.z] if isinstance(grid, Workgroups) else list(as_grid(grid, "threads"))
    while len(counts) > 1 and counts[-1] == 1:
        counts.pop()
    listed = ", ".join(map(str, counts))
    if isinstance(grid, Workgroups):
        return f"mw.Workgroups({listed})"
    return f"({listed})" if len(counts) > 1 else listed


def _file_of(source: Definition | Recipe) -> str | None:
    return str(source.path.resolve()) if source.path is not None and source.path.is_file() else None


def _options(source: Definition | Recipe, overrides: Mapping[str, object]) -> str:
    options = {
        "overrides": dict(overrides),
        "defines": {name: _plain(value) for name, value in source.defines.items()},
        "include_dirs": [str(Path(folder).resolve()) for folder in source.include_dirs],
        "prelude": [str(file.resolve() if file.is_file() else file) for file in source.prelude],
        "debug": source.debug,
    }
    return "".join(f", {name}={value!r}" for name, value in options.items() if value)


def _plain(value: object) -> object:
    return value if type(value) in (bool, int, float, str, type(None)) else str(value)


def _text(source: str) -> str:
    if "\\" in source or '"""' in source or source.endswith('"') or "\r" in source:
        return repr(source)
    return f'"""{textwrap.dedent(source)}"""'
