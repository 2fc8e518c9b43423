"""What the readers of all kinds of file have in common."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from metalwgsl.cli.console import format_bytes
from metalwgsl.cli.failures import InputError
from metalwgsl.cli.fitting import field_names, field_of, fit, listed
from metalwgsl.cli.lookup import spelled_like
from metalwgsl.cli.options import LaunchFlags
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field, LeafArrays
from metalwgsl.host.packing import Shape, innermost
from metalwgsl.wgsl.layout import runtime_array, size_of, stride_of
from metalwgsl.wgsl.types import Struct

# NumPy cannot describe a larger record or row, so this bounds a binding whatever the adapter allows.
MAX_BINDING_BYTES = 1 << 32


@dataclass
class ReadContext:
    """What the readers of one run share. `--watch` keeps it from one run to the next."""

    max_bytes: int = MAX_BINDING_BYTES  # of one binding
    flags: LaunchFlags = field(default_factory=LaunchFlags)
    notes: list[str] = field(default_factory=list)
    paths: set[Path] = field(default_factory=set)  # every file that was asked for
    piped: dict[Path | None, bytes] = field(default_factory=dict)  # A pipe can be read only once.

    def start(self, max_bytes: int, flags: LaunchFlags) -> None:
        self.max_bytes = min(max_bytes, MAX_BINDING_BYTES)
        self.flags = flags
        self.notes = []

    def check_length(self, part: Field, length: int, origin: str) -> None:
        """Refuse a runtime-sized array that the adapter could not bind, before anything is allocated."""
        tail = runtime_array(part.type if part.binding.dimension else part.binding.type)
        nbytes = size_of(part.binding.type) if tail is None else tail[0] + length * stride_of(tail[1])
        self.check_bytes(nbytes, f"{origin}: `{part.binding.name}`")

    def check_bytes(self, nbytes: int, subject: str) -> None:
        if nbytes > self.max_bytes:
            raise InputError(
                f"{subject} would be too large, at {format_bytes(nbytes)}. "
                f"The limit here for one binding is {format_bytes(self.max_bytes)}."
            )


class Reading(NamedTuple):
    filled: LeafArrays
    shape: Shape | None = None  # how the elements lay in the file
    is_picture: bool = False


class Contents:
    """An open file."""

    def __init__(self, origin: str) -> None:
        self.origin = origin

    def names(self) -> list[str]:
        """The arrays, fields or columns in it that `FILE:NAME` can choose."""
        return []

    def read(self, part: Field, key: str | None) -> Reading:
        raise NotImplementedError

    def read_whole(self, part: Field, key: str | None) -> tuple[HostArray, bool]:
        """The array in its own shape, and whether it is a picture. `part` is a flat array of numbers."""
        filled, shape, _ = self.read(part, key)
        return filled[part].reshape(shape or -1), False

    def find(self, key: str) -> str:
        found = spelled_like(key, self.names())
        if found is None:
            raise InputError(f"{self.origin} has no `{key}`. The names in it are: {listed(self.names())}.")
        return found


class NestedContents(Contents):
    """An array, records, or several of those by name."""

    def __init__(self, origin: str, data: Any) -> None:
        super().__init__(origin)
        self._data = data

    def names(self) -> list[str]:
        return field_names(self._data, self.origin)

    def read(self, part: Field, key: str | None) -> Reading:
        key = self._key_for(part) if key is None else self.find(key)
        data = self._data if key is None else field_of(self._data, key, self.origin)
        filled = fit(data, part, self.origin if key is None else f"{self.origin}:{key}")
        return Reading(filled, _element_shape(data, part))

    def read_whole(self, part: Field, key: str | None) -> tuple[HostArray, bool]:
        key = self._key_for(part) if key is None else self.find(key)
        data = self._data if key is None else field_of(self._data, key, self.origin)
        if isinstance(data, np.ndarray) and not data.dtype.names:
            return data, False
        numbers, _ = super().read_whole(part, key)
        return numbers.reshape(np.shape(data)), False

    def _key_for(self, part: Field) -> str | None:
        """The name of the piece that is meant for `part`, or None if all the data is."""
        names, struct = self.names(), innermost(part.type)
        members = [member.name for member in struct.members] if isinstance(struct, Struct) else []
        own = spelled_like(part.path[-1], names)
        if own is not None and spelled_like(own, members) is None:
            return own
        is_wrapper = len(names) == 1 and isinstance(self._data, Mapping)
        return names[0] if is_wrapper and spelled_like(names[0], members) is None else None


def _element_shape(data: Any, part: Field) -> Shape | None:
    if not isinstance(data, np.ndarray) or not part.is_table or part.rows is None:
        return None
    width = 1 if data.dtype.names else sum(map(part.width, part.leaves))
    axes = (axis for axis in range(data.ndim, -1, -1) if math.prod(data.shape[axis:]) == width)
    return tuple(data.shape[: next(axes, 0)])
