"""How a flag names a file: `[KIND:]PATH[:NAME]`."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

KINDS = {
    **{
        kind: kind
        for kind in ("npy", "npz", "csv", "tsv", "txt", "json", "bin", "png", "jpeg", "gif", "apng")
    },
    "jpg": "jpeg",
    "raw": "bin",
    "jsonl": "json",
    "ndjson": "json",
}
STANDARD_STREAM = "-"
SUFFIXES = ".npy, .npz, .csv, .tsv, .txt, .json, .bin, .png, .jpg"  # An output can be an animation too.


@dataclass(frozen=True)
class FileName:
    path: Path | None  # None for standard input or output
    kind: str | None  # None if the name does not tell
    key: str | None = None  # an array, a field or some columns in it

    @classmethod
    def parse(cls, text: str, folder: Path = Path()) -> FileName:
        kind, key = None, None
        prefix, colon, rest = text.partition(":")
        if colon and prefix.lower() in KINDS:
            kind, text = KINDS[prefix.lower()], rest
        head, colon, tail = text.rpartition(":")
        if colon and not os.path.exists(_path(text, folder)) and _is_known(head, folder):
            text, key = head, tail
        if text == STANDARD_STREAM:
            return cls(None, kind, key)
        return cls(_path(text, folder), kind or _kind_of(text), key)

    def __str__(self) -> str:
        return "standard input" if self.path is None else str(self.path)


def looks_like_file(text: str, folder: Path) -> bool:
    name = FileName.parse(text, folder)
    if name.path is None or name.kind is not None or os.path.exists(name.path):
        return True
    return "," not in text and (os.sep in text or name.path.suffix[1:].isalpha())


def _path(text: str, folder: Path) -> Path:
    # The shell leaves a ~ alone after `NAME=`.
    return folder / os.path.expanduser(text)


def _kind_of(text: str) -> str | None:
    return KINDS.get(os.path.splitext(text)[1][1:].lower())


def _is_known(text: str, folder: Path) -> bool:
    path = _path(text, folder)
    is_file = os.path.exists(path) and not os.path.isdir(path)
    return text == STANDARD_STREAM or _kind_of(text) is not None or is_file
