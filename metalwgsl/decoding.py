"""Turning a file's bytes into text."""

from __future__ import annotations

import webencodings


def decode(data: bytes, errors: str = "strict") -> str:
    """UTF-8, or the UTF-16 that a byte order mark declares, as a browser reads it."""
    return plain_lines(webencodings.decode(data, webencodings.UTF8, errors)[0])


def plain_lines(text: str) -> str:
    """The text with one kind of line end, and no byte order mark."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
