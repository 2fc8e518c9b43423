"""A module under test, whose entry points the user's `run` function launches."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from metalwgsl.backends.interpreter.backend import InterpreterBackend
from metalwgsl.backends.selection import use
from metalwgsl.errors import DispatchError, GpuError
from metalwgsl.kernel.kernel import Kernel, definition_of
from metalwgsl.kernel.module import Module, module_variant
from metalwgsl.runtime.backend import Backend
from metalwgsl.testing.checking.subject import Subject
from metalwgsl.testing.inputs.callbacks import Callback
from metalwgsl.testing.inputs.example import Example
from metalwgsl.wgsl.info import KernelInfo, used_together

# Makes a launch, given the kernel, the grid and all the arguments that it uses.
OnLaunch = Callable[[Kernel, Any, dict[str, Any]], None]


def kernels_of(module: Module) -> list[Kernel]:
    """Those that compile. One that lacks an override, say, is an error only if it is launched."""
    interpreted, kernels = module_variant(module, "interpreter", debug=False), []
    for name in module.entry_points:
        with suppress(GpuError):
            kernels.append(interpreted[name])
    return kernels or [interpreted[module.entry_points[0]]]


def merged_info(kernels: list[Kernel]) -> KernelInfo:
    """The module as one kernel, which does all that its entry points do and has their largest workgroup."""
    infos = [kernel.info for kernel in kernels]
    return replace(
        max(infos, key=lambda info: math.prod(info.workgroup_size)),
        entry_point=", ".join(info.entry_point for info in infos),
        bindings=used_together(infos),
        features=frozenset().union(*(info.features for info in infos)),
    )


class Passes(Subject):
    def __init__(self, module: Module, run: Callable[..., object]) -> None:
        kernels = kernels_of(module)
        self.module = module
        self.info = merged_info(kernels)
        self.name = self.info.entry_point
        self.programs = [definition_of(kernel).program for kernel in kernels]
        self._run = run
        self._variants: dict[Backend, Module] = {}
        self._launched: set[str] = set()  # the bindings that the last run used

    def compile_on(self, backend: Backend) -> None:
        self._variants[backend] = module_variant(self.module, backend)

    def has_used(self, binding: str) -> bool:
        return binding in self._launched

    def run(self, backend: Backend, example: Example) -> dict[str, Any]:
        return self.play(backend, example, lambda kernel, grid, arguments: kernel(grid, **arguments))

    def interpret(self, backend: InterpreterBackend, example: Example) -> dict[str, Any]:
        if backend not in self._variants:
            self._variants[backend] = module_variant(self.module, backend, debug=False)
        return self.run(backend, example)

    def play(
        self,
        backend: Backend,
        example: Example,
        on_launch: OnLaunch,
        uploaded: Callable[[Mapping[str, Any]], None] = lambda arguments: None,
    ) -> dict[str, Any]:
        """Call `run`, with its buffers and textures on the device, and give what they then hold."""
        __tracebackhide__ = True
        module, launches = self._variants.get(backend) or module_variant(self.module, backend, False), []

        def launch(kernel: Kernel, grid: Any, arguments: dict[str, Any]) -> None:
            launches.append(kernel)
            on_launch(kernel, grid, arguments)

        with use(backend):
            values = example.values()
            stored = [name for name, part in example.parts.items() if part.binding.space == "storage"]
            images = [name for name, part in example.parts.items() if part.binding.dimension]
            arguments: dict[str, Any] = values | {name: module.buffer(name, values[name]) for name in stored}
            arguments |= {name: module.texture(name, values[name]) for name in images}
            uploaded(arguments)
            bound = partial(self._run, _BoundModule(module, arguments, launch))
            callback = Callback(bound, "After the module, `run`", example.parts, example.sizes)
            callback(lambda name: arguments[name] if name in arguments else example.sizes[name])
            backend.synchronize()
        if not launches and all(example.sizes.values()):
            raise DispatchError(
                "`run` launched nothing. Call the entry points of its first argument, as in m.main(n)."
            )
        self._launched = {name for each in launches for name, b in each.info.bindings.items() if b.used}
        return values | {
            name: arguments[name].numpy(part.dtype) if name in images else np.asarray(arguments[name])
            for name, part in example.parts.items()
            if part.binding.writable
        }


class _BoundModule:
    """What `run` gets: a Module with the inputs bound, whose launches the harness sees."""

    def __init__(self, module: Module, bound: dict[str, Any], on_launch: OnLaunch) -> None:
        self._module, self._bound, self._on_launch = module, bound, on_launch

    def bind(self, /, **arguments: object) -> _BoundModule:
        self._module.bind(**arguments)  # It refuses an unknown name.
        return _BoundModule(self._module, self._bound | arguments, self._on_launch)

    def __getitem__(self, name: str) -> _BoundKernel:
        return _BoundKernel(self._module[name], self._bound, self._on_launch)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._module, name)
        return self[name] if isinstance(found, Kernel) else found

    def __iter__(self) -> Any:
        return iter(self._module)


class _BoundKernel:
    def __init__(self, kernel: Kernel, bound: dict[str, Any], on_launch: OnLaunch) -> None:
        used: Collection[str] = {name for name, binding in kernel.info.bindings.items() if binding.used}
        self._kernel, self._on_launch = kernel, on_launch
        self._bound = {name: value for name, value in bound.items() if name in used}

    def __call__(self, grid: Any = None, /, **arguments: object) -> None:
        self._on_launch(self._kernel, grid, self._bound | arguments)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._kernel, name)
