"""`autotune`: the search, its progress line and its cache."""

from __future__ import annotations

import dataclasses
import hashlib
import sys
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np

from metalwgsl.disk_cache import DiskCache
from metalwgsl.errors import CompileError, DispatchError, GpuWarning, UnsupportedError
from metalwgsl.kernel.grids import Workgroups
from metalwgsl.kernel.indirect import Indirect
from metalwgsl.kernel.kernel import Kernel, bound_arguments, definition_of, kernel_of
from metalwgsl.pickling import pickled
from metalwgsl.runtime.backend import Backend
from metalwgsl.runtime.grid import as_grid
from metalwgsl.runtime.listening import refuse_while_capturing
from metalwgsl.tuning.progress import on_terminal, progress_line
from metalwgsl.tuning.rehearsal import Workspace
from metalwgsl.tuning.search import GridChoice, listed, rank
from metalwgsl.tuning.space import Choices, Space, spell

CACHE = DiskCache("autotune")


@pickled
class TunedKernel(Kernel):
    """A Kernel that knows what `autotune` chose for it."""

    _choices: Choices

    @property
    def choices(self) -> Choices:
        """The value of each name that was tuned."""
        return dict(self._choices)


def autotune(
    kernel: Kernel, options: Mapping[str, Iterable[object]], grid: GridChoice = None, /, **bindings: object
) -> TunedKernel:
    """The fastest variant of `kernel` that fits the adapter and gives the same results.

    The winner is remembered on disk.

    Args:
        kernel: The kernel to tune. Its results as it was loaded count as right.
        options: The values to try for some overrides and defines, by name.
        grid: As in a call of the kernel, or a function of a variant's choices.
        **bindings: As in a call of the kernel, but none is changed.

    Returns:
        A Kernel whose `choices` holds the winning values.
    """
    if not isinstance(kernel, Kernel):
        raise DispatchError(f"autotune takes a Kernel first, not {type(kernel).__name__}. Try mw.load(path).")
    refuse_while_capturing("tune a kernel")
    bindings = {**bound_arguments(kernel), **bindings}
    grid = Workgroups(grid.read()) if isinstance(grid, Indirect) else grid
    space = Space(kernel, options)
    backend = definition_of(kernel).device_for(bindings).backend
    key = _cache_key(space, backend, grid, bindings)
    if (remembered := _recall(space, backend, CACHE.get(key))) is not None:
        return remembered

    space.check_defines()
    label = f"Tuning {kernel.info.entry_point}: "
    with progress_line(label) as progress:
        ranking = rank(
            Space(_without_debugging(kernel), space.options), grid, Workspace(backend, bindings), progress
        )
    choices, fastest = ranking.ranked[0]
    if on_terminal():
        count = f"{len(ranking.ranked)} of {len(space.combinations)} variants timed"
        print(f"{label}{spell(choices)} takes {fastest.seconds * 1e6:,.1f} us ({count})", file=sys.stderr)
    if ranking.rejected:
        message = f"Variants of `{kernel.info.entry_point}` gave other results, and were rejected:"
        warnings.warn(message + listed(ranking.rejected), GpuWarning, stacklevel=2)
    CACHE.put(key, [spell(choices), _digest(fastest.kernel)])
    return _tuned(space, choices, backend)


def _without_debugging(kernel: Kernel) -> Kernel:
    """Its `//!` lines would be timed too, and would print at every launch."""
    definition = definition_of(kernel)
    return kernel_of(dataclasses.replace(definition, debug=False)) if definition.debug else kernel


def _tuned(space: Space, choices: Choices, backend: Backend) -> TunedKernel:
    definition = definition_of(space.variant(choices, backend))
    definition.backend = definition_of(space.kernel).backend
    tuned = kernel_of(definition, TunedKernel, dict(bound_arguments(space.kernel)))
    tuned._choices = choices
    return tuned


def _recall(space: Space, backend: Backend, entry: object) -> TunedKernel | None:
    """The variant that an entry names, if its text is still the one that was checked."""
    for choices in space.combinations:
        if isinstance(entry, list) and entry[:1] == [spell(choices)]:
            with suppress(CompileError, UnsupportedError):
                tuned = _tuned(space, choices, backend)
                return tuned if entry[1:] == [_digest(tuned)] else None
    return None


def _digest(kernel: Kernel) -> str:
    return hashlib.sha256(definition_of(kernel).source.text.encode(errors="replace")).hexdigest()


def _cache_key(space: Space, backend: Backend, grid: GridChoice, bindings: Mapping[str, object]) -> object:
    """Sizes count by their power of two."""
    kernel, capabilities = space.kernel, backend.capabilities
    if callable(grid):
        grid = grid(dict(space.combinations[0]))
    counts = (
        (grid.x, grid.y, grid.z)
        if isinstance(grid, Workgroups)
        else ()
        if grid is None
        else as_grid(grid, "threads")
    )
    return {
        "source": [definition_of(kernel).text, _digest(kernel), kernel.info.entry_point],
        "overrides": {name: override.value for name, override in kernel.info.overrides.items()},
        "options": {name: list(map(str, values)) for name, values in space.options.items()},
        "adapter": [backend.name, capabilities.api, capabilities.adapter, capabilities.driver],
        "grid": [type(grid) is Workgroups, *(count.bit_length() for count in counts)],
        "sizes": {name: _rough_bytes(value).bit_length() for name, value in bindings.items()},
    }


def _rough_bytes(value: object) -> int:
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return sum(map(_rough_bytes, value.values()))
    if isinstance(value, list | tuple):
        return len(value) * _rough_bytes(value[0]) if value else 0
    if isinstance(value, bytes | bytearray):
        return len(value)
    return int(getattr(value, "nbytes", np.float32().nbytes))
