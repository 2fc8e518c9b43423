"""Opening a file or a pipe, and telling its kind."""

from __future__ import annotations

import io
import os
import stat
import sys
from typing import BinaryIO

from metalwgsl.cli.console import format_bytes
from metalwgsl.cli.failures import InputError
from metalwgsl.cli.formats import arrays, json_text
from metalwgsl.cli.formats.contents import Contents, NestedContents, ReadContext
from metalwgsl.cli.formats.names import SUFFIXES, FileName
from metalwgsl.cli.formats.pictures.bindings import ImageContents
from metalwgsl.decoding import decode

SIGNATURES = {
    b"\x93NUMPY": "npy",
    b"PK\x03\x04": "npz",
    b"PK\x05\x06": "npz",
    b"\x89PNG": "png",
    b"\xff\xd8\xff": "jpeg",
}
TEXT_KINDS = ("csv", "tsv", "txt", "json", None)
# Parsed text takes some thirty times its size.
MAX_TEXT_BYTES = 256 << 20
# A file's numbers may be this much wider than a binding's: float64 for f16.
WIDEST_RATIO = 4
CHUNK_BYTES = 1 << 20
HEAD_BYTES = 64


def open_contents(name: FileName, context: ReadContext) -> Contents:
    origin = str(name)
    try:
        stream = _open(name, context)
        head = stream.read(HEAD_BYTES)
        stream.seek(0)
    except OSError as error:
        raise InputError(f"{origin}: cannot read this file: {error.strerror or error}.") from None
    kind = name.kind if name.kind == "bin" else _signature(head) or name.kind
    if kind in TEXT_KINDS:
        text = _text(_all_of(stream, MAX_TEXT_BYTES, origin, "Save it as .npy."), origin)
        if kind == "json" or (kind != "csv" and json_text.looks_like_json(text)):
            return NestedContents(
                origin, json_text.parse_document(text, origin, context.flags.missing_as_nan)
            )
        from metalwgsl.cli.formats.tables.contents import TableContents  # Most runs do without it.

        return TableContents(origin, text, context)
    data = _all_of(stream, context.max_bytes * WIDEST_RATIO, origin) if kind != "npz" else b""
    match kind:
        case "bin":
            return arrays.RawContents(origin, data)
        case "npy":
            return NestedContents(origin, arrays.read_npy(io.BytesIO(data), len(data), origin))
        case "npz":
            return NestedContents(origin, arrays.Archive(stream, origin, context.max_bytes * WIDEST_RATIO))
    return ImageContents(origin, data, context)


def _open(name: FileName, context: ReadContext) -> BinaryIO:
    """A stream that can seek."""
    path = name.path
    if path is not None:
        context.paths.add(path)
    if path not in context.piped:
        if path is not None and stat.S_ISREG(os.stat(path).st_mode):
            return path.open("rb")
        if path is None and (sys.stdin is None or sys.stdin.isatty()):
            raise InputError("`-` reads standard input, but nothing is piped in.")
        with sys.stdin.buffer if path is None else path.open("rb") as pipe:
            context.piped[path] = _drain(pipe, name, context)
    return io.BytesIO(context.piped[path])


def _drain(pipe: BinaryIO, name: FileName, context: ReadContext) -> bytes:
    data = io.BytesIO()
    data.write(head := pipe.read(HEAD_BYTES))
    is_text = name.kind in TEXT_KINDS and _signature(head) is None
    most = MAX_TEXT_BYTES if is_text else context.max_bytes * WIDEST_RATIO
    while chunk := pipe.read(CHUNK_BYTES):
        if data.tell() + len(chunk) > most:
            raise InputError(f"{name} is too large: it goes on past {format_bytes(most)}.")
        data.write(chunk)
    return data.getvalue()


def _all_of(stream: BinaryIO, most: int, origin: str, advice: str = "") -> bytes:
    with stream:
        size = stream.seek(0, os.SEEK_END)
        if size > most:
            problem = f"{origin} is too large, at {format_bytes(size)}. The limit is {format_bytes(most)}."
            raise InputError(f"{problem} {advice}".rstrip())
        stream.seek(0)
        return stream.read()


def _signature(head: bytes) -> str | None:
    return next((kind for signature, kind in SIGNATURES.items() if head.startswith(signature)), None)


def _text(data: bytes, origin: str) -> str:
    # Numbers are ASCII in every legacy code page, so only titles and labels lose characters.
    text = decode(data, errors="replace")
    # Joined files keep their byte order marks, and DOS ends a file with Ctrl-Z.
    text = text.replace("\ufeff", "").rstrip("\0\x1a")
    if "\0" in text:
        raise InputError(
            f"{origin} is not text, nor any other kind of file that can be read: {SUFFIXES}. "
            "Convert it, or write bin:FILE for raw bytes."
        )
    if text.endswith("\N{REPLACEMENT CHARACTER}"):
        raise InputError(
            f"{origin} is cut short, or ends in a character that is not UTF-8. Save it as UTF-8."
        )
    return text
