"""NumPy's files and raw bytes. Nothing is ever unpickled."""

from __future__ import annotations

import io
import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import IO

import numpy as np
from numpy.lib import format as npy

from metalwgsl.cli.console import format_bytes
from metalwgsl.cli.failures import InputError
from metalwgsl.cli.formats.contents import Contents, Reading
from metalwgsl.host.conversion import HostArray, Mismatch
from metalwgsl.host.fields import Field
from metalwgsl.host.packing import layout_of

_BAD_NPY = (ValueError, TypeError, SyntaxError, OverflowError, RecursionError, tokenize.TokenError)
# zipfile reports encryption as a RuntimeError, and unknown compression as one of its subclasses.
_BAD_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError)


def read_npy(stream: IO[bytes], size: int, origin: str) -> HostArray:
    """`size` is the length of the stream. The header is checked against it before any memory is taken."""
    try:
        # Versions 2 and 3 differ only in the encoding of field names, which does not matter here.
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        )
        shape, _, dtype = read_header(stream)
        if dtype.hasobject:
            raise InputError(
                f"{origin} holds pickled Python objects, which could run code and are never loaded. "
                "Save an array of numbers."
            )
        claimed = math.prod(shape) * max(dtype.itemsize, 1)
        if claimed > size - stream.tell():
            raise InputError(
                f"{origin} is cut short or damaged: its header claims the shape {shape!s:.60}, "
                f"too large for a file of {format_bytes(size)}."
            )
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)
    except _BAD_NPY:
        raise InputError(f"{origin} is not a valid .npy file. Save it with numpy.save.") from None


class Archive(Mapping[str, HostArray]):
    """An .npz file. An array is inflated only when it is asked for."""

    def __init__(self, stream: IO[bytes], origin: str, max_bytes: int) -> None:
        self._stream, self._origin, self._max_bytes = stream, origin, max_bytes
        try:
            self._zip = zipfile.ZipFile(stream)
        except _BAD_ZIP:
            raise InputError(f"{origin} is not a valid .npz file. Save it with numpy.savez.") from None
        members = self._zip.infolist()
        self._members = {
            each.filename[: -len(".npy")]: each for each in members if each.filename.endswith(".npy")
        }
        if not self._members:
            raise InputError(
                f"{origin} is an archive with no arrays. If it is a spreadsheet, save it as CSV."
            )

    def __del__(self) -> None:
        self._stream.close()

    def __getitem__(self, name: str) -> HostArray:
        member, origin = self._members[name], f"{self._origin}:{name}"
        if member.file_size > self._max_bytes:
            raise InputError(f"{origin} is too large for one binding, at {format_bytes(member.file_size)}.")
        try:
            with self._zip.open(member) as stream:
                return read_npy(stream, member.file_size, origin)
        except _BAD_ZIP as error:
            raise InputError(f"{origin} is damaged: {error}.") from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)


class RawContents(Contents):
    """The bytes of a value as the device holds them, padding included."""

    def __init__(self, origin: str, data: bytes) -> None:
        super().__init__(origin)
        self._data = data

    def read(self, part: Field, key: str | None) -> Reading:
        if key is not None:
            self.find(key)
        layout = layout_of(part.type)
        try:
            packed, _ = layout.pack(self._data)
        except Mismatch as mismatch:
            raise InputError(f"{self.origin}: `{part.name}` is {part.type}, but {mismatch.problem}") from None
        return Reading(part.split(layout.unpack(packed.copy())))


def npy_bytes(value: HostArray) -> bytes:
    stream = io.BytesIO()
    np.save(stream, value, allow_pickle=False)
    return stream.getvalue()


def npz_bytes(values: Mapping[str, HostArray]) -> bytes:
    # numpy.savez takes names as keywords, and a binding may be called `file`.
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, value in values.items():
            archive.writestr(f"{name}.npy", npy_bytes(value))
    return stream.getvalue()


def raw_bytes(value: HostArray, part: Field) -> bytes:
    return layout_of(part.type).pack(value)[0].tobytes()
