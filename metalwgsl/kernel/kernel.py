"""A WGSL entry point that is called like a function."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any, Never, TypeVar

from metalwgsl.backends.selection import BackendChoice, resolve_device
from metalwgsl.errors import BindingError, CompileError, needs_host_memory
from metalwgsl.kernel.arguments import StagedArguments
from metalwgsl.kernel.definition import Definition, PathArgument, define
from metalwgsl.kernel.grids import GridArgument, prepare_launch
from metalwgsl.kernel.indirect import Indirect
from metalwgsl.kernel.textures.arguments import texture_for
from metalwgsl.kernel.textures.texture import Texture
from metalwgsl.pickling import pickled
from metalwgsl.runtime.binding_checks import (
    binding_error,
    check_names,
    find_binding,
    pack_for,
    packed_buffer,
    zeros_for,
)
from metalwgsl.runtime.bounded_cache import BoundedCache
from metalwgsl.runtime.buffer import Buffer, memory_of, tokens_of
from metalwgsl.runtime.commands import Launch
from metalwgsl.runtime.pending import PENDING, flush_pending
from metalwgsl.wgsl.info import KernelInfo
from metalwgsl.wgsl.source import names_a_file, read_source

MAX_CACHED_LAUNCHES = 1024
# The parts of a Definition that a pickle holds.
PICKLED = (
    "text",
    "path",
    "entry_point",
    "overrides",
    "defines",
    "include_dirs",
    "debug",
    "source",
    "trusted",
    "prelude",
)


@pickled
class Kernel:
    """A compute entry point. Call it with an optional grid, and its bindings by name.

    Args:
        source: WGSL text. For a file, use `load`.
        entry_point: The `@compute` function to run, if there are several.
        overrides: Values for `override` declarations, by name.
        defines: Values for the preprocessor, by name.
        include_dirs: Folders to search for included files and imported modules.
        prelude: Files whose text comes before the source.
        backend: Where it runs. By default that is where its device arguments are, or the default backend.
        debug: Whether to run its `//! print` and `//! assert` comments.
    """

    _bound: Mapping[str, object] = MappingProxyType({})  # the arguments that `Module.bind` gave it

    def __init__(
        self,
        source: str,
        entry_point: str | None = None,
        *,
        overrides: Mapping[str, object] | None = None,
        defines: Mapping[str, object] | None = None,
        include_dirs: Iterable[PathArgument] = (),
        prelude: Iterable[PathArgument] = (),
        backend: BackendChoice = None,
        debug: bool = False,
    ) -> None:
        if not isinstance(source, str) or (names_a_file(source)):
            raise CompileError(
                f"Kernel takes WGSL text, but got {source!r:.80}. For a file, use mw.load(path)."
            )
        self._adopt(
            define(source, None, entry_point, overrides, defines, include_dirs, debug, prelude=prelude)
        )
        self._definition.compile_on(backend)

    @property
    def info(self) -> KernelInfo:
        """Its bindings, workgroup size, overrides and features."""
        return self._definition.info

    def __call__(self, grid: GridArgument = None, /, *unnamed: Never, **arguments: object) -> None:
        """Launch it. Results reach NumPy arguments before this returns; otherwise it does not wait.

        Args:
            grid: One to three counts of threads, `Workgroups` or `Indirect`. By default there is a thread
                for each texel of the first storage texture that it writes, or else for each element of the
                longest runtime-sized array.
            **arguments: A value for each binding that it uses.
        """
        if unnamed:
            names = ", ".join(f"{name}=..." for name, binding in self.info.bindings.items() if binding.used)
            raise BindingError(f"Only the grid goes by position. Pass bindings by name: kernel({names}).")
        if PENDING:
            flush_pending()
        key = (grid, *arguments, *tokens_of(arguments.values()))
        if self._bound:
            arguments = {**self._bound, **arguments}
        try:
            known = self._launches.get(key)
        except TypeError:  # The grid is a list or an array.
            known = None
        if known is not None and known[0].is_current():
            launch, enqueue = known
            enqueue(launch, launch.values(arguments), arguments.values())
        elif isinstance(grid, Indirect):
            self._launch_indirect(grid, arguments, key)
        else:
            self._check_and_launch(grid, arguments, key)

    @needs_host_memory
    def buffer(self, name: str, data: object = None) -> Buffer:
        """Pack data in the layout of a binding, and keep it on the device.

        Args:
            name: The binding.
            data: What a call would take for it. For an array, a whole number gives that many zeroed
                elements. Left out, a binding of fixed size is zeroed.

        Returns:
            A Buffer to pass in its place.
        """
        binding = find_binding(self.info, name)
        if binding.space == "handle":
            raise binding_error(
                binding, f"is {binding.type}, not a buffer. Use kernel.texture or mw.Sampler."
            )
        device = resolve_device(self._definition.backend)
        zeros = zeros_for(binding, data, device.capabilities.limits)
        return packed_buffer(device, binding, *(zeros or pack_for(binding, data)))

    def texture(self, name: str, data: object, *, format: str | None = None, mip_levels: int = 1) -> Texture:
        """Make a texture in the dimension and format of a binding.

        Args:
            name: The binding.
            data: A size as a tuple, such as (width, height), for a texture of zeros. Or an array to fill it.
            format: For a sampled texture, whose binding names none. By default it follows the array, and
                for a size it is "rgba16float", or the 32-bit format of the binding's integers or depths.
            mip_levels: How many levels it has.

        Returns:
            A Texture to pass in its place.
        """
        device = self._definition.device_for({name: data})
        return texture_for(device, find_binding(self.info, name), data, format, mip_levels)

    def __repr__(self) -> str:
        info = self.info
        return f"Kernel({self._definition.source.name}, {info.entry_point!r}, bindings={list(info.bindings)})"

    def __getstate__(self) -> dict[str, Any]:
        """It pickles by source, includes and all, and compiles on first use wherever it lands."""
        others = {
            name: value for name, value in vars(self).items() if name not in ("_definition", "_launches")
        }
        return others | {f"_{name}": getattr(self._definition, name) for name in PICKLED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = {"_prelude": (), **state}
        self._adopt(Definition(**{name: state.pop(f"_{name}") for name in PICKLED}))
        vars(self).update(state)

    def _adopt(self, definition: Definition) -> None:
        self._definition = definition
        self._launches: BoundedCache[tuple[Launch, Callable[..., None]]] = BoundedCache(MAX_CACHED_LAUNCHES)

    def _launch_indirect(self, grid: Indirect, arguments: Mapping[str, object], key: tuple[Any, ...]) -> None:
        """The grid itself stays out of the key, where it would keep its counts alive."""
        key = (Indirect, grid.offset, *tokens_of([grid.counts]), *key[1:])
        known = self._launches.get(key)
        if known is not None and known[0].is_current():
            launch, enqueue = known
            enqueue(launch, launch.values(arguments), (grid.counts, *arguments.values()))
        else:
            self._check_and_launch(grid, arguments, key)

    @needs_host_memory
    def _check_and_launch(
        self, grid: GridArgument, arguments: Mapping[str, object], key: tuple[Any, ...]
    ) -> None:
        definition = self._definition
        check_names(definition.info, arguments)
        device = definition.device_for(
            {**arguments, "": grid.counts} if isinstance(grid, Indirect) else arguments
        )
        pipeline = definition.pipeline_on(device)
        if definition.debugger is not None:
            definition.debugger.launch(pipeline, grid, arguments)
            return
        staged = StagedArguments(pipeline, arguments)
        launch, enqueue, counts = prepare_launch(pipeline, definition.info, grid, staged.buffers)
        enqueue(launch, launch.values(arguments), (counts, *staged.buffers.values()))
        staged.finish()
        copied = isinstance(grid, Indirect) and counts and memory_of(counts) is not memory_of(grid.counts)
        if staged.reusable and staged.buffers and not copied:
            with suppress(TypeError):  # The grid is a list or an array.
                self._launches.put(key, (launch, enqueue))


def load(
    path: PathArgument,
    entry_point: str | None = None,
    *,
    overrides: Mapping[str, object] | None = None,
    defines: Mapping[str, object] | None = None,
    include_dirs: Iterable[PathArgument] = (),
    prelude: Iterable[PathArgument] = (),
    backend: BackendChoice = None,
    debug: bool = False,
) -> Kernel:
    """Compile the kernel in a WGSL file.

    Args:
        path: The file. Its folder is searched first for included files.
        entry_point: The `@compute` function to run, if there are several.
        overrides: Values for `override` declarations, by name.
        defines: Values for the preprocessor, by name.
        include_dirs: More folders to search for included files and imported modules.
        prelude: Files whose text comes before the file's own.
        backend: Where it runs. By default that is where its device arguments are, or the default backend.
        debug: Whether to run its `//! print` and `//! assert` comments.

    Returns:
        The Kernel.
    """
    if not isinstance(path, str | os.PathLike) or "@compute" in str(path):
        raise CompileError(
            f"load takes a file's path, but got {path!r:.80}. For text, use mw.Kernel(source)."
        )
    file = Path(path)
    definition = define(
        read_source(file), file, entry_point, overrides, defines, include_dirs, debug, prelude=prelude
    )
    definition.compile_on(backend)
    return kernel_of(definition)


AnyKernel = TypeVar("AnyKernel", bound=Kernel)


def kernel_of(
    definition: Definition,
    kind: type[AnyKernel] = Kernel,  # type: ignore[assignment]
    bound: dict[str, object] | None = None,
) -> AnyKernel:
    kernel = kind.__new__(kind)
    kernel._adopt(definition)
    if bound:
        kernel._bound = bound
    return kernel


def bound_arguments(kernel: Kernel) -> Mapping[str, object]:
    return kernel._bound


def definition_of(kernel: Kernel) -> Definition:
    return kernel._definition


def variant(
    kernel: Kernel,
    backend: BackendChoice,
    overrides: Mapping[str, object] | None = None,
    defines: Mapping[str, object] | None = None,
) -> Kernel:
    """The same kernel, compiled on `backend`, with some overrides and defines replaced."""
    definition = kernel._definition.changed(overrides, defines)
    definition.compile_on(backend)
    return kernel_of(definition)
